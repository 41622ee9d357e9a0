"""Loads and stores of vectors, in which the lanes that a mask leaves out touch no memory."""

from __future__ import annotations

from mlir import ir

from ngjit.ir.control import branch
from ngjit.ir.index import emit_index
from ngjit.ir.linear import Index
from ngjit.ir.operations import emit
from ngjit.ir.scalar import Val, constant, splat, typed_constant
from ngjit.ir.stock.vector import ramp, scaled_ramp
from ngjit.ir.types import BOOL, INT32, scalar_type, with_lanes
from ngjit.target import Target

Mask = Val | None
"""None stands for all the lanes."""


def has_masked_moves(target: Target, item_size: int) -> bool:
    """AVX-512 can mask any load or store, and AVX2 those of words."""
    return target.has_fast_masks or (target.vector_bytes == 32 and item_size >= 4)


def strided_offsets(lanes: int, stride: Index) -> Val:
    """Narrow offsets take half the registers."""
    if isinstance(stride, int) and abs(stride) * lanes < 1 << 31:
        return Val(ramp(lanes, stride, 32))
    return scaled_ramp(lanes, stride)


def _reduced(kind: str, flags: Val) -> Val:
    combiner = ir.Attribute.parse(f"#vector.kind<{kind}>")
    return Val(emit("vector.reduction", [flags.value], [scalar_type(BOOL)], kind=combiner).result)


def any_lane(flags: Val) -> Val:
    return _reduced("or", flags)


def _flags(mask: Mask, lanes: int) -> ir.Value:
    return (constant(True, BOOL, lanes) if mask is None else mask).value


def _hidden(flags: Val) -> Val:
    """LLVM 22 stores too many bytes if it sees that a narrowing store has one active lane."""
    one = constant(1, INT32).value
    unknown = emit("llvm.inline_asm", [one], [one.type], asm_string="", constraints="=r,0").result
    return flags & Val(splat(Val(unknown).differs(0).value, flags.lanes))


def load_lanes(
    buffer: ir.Value, position: Index, offsets: Val | None, lanes: int, mask: Mask
) -> ir.Value:
    """The items at `position + offsets`; without offsets, those from `position` on."""
    type_, place = with_lanes(buffer.type.element_type, lanes), [buffer, emit_index(position)]
    if offsets is None and mask is None:
        return emit("vector.load", place, [type_]).result
    rest = [_flags(mask, lanes), typed_constant(0, type_)]
    if offsets is None:
        return emit("vector.maskedload", [*place, *rest], [type_]).result
    return emit("vector.gather", [*place, offsets.value, *rest], [type_]).result


def store_lanes(
    value: Val,
    buffer: ir.Value,
    position: Index,
    offsets: Val | None,
    mask: Mask,
    is_slow: bool = False,
) -> None:
    """With `is_slow`, a masked store is worth a branch to avoid."""
    place = [buffer, emit_index(position)]

    def whole() -> list[ir.Value]:
        emit("vector.store", [value.value, *place])
        return []

    def partial() -> list[ir.Value]:
        flags = Val(_flags(mask, value.lanes))
        flags = _hidden(flags) if value.dtype.kind != "f" and value.dtype.itemsize < 8 else flags
        emit("vector.maskedstore", [*place, flags.value, value.value])
        return []

    if offsets is not None:
        emit("vector.scatter", [*place, offsets.value, _flags(mask, value.lanes), value.value])
    elif mask is None:
        whole()
    elif is_slow:
        branch(_reduced("and", mask), [], whole, partial)
    else:
        partial()
