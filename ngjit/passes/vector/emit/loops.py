"""The loops of one kernel."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from itertools import product
from typing import NamedTuple

from ngjit.ir.control import Values, when
from ngjit.ir.control import loop as counted_loop
from ngjit.ir.index import index_val
from ngjit.ir.linear import Index, atom
from ngjit.ir.operations import emit
from ngjit.ir.scalar import Val, maximum, minimum, number_attribute, select
from ngjit.ir.stock.affine import affine_for
from ngjit.ir.types import integer_type
from ngjit.ir.view import item_bytes
from ngjit.passes.kernels.model.kernel import Kernel
from ngjit.passes.vector.emit import accumulators
from ngjit.passes.vector.emit.lanes import address_of
from ngjit.passes.vector.emit.point import Point
from ngjit.passes.vector.masked_memory import any_lane
from ngjit.passes.vector.schedule.loops import Loop, Schedule, update_mask
from ngjit.passes.vector.schedule.registers import power_of_two_above
from ngjit.passes.vector.schedule.streaming import LINE_BYTES
from ngjit.target import Target

_SEQUENTIALLY_CONSISTENT = 7  # LLVM's number for that ordering

Tiles = dict[int, tuple[Index, int]]
"""The start and the size of the current tile of each tiled axis."""


class Strip(NamedTuple):
    """A stretch of an axis, in blocks of `width` that each cover `step` points, or what is left."""

    start: Index
    stop: Index
    step: int
    width: int
    is_exact: bool = True


class LoopEmitter:
    def __init__(self, kernel: Kernel, schedule: Schedule, target: Target) -> None:
        self.kernel, self.schedule, self.target = kernel, schedule, target
        self.is_across = schedule.block.vector_axis in kernel.reduced
        self.first_reduction = len(schedule.loops) - len(kernel.reduced)

    def emit(self) -> None:
        streamed = [self.kernel.stores[place].access for place in self.schedule.streamed]
        addresses = {access.base: address_of(access.base) for access in streamed}
        self._level(0, Point(self.schedule.block, self.target, addresses), {}, ())
        if streamed:  # other threads must see these stores, which nothing else orders
            emit(
                "llvm.fence", ordering=number_attribute(_SEQUENTIALLY_CONSISTENT, integer_type(64))
            )

    def _level(self, depth: int, point: Point, tiles: Tiles, totals: Values) -> Values:
        kernel = self.kernel
        if kernel.guarding_axes & kernel.reduced <= point.at.keys():  # the caller guards the others
            point.compute(kernel.nodes)
        if depth != self.first_reduction or not kernel.folds:
            return self._loops(depth, point, tiles, totals)
        resumed = [start for axis, (start, _) in tiles.items() if axis in kernel.reduced]
        is_first = index_val(resumed[0]).equals(0) if resumed else None
        width = (
            self.schedule.block.width if self.is_across else point.lanes.width if point.lanes else 0
        )
        totals = accumulators.start(kernel.folds, point, width, is_first)
        totals = self._loops(depth, point, tiles, totals)
        accumulators.finish(kernel.folds, point, totals, is_first)
        return ()

    def _loops(self, depth: int, point: Point, tiles: Tiles, totals: Values) -> Values:
        if depth == len(self.schedule.loops):
            return self._body(point, totals)
        loop = self.schedule.loops[depth]
        if loop.tile:
            return self._tile_loop(loop, depth, point, tiles)
        if self.schedule.is_peeled and loop.axis == self.schedule.block.vector_axis:
            return self._peeled_loop(loop.axis, depth, point)
        for strip in self._strips(loop.axis):
            totals = self._point_loop(loop.axis, strip, depth, point, tiles, totals)
        return totals

    def _tile_loop(self, loop: Loop, depth: int, point: Point, tiles: Tiles) -> Values:
        def tile(start: Index, _: Values) -> Values:
            return self._level(depth + 1, point, tiles | {loop.axis: (start, loop.tile)}, ())

        extent = self.kernel.extents[loop.axis]
        # An empty reduction still has to store its initial values.
        may_be_empty = loop.axis in self.kernel.reduced and not isinstance(extent, int)
        return affine_for([0], [extent + may_be_empty], loop.tile, (), tile)

    def _point_loop(
        self, axis: int, strip: Strip, depth: int, point: Point, tiles: Tiles, totals: Values
    ) -> Values:
        def block(position: Index, carried: Values) -> Values:
            active = strip.step if strip.is_exact else strip.stop - position
            inner = point.inside(axis, position, strip.width, active)
            return self._level(depth + 1, inner, tiles, carried)

        starts, stops = [strip.start], [strip.stop]
        if axis in tiles:
            start, size = tiles[axis]
            starts, stops = (
                [start, *starts] if strip.start != 0 else [start],
                [start + size, *stops],
            )
        return affine_for(starts, stops, strip.step, totals, block)

    def _strips(self, axis: int) -> Iterator[Strip]:
        """Whole blocks, and then the rest."""
        block, extent = self.schedule.block, self.kernel.extents[axis]
        step, left = block.step(axis), self.schedule.remainders[axis]
        whole = extent if left == 0 else extent // step * step
        yield Strip(0, whole, step, step)
        if left == 0:
            return
        if axis != block.vector_axis:
            yield Strip(whole, extent, left or 1, left or 1)
        elif self.is_across:
            yield Strip(whole, extent, left or step, step, is_exact=left is not None)
        elif left:
            yield Strip(whole, extent, left, max(power_of_two_above(left), self.schedule.lanes))
        else:
            yield Strip(whole, extent, self.schedule.lanes, self.schedule.lanes, is_exact=False)

    def _peeled_loop(self, axis: int, depth: int, point: Point) -> Values:
        """Whole blocks from the first store's first whole cache line on, and then the two ends."""
        base, at = self.kernel.stores[self.schedule.streamed[0]].access
        extent, step = self.kernel.extents[axis], self.schedule.block.width
        line, lanes = LINE_BYTES // item_bytes(base), self.schedule.lanes
        first = point.streams[base] // item_bytes(base) + point.inside(axis, 0, 1, 1).address(at, 0)
        head = (first + line - 1) // line * line - first
        whole = head + (extent - head) // step * step
        self._point_loop(axis, Strip(head, whole, step, step), depth, point, {}, ())

        # One loop serves both ends, so that the body is emitted only once more.
        length = index_val(extent)
        head_stop = minimum(index_val(head), length)
        tail_start = maximum(index_val(whole), head_stop)
        head_room = (head_stop + (lanes - 1)) & -lanes
        with counted_loop(atom((head_room + length - tail_start).value), step=lanes) as counter:
            done = index_val(counter)
            is_head = done < head_room
            position = select(is_head, done, tail_start + done - head_room)
            active = select(is_head, head_stop, length) - position
            inner = point.inside(axis, atom(position.value), lanes, atom(active.value))
            self._level(depth + 1, inner, {}, ())
        return ()

    def _body(self, point: Point, totals: Values) -> Values:
        stores = self.kernel.stores
        if point.lanes and point.lanes.is_full:
            for (place, ahead), row in product(self.schedule.prefetches, range(point.rows)):
                base, at = self.kernel.accesses[place]
                point.lanes.prefetch(base, point.address(at, row) + ahead, place < len(stores))
        with self._where_needed(point):
            point.store(
                (access, row, point.value(value, row))
                for row in range(point.rows)
                for access, value in stores
            )
        return accumulators.advance(self.kernel.folds, point, totals, self.is_across)

    def _where_needed(self, point: Point) -> AbstractContextManager[None]:
        """LLVM sinks into the branch what only the store uses, the load of the old items too."""
        mask = update_mask(self.kernel) if self.schedule.is_sparse else None
        if mask is None or point.rows > 1:
            return nullcontext()
        return when(any_lane(Val(point.spread(point.value(mask, 0)))))
