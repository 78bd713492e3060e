"""A column's type, and its encoding as numbers."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from causalfair.errors import DataError, suggest

Kind = Literal[
    "continuous", "count", "ordered", "binary", "nominal", "constant", "identifier", "text", "date"
]

#: Kinds that are never modelled: twins keep them as they are.
INERT_KINDS = ("constant", "identifier", "text", "date")

#: The code of a category that was not there when the column was typed.
UNSEEN = -1.0

#: Rows as one float array per column: numbers as they are, categories as codes, NaN for missing.
Encoded = dict[str, np.ndarray]


@dataclass(frozen=True)
class Column:
    """What a column holds.

    `levels` lists the categories of a binary, nominal or ordered column, in the order of their codes.
    It is empty for a column of numbers.
    """

    name: str
    kind: Kind
    levels: tuple[Any, ...] = ()

    @property
    def inert(self) -> bool:
        return self.kind in INERT_KINDS

    @property
    def unordered(self) -> bool:
        return self.kind in ("binary", "nominal")

    def encode(self, values: pd.Series) -> np.ndarray:
        if self.levels:
            codes, seen = pd.factorize(values)
            known = {level: float(code) for code, level in enumerate(self.levels)}
            return np.array([*(known.get(plain(value), UNSEEN) for value in seen), np.nan])[codes]
        try:
            numbers = pd.to_numeric(values).to_numpy(dtype=float, na_value=np.nan)
        except (TypeError, ValueError) as error:
            raise DataError(
                f"Column {self.name!r} should hold numbers ({error}). Correct the value or make it missing."
            ) from error
        if np.isinf(numbers).any():
            raise DataError(f"Column {self.name!r} holds an infinite value. Correct it or make it missing.")
        return numbers

    def encode_value(self, value: Any) -> float:
        """The code of one value that a user typed, or an error that lists the close ones."""
        if not self.levels:
            return float(self.encode(pd.Series([value], dtype=object))[0])
        return float(self.levels.index(match_value(value, self.levels, self.name)))

    def decode(self, codes: np.ndarray, like: pd.Series) -> pd.Series:
        """`like` with its dtype and index, changed only in the rows where `codes` differ from its own."""
        changed = differs(codes, self.encode(like))
        if not changed.any():
            return like
        new = codes[changed]
        if not self.levels:
            return replace_rows(like, changed, new)
        places = np.nan_to_num(new, nan=-1).astype(int)
        if isinstance(like.dtype, pd.StringDtype):  # quicker than by way of Python's strings
            values = like.array.copy()
            values[changed] = pd.array(self.levels, dtype=like.dtype).take(places, allow_fill=True)
            return pd.Series(values, like.index, name=like.name)
        return replace_rows(like, changed, np.array([*self.levels, None], dtype=object)[places])

    def to_dict(self) -> dict[str, Any]:
        return {"name": self.name, "kind": self.kind, "levels": list(self.levels)}

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> "Column":
        return cls(stored["name"], stored["kind"], tuple(stored["levels"]))


def encode(data: pd.DataFrame, columns: Mapping[str, Column]) -> Encoded:
    """Encode every column that can be modelled."""
    return {name: column.encode(data[name]) for name, column in columns.items() if not column.inert}


def take(rows: Encoded, positions: np.ndarray | slice) -> Encoded:
    return {name: values[positions] for name, values in rows.items()}


def differs(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Where two encoded columns differ; missing equals missing."""
    return (a != b) & ~(np.isnan(a) & np.isnan(b))


def plain(value: Any) -> Any:
    """A value as JSON can hold it. Other objects, such as the intervals of `pd.cut`, go by their text."""
    value = value.item() if isinstance(value, np.generic) else value
    return value if value is None or isinstance(value, str | int | float) else str(value)


def match_value(value: Any, choices: tuple[Any, ...] | list[Any], column: str) -> Any:
    """The choice that `value` names. Text may name a number or a boolean, as on a command line."""
    value = plain(value)
    for choice in choices:
        if choice == value:
            return choice
    for choice in choices:
        whole = isinstance(choice, float) and choice.is_integer()
        if str(value) in (str(choice), str(int(choice)) if whole else str(choice)):
            return choice
        if isinstance(choice, bool) and str(value).lower() == str(choice).lower():
            return choice
    raise DataError(f"Column {column!r} has no value {value!r}. {suggest(value, choices)}")


def replace_rows(like: pd.Series, where: np.ndarray, new: np.ndarray) -> pd.Series:
    """A copy of `like` with `new` in the rows `where`. The dtype widens only if it cannot hold them."""
    dtype = like.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        own = {plain(category): category for category in dtype.categories}
        codes, seen = pd.factorize(new)
        like = like.cat.add_categories([value for value in seen if value not in own])
        positions = like.cat.categories.get_indexer([own.get(value, value) for value in seen])
        all_codes = like.cat.codes.to_numpy(copy=True)
        all_codes[where] = np.append(positions, -1)[codes]
        return pd.Series(pd.Categorical.from_codes(all_codes, dtype=like.dtype), like.index, name=like.name)
    missing = pd.isna(new)
    if pd.api.types.is_integer_dtype(dtype) and not isinstance(dtype, pd.CategoricalDtype):
        numbers = new[~missing].astype(float)
        limits = np.iinfo(getattr(dtype, "numpy_dtype", dtype))
        fits = ((numbers % 1 == 0) & (numbers >= limits.min) & (numbers <= limits.max)).all()
        if not fits or (missing.any() and isinstance(dtype, np.dtype)):
            like = like.astype(float)
    elif dtype == np.dtype(bool) and missing.any():
        like = like.astype(object)
    elif dtype == np.dtype(object) and missing.any():
        # Encoders tell None from NaN, so a twin is missing in the way that the column is.
        new = np.where(missing, next(iter(like[like.isna()]), np.nan), new)
    values = like.array.copy()
    values[where] = pd.array(new, dtype=like.dtype)
    return pd.Series(values, like.index, dtype=like.dtype, name=like.name)
