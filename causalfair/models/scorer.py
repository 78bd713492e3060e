"""Tying a model to a table and an outcome."""

from typing import Any

import numpy as np
import pandas as pd

from causalfair.errors import ModelError
from causalfair.models.adapters import adapt
from causalfair.models.base import Model, Scorer
from causalfair.models.inputs import Inputs, ask, trial_rows
from causalfair.models.outcome import Outcome
from causalfair.models.reading import Reading, settle


def as_scorer(model: Any, data: pd.DataFrame, outcome: Outcome) -> Scorer:
    """Put a model behind the one interface that audits use. It is tried on a few rows, and never refitted.

    Parameters
    ----------
    model : estimator, function, or what `load_model` returns
        A Scorer is returned as it is.
    data : DataFrame
        Gives the columns and their dtypes.
    outcome : Outcome
        From `resolve_outcome`.

    Examples
    --------
    >>> data = pd.DataFrame({"hours": [20, 40], "hired": [0, 1]})
    >>> outcome = Outcome("hired", "classification", favorable=1)
    >>> as_scorer(lambda rows: rows["hours"] / 80, data, outcome).score(data)
    array([0.25, 0.5 ])
    """
    if isinstance(model, ModelScorer) and model.outcome.to_dict() != outcome.to_dict():
        model = model.adapter
    if isinstance(model, Scorer):
        return model
    scorer = ModelScorer(adapt(model), data, outcome)
    scorer.try_out(data)
    return scorer


class ModelScorer(Scorer):
    """The scorer of a model that can be called."""

    reading: Reading | None = None

    def __init__(self, model: Model, data: pd.DataFrame, outcome: Outcome) -> None:
        if model.task not in (None, outcome.task):
            raise ModelError(
                f"The model, {model.description}, is for {model.task}, but the outcome is for {outcome.task}. "
                "Pass the model to resolve_outcome too."
            )
        self.adapter, self.outcome = model, outcome
        self.model, self.description, self.task = model.wrapped, model.description, outcome.task
        self.inputs = Inputs.of(model, data, outcome.target)
        if model.features is not None or model.width is not None:
            self.features = tuple(self.inputs.dtypes)

    def try_out(self, data: pd.DataFrame) -> None:
        """Settle how to read the model; one that cannot be read fails here, before any long work."""
        rows = trial_rows(data)
        answers = ask(self.adapter, self.inputs.select(rows))
        if len(rows) < len(data) and (answers.iloc[:, 0] == 1).all():
            # So far these could be scores, or labels of a target of 1 and 2.
            rows, answers = data, ask(self.adapter, self.inputs.select(data))
        self._read(answers, self.outcome.labels(rows))

    def score(self, frame: pd.DataFrame) -> np.ndarray:
        if not len(frame):
            return np.empty(0)
        return self._read(ask(self.adapter, self.inputs.select(frame)))

    def _read(self, answers: pd.DataFrame, labels: np.ndarray | None = None) -> np.ndarray:
        first = self.reading is None
        reading = self.reading or settle(self.adapter, self.outcome, answers, labels)
        scores = reading.scores(answers, self.may_abstain)
        self.reading = reading
        if self.task == "classification" and (first or self.labels_only):
            self.labels_only = bool(np.isin(scores[~np.isnan(scores)], (0, 1)).all())
        return scores

    @property
    def notes(self) -> tuple[str, ...]:
        notes = [*super().notes, *self.adapter.notes, self.reading.note if self.reading else ""]
        if self.adapter.features is None and self.features is not None:
            notes.append(
                "The model's inputs have no names, so it was given the columns in the data's order: "
                f"{', '.join(self.features)}."
            )
        return tuple(filter(None, notes))
