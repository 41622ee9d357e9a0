"""The gamma function, its logarithm and its logarithmic derivative, in float64."""

from __future__ import annotations

import math

from ngjit.ir.scalar import Val, operation, select
from ngjit.mathlib.arithmetic import FloatUnit, Pair, at_most, exact_sum, has_sign_bit, two_sum
from ngjit.mathlib.exponential import exp_of_pair
from ngjit.mathlib.logarithm import log_as_pair
from ngjit.mathlib.rare import unless_rare


def _nearest_whole(x: Val) -> Val:
    return operation("math.roundeven", x)


def _times(unit: FloatUnit, pair: Pair, factor: Val) -> Pair:
    high, low = unit.exact_product(pair.high, factor)
    return Pair(high, unit.fma(pair.low, factor, low))


def _chosen(condition: Val, if_true: Pair, if_false: Pair) -> Pair:
    return Pair(*(select(condition, *parts) for parts in zip(if_true, if_false, strict=True)))


def _log_of_pair(unit: FloatUnit, x: Pair) -> Pair:
    high, low = log_as_pair(unit, abs(x.high))
    return Pair(high, low + x.low / x.high)


def _log_gamma_above_half(unit: FloatUnit, x: Val) -> Pair:
    """For x > -1/2. Both of the forms take one logarithm, so the lanes share it.

    A large x has Stirling's series. Any other is 2 + f, with |f| <= 1/2, and some steps of 1.
    """
    (limit,) = unit.tables["stirling_starts"]
    is_large, small = x >= limit, at_most(x, limit)
    whole = operation("math.floor", small + 0.5)
    f, zero = small - whole, x.like(0)
    steps = Pair(select(whole > 2, small - 1, select(whole < 2, small, 1)), zero)
    for step in range(2, int(limit) - 1):
        steps = _times(unit, steps, select(whole > step + 1, small - step, 1))
    square = unit.exact_product(f, f)
    both = exact_sum(f, square.high)
    steps = _chosen(whole < 1, Pair(both.high, both.low + square.low), steps)
    slope, slope_low = unit.tables["lgamma_slope"]
    first = unit.exact_product(f, slope)
    rest = unit.fma(square.high, unit.polynomial("lgamma", f), unit.fma(f, slope_low, first.low))

    inverse = 1 / x
    constant, constant_low = unit.tables["stirling_constant"]
    series = unit.fma(inverse, unit.polynomial("stirling", inverse * inverse), constant_low)
    addend = _chosen(is_large, Pair(x.like(constant), series), Pair(first.high, rest))

    high, low = _log_of_pair(unit, _chosen(is_large, Pair(x, zero), steps))
    factor = select(is_large, x - 0.5, select(whole < 2, x.like(-1), 1))
    product = _times(unit, Pair(select(is_large, high - 1, high), low), factor)
    total = two_sum(product.high, addend.high)
    total = two_sum(total.high, total.low + product.low + addend.low)
    is_finite = abs(product.high) < math.inf
    return _chosen(is_finite, total, Pair(select(x > limit, math.inf, abs(product.high)), zero))


def _log_gamma(unit: FloatUnit, x: Val) -> Pair:
    """Of the magnitude. Further left, gamma(x) * gamma(-x) = -pi / (x * sin(pi * x))."""
    is_reflected = x <= -0.5
    direct = _log_gamma_above_half(unit, select(is_reflected, -x, x))

    def reflected() -> list[Val]:
        r = x - _nearest_whole(x)
        square = r * r
        sinc = exact_sum(x.like(1), square * unit.polynomial("sinc", square))
        high, low = _log_of_pair(unit, _times(unit, _times(unit, sinc, r), x))
        total = two_sum(-high, -direct.high)
        total = two_sum(total.high, total.low - low - direct.low)
        return list(_chosen(abs(r) > 0, total, Pair(x.like(math.inf), x.like(0))))

    return Pair(*unless_rare(is_reflected, direct, reflected))


def lgamma(unit: FloatUnit, x: Val) -> Val:
    return _log_gamma(unit, x).high


def gamma(unit: FloatUnit, x: Val) -> Val:
    high, low = _log_gamma(unit, x)
    low = select(abs(high) < unit.bias, low, 0)  # beyond this, the result is zero or infinite
    magnitude = exp_of_pair(unit, Pair(high, low), lambda pair: pair.high + pair.low)

    def left_of_zero() -> list[Val]:
        half = operation("math.floor", x) * 0.5
        signed = select(_nearest_whole(half).equals(half) & (x < 0), magnitude, -magnitude)
        return [select(_nearest_whole(x).equals(x) & (x < 0), math.nan, signed)]

    return unless_rare(has_sign_bit(x), [magnitude], left_of_zero)[0]


def digamma(unit: FloatUnit, x: Val) -> Val:
    """From 1 on, the logarithm of 1 + (x - root) and a small rest. Below, one step further.

    Further left, digamma(x) = digamma(1 - x) - pi * cot(pi * x).
    """
    root, root_low = unit.tables["digamma_root"]
    a, is_reflected = abs(x), x < 0
    is_shifted = x < 1
    start = select(is_shifted, x.like(root - 1), root)
    distance = a - start - root_low
    base = two_sum(a, 1 - start)
    high, low = _log_of_pair(unit, Pair(base.high, base.low - root_low))
    inverse = 1 / select(is_shifted, a + 1, a)
    rest = distance * inverse * unit.polynomial("digamma", unit.fma(inverse, 2, -1))

    def pole() -> list[Val]:
        r = x - _nearest_whole(x)
        cotangent = unit.fma(r, unit.polynomial("cot_pi", r * r), 1 / r)
        return [select(r.equals(0), math.nan, cotangent)]

    (nearest,) = unless_rare(is_reflected, [select(is_shifted, 1 / x, 0)], pole)
    total = two_sum(high, -nearest)
    is_finite = abs(total.high) < math.inf
    return select(is_finite, total.high + (total.low + (low + rest)), total.high)
