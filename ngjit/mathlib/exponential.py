"""Exponentials, and the hyperbolic functions made of them.

All write x as k * ln 2 + r with a whole k, so that exp(x) = 2**k * exp(r) and |r| <= ln(2) / 2.
"""

from __future__ import annotations

import math
from collections.abc import Callable

from ngjit.ir.scalar import Val, select
from ngjit.mathlib.arithmetic import (
    FloatUnit,
    Pair,
    Rounded,
    at_most,
    bits_of,
    clamp,
    exact_sum,
    has_sign_bit,
    times_sign_of,
)
from ngjit.mathlib.rare import unless_rare

LN2 = math.log(2)
_SHORT_LN2 = 11 / 16


def exp(unit: FloatUnit, x: Val) -> Val:
    x = _clamp_exponent(unit, x, LN2)
    k = unit.round(x, 1 / LN2, offset=2 * unit.bias)
    return _scale(unit, _exp_series(unit, "exp", _remainder(unit, x, k)), k, x)


def exp2(unit: FloatUnit, x: Val) -> Val:
    x = _clamp_exponent(unit, x, 1)
    k = unit.round(x, offset=2 * unit.bias)
    return _scale(unit, _exp_series(unit, "exp2", x - k.number), k, x)


def exp_of_pair(unit: FloatUnit, x: Pair, finish: Callable[[Pair], Val]) -> Val:
    """2**k * finish(exp(r)), for |x.low| < 0.3. `finish` gets exp(r) before its last rounding."""
    high = _clamp_exponent(unit, x.high, LN2)
    k = unit.round(high + x.low, 1 / LN2, offset=2 * unit.bias)
    ln2_high, ln2_low = unit.tables["ln2"]
    r_high, r_low = unit.fma(k.number, -ln2_high, high), unit.fma(k.number, -ln2_low, x.low)
    r = r_high + r_low
    head = exact_sum(r.like(1), r_high)
    rest = head.low + _expm1_series(unit, r, r_low)
    return _scale(unit, finish(Pair(head.high, rest)), k, high)


def expm1(unit: FloatUnit, x: Val) -> Val:
    # Half of the result is computed, since 2**k itself overflows just before exp(x) does.
    held = clamp(x, -_negligible_exponent(unit) * LN2, (unit.bias + 1.25) * LN2)
    k = unit.round(held, 1 / LN2, offset=unit.bias - 1)
    r = _remainder(unit, held, k)
    scale = unit.power_of_two(k.bits)
    half = unit.fma(scale, _expm1_series(unit, r, r), scale - 0.5)
    return select(abs(x) < 2.0 ** -_negligible_exponent(unit), x, half + half)


def expm1_of_negative(unit: FloatUnit, x: Val) -> Val:
    """expm1(x) for an x that is not positive, and not so low that exp(x) underflows."""
    k = unit.round(x, 1 / LN2, offset=unit.bias)
    r = unit.fma(k.number, -LN2, x)  # as in tanh, the function flattens faster than the error grows
    scale = unit.power_of_two(k.bits)
    return unit.fma(scale, _expm1_series(unit, r, r), scale - 1)


def tanh(unit: FloatUnit, x: Val) -> Val:
    """The addition formula, with tanh(k * ln(2) / 2) = (2**k - 1) / (2**k + 1)."""
    a = at_most(abs(x), _negligible_exponent(unit) * LN2 / 2)
    k = unit.round(a, 2 / LN2, offset=unit.bias)
    # One part of ln 2 is enough: the error grows as k, and tanh flattens as 2**-k.
    r = unit.fma(k.number, -LN2 / 2, a)
    t = unit.odd_series("tanh", r, r * r)
    scale = unit.power_of_two(k.bits)
    below, above = scale - 1, scale + 1
    return times_sign_of(unit.fma(above, t, below) / unit.fma(below, t, above), x)


def sinh(unit: FloatUnit, x: Val) -> Val:
    return _hyperbolic(unit, x, is_odd=True)


def cosh(unit: FloatUnit, x: Val) -> Val:
    return _hyperbolic(unit, x, is_odd=False)


def _hyperbolic(unit: FloatUnit, x: Val, is_odd: bool) -> Val:
    """The addition formulas, with sinh and cosh of k * ln 2 equal to 2**(k-1) -+ 2**(-k-1)."""
    a = abs(x)
    k = unit.round(a, 1 / LN2, offset=unit.bias - 1)
    r = _remainder(unit, a, k)
    rising, falling = unit.power_of_two(k.bits), unit.power_of_two(2 * unit.bias - 2 - k.bits)
    sinh_k, cosh_k = rising - falling, rising + falling
    same, other = (sinh_k, cosh_k) if is_odd else (cosh_k, sinh_k)
    square = r * r
    even = same * unit.polynomial("cosh", square)
    small = square * unit.fma(other * r, unit.polynomial("sinh", square), even)
    result = unit.fma(other, r, small) + same

    def half_of_exp() -> list[Val]:
        """As exp(a - ln 2), which overflows no sooner than it should. The difference is exact."""
        halved = Pair(a - _SHORT_LN2, a.like(_SHORT_LN2 - LN2))
        return [exp_of_pair(unit, halved, lambda pair: pair.high + pair.low)]

    (result,) = unless_rare(a > (unit.bias - 2) * LN2, [result], half_of_exp)
    return times_sign_of(result, x) if is_odd else result


def _exp_series(unit: FloatUnit, name: str, r: Val) -> Val:
    return unit.fma(unit.polynomial(name, r), r, 1)


def _expm1_series(unit: FloatUnit, r: Val, linear_term: Val) -> Val:
    return unit.fma(r * r, unit.polynomial("expm1", r), linear_term)


def _negligible_exponent(unit: FloatUnit) -> int:
    """2 to minus this power leaves no trace when added to 1."""
    return unit.mantissa_bits + 4


def _remainder(unit: FloatUnit, x: Val, k: Rounded) -> Val:
    high, low = unit.tables["ln2"]
    return unit.fma(k.number, -low, unit.fma(k.number, -high, x))


def _clamp_exponent(unit: FloatUnit, x: Val, doubling: float) -> Val:
    """Hold x between the least k that `_scale` takes and one that is sure to overflow."""
    return clamp(x, -(unit.bias + unit.mantissa_bits + 1) * doubling, (unit.bias + 2) * doubling)


def _scale(unit: FloatUnit, fraction: Val, k: Rounded, x: Val) -> Val:
    """fraction * 2**k, where k was rounded from x with an offset of twice the bias.

    2**k may be out of range, so it is applied as two factors. At the least k the first has an
    exponent field of 0 and is zero: a result that vanishes costs no slow subnormal arithmetic.
    """
    step = 2.0 ** (unit.mantissa_bits + 1)
    second = select(has_sign_bit(x), x.like(1 / step), step)
    first = ((k.bits << unit.mantissa_bits) - bits_of(second)).bitcast(unit.dtype)
    return fraction * first * second
