"""What a search returns, and the default search."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from causalfair.discovery.directions import Referee, Rival
from causalfair.discovery.features import Basis
from causalfair.discovery.orders import WIDE, Arc, Structure, best_order, reversing, structure_of
from causalfair.discovery.score import CovarianceScore
from causalfair.work import tracked

_MOST_RIVALS = 24
_EDGES_PER_COLUMN = 2
_FAINT = 0.02  # in nats per row: a partial correlation of 0.2


@dataclass(frozen=True)
class Outcome:
    """The best structure, its open edges, others that fit as well, and the one found in each resample."""

    best: Structure
    undecided: frozenset[Arc]
    rivals: tuple[Structure, ...]
    resampled: tuple[Structure, ...]


def order_search(
    bases: Sequence[Basis], score: CovarianceScore, halves: Sequence[np.ndarray], rng: np.random.Generator
) -> Outcome:
    """Find the best order by the covariance score, then settle directions by likelihood."""
    referee = Referee(bases, score, best_order(score))
    found, rivals = referee.settle()
    rivals.sort(key=lambda rival: -round(rival.lead, 3))
    best = _readable(referee.thinned(found), score)
    undecided = {arc for rival in rivals for arc in reversed_in(rival.structure, best)}
    rivals = rivals[:_MOST_RIVALS]
    dropped = {frozenset(arc) for arc in set(found.arcs) - set(best.arcs)}
    resampled = []
    for half in tracked(halves, "Resampling the graph" if len(bases) > WIDE else "", len(halves)):
        # Each half votes on the open directions with its rows' likelihoods; exact ties go by lot.
        voters = half[half < referee.rows]
        winners = [rival for rival in rivals if 2 * rival.rows[voters].sum() - rival.price > rng.logistic()]
        order = _turned(found, winners, score).order
        resampled.append(structure_of(order, score.on_rows(half)))
    others = [_turned(found, rivals, score), *(rival.structure for rival in rivals)]
    others += [structure_of(structure.order, score) for structure in resampled]
    undecided |= referee.unjudged.intersection(best.arcs)
    return Outcome(
        best, frozenset(undecided), tuple(other.without(dropped) for other in others), tuple(resampled)
    )


def reversed_in(other: Structure, best: Structure) -> frozenset[Arc]:
    """The edges of `best` whose effect comes before their cause in `other`."""
    place = {column: position for position, column in enumerate(other.order)}
    return frozenset((cause, effect) for cause, effect in best.arcs if place[effect] < place[cause])


def _readable(structure: Structure, score: CovarianceScore) -> Structure:
    """A crowded graph without its faintest edges. Those from a protected attribute always stay.

    In a large real table nearly every pair is dependent, through misfit and hidden causes if not directly.
    """
    constraints, parents = score.constraints, list(structure.parents)

    def faintest(effect: int) -> tuple[float, int, int]:
        spare = (
            c
            for c in parents[effect]
            if c not in constraints.protected and not constraints.required[c, effect]
        )
        return min(
            ((score.strength((c, effect), parents[effect]), c, effect) for c in spare), default=(_FAINT, 0, 0)
        )

    candidates = [faintest(effect) for effect in range(len(parents))]
    for _ in range(len(structure.arcs) - _EDGES_PER_COLUMN * len(parents)):
        strength, cause, effect = min(candidates)
        if strength >= _FAINT:
            break
        parents[effect] = tuple(parent for parent in parents[effect] if parent != cause)
        candidates[effect] = faintest(effect)
    return Structure(structure.order, tuple(parents))


def _turned(structure: Structure, rivals: Sequence[Rival], score: CovarianceScore) -> Structure:
    """Make the reversals of several rivals at once, as far as they add no edges."""
    for rival in rivals:
        turned = structure
        for arc in rival.turns:
            if order := reversing(turned, arc, score.constraints):
                turned = structure_of(order, score)
        if len(turned.arcs) <= max(len(structure.arcs), len(rival.structure.arcs)):
            structure = turned
    return structure
