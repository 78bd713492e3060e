"""Background knowledge, checked for clashes and turned into constraints on the search."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations, pairwise, product

import networkx as nx
import numpy as np

from causalfair.discovery.defaults import default_confounders
from causalfair.discovery.redundancy import Derived
from causalfair.errors import GraphError
from causalfair.graph import Edge


@dataclass(frozen=True)
class Knowledge:
    """What the user said. `confounders` is None if they named none."""

    protected: tuple[str, ...] = ()
    target: str | None = None
    confounders: tuple[str, ...] | None = None
    tiers: tuple[tuple[str, ...], ...] = ()
    required: tuple[Edge, ...] = ()
    forbidden: tuple[Edge, ...] = ()

    @property
    def assumes_confounders(self) -> bool:
        return self.confounders is None and bool(self.protected)

    def lateness(self, name: str) -> int:
        """Of two columns that determine each other, the later is taken as the copy."""
        if name in self.protected:
            return 0
        stated = default_confounders([name], self.protected) if self.assumes_confounders else self.confounders
        return 1 if name in (stated or ()) else 3 if name == self.target else 2


@dataclass(frozen=True)
class Constraints:
    """Knowledge as the search reads it. Columns go by their position in `names`.

    `precedes[a, b]`: a is before b in every order. `barred[a, b]`: a is never a direct cause of b.
    `eligible[a, b]`: the search may draw a -> b. The parents of a `derived` column are just its `required`.
    """

    names: tuple[str, ...]
    precedes: np.ndarray
    barred: np.ndarray
    eligible: np.ndarray
    required: np.ndarray
    derived: frozenset[int]
    protected: frozenset[int]
    confounders: tuple[str, ...]


class _Precedence:
    """A partial order that stays transitively closed, and remembers why each pair is in it."""

    def __init__(self, names: Sequence[str]) -> None:
        self.place = {name: position for position, name in enumerate(names)}
        self.closure = np.eye(len(names), dtype=bool)
        self._reasons = nx.DiGraph()

    def holds(self, first: str, second: str) -> bool:
        return bool(self.closure[self.place[first], self.place[second]])

    def prefer(self, first: str, second: str) -> bool:
        """Put `first` before `second` unless the opposite is known."""
        if self.holds(second, first):
            return False
        if not self.holds(first, second):
            self.closure[self.closure[:, self.place[first]]] |= self.closure[self.place[second]]
        return True

    def demand(self, first: str, second: str, reason: str) -> None:
        if not self.prefer(first, second):
            chain = pairwise(nx.shortest_path(self._reasons, second, first))
            against = " and ".join(self._reasons.edges[step]["reason"] for step in chain)
            raise GraphError(f"The knowledge clashes: {reason}, but {against}. Drop one of these.")
        self._reasons.add_edge(first, second, reason=reason)


def constrain(names: Sequence[str], knowledge: Knowledge, found: Iterable[Derived] = ()) -> Constraints:
    """Confounders, protected attributes, the rest, the target: that order, unless the user gave another."""
    _check_roles(knowledge)
    order = _stated_order(names, knowledge)
    protected, found = knowledge.protected, list(found)
    barred = set(knowledge.forbidden) | {
        (a, b) for a, b in product(protected, protected) if a != b and not order.holds(a, b)
    }
    confounders = _confounders(names, knowledge, order, found)
    for name in names:
        if name in protected or name in confounders:
            continue
        for earlier in (*confounders, *protected):
            order.prefer(earlier, name)
    derived = [
        item
        for item in found
        if item.column not in (*protected, knowledge.target)
        and not any(order.holds(item.column, s) or (s, item.column) in barred for s in item.sources)
        and all(order.prefer(source, item.column) for source in item.sources)
    ]

    def matrix(edges: Iterable[Edge]) -> np.ndarray:
        marked = np.zeros_like(order.closure)
        for a, b in edges:
            if a in order.place and b in order.place:
                marked[order.place[a], order.place[b]] = True
        return marked

    required = matrix([*knowledge.required, *((s, item.column) for item in derived for s in item.sources)])
    eligible = ~matrix(barred) & ~order.closure.T
    eligible[[order.place[item.column] for item in derived if item.mutual], :] = False
    eligible[:, [order.place[item.column] for item in derived]] = False
    return Constraints(
        names=tuple(names),
        precedes=order.closure & ~np.eye(len(names), dtype=bool),
        barred=matrix(barred),
        eligible=eligible | required,
        required=required,
        derived=frozenset(order.place[item.column] for item in derived),
        protected=frozenset(order.place[name] for name in protected),
        confounders=tuple(sorted(confounders)),
    )


def _check_roles(knowledge: Knowledge) -> None:
    roles = {
        "a protected attribute": knowledge.protected,
        "a confounder": knowledge.confounders or (),
        "the target": (knowledge.target,),
    }
    tiers = {f"in tier {number}": tier for number, tier in enumerate(knowledge.tiers, 1)}
    for groups in (roles, tiers):
        for (one, these), (other, those) in combinations(groups.items(), 2):
            if both := [name for name in these if name in those]:
                raise GraphError(f"Column {both[0]!r} cannot be both {one} and {other}. Keep one of these.")
    for a, b in knowledge.required:
        if a == b:
            raise GraphError(f"A column cannot cause itself. Drop the required edge {a} -> {b}.")
        if (a, b) in knowledge.forbidden:
            raise GraphError(f"The edge {a} -> {b} is both required and forbidden. Keep one of these.")


def _stated_order(names: Sequence[str], knowledge: Knowledge) -> _Precedence:
    order = _Precedence(names)
    known = order.place
    for name in names:
        if knowledge.target in known and name != knowledge.target:
            order.demand(name, knowledge.target, f"the target {knowledge.target!r} comes after {name!r}")
    for a, b in product(knowledge.confounders or (), knowledge.protected):
        if a in known:
            order.demand(a, b, f"the confounder {a!r} comes before the protected attribute {b!r}")
    tiers = [kept for tier in knowledge.tiers if (kept := [name for name in tier if name in known])]
    for earlier, later in pairwise(tiers):
        for a, b in product(earlier, later):
            order.demand(a, b, f"the tiers put {a!r} before {b!r}")
    by_tiers = {name for name, b in product(names, knowledge.protected) if order.holds(name, b)}
    for a, b in knowledge.required:
        order.demand(a, b, f"the edge {a} -> {b} is required")
    assumed = default_confounders(names, knowledge.protected) if knowledge.assumes_confounders else []
    # A column that the user puts after an attribute is no confounder, whatever its name.
    held = by_tiers | {name for name in assumed if not any(order.holds(a, name) for a in knowledge.protected)}
    for a, b in knowledge.required:
        if b in held and a not in held:
            raise GraphError(
                f"The knowledge clashes: the edge {a} -> {b} is required, but only a confounder can cause a "
                f"protected attribute or a confounder. Add {a!r} to the confounders, or drop the edge."
            )
    return order


def _confounders(
    names: Sequence[str], knowledge: Knowledge, order: _Precedence, found: list[Derived]
) -> list[str]:
    """Put the confounders before the protected attributes, and list them."""
    protected = set(knowledge.protected)
    held = [name for name in knowledge.confounders or () if name in order.place]

    def hold(name: str) -> None:
        if name not in (*held, knowledge.target) and not any(order.holds(a, name) for a in protected):
            held.append(name)
            for attribute in knowledge.protected:
                order.prefer(name, attribute)

    if knowledge.assumes_confounders:
        # A column that fixes the attribute, or that the attribute fixes, cannot stay as it is in a twin.
        tied = {item.column for item in found if protected.intersection(item.sources)}
        tied |= {source for item in found if item.column in protected for source in item.sources}
        for name in default_confounders(names, protected):
            if name not in tied:
                hold(name)
    for name in names:
        if any(order.holds(name, attribute) for attribute in protected):
            hold(name)
    for _ in found:
        count = len(held)
        for item in found:
            if set(item.sources) <= set(held):
                hold(item.column)
        if len(held) == count:
            break
    return held
