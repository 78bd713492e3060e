"""A text, ARFF or Excel file as rows of text, before anything is known about its header or its types."""

import bz2
import csv
import datetime
import gzip
import io
import lzma
import re
import sys
import zipfile
import zlib
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from causalfair.data import limits
from causalfair.data.bulk import Bulk
from causalfair.errors import DataError, listed, suggest

Row = tuple[str, ...]

EXCEL_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")

#: How far down a header may be.
TOP_ROWS = 100

#: Text that a spreadsheet would run. `write_table` puts an apostrophe before it, and reading takes that off.
FORMULA = re.compile(r"'*\s*(?:[=@]|[-+](?![-+]*$|[\d.]+$))")

_END_LINES = 1000  # at each end of a long file: more than its layout is judged from
_ESCAPED = re.compile(r"'\s*[-+=@]")
_OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


class StoredNumber(str):
    """The text of a cell that the file holds as a number, so that its point is certainly a decimal point."""


@dataclass(frozen=True)
class Grid:
    """The rows that are not empty, by their line in the file. Those of `bulk` are not among `rows`."""

    rows: dict[int, Row]
    separator: str | None = None
    header_line: int | None = None
    types: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    bulk: Bulk | None = None


def read_grid(
    path: Path,
    expect: Collection[str],
    separator: str | None,
    encoding: str | None,
    sheet: str | None,
    quick: bool = False,
) -> Grid:
    if path.suffix.lower() in EXCEL_SUFFIXES:
        return _read_workbook(path, expect, sheet)
    name, content = _unpack(path, sheet)
    text = _decode(content, encoding)
    return _split_arff(text) if name.lower().endswith(".arff") else _split_text(text, separator, quick)


def count_named(row: Row, names: Collection[str]) -> int:
    """How many of `names` are cells of the row, in any letter case."""
    return len({cell.strip().casefold() for cell in row} & {name.casefold() for name in names})


def _unpack(path: Path, member: str | None) -> tuple[str, bytes]:
    """The name and the bytes of the file inside any compression."""
    suffix = path.suffix.lower()
    limits.check_bytes(path.stat().st_size)
    try:
        if suffix == ".zip":
            with zipfile.ZipFile(path) as archive:
                files = [name for name in archive.namelist() if not re.search(r"^__MACOSX|/$", name)]
                name = _choose(files, member, "file")
                limits.check_bytes(archive.getinfo(name).file_size)
                return name, archive.read(name)
        if member is not None:
            raise DataError("It has no sheets. Leave out --sheet.")
        with _OPENERS.get(suffix, open)(path, "rb") as stream:
            content = stream.read(limits.MOST_TEXT_BYTES + 1)
    except (
        EOFError,
        RuntimeError,
        gzip.BadGzipFile,
        zipfile.BadZipFile,
        lzma.LZMAError,
        zlib.error,
    ) as error:
        raise DataError(f"It cannot be unpacked ({error}). Export or download it again.") from error
    limits.check_bytes(len(content))
    return path.stem if suffix in _OPENERS else path.name, content


def _choose(choices: list[str], wanted: str | None, what: str) -> str:
    if wanted in choices:
        return str(wanted)
    if not choices:
        raise DataError("It is empty. Export it again.")
    if wanted is not None:
        raise DataError(f"It has no {what} {wanted!r}. {suggest(wanted, choices)}")
    if len(choices) > 1:
        raise DataError(f"It has the {what}s {listed(choices)}. Choose one with --sheet.")
    return choices[0]


def _decode(content: bytes, encoding: str | None) -> str:
    from charset_normalizer import from_bytes

    if encoding is not None:
        try:
            return content.decode(encoding).removeprefix("\ufeff")
        except (LookupError, UnicodeError) as error:
            raise DataError(f"It is not {encoding} text ({error}). Correct --encoding.") from error
    # The usual threshold is for prose, and refuses a table of amounts such as "12 €".
    matches = from_bytes(
        content, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1, preemptive_behaviour=False
    )
    if not matches:
        raise DataError(
            "It is not text in UTF-8, UTF-16 or Windows-1252. Name its encoding with --encoding; "
            "an Excel or Parquet file needs its usual suffix."
        )
    return str(min(matches, key=lambda match: match.encoding == "cp1252"))  # it fits nearly any bytes


def _find_separator(text: str) -> str:
    from clevercsv import Detector

    sample = "\n".join(text[:30_000].splitlines()[:TOP_ROWS])
    dialect = Detector().detect(sample, delimiters=[",", ";", "\t", "|", " "])
    if dialect is None:
        raise DataError("Its separator is unclear. Name it with --separator.")
    return dialect.delimiter or ","


def _split_text(text: str, separator: str | None, quick: bool) -> Grid:
    if not text or text.isspace():
        return Grid({})
    if text.count("\0", 0, 1000) > min(len(text), 1000) / 4:
        raise DataError("It is not plain text. If it is UTF-16 without a mark, use --encoding utf-16-le.")
    text = text.replace("\0", "")  # padding from fixed-width exports
    separator = _SEPARATOR_NAMES.get(separator, separator) if separator else _find_separator(text)
    if len(separator) != 1 or separator in '"\r\n':
        raise DataError(f"--separator must be one character, 'tab' or 'space', not {separator!r}.")
    return (quick and _split_in_bulk(text, separator)) or _split_lines(text, separator)


