"""Hidden common causes: as nodes and as pairs, and what they leave unidentified."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from itertools import combinations, product
from typing import TYPE_CHECKING, Any

import networkx as nx

from causalfair.graph.edges import Edge
from causalfair.graph.questions import ancestry, possible_dag

if TYPE_CHECKING:
    from causalfair.graph.causal_graph import CausalGraph


@dataclass(frozen=True)
class HiddenConfounding:
    """The hidden pairs that stand in an audit's way. It is false if there are none.

    Attributes
    ----------
    effect
        Pairs that open a back door from the attribute to the score which no observed column closes.
    twins
        Those, and the pairs that tie a moved column's noise to its moved causes, so that its mechanism,
        and each person's twin, cannot be learned from the data.
    """

    effect: tuple[Edge, ...] = ()
    twins: tuple[Edge, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.twins)

    def to_dict(self) -> dict[str, Any]:
        return {"effect": list(map(list, self.effect)), "twins": list(map(list, self.twins))}


def with_latents(dag: nx.DiGraph, hidden: Iterable[Edge]) -> nx.DiGraph:
    """A copy in which each hidden pair has an unobserved parent."""
    full = dag.copy()
    for a, b in hidden:
        latent = f"hidden({a}, {b})"
        while latent in full:
            latent += "'"
        full.add_node(latent, observed="no")
        full.add_edges_from([(latent, a), (latent, b)])
    return full


def projected(
    nodes: Iterable[str], edges: Iterable[Edge], hidden: Iterable[Edge], latents: Collection[str]
) -> dict[str, Any]:
    """A stored graph without the latent nodes: chains through them become edges, and forks hidden pairs."""
    dag = nx.DiGraph(list(edges))
    dag.add_nodes_from(nodes)
    through = nx.DiGraph([edge for edge in dag.edges if edge[0] in latents])

    def seen(name: str) -> list[str]:
        below = nx.descendants(through, name) if name in through and name in latents else ()
        return [found for found in (name, *below) if found not in latents]

    pairs = [pair for latent in latents for pair in combinations(seen(latent), 2)]
    pairs += [
        (a, b) for one, other in hidden for a, b in product(seen(one), seen(other)) if a != b or one == other
    ]
    return {
        "nodes": [name for name in dag if name not in latents],
        "edges": [
            (cause, end) for cause, effect in dag.edges if cause not in latents for end in seen(effect)
        ],
        "hidden": pairs,
    }


def hidden_confounding(graph: "CausalGraph", attribute: str, inputs: list[str]) -> HiddenConfounding:
    if not graph.hidden:
        return HiddenConfounding()
    dag = possible_dag(graph)
    relevant = ancestry(dag, [attribute, *inputs])
    moved = nx.descendants(dag, attribute) & relevant
    full = with_latents(dag, graph.hidden)
    cut = nx.restricted_view(full, [], list(full.out_edges(attribute)))
    effect = _on_open_paths(cut, [attribute], moved.intersection(inputs), relevant - moved - {attribute})
    twins = set(effect)
    for name in moved.intersection(end for pair in graph.hidden for end in pair):
        parents = set(dag.predecessors(name))
        changing = parents & {attribute, *moved}
        cut = nx.restricted_view(full, [], list(dag.in_edges(name)))
        twins |= _on_open_paths(cut, changing, [name], parents - changing)
    return HiddenConfounding(tuple(sorted(effect)), tuple(sorted(twins)))


def _on_open_paths(
    dag: nx.DiGraph, starts: Collection[str], ends: Collection[str], given: set[str]
) -> set[Edge]:
    """The hidden pairs on the paths between two sets that `given` leaves open (Lauritzen's criterion)."""
    moral = nx.moral_graph(dag.subgraph(ancestry(dag, {*starts, *ends, *given})))
    moral.remove_nodes_from(given)
    start, end = object(), object()
    moral.add_edges_from([(start, end), *((start, name) for name in starts), *((end, name) for name in ends)])
    # With the two ends joined, a node is on a path between them if it shares a cycle with that edge.
    between = next(block for block in nx.biconnected_components(moral) if {start, end} <= block)
    latents = [name for name, observed in dag.nodes(data="observed") if observed == "no" and name in between]
    return {(min(dag[latent]), max(dag[latent])) for latent in latents}
