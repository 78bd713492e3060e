"""Checking the data's categories against those that a model was trained on.

An encoder that ignores unknown categories reads "Male" as nothing if it was trained on " Male", and
the model would then look blind to sex.
"""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from causalfair.data.columns import plain
from causalfair.errors import ModelError, listed

#: What files write for a missing value, and a model may have learnt as a category.
_GAP_MARKS = {"?", ""}
#: What pandas reads as missing, so that a model may have learnt it as missing.
_GAP_WORDS = {"na", "n/a", "nan", "none", "null"}
#: With more categories than this (names, say), new rows may well share none with the training rows.
_MOST_FIXED_CATEGORIES = 50


@dataclass(frozen=True)
class Spelling:
    """How one column's values are written for the model. The key `None` stands for a missing value."""

    changes: dict[Any, Any]
    notes: tuple[str, ...]

    def apply(self, values: pd.Series) -> pd.Series:
        if not self.changes:
            return values
        codes, seen = pd.factorize(values)
        spelt = [*(self.changes.get(plain(value), value) for value in seen), self.changes.get(None, np.nan)]
        return pd.Series(np.array(spelt, dtype=object)[codes], values.index, dtype=object)


def match_spelling(values: pd.Series, trained: tuple[Any, ...]) -> Spelling:
    known = {plain(category) for category in trained if not pd.isna(category)}
    alike = defaultdict(list)
    for category in known:
        alike[fold(category)].append(category)
    present = [plain(value) for value in values.dropna().unique()]
    strange = [value for value in present if value not in known]
    changes = {value: alike[fold(value)][0] for value in strange if len(alike[fold(value)]) == 1}
    if any(map(pd.isna, trained)):
        changes |= {value: np.nan for value in strange if value not in changes and fold(value) in _GAP_WORDS}
    unknown = [value for value in strange if value not in changes]
    if len(unknown) == len(present) > 0 and 0 < len(known) <= _MOST_FIXED_CATEGORIES:
        raise ModelError(
            f"The model knows {values.name!r} as {listed(sorted(known, key=str), most=5)}, but the data have "
            f"{listed(present, most=5)}. Recode the column as it was in training."
        )
    marks = [category for category in known if fold(category) in _GAP_MARKS and category not in present]
    if len(marks) == 1 and values.isna().any() and not any(map(pd.isna, trained)):
        changes[None] = marks[0]
    notes = []
    if changes:
        old, new = next(iter(changes.items()))
        example = f"{new!r} for {'a missing value' if old is None else repr(old)}"
        notes.append(f"The model was given {values.name} in the spelling that it was trained on: {example}.")
    if unknown:
        notes.append(
            f"The model was not trained on these values of {values.name}: {listed(unknown, most=5)}."
        )
    return Spelling(changes, tuple(notes))


def fold(value: Any) -> str:
    """A value without what files change in passing: padding, case, and 1.0 for 1."""
    whole = isinstance(value, float) and value.is_integer()
    return " ".join(str(int(value) if whole else value).split()).casefold()
