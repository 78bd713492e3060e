"""Twins across one protected attribute: their graph, and the value that they get."""

from typing import Any

import numpy as np

from causalfair.data.inference import require_columns
from causalfair.errors import DataError
from causalfair.evaluation.ranking.causes import find_graph
from causalfair.evaluation.ranking.study import Sample, Study
from causalfair.graph import CausalGraph
from causalfair.names import Names
from causalfair.scm.model import require_settable

_TRIAL_ROWS = 1000


def graph_for(
    study: Study, protected: str, graph: Any, tiers: Any, confounders: Names | None
) -> tuple[CausalGraph, list[str]]:
    """The graph and its notes, for twins across one attribute."""
    if not isinstance(protected, str):
        raise DataError(f"Name one protected column, not {protected!r}.")
    require_columns(study.data, [protected], "the protected attribute")
    require_settable(study.columns[protected])
    if not study.scorer.costly:
        Sample(study, study.candidates[:_TRIAL_ROWS]).check_direction()
    found, notes = find_graph(study, graph, tiers, protected, confounders)
    found.require(protected)
    return found, notes


def other_values(study: Study, name: str, own: np.ndarray, value: Any = None) -> np.ndarray:
    """`value` as a code for each row. Without it: the largest other group, or the other half's median."""
    if value is not None:
        return np.full(len(own), study.columns[name].encode_value(value))
    sides = study.sides[name]
    if len(sides.starts) < 3:
        raise DataError(f"Column {name!r} has only one value. Two are needed to compare.")
    largest, second = np.argsort(-np.diff(sides.starts), kind="stable")[:2]
    middles = sides.pool[(sides.starts[:-1] + sides.starts[1:]) // 2]
    codes = middles[np.where(sides.side(own) == largest, second, largest)]
    return np.where(np.isinf(codes), np.nan, codes)
