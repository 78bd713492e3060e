"""Rows on Dask: a Dask DataFrame as a store, and any other store read by a cluster's workers."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from causalfair.data.frames import as_frame
from causalfair.data.sources import Part, Result, Rows, Store, as_rows, frames_of, with_dtype
from causalfair.errors import DataError, MissingExtraError, import_extra
from causalfair.work import native_threads, tracked

dask = import_extra("dask", "dask")
frames = import_extra("dask.dataframe", "dask")

_WITNESSES = 64  # rows of each partition, by which it is known again
_COLUMN_CELLS = 50_000_000  # in the whole columns that one computation gathers
_CONNECT_SECONDS = 10


@contextmanager
def connected(address: str) -> Iterator[None]:
    """Inside the block, Dask computes on the cluster of this scheduler."""
    try:
        client = import_extra("distributed", "dask").Client(address, timeout=_CONNECT_SECONDS)
    except MissingExtraError:
        raise
    except (OSError, ValueError) as error:
        raise DataError(
            f"Cannot reach a Dask scheduler at {address} ({error}). Start one with `dask scheduler`, and "
            "give the address that it prints."
        ) from error
    with client:
        yield


def on_cluster(data: Any) -> Rows:
    """The same rows, worked on by Dask. A file must have the same path on every worker."""
    rows = as_rows(data)
    return rows if rows.store.remote else replace(rows, store=_SentStore(rows.store))


def rows_of(frame: Any) -> Rows:
    """A Dask DataFrame's rows. Dask gives text a dtype whose pd.NA most models refuse, so that is undone."""
    store = DaskStore(frame)
    texts = [name for name, dtype in store.dtypes.items() if dtype == pd.StringDtype("pyarrow")]
    return Rows.of(store).edited(dict.fromkeys(texts, _as_usual_text))


def _as_usual_text(values: pd.Series) -> pd.Series:
    usual = pd.Series([""]).dtype  # object before pandas 3
    return values.astype(usual).where(values.notna(), np.nan) if values.hasnans else values.astype(usual)


class _RemoteStore(Store):
    remote = True

    def run(
        self, work: Callable[[Any, Any], Result], tasks: Sequence[tuple[Any, Any]], threads: int, step: str
    ) -> list[Result]:
        job, done = _sent(work), list[Result]()
        lots = self._lots(tasks)
        for lot in tracked(lots, step, len(lots)):
            done += _computed([dask.delayed(_on_one_core)(job, read, _sent(rest)) for read, rest in lot])
        return done

    def _lots(self, tasks: Sequence[tuple[Any, Any]]) -> list[Sequence[tuple[Any, Any]]]:
        return [tasks]


class _SentStore(_RemoteStore):
    def __init__(self, store: Store) -> None:
        self._store, self.names, self.sizes = store, store.names, store.sizes

    def part(self, number: int) -> Part:
        return _sent(self._store.part(number))

    def column(self, name: str) -> Callable[[], pd.Series]:
        return _sent(self._store.column(name))

    def run(
        self, work: Callable[[Any, Any], Result], tasks: Sequence[tuple[Any, Any]], threads: int, step: str
    ) -> list[Result]:
        try:
            return super().run(work, tasks, threads, step)
        except FileNotFoundError as error:
            raise DataError(f"A worker cannot open the data ({error}). Give them all that path.") from error


class DaskStore(_RemoteStore):
    """A Dask DataFrame. It is computed several times, so each time is checked against the first."""

    def __init__(self, frame: Any) -> None:
        self._frame, self._partitions = frame, frame.to_delayed()
        found = _computed([dask.delayed(_first_look)(each) for each in self._partitions])
        self.sizes = [size for size, _ in found]
        # Dask's concat joins the partitions' categories, so these rows have the dtypes of the whole.
        self._witnesses = as_frame(frames.dispatch.concat([rows for _, rows in found]))
        self._starts = np.cumsum([0, *(len(rows) for _, rows in found)])
        self.names, self.dtypes = list(self._witnesses.columns), self._witnesses.dtypes

    def part(self, number: int) -> Part:
        seen = self._witnesses.iloc[self._starts[number] : self._starts[number + 1]]
        return dask.delayed(_as_part)(self._partitions[number], self.sizes[number], _sent(seen))

    def column(self, name: str) -> Callable[[], pd.Series]:
        pieces = self._frame[[name]].to_delayed()  # reads that column alone, where the files allow it
        return dask.delayed(_as_column, name=f"column-{name}-{dask.base.tokenize(self._frame)}")(
            pieces, _sent(self.sizes), _sent(self._witnesses[[name]])
        )

    def _lots(self, tasks: Sequence[tuple[Any, Any]]) -> list[Sequence[tuple[Any, Any]]]:
        columns = any(read.key.startswith("column-") for read, _ in tasks)
        size = max(_COLUMN_CELLS // sum(self.sizes) if columns else len(tasks), 1)
        return [tasks[start : start + size] for start in range(0, len(tasks), size)]


def _sent(value: Any) -> Any:
    """A value as a node of the graph. Unlike a scattered one, it outlives the worker that holds it."""
    return dask.delayed(partial(_returned, value), pure=False)()


def _returned(value: Result) -> Result:
    return value


def _computed(tasks: list[Any]) -> list[Any]:
    try:
        with dask.config.set({"distributed.admin.large-graph-warning-threshold": "2GB"}):
            return list(dask.compute(*tasks))
    except getattr(sys.modules.get("distributed"), "KilledWorker", ()) as error:  # there may be no cluster
        raise DataError(
            "Several Dask workers in a row died on the same piece of the table. Give them more memory: "
            "each needs room for one whole column, about ten times over."
        ) from error


def _on_one_core(work: Callable[[Any, Any], Result], read: Any, rest: Any) -> Result:
    with native_threads(1, "openmp"):  # Dask already runs a task on each core
        return work(read, rest)


def _places(size: int) -> np.ndarray:
    return np.linspace(0, size - 1, min(size, _WITNESSES)).astype(np.intp)


def _first_look(partition: pd.DataFrame) -> tuple[int, pd.DataFrame]:
    return len(partition), partition.take(_places(len(partition)))


def _as_part(partition: pd.DataFrame, size: int, witnesses: pd.DataFrame) -> Part:
    return partial(frames_of, _recognised(partition, [size], witnesses))


def _as_column(
    pieces: list[pd.DataFrame], sizes: list[int], witnesses: pd.DataFrame
) -> Callable[[], pd.Series]:
    whole = _recognised(frames.dispatch.concat(pieces), sizes, witnesses)
    return partial(_returned, whole.iloc[:, 0])


def _recognised(frame: pd.DataFrame, sizes: list[int], witnesses: pd.DataFrame) -> pd.DataFrame:
    """The frame in the table's dtypes, if it holds the rows that it held at first."""
    if len(frame) == sum(sizes):
        frame = frame.copy(deep=False)
        for name, dtype in witnesses.dtypes.items():
            frame[name] = with_dtype(dtype, frame[name])
        starts = np.cumsum([0, *sizes[:-1]])
        at = np.concatenate([start + _places(size) for start, size in zip(starts, sizes, strict=True)])
        if frame.take(at).reset_index(drop=True).equals(witnesses.reset_index(drop=True)):
            return frame
    raise DataError(
        "The Dask DataFrame gives other rows, or another order, each time that it is computed, as after a "
        "shuffle or merge. Pass data.persist(), or write it to Parquet and read that."
    )
