"""A protected column as group codes, and the other per-row inputs that users give by name or as arrays."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from causalfair.data.columns import match_value
from causalfair.data.inference import infer_column, require_columns
from causalfair.errors import DataError, listed, suggest
from causalfair.interventions.groups import split_attribute
from causalfair.names import as_names

Cuts = Mapping[str, Sequence[float] | float] | Sequence[float] | float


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
    data: pd.DataFrame,
    protected: str | Sequence[str],
    cuts: Cuts | None = None,
    types: Mapping[str, str] | None = None,
) -> dict[str, Categories]:
    """The groups of each attribute, as an audit forms them."""
    names, cuts = as_names(protected), {} if cuts is None else cuts
    if not names:
        raise DataError(f"Name a protected attribute. The columns are {listed(data.columns, 40)}.")
    require_columns(data, names, "a protected attribute")
    if not isinstance(cuts, Mapping):
        if len(names) > 1:
            raise DataError("Say which attribute cuts is for, as in cuts={'age': [25, 60]}.")
        cuts = {names[0]: cuts}
    for name in cuts:
        if name not in names:
            raise DataError(f"cuts names {name!r}, which is not protected here. {suggest(name, names)}")
    return {name: _categories(data[name], cuts.get(name), (types or {}).get(name)) for name in names}


def _categories(values: pd.Series, cuts: Sequence[float] | float | None, kind: str | None) -> Categories:
    column = infer_column(values, kind)
    if column.inert:  # the user says that it holds groups, however few rows each has
        column = infer_column(values, "continuous" if pd.api.types.is_numeric_dtype(values) else "nominal")
    if column.unordered and cuts is not None and pd.api.types.is_numeric_dtype(values):
        column = infer_column(values, "continuous")
    encoded = column.encode(values)
    split = split_attribute(column, encoded, None if cuts is None else np.atleast_1d(cuts).tolist(), None)
    return Categories(split.codes(encoded), split.labels)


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
