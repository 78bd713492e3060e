"""The stored table, and the contexts that are cut from it."""

from dataclasses import dataclass

import numpy as np

#: The shapes of context that the network has been trained on.
SHORTEST_CONTEXT, LONGEST_CONTEXT, MOST_COLUMNS = 30, 2048, 32

_MOST_CELLS = 12_000
_LEAST_GROUP_SHARE = 0.1


def longest_context(columns: int) -> int:
    return min(LONGEST_CONTEXT, _MOST_CELLS // columns)


@dataclass(frozen=True, eq=False)
class Table:
    """Encoded rows. `group` and `outcome` are 1 for the rarer of their two values."""

    features: np.ndarray
    nominal: np.ndarray
    group: np.ndarray
    outcome: np.ndarray

    def take(self, rows: np.ndarray) -> "Table":
        return Table(self.features[rows], self.nominal, self.group[rows], self.outcome[rows])

    def subsamples(self, count: int, length: int, seed: int) -> np.ndarray:
        """The row numbers of `count` contexts of about `length` rows, which overlap as little as they can.

        Each keeps the outcome's rate in both groups, and a small group gets more than its share of the rows.
        """
        if len(self.group) <= length:
            return np.tile(np.arange(len(self.group)), (count, 1))
        sizes = np.bincount(self.group)
        small = min(sizes[1], length * max(sizes[1] / sizes.sum(), _LEAST_GROUP_SHARE))
        kept = np.array([length - small, small]) / sizes
        # Sorted first, so that the table's own order does not decide who is drawn.
        order = np.random.default_rng(seed).permutation(
            np.lexsort([*self.features.T, self.group, self.outcome])
        )
        dealt = []
        for group, outcome in np.ndindex(2, 2):
            members = order[(self.group[order] == group) & (self.outcome[order] == outcome)]
            dealt.append(np.resize(members, (count, round(kept[group] * len(members)))))
        return np.hstack(dealt)
