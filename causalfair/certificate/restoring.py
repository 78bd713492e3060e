"""Giving a table back the last digits that it lost in a file."""

from collections.abc import Iterator, Mapping
from dataclasses import fields, is_dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from causalfair.data.sources import Rows
from causalfair.scm import SCM

_NOISE = 1e-12
#: Where the stored SCM keeps values that it compares cells with.
_VALUE_FIELDS = {
    ("Marginal", "values"),
    ("Lookup", "keys"),
    ("Lookup", "values"),
    ("Factor", "points"),
    ("Hurdle", "floor"),
}


def as_certified(data: Rows, fingerprint: Mapping[str, Any], scm: SCM) -> Rows:
    """Data that match the fingerprint, as near as can be to the table that was audited.

    A mechanism knows a point mass by its exact value. If a file turns 0.30000000000000004 into 0.3, the
    people who have it get other twins, so each number goes back to the one in the SCM that it all but equals.
    """
    known = np.unique(np.concatenate([[0.0], *_numbers_in(scm.equations_)]))
    known = known[np.isfinite(known)]
    columns = {column["name"]: column for column in fingerprint["columns"]}
    edits = {n: partial(_restored, known, each["float32"]) for n, each in columns.items() if "scale" in each}
    return data.select(columns).edited(edits)


def _restored(known: np.ndarray, single: bool, values: pd.Series) -> pd.Series:
    if values.dtype != np.float64:
        return values
    if single:
        return values.astype(np.float32)
    return pd.Series(_snapped(values.to_numpy(), known), values.index, name=values.name)


def _snapped(numbers: np.ndarray, known: np.ndarray) -> np.ndarray:
    after = np.searchsorted(known, numbers).clip(max=len(known) - 1)
    below, above = known[(after - 1).clip(0)], known[after]
    nearest = np.where(numbers - below < above - numbers, below, above)
    return np.where(np.isclose(numbers, nearest, rtol=_NOISE, atol=0), nearest, numbers)


def _numbers_in(part: Any) -> Iterator[np.ndarray]:
    """The values of columns that the mechanisms hold."""
    if isinstance(part, dict | tuple):
        for item in part.values() if isinstance(part, dict) else part:
            yield from _numbers_in(item)
    elif is_dataclass(part):
        for field in fields(part):
            item = getattr(part, field.name)
            if (type(part).__name__, field.name) in _VALUE_FIELDS:
                yield np.ravel(item).astype(float)
            else:
                yield from _numbers_in(item)
