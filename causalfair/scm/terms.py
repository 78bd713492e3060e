"""Terms of a regression on parents: straight lines, curves, category indicators and their products."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
import pandas as pd
from scipy.interpolate import CubicSpline

from causalfair.data.columns import Column, Encoded

_MOST_LEVELS = 300
_FEWEST_IN_LEVEL = 10
_MOST_DENSE_LEVELS = 20


def as_keys(values: np.ndarray) -> np.ndarray:
    """The values with infinity for missing, which unlike NaN can be sorted and looked up."""
    return np.fmin(values, np.inf)


@dataclass(frozen=True)
class Factor:
    """One view of one parent, as a block of columns.

    `points` are the values that "levels" marks (infinity stands for missing), or the knots of a "spline".
    Numbers are read as (x - center) / scale, after log(x + shift) if there is a shift.
    """

    column: str
    form: str
    points: tuple[float, ...] = ()
    center: float = 0.0
    scale: float = 1.0
    shift: float | None = None
    floor: float = 0.0

    @property
    def width(self) -> int:
        return {"levels": len(self.points), "spline": len(self.points) - 1}.get(self.form, 1)

    def level_of(self, rows: Encoded) -> np.ndarray:
        """Each row's place among `points`, or one past them if it has another value."""
        values = as_keys(rows[self.column])
        if self.width == 1:
            return (values != self.points[0]).astype(np.intp)
        codes, distinct = pd.factorize(values)
        points = np.append(self.points, np.nan)
        place = np.searchsorted(points[:-1], distinct)
        return np.where(points[place] == distinct, place, self.width)[codes]

    def block(self, rows: Encoded) -> np.ndarray:
        """As [column of the block, row], so that each column lies in one piece."""
        if self.form == "levels":
            return self.level_of(rows) == np.arange(self.width)[:, None]
        if self.form != "spline":
            x = self.standardise(rows[self.column])
            return (x * x - 1 if self.form == "square" else x)[None]
        codes, distinct = pd.factorize(rows[self.column], use_na_sentinel=False)
        x = self.standardise(distinct)
        inside = np.clip(x, self.points[0], self.points[-1])
        block, beyond = self._spline(inside), np.flatnonzero(x != inside)
        block[beyond] += self._spline(inside[beyond], 1) * (x - inside)[beyond, None]
        return block.T.take(codes, axis=1)

    def standardise(self, values: np.ndarray) -> np.ndarray:
        if self.shift is not None:
            values = np.log(np.maximum(values, self.floor) + self.shift)
        return np.where(np.isnan(values), 0.0, (values - self.center) / self.scale)

    @cached_property
    def _spline(self) -> CubicSpline:
        return CubicSpline(self.points, np.eye(len(self.points))[:, 1:], bc_type="natural")


#: A product of one or two factors.
Term = tuple[Factor, ...]


def factors_of(column: Column, values: np.ndarray) -> list[Factor]:
    """The ways in which a parent may enter a regression. The first is its main effect."""
    name = column.name
    points, counts = np.unique(as_keys(values), return_counts=True)
    by_frequency = np.argsort(-counts, kind="stable")
    # In a long list of categories, the rare ones are read as one.
    frequent = min(int((counts >= _FEWEST_IN_LEVEL).sum()), _MOST_LEVELS)
    marked = by_frequency[1 : 1 + max(frequent, _MOST_DENSE_LEVELS)]
    levels = Factor(name, "levels", tuple(np.sort(points[marked]).tolist()))
    seen, distinct = values[~np.isnan(values)], int(np.isfinite(points).sum())
    if column.unordered or distinct <= 2:
        return [levels] if levels.width else []

    straight = _line(name, seen, "linear")
    factors, smooth = [straight, _line(name, seen, "square")], straight
    if seen.min() >= 0 and seen.max() > 3 * seen.min():
        shift = 0.0 if seen.min() > 0 else min(1.0, float(np.median(seen[seen > 0])))
        factors.append(_line(name, seen, "linear", shift))
        smooth = min(factors[::2], key=lambda line: abs(np.mean(line.standardise(seen) ** 3)))
    for knots in (4, 6, 10):
        at = np.unique(np.quantile(smooth.standardise(seen), _knot_quantiles(knots)))
        if distinct > 2 * knots and len(at) > 2:
            line = (smooth.center, smooth.scale, smooth.shift, smooth.floor)
            factors.append(Factor(name, "spline", tuple(at.tolist()), *line))
    if distinct <= 20:
        factors.append(levels)
    spike = by_frequency[0]
    if counts[spike] > 0.2 * len(values) and distinct > 6:
        factors.append(Factor(name, "levels", (float(points[spike]),)))
    if len(seen) < len(values):
        factors.append(Factor(name, "levels", (np.inf,)))
    return list(dict.fromkeys(factors))


