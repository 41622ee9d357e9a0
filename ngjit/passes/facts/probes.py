"""What a profiled program counts as it runs, and the IR that counts it.

The counters' addresses are constants in the code, so such a program is never cached.
"""

from __future__ import annotations

import ctypes
import time
from dataclasses import dataclass, field

from mlir import ir

from ngjit.errors import SourceLine
from ngjit.ir.dialect import wrap
from ngjit.ir.index import index_val
from ngjit.ir.linear import Index
from ngjit.ir.operations import emit
from ngjit.ir.scalar import Val
from ngjit.ir.types import integer_type

_CLOCK = ctypes.cast(ctypes.pythonapi.clock_gettime, ctypes.c_void_p).value or 0


class Counters(ctypes.Structure):
    _fields_ = tuple(
        (name, ctypes.c_int64)
        for name in ("nanoseconds", "count", "bytes", "operations", "clock_seconds", "clock_rest")
    )


@dataclass(eq=False)
class Probe:
    """One kernel, loop or host call. Only the calling thread writes its counters."""

    kind: str
    lines: list[SourceLine]
    name: str = ""
    counters: Counters = field(default_factory=Counters)
    inner: list[Probe] = field(default_factory=list)

    def _place(self, counter: str) -> list[ir.Value]:
        place = ctypes.addressof(self.counters), getattr(Counters, counter).offset
        return [index_val(each).value for each in place]

    def _read(self, counter: str) -> Val:
        return Val(emit("ng.peek", self._place(counter), [integer_type(64)]).result)

    def add(self, counter: str, amount: Val | Index) -> None:
        amount = amount if isinstance(amount, Val) else index_val(amount)
        emit("ng.poke", [*self._place(counter), (self._read(counter) + amount).value])

    def start(self) -> None:
        self.add("nanoseconds", self._now() * -1)

    def stop(self) -> None:
        self.add("nanoseconds", self._now())

    def _now(self) -> Val:
        start, offset = map(Val, self._place("clock_seconds"))
        arguments = [wrap(each.value) for each in (index_val(time.CLOCK_MONOTONIC), start + offset)]
        operands = [index_val(_CLOCK).value, *arguments]
        emit("ng.native_call", operands, packing=[0, 0], writes=[], cost=0)
        return self._read("clock_seconds") * 1_000_000_000 + self._read("clock_rest")
