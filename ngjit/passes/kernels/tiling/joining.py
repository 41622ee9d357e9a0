"""Whether two bands that can share tiles also should."""

from __future__ import annotations

from ngjit.passes.kernels.model.kernel import Kernel
from ngjit.passes.kernels.tiling.bands import Layout
from ngjit.passes.kernels.tiling.sizes import Sizer
from ngjit.passes.settings import Settings

# Sharing tiles saves a pass over memory, which is not worth having most threads stand idle.
MAX_LOSS_OF_TILES = 4
# A tile that overflows the cache still pays if it spares a temporary many times its size, as the
# scores of attention are. It then runs from the last-level cache, of which a core has about this.
MIN_SAVING, MAX_UNCACHED_TILE_BYTES = 6, 8 << 20


def is_worth_joining(earlier: Layout, later: Layout, both: Layout, settings: Settings) -> bool:
    """The tiles must still fit the cache, run along memory, and be enough for the threads."""
    sizer, apart = Sizer(both, settings), [Sizer(each, settings) for each in (earlier, later)]
    if any(each.reduction_blocks(each.choose()) for each in apart):
        return False
    new_products = [kernel for kernel in later.kernels if kernel.is_contraction]
    keeps_axes = len(both.axes) == len(earlier.axes) == len(later.axes)
    if keeps_axes and not new_products and len(sizer.products) < 2:
        return True
    smallest = sizer.smallest()
    possible = max(min(each.count(each.smallest()), each.wanted_count()) for each in apart)
    return (
        all(map(_is_tall, new_products))
        and _cuts_along_memory(both)
        and _is_small_enough(sizer, smallest, settings)
        and sizer.count(smallest) * MAX_LOSS_OF_TILES >= possible
    )


def _is_small_enough(sizer: Sizer, tile: list[int], settings: Settings) -> bool:
    footprint = sizer.footprint(tile)
    if footprint <= settings.cache_bytes * 3 // 4:
        return True
    is_far_less = footprint * MIN_SAVING <= sizer.footprint(sizer.whole)
    return is_far_less and footprint <= MAX_UNCACHED_TILE_BYTES


def _is_tall(product: Kernel) -> bool:
    """Between square products, keeping every packed operand costs more than the rows save."""
    sizes = [product.size(each.axes) for each in product.loads if each.axes & product.reduced]
    return max(sizes) >= 2 * min(sizes)


def _cuts_along_memory(layout: Layout) -> bool:
    """Tiles of columns are slow to stream, and only a reduction down the columns repays them."""
    largest = max(layout.kernels, key=Kernel.size)
    outermost = largest.memory_order(largest.parallel)[0]
    is_cut = any(axis[largest] == outermost for axis in layout.axes)
    return is_cut or any(kernel.folds for kernel in layout.kernels)
