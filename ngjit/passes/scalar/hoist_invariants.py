"""Move out of a loop what is the same in every iteration, so that proofs can treat it as fixed.

for c in range(n):                       w = weight[i]
    if weight[i] <= c:             =>    for c in range(n):
        ...                                  if w <= c: ...
"""

from __future__ import annotations

from collections.abc import Iterator

from mlir import ir

from ngjit.ir.editing import move_before
from ngjit.ir.operations import blocks, children
from ngjit.passes.analysis.accesses import Reference, meets_any, own_references, references
from ngjit.passes.scalar.loops import (
    innermost_first,
    is_harmless_at,
    is_readable_at,
    outermost_loops,
)
from ngjit.passes.settings import Settings

_RENAMING = ("memref.cast", "ng.retype", "ng.block")


def run(module: ir.Module, settings: Settings) -> None:
    for loop in outermost_loops(module):
        hoist_in(loop)


def hoist_in(outer: ir.Operation) -> None:
    for loop in innermost_first([outer]):
        _hoist_from(loop)


def _hoist_from(loop: ir.Operation) -> None:
    """Inner loops are already done, so only its own blocks and branches are searched."""
    ops = list(_own_operations(loop))
    varying = {each for block in blocks(loop) for each in block.arguments}
    writes = None
    for op in ops:
        is_fixed = varying.isdisjoint(op.operands)
        if is_fixed and op.name == "memref.load":
            writes = writes or [each for each in references(loop) if each.is_write]
            is_fixed = can_hoist_load(op, loop, writes)
        else:
            is_fixed = is_fixed and (is_harmless_at(op, loop) or op.name in _RENAMING)
        if is_fixed:
            move_before(op, loop)
        else:
            varying.update(op.results)


def can_hoist_load(load: ir.Operation, loop: ir.Operation, writes: list[Reference]) -> bool:
    """The item exists even if the loop would never have read it, and the loop leaves it alone."""
    return is_readable_at(load, loop) and not meets_any(own_references(load)[0], writes)


def _own_operations(owner: ir.Operation) -> Iterator[ir.Operation]:
    for block in blocks(owner):
        for op in children(block):
            if op.name == "scf.if":
                yield from _own_operations(op)
            yield op
