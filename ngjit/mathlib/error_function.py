"""The error function and its complement."""

from __future__ import annotations

from ngjit.ir.scalar import Val, operation, select
from ngjit.mathlib.arithmetic import FloatUnit, Pair, at_most
from ngjit.mathlib.exponential import exp_of_pair, expm1_of_negative


def erf(unit: FloatUnit, x: Val) -> Val:
    """-expm1(log(erfc(a))). Where erfc is small, a rough logarithm is enough."""
    a = at_most(abs(x), *unit.tables["erf_saturates"])
    logarithm = unit.fma(a, unit.polynomial("log_erfc", a), -a)
    return operation("math.copysign", expm1_of_negative(unit, logarithm), x)


def erfc(unit: FloatUnit, x: Val) -> Val:
    """exp(-a**2) * (1 + excess) / (1 + 2a), where the excess is smooth and stays below 0.3."""
    a = at_most(abs(x), *unit.tables["erfc_vanishes"])
    (pivot,) = unit.tables["erfc_pivot"]
    u = a / (a + pivot)  # maps the whole half line into [0, 1)
    excess = u * unit.polynomial("erfc", unit.fma(u, 2, -1))
    square = unit.exact_product(a, a)
    divisor = unit.fma(a, 2, 1)
    # The divisor's relative rounding error joins the exponent, as does that of the square.
    errors = unit.fma(a, 2, 1 - divisor) / divisor + square.low

    def finish(power: Pair) -> Val:
        return (power.high + unit.fma(power.high + power.low, excess, power.low)) / divisor

    tail = exp_of_pair(unit, Pair(-square.high, -errors), finish)
    return select(x < 0, 2 - tail, tail)
