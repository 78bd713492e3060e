"""Columns that other columns determine: recodings, bands and weighted sums."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd

from causalfair.data.columns import Column, Encoded, differs
from causalfair.data.exactness import holds_in_bulk, may_be_codes
from causalfair.scm.noise import Noise
from causalfair.scm.terms import Term, as_keys

#: How many chance disagreements a rule must have escaped before it is believed.
_LEAST_EVIDENCE = 12
_TRIAL_ROWS = 300


@dataclass(frozen=True)
class Lookup:
    """A function of one parent. A key that was never seen is read as `between` says.

    That is "keep" (the person's own value), "nearest" or "line". Infinity is the key for missing.
    """

    random: ClassVar[bool] = False

    parent: str
    keys: np.ndarray
    values: np.ndarray
    between: str

    @classmethod
    def find(cls, parent: Column, x: np.ndarray, child: Column, y: np.ndarray) -> "Lookup | None":
        """The function that gives `y` from `x` in every row, if there is one."""
        for size in sorted({min(_TRIAL_ROWS, len(y)), min(4 * _TRIAL_ROWS, len(y)), len(y)}):
            place, keys = pd.factorize(as_keys(x[:size]))
            values = np.empty(len(keys))
            values[place] = y[:size]
            if differs(values[place], y[:size]).any():
                return None
            order = np.argsort(keys)
            keys, values = keys[order], values[order]
            steps = np.diff(values[np.isfinite(keys)])
            changes = np.flatnonzero(differs(values[1:], values[:-1]))
            distinct, counts = np.unique(y[:size], return_counts=True)
            smooth = not child.levels and bool((steps >= 0).all() or (steps <= 0).all())
            runs = len(changes) < len(distinct) < len(keys)
            if size > _TRIAL_ROWS and not (smooth or runs) and len(y) - len(pd.unique(x)) < _LEAST_EVIDENCE:
                return None  # without repeated keys, any column is a function of this one
        regular = not parent.unordered and (smooth or (runs and len(distinct) <= len(keys) / 2))
        named = child.unordered and len(distinct) == len(keys)  # each number has a label of its own
        if not (regular or named or parent.unordered or may_be_codes(x)):
            return None
        variety = 1 - ((counts / len(y)) ** 2).sum()
        if (len(y) - (2 if regular else len(keys))) * variety < _LEAST_EVIDENCE:
            return None
        if parent.unordered:
            return cls(parent.name, keys, values, "keep")
        if regular:  # only the ends of each run matter
            ends = np.unique(np.r_[0, changes, changes + 1, len(keys) - 1, np.isfinite(keys).sum() - 1])
            keys, values = keys[ends], values[ends]
        line = regular and smooth and len(distinct) > 20 and bool((distinct % 1 > 0).any())
        return cls(parent.name, keys, values, "line" if line else "nearest")

    @property
    def parents(self) -> tuple[str, ...]:
        return (self.parent,)

    @property
    def description(self) -> str:
        return f"determined by {self.parent}"

    def refit(self, rows: Encoded, y: np.ndarray, kept: Sequence[Term]) -> "Lookup":
        return self

    def abduct(self, rows: Encoded, y: np.ndarray) -> np.ndarray:
        return y[:, None]

    def predict(self, rows: Encoded, belief: np.ndarray | None, noise: Noise) -> np.ndarray:
        return self.read(rows[self.parent], np.nan if belief is None else belief[:, 0])

    def read(self, x: np.ndarray, otherwise: np.ndarray | float) -> np.ndarray:
        x = as_keys(x)
        place = np.minimum(np.searchsorted(self.keys, x), len(self.keys) - 1)
        keys, values = self.keys[np.isfinite(self.keys)], self.values[np.isfinite(self.keys)]
        if self.between == "line":
            otherwise = np.where(np.isfinite(x), np.interp(x, keys, values), otherwise)
        elif self.between == "nearest":
            nearest = values[np.searchsorted((keys[1:] + keys[:-1]) / 2, x)]
            otherwise = np.where(np.isfinite(x), nearest, otherwise)
        return np.where(self.keys[place] == x, self.values[place], otherwise)


@dataclass(frozen=True)
class WeightedSum:
    """An exact linear function of numeric and binary parents. `weights` starts with the constant."""

    random: ClassVar[bool] = False

    parents: tuple[str, ...]
    weights: np.ndarray
    whole: bool

    @classmethod
    def find(cls, rows: Encoded, parents: Sequence[str], y: np.ndarray) -> "WeightedSum | None":
        parents = [
            name for name in parents if np.array_equal(np.isnan(rows[name]) | np.isnan(y), np.isnan(y))
        ]
        complete = np.flatnonzero(~np.isnan(y))
        if not parents or len(complete) < len(parents) + 2 * _LEAST_EVIDENCE:
            return None
        for chosen in (complete[: _TRIAL_ROWS + 2 * len(parents)], complete):
            matrix = np.column_stack([rows[name][chosen] for name in parents])
            centers, sizes = matrix.mean(axis=0), matrix.std(axis=0)
            matrix = (matrix - centers) / np.where(sizes > 0, sizes, 1)
            target = y[chosen] - y[chosen].mean()
            weights = np.linalg.lstsq(matrix, target, rcond=1e-9)[0]
            residuals = target - matrix @ weights
            if np.abs(residuals).max() > 1e-5 * target.std() or not holds_in_bulk(residuals, target):
                return None
        used = np.abs(weights) > 1e-5 * target.std()
        weights = weights[used] / sizes[used]
        names = tuple(name for name, is_used in zip(parents, used, strict=True) if is_used)
        constant = y[complete].mean() - weights @ centers[used]
        return cls(names, np.r_[constant, weights], bool((y[complete] % 1 == 0).all())) if names else None

    @property
    def description(self) -> str:
        return f"weighted sum of {', '.join(self.parents)}"

    def refit(self, rows: Encoded, y: np.ndarray, kept: Sequence[Term]) -> "WeightedSum":
        return self

    def abduct(self, rows: Encoded, y: np.ndarray) -> np.ndarray:
        return (y - self._total(rows))[:, None]

    def predict(self, rows: Encoded, belief: np.ndarray | None, noise: Noise) -> np.ndarray:
        total = self._total(rows) + (0.0 if belief is None else belief[:, 0])
        return np.round(total) + 0.0 if self.whole else total

    def _total(self, rows: Encoded) -> np.ndarray:
        return self.weights[0] + np.column_stack([rows[name] for name in self.parents]) @ self.weights[1:]
