"""A protected column as group codes, and the other per-row inputs that users give by name or as arrays."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from causalfair.data.columns import Column, match_value, plain
from causalfair.data.inference import as_names, infer_column, require_columns
from causalfair.errors import DataError, listed, suggest

_MOST_NUMBERED_GROUPS = 12
_MOST_GROUPS = 300

Cuts = Mapping[str, Sequence[float] | float]


class Categories(NamedTuple):
    """Each row's place in `labels`, or -1 where its group is unknown."""

    codes: np.ndarray
    labels: Sequence[Any]

    def crossed(self, other: "Categories") -> "Categories":
        """The combinations that occur. A row unknown in either is unknown."""
        known = (self.codes >= 0) & (other.codes >= 0)
        codes, width = np.full(len(known), -1), len(other.labels)
        codes[known], seen = pd.factorize(self.codes[known] * width + other.codes[known], sort=True)
        return Categories(codes, [f"{self.labels[c // width]} × {other.labels[c % width]}" for c in seen])

    def sizes(self) -> np.ndarray:
        return np.bincount(self.codes[self.codes >= 0], minlength=len(self.labels))

    def code_of(self, label: Any, attribute: str) -> int:
        return list(self.labels).index(match_value(label, list(self.labels), attribute))


def protected_categories(
    data: pd.DataFrame, protected: str | Sequence[str], cuts: Cuts | None = None
) -> dict[str, Categories]:
    """The groups of each attribute. A numeric one is split at its `cuts`, or else at its median."""
    names, cuts = as_names(protected), cuts or {}
    if not names:
        raise DataError(f"Name a protected attribute. The columns are {listed(data.columns, 40)}.")
    require_columns(data, names, "a protected attribute")
    if not isinstance(cuts, Mapping):
        raise DataError(f"cuts maps a column to its cut points, as in cuts={{{names[0]!r}: [25, 60]}}.")
    for name in cuts:
        if name not in names:
            raise DataError(f"cuts names {name!r}, which is not protected here. {suggest(name, names)}")
    return {name: _categories(data[name], cuts.get(name)) for name in names}


def _categories(values: pd.Series, cuts: Sequence[float] | float | None) -> Categories:
    name = str(values.name)
    measured = pd.api.types.is_numeric_dtype(values) and infer_column(values).kind != "nominal"
    if cuts is not None or (measured and values.nunique() > _MOST_NUMBERED_GROUPS):
        found = _bands(Column(name, "continuous").encode(values), cuts)
    else:
        codes, seen = pd.factorize(values)
        labels = [plain(value) for value in seen]
        sizes = np.bincount(codes[codes >= 0])
        order = sorted(range(len(labels)), key=lambda code: (-sizes[code], str(labels[code])))
        found = Categories(
            np.append(np.argsort(order), -1)[codes].astype(np.intp), [labels[c] for c in order]
        )
    if np.count_nonzero(found.sizes()) < 2:
        raise DataError(f"{name!r} has fewer than two groups, so there is nothing to compare. Name another.")
    if len(found.labels) > _MOST_GROUPS:
        raise DataError(
            f"{name!r} has {len(found.labels):,} values, too many to be groups. Merge them first."
        )
    return found


def _bands(numbers: np.ndarray, cuts: Sequence[float] | float | None) -> Categories:
    if cuts is None:
        above_least = numbers[numbers > np.nanmin(numbers)]
        cuts = max(float(np.nanmedian(numbers)), above_least.min())
    edges = np.unique(np.asarray(cuts, dtype=float))
    if not len(edges) or not np.isfinite(edges).all():
        raise DataError(f"Cut points must be one or more finite numbers, not {cuts}.")
    shown = [f"{edge:.10g}" for edge in edges]
    inner = [f"{shown[i]} to under {shown[i + 1]}" for i in range(len(shown) - 1)]
    codes = np.where(np.isnan(numbers), -1, np.searchsorted(edges, numbers, "right"))
    return Categories(codes, [f"under {shown[0]}", *inner, f"{shown[-1]} or more"])


def per_row(data: pd.DataFrame, given: Any, role: str) -> pd.Series:
    """The column that `given` names, or `given` itself if it holds a value for each row."""
    if isinstance(given, str):
        require_columns(data, [given], f"the {role}")
        return data[given]
    if np.shape(given) != (len(data),):
        raise DataError(
            f"{role} must name a column, or hold one value for each of the {len(data):,} rows; its shape is "
            f"{np.shape(given)}. Of predict_proba, pass the favourable outcome's column."
        )
    if not isinstance(given, pd.Series):
        return pd.Series(np.asarray(given), data.index, name=role)
    if not given.index.equals(data.index):
        raise DataError(
            f"The index of {role} is not that of the data. Align them, or pass .to_numpy() to go by position."
        )
    return given.rename(role if given.name is None else str(given.name))
