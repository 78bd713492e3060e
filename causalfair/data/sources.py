"""One way to read a table that may not fit in memory: a column at a time, or some rows at a time."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from causalfair.data import limits
from causalfair.data.columns import Column
from causalfair.data.frames import as_frame, is_dask_frame
from causalfair.data.inference import infer_column, require_columns
from causalfair.work import in_threads, thread_count, tracked

Result = TypeVar("Result")

#: Changes some cells of a column, each by its value alone.
Edit = Callable[[pd.Series], pd.Series]
#: Reads consecutive rows of a table: given sorted row numbers within them, yields frames of about a size.
Part = Callable[[np.ndarray, int], Iterator[pd.DataFrame]]

_CHUNK_CELLS = 2_000_000
_COLUMN_CELLS = 20_000_000  # in the whole columns that threads work on at one time


def chunk_rows(table: "pd.DataFrame | Rows") -> int:
    return max(_CHUNK_CELLS // len(table.columns), 1000)


class Store(ABC):
    """Where rows lie: the columns' `names`, and the `sizes` of the parts that can be read on their own."""

    names: list[str]
    sizes: list[int]
    #: Whether `run` works in other processes, to which tasks must be sent.
    remote = False

    @abstractmethod
    def part(self, number: int) -> Part: ...

    @abstractmethod
    def column(self, name: str) -> Callable[[], pd.Series]:
        """What reads one whole column."""

    def run(
        self, work: Callable[[Any, Any], Result], tasks: Sequence[tuple[Any, Any]], threads: int, step: str
    ) -> list[Result]:
        """`work` for each task: a part or a column's reader, and what else it needs."""
        return in_threads(lambda task: work(*task), tasks, threads, step=step, in_turn=threads == 1)


class FrameStore(Store):
    def __init__(self, frame: pd.DataFrame) -> None:
        self.frame, self.names = frame, list(frame.columns)
        self._step = chunk_rows(frame)
        self.sizes = [min(self._step, len(frame) - start) for start in range(0, len(frame), self._step)]

    def part(self, number: int) -> Part:
        return partial(frames_of, self.frame.iloc[number * self._step : (number + 1) * self._step])

    def column(self, name: str) -> Callable[[], pd.Series]:
        return partial(pd.Series, self.frame[name], copy=False)


def frames_of(frame: pd.DataFrame, rows: np.ndarray, size: int) -> Iterator[pd.DataFrame]:
    """The `Part` of a frame in memory."""
    if len(rows) == len(frame):
        return (frame.iloc[start : start + size] for start in range(0, len(rows), size))
    return (frame.take(rows[start : start + size]) for start in range(0, len(rows), size))


def with_dtype(dtype: Any, values: pd.Series) -> pd.Series:
    """Some rows in their whole column's dtype: a part may lack its gaps, or some of its categories."""
    if isinstance(dtype, pd.CategoricalDtype):
        return values.astype("category").cat.set_categories(dtype.categories, dtype.ordered)
    return values if values.dtype == dtype else values.astype(dtype)


