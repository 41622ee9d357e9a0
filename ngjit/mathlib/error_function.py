"""The error function and its complement."""

from __future__ import annotations

from ngjit.ir.scalar import Val, select
from ngjit.mathlib.arithmetic import FloatUnit, Pair, at_most, times_sign_of
from ngjit.mathlib.exponential import exp_in_range, exp_of_pair


def erf(unit: FloatUnit, x: Val) -> Val:
    """An odd series below 1. Above, 1 - erfc, with log(erfc) fitted only as well as 1 needs."""
    a = at_most(abs(x), *unit.tables["erf_saturates"])
    small = unit.fma(a, unit.polynomial("erf", a * a), a)
    large = 1 - exp_in_range(unit, unit.polynomial("erf_tail", abs(a - 1)))
    return times_sign_of(select(a < 1, small, large), x)


def erfc(unit: FloatUnit, x: Val) -> Val:
    """exp(-a**2) * (1 + P(t)) / (1 + 2a), where t maps all a into (-1, 1) and P is below 0.3."""
    a = at_most(abs(x), *unit.tables["erfc_vanishes"])
    (pivot,) = unit.tables["erfc_pivot"]
    square = unit.exact_product(a, a)
    divisor = unit.fma(a, 2, 1)
    # The divisor's relative rounding error joins the exponent, as does that of the square.
    errors = unit.fma(a, 2, 1 - divisor) / divisor + square.low
    # t + 1 is computed with a small relative error, which t near -1 would not otherwise keep.
    t = unit.fma(a / (a + pivot), 2, -1)
    excess = unit.polynomial("erfc", t)

    def finish(power: Pair) -> Val:
        return (power.high + unit.fma(power.high + power.low, excess, power.low)) / divisor

    tail = exp_of_pair(unit, Pair(-square.high, -errors), finish)
    return select(x < 0, 2 - tail, tail)
