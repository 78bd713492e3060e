"""Questions about a graph: each column's role, and the paths from an attribute."""

from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING

import networkx as nx

from causalfair.graph.edges import Edge
from causalfair.names import Names

if TYPE_CHECKING:
    from causalfair.graph.causal_graph import CausalGraph


def given_roles(
    graph: "CausalGraph", protected: Names | None, target: str | None
) -> tuple[list[str], str | None]:
    """The protected attributes and the target: the caller's, or else those that discovery was given."""
    known = graph.evidence
    if known is not None:
        protected = known.protected if protected is None else protected
        target = target or known.target
    graph.require(target)
    return graph.require(protected), target


def possible_dag(graph: "CausalGraph") -> nx.DiGraph:
    """Every possible edge. For a stated graph, those are its edges."""
    dag = nx.DiGraph()
    dag.add_nodes_from(graph.order)
    dag.add_edges_from((parent, name) for name in graph.order for parent in graph.possible_parents(name))
    return dag


def ancestry(dag: nx.DiGraph, nodes: Collection[str]) -> set[str]:
    """The nodes and all their ancestors."""
    return {name for layer in nx.bfs_layers(dag.reverse(copy=False), list(nodes)) for name in layer}


def roles(graph: "CausalGraph", protected: list[str], target: str | None) -> dict[str, str]:
    moved = graph.possible_descendants(protected)
    linked = ancestry(possible_dag(graph), {*protected, *moved, *([target] if target else [])})
    linked |= {name for pair in graph.hidden if linked.intersection(pair) for name in pair}

    def role(name: str) -> str:
        if name in protected or name == target:
            return "protected" if name in protected else "target"
        return "mediator" if name in moved else "confounder" if name in linked else "unrelated"

    return {name: role(name) for name in graph.order}


def paths(
    graph: "CausalGraph", source: str, ends: list[str], allowed: list[str]
) -> Iterator[tuple[str, ...]]:
    dag, score = graph.to_networkx(), object()
    dag.add_node(score)
    dag.add_edges_from((end, score) for end in ends)
    dag.remove_nodes_from(name for name in allowed if name != source)
    if nx.has_path(dag, source, score):
        yield from (tuple(path[:-1]) for path in nx.shortest_simple_paths(dag, source, score))


def unfair_edges(
    graph: "CausalGraph", protected: list[str], target: str | None, allowed: list[str]
) -> set[Edge]:
    """The edges on a path from an attribute to the target, or to anywhere, with no allowed mediator."""
    dag = graph.to_networkx()
    dag.remove_nodes_from(name for name in allowed if name not in (*protected, target))
    reached = ancestry(dag.reverse(copy=False), protected)
    leading = set(dag) if target is None else ancestry(dag, [target])
    return {(cause, effect) for cause, effect in dag.edges if cause in reached and effect in leading}
