"""The block of points that one iteration of the innermost loop computes, in registers."""

from __future__ import annotations

from typing import NamedTuple

from ngjit.passes.kernels.model.cost import point_cost, widest_item
from ngjit.passes.kernels.model.kernel import COMBINE, SHORT, Kernel
from ngjit.passes.vector.schedule.vector_axis import (
    MAX_SHUFFLED_STRIDE,
    MAX_UNROLLED_EXTENT,
    Packable,
    interleaved_axis,
    transposed_axis,
    vector_axis,
)
from ngjit.target import Target

# Two units with a latency of four cycles need eight independent totals; memory feeds about four.
TOTALS_IN_FLIGHT = 4
# Each row of a block streams from memory, and a cache set holds this many streams at the least.
MAX_BLOCK_ROWS = 8
# Unrolling stops at this many operations, beyond which it buys compile time and little else.
MAX_UNROLLED_COST = 256
# A cheaper body waits only for memory, and LLVM may order two vectors' stores against the stream.
MIN_UNROLLED_COST = 24
# No CPU gathers smaller items, so LLVM writes code for each lane, and more lanes gain nothing.
MIN_GATHERED_ITEM_BYTES, MAX_SINGLY_MOVED_LANES = 4, 8
_SPARE_REGISTERS = 2


class Block(NamedTuple):
    """`width` points along the vector axis, which may take several registers, in each of `rows`."""

    vector_axis: int | None = None
    width: int = 1
    row_axis: int | None = None
    rows: int = 1

    def step(self, axis: int) -> int:
        return self.width if axis == self.vector_axis else self.rows if axis == self.row_axis else 1


def register_block(kernel: Kernel, target: Target, packable: Packable | None = None) -> Block:
    # One register, so that there is little to set up, and blocks add in one order for any count.
    if kernel.role in (SHORT, COMBINE) and kernel.rank == 1 and _has_lanes(kernel, target):
        return Block(0, target.lanes(widest_item(kernel)))
    axis = vector_axis(kernel, target, packable or {})
    if axis is None:
        return Block()
    lanes = target.lanes(widest_item(kernel))
    room = max(2, power_of_two_above(kernel.sizes[axis]))
    if kernel.folds:
        return _fold_block(kernel, target, axis, lanes, room)
    copies = max(1, MAX_UNROLLED_COST // point_cost(kernel))
    for store in kernel.stores:
        if (short := interleaved_axis(kernel, store.access, axis)) is not None:
            return Block(axis, min(lanes, room), short, kernel.sizes[short])
    for load in kernel.loads if copies >= MAX_UNROLLED_EXTENT else ():
        if (across := transposed_axis(kernel, load, axis)) is not None:
            rows = min(
                lanes, room, MAX_BLOCK_ROWS, power_of_two_below(min(copies, kernel.sizes[across]))
            )
            return Block(axis, min(lanes, room), across, rows)
    if widest_item(kernel) < MIN_GATHERED_ITEM_BYTES and _moves_items_singly(kernel, axis):
        return Block(axis, min(lanes, room, MAX_SINGLY_MOVED_LANES))
    has_long_chains = copies > 1 and point_cost(kernel) >= MIN_UNROLLED_COST
    return Block(axis, min(lanes * (2 if has_long_chains else 1), room))


def _has_lanes(kernel: Kernel, target: Target) -> bool:
    return bool(target.vector_bytes) and all(fold.is_commutative for fold in kernel.folds)


def _moves_items_singly(kernel: Kernel, axis: int) -> bool:
    """Do most of its accesses have lanes that lie too far apart for shuffles?"""
    far = [each.at.distance(axis) > MAX_SHUFFLED_STRIDE for each in kernel.accesses]
    return 2 * sum(far) > len(far)


def _fold_block(kernel: Kernel, target: Target, axis: int, lanes: int, room: int) -> Block:
    """Rows share the vectors that they load, and each load feeds several totals."""
    totals = sum(len(fold.accesses) for fold in kernel.folds)
    copies = max(1, MAX_UNROLLED_COST // point_cost(kernel))
    vectors = power_of_two_below(
        min(TOTALS_IN_FLIGHT, copies, target.vector_registers // 2 // totals)
    )
    # The last vector of each row is a whole one, however little is left.
    if axis in kernel.reduced and kernel.rank > 1:
        vectors = min(vectors, power_of_two_below(kernel.sizes[axis] // (2 * lanes)))
    shared = [each for each in kernel.shared_loads if axis in each.axes]
    candidates = [
        each
        for each in kernel.memory_order(kernel.parallel)[::-1]
        if each != axis and any(each not in load.axes for load in shared)
    ]
    if not candidates:
        width = min(lanes * vectors, room)
        others = [each for each in kernel.memory_order(kernel.parallel) if each != axis]
        if axis in kernel.reduced or not others or width >= lanes * vectors:
            return Block(axis, width)
        return Block(
            axis,
            width,
            others[-1],
            min(lanes * vectors // max(width, lanes), kernel.sizes[others[-1]]),
        )
    row_axis = max(candidates, key=lambda each: min(kernel.sizes[each], 2 * MAX_BLOCK_ROWS))
    if kernel.sizes[row_axis] > MAX_UNROLLED_EXTENT:
        vectors = min(vectors, 2 if axis in kernel.reduced else target.vector_registers // 8)
    width = min(lanes * vectors, room)
    if width - kernel.sizes[axis] >= lanes:  # a whole register would idle in every row
        width //= 2
    vectors = max(1, width // lanes)
    free = target.vector_registers - vectors * len(shared) - _SPARE_REGISTERS
    rows = min(
        free // (vectors * totals), MAX_BLOCK_ROWS, copies // vectors, kernel.sizes[row_axis]
    )
    if axis in kernel.reduced:
        rows = min(rows, TOTALS_IN_FLIGHT)
    return Block(axis, width, row_axis, max(rows, 1))


def power_of_two_below(number: int) -> int:
    return 1 << max(number, 1).bit_length() - 1


def power_of_two_above(number: int) -> int:
    return 1 << (number - 1).bit_length()
