"""Repairing one encoded column against groups, after Feldman et al. (2015)."""

from dataclasses import dataclass

import numpy as np

from causalfair.data.columns import UNSEEN, Column
from causalfair.errors import DataError, suggest
from causalfair.scm.noise import Noise
from causalfair.scm.support import class_codes

PARTIAL_METHODS = ("geometric", "combinatorial")


@dataclass(frozen=True)
class Moves:
    """Where full repair takes each row. Partial repairs are read from it with no new look at the groups.

    `ladder` holds the column's sorted distinct values, and is empty for categories.
    """

    values: np.ndarray
    repaired: np.ndarray
    coins: np.ndarray
    ladder: np.ndarray
    discrete: bool

    def at(self, amount: float, method: str = "geometric") -> np.ndarray:
        """The column repaired by `amount`: unchanged at 0, alike in all groups at 1.

        A number goes that share of the way, in its own units ("geometric") or along the sorted distinct
        values ("combinatorial"). Of the categories and missing values that must change, that share does.
        """
        require_share(amount, "amount")
        if method not in PARTIAL_METHODS:
            raise DataError(f"There is no repair {method!r}. {suggest(method, PARTIAL_METHODS)}")
        result = np.where(self.coins < amount, self.repaired, self.values)
        if not len(self.ladder) or amount in (0, 1):
            return result
        moving = np.flatnonzero(np.abs(self.repaired - self.values) > 0)
        start, end = self.values[moving], self.repaired[moving]
        if method == "combinatorial":
            place = (1 - amount) * self._place(start) + amount * self._place(end)
        elif self.discrete:
            place = self._place(start + amount * (end - start))
        else:
            result[moving] = start + amount * (end - start)
            return result
        # Rounding at random keeps the mean on its way: to the nearest, a short scale would jump at one half.
        rung = np.floor(place + self.coins[moving]).astype(np.intp)
        result[moving] = self.ladder[np.minimum(rung, len(self.ladder) - 1)]
        return result

    def _place(self, values: np.ndarray) -> np.ndarray:
        return np.interp(values, self.ladder, np.arange(len(self.ladder)))


@dataclass(frozen=True)
class ColumnRepair:
    """What it takes to give one column the same distribution in every group.

    Examples
    --------
    >>> pay, groups = np.array([0.5, 1.5, 2.5, 3.5]), np.array([0, 0, 1, 1])
    >>> repair = ColumnRepair.fit(Column("pay", "continuous"), pay, groups)
    >>> moves = repair.moves(pay, groups, Noise(0, np.arange(4)))
    >>> moves.at(1.0).tolist(), moves.at(0.5).tolist()
    ([1.5, 2.5, 1.5, 2.5], [1.0, 2.0, 2.0, 3.0])
    """

    column: Column
    groups: np.ndarray
    #: Of the categories, or for numbers of "present" and "missing".
    classes: "_Shares"
    numbers: "_Quantiles | None"

    @classmethod
    def fit(cls, column: Column, values: np.ndarray, groups: np.ndarray) -> "ColumnRepair":
        """Learn from encoded `values` and an integer code for each row's group."""
        known, members = np.unique(groups, return_inverse=True)
        count = len(column.levels) + 1 if column.unordered else 2
        classes = _Shares.fit(_classes(column, values), members, len(known), count)
        there = _has_rank(column, values)
        if column.unordered or not there.any():
            return cls(column, known, classes, None)
        _, discrete = ladder_of(column, values)
        numbers = _Quantiles.fit(values[there], members[there], len(known), discrete)
        return cls(column, known, classes, numbers)

    def moves(self, values: np.ndarray, groups: np.ndarray, noise: Noise) -> Moves:
        """Plan the repair of any rows. A group that `fit` did not see is ranked among everyone."""
        at = np.minimum(np.searchsorted(self.groups, groups), len(self.groups) - 1)
        members = np.where(self.groups[at] == groups, at, len(self.groups))
        noise = noise.of(self.column.name)
        own = _classes(self.column, values)
        classes = self.classes.move(own, members, noise.of("class"))
        coins = noise.of("amount").uniform()
        if self.numbers is None:
            missing = classes == len(self.classes.target) - 1
            repaired = np.where(missing, np.nan, classes if self.column.unordered else values)
            return Moves(values, np.where(own < 0, values, repaired), coins, np.empty(0), True)
        repaired = np.where(classes == 1, np.nan, self.numbers.move(values, members, noise.of("rank")))
        repaired = np.where(own < 0, values, repaired)
        return Moves(values, repaired, coins, self.numbers.ladder, self.numbers.discrete)


