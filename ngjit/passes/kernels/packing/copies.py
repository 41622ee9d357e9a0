"""The packed copy itself, which `orient_operands`, `pack` and `pack_strided` all make."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from ngjit.contract.abi import SCRATCH_ALIGNMENT
from ngjit.ir.index import ceil_div, usual_bound
from ngjit.ir.linear import Index
from ngjit.ir.view import allocate, item_bytes, room_for
from ngjit.passes.kernels.model.expr import Access, Affine, Expr, load
from ngjit.passes.kernels.model.kernel import Kernel, Store

PACK = "pack"  # the role of a kernel that makes a copy
MAX_UNPADDED_LINES = 4  # the widest register block, whose rows should be consecutive


def packed_copy(
    reader: Kernel, operands: Sequence[Expr], order: Sequence[int]
) -> tuple[Kernel, list[Access]]:
    """A kernel that copies the operands with their axes in `order`, and where `reader` finds each.

    The buffers are allocated at the insertion point.
    """
    rooms = [_room(reader, each, order) for each in operands]
    stores = tuple(map(Store, rooms, operands))
    return Kernel(reader.extents, stores, lines=reader.lines, role=PACK).with_axes(order), rooms


def reading_copies(kernel: Kernel, copies: Mapping[Expr, Access]) -> Kernel:
    return kernel.rewritten(lambda old: load(copies[old]) if old in copies else old)


def _room(reader: Kernel, operand: Expr, order: Sequence[int]) -> Access:
    """Rows start on cache lines. A long row takes an odd number of lines, to use all cache sets."""
    line = SCRATCH_ALIGNMENT // item_bytes(operand.payload.base)
    strides: list[Index] = [0] * reader.rank
    step: Index = 1
    for axis in reversed(order):
        strides[axis], step = step, step * (room_for(reader.extents[axis]) or 1)
        if axis == order[-1] and usual_bound(step) > line // 2:
            lines = ceil_div(step, line)
            step = line * (lines // 2 * 2 + 1 if usual_bound(lines) > MAX_UNPADDED_LINES else lines)
    return Access(allocate(operand.type, step), Affine(0, tuple(strides)))
