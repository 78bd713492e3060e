"""The columns from which a protected attribute might be guessed."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from causalfair.data.columns import Column, Encoded
from causalfair.data.inference import infer_columns, require_columns
from causalfair.errors import DataError
from causalfair.names import as_names


@dataclass(frozen=True, eq=False)
class Clues:
    """Encoded features. `unread` names those that vary but cannot be encoded, such as free text."""

    rows: Encoded
    columns: dict[str, Column]
    unread: tuple[str, ...]

    @classmethod
    def of(
        cls,
        data: pd.DataFrame,
        protected: Iterable[str],
        target: str | None,
        features: str | Iterable[str] | None,
        types: Mapping[str, str] | None,
    ) -> "Clues":
        """The named features, or all but the attributes and the target.

        Twins leave dates and serial numbers alone, but a model can read them, so here they count.
        """
        require_columns(data, as_names(target), "the target")
        require_columns(data, types or {}, "named in types")
        require_columns(data, as_names(features), "a feature")
        barred = {*protected, *([target] if features is None else [])}
        names = [
            name for name in as_names(data.columns if features is None else features) if name not in barred
        ]
        if not names:
            raise DataError("There is no feature to test. Give columns besides the attribute and the target.")
        typed = infer_columns(
            data[names], {name: kind for name, kind in (types or {}).items() if name in names}
        )
        rows, columns, unread = {}, {}, []
        for name, column in typed.items():
            if not column.inert:
                rows[name], columns[name] = column.encode(data[name]), column
            elif (read := _read_inert(data[name], column)) is not None:
                rows[name], columns[name] = read
            else:
                unread.append(name)
        return cls(rows, columns, tuple(unread))


def _read_inert(values: pd.Series, column: Column) -> tuple[np.ndarray, Column] | None:
    numbers = Column(column.name, "continuous")
    if column.kind == "constant":
        return np.zeros(len(values)), numbers
    if pd.api.types.is_numeric_dtype(values):
        return numbers.encode(values), numbers
    if column.kind != "date":
        return None
    if not pd.api.types.is_timedelta64_dtype(values):
        times = pd.to_datetime(values, errors="coerce", format="mixed", utc=True)
        if times.count() < values.count():
            return None
        values = times - times.min()
    return values.dt.total_seconds().to_numpy(dtype=float, na_value=np.nan), numbers
