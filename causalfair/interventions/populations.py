"""A table's protected groups and the SCM that carries people between them, as remedies need them."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

from causalfair.data.columns import Column, Encoded, encode, take
from causalfair.data.inference import infer_columns, require_columns
from causalfair.discovery import default_confounders, discover
from causalfair.errors import DataError, GraphError, listed
from causalfair.graph import CausalGraph, GraphLike, as_graph
from causalfair.names import Names, as_names
from causalfair.scm.equations import Equations
from causalfair.scm.fitting import fit_equations, fitting_order
from causalfair.scm.model import decode, require_settable
from causalfair.scm.terms import factors_of
from causalfair.seeds import as_seed

_LEAST_DISCOVERY_ROWS = 10
_MOST_VALUES = 12
_BANDS = 5


@dataclass(frozen=True)
class Groups:
    """The combinations of protected values that occur, the largest first.

    An attribute with many numeric values is read in five bands of equal size, each at its middle value.
    """

    attributes: tuple[str, ...]
    #: A row of encoded values for each group.
    values: np.ndarray
    shares: np.ndarray
    #: For each attribute, the values that stand for its bands; none if it is not banded.
    middles: tuple[np.ndarray, ...]

    @classmethod
    def of(cls, rows: Encoded, attributes: Sequence[Column]) -> "Groups":
        names = tuple(column.name for column in attributes)
        middles = tuple(_middles(column, rows[column.name]) for column in attributes)
        table = cls(names, np.empty(0), np.empty(0), middles)._banded(rows)
        known = ~np.isnan(table).any(axis=1)
        values, counts = np.unique(
            table[known] if known.any() else np.nan_to_num(table), axis=0, return_counts=True
        )
        order = np.argsort(-counts, kind="stable")
        return cls(names, values[order], counts[order] / counts.sum(), middles)

    def __len__(self) -> int:
        return len(self.shares)

    def members(self, rows: Encoded) -> np.ndarray:
        """Each row's group. Rows with a missing or new value share the code `len(self)`."""
        known = pd.MultiIndex.from_arrays(list(self.values.T))
        found = known.get_indexer(pd.MultiIndex.from_arrays(list(self._banded(rows).T)))
        return np.where(found < 0, len(self), found)

    def setting(self, groups: np.ndarray) -> Encoded:
        """The intervention that puts each row into the given group."""
        return dict(zip(self.attributes, self.values[groups].T, strict=True))

    def _banded(self, rows: Encoded) -> np.ndarray:
        table = np.column_stack([rows[name] for name in self.attributes])
        for values, middles in zip(table.T, self.middles, strict=True):
            if len(middles):
                there = ~np.isnan(values)
                values[there] = middles[np.searchsorted((middles[1:] + middles[:-1]) / 2, values[there])]
        return table


def _middles(column: Column, values: np.ndarray) -> np.ndarray:
    seen = values[~np.isnan(values)]
    if column.levels or (column.kind != "continuous" and len(np.unique(seen)) <= _MOST_VALUES):
        return np.empty(0)
    return np.unique(np.quantile(seen, (np.arange(_BANDS) + 0.5) / _BANDS, method="nearest"))


