"""Which columns are a gap's confounders and which its mediators."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from causalfair.data.columns import Column
from causalfair.data.inference import require_columns
from causalfair.data.leaks import leaking_columns
from causalfair.discovery.defaults import default_confounders
from causalfair.errors import DataError, listed
from causalfair.graph import CausalGraph
from causalfair.names import as_names

_ASSUMED = (
    "No confounders were named, so they were chosen by their names. Data cannot tell a confounder from a "
    "mediator: name them with confounders= (--confounders)."
)


@dataclass(frozen=True)
class GapRoles:
    """`notes` tell of the choices made for the user; `spoiled` parts have a hidden common cause."""

    confounders: list[str]
    mediators: list[str]
    notes: list[str]
    spoiled: list[str]


def assign_roles(
    data: pd.DataFrame,
    columns: Mapping[str, Column],
    attribute: str,
    target: str | None,
    barred: Sequence[str],
    confounders: Sequence[str] | None,
    mediators: Sequence[str] | None,
    graph: CausalGraph | None,
) -> GapRoles:
    """Fill in the roles left open. `target` is the column being split, if any; `barred` ones get no role."""
    held, moved = as_names(confounders), as_names(mediators)
    _check_named(data, columns, held, moved, [attribute, *barred])
    free = [name for name in columns if name not in (attribute, *barred, *held, *moved)]
    if graph is None:
        before = default_confounders(free, [attribute]) if confounders is None else []
        after = [name for name in free if name not in before]
    else:
        require_columns(data, [name for name in graph.nodes if name != target], "it is in the graph")
        reached = graph.possible_descendants(attribute)
        later = graph.descendants([target] if target is not None and target in graph else [])
        usable = [name for name in free if name in graph and name not in later]
        before, after = [n for n in usable if n not in reached], [n for n in usable if n in reached]
    held = [name for name in (before if confounders is None else held) if not columns[name].inert]
    moved = [name for name in (after if mediators is None else moved) if not columns[name].inert]
    assumed = confounders is None and (graph is None or graph.assumed_confounders is not None)
    notes = [_ASSUMED] if assumed else []
    if mediators is None and (left := [name for name in free if name not in held + moved]):
        notes.append(f"Not used: {listed(left)}.")
    if mediators is None and graph is None and target and (leaks := leaking_columns(data, target, moved)):
        notes.append(
            f"{target!r} follows almost exactly from {listed(leaks)}. What is recorded after the outcome, or "
            "computed from it, is no mediator: if so, name the others with mediators= (--mediators)."
        )
    spoiled = [] if graph is None else _spoiled(graph, attribute, target, held, moved)
    if spoiled:
        notes.insert(0, "The split is not identified: the graph declares a hidden cause that confounds it.")
    return GapRoles(held, moved, notes, spoiled)


def _spoiled(
    graph: CausalGraph, attribute: str, target: str | None, held: list[str], moved: list[str]
) -> list[str]:
    if graph.hidden_confounding(attribute, [target] if target else held + moved).effect:
        return ["direct", "indirect", "spurious"]
    pairs = [set(pair) for pair in graph.hidden]
    mediation = any({name, end} in pairs for name in moved for end in (attribute, target))
    return ["direct", "indirect"] if mediation else []


def _check_named(
    data: pd.DataFrame, columns: Mapping[str, Column], held: list[str], moved: list[str], taken: list[str]
) -> None:
    require_columns(data, held, "a confounder")
    require_columns(data, moved, "a mediator")
    for name in held + moved:
        if name in taken or (name in held and name in moved):
            raise DataError(
                f"{name!r} has two roles. A column is the attribute, the outcome, a confounder or a mediator."
            )
        if columns[name].inert and columns[name].kind != "constant":
            raise DataError(
                f"{name!r} has the type {columns[name].kind!r}, which cannot be adjusted for. Turn it into "
                "numbers or categories, or set its type with types= (--type)."
            )
