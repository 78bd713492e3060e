"""Choosing a regression's terms by stepwise score tests, all read from one Gram matrix."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations, pairwise

import numpy as np
from scipy.special import chdtri

from causalfair.data.columns import Encoded, take
from causalfair.scm.terms import Factor, Term, columns_in, design, term_width

#: Curves and products are many, so each must pass a stricter test than a main effect.
STRICT_LEVEL = 2e-4
_MOST_PARENTS = 12
_MOST_PRODUCT_COLUMNS = 160
_MOST_TERMS = 40


@dataclass(frozen=True)
class Parents:
    """The rows to fit on, and for each possible parent its factors and its main effect's test level."""

    rows: Encoded
    factors: Mapping[str, Sequence[Factor]]
    levels: Mapping[str, float]
    n: int

    def take(self, where: np.ndarray) -> "Parents":
        return Parents(take(self.rows, where), self.factors, self.levels, len(where))


class Pool:
    """The candidate terms for one column."""

    def __init__(self, parents: Parents, terms: Sequence[Term], dtype: type = np.float64) -> None:
        self.parents, self.terms = parents, list(terms)
        self._spans = [np.arange(*span) for span in pairwise(np.cumsum([1, *map(term_width, terms)]))]
        self._matrix = design(terms, parents.rows, parents.n, dtype)
        blocks = self._matrix[:, 1:]
        blocks -= blocks.mean(axis=0)
        sizes = np.sqrt(np.einsum("ij,ij->j", blocks, blocks))
        blocks /= np.where(sizes > 1e-3, sizes, np.inf)
        self._parents = [columns_in([term]) for term in terms]
        self.mains = [term for term in self.terms if term == (parents.factors[term[0].column][0],)]
        self._levels = np.array(
            [parents.levels[term[0].column] if term in self.mains else STRICT_LEVEL for term in terms]
        )

    @classmethod
    def around(cls, parents: Parents, response: np.ndarray) -> "Pool":
        """Every form of the parents that matter most for `response`, and products of them."""
        names = [name for name, factors in parents.factors.items() if factors]
        if len(names) > 4:
            plain = [(factor,) for name in names for factor in parents.factors[name][:2]]
            found = [term[0].column for term in cls(parents, plain).select(response, level=0.02)]
            lenient = min(parents.levels.values())
            rest = sorted(names, key=lambda name: -parents.levels[name])
            wanted = [name for name in rest if parents.levels[name] > lenient]
            names = list(dict.fromkeys([*wanted, *found, *rest]))[: max(_MOST_PARENTS, len({*found}))]
        singles: list[Term] = [(factor,) for name in names for factor in parents.factors[name]]
        return cls(parents, singles + _products([parents.factors[name] for name in names], parents.n))

    def select(
        self,
        response: np.ndarray,
        *,
        weights: np.ndarray | None = None,
        variance: float | None = None,
        start: Sequence[Term] = (),
        among: Sequence[Term] | None = None,
        level: float | None = None,
    ) -> tuple[Term, ...]:
        """The terms that explain `response` (one column or many) beyond chance, after those in `start`.

        `variance` is the noise's, where the likelihood fixes it. `level` is one test level for all terms,
        instead of each parent's own for its main effect and the strict one for the rest.
        """
        response = response.reshape(self.parents.n, -1).astype(self._matrix.dtype)
        matrix, gram = self._matrix, self._gram if weights is None else None
        if weights is not None:
            root = np.sqrt(weights / weights.mean())[:, None]
            matrix, response = matrix * root, response * root
            gram, variance = matrix.T @ matrix, variance and variance / weights.mean()
        cross = matrix.T @ response
        products = np.block([[gram, cross], [cross.T, response.T @ response]]).astype(float)
        full = _Fit(products, matrix.shape[1], variance, 1e-7 if matrix.dtype == float else 1e-4)
        full = full.given(np.array([0]), rows=self.parents.n)
        levels = self._levels if level is None else np.full(len(self.terms), level)
        fixed = [self.terms.index(term) for term in start]
        free = [i for i, term in enumerate(self.terms) if i not in fixed and (among is None or term in among)]
        # Straight lines go first: before them, a curve in one parent can pass by standing in for another.
        chosen = self._grow(full, fixed, [i for i in free if self.terms[i] in self.mains], levels)
        chosen += self._grow(full, fixed + chosen, [i for i in free if i not in chosen], levels)
        chosen = self._revise(full, fixed, chosen, free, levels)
        terms = [self.terms[i] for i in fixed + chosen]
        # A product is read against its factors' own effects.
        return tuple(dict.fromkeys([*terms, *((f,) for term in terms if len(term) > 1 for f in term)]))

    def _grow(self, fit: "_Fit", fixed: list[int], free: list[int], levels: np.ndarray) -> list[int]:
        chosen: list[int] = []
        fit = fit.given(self._columns(fixed))
        tried = free
        while tried and len(chosen) < _MOST_TERMS and fit.has_room:
            margins = fit.margins([self._spans[i] for i in tried], levels[tried])
            if margins.max() <= 0 and tried is free:
                break
            if margins.max() > 0:
                chosen.append(tried[int(margins.argmax())])
                fit = fit.given(self._spans[chosen[-1]])
            # Only the terms that passed are tried again, until none is left; then all are, once more.
            free = [i for i in free if i not in chosen]
            tried = [i for i, margin in zip(tried, margins, strict=True) if margin > 0 and i in free] or free
        return chosen

    def _revise(
        self, fit: "_Fit", fixed: list[int], chosen: list[int], free: list[int], levels: np.ndarray
    ) -> list[int]:
        """Given all the others, replace each term by the best one in the same parents, or by none."""
        for i in chosen[-2::-1]:
            others, parents = [j for j in chosen if j != i], self._parents[i]
            rivals = [j for j in free if j not in others and self._parents[j] == parents]
            ends = np.cumsum([0, *(len(self._spans[j]) for j in rivals)])
            columns = self._columns([*rivals, *fixed, *others])
            rest = fit.only(columns).given(np.arange(ends[-1], len(columns)))
            margins = rest.margins([np.arange(*span) for span in pairwise(ends)], levels[rivals])
            best = rivals[int(margins.argmax())]
            chosen = [best if j == i else j for j in chosen] if margins.max() > 0 else others
        return chosen

    def _columns(self, terms: list[int]) -> np.ndarray:
        return np.concatenate([np.empty(0, int), *(self._spans[i] for i in terms)])

    @cached_property
    def _gram(self) -> np.ndarray:
        return self._matrix.T @ self._matrix