def _split_in_bulk(text: str, separator: str) -> Grid | None:
    """The same cells as line by line and several times sooner, or None if the file is short or irregular."""
    text = text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
    if (
        text.count("\n") < 3 * _END_LINES
        or separator == " "
        or not separator.isascii()
        or _ESCAPED.search(text)
    ):
        return None
    start, stop = 0, len(text)
    for _ in range(_END_LINES):
        start, stop = text.index("\n", start) + 1, text.rindex("\n", 0, stop - 1) + 1
    try:
        head, tail = _split_lines(text[:start], separator), _split_lines(text[stop:], separator)
    except DataError:  # its line numbers would be wrong
        return None
    if head.notes or tail.notes or len(head.rows) < 0.9 * _END_LINES:
        return None
    bulk = Bulk.of(text[start:stop], _END_LINES + 1, separator, list(head.rows.values())[-500:])
    if bulk is None:
        return None
    below = {bulk.lines[-1] + line: row for line, row in tail.rows.items()}
    return Grid(head.rows | below, separator, bulk=bulk)


def _split_lines(text: str, separator: str) -> Grid:
    # The blank line added here comes back as an empty last row, unless an open quote swallows it.
    lines = io.TextIOWrapper(io.BytesIO(text.encode() + b"\n\n"), "utf-8")
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows, line, spanning = {}, 1, []
    try:
        for cells in reader:
            if "".join(cells).strip():
                limits.check_columns(len(cells))
                rows[line] = tuple(map(sys.intern, cells))  # repeated values share their memory
            if reader.line_num > line:
                spanning.append(line)
            start, line = line, reader.line_num + 1
    except csv.Error as error:
        raise DataError(f"Line {line} cannot be split ({error}). Look there for a stray quote.") from error
    if cells:
        raise DataError(f"A quote on line {start} is never closed. Close or remove it.")
    if _ESCAPED.search(text):
        rows = {line: tuple(map(_unescape, row)) for line, row in rows.items()}
    notes = [f"A quoted cell runs over several lines, from line {listed(spanning, 5)}."] if spanning else []
    return Grid(rows, separator, notes=notes)


def _unescape(text: str) -> str:
    return text[1:] if text.startswith("'") and FORMULA.match(text) else text


def _split_arff(text: str) -> Grid:
    import arff

    # The library has no date type, and dates stay text here anyway.
    text = re.sub(r"(?im)^(@attribute\s+(?:'[^']*'|\"[^\"]*\"|\S+)\s+)date\b.*$", r"\1string", text)
    try:
        content = arff.load(io.StringIO(text, newline=None))
    except (arff.ArffException, ValueError) as error:
        raise DataError(f"It is not valid ARFF: {error} Correct the file.") from error
    attributes = content["attributes"]
    rows = [[name for name, _ in attributes], *content["data"]]
    types = {name: "nominal" for name, kind in attributes if isinstance(kind, list) and len(kind) > 2}
    return Grid(_as_text(rows), header_line=1, types=types)


def _read_workbook(path: Path, expect: Collection[str], sheet: str | None) -> Grid:
    from python_calamine import CalamineError, CalamineWorkbook

    limits.check_bytes(path.stat().st_size)
    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                limits.check_bytes(sum(member.file_size for member in archive.infolist()))
        with CalamineWorkbook.from_path(path) as book:
            names = book.sheet_names if sheet is None else [_choose(book.sheet_names, sheet, "sheet")]
            sheets = {name: book.get_sheet_by_name(name, load_merged_cells=False) for name in names}
            sheets = {name: cells for name, cells in sheets.items() if cells.height}
            for cells in sheets.values():
                limits.check_cells(cells.total_height, cells.total_width)
            # A sheet of one column is a page of notes.
            fit = {name: (cells.width > 1, _most_named(cells, expect)) for name, cells in sheets.items()}
            chosen = _choose([name for name in sheets if fit[name] == max(fit.values())], None, "sheet")
            rows = _as_text(sheets[chosen].to_python(skip_empty_area=False))
    except (CalamineError, zipfile.BadZipFile) as error:
        raise DataError(
            f"It is not a workbook that can be opened ({error}). Save it again, without a password."
        ) from error
    return Grid(rows, notes=[f"Read the sheet {chosen!r}."] if len(sheets) > 1 else [])


def _most_named(sheet: Any, expect: Collection[str]) -> int:
    return max(
        (count_named(row, expect) for row in _as_text(sheet.to_python(nrows=TOP_ROWS)).values()), default=0
    )


def _as_text(rows: list[list[Any]]) -> dict[int, Row]:
    texts = (tuple(map(_cell_text, row)) for row in rows)
    return {line: row for line, row in enumerate(texts, start=1) if "".join(row).strip()}


def _cell_text(value: Any) -> str:
    if isinstance(value, float):
        return str(int(value)) if value.is_integer() and abs(value) < 1e15 else StoredNumber(value)
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    return "" if value is None else str(value)
