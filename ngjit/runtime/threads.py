"""How many threads a parallel loop may use."""

from __future__ import annotations

import ctypes
import operator
import os

from ngjit.options import integer_variable
from ngjit.runtime.native.pool import MAX_THREADS

_ALLOWED = range(1, MAX_THREADS + 1)
shared_count = ctypes.c_int64(0)  # native code reads this at every call; 0 is undecided


def set_num_threads(count: int) -> None:
    """Let compiled functions use this many threads, the calling one included."""
    problem = f"set_num_threads takes an integer from 1 to {MAX_THREADS}, not {count!r}"
    if isinstance(count, bool) or not hasattr(count, "__index__"):
        raise TypeError(problem)
    if operator.index(count) not in _ALLOWED:
        raise ValueError(problem)
    shared_count.value = operator.index(count)


def get_num_threads() -> int:
    """The last `set_num_threads`, or `NGJIT_NUM_THREADS`, or the CPUs this process may run on."""
    return shared_count.value or integer_variable("NGJIT_NUM_THREADS", _ALLOWED) or _usable_cpus()


def settle_count() -> None:
    """Call before any program runs. From then on only `set_num_threads` changes the count."""
    shared_count.value = get_num_threads()


def _usable_cpus() -> int:
    cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cpus or 1, MAX_THREADS)
