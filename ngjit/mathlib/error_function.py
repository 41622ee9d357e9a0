"""The error function, its complement, the normal distribution function, and their inverses."""

from __future__ import annotations

import math

from ngjit.ir.scalar import Val, operation, select
from ngjit.mathlib.arithmetic import FloatUnit, Pair, at_most, sqrt
from ngjit.mathlib.exponential import exp_of_pair, expm1_of_negative
from ngjit.mathlib.logarithm import log
from ngjit.mathlib.rare import unless_rare


def erf(unit: FloatUnit, x: Val) -> Val:
    """-expm1(log(erfc(a))). Where erfc is small, a rough logarithm is enough."""
    a = at_most(abs(x), *unit.tables["erf_saturates"])
    logarithm = unit.fma(a, unit.polynomial("log_erfc", a), -a)
    return operation("math.copysign", expm1_of_negative(unit, logarithm), x)


def erfc(unit: FloatUnit, x: Val) -> Val:
    a = at_most(abs(x), *unit.tables["erfc_vanishes"])
    tail = _erfc_of_positive(unit, a, unit.exact_product(a, a))
    return select(x < 0, 2 - tail, tail)


def _erfc_of_positive(
    unit: FloatUnit, a: Val, square: Pair, a_low: Val | None = None, scale: float = 1
) -> Val:
    """exp(-a**2) * (1 + excess) / (1 + 2a), where the excess is smooth and stays below 0.3."""
    (pivot,) = unit.tables["erfc_pivot"]
    u = a / (a + pivot)  # maps the whole half line into [0, 1)
    excess = u * unit.polynomial("erfc", unit.fma(u, 2, -1))
    divisor = unit.fma(a, 2, 1)
    # The divisor's relative rounding error joins the exponent, as does that of the square.
    lost = unit.fma(a, 2, 1 - divisor)
    errors = (lost if a_low is None else unit.fma(a_low, 2, lost)) / divisor + square.low

    def finish(power: Pair) -> Val:
        total = power.high + unit.fma(power.high + power.low, excess, power.low)
        return total / (divisor if scale == 1 else divisor / scale)

    return exp_of_pair(unit, Pair(-square.high, -errors), finish)


def ndtr(unit: FloatUnit, x: Val) -> Val:
    """erfc(-x / sqrt(2)) / 2, whose exponent comes from x itself, before any rounding."""
    (vanishes,), (root, root_low) = unit.tables["erfc_vanishes"], unit.tables["root_half"]
    b = at_most(abs(x), vanishes / root)
    a, square = unit.exact_product(b, root), unit.exact_product(b, b * 0.5)
    tail = _erfc_of_positive(unit, a.high, square, unit.fma(b, root_low, a.low), 0.5)
    return select(x > 0, 1 - tail, tail)


def erfinv(unit: FloatUnit, x: Val) -> Val:
    high, low = _inverse(unit, abs(x), 1 - abs(x))
    return operation("math.copysign", high + low, x)


def ndtri(unit: FloatUnit, p: Val) -> Val:
    tail = 2 * select(p < 0.5, p, 1 - p)
    high, low = _inverse(unit, 1 - tail, tail)
    root, root_low = unit.tables["root_half"]
    magnitude = 2 * unit.fma(high, root, unit.fma(low, root, high * root_low))
    magnitude = select(tail.equals(0), math.inf, magnitude)
    return select(p < 0.5, -magnitude, magnitude)


def _inverse(unit: FloatUnit, a: Val, tail: Val) -> Pair:
    """The number whose erf is a, and whose erfc is `tail`, which is exact where it is small.

    Divided by a, that is a smooth function of w = -log(1 - a**2), up to the far tail.
    """
    (middle,), (least,) = unit.tables["erfinv_middle"], unit.tables["erfinv_tail"]
    w = -log(unit, tail * (2 - tail))
    slope, slope_low = unit.tables["erfinv_slope"]
    first = unit.exact_product(a, slope)
    rest = unit.fma(w, unit.polynomial("erfinv", w - middle), slope_low)
    usual = Pair(first.high, unit.fma(a, rest, first.low))

    def far() -> list[Val]:
        power = -log(unit, tail)
        root = sqrt(power)
        place = log(unit, power) - unit.tables["erfcinv_middle"][0]
        low = unit.polynomial("erfcinv", place) / root
        return [root, select(tail > 0, low, 0)]

    return Pair(*unless_rare(~(tail > least), usual, far))
