"""Replace small branches in loops by selects, which cannot be mispredicted and fill vectors.

    if a[i] == b[j]:                         same = c[i - 1, j - 1]
        c[i, j] = c[i - 1, j - 1]      =>    other = 1 + c[i - 1, j]
    else:                                    c[i, j] = select(a[i] == b[j], same, other)
        c[i, j] = 1 + c[i - 1, j]

First the last stores leave the branch, as one store of a chosen value. If the rest is cheap and
safe to run whatever the condition, both sides are then run.
"""

from __future__ import annotations

from mlir import ir

from ngjit.ir.attributes import FALLBACK
from ngjit.ir.editing import erase_op, move_into_place, replace_op, set_operands
from ngjit.ir.index import index_of
from ngjit.ir.linear import Index
from ngjit.ir.operations import blocks, children, terminator, walk
from ngjit.ir.scalar import Val, select
from ngjit.ir.view import load, store
from ngjit.passes.analysis.aliasing import is_visible
from ngjit.passes.analysis.bounds.atoms import is_available, is_known_at
from ngjit.passes.analysis.cost.prices import operation_cost
from ngjit.passes.scalar.forward_loads import forward_in
from ngjit.passes.scalar.hoist_invariants import hoist_in
from ngjit.passes.scalar.loops import (
    add_yielded,
    is_arithmetic,
    is_harmless_at,
    is_readable_at,
    outermost_loops,
    with_more_results,
)
from ngjit.passes.settings import Settings

# A mispredicted branch costs about as much as this many simple operations.
MAX_SPECULATED_COST = 24


def run(module: ir.Module, settings: Settings) -> None:
    for loop in outermost_loops(module):
        kept = [op for op in walk(loop, "scf.for", "scf.while") if FALLBACK.is_on(op)]
        untouched = {op for each in kept for op in walk(each, "scf.if")}
        branches = [each for each in walk(loop, "scf.if") if each not in untouched]
        for op in branches:
            while shares_last_store(op):
                op = _sink_shared_store(op)
            if can_run_both_sides(op):
                _flatten(op)
        if branches:
            forward_in(loop)
            hoist_in(loop)


def _last_store(block: ir.Block) -> ir.Operation | None:
    """A store after which the block only computes."""
    for op in reversed(children(block)[:-1]):
        if not is_arithmetic(op):
            return op if op.name == "memref.store" else None
    return None


def _item(access: ir.Operation) -> tuple[ir.Value, Index]:
    return access.operands[1], index_of(access.operands[2])


def shares_last_store(op: ir.Operation) -> bool:
    stores = [each for each in map(_last_store, blocks(op)) if each is not None]
    if len(stores) != 2 or _item(stores[0]) != _item(stores[1]):
        return False
    return is_known_at(_item(stores[0])[1], op)


def _sink_shared_store(op: ir.Operation) -> ir.Operation:
    stores: list[ir.Operation] = [_last_store(block) for block in blocks(op)]
    buffer, position = _item(stores[0])
    op = with_more_results(op, [stores[0].operands[0].type])
    for block, each in zip(blocks(op), stores, strict=True):
        add_yielded(block, [each.operands[0]])
        erase_op(each)
    with ir.InsertionPoint.after(op), op.location:
        store(op.results[-1], buffer, position)
    return op


def can_run_both_sides(op: ir.Operation) -> bool:
    inside = [each for block in blocks(op) for each in children(block)[:-1]]
    if any(isinstance(each.type, ir.MemRefType) for each in op.results):
        return False
    is_work = (each for each in inside if not _is_address(each))
    if sum(operation_cost(each.name) for each in is_work) > MAX_SPECULATED_COST:
        return False
    return all(_may_always_run(each, op) for each in inside)


def _is_address(op: ir.Operation) -> bool:
    return len(op.results) == 1 and isinstance(op.result.type, ir.IndexType)


def _may_always_run(inner: ir.Operation, op: ir.Operation) -> bool:
    """A store that was not to happen writes back what the item holds, if nobody else can see."""
    if inner.name not in ("memref.load", "memref.store"):
        return is_harmless_at(inner, op)
    buffer = inner.operands[len(inner.operands) - 2]
    is_seen = inner.name == "memref.store" and is_visible(buffer)
    return not is_seen and is_available(buffer, op) and is_readable_at(inner, op)


def _flatten(op: ir.Operation) -> None:
    """One side runs after the other. The side that is not taken leaves memory as it was."""
    condition = Val(op.operands[0])
    with ir.InsertionPoint(op), op.location:
        for block, is_taken in zip(blocks(op), (True, False), strict=False):
            for inner in children(block)[:-1]:
                if inner.name == "memref.store":
                    new, old = Val(inner.operands[0]), Val(load(*_item(inner)))
                    kept = select(condition, *((new, old) if is_taken else (old, new)))
                    set_operands(inner, [kept.value])
                move_into_place([inner])
        sides = zip(*(terminator(block).operands for block in blocks(op)), strict=True)
        results = [select(condition, Val(left), Val(right)).value for left, right in sides]
    replace_op(op, results)
