"""Finding columns that give the target away."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from causalfair.data.columns import Column
from causalfair.data.inference import infer_column

_MOST_ROWS = 20_000
_FEWEST_ROWS = 30
_ROWS_PER_BIN = 10

#: The share of the target's variation that one column must explain. In COMPAS, the follow-up column
#: `is_recid` explains 0.88; in the Student set an honest earlier grade explains up to 0.71.
_LEAK = 0.8

#: The same for a numeric target, which an honest predictor (last year's salary) can follow more closely.
_NUMERIC_LEAK = 0.98


def leaking_columns(data: pd.DataFrame, target: str, columns: Iterable[str]) -> list[str]:
    """The `columns` that alone all but determine the target, by their values or by being missing.

    Such a column was usually recorded after the outcome, or computed from it. Each row is predicted from the
    other rows with its value, so identifiers are not reported.

    Examples
    --------
    >>> data = pd.DataFrame({"hired": [0, 1] * 20, "start_day": [None, 5] * 20, "age": [30, 30, 41, 41] * 10})
    >>> leaking_columns(data, "hired", ["start_day", "age"])
    ['start_day']
    """
    known = np.flatnonzero(data[target].notna())
    if len(known) < _FEWEST_ROWS:
        return []
    rows = data.take(np.sort(np.random.default_rng(0).permutation(known)[:_MOST_ROWS]))
    if rows[target].nunique() < 2:
        return []
    numeric = pd.api.types.is_numeric_dtype(rows[target]) and rows[target].nunique() > 2
    if numeric:
        outcome = rows[target].rank().to_numpy(dtype=float)[:, None]
    else:
        classes = Column(target, "nominal", infer_column(rows[target], "nominal").levels).encode(rows[target])
        outcome = (classes[:, None] == np.arange(min(classes.max() + 1, 20))).astype(float)
    bar = _NUMERIC_LEAK if numeric else _LEAK
    return [name for name in columns if name != target and _explained(rows[name], outcome) >= bar]


def _explained(values: pd.Series, outcome: np.ndarray) -> float:
    """The leave-one-out R² of predicting the outcome by its mean among rows with a like value."""
    centred = outcome - outcome.mean(axis=0)
    bins = _bins(values)
    others = np.bincount(bins)[bins] - 1
    sums = np.column_stack([np.bincount(bins, column)[bins] for column in centred.T])
    predicted = (sums - centred) / np.maximum(others, 1)[:, None]
    return float(1 - ((centred - predicted) ** 2).sum() / (centred**2).sum())


def _bins(values: pd.Series) -> np.ndarray:
    """A code for each row; numbers are cut by rank, and missing has the code 0."""
    if pd.api.types.is_numeric_dtype(values) and values.nunique() > values.count() / _ROWS_PER_BIN:
        width = min(_ROWS_PER_BIN, max(3, len(values) // 40))
        values = (values.astype(float).rank(method="min") - 1) // width
    try:
        return pd.factorize(values)[0] + 1
    except TypeError:  # lists and other cells that cannot be compared
        return np.zeros(len(values), int)
