"""Deciding each column's type, once for the whole toolkit."""

import re
from collections.abc import Hashable, Iterable, Mapping
from typing import cast, get_args

import numpy as np
import pandas as pd

from causalfair.data.columns import INERT_KINDS, Column, Kind, plain
from causalfair.errors import DataError, suggest
from causalfair.names import values_for_a_name

_KEY_WORDS = {"id", "uuid", "guid", "index", "idx", "key", "ssn", "rowid"}
_CODE_WORDS = {"id", "code", "zip", "zipcode", "postcode"}
#: Surveys number these, and the numbers have no order.
_GROUP_WORDS = {"race", "ethnicity", "ethnic", "religion", "nationality", "caste", "gender", "sex"}
_PERSONAL_NAMES = {"name", "fullname", "firstname", "lastname", "givenname", "familyname", "surname", "email"}
_NUMBER_KINDS = {"integer", "floating", "mixed-integer-float", "decimal"}
_DATE_KINDS = {"datetime64", "datetime", "date", "time", "timedelta64", "timedelta", "period"}
_MOST_ORDERED_VALUES = 12
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_WRITTEN_DATE = re.compile(
    rf"(?:\d{{4}}([-/.])\d\d?\1\d\d?|\d\d?([-/.])\d\d?\2\d{{4}}|\d\d?/\d\d?/\d\d"
    rf"|\d\d?[- ]{_MONTH}[- ]\d{{2,4}}|{_MONTH} \d\d?,? \d{{4}})(?:[ T]\d\d?:\d\d.*)?",
    re.IGNORECASE,
)


def require_columns(data: pd.DataFrame, names: Iterable[str], role: str = "") -> None:
    """Raise for the first name that is not a column. `role` says where the name came from."""
    for name in names:
        source = f" ({role})" if role else ""
        if not isinstance(name, Hashable):
            raise values_for_a_name(source)
        if name not in data.columns:
            raise DataError(f"The data have no column {name!r}{source}. {suggest(name, data.columns)}")


def name_words(name: str) -> list[str]:
    """The lower-case words of a column name in any style: `birthCountry`, `birth-country`."""
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def names_a_code(name: str) -> bool:
    """Whether a column's name says that its numbers are labels, as in `zip` or `customer_id`."""
    return not ((_KEY_WORDS | _CODE_WORDS) - {"index"}).isdisjoint(name_words(name)[-1:])


def infer_columns(data: pd.DataFrame, types: Mapping[str, str] | None = None) -> dict[str, Column]:
    """Type every column. `types` overrides the kind of the columns that it names, or gives their `Column`."""
    types = types or {}
    require_columns(data, types, "named in types")
    return {name: infer_column(data[name], types.get(name)) for name in data.columns}


def infer_column(values: pd.Series, kind: str | Column | None = None) -> Column:
    if isinstance(kind, Column):  # decided already, on a whole table of which these may be some rows
        return kind
    name = str(values.name)
    if kind is not None and kind not in get_args(Kind):
        raise DataError(f"Column {name!r} cannot have the type {kind!r}. {suggest(kind, get_args(Kind))}")
    if kind in INERT_KINDS:
        return Column(name, cast(Kind, kind))
    if kind in (None, "continuous") and _plainly_continuous(values):
        return Column(name, "continuous")
    try:
        codes, distinct = pd.factorize(values)
    except TypeError:  # lists and other cells that cannot be compared
        return Column(name, "text")
    counts = np.bincount(codes[codes >= 0], minlength=len(distinct))
    content = "categorical" if isinstance(values.dtype, pd.CategoricalDtype) else _content(distinct)
    chosen = cast(Kind, kind or _choose_kind(values, distinct, int(counts.sum()), content))
    if chosen in INERT_KINDS:
        return Column(name, chosen)
    if chosen == "ordered" and content == "categorical":
        return Column(name, chosen, tuple(map(plain, values.cat.categories)))
    if chosen in ("binary", "nominal"):
        if chosen == "binary" and len(distinct) > 2:
            raise DataError(
                f"Column {name!r} has {len(distinct)} values, so it is not binary. Use 'nominal'."
            )
        # Most frequent first: the codes then do not depend on what the categories are called.
        return Column(name, chosen, tuple(plain(distinct[i]) for i in np.argsort(-counts, kind="stable")))
    if chosen == "ordered" and content not in _NUMBER_KINDS | {"boolean"}:
        raise DataError(
            f"The order of the values of {name!r} is unknown. "
            "Make it a pd.Categorical with ordered=True, or number its levels."
        )
    return Column(name, chosen)


def _plainly_continuous(values: pd.Series) -> bool:
    """Whether the first rows settle it, which saves finding the distinct values of millions."""
    if values.dtype.kind != "f":
        return False
    first = np.unique(values.iloc[:1000].dropna().to_numpy(dtype=float))
    return len(first) > _MOST_ORDERED_VALUES and bool((first != first.round()).any())


def _content(distinct: pd.Index) -> str:
    return str(pd.api.types.infer_dtype(distinct))


def _choose_kind(values: pd.Series, distinct: pd.Index, present: int, content: str) -> Kind:
    if len(distinct) == 0 or (len(distinct) == 1 and present == len(values)):
        return "constant"
    if content in _DATE_KINDS or (content == "string" and all(map(_WRITTEN_DATE.fullmatch, distinct[:200]))):
        return "date"
    if len(distinct) <= 2:
        return "binary"
    if content == "categorical" and values.cat.ordered:
        return "ordered"
    words = name_words(str(values.name)) or [""]
    share = len(distinct) / present
    # A body_mass_index has fractions, and a key has none.
    measured = content in _NUMBER_KINDS and bool((distinct.to_numpy(dtype=float).round() != distinct).any())
    named_as_key = words[-1] in _KEY_WORDS or words[0] == "unnamed"
    if named_as_key and not measured and (share > 0.5 or len(distinct) > 1000):
        return "identifier"
    if content in _NUMBER_KINDS:
        return _kind_of_numbers(distinct.to_numpy(dtype=float), words, share)
    sample = [str(value) for value in distinct[:200]]
    words_per_value = np.mean([len(value.split()) for value in sample])
    if present >= 20 and share > 0.5:
        return "text" if words_per_value > 3 else "identifier"
    if len(distinct) > 20 and "".join(words) in _PERSONAL_NAMES:
        return "identifier"
    return "text" if len(distinct) > 50 and words_per_value > 6 else "nominal"


def _kind_of_numbers(distinct: np.ndarray, words: list[str], share: float) -> Kind:
    whole = bool((distinct == np.round(distinct)).all())
    if whole and share == 1 and len(distinct) >= 20 and np.ptp(distinct) == len(distinct) - 1:
        return "identifier"  # a row number
    if whole and words[-1] in _CODE_WORDS:
        return "identifier" if share > 0.5 else "nominal"
    if whole and words[-1] in _GROUP_WORDS and share <= 0.5:
        return "nominal"
    if whole and distinct.min() >= 0 and (distinct.min() == 0 or len(distinct) > _MOST_ORDERED_VALUES):
        return "count"
    return "ordered" if len(distinct) <= _MOST_ORDERED_VALUES and share <= 0.5 else "continuous"
