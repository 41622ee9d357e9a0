"""The circular functions and their inverses."""

from __future__ import annotations

import math

from ngjit.ir.scalar import Val, select
from ngjit.ir.types import FLOAT32, FLOAT64
from ngjit.mathlib.arithmetic import (
    FloatUnit,
    at_most,
    clamp,
    flip_sign,
    has_sign_bit,
    sqrt,
    times_sign_of,
)
from ngjit.mathlib.rare import libm_where

# Up to here three parts of pi leave an accurate remainder, even next to a multiple of pi / 2.
SHORT_REDUCTION_LIMIT = 2.0**16
# float64 with FMA goes further: until the rounding of 1 / pi would spoil the quotient.
LONG_REDUCTION_LIMIT = 2.0**36


def sin(unit: FloatUnit, x: Val) -> Val:
    """sin(k * pi + r) = (-1)**k * sin(r)."""
    k = unit.round(x, 1 / math.pi)
    result = _signed_sine(unit, _remainder(unit, x, k.number), k.bits)
    return libm_where(unit.target, _is_huge(unit, x), result, "math.sin", x)


def cos(unit: FloatUnit, x: Val) -> Val:
    """cos((k - 1/2) * pi + r) = (-1)**k * sin(r)."""
    a = abs(x)
    k = unit.round(unit.fma(a, 1 / math.pi, 0.5))
    result = _signed_sine(unit, _remainder(unit, a, k.number - 0.5), k.bits)
    return libm_where(unit.target, _is_huge(unit, x), result, "math.cos", x)


def tan(unit: FloatUnit, x: Val) -> Val:
    """tan(k * pi / 2 + r) is tan(r) or -cot(r); the series of r * cot(r) is the shorter."""
    k = unit.round(x, 2 / math.pi)
    r = _remainder(unit, x, k.number * 0.5)
    square = r * r
    r_cot_r = unit.fma(square, unit.polynomial("cot", square), 1)
    is_odd = has_sign_bit(k.bits << unit.width - 1)
    result = select(is_odd, -r_cot_r, r) / select(is_odd, r, r_cot_r)
    return libm_where(unit.target, _is_huge(unit, x), result, "math.tan", x)


def _is_huge(unit: FloatUnit, x: Val) -> Val:
    is_long = unit.has_fma and unit.dtype == FLOAT64
    return abs(x) > (LONG_REDUCTION_LIMIT if is_long else SHORT_REDUCTION_LIMIT)


def _remainder(unit: FloatUnit, x: Val, half_turns: Val) -> Val:
    """x - half_turns * pi, one part of pi at a time so that what cancels is exact."""
    if unit.dtype == FLOAT32 and not unit.has_fma:
        wide = (each.cast("extf", FLOAT64) for each in (x, half_turns))
        return _remainder(FloatUnit(FLOAT64, unit.target), *wide).cast("truncf", FLOAT32)
    for part in unit.tables["pi" if unit.has_fma else "pi_unfused"]:
        x = unit.fma(half_turns, -part, x)
    return x


def _signed_sine(unit: FloatUnit, r: Val, parity: Val) -> Val:
    square = r * r
    # Adding 0 makes a zero cube positive, so that the negative polynomial keeps the sign of -0.0.
    sine = unit.fma(unit.fma(r, square, 0), unit.polynomial("sin", square), r)
    # Rounding may pass 1, which would turn a later arcsin or sqrt(1 - s * s) into NaN.
    return flip_sign(clamp(sine, -1, 1), parity << unit.width - 1)


def asin(unit: FloatUnit, x: Val) -> Val:
    a = abs(x)
    is_large, chord, square = _half_angle(unit, a)
    offset = select(is_large, x.like(math.pi / 2), 0)
    return times_sign_of(_add_asin(unit, offset, select(is_large, -chord, a), square), x)


def acos(unit: FloatUnit, x: Val) -> Val:
    is_large, chord, square = _half_angle(unit, abs(x))
    offset = select(is_large, select(x < 0, x.like(math.pi), 0), math.pi / 2)
    return _add_asin(unit, offset, select(is_large, times_sign_of(chord, x), -x), square)


def _half_angle(unit: FloatUnit, a: Val) -> tuple[Val, Val, Val]:
    """Above 1/2, acos(a) = 2 * asin(chord / 2), where chord = sqrt(2 - 2a).

    Gives that condition, the chord, and the square of what the series of asin is to take.
    """
    chord_squared = unit.fma(a, -2, 2)
    return a > 0.5, sqrt(chord_squared), at_most(a * a, chord_squared * 0.25)


def _add_asin(unit: FloatUnit, offset: Val, first: Val, square: Val) -> Val:
    """offset + first * asin(s) / s, given s**2. The part that may cancel is added first."""
    return unit.fma(first * square, unit.polynomial("asin", square), offset + first)


def atan(unit: FloatUnit, x: Val) -> Val:
    a = abs(x)
    is_steep = a > 1
    offset = select(is_steep, x.like(math.pi / 2), 0)
    return times_sign_of(_add_atan(unit, offset, select(is_steep, -1 / a, a)), x)


def atan2(unit: FloatUnit, y: Val, x: Val) -> Val:
    rise, run = abs(y), abs(x)
    is_steep, is_left = rise > run, has_sign_bit(x)
    t = select(is_steep, run, rise) / select(is_steep, rise, run)
    t = select(rise.equals(run), select(rise > 0, x.like(1), 0), t)  # 0 / 0 and inf / inf
    offset = select(is_steep, math.pi / 2, select(is_left, x.like(math.pi), 0))
    return times_sign_of(_add_atan(unit, offset, times_sign_of(select(is_steep, -t, t), x)), y)


def _add_atan(unit: FloatUnit, offset: Val, t: Val) -> Val:
    """offset + atan(t), for |t| <= 1."""
    square = t * t
    # One chain: the terms alternate in sign, so even and odd chains would cancel near 1.
    return unit.fma(t * square, unit.horner(unit.tables["atan"], square), offset + t)
