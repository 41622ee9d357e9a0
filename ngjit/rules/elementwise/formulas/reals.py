"""NumPy's float functions that are not one operation of MLIR's."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable

import numpy as np

from ngjit.ir.casts import convert_to_real
from ngjit.ir.integers import unsigned, width
from ngjit.ir.scalar import (
    Operand,
    Val,
    constant,
    constant_of,
    is_nan,
    maximum,
    minimum,
    operation,
    select,
)
from ngjit.ir.types import FLOAT16, FLOAT32, FLOAT64, INT32, is_half
from ngjit.rules.elementwise.formulas.integers import constant_power, signed

INFINITY, NAN, LN2 = math.inf, math.nan, math.log(2)
# Up to this exponent, a float32 power is quicker as float64 products than as exp and log.
MAX_MULTIPLIED_EXPONENT = 64


def math_operation(name: str) -> Callable[..., Val]:
    return _atan2 if name == "atan2" else functools.partial(operation, f"math.{name}")


def _atan2(y: Val, x: Val) -> Val:
    """MLIR folds two constant zeros to NaN. The angle of ±1 is that of the zero it replaces."""
    return operation("math.atan2", y, select(x.equals(0) & y.equals(0), copysign(x.like(1), x), x))


sqrt, floor, trunc, rint = map(math_operation, ("sqrt", "floor", "trunc", "roundeven"))
exp, expm1, log, log1p = map(math_operation, ("exp", "expm1", "log", "log1p"))
sin, cos, sinh, cosh = map(math_operation, ("sin", "cos", "sinh", "cosh"))
atan2, copysign = map(math_operation, ("atan2", "copysign"))


def widened(x: Val) -> Val:
    """A 16-bit float as the float32 in which it is computed; any other number itself."""
    if not is_half(x.dtype):
        return x
    bits = constant_of(x.value)
    if bits is None:
        return convert_to_real(x, FLOAT32)
    return constant(np.int16(bits).view(x.dtype), FLOAT32)  # so that it stays `known`


def is_infinite(x: Val) -> Val:
    return abs(x).equals(INFINITY)


def is_finite(x: Val) -> Val:
    return abs(x) < INFINITY


def signbit(x: Val) -> Val:
    return signed(x) < 0


def sign(x: Val) -> Val:
    return select(x > 0, 1, select(x < 0, -1, abs(x)))


def heaviside(x: Val, at_zero: Val) -> Val:
    return select(x > 0, 1, select(x < 0, 0, select(x.equals(0), at_zero, x)))


def _is_number(x: Val) -> bool:
    return x.known is not None and not math.isnan(x.known)


def greater_of(a: Val, b: Val) -> Val:
    """NaN wins, and of two zeros the second, as in NumPy on x86."""
    return select(a <= b, b, a) if _is_number(b) else select((a > b) | is_nan(a), a, b)


def lesser_of(a: Val, b: Val) -> Val:
    return select(a >= b, b, a) if _is_number(b) else select((a < b) | is_nan(a), a, b)


@functools.cache
def _numpy_orders_zeros() -> bool:
    return not np.signbit(np.maximum([0.0, -0.0], [-0.0, 0.0])).any()


def with_zeros_ordered(chosen: Val, a: Val, b: Val, is_greater: bool) -> Val:
    """The greater or the lesser of two floats. On arm64, NumPy takes -0.0 to be less than 0.0."""
    if not _numpy_orders_zeros() or a.known or b.known:
        return chosen
    bits = signed(a) & signed(b) if is_greater else signed(a) | signed(b)
    return select(a.equals(b), bits.bitcast(a.dtype), chosen)


def clip_by_scalars(x: Val, low: Val, high: Val) -> Val:
    """With the same limits for all items, NumPy keeps a zero that equals a limit."""
    return lesser_of(high, greater_of(low, x))


def fmod(a: Val, b: Val) -> Val:
    if b.known is not None and b.known >= 1 and math.frexp(b.known)[0] == 0.5:
        return copysign(a - trunc(a / b) * b, a)  # every step is exact for a power of two
    return a % b


def floor_divmod(a: Val, b: Val) -> tuple[Val, Val]:
    """The roundings are those of Python and NumPy, which derive the quotient from `fmod`."""
    remainder = fmod(a, b)
    is_exact = remainder.equals(0)
    rounded_up = ~is_exact & ((b < 0) ^ (remainder < 0))
    nearly_whole = (a - remainder) / b
    nearly_whole = select(rounded_up, nearly_whole - 1, nearly_whole)
    below = floor(nearly_whole)
    quotient = select(nearly_whole - below > 0.5, below + 1, below)
    quotient = select(nearly_whole.equals(0), copysign(0, a / b), quotient)
    return (
        select(b.equals(0), a / b, quotient),
        select(is_exact, copysign(0, b), select(rounded_up, remainder + b, remainder)),
    )


def modf(x: Val) -> tuple[Val, Val]:
    return copysign(select(is_infinite(x), 0, x - trunc(x)), x), trunc(x)


def _half_power(x: Val) -> Val:
    """pow(x, 0.5), which differs from the square root at -0.0 and at minus infinity."""
    return select(x.equals(-INFINITY), INFINITY, sqrt(x) + 0.0)


# None of these rounds more than three times, or overflows before its result does.
_SHORT_POWERS: dict[float | None, Callable[[Val], Val]] = {
    **{n: functools.partial(constant_power, exponent=n) for n in range(5)},
    -1: lambda x: 1 / x,
    -2: lambda x: constant_power(1 / x, 2),
    -3: lambda x: 1 / x / x / x,
    0.5: _half_power,
    -0.5: lambda x: 1 / _half_power(x),
    1.5: lambda x: abs(x) * _half_power(x),
    -1.5: lambda x: 1 / abs(x) / _half_power(x),
    2.5: lambda x: x * x * _half_power(x),
}


def power(base: Val, exponent: Val) -> Val:
    n = exponent.known
    if n in _SHORT_POWERS:
        return _SHORT_POWERS[n](base)
    if base.dtype == FLOAT32 and n is not None and abs(n) <= MAX_MULTIPLIED_EXPONENT and n % 1 == 0:
        product = constant_power(convert_to_real(base, FLOAT64), int(abs(n)))
        return convert_to_real(product if n > 0 else 1 / product, FLOAT32)
    if base.known == 2:
        return operation("math.exp2", exponent)
    return operation("math.powf", base, exponent)


def power_by_scalar(base: Val, exponent: Val) -> Val:
    """With one exponent for all items, NumPy takes 0.5 to mean the square root."""
    if exponent.known is not None:
        return sqrt(base) if exponent.known == 0.5 else power(base, exponent)
    is_root = exponent.equals(0.5)
    result = select(is_root & base.equals(0), base, power(base, exponent))
    return select(is_root & base.equals(-INFINITY), NAN, result)


def balancing_scale(a: Val, b: Val) -> tuple[Val, Val]:
    """A power of four that keeps the greater one's square far inside the range; its inverse."""
    limit = 2.0 ** (50 if a.dtype == FLOAT32 else 400)
    greater = select(abs(a) > abs(b), abs(a), abs(b))
    is_huge, is_tiny = greater > limit, greater < 1 / limit
    up, down = a.like(limit**2), a.like(limit**-2)
    return select(is_huge, down, select(is_tiny, up, 1)), select(
        is_huge, up, select(is_tiny, down, 1)
    )


