"""How large a band's tiles should be: small enough for the cache, and many enough for threads."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

from ngjit.ir.analyses import current_analyses
from ngjit.ir.index import upper_bound, usual_bound
from ngjit.ir.linear import is_size
from ngjit.ir.view import item_bytes
from ngjit.passes.kernels.model.cost import cycles, widest_item
from ngjit.passes.kernels.model.kernel import Kernel
from ngjit.passes.kernels.tiling.bands import Layout, SharedAxis
from ngjit.passes.kernels.tiling.blocks import MIN_ITEMS_PER_TOTAL, block_size
from ngjit.passes.settings import Settings
from ngjit.passes.threads.decision import WANTED_TILES, is_worth_threads, wanted_tiles
from ngjit.passes.vector.schedule.registers import Block, register_block
from ngjit.passes.vector.schedule.vector_axis import transposed_axis

# Shorter runs of consecutive items waste cache lines, and outrun the prefetcher.
MIN_RUN_BYTES = 512
# With fewer rows to a tile, a product spends over a few percent of its time on fetching panels.
MIN_PANEL_ROWS = 24
# A panel that each tile packs anew wants the greater number of rows, if that leaves enough tiles.
PACKED_PANEL_ROWS, MIN_PRODUCT_TILES = (96, 480), 16
# Kernels that share a tile do best if it is a small part of the first cache: the first one's
# wait for memory then overlaps with the last one's arithmetic.
CACHE_SHARE_OF_TILE = 4


class Sizer:
    def __init__(self, layout: Layout, settings: Settings, may_use_threads: bool = True) -> None:
        self.layout, self.settings, self.may_use_threads = layout, settings, may_use_threads
        self.cycles = sum(cycles(kernel, settings.target) for kernel in layout.kernels)
        self.whole = [layout.size(axis) for axis in layout.axes]
        self.products = [kernel for kernel in layout.kernels if kernel.is_contraction]

    def block(self, kernel: Kernel) -> Block:
        blocks: dict[Kernel, Block] = current_analyses().results[Sizer]
        if kernel not in blocks:
            may_pack = self.settings.options.tile
            packable = {each: 1 for each in kernel.loads if may_pack and not each.operands}
            blocks[kernel] = register_block(kernel, self.settings.target, packable)
        return blocks[kernel]

    def footprint(self, sizes: Sequence[int], only_moving: bool = False) -> int:
        """The bytes that one tile touches; or just those that differ from tile to tile."""
        largest: dict[object, int] = {}
        for kernel in self.layout.kernels:
            cut = {
                a[kernel]: n
                for a, n, all_ in zip(self.layout.axes, sizes, self.whole, strict=True)
                if n < all_
            }
            moving = [(each.payload.base, each.axes) for each in kernel.loads]
            for base, axes in moving + [(each.base, each.at.axes) for each in kernel.written]:
                if not only_moving or not axes.isdisjoint(cut) or not cut:
                    items = math.prod(cut.get(axis, kernel.sizes[axis]) for axis in axes)
                    largest[base] = max(largest.get(base, 0), items * item_bytes(base))
        return sum(largest.values())

    def count(self, sizes: Sequence[int]) -> int:
        return math.prod(-(-whole // size) for whole, size in zip(self.whole, sizes, strict=True))

    def wanted_count(self) -> int:
        return wanted_tiles(self.cycles) if self.may_use_threads else 1

    def granule(self, axis: SharedAxis) -> int:
        """A tile holds whole register blocks."""
        return math.lcm(*(self.block(kernel).step(axis[kernel]) for kernel in self.layout.kernels))

    def smallest(self) -> list[int]:
        sizes = []
        for axis, whole in zip(self.layout.axes, self.whole, strict=True):
            least = max(self._least(kernel, axis[kernel]) for kernel in self.layout.kernels)
            sizes.append(min(whole, _rounded_up(least, self.granule(axis))))
        return sizes

    def _least(self, kernel: Kernel, axis: int) -> int:
        block = self.block(kernel)
        if kernel.is_contraction:
            if axis != block.row_axis:
                return 1
            assert block.vector_axis is not None
            panels = kernel.size(kernel.reduced | {block.vector_axis}) * widest_item(kernel)
            is_cached = panels <= self.settings.cache_bytes // 4
            return MIN_PANEL_ROWS if is_cached else PACKED_PANEL_ROWS[0]
        if self.products:
            return 1
        size = kernel.size()
        large = [each for each in kernel.accesses if kernel.size(each.at.axes) * 4 > size]
        steps = [each.at.distance(axis) * item_bytes(each.base) for each in large]
        return -(-MIN_RUN_BYTES // min(filter(None, steps), default=MIN_RUN_BYTES))

    def choose(self) -> list[int]:
        sizes, least = list(self.whole), self.smallest()
        budget = self._budget()
        if budget and len(self.products) == 1:
            self._cut_panels(self.products[0], sizes, least)
        is_square = bool(budget) and any(map(self._transposes, self.layout.kernels))
        while self.count(sizes) < self.wanted_count() or 0 < budget < self.footprint(sizes, True):
            open_axes = [at for at, size in enumerate(sizes) if size > least[at]]
            if not open_axes:
                break
            at = max(open_axes, key=sizes.__getitem__ if is_square else self._is_batch)
            sizes[at] = max(least[at], self._evenly(at, sizes[at] // 2))
        return sizes

    def reduction_blocks(self, sizes: Sequence[int]) -> tuple[int, int] | None:
        """An axis and a length, if threads should share a lone reduction with several results."""
        kernel, *others = self.layout.kernels
        if others or not kernel.reduced or not kernel.parallel:
            return None
        is_short_of_tiles = self.count(sizes) * 2 <= self.wanted_count()
        # Cutting the rows of a sum down the columns keeps each thread's memory in one piece.
        is_outermost = kernel.memory_order(range(kernel.rank))[0] in kernel.reduced
        has_many_rows = kernel.size(kernel.reduced) >= MIN_ITEMS_PER_TOTAL * WANTED_TILES // 8
        if not is_short_of_tiles and (self.products or not (is_outermost and has_many_rows)):
            return None
        found = block_size(kernel, self.wanted_count(), self.settings.target)
        are_fewer = (
            found and self.products and kernel.sizes[found[0]] <= found[1] * self.count(sizes)
        )
        return None if are_fewer else found

    def _is_batch(self, at: int) -> bool:
        """Cutting an axis that every operand of the products has costs them no reuse."""
        axis = self.layout.axes[at]
        return all(
            axis[kernel] in each.axes for kernel in self.products for each in kernel.shared_loads
        )

    def _evenly(self, at: int, size: int) -> int:
        """At most `size`, and if possible a divisor, since equal tiles need no code for an edge."""
        granule, whole = self.granule(self.layout.axes[at]), self.whole[at]
        size = max(size // granule, 1) * granule
        nearby = range(size, size * 3 // 4, -granule)[:64]
        return next((each for each in nearby if whole % each == 0), size)

    def _budget(self) -> int:
        """The bytes that a tile may touch; 0 if nothing is read twice, so that any size does."""
        kernels, cache = self.layout.kernels, self.settings.cache_bytes
        if not self.settings.options.tile:
            return 0
        if self.products or any(map(self._transposes, kernels)):
            return cache // 2
        inner = self.settings.inner_cache_bytes
        is_cached = self.footprint(self.whole) <= 2 * inner
        return inner // CACHE_SHARE_OF_TILE if len(kernels) > 1 and not is_cached else 0

    def _transposes(self, kernel: Kernel) -> bool:
        axis = self.block(kernel).vector_axis
        return axis is not None and any(
            len(load.axes) == kernel.rank and transposed_axis(kernel, load, axis) is not None
            for load in kernel.loads
        )

    def _cut_panels(self, product: Kernel, sizes: list[int], least: list[int]) -> None:
        """Unless the operand in the vectors is small, each tile packs and uses one panel of it."""
        block = self.block(product)
        places = {axis[product]: at for at, axis in enumerate(self.layout.axes)}
        if block.vector_axis not in places or block.row_axis is None:
            return
        columns = places[block.vector_axis]
        operand = self.whole[columns] * product.size(product.reduced) * widest_item(product)
        rows = product.size(product.parallel) // self.whole[columns]
        if operand <= self.settings.cache_bytes // 4 and rows >= 2 * self.whole[columns]:
            least[columns] = self.whole[columns]
            return
        sizes[columns] = least[columns]
        if (at := places.get(block.row_axis)) is not None:
            most, fewest = (max(1, self.whole[at] // each) for each in PACKED_PANEL_ROWS)
            others = self.count([size if n in (columns, at) else 1 for n, size in enumerate(sizes)])
            parts = min(most, max(fewest, -(-MIN_PRODUCT_TILES // others)))
            even = _rounded_up(-(-self.whole[at] // parts), self.granule(self.layout.axes[at]))
            least[at] = min(self.whole[at], even)


def _rounded_up(size: int, granule: int) -> int:
    return -(-size // granule) * granule


def planned_layout(layout: Layout, settings: Settings) -> Layout:
    """The band to size tiles for. If its sizes vary and are usually too small for threads, this
    is a larger one, so that a later call with large arrays has tiles to share out."""
    planned, factor = layout, 1
    while not is_worth_threads(sum(cycles(each, settings.target) for each in planned.kernels)):
        factor *= 2
        larger = {kernel: _enlarged(kernel, factor) for kernel in layout.kernels}
        if [each.sizes for each in larger.values()] == [each.sizes for each in planned.kernels]:
            return layout
        axes = [{larger[kernel]: at for kernel, at in axis.items()} for axis in layout.axes]
        planned = Layout(list(larger.values()), axes)
    return planned


def _enlarged(kernel: Kernel, factor: int) -> Kernel:
    extents = [
        min(max(usual_bound(extent), 1) * factor, upper_bound(extent))
        if is_size(extent)
        else extent
        for extent in kernel.extents
    ]
    return kernel if tuple(extents) == kernel.extents else replace(kernel, extents=tuple(extents))
