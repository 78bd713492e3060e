"""The SCMs of the other graphs that the data allow, which give a total its range."""

from collections.abc import Mapping
from dataclasses import replace

import networkx as nx

from causalfair.data.columns import Column, Encoded
from causalfair.graph import CausalGraph
from causalfair.scm.equations import Equations
from causalfair.scm.fitting import fit_equations
from causalfair.scm.structure import possible_parents
from causalfair.work import tracked


def rival_graphs(graph: CausalGraph) -> list[CausalGraph]:
    """The graph's alternatives, and one more that turns round the open edges that none of them does."""
    if graph.evidence is None:
        return []
    place = {name: position for position, name in enumerate(graph.order)}
    turned = [
        (cause, effect)
        for cause, effect in sorted(graph.evidence.undecided, key=lambda e: (place[e[1]] - place[e[0]], e))
        if all(other.order.index(cause) < other.order.index(effect) for other in graph.alternatives)
    ]
    dag = graph.to_networkx()
    for cause, effect in turned * len(turned):  # turning one edge may free another
        if dag.has_edge(cause, effect):
            dag.remove_edge(cause, effect)
            dag.add_edge(*((cause, effect) if nx.has_path(dag, cause, effect) else (effect, cause)))
    if set(dag.edges) == set(graph.edges):
        return list(graph.alternatives)
    order = tuple(nx.lexicographical_topological_sort(dag, key=place.__getitem__))
    evidence = replace(graph.evidence, order=order, undecided=frozenset())
    return [*graph.alternatives, CausalGraph(dag.edges, evidence=evidence)]


def fit_rivals(
    graph: CausalGraph,
    main: Equations,
    rows: Encoded,
    columns: Mapping[str, Column],
    n_jobs: int | None,
) -> list[Equations]:
    """Only the mechanisms that a rival's directions change are fitted anew."""
    fitted, rivals = [(graph, main)], rival_graphs(graph)
    for rival in tracked(rivals, "Fitting other plausible graphs" * bool(rivals), len(rivals)):
        parents = possible_parents(rival, rows, main.ties, ())
        reusable = {
            name: mechanism
            for earlier, equations in reversed(fitted)
            for name, mechanism in equations.mechanisms.items()
            if set(mechanism.parents) <= set(parents[name])
            and set(rival.parents(name)) <= {*earlier.parents(name), *mechanism.parents}
        }
        known = replace(main, parents=parents, mechanisms=reusable)
        found = fit_equations(rival, rows, columns, known=known, n_jobs=n_jobs)
        fitted.append((rival, found))
    return [equations for _, equations in fitted[1:]]
