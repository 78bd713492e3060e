"""Example data: real sets with their roles and a default graph, and synthetic worlds with known twins."""

import io
import tomllib
from dataclasses import dataclass, field
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from causalfair.data.downloads import BUNDLE, NAMES, PublishedFile
from causalfair.data.worlds import WORLDS, World, make_world
from causalfair.errors import DataError, suggest
from causalfair.graph import CausalGraph

__all__ = ["NAMES", "WORLDS", "Dataset", "Description", "World", "describe", "load", "make_world"]


@dataclass(frozen=True, eq=False)
class Description:
    """What is known of an example data set without reading it.

    `confounders` are those of `protected`, the main attribute; `graph` serves all `protected_attributes`.
    `favorable` is None where the target is a number of which more is better.
    """

    name: str
    protected: str
    target: str
    favorable: Any
    confounders: list[str]
    protected_attributes: list[str]
    graph: CausalGraph = field(repr=False)
    title: str = field(repr=False)
    summary: str = field(repr=False)
    citation: str = field(repr=False)
    terms: str = field(repr=False)
    notes: list[str] = field(repr=False)
    left_out: dict[str, str] = field(repr=False)
    rows: int
    bundled: bool = field(repr=False)


@dataclass(frozen=True, eq=False)
class Dataset(Description):
    """An example data set: its description and its rows."""

    data: pd.DataFrame = field(repr=False)


def describe(name: str) -> Description:
    """Describe an example data set. Nothing is downloaded.

    Examples
    --------
    >>> describe("compas").favorable
    0
    """
    spec = _read_spec(name)
    return Description(
        name=name,
        protected=spec["protected"][0],
        protected_attributes=spec["protected"],
        favorable=spec.get("favorable"),
        graph=_default_graph(spec["target"], **spec["graph"]),
        bundled=not any("url" in file for file in spec["files"]),
        **{key: spec[key] for key in ("target", "confounders", "left_out", "rows")},
        **{key: spec[key] for key in ("title", "summary", "citation", "terms", "notes")},
    )


def load(name: str, *, all_columns: bool = False, part: str | None = None) -> Dataset:
    """Load an example data set, ready to audit.

    Adult and German credit are bundled. The others are downloaded once, checked and cached, or read from the
    folder that the environment variable CAUSALFAIR_DATA names.

    Parameters
    ----------
    name : str
        One of `NAMES`.
    all_columns : bool
        Also return the columns in `left_out`, which leak the target or are not features. The default graph
        does not cover them.
    part : str, optional
        For "student", "portuguese" (the default) or "maths"; for "bank", "full" (the default) or "sample".

    Examples
    --------
    >>> adult = load("adult")
    >>> adult.data.shape, adult.protected, adult.target, adult.favorable
    ((48842, 14), 'sex', 'income', '>50K')
    """
    spec, description = _read_spec(name), describe(name)
    tables = [
        pd.read_csv(io.BytesIO(file.read()), keep_default_na=False, **spec["read_csv"])
        for file in _choose_files(name, spec, part)
    ]
    data = _recode(pd.concat(tables, ignore_index=True), spec)
    wanted = {*description.graph.nodes, *(description.left_out if all_columns else ())} - {description.target}
    data = data[[*(column for column in data.columns if column in wanted), description.target]].copy()
    return Dataset(**{**vars(description), "rows": len(data)}, data=data)


def _read_spec(name: str) -> dict[str, Any]:
    if name not in NAMES:
        raise DataError(f"There is no example data set {name!r}. {suggest(name, NAMES)}")
    return tomllib.loads((BUNDLE / f"{name}.toml").read_text(encoding="utf-8"))


def _choose_files(name: str, spec: dict[str, Any], part: str | None) -> list[PublishedFile]:
    files = [PublishedFile(**file) for file in spec["files"]]
    parts = [file.part for file in files if file.part]
    if part is not None and part not in parts:
        raise DataError(f"{name} has no part {part!r}. {suggest(part, parts) if parts else 'Leave it out.'}")
    return [file for file in files if file.part == (part or files[0].part)]


def _recode(data: pd.DataFrame, spec: dict[str, Any]) -> pd.DataFrame:
    for name, source in spec.get("copies", {}).items():
        data[name] = data[source]
    for name, cut in spec.get("cuts", {}).items():
        data[name] = np.where(data[cut["column"]] >= cut["at_least"], "yes", "no")
    for name, labels in spec.get("labels", {}).items():
        data[name] = data[name].map({int(code) if code.isdigit() else code: labels[code] for code in labels})
    return data


def _default_graph(
    target: str, background: list[str], order: list[str], recodes: dict[str, str] | None = None
) -> CausalGraph:
    """Every edge that the order allows: a missing edge would hide unfairness, and a needless one does not.

    No background column causes another, so that changing race can never change sex or age.
    """
    edges = [pair for pair in combinations([*background, *order, target], 2) if pair[1] not in background]
    return CausalGraph([*edges, *((source, name) for name, source in (recodes or {}).items())])
