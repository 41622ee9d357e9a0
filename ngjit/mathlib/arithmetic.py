"""What the functions share: the float format, FMA or its absence, polynomials, exact errors."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ngjit.ir.scalar import Operand, Val, operation, select
from ngjit.ir.types import FLOAT32, DType
from ngjit.mathlib.coefficients import DOUBLE, SINGLE
from ngjit.target import Target

# From this many terms, even and odd powers make two chains: one more product, half the latency.
TWO_CHAIN_TERMS = 10


class Pair(NamedTuple):
    """The unevaluated sum of a number and a small correction."""

    high: Val
    low: Val


class Rounded(NamedTuple):
    """A whole number as a float, and in the low end of an integer whose other bits are junk."""

    number: Val
    bits: Val


class FloatUnit:
    """The arithmetic of one float type on one CPU."""

    def __init__(self, dtype: DType, target: Target) -> None:
        info = np.finfo(dtype)
        self.dtype = dtype
        self.target = target
        self.has_fma = target.has_fma
        self.width: int = info.bits
        self.mantissa_bits: int = info.nmant
        self.bias: int = info.maxexp - 1
        self.smallest_normal = float(info.smallest_normal)
        self.tables = SINGLE if dtype == FLOAT32 else DOUBLE

    def fma(self, left: Val, right: Operand, addend: Operand) -> Val:
        """left * right + addend, rounded once if the CPU can."""
        return operation("math.fma", left, right, addend) if self.has_fma else left * right + addend

    def polynomial(self, name: str, x: Val) -> Val:
        terms = self.tables[name]
        if len(terms) < TWO_CHAIN_TERMS:
            return self.horner(terms, x)
        square = x * x
        even, odd = self.horner(terms[1::2], square), self.horner(terms[2::2], square)
        # The constant term comes last and alone, so that only one rounding has its magnitude.
        return self.fma(self.fma(odd, x, even), x, terms[0])

    def horner(self, terms: tuple[float, ...], x: Val) -> Val:
        total = x.like(terms[-1])
        for term in reversed(terms[:-1]):
            total = self.fma(total, x, term)
        return total

    def odd_series(self, name: str, x: Val, square: Val) -> Val:
        """x + x**3 * P(x**2). The sign of a zero may be lost."""
        return self.fma(x * square, self.polynomial(name, square), x)

    def round(self, x: Val, factor: float = 1, offset: int = 0) -> Rounded:
        """The whole number nearest to x * factor, with `offset` added to its bits alone.

        The last place of the magic number is 1, so the addition itself rounds.
        """
        magic = 1.5 * 2.0**self.mantissa_bits + offset
        shifted = self.fma(x, factor, magic)
        return Rounded(shifted - magic, bits_of(shifted))

    def power_of_two(self, biased_exponent: Val) -> Val:
        """The float with this exponent field. The shift drops any junk above it."""
        return (biased_exponent << self.mantissa_bits).bitcast(self.dtype)

    def exact_product(self, left: Val, right: Operand) -> Pair:
        product = left * right
        if self.has_fma:
            return Pair(product, self.fma(left, right, -product))
        return Pair(product, product_error(left, right, product))


def leading_bits(x: Val, count: int) -> Val:
    """x cut off after this many significant bits."""
    return (bits_of(x) & -1 << np.finfo(x.dtype).nmant + 1 - count).bitcast(x.dtype)


def _halves(x: Val) -> Pair:
    high = leading_bits(x, (np.finfo(x.dtype).nmant + 1) // 2)
    return Pair(high, x - high)


def product_error(left: Val, right: Operand, product: Val) -> Val:
    """What `left * right` rounded away, on any CPU: without FMA, `math.fma` rounds twice."""
    (a, b), (c, d) = _halves(left), _halves(left.like(right))
    return a * c - product + a * d + b * c + b * d


def exact_sum(larger: Val, smaller: Val) -> Pair:
    """Exact if the first has the greater exponent, or is zero."""
    total = larger + smaller
    return Pair(total, larger - total + smaller)


def two_sum(left: Val, right: Val) -> Pair:
    """Exact whichever is the greater."""
    total = left + right
    part = total - left
    return Pair(total, (left - (total - part)) + (right - part))


def bits_of(x: Val) -> Val:
    return x.bitcast(np.dtype(f"u{x.dtype.itemsize}"))


def signed_bits_of(x: Val) -> Val:
    return x.bitcast(np.dtype(f"i{x.dtype.itemsize}"))


def has_sign_bit(x: Val) -> Val:
    return signed_bits_of(x) < 0


def flip_sign(x: Val, sign_bit: Val) -> Val:
    return (bits_of(x) ^ sign_bit).bitcast(x.dtype)


def times_sign_of(x: Val, model: Val) -> Val:
    """One instruction shorter than copysign, which would first clear the sign of x."""
    return flip_sign(x, bits_of(model) & bits_of(model.like(-0.0)))


def at_most(x: Val, limit: Operand) -> Val:
    """The lesser of the two, or x if either is NaN: this form is one instruction on x86."""
    return select(x > limit, limit, x)


def clamp(x: Val, low: float, high: float) -> Val:
    """x held between two limits; NaN stays NaN."""
    return at_most(select(x < low, low, x), high)


def sqrt(x: Val) -> Val:
    return operation("math.sqrt", x)
