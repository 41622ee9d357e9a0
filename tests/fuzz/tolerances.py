"""How far one operation may stray from NumPy on the same operands, and where NumPy is no oracle.

Errors never accumulate: the compiled program hands back each inexact result, and once that has
passed its tolerance, NumPy goes on from those very bits. All else is compared exactly.
"""

from dataclasses import dataclass
from typing import Any

import ml_dtypes
import numpy as np

FUNCTION_ULPS = 3 + 4  # ngjit's promise, and the worst of NumPy's vector routines
COMPLEX_ULPS = 16  # of the modulus: a formula of a few real functions on each side
COMPLEX_PRODUCT_ROUNDINGS = 4


def is_inexact(value):
    return np.asarray(value).dtype.kind in "fcV"  # V is bfloat16


def widened(value):
    array = np.asarray(value)
    return array.astype(np.complex128 if array.dtype.kind == "c" else np.float64)


def magnitude(value):
    """Infinities and NaN count as 1: they decide a result in any order, and add no error."""
    wide = widened(value)
    return np.where(np.isfinite(wide), np.abs(wide), 1.0)


def largest(*values):
    return max(magnitude(value).max(initial=0.0) for value in values)


@dataclass
class Tolerance:
    """`roundings` times the precision times `scale`, which is the result's own size if None."""

    roundings: Any
    scale: Any = None
    computed_as: Any = None  # a value of the dtype that was computed in, if the result is wider
    keeps_zero_sign: bool = False
    whole_terms: bool = False
    divisor: int = 1  # by which the result is smaller than its partial results

    def is_exact(self, expected):
        if not is_inexact(expected):
            return True
        if not self.whole_terms or either_zero(expected):  # BLAS gives -0.0 on some of its paths
            return False
        return np.all(self.scale * self._limits(expected)[0] < 1)

    def violations(self, actual, expected):
        epsilon, tiniest, highest = self._limits(expected)
        actual, expected = widened(actual), widened(expected)
        scale = magnitude(expected) if self.scale is None else self.scale
        allowed = self.roundings * (epsilon * scale + tiniest)
        if expected.dtype.kind == "c":
            # The magnitude of a finite number may overflow, and `allowed` then be NaN.
            agrees = (actual == expected) | (np.abs(actual - expected) <= allowed)
            agrees |= ~np.isfinite(actual) & ~np.isfinite(expected)
        else:
            ours, theirs = (np.clip(each, -highest, highest) for each in (actual, expected))
            agrees = (np.abs(ours - theirs) <= allowed) | (np.isnan(ours) & np.isnan(theirs))
            if self.keeps_zero_sign:
                agrees &= (ours != 0) | (theirs != 0) | (np.signbit(ours) == np.signbit(theirs))
        if self.scale is not None:  # a partial result may overflow in one order and not in another
            agrees |= np.logical_not((scale + allowed) * self.divisor < highest)
        return ~agrees

    def _limits(self, expected):
        values = [each for each in (expected, self.computed_as) if each is not None]
        dtypes = [np.asarray(each).dtype for each in values if is_inexact(each)]
        limits = [ml_dtypes.finfo(dtype.newbyteorder("=").type) for dtype in dtypes]
        return (
            max(float(each.eps) for each in limits),
            max(float(each.smallest_subnormal) for each in limits),
            min(float(each.max) for each in limits),
        )


def rounded(computed_as=None, floor=0.0):
    """An elementwise function. `floor` is the size of the terms, for one that may cancel."""
    is_complex = np.iscomplexobj(computed_as)
    scale = magnitude(computed_as) + floor if is_complex or np.any(floor) else None
    roundings = COMPLEX_ULPS if is_complex else FUNCTION_ULPS
    return Tolerance(roundings, scale, computed_as, keeps_zero_sign=scale is None)


def powered(result, base, exponent):
    """A complex power is exp(exponent * log(base)), whose argument's error is magnified."""
    if not np.iscomplexobj(result):
        return rounded(result)
    growth = magnitude(exponent) * (1 + magnitude(np.log(widened(base) + 0j)))
    return rounded(result, magnitude(result) * growth)


