"""The attribute's effect on a score, adjusted for confounders. It needs no twins and no graph."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.special import ndtri

from causalfair.data.columns import Column, Encoded
from causalfair.errors import DataError
from causalfair.evaluation.basis import Features
from causalfair.evaluation.intervals import CONFIDENCE, Interval, finite, or_else, upper_level
from causalfair.evaluation.nuisance import cross_fit, make_folds
from causalfair.evaluation.overlap import Overlap, trimmed
from causalfair.evaluation.weighted import Arm


@dataclass(frozen=True)
class AdjustedEffect:
    """E[y(group) - y(reference)] over the rows of both, if the confounders are complete.

    Attributes
    ----------
    value, error : float
        The cross-fitted AIPW estimate and its standard error, which is infinite for a group of one.
    robustness : float
        Cinelli and Hazlett's robustness value: the share of the residual variance of both the attribute
        and the score that a hidden confounder must explain to bring the effect to 0.
    wasserstein : float
        W1 between the scores' distributions under the two interventions. It is biased upward near 0, so
        judge by `wasserstein_low`.
    wasserstein_error : float
        The integral over scores of the standard error of the difference between the two CDFs.
    propensity : ndarray
        Each row's out-of-fold chance of being in the group. Empty after `from_dict`.
    """

    value: float
    error: float
    overlap: Overlap
    robustness: float
    wasserstein: float
    wasserstein_error: float
    propensity: np.ndarray = field(default_factory=lambda: np.empty(0), repr=False, compare=False)

    def interval(self, confidence: float = CONFIDENCE) -> Interval:
        return Interval.normal(self.value, self.error, confidence)

    def wasserstein_low(self, confidence: float = CONFIDENCE) -> float:
        """A lower bound on W1, and so on the counterfactual MAE under every SCM.

        Like the low end of a two-sided interval, it errs in up to (1 - confidence) / 2 of large samples.
        """
        # With G the error of the CDFs' difference and s its standard error, the estimate exceeds W1 by at
        # most ∫|G| ≤ sqrt(∫s · ∫G²/s). That quadratic form has no heavier a tail than one squared normal,
        # at any confidence over 0.785 (Székely and Bakirov 2003). So the bound covers the bias too.
        reach = float(ndtri(upper_level(max(upper_level(confidence), 0.8))))
        by_cdfs = self.wasserstein - reach * self.wasserstein_error
        return max(0.0, by_cdfs, abs(self.value) - reach * self.error)

    def to_dict(self) -> dict[str, Any]:
        return {
            **self.interval().to_dict(),
            "error": finite(self.error),
            "overlap": self.overlap.to_dict(),
            "robustness": self.robustness,
            "wasserstein": self.wasserstein,
            "wasserstein_error": finite(self.wasserstein_error),
            "wasserstein_low": self.wasserstein_low(),
        }

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> "AdjustedEffect":
        error, cdf_error = (or_else(stored[k], math.inf) for k in ("error", "wasserstein_error"))
        overlap = Overlap.from_dict(stored["overlap"])
        return cls(stored["value"], error, overlap, stored["robustness"], stored["wasserstein"], cdf_error)


def adjusted_effect(
    rows: Encoded,
    columns: Mapping[str, Column],
    confounders: Iterable[str],
    in_group: np.ndarray,
    y: np.ndarray,
    *,
    seed: int = 0,
) -> AdjustedEffect:
    """Estimate the effect on `y` of being in the group and not the reference.

    Parameters
    ----------
    rows, columns
        Encoded rows, each of the group or of the reference, and their columns' types.
    confounders : names
        Columns to adjust for. Identifiers, free text and constants among them are passed over.
    in_group : array of bool
    y : array of float

    Examples
    --------
    >>> in_group = np.arange(200) % 2 == 0
    >>> round(adjusted_effect({}, {}, [], in_group, 0.5 - 0.2 * in_group).value, 6)
    -0.2
    """
    in_group, y = np.asarray(in_group, dtype=bool), np.asarray(y, dtype=float)
    if in_group.all() or not in_group.any():
        raise DataError("An effect needs rows of both the group and the reference.")
    if not np.isfinite(y).all():
        raise DataError("An effect needs a finite score for every row. Leave out the rows that have none.")
    names = [name for name in confounders if not columns[name].inert]
    features, folds = Features.of(rows, columns, names, len(y)), make_folds(in_group, seed)
    propensity = cross_fit(features, in_group.astype(float), folds, seed=seed)
    chance = trimmed(propensity, in_group)
    group, reference = (
        Arm.for_everyone(own, own_chance, cross_fit(features, y, folds, among=own, seed=seed))
        for own, own_chance in ((in_group, chance), (~in_group, 1 - chance))
    )
    value, error = map(float, _difference(group, reference, y, group.fitted, reference.fitted))
    distance, distance_error = _wasserstein(group, reference, y)
    residuals = y - np.where(in_group, group.fitted, reference.fitted)
    return AdjustedEffect(
        value,
        error,
        Overlap.of(propensity, in_group, names),
        _robustness(value, in_group - propensity, residuals),
        max(distance, abs(value)),
        max(distance_error, error),
        propensity,
    )


def _difference(
    group: Arm,
    reference: Arm,
    y: np.ndarray,
    if_group: np.ndarray,
    if_reference: np.ndarray,
    tails: bool = False,
) -> tuple[float, float]:
    """The AIPW difference of means and its standard error, given each arm's predictions of `y`."""
    own, other = y[group.rows] - if_group[group.rows], y[reference.rows] - if_reference[reference.rows]
    predicted = if_group - if_reference
    value = predicted.mean() + group.weights @ own - reference.weights @ other
    pooled = (len(own) * own.var() + len(other) * other.var()) / len(y)
    variance = group.variance(own, pooled, tails) + reference.variance(other, pooled, tails)
    return value, math.sqrt(variance + predicted.var() / len(y))


def _wasserstein(group: Arm, reference: Arm, y: np.ndarray) -> tuple[float, float]:
    """W1 and its summed error. Over a band of scores, a CDF's integral is the mean of the clipped score."""
    shares = np.linspace(0, 1, 7)
    own, other = np.quantile(y[group.rows], shares), np.quantile(y[reference.rows], shares[:-1] + 1 / 12)
    edges = np.unique(np.concatenate([own, other, np.linspace(y.min(), y.max(), 9)]))
    bands = zip(edges[:-1], edges[1:], group.clipped(y, edges), reference.clipped(y, edges), strict=True)
    parts = [
        _difference(group, reference, np.clip(y, low, high), if_group, if_reference, tails=True)
        for low, high, if_group, if_reference in bands
    ]
    return float(sum(abs(value) for value, _ in parts)), float(sum(error for _, error in parts))


def _robustness(value: float, attribute_residuals: np.ndarray, score_residuals: np.ndarray) -> float:
    explained = value**2 * attribute_residuals.var()
    if explained == 0:
        return 0.0
    # (sqrt(f⁴ + 4f²) - f²) / 2 for Cohen's f² = explained / unexplained, in a form that holds as f² → ∞.
    return 2 / (1 + math.sqrt(1 + 4 * score_residuals.var() / explained))
