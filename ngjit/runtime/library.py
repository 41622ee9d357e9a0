"""The native runtime as Python sees it: built or read from disk once, and never unloaded."""

from __future__ import annotations

import ctypes
import os
import sys
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from ngjit import error_state
from ngjit.contract import abi
from ngjit.contract.signature import Restart
from ngjit.ir.context import compile_lock
from ngjit.runtime import codegen, disk_cache, threads
from ngjit.runtime.guards import steps
from ngjit.runtime.linker import Library
from ngjit.runtime.native import blocks, direct, entry, foreign, pool, services
from ngjit.runtime.native.builder import WORD_BYTES, Module, Native, Symbol, pack_words
from ngjit.target import named_target

Kept = TypeVar("Kept")

OPT_LEVEL = 1
# These run many times in each call. Optimising the rest would only slow the first call.
_HOT = [
    *(entry.run_steps, steps.is_array, steps.disjoint, steps.is_between, steps.same_object),
    *(steps.extent, steps.copy, steps.array_data, *steps.ARITHMETIC.values()),
]
_SERVICES = {
    abi.PARALLEL_SYMBOL: pool.parallel,
    abi.POLL_SYMBOL: services.poll,
    abi.HOST_SYMBOL: services.host,
    abi.HOLD_SYMBOL: services.hold,
    abi.SYMBOL_PREFIX + abi.REPLAY_NAME: services.replay,
    abi.RESERVE_SYMBOL: services.reserve,
}
_BUILTINS = [entry.call_function, entry.call_program, entry.failing_step]
_ALLOCATOR = [blocks.allocate, blocks.allocate_zeroed, blocks.reallocate, blocks.release]
_HOST_CALLS = [services.call_with_address, direct.call_directly]
_EXPORTS = [
    *_SERVICES.values(),
    *_BUILTINS,
    *_ALLOCATOR,
    *_HOST_CALLS,
    *steps.ALL_STEPS,
    blocks.release_kept,
    pool.dismiss_workers,
]
_METH_FASTCALL_KEYWORDS = 0x80 | 0x02
_PAGE_BYTES = 4096

_object, _address = ctypes.py_object, ctypes.c_void_p


def _python_api(name: str, returns: Any, *takes: Any) -> Callable[..., Any]:
    """A prototype of our own: those of `ctypes.pythonapi` are shared with other packages."""
    return ctypes.PYFUNCTYPE(returns, *takes)((name, ctypes.pythonapi))


_incref = _python_api("Py_IncRef", None, _object)
_new_builtin = _python_api("PyCFunction_NewEx", _object, _address, _object, _address)
_new_capsule = _python_api("PyCapsule_New", _object, _address, _address, _address)
_capsule_pointer = _python_api("PyCapsule_GetPointer", _address, _object, _address)


def _forever(kept: Kept) -> Kept:
    """Workers and results outlive the interpreter's clean-up, so what they use must as well."""
    _incref(kept)
    return kept


def _constant(data: bytes) -> int:
    return id(_forever(data)) + foreign.BYTES_DATA_OFFSET


def _zeroed(words: int) -> int:
    room = _forever(ctypes.create_string_buffer(words * WORD_BYTES + _PAGE_BYTES))
    return (ctypes.addressof(room) + _PAGE_BYTES - 1) & -_PAGE_BYTES


class Runtime:
    def __init__(self, code: tuple[bytes, ...]) -> None:
        self._pool, self._shelf = _zeroed(pool.Pool.words), _zeroed(blocks.Shelf.words)
        handler = _zeroed(1)
        numpy_api = _capsule_pointer(np._core._multiarray_umath._ARRAY_API, None)  # type: ignore[attr-defined]
        imports: dict[Symbol, int] = {
            function: _address.from_address(numpy_api + index * WORD_BYTES).value or 0
            for function, index in foreign.NUMPY_API_INDEX.items()
        }
        imports |= {
            foreign.EXCEPTION: id(Exception),
            foreign.NDARRAY: id(np.ndarray),
            **{each: id(_forever(sys.intern(name))) for name, each in foreign.NAMES.items()},
            foreign.FALSE: id(False),
            foreign.TRUE: id(True),
            entry.ERROR_STATE: id(_forever(error_state.VARIABLE)),
            entry.LAST_HARMLESS: id(_forever(error_state.last_harmless)),
            entry.IS_HARMLESS: id(_forever(error_state.is_harmless)),
            entry.RESTART: id(Restart),
            entry.THREAD_COUNT: ctypes.addressof(_forever(threads.shared_count)),
            steps.MEMORY_HANDLER: handler,
            blocks.SHELF: self._shelf,
            pool.POOL: self._pool,
        }
        named = {symbol.name: address for symbol, address in imports.items()}
        self._library = _forever(Library(code, named, [each.name for each in _EXPORTS]))
        self._methods = {each: self._method_definition(each) for each in _BUILTINS}
        self.services = {name: self.address(each) for name, each in _SERVICES.items()}
        _address.from_address(handler).value = id(self._memory_handler())
        # Python warns of a fork in a process that has threads.
        dismiss_workers = ctypes.CFUNCTYPE(None)(self.address(pool.dismiss_workers))
        os.register_at_fork(before=dismiss_workers, after_in_child=self._forget_workers)

    def address(self, function: Native) -> int:
        return self._library.address(function.name)

    def builtin(self, function: Native, cache: object) -> Callable[..., Any]:
        """One of the functions of `entry`, bound to a cache."""
        bound: Callable[..., Any] = _new_builtin(self._methods[function], cache, None)
        return bound

    def _method_definition(self, function: Native) -> int:
        name = _constant(function.name.encode())
        return _constant(pack_words([name, self.address(function), _METH_FASTCALL_KEYWORDS, 0]))

    def _memory_handler(self) -> object:
        """NumPy's `PyDataMem_Handler`: a name, a version, a context and four functions."""
        handler = (
            b"ngjit".ljust(127, b"\0") + b"\1" + pack_words([0, *map(self.address, _ALLOCATOR)])
        )
        return _forever(_new_capsule(_constant(handler), _constant(b"mem_handler"), None))

    def _forget_workers(self) -> None:
        ctypes.memset(self._pool, 0, pool.Pool.words * WORD_BYTES)


_runtime: Runtime | None = None


def load_runtime(use_disk: bool, meanwhile: Callable[[], object] | None = None) -> Runtime:
    """If LLVM has to compile it, the caller does `meanwhile` instead of waiting."""
    global _runtime
    if _runtime is None:
        with compile_lock:
            _runtime = _runtime or Runtime(_object_files(use_disk, meanwhile))
    return _runtime


def release_kept_blocks() -> None:
    if _runtime is not None:
        ctypes.CFUNCTYPE(None)(_runtime.address(blocks.release_kept))()


def _object_files(use_disk: bool, meanwhile: Callable[[], object] | None) -> tuple[bytes, ...]:
    host = named_target("host")

    def build() -> abi.Executable:
        code = codegen.object_code(
            str(Module(_EXPORTS, host.triple, _HOT)), host, OPT_LEVEL, False, meanwhile
        )
        return abi.Executable((code,), abi.Needs())

    if not use_disk:
        return build().object_files
    key = disk_cache.key_of("runtime", sys.version, repr(host))
    return (disk_cache.load(key) or disk_cache.store(key, build())).object_files
