"""Each cell as the network reads it: where its value stands among the context's values.

Every statistic comes from the context alone, so rows that are asked about cannot affect each other.
"""

import numpy as np
from scipy.special import ndtri

CHANNELS = 25

_CATEGORY_PRIOR_ROWS = 10
_SPREAD_PRIOR_ROWS = 4


class Channels:
    """Describes the cells of any rows against one context.

    `features` has a column for each feature, with categories as codes and NaN for missing. `group` and
    `outcome` are 0 or 1.
    """

    def __init__(self, features: np.ndarray, nominal: np.ndarray, group: np.ndarray, outcome: np.ndarray):
        self.share = float(group.mean())
        rates = np.bincount(group, outcome) / np.bincount(group)
        surprise = outcome - rates[group]
        self._columns = [
            _Column(values, bool(unordered), group, surprise)
            for values, unordered in zip(features.T, nominal, strict=True)
        ]
        self._table = [
            np.log(len(group) / 300) / 1.5,
            np.log(len(self._columns) / 4),
            4 * self.share - 1.2,
            4 * outcome.mean() - 2,
            2 * (rates[1] - rates[0]),
        ]

    def __call__(self, features: np.ndarray, group: np.ndarray) -> np.ndarray:
        """An array of shape (rows, columns, CHANNELS)."""
        cells = np.empty((*features.shape, CHANNELS), dtype=np.float32)
        for position, column in enumerate(self._columns):
            own = column.describe(features[:, position], group)
            cells[:, position, : len(own)] = np.transpose(own)
            cells[:, position, len(own) :] = column.summary + self._table
        return cells


class _Column:
    def __init__(self, values: np.ndarray, nominal: bool, group: np.ndarray, surprise: np.ndarray):
        self.codes = None
        if nominal:
            # A category stands for its outcomes, against those usual in its people's groups.
            self.codes, which, counts = np.unique(_codes(values), return_inverse=True, return_counts=True)
            self.worth = np.round(np.bincount(which, surprise) / (counts + _CATEGORY_PRIOR_ROWS), 12)
            values = self.worth[which]
        present = ~np.isnan(values)
        values, group = (values[present], group[present]) if present.any() else (np.zeros(1), group[:1])
        self.centre = values.mean()
        self.unit = values.std() if np.ptp(values) else np.inf
        values = (values - self.centre) / self.unit

        self.everyone = np.sort(values)
        self.groups = [np.sort(values[group == g]) if (group == g).any() else self.everyone for g in (0, 1)]
        self.means = np.array([members.mean() for members in self.groups])
        self.residuals = np.sort(values - self.means[group])
        self.spread = np.sqrt(self.residuals.var() + 1e-3)
        sizes = np.array([len(members) for members in self.groups])
        squares = sizes * [members.var() for members in self.groups] + _SPREAD_PRIOR_ROWS * self.spread**2
        self.spreads = np.sqrt(squares / (sizes + _SPREAD_PRIOR_ROWS))
        self.summary = self._summarise(nominal, sizes)

    def _summarise(self, nominal: bool, sizes: np.ndarray) -> list[float]:
        """How the groups differ, how sure that is, and how coarse the column is."""
        evidence = np.sqrt(sizes.prod() / sizes.sum())
        shift = (self.means[1] - self.means[0]) / self.spread
        stretch = np.log(self.spreads[1] / self.spreads[0])
        distinct = 1 + np.count_nonzero(np.diff(self.everyone))
        return [
            np.arcsinh(shift),
            np.arcsinh(abs(shift)),
            2 * np.tanh(abs(shift) * evidence / 4) - 1,
            2 * np.tanh(stretch),
            2 * np.tanh(abs(stretch) * evidence / 4) - 1,
            np.arcsinh(np.mean((self.residuals / self.spread) ** 3)) / 2,
            2 / np.sqrt(distinct),
            float(nominal),
        ]

    def describe(self, values: np.ndarray, group: np.ndarray) -> list[np.ndarray]:
        if self.codes is not None:
            codes = _codes(values)
            at = np.minimum(np.searchsorted(self.codes, codes), len(self.codes) - 1)
            values = np.where(self.codes[at] == codes, self.worth[at], 0)
        missing = np.isnan(values)
        values = np.where(missing, self.means[group], (values - self.centre) / self.unit)
        residual = values - self.means[group]
        (rank_0, ties_0), (rank_1, ties_1) = (_standing(members, values) for members in self.groups)
        rank, ties = _standing(self.everyone, values)
        return [
            _tamed(values),
            rank,
            _tamed(residual / self.spread),
            _standing(self.residuals, residual)[0],
            _tamed(residual / self.spreads[group]),
            np.where(group, rank_1, rank_0) * ~missing,
            _tamed(residual + self.means[0]),
            _tamed(residual + self.means[1]),
            np.log1p(ties * len(self.everyone)) / 4,
            3 * (ties_1 - ties_0),
            2.0 * missing,
            group - 0.5,
        ]


def _codes(values: np.ndarray) -> np.ndarray:
    """Missing is a category of its own."""
    return np.where(np.isnan(values), np.inf, values)


def _standing(ordered: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The normal score of each value's mid-rank, and the share of other values that equal it."""
    below, through = np.searchsorted(ordered, values, "left"), np.searchsorted(ordered, values, "right")
    rank = (below + through + 1) / (2 * len(ordered) + 2)
    return ndtri(rank), np.maximum(through - below - 1, 0) / len(ordered)


def _tamed(scores: np.ndarray) -> np.ndarray:
    """Nearly unchanged within three standard deviations, and bounded far outside."""
    return 6 * np.tanh(scores / 6)
