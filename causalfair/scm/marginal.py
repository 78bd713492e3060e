"""What one numeric column looks like on its own: the values it can take, and how often."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

#: Knots follow a sample's bumps, which flatters a likelihood. This many are charged as one coefficient.
KNOTS_PER_COEFFICIENT = 15

_MOST_DISCRETE_VALUES = 256
_MOST_DECIMALS = 4


@dataclass(frozen=True)
class Domain:
    """The range of a column, and the spacing of its values (0 if they are not rounded)."""

    low: float
    high: float
    spacing: float

    @classmethod
    def of(cls, values: np.ndarray) -> "Domain":
        ordered, spacing = np.sort(values), _spacing(values)
        low, high = float(ordered[0]), float(ordered[-1])
        if not spacing and _thins_out(-ordered[::-1]):
            low = 0.0 if low > 0 else -np.inf
        if not spacing and _thins_out(ordered):
            ceilings = [0.0] if high < 0 else [1.0, *([100.0] if high > 80 else [])] if low >= 0 else []
            high = next((ceiling for ceiling in ceilings if high <= ceiling), np.inf)
        return cls(low, high, spacing)

    def snap(self, values: np.ndarray) -> np.ndarray:
        if self.spacing:
            values = np.round(np.round(values / self.spacing) * self.spacing, _MOST_DECIMALS)
        return np.clip(values, self.low, self.high) + 0.0  # adding 0 turns -0 into 0

    def holds(self, values: np.ndarray) -> np.ndarray:
        return np.isnan(values) | np.isclose(self.snap(values), values, rtol=1e-6, atol=0)


def _spacing(values: np.ndarray) -> float:
    distinct = np.unique(values)
    for decimals in range(_MOST_DECIMALS + 1):
        scaled = distinct * 10**decimals
        slack = np.minimum(2e-7 * np.abs(scaled), 0.01)  # float32 holds 0.1 only roughly
        if np.abs(scaled).max() < 2**53 and (np.abs(scaled - np.round(scaled)) <= slack).all():
            return float(np.gcd.reduce(np.round(scaled).astype(np.int64)) or 1) / 10**decimals
    return 0.0


def _thins_out(ordered: np.ndarray) -> bool:
    """Whether the top of the sorted values is a tail rather than a wall."""
    k = int(np.sqrt(len(ordered)))
    if len(ordered) < 9 or ordered[-1] == ordered[-2]:
        return False
    return bool(ordered[-1] - ordered[-1 - k] > 2 * (ordered[-1 - k] - ordered[-1 - 2 * k]))


@dataclass(frozen=True)
class Marginal:
    """A CDF that jumps from `below` to `through` at each of `values`, and is straight between them."""

    values: np.ndarray
    below: np.ndarray
    through: np.ndarray

    @classmethod
    def of(cls, observed: np.ndarray) -> "Marginal":
        values, counts = np.unique(observed, return_counts=True)
        n = len(observed)
        through = np.cumsum(counts) / n
        below = np.append(0.0, through[:-1])
        if len(values) <= min(_MOST_DISCRETE_VALUES, max(n / 4, 12)):
            return cls(values, below, through)
        spike = counts >= max(5, 0.005 * n)
        middle = (below + through) / 2
        kept = spike.copy()
        kept[np.searchsorted(through, np.r_[0, _normal_grid(n, 4 * round(n ** (1 / 3))), 1])] = True
        kept[np.flatnonzero(spike[:-1]) + 1] = kept[np.flatnonzero(spike[1:])] = True
        below, through = np.where(spike, below, middle), np.where(spike, through, middle)
        return cls(values[kept], below[kept], through[kept])

    @property
    def masses(self) -> np.ndarray:
        return self.through - self.below

    @property
    def discrete(self) -> bool:
        return bool((self.masses > 0).all())

    def step(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The shares of the column below each value, and up to and including it."""
        last = len(self.values) - 1
        right = np.minimum(np.searchsorted(self.values, values), last)
        left = np.maximum(right - 1, 0)
        values = np.clip(values, self.values[0], self.values[-1])
        exact = self.values[right] == values
        along = (values - self.values[left]) / np.where(exact, 1, self.values[right] - self.values[left])
        between = self.through[left] + along * (self.below[right] - self.through[left])
        return np.where(exact, self.below[right], between), np.where(exact, self.through[right], between)

    def quantile(self, shares: np.ndarray) -> np.ndarray:
        if self.discrete:
            return self.values[np.minimum(np.searchsorted(self.through, shares), len(self.values) - 1)]
        return np.interp(shares, np.column_stack([self.below, self.through]).ravel(), self.values.repeat(2))

    def cuts(self, bins: int, n: int) -> np.ndarray:
        """Upper edges of all but the last of about `bins` bins. A point mass gets a bin to itself."""
        if len(self.values) <= bins:
            return self.values[:-1]
        spikes = np.flatnonzero(self.masses >= max(0.5 / bins, 3 * np.median(self.masses)))
        spikes = spikes[np.argsort(-self.masses[spikes], kind="stable")[: bins // 3]]
        spread = np.diff(self.through, prepend=0.0)
        spread[spikes] = 0
        rest = max(2, bins - 2 * len(spikes))
        grid = _normal_grid(min(max(n * spread.sum() / 30, rest / 2), rest * rest / 8), rest - 1)
        at = np.r_[spikes, spikes - 1, np.searchsorted(np.cumsum(spread), grid * spread.sum())]
        return self.values[np.unique(np.clip(at, 0, len(self.values) - 2))]


def _normal_grid(n: float, points: int) -> np.ndarray:
    """Shares from 0.5/n to 1 - 0.5/n, evenly spaced in normal scores."""
    reach = ndtri(1 - 0.5 / max(n, 1.5))
    return ndtr(np.linspace(-reach, reach, points))


def extend(x: np.ndarray, knots: np.ndarray, heights: np.ndarray) -> np.ndarray:
    """Interpolate a rising line, and continue it straight beyond both ends."""
    if len(knots) == 1:
        return x - knots[0] + heights[0]
    values = np.interp(x, knots, heights)
    for beyond, end, inner in ((x < knots[0], 0, 1), (x > knots[-1], -1, -2)):
        slope = (heights[end] - heights[inner]) / (knots[end] - knots[inner])
        values[beyond] += (x[beyond] - knots[end]) * slope
    return values
