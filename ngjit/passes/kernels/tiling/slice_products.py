"""Run a product whose sums are far longer than its sides as a series of shallower ones.

    generic (i, j, k) { c[i, j] += a[k, i] * b[k, j] }
        =>   c = 0
             for each slice of k:
                 generic (i, j, k in the slice) { t[i, j] += a[k, i] * b[k, j] }
                 c += t

Each panel of `b` reads all of `a` again. Whole, that comes from memory; a slice stays in the cache.
"""

from __future__ import annotations

import math
from dataclasses import replace

from mlir import ir

from ngjit.ir.attributes import SLICES, TILES
from ngjit.ir.control import loop
from ngjit.ir.index import ceil_div, least
from ngjit.ir.linear import is_size
from ngjit.ir.operations import definer, location
from ngjit.ir.view import temporary
from ngjit.passes.kernels.model.cost import widest_item
from ngjit.passes.kernels.model.expr import binary, load
from ngjit.passes.kernels.model.kernel import Kernel, Store, access_along
from ngjit.passes.kernels.model.kernels import Kernels
from ngjit.passes.kernels.model.writer import write_kernel
from ngjit.passes.kernels.packing.orient_operands import MAX_SLICE_DEPTH, MIN_PANELS
from ngjit.passes.settings import Settings
from ngjit.passes.vector.schedule.registers import register_block

CACHE_SHARE_OF_SLICE = 0.75
MIN_DEPTH = 128  # adding each slice's result must cost little beside computing it
MIN_SLICES = 4


def run(kernels: Kernels, settings: Settings) -> None:
    def sliced(kernel: Kernel) -> list[Kernel | ir.Operation]:
        depth = _depth_of_slices(kernel, settings)
        return _sliced(kernel, depth) if depth else [kernel]

    kernels.replace_each(sliced)
    kernels.all()  # reads the new loops, for the next pass


def _depth_of_slices(kernel: Kernel, settings: Settings) -> int:
    """0 if the kernel is better left whole."""
    is_matrix_product = kernel.rank == 3 and len(kernel.reduced) == 1 and kernel.is_contraction
    if not is_matrix_product or len(kernel.written) > 1 or kernel.is_ordered:
        return 0
    side, whole = max(kernel.sizes[axis] for axis in kernel.parallel), kernel.size(kernel.reduced)
    fitting = int(settings.cache_bytes * CACHE_SHARE_OF_SLICE) // (side * widest_item(kernel))
    depth = min(fitting, MAX_SLICE_DEPTH)
    is_deep = max(MIN_DEPTH, side // 2) <= depth <= whole // MIN_SLICES
    if not is_deep or not all(map(is_size, kernel.extents)):
        return 0
    block = register_block(kernel, settings.target, dict.fromkeys(kernel.shared_loads, 1))
    axis = block.vector_axis
    if axis is None or axis in kernel.reduced or kernel.sizes[axis] < MIN_PANELS * block.width:
        return 0
    count = math.ceil(whole / depth)
    return math.ceil(whole / count)  # so that the slices are about equal


def _sliced(kernel: Kernel, depth: int) -> list[Kernel | ir.Operation]:
    (fold,), (summed,), order = kernel.folds, kernel.reduced, kernel.memory_order(kernel.parallel)
    (total,), extent = fold.accesses, kernel.extents[summed]
    assert isinstance(fold.combiner, str)
    whole = Kernel(kernel.extents, lines=kernel.lines, role="total")
    with location(kernel.lines), loop(ceil_div(extent, depth)) as number:
        room = temporary(fold.items[0].type, [kernel.extents[axis] for axis in order])
        part = access_along(room, order, kernel.rank)
        product = replace(
            kernel, folds=(fold._replace(accesses=(part,), initials=fold.identities),)
        )
        start = number * depth
        product = product.restricted({summed: (start, least(depth, extent - start))})
        write_kernel(replace(product, triangle=kernel.triangle))
        added = Store(total, binary(fold.combiner, load(total), load(part)))
        write_kernel(replace(whole, stores=(added,)).with_axes(order))
    (op,) = map(definer, number.terms)
    TILES.set(op)
    SLICES.set(op)
    start_of_total = replace(whole, stores=(Store(total, *fold.initials),), stands_for=kernel)
    return [start_of_total.with_axes(order), op]
