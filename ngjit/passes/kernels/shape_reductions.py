"""Unroll the shortest reductions, and give the longest float32 sums a float64 total.

    generic (i, k < 3) { s[i] += a[i, k] }   =>   generic (i) { s[i] = a[i, 0] + a[i, 1] + a[i, 2] }

An unrolled reduction is an elementwise kernel, which fuses with what follows it.
"""

from __future__ import annotations

import itertools
import math
from dataclasses import replace

from mlir import ir

from ngjit.ir.index import upper_bound
from ngjit.ir.sizes import MAX_SUM_CHAIN
from ngjit.ir.view import temporary
from ngjit.passes.kernels.model.expr import LOAD, Expr, load, node
from ngjit.passes.kernels.model.fold import Fold
from ngjit.passes.kernels.model.kernel import Kernel, Store, access_along
from ngjit.passes.kernels.model.kernels import Kernels
from ngjit.passes.settings import Settings

MAX_UNROLLED_ITEMS = 9  # a 3 x 3 window
MAX_DOT_CHAIN = 4096  # a BLAS, too, makes thousands of additions in a row
# A sum along contiguous items has at least this many vectors of accumulators.
_ACCUMULATOR_VECTORS = 4


def run(kernels: Kernels, settings: Settings) -> None:
    kernels.replace_each(lambda kernel: _shaped(kernel, settings) if kernel.folds else [kernel])


def _shaped(kernel: Kernel, settings: Settings) -> list[Kernel]:
    is_static = all(isinstance(kernel.extents[axis], int) for axis in kernel.reduced)
    if is_static and 0 < kernel.size(kernel.reduced) <= MAX_UNROLLED_ITEMS and not kernel.stores:
        return [_unrolled(kernel)]
    return _widened(kernel) if _loses_accuracy(kernel, settings) else [kernel]


def _unrolled(kernel: Kernel) -> Kernel:
    reduced = sorted(kernel.reduced)
    points = [
        kernel.restricted({axis: (at, 1) for axis, at in zip(reduced, point, strict=True)})
        for point in itertools.product(*(range(kernel.sizes[axis]) for axis in reduced))
    ]
    points = [point.with_axes(kernel.parallel) for point in points]
    stores: list[Store] = []
    for at, fold in enumerate(points[0].folds):
        totals = list(fold.initials)
        for point in points:
            totals = fold.applied(totals, point.folds[at].items)
        stores += map(Store, fold.accesses, totals)
    return Kernel(points[0].extents, tuple(stores), lines=kernel.lines)


def _is_single_sum(fold: Fold) -> bool:
    return fold.combiner == "arith.addf" and fold.items[0].type == ir.F32Type.get()


def _loses_accuracy(kernel: Kernel, settings: Settings) -> bool:
    is_summed_by_panels = kernel.is_contraction and settings.options.tile
    if is_summed_by_panels or not all(map(_is_single_sum, kernel.folds)):
        return False
    chain = math.prod(upper_bound(kernel.extents[axis]) for axis in kernel.reduced)
    items = kernel.folds[0].items
    contiguous = kernel.coalesced()
    innermost = contiguous.memory_order(range(contiguous.rank))[-1:]
    if innermost and innermost[0] in contiguous.reduced:
        lanes = (
            settings.target.lanes(4) * _ACCUMULATOR_VECTORS if settings.target.vector_bytes else 1
        )
        # Code that is planned for a short row has no more accumulators when it gets a long one.
        chain //= min(max(contiguous.sizes[innermost[0]], 1), lanes)
    return chain > (MAX_SUM_CHAIN if items[0].name == LOAD else MAX_DOT_CHAIN)


def _widened(kernel: Kernel) -> list[Kernel]:
    def wide(value: Expr) -> tuple[Expr]:
        return (node("arith.extf", [value], ir.F64Type.get()),)

    parallel, folds, stores = kernel.memory_order(kernel.parallel), [], []
    for fold in kernel.folds:
        room = temporary(ir.F64Type.get(), [kernel.extents[axis] for axis in parallel])
        total = access_along(room, parallel, kernel.rank)
        folds.append(Fold(fold.combiner, (total,), wide(*fold.initials), wide(*fold.items)))
        stores.append(
            Store(fold.accesses[0], node("arith.truncf", [load(total)], ir.F32Type.get()))
        )
    narrowing = Kernel(kernel.extents, tuple(stores), lines=kernel.lines, role="narrow")
    return [replace(kernel, folds=tuple(folds)), narrowing.with_axes(parallel)]
