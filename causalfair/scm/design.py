"""A regression's design matrix. A long list of categories is held as codes: its indicators are mostly 0."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate

import numpy as np

from causalfair.data.columns import Encoded
from causalfair.scm.terms import Term, term_width

# The most categories that are quicker as indicators than as codes.
_DENSE_IN_FITS, _DENSE_IN_PREDICTIONS = 60, 20


@dataclass(frozen=True)
class Coded:
    """The indicators at `places` of the design. A row with none of them has the code one past the last."""

    places: np.ndarray
    codes: np.ndarray

    def sums(self, values: np.ndarray) -> np.ndarray:
        """For each row of `values`, its sum in each category."""
        size, rows = len(self.places), values.reshape(-1, len(self.codes))
        sums = [np.bincount(self.codes, row, size + 1)[:size] for row in rows]
        return np.reshape(sums, (*values.shape[:-1], size))


@dataclass(frozen=True)
class Design:
    """`dense` is [column, row], so that each column lies in one piece, and holds the columns at `places`."""

    dense: np.ndarray
    places: np.ndarray
    coded: tuple[Coded, ...]

    @classmethod
    def of(
        cls,
        terms: Sequence[Term],
        rows: Encoded,
        n: int,
        dtype: type = np.float64,
        *,
        intercept: bool = True,
        most_dense: int = _DENSE_IN_FITS,
    ) -> "Design":
        """A column of ones, then every term's block."""
        short, places, coded = [], [0] * intercept, []
        for term, start in zip(
            terms, accumulate(map(term_width, terms), initial=int(intercept)), strict=False
        ):
            own = range(start, start + term_width(term))
            if len(term) == 1 and len(own) > most_dense:
                coded.append(Coded(np.array(own), term[0].level_of(rows)))
            else:
                short.append(term)
                places += own
        return cls(_dense(short, rows, n, dtype)[1 - intercept :], np.array(places, int), tuple(coded))

    @property
    def width(self) -> int:
        return len(self.places) + sum(len(each.places) for each in self.coded)

    def times(self, weights: np.ndarray) -> np.ndarray:
        """From [..., column] to [..., row]."""
        weights = weights.astype(self.dense.dtype, copy=False)
        total = weights[..., self.places] @ self.dense
        for each in self.coded:
            table = np.concatenate([weights[..., each.places], np.zeros_like(weights[..., :1])], axis=-1)
            total += table.take(each.codes, axis=-1)
        return total

    def sums(self, values: np.ndarray) -> np.ndarray:
        """From [..., row] to [..., column]."""
        sums = np.empty((*values.shape[:-1], self.width))
        sums[..., self.places] = values.astype(self.dense.dtype, copy=False) @ self.dense.T
        for each in self.coded:
            sums[..., each.places] = each.sums(values)
        return sums

    def gram(self, weights: np.ndarray | None = None) -> np.ndarray:
        """The columns' products with each other, summed over the rows with these non-negative weights."""
        scaled = self.dense if weights is None else self.dense * np.sqrt(weights).astype(self.dense.dtype)
        return self._with_coded(scaled @ scaled.T, self, weights)

    def cross(self, other: "Design", weights: np.ndarray) -> np.ndarray:
        """The same for these columns with another design's."""
        products = self.dense @ (other.dense * weights.astype(other.dense.dtype)).T
        return self._with_coded(products, other, weights)

    def only(self, columns: np.ndarray) -> "Design":
        """These columns in this order. They take each list of categories whole or not at all."""
        new = np.full(self.width, -1)
        new[columns] = np.arange(len(columns))
        kept = new[self.places] >= 0
        coded = [replace(each, places=new[each.places]) for each in self.coded if new[each.places[0]] >= 0]
        return Design(self.dense if kept.all() else self.dense[kept], new[self.places[kept]], tuple(coded))

    def rows(self, chosen: np.ndarray) -> np.ndarray:
        """A copy of some rows in full, as [column, row]."""
        if not self.coded:
            return self.dense.take(chosen, axis=1)
        matrix = np.empty((self.width, len(chosen)), self.dense.dtype)
        matrix[self.places] = self.dense.take(chosen, axis=1)
        for each in self.coded:
            matrix[each.places] = each.codes[chosen] == np.arange(len(each.places))[:, None]
        return matrix

    def _with_coded(self, products: np.ndarray, other: "Design", weights: np.ndarray | None) -> np.ndarray:
        if not self.coded and not other.coded and _rising(self.places) and _rising(other.places):
            return products.astype(float, copy=False)

        def weighted(dense: np.ndarray) -> np.ndarray:
            return dense if weights is None else dense * weights

        full = np.empty((self.width, other.width))
        full[np.ix_(self.places, other.places)] = products
        for theirs in other.coded:
            full[np.ix_(self.places, theirs.places)] = theirs.sums(weighted(self.dense))
        for own in self.coded:
            mirrored = (
                full[np.ix_(self.places, own.places)] if other is self else own.sums(weighted(other.dense))
            )
            full[np.ix_(own.places, other.places)] = mirrored.T
            for theirs in other.coded:
                shape = len(own.places) + 1, len(theirs.places) + 1
                table = np.bincount(own.codes * shape[1] + theirs.codes, weights, shape[0] * shape[1])
                full[np.ix_(own.places, theirs.places)] = table.reshape(shape)[:-1, :-1]
        return full


def _rising(places: np.ndarray) -> bool:
    return bool((places[1:] > places[:-1]).all())


def _dense(terms: Sequence[Term], rows: Encoded, n: int, dtype: type) -> np.ndarray:
    ends = list(accumulate(map(term_width, terms), initial=1))
    matrix: np.ndarray = np.empty((ends[-1], n), dtype)
    matrix[0] = 1
    places = [(term, matrix[ends[i] : ends[i + 1]]) for i, term in enumerate(terms)]
    blocks = {}
    for term, place in places:
        if len(term) == 1:
            place[:] = term[0].block(rows)
            blocks[term[0]] = place
    for term, place in places:
        if len(term) == 2:
            first, second = (blocks[f] if f in blocks else f.block(rows).astype(dtype) for f in term)
            np.multiply(first[:, None], second, out=place.reshape(len(first), len(second), n))
    return matrix


@dataclass(frozen=True)
class Linear:
    """A fitted sum of terms. `coefficients` has a row for each column of the design."""

    terms: tuple[Term, ...]
    coefficients: np.ndarray

    def __call__(self, rows: Encoded, n: int, dtype: type = np.float64) -> np.ndarray:
        design = Design.of(self.terms, rows, n, dtype, most_dense=_DENSE_IN_PREDICTIONS)
        return design.times(self.coefficients.T).T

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
