"""The one adapter to pgmpy: PC, GES and hill climbing on our score and test.

pgmpy sees columns as integers, whose sets iterate alike under any PYTHONHASHSEED. Its results may break the
knowledge, so each is put into an order that keeps it, and the edges then follow that order.
"""

import warnings
from collections.abc import Callable, Sequence
from functools import cache
from itertools import combinations
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

from causalfair.discovery.features import Basis
from causalfair.discovery.independence import IndependenceTest
from causalfair.discovery.knowledge import Constraints
from causalfair.discovery.orders import Arc, Structure, first_order, reversing
from causalfair.discovery.outcome import Outcome, reversed_in
from causalfair.discovery.score import CovarianceScore, Parents
from causalfair.work import tracked

with warnings.catch_warnings():
    warnings.simplefilter("ignore")
    from pgmpy.causal_discovery import GES, PC, ExpertKnowledge, HillClimbSearch
    from pgmpy.structure_score import BaseStructureScore

_LEVEL = 0.01
_MOST_GIVEN = 3
_MOST_TESTED_ROWS = 5_000
_STEPS_PER_EDGE = 20


class _Score(BaseStructureScore):
    """Our score, with pgmpy's column i standing for our `columns[i]`."""

    def __init__(self, family: Callable[[int, list[int]], float], columns: list[int]) -> None:
        @cache
        def local_score(variable: int, parents: tuple[int, ...]) -> float:
            # Rounded, so that equivalent graphs tie exactly and the same one is taken on every machine.
            return round(family(columns[variable], [columns[parent] for parent in parents]), 5)

        self._cached_local_score = local_score

    def local_score(self, variable: int, parents: tuple[int, ...]) -> float:
        return self._cached_local_score(variable, parents)


def classic_search(
    method: str,
    bases: Sequence[Basis],
    score: CovarianceScore,
    halves: Sequence[np.ndarray],
    rng: np.random.Generator,
) -> Outcome:
    best = _search(method, bases, score, np.arange(score.rows))
    resampled = [
        _search(method, bases, score.on_rows(half), half)
        for half in tracked(halves, "Resampling the graph", len(halves))
    ]
    equivalent = _equivalent(best, score.constraints, rng)
    undecided = frozenset(arc for other in equivalent for arc in reversed_in(other, best))
    return Outcome(best, undecided, (*equivalent, *resampled), tuple(resampled))


def _search(method: str, bases: Sequence[Basis], score: CovarianceScore, rows: np.ndarray) -> Structure:
    constraints = score.constraints
    wish = first_order(score)
    columns = [column for column in wish if column not in constraints.derived]
    labels = range(len(columns))

    def pairs(matrix: np.ndarray) -> list[Arc]:
        return [(a, b) for a in labels for b in labels if a != b and matrix[columns[a], columns[b]]]

    if method == "pc":
        tested = {str(i): bases[c].values[rows[:_MOST_TESTED_ROWS]] for i, c in enumerate(columns)}
        test = IndependenceTest(tested, [str(i) for i, c in enumerate(columns) if bases[c].unordered])

        def independent(x: int, y: int, given: Sequence[int], significance_level: float) -> bool:
            return test(str(x), str(y), map(str, given)).p_value >= significance_level

        search: Any = PC(
            "orig", independent, significance_level=_LEVEL, max_cond_vars=_MOST_GIVEN, show_progress=False
        )
    elif method == "ges":
        # GES never stops on a score that tells equivalent graphs apart.
        search = GES(_Score(score.symmetric, columns), min_improvement=0.1)
    else:
        knowledge = ExpertKnowledge(pairs(~constraints.eligible), pairs(constraints.required))
        search = HillClimbSearch(
            _Score(score.family, columns), expert_knowledge=knowledge, return_type="dag", show_progress=False
        )
    # pgmpy wants a table, but only our score and test read the data.
    found = search.fit(pd.DataFrame(np.zeros((2, len(columns))))).causal_graph_
    return _oriented({(columns[a], columns[b]) for a, b in found.edges()}, wish, constraints)


def _oriented(arcs: set[Arc], wish: list[int], constraints: Constraints) -> Structure:
    """A structure that keeps the knowledge, and as many directions as it can (after Dor and Tarsi, 1992).

    An edge without a direction is in `arcs` both ways round.
    """
    skeleton = nx.Graph(sorted(arcs))
    skeleton.add_nodes_from(wish)
    waiting, order = wish[::-1], list[int]()

    def harm(last: int) -> tuple[int, int]:
        near = [other for other in skeleton[last] if other in waiting]
        free = {other for other in near if constraints.eligible[last, other]}
        colliders = sum(
            not skeleton.has_edge(a, b) and any((last, end) in arcs and end in free for end in (a, b))
            for a, b in combinations(near, 2)
        )
        return sum(
            (other, last) not in arcs or not constraints.eligible[other, last] for other in free
        ), colliders

    while waiting:
        order.insert(0, min((c for c in waiting if not constraints.precedes[c, waiting].any()), key=harm))
        waiting.remove(order[0])
    drawn = (
        nx.to_numpy_array(skeleton, sorted(wish), dtype=bool) & constraints.eligible
    ) | constraints.required
    parents = [tuple(sorted(c for c in order[: order.index(e)] if drawn[c, e])) for e in sorted(wish)]
    return Structure(tuple(order), tuple(parents))


def _equivalent(best: Structure, constraints: Constraints, rng: np.random.Generator) -> list[Structure]:
    """Members of the equivalence class, met on a random walk over covered reversals (Chickering, 1995)."""
    current, met = best, dict[tuple[Parents, ...], Structure]()
    for step in rng.integers(max(len(best.arcs), 1), size=_STEPS_PER_EDGE * len(best.arcs)):
        covered = [
            (cause, effect)
            for cause, effect in current.arcs
            if {*current.parents[cause], cause} == set(current.parents[effect])
            and constraints.eligible[effect, cause]
        ]
        arc = covered[step % len(covered)] if covered else None
        if arc and (order := reversing(current, arc, constraints)):
            parents = list(current.parents)
            parents[arc[0]], parents[arc[1]] = tuple(sorted((*parents[arc[0]], arc[1]))), parents[arc[0]]
            current = Structure(order, tuple(parents))
            met.setdefault(current.parents, current)
    return list(met.values())