def summed(expression, divides=False):
    """A sum of n products errs by at most n roundings of the sum of their magnitudes.

    `expression(each)` is the operation, with `each` applied to its operands.
    """
    operands = []
    scale = expression(lambda operand: operands.append(operand) or magnitude(operand))
    terms = expression(lambda operand: np.ones(np.shape(operand)))
    if divides:
        terms = max(map(np.size, operands))
    whole_terms = not divides and all(map(_is_whole, operands))
    if whole_terms:  # a factor of zero must not hide a large partial product
        scale = expression(lambda operand: np.maximum(magnitude(operand), 1))
    else:  # a partial product that underflows is then multiplied by the other factors
        underflow = max(_smallest_normal(each) for each in operands)
        scale = widened(scale) + underflow * largest(*operands) * (len(operands) > 2)
    roundings = np.abs(widened(terms)) + COMPLEX_PRODUCT_ROUNDINGS * len(operands)
    # Two of three operands may be combined in their own precision.
    coarsest = max(operands, key=_smallest_normal) if len(operands) > 2 else None
    scale, divisor = np.abs(widened(scale)), terms if divides else 1
    return Tolerance(roundings, scale, coarsest, whole_terms=whole_terms, divisor=divisor)


def multiplied(expression, operand):
    """A product of n factors errs by n roundings, unless some of them overflow or underflow."""
    sizes = magnitude(operand)
    highest = expression(lambda _: np.maximum(sizes, 1))
    lowest = expression(lambda _: np.where(sizes > 0, np.minimum(sizes, 1), 1))
    normal = 16 * _smallest_normal(operand)
    is_safe = (lowest > normal) & (highest < 1 / normal)
    scale = np.where(is_safe, expression(lambda _: sizes), np.inf)
    return Tolerance(COMPLEX_PRODUCT_ROUNDINGS * (sizes.size + 1), scale)


def within(scale, terms=1):
    """A formula whose terms are no larger than `scale`."""
    return Tolerance(COMPLEX_ULPS + 2 * terms, scale)


def either_zero(*operands):
    """Which of 0.0 and -0.0 is the larger depends on NumPy's choice of loop."""
    parts = [part for each in map(widened, operands) for part in (each.real, each.imag)]
    has_negative_zero = any(np.any((part == 0) & np.signbit(part)) for part in parts)
    return Tolerance(0) if has_negative_zero else None


def _smallest_normal(value):
    dtype = np.asarray(value).dtype if is_inexact(value) else np.dtype(float)
    return float(ml_dtypes.finfo(dtype.type).smallest_normal)


def _is_whole(value):
    wide = widened(value)
    return bool(np.all(np.isfinite(wide) & (wide == np.rint(wide))))


# What a step may require of its operands


def no_nan(*values):
    """The sign and the payload of a NaN are unspecified."""
    return not any(np.isnan(widened(value)).any() for value in values)


def finite(*values):
    return all(np.isfinite(widened(value)).all() for value in values)


def moderate(*values):
    """No product of a few of these overflows or underflows."""
    for value in values:
        sizes, lowest = magnitude(value), _smallest_normal(value) ** 0.25
        if np.any((sizes > 0) & (sizes < lowest)) or np.any(sizes > 1 / lowest):
            return False
    return True


def small_whole(*values):
    """Short polynomials of these are exact in float32, however they are rearranged."""
    return all(map(_is_whole, values)) and largest(0, *values) <= 100


def castable(value, dtype):
    """C leaves the conversion of a float to an integer type that cannot hold it undefined."""
    if np.dtype(dtype).kind not in "iu" or not is_inexact(value):
        return True
    real, limits = widened(value).real, np.iinfo(dtype)
    return bool(np.all((real >= limits.min) & (real < limits.max)))


def one_dtype(*values):
    """NumPy's optimised einsum wraps each partial result to the dtype of its own operands."""
    return len({np.asarray(value).dtype for value in values}) == 1


def apart(target, *values):
    """NumPy guards only some of its writes against overlap with what they read."""
    return not any(np.may_share_memory(target, value) for value in values)


def assignable(target, value):
    """NumPy copies a vector that overlaps its target only if they run in opposite directions."""
    if not isinstance(value, np.ndarray) or np.ndim(target) != 1 or apart(target, value):
        return castable(value, target.dtype)
    return (
        target.strides == value.strides[-1:]
        or np.dot(target.strides, value.strides[-1:] or [0]) < 0
    )
