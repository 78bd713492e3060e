"""Any table that a caller passes, as a DataFrame."""

import os
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from causalfair.data.limits import check_columns
from causalfair.errors import DataError, import_extra, listed


def as_frame(data: Any, names: Iterable[str] | None = None) -> pd.DataFrame:
    """The caller's table as a DataFrame with rows and with distinct text names. It is never modified.

    It may be a pandas or polars frame, an Arrow table, what `read_table` or `datasets.load` returns, a
    structured NumPy array, or a plain array with `names` for its columns.
    """
    if not isinstance(data, pd.DataFrame):
        data = _to_pandas(data, None if names is None else list(names))
    check_columns(data.shape[1])
    if unnamed := [name for name in data.columns if not isinstance(name, str)]:
        raise DataError(f"Column names must be text, unlike {listed(unnamed)}. Use data.rename(columns=str).")
    if data.columns.has_duplicates:
        repeated = data.columns[data.columns.duplicated()].unique()
        raise DataError(f"More than one column is named {listed(repeated)}. Rename or drop the repeats.")
    if data.empty:
        raise DataError("The table is empty. Pass one with a row for each person.")
    return data


def _to_pandas(data: Any, names: list[str] | None) -> pd.DataFrame:
    if isinstance(data, np.ndarray):
        return _from_array(data, names)
    if type(data).__module__.partition(".")[0] in ("polars", "pyarrow") and hasattr(type(data), "schema"):
        import_extra("pyarrow", "parquet")  # polars converts through Arrow
        return (data.collect() if hasattr(data, "collect") else data).to_pandas()
    if is_dask_frame(data):
        return data.compute()
    if isinstance(rows := getattr(data, "data", data), pd.DataFrame):
        return rows
    if hasattr(rows, "map_chunks"):  # a streamed table
        return rows.load()
    cure = (
        "Read the file with cf.read_table." if isinstance(data, str | os.PathLike) else "Convert it to one."
    )
    if callable(data) or hasattr(data, "predict"):
        cure = "The model comes first, then the data."
    raise DataError(f"Expected a pandas or polars DataFrame, not {type(data).__name__}. {cure}")


def is_dask_frame(data: Any) -> bool:
    return type(data).__module__.partition(".")[0] in ("dask", "dask_expr") and hasattr(type(data), "columns")


def _from_array(array: np.ndarray, names: list[str] | None) -> pd.DataFrame:
    if array.dtype.names and array.ndim == 1:
        texts = [name for name in array.dtype.names if array.dtype[name].kind == "S"]
        return pd.DataFrame(array).assign(**{name: np.char.decode(array[name], "utf-8") for name in texts})
    if array.ndim != 2 or names is None or len(names) != array.shape[1]:
        raise DataError(
            f"An array (here of shape {array.shape}) needs a row for each person and a name for each column. "
            "Pass pd.DataFrame(array, columns=[...]), or a structured array."
        )
    return pd.DataFrame(array, columns=names).infer_objects()
