"""Logarithms, and the inverse hyperbolic functions made of them.

All write x as m * 2**e with m within a factor sqrt(2) of 1. Then log(m) = 2 * atanh(s), where
s = (m - 1) / (m + 1) is small and the series has odd powers only.
"""

from __future__ import annotations

import math

from ngjit.ir.scalar import Val, operation, select
from ngjit.mathlib.arithmetic import (
    FloatUnit,
    Pair,
    bits_of,
    exact_sum,
    signed_bits_of,
    sqrt,
    times_sign_of,
)
from ngjit.mathlib.exponential import LN2
from ngjit.mathlib.rare import unless_rare


def log(unit: FloatUnit, x: Val) -> Val:
    m, e = decompose(unit, x)
    f, s, rest = _series(unit, m)
    return unit.fma(e, LN2, unit.fma(s, rest, f))


def log2(unit: FloatUnit, x: Val) -> Val:
    m, e = decompose(unit, x)
    return e + _scaled_log(unit, m, "log2_e")


def log10(unit: FloatUnit, x: Val) -> Val:
    m, e = decompose(unit, x)
    high, low = unit.tables["log10_2"]
    return unit.fma(e, high, unit.fma(e, low, _scaled_log(unit, m, "log10_e")))


def log1p(unit: FloatUnit, x: Val) -> Val:
    return operation("math.copysign", _log1p(unit, x), x)


def asinh(unit: FloatUnit, x: Val) -> Val:
    a = abs(x)
    excess = a + a * a / (1 + sqrt(unit.fma(a, a, 1)))
    return times_sign_of(_log1p_or_log_of_twice(unit, excess, a), x)


def acosh(unit: FloatUnit, x: Val) -> Val:
    t = select(x < 1, math.nan, x - 1)
    return _log1p_or_log_of_twice(unit, t + sqrt(unit.fma(t, t, t + t)), x)


def atanh(unit: FloatUnit, x: Val) -> Val:
    a = abs(x)
    twice = a + a
    # Near zero, the exact first term carries most of 2a / (1 - a).
    ratio = a / (1 - a)
    excess = select(a < 0.5, unit.fma(twice, ratio, twice), ratio + ratio)
    return times_sign_of(_log1p(unit, excess) * 0.5, x)


def log_as_pair(unit: FloatUnit, x: Val) -> Pair:
    """log(x) with 11 more bits than the type has. `low` is below 2**-12 of a finite `high`."""
    m, e = decompose(unit, x)
    f = m - 1
    s = f / (m + 1)
    # What the rounding of s lost, times the derivative of the series.
    product = unit.exact_product(s, f)
    lost = (unit.fma(s, -2, f) - product.high - product.low) * (0.5 + 0.5 / m)
    square = unit.exact_product(s, s)
    cube = unit.exact_product(square.high, s)
    factor_high, factor_low = unit.tables["two_thirds"]
    cubic = unit.exact_product(cube.high, factor_high)
    ln2_high, ln2_low = unit.tables["ln2"]
    series = exact_sum(s + s, cubic.high)
    total = exact_sum(e * ln2_high, series.high)
    errors = unit.fma(unit.fma(square.low, s, cube.low), factor_high, cubic.low + lost)
    errors = unit.fma(e, ln2_low, errors + series.low + total.low)
    rest = unit.fma(square.high, unit.polynomial("log_extended", square.high), factor_low)
    return Pair(total.high, unit.fma(cube.high, rest, errors))


def decompose(unit: FloatUnit, x: Val) -> tuple[Val, Val]:
    """m and e, as floats. Where log(x) is infinite or NaN, so is e, and m is finite."""
    # An exponent field put at the low end of this float is converted with no instruction for that.
    magic = 2.0**unit.mantissa_bits
    offset = -(magic + unit.bias)

    def normalised() -> list[Val]:
        special = select(x <= 0, select(x < 0, x.like(math.nan), -math.inf), x)
        is_subnormal = (x > 0) & (x < unit.smallest_normal)
        return [x * magic, select(is_subnormal, offset - unit.mantissa_bits, special)]

    normal, addend = unless_rare(is_not_positive_normal(unit, x), [x, x.like(offset)], normalised)
    least = bits_of(x.like(math.sqrt(0.5)))
    # The sum carries into the exponent field exactly when the mantissa reaches sqrt(2).
    carried = bits_of(normal) + (bits_of(x.like(1)) - least)
    m = (carried & (1 << unit.mantissa_bits) - 1) + least
    field = carried >> unit.mantissa_bits | bits_of(x.like(magic))
    return m.bitcast(unit.dtype), field.bitcast(unit.dtype) + addend


def is_not_positive_normal(unit: FloatUnit, x: Val) -> Val:
    # Adding 1 to the exponent field carries infinity and NaN into the sign bit.
    one = 1 << unit.mantissa_bits
    return signed_bits_of(x) + one < 2 * one


def _series(unit: FloatUnit, m: Val) -> tuple[Val, Val, Val]:
    """f, s and rest with log(m) = f + s * rest, so that the rounded s is only in a small term."""
    f = m - 1
    s = f / (m + 1)
    square = s * s
    return f, s, unit.fma(square, unit.polynomial("log", square), -f)


def _scaled_log(unit: FloatUnit, m: Val, factor: str) -> Val:
    f, s, rest = _series(unit, m)
    high, low = unit.tables[factor]
    return unit.fma(f, high, unit.fma(s * rest, high, f * low))


def _log1p(unit: FloatUnit, x: Val) -> Val:
    total = x + 1
    m, e = decompose(unit, total)
    f, s, rest = _series(unit, m)
    # What the sum lost is divided by 2**e * m. It is tiny, so 1 - 2s + 2s**2 can stand for 1 / m.
    scale = (bits_of(m) - bits_of(total) + bits_of(x.like(1))).bitcast(unit.dtype)
    lost = (x - (total - 1)) * scale * unit.fma(s + s, s - 1, 1)
    lost = select(abs(lost) < 1, lost, 0)  # NaN at -1 and at infinity
    return unit.fma(e, LN2, f + unit.fma(s, rest, lost))


def _log1p_or_log_of_twice(unit: FloatUnit, excess: Val, x: Val) -> Val:
    """log1p(excess), which for a large x is log(2x), though `excess` may have overflowed."""
    is_large = x > 2.0**unit.mantissa_bits
    return _log1p(unit, select(is_large, x, excess)) + select(is_large, x.like(LN2), 0)
