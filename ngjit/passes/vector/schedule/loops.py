"""The order of a kernel's loops, and the tiles among them that keep data in the first cache."""

from __future__ import annotations

from collections.abc import Set
from typing import NamedTuple

from mlir import ir

from ngjit.ir.index import has_varying_size, only_remainder
from ngjit.ir.view import item_bytes
from ngjit.passes.kernels.model.cost import point_cost, widest_item
from ngjit.passes.kernels.model.expr import LOAD, Expr, load, postorder
from ngjit.passes.kernels.model.kernel import Kernel
from ngjit.passes.settings import Settings
from ngjit.passes.vector.schedule.prefetch import Prefetch, prefetches_of
from ngjit.passes.vector.schedule.registers import Block, register_block
from ngjit.passes.vector.schedule.streaming import starts_at_lines, streamed_stores
from ngjit.passes.vector.schedule.vector_axis import transposed_axis

# A sum down the columns reads this many rows side by side: few enough for the prefetcher to
# follow, and enough to make storing the totals between them cheap.
ROWS_PER_SWEEP = 8
# The last, partial block of a body dearer than this takes a register at a time, to keep code small.
MAX_WIDE_TAIL_COST = 48


class Loop(NamedTuple):
    """Over the tiles of an axis, if `tile` is their size; otherwise over its points."""

    axis: int
    tile: int = 0


class Schedule(NamedTuple):
    loops: tuple[Loop, ...]  # outermost first; those over the points of reduced axes are last
    block: Block
    lanes: int  # of one register
    remainders: tuple[int | None, ...]  # what whole blocks may leave of each axis, if known
    prefetches: tuple[Prefetch, ...]
    streamed: tuple[int, ...]  # the places in `Kernel.stores` of those that go past the caches
    is_peeled: bool  # are the items before the first whole cache line stored apart?
    is_sparse: bool  # does it skip the blocks in which a mask changes nothing?


def schedule_of(
    kernel: Kernel, settings: Settings, unread: Set[ir.Value] = frozenset()
) -> Schedule:
    """`unread` are the buffers whose stores may go past the caches."""
    block = register_block(kernel, settings.target)
    parallel = kernel.memory_order(kernel.parallel)
    parallel.sort(key=lambda axis: (axis == block.vector_axis, axis == block.row_axis))
    reduced = sorted(kernel.reduced)
    if not kernel.is_ordered:
        reduced = sorted(kernel.memory_order(reduced), key=lambda axis: axis == block.vector_axis)
    loops = list(map(Loop, parallel))
    if settings.options.tile and block.vector_axis in parallel:
        if kernel.role == "pack" and block.row_axis is not None:
            loops[-2:] = loops[:-3:-1]  # along the source's rows, which come from further away
        elif not kernel.folds:
            loops = _square_tiles(kernel, block, settings) + loops
        elif kernel.is_contraction:
            loops = _panels(kernel, block, parallel, reduced, settings)
        elif reduced:
            loops = _sweeps(kernel, block, parallel, reduced[0], settings)
    is_cheap = point_cost(kernel) <= MAX_WIDE_TAIL_COST
    streamed = streamed_stores(kernel, block, unread, settings.target) if is_cheap else ()
    is_peeled = bool(streamed) and not starts_at_lines(kernel, block, streamed[0])
    prefetches = prefetches_of(kernel, block, settings)
    is_sparse = any(each.access == 0 for each in prefetches) and update_mask(kernel) is not None
    prefetches = tuple(each for each in prefetches if not is_sparse and each.access not in streamed)
    lanes = min(settings.target.lanes(widest_item(kernel)), block.width)
    remainders = [
        only_remainder(extent, block.step(at)) for at, extent in enumerate(kernel.extents)
    ]
    if block.vector_axis in parallel and not is_cheap:
        left = remainders[block.vector_axis]
        remainders[block.vector_axis] = None if left and left > lanes else left
    return Schedule(
        (*loops, *map(Loop, reduced)),
        block,
        lanes,
        tuple(remainders),
        prefetches,
        streamed,
        is_peeled,
        is_sparse,
    )


