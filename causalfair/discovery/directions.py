"""Settling each edge's direction by likelihood, and finding those that the data leave open."""

from collections import deque
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from causalfair.discovery.features import Basis
from causalfair.discovery.likelihood import Likelihood, work_of
from causalfair.discovery.orders import MOST_WORK, WIDE, Arc, Structure, obeying, reversing, structure_of
from causalfair.discovery.score import CovarianceScore, Parents

# In nats per row.
_HOPELESS = 0.3  # a loss in the covariance score that no finer model makes up
_UNLIKELY = 0.12  # one that it seldom does, and a wide table has no time to try
_PLAIN = 0.03  # an edge that gains this much needs no second look
_MISFIT = 0.004  # a lead that the wrong direction can have just because both models are a little off

_TIE = 2.0  # nats
_STANDARD_ERRORS = 2.0
_ROWS = (10_000, 7_000, 5_000, 3_500, 2_500, 1_800, 1_200)
_FEW_COLUMNS = 6
_ENOUGH_ROWS = 2_500
_LEAST_WORK, _WORK_PER_COLUMN = 8_000_000, 600_000


@dataclass(frozen=True)
class Rival:
    """A structure that fits about as well as the best, reached by reversing `turns` one after another.

    `rows` holds what each row gains in log-likelihood, and `price` what the further parameters cost.
    """

    structure: Structure
    turns: tuple[Arc, ...]
    rows: np.ndarray
    price: float

    @property
    def lead(self) -> float:
        return float(self.rows.sum()) - self.price

    @property
    def doubt(self) -> float:
        """The lead that chance (by Vuong's test) and misfit can give either structure."""
        count = len(self.rows)
        return float(_STANDARD_ERRORS * self.rows.std() * np.sqrt(count) + _MISFIT * count)


