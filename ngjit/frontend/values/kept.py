"""The pool of the arrays in the heap: those in containers, and those that calls pass on."""

from __future__ import annotations

from mlir import ir

from ngjit.frontend.recording.graph import current_graph
from ngjit.ir.heap.blocks import new_pool
from ngjit.ir.operations import body


class _ArrayPool:
    def __init__(self) -> None:
        with ir.InsertionPoint.at_block_begin(body(current_graph().main)):
            self.value = new_pool()


def array_pool() -> ir.Value:
    return current_graph().own(_ArrayPool).value
