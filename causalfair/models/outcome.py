"""What is predicted, and which outcome is the favourable one."""

from dataclasses import dataclass
from typing import Any, get_args

import numpy as np
import pandas as pd

from causalfair.data.columns import Column, match_value, plain
from causalfair.data.inference import require_columns
from causalfair.errors import DataError, ModelError, listed, suggest
from causalfair.models.adapters import adapt
from causalfair.models.base import Model, Scorer, Task
from causalfair.models.favorable import clear_favorable
from causalfair.models.inputs import Inputs, ask, trial_rows

#: Whole numbers with no more values than this may be the codes of classes.
_MOST_CODES = 10
_ASK = "Say which with favorable= (--favorable)."


@dataclass(frozen=True)
class Outcome:
    """The target column, the kind of prediction, and the favourable value.

    `classes` holds the target's values, sorted. It is empty for a regression and with no target.
    """

    target: str | None
    task: Task
    favorable: Any = None
    classes: tuple[Any, ...] = ()

    def labels(self, data: pd.DataFrame) -> np.ndarray | None:
        """1 or 0 for favourable or not, or the value itself for a regression; NaN where it is missing."""
        if self.target is None:
            return None
        values = data[self.target]
        if self.task == "regression":
            return Column(self.target, "continuous").encode(values)
        codes = Column(self.target, "nominal", (self.favorable,)).encode(values)
        return np.where(np.isnan(codes), np.nan, codes == 0)

    def to_dict(self) -> dict[str, Any]:
        return {"target": self.target, "task": self.task, "favorable": self.favorable}


def resolve_outcome(
    data: pd.DataFrame,
    target: str | None,
    favorable: Any = None,
    model: Any = None,
    *,
    task: Task | None = None,
) -> Outcome:
    """Decide the task and the favourable outcome, or ask for it.

    Parameters
    ----------
    data : DataFrame
    target : str or None
        The column of observed outcomes.
    favorable : optional
        The outcome that people want. Text may name a number or a boolean.
    model : optional
        Tells a classifier from a regressor. A function is tried on a few rows if nothing else tells.
    task : {"classification", "regression"}, optional
        Where no model tells.

    Examples
    --------
    >>> resolve_outcome(pd.DataFrame({"loan": ["denied", "approved"]}), "loan").favorable
    'approved'
    """
    said: Task | None
    if isinstance(model, Scorer):
        known = getattr(model, "outcome", None)
        if isinstance(known, Outcome) and known.target == target and favorable is None:
            return known
        said, adapter = model.task, getattr(model, "adapter", None)
    else:
        adapter = None if model is None else adapt(model)
        said = (adapter and adapter.task) or checked_task(task)
    if target is None:
        task = said or ("classification" if favorable is not None else _task_by_trial(adapter, data, None))
        return _without_target(task, favorable, adapter)
    require_columns(data, [target], "the target")
    values = _distinct(data[target])
    task = said or _task_of_values(values, favorable) or _task_by_trial(adapter, data, target)
    if task == "regression":
        _check_regression(target, values, favorable)
        return Outcome(target, task)
    return Outcome(target, task, _choose(target, values, favorable, adapter), values)


def _distinct(values: pd.Series) -> tuple[Any, ...]:
    distinct = [plain(value) for value in values.dropna().unique()]
    if not distinct:
        raise DataError(f"The target {values.name!r} has no values. Name another column, or leave it out.")
    return tuple(sorted(distinct, key=lambda value: (isinstance(value, str), value)))


def _task_of_values(values: tuple[Any, ...], favorable: Any) -> Task | None:
    if favorable is not None or len(values) <= 2 or any(isinstance(value, str) for value in values):
        return "classification"
    codes = len(values) <= _MOST_CODES and all(float(value).is_integer() for value in values)
    return None if codes else "regression"


def checked_task(task: Any) -> Task | None:
    if task not in (None, *get_args(Task)):
        raise ModelError(f"There is no task {task!r}. {suggest(task, get_args(Task))}")
    return task


def _task_by_trial(model: Model | None, data: pd.DataFrame, target: str | None) -> Task:
    return task_of_answers(model, data, target) if model is not None and model.can_try else "classification"


def task_of_answers(model: Model, data: pd.DataFrame, target: str | None) -> Task:
    """A model that gives one number a row, not always between 0 and 1, is a regressor."""
    answers = ask(model, Inputs.of(model, data, target), trial_rows(data))
    if answers.shape[1] > 1 or not pd.api.types.is_numeric_dtype(answers.dtypes.iloc[0]):
        return "classification"
    numbers = answers.iloc[:, 0].dropna().astype(float)
    labels = (numbers % 1 == 0).all() and (target is not None or numbers.nunique() <= 2)
    return "classification" if labels or numbers.between(0, 1).all() else "regression"


def _without_target(task: Task, favorable: Any, model: Model | None) -> Outcome:
    if task == "regression":
        _check_regression(None, (), favorable)
        return Outcome(None, task)
    if model is None or model.classes is None:
        return Outcome(None, task, plain(favorable))
    if favorable is not None:
        return Outcome(None, task, match_value(favorable, model.classes, "the model's classes"))
    if (chosen := clear_favorable("", model.classes)) is None:
        raise DataError(f"Which of the model's classes, {listed(model.classes)}, is favourable? {_ASK}")
    return Outcome(None, task, chosen)


def _check_regression(target: str | None, values: tuple[Any, ...], favorable: Any) -> None:
    if text := [value for value in values if isinstance(value, str)]:
        raise DataError(
            f"The model is a regressor, but the target {target!r} holds {listed(text, most=3)}. "
            "Name a column of numbers, or give a classifier."
        )
    # A regression on a 0/1 target predicts the chance of 1, so naming 1 changes nothing.
    harmless = len(values) == 2 and favorable is not None and match_value(favorable, values, str(target)) == 1
    if favorable is not None and not (harmless and values[0] == 0):
        raise DataError(
            "The model is a regressor: its score is its prediction, and no value is the favourable one. "
            "Leave out favorable= (--favorable)."
        )


def _choose(target: str, values: tuple[Any, ...], favorable: Any, model: Model | None) -> Any:
    if len(values) == 1 and model is not None and values[0] in (model.classes or ()):
        values = model.classes or ()  # everybody in this table had the same outcome
    if favorable is not None:
        return match_value(favorable, values, target)
    if (chosen := clear_favorable(target, values)) is None:
        raise DataError(f"Which value of {target!r} is the favourable outcome: {listed(values)}? {_ASK}")
    return chosen


def class_labels(outcome: Outcome | None, data: pd.DataFrame) -> np.ndarray | None:
    """The labels as favourable or not. A regression has none."""
    return outcome.labels(data) if outcome and outcome.task == "classification" else None
