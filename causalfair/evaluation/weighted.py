"""One group's rows, weighted to stand for another population."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtri, stdtrit

#: A group's own spread is blended with that of this many rows of everyone: a few rows can all agree by luck.
BORROWED_ROWS = 3
_GRID = 256


@dataclass(frozen=True, eq=False)
class Arm:
    """The positions of a group's rows, their weights (which sum to 1), and its predictions for all rows.

    `missed` is the sum of squared weights that such a sample has on average, beyond this one's. A small group
    often lacks its few heaviest rows, and then looks surer than it is.
    """

    rows: np.ndarray
    weights: np.ndarray
    fitted: np.ndarray
    missed: float = 0.0

    @classmethod
    def of(cls, own: np.ndarray, weights: np.ndarray, fitted: np.ndarray) -> "Arm":
        rows = np.flatnonzero(own)
        return cls(rows, weights[rows] / weights[rows].sum(), fitted)

    @classmethod
    def for_everyone(cls, own: np.ndarray, chance: np.ndarray, fitted: np.ndarray) -> "Arm":
        """Weighted to all the rows, given each one's chance of being in the group."""
        arm = cls.of(own, 1 / chance, fitted)
        return replace(arm, missed=max(np.mean(1 / chance) / len(own) - arm.weights @ arm.weights, 0.0))

    def variance(self, residuals: np.ndarray, pooled: float, tails: bool = False) -> float:
        """Of the weighted mean of the arm's residuals; `pooled` is the variance of everyone's.

        With `tails` it is never less than `pooled` gives, for a band of scores that a small group may miss.
        """
        if len(self.rows) < 2:
            return math.inf
        effective = 1 / (self.weights @ self.weights)
        spread = self.weights * (residuals - self.weights @ residuals) / (1 - self.weights)  # jackknife
        own = spread @ spread
        blended = (effective * own + BORROWED_ROWS * pooled / effective) / (effective + BORROWED_ROWS)
        variance = max(blended, pooled / effective if tails else 0) + self.missed * pooled
        return float(variance * small_sample_factor(effective) ** 2)

    def clipped(self, y: np.ndarray, edges: np.ndarray) -> Iterator[np.ndarray]:
        """For each band, every row's expected clipped score: its prediction plus the arm's residuals."""
        noise = np.quantile(y[self.rows] - self.fitted[self.rows], np.linspace(0.02, 0.98, 25))
        grid = np.linspace(self.fitted.min(), self.fitted.max(), _GRID)
        place = (self.fitted - grid[0]) / (grid[1] - grid[0] or 1)
        below = np.minimum(place.astype(np.intp), _GRID - 2)
        beyond = place - below
        for band in range(len(edges) - 1):
            expected = np.clip(grid[:, None] + noise, edges[band], edges[band + 1]).mean(axis=1)
            yield expected[below] + np.diff(expected)[below] * beyond


def small_sample_factor(rows: float) -> float:
    """What a standard error from this many rows is multiplied by, so that a normal interval is Student's."""
    return float(stdtrit(max(rows - 1, 1), 0.975) / ndtri(0.975))
