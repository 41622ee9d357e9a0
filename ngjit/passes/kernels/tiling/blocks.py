"""Cut a long reduction with few results into blocks, so that threads can share it.

The blocks depend on the shape alone, and are combined in order, so the bits of the result do not
depend on who computed which.
"""

from __future__ import annotations

from dataclasses import replace

from ngjit.ir.index import ceil_div, least, upper_bound
from ngjit.ir.linear import Index
from ngjit.ir.view import temporary
from ngjit.passes.kernels.model.expr import Access, Affine, load
from ngjit.passes.kernels.model.fold import Fold
from ngjit.passes.kernels.model.kernel import Kernel, access_along
from ngjit.passes.vector.schedule.registers import register_block
from ngjit.target import Target

# Each block's totals are stored and read again, which must be little beside folding its items.
MIN_ITEMS_PER_TOTAL = 64
MIN_OPERANDS_PER_TOTAL = 16  # in a product, which reads each of them many times


def block_size(kernel: Kernel, wanted: int, target: Target) -> tuple[int, int] | None:
    """The reduced axis to cut, and the length of its blocks."""
    order = sorted(kernel.reduced) if kernel.is_ordered else kernel.memory_order(kernel.reduced)
    count = min(wanted, kernel.size(kernel.reduced) // MIN_ITEMS_PER_TOTAL)
    operands = sum(kernel.size(each.axes) for each in kernel.loads)
    if kernel.is_contraction:
        count = min(count, operands // (MIN_OPERANDS_PER_TOTAL * kernel.size(kernel.parallel)))
    is_bounded = all(upper_bound(kernel.extents[at]) == kernel.sizes[at] for at in kernel.parallel)
    if count < 2 or not is_bounded:
        return None
    long_enough = [axis for axis in order if kernel.sizes[axis] >= count and not kernel.is_ordered]
    axis = (long_enough or order)[0]
    step = register_block(kernel, target).step(axis)
    size = -(-kernel.sizes[axis] // (count * step)) * step
    return (axis, size) if size < kernel.sizes[axis] else None


class Blocks:
    """Allocates room for each block's totals."""

    def __init__(self, kernel: Kernel, axis: int, size: int) -> None:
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
        return replace(kernel, extents=extents, stores=(), folds=folds, role="combine").with_axes(
            self.axes
        )
