"""Copy what a vector loop gathers again and again, so that neighbouring lanes' items adjoin.

for i in range(n):                       t[k, j] = x[j, k], for all k and j
    for j in range(n):  {ng.lanes} =>    for i in range(n):
        for k in range(m):                   for j in range(n):  {ng.lanes}
            ... x[j, k]                          for k in range(m): ... t[k, j]
"""

from __future__ import annotations

import math
from typing import NamedTuple

from mlir import ir

from ngjit.ir.attributes import LANES, PACKED
from ngjit.ir.control import LOOPS
from ngjit.ir.editing import replace_value
from ngjit.ir.index import greatest, index_of, least
from ngjit.ir.linear import Index, atom, dot, terms_of
from ngjit.ir.operations import ancestors, body, source_lines, walk
from ngjit.ir.view import load
from ngjit.passes.analysis.accesses import references
from ngjit.passes.analysis.aliasing import may_alias
from ngjit.passes.analysis.bounds.atoms import is_available, is_known_at
from ngjit.passes.analysis.bounds.prover import least_items, prover
from ngjit.passes.analysis.cost.trips import usual_trips
from ngjit.passes.analysis.divergence import Divergence
from ngjit.passes.dead_code import erase
from ngjit.passes.kernels.model import expr
from ngjit.passes.kernels.model.expr import Access, Affine
from ngjit.passes.kernels.model.kernel import Kernel
from ngjit.passes.kernels.model.writer import write_kernel
from ngjit.passes.kernels.packing.copies import packed_copy
from ngjit.passes.scalar.loops import innermost_first, outermost_loops
from ngjit.passes.settings import Settings

# To repay the copy, each item must be read this many times.
MIN_REUSE = 16


class Axis(NamedTuple):
    """The values that the copy covers of one counter, and its stride in the original."""

    counter: ir.Value
    start: Index
    extent: Index
    room: int
    stride: int


class Packing(NamedTuple):
    before: ir.Operation
    offset: Index
    axes: tuple[Axis, ...]  # the lanes' last


def run(module: ir.Module, settings: Settings) -> None:
    loops = [op for op in innermost_first(outermost_loops(module)) if LANES.is_on(op)]
    groups: dict[tuple[object, ...], list[tuple[ir.Operation, Packing]]] = {}
    packed = []
    for loop in loops:
        divergence = Divergence(loop)
        for op in walk(loop, "memref.load"):
            if divergence.stride(op) not in (None, 0, 1) and (packing := packing_of(op, loop)):
                key = (packing.before, *(axis[:4] for axis in packing.axes))
                groups.setdefault(key, []).append((op, packing))
                packed.append(loop)
    for group in groups.values():
        _pack(group)
    for loop in packed:
        PACKED.set(loop)
    erase(op for group in groups.values() for op, _ in group)


def packing_of(read: ir.Operation, loop: ir.Operation) -> Packing | None:
    """Before the outermost loop that leaves the buffer alone, if enough reads follow."""
    buffer, position = read.operands[0], index_of(read.operands[1])
    around = [op for op in ancestors(read) if op.name in LOOPS]
    for depth in reversed(range(around.index(loop), len(around))):
        before, inside = around[depth], around[: depth + 1]
        moving = [
            op for op in inside if op.name == "scf.for" and _counter(op) in terms_of(position)
        ]
        reuse = math.prod(usual_trips(op) for op in inside if op not in moving)
        if reuse < MIN_REUSE:
            return None
        if is_available(buffer, before) and not any(
            each.is_write and may_alias(each.base, buffer) for each in references(before)
        ):
            moving.sort(key=lambda op: op == loop)
            if packing := _covering(buffer, position, moving, before):
                return packing
    return None


def _counter(loop: ir.Operation) -> ir.Value:
    return body(loop).arguments[0]


def _covering(
    buffer: ir.Value, position: Index, loops: list[ir.Operation], before: ir.Operation
) -> Packing | None:
    """The box of the counters' ranges, if all of it lies in the buffer and it is no larger."""
    axes, offset, low, high = [], position, 0, 0
    for loop in loops:
        stop, step = map(index_of, list(loop.operands)[1:3])
        stride, facts = terms_of(position)[_counter(loop)], prover().facts_at(before)
        first, last = prover().interval(atom(_counter(loop)), facts)
        if step != 1 or first > last:
            return None
        end = stop if is_known_at(stop, before) else last + 1
        extent = least(greatest(end, first), last + 1) - first
        axes.append(Axis(_counter(loop), first, extent, last + 1 - first, stride))
        offset = offset - atom(_counter(loop)) * stride
        low, high = (
            low + min(first * stride, last * stride),
            high + max(first * stride, last * stride),
        )
    fits = is_known_at(offset, before) and all(
        prover().is_in_bounds(buffer, offset + each, prover().facts_at(before))
        for each in (low, high)
    )
    is_small = math.prod(axis.room for axis in axes) <= least_items(buffer)
    return Packing(before, offset, tuple(axes)) if fits and is_small else None


def _pack(group: list[tuple[ir.Operation, Packing]]) -> None:
    """Loads over one box share the kernel that copies them."""
    before, _, axes = group[0][1]
    starts, extents = [axis.start for axis in axes], tuple(axis.extent for axis in axes)
    operands = []
    for op, packing in group:
        strides = tuple(axis.stride for axis in packing.axes)
        at = Affine(packing.offset + dot(strides, starts), strides)
        operands.append(expr.load(Access(op.operands[0], at)))
    with ir.InsertionPoint(before), before.location:
        box = Kernel(extents, lines=tuple(source_lines(before.location)))
        copy, rooms = packed_copy(box, operands, range(box.rank))
        write_kernel(copy)
    for (op, _), room in zip(group, rooms, strict=True):
        with ir.InsertionPoint(op), op.location:
            position = dot(room.at.strides, [atom(axis.counter) - axis.start for axis in axes])
            replace_value(op.result, load(room.base, position))
