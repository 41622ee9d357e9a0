"""Cut a long reduction with few results into blocks, so that threads can share it.

The blocks depend on the shape alone, and are combined in order, so the bits of the result do not
depend on who computed which.
"""

from __future__ import annotations

from dataclasses import replace

from ngjit.ir.index import at_most, ceil_div, fits_int64, greatest, least, lower_bound, upper_bound
from ngjit.ir.linear import Index, is_size, product
from ngjit.ir.view import temporary
from ngjit.passes.kernels.model.cost import cycles
from ngjit.passes.kernels.model.expr import Access, Affine, load
from ngjit.passes.kernels.model.fold import Fold
from ngjit.passes.kernels.model.kernel import COMBINE, Kernel, access_along
from ngjit.passes.threads.decision import MIN_PARALLEL_CYCLES, MIN_TILES
from ngjit.passes.vector.schedule.registers import power_of_two_above, register_block
from ngjit.target import Target

# Each block's totals are stored and read again, which must be little beside folding its items.
MIN_ITEMS_PER_TOTAL = 64
MIN_OPERANDS_PER_TOTAL = 16  # in a product, which reads each of them many times
BLOCK_CYCLES = MIN_PARALLEL_CYCLES // 2  # so that two blocks repay the threads
_MODEL_EXTENT = 1 << 16


def block_size(kernel: Kernel, wanted: int, target: Target) -> tuple[int, int] | None:
    """The reduced axis to cut, and the length of its blocks."""
    order = sorted(kernel.reduced) if kernel.is_ordered else kernel.memory_order(kernel.reduced)
    count = min(wanted, kernel.size(kernel.reduced) // MIN_ITEMS_PER_TOTAL)
    operands = sum(kernel.size(each.axes) for each in kernel.loads)
    if kernel.is_contraction:
        count = min(count, operands // (MIN_OPERANDS_PER_TOTAL * kernel.size(kernel.parallel)))
    if count < 2 or not all(map(kernel.is_bounded, kernel.parallel)):
        return None
    long_enough = [axis for axis in order if kernel.sizes[axis] >= count and not kernel.is_ordered]
    axis = (long_enough or order)[0]
    step = register_block(kernel, target).step(axis)
    size = -(-kernel.sizes[axis] // (count * step)) * step
    return (axis, size) if size < kernel.sizes[axis] else None


def blocks_of_total(kernel: Kernel, target: Target) -> Blocks | None:
    """For a reduction to single numbers. A block's length follows from the work at each point, and
    not from the extents, so the bits are the same whether those are constants or not."""
    kernel = kernel.coalesced()
    if not kernel.rank:
        return None
    model = replace(kernel, extents=(_MODEL_EXTENT,) * kernel.rank)
    points = power_of_two_above(-(-BLOCK_CYCLES * model.size() // cycles(model, target)))
    order = range(kernel.rank) if kernel.is_ordered else kernel.memory_order(kernel.reduced)
    is_short = [upper_bound(kernel.extents[at]) < MIN_TILES for at in order]
    axis = order[is_short.index(False) if not (kernel.is_ordered or all(is_short)) else 0]
    others = [at for at in order if at != axis]
    slab = product(kernel.extents[at] for at in others)
    if not is_size(slab) or lower_bound(slab) < 1 or not fits_int64(slab):
        slab = max(kernel.size(others), 1)
    size = greatest(points // slab, 1)
    return None if at_most(kernel.extents[axis], size) else Blocks(kernel, axis, size)


class Blocks:
    """Allocates room for each block's totals."""

    def __init__(self, kernel: Kernel, axis: int, size: Index) -> None:
        self.kernel, self.axis, self.size = kernel, axis, size
        self.count = ceil_div(kernel.extents[axis], size)
        self.axes = [axis, *kernel.memory_order(kernel.parallel)]
        self.extents = [self.count if at == axis else kernel.extents[at] for at in self.axes]
        self.partials = [list(map(self._room, fold.accesses)) for fold in kernel.folds]

    def _room(self, total: Access) -> Access:
        room = temporary(total.base.type.element_type, self.extents)
        return access_along(room, self.axes, self.kernel.rank)

    def block(self, number: Index) -> Kernel:
        def slot(partial: Access) -> Access:
            strides = list(partial.at.strides)
            offset, strides[self.axis] = number * strides[self.axis], 0
            return Access(partial.base, Affine(offset, tuple(strides)))

        folds = tuple(
            fold._replace(accesses=tuple(map(slot, partials)), initials=fold.identities)
            for fold, partials in zip(self.kernel.folds, self.partials, strict=True)
        )
        start, whole = number * self.size, self.kernel.extents[self.axis]
        span = (start, least(self.size, whole - start))
        return replace(self.kernel, folds=folds).restricted({self.axis: span})

    def combination(self) -> Kernel:
        kernel = self.kernel
        folds = tuple(
            Fold(f.merger, f.accesses, f.initials, tuple(map(load, partials)), f.captures)
            for f, partials in zip(kernel.folds, self.partials, strict=True)
        )
        extents = tuple(self.count if at == self.axis else e for at, e in enumerate(kernel.extents))
        return replace(kernel, extents=extents, stores=(), folds=folds, role=COMBINE).with_axes(
            self.axes
        )
