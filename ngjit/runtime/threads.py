"""How many threads a parallel loop may use."""

from __future__ import annotations

import ctypes
import operator
import os

from ngjit.options import integer_variable
from ngjit.runtime.native.pool import MAX_THREADS

_ALLOWED = range(1, MAX_THREADS + 1)
_count = ctypes.c_int64(0)  # native code reads this at the start of every call; 0 is undecided


def set_num_threads(count: int) -> None:
    """Let compiled functions use this many threads, the calling one included."""
    problem = f"set_num_threads takes an integer from 1 to {MAX_THREADS}, not {count!r}"
    if isinstance(count, bool) or not hasattr(count, "__index__"):
        raise TypeError(problem)
    if operator.index(count) not in _ALLOWED:
        raise ValueError(problem)
    _count.value = operator.index(count)


def get_num_threads() -> int:
    """The last `set_num_threads`, or `NGJIT_NUM_THREADS`, or the CPUs this process may run on."""
    return _count.value or integer_variable("NGJIT_NUM_THREADS", _ALLOWED) or _usable_cpus()


def shared_count() -> ctypes.c_int64:
    """The count where native code reads it. From now on only `set_num_threads` changes it."""
    _count.value = get_num_threads()
    return _count


def _usable_cpus() -> int:
    cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cpus or 1, MAX_THREADS)
