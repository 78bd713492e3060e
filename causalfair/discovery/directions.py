"""Settling each edge's direction by likelihood, and finding those that the data leave open."""

from collections import deque
from dataclasses import dataclass

import numpy as np

from causalfair.discovery.likelihood import Likelihood
from causalfair.discovery.orders import Arc, Structure, reversing, structure_of
from causalfair.discovery.score import CovarianceScore, Parents

_HOPELESS = 0.12  # a loss per row in the covariance score that no finer model makes up
_PLAIN = 0.03  # an edge that gains this much per row needs no second look
_STANDARD_ERRORS = 2.0
_TIE = 2.0  # nats
_FITS_PER_COLUMN = 30


@dataclass(frozen=True)
class Rival:
    """A structure that fits about as well as the best, reached by reversing `turns` one after another.

    `rows` holds what each row gains in log-likelihood, and `price` what its parameters cost beyond the best's.
    """

    structure: Structure
    turns: tuple[Arc, ...]
    rows: np.ndarray
    price: float

    @property
    def lead(self) -> float:
        return float(self.rows.sum()) - self.price


class Referee:
    """Compares structures: the covariance score proposes parents, and the likelihood judges them."""

    def __init__(self, score: CovarianceScore, likelihood: Likelihood) -> None:
        self._score, self._likelihood = score, likelihood
        self._constraints = score.constraints
        self._kept: dict[tuple[int, Parents], Parents] = {}
        self._budget = _FITS_PER_COLUMN * len(self._constraints.names)

    def settle(self, start: Structure) -> tuple[Structure, list[Rival]]:
        """Reverse edges while that helps. Returns the best structure and its close rivals."""
        best, visited = start, {frozenset(start.arcs)}
        while True:
            rivals = self._explore(best, visited)
            if not rivals or rivals[-1].lead <= 1e-3 or frozenset(rivals[-1].structure.arcs) in visited:
                return best, rivals
            best = rivals[-1].structure
            visited.add(frozenset(best.arcs))

    def thinned(self, structure: Structure) -> Structure:
        """Without the edges that only made up for the covariance score's rough model."""
        parents = [self._needed(effect, causes) for effect, causes in enumerate(structure.parents)]
        return Structure(structure.order, tuple(parents))

    def _explore(self, best: Structure, visited: set[frozenset[Arc]]) -> list[Rival]:
        """Walk outward over structures that fit about as well, stopping at the first that fits better."""
        rivals: list[Rival] = []
        opened: set[Arc] = set()
        queue = deque((best, (arc,)) for arc in best.arcs)
        while queue:
            origin, turns = queue.popleft()
            order = None if turns[-1] in opened else reversing(origin, turns[-1], self._constraints)
            if order is None:
                continue
            rival = self._compare(best, structure_of(order, self._score), turns)
            if rival is None:
                continue
            if rival.lead > 1e-3 and frozenset(rival.structure.arcs) not in visited:
                return [rival]
            opened.add(turns[-1])
            rivals.append(rival)
            touching = [arc for arc in rival.structure.arcs if set(arc) & set(turns[-1]) and arc in best.arcs]
            queue.extend((rival.structure, (*turns, arc)) for arc in touching)
        return rivals

    def _compare(self, best: Structure, other: Structure, turns: tuple[Arc, ...]) -> Rival | None:
        """`other` as a rival, or None if it is clearly worse."""
        score, likelihood = self._score, self._likelihood
        changed = [
            (effect, old, new)
            for effect, (old, new) in enumerate(zip(best.parents, other.parents, strict=True))
            if old != new
        ]
        loss = sum(score.family(effect, old) - score.family(effect, new) for effect, old, new in changed)
        if loss > _HOPELESS * score.rows + 20:
            return None
        rows, price, more_edges = np.zeros(likelihood.rows), 0.0, 0
        if len(likelihood) > self._budget:  # out of time: the covariance score has the last word
            return Rival(other, turns, rows, max(loss, 0.0)) if loss < _TIE else None
        for effect, old, new in changed:
            for sign, parents in ((-1, self._needed(effect, old)), (1, self._needed(effect, new))):
                evaluation = likelihood(effect, parents)
                rows += sign * evaluation.rows
                price += sign * (evaluation.price + sum(self._price(effect, cause) for cause in parents))
                more_edges += sign * len(parents)
        rival = Rival(other, turns, rows, price)
        # Vuong's test. A structure that needs more edges to fit as well is not a tie: it loses on simplicity.
        doubt = _STANDARD_ERRORS * rows.std() * np.sqrt(len(rows)) if more_edges <= 0 else 0.0
        return rival if rival.lead > -_TIE - doubt else None

    def _price(self, effect: int, cause: int) -> float:
        return self._score.edge_price(effect, cause, self._likelihood.rows)

    def _needed(self, effect: int, parents: Parents) -> Parents:
        if (effect, parents) not in self._kept:
            score, kept = self._score, parents
            whole = score.family(effect, parents)
            gains = {c: whole - score.family(effect, set(parents) - {c}) for c in parents}
            gaps = 1 - self._likelihood.complete(parents).mean()
            for cause in sorted(parents, key=gains.__getitem__):
                doubtful = gains[cause] < (_PLAIN + gaps / 2) * score.rows
                if not doubtful or self._constraints.required[cause, effect]:
                    continue
                if self._likelihood.gain(effect, kept, cause) < self._price(effect, cause):
                    kept = tuple(parent for parent in kept if parent != cause)
            self._kept[effect, parents] = kept
        return self._kept[effect, parents]
