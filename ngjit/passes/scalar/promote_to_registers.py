"""Keep in a register an item that a loop updates over and over.

for k in range(n):                       total = c[i, j]
    c[i, j] += a[k] * b[k]         =>    for k in range(n): total += a[k] * b[k]
                                         c[i, j] = total
"""

from __future__ import annotations

from itertools import takewhile

from mlir import ir

from ngjit.ir.attributes import PROMOTING
from ngjit.ir.editing import replace_op
from ngjit.ir.linear import Index
from ngjit.ir.operations import ancestors, blocks, children
from ngjit.ir.view import load, store
from ngjit.passes.analysis.accesses import Reference, meets_any, references
from ngjit.passes.analysis.aliasing import is_visible
from ngjit.passes.analysis.bounds.atoms import is_available
from ngjit.passes.analysis.cost.duration import is_brief
from ngjit.passes.scalar.forward_loads import forward_in
from ngjit.passes.scalar.loops import (
    add_yielded,
    innermost_first,
    is_readable_at,
    may_fail,
    outermost_loops,
    with_more_results,
)
from ngjit.passes.settings import Settings

# Items promoted in one loop. Each takes a register, and a rebuilding of the loop.
MAX_PROMOTED = 12


def run(module: ir.Module, settings: Settings) -> None:
    has_promoted = False
    for loop in innermost_first(outermost_loops(module)):
        for _ in range(MAX_PROMOTED):
            accesses = promotable_accesses(loop)
            if not accesses:
                break
            loop, has_promoted = _promote(loop, accesses), True
    for loop in outermost_loops(module) if has_promoted else ():
        forward_in(loop)


def promotable_accesses(loop: ir.Operation) -> list[Reference]:
    """All the loads and stores of one item that nothing else in the loop touches."""
    everything = references(loop)
    for write in everything:
        if write.op.name == "memref.store" and _may_be_written_late(write, loop):
            same = [each for each in everything if _is_same_item(each, write)]
            if not meets_any(
                write, (each for each in everything if not _is_same_item(each, write))
            ):
                return same
    return []


def _is_same_item(left: Reference, right: Reference) -> bool:
    is_scalar = left.op.name in ("memref.load", "memref.store")
    return is_scalar and (left.base, left.position) == (right.base, right.position)


def _may_be_written_late(write: Reference, loop: ir.Operation) -> bool:
    """The caller must find each write that came before an exception or Ctrl-C, and no other."""
    if not (is_available(write.base, loop) and is_readable_at(write.op, loop)):
        return False
    return not is_visible(write.base) or (not may_fail(loop) and is_brief(loop))


def _promote(loop: ir.Operation, accesses: list[Reference]) -> ir.Operation:
    buffer = accesses[0].base
    position: Index = accesses[0].position or 0
    for each in accesses:
        for op in (*takewhile(lambda op: op != loop, ancestors(each.op)), loop):
            PROMOTING.set(op)
    with ir.InsertionPoint(loop), loop.location:
        initial = load(buffer, position)
    loop = _carry_through(loop, initial)
    with ir.InsertionPoint.after(loop), loop.location:
        store(loop.results[-1], buffer, position)
    return loop


def _carry_through(op: ir.Operation, held: ir.Value) -> ir.Operation:
    """The loop or branch with one more result: what the item holds after it."""
    is_branch = op.name == "scf.if"
    PROMOTING.remove(op)
    op = with_more_results(op, [held.type], [] if is_branch else [held])
    for block in blocks(op):
        current = held if is_branch else block.arguments[-1]
        for inner in [each for each in children(block) if PROMOTING.is_on(each)]:
            if len(inner.regions):
                current = _carry_through(inner, current).results[-1]
                continue
            if inner.name == "memref.store":
                current = inner.operands[0]
            replace_op(inner, [current] * len(inner.results))
        add_yielded(block, [current])
    return op
