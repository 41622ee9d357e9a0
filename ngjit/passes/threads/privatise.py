"""Give threads a loop that only adds to a small table at places that the data chooses.

    for i in range(n):                for each piece of range(n):  {ng.parallel}
        h[x[i]] += 1            =>        own[piece] = 0
                                          for i in piece: own[piece, x[i]] += 1
                                      h += own.sum(axis=0)

Only integers are treated so, since any order of their additions gives the same bits.
"""

from __future__ import annotations

import itertools
import math
from typing import NamedTuple

from mlir import ir

from ngjit.contract.abi import SCRATCH_ALIGNMENT
from ngjit.ir.attributes import PARALLEL
from ngjit.ir.control import LOOPS, when
from ngjit.ir.control import loop as counted_loop
from ngjit.ir.dialect import CALLS, NATIVE
from ngjit.ir.editing import move_into_place, set_attribute, set_operands
from ngjit.ir.index import ceil_div, emit_index, greatest, index_of, index_val, least, usual_bound
from ngjit.ir.linear import atom, is_size
from ngjit.ir.operations import (
    ancestors,
    children,
    definer,
    following,
    producer,
    source_lines,
    users,
    walk,
)
from ngjit.ir.scalar import Val, operation
from ngjit.ir.view import allocate, item_bytes, item_count, load, store
from ngjit.passes.analysis.accesses import references
from ngjit.passes.analysis.aliasing import is_private, is_visible, may_alias
from ngjit.passes.analysis.cost.trips import usual_trips
from ngjit.passes.kernels.model import expr
from ngjit.passes.kernels.model.expr import Access, Affine
from ngjit.passes.kernels.model.fold import IDENTITIES, Fold
from ngjit.passes.kernels.model.kernel import Kernel, Store
from ngjit.passes.kernels.model.writer import write_kernel
from ngjit.passes.scalar.loops import has_moderate_bounds, inner_loops, may_fail, outermost_loops
from ngjit.passes.settings import Settings
from ngjit.passes.threads.decision import MIN_PARALLEL_CYCLES

MAX_PIECES = 32
# Each item of a private table is cleared and read again, so a piece must make many more updates.
MIN_UPDATES_PER_ITEM = 8


def run(module: ir.Module, settings: Settings) -> None:
    for loop in outermost_loops(module):
        _privatise_outermost(loop)


def _privatise_outermost(loop: ir.Operation) -> None:
    if PARALLEL.is_on(loop):
        return
    updates = table_updates(loop)
    if updates and (pieces := _pieces(loop, updates)) > 1:
        with ir.InsertionPoint(following(loop)), loop.location:
            _privatise(loop, updates, pieces)
    else:
        for inner in list(inner_loops(loop)):
            _privatise_outermost(inner)


class Update(NamedTuple):
    read: ir.Operation
    combiner: str
    write: ir.Operation


def table_updates(loop: ir.Operation) -> list[Update]:
    """All that the loop writes, if that is one table of which it reads nothing else."""
    if len(loop.results) or walk(loop, *CALLS, *NATIVE) or not has_moderate_bounds(loop):
        return []
    shared = [each for each in references(loop) if not is_private(each.base, loop)]
    writes = [each for each in shared if each.is_write]
    updates = [update for each in writes if (update := _update(each.op))]
    if not writes or len(updates) < len(writes) or any(map(PARALLEL.is_on, walk(loop, "scf.for"))):
        return []
    table, own = writes[0].base, {op for each in updates for op in (each.read, each.write)}
    is_plain = (
        len({(each.write.operands[1], each.combiner) for each in updates}) == 1
        and all(each.op in own for each in shared if may_alias(each.base, table))
        and is_size(item_count(table) or atom(table))
        and not (may_fail(loop) and is_visible(table))
    )
    return updates if is_plain else []


def can_reorder(name: str) -> bool:
    return name in IDENTITIES and not name.endswith("f")


def _update(write: ir.Operation) -> Update | None:
    step = producer(write.operands[0]) if write.name == "memref.store" else None
    if step is None or not can_reorder(step.name) or users(step.result) != [write]:
        return None
    for read in map(producer, step.operands):
        if (
            read is not None
            and read.name == "memref.load"
            and read.operands[0] == write.operands[1]
            and index_of(read.operands[1]) == index_of(write.operands[2])
            and users(read.result) == [step]
            and _writes_nothing_between(read, write)
        ):
            return Update(read, step.name, write)
    return None


def _writes_nothing_between(read: ir.Operation, write: ir.Operation) -> bool:
    if read.block != write.block:
        return False
    ops = children(read.block)
    return not any(walk(op, "memref.store") for op in ops[ops.index(read) : ops.index(write)])


def _pieces(loop: ir.Operation, updates: list[Update]) -> int:
    around = itertools.takewhile(lambda op: op != loop, ancestors(updates[0].write))
    count = usual_trips(loop) * math.prod(usual_trips(op) for op in around if op.name in LOOPS)
    items = max(usual_bound(item_count(updates[0].write.operands[1]) or 0), 1)
    affordable = min(count // (items * MIN_UPDATES_PER_ITEM), count // MIN_PARALLEL_CYCLES * 4)
    return min(affordable, usual_trips(loop), MAX_PIECES)


def _privatise(loop: ir.Operation, updates: list[Update], pieces: int) -> None:
    table, combiner = updates[0].write.operands[1], updates[0].combiner
    items, type_ = item_count(table) or 0, table.type.element_type
    line = SCRATCH_ALIGNMENT // item_bytes(table)
    pitch = ceil_div(items, line) * line  # so that no two threads write one cache line
    own, identity = (
        allocate(type_, pitch * pieces),
        expr.number(IDENTITIES[combiner](type_.width), type_),
    )
    start, stop, step = map(index_of, list(loop.operands)[:3])
    length = ceil_div(greatest(stop, start) - start, step * pieces) * step
    lines = tuple(source_lines(loop.location))
    with counted_loop(pieces) as piece:
        row = Access(own, Affine(piece * pitch, (1,)))
        write_kernel(Kernel((items,), (Store(row, identity),), lines=lines, role="clear"))
        first = greatest(
            atom((index_val(piece) * index_val(length) + index_val(start)).value), start
        )
        end = least(atom((index_val(first) + index_val(length)).value), stop)
        set_operands(loop, [index_val(first).value, index_val(end).value])
        move_into_place([loop])
    for op in (each for update in updates for each in (update.read, update.write)):
        with ir.InsertionPoint(op):
            place = len(op.operands) - 2
            set_operands(
                op, [own, emit_index(index_of(op.operands[place + 1]) + piece * pitch)], place
            )
    for step_op in (definer(each.write.operands[0]) for each in updates):
        if (
            "overflowFlags" in step_op.attributes
        ):  # a private total may wrap where the whole does not
            set_attribute(step_op, "overflowFlags", ir.Attribute.parse("#arith.overflow<none>"))
    PARALLEL.set(definer(*piece.terms))
    totals = Access(allocate(type_, items), Affine(0, (1, 0)))
    parts = expr.load(Access(own, Affine(0, (1, pitch))))
    fold = Fold(combiner, (totals,), (identity,), (parts,))
    write_kernel(Kernel((items, pieces), (), (fold,), frozenset([1]), lines, role="merge"))
    # An item that no update reached is not written: it may lie between those of the caller's view.
    with counted_loop(items) as at:
        total = Val(load(totals.base, at))
        with when(total.differs(IDENTITIES[combiner](type_.width))):
            store(operation(combiner, Val(load(table, at)), total).value, table, at)
