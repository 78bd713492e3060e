"""Checking a graph against data: the independences that it implies, and dowhy's falsification test."""

import random
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

import networkx as nx
import numpy as np
import pandas as pd

from causalfair.data.frames import as_frame
from causalfair.data.inference import infer_columns, require_columns
from causalfair.discovery.defaults import default_confounders
from causalfair.discovery.features import sample_rows
from causalfair.discovery.identification import Identification, identify, require_dowhy
from causalfair.discovery.independence import IndependenceTest
from causalfair.errors import DataError
from causalfair.graph import CausalGraph, Edge, GraphLike, as_graph
from causalfair.graph.questions import given_roles
from causalfair.names import Names
from causalfair.seeds import as_seed
from causalfair.shown import Shown

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from causalfair.report.views import View

_MOST_ROWS = 20_000
_MOST_FALSIFIED_ROWS = 2_000
_LEAST_ROWS = 20


@dataclass(frozen=True)
class Independence:
    """A graph's claim that two columns are independent given others, and what the data say."""

    first: str
    second: str
    given: tuple[str, ...]
    p_value: float
    strength: float
    rejected: bool = False


@dataclass(frozen=True)
class Falsification:
    """dowhy's comparison of the graph with copies whose nodes are shuffled (Eulig et al., 2023).

    `p_value` is the share of copies that fit the data as well. The graph is not `informative` if many
    copies imply the same independences.
    """

    falsified: bool
    informative: bool
    p_value: float

    def __str__(self) -> str:
        if not self.informative:
            return "Falsification test: no verdict, since shuffled copies imply the same independences."
        verdict = "falsified" if self.falsified else "not falsified"
        return (
            f"Falsification test: {verdict}; it fits better than {1 - self.p_value:.0%} of shuffled copies."
        )


@dataclass(frozen=True, repr=False)
class GraphCheck(Shown):
    """What the data say about a graph.

    Attributes
    ----------
    independences
        Every claim that was tested, strongest dependence first.
    suggested
        A few edges that would account for the rejected claims. The data do not give their direction, and a
        hidden common cause would do as well.
    falsification
        None if it was not asked for, or the graph has hidden causes or implies nothing.
    identifications
        One for each protected attribute, if they and the target are known.
    """

    independences: tuple[Independence, ...]
    suggested: tuple[Edge, ...]
    falsification: Falsification | None
    identifications: tuple[Identification, ...]
    level: float
    rows: int

    @property
    def rejected(self) -> tuple[Independence, ...]:
        return tuple(claim for claim in self.independences if claim.rejected)

    def to_frame(self) -> pd.DataFrame:
        return pd.DataFrame(map(asdict, self.independences), columns=list(Independence.__annotations__))

    def to_dict(self) -> dict[str, Any]:
        return {
            "format": 1,
            "level": self.level,
            "rows": self.rows,
            "independences": [asdict(claim) | {"given": list(claim.given)} for claim in self.independences],
            "suggested": [list(edge) for edge in self.suggested],
            "falsification": self.falsification and asdict(self.falsification),
            "identifications": [found.to_dict() for found in self.identifications],
        }

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """How far the data depart from the graph's claims, the furthest first."""
        from causalfair.report.graph_views import plot_check

        return plot_check(self, ax)

    def _view(self) -> "View":
        from causalfair.report.graph_views import check_view

        return check_view(self)


def check_graph(
    graph: GraphLike,
    data: pd.DataFrame,
    protected: Names | None = None,
    target: str | None = None,
    *,
    level: float = 0.05,
    permutations: int = 20,
    types: Mapping[str, str] | None = None,
    random_state: int | None = 0,
) -> GraphCheck:
    """Test what a graph's `edges` imply, suggest missing ones, and identify the attributes' effects.

    Parameters
    ----------
    graph, data
        The graph, and a table with all its columns. At most 20,000 rows are used.
    protected, target
        With both, the result says whether each attribute's effect on the target is identified.
    level
        The chance of rejecting any claim of a true graph (Holm's correction).
    permutations
        The shuffled copies in dowhy's falsification test; 0 skips it.
    types, random_state
        As in `discover`.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> data = pd.DataFrame({"sex": rng.integers(2, size=2000)})
    >>> data["hours"] = data["sex"] + rng.normal(size=2000)
    >>> data["pay"] = data["sex"] + data["hours"] + rng.normal(size=2000)
    >>> check_graph([("sex", "hours"), ("hours", "pay")], data, permutations=0).suggested
    (('sex', 'pay'),)
    """
    graph, data = as_graph(graph), as_frame(data)
    require_columns(data, graph.order, "named in the graph")
    if not 0 < level < 1 or permutations < 0:
        raise DataError("level must lie between 0 and 1, and permutations cannot be negative.")
    if len(data) < _LEAST_ROWS:
        raise DataError(f"{len(data)} rows are too few to check a graph. Bring at least {_LEAST_ROWS}.")
    attributes, target = given_roles(graph, protected, target)
    identifications = tuple(identify(graph, name, target) for name in attributes) if target else ()
    columns = {name: column for name, column in infer_columns(data, types).items() if name in graph}
    rng = np.random.default_rng(as_seed(random_state))
    rows = sample_rows(data, columns, _MOST_ROWS, rng)
    if not rows:
        raise DataError("The graph has no column that can be tested. Set the columns' types.")
    unordered = [name for name in rows if columns[name].unordered]
    # An identifier or a date cannot be adjusted for, so it counts as a hidden cause.
    dag = graph.without([name for name in columns if columns[name].kind == "constant"]).to_dowhy()
    dag.add_nodes_from([name for name in graph.order if name in dag and name not in rows], observed="no")
    graph = as_graph(dag)
    test = IndependenceTest(rows, unordered)
    claims, threshold = _tested(graph, test, level)
    falsification = None
    if permutations and claims and not graph.hidden:
        few = {name: values[:_MOST_FALSIFIED_ROWS] for name, values in rows.items()}
        falsification = _falsify(graph, IndependenceTest(few, unordered), level, permutations, rng)
    suggested = _suggested(claims, test, threshold, attributes, target, graph)
    return GraphCheck(claims, suggested, falsification, identifications, level, min(len(data), _MOST_ROWS))


