"""Making Ctrl-C end the process at once, with no traceback, whatever it interrupts."""

import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

INTERRUPTED = 130
_AGAIN_SECONDS = 1.0


@contextmanager
def ending_on_interrupt() -> Iterator[None]:
    """The interrupt unwinds the block, which removes unfinished files, and then the process ends.

    Python drops an interrupt that lands in a C library's callback, and turns one that lands in an import
    into another error. So it is repeated until the block ends, and counts whatever is raised in its place.
    """
    pressed = threading.Event()

    def interrupt(*_: Any) -> None:
        pressed.set()
        again = threading.Timer(_AGAIN_SECONDS, os.kill, (os.getpid(), signal.SIGINT))
        again.daemon = True
        if os.name == "posix":
            again.start()
        if not _is_interrupt(sys.exception()):  # or else it would cut the clearing up short
            raise KeyboardInterrupt

    def report(unraisable: Any) -> None:
        if not pressed.is_set():
            sys.__unraisablehook__(unraisable)

    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:  # a background job ignores it
        signal.signal(signal.SIGINT, interrupt)
        sys.unraisablehook = report
    try:
        yield
    finally:
        if pressed.is_set():
            signal.signal(signal.SIGINT, signal.SIG_IGN)
            with suppress(OSError):
                print("Interrupted.", file=sys.stderr, flush=True)
                sys.stdout.flush()
            os._exit(INTERRUPTED)  # an orderly exit waits for threads in native code, or crashes under them


def _is_interrupt(error: BaseException | None) -> bool:
    return error is not None and (isinstance(error, KeyboardInterrupt) or _is_interrupt(error.__context__))
