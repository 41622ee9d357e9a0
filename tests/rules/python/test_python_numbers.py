"""Operators, builtins and `math` on Python numbers, with Python itself as the oracle."""

import cmath
import itertools
import math
import operator
import platform

import numpy as np
import pytest
from oracle import assert_same, check, outcome

from ngjit import ngjit

INTS = [0, 1, -1, 2, 3, -7, 62, 63, 64, 3037000500, 2**53 + 1, -(2**62) - 513, 2**63 - 1, -(2**63)]
FLOATS = [0.0, -0.0, 0.5, 1.0, -1.0, 2.5, -3.0, 800.0, 2.0**53, 2.0**63, 1e300, 5e-324]
FLOATS += [math.inf, -math.inf, math.nan]
COMPLEXES = [0j, 1 + 0j, 1j, -2.5 + 0.3j, 3 - 4j, 800 + 1j]


def fits(result):
    if isinstance(result, tuple):
        return all(map(fits, result))
    return not isinstance(result, int) or -(2**63) <= result < 2**63


def agree(function, *domains, ulps=0, programs=1):
    """One compilation gives Python's result or exception for every combination of arguments."""
    compiled = ngjit(lambda *arguments: function(*arguments))
    for arguments in itertools.product(*domains):
        expected, expected_error = outcome(function, arguments)
        actual, error = outcome(compiled, arguments)
        wanted = type(expected_error) if fits(expected) else OverflowError
        assert type(error) is wanted, (arguments, error)
        if error is None:
            assert_same(actual, expected, ulps, atol=ulps * 5e-324, path=str(arguments))
    assert compiled.cache_info().misses == programs
    assert not compiled.explain(*arguments).host_calls


def comparisons(a, b):
    return a < b, a <= b, a == b, a != b, a >= b, a > b


ARITHMETIC = [operator.add, operator.sub, operator.mul, operator.truediv, operator.mod, divmod]


@pytest.mark.parametrize("function", [*ARITHMETIC, operator.rshift, math.gcd, math.lcm])
def test_int_operators(function):
    agree(function, INTS, INTS)


@pytest.mark.parametrize("function", [operator.lshift, operator.pow])
def test_growing_int_operators(function):
    agree(function, INTS, [0, 1, 2, 3, 39, 40, 62, 63, 64, 200])