def hypot(a: Val, b: Val) -> Val:
    scale, inverse = balancing_scale(a, b)
    x, y = a * scale, b * scale
    return select(is_infinite(a) | is_infinite(b), INFINITY, sqrt(x * x + y * y) * inverse)


def logaddexp(a: Val, b: Val) -> Val:
    return select(a.equals(b), a + LN2, greater_of(a, b) + log1p(exp(-abs(a - b))))


def logaddexp2(a: Val, b: Val) -> Val:
    excess = log1p(operation("math.exp2", -abs(a - b))) * (1 / LN2)
    return select(a.equals(b), a + 1, greater_of(a, b) + excess)


def expit(x: Val) -> Val:
    return 1 / (1 + exp(-x))


def logit(p: Val) -> Val:
    """log(p / (1 - p)) as one log1p of a ratio that is not negative, so that nothing cancels."""
    nearer = select(p < 0.5, p, 1 - p)
    is_tiny = nearer < float(np.finfo(p.dtype).eps) ** 2  # the ratio might overflow
    magnitude = select(is_tiny, -log(nearer), log1p((1 - 2 * nearer) / nearer))
    return select(p < 0.5, -magnitude, magnitude)


def clamp(x: Val, low: Operand, high: Operand) -> Val:
    return minimum(maximum(x, low), high)


def ldexp(x: Val, exponent: Val) -> Val:
    """Up to three factors. A step down stops short of the subnormals, so only the last rounds."""
    info = np.finfo(x.dtype)
    highest, lowest = info.maxexp - 1, info.minexp
    n = convert_to_real(clamp(exponent, 3 * lowest, 3 * highest), signed(x).dtype)

    def two_to(k: Val) -> Val:
        return (k + highest << info.nmant).bitcast(x.dtype)

    for _ in range(2):
        step = select(n > highest, highest, select(n < lowest, lowest + info.nmant + 1, n.like(0)))
        x, n = x * two_to(step), n - step
    return x * two_to(clamp(n, lowest, highest))


def frexp(x: Val) -> tuple[Val, Val]:
    info = np.finfo(x.dtype)
    is_subnormal = abs(x) < float(info.smallest_normal)
    bits = unsigned(select(is_subnormal, x * 2.0**info.nmant, x))
    field_mask, field_of_half = (1 << info.nexp) - 1, info.maxexp - 2
    fraction = bits & ~(field_mask << info.nmant) | field_of_half << info.nmant
    exponent = convert_to_real(bits >> info.nmant & field_mask, INT32) - field_of_half
    exponent = select(is_subnormal, exponent - info.nmant, exponent)
    is_ordinary = is_finite(x) & x.differs(0)
    return select(is_ordinary, fraction.bitcast(x.dtype), x), select(is_ordinary, exponent, 0)


def nextafter(start: Val, goal: Val) -> Val:
    """Floats of one sign are ordered as their bits are. This takes 16-bit floats as they are."""
    x, y, bits = widened(start), widened(goal), signed(start)
    moved = select((x < y) ^ (x < 0), bits + 1, bits - 1)
    least = signed(goal) & 1 << width(bits) - 1 | 1
    result = select(x.equals(0), least, moved).bitcast(start.dtype)
    # Of two float16 zeros, NumPy before 2.5 keeps the first.
    keeps_start = start.dtype == FLOAT16 and not np.signbit(np.nextafter(0.0, -0.0, dtype="f2"))
    result = select(x.equals(y), start if keeps_start else goal, result)
    return select(is_nan(x) | is_nan(y), NAN, result)


def spacing(start: Val) -> Val:
    """The step away from zero; for float16, NumPy gives the step upward."""
    x = widened(start)
    goal = start.like(INFINITY)
    if start.dtype != FLOAT16:
        goal = select(signbit(start) if is_half(start.dtype) else x < 0, -INFINITY, goal)
    return select(is_infinite(x), NAN, widened(nextafter(start, goal)) - x)
