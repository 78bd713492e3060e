"""Reading a table from a file, as it comes, and saying what was done to it."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from causalfair.data import limits
from causalfair.data.bulk import Cells
from causalfair.data.cells import TextColumn
from causalfair.data.frames import as_frame
from causalfair.data.grids import Grid, read_grid
from causalfair.data.inference import require_columns
from causalfair.data.layout import Layout, find_layout
from causalfair.data.numerals import plain_decimals, whole_if_possible
from causalfair.data.sources import Rows, as_rows
from causalfair.data.tidying import Tidying
from causalfair.errors import DataError, listed
from causalfair.files import PathLike
from causalfair.names import Names, as_names

PARQUET_SUFFIXES = (".parquet", ".pq")


@dataclass(frozen=True, eq=False)
class Table:
    """A file's rows, and what reading did to them. It can be passed wherever a DataFrame can.

    Attributes
    ----------
    data : DataFrame
        A row for each person. A streamed table has `Rows` here, which `to_frame` loads.
    set_aside : dict
        The line numbers of the rows that are not in `data`, by reason.
    merged : dict
        For each column, the spellings that were merged into each category.
    remarks : list of str
        Everything else that was done. `notes` has all of it in sentences.
    types : dict
        The column types that the caller or the file stated, to pass on as `types=`.
    """

    data: pd.DataFrame = field(repr=False)
    path: Path | None = None
    set_aside: dict[str, list[int]] = field(default_factory=dict)
    merged: dict[str, dict[str, list[str]]] = field(default_factory=dict)
    remarks: list[str] = field(default_factory=list)
    types: dict[str, str] = field(default_factory=dict)

    @property
    def rows_read(self) -> int:
        """The rows of `data` and those set aside. Empty lines, titles and the header are not rows."""
        return len(self.data) + sum(map(len, self.set_aside.values()))

    @property
    def notes(self) -> list[str]:
        """All that was done to the file, a sentence each; none for a clean file."""
        aside = [
            f"Set aside {len(lines):,} of {self.rows_read:,} rows (line {listed(lines, 5)}): {reason}."
            for reason, lines in self.set_aside.items()
        ]
        merged = [
            f"{name!r}: merged "
            + "; ".join(f"{listed(rare)} into {usual!r}" for usual, rare in found[:5])
            + (f"; and {len(found) - 5} more." if len(found) > 5 else ".")
            for name, found in ((name, list(spellings.items())) for name, spellings in self.merged.items())
        ]
        return [*aside, *merged, *self.remarks]

    def column(self, name: str, role: str = "") -> str:
        """The column that a user means by `name`, in whatever letter case the file has it."""
        name = _spelled_as(name, self.data.columns)
        require_columns(self.data, [name], role)
        return name

    def to_frame(self) -> pd.DataFrame:
        return as_frame(self)

    def to_dict(self) -> dict[str, Any]:
        """What was read and done, with each column's type, and without the rows."""
        return {
            "rows": {"read": self.rows_read, "kept": len(self.data)},
            "set_aside": {reason: len(lines) for reason, lines in self.set_aside.items()},
            "merged": self.merged,
            "types": {name: column.kind for name, column in as_rows(self).infer_columns(self.types).items()},
            "notes": self.notes,
        }

    def edited(self, drop: Names | None = None, types: Mapping[str, str] | None = None) -> "Table":
        """The table without the columns `drop`, and with these `types` stated."""
        gone = [self.column(name, "to drop") for name in as_names(drop)]
        stated = {self.column(name, "given a type"): kind for name, kind in (types or {}).items()}
        kept = {name: kind for name, kind in {**self.types, **stated}.items() if name not in gone}
        data = self.data.drop(columns=gone)
        # A wrong type is refused now, not after a model has run.
        as_rows(data).select(kept).infer_columns(kept)
        return replace(self, data=data, types=kept)


