"""A structure score for mixed columns that reads one covariance matrix and never the rows.

An effect's `linear` vectors are regressed on terms of its causes. Term 2k is column k's linear vectors; term
2k + 1 is those and its curved ones. With linear terms alone, equivalent graphs score the same.
"""

from collections.abc import Iterable, Sequence
from functools import cache

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtrs
from scipy.special import chdtri

from causalfair.discovery.features import Basis
from causalfair.discovery.knowledge import Constraints

Terms = frozenset[int]
Parents = tuple[int, ...]

_RIDGE = 1e-6
_NARROW = 6  # terms up to this width are padded to one shape and tried in one batch
_MOST_PARENTS = 12
_WORK_PER_STEP = 100
#: An edge must also add this much log-likelihood per row, or a large table would join every pair.
LEAST_GAIN = 0.001
_SYMMETRIC_GAIN = 0.005  # more, since curved vectors fit badly as effects


@cache
def chance_gain(freedom: int, level: float) -> float:
    """The gain in log-likelihood that so many useless parameters exceed with probability `level`."""
    return float(chdtri(freedom, level)) / 2 if freedom else 0.0


class Layout:
    """Where each term's vectors lie in the stack of all columns' vectors."""

    def __init__(self, bases: Sequence[Basis]) -> None:
        self.vectors = np.vstack([part for basis in bases for part in (basis.linear, basis.curved)])
        self.places: list[list[int]] = []
        start = 0
        for basis in bases:
            middle = start + len(basis.linear)
            end = middle + len(basis.curved)
            self.places += [list(range(start, middle)), list(range(start, end))]
            start = end
        self.widths = np.array([len(place) for place in self.places])
        self.padding = max(1, int(self.widths.max()))
        self.padded = np.array([[*p, *range(start + len(p), start + self.padding)] for p in self.places])

    def covariance(self, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        """With spare uncorrelated places at the end, which pad narrow terms."""
        vectors = self.vectors[:, rows]
        size, count = vectors.shape
        means = vectors.mean(axis=1)
        matrix = np.eye(size + self.padding)
        matrix[:size, :size] = vectors @ vectors.T / count - np.outer(means, means) + _RIDGE * np.eye(size)
        return matrix


class CovarianceScore:
    """Penalised log-likelihoods of one column given others, and the choice of its parents.

    `candidates[b]` limits the parents that `choose` tries for column b.
    """

    def __init__(
        self,
        layout: Layout,
        constraints: Constraints,
        rows: np.ndarray | None = None,
        candidates: np.ndarray | None = None,
    ) -> None:
        self.layout, self.constraints = layout, constraints
        self.rows = layout.vectors.shape[1] if rows is None else len(rows)
        self.covariance = layout.covariance(slice(None) if rows is None else rows)
        self._level = 0.02 / max(len(constraints.names), 10)
        freedoms = np.outer(layout.widths[::2], layout.widths)
        distinct, where = np.unique(freedoms, return_inverse=True)
        by_chance = np.array([chance_gain(int(freedom), self._level) for freedom in distinct])
        #: penalties[effect, term]
        self.penalties = by_chance[where].reshape(freedoms.shape) + LEAST_GAIN * self.rows
        self.work = 0  # in parent choices; searches count work, not seconds, so that results repeat
        self._fits: dict[tuple[int, Terms], float] = {}
        self._families: dict[tuple[int, Terms], float] = {}
        self._required = [
            frozenset((2 * np.flatnonzero(causes)).tolist()) for causes in constraints.required.T
        ]
        self.limit(constraints.eligible.T if candidates is None else candidates)

    def on_rows(self, rows: np.ndarray) -> "CovarianceScore":
        return CovarianceScore(self.layout, self.constraints, rows, self.candidates)

    def limit(self, candidates: np.ndarray) -> None:
        """Try only these parents from now on."""
        self.candidates = candidates
        self._masks = [mask_of(np.flatnonzero(row).tolist()) for row in candidates]
        self._batches: dict[int, list[tuple[np.ndarray, np.ndarray, np.ndarray]]] = {}
        self._steps: dict[tuple[int, Terms], list[int]] = {}
        self._pruned: dict[tuple[int, Terms], tuple[float, Parents]] = {}
        self._chosen: dict[tuple[int, int], tuple[float, Parents]] = {}

    def fit(self, effect: int, terms: Terms) -> float:
        """The penalised log-likelihood of a column given these terms."""
        if (effect, terms) not in self._fits:
            price = sum(self.penalties[effect, term] for term in terms)
            self._fits[effect, terms] = self._likelihood(self.layout.places[2 * effect], terms) - price
        return self._fits[effect, terms]

    def edge_price(self, effect: int, cause: int, rows: int) -> float:
        """What a linear edge must gain on so many rows."""
        return float(self.penalties[effect, 2 * cause]) + LEAST_GAIN * (rows - self.rows)

    def family(self, effect: int, parents: Iterable[int]) -> float:
        """The score of exactly these parents, each with a curved effect if that pays."""
        linear = terms = frozenset(2 * parent for parent in parents)
        if (effect, linear) not in self._families:
            for term in sorted(linear):
                if self.layout.widths[term + 1] > self.layout.widths[term]:
                    terms = max(terms, terms - {term} | {term + 1}, key=lambda t: self.fit(effect, t))
            self._families[effect, linear] = self.fit(effect, terms)
        return self._families[effect, linear]

    def symmetric(self, effect: int, parents: Iterable[int]) -> float:
        """A score under which equivalent graphs tie: all of a column's vectors stand for it on both sides."""
        own, terms = self.layout.places[2 * effect + 1], frozenset(2 * parent + 1 for parent in parents)
        price = sum(chance_gain(len(own) * int(self.layout.widths[term]), self._level) for term in terms)
        return self._likelihood(own, terms) - price - len(terms) * _SYMMETRIC_GAIN * self.rows

    def strength(self, arc: tuple[int, int], parents: Parents) -> float:
        """What an edge adds to the score of its effect, which has these parents, per row."""
        cause, effect = arc
        return round(
            (self.family(effect, parents) - self.family(effect, set(parents) - {cause})) / self.rows, 9
        )

    def choose(self, effect: int, earlier: int) -> tuple[float, Parents]:
        """The score and the best parents among the columns in the bit mask `earlier`: grow, then shrink."""
        earlier &= self._masks[effect]
        self.work += 1
        if (effect, earlier) not in self._chosen:
            terms = self._required[effect]
            while effect not in self.constraints.derived:
                term = next((t for t in self.steps(effect, terms) if earlier >> (t >> 1) & 1), None)
                if term is None:
                    break
                terms = terms - {term - 1} | {term} if term & 1 else terms | {term}
            self._chosen[effect, earlier] = self._prune(effect, terms)
        return self._chosen[effect, earlier]

    def steps(self, effect: int, terms: Terms) -> list[int]:
        """The terms that would raise the score, best first."""
        if len(terms) >= _MOST_PARENTS:
            return []
        if (effect, terms) not in self._steps:
            places = self._places(terms)
            self.work += _WORK_PER_STEP
            known = self.covariance.take(places, 0)
            if places:
                known = dtrtrs(dpotrf(known.take(places, 1), lower=1)[0], known, lower=1)[0]
            paid = self.penalties[effect].copy()
            for term in terms:
                paid[term | 1] -= paid[term]
                paid[[term & ~1, term]] = np.inf
            width = self.layout.widths[2 * effect]
            now = self.fit(effect, terms) + sum(self.penalties[effect, term] for term in terms)
            ranked: list[tuple[float, int]] = []
            for tried, spots, blocks in self._batches_of(effect):
                explained = known.T[spots]
                factors = np.linalg.cholesky(blocks - explained @ explained.transpose(0, 2, 1))
                spreads = np.log(factors.diagonal(axis1=1, axis2=2)[:, spots.shape[1] - width :]).sum(axis=1)
                losses = now + self.rows * spreads + paid[tried]
                ranked += zip(losses[losses < 0].tolist(), tried[losses < 0].tolist(), strict=True)
            self._steps[effect, terms] = [term for _, term in sorted(ranked)]
        return self._steps[effect, terms]

    def _batches_of(self, effect: int) -> list[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """Terms of like width, the places of each with the effect's, and their covariances."""
        if effect not in self._batches:
            widths, own = self.layout.widths, np.array(self.layout.places[2 * effect], dtype=int)
            usable = np.repeat(self.candidates[effect], 2) & (widths > 0)
            usable[1::2] &= widths[1::2] > widths[::2]
            self._batches[effect] = []
            for tried in map(np.flatnonzero, (usable & (widths <= _NARROW), usable & (widths > _NARROW))):
                if len(tried):
                    padded = self.layout.padded[tried, : widths[tried].max()]
                    spots = np.hstack([padded, np.tile(own, (len(tried), 1))])
                    blocks = self.covariance[spots[:, :, None], spots[:, None, :]]
                    blocks += _RIDGE / 100 * np.eye(spots.shape[1])
                    self._batches[effect].append((tried, spots, blocks))
        return self._batches[effect]

    def _prune(self, effect: int, terms: Terms) -> tuple[float, Parents]:
        if (effect, terms) not in self._pruned:
            simpler = [terms - {term} for term in sorted(terms) if term & ~1 not in self._required[effect]]
            simpler += [terms - {term} | {term - 1} for term in sorted(terms) if term & 1]
            best = max([terms, *simpler], key=lambda option: self.fit(effect, option))
            if best == terms:
                score = 0.0 if effect in self.constraints.derived else self.fit(effect, terms)
                self._pruned[effect, terms] = score, tuple(sorted(term >> 1 for term in terms))
            else:
                self._pruned[effect, terms] = self._prune(effect, best)
        return self._pruned[effect, terms]

    def _likelihood(self, own: list[int], terms: Terms) -> float:
        places = self._places(terms) + own
        factor = dpotrf(self.covariance.take(places, 0).take(places, 1), lower=1)[0]
        return -self.rows * float(np.log(factor.diagonal()[len(places) - len(own) :]).sum())

    def _places(self, terms: Terms) -> list[int]:
        return [place for term in sorted(terms) for place in self.layout.places[term]]


def mask_of(columns: Iterable[int]) -> int:
    return sum(1 << column for column in columns)
