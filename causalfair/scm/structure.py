"""Who may read whom, once columns that determine each other are treated as one variable."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass

import networkx as nx
import numpy as np
import pandas as pd

from causalfair.data.columns import Column, Encoded
from causalfair.graph import CausalGraph
from causalfair.scm.exact import Lookup


@dataclass(frozen=True)
class Tie:
    """`forward` gives a copy from its source, and `backward` the source from the copy."""

    forward: Lookup
    backward: Lookup


def find_ties(rows: Encoded, columns: Mapping[str, Column], first: Collection[str]) -> dict[str, Tie]:
    """The columns that only restate another, by name. The source is one of `first`, or else has an order."""
    alike = defaultdict(list)
    for name in sorted(rows, key=lambda name: (name not in first, columns[name].unordered)):
        codes, distinct = pd.factorize(rows[name], use_na_sentinel=False)
        if len(distinct) > len(codes) / 2:  # such columns all part the rows alike, so compare their orders
            codes = np.argsort(np.argsort(rows[name], kind="stable"))
            codes = codes if codes[0] < codes[-1] else len(codes) - 1 - codes
        alike[hash(codes.tobytes())].append(name)
    ties = {}
    for source, *copies in alike.values():
        for copy in copies:
            forward = Lookup.find(columns[source], rows[source], columns[copy], rows[copy])
            backward = Lookup.find(columns[copy], rows[copy], columns[source], rows[source])
            if forward and backward:
                ties[copy] = Tie(forward, backward)
    return ties


def possible_parents(
    graph: CausalGraph, names: Collection[str], ties: Mapping[str, Tie], first: Collection[str]
) -> dict[str, tuple[str, ...]]:
    """Each of `names`, in causal order, with the parents that its mechanism may read.

    A copy follows its source, which takes over the causes and effects of both, as far as no cycle forms.
    The columns in `first` gain no causes that way.
    """
    source = {name: ties[name].forward.parent if name in ties else name for name in names}
    dag = nx.DiGraph([(source[copy], copy) for copy in ties])
    dag.add_nodes_from(names)
    edges = [(p, name) for name in graph.order if name in source for p in graph.possible_parents(name)]
    edges = [(parent, name) for parent, name in edges if parent in source]
    dag.add_edges_from(edge for edge in edges if ties.keys().isdisjoint(edge))
    for parent, name in edges:
        cause, effect = source[parent], source[name]
        if not dag.has_edge(cause, effect) and effect not in first and not nx.has_path(dag, effect, cause):
            dag.add_edge(cause, effect)
    order = list(nx.lexicographical_topological_sort(dag, key=graph.order.index))
    return {name: tuple(parent for parent in order if dag.has_edge(parent, name)) for name in order}
