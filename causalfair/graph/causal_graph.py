"""The causal graph, stated or discovered."""

import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import networkx as nx

from causalfair.errors import GraphError, listed, suggest
from causalfair.files import PathLike, write_texts
from causalfair.graph import confounding, editing, formats, questions
from causalfair.graph.edges import Edge, as_pairs
from causalfair.graph.evidence import Evidence
from causalfair.names import Names, as_names

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

FORMAT = 1


class CausalGraph:
    """Which columns cause which. A graph never changes; editing returns a new one.

    Parameters
    ----------
    edges
        Pairs of (cause, effect).
    nodes
        Further columns, which may have no edges.
    hidden
        Pairs of columns that share a cause which is not in the data.
    evidence, alternatives
        Set by `discover`: the causal order and the edges' support, and other plausible graphs.

    Examples
    --------
    >>> graph = CausalGraph([("sex", "hours"), ("hours", "income"), ("age", "income")])
    >>> graph.order
    ('age', 'sex', 'hours', 'income')
    >>> sorted(graph.possible_descendants("sex"))
    ['hours', 'income']
    """

    def __init__(
        self,
        edges: Iterable[Edge] = (),
        *,
        nodes: Names = (),
        hidden: Iterable[Edge] = (),
        evidence: Evidence | None = None,
        alternatives: Iterable["CausalGraph"] = (),
    ) -> None:
        edges, hidden, nodes = as_pairs(edges, "edge"), as_pairs(hidden, "hidden pair"), as_names(nodes)
        if lonely := [a for a, b in hidden if a == b]:
            raise GraphError(f"A hidden common cause joins two columns, not {lonely[0]!r} with itself.")
        if wrong := [name for name in nodes if not isinstance(name, str)]:
            raise GraphError(
                f"A graph's nodes are column names, so they must be text, unlike {listed(wrong)}."
            )
        names = {*map(str, nodes), *(name for pair in edges + hidden for name in pair)}
        order = _causal_order(names, edges)
        if evidence is not None:
            order = _checked_order(evidence.order, names, edges)
        self._place = {name: place for place, name in enumerate(order)}
        self._dag = nx.DiGraph()
        self._dag.add_nodes_from(order)
        self._dag.add_edges_from(sorted(set(edges), key=lambda e: (self._place[e[0]], self._place[e[1]])))
        self._hidden = tuple(sorted({(min(pair), max(pair)) for pair in hidden}))
        self._evidence = evidence
        self._alternatives = tuple(alternatives)

    @property
    def order(self) -> tuple[str, ...]:
        """The columns, causes before effects."""
        return tuple(self._place)

    @property
    def nodes(self) -> tuple[str, ...]:
        return self.order

    @property
    def edges(self) -> tuple[Edge, ...]:
        """The stated edges, or for a discovered graph the well-supported ones."""
        return tuple(self._dag.edges)

    @property
    def hidden(self) -> tuple[Edge, ...]:
        """The pairs that share a hidden cause."""
        return self._hidden

    @property
    def evidence(self) -> Evidence | None:
        return self._evidence

    @property
    def discovered(self) -> bool:
        return self._evidence is not None

    @property
    def alternatives(self) -> tuple["CausalGraph", ...]:
        """Other graphs that the data find plausible. A stated graph has none."""
        return self._alternatives

    @property
    def assumed_confounders(self) -> tuple[str, ...] | None:
        """The confounders that were chosen by their names, or None if the user stated them or the graph."""
        return self._evidence.confounders if self._evidence and self._evidence.assumed else None

    def require(self, nodes: Names | None) -> list[str]:
        """The names as a list, or an error for the first that is not in the graph."""
        names = as_names(nodes)
        for name in names:
            if name not in self._place:
                raise GraphError(f"The graph has no column {name!r}. {suggest(name, self.order)}")
        return names

    def parents(self, node: str) -> tuple[str, ...]:
        """The direct causes of a column among `edges`, in causal order."""
        return tuple(self._dag.predecessors(*self.require(node)))

    def descendants(self, nodes: Names) -> set[str]:
        """The columns that `edges` lead to from any of these."""
        return {found for name in self.require(nodes) for found in nx.descendants(self._dag, name)}

    def possible_parents(self, node: str) -> tuple[str, ...]:
        """A stated graph's parents; for a discovered one, every earlier column that is not forbidden."""
        if self._evidence is None:
            return self.parents(node)
        self.require(node)
        earlier = self.order[: self._place[node]]
        return tuple(name for name in earlier if (name, node) not in self._evidence.barred)

    def possible_descendants(self, nodes: Names) -> set[str]:
        """The columns that possible edges lead to from any of these.

        One of `nodes` is among them only if another of `nodes` may cause it.
        """
        sources = set(self.require(nodes))
        reached: set[str] = set()
        for name in self.order:
            if any(parent in sources or parent in reached for parent in self.possible_parents(name)):
                reached.add(name)
        return reached

    def without(self, nodes: Names) -> "CausalGraph":
        """The graph without these columns and their edges. Names that it does not hold are ignored."""
        gone = set(as_names(nodes))
        return CausalGraph(
            [edge for edge in self.edges if gone.isdisjoint(edge)],
            nodes=[name for name in self.order if name not in gone],
            hidden=[pair for pair in self._hidden if gone.isdisjoint(pair)],
            evidence=self._evidence and self._evidence.without(gone),
            alternatives=[other.without(gone) for other in self._alternatives],
        )

    def edit(
        self,
        *,
        add: Iterable[Edge] = (),
        remove: Iterable[Edge] = (),
        reverse: Iterable[Edge] = (),
        hidden: Iterable[Edge] = (),
    ) -> "CausalGraph":
        """A graph with these edges added, removed and reversed, and these hidden pairs declared.

        In a discovered graph, a removed edge is no longer possible, and the order follows the new edges.

        Examples
        --------
        >>> CausalGraph([("pay", "hours")]).edit(add=[("sex", "hours")], reverse=[("pay", "hours")]).edges
        (('sex', 'hours'), ('hours', 'pay'))
        """
        return editing.edit(self, add, remove, reverse, hidden)

    def diff(self, other: "GraphLike") -> editing.Difference:
        """What changes on the way from this graph to `other`."""
        return editing.difference(self, as_graph(other))

    def roles(self, protected: Names | None = None, target: str | None = None) -> dict[str, str]:
        """Each column's role: "protected", "target", "mediator", "confounder" or "unrelated".

        A mediator is a possible descendant of a protected attribute. Any other column is a confounder if it
        may cause an attribute, a mediator or the target. A discovered graph remembers the two arguments.
        """
        return questions.roles(self, *questions.given_roles(self, protected, target))

    def paths(self, source: str, to: Names, *, allowed: Names = ()) -> Iterator[tuple[str, ...]]:
        """The paths along `edges`, shortest first, that avoid the `allowed` mediators.

        For the paths to a model's score, pass its inputs as `to`.

        Examples
        --------
        >>> graph = CausalGraph([("sex", "hours"), ("hours", "pay"), ("sex", "pay")])
        >>> list(graph.paths("sex", "pay"))
        [('sex', 'pay'), ('sex', 'hours', 'pay')]
        """
        return questions.paths(self, self.require(source)[0], self.require(to), self.require(allowed))

    def hidden_confounding(self, attribute: str, inputs: Names) -> confounding.HiddenConfounding:
        """The hidden pairs that spoil the total effect on a score of these inputs, or its twins."""
        self.require(attribute)
        return confounding.hidden_confounding(self, attribute, [n for n in as_names(inputs) if n in self])

    def remarks(self) -> list[str]:
        """What discovery assumed, and the columns that it set aside or found to repeat others."""
        return self._evidence.remarks() if self._evidence else []

    def to_frame(self) -> "pd.DataFrame":
        """A row for each edge. For a discovered graph: its stability, and whether its direction is open."""
        import pandas as pd

        table = pd.DataFrame(list(self.edges), columns=["cause", "effect"])
        if self._evidence is not None:
            table["stability"] = [self._evidence.support(edge) for edge in self.edges]
            table["open"] = [edge in self._evidence.undecided for edge in self.edges]
        return table

    def to_networkx(self) -> nx.DiGraph:
        """A new `DiGraph` of `edges`. Hidden pairs are in `.graph["hidden"]`."""
        copy = self._dag.copy()
        copy.graph["hidden"] = list(self._hidden)
        return copy

    def to_dowhy(self) -> nx.DiGraph:
        """The graph as dowhy takes it: each hidden cause is a node with `observed="no"`."""
        return confounding.with_latents(self._dag, self._hidden)

    def to_pgmpy(self) -> Any:
        """A pgmpy `DAG`, in which each hidden cause is a latent node."""
        from pgmpy.base import DAG

        full, dag = self.to_dowhy(), DAG()
        dag.add_nodes_from(full.nodes)
        dag.add_edges_from(full.edges)
        dag.latents = set(full) - set(self.order)
        return dag

    def to_text(self, style: formats.Style = "arrows") -> str:
        """The graph as an arrow list, "dot", "dagitty" or "json". Only JSON keeps what discovery found."""
        return formats.write(self, style)

    @classmethod
    def from_text(cls, text: str) -> "CausalGraph":
        """Read an arrow list, DOT, dagitty or JSON.

        Examples
        --------
        >>> CausalGraph.from_text("sex -> marital-status -> hours per week").edges
        (('sex', 'marital-status'), ('marital-status', 'hours per week'))
        """
        return cls.from_dict(formats.parse(text))

    def to_dict(self) -> dict[str, Any]:
        """The whole graph as JSON can hold it."""
        return {
            "format": FORMAT,
            "nodes": list(self.order),
            "edges": [list(edge) for edge in self.edges],
            "hidden": [list(pair) for pair in self._hidden],
            "discovery": self._evidence and self._evidence.to_dict(),
            "alternatives": [other.to_dict() for other in self._alternatives],
        }

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> "CausalGraph":
        try:
            if stored.get("format", FORMAT) > FORMAT:
                raise GraphError(f"This graph has the later format {stored['format']}. Upgrade causalfair.")
            return cls(
                stored["edges"],
                nodes=stored.get("nodes", ()),
                hidden=stored.get("hidden", ()),
                evidence=Evidence.from_dict(stored["discovery"]) if stored.get("discovery") else None,
                alternatives=[cls.from_dict(other) for other in stored.get("alternatives", ())],
            )
        except GraphError:
            raise
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise GraphError(
                f"This is not a saved graph ({type(error).__name__}: {error}). Use one that save() wrote."
            ) from error

    def save(self, path: PathLike) -> None:
        """Write the graph in the style of the file's ending: .json, .txt, .dot, .gv or .dagitty."""
        write_texts({Path(path): self.to_text(formats.style_of(Path(path)))})

    @classmethod
    def load(cls, path: PathLike) -> "CausalGraph":
        """Read a file in any of the styles that `from_text` takes."""
        try:
            return cls.from_text(Path(path).read_text(encoding="utf-8-sig"))
        except OSError as error:
            raise GraphError(f"Cannot read the graph {path}: {error.strerror}. Check the path.") from error
        except UnicodeDecodeError as error:
            raise GraphError(f"The graph {path} is not UTF-8 text. Save it as UTF-8.") from error
        except GraphError as error:
            raise GraphError(f"{path}: {error}") from error

    def plot(
        self,
        ax: "Axes | None" = None,
        *,
        protected: Names | None = None,
        target: str | None = None,
        allowed: Names = (),
    ) -> "Axes":
        """Draw the graph in layers: roles by colour, stability by width, unfair paths in red."""
        from causalfair.report.graph import plot_graph

        return plot_graph(self, ax, protected=protected, target=target, allowed=allowed)

    def _repr_html_(self) -> str:
        from causalfair.report.graph import graph_html

        return graph_html(self)

    def __contains__(self, node: object) -> bool:
        return node in self._place

    def __eq__(self, other: object) -> bool:
        return isinstance(other, CausalGraph) and self.to_dict() == other.to_dict()

    def __hash__(self) -> int:
        return hash((self.order, self.edges, self._hidden))

    def __str__(self) -> str:
        from causalfair.report.graph_views import graph_view

        return graph_view(self).text()

    def __repr__(self) -> str:
        origin = "discovered" if self.discovered else "stated"
        return f"<CausalGraph, {origin}: {len(self.order)} columns, {len(self.edges)} edges>"


