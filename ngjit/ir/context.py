"""The MLIR context, and the lock under which one thread at a time compiles."""

from __future__ import annotations

import functools
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar, cast

from mlir import ir
from mlir.dialects import irdl
from mlir.dialects._ods_common import _cext

from ngjit.collector import collector_paused
from ngjit.ir.analyses import Analyses

Function = TypeVar("Function", bound=Callable[..., Any])

_DIALECTS = ["affine", "arith", "func", "irdl", "linalg", "llvm", "math", "memref", "scf", "vector"]
# A context never frees a type or a location, so each new shape grows it. Making one takes 5 ms.
SESSIONS_PER_CONTEXT = 64

compile_lock = threading.RLock()
# A child must not inherit the lock, or half-built IR, from a thread that it does not have.
os.register_at_fork(
    before=compile_lock.acquire,
    after_in_parent=compile_lock.release,
    after_in_child=compile_lock.release,
)

_sessions = 0
_depth = 0
_per_context: list[Any] = []

# Or the bindings import each dialect's Python builders, which we never use, on first sight of it.
_cext.globals.dialect_search_modules = []


def per_context(function: Function) -> Function:
    """Cache a function whose results belong to the current context, such as types."""
    _per_context.append(functools.cache(function))
    return cast(Function, _per_context[-1])


@functools.lru_cache(maxsize=1)
def _context(generation: int) -> ir.Context:
    for each in _per_context:
        each.cache_clear()
    context = ir.Context(load_on_create_dialects=_DIALECTS)
    context.enable_multithreading(False)  # its threads would not survive a fork
    with context:
        irdl.load_dialects(ir.Module.parse(Path(__file__).with_name("ng.mlir").read_text()))
    return context


@contextmanager
def ir_session() -> Iterator[None]:
    """Hold the compile lock with a context current. All IR is built and read inside one."""
    global _sessions, _depth
    # Compiling makes many objects and little garbage.
    with compile_lock, collector_paused():
        _sessions += _depth == 0
        _depth += 1
        try:
            with _context(_sessions // SESSIONS_PER_CONTEXT), ir.Location.unknown(), Analyses():
                yield
        finally:
            _depth -= 1
