"""A signal, such as Ctrl-C or a timeout's alarm, or the interpreter's exit during compilation.

Python raises a handler's exception wherever it happens to be. Inside `__enter__` or `__exit__` that
leaves a lock held or MLIR's stack of contexts unbalanced for good, and in a finalizer it is lost.
Elsewhere it would pass for an error of the traced code, of a trial or of a pass. So the compiler
is left by a `KeyboardInterrupt`, which none of those catch, and the real exception is raised then.
"""

from __future__ import annotations

import atexit
import contextlib
import ctypes
import signal
import threading
import weakref
from collections.abc import Callable, Iterator
from types import FrameType

from ngjit.ir.context import compile_lock

EXIT_WAIT_SECONDS = 10  # nearly any compilation; a trace stuck in the user's code never ends
_FRAGILE_METHODS = ("__enter__", "__exit__", "enter_context", "__del__")
_SIGNALS = tuple(signal.Signals)
Handler = Callable[[int, FrameType | None], object]
_FINALIZER = weakref.finalize.__call__.__code__
_SIGACTION_BYTES = 256  # room for any system's `struct sigaction`
_sigaction = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)(
    ("sigaction", ctypes.pythonapi)
)


class Interrupts:
    """The exception that a signal handler has raised, on its way out of the compiler."""

    def __init__(self) -> None:
        self.raised: BaseException | None = None

    def watching(self, handler: Handler) -> Handler:
        def handle(number: int, frame: FrameType | None) -> None:
            try:
                handler(number, frame)
            except BaseException as error:
                is_first, self.raised = self.raised is None, error
                if not (is_first and _is_fragile(frame)):
                    raise KeyboardInterrupt from None

        return handle

    def require_none(self) -> None:
        """Call this before keeping a result: some code on the way may have caught the stand-in."""
        if self.raised is not None:
            raise KeyboardInterrupt


@contextlib.contextmanager
def safe_interrupts() -> Iterator[Interrupts]:
    """Raise a handler's exception as the block ends. At a bad moment, the first one waits."""
    interrupts = Interrupts()
    is_main = threading.current_thread() is threading.main_thread()
    handlers = {number: signal.getsignal(number) for number in (_SIGNALS if is_main else ())}
    watched = {
        number: (handler, interrupts.watching(handler))
        for number, handler in handlers.items()
        if callable(handler)
    }
    try:
        for number, (_, watcher) in watched.items():
            _set_python_handler(number, watcher)
        yield interrupts
    except BaseException:
        if interrupts.raised is None:
            raise
    finally:
        _restore(watched)
    if interrupts.raised is not None:
        raise interrupts.raised


def _restore(watched: dict[signal.Signals, tuple[Handler, Handler]]) -> None:
    for number, (handler, watcher) in watched.items():
        if signal.getsignal(number) is watcher:  # a handler may have put another in its place
            _set_python_handler(number, handler)


def _set_python_handler(number: int, handler: Handler) -> None:
    """`signal.signal` also replaces the C handler, which may be another library's."""
    action = ctypes.create_string_buffer(_SIGACTION_BYTES)
    _sigaction(number, None, action)
    try:
        signal.signal(number, handler)
    finally:
        _sigaction(number, action, None)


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