@pytest.mark.parametrize(
    "function",
    [
        *(operator.neg, abs, math.isqrt),
        lambda a: (a // 2, a // 7, a % 8, a % 7, a % -7, a / 3, a / 4, a >> 70, ~a, a & 5),
        lambda a: (a.bit_length(), a.bit_count(), float(a), bool(a), round(a), a.real, a.imag),
        lambda a: (a < 2**70, a == -(2**63), a > 0.5, a <= 2.0**53, math.floor(a)),
        lambda a: a + 5,
        lambda a: 5 - a,
        lambda a: a * -3,
        lambda a: a << 1,
        lambda a: a**2,
        lambda a: a**3,
        lambda a: 1 << a % 100 - 1,
        lambda a: a & 0xFFFF_FFFF_FFFF_FFFF,
        lambda a: a % 2**64,
    ],
)
def test_ints_with_constants(function):
    agree(function, [*INTS, 2**62, 3037000499**2, 3037000499**2 - 1])


@pytest.mark.parametrize("function", ARITHMETIC)
def test_float_operators(function):
    agree(function, FLOATS, FLOATS)


def test_float_power():
    agree(operator.pow, [x for x in FLOATS if not -math.inf < x < 0], FLOATS, ulps=3, programs=2)
    agree(lambda x: (x**2, x**-1), FLOATS, ulps=1)


def test_the_type_of_a_power_follows_the_signs():
    agree(operator.pow, [0, 2, -3], [-2, -1, 0, 3], ulps=3, programs=2)
    for base, exponent in ((2, -1), (2, 3), (-8.0, 0.5), (-8.0, 3.0), (8.0, 0.5)):
        from_data = np.array([base]), np.array([exponent])
        check(lambda a, b: a.item() ** b.item(), *from_data, rtol=1e-15, atol=1e-15)
        check(operator.pow, base, exponent, rtol=1e-15, atol=1e-15)


def test_comparisons_are_exact():
    agree(comparisons, INTS, INTS)
    agree(lambda a, x: (comparisons(a, x), comparisons(x, a)), INTS, FLOATS)
    agree(lambda x: (comparisons(x, 2**53 + 1), comparisons(10**400, x)), FLOATS)


def test_bools_are_ints():
    def operations(p, q):
        return p + q, p & q, p ^ 1, -p, p * 2.5, p < q, max(p, q)

    agree(lambda a, b: operations(a > 0, b > 0), [0, 1], [0, 1])  # a bool argument is a constant


def test_complex_operators():
    agree(
        lambda z, w: (z + w, z * w, z == w, abs(z), z.conjugate(), z.imag),
        COMPLEXES,
        COMPLEXES,
        ulps=2,
    )
    agree(operator.truediv, COMPLEXES, COMPLEXES, ulps=2)
    check(lambda z: z < 1, 1j, raises=TypeError)
    check(lambda x: x << 1, 1.0, raises=TypeError)


def test_arithmetic_on_loop_indices_needs_no_checks():
    def stencil(a):
        for i in range(1, 20):
            if i >= 0:
                a[2 * i + 1] = a[(i - 1) // 2] + a[min(i + 30, 39)] + i / 3

    text = check(stencil, np.arange(40.0)).lower(np.arange(40.0)).ir("traced")
    assert "ng.check" not in text and "_checked" not in text


@pytest.mark.parametrize(
    "name",
    [
        *("sqrt", "exp", "expm1", "log", "log2", "log1p", "sin", "asin", "acosh", "atanh", "cosh"),
        *("floor", "ceil", "trunc"),
    ],
)
def test_math_functions_that_can_raise(name):
    agree(getattr(math, name), FLOATS, ulps=4)


def test_math_functions_that_cannot_raise():
    def exact(x, y):
        tests = math.isnan(x), math.isinf(x), math.isfinite(x), math.isclose(x, y), x.is_integer()
        return tests, math.copysign(x, y), math.modf(x), math.frexp(x), math.radians(x)

    agree(exact, FLOATS, FLOATS)
    agree(lambda x, y: (math.hypot(x, y), math.atan2(x, y), math.erf(x)), FLOATS, FLOATS, ulps=4)


@pytest.mark.parametrize("function", [math.pow, math.fmod, math.log])
def test_math_functions_of_two(function):
    agree(function, FLOATS, FLOATS, ulps=6)


def test_math_takes_numpy_scalars():
    def convert(a, n):
        return math.sqrt(a[1]), math.floor(a[1]), math.gcd(n, 12), math.ldexp(a[1], 3), math.prod(a)

    check(convert, np.array([1.5, 2.25], "f4"), np.uint8(18))
    check(lambda z: math.sqrt(z), 1j, raises=TypeError)


@pytest.mark.parametrize("name", ["exp", "log", "sqrt", "polar"])
def test_cmath(name):
    agree(getattr(cmath, name), COMPLEXES, ulps=4)


def test_cmath_rect():
    agree(cmath.rect, [0.0, 2.5, -1.0], [0.0, 0.5, -3.0, math.inf], ulps=4)


def test_min_and_max_keep_the_first_of_ties_and_nans():
    agree(lambda x, y: (min(x, y), max(x, y), max([x, y, 0.0]), min(x, y, key=abs)), FLOATS, FLOATS)
    agree(lambda a, b: (min(a, b), max(each for each in (a, b, 3))), INTS, INTS)


def test_builtins_over_arrays():
    def summarise(a, n):
        extremes = max(a), min(a), max(a[1:]), min(n), max(n[0], n[1], key=lambda k: -k)
        return extremes, sum(n), sum(n > 1), sum(n[:0]), any(a > 2), all(n), all(k > 0 for k in n)

    check(summarise, np.array([1.0, np.nan, 3.0, -2.0]), np.array([100, 3, 90], "i1"))
    check(lambda a: max(a[a > 5]), np.arange(3.0), raises=ValueError)


@pytest.mark.parametrize("k", [-1, 7, 1000])
def test_mixed_extremes_keep_the_type_of_the_winner(k):
    check(lambda a, k: (max(0, a[0]), min(300, a[0]), min(k, a[0])), np.array([7], "u1"), k)


@pytest.mark.parametrize("function", [int, round])
def test_float_to_int(function):
    agree(function, [*FLOATS, 1.5, -0.7, -(2.0**63)])


@pytest.mark.parametrize("has_fma", [True, False])
def test_round_to_decimals_sees_the_exact_value(has_fma, monkeypatch):
    if not has_fma and platform.machine() == "x86_64":
        monkeypatch.setenv("NGJIT_CPU", "sse")
    values = [*FLOATS, 2.675, 0.125, 0.285, 1.005, -0.001, *np.arange(0.005, 3, 0.01).tolist()]
    agree(lambda x: (round(x, 2), round(x, 0), round(x, 17)), values)
