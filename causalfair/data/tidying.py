"""Tidying a column whose type a file states: decided once on all of it, and then made on any of its rows."""

from collections.abc import Collection
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from causalfair.data.cells import TextColumn
from causalfair.data.sources import Edit, with_dtype

_MANY_TEXTS = 100_000
#: A text that is not padded, is no mark for missing, and has one spelling in Unicode.
_PLAIN_TEXT = r"[0-9A-Za-z][ -~]{3,}[!-~]"


@dataclass(frozen=True)
class Tidying:
    """The edit that tidies a column, with the spellings that it merges and what else it does."""

    edit: Edit
    merged: dict[str, list[str]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    @classmethod
    def none(cls, values: pd.Series) -> "Tidying":
        return cls(partial(with_dtype, values.dtype))

    @classmethod
    def of(
        cls, values: pd.Series, missing: Collection[str], kind: str | None, decimal: str | None
    ) -> "Tidying":
        content = values.cat.categories if isinstance(values.dtype, pd.CategoricalDtype) else values
        if pd.api.types.infer_dtype(content) == "string" and values.notna().any():
            return _of_text(values, missing, kind, decimal)
        if pd.api.types.is_numeric_dtype(values) and missing:
            markers = pd.to_numeric(pd.Series(list(missing)), errors="coerce").dropna()
            return cls(partial(_without, markers, values.mask(values.isin(markers)).dtype))
        return cls.none(values)


def first_rows(codes: np.ndarray) -> np.ndarray:
    """Where each of `pd.factorize`'s codes first occurs, which is in their order."""
    codes = codes[: codes.argmax() + 1]  # no code is new after the highest
    return np.flatnonzero(np.diff(np.maximum.accumulate(codes), prepend=-1))


def _of_text(values: pd.Series, missing: Collection[str], kind: str | None, decimal: str | None) -> Tidying:
    codes, distinct = pd.factorize(values, use_na_sentinel=False)
    counts, rows, wants_numbers = np.bincount(codes), first_rows(codes), kind in ("continuous", "count")
    is_key = len(distinct) > max(_MANY_TEXTS, len(values) / 2) and values.dtype != "category"
    if few := is_key and not wants_numbers:  # nothing is merged in a key, so its plain texts need no look
        odd = ~distinct.str.fullmatch(_PLAIN_TEXT, na=False) | distinct.isin(list(missing))
        distinct, counts, rows, kind = distinct[odd], counts[odd], rows[odd], "identifier"
    texts = ["" if pd.isna(text) else text for text in distinct.tolist()]
    column = TextColumn(str(values.name), texts, (rows + 1).tolist(), missing, kind, counts)
    tidy = column.convert(decimal, None) if wants_numbers else column.as_words()
    if isinstance(values.dtype, pd.CategoricalDtype):  # the categories keep their stored order
        order = tidy.iloc[np.argsort(values.cat.codes.to_numpy()[rows], kind="stable")].dropna().unique()
        tidy = tidy.astype(pd.CategoricalDtype(order, values.cat.ordered))
    if isinstance(values.dtype, pd.StringDtype) and tidy.equals(pd.Series(distinct)):
        return Tidying(partial(with_dtype, values.dtype), column.merged, column.notes)  # tidy already
    meanings = tidy.set_axis(pd.Index(texts, dtype=object))
    meanings = meanings[~meanings.index.duplicated()]
    return Tidying(partial(_respelt if few else _looked_up, meanings), column.merged, column.notes)


def _looked_up(meanings: pd.Series, values: pd.Series) -> pd.Series:
    codes, seen = pd.factorize(values)
    places = np.append(meanings.index.get_indexer(seen.astype(object)), -1)[codes]
    tidy = meanings.array.take(places, allow_fill=True)
    return pd.Series(tidy, values.index, meanings.dtype, values.name)


def _respelt(meanings: pd.Series, values: pd.Series) -> pd.Series:
    odd = (values.isin(meanings.index) | values.isna()).to_numpy(dtype=bool)
    if not odd.any():
        return values
    tidy = values.array.copy()
    tidy[odd] = _looked_up(meanings, values[odd]).to_numpy(dtype=object)
    return pd.Series(tidy, values.index, values.dtype, values.name)


def _without(markers: pd.Series, dtype: Any, values: pd.Series) -> pd.Series:
    return with_dtype(dtype, values.mask(values.isin(markers)))