def read_table(
    path: PathLike,
    *,
    expect: Names | None = None,
    names: Sequence[str] | None = None,
    header_line: int | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    missing: Names | None = None,
    verbatim: Names | None = None,
    types: Mapping[str, str] | None = None,
    drop: Names | None = None,
    counts: str | None = None,
    skip_ragged: bool = False,
    stream: bool = False,
) -> Table:
    """Read a CSV, TSV, Excel, Parquet or ARFF file as it was exported.

    Most files need no option. Where one can be read in two ways, the error names the option that settles it.

    Parameters
    ----------
    path : path
        The file, or a folder of Parquet files. A text file may be compressed (.gz, .bz2, .xz, .zip).
    expect : list of str, optional
        Columns that the table should have. They locate the header, and the sheet of a workbook.
    names : list of str, optional
        The column names of a file that has no header.
    header_line : int, optional
        The line of the header, counted from 1.
    separator, decimal, encoding : str, optional
        The character between cells, the decimal mark ("." or ",") and the text encoding.
    sheet : str, optional
        The sheet of a workbook, or the file in a zip archive.
    missing : list of str, optional
        Texts that mean missing, besides an empty cell, "?" and spreadsheet errors.
    verbatim : list of str, optional
        Columns to keep as the text that was typed: no numbers, no missing markers, no merged spellings.
    types : dict, optional
        The type of some columns, such as {"zip": "nominal"}.
    drop : list of str, optional
        Columns to leave out.
    counts : str, optional
        In a table of counts, the column that says how many people each row stands for.
    skip_ragged : bool
        Set aside lines with the wrong number of cells, rather than refuse the file.
    stream : bool
        Leave Parquet's rows on disk. `audit`, `discover` and `verify` then read them as they need them.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> path = pathlib.Path(tempfile.mkdtemp(), "pay.csv")
    >>> _ = path.write_text("Pay report\\nsex;pay\\nMale;1.200,50\\nmale;980\\nFemale;?\\nMale;1.010\\n")
    >>> table = read_table(path)
    >>> table.data["pay"].tolist()
    [1200.5, 980.0, nan, 1010.0]
    >>> table.merged
    {'sex': {'Male': ['male']}}
    """
    path = Path(path)
    if decimal not in (None, ".", ","):
        raise DataError(f"--decimal must be '.' or ',', not {decimal!r}.")
    cells = _CellOptions(decimal, as_names(missing), as_names(verbatim), as_names(drop), dict(types or {}))
    named = [*as_names(expect), *cells.verbatim, *cells.drop, *cells.types, *as_names(counts)]

    def laid_out(quick: bool) -> tuple[Grid, Layout]:
        grid = read_grid(path, named, separator, encoding, sheet, quick)
        return grid, find_layout(grid, named, names, header_line, skip_ragged)

    try:
        if path.suffix.lower() in PARQUET_SUFFIXES or is_parquet_folder(path):
            table = _read_parquet(path, cells, stream and counts is None)
        else:
            try:
                grid, layout = laid_out(quick=True)
            except DataError:  # line by line, the file is either read or its first fault is named
                grid, layout = laid_out(quick=False)
            table = _read_cells(grid, layout, cells, named)
    except OSError as error:
        raise DataError(f"Cannot read {path}: {error.strerror or error}. Check the path.") from error
    except DataError as error:
        raise DataError(f"Cannot read {path}. {error}") from error
    for name in cells.verbatim:
        table.column(name, "to keep verbatim")
    table = replace(table, path=path).edited(cells.drop, cells.types)
    return table if counts is None else _expand(table, table.column(counts, "of counts"))


def is_parquet_folder(path: Path) -> bool:
    return path.is_dir() and any(file.suffix.lower() in PARQUET_SUFFIXES for file in path.rglob("*"))


@dataclass(frozen=True)
class _CellOptions:
    decimal: str | None
    missing: list[str]
    verbatim: list[str]
    drop: list[str]
    types: dict[str, str]

    def kind(self, name: str) -> str | None:
        return self.types.get(_spelled_as(name, self.types))

    def allows_plain_decimals(self, name: str) -> bool:
        return not (self.decimal == "," or self.missing or self.kind(name) or self.leaves_alone(name))

    def leaves_alone(self, name: str) -> bool:
        untouched = [*self.verbatim, *self.drop]
        return _spelled_as(name, untouched) in untouched

    def tidying(self, values: pd.Series) -> Tidying:
        name = str(values.name)
        if self.leaves_alone(name):
            return Tidying.none(values)
        return Tidying.of(values, self.missing, self.kind(name), self.decimal)

    def tidied(self, values: pd.Series) -> tuple[Tidying, pd.Series]:
        return (tidying := self.tidying(values)), tidying.edit(values)


def _spelled_as(name: str, choices: Iterable[str]) -> str:
    alike = [choice for choice in choices if choice.casefold() == name.casefold()]
    return alike[0] if len(alike) == 1 else name


