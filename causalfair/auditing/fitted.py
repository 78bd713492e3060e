"""The rows of a table that the SCM is fitted on."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from causalfair.auditing.settings import Settings
from causalfair.data.columns import Column, Encoded, encode, take
from causalfair.data.sources import Rows
from causalfair.scm.fitting import fitting_order

_MOST_RARE_ROWS = 1000  # a hundredth of the sample, which they barely bend


@dataclass(frozen=True, eq=False)
class Fitted:
    """`positions` and their encoded `rows` are in `fitting_order`; `frame` has them in the table's order."""

    positions: np.ndarray
    rows: Encoded
    frame: pd.DataFrame

    @classmethod
    def of(
        cls, data: Rows, attributes: Encoded, columns: Mapping[str, Column], settings: Settings
    ) -> "Fitted":
        """A sample that keeps the small groups whole, and has a row for each category that it would miss.

        Without that row, a twin who leaves the category would keep it in a column that restates it.
        """
        order = fitting_order(attributes, columns, settings.protected, settings.random_state)
        if len(order) < len(data) and (coded := [name for name, column in columns.items() if column.levels]):
            found = data.map_columns(partial(_missed, columns, order[: -_room(order)]), coded).values()
            rare = np.array(list(dict.fromkeys(np.concatenate(sorted(found, key=len)).tolist())), dtype=int)
            rare = rare[: _room(order)]
            order = np.concatenate([order[~np.isin(order, rare)][: len(order) - len(rare)], rare])
        frame = data.take(in_table := np.sort(order))
        return cls(order, take(encode(frame, columns), np.searchsorted(in_table, order)), frame)


def _room(order: np.ndarray) -> int:
    return min(_MOST_RARE_ROWS, len(order) // 20)


def _missed(columns: Mapping[str, Column], sampled: np.ndarray, values: pd.Series) -> np.ndarray:
    """The first row of each category that no sampled row has."""
    codes = columns[str(values.name)].encode(values)
    rows = np.flatnonzero(~np.isin(codes, np.unique(codes[sampled])) & ~np.isnan(codes))
    return rows[np.unique(codes[rows], return_index=True)[1]]
