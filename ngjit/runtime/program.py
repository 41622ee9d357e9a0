"""Programs ready to be called, and the list of them that a function's native entry searches."""

from __future__ import annotations

import ctypes
import functools
import sys
import weakref
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ngjit.contract import abi
from ngjit.contract import direct as described
from ngjit.contract import signature as sig
from ngjit.runtime.direct_calls import packed_plan
from ngjit.runtime.guards.table import build_table
from ngjit.runtime.guards.writer import Check, Keeper
from ngjit.runtime.library import Runtime, release_kept_blocks
from ngjit.runtime.linker import Library
from ngjit.runtime.native import blocks, direct, entry, services
from ngjit.runtime.native.builder import WORD_BYTES
from ngjit.runtime.native.layout import Code, Frame, HostEntry
from ngjit.runtime.threads import refresh_count

_LANE_ALIGNMENT = 2 * abi.SCRATCH_ALIGNMENT  # neighbouring cache lines are fetched together
_MAX_SCRATCH_BYTES = sys.maxsize >> 10  # more than any machine has, and safe to multiply by threads


class Program(NamedTuple):
    """Native code reads the first item, and holds the tuple for as long as it runs."""

    table: bytes
    signature: sig.Signature
    checks: dict[int, Check]
    keeper: Keeper


def load_program(executable: abi.Executable, signature: sig.Signature, runtime: Runtime) -> Program:
    refresh_count()
    needs, keeper = executable.needs, Keeper()
    if max(needs.shared_bytes, needs.thread_bytes) > _MAX_SCRATCH_BYTES:
        raise MemoryError(f"Unable to allocate {needs.shared_bytes + needs.thread_bytes} bytes")
    symbols = {abi.SYMBOL_PREFIX + each.name: each.address for each in signature.symbols}
    library = Library(executable.object_files, runtime.services | symbols, [abi.PROGRAM_SYMBOL])
    keeper.address(library)
    if needs.shared_bytes + needs.thread_bytes >= blocks.LARGE_BYTES:
        weakref.finalize(library, release_kept_blocks).atexit = False
    frame_bytes = _aligned((Frame.words + needs.reserve_sites) * WORD_BYTES)
    host_calls = b"".join(_host_entry(call, runtime, keeper) for call in signature.host_calls)
    code = Code.pack(
        function=library.address(abi.PROGRAM_SYMBOL),
        shared_bytes=needs.shared_bytes,
        frame_bytes=frame_bytes,
        lane_bytes=frame_bytes + _aligned(needs.thread_bytes),
        reserve_sites=needs.reserve_sites,
        is_parallel=needs.is_parallel,
        starts_with_gil=needs.is_brief or bool(host_calls),
        host_calls=keeper.data(host_calls) if host_calls else 0,
        make_exception=keeper.address(functools.partial(_exception, signature.failures)),
    )
    table, checks = build_table(signature, needs.zeroed_results, keeper.data(code), runtime, keeper)
    return Program(table, signature, checks, keeper)


def _aligned(size: int) -> int:
    return -(-size // _LANE_ALIGNMENT) * _LANE_ALIGNMENT


def _host_entry(call: sig.AnyHostCall, runtime: Runtime, keeper: Keeper, **more: int) -> bytes:
    pack = functools.partial(HostEntry.pack, **more)
    match call:
        case sig.Caught():
            clause = keeper.address(call.clause)
            return _host_entry(call.call, runtime, keeper, clause=clause, clause_slot=call.slot)
        case sig.HostCall(run=described.Direct() as plan):
            run = runtime.address(direct.call_directly)
            return pack(run=run, function=keeper.data(packed_plan(plan, keeper)))
        case sig.HostCall():
            run = runtime.address(services.call_with_address)
            return pack(run=run, function=keeper.address(call.run))
        case sig.NativeCall():
            return pack(run=call.address, function=keeper.address(call.owner))


def _exception(failures: tuple[sig.Failure, ...], status: int, frame: int) -> BaseException:
    if status == abi.OUT_OF_MEMORY:
        return MemoryError("Unable to allocate a temporary array")
    return failures[status - 1]((ctypes.c_int64 * abi.FAILURE_WORDS).from_address(frame)[:])


class ProgramCache:
    """One function's programs. Subclasses say what to do when none fits a call."""

    __slots__ = ("hits", "programs")  # `layout.Cache` mirrors these

    def __init__(self) -> None:
        self.hits = np.zeros(1, np.int64)
        self.programs: list[Program] = []  # changed in place, never replaced

    def miss(self, /, *args: Any, **kwargs: Any) -> Any:
        raise NotImplementedError

    def entry(self, runtime: Runtime) -> Callable[..., Any]:
        """The built-in function that makes a call, or hands it to `miss`."""
        return runtime.builtin(entry.call_function, self)

    def failing_check(
        self, runtime: Runtime, program: Program, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> Check | sig.Signature | None:
        """Why the program does not fit: a check, or the signature if the call has another form."""
        step = runtime.builtin(entry.failing_step, self)(program, *args, **kwargs)
        return None if step is self else program.checks.get(step, program.signature)

    def runner(self, runtime: Runtime) -> Callable[..., Any]:
        """Takes a program and a call's arguments. Gives this cache if the program does not fit."""
        return runtime.builtin(entry.call_program, self)