@dataclass(frozen=True)
class _Shares:
    """Each group's shares of the classes, with everyone's in a last row, and the shares to reach."""

    own: np.ndarray
    target: np.ndarray

    @classmethod
    def fit(cls, classes: np.ndarray, members: np.ndarray, groups: int, count: int) -> "_Shares":
        seen = classes >= 0
        counts = np.bincount(members[seen] * count + classes[seen], minlength=groups * count)
        counts = counts.reshape(groups, count)
        everyone = counts.sum(axis=0) / max(seen.sum(), 1)
        sizes = counts.sum(axis=1, keepdims=True)
        shares = np.where(sizes > 0, counts / np.maximum(sizes, 1), everyone)
        target = np.median(shares, axis=0)
        # When most groups have classes of their own, the medians are all 0.
        target = target / target.sum() if target.any() else everyone
        return cls(np.vstack([shares, everyone]), target)

    def move(self, classes: np.ndarray, members: np.ndarray, noise: Noise) -> np.ndarray:
        """Only a class's surplus leaves it, for the classes that fall short: no plan moves fewer rows."""
        stay, pick = noise.uniform(2).T
        leaving = (stay * self.own[members, classes] > self.target[classes]) & (classes >= 0)
        moved = classes.copy()
        for member in np.unique(members[leaving]):
            rows = np.flatnonzero(leaving & (members == member))
            room = np.maximum(self.target - self.own[member], 0).cumsum()
            moved[rows] = np.searchsorted(room, pick[rows] * room[-1])
        return moved


@dataclass(frozen=True)
class _Quantiles:
    """Each group's distinct values with their CDF, everyone's last, and the median quantile function."""

    values: tuple[np.ndarray, ...]
    cumulative: tuple[np.ndarray, ...]
    ranks: np.ndarray
    target: np.ndarray
    discrete: bool

    @property
    def ladder(self) -> np.ndarray:
        return self.values[-1]

    @classmethod
    def fit(cls, values: np.ndarray, members: np.ndarray, groups: int, discrete: bool) -> "_Quantiles":
        everyone = _distribution(values)
        parts = [values[members == member] for member in range(groups)]
        own = [_distribution(part) if len(part) else everyone for part in parts]
        ranks = np.unique(np.concatenate([cdf[1:] for _, cdf in own]))
        quantiles = [distinct[np.searchsorted(cdf[1:], ranks)] for distinct, cdf in own]
        target = np.median(quantiles, axis=0)
        if discrete:  # the median of an even number of groups lies between real values
            ladder = everyone[0]
            target = ladder[np.searchsorted((ladder[1:] + ladder[:-1]) / 2, target)]
        distinct, cumulative = zip(*own, everyone, strict=True)
        return cls(distinct, cumulative, ranks, target, discrete)

    def move(self, values: np.ndarray, members: np.ndarray, noise: Noise) -> np.ndarray:
        ranks = noise.uniform()  # breaks ties, and is the whole rank of a missing value
        there = ~np.isnan(values)
        for member in np.unique(members):
            rows = np.flatnonzero(there & (members == member))
            distinct, cdf = self.values[member], self.cumulative[member]
            low = cdf[np.searchsorted(distinct, values[rows], "left")]
            high = cdf[np.searchsorted(distinct, values[rows], "right")]
            ranks[rows] = low + ranks[rows] * (high - low)
        return self.target[np.minimum(np.searchsorted(self.ranks, ranks), len(self.ranks) - 1)]


def require_share(value: float, name: str) -> None:
    if not isinstance(value, int | float | np.number) or not 0 <= value <= 1:
        raise DataError(f"{name} must lie between 0 and 1, unlike {value!r}.")


def _distribution(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    distinct, counts = np.unique(values, return_counts=True)
    return distinct, np.append(0, counts.cumsum()) / len(values)


def _has_rank(column: Column, values: np.ndarray) -> np.ndarray:
    return values >= 0 if column.levels else ~np.isnan(values)


def _classes(column: Column, values: np.ndarray) -> np.ndarray:
    """Missing is the last class. A category first seen after typing is -1, and is never moved."""
    if column.unordered:
        return class_codes(values, len(column.levels))
    return np.where((values == UNSEEN) & bool(column.levels), -1, np.isnan(values))


def ladder_of(column: Column, values: np.ndarray) -> tuple[np.ndarray, bool]:
    """The distinct values, and whether they are whole or rounded, so that one in between would be invalid."""
    values = values[_has_rank(column, values)]
    ladder = np.unique(values)
    rounded = bool((ladder == ladder.round()).all()) or len(ladder) <= len(values) / 2
    return ladder, rounded or column.kind != "continuous"
