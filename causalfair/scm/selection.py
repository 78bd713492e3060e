"""Choosing a regression's terms by stepwise score tests, all read from one Gram matrix."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from causalfair.data.columns import Encoded, take
from causalfair.scm.design import Design
from causalfair.scm.score_tests import Blocks, Fit
from causalfair.scm.terms import Factor, Term, columns_in, term_width

#: Curves and products are many, so each must pass a stricter test than a main effect.
STRICT_LEVEL = 2e-4
#: A form is chosen on the first rows, which are a sample, and then estimated on all.
CHOICE_ROWS = 10_000
_SCREENING_LEVEL = 0.02
#: With no more possible parents than this, none is screened out.
FEW_PARENTS = 4
_MOST_PARENTS = 12
_MOST_PRODUCT_COLUMNS = 160
_MOST_TERMS = 40


@dataclass(frozen=True)
class Parents:
    """The rows to fit on, and for each possible parent its factors and its main effect's test level.

    `screen` is the `screening_pool` of these parents or more, where several columns share one. The
    `attributes` are never screened out.
    """

    rows: Encoded
    factors: Mapping[str, Sequence[Factor]]
    levels: Mapping[str, float]
    n: int
    screen: "Pool | None" = None
    attributes: Collection[str] = ()

    def take(self, where: np.ndarray) -> "Parents":
        return replace(self, rows=take(self.rows, where), n=len(where), screen=None)

    def head(self) -> "Parents":
        return replace(self, rows=take(self.rows, slice(CHOICE_ROWS)), n=min(self.n, CHOICE_ROWS))

    def plain_terms(self, names: Collection[str]) -> list[Term]:
        return [(factor,) for name in names for factor in self.factors[name][:2]]

    def screening_pool(self, dtype: type = np.float64) -> "Pool":
        return Pool(self.head(), self.plain_terms(self.factors), dtype)


class Pool:
    """The candidate terms for one column."""

    def __init__(self, parents: Parents, terms: Sequence[Term], dtype: type = np.float32) -> None:
        self.parents, self.terms, self._dtype = parents, list(terms), dtype
        self.mains: list[Term] = [
            term for term in self.terms if term == (parents.factors[term[0].column][0],)
        ]
        self._places = {term: i for i, term in enumerate(self.terms)}
        self._blocks = Blocks.of([term_width(term) for term in terms])
        self._design = Design.of(terms, parents.rows, parents.n, dtype)
        self._design.dense[1:] -= self._design.dense[1:].mean(axis=1, keepdims=True)
        self._gram = self._design.gram()
        lengths = np.sqrt(self._gram.diagonal())
        self._scales = 1 / np.where(lengths > 1e-3, lengths, np.inf)

    @classmethod
    def around(cls, parents: Parents, response: np.ndarray, dtype: type = np.float32) -> "Pool":
        """Every form of the parents that matter most for `response`, and products of them."""
        names = [name for name, factors in parents.factors.items() if factors]
        if len(names) > FEW_PARENTS:
            names = _screened(parents, names, response, parents.screen or parents.screening_pool(dtype))
        singles: list[Term] = [(factor,) for name in names for factor in parents.factors[name]]
        return cls(parents, singles + _products([parents.factors[name] for name in names], parents.n), dtype)

    def near(self, used: Collection[str]) -> list[Term]:
        """The terms in the `used` parents, and the plain ones of the others."""
        plain = set(self.parents.plain_terms(columns_in(self.terms)))
        return [term for term in self.terms if term in plain or all(f.column in used for f in term)]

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
        terms = list(dict.fromkeys([*start, *(self.terms if among is None else among)]))
        fit = self._fit([self._places[term] for term in terms], response, weights, variance)
        mains = {term: self.parents.levels[term[0].column] for term in self.mains}
        levels = np.array([level or mains.get(term, STRICT_LEVEL) for term in terms])
        search = _Search(terms, levels, Blocks.of([term_width(term) for term in terms]))
        fit = fit.given(search.blocks.columns_of(range(len(start))))
        free = list(range(len(start), len(terms)))
        # Straight lines go first: before them, a curve in one parent can pass by standing in for another.
        lines, rest = search.grow(fit, [i for i in free if terms[i] in mains])
        curves, _ = search.grow(rest, [i for i in free if i not in lines])
        chosen = [*start, *(terms[i] for i in search.revise(fit, lines + curves, free))]
        # A product is read against its factors' own effects.
        return tuple(dict.fromkeys([*chosen, *((f,) for term in chosen if len(term) > 1 for f in term)]))

    def _fit(
        self, places: list[int], response: np.ndarray, weights: np.ndarray | None, variance: float | None
    ) -> Fit:
        columns = np.append(0, self._blocks.columns_of(places))
        responses: np.ndarray = response.reshape(self.parents.n, -1).T.astype(self._dtype, copy=False)
        if weights is None:
            gram, weighted = self._gram[columns][:, columns], responses
            cross = self._design.sums(responses)[:, columns]
        else:
            variance, weights = variance and variance / weights.mean(), weights / weights.mean()
            design, weighted = self._design.only(columns), responses * weights
            gram, cross = design.gram(weights), design.sums(weighted)
        scales = self._scales[columns]
        gram *= scales[:, None] * scales
        products = np.block([[gram, (cross * scales).T], [cross * scales, weighted @ responses.T]])
        fit = Fit(products, len(columns), variance, 1e-7 if self._dtype == np.float64 else 1e-4)
        return fit.given(np.array([0]), rows=self.parents.n)


@dataclass(frozen=True)
class _Search:
    """One stepwise selection. Terms go by their places in `terms`."""

    terms: list[Term]
    levels: np.ndarray
    blocks: Blocks

    def grow(self, fit: Fit, free: list[int]) -> tuple[list[int], Fit]:
        chosen: list[int] = []
        tried = free
        while tried and len(chosen) < _MOST_TERMS and fit.has_room:
            margins = fit.margins(self.blocks, tried, self.levels[tried])
            if margins.max() <= 0 and tried is free:
                break
            if margins.max() > 0:
                chosen.append(tried[int(margins.argmax())])
                fit = fit.given(self.blocks.columns_of(chosen[-1:]))
            # Only the terms that passed are tried again, until none is left; then all are, once more.
            free = [i for i in free if i not in chosen]
            passed = (tried[at] for at in np.flatnonzero(margins > 0))
            tried = [i for i in passed if i not in chosen] or free
        return chosen, fit

    def revise(self, fit: Fit, chosen: list[int], free: list[int]) -> list[int]:
        """Given all the others, replace each term by the best one in the same parents, or by none."""
        parents = [{factor.column for factor in term} for term in self.terms] if len(chosen) > 1 else []
        for i in chosen[-2::-1]:
            others = [j for j in chosen if j != i]
            rivals = [j for j in free if parents[j] == parents[i] and j not in others]
            rest = fit.given(self.blocks.columns_of(others), only=self.blocks.columns_of(rivals))
            blocks = Blocks.of([term_width(self.terms[j]) for j in rivals])
            margins = rest.margins(blocks, range(len(rivals)), self.levels[rivals])
            best = rivals[int(margins.argmax())]
            chosen = [best if j == i else j for j in chosen] if margins.max() > 0 else others
        return chosen


def _screened(parents: Parents, names: list[str], response: np.ndarray, screen: Pool) -> list[str]:
    """The parents that get a place in a pool, those most likely to matter first."""
    lenient, crowded = min(parents.levels.values()), len(names) > 2 * _MOST_PARENTS
    level = min(_SCREENING_LEVEL, 2 * lenient) if crowded else _SCREENING_LEVEL
    passed = screen.select(response, among=parents.plain_terms(names), level=level)
    found = [term[0].column for term in passed]
    wanted = [name for name in names if parents.levels[name] > lenient]
    wanted.sort(key=lambda name: -parents.levels[name])
    needed = []
    if len(names) > _MOST_PARENTS:
        # An attribute's effect may average out over another parent, and then neither shows on its own.
        needed = [name for name in names if name in parents.attributes]
        others = parents.plain_terms([name for name in names if name not in (*needed, *found)])
        for attribute in needed.copy() if others else ():
            marks = parents.factors[attribute][0].block(parents.rows).sum(axis=0)  # the largest group has 0
            contrast = response * (marks - marks.mean())[:, None]
            needed += columns_in(screen.select(contrast, among=others, level=STRICT_LEVEL))
    # Room is left for other products, unless too few of the parents would get it.
    rest = [] if crowded and (needed or wanted) else names
    room = max(_MOST_PARENTS, len({*needed, *found}))
    return list(dict.fromkeys([*needed, *wanted, *found, *rest]))[:room]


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
