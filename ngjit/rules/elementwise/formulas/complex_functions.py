"""Complex powers, exponentials, logarithms and trigonometry, with C99's branch cuts."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable

import numpy as np

from ngjit.ir.casts import Complex, convert_to_real
from ngjit.ir.scalar import Val, is_nan, operation, select
from ngjit.ir.types import FLOAT64
from ngjit.mathlib.arithmetic import product_error
from ngjit.rules.elementwise.formulas import complexes, reals
from ngjit.rules.elementwise.formulas.complexes import (
    choose,
    conjugate,
    has_infinity,
    is_zero,
    like,
    multiply,
)
from ngjit.rules.elementwise.formulas.reals import (
    INFINITY,
    LN2,
    NAN,
    atan2,
    copysign,
    is_finite,
    is_infinite,
)

# NumPy multiplies out whole powers below this, so small Gaussian integers come out exact.
MAX_MULTIPLIED_EXPONENT = 100
# Past this magnitude, 1 is lost beside a square even in float64, and asymptotic forms are exact.
ASYMPTOTIC = 2.0**30
# Past this, tanh is 1 in float64.
TANH_SATURATES = 22.0


def in_double(function: Callable[..., Complex]) -> Callable[..., Complex]:
    """Long formulas lose a few bits, which complex64 can avoid by working in complex128."""

    @functools.wraps(function)
    def widened(*numbers: Complex) -> Complex:
        return function(*(Complex(*(convert_to_real(x, FLOAT64) for x in z)) for z in numbers))

    return widened


def rotated(function: Callable[[Complex], Complex]) -> Callable[[Complex], Complex]:
    """-i f(iz), which turns an odd hyperbolic function into its circular twin, and back."""

    def twin(z: Complex) -> Complex:
        w = function(Complex(-z.imag, z.real))
        return Complex(w.imag, -w.real)

    return twin


def sqrt(z: Complex) -> Complex:
    scale, inverse = reals.balancing_scale(*z)
    x, y = z.real * scale, z.imag * scale
    greater = reals.sqrt((abs(x) + reals.sqrt(x * x + y * y)) * 0.5) * reals.sqrt(inverse)
    greater = select(has_infinity(z), INFINITY, greater)
    lesser = select(is_zero(z), 0, abs(z.imag) / (2 * greater))
    lesser = select(is_infinite(z.imag), INFINITY, lesser)
    real, imag = choose(z.real < 0, Complex(lesser, greater), Complex(greater, lesser))
    return Complex(real, copysign(imag, z.imag))


def _overflow_threshold(x: Val) -> int:
    return math.floor(math.log(np.finfo(x.dtype).max))


def _excess_growth(x: Val) -> tuple[Val, Val]:
    """x cut down until its exponential is finite, and a factor to apply twice for the rest."""
    limit = _overflow_threshold(x)
    is_large = x > limit
    return select(is_large, limit, x), select(is_large, reals.exp((x - limit) * 0.5), 1)


def exp(z: Complex) -> Complex:
    x, y = z
    kept, rest = _excess_growth(x)
    length = reals.exp(kept)
    real, imag = (length * part * rest * rest for part in (reals.cos(y), reals.sin(y)))
    has_no_angle = is_infinite(x) & ~is_finite(y)
    limit = choose(x > 0, like(z, INFINITY, NAN), like(z, 0))
    return choose(has_no_angle, limit, Complex(real, select(y.equals(0), y, imag)))


@in_double
def exp2(z: Complex) -> Complex:
    return exp(Complex(z.real * LN2, z.imag * LN2))


@in_double
def expm1(z: Complex) -> Complex:
    x, y = z
    half_sine = reals.sin(y * 0.5)
    real = reals.expm1(x) * reals.cos(y) - 2 * half_sine * half_sine
    return Complex(real, reals.exp(x) * reals.sin(y))


def _exact_square(x: Val) -> tuple[Val, Val]:
    square = x * x
    return square, product_error(x, x, square)


def _exact_sum(a: Val, b: Val) -> tuple[Val, Val]:
    total = a + b
    b_kept = total - a
    return total, (a - (total - b_kept)) + (b - b_kept)


def _square_length_minus_one(z: Complex) -> Val:
    """Near the unit circle almost everything cancels, so the rounding errors are carried."""
    (xx, xx_error), (yy, yy_error) = map(_exact_square, z)
    total, total_error = _exact_sum(xx, yy)
    small, small_error = _exact_sum(xx_error, yy_error)
    return total - 1 + total_error + small + small_error


def _log_length(z: Complex) -> Val:
    scale, _ = reals.balancing_scale(*z)
    x, y = z.real * scale, z.imag * scale
    square = x * x + y * y
    is_near_one = scale.equals(1) & (square > 0.5) & (square < 2)
    near = reals.log1p(_square_length_minus_one(z)) * 0.5
    far = reals.log(square) * 0.5 - reals.log(scale)
    return select(has_infinity(z), INFINITY, select(is_near_one, near, far))


def log(z: Complex) -> Complex:
    return Complex(_log_length(z), atan2(z.imag, z.real))


def log_to_base(base: float) -> Callable[[Complex], Complex]:
    return in_double(lambda z: Complex(*(part * (1 / math.log(base)) for part in log(z))))


@in_double
def log1p(z: Complex) -> Complex:
    x, y = z
    real, imag = log(Complex(x + 1, y))
    is_small = (abs(x) < 0.25) & (abs(y) < 0.25)  # where the sum with 1 drops digits that matter
    return Complex(select(is_small, reals.log1p(x * (2 + x) + y * y) * 0.5, real), imag)


def _whole_power(z: Complex, n: int) -> Complex:
    if n < 0:
        return complexes.divide(like(z, 1), _whole_power(z, -n))
    if n < 2:
        return z if n else like(z, 1)
    root = _whole_power(z, n // 2)
    return multiply(multiply(root, root), z) if n % 2 else multiply(root, root)


def _run_time_whole_power(z: Complex, n: Val) -> Complex:
    total, remaining = like(z, 1), abs(n)
    for _ in range(MAX_MULTIPLIED_EXPONENT.bit_length()):
        half = reals.floor(remaining * 0.5)
        total = choose(remaining.differs(half * 2), multiply(total, z), total)
        z, remaining = multiply(z, z), half
    return choose(n < 0, complexes.divide(like(z, 1), total), total)


def power(z: Complex, w: Complex) -> Complex:
    n = w.real.known
    if n is not None and w.imag.known == 0 and abs(n) < MAX_MULTIPLIED_EXPONENT and n % 1 == 0:
        result = _whole_power(z, int(n))
        return result if n >= 0 else choose(is_zero(z), like(z, NAN, NAN), result)
    return _general_power(z, w)


@in_double
def _general_power(z: Complex, w: Complex) -> Complex:
    is_whole = w.imag.equals(0) & w.real.equals(reals.floor(w.real))
    is_short = is_whole & (abs(w.real) < MAX_MULTIPLIED_EXPONENT)
    result = choose(is_short, _run_time_whole_power(z, w.real), exp(multiply(w, log(z))))
    of_zero = choose(w.real > 0, like(z, 0), like(z, NAN, NAN))
    return choose(is_zero(w), like(z, 1), choose(is_zero(z), of_zero, result))


def _hyperbolic_products(x: Val, with_sinh: Val, with_cosh: Val) -> tuple[Val, Val]:
    """sinh(x) and cosh(x) times a factor each, finite wherever the product is."""
    kept, rest = _excess_growth(abs(x))
    odd = copysign(reals.sinh(kept), x) * with_sinh * rest * rest
    even = reals.cosh(kept) * with_cosh * rest * rest
    # A zero factor wins over infinity and NaN.
    odd = select(
        with_sinh.equals(0), copysign(1, x) * with_sinh, select(x.equals(0) & is_nan(odd), 0, odd)
    )
    return odd, select(with_cosh.equals(0), with_cosh, even)


def _infinite_without_angle(z: Complex, otherwise: Complex) -> Complex:
    return choose(is_infinite(z.real) & ~is_finite(z.imag), like(z, INFINITY, NAN), otherwise)


@in_double
def sinh(z: Complex) -> Complex:
    products = _hyperbolic_products(z.real, reals.cos(z.imag), reals.sin(z.imag))
    return _infinite_without_angle(z, Complex(*products))


@in_double
def cosh(z: Complex) -> Complex:
    imag, real = _hyperbolic_products(z.real, reals.sin(z.imag), reals.cos(z.imag))
    return _infinite_without_angle(z, Complex(real, imag))


def cos(z: Complex) -> Complex:
    return cosh(Complex(-z.imag, z.real))


@in_double
def tanh(z: Complex) -> Complex:
    x, y = z
    sine, cosine, growth = reals.sin(y), reals.cos(y), reals.sinh(x)
    denominator = growth * growth + cosine * cosine
    near = Complex(growth * reals.cosh(x) / denominator, sine * cosine / denominator)
    decay = reals.exp(-abs(x))
    far = Complex(copysign(1, x), 4 * sine * cosine * decay * decay)
    real, imag = choose(abs(x) > TANH_SATURATES, far, near)
    real = select(is_infinite(x), far.real, select(x.equals(0), x, select(is_finite(y), real, NAN)))
    return Complex(real, select(y.equals(0), y, select(is_infinite(x), copysign(0, imag), imag)))


def _is_asymptotic(z: Complex) -> Val:
    return (abs(z.real) > ASYMPTOTIC) | (abs(z.imag) > ASYMPTOTIC)


def _inverse_sine_parts(z: Complex) -> tuple[Val, Val, Val]:
    """The real parts of arcsin and arccos, and the imaginary part of arcsin, after Kahan."""
    x, y = z
    below, above = sqrt(Complex(1 - x, -y)), sqrt(Complex(1 + x, y))
    is_far = _is_asymptotic(z)
    adjacent = select(is_far, abs(y), below.real * above.real - below.imag * above.imag)
    height = operation("math.asinh", below.real * above.imag - below.imag * above.real)
    arccos = select(is_far, atan2(abs(y), x), 2 * atan2(below.real, above.real))
    return (
        select(x.equals(0), x, atan2(x, adjacent)),
        select(x.equals(0), math.pi / 2, arccos),
        copysign(select(is_far, _log_length(z) + LN2, height), y),
    )


@in_double
def arcsin(z: Complex) -> Complex:
    real, _, imag = _inverse_sine_parts(z)
    return Complex(real, imag)


@in_double
def arccos(z: Complex) -> Complex:
    _, real, imag = _inverse_sine_parts(z)
    return conjugate(Complex(real, imag))


def arccosh(z: Complex) -> Complex:
    angle, height = arccos(z)
    with np.errstate(all="ignore"):
        if np.isnan(np.arccosh(complex(0, NAN)).imag):  # in older NumPy; newer gives a right angle
            angle = select(is_nan(height), NAN, angle)
    return Complex(abs(height), copysign(angle, -height))


@in_double
def arctanh(z: Complex) -> Complex:
    x, y = abs(z.real), z.imag
    length, gap = reals.hypot(x * 0.5, y * 0.5), reals.hypot(1 - x, y)
    near_pole = (reals.log(reals.hypot(1 + x, y)) - reals.log(gap)) * 0.5
    real = reals.log1p(4 * x / ((1 - x) * (1 - x) + y * y)) * 0.25
    real = select(gap < 1 / ASYMPTOTIC, near_pole, real)
    real = select(_is_asymptotic(z), x * 0.25 / length / length, real)
    real = select(has_infinity(z) | x.equals(0), 0, real)
    imag = atan2(2 * y, 0 - _square_length_minus_one(z)) * 0.5
    shortfall = select(has_infinity(z), 0, abs(y) * 0.25 / length / length)
    imag = select(_is_asymptotic(z) & ~is_nan(y), copysign(math.pi / 2 - shortfall, y), imag)
    return Complex(copysign(real, z.real), select(is_nan(x) & is_finite(y), NAN, imag))
