"""Whether a graph lets the data give an attribute's total effect, by dowhy's identification."""

import warnings
from dataclasses import dataclass
from typing import Any, Literal

import networkx as nx

from causalfair.errors import GraphError, MissingExtraError, listed
from causalfair.graph import Edge, GraphLike, as_graph
from causalfair.graph.confounding import with_latents
from causalfair.graph.questions import ancestry, possible_dag

_MOST_FRONT_DOOR_MEDIATORS = 8  # dowhy tries every subset


@dataclass(frozen=True)
class Identification:
    """How the total effect of `protected` on `target` follows from the data, if it does.

    `adjustment` lists the columns to adjust for, and `hidden` the pairs that rule adjustment out.
    """

    protected: str
    target: str
    method: Literal["adjustment", "front door", "no path"] | None
    adjustment: tuple[str, ...] = ()
    hidden: tuple[Edge, ...] = ()

    @property
    def identified(self) -> bool:
        return self.method is not None

    def to_dict(self) -> dict[str, Any]:
        return {
            "protected": self.protected,
            "target": self.target,
            "identified": self.identified,
            "method": self.method,
            "adjustment": list(self.adjustment),
            "hidden": [list(pair) for pair in self.hidden],
        }

    def __repr__(self) -> str:
        effect = f"The effect of {self.protected!r} on {self.target!r}"
        if self.method == "no path":
            return f"{effect} is 0: the graph has no path between them."
        if self.method == "adjustment":
            how = (
                f"by adjusting for {listed(self.adjustment, 40)}" if self.adjustment else "with no adjustment"
            )
            return f"{effect} is identified {how}."
        causes = ", ".join(map(" <-> ".join, self.hidden))
        if self.method == "front door":
            return f"{effect} is identified only by the front-door formula, because of {causes}."
        return f"{effect} is not identified by adjustment or the front door, because of {causes}."


def identify(graph: GraphLike, protected: str, target: str) -> Identification:
    """Find the columns to adjust for, or say that the effect is not identified.

    A discovered graph is judged on all its possible edges.

    Examples
    --------
    >>> identify([("age", "sex"), ("age", "pay"), ("sex", "pay")], "sex", "pay")
    The effect of 'sex' on 'pay' is identified by adjusting for 'age'.
    """
    graph = as_graph(graph)
    if len(graph.require([protected, target])) < 2:
        raise GraphError(f"{target!r} cannot be both the protected attribute and the target. Change one.")
    dag = possible_dag(graph)
    if not nx.has_path(dag, protected, target):
        return Identification(protected, target, "no path")
    require_dowhy()
    from dowhy.causal_identifier import auto_identifier

    full = with_latents(dag, graph.hidden)
    full = full.subgraph(ancestry(full, [target])).copy()
    question = (full, [protected], [target], [name for name in graph.order if name in full])
    if sets := auto_identifier.identify_generalized_adjustment_set(*question):
        columns = sorted(sets[0].get_adjustment_variables(), key=graph.order.index)
        return Identification(protected, target, "adjustment", tuple(columns))
    few = len(nx.descendants(full, protected)) <= _MOST_FRONT_DOOR_MEDIATORS + 1
    front_door = few and target not in full[protected] and auto_identifier.identify_frontdoor(*question)
    hidden = graph.hidden_confounding(protected, [target]).effect
    return Identification(protected, target, "front door" if front_door else None, hidden=hidden)


def require_dowhy() -> None:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter(
                "ignore"
            )  # its sources hold invalid escapes, which warn when first compiled
            import dowhy.gcm.falsify  # noqa: F401
    except ImportError as error:
        raise MissingExtraError(
            "This needs dowhy, which runs on Python 3.11 to 3.13. Use one of those."
        ) from error
