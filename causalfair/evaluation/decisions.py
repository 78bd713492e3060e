"""Who gets the favourable decision: by a rule on scores, or as a column records it."""

import math
from typing import Any

import numpy as np
import pandas as pd

from causalfair.data.columns import Column, match_value, plain
from causalfair.errors import DataError, listed
from causalfair.models.favorable import clear_favorable
from causalfair.models.outcome import Outcome


def decision_rule(scores: np.ndarray, threshold: float | None, *, lower: bool = False) -> tuple[float, str]:
    """The worst score that is selected, and the rule in words. With no threshold, the median decides."""
    if threshold is None:
        known = scores[~np.isnan(scores)]
        threshold, best = float(np.median(known)), known.min() if lower else known.max()
        if threshold != best or not np.ptp(known):  # if most have the best score, nobody is beyond it
            way, side = (-math.inf, "below") if lower else (math.inf, "above")
            return math.nextafter(threshold, way), f"a score {side} the median, {threshold:.10g}"
    if not math.isfinite(threshold):
        raise DataError(f"threshold must be a finite number, not {threshold}.")
    return threshold, f"a score of at {'most' if lower else 'least'} {threshold:.10g}"


def selected_at(scores: np.ndarray, threshold: float, *, lower: bool = False) -> np.ndarray:
    """1 from the threshold up, or with `lower` down; otherwise 0, or NaN where there is no score."""
    return np.where(np.isnan(scores), np.nan, scores <= threshold if lower else scores >= threshold)


def decide(
    scores: np.ndarray, threshold: float | None, probabilities: bool = True, *, lower: bool = False
) -> tuple[np.ndarray, str]:
    """Decisions from a column of scores, and the rule in words. With `lower`, the low ones are selected."""
    known = scores[~np.isnan(scores)]
    if not len(known):
        raise DataError("Every score is missing. Give a column that holds scores.")
    if threshold is None and probabilities and known.min() >= 0 and known.max() <= 1:
        threshold = 0.5
    threshold, rule = decision_rule(scores, threshold, lower=lower)
    return selected_at(scores, threshold, lower=lower), rule


def read_decisions(
    values: pd.Series, selected: Any, favorable: Any, outcome: Outcome | None
) -> tuple[np.ndarray, str]:
    name, seen = str(values.name), sorted(map(plain, values.dropna().unique()), key=str)
    if not seen:
        raise DataError(f"Every value of {name!r} is missing. Give a column that holds decisions.")
    # When nobody was selected, the favourable value does not occur.
    choices = [0, 1] if set(seen) <= {0, 1} and len(seen) == 1 else seen
    if selected is not None:
        wanted = selected if isinstance(selected, list | tuple | set) else [selected]
        good = sorted((match_value(value, choices, name) for value in wanted), key=str)
    elif outcome and outcome.classes and set(seen) <= set(outcome.classes):
        good = [outcome.favorable]
    elif favorable is not None and outcome is None:
        good = [match_value(favorable, choices, name)]
    elif (clear := clear_favorable(name, choices)) is not None:
        good = [clear]
    else:
        raise DataError(
            f"Which values of {name!r} are the favourable decision: {listed(seen)}? Say which with "
            "selected= (--selected), or give them as scores."
        )
    codes = Column(name, "nominal", tuple(good)).encode(values)
    return np.where(np.isnan(codes), np.nan, codes >= 0), f"{name} = {' or '.join(map(str, good))}"
