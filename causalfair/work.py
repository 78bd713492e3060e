"""Running independent pieces of work side by side, and showing their progress."""

import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from functools import cache, lru_cache
from numbers import Integral
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

from causalfair.errors import DataError

Piece = TypeVar("Piece")
Result = TypeVar("Result")

#: Called with a step's name, the pieces done and the pieces in all.
Listener = Callable[[str, int, int], None]

#: For LightGBM. One thread makes the trees repeat exactly, and lets several be fitted side by side.
REPEATABLE_TREES: dict[str, Any] = {
    "num_threads": 1,
    "deterministic": True,
    "force_row_wise": True,
    "verbose": -1,
}

_MOST_DEFAULT_THREADS = 4  # the pieces hold Python's lock about a quarter of the time
_QUIET_SECONDS = 2
_LOGGED_SECONDS = 20  # between a log's lines on one long step
_erase: ContextVar[Callable[[], None] | None] = ContextVar("erase", default=None)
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
        if (stop := getattr(_worker, "stop", None)) and stop.is_set():
            raise _Abandoned
        yield piece
        if listener:
            listener(step, done, total)


def in_threads(
    work: Callable[[Piece], Result],
    pieces: Sequence[Piece],
    n_jobs: int | None = None,
    *,
    step: str = "",
    in_turn: bool = False,
) -> list[Result]:
    """The result for each piece, in order. Each runs on one core, so `n_jobs` changes no figure.

    With `in_turn` they run one after another instead, and keep their own threads, as a user's model must.
    """
    if in_turn:
        return [work(piece) for piece in tracked(pieces, step, len(pieces))]
    threads = min(thread_count(n_jobs), len(pieces))
    if getattr(_worker, "stop", None):  # already inside a piece
        return [work(piece) for piece in tracked(pieces, "", 0)]
    stop, running = threading.Event(), threading.Semaphore(threads)

    def run(piece: Piece) -> Result:
        with running:
            if stop.is_set():
                raise _Abandoned
            native_threads(1, "openmp")  # OpenMP's limit holds only for the thread that sets it
            _worker.stop = stop
            try:
                return work(piece)
            finally:
                _worker.stop = None

    with native_threads(1):
        if threads <= 1:
            return [run(piece) for piece in tracked(pieces, step, len(pieces))]
        from joblib import Parallel, delayed

        results = Parallel(threads, backend="threading", return_as="generator")(map(delayed(run), pieces))
        try:
            return list(tracked(results, step, len(pieces)))
        except BaseException as error:
            stop.set()
            if isinstance(error, Exception):  # Python can crash if it exits under a thread in native code
                for _ in range(threads):
                    running.acquire()
                running.release(threads)
            results.throw(error)  # were it merely dropped, joblib would warn of unused results
            raise


class _Abandoned(BaseException):
    """Ends a piece whose result nobody waits for. It passes through a model's `except Exception`."""


def thread_count(n_jobs: int | None) -> int:
    """The threads that `n_jobs` asks for, as joblib counts them, and never more than there are cores."""
    if n_jobs is None:
        return min(_cores(), _MOST_DEFAULT_THREADS)
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise DataError(f"n_jobs cannot be {n_jobs!r}. Give a number of cores, or -1 for all.")
    return min(int(n_jobs), _cores()) if n_jobs > 0 else max(_cores() + 1 + int(n_jobs), 1)


def native_threads(most: int | None, kind: str | None = None) -> AbstractContextManager[Any]:
    """Limit the threads of BLAS and OpenMP, or of that `kind` alone, from now until the block ends."""
    import scipy.linalg  # noqa: F401  (its BLAS must be loaded to be found)

    pools = _native_pools(len(sys.modules))
    above = [each.filepath for each in pools.lib_controllers if most and (each.num_threads or 0) > most]
    chosen = pools.select(filepath=above)
    return (chosen.select(user_api=kind) if kind else chosen).limit(limits=most)


@cache
def _cores() -> int:
    from joblib import cpu_count

    return int(cpu_count())


@lru_cache(maxsize=1)
def _native_pools(modules: int) -> ThreadpoolController:
    """Finding the libraries is slow, so it is done again only once other `modules` have been imported."""
    return ThreadpoolController()


def announce(sentence: str) -> None:
    """Say something that the user should know before the work goes on."""
    if erase := _erase.get():
        erase()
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

    def erase() -> None:
        nonlocal shown
        if live and shown:
            print(f"\r{'':{len(shown)}}\r", end="", file=sys.stderr, flush=True)
            shown = ""

    token = _erase.set(erase)
    try:
        with reporting_to(show):
            yield
    finally:
        erase()
        _erase.reset(token)
