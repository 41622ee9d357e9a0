"""Run a product whose sums are far longer than its sides as a series of shallower ones.

    generic (i, j, k) { c[i, j] += a[k, i] * b[k, j] }
        =>   for each of 8 groups, on threads:
                 for every eighth slice of k:
                     generic (i, j, k in the slice) { t[i, j] += a[k, i] * b[k, j] }
                     sums[group] += t
             c = sums[0] + sums[1] + ...

Each panel of `b` reads all of `a` again. Whole, that comes from memory; a slice stays in the cache.
"""

from __future__ import annotations

import functools
import math
from dataclasses import replace

from mlir import ir

from ngjit.ir.attributes import PARALLEL, SLICES, TILES
from ngjit.ir.control import loop
from ngjit.ir.index import ceil_div, least
from ngjit.ir.linear import Index, is_size
from ngjit.ir.operations import definer, location
from ngjit.ir.view import temporary
from ngjit.passes.kernels.model.cost import widest_item
from ngjit.passes.kernels.model.expr import Access, Expr, load
from ngjit.passes.kernels.model.kernel import Kernel, Store, access_along
from ngjit.passes.kernels.model.kernels import Kernels
from ngjit.passes.kernels.model.writer import write_kernel
from ngjit.passes.kernels.packing.orient_operands import MAX_SLICE_DEPTH, MIN_PANELS
from ngjit.passes.settings import Settings
from ngjit.passes.vector.schedule.registers import register_block

CACHE_SHARE_OF_SLICE = 0.75
MIN_DEPTH = 128  # adding each slice's result must cost little beside computing it
MIN_SLICES = 6
GROUPS = 8  # each costs a result's memory, and keeps its slices in one core's cache


def run(kernels: Kernels, settings: Settings) -> None:
    def sliced(kernel: Kernel) -> list[Kernel | ir.Operation]:
        depth = _depth_of_slices(kernel, settings)
        return _sliced(kernel, depth, settings) if depth else [kernel]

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
    count = GROUPS * math.ceil(whole / depth / GROUPS)
    return math.ceil(whole / count)  # so that the groups have equal work


def _sliced(kernel: Kernel, depth: int, settings: Settings) -> list[Kernel | ir.Operation]:
    (fold,), (summed,), order = kernel.folds, kernel.reduced, kernel.memory_order(kernel.parallel)
    (total,), extent = fold.accesses, kernel.extents[summed]
    type_, shape = fold.items[0].type, [kernel.extents[axis] for axis in order]
    sums = temporary(type_, [GROUPS, *shape])

    def sum_of(group: Index) -> Access:
        return access_along(sums.narrow(0, group, 1).take([1, 2]), order, kernel.rank)

    def storing(target: Access, *terms: Expr) -> Kernel:
        value = functools.reduce(lambda left, right: fold.applied([left], [right])[0], terms)
        whole = Kernel(kernel.extents, (Store(target, value),), lines=kernel.lines, role="total")
        return whole.with_axes(order)

    with location(kernel.lines), loop(GROUPS) as group:
        write_kernel(storing(sum_of(group), *fold.identities))
        with loop(ceil_div(extent, depth), group, GROUPS) as number:
            part, start = access_along(temporary(type_, shape), order, kernel.rank), number * depth
            own = fold._replace(accesses=(part,), initials=fold.identities)
            span = {summed: (start, least(depth, extent - start))}
            product = replace(kernel, folds=(own,)).restricted(span)
            write_kernel(replace(product, triangle=kernel.triangle))
            write_kernel(storing(sum_of(group), load(sum_of(group)), load(part)))
    groups, slices = map(definer, (*group.terms, *number.terms))
    for each in (groups, slices):
        TILES.set(each)
        SLICES.set(each)
    if settings.options.parallel:
        PARALLEL.set(groups)
    first = replace(storing(total, *fold.initials), stands_for=kernel)
    return [first, groups, storing(total, load(total), *map(load, map(sum_of, range(GROUPS))))]