@dataclass(frozen=True)
class _Fit:
    """Cross-products of `width` candidate columns and the responses, with the chosen columns taken out."""

    products: np.ndarray
    width: int
    variance: float | None
    negligible: float  # a direction shorter than this is rounding error
    freedom: int = 0

    @property
    def has_room(self) -> bool:
        return self.freedom > 5

    def only(self, columns: np.ndarray) -> "_Fit":
        kept = np.r_[columns, self.width : len(self.products)]
        return replace(self, products=self.products[np.ix_(kept, kept)], width=len(columns))

    def given(self, columns: np.ndarray, rows: int = 0) -> "_Fit":
        sizes, directions = np.linalg.eigh(self.products[np.ix_(columns, columns)])
        real = sizes > self.negligible
        shared = self.products[:, columns] @ (directions[:, real] / np.sqrt(sizes[real]))
        freedom = self.freedom + rows - int(real.sum())
        return replace(self, products=self.products - shared @ shared.T, freedom=freedom)

    def margins(self, spans: list[np.ndarray], levels: np.ndarray) -> np.ndarray:
        """By how much each block's chi-squared statistic exceeds its critical value."""
        residual = self.products[self.width :, self.width :]
        total, squares = np.trace(residual), (residual**2).sum()
        if total < 1e-9:
            return np.full(len(spans), -1.0)
        # Satterthwaite's match, for responses of unequal variance.
        variance = self.variance or squares / total / max(self.freedom, 1)
        responses = total**2 / squares
        margins, by_width = np.empty(len(spans)), defaultdict(list)
        for i, span in enumerate(spans):
            by_width[len(span)].append(i)
        for members in by_width.values():
            at = np.array([spans[i] for i in members])
            sizes, directions = np.linalg.eigh(self.products[at[:, :, None], at[:, None, :]])
            real = sizes > self.negligible
            along = (directions.transpose(0, 2, 1) @ self.products[at, self.width :]) ** 2
            explained = (along.sum(axis=2) / np.where(real, sizes, np.inf)).sum(axis=1)
            freedom = np.maximum(real.sum(axis=1) * responses, 1)
            margins[members] = explained / variance - chdtri(freedom, levels[members])
        return margins


def _products(parents: list[Sequence[Factor]], n: int) -> list[Term]:
    """Narrow products of two parents, the strongest parents first, within a budget of columns."""
    plain: list[Term] = []
    curved: list[Term] = []
    for i, j in sorted(combinations(range(len(parents)), 2), key=lambda pair: pair[::-1]):
        for first, second in ((parents[i], parents[j]), (parents[j], parents[i])):
            curves = [factor for factor in second[1:] if factor.form != "levels" and factor.width <= 5]
            most = 5 if first[0].form == "levels" else 3
            curved += [(first[0], curve) for curve in curves if first[0].width * curve.width <= most]
        if parents[i][0].width * parents[j][0].width <= 16:
            plain.append((parents[i][0], parents[j][0]))
    terms = plain + curved
    ends = np.cumsum([term_width(term) for term in terms])
    return [term for term, end in zip(terms, ends, strict=True) if end <= min(_MOST_PRODUCT_COLUMNS, n / 3)]
