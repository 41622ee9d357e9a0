"""Powers and cube roots."""

from __future__ import annotations

import math

from ngjit.ir.scalar import Val, operation, select
from ngjit.mathlib.arithmetic import FloatUnit, Pair, has_sign_bit, leading_bits, times_sign_of
from ngjit.mathlib.exponential import exp_of_pair
from ngjit.mathlib.logarithm import decompose, is_not_positive_normal, log_as_pair
from ngjit.mathlib.rare import unless_rare

_CUBE_ROOT_SERIES = (1 / 3, -1 / 9, 5 / 81)  # of (cbrt(1 + d) - 1) / d


def power(unit: FloatUnit, x: Val, y: Val) -> Val:
    """exp(y * log(x)). The product's absolute error is the result's relative one, hence pairs."""
    logarithm = log_as_pair(unit, abs(x))
    high, low = unit.exact_product(y, logarithm.high)
    # Beyond this the result is zero or infinite, and the correction may be large or NaN.
    low = select(abs(high) < unit.bias, unit.fma(y, logarithm.low, low), 0)
    magnitude = exp_of_pair(unit, Pair(high, low), lambda pair: pair.high + pair.low)
    is_special = is_not_positive_normal(unit, x) | ~(abs(y) < math.inf)
    return unless_rare(is_special, [magnitude], lambda: [_special_power(x, y, magnitude)])[0]


def _special_power(x: Val, y: Val, magnitude: Val) -> Val:
    """C99's cases for a base that is not positive and an exponent that is not finite."""
    is_whole = _is_whole(y)
    signed = select(has_sign_bit(x) & is_whole & ~_is_whole(y * 0.5), -magnitude, magnitude)
    real = select((x < 0) & (x > -math.inf) & ~is_whole, math.nan, signed)
    return select(y.equals(0) | x.equals(1) | x.equals(-1) & abs(y).equals(math.inf), 1, real)


def _is_whole(x: Val) -> Val:
    return operation("math.floor", x).equals(x)


def cbrt(unit: FloatUnit, x: Val) -> Val:
    """A guess short enough to have an exact cube, corrected by a series."""
    a = abs(x)
    m, e = decompose(unit, a)
    third = unit.round(e, 1 / 3, offset=unit.bias)
    leftover = unit.fma(third.number, -3, e)  # -1, 0 or 1
    below, above = leftover < 0, leftover > 0
    reduced = select(below, m * 0.5, select(above, m + m, m))
    factor = select(below, 1 / math.cbrt(2), select(above, x.like(math.cbrt(2)), 1))
    guess = leading_bits(unit.polynomial("cbrt", m) * factor, (unit.mantissa_bits + 1) // 3)
    cube = guess * guess * guess
    d = (reduced - cube) / cube
    root = unit.fma(guess * d, unit.horner(_CUBE_ROOT_SERIES, d), guess)
    return select(abs(e) < math.inf, times_sign_of(root * unit.power_of_two(third.bits), x), x)