GraphLike: TypeAlias = CausalGraph | nx.DiGraph | Iterable[Edge] | str | os.PathLike[str]


def as_graph(graph: GraphLike) -> CausalGraph:
    """A `CausalGraph` from a list of edges, a networkx or pgmpy graph, a file, or text with arrows."""
    if isinstance(graph, CausalGraph):
        return graph
    if isinstance(graph, nx.Graph):
        if not graph.is_directed():
            raise GraphError("The graph's edges have no direction. Pass a networkx DiGraph.")
        marked = [name for name, observed in graph.nodes(data="observed") if observed == "no"]
        latents = {*marked, *getattr(graph, "latents", ())}
        stored = confounding.projected(graph.nodes, graph.edges(), graph.graph.get("hidden", ()), latents)
        return CausalGraph.from_dict(stored)
    if isinstance(graph, os.PathLike) or (isinstance(graph, str) and "->" not in graph):
        return CausalGraph.load(graph)
    if isinstance(graph, str):
        return CausalGraph.from_text(graph)
    return CausalGraph(graph)


def _causal_order(names: set[str], edges: list[Edge]) -> tuple[str, ...]:
    dag = nx.DiGraph(sorted(edges))
    dag.add_nodes_from(sorted(names))
    try:
        return tuple(nx.lexicographical_topological_sort(dag))
    except nx.NetworkXUnfeasible:
        loop = [cause for cause, _ in nx.find_cycle(dag)]
        raise GraphError(
            f"The graph has a cycle: {' -> '.join([*loop, loop[0]])}. Remove or reverse one of these edges."
        ) from None


def _checked_order(order: tuple[str, ...], names: set[str], edges: list[Edge]) -> tuple[str, ...]:
    place = {name: position for position, name in enumerate(order)}
    if len(place) < len(order) or not names <= set(place) or any(place[a] > place[b] for a, b in edges):
        raise GraphError(
            "The edges of this discovered graph disagree with its causal order. "
            "Change it with graph.edit(), or write its edges as an arrow list."
        )
    return order
