"""Complex arithmetic and order, as NumPy defines them."""

from __future__ import annotations

from collections.abc import Callable

from ngjit.ir.casts import Complex
from ngjit.ir.scalar import Val, is_nan, select
from ngjit.rules.elementwise.formulas import reals
from ngjit.rules.elementwise.formulas.reals import NAN, copysign, is_infinite


def choose(condition: Val, if_true: Complex, if_false: Complex) -> Complex:
    return Complex(*(select(condition, *pair) for pair in zip(if_true, if_false, strict=True)))


def like(z: Complex, real: float, imag: float = 0.0) -> Complex:
    return Complex(z.real.like(real), z.real.like(imag))


def partwise(function: Callable[..., Val]) -> Callable[..., Complex]:
    return lambda *numbers: Complex(*map(function, *numbers))


def conjugate(z: Complex) -> Complex:
    return Complex(z.real, -z.imag)


def multiply(z: Complex, w: Complex) -> Complex:
    return Complex(z.real * w.real - z.imag * w.imag, z.real * w.imag + z.imag * w.real)


def divide(z: Complex, w: Complex) -> Complex:
    """Smith's method: divide through by the divisor's greater part, so that nothing is squared."""
    is_flat = abs(w.real) >= abs(w.imag)
    greater, lesser = choose(is_flat, w, Complex(w.imag, w.real))
    first, second = choose(is_flat, z, Complex(z.imag, z.real))
    ratio = lesser / greater
    denominator = greater + lesser * ratio
    imag = select(is_flat, second - first * ratio, first * ratio - second)
    quotient = Complex((first + second * ratio) / denominator, imag / denominator)
    return choose(is_zero(w), Complex(z.real / 0.0, z.imag / 0.0), quotient)


def reciprocal(z: Complex) -> Complex:
    is_flat = abs(z.real) >= abs(z.imag)
    greater, lesser = choose(is_flat, z, Complex(z.imag, z.real))
    ratio, one = lesser / greater, z.real.like(1)
    real, imag = choose(is_flat, Complex(one, ratio), Complex(ratio, one))
    denominator = greater + lesser * ratio
    return Complex(real / denominator, -imag / denominator)


def absolute(z: Complex) -> Val:
    return reals.hypot(*z)


def sign(z: Complex) -> Complex:
    length = absolute(z)
    real_is_infinite, imag_is_infinite = map(is_infinite, z)
    unit = Complex(z.real / length, z.imag / length)
    unit = choose(real_is_infinite, Complex(copysign(1, z.real), z.real.like(0)), unit)
    unit = choose(imag_is_infinite, Complex(z.real.like(0), copysign(1, z.imag)), unit)
    unit = choose(real_is_infinite & imag_is_infinite, like(z, NAN, NAN), unit)
    return choose(is_zero(z), like(z, 0), unit)


def is_zero(z: Complex) -> Val:
    return z.real.equals(0) & z.imag.equals(0)


def has_nan(z: Complex) -> Val:
    return is_nan(z.real) | is_nan(z.imag)


def has_infinity(z: Complex) -> Val:
    return is_infinite(z.real) | is_infinite(z.imag)


def is_finite(z: Complex) -> Val:
    return reals.is_finite(z.real) & reals.is_finite(z.imag)


def equal(z: Complex, w: Complex) -> Val:
    return z.real.equals(w.real) & z.imag.equals(w.imag)


def ordering(compare: Callable[[Val, Val], Val]) -> Callable[[Complex, Complex], Val]:
    """By real part, then by imaginary part; false if any part is NaN."""

    def ordered(z: Complex, w: Complex) -> Val:
        by_real = compare(z.real, w.real) & ~(is_nan(z.imag) | is_nan(w.imag))
        return select(z.real.equals(w.real), compare(z.imag, w.imag), by_real)

    return ordered


def lexical(compare: Callable[[Val, Val], Val]) -> Callable[[Complex, Complex], Val]:
    """`ordering`, in which the imaginary parts matter only if the real ones are equal."""
    return lambda z, w: select(
        z.real.equals(w.real), compare(z.imag, w.imag), compare(z.real, w.real)
    )
