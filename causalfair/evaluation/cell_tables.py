"""Predicting a group from one or two columns by tables of counts, which is quick enough for every column."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import expit

from causalfair.data.columns import Column

_DEPTH = 7  # numbers are halved by rank this many times
_PAIR_DEPTH = 5
_MOST_CATEGORIES = 2000
_MOST_PAIRED = 150
_SCREEN_ROWS = 10_000
_SCREEN_CATEGORIES = 24


@dataclass(frozen=True, eq=False)
class Cells:
    """Each row's cell, and ways to merge the cells, from coarse to fine."""

    codes: np.ndarray
    partitions: list[np.ndarray]

    @classmethod
    def of(cls, column: Column, values: np.ndarray) -> "Cells":
        """Numbers go by rank, and rare categories together. Missing is a cell of its own."""
        distinct, places, counts = np.unique(values, return_inverse=True, return_counts=True)
        if column.unordered:
            by_size = np.minimum(np.argsort(np.argsort(-counts, kind="stable")), _MOST_CATEGORIES)
            return cls(by_size[places], [np.arange(by_size.max() + 1)])
        known = np.where(np.isnan(distinct), 0, counts)
        ranks = ((np.cumsum(known) - known / 2) / max(known.sum(), 1) * 2**_DEPTH).astype(np.intp)
        ranks[np.isnan(distinct)] = 2**_DEPTH
        bins, cells = np.unique(ranks, return_inverse=True)
        if len(distinct) <= 2 * _PAIR_DEPTH:  # even a rare value keeps its own cell
            return cls(places, [ranks >> (_DEPTH - 1), ranks >> (_DEPTH - 2), np.arange(len(distinct))])
        return cls(cells[places], [bins >> shift for shift in reversed(range(_DEPTH))])

    def crossed(self, other: "Cells") -> "Cells":
        """Each column's own partitions come first, so the joint table only has to correct their sum."""
        sides = [cells.partitions[:_PAIR_DEPTH] for cells in (self, other)]
        a, b = sides[0][-1][self.codes], sides[1][-1][other.codes]
        codes = pd.factorize(a * (b.max() + 1) + b)[0]
        examples = np.empty(codes.max() + 1, dtype=np.intp)
        examples[codes] = np.arange(len(codes))
        first = [partition[self.codes[examples]] for partition in sides[0]]
        second = [partition[other.codes[examples]] for partition in sides[1]]
        depths = range(max(len(first), len(second)))
        joint = [(first[min(d, len(first) - 1)], second[min(d, len(second) - 1)]) for d in depths]
        return Cells(codes, [*first, *second, *(pd.factorize(x * (y.max() + 1) + y)[0] for x, y in joint)])

    def coarse(self, rows: np.ndarray) -> np.ndarray:
        """A few cells, for screening pairs."""
        partition = self.partitions[min(1, len(self.partitions) - 1)]
        return np.minimum(partition, _SCREEN_CATEGORIES)[self.codes[rows]]

    def log_odds(self, hits: np.ndarray, totals: np.ndarray) -> np.ndarray:
        """Each cell's log-odds, for counts of shape (cells, problems).

        Each partition corrects the one before, as far as its departures exceed those of chance.
        """
        overall = np.log((hits.sum(axis=0) + 0.5) / ((totals - hits).sum(axis=0) + 0.5))
        odds = np.tile(overall, (len(hits), 1))
        for partition in self.partitions:
            merge = sparse.csc_array((np.ones(len(hits)), partition, np.arange(len(hits) + 1)))
            seen, n, expected = merge @ hits, merge @ totals, merge @ (totals * expit(odds))
            spread = expected * (n - expected) / np.maximum(n, 1)
            surprise = ((seen - expected) ** 2 / (spread + 0.1)).sum(axis=0)
            excess = np.maximum(surprise - 0.75 * (spread / (spread + 0.1)).sum(axis=0), 0.05)
            prior = np.maximum(spread.sum(axis=0) / excess, 0.5)
            shift = (seen + prior) / (expected + prior) * (n - expected + prior) / (n - seen + prior)
            odds += np.log(shift)[partition]
        return odds


def telling_pairs(
    cells: list[Cells], groups: np.ndarray, rows: np.ndarray, count: int
) -> list[tuple[int, int]]:
    """The pairs of columns that say most about `groups` (codes) in `rows`, which are in random order.

    It gives up to `count` that add most to their better column, and as many that tell most in all. In a
    wider table than `_MOST_PAIRED`, only that many, the most telling alone, are paired.
    """
    # The first rows of each group: a small group keeps all of its own.
    place = pd.Series(groups[rows]).groupby(groups[rows]).cumcount().to_numpy()
    rows = rows[np.argsort(place, kind="stable")[:_SCREEN_ROWS]]
    target, seen = pd.factorize(groups[rows])
    coarse = [column.coarse(rows) for column in cells]
    widths = [int(codes.max()) + 1 for codes in coarse]
    shares = np.bincount(target) / len(target)
    marked = [codes * len(seen) + target for codes in coarse]
    alone = [_association(codes, width, shares) for codes, width in zip(marked, widths, strict=True)]
    paired = sorted(np.argsort(alone, kind="stable")[::-1][:_MOST_PAIRED].tolist())
    together = {
        (a, b): _association(coarse[a] * (widths[b] * len(seen)) + marked[b], widths[a] * widths[b], shares)
        for a, b in combinations(paired, 2)
    }
    by_gain = sorted(together, key=lambda pair: max(alone[pair[0]], alone[pair[1]]) - together[pair])
    return list(dict.fromkeys(by_gain[:count] + sorted(together, key=lambda pair: -together[pair])[:count]))


def _association(marked: np.ndarray, width: int, shares: np.ndarray) -> float:
    """Pearson's chi-square of cells by groups, less what a table of that size can get by chance."""
    counts = np.bincount(marked, minlength=width * len(shares)).reshape(width, -1)
    sizes = counts.sum(axis=1)
    freedom = (np.count_nonzero(sizes) - 1) * (len(shares) - 1)
    statistic = (counts**2 @ (1 / shares)) @ (1 / np.maximum(sizes, 1)) - len(marked)
    return float(statistic - freedom - 2 * (2 * freedom) ** 0.5)
