"""How many threads a parallel loop may use."""

from __future__ import annotations

import ctypes
import operator
import os

from ngjit.options import integer_variable
from ngjit.runtime.native.pool import MAX_THREADS

_ALLOWED = range(1, MAX_THREADS + 1)
shared_count = ctypes.c_int64(1)  # native code reads this at every call
_chosen: int | None = None


def set_num_threads(count: int) -> None:
    """Let compiled functions use this many threads, the calling one included."""
    global _chosen
    problem = f"set_num_threads takes an integer from 1 to {MAX_THREADS}, not {count!r}"
    if isinstance(count, bool) or not hasattr(count, "__index__"):
        raise TypeError(problem)
    if operator.index(count) not in _ALLOWED:
        raise ValueError(problem)
    shared_count.value = _chosen = operator.index(count)


def get_num_threads() -> int:
    """The last `set_num_threads`, or `NGJIT_NUM_THREADS`, or the CPUs this process may run on."""
    refresh_count()
    return shared_count.value


def refresh_count() -> None:
    """Follow the environment and the affinity, which are too slow to read at every call."""
    if _chosen is None:
        default = integer_variable("NGJIT_NUM_THREADS", _ALLOWED) or _usable_cpus()
        shared_count.value = _chosen or default  # another thread may have chosen meanwhile


def _usable_cpus() -> int:
    """Those of the main thread: another may be pinned to one."""
    is_linux = hasattr(os, "sched_getaffinity")
    cpus = len(os.sched_getaffinity(os.getpid())) if is_linux else os.cpu_count()
    return min(cpus or 1, MAX_THREADS)
