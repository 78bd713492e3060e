"""Changing a graph's edges, and the difference between two graphs."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING, Any

from causalfair.errors import GraphError, listed
from causalfair.graph.edges import Edge, as_pairs
from causalfair.graph.questions import ancestry

if TYPE_CHECKING:
    from causalfair.graph.causal_graph import CausalGraph


@dataclass(frozen=True)
class Difference:
    """What turns one graph into another. `reversed` has the edges as they were. It is false if nothing."""

    added: tuple[Edge, ...]
    removed: tuple[Edge, ...]
    reversed: tuple[Edge, ...]
    added_hidden: tuple[Edge, ...]
    removed_hidden: tuple[Edge, ...]
    added_columns: tuple[str, ...]
    removed_columns: tuple[str, ...]

    @property
    def distance(self) -> int:
        """The structural Hamming distance: how many edges were added, removed or reversed."""
        return len(self.added) + len(self.removed) + len(self.reversed)

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def __bool__(self) -> bool:
        return any(self.to_dict().values())

    def __repr__(self) -> str:
        lines = []
        for change, items in self.to_dict().items():
            arrow = " <-> " if change.endswith("hidden") else " -> "
            if texts := [item if isinstance(item, str) else arrow.join(item) for item in items]:
                lines.append(f"{change.replace('_', ' ')}: {', '.join(texts)}")
        return "\n".join(lines) or "no difference"


def difference(old: "CausalGraph", new: "CausalGraph") -> Difference:
    before, after = set(old.edges), set(new.edges)
    return Difference(
        added=tuple((a, b) for a, b in new.edges if before.isdisjoint([(a, b), (b, a)])),
        removed=tuple((a, b) for a, b in old.edges if after.isdisjoint([(a, b), (b, a)])),
        reversed=tuple((a, b) for a, b in old.edges if (b, a) in after),
        added_hidden=tuple(pair for pair in new.hidden if pair not in old.hidden),
        removed_hidden=tuple(pair for pair in old.hidden if pair not in new.hidden),
        added_columns=tuple(name for name in new.order if name not in old),
        removed_columns=tuple(name for name in old.order if name not in new),
    )


def edit(
    graph: "CausalGraph",
    add: Iterable[Edge],
    remove: Iterable[Edge],
    reverse: Iterable[Edge],
    hidden: Iterable[Edge],
) -> "CausalGraph":
    add, remove, reverse = (as_pairs(edges, "edge") for edges in (add, remove, reverse))
    hidden = as_pairs(hidden, "hidden pair")
    must_exist = [*remove, *reverse, *hidden, *(add if graph.discovered else ())]
    graph.require(name for pair in must_exist for name in pair)
    for cause, effect in remove + reverse:
        if cause not in graph.possible_parents(effect):
            hint = f"It has {effect} -> {cause}." if (effect, cause) in graph.edges else "See graph.edges."
            raise GraphError(f"The graph has no edge {cause} -> {effect}. {hint}")
    add += [(effect, cause) for cause, effect in reverse]
    edited = _edited(graph, set(add), {*remove, *reverse}, hidden)
    others = {edited.order: edited}
    for other in graph.alternatives:
        with suppress(GraphError):  # the edit rules this alternative out
            other = _edited(other, set(add), {*remove, *reverse, *((b, a) for a, b in add)}, hidden)
            others.setdefault(other.order, other)
    return type(graph)(
        edited.edges,
        nodes=edited.order,
        hidden=edited.hidden,
        evidence=edited.evidence,
        alternatives=list(others.values())[1:],
    )


def _edited(graph: "CausalGraph", add: set[Edge], remove: set[Edge], hidden: list[Edge]) -> "CausalGraph":
    edges = (set(graph.edges) - remove) | add
    stated = type(graph)(edges, nodes=graph.order, hidden=[*graph.hidden, *hidden])
    if graph.evidence is None:
        return stated
    dag, order = stated.to_networkx(), list[str]()

    def place(name: str) -> None:
        if name not in order:
            for cause in sorted(ancestry(dag, [name]) - {name}, key=graph.order.index):
                place(cause)
            order.append(name)

    for name in graph.order:
        place(name)
    evidence = replace(
        graph.evidence,
        order=tuple(order),
        barred=(graph.evidence.barred | remove) - add,
        undecided=(graph.evidence.undecided & edges) - add,
    )
    protected = evidence.protected
    jumped = [n for n in order if n not in (*protected, *evidence.confounders)]
    jumped = [n for n in jumped if any(order.index(n) < order.index(attribute) for attribute in protected)]
    if jumped:
        raise GraphError(
            f"This edit puts {listed(jumped)} before a protected attribute, so twins would hold it fixed. "
            "If that is right, name it as a confounder and discover the graph again."
        )
    return type(graph)(edges, hidden=stated.hidden, evidence=evidence)