class Referee:
    """Compares structures: the covariance score proposes parents, and the likelihood judges them.

    Its work is bounded. A dense graph is judged on fewer rows, and what is left unjudged counts as open.
    """

    def __init__(self, bases: Sequence[Basis], score: CovarianceScore, start: Structure) -> None:
        self._score, self._constraints, self._start = score, score.constraints, start
        self._budget = max(_LEAST_WORK, _WORK_PER_COLUMN * min(len(bases), 100))
        widths = [
            sum(len(bases[c].linear) + len(bases[c].curved) // 2 for c in causes) for causes in start.parents
        ]
        fitted = [
            widths[end] for arc in start.arcs if reversing(start, arc, score.constraints) for end in arc
        ]
        affordable = (n for n in _ROWS if 2 * sum(work_of(n, width) for width in fitted) <= self._budget)
        self._likelihood = Likelihood(bases, next(affordable, _ROWS[-1]))
        self.rows = self._likelihood.rows
        self._score_limit = score.work + MOST_WORK // 4
        self._hopeless = _UNLIKELY if len(bases) > WIDE else _HOPELESS
        self.unjudged: set[Arc] = set()
        # On a small share of the rows, it overrules the covariance score only on clear evidence.
        self._hurried = self.rows < min(score.rows, _ENOUGH_ROWS)

    def settle(self) -> tuple[Structure, list[Rival]]:
        """Reverse edges while that helps. Returns the best structure and its close rivals."""
        best, rivals = self._climb(self._start)
        free = {end for arc in best.arcs if reversing(best, arc, self._constraints) for end in arc}
        if self._hurried or not 2 < len(free) <= _FEW_COLUMNS or self._likelihood.work > self._budget / 2:
            return best, rivals
        # Unequal spread can mislead the covariance score into a whole chain that runs backward, and no
        # single reversal then helps. So a small graph is also climbed from the opposite end.
        opposite = structure_of(obeying(best.order[::-1], self._constraints), self._score)
        other, its_rivals = self._climb(opposite)
        rival = self._compare(best, other, ())
        return (other, its_rivals) if rival and rival.lead > _TIE else (best, rivals)

    def _climb(self, best: Structure) -> tuple[Structure, list[Rival]]:
        visited = set()
        while True:
            visited.add(frozenset(best.arcs))
            better, rivals = self._explore(best, visited)
            if better is None:
                return best, rivals
            best = better

    def thinned(self, structure: Structure) -> Structure:
        """Without the edges that only made up for the covariance score's rough model, weakest first."""
        parents = list(structure.parents)
        limit = self._likelihood.work + self._budget // 3
        for cause, effect in sorted(
            structure.arcs, key=lambda arc: self._score.strength(arc, parents[arc[1]])
        ):
            # On few rows, a weak effect of a protected attribute would go unseen.
            spared = self._hurried and cause in self._constraints.protected
            if self._likelihood.work < limit and not spared:
                parents[effect] = self._needed(effect, parents[effect], [cause])
        return Structure(structure.order, tuple(parents))

    def _explore(self, best: Structure, visited: set[frozenset[Arc]]) -> tuple[Structure | None, list[Rival]]:
        """Walk outward over structures that fit about as well, stopping at the first that fits better."""
        rivals: list[Rival] = []
        opened: set[Arc] = set()
        strongest_first = sorted(best.arcs, key=lambda arc: -self._score.strength(arc, best.parents[arc[1]]))
        queue: deque[tuple[Structure, tuple[Arc, ...]]] = deque((best, (arc,)) for arc in strongest_first)
        while queue:
            origin, turns = queue.popleft()
            order = None if turns[-1] in opened else reversing(origin, turns[-1], self._constraints)
            if order and self._score.work > self._score_limit:
                self.unjudged.add(turns[-1])
                continue
            rival = order and self._compare(best, structure_of(order, self._score), turns)
            if not rival:
                continue
            needed = rival.doubt if self._hurried else 0
            if rival.lead > needed + 1e-3 and frozenset(rival.structure.arcs) not in visited:
                return rival.structure, []
            opened.add(turns[-1])
            rivals.append(rival)
            touching = [arc for arc in rival.structure.arcs if set(arc) & set(turns[-1]) and arc in best.arcs]
            queue.extend((rival.structure, (*turns, arc)) for arc in touching)
        return None, rivals

    def _compare(self, best: Structure, other: Structure, turns: tuple[Arc, ...]) -> Rival | None:
        """`other` as a rival, or None if it is clearly worse."""
        score, likelihood = self._score, self._likelihood
        changed = [
            (effect, old, new)
            for effect, (old, new) in enumerate(zip(best.parents, other.parents, strict=True))
            if old != new
        ]
        loss = sum(score.family(effect, old) - score.family(effect, new) for effect, old, new in changed)
        if turns and loss > self._hopeless * score.rows + 20:
            return None
        rows, price, more_edges = np.zeros(self.rows), 0.0, 0
        if likelihood.work > self._budget:
            as_simple = self._hurried or len(other.arcs) <= len(best.arcs)
            close = loss < _TIE + _PLAIN * score.rows * as_simple
            return Rival(other, turns, rows, max(loss, 0) * self.rows / score.rows) if close else None
        for effect, old, new in changed:
            for sign, causes in ((-1, old), (1, new)):
                parents = causes if self._hurried else self._needed(effect, causes, set(old) ^ set(new))
                evaluation = likelihood(effect, parents)
                rows += sign * evaluation.rows
                price += sign * evaluation.price
                price += sign * sum(score.edge_price(effect, cause, self.rows) for cause in parents)
                more_edges += sign * len(parents)
        rival = Rival(other, turns, rows, price)
        # A structure that needs more edges to fit as well loses on simplicity, unless the graph is so
        # crowded that faint edges come and go.
        return (
            rival if rival.lead > -_TIE - (rival.doubt if more_edges <= 0 or self._hurried else 0) else None
        )

    def _needed(self, effect: int, parents: Parents, suspects: Collection[int]) -> Parents:
        """`parents` without those `suspects` that the likelihood can do without."""
        gaps = 1 - self._likelihood.complete(parents).mean()
        strengths = {
            cause: self._score.strength((cause, effect), parents) for cause in parents if cause in suspects
        }
        for cause in sorted(strengths, key=strengths.__getitem__):
            if strengths[cause] > _PLAIN + gaps / 2 or self._constraints.required[cause, effect]:
                continue
            if self._likelihood.gain(effect, parents, cause) < self._score.edge_price(
                effect, cause, self.rows
            ):
                parents = tuple(parent for parent in parents if parent != cause)
        return parents