def _implied(graph: CausalGraph) -> Iterator[tuple[str, str, tuple[str, ...]]]:
    """For each pair without an edge, columns that separate them: the later one's parents if those do."""
    full = graph.to_dowhy()
    for place, later in enumerate(graph.order):
        parents = set(graph.parents(later))
        for earlier in graph.order[:place]:
            given = None if earlier in parents else parents
            if given is not None and graph.hidden and not nx.is_d_separator(full, earlier, later, given):
                given = nx.find_minimal_d_separator(full, earlier, later, restricted=set(graph.order))
            if given is not None:
                yield earlier, later, tuple(sorted(given))


def _tested(
    graph: CausalGraph, test: IndependenceTest, level: float
) -> tuple[tuple[Independence, ...], float]:
    """Every implied claim with Holm's verdict, and the p-value below which claims fell."""
    results = sorted(((test(*claim), claim) for claim in _implied(graph)), key=lambda r: r[0].p_value)
    limits = level / np.arange(len(results), 0, -1)
    falling = next((i for i, (found, _) in enumerate(results) if found.p_value > limits[i]), len(results))
    claims = [
        Independence(*claim, found.p_value, found.strength, rejected=place < falling)
        for place, (found, claim) in enumerate(results)
    ]
    claims.sort(key=lambda claim: (not claim.rejected, -claim.strength))
    return tuple(claims), float(limits[falling - 1]) if falling else 0.0


def _suggested(
    claims: tuple[Independence, ...],
    test: IndependenceTest,
    threshold: float,
    protected: list[str],
    target: str | None,
    graph: CausalGraph,
) -> tuple[Edge, ...]:
    """One missing edge breaks many claims, so each is tested again given the stronger suggestions."""
    dag, suggested = graph.to_networkx(), []
    tiers = dict.fromkeys(default_confounders(graph.order, protected), 0) | dict.fromkeys(protected, 1)
    tiers |= {target: 3} if target else {}
    for claim in claims:
        if not claim.rejected:
            break
        cause, effect = claim.first, claim.second
        backward = tiers.get(cause, 2) > tiers.get(effect, 2) and not nx.has_path(dag, cause, effect)
        if backward or nx.has_path(dag, effect, cause):
            cause, effect = effect, cause
        given = {*claim.given, *dag.predecessors(effect)} - {cause, effect}
        if test(cause, effect, given).p_value <= threshold:
            dag.add_edge(cause, effect)
            suggested.append((cause, effect))
    return tuple(suggested)


def _falsify(
    graph: CausalGraph, test: IndependenceTest, level: float, permutations: int, rng: np.random.Generator
) -> Falsification:
    require_dowhy()
    from dowhy.gcm.falsify import FalsifyConst, falsify_graph

    def p_value(first: np.ndarray, second: np.ndarray, given: np.ndarray | None = None) -> float:
        return test(first[0], second[0], () if given is None else given[0]).p_value

    # dowhy hands a test the columns' values, so each column's one value is its name.
    names = pd.DataFrame([graph.order], columns=graph.order, dtype=object)
    with _global_seed(int(rng.integers(2**31))):
        result = falsify_graph(
            graph.to_networkx(),
            names,
            independence_test=p_value,
            conditional_independence_test=p_value,
            significance_level=level,
            n_permutations=permutations,
            show_progress_bar=False,
            n_jobs=1,
        )
    share = result.summary[FalsifyConst.VALIDATE_LMC][FalsifyConst.P_VALUE]
    # At exactly the level, dowhy calls a graph falsifiable yet never falsifies it.
    informative = result.summary[FalsifyConst.VALIDATE_TPA][FalsifyConst.P_VALUE] < level
    return Falsification(bool(result.falsified), bool(informative), float(share))


@contextmanager
def _global_seed(seed: int) -> Iterator[None]:
    """dowhy draws from the global generators and reseeds them; the caller gets theirs back."""
    numpy_state, python_state = np.random.get_state(), random.getstate()  # noqa: NPY002
    np.random.seed(seed)  # noqa: NPY002
    try:
        yield
    finally:
        np.random.set_state(numpy_state)  # noqa: NPY002
        random.setstate(python_state)
