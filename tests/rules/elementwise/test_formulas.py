"""Every row of the table against NumPy, on every dtype for which NumPy has a loop."""

import numpy as np
import pytest
import scipy.special
from edge_values import BFLOAT16, COMPLEXES, FLOATS, INTEGERS, edge_arrays, edge_values
from ml_dtypes import finfo
from oracle import assert_same, check, outcome

from ngjit import ngjit
from ngjit.rules.elementwise.formulas.table import ROWS

# Our 3 ULP and NumPy's own error. All other real results must match bit for bit.
ULPS = 4
APPROXIMATE = {
    *("power", "float_power", "cbrt", "hypot", "exp", "exp2", "expm1", "logaddexp", "logaddexp2"),
    *("log", "log2", "log10", "log1p", "sin", "cos", "tan", "sinh", "cosh", "tanh"),
    *("arcsin", "arccos", "arctan", "arctan2", "arcsinh", "arccosh", "arctanh"),
}
# Between two zeros, NumPy's own vector body and scalar tail choose differently.
EITHER_ZERO = {"fmax", "fmin"}


def has_loop(ufunc, dtype):
    try:
        return ufunc.resolve_dtypes((dtype,) * ufunc.nin + (None,) * ufunc.nout)[0] == dtype
    except TypeError:
        return False


def results(ufuncs, *arrays):
    """(name, ours, NumPy's) for each ufunc, from one compiled function."""

    def apply_all(*arrays):
        return [ufunc(*arrays[: ufunc.nin]) for ufunc in ufuncs]

    compiled = ngjit(apply_all)
    ours, (theirs, error) = compiled(*arrays), outcome(apply_all, arrays)
    assert error is None
    assert not compiled.explain(*arrays).host_calls
    return zip((ufunc.__name__ for ufunc in ufuncs), ours, theirs, strict=True)


def rows_for(dtype, *, without=()):
    return [each for each in ROWS if each.nin < 3 and each not in without and has_loop(each, dtype)]


def test_every_elementwise_ufunc_has_a_row():
    ufuncs = {each for each in vars(np).values() if isinstance(each, np.ufunc)}
    assert {each for each in ufuncs if not each.signature} <= set(ROWS)


@pytest.mark.parametrize("dtype", [np.dtype(bool), *INTEGERS], ids=str)
def test_integer_rows(dtype):
    arrays = edge_arrays(dtype, dtype)
    for name, ours, theirs in results(rows_for(dtype, without=[np.power]), *arrays):
        assert_same(ours, theirs, path=name)


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_real_rows(dtype):
    tiny = float(finfo(dtype).smallest_subnormal)
    arrays = edge_arrays(dtype, dtype)
    for name, ours, theirs in results(rows_for(dtype), *arrays):
        if name.startswith("logaddexp"):
            # A negative argument and a logarithm below 1 cancel, in NumPy too: ULPs count there.
            cancels = (np.maximum(*arrays) < 0) & (abs(theirs) < 0.5)
            assert_same(ours[cancels], theirs[cancels], atol=float(finfo(dtype).eps), path=name)
            ours, theirs = ours[~cancels], theirs[~cancels]
        if name in APPROXIMATE:
            assert_same(ours, theirs, ulps=ULPS, atol=ULPS * tiny, path=name)
        elif name in EITHER_ZERO:
            assert_same(ours + 0, theirs + 0, path=name)
        else:
            assert_same(ours, theirs, path=name)


def assert_close_complex(ours, theirs, name):
    """Close relative to the magnitude; infinities and NaNs in the same parts."""
    assert ours.dtype == theirs.dtype, name
    if theirs.dtype.kind == "b":
        return assert_same(ours, theirs, path=name)
    finite = np.isfinite(theirs)
    assert_same(ours[finite], theirs[finite], ulps=ULPS, atol=1e-300, path=name)
    for part in (np.real, np.imag):  # C99 leaves the sign of some infinities open
        assert_same(abs(part(ours[~finite])), abs(part(theirs[~finite])), ulps=ULPS, path=name)


@pytest.mark.parametrize("dtype", COMPLEXES, ids=str)
def test_complex_rows(dtype):
    ufuncs = rows_for(dtype, without=[np.power, np.float_power])
    for name, ours, theirs in results(ufuncs, *edge_arrays(dtype, dtype)):
        assert_close_complex(ours, theirs, name)


def test_complex_functions_far_from_one():
    parts = np.array([1e-310, 1e-160, 1e-9, 0.6, 0.8, 1 + 1e-9, 30, 709.9, 1e10, 1e160, 1.7e308])
    z = (np.concatenate([parts, -parts])[:, None] + 1j * parts).ravel()
    ufuncs = [np.absolute, np.sqrt, np.exp, np.log, np.sinh, np.tanh, np.arcsin, np.arccos]
    for name, ours, theirs in results([*ufuncs, np.arctanh], z):
        assert_close_complex(ours, theirs, name)


