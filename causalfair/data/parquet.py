"""A Parquet file, or a folder of them, read a column or a few row groups at a time."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from causalfair.data.sources import Part, Store
from causalfair.errors import CausalFairError, DataError, import_extra, listed

arrow = import_extra("pyarrow", "parquet")
datasets = import_extra("pyarrow.dataset", "parquet")

_PART_CELLS = 2_000_000  # smaller row groups are read together
_UNNAMED_INDEX = re.compile(r"__index_level_\d+__|__null_dask_index__")


class ParquetStore(Store):
    """Files count in the order of their numbers (2 before 10). Folders named `key=value` give columns."""

    def __init__(self, path: Path) -> None:
        with _opening():
            files, schema = _files(path.resolve(strict=True))
            groups = [group for file in files for group in file.split_by_row_group()]
            counts = [group.row_groups[0].num_rows for group in groups]
        stamps = {file.path: _stamp(file.path) for file in files}
        schema, fields, ranges = _columns(schema, sum(counts))
        self.names = [name.strip() for name in fields]
        self._fields = dict(zip(self.names, fields, strict=True))
        self._whole = _Run(schema, ranges, files, stamps, 0)
        self._runs, self.sizes, start = [], [], 0
        for lot in _lots(counts, _PART_CELLS // max(len(fields), 1)):
            own = {group.path: stamps[group.path] for group in groups[lot]}
            self._runs.append(_Run(schema, ranges, groups[lot], own, start))
            self.sizes.append(sum(counts[lot]))
            start += self.sizes[-1]

    def part(self, number: int) -> Part:
        return partial(self._runs[number].frames, list(self._fields.values()))

    def column(self, name: str) -> Callable[[], pd.Series]:
        return partial(self._whole.column, self._fields[name], sum(self.sizes))


@dataclass(frozen=True)
class _Run:
    """Consecutive files or row groups, whose first row is row `start` of the table."""

    schema: Any
    ranges: Mapping[str, range]
    fragments: list[Any]
    stamps: Mapping[str, tuple[int, int]]
    start: int

    def column(self, field: str, count: int) -> pd.Series:
        if field in self.ranges:
            return pd.Series(self.ranges[field], name=field.strip())
        with _opening():
            return self._frame(list(self._batches([field], count)), [field], pd.RangeIndex(count)).iloc[:, 0]

    def frames(self, fields: list[str], rows: np.ndarray, size: int) -> Iterator[pd.DataFrame]:
        stored = [field for field in fields if field not in self.ranges]
        batches, read, given = [], 0, 0
        with _opening():
            for batch in self._batches(stored, size):
                first, last = np.searchsorted(rows, [read, read + len(batch)])
                batches.append(batch if last - first == len(batch) else batch.take(rows[first:last] - read))
                read += len(batch)
                if last - given >= size or last == len(rows):
                    yield self._frame(batches, fields, pd.Index(self.start + rows[given:last]))
                    batches, given = [], last
                if given == len(rows):
                    return

    def _batches(self, fields: list[str], size: int) -> Iterator[Any]:
        if changed := [path for path, stamp in self.stamps.items() if _stamp(path) != stamp]:
            raise DataError(f"{changed[0]} changed while it was being read. Run again once it is complete.")
        # By default a whole row group is held, however large it is.
        options = datasets.ParquetFragmentScanOptions(
            pre_buffer=False, use_buffered_stream=True, buffer_size=2**20
        )
        for fragment in self.fragments:
            yield from fragment.to_batches(
                schema=self.schema,
                columns=fields,
                batch_size=min(size, 2**20),
                batch_readahead=1,
                fragment_scan_options=options,
                use_threads=False,
            )

    def _frame(self, batches: list[Any], fields: list[str], index: pd.Index) -> pd.DataFrame:
        table = arrow.Table.from_batches(batches).replace_schema_metadata(self.schema.metadata)
        frame = table.to_pandas(use_threads=False).set_axis(index)
        for name, numbers in self.ranges.items():
            if name in fields:
                frame.insert(fields.index(name), name, numbers.start + numbers.step * index.to_numpy())
        return frame.set_axis([field.strip() for field in fields], axis=1)


@contextmanager
def _opening() -> Iterator[None]:
    try:
        yield
    except (CausalFairError, FileNotFoundError, PermissionError):
        raise
    except (ValueError, NotImplementedError, TypeError, OSError) as error:
        raise DataError(f"It is not a Parquet file that can be opened ({error}). Export it again.") from error


def _lots(counts: list[int], least: int) -> Iterator[slice]:
    """Runs of row groups, each but the last with at least `least` rows."""
    first, rows = 0, 0
    for end, count in enumerate(counts, start=1):
        rows += count
        if rows >= least or end == len(counts):
            yield slice(first, end)
            first, rows = end, 0


def _stamp(path: str) -> tuple[int, int]:
    found = Path(path).stat()
    return found.st_size, found.st_mtime_ns


def _files(path: Path) -> tuple[list[Any], Any]:
    """The files in order, and the schema that holds the columns of all."""
    dataset = datasets.dataset(path, format="parquet", partitioning="hive" if path.is_dir() else None)
    files = sorted(dataset.get_fragments(), key=lambda file: _numbered(file.path))
    if not files:
        raise DataError("The folder holds no Parquet file. Name a file, or the folder that holds the parts.")
    schemas = [file.physical_schema for file in files]
    for file, schema in zip(files, schemas, strict=True):
        odd = sorted({*schema.names} ^ {*schemas[0].names})
        if odd := [name for name in odd if not _UNNAMED_INDEX.fullmatch(name)]:
            raise DataError(
                f"Of {files[0].path} and {file.path}, only one has {listed(odd)}. Give all the same columns."
            )
    if len(files) == 1:
        return files, dataset.schema
    return files, arrow.unify_schemas([dataset.schema, *schemas], promote_options="permissive")


def _numbered(path: str) -> list[str | int]:
    return [int(part) if place % 2 else part for place, part in enumerate(re.split(r"([0-9]+)", path))]


def _columns(schema: Any, count: int) -> tuple[Any, list[str], dict[str, range]]:
    """A schema that gives no index; the fields to read, a named index first; and those stored as a range."""
    written = schema.pandas_metadata or {}
    index, ranges = [], {}
    for level in written.get("index_columns", []):
        if isinstance(level, str):
            index.append(level)
        elif level["name"] and str(level["name"]) not in schema.names:
            ranges[str(level["name"])] = range(level["start"], level["stop"], level["step"])
    ranges = {name: numbers for name, numbers in ranges.items() if len(numbers) == count}
    index = [name for name in index if name in schema.names]
    fields = [*ranges, *index, *(name for name in schema.names if name not in index)]
    if written:
        plain = {**written, "index_columns": [], "column_indexes": []}
        schema = schema.with_metadata({"pandas": json.dumps(plain)})
    return schema, [name for name in fields if not _UNNAMED_INDEX.fullmatch(name)], ranges
