"""NumPy's integer arithmetic. No input traps or is undefined, so any vector lane may run it."""

from __future__ import annotations

import numpy as np

from ngjit.ir.casts import convert_to_real
from ngjit.ir.control import Values, repeat_while
from ngjit.ir.scalar import Val, minimum, operation, select
from ngjit.ir.types import FLOAT32, FLOAT64


def width(x: Val) -> int:
    return 8 * x.dtype.itemsize


def unsigned(x: Val) -> Val:
    return x.bitcast(np.dtype(f"u{x.dtype.itemsize}"))


def signed(x: Val) -> Val:
    return x.bitcast(np.dtype(f"i{x.dtype.itemsize}"))


def sign(x: Val) -> Val:
    return convert_to_real(x > 0, x.dtype) - convert_to_real(x < 0, x.dtype)


def _truncated_divmod(a: Val, b: Val) -> tuple[Val, Val]:
    """C's quotient and remainder; both are 0 for a divisor of 0, and the quotient wraps."""
    if b.known not in (None, 0, -1):
        return a / b, a % b
    is_zero = b.equals(0)
    would_trap = unsigned(b + 1) <= 1 if b.dtype.kind == "i" else is_zero
    divisor = select(would_trap, 1, b)
    if width(a) == 64:
        quotient, remainder = a / divisor, a % divisor
    else:
        # CPUs have no vector integer division, and a float of twice the width divides exactly.
        wide = FLOAT64 if width(a) == 32 else FLOAT32
        ratio = convert_to_real(a, wide) / convert_to_real(divisor, wide)
        quotient = ratio.cast("fptosi" if a.dtype.kind == "i" else "fptoui", a.dtype)
        remainder = a - quotient * divisor
    return select(is_zero, 0, select(would_trap, -a, quotient)), remainder


def fmod(a: Val, b: Val) -> Val:
    return _truncated_divmod(a, b)[1]


def floor_divmod(a: Val, b: Val) -> tuple[Val, Val]:
    """The quotient rounded down, and the remainder with the divisor's sign."""
    divisor = int(b.known or 0)
    if divisor > 0 and divisor.bit_count() == 1:
        return a >> divisor.bit_length() - 1, a & divisor - 1
    quotient, remainder = _truncated_divmod(a, b)
    if a.dtype.kind == "u":
        return quotient, remainder
    rounded_up = remainder < 0 if divisor > 0 else remainder.differs(0) & ((remainder ^ b) < 0)
    return select(rounded_up, quotient - 1, quotient), select(rounded_up, remainder + b, remainder)


def reciprocal(x: Val) -> Val:
    """NumPy divides in floating point, so 1 / 0 is whatever infinity converts to."""
    infinite = convert_to_real(x.like(1), FLOAT64) / 0.0
    is_unit = unsigned(abs(x)).equals(1)
    return select(x.equals(0), convert_to_real(infinite, x.dtype), select(is_unit, x, 0))


def _is_short(count: Val) -> bool:
    return count.known is not None and 0 <= count.known < width(count)


def left_shift(a: Val, count: Val) -> Val:
    if _is_short(count):
        return a << count
    return select(unsigned(count) < width(a), a << (count & width(a) - 1), 0)


def right_shift(a: Val, count: Val) -> Val:
    if _is_short(count):
        return a >> count
    shifted = a >> minimum(unsigned(count), width(a) - 1)
    return shifted if a.dtype.kind == "i" else select(count < width(a), shifted, 0)


def bit_count(x: Val) -> Val:
    return operation("math.ctpop", abs(x))


def bit_length(x: Val) -> Val:
    smeared = unsigned(abs(x))
    for step in range(width(x).bit_length() - 1):
        smeared |= smeared >> (1 << step)
    return bit_count(smeared).bitcast(x.dtype)


def constant_power(base: Val, exponent: int) -> Val:
    """By squaring, for an exponent that is not negative. The base may be a float."""
    if exponent < 2:
        return base if exponent else base.like(1)
    root = constant_power(base, exponent // 2)
    return root * root * base if exponent % 2 else root * root


def power(base: Val, exponent: Val) -> Val:
    """`constant_power`, as a loop if the exponent is not known."""
    if exponent.known is not None:
        return constant_power(base, max(int(exponent.known), 0))

    def step(values: Values) -> Values:
        total, square, bits = Val(values[0]), Val(values[1]), unsigned(Val(values[2]))
        total = select((bits & 1).differs(0), total * square, total)
        return [total.value, (square * square).value, (bits >> 1).value]

    initial = [base.like(1).value, base.value, exponent.value]
    return Val(repeat_while(lambda values: Val(values[2]).differs(0), initial, step)[0], base.dtype)


def gcd(a: Val, b: Val) -> Val:
    """Euclid's loop."""

    def step(values: Values) -> Values:
        larger, smaller = (unsigned(Val(value)) for value in values)
        return [smaller.value, (larger % smaller).value]

    initial = [abs(a).value, abs(b).value]
    return Val(repeat_while(lambda values: Val(values[1]).differs(0), initial, step)[0], a.dtype)


def lcm(a: Val, b: Val) -> Val:
    divisor = unsigned(gcd(a, b))
    cofactor = unsigned(abs(a)) / select(divisor.equals(0), 1, divisor)
    return (cofactor * abs(b)).bitcast(a.dtype)
