"""Tying a model to a table and an outcome."""

from typing import Any

import numpy as np
import pandas as pd

from causalfair.errors import ModelError
from causalfair.models.adapters import adapt
from causalfair.models.base import Model, Scorer
from causalfair.models.identity import row_ids
from causalfair.models.inputs import Inputs, ask, trial_rows
from causalfair.models.outcome import Outcome
from causalfair.models.reading import Reading, settle

_RETRIED_ROWS = 60
#: How far scores may move between batches: a share of their spread, and of their size for float32's sake.
_MOST_DRIFT, _ROUNDING = 0.1, 1e-5
_UNSTEADY = (
    "The model gave the same people other scores when it was asked again in another batch, so a twin's score "
    "cannot be compared with a person's. Make each score depend on its own row alone: work out any mean, "
    "range, rank or cut-off once, outside the model, and use no random numbers."
)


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
    adapter = adapt(model)
    return (ModelScorer if adapter.meter is None else CostlyScorer)(adapter, data, outcome)


class ModelScorer(Scorer):
    """The scorer of any `Model`."""

    def __init__(self, model: Model, data: pd.DataFrame, outcome: Outcome) -> None:
        if model.task not in (None, outcome.task):
            raise ModelError(
                f"The model, {model.description}, is for {model.task}, not {outcome.task}. "
                "Pass the model to resolve_outcome too."
            )
        self.adapter, self.outcome = model, outcome
        self.model, self.description, self.task = model.wrapped, model.description, outcome.task
        self._inputs = Inputs.of(model, data, outcome.target)
        self.portable = model.can_try and model.meter is None
        self.bears_threads = type(model.wrapped).__module__ == "causalfair.models.reference"
        self._reading: Reading | None = None
        self._data = None if model.can_try else data
        if model.features is not None or model.width is not None:
            self.features = tuple(self._inputs.dtypes)
        if model.can_try:
            self._try_out(data)

    def score(self, frame: pd.DataFrame) -> np.ndarray:
        if not len(frame):
            return np.empty(0)
        answers = ask(self.adapter, self._inputs, frame)
        return self._read(answers, None if self._reading else self._observed(frame))

    @property
    def notes(self) -> tuple[str, ...]:
        notes = [*super().notes, *self.adapter.notes, self._reading.note if self._reading else ""]
        notes += [note for spelling in self._inputs.spellings.values() for note in spelling.notes]
        if self.adapter.features is None and self.features is not None:
            notes.append(
                "The model's inputs have no names, so it was given the columns in the data's order: "
                f"{', '.join(self.features)}."
            )
        return tuple(filter(None, notes))

    def _try_out(self, data: pd.DataFrame) -> None:
        """Settle how to read the model; one that cannot be read fails here, before any long work."""
        rows = trial_rows(data)
        answers = ask(self.adapter, self._inputs, rows)
        if len(rows) < len(data) and answers.shape[1] == 1 and answers.iloc[:, 0].isin([0, 1]).all():
            # Scores, or labels of which one is rare: only the whole table can tell.
            unsure = self.adapter.classes is None and not set(self.outcome.classes) <= {0, 1}
            rows, answers = (data, ask(self.adapter, self._inputs, data)) if unsure else (rows, answers)
        scores = self._read(answers, self.outcome.labels(rows))
        if self.adapter.meter is None:
            self._require_steady(rows, scores)

    def _require_steady(self, rows: pd.DataFrame, scores: np.ndarray) -> None:
        """People and twins are scored in different batches, so the batch must not move a score."""
        slack = _MOST_DRIFT * scores.std() + _ROUNDING * np.abs(scores).max()
        for half in filter(len, np.array_split(np.argsort(scores, kind="stable"), 2)):
            some = half[:: max(len(half) // _RETRIED_ROWS, 1)]
            try:
                again = self.score(rows.iloc[some])
            except ModelError:  # it may need what these few lack, such as every category
                continue
            if np.abs(again - scores[some]).mean() > slack:
                raise ModelError(_UNSTEADY)

    def _observed(self, frame: pd.DataFrame) -> np.ndarray | None:
        """The outcomes of the rows that are real people, as twins have none."""
        if self._data is None or (labels := self.outcome.labels(self._data)) is None:
            return None
        known = pd.Series(labels).groupby(row_ids(self._inputs.select(self._data))).mean()
        ids = pd.Index(row_ids(self._inputs.select(frame)))
        return np.where(ids.duplicated(), np.nan, known.reindex(ids))

    def _read(self, answers: pd.DataFrame, labels: np.ndarray | None) -> np.ndarray:
        first = self._reading is None
        reading = self._reading or settle(self.adapter, self.outcome, answers, labels)
        scores = reading.scores(answers, self.may_abstain)
        self._reading, self._data = reading, None
        if first and self.adapter.cut_off and self.adapter.classes:
            chosen, least = self.adapter.cut_off
            favoured = self.adapter.classes[reading.pick] == chosen
            self.threshold = least if favoured else float(np.nextafter(1 - least, 1))
        if self.task == "classification" and (first or self.labels_only):
            self.labels_only = bool(np.isin(scores[~np.isnan(scores)], (0, 1)).all())
        return scores


class CostlyScorer(ModelScorer):
    """The scorer of a model with a meter. Nothing is sent before the first `score`."""

    costly = True

    def __init__(self, model: Model, data: pd.DataFrame, outcome: Outcome) -> None:
        assert model.meter is not None
        self._meter, self.may_abstain = model.meter, model.meter.may_abstain
        self.whole_budget, self.default_budget = model.meter.budget, model.meter.default_budget
        self._unread: set[str] = set()
        super().__init__(model, data, outcome)

    def score(self, frame: pd.DataFrame) -> np.ndarray:
        scores = super().score(frame)
        self._unread.update(row_ids(self._inputs.select(frame[np.isnan(scores)])) if len(frame) else ())
        self.unreadable = len(self._unread)
        return scores

    def count_calls(self, frame: pd.DataFrame) -> int:
        return self._meter.count(self._inputs.select(frame))

    def count_distinct(self, frame: pd.DataFrame) -> int:
        return len(set(row_ids(self._inputs.select(frame))))

    @property
    def budget(self) -> int | None:
        return self._meter.left

    @property
    def notes(self) -> tuple[str, ...]:
        unread = f"The answers for {self.unreadable:,} distinct rows could not be read, and have no score."
        return (*super().notes, *([unread] if self.unreadable else []))
