"""Causal graphs: roles, paths and file formats."""

from causalfair.graph.causal_graph import CausalGraph, GraphLike, as_graph
from causalfair.graph.edges import Edge
from causalfair.graph.evidence import Evidence

__all__ = ["CausalGraph", "Edge", "Evidence", "GraphLike", "as_graph"]