@dataclass(frozen=True, eq=False, repr=False)
class Rows:
    """A table in a `Store`. `columns`, `len`, `[name]`, `take` and `drop` mean what a DataFrame's do.

    Nothing that it returns depends on the kind of store, or on where its parts begin and end.
    """

    store: Store
    columns: pd.Index
    #: The store's rows that count, sorted; None for all.
    kept: np.ndarray | None = None
    edits: Mapping[str, tuple[Edit, ...]] = field(default_factory=dict)
    held: Mapping[str, pd.Series] = field(default_factory=dict)
    n_jobs: int | None = None

    @classmethod
    def of(cls, store: Store) -> "Rows":
        limits.check_columns(len(store.names))
        return cls(store, pd.Index(store.names))

    def __len__(self) -> int:
        return sum(self.store.sizes) if self.kept is None else len(self.kept)

    def __repr__(self) -> str:
        return f"<{len(self):,} rows of {len(self.columns)} columns, read as needed>"

    def __getitem__(self, name: str) -> pd.Series:
        return self.held[name] if name in self.held else self.map_columns(_same, [name])[name]

    def holding(self, names: Iterable[str]) -> "Rows":
        """The same table, with these columns kept in memory."""
        wanted = [name for name in names if name not in self.held]
        return replace(self, held={**self.held, **self.map_columns(_same, wanted)})

    def select(self, names: Iterable[str]) -> "Rows":
        return replace(self, columns=pd.Index(list(names)))

    def drop(self, *, columns: Iterable[str]) -> "Rows":
        return self.select(self.columns.drop(list(columns)))

    def subset(self, positions: np.ndarray) -> "Rows":
        """Only the rows at these sorted positions. None is read."""
        held = {name: values.take(positions) for name, values in self.held.items()}
        return replace(self, kept=self._in_store(positions), held=held)

    def edited(self, edits: Mapping[str, Edit]) -> "Rows":
        """The table with these edits made wherever their columns are read."""
        later = {name: (*self.edits.get(name, ()), edit) for name, edit in edits.items()}
        held = {name: edits.get(name, _same)(values) for name, values in self.held.items()}
        return replace(self, edits={**self.edits, **later}, held=held)

    def take(self, positions: np.ndarray) -> pd.DataFrame:
        wanted, order = np.unique(positions, return_inverse=True)
        frames = self.map_chunks(_same, wanted, n_jobs=self.n_jobs)
        frame = frames[0] if len(frames) == 1 else pd.concat(frames)
        return frame if np.array_equal(wanted, positions) else frame.take(order)

    def load(self) -> pd.DataFrame:
        """The whole table, if it is small enough to hold."""
        limits.check_cells(len(self), len(self.columns))
        return self.take(np.arange(len(self)))

    def map_chunks(
        self,
        work: Callable[[pd.DataFrame], Result],
        positions: np.ndarray,
        *,
        n_jobs: int | None = 1,
        here: bool = False,
        step: str = "",
    ) -> list[Result]:
        """`work` on the rows at these sorted positions, a frame at a time, in order.

        With `here`, it is done in this process even if the rows lie elsewhere.
        """
        tasks = list(self._chunk_tasks(positions))
        if here and self.store.remote:
            fetched = (self._run_chunks(_same, [task], 1, "") for task in tracked(tasks, step, len(tasks)))
            return [work(frame) for frames in fetched for frame in frames]
        return self._run_chunks(work, tasks, n_jobs, step)

    def map_columns(
        self, work: Callable[[pd.Series], Result], names: Iterable[str] | None = None, step: str = ""
    ) -> dict[str, Result]:
        """`work` on each whole column. Only a few columns are in memory at one time."""
        names, stored = list(self.columns if names is None else names), sum(self.store.sizes)
        kept = None if self.kept is None else _Choice.of(self.kept, stored)
        tasks = [(self.store.column(name), (kept, self.edits.get(name, ()))) for name in names]
        # Threads cost more than they save on short columns, and too much memory on long ones.
        threads = 1 if stored < 100_000 else min(thread_count(self.n_jobs), _COLUMN_CELLS // stored or 1)
        return dict(zip(names, self.store.run(partial(_on_column, work), tasks, threads, step), strict=True))

    def infer_columns(self, types: Mapping[str, Any] | None = None) -> dict[str, Column]:
        """Type every column by all of its rows."""
        types = types or {}
        require_columns(self, types, "named in types")
        unknown = [name for name in self.columns if not isinstance(types.get(name), Column)]
        found = {**types, **self.map_columns(partial(_typed, types), unknown, "Typing columns")}
        return {name: found[name] for name in self.columns}

    def _in_store(self, positions: np.ndarray) -> np.ndarray:
        return positions if self.kept is None else self.kept[positions]

    def _chunk_tasks(self, positions: np.ndarray) -> Iterator[tuple[Part, "_Choice"]]:
        positions, starts = self._in_store(positions), np.cumsum([0, *self.store.sizes])
        bounds = np.searchsorted(positions, starts)
        for number, size in enumerate(self.store.sizes):
            if len(inside := positions[bounds[number] : bounds[number + 1]]):
                yield self.store.part(number), _Choice.of(inside - starts[number], size)

    def _run_chunks(
        self, work: Callable[[pd.DataFrame], Result], tasks: list[Any], n_jobs: int | None, step: str
    ) -> list[Result]:
        job = partial(_on_part, work, list(self.columns), self.edits, chunk_rows(self))
        return [each for done in self.store.run(job, tasks, thread_count(n_jobs), step) for each in done]


def as_rows(data: Any, n_jobs: int | None = None) -> Rows:
    """Any table that `as_frame` takes, a streamed one or a Dask DataFrame, without loading it."""
    inner = data if isinstance(data, pd.DataFrame) or is_dask_frame(data) else getattr(data, "data", data)
    if is_dask_frame(inner):
        from causalfair.data.clusters import rows_of

        inner = rows_of(inner)
    rows = inner if isinstance(inner, Rows) else Rows.of(FrameStore(as_frame(data)))
    if rows.columns.empty:
        as_frame(pd.DataFrame())  # refuses it
    return rows if n_jobs is None else replace(rows, n_jobs=n_jobs)


@dataclass(frozen=True)
class _Choice:
    """Some of `count` rows, as a bit for each, which is little to send to a worker."""

    bits: np.ndarray
    count: int

    @classmethod
    def of(cls, rows: np.ndarray, count: int) -> "_Choice":
        chosen = np.zeros(count, dtype=bool)
        chosen[rows] = True
        return cls(np.packbits(chosen), count)

    def rows(self) -> np.ndarray:
        return np.flatnonzero(np.unpackbits(self.bits, count=self.count).view(bool))


def _on_part(
    work: Callable[[pd.DataFrame], Result],
    names: list[str],
    edits: Mapping[str, tuple[Edit, ...]],
    size: int,
    part: Part,
    choice: _Choice,
) -> list[Result]:
    done = []
    for frame in tracked(part(choice.rows(), size), "", 0):
        frame = frame.copy(deep=False) if list(frame.columns) == names else frame.loc[:, names]
        for name in edits.keys() & set(names):
            frame[name] = _edited(frame[name], edits[name])
        done.append(work(frame))
    return done


def _on_column(
    work: Callable[[pd.Series], Result],
    read: Callable[[], pd.Series],
    view: tuple[_Choice | None, tuple[Edit, ...]],
) -> Result:
    kept, edits = view
    return work(_edited(read() if kept is None else read().take(kept.rows()), edits))


def _edited(values: pd.Series, edits: Iterable[Edit]) -> pd.Series:
    for edit in edits:
        values = edit(values)
    return values


def _typed(types: Mapping[str, Any], values: pd.Series) -> Column:
    return infer_column(values, types.get(str(values.name)))


def _same(value: Result) -> Result:
    return value
