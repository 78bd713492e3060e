"""Turning a model's answers into scores of the favourable outcome.

How the answers are read is settled once, on real rows, so that no later batch is read another way.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from causalfair.data.columns import plain
from causalfair.errors import ModelError, listed
from causalfair.models.base import Model, returned_nan
from causalfair.models.favorable import clear_favorable
from causalfair.models.outcome import Outcome
from causalfair.models.spelling import fold

_ROUNDING = 1e-6
#: Standard errors by which a class must go with the favourable outcome to be taken for it.
_CLEAR = 3.0
_GIVE_SCORE = "Give a function that returns the favourable outcome's probability."
_NAME_SCORE = (
    "For a server or a model's file, name the score with output= (--model-output); for returned scores, with "
    "column= (--score-column)."
)


@dataclass(frozen=True)
class Reading:
    """`pick` is the position of the favourable column, or the favourable label."""

    form: Literal["number", "probability", "complement", "column", "label"]
    pick: Any = None
    width: int = 1
    known_labels: tuple[Any, ...] = ()
    note: str = ""

    def scores(self, answers: pd.DataFrame, may_abstain: bool = False) -> np.ndarray:
        if answers.shape[1] != self.width:
            raise ModelError(
                f"The model returned {answers.shape[1]} columns, not {self.width}. {_GIVE_SCORE}"
            )
        if not may_abstain and (gaps := answers.isna().any(axis=1)).any():
            raise returned_nan(gaps.sum(), len(answers))
        if self.form == "label":
            return self._decisions(answers.iloc[:, 0])
        numbers = _numbers(answers)
        if self.form != "number":
            numbers = _probabilities(numbers)
        return 1 - numbers[:, 0] if self.form == "complement" else np.array(numbers[:, self.pick or 0])

    def _decisions(self, labels: pd.Series) -> np.ndarray:
        codes, seen = pd.factorize(labels)
        if self.known_labels and (
            odd := [label for label in seen if _find(label, self.known_labels) is None]
        ):
            raise ModelError(
                f"The model returned {listed(odd, most=3)}, which is not among its labels "
                f"{listed(self.known_labels)}. {_GIVE_SCORE}"
            )
        return np.array([float(_find(label, [self.pick]) is not None) for label in seen])[codes]


def settle(model: Model, outcome: Outcome, answers: pd.DataFrame, labels: np.ndarray | None) -> Reading:
    """Decide how to read a model, from its `answers` for rows whose outcomes are `labels`."""
    if outcome.task == "regression":
        if answers.shape[1] > 1:
            raise ModelError(
                f"The model returned the columns {listed(answers.columns)}, and a regression has one score. "
                f"Give a function that returns it. {_NAME_SCORE}"
            )
        return Reading("number")
    if answers.shape[1] > 1 or (model.classes is not None and len(model.classes) == 1):
        return _columns(model, outcome, answers, labels)
    column = answers.iloc[:, 0]
    seen = tuple(map(plain, column.dropna().unique()))
    if model.gives_labels or _are_labels(seen, outcome):
        classes = model.classes or _possible_labels(seen, outcome)
        position, note = _favorable_class(classes, outcome, _votes(column, classes), labels)
        closed = model.classes is not None or outcome.target is not None
        return Reading("label", classes[position], known_labels=classes if closed else (), note=note)
    whole = column.dtype.kind in "biu"
    if whole and not model.scores_favorable:
        position, note = _favorable_class((0, 1), outcome, _votes(column, (0, 1)), labels)
        return Reading("label", position, known_labels=(0, 1), note=note)
    # Where 0 is favourable, a function's 1 may be its verdict "favourable", or the label 1.
    if labels is not None and (not model.scores_favorable or (whole and outcome.favorable == 0)):
        return _either_way_round(_probabilities(_numbers(answers))[:, 0], outcome, labels)
    if outcome.target is not None and outcome.favorable == 0:
        note = f"The model's answer is read as the chance that {outcome.target} is {outcome.favorable!r}."
        return Reading("probability", note=note)
    return Reading("probability")


def _votes(column: pd.Series, classes: tuple[Any, ...]) -> np.ndarray:
    codes, seen = pd.factorize(column)
    positions = np.array([*(_find(label, classes) for label in seen), None])[codes]
    return (positions[:, None] == np.arange(len(classes))).astype(float)


def _either_way_round(chances: np.ndarray, outcome: Outcome, labels: np.ndarray) -> Reading:
    """Read a lone probability that may be that of either outcome."""
    evidence = _evidence(chances[:, None], labels)[0]
    is_last = outcome.favorable == (outcome.classes or (1,))[-1]
    if evidence >= _CLEAR or (is_last and evidence > -_CLEAR):
        return Reading("probability")
    if evidence <= -_CLEAR and len(outcome.classes) == 2:
        note = f"The model's answer goes against {outcome.favorable!r}, so the score is 1 minus it."
        return Reading("complement", note=note)
    raise ModelError(
        f"The model gives one number a row, and the data do not show whether it stands for {outcome.target} "
        f"= {outcome.favorable!r}. Make it return that outcome's probability as a float, through a "
        "function, or a column for each class."
    )


def _are_labels(seen: tuple[Any, ...], outcome: Outcome) -> bool:
    """Numbers from 0 to 1 are scores. Text is labels, and so are other numbers that the outcome takes."""
    if any(isinstance(value, str) for value in seen):
        return True
    if all(0 <= value <= 1 for value in seen):
        return False
    if outcome.target is None:
        return len(seen) <= 2 or _find(outcome.favorable, seen) is not None
    known = all(_find(value, outcome.classes) is not None for value in seen)
    return known or set(seen) <= set(range(len(outcome.classes)))


def _possible_labels(seen: tuple[Any, ...], outcome: Outcome) -> tuple[Any, ...]:
    if all(_find(label, outcome.classes) is not None for label in seen):
        return outcome.classes
    codes = tuple(range(len(outcome.classes)))
    if set(seen) <= set(codes):
        return codes
    unseen = outcome.target is None and outcome.favorable is not None and len(seen) == 1
    return tuple(
        sorted(
            {*seen, outcome.favorable} if unseen and _find(outcome.favorable, seen) is None else seen, key=str
        )
    )


def _columns(model: Model, outcome: Outcome, answers: pd.DataFrame, labels: np.ndarray | None) -> Reading:
    width = answers.shape[1]
    numbers = all(dtype.kind in "biuf" for dtype in answers.dtypes)
    if model.classes is None and (not numbers or (abs(_numbers(answers).sum(axis=1) - 1) > 0.02).any()):
        raise _not_probabilities(answers)
    probabilities = _probabilities(_numbers(answers))
    named = not answers.columns.equals(pd.RangeIndex(width))
    classes = model.classes or (tuple(map(plain, answers.columns)) if named else None)
    if classes is None:
        # Bare columns follow the sorted classes, as scikit-learn's do; text is checked against the data.
        numeric = len(outcome.classes) == width and not any(isinstance(c, str) for c in outcome.classes)
        classes = outcome.classes if numeric else tuple(range(width))
    if len(classes) != width:
        raise _not_probabilities(answers)
    position, note = _favorable_class(classes, outcome, probabilities, labels)
    return Reading("column", position, width, note=note)


def _not_probabilities(answers: pd.DataFrame) -> ModelError:
    return ModelError(
        f"The model returned columns {listed(answers.columns)} that are not class probabilities. "
        f"{_GIVE_SCORE} {_NAME_SCORE}"
    )


def _favorable_class(
    classes: tuple[Any, ...], outcome: Outcome, votes: np.ndarray, labels: np.ndarray | None
) -> tuple[int, str]:
    """The position of the favourable outcome among the model's classes, and a note if that took a guess."""
    favorable = clear_favorable("", classes) if outcome.favorable is None else outcome.favorable
    position = None if favorable is None else _find(favorable, classes)
    # Classes 0 and 1 for a target of 1 and 2 are codes, although both have a 1.
    coded = set(classes) <= set(range(max(len(classes), 2)))
    if position is not None and (not coded or all(_find(c, classes) is not None for c in outcome.classes)):
        return position, "" if outcome.favorable is not None else f"The favourable class is {favorable!r}."
    if labels is None:
        raise ModelError(
            f"Which of the model's classes, {listed(classes)}, is favourable? Name one with favorable= "
            "(--favorable)."
        )
    position = _matching_class(classes, outcome, votes, labels)
    return position, (
        f"The model's classes are not the values of {outcome.target}. Its class {classes[position]!r} is "
        f"taken for {outcome.favorable!r}, which it goes with in the data."
    )


