"""C's `fmod`, whose result is exact."""

from __future__ import annotations

import math

from ngjit.ir.scalar import Val, operation, select
from ngjit.mathlib.arithmetic import FloatUnit, times_sign_of
from ngjit.mathlib.rare import libm_where


def fmod(unit: FloatUnit, x: Val, y: Val) -> Val:
    """Rounding can make the quotient one too large. The remainder is then negative, but exact."""
    if not unit.has_fma:
        return x % y
    a, b = abs(x), abs(y)
    quotient = operation("math.trunc", a / b)
    rest = unit.fma(-quotient, b, a)
    usual = times_sign_of(abs(select(rest < 0, rest + b, rest)), x)
    is_rare = ~((quotient < 2.0**unit.mantissa_bits) & (b < math.inf))
    return libm_where(unit.target, is_rare, usual, "arith.remf", x, y)
