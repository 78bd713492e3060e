"""Running independent pieces of work side by side, and showing their progress."""

import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import TypeVar

from joblib import Parallel, cpu_count, delayed
from threadpoolctl import ThreadpoolController

from causalfair.errors import DataError

Piece = TypeVar("Piece")
Result = TypeVar("Result")

#: Called with a step's name, the pieces done and the pieces in all.
Listener = Callable[[str, int, int], None]

_MOST_DEFAULT_THREADS = 4  # the pieces hold Python's lock about a quarter of the time
_QUIET_SECONDS = 2
_LOGGED_SECONDS = 20  # between a log's lines on one long step
_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)
_worker = threading.local()


@contextmanager
def reporting_to(listener: Listener | None) -> Iterator[None]:
    """Tell `listener` of the progress of all work inside the block."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def tracked(pieces: Iterable[Piece], step: str, total: int) -> Iterator[Piece]:
    """Yield the pieces, counting each as done when the next is asked for."""
    listener = _listener.get() if step else None
    if listener:
        listener(step, 0, total)
    for done, piece in enumerate(pieces, start=1):
        yield piece
        if listener:
            listener(step, done, total)


def in_threads(
    work: Callable[[Piece], Result], pieces: Sequence[Piece], n_jobs: int | None = None, *, step: str = ""
) -> list[Result]:
    """The result for each piece, in order. Each runs on one core, so `n_jobs` changes no figure."""
    if n_jobs == 0:
        raise DataError("n_jobs cannot be 0. Give a number of cores, or -1 for all.")
    if getattr(_worker, "busy", False):
        return [work(piece) for piece in pieces]

    def run(piece: Piece) -> Result:
        _worker.busy = True
        try:
            return work(piece)
        finally:
            _worker.busy = False

    threads = min(cpu_count(), _MOST_DEFAULT_THREADS) if n_jobs is None else n_jobs
    with _native_pools().limit(limits=1, user_api="blas"):
        pool = Parallel(threads if len(pieces) > 1 else 1, backend="threading", return_as="generator")
        return list(tracked(pool(delayed(run)(piece) for piece in pieces), step, len(pieces)))


@cache
def _native_pools() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  (its BLAS must be loaded to be found)

    return ThreadpoolController()


def announce(sentence: str) -> None:
    """Say something that the user should know before the work goes on."""
    print(sentence, file=sys.stderr, flush=True)


@contextmanager
def showing_progress(*, in_logs: bool = False) -> Iterator[None]:
    """Once the block has run for a moment, keep one line on stderr that says how far it is.

    Outside a terminal or notebook it is silent; with `in_logs` it prints a line for each step there.
    """
    live = sys.stderr.isatty() or "ipykernel" in sys.modules
    if _listener.get() is not None or not (live or in_logs):
        yield
        return
    started = last = time.monotonic()
    shown = ""

    def show(step: str, done: int, total: int) -> None:
        nonlocal shown, last
        now, going_on = time.monotonic(), not live and done > 0 and shown.startswith(step)
        if going_on and now - last < _LOGGED_SECONDS:
            return
        line = f"{step}: {done} of {total}" if (live or going_on) and total > 1 else f"{step}..."
        if now - started > _QUIET_SECONDS and line != shown:
            print(
                f"\r{line:{len(shown)}}" if live else line,
                end="" if live else "\n",
                file=sys.stderr,
                flush=True,
            )
            shown, last = line, now

    try:
        with reporting_to(show):
            yield
    finally:
        if live and shown:
            print(f"\r{'':{len(shown)}}\r", end="", file=sys.stderr, flush=True)
