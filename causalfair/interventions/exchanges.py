"""The swap of Openja et al. (2023), which needs no groups: each value gives way to an unlike one."""

from dataclasses import dataclass

import numpy as np

from causalfair.data.columns import Column
from causalfair.scm.terms import as_keys


@dataclass(frozen=True)
class Sides:
    """A column's values, parted into a lower and an upper half, or into its categories.

    `pool` holds the values in order, and side k is `pool[starts[k]:starts[k + 1]]`. Missing is on no side,
    unless the column has nothing else to tell its rows apart: then it is infinity in `pool`.
    """

    column: Column
    pool: np.ndarray
    starts: np.ndarray
    reference: int
    halved: bool

    @classmethod
    def of(cls, column: Column, values: np.ndarray) -> "Sides":
        pool = np.sort(values[~np.isnan(values)])
        if not len(pool) or pool[0] == pool[-1]:
            pool = np.sort(as_keys(values))
        cuts = np.flatnonzero(pool[1:] != pool[:-1]) + 1
        halved = not (column.unordered or column.inert) and bool(len(cuts) and np.isfinite(pool[-1]))
        if halved:  # the median itself would leave one half empty where most values are equal
            cuts = cuts[[np.abs(cuts - len(pool) / 2).argmin()]]
        starts = np.r_[0, cuts, len(pool)]
        return cls(column, pool, starts, 0 if halved else int(np.diff(starts).argmax()), halved)

    def side(self, values: np.ndarray) -> np.ndarray:
        """Each value's side, or -1."""
        sides = np.searchsorted(self.pool[self.starts[1:-1]], as_keys(values), "right")
        return np.where(np.isnan(values) & np.isfinite(self.pool[-1]), -1, sides)

    def exchange(self, values: np.ndarray, uniform: np.ndarray, limit: float | None = None) -> np.ndarray:
        """For each value, a draw from all that lie on another side.

        A number stays if it would move by more than the share `limit` of the column's range.
        """
        if len(self.starts) < 3:
            return values
        sides = self.side(values)
        skipped = np.where(sides < 0, 0, np.diff(self.starts)[sides])
        place = (uniform * (len(self.pool) - skipped)).astype(np.intp)
        drawn = self.pool[place + skipped * (place >= self.starts[sides])]
        if limit is not None and self.halved:
            drawn = np.where(np.abs(drawn - values) > limit * np.ptp(self.pool), values, drawn)
        return np.where(np.isinf(drawn), np.nan, drawn)

    def contrast(self, values: np.ndarray, drawn: np.ndarray) -> np.ndarray:
        """Weights that turn the changes in score into the effect of the other sides against the reference.

        Only some rows draw the reference, so those count for the ones that did not. NaN marks a row left out.
        """
        sides, sizes = self.side(values), np.diff(self.starts)
        back = (self.side(drawn) == self.reference) * (len(self.pool) - sizes[sides]) / sizes[self.reference]
        weights = np.where(sides == self.reference, 1.0, -back)
        return np.where((sides < 0) | (sides == self.side(drawn)), np.nan, weights)

    def label(self, side: int) -> str:
        if self.halved:
            return f"{'>' if side else '≤'} {self.name(self.pool[self.starts[1] - 1])}"
        return self.name(self.pool[self.starts[side]])

    @property
    def comparison(self) -> str:
        """In words, what `contrast` compares."""
        if self.column.inert or len(self.starts) < 3:
            return ""
        other = self.label(1 - self.reference) if len(self.starts) == 3 else "others"
        return f"{other} vs {self.label(self.reference)}"

    def name(self, code: float) -> str:
        if not np.isfinite(code):
            return "missing"
        return str(self.column.levels[int(code)]) if self.column.levels else f"{code:.6g}"
