"""When each buffer of a function holds something that will be read."""

from __future__ import annotations

from typing import NamedTuple

from mlir import ir

from ngjit.ir.control import LOOPS
from ngjit.ir.operations import ancestors, blocks, children, definer, users
from ngjit.passes.analysis.aliasing import SAME_MEMORY, origins


class Lifetime(NamedTuple):
    """From one place in the function's text to another, both included."""

    first: int
    last: int

    def meets(self, other: Lifetime) -> bool:
        return self.first <= other.last and other.first <= self.last


class Liveness:
    def __init__(self, function: ir.Operation) -> None:
        self.spans: dict[ir.Operation, Lifetime] = {}
        self._chosen: list[ir.Value] = []  # the buffers that control flow yields
        self._number(function, 0)

    def _number(self, op: ir.Operation, first: int) -> int:
        last = first
        if op.name.startswith(("scf.", "func.func", "arith.select")):
            values = [*op.results, *(each for block in blocks(op) for each in block.arguments)]
            if op.name != "func.func":
                self._chosen += [each for each in values if isinstance(each.type, ir.MemRefType)]
        for block in blocks(op):
            for inner in children(block):
                last = self._number(inner, last + 1)
        if op.name != "arith.constant":  # equal ones would all hash alike
            self.spans[op] = Lifetime(first, last)
        return last

    def lifetime(self, buffer: ir.Value) -> Lifetime | None:
        """None if nothing uses it. A use in a loop that it outlives lasts for the whole loop."""
        names = [buffer, *(each for each in self._chosen if buffer in origins(each))]
        home = set(ancestors(definer(buffer)))
        spans = [self.spans[definer(each)] for each in names[1:]]
        for user in (user for name in names for user in _real_users(name)):
            loops = [op for op in ancestors(user) if op.name in LOOPS and op not in home]
            spans.append(self.spans[loops[-1] if loops else user])
        if not spans:
            return None
        return Lifetime(min(span.first for span in spans), max(span.last for span in spans))


def _real_users(value: ir.Value) -> list[ir.Operation]:
    return [
        each
        for user in users(value)
        for each in (_real_users(user.result) if user.name in SAME_MEMORY else [user])
    ]


def earlier_instances(allocation: ir.Operation) -> list[ir.Value]:
    """The loop-carried buffers that may hold what this allocation gave in earlier iterations."""
    arguments = [each for op in list(ancestors(allocation))[:-2] for each in op.block.arguments]
    buffers = [each for each in arguments if isinstance(each.type, ir.MemRefType)]
    return [each for each in buffers if allocation.result in origins(each)]