def _matching_class(classes: tuple[Any, ...], outcome: Outcome, votes: np.ndarray, labels: np.ndarray) -> int:
    evidence = _evidence(votes, labels)
    best = int(evidence.argmax())
    # A label encoder numbers the sorted values; a comparison such as y == "good" gives 1.
    rank = _find(outcome.favorable, outcome.classes) if len(classes) == len(outcome.classes) else None
    coded = classes == tuple(range(len(classes)))
    if coded and len(classes) == 2 and rank == 1 and evidence[0] < _CLEAR:
        return 1
    if evidence[best] >= _CLEAR and (len(classes) == 2 or (coded and best == rank)):
        return best
    raise ModelError(
        f"The model's classes are {listed(classes)}, and the data do not show which stands for "
        f"{outcome.favorable!r}. Recode {outcome.target!r} as it was in training, or give a function that "
        "returns the favourable outcome's probability."
    )


def _evidence(votes: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Each column's correlation with the labels, in standard errors."""
    known = ~np.isnan(labels)
    if known.sum() < 2:
        return np.zeros(votes.shape[1])
    centred, truth = votes[known] - votes[known].mean(axis=0), labels[known] - labels[known].mean()
    spread = np.sqrt((truth**2).mean() * (centred**2).sum(axis=0))
    return truth @ centred / np.where(spread > 1e-12, spread, np.inf)


def _find(value: Any, choices: Sequence[Any]) -> int | None:
    """The position of a label, which a file format may have turned into text or back."""
    value, choices = plain(value), [plain(choice) for choice in choices]
    if value in choices:
        return choices.index(value)
    folded = [fold(choice) for choice in choices]
    return folded.index(fold(value)) if fold(value) in folded else None


def _numbers(answers: pd.DataFrame) -> np.ndarray:
    if not all(dtype.kind in "biuf" for dtype in answers.dtypes) and not answers.isna().all(axis=None):
        raise ModelError(
            f"The model returned values such as {listed(answers.iloc[0], most=3)}, where numbers are needed. "
            "Check that the target is the one that it predicts."
        )
    numbers = answers.to_numpy(dtype=float, na_value=np.nan)
    if np.isinf(numbers).any():
        raise ModelError("The model returned an infinite score. Make it return finite numbers.")
    return numbers


def _probabilities(numbers: np.ndarray) -> np.ndarray:
    if ((numbers < -_ROUNDING) | (numbers > 1 + _ROUNDING)).any():
        raise ModelError(
            f"The model returned scores from {np.nanmin(numbers):.4g} to {np.nanmax(numbers):.4g}, which are "
            "not probabilities. Rescale them to 0..1 (scipy.special.expit for log-odds), or audit them as "
            "they are with cf.load_model(model, task='regression') or --task regression, and no target."
        )
    return numbers.clip(0, 1)
