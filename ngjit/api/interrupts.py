"""Ctrl-C, or the interpreter's exit, while a function compiles.

Python raises `KeyboardInterrupt` wherever it happens to be. Inside `__enter__` or `__exit__` that
leaves a lock held or MLIR's stack of contexts unbalanced for good, and in a finalizer it is lost.
"""

from __future__ import annotations

import atexit
import contextlib
import signal
import threading
import weakref
from collections.abc import Iterator
from types import FrameType

from ngjit.ir.context import compile_lock

EXIT_WAIT_SECONDS = 10  # nearly any compilation; a trace stuck in the user's code never ends
_FRAGILE_METHODS = ("__enter__", "__exit__", "enter_context", "__del__")
_FINALIZER = weakref.finalize.__call__.__code__


@contextlib.contextmanager
def safe_interrupts() -> Iterator[None]:
    """Hold back a Ctrl-C that comes at a bad moment, until the block ends or another comes."""
    is_main = threading.current_thread() is threading.main_thread()
    if not is_main or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return
    presses = 0

    def interrupt(number: int, frame: FrameType | None) -> None:
        nonlocal presses
        presses += 1
        if presses > 1 or not _is_fragile(frame):
            raise KeyboardInterrupt

    signal.signal(signal.SIGINT, interrupt)
    try:
        yield
    except KeyboardInterrupt:
        presses = 0
        raise
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        if presses:  # held back, or turned into another error on its way through native code
            raise KeyboardInterrupt from None


def _is_fragile(frame: FrameType | None) -> bool:
    while frame:
        if frame.f_code.co_name in _FRAGILE_METHODS or frame.f_code is _FINALIZER:
            return True
        frame = frame.f_back
    return False


class _ExitBarrier:
    """Keeps daemon threads out of the compiler: ending one inside MLIR aborts the process."""

    def __del__(self) -> None:
        compile_lock.acquire(timeout=EXIT_WAIT_SECONDS)


# Arguments are dropped after every exit handler has run, and a handler may wait for a compilation.
atexit.register(id, _ExitBarrier())
