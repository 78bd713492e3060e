"""Searching over causal orders, after Andrews et al.'s best order score search (BOSS, 2023)."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from causalfair.discovery.knowledge import Constraints
from causalfair.discovery.score import CovarianceScore, Parents, mask_of

Arc = tuple[int, int]

WIDE = 20  # above so many columns, each column's possible neighbours are screened first
_STRONGEST = 6
_MOST_SWEEPS = 8
#: Where a search stops. Only a wide table in which everything is related comes near it.
MOST_WORK = 4_000_000


@dataclass(frozen=True)
class Structure:
    """A causal order and each column's parents in it."""

    order: tuple[int, ...]
    parents: tuple[Parents, ...]

    @cached_property
    def arcs(self) -> tuple[Arc, ...]:
        return tuple((cause, effect) for effect in self.order for cause in self.parents[effect])

    def without(self, pairs: set[frozenset[int]]) -> "Structure":
        """With no edge, in either direction, between the columns of these pairs."""
        parents = (
            tuple(cause for cause in causes if frozenset((cause, effect)) not in pairs)
            for effect, causes in enumerate(self.parents)
        )
        return Structure(self.order, tuple(parents))


def structure_of(order: Sequence[int], score: CovarianceScore) -> Structure:
    parents: list[Parents] = [()] * len(order)
    earlier = 0
    for column in order:
        parents[column] = score.choose(column, earlier)[1]
        earlier |= 1 << column
    return Structure(tuple(order), tuple(parents))


def best_order(score: CovarianceScore) -> Structure:
    """Move one column at a time to its best place, until no move helps."""
    order = first_order(score)
    if len(order) <= WIDE:
        return structure_of(_climb(order, score), score)
    eligible = score.constraints.eligible.T
    near = _neighbours(score)
    for _ in range(2):
        score.limit(near & eligible)
        order = _climb(order, score)
        score.limit(eligible)
        for cause, effect in structure_of(order, score).arcs:
            near[cause, effect] = near[effect, cause] = True
    score.limit(near & eligible)
    return structure_of(order, score)


def first_order(score: CovarianceScore) -> list[int]:
    """An order that keeps the knowledge, and otherwise depends on the data alone: least entangled first."""
    linear = score.layout.places[::2]
    everything = [place for places in linear for place in places]
    entangled = [np.square(score.covariance[np.ix_(p, everything)]).sum() - len(p) for p in linear]
    peaked = [np.abs(score.layout.vectors[places]).sum() / score.rows for places in linear]  # for ties
    return obeying(np.lexsort(np.round([peaked, entangled], 9)).tolist(), score.constraints)


def obeying(wish: Sequence[int], constraints: Constraints) -> list[int]:
    """The order `wish`, with each column held back until all that must precede it are placed."""
    waiting, order = list(wish), []
    blockers = constraints.precedes.sum(axis=0)
    while waiting:
        order.append(next(column for column in waiting if blockers[column] == 0))
        waiting.remove(order[-1])
        blockers = blockers - constraints.precedes[order[-1]]
    return order


def reversing(structure: Structure, arc: Arc, constraints: Constraints) -> tuple[int, ...] | None:
    """The nearest order with the effect before the cause, or None if knowledge rules that out."""
    order, (cause, effect) = structure.order, arc
    start, end = order.index(cause), order.index(effect)
    if start > end or constraints.precedes[cause, effect]:
        return None
    moved = [effect]  # the effect takes along its ancestors, other than through the cause
    for column in reversed(order[start + 1 : end]):
        if any(column in structure.parents[m] or constraints.precedes[column, m] for m in moved):
            moved.append(column)
    if constraints.precedes[cause, moved].any():
        return None
    stayed = [column for column in order[start:end] if column not in moved]
    return (*order[:start], *reversed(moved), *stayed, *order[end + 1 :])


def _neighbours(score: CovarianceScore) -> np.ndarray:
    """Pairs in which one is in the other's Markov blanket, or among its strongest single predictors."""
    size = len(score.constraints.names)
    eligible = score.constraints.eligible
    score.limit(eligible | eligible.T)
    near = score.constraints.required.copy()
    for column in range(size):
        near[column, list(score.choose(column, mask_of(range(size)))[1])] = True
        strongest = dict.fromkeys(term >> 1 for term in score.steps(column, frozenset()))
        near[column, list(strongest)[:_STRONGEST]] = True
    return near | near.T


def _climb(order: list[int], score: CovarianceScore) -> list[int]:
    for _ in range(_MOST_SWEEPS):
        before = order
        for column in before:
            if score.work > MOST_WORK:
                return order
            order = _best_place(order, column, score)
        if order == before:
            break
    return order


def _best_place(order: list[int], column: int, score: CovarianceScore) -> list[int]:
    others = [other for other in order if other != column]
    precedes, bit = score.constraints.precedes, 1 << column
    first = max((place + 1 for place, other in enumerate(others) if precedes[other, column]), default=0)
    earlier = mask_of(others[:first])
    totals, shift = [score.choose(column, earlier)[0]], 0.0
    for other in others[first:]:
        if precedes[column, other]:
            break
        if score.candidates[other, column]:
            shift += score.choose(other, earlier)[0] - score.choose(other, earlier | bit)[0]
        earlier |= 1 << other
        totals.append(shift + score.choose(column, earlier)[0])
    best = int(np.argmax(np.round(totals, 4)))
    if totals[best] <= totals[order.index(column) - first] + 1e-3:
        return order
    return [*others[: first + best], column, *others[first + best :]]
