"""Terms of a regression on parents: straight lines, curves, category indicators and their products."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.interpolate import CubicSpline

from causalfair.data.columns import Column, Encoded

_MOST_LEVELS = 300
_FEWEST_IN_LEVEL = 10
_ALWAYS_KEPT_LEVELS = 20
_FEWEST_TO_LOOK_UP = 1000
#: Where values span this many times what their bulk does, outliers drown the other rows in a straight line.
FAR_SPANS = 100
_SPLINES = ("spline", "flat-ended spline")


def as_keys(values: np.ndarray) -> np.ndarray:
    """The values with infinity for missing, which unlike NaN can be sorted and looked up."""
    return np.fmin(values, np.inf)


@dataclass(frozen=True)
class Factor:
    """One view of one parent, as a block of columns.

    `points` are the values that "levels" marks (infinity stands for missing), or the knots of a spline.
    Numbers are read as (x - center) / scale, after log(x + shift) if there is a shift.
    """

    column: str
    form: str
    points: tuple[float, ...] = ()
    center: float = 0.0
    scale: float = 1.0
    shift: float | None = None
    floor: float = 0.0

    def __hash__(self) -> int:
        return hash((self.column, self.form, len(self.points), self.shift))  # quicker than all the points

    @cached_property
    def width(self) -> int:
        return len(self.points) if self.form == "levels" else max(len(self.points) - 1, 1)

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
        values = rows[self.column]
        if self.form == "levels":
            return (as_keys(values) if self.points[-1] == np.inf else values) == self._points
        if self.form not in _SPLINES:
            x = self.standardise(values)
            return (x * x - 1 if self.form == "square" else x)[None]
        if len(values) < _FEWEST_TO_LOOK_UP or len(pd.unique(values[:200])) > 150:
            return self._curves(values)
        codes, distinct = pd.factorize(values, use_na_sentinel=False)
        return self._curves(distinct).take(codes, axis=1)

    def standardise(self, values: np.ndarray) -> np.ndarray:
        if self.shift is not None:
            values = np.log(np.maximum(values, self.floor) + self.shift)
        x = values - self.center
        x /= self.scale
        x[np.isnan(x)] = 0.0
        return x

    def _curves(self, values: np.ndarray) -> np.ndarray:
        """The splines, as the sum of what each piece adds on the way to x: one product of matrices."""
        x, knots, pieces = self.standardise(values), self._points, self.width
        powers = np.empty((3 * pieces + 2, len(x)))
        cubes, squares, along = powers[:-2].reshape(3, pieces, len(x))
        np.minimum(np.maximum(x, knots[:-1], out=along), knots[1:], out=along)
        along -= knots[:-1]
        np.multiply(np.square(along, out=squares), along, out=cubes)
        powers[-2], powers[-1] = np.minimum(x - knots[0], 0), np.maximum(x - knots[-1], 0)
        return self._piece_weights @ powers

    @cached_property
    def _points(self) -> np.ndarray:
        return np.array(self.points)[:, None]

    @cached_property
    def _piece_weights(self) -> np.ndarray:
        """Each spline is 1 at one knot and 0 at the others, and goes on straight or flat beyond the ends."""
        spline = CubicSpline(self.points, np.eye(len(self.points))[:, 1:], bc_type="natural")
        slopes = spline([self.points[0], self.points[-1]], 1) * (self.form == "spline")
        return np.vstack([*spline.c[:3], slopes]).T


#: A product of one or two factors.
Term = tuple[Factor, ...]


def factors_of(column: Column, values: np.ndarray) -> list[Factor]:
    """The ways in which a parent may enter a regression. The first is its main effect."""
    name = column.name
    points, counts = np.unique(as_keys(values), return_counts=True)
    by_frequency = np.argsort(-counts, kind="stable")
    # In a long list of categories, the rare ones are read as one.
    frequent = min(int((counts >= _FEWEST_IN_LEVEL).sum()), _MOST_LEVELS)
    marked = by_frequency[1 : 1 + max(frequent, _ALWAYS_KEPT_LEVELS)]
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
    x = smooth.standardise(seen)
    for knots in (4, 6, 10):
        at = np.unique(np.quantile(x, _knot_quantiles(knots)))
        if distinct > 2 * knots and len(at) > 2:
            line = (smooth.center, smooth.scale, smooth.shift, smooth.floor)
            form = "flat-ended spline" if np.ptp(x) > FAR_SPANS * np.ptp(at) else "spline"
            factors.append(Factor(name, form, tuple(at.tolist()), *line))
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
    return term[0].width if len(term) == 1 else term[0].width * term[1].width


def columns_in(terms: Iterable[Term]) -> tuple[str, ...]:
    return tuple(sorted({factor.column for term in terms for factor in term}))
