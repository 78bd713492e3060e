"""A conditional independence test for any kinds of columns, with missing values.

Both columns are regressed on the given ones, and the products of their residuals are tested against 0, as in
Shah and Peters's generalised covariance measure (2020). The variance comes from the products themselves, so
skew and unequal spread do not upset the level.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import combinations

import numpy as np
from scipy.special import chdtrc

from causalfair.data.columns import Encoded
from causalfair.discovery.features import Basis, indicators, make_basis, orthonormal, pooled_codes

_TESTED_LEVELS = 10
_GIVEN_LEVELS = 100
_FEW_VALUES = 20
_ROWS_PER_TERM = 15
_WIDEST_PRODUCT = 12
_MOST_PRODUCTS = 60


@dataclass(frozen=True)
class Dependence:
    """A test's p-value, and the size of the dependence on the scale of a partial correlation."""

    p_value: float
    strength: float


class IndependenceTest:
    """Tests pairs among the encoded `rows`. `unordered` names the binary and nominal columns."""

    def __init__(self, rows: Encoded, unordered: Iterable[str]) -> None:
        unordered = set(unordered)
        self._tested = {name: make_basis(rows[name], name in unordered, _TESTED_LEVELS) for name in rows}
        self._given = {name: _as_given(basis) for name, basis in self._tested.items()}
        self._size = len(next(iter(rows.values())))
        self._design = lru_cache(maxsize=8)(self._make_design)
        self._residuals = lru_cache(maxsize=256)(self._make_residuals)

    def __call__(self, first: str, second: str, given: Iterable[str] = ()) -> Dependence:
        given = tuple(sorted(given))
        one, other = (self._residuals(name, given) for name in sorted((first, second)))
        size = one.shape[1]
        spare = 1 - len(self._design(given)[1]) / size
        if not len(one) or not len(other) or spare < 0.2:
            return Dependence(1.0, 0.0)
        products = (one[:, None] * other).reshape(-1, size)
        statistic = spare * size * np.square(products.mean(axis=1)).sum()
        # Under independence the statistic is a weighted sum of chi-squares; match its first three moments.
        moments = products @ products.T / size
        mean, second_power = np.trace(moments), np.square(moments).sum()
        variance = 2 * (second_power - np.square(np.square(products).sum(axis=0)).sum() / size**2)
        if variance < 1e-12:
            return Dependence(1.0, 0.0)
        freedom = second_power**3 / (moments @ moments * moments).sum() ** 2
        matched = freedom + (statistic - mean) * np.sqrt(2 * freedom / variance)
        strength = min(np.sqrt(max(statistic - mean, 0) / size), 1)
        return Dependence(float(chdtrc(freedom, max(matched, 0))), float(strength))

    def _make_design(self, given: tuple[str, ...]) -> tuple[np.ndarray, np.ndarray]:
        """The rows to use, and orthonormal terms of the given columns in them."""
        bases = [self._given[name] for name in given]
        complete = np.ones(self._size, dtype=bool)
        for basis in bases:
            # Where a given value is missing, anything that hints at it looks dependent.
            if (narrower := complete & ~np.isnan(basis.values)).sum() > self._size / 4:
                complete = narrower
        rows = np.flatnonzero(complete)
        linear = [basis.linear[:, rows] for basis in bases]
        terms = [np.empty((0, len(rows))), *linear]
        pairs = [(a, b) for a, b in combinations(linear, 2) if len(a) * len(b) <= _WIDEST_PRODUCT]
        curved = [basis.curved[:, rows] for basis in bases]
        products = [(a[:, None] * b).reshape(-1, len(rows)) for a, b in pairs]
        for extra in (curved, products * (sum(map(len, products)) <= _MOST_PRODUCTS)):
            if sum(map(len, terms + extra)) * _ROWS_PER_TERM <= len(rows):
                terms += extra
        return rows, orthonormal(np.vstack(terms))

    def _make_residuals(self, name: str, given: tuple[str, ...]) -> np.ndarray:
        rows, design = self._design(given)
        basis = self._tested[name]
        residuals = basis.linear[:, rows]
        residuals = residuals - residuals.mean(axis=1, keepdims=True)
        if len(design) > 1 and (len(design) + 2 * len(residuals)) * _ROWS_PER_TERM <= len(rows):
            # Powers of the fitted values stand for a bent link, such as a logistic one.
            fitted = np.clip(orthonormal(residuals @ design.T @ design / len(rows))[:3], -3, 3)
            bends = orthonormal(np.vstack([fitted * fitted, fitted * fitted * fitted]), design)
            design = np.vstack([design, bends])
        residuals = orthonormal(residuals, design)
        if basis.unordered or not len(residuals):
            return residuals
        # Their square shows a dependence that is U-shaped, or lies in the spread.
        squares = np.minimum(np.square(residuals).mean(axis=0, keepdims=True), 9)
        return orthonormal(np.vstack([residuals, squares]), design)


def _as_given(basis: Basis) -> Basis:
    """A column that is adjusted for keeps more categories, and if it has few values, a term for each."""
    if basis.unordered:
        return make_basis(basis.values, True, _GIVEN_LEVELS)
    if len(np.unique(basis.values)) > _FEW_VALUES:
        return basis
    return replace(
        basis, curved=orthonormal(indicators(pooled_codes(basis.values, _GIVEN_LEVELS)), basis.linear)
    )
