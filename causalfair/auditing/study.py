"""Setting an audit up: the groups, the graph, the people and the fitted SCM. No model is called here."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from causalfair.auditing.fitted import Fitted
from causalfair.auditing.overview import overview
from causalfair.auditing.settings import Settings, references_among
from causalfair.data.columns import Column, Encoded, encode
from causalfair.data.inference import require_columns
from causalfair.data.limits import MOST_GROUPS, check_groups
from causalfair.data.sources import Rows, as_rows
from causalfair.discovery import discover
from causalfair.errors import DataError, GraphError, listed, suggest
from causalfair.graph import CausalGraph, GraphLike, as_graph
from causalfair.interventions.groups import Grouping, crossings, split_attribute
from causalfair.names import as_names
from causalfair.scm import SCM
from causalfair.scm.model import require_settable
from causalfair.work import tracked

#: Which of these columns the model reads.
Reads = Callable[[list[str]], list[str]]


@dataclass(frozen=True, eq=False)
class Study:
    """`attributes` holds the protected columns of every row of `data`, encoded. `graph` has the target."""

    data: Rows
    settings: Settings
    columns: dict[str, Column]
    attributes: Encoded
    groupings: list[Grouping]
    graph: CausalGraph
    scm: SCM
    notes: list[str]
    fitted: Fitted

    @cached_property
    def overview(self) -> pd.DataFrame:
        return overview(self.data, self.settings.random_state)

    def moved(self, grouping: Grouping) -> list[str]:
        """The columns that the attributes can change, allowed mediators included."""
        return self.scm.equations_.descendants(grouping.attributes)

    def confounders(self, grouping: Grouping) -> list[str]:
        """The modelled columns that the attributes cannot change."""
        others = {*self.moved(grouping), *grouping.attributes}
        return [name for name in self.scm.equations_.parents if name not in others]


def set_up(
    data: pd.DataFrame | Rows,
    settings: Settings,
    graph: GraphLike | None,
    reads: Reads,
    *,
    scm: SCM | None = None,
    n_jobs: int | None = None,
) -> Study:
    """With `scm`, that stored model is used as it is, instead of a new fit."""
    data = as_rows(data, n_jobs).holding([*settings.protected, *as_names(settings.target)])
    # Every later step sees only a sample, and is told these types.
    columns: dict[str, Any] = data.infer_columns({**settings.types, **(scm.columns_ if scm else {})})
    for name in settings.protected:
        if columns[name].kind == "identifier":
            check_groups(name, data[name].nunique())
        require_settable(columns[name])
    attributes = encode(data, {name: columns[name] for name in settings.protected})
    groupings, notes = _groupings(settings, columns, attributes)
    if graph is None:
        for _ in tracked([None], "Discovering the graph", 1):
            graph = _discovered(data, settings, columns)
    assert graph is not None
    graph = as_graph(graph)
    _check_graph(graph, data, settings, columns, reads)
    modelled = without_idle_target(graph, settings.target)
    fitted = Fitted.of(data, attributes, {name: columns[name] for name in modelled.order}, settings)
    if scm is None:
        scm = SCM(
            modelled,
            types=columns,
            attributes=settings.protected,
            random_state=settings.random_state,
            n_jobs=n_jobs,
        ).fit(fitted.frame)
    if idle := set(settings.allowed) - set(scm.equations_.descendants(settings.protected)):
        raise DataError(
            f"No protected attribute can change {listed(sorted(idle))}, so it is held fixed anyway. "
            "Allow only mediators."
        )
    return Study(data, settings, columns, attributes, groupings, graph, scm, notes, fitted)


def without_idle_target(graph: CausalGraph, target: str | None) -> CausalGraph:
    """The target needs a mechanism only if it causes a feature."""
    idle = target is not None and target in graph and not graph.possible_descendants(target)
    return graph.without([target]) if idle and target else graph


def _discovered(data: Rows, settings: Settings, columns: dict[str, Any]) -> CausalGraph:
    return discover(
        data,
        settings.protected,
        settings.target,
        settings.confounders and [name for name in settings.confounders if name not in settings.protected],
        types=columns,
        random_state=settings.random_state,
    )


def _check_graph(
    graph: CausalGraph, data: Rows, settings: Settings, columns: dict[str, Column], reads: Reads
) -> None:
    require_columns(data, graph.without([settings.target or ""]).order, "named in the graph")
    for name in settings.protected:
        if name not in graph:
            raise GraphError(
                f"The graph does not hold the protected attribute {name!r}. Add it, with the columns that it "
                f"affects. {suggest(name, graph.order)}"
            )
    moved = graph.possible_descendants(settings.protected) - set(settings.protected)
    if clash := moved.intersection(settings.confounders or ()):
        raise GraphError(
            f"{listed(sorted(clash))} is named as a confounder, but in the graph a protected attribute "
            "changes it. Correct the graph, or leave out the confounders."
        )
    left_out = [n for n, c in columns.items() if n not in graph and not c.inert and n != settings.target]
    if missing := reads(left_out):
        raise GraphError(
            f"The model reads {listed(missing)}, which the graph leaves out, so a twin's value is unknown. "
            "Add each to the graph: with edges from its causes, or as a node with none to hold it fixed."
        )


def _groupings(
    settings: Settings, columns: dict[str, Column], attributes: Encoded
) -> tuple[list[Grouping], list[str]]:
    splits = [
        split_attribute(columns[name], values, settings.cuts.get(name), settings.compare.get(name))
        for name, values in attributes.items()
    ]
    references = references_among(settings.reference, {split.name: split.labels for split in splits})
    groupings = [Grouping.of([split], attributes, references) for split in splits]
    notes = [
        f"{split.name} is a number, so it was cut at its median, {split.points[0]:g}. Set other cut points "
        "with cuts= (--cuts), or two values with compare= (--compare)."
        for split in splits
        if split.kind == "bands" and split.name not in settings.cuts
    ]
    for parts in crossings(splits) if settings.intersections else []:
        crossed = Grouping.of(parts, attributes, references)
        if 2 <= len(crossed.sizes) <= MOST_GROUPS:
            groupings.append(crossed)
        else:
            notes.append(
                f"{crossed.name} has {len(crossed.sizes)} groups and was not audited: "
                f"2 to {MOST_GROUPS} can be."
            )
    return groupings, notes