def _read_cells(grid: Grid, layout: Layout, options: _CellOptions, named: list[str]) -> Table:
    lines, remarks = layout.lines, [*grid.notes, *layout.notes]
    cells_of = _named_columns(layout, named, remarks)
    data: dict[str, Any] = {}
    columns = []
    shown = set()  # the decimal marks that columns plainly have
    for name, cells in cells_of.items():
        if options.allows_plain_decimals(name) and (numbers := _plain_numbers(cells)) is not None:
            data[name] = whole_if_possible(numbers)
            shown.add(".")
            continue
        column = TextColumn(name, cells, lines, options.missing, options.kind(name) or grid.types.get(name))
        if options.leaves_alone(name):
            data[name] = column.verbatim()
        else:
            columns.append(column)
    marks = {column.name: column.numerals.marks for column in columns if column.numerals}
    shown |= {found[0] for found in marks.values() if len(found) == 1}
    if len(shown) > 1 or (shown == {","} and grid.separator == ","):
        commas = [name for name, found in marks.items() if found == (",",)]
        remarks.append(f"Read {listed(commas)} with a decimal comma; for lists or codes, use --verbatim.")
    # Columns that show their decimal mark settle those that do not. So does a comma between cells.
    usual_mark = shown.pop() if len(shown) == 1 else "." if not shown and grid.separator == "," else None
    data |= {column.name: column.convert(options.decimal, usual_mark) for column in columns}
    types = {name: kind for name, kind in grid.types.items() if name in data}
    frame = pd.DataFrame({name: data[name] for name in cells_of})
    return _with_findings(
        Table(frame, None, layout.set_aside, {}, remarks, types), {c.name: c for c in columns}
    )


def _plain_numbers(cells: Cells) -> np.ndarray | None:
    if isinstance(cells, list):
        return plain_decimals(cells)
    numbers = plain_decimals(cells.categories.tolist())
    return None if numbers is None else numbers[cells.codes]


def _with_findings(table: Table, columns: Mapping[str, TextColumn | Tidying]) -> Table:
    merged = {name: column.merged for name, column in columns.items() if column.merged}
    notes = [note for column in columns.values() for note in column.notes]
    return replace(table, merged=merged, remarks=[*table.remarks, *notes])


def _named_columns(layout: Layout, named: list[str], remarks: list[str]) -> dict[str, Cells]:
    """Each column's cells under a name of its own. Row numbers, padding and exact repeats are left out."""
    columns: dict[str, Cells] = {}
    for place, name in enumerate(layout.names):
        name = unicodedata.normalize("NFC", name)
        cells = layout.cells(place)
        if re.fullmatch(r"(Unnamed: \d+)?", name) and name not in named:
            distinct = {cell.strip() for cell in cells}
            if distinct == {""}:
                continue
            if not columns and (len(distinct) == len(cells) or _are_row_numbers(distinct)):
                remarks.append("Left out the first column, which has no name and only labels the rows.")
                continue
            name = name or f"column_{place + 1}"
            remarks.append(f"Column {place + 1} has no name, so it is called {name!r}.")
        if name in columns and list(columns[name]) == list(cells):
            remarks.append(f"{name!r} appears twice with the same values; kept one.")
            continue
        if name in columns:
            if _spelled_as(name, named) in named:
                raise DataError(f"Two different columns are named {name!r}. Rename one in the file.")
            taken = {*columns, *layout.names}
            new = next(f"{name}.{n}" for n in range(1, len(taken) + 2) if f"{name}.{n}" not in taken)
            remarks.append(f"Two different columns are named {name!r}; the later one is now {new!r}.")
            name = new
        columns[name] = cells
    return columns


def _are_row_numbers(distinct: set[str]) -> bool:
    """Tables that were stacked repeat their row numbers."""
    return len(distinct) >= 20 and distinct == set(map(str, range(len(distinct))))


def _read_parquet(path: Path, options: _CellOptions, stream: bool) -> Table:
    """Parquet states its types, so only its text is tidied."""
    from causalfair.data.parquet import ParquetStore

    rows = Rows.of(ParquetStore(path))
    as_frame(pd.DataFrame(index=range(min(len(rows), 1)), columns=rows.columns))  # checks names and size
    if stream:
        found = rows.map_columns(options.tidying, step="Reading columns")
        return _with_findings(Table(rows.edited({name: each.edit for name, each in found.items()})), found)
    limits.check_cells(len(rows), len(rows.columns))
    read = rows.map_columns(options.tidied)
    data = pd.DataFrame({name: values for name, (_, values) in read.items()}, copy=False)
    return _with_findings(Table(data), {name: tidying for name, (tidying, _) in read.items()})


def _expand(table: Table, counts: str) -> Table:
    times = pd.to_numeric(table.data[counts], errors="coerce").astype(float)
    if (wrong := ~((times >= 0) & (times % 1 == 0))).any():
        raise DataError(
            f"Column {counts!r} must hold whole counts, unlike {listed(table.data[counts][wrong], 3)}. "
            "Correct it; sampling weights are not counts."
        )
    limits.check_cells(int(times.sum()), table.data.shape[1])
    people = table.data.loc[table.data.index.repeat(times.astype(int))].reset_index(drop=True)
    remark = f"Expanded {len(times):,} rows of counts into {len(people):,} people, by {counts!r}."
    return replace(table, data=people, remarks=[*table.remarks, remark]).edited(drop=counts)
