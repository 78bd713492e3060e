"""The one-step estimator of a gap's direct, indirect and spurious parts (Plečko and Bareinboim)."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from causalfair.data.columns import Column, Encoded
from causalfair.evaluation.basis import Features
from causalfair.evaluation.intervals import Interval
from causalfair.evaluation.nuisance import Learner, cross_fit, make_folds
from causalfair.evaluation.overlap import Overlap, trimmed, unmatched_reference
from causalfair.evaluation.weighted import BORROWED_ROWS, Arm, small_sample_factor

_MANY_ROWS = 10_000


@dataclass(frozen=True, eq=False)
class Mean:
    """An estimated mean, with each row's share of its error and the effective number of rows behind it.

    `slack` is how far down and up it could move if the rows with no counterpart had any usual outcome.
    """

    value: float
    influence: np.ndarray
    rows: float
    overlap: Overlap
    slack: tuple[float, float] = (0.0, 0.0)


@dataclass(frozen=True, eq=False)
class Gap:
    """The encoded rows of a group and its reference, and their outcomes."""

    rows: Encoded
    columns: Mapping[str, Column]
    in_group: np.ndarray
    y: np.ndarray
    seed: int

    def observed(self, own: np.ndarray) -> Mean:
        value, n = self.y[own].mean(), own.sum()
        return Mean(value, own * (self.y - value) / n, n, Overlap.of_reference(np.zeros(1, dtype=bool), []))

    def matched(self, names: Sequence[str]) -> Mean:
        """The group's mean outcome, had it the reference's distribution of the named columns.

        On the confounders that is ψ(0,1,1), and with the mediators too ψ(0,0,1).
        """
        in_group, y, reference = self.in_group, self.y, ~self.in_group
        features, marks = Features.of(self.rows, self.columns, names, len(y)), in_group.astype(float)
        # Averaging over several splits into folds keeps the seed from showing in a small table's figures.
        splits = [make_folds(in_group, self.seed + i) for i in range(3 if len(y) < _MANY_ROWS else 1)]
        propensity = np.mean([cross_fit(features, marks, folds, seed=self.seed) for folds in splits], axis=0)
        fits = [cross_fit(features, y, folds, among=in_group, seed=self.seed) for folds in splits]
        fitted = np.mean(fits, axis=0)
        arm = Arm.of(in_group, 1 / trimmed(propensity, in_group) - 1, fitted)
        residuals, predicted = (y - fitted)[in_group], fitted[reference]
        influence = np.empty(len(y))
        influence[in_group] = arm.weights * (residuals - arm.weights @ residuals)
        influence[reference] = (predicted - predicted.mean()) / len(predicted)
        alone = unmatched_reference(propensity, in_group)
        least, most = np.quantile(y, [0.01, 0.99])
        down, up = (np.mean(alone * np.maximum(room, 0)) for room in (predicted - least, most - predicted))
        effective = min(1 / (arm.weights @ arm.weights), len(predicted))
        value = predicted.mean() + arm.weights @ residuals
        return Mean(value, influence, effective, Overlap.of_reference(alone, names), (down, up))

    def difference(self, a: Mean, b: Mean, confidence: float) -> Interval:
        if a is b:
            return Interval(0.0, 0.0, 0.0)
        influence, rows = a.influence - b.influence, min(a.rows, b.rows)
        # The second term covers a few rows that agree by luck, and the learners' own error near no effect.
        variance = influence @ influence + BORROWED_ROWS * self.y.var() / rows**2
        found = Interval.normal(
            a.value - b.value, math.sqrt(variance) * small_sample_factor(rows), confidence
        )
        low, high = found.low - a.slack[0] - b.slack[1], found.high + a.slack[1] + b.slack[0]
        return Interval(found.value, float(low), float(high))

    def giveaways(self, names: Sequence[str]) -> list[str]:
        """The columns that spoil the overlap on their own."""
        everyone, marks = np.arange(len(self.y)), self.in_group.astype(float)

        def spoils(name: str) -> bool:
            learner = Learner(
                Features.of(self.rows, self.columns, [name], len(marks)), marks, self.seed, None
            )
            alone = unmatched_reference(learner.predict(everyone, everyone), self.in_group)
            return not Overlap.of_reference(alone, [name]).ok

        return [name for name in names if spoils(name)]
