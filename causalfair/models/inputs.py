"""Handing a model its own columns, and checking the shape of what comes back."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from causalfair.errors import ModelError, listed, suggest
from causalfair.models.base import Categories, Model, blaming_the_model
from causalfair.models.spelling import Spelling, match_spelling

_TRIAL_ROWS = 500


@dataclass(frozen=True)
class Inputs:
    """The columns that a model gets, in its order and spelling, with their dtypes in the data."""

    dtypes: dict[str, Any]
    categories: Categories
    spellings: dict[str, Spelling]

    @classmethod
    def of(cls, model: Model, data: pd.DataFrame, target: str | None) -> "Inputs":
        names = _unnamed(model, data, target) if model.features is None else _named(model, data, target)
        categories = model.categories(data[names])
        spellings = {name: match_spelling(data[name], trained) for name, trained in categories.items()}
        return cls({name: data[name].dtype for name in names}, categories, spellings)

    def select(self, frame: pd.DataFrame) -> pd.DataFrame:
        """A private copy, with rows numbered from 0 so that a reordered answer can be put back."""
        if missing := [name for name in self.dtypes if name not in frame.columns]:
            raise ModelError(f"The rows to score lack {listed(missing)}. Keep all of the data's columns.")
        inputs = frame[list(self.dtypes)].copy()
        inputs.index = pd.RangeIndex(len(inputs))
        for name, dtype in self.dtypes.items():
            if inputs[name].dtype != dtype or isinstance(dtype, pd.CategoricalDtype):
                inputs[name] = cast_without_loss(inputs[name], dtype)
            if name in self.spellings and self.spellings[name].changes:
                inputs[name] = self.spellings[name].apply(inputs[name])
        return inputs


def as_numbers(values: pd.Series) -> np.ndarray:
    """A column for a model that takes numbers only."""
    try:
        return pd.to_numeric(values).to_numpy(dtype=float, na_value=np.nan)
    except (TypeError, ValueError):
        raise ModelError(
            f"The model takes {values.name!r} as numbers, not {listed(values.dropna().unique(), 3)}. "
            "Encode the column as it was in training, or give a Pipeline or a function that does."
        ) from None


def cast_without_loss(values: pd.Series, dtype: Any) -> pd.Series:
    """`values` as `dtype`, unless that would change one of them."""
    if isinstance(dtype, pd.CategoricalDtype):
        values = values.astype("category")
        new = values.cat.categories.difference(dtype.categories, sort=False)
        return values.cat.set_categories(
            [*dtype.categories, *new] if len(new) else dtype.categories, dtype.ordered
        )
    with suppress(TypeError, ValueError, OverflowError), np.errstate(invalid="ignore"):
        cast, present = values.astype(dtype), values.notna()
        rounding_only = pd.api.types.is_float_dtype(dtype) and pd.api.types.is_float_dtype(values)
        if cast.notna().equals(present) and (rounding_only or (cast[present] == values[present]).all()):
            return cast
    return values


def _named(model: Model, data: pd.DataFrame, target: str | None) -> list[str]:
    stored_as = {model.rewrite(name): name for name in data.columns}
    names = [name if name in data.columns else stored_as.get(name, name) for name in model.features or ()]
    if missing := [name for name in names if name not in data.columns]:
        raise ModelError(
            f"The model reads {listed(missing)}, which the data lack. {suggest(missing[0], data.columns)} "
            "Add or rename the columns; if they are derived, such as one-hot columns, give a Pipeline or "
            "a function that derives them."
        )
    if target in names:
        raise ModelError(
            f"The model reads the target {target!r} as an input. Train it without that column, "
            "or name another target."
        )
    return names


def _unnamed(model: Model, data: pd.DataFrame, target: str | None) -> list[str]:
    names = [name for name in data.columns if name != target]
    if model.width not in (None, len(names)):
        raise ModelError(
            f"The model was fitted on {model.width} columns without names, and the data have {len(names)} "
            f"besides the target: {listed(names)}. Name its inputs in order, with "
            "cf.load_model(model, features=[...]) or --features."
        )
    return names


def trial_rows(data: pd.DataFrame) -> pd.DataFrame:
    """A few rows from all over the table, on which to see how a model answers."""
    # Rows with gaps may be the very ones that the caller will set aside.
    complete = data[data.notna().all(axis=1).to_numpy()]
    rows = complete if len(complete) >= len(data) / 2 else data
    return rows.sample(_TRIAL_ROWS, random_state=0) if len(rows) > _TRIAL_ROWS else rows


def ask(model: Model, inputs: Inputs, frame: pd.DataFrame) -> pd.DataFrame:
    """The model's answers as a table, a row for each row of `frame` and in the same order."""

    def send(rows: pd.DataFrame) -> pd.DataFrame:
        count = len(rows)
        cure = "Check that it can score these rows as they are; any encoding or imputing must be part of it."
        with blaming_the_model(f"The model, {model.description}, failed on {count:,} rows", cure):
            answers = model.answer(rows, inputs.categories)
        return as_answers(answers, count)

    rows = inputs.select(frame)
    return send(rows) if model.meter is None else model.meter.ask(rows, send)


def as_answers(answers: Any, count: int) -> pd.DataFrame:
    cure = "It must return one score for each row."
    with blaming_the_model("The model's answer is not an array", cure):
        if not isinstance(answers, pd.Series | pd.DataFrame):
            answers = answers.detach().cpu() if hasattr(answers, "detach") else answers  # a torch tensor
            answers = np.asarray(answers)
    if answers.ndim not in (1, 2) or len(answers) != count or answers.size == 0:
        what = (
            f"an array of shape {answers.shape}" if answers.ndim else f"one {type(answers.item()).__name__}"
        )
        raise ModelError(f"The model returned {what} for {count:,} rows. {cure}")
    table = pd.DataFrame(answers).infer_objects()
    if pd.api.types.is_integer_dtype(table.index) and table.index.sort_values().equals(pd.RangeIndex(count)):
        table = table.sort_index()
    return table.reset_index(drop=True)