class Population:
    """A table with its columns' roles. The graph and the SCM are made when first asked for.

    `confounders` and `allowed` columns keep their values in every twin.
    """

    def __init__(
        self,
        data: pd.DataFrame,
        protected: Names | None,
        *,
        graph: GraphLike | None = None,
        confounders: Names | None = None,
        allowed: Names | None = None,
        types: Mapping[str, str] | None = None,
        random_state: int | None = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.data, self.seed, self.n_jobs = data, as_seed(random_state), n_jobs
        self.attributes = tuple(as_names(protected))
        if not self.attributes:
            raise DataError(f"Name the protected attribute with protected=. The columns are {listed(data)}.")
        require_columns(data, self.attributes, "the protected attribute")
        require_columns(data, as_names(confounders), "named as a confounder")
        require_columns(data, as_names(allowed), "named as allowed")
        if confounders is not None and len(self.attributes) > 1:  # one attribute may confound another
            confounders = [name for name in as_names(confounders) if name not in self.attributes]
        self.allowed = tuple(as_names(allowed))
        self.held = (*as_names(confounders), *self.allowed)
        if both := [name for name in self.attributes if name in self.held]:
            raise DataError(f"{listed(both)} cannot be protected and held fixed at once. Give it one role.")
        self.options: dict[str, Any] = {
            "graph": graph,
            "confounders": confounders,
            "allowed": allowed,
            "types": types,
            "random_state": self.seed,
        }
        self.types = dict(types or {})
        self.columns = infer_columns(data, types)
        for name in self.attributes:
            require_settable(self.columns[name])
        self.rows = encode(data, self.columns)
        self.groups = Groups.of(self.rows, [self.columns[name] for name in self.attributes])
        self._given = None if graph is None else as_graph(graph)
        self._confounders = None if confounders is None else as_names(confounders)

    @cached_property
    def graph(self) -> CausalGraph:
        """The given graph cut down to the table's columns, or else a discovered one."""
        if self._given is not None:
            self._given.require(self.attributes)
            if absent := [name for name in self.rows if name not in self._given and name not in self.held]:
                raise GraphError(
                    f"The graph leaves out {listed(absent)}, so a twin's value is unknown. Add each to the "
                    "graph: with edges from its causes, or as a node with none to hold it fixed."
                )
            return _within(self._given, self.data.columns)
        if len(self.data) < _LEAST_DISCOVERY_ROWS:
            held = default_confounders(self.rows, self.attributes) if self._confounders is None else self.held
            effects = [name for name in self.rows if name not in (*self.attributes, *held)]
            return CausalGraph(product(self.attributes, effects), nodes=self.attributes)
        types = {name: column.kind for name, column in self.columns.items()}
        return discover(
            self.data,
            self.attributes,
            None,
            self._confounders,
            resamples=0,
            types=types,
            random_state=self.seed,
        )

    @cached_property
    def equations(self) -> Equations:
        return self.equations_of(self.graph)

    @cached_property
    def moved(self) -> tuple[str, ...]:
        """The columns in which a twin may differ from the person, besides the attributes."""
        return tuple(self.equations.descendants(self.attributes, self.held))

    @property
    def unmoved(self) -> tuple[str, ...]:
        return tuple(name for name in self.rows if name not in (*self.attributes, *self.moved))

    @property
    def outside_given_paths(self) -> set[str]:
        """The columns that a given graph keeps from the attributes. It needs no fitting."""
        return (
            set()
            if self._given is None
            else set(self.rows) - self.graph.possible_descendants(self.attributes)
        )

    def table_of(self, twins: Encoded, people: pd.DataFrame) -> pd.DataFrame:
        """The encoded twins of these rows of the table, as a table."""
        return decode(people, {name: twins[name] for name in (*self.attributes, *self.moved)}, self.columns)

    def equations_of(self, graph: CausalGraph) -> Equations:
        """The mechanisms of what the attributes can move. Each keeps the attributes among its causes.

        A weak effect that model selection dropped would stay in the features, and so in the remedy.
        """
        rows = take(self.rows, fitting_order(self.rows, self.columns, self.attributes, self.seed))
        equations = fit_equations(graph, rows, self.columns, attributes=self.attributes, n_jobs=self.n_jobs)
        kept = {name: f for name in self.attributes for f in factors_of(self.columns[name], rows[name])[:1]}
        return equations.refit(rows, kept, only_if_changed=True)


def _within(graph: CausalGraph, names: Collection[str]) -> CausalGraph:
    """A path through an absent column becomes an edge: cutting it would hide the attribute's effect."""
    absent = [name for name in graph.order if name not in names]
    if graph.discovered:
        return graph.without(absent)
    dag: nx.DiGraph = graph.to_networkx()
    for name in absent:
        dag.add_edges_from([(cause, effect) for cause in dag.pred[name] for effect in dag.succ[name]])
        dag.remove_node(name)
    return CausalGraph(dag.edges, nodes=dag.nodes)
