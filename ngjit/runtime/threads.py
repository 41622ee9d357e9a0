"""How many threads ngjit may use."""

from __future__ import annotations

import ctypes
import math
import operator
import os
import sys
from collections.abc import Iterator
from pathlib import Path

from ngjit.options import integer_variable
from ngjit.runtime.native.pool import MAX_THREADS

_ROOT = Path("/")
_ALLOWED = range(1, MAX_THREADS + 1)
shared_count = ctypes.c_int64(1)  # native code reads this at every call
_chosen: int | None = None


def _count_in(setting: object) -> int | None:
    """The positive integer in a setting. Its other values are for its owner to judge."""
    text = str(setting).strip()
    return int(text) or None if text.isdecimal() else None


# Read once, as OpenMP does: Dask leaves its workers' limit in the process that starts them too.
_openmp_limit = _count_in(os.environ.get("OMP_NUM_THREADS", "").partition(",")[0])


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
    """The last `set_num_threads`, or `NGJIT_NUM_THREADS`, or this process's share of the CPUs."""
    refresh_count()
    return shared_count.value


def refresh_count() -> None:
    """Follow the environment and the affinity, which are too slow to read at every call."""
    if _chosen is None:
        default = integer_variable("NGJIT_NUM_THREADS", _ALLOWED) or _usable_cpus()
        shared_count.value = _chosen or default  # another thread may have chosen meanwhile


def _usable_cpus() -> int:
    is_linux = hasattr(os, "sched_getaffinity")
    # Those of the main thread: another may be pinned to one.
    cpus = len(os.sched_getaffinity(os.getpid())) if is_linux else os.cpu_count()
    python_count = _count_in(sys._xoptions.get("cpu_count") or os.environ.get("PYTHON_CPU_COUNT"))
    limits = [python_count or cpus or 1, _openmp_limit, *_cpu_quotas(), MAX_THREADS]
    return min(filter(None, limits))


def _cpu_quotas() -> Iterator[int]:
    """In whole CPUs, those of this process's control groups and of the groups above them."""
    for line in _text_of(_ROOT / "proc/self/cgroup").splitlines():
        _, controllers, group = line.split(":", 2)
        if controllers and "cpu" not in controllers.split(","):
            continue
        # Version 2 names no controllers. A container may see its own group at the top.
        files = ["cpu.cfs_quota_us", "cpu.cfs_period_us"] if controllers else ["cpu.max"]
        path = Path(group.lstrip("/"))
        for each in (path, *path.parents):
            folder = _ROOT / "sys/fs/cgroup" / controllers / each
            match [_count_in(word) for file in files for word in _text_of(folder / file).split()]:
                case [int(quota), int(period)]:
                    yield math.ceil(quota / period)


def _text_of(path: Path) -> str:
    try:
        return path.read_text()
    except OSError:
        return ""
