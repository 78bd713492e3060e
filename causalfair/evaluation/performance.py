"""How well scores predict the observed outcome."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit, logit, ndtri

from causalfair.evaluation.intervals import CONFIDENCE, Interval, finite, or_else, upper_level


@dataclass(frozen=True)
class Performance(Interval):
    """1-AUC or RMSE, with what `at` needs to give its interval at any confidence.

    `rows` counts the rows behind it: for 1-AUC, those of the rarer outcome.
    """

    error: float = math.nan
    name: str = "one_minus_auc"
    rows: int = 0

    @classmethod
    def of(cls, name: str, value: float, error: float, rows: int, confidence: float) -> "Performance":
        if math.isnan(value):
            low = high = math.nan
        elif name == "rmse":
            low, high = _rmse_bounds(value, error, confidence)
        else:
            low, high = _share_bounds(value, error, rows, confidence)
        return cls(float(value), float(low), float(high), float(error), name, int(rows))

    def at(self, confidence: float) -> "Performance":
        return self.of(self.name, self.value, self.error, self.rows, confidence)

    def to_dict(self) -> dict[str, float | None]:
        return {**super().to_dict(), "error": finite(self.error), "rows": self.rows}

    @classmethod
    def from_dict(cls, name: str, stored: Mapping[str, Any], confidence: float = CONFIDENCE) -> "Performance":
        value, error = or_else(stored["value"], math.nan), or_else(stored["error"], math.inf)
        return cls.of(name, value, error, stored["rows"], confidence)


def performance(
    scores: np.ndarray, labels: np.ndarray | None, task: str, confidence: float = CONFIDENCE
) -> dict[str, Performance]:
    """`{"one_minus_auc": ...}` for the task "classification", `{"rmse": ...}` for "regression".

    Rows whose label or score is NaN are left out. With no labels at all the result is empty, and with one
    class only the figure is undefined.

    Examples
    --------
    >>> found = performance(np.array([0.1, 0.4, 0.35, 0.8]), np.array([0, 0, 1, 1]), "classification")
    >>> found["one_minus_auc"].value
    0.25
    """
    if labels is None:
        return {}
    scores, labels = np.asarray(scores, dtype=float), np.asarray(labels, dtype=float)
    known = ~(np.isnan(scores) | np.isnan(labels))
    scores, labels = scores[known], labels[known]
    if task == "regression":
        return {"rmse": Performance.of("rmse", *_rmse(scores - labels), len(labels), confidence)}
    area, error = auc(scores, labels == 1)
    rarer = int(min((labels == 1).sum(), (labels != 1).sum()))
    return {"one_minus_auc": Performance.of("one_minus_auc", 1 - area, error, rarer, confidence)}


def auc(scores: np.ndarray, positive: np.ndarray) -> tuple[float, float]:
    """The area under the ROC curve, with ties counted as half, and DeLong's standard error."""
    ones, zeros = np.sort(scores[positive]), np.sort(scores[~positive])
    if not len(ones) or not len(zeros):
        return math.nan, math.inf
    wins, losses = _share_below(ones, zeros), _share_below(zeros, ones)
    if min(len(ones), len(zeros)) < 2:
        return float(wins.mean()), math.inf
    return float(wins.mean()), math.sqrt(wins.var(ddof=1) / len(ones) + losses.var(ddof=1) / len(zeros))


def _share_below(values: np.ndarray, others: np.ndarray) -> np.ndarray:
    return (np.searchsorted(others, values) + np.searchsorted(others, values, "right")) / (2 * len(others))


def _rmse(residuals: np.ndarray) -> tuple[float, float]:
    if len(residuals) < 2:
        return (abs(residuals[0]) if len(residuals) else math.nan), math.inf
    squares = residuals**2
    value = math.sqrt(squares.mean())
    return value, squares.std(ddof=1) / math.sqrt(len(squares)) / (2 * value) if value else 0.0


def _rmse_bounds(value: float, error: float, confidence: float) -> tuple[float, float]:
    if math.isinf(error) or not value:
        return 0.0, error
    factor = math.exp(ndtri(upper_level(confidence)) * error / value)
    return value / factor, value * factor


def _share_bounds(value: float, error: float, rows: int, confidence: float) -> tuple[float, float]:
    """On the logit scale, where a figure near 0 is closer to normal."""
    level = upper_level(confidence)
    if value in (0, 1):  # no pair is out of order: bound the share as for that many independent pairs
        reach = 1 - (1 - level) ** (1 / rows)
        return max(value - reach, 0.0), min(value + reach, 1.0)
    reach = ndtri(level) * error / (value * (1 - value))
    return min(value, expit(logit(value) - reach)), max(value, expit(logit(value) + reach))


def backwards_auc(scores: np.ndarray, labels: np.ndarray) -> float | None:
    """The AUC, if it is clearly under 0.5: then the scores or the outcome are the wrong way round."""
    known = ~(np.isnan(scores) | np.isnan(labels))
    area, error = auc(scores[known], labels[known] == 1)
    return area if area + 3 * max(error, 0.5 / math.sqrt(max(known.sum(), 1))) < 0.5 else None