def test_complex_powers():
    def powers(z, w):
        return z**w, z**2, z**3, z**-2, z**0, z**0.5, 2.0**z

    values = edge_values("c16")
    z, w = np.meshgrid(*[values[np.isfinite(values)]] * 2)
    check(powers, z, w, rtol=1e-13)  # the error of exp(w * log(z)) grows with its argument


def test_whole_complex_powers_are_exact():
    check(lambda z, n: z**n, np.array([1 + 2j, -3j, 2 - 1j]), np.array([5, 2, 11]))


@pytest.mark.parametrize("dtype", ["i1", "u1", "i4", "i8", "u8"])
def test_constant_second_operands(dtype):
    def by_constants(a):
        divisors = [0, 1, 2, 7, 64, *([-1, -7] if a.dtype.kind == "i" else [])]
        return (
            [(a // n, a % n, np.fmod(a, n), a << n, a >> n) for n in divisors],
            [a**n for n in (0, 1, 2, 5, 67)],
        )

    check(by_constants, *edge_arrays(dtype))


@pytest.mark.parametrize("dtype", ["i1", "u2", "i8"])
def test_integer_powers_wrap(dtype):
    base, exponent = edge_arrays(dtype, dtype)
    check(lambda a, b: a**b, base, np.maximum(exponent, 0))


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
def test_constant_float_powers(dtype):
    def powers(x):
        exponents = (0, 1, 2, 3, 4, 5, 12, -1, -2, -3, -7, 0.5, -0.5, 1.5, -1.5, 2.5)
        return [x**n for n in exponents], 2**x, np.power(x, 0.5)

    check(powers, *edge_arrays(dtype), ulps=ULPS, atol=float(np.finfo(dtype).smallest_subnormal))


def test_short_powers_and_remainders_are_exact():
    def exact(x):
        return x**2, x**0.5, x**-1, x % 1, x // 2, np.fmod(x, 4), np.maximum(x, 0), np.minimum(0, x)

    check(exact, *edge_arrays("f8"))


def test_half_power_depends_on_who_takes_it():
    def roots(x, p):
        return x**p, x ** np.full(2, 0.5), x[0] ** 0.5, x[1] ** 0.5

    check(roots, np.array([-0.0, -np.inf]), 0.5)


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
def test_ldexp(dtype):
    exponents = [0, 1, -1, 24, -25, 127, -150, 277, 1023, -1022, -1075, 2098, -2099, 2**31 - 1]
    n = np.array([*exponents, -(2**31)])
    check(
        lambda x, n: (np.ldexp(x, n), np.ldexp(x, n.astype("i4"))), edge_values(dtype)[:, None], n
    )


def test_signed_against_unsigned_compares_exactly():
    def compare(a, b):
        return a < b, a <= b, a == b, a != b, b < a, b >= a

    check(compare, *edge_arrays("i8", "u8"))


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_scipy_special_rows(dtype):
    ufuncs = [getattr(scipy.special, name) for name in ("erf", "erfc", "expit", "logit")]
    x = np.concatenate([edge_values(dtype), np.array([0.25, 0.4999, 0.7, 0.999], dtype)])
    for name, ours, theirs in results(ufuncs, x):
        # SciPy's erfc is off by several ULP at 7, and flushes its subnormals.
        assert_same(ours, theirs, ulps=16, atol=float(np.finfo(dtype).tiny), path=name)


def test_16_bit_floats_round_after_each_ufunc():
    for dtype in (np.dtype("f2"), BFLOAT16):
        x = np.linspace(0.1, 9, 67).astype(dtype)
        check(lambda x: (x * x + x) / 3 - x * 0.1, x)


@pytest.mark.parametrize("dtype", ["i2", "u2", "i4", "u4", "i8", "u8"])
def test_division_in_lanes_is_exact_beside_every_multiple(dtype):
    random, limits = np.random.default_rng(0), np.iinfo(dtype)
    a, b = random.integers(limits.min, limits.max, (2, 100_000), dtype, endpoint=True)
    b >>= random.integers(0, limits.bits, len(b), dtype)
    a[:999], a[999:1998], b[::500] = limits.max, limits.min, limits.min
    with np.errstate(all="ignore"):
        multiples = a - np.fmod(a, b)

    def f(a, b):
        return a // b, a % b, np.fmod(a, b), a // b[7], a // 7, a % 1000

    check(f, np.concatenate([a, multiples, multiples - 1, multiples + 1]), np.tile(b, 4))