def _knot_quantiles(knots: int) -> np.ndarray:
    # Denser in the tails than equal shares would be: twins move people outward.
    return 0.5 - 0.495 * np.cos(np.linspace(0, np.pi, knots))


def _line(name: str, seen: np.ndarray, form: str, shift: float | None = None) -> Factor:
    x = seen if shift is None else np.log(seen + shift)
    return Factor(name, form, (), float(x.mean()), float(x.std()), shift, float(seen.min()) / 2)


def term_width(term: Term) -> int:
    return math.prod(factor.width for factor in term)


def design(terms: Sequence[Term], rows: Encoded, n: int, dtype: type = np.float64) -> np.ndarray:
    """A column of ones, then every term's block."""
    blocks = {factor: factor.block(rows) for factor in {factor for term in terms for factor in term}}
    ends = np.cumsum([1, *map(term_width, terms)])
    matrix: np.ndarray = np.empty((ends[-1], n), dtype)
    matrix[0] = 1
    for term, (start, end) in zip(terms, pairwise(ends), strict=True):
        if len(term) == 1:
            matrix[start:end] = blocks[term[0]]
        else:
            products = matrix[start:end].reshape(term[0].width, term[1].width, n)
            np.multiply(blocks[term[0]][:, None], blocks[term[1]], out=products)
    return matrix.T


def columns_in(terms: Iterable[Term]) -> tuple[str, ...]:
    return tuple(sorted({factor.column for term in terms for factor in term}))


@dataclass(frozen=True)
class Linear:
    """A fitted sum of terms. `coefficients` has a row for each column of the design."""

    terms: tuple[Term, ...]
    coefficients: np.ndarray

    def __call__(self, rows: Encoded, n: int) -> np.ndarray:
        # A long list of categories is looked up; multiplying by its indicators would mostly add zeros.
        long = [term for term in self.terms if len(term) == 1 and term[0].width > _MOST_DENSE_LEVELS]
        rest = [term for term in self.terms if term not in long]
        total = (self.start_for(rest).T @ design(rest, rows, n).T).T
        for term in long:
            weights = self._by_term[term]
            total += (
                np.concatenate([weights, np.zeros_like(weights[:1])])
                .T.take(term[0].level_of(rows), axis=-1)
                .T
            )
        return total

    def start_for(self, terms: Sequence[Term]) -> np.ndarray:
        """These coefficients laid out for other terms, as a starting point; new terms start at 0."""
        shape = self.coefficients.shape[1:]
        blocks = [self._by_term.get(term, np.zeros((term_width(term), *shape))) for term in terms]
        return np.concatenate([self.coefficients[:1], *blocks])

    def with_terms(self, kept: Iterable[Term]) -> tuple[Term, ...]:
        return tuple(dict.fromkeys([*self.terms, *kept]))

    @cached_property
    def _by_term(self) -> dict[Term, np.ndarray]:
        ends = np.cumsum([term_width(term) for term in self.terms], dtype=int)
        return dict(zip(self.terms, np.split(self.coefficients[1:], ends), strict=False))
