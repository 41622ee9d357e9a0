"""Copies that stand where NumPy might share memory. Only a write could tell, so that is refused."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from mlir import ir

from ngjit.errors import UnsupportedError
from ngjit.frontend.recording.graph import current_graph
from ngjit.frontend.values.array import Buffer
from ngjit.ir.operations import ancestors


def _loop_depth() -> int:
    around = ancestors(ir.InsertionPoint.current.block.owner.operation)
    return sum(op.name in ("scf.for", "scf.while") for op in around)


class Snapshot:
    """Raises `refusal()` if the copy could be used after one of `buffers` has been written."""

    def __init__(self, buffers: Sequence[Buffer], refusal: Callable[[], UnsupportedError]) -> None:
        self.buffers, self._refusal, self._depth = buffers, refusal, _loop_depth()
        self._is_stale = self._is_used_in_loop = False
        current_graph().write_watchers.append(self._see_write)

    def _see_write(self, written: Buffer) -> None:
        self._is_stale |= any(map(written.may_overlap, self.buffers))
        if self._is_stale and self._is_used_in_loop:
            raise self._refusal()

    def use(self) -> None:
        if self._is_stale:
            raise self._refusal()
        self._is_used_in_loop |= _loop_depth() > self._depth
