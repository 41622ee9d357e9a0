"""Transpose the operand of a large product that would be read one item to a cache line.

    generic (i, j, k) { c[i, j] += a[k, i] * b[k, j] }
        =>   generic (i, k) { t[i, k] = a[k, i] }
             generic (i, j, k) { c[i, j] += t[i, k] * b[k, j] }

This is for the operand whose items are broadcast; `pack` sees to the one that fills the vectors.
Every panel of that one reads it again, so it is copied once, whole, before there are tiles.
"""

from __future__ import annotations

from dataclasses import replace

from ngjit.ir.index import upper_bound
from ngjit.ir.linear import Index, is_size
from ngjit.ir.view import item_bytes
from ngjit.passes.kernels.model.expr import Expr
from ngjit.passes.kernels.model.kernel import Kernel
from ngjit.passes.kernels.model.kernels import Kernels
from ngjit.passes.kernels.packing.copies import packed_copy, reading_copies
from ngjit.passes.settings import Settings
from ngjit.passes.vector.schedule.registers import Block, register_block

# Beyond this step from item to item, prefetchers lose track and the TLB runs out.
MAX_STEP_BYTES = 512
MIN_PANELS = 4
MAX_SLICE_DEPTH = 4096


def run(kernels: Kernels, settings: Settings) -> None:
    kernels.replace_each(lambda kernel: _oriented(kernel, settings))


def _oriented(kernel: Kernel, settings: Settings) -> list[Kernel]:
    is_fixed = all(is_size(kernel.extents[axis]) for axis in kernel.parallel)
    if not (kernel.is_contraction and is_fixed and all(map(_has_room, kernel.extents))):
        return [kernel]
    block = register_block(kernel, settings.target, dict.fromkeys(kernel.shared_loads, 1))
    copies, rooms = [], {}
    for each in kernel.shared_loads:
        if _is_read_across(kernel, each, block, settings):
            order = sorted(kernel.memory_order(each.axes), key=lambda axis: axis in kernel.reduced)
            copy, (rooms[each],) = packed_copy(kernel, [each], order)
            copies.append(replace(copy, role=""))  # a pass over memory, which `explain` lists
    return [*copies, reading_copies(kernel, rooms)] if copies else [kernel]


def _is_read_across(kernel: Kernel, operand: Expr, block: Block, settings: Settings) -> bool:
    if operand.operands or block.vector_axis is None or block.vector_axis in operand.axes:
        return False
    base, at = operand.payload
    step = min(at.distance(axis) for axis in operand.axes & kernel.reduced) * item_bytes(base)
    return (
        step > MAX_STEP_BYTES
        and kernel.size(operand.axes) * item_bytes(base) > settings.cache_bytes // 4
        and kernel.sizes[block.vector_axis] >= MIN_PANELS * block.width
    )


def _has_room(extent: Index) -> bool:
    """Is a copy's length known, or else that of a slice of a product?"""
    return is_size(extent) or upper_bound(extent) <= MAX_SLICE_DEPTH
