"""What an audit must say beside its figures."""

from collections.abc import Sequence
from itertools import islice
from typing import Any

import numpy as np

from causalfair.auditing.passes import MOST_PAIRED_GROUPS
from causalfair.auditing.planning import Plan
from causalfair.auditing.study import Study
from causalfair.data.leaks import leaking_columns
from causalfair.errors import listed
from causalfair.evaluation.twin_checks import TwinCheck
from causalfair.graph import CausalGraph, Edge
from causalfair.scm.model import describe

_MOST_PATHS = 50
_INERT = {"identifier": "an identifier", "text": "free text", "date": "a date"}


def warnings(
    study: Study, inert_inputs: list[str], inputs: list[str], checks: Sequence[TwinCheck]
) -> list[str]:
    """What could make the figures wrong, the gravest first."""
    found = []
    if (assumed := study.graph.assumed_confounders) is not None:
        held = f"{listed(assumed, 40)}, going by the names" if assumed else "nothing"
        found.append(
            f"No confounders were named, and data cannot tell them from mediators. Held fixed: {held}. "
            "Every other feature was free to move. Name the confounders (confounders=, --confounders) or "
            "give a graph."
        )
    for check in checks:
        if check.problems:
            found.append(
                f"The twins for {check.attribute}, {check.group} against {check.reference}, cannot be "
                "trusted. " + " ".join(check.problems.values())
            )
    if inert_inputs:
        found.append(
            f"The model reads {listed(inert_inputs)}, which twins hold fixed. Names, free text and dates can "
            "stand in for a protected attribute, so the figures may understate the effect."
        )
    target = study.settings.target
    if target and (leaks := leaking_columns(study.data, target, inputs)):
        found.append(
            f"The target {target!r} can all but be read from {listed(leaks)}. Leave out any column that was "
            "recorded after the outcome."
        )
    return found


def notes(plan: Plan) -> list[str]:
    """What was left out or held fixed, and why."""
    study, found = plan.study, []
    for name, values in study.attributes.items():
        if unknown := int(np.isnan(values).sum()):
            found.append(f"{unknown:,} rows have no value for {name}, so they are in none of its groups.")
    inert = [
        f"{name} ({_INERT[c.kind]})"
        for name, c in study.columns.items()
        if c.kind in _INERT and name != study.settings.target
    ]
    if inert:
        found.append(f"Held fixed because they cannot be modelled: {', '.join(inert)}.")
    if constant := [name for name, column in study.columns.items() if column.kind == "constant"]:
        found.append(f"Constant, and so held fixed: {', '.join(constant)}.")
    found += [
        f"{copy} and {tie.forward.parent} determine each other, so they move as one."
        for copy, tie in study.scm.equations_.ties.items()
    ]
    for comparison in plan.comparisons:
        grouping, used = comparison.panel.grouping, len(comparison.panel)
        if used < grouping.sizes.sum():
            found.append(
                f"Twins for {grouping.name} were made for a random {used:,} of the {grouping.sizes.sum():,} "
                "people. The figures are weighted to all of them, and the intervals allow for it."
            )
        if len(grouping.sizes) > MOST_PAIRED_GROUPS:
            found.append(
                f"{grouping.name} has more than {MOST_PAIRED_GROUPS} groups, so each was compared with the "
                "reference alone, and the two furthest apart were not sought."
            )
    return found


def unidentified(pairs: Sequence[Edge], also_tce: bool) -> str | None:
    if not pairs:
        return None
    causes = "; ".join(f"{a} and {b}" for a, b in dict.fromkeys(pairs))
    what = "the effect is" if also_tce else "each person's twin, the MAE and the flip rate are"
    return f"The graph declares a hidden common cause of {causes}, so {what} not identified."


def columns(study: Study) -> list[dict[str, Any]]:
    """Each column's type, and its mechanism if it has one."""
    return describe(study.scm.equations_, study.columns, study.scm.quality_)


def allowed_paths(study: Study, attributes: list[str]) -> list[list[str]]:
    """The drawn paths from the attributes that run through an allowed mediator, and so are accepted."""
    graph, allowed, target = study.graph, set(study.settings.allowed), study.settings.target
    ends = sorted({*allowed, *graph.descendants(allowed)} - {target}, key=graph.order.index)
    paths = (
        (path for name in attributes for path in islice(graph.paths(name, ends), 100 * _MOST_PATHS))
        if ends
        else ()
    )
    return [
        list(path) for path in islice((path for path in paths if allowed.intersection(path)), _MOST_PATHS)
    ]


def other_graphs(graph: CausalGraph, others: Sequence[CausalGraph]) -> list[dict[str, Any]]:
    """For each other plausible graph that was tried, the edges that it turns round."""
    return [
        {"reversed": [[a, b] for a, b in graph.edges if other.order.index(a) > other.order.index(b)]}
        for other in others
    ]
