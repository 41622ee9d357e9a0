"""Integer arithmetic that no input makes trap, spelled in `arith` for scalars or vectors."""

from __future__ import annotations

import numpy as np

from ngjit.ir.casts import convert_to_real
from ngjit.ir.index import INT64_MAX, INT64_MIN, no_signed_wrap
from ngjit.ir.operations import emit, producer
from ngjit.ir.scalar import Val, select
from ngjit.ir.types import FLOAT32, FLOAT64


def width(x: Val) -> int:
    return 8 * x.dtype.itemsize


def unsigned(x: Val) -> Val:
    return x.bitcast(np.dtype(f"u{x.dtype.itemsize}"))


def _known(number: Val) -> int | None:
    """The constant, if it is one in every lane."""
    op = producer(number.value)
    is_spread = op is not None and op.name == "vector.broadcast"
    known = (Val(op.operands[0], number.dtype) if op is not None and is_spread else number).known
    return None if known is None else int(known)


def shift_of(divisor: Val) -> int | None:
    """The exponent, if the divisor is a constant power of two."""
    known = _known(divisor) or 0
    return known.bit_length() - 1 if known > 0 and known.bit_count() == 1 else None


def truncated_divmod(a: Val, b: Val) -> tuple[Val, Val]:
    """C's quotient and remainder; both are 0 for a divisor of 0, and the quotient wraps."""
    if _known(b) not in (None, 0, -1):
        return a / b, a % b
    is_zero = b.equals(0)
    would_trap = unsigned(b + 1) <= 1 if b.dtype.kind == "i" else is_zero
    divisor = select(would_trap, 1, b)
    if width(a) == 64:
        quotient, remainder = a / divisor, a % divisor
    else:
        # CPUs have no vector integer division. In a float of twice the width, a reciprocal that is
        # a little too large passes no integer, and a loop over one divisor computes it once.
        wide, excess = (FLOAT64, 2.0**-40) if width(a) == 32 else (FLOAT32, 2.0**-20)
        real_divisor = convert_to_real(divisor, wide)
        ratio = convert_to_real(a, wide) * (real_divisor.like(1 + excess) / real_divisor)
        quotient = ratio.cast("fptosi" if a.dtype.kind == "i" else "fptoui", a.dtype)
        remainder = a - quotient * divisor
    return select(is_zero, 0, select(would_trap, -a, quotient)), remainder


def divmod_by_floats(a: Val, b: Val) -> tuple[Val, Val]:
    """For uint64. A reciprocal that is a little too small gives 48 bits of the quotient a time."""
    real_divisor = convert_to_real(b, FLOAT64)
    reciprocal = real_divisor.like(1 - 2.0**-49) / real_divisor
    quotient, remainder = a.like(0), a
    for _ in range(2):
        part = (convert_to_real(remainder, FLOAT64) * reciprocal).cast("fptoui", a.dtype)
        quotient, remainder = quotient + part, remainder - part * b
    is_short = remainder >= b
    return select(is_short, quotient + 1, quotient), select(is_short, remainder - b, remainder)


def floored_divmod(a: Val, b: Val) -> tuple[Val, Val]:
    """The quotient rounded down, and the remainder with the divisor's sign."""
    if (shift := shift_of(b)) is not None:
        return a >> shift, a & (1 << shift) - 1
    quotient, remainder = truncated_divmod(a, b)
    if a.dtype.kind == "u":
        return quotient, remainder
    is_positive = (_known(b) or 0) > 0
    rounded_up = remainder < 0 if is_positive else remainder.differs(0) & ((remainder ^ b) < 0)
    return select(rounded_up, quotient - 1, quotient), select(rounded_up, remainder + b, remainder)


def exact(name: str, a: Val, b: Val) -> Val:
    """A sum, difference or product that cannot overflow, and so can be read as an `Index`."""
    op = emit(name, [a.value, b.value], [a.value.type], overflowFlags=no_signed_wrap())
    return Val(op.result, a.dtype)


def fits(name: str, a: Val, b: Val) -> Val:
    """Is the true result of `arith.addi`, `arith.subi` or `arith.muli` an int64?"""
    if name != "arith.subi" and _known(a) is not None:
        a, b = b, a
    known = _known(b)
    if name == "arith.muli" and known:
        low, high = (INT64_MIN, INT64_MAX) if known > 0 else (INT64_MAX, INT64_MIN)
        return (a >= -(-low // known)) & (a <= min(high // known, INT64_MAX))
    if name == "arith.muli":
        halves = emit("arith.mulsi_extended", [a.value, b.value], [a.value.type] * 2).results
        return Val(halves[1]).equals(Val(halves[0]) >> 63)
    if known is not None:
        step = known if name == "arith.addi" else -known
        return a <= INT64_MAX - step if step > 0 else a >= INT64_MIN - step
    return (a + b < a).equals(b < 0) if name == "arith.addi" else (a - b < 0).equals(a < b)


def range_length(start: Val, stop: Val, step: Val) -> Val:
    """`len(range(start, stop, step))` as a uint64, which holds it whatever the int64 bounds."""
    low, high = select(step < 0, stop, start), select(step < 0, start, stop)
    steps = unsigned(high - low - 1) / unsigned(abs(step))
    return select(low < high, steps + 1, 0)
