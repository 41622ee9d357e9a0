"""How deep a compiled recursion may go: as deep as Python's, while the thread's stack has room."""

from __future__ import annotations

import ctypes
import sys
import threading
from types import FrameType

from ngjit.contract.signature import Attribute, HasType, ScalarValue
from ngjit.frontend.outside.inputs import current_inputs, held
from ngjit.frontend.recording.graph import check, current_graph
from ngjit.ir.operations import body, emit
from ngjit.ir.scalar import Val, constant
from ngjit.ir.stock.pointers import pointer_type
from ngjit.ir.types import INT64, integer_type

# Left for what the deepest call does: kernels, LAPACK, or Python itself in a host call.
SPARE_STACK_BYTES = 1 << 20
_ATTRIBUTE_WORDS = 16  # more than any system's `pthread_attr_t` has


def _thread_stack() -> tuple[int, int]:
    """The lowest address of this thread's stack, and its size."""
    libc, word = ctypes.CDLL(None), ctypes.c_size_t
    libc.pthread_self.restype = word
    thread = word(libc.pthread_self())
    if sys.platform == "darwin":
        libc.pthread_get_stackaddr_np.restype = libc.pthread_get_stacksize_np.restype = word
        length = libc.pthread_get_stacksize_np(thread)
        return libc.pthread_get_stackaddr_np(thread) - length, length
    attributes, low, size = (word * _ATTRIBUTE_WORDS)(), word(), word()
    libc.pthread_getattr_np(thread, attributes)
    libc.pthread_attr_getstack(attributes, ctypes.byref(low), ctypes.byref(size))
    libc.pthread_attr_destroy(attributes)
    return low.value, size.value


class _Limits(threading.local):
    """The entry reads these at each call, as it does any attribute that varies."""

    def __init__(self) -> None:
        low, size = _thread_stack()
        self.stack_floor = low + min(size // 2, SPARE_STACK_BYTES)

    @property
    def calls_left(self) -> int:
        frame: FrameType | None = sys._getframe().f_back
        left = sys.getrecursionlimit()
        while frame is not None:
            frame, left = frame.f_back, left - 1
        return left


_LIMITS = _Limits()


def _parameter(name: str) -> Val:
    graph = current_graph()
    parameter = ScalarValue(Attribute(held(_LIMITS, "recursion"), name), int)
    if parameter not in graph.parameters:
        current_inputs().guard(HasType(parameter.source, int))
        graph.add_parameter(parameter, integer_type(64))
    return Val(body(graph.main).arguments[graph.parameters.index(parameter)])


def calls_left() -> Val:
    """For the decorated function and all below it. An export keeps the limit of today."""
    if current_graph().has_python:
        return _parameter("calls_left")
    return constant(sys.getrecursionlimit(), INT64)


def require_room(left: Val) -> None:
    """At the start of a call, after which this many more may be nested."""
    check(left >= 0, lambda: RecursionError("maximum recursion depth exceeded"))
    if current_graph().has_python:
        top = emit("llvm.intr.stacksave", [], [pointer_type()]).result
        address = Val(emit("llvm.ptrtoint", [top], [integer_type(64)]).result)
        check(address > _parameter("stack_floor"), _stack_is_full)


def _stack_is_full() -> RecursionError:
    return RecursionError(
        "maximum recursion depth exceeded: the thread's stack is full. "
        "Call the function in a thread with a larger threading.stack_size()."
    )
