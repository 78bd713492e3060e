"""Writing a table: whole or not at all, never over an input, and never with a formula in it."""

import math
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from causalfair.data.columns import plain
from causalfair.data.frames import as_frame
from causalfair.data.grids import FORMULA
from causalfair.errors import DataError, import_extra, listed
from causalfair.files import PathLike, protect_inputs, replacing

_EXCEL_ROWS = 1_048_575  # below the header
_EXCEL_CHARACTERS = 32_767


def write_table(data: Any, path: PathLike, *, inputs: Iterable[PathLike | None] = ()) -> None:
    """Write a table as .csv, .tsv (either may end in .gz), .xlsx or .parquet, without its index.

    In CSV and TSV, text that a spreadsheet would run as a formula gets an apostrophe before it, which
    `read_table` takes off again. Excel and Parquet files hold it unchanged, as text.

    Parameters
    ----------
    data : DataFrame or Table
        The rows.
    path : path
        The file. It appears only once it is complete.
    inputs : list of paths
        Files that must not be replaced. The file that a `Table` came from is always one.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> path = pathlib.Path(tempfile.mkdtemp(), "people.csv")
    >>> write_table(pd.DataFrame({"job": ["=1+1"], "change": [-2]}), path)
    >>> path.read_text().splitlines()
    ['job,change', "'=1+1,-2"]
    """
    origin = None if isinstance(data, pd.DataFrame) else getattr(data, "path", None)
    check_table_path(path, [*inputs, origin])
    frame = as_frame(data)
    with replacing(path) as scratch:
        _WRITERS[_suffix(scratch)](frame, scratch)


def check_table_path(path: PathLike, inputs: Iterable[PathLike | None] = ()) -> None:
    """Raise what `write_table` would about this path, so that a command can do so before its slow work."""
    protect_inputs([path], inputs)
    if _suffix(Path(path)) not in _WRITERS:
        raise DataError(f"Cannot tell how to write {path}. End its name in one of {listed(_WRITERS)}.")
    if _suffix(Path(path)) == ".parquet":
        import_extra("pyarrow", "parquet")


def _suffix(path: Path) -> str:
    return "".join(path.suffixes[-2:] if path.suffix.lower() == ".gz" else path.suffixes[-1:]).lower()


def _escape(value: Any) -> Any:
    return f"'{value}" if isinstance(value, str) and FORMULA.match(value) else value


def _write_text(data: pd.DataFrame, path: Path) -> None:
    safe = data.copy(deep=False)
    for name in data.columns:
        if data[name].dtype.kind not in "biufmM":
            safe[name] = pd.array([_escape(value) for value in data[name]], dtype=object)
    separator = "\t" if _suffix(path).startswith(".tsv") else ","
    # With this line end, a cell that holds either character is quoted, and so cannot start a row.
    safe.rename(columns=_escape).to_csv(path, index=False, sep=separator, lineterminator="\r\n")


def _write_excel(data: pd.DataFrame, path: Path) -> None:
    from xlsxwriter import Workbook

    if len(data) > _EXCEL_ROWS:
        raise DataError(f"Excel holds {_EXCEL_ROWS:,} rows, not {len(data):,}. Write .csv or .parquet.")
    with path.open("wb") as stream, Workbook(stream, {"constant_memory": True}) as book:
        sheet = book.add_worksheet()
        sheet.freeze_panes(1, 0)
        cells = data.astype(object).where(data.notna(), None)
        for row, values in enumerate([data.columns, *cells.itertuples(index=False, name=None)]):
            for column, value in enumerate(values):
                _write_cell(sheet, row, column, plain(value))


def _write_cell(sheet: Any, row: int, column: int, value: Any) -> None:
    # Each type has its own call, since the general `write` turns some text into formulas and links.
    if isinstance(value, bool):
        sheet.write_boolean(row, column, value)
    elif (isinstance(value, float) and math.isfinite(value)) or (
        isinstance(value, int) and abs(value) < 1e15
    ):
        sheet.write_number(row, column, value)
    elif value is not None:
        if len(text := str(value)) > _EXCEL_CHARACTERS:
            raise DataError(f"Row {row} has a text too long for an Excel cell. Write .csv or .parquet.")
        sheet.write_string(row, column, text)


def _write_parquet(data: pd.DataFrame, path: Path) -> None:
    try:
        data.to_parquet(path, index=False)
    except (TypeError, ValueError, NotImplementedError) as error:
        raise DataError(f"Parquet cannot hold this table ({error}). Write .csv instead.") from error


_WRITERS: dict[str, Callable[[pd.DataFrame, Path], None]] = {
    **dict.fromkeys((".csv", ".tsv", ".csv.gz", ".tsv.gz"), _write_text),
    ".xlsx": _write_excel,
    ".parquet": _write_parquet,
}
