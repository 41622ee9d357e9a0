"""Compute one triangle of a product such as `x.T @ x`, and mirror it.

    generic (i, j, k) { c[i, j] += x[k, i] * x[k, j] }
        =>   generic (i, j, k) { t[i, j] += x[k, i] * x[k, j] }   only where i <= j
             generic (i, j) { c[i, j] = t[i, j] if i <= j else t[j, i] }

The first kernel is only marked here. `tile` then leaves out the rows below each tile's diagonal.
"""

from __future__ import annotations

from dataclasses import replace

from ngjit.ir.linear import is_size
from ngjit.ir.operations import attribute
from ngjit.ir.scalar import PREDICATES
from ngjit.ir.types import integer_type
from ngjit.ir.view import temporary
from ngjit.passes.kernels.model.expr import Affine, load, node, position
from ngjit.passes.kernels.model.kernel import Kernel, Store, access_along
from ngjit.passes.kernels.model.kernels import Kernels
from ngjit.passes.settings import Settings

# Below these, the mirror's pass and the tiles on the diagonal cost what the triangle saves.
MIN_SIDE, MIN_DEPTH = 96, 64


def run(kernels: Kernels, settings: Settings) -> None:
    kernels.replace_each(lambda kernel: _halved(kernel) if is_symmetric(kernel) else [kernel])


def _last_two(kernel: Kernel) -> list[int]:
    """The axes of the result's rows and columns."""
    return sorted(kernel.parallel, key=kernel.written[0].at.distance, reverse=True)[-2:]


def _swapped(kernel: Kernel, row: int, column: int) -> Kernel:
    return kernel.with_axes([{row: column, column: row}.get(at, at) for at in range(kernel.rank)])


def is_symmetric(kernel: Kernel) -> bool:
    """Is it a large sum of products whose factors change places when two axes do?"""
    if not kernel.is_contraction or len(kernel.written) != 1 or len(kernel.parallel) < 2:
        return False
    (row, column), item = _last_two(kernel), kernel.folds[0].items[0]
    return (
        item.name in ("arith.mulf", "arith.muli")
        and not kernel.is_ordered
        and kernel.extents[row] == kernel.extents[column]
        and all(is_size(kernel.extents[axis]) for axis in kernel.parallel)
        and kernel.sizes[row] >= MIN_SIDE
        and kernel.size(kernel.reduced) >= MIN_DEPTH
        and _swapped(kernel, row, column).folds[0].items[0].operands == item.operands[::-1]
    )


def _halved(kernel: Kernel) -> list[Kernel]:
    (fold,), (row, column) = kernel.folds, _last_two(kernel)
    order = [*(axis for axis in kernel.parallel if axis not in (row, column)), row, column]
    room = temporary(fold.items[0].type, [kernel.extents[axis] for axis in order])
    upper = access_along(room, order, kernel.rank)
    lower = access_along(room, [*order[:-2], column, row], kernel.rank)
    places = [position(Affine.axis(axis, kernel.rank)) for axis in (row, column)]
    at_most = (("predicate", attribute(PREDICATES["<="][0])),)
    is_upper = node("arith.cmpi", places, integer_type(1), at_most)
    item = node("arith.select", (is_upper, load(upper), load(lower)), room.element)
    mirror = Kernel(kernel.extents, (Store(fold.accesses[0], item),), lines=kernel.lines)
    half = replace(kernel, folds=(fold._replace(accesses=(upper,)),), triangle=(row, column))
    return [half, replace(mirror, role="mirror").with_axes(order)]
