"""NumPy's integer arithmetic. No input traps or is undefined, so any vector lane may run it."""

from __future__ import annotations

import numpy as np

from ngjit.ir.casts import convert_to_real
from ngjit.ir.control import Values, repeat_while
from ngjit.ir.integers import floored_divmod, shift_of, truncated_divmod, unsigned, width
from ngjit.ir.scalar import Val, minimum, operation, select


def signed(x: Val) -> Val:
    return x.bitcast(np.dtype(f"i{x.dtype.itemsize}"))


def sign(x: Val) -> Val:
    return convert_to_real(x > 0, x.dtype) - convert_to_real(x < 0, x.dtype)


def fmod(a: Val, b: Val) -> Val:
    return truncated_divmod(a, b)[1]


def _floored(name: str, part: int, a: Val, b: Val) -> Val:
    """Unsigned division is already rounded down, and a power of two needs only a shift."""
    is_plain = a.dtype.kind == "u" or shift_of(b) is not None
    return floored_divmod(a, b)[part] if is_plain else operation(name, a, b)


def floor_divide(a: Val, b: Val) -> Val:
    return _floored("ng.floordiv", 0, a, b)


def remainder(a: Val, b: Val) -> Val:
    return _floored("ng.floormod", 1, a, b)


def floor_divmod(a: Val, b: Val) -> tuple[Val, Val]:
    return floor_divide(a, b), remainder(a, b)


def reciprocal(x: Val) -> Val:
    """NumPy divides in floating point, so 1 / 0 is whatever infinity converts to."""
    with np.errstate(all="ignore"):
        infinite = np.reciprocal(np.zeros(256, x.dtype))[0]  # enough for its vector loop
    is_unit = unsigned(abs(x)).equals(1)
    return select(x.equals(0), x.like(int(infinite)), select(is_unit, x, 0))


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
