"""Conversions of 16-bit floats as bit arithmetic, where LLVM would call a routine that we lack."""

from __future__ import annotations

import numpy as np
from mlir import ir

from ngjit.ir.operations import emit
from ngjit.ir.scalar import Val, is_nan, select
from ngjit.ir.types import FLOAT32, UINT16, UINT32, element_type, lanes_of, scalar_type, with_lanes
from ngjit.target import Target

_SIGN = 0x8000
_HALF = np.finfo(np.float16)
_HALF_INFINITY, _HALF_NAN = 0x7C00, 0x7E00
_BFLOAT_QUIET_BIT = 0x40


def expand_conversion(
    target: Target, op_name: str, operand: ir.Value, result_type: ir.Type
) -> ir.Value | None:
    """What replaces an `arith.extf` or `arith.truncf`, or None if the target can run it."""
    source, result = element_type(operand.type), element_type(result_type)
    narrow, wide = (source, result) if op_name == "arith.extf" else (result, source)
    is_bfloat = isinstance(narrow, ir.BF16Type)
    # x86 converts float16 only to and from float32, and its bfloat16 instruction flushes to zero.
    is_native = target.has_half_conversions and not is_bfloat and wide.width == 32
    if narrow.width != 16 or is_native:
        return None
    if op_name == "arith.extf":
        bits_type = with_lanes(scalar_type(UINT16), lanes_of(operand.type))
        bits = Val(emit("arith.bitcast", [operand], [bits_type]).result, UINT16)
        word = bits.cast("extui", UINT32)
        return (word << 16 if is_bfloat else _widen_half(word)).bitcast(FLOAT32).value
    word = (_round_to_bfloat if is_bfloat else _round_to_half)(Val(operand))
    return emit("arith.bitcast", [word.cast("trunci", UINT16).value], [result_type]).result


def _widen_half(word: Val) -> Val:
    single = np.finfo(FLOAT32)
    magnitude = word & (_SIGN - 1)
    rebias = (single.maxexp - _HALF.maxexp) << single.nmant
    normal = (magnitude << (single.nmant - _HALF.nmant)) + rebias
    subnormal = magnitude.cast("sitofp", FLOAT32) * float(_HALF.smallest_subnormal)
    finite = select(magnitude < 1 << _HALF.nmant, subnormal.bitcast(UINT32), normal)
    return select(magnitude < _HALF_INFINITY, finite, normal + rebias) | (word & _SIGN) << 16


def _round_to_bfloat(number: Val) -> Val:
    bits = number.bitcast(UINT32)
    return select(is_nan(number), bits >> 16 | _BFLOAT_QUIET_BIT, _shift_to_nearest_even(bits, 16))


def _round_to_half(number: Val) -> Val:
    wide, unsigned = np.finfo(number.dtype), np.dtype(f"u{number.dtype.itemsize}")
    magnitude = abs(number)
    rebiased = magnitude.bitcast(unsigned) - ((wide.maxexp - _HALF.maxexp) << wide.nmant)
    normal = _shift_to_nearest_even(rebiased, wide.nmant - _HALF.nmant)
    # The last place of this number is float16's smallest step, so adding it does the rounding.
    aligner = number.like(float(_HALF.smallest_subnormal) * 2.0**wide.nmant)
    subnormal = (magnitude + aligner).bitcast(unsigned) - aligner.bitcast(unsigned)
    bits = select(magnitude < float(_HALF.smallest_normal), subnormal, normal)
    bits = select(magnitude < 2.0**_HALF.maxexp, bits, _HALF_INFINITY)
    sign = number.bitcast(unsigned) >> (wide.bits - 16) & _SIGN
    return select(is_nan(number), _HALF_NAN, bits) | sign


def _shift_to_nearest_even(bits: Val, places: int) -> Val:
    return (bits + ((1 << places - 1) - 1) + (bits >> places & 1)) >> places