def update_mask(kernel: Kernel) -> Expr | None:
    """The mask of a kernel that is only `x[mask] = ...`, if it can be had without reading `x`."""
    if len(kernel.stores) != 1 or kernel.folds:
        return None
    ((access, value),) = kernel.stores
    if value.name != "arith.select" or value.operands[2] != load(access):
        return None
    mask = value.operands[0]
    bases = {each.payload.base for each in postorder([mask]) if each.name == LOAD}
    return mask if bases and access.base not in bases else None


def _square_tiles(kernel: Kernel, block: Block, settings: Settings) -> list[Loop]:
    """A transposed operand's cache lines must last until the next rows use the rest of them."""
    assert block.vector_axis is not None
    across = {transposed_axis(kernel, load, block.vector_axis) for load in kernel.loads} - {None}
    side = block.width
    while (
        4 * side * side * widest_item(kernel) * len(kernel.accesses) <= settings.inner_cache_bytes
    ):
        side *= 2
    axes = [axis for axis in (*across, block.vector_axis) if axis is not None] if across else []
    return [
        Loop(axis, side)
        for axis in axes
        if kernel.sizes[axis] > side and side % block.step(axis) == 0
    ]


def _panels(
    kernel: Kernel, block: Block, parallel: list[int], reduced: list[int], settings: Settings
) -> list[Loop]:
    """A panel, one block wide, of the operand that fills the vectors serves every row in turn."""
    panels = [each for each in kernel.shared_loads if block.vector_axis in each.axes]
    own = [axis for axis in parallel if any(axis in each.axes for each in panels)]
    depth_bytes = kernel.size(kernel.reduced) * sum(item_bytes(e.payload.base) for e in panels)
    assert block.vector_axis is not None
    # Panels also keep a long sum accurate, so one that may be far longer than usual gets them.
    may_be_deep = has_varying_size(kernel.extents[reduced[0]])
    is_cached = depth_bytes * kernel.sizes[block.vector_axis] <= settings.inner_cache_bytes // 2
    if is_cached and not may_be_deep:
        return list(map(Loop, parallel))
    loops = list(map(Loop, sorted(parallel, key=lambda axis: axis not in own)))
    # A long sum is cut even if no load fills a panel.
    whole_bytes = max(depth_bytes, kernel.size(kernel.reduced)) * block.width
    parts, usual_depth = -(-whole_bytes // panel_bytes(settings)), kernel.sizes[reduced[0]]
    depth = -(-usual_depth // parts)
    if may_be_deep:
        depth = max(usual_depth * panel_bytes(settings) // whole_bytes, 1)
    if parts > 1 or may_be_deep:
        loops.insert(len(own), Loop(reduced[0], depth))
    return loops


def panel_bytes(settings: Settings) -> int:
    return settings.cache_bytes // 4


def _sweeps(
    kernel: Kernel, block: Block, parallel: list[int], reduced: int, settings: Settings
) -> list[Loop]:
    """Walk a reduction over an outer axis in the order of memory, a few rows at a time."""
    order = kernel.memory_order([*parallel, reduced])
    inside = order[order.index(reduced) + 1 :]
    row_bytes = kernel.size(inside) * widest_item(kernel)
    is_one_block = all(kernel.sizes[axis] <= block.step(axis) for axis in inside)
    is_cached = row_bytes * kernel.size(kernel.reduced) <= settings.inner_cache_bytes // 2
    rows = max(ROWS_PER_SWEEP, settings.inner_cache_bytes // 4 // row_bytes)
    rows = -(-rows * kernel.sizes[reduced] // kernel.size(kernel.reduced))
    if is_one_block or is_cached or rows >= kernel.sizes[reduced]:
        return list(map(Loop, parallel))
    outer = [Loop(axis) for axis in parallel if axis not in inside]
    return [*outer, Loop(reduced, rows), *(Loop(axis) for axis in parallel if axis in inside)]
