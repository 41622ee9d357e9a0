"""What each function should give, the points to try it on, and errors in ULP."""

import itertools
import math
from collections.abc import Callable
from typing import NamedTuple

import mpmath
import numpy as np
from scipy import special

MAX_ULP = 3
EXACT_BITS = 120


class Function(NamedTuple):
    ufunc: np.ufunc
    exact: Callable
    # Intervals to cover densely, besides the samples of all magnitudes that every function gets.
    intervals: tuple = ((-1, 1), (-4, 4), (-40, 40))
    # For a negative argument, errors are in units of this where the result is smaller.
    floor: Callable | None = None


EXPONENTS = ((-1.1, 1.1), (-4, 4), (-20, 20), (-155, 130), (-1080, 1030))
LOGARITHMS = ((0.6, 1.5), (0.9, 1.1), (0, 4), (0, 40))
ANGLES = ((-2, 2), (-10, 10), (-1000, 1000), (-7e4, 7e4))
RATIOS = ((-1, 1), (0.45, 0.6), (0.8, 0.86), (0.99, 1))
SLOPES = ((-1, 1), (0.98, 1.02), (-4, 4), (-40, 40))
FUNCTIONS = {
    "exp": Function(np.exp, mpmath.exp, EXPONENTS),
    "exp2": Function(np.exp2, mpmath.exp2, EXPONENTS),
    "expm1": Function(np.expm1, mpmath.expm1, EXPONENTS),
    "sinh": Function(np.sinh, mpmath.sinh, EXPONENTS),
    "cosh": Function(np.cosh, mpmath.cosh, EXPONENTS),
    "tanh": Function(np.tanh, mpmath.tanh, ((-0.6, 0.6), (-3, 3), (-22, 22))),
    "log": Function(np.log, mpmath.log, LOGARITHMS),
    "log2": Function(np.log2, mpmath.log2, LOGARITHMS),
    "log10": Function(np.log10, mpmath.log10, LOGARITHMS),
    "log1p": Function(np.log1p, mpmath.log1p),
    "asinh": Function(np.arcsinh, mpmath.asinh),
    "acosh": Function(np.arccosh, mpmath.acosh, ((1, 1.01), (1, 2), (1, 40))),
    "atanh": Function(np.arctanh, mpmath.atanh, RATIOS),
    "powf": Function(np.power, mpmath.power, LOGARITHMS),
    "remf": Function(np.fmod, lambda x, y: mpmath.sign(x) * mpmath.fmod(abs(x), abs(y))),
    "cbrt": Function(np.cbrt, lambda x: mpmath.sign(x) * mpmath.cbrt(abs(x))),
    "sin": Function(np.sin, mpmath.sin, ANGLES),
    "cos": Function(np.cos, mpmath.cos, ANGLES),
    "tan": Function(np.tan, mpmath.tan, ANGLES),
    "asin": Function(np.arcsin, mpmath.asin, RATIOS),
    "acos": Function(np.arccos, mpmath.acos, RATIOS),
    "atan": Function(np.arctan, mpmath.atan, SLOPES),
    "atan2": Function(np.arctan2, mpmath.atan2, SLOPES),
    "erf": Function(special.erf, mpmath.erf, ((-1.5, 1.5), (-7, 7))),
    "erfc": Function(special.erfc, mpmath.erfc, ((-1, 1), (-6, 6), (0, 28))),
}


def _erfcinv(tail):
    if tail > 1e-9:
        return mpmath.erfinv(1 - tail)
    power = mpmath.log(tail)
    return mpmath.findroot(lambda x: mpmath.log(mpmath.erfc(x)) - power, mpmath.sqrt(-power))


def _ndtri(p):
    return mpmath.sqrt(2) * (-_erfcinv(2 * p) if p < 0.5 else _erfcinv(2 - 2 * p))


GAMMAS = ((-0.6, 0.6), (0.4, 3.6), (1.3, 1.7), (0, 12), (-12, 0), (-185, 172))
PROBABILITIES = ((0, 1), (0, 0.3), (0, 0.002), (0.49, 0.51), (0.998, 1))
DOUBLE_ONLY = {
    "gamma": Function(special.gamma, mpmath.gamma, GAMMAS),
    "lgamma": Function(special.gammaln, lambda x: mpmath.loggamma(x).real, GAMMAS, np.ones_like),
    "digamma": Function(special.psi, mpmath.digamma, GAMMAS, lambda x: 2 + np.log1p(-x)),
    "erfinv": Function(special.erfinv, mpmath.erfinv, (*PROBABILITIES, (-1, 1))),
    "ndtr": Function(special.ndtr, mpmath.ncdf, ((-1.5, 1.5), (-9, 9), (-39, 0))),
    "ndtri": Function(special.ndtri, _ndtri, PROBABILITIES),
}
FUNCTIONS |= DOUBLE_ONLY
CASES = [
    (name, dtype)
    for name in FUNCTIONS
    for dtype in (np.float32, np.float64)
    if dtype == np.float64 or name not in DOUBLE_ONLY
]


def operation_of(name):
    return f"{'ng' if name in DOUBLE_ONLY else 'arith' if name == 'remf' else 'math'}.{name}"


def edges(dtype):
    """Special values, and the neighbours of the points where a result or a method changes."""
    info = np.finfo(dtype)
    limits = [float(x) for x in (info.smallest_subnormal, info.smallest_normal, info.max)]
    exponents = [*map(math.log, limits), *map(math.log2, limits), math.log(limits[2]) + math.log(2)]
    seams = [0.5, 1, 2, 3, math.sqrt(0.5), math.sqrt(2), math.pi / 2, math.pi, 2.0**16, 2.0**36]
    points = np.array([0, *limits, *exponents, *seams, info.eps, 1 / info.eps, np.inf], dtype)
    with np.errstate(over="ignore"):
        near = [np.nextafter(points, dtype(side)) for side in (0, np.inf)]
    points = np.concatenate([points, *near, [dtype(np.nan)]])
    return np.concatenate([points, -points])


def edge_arguments(name, dtype):
    grid = itertools.product(edges(dtype), repeat=FUNCTIONS[name].ufunc.nin)
    return list(np.array(list(grid), dtype).T)


@np.errstate(all="ignore")
def random_arguments(name, dtype, count, rng):
    """About `count` points: any bit pattern, moderate magnitudes, the intervals, and hard cases."""
    function = FUNCTIONS[name]
    share = count // (len(function.intervals) + 3)

    def draw():
        any_bits = np.frombuffer(rng.bytes(share * np.dtype(dtype).itemsize), dtype)
        moderate = rng.choice([-1, 1], share) * np.exp2(rng.uniform(-60, 40, share))
        quarter_turns = np.rint(np.exp2(rng.uniform(0, 36, share))) * (np.pi / 2)
        # The product fills the low bits, which a uniform draw leaves empty near zero.
        dense = [rng.uniform(*ends, share) * (1 - 1e-9) for ends in function.intervals]
        return np.concatenate([any_bits, moderate, quarter_turns, *dense], dtype=dtype)

    x = draw()
    if name == "powf":
        # Results of every size, since the error grows with the result's exponent; then any y.
        wanted = rng.uniform(-1.2, 1.05, len(x)) * np.finfo(dtype).maxexp
        y = np.choose(
            rng.integers(0, 4, len(x)) % 3, [wanted / np.log2(abs(x)), draw()[::-1], wanted // 50]
        )
        return [x, y.astype(dtype)]
    if name == "remf":  # x is at or beside a multiple, where the quotient may round up
        near = (x / np.rint(np.exp2(rng.uniform(0, 56, len(x))))).astype(dtype)
        return [x, np.where(rng.random(len(x)) < 0.5, near, draw())]
    return [x, np.where(rng.random(len(x)) < 0.8, draw(), draw()[::-1])] if name == "atan2" else [x]


@np.errstate(all="ignore")
def by_mpmath(name, arguments):
    """The exact results, as long doubles. NumPy settles zeros, infinities and NaN."""
    function = FUNCTIONS[name]
    wide = [x.astype(np.float64) for x in arguments]
    results = function.ufunc(*wide).astype(np.longdouble)
    is_plain = np.isfinite(results) & np.all([np.isfinite(x) & (x != 0) for x in wide], axis=0)
    # SciPy's erfc, ndtr and gamma are zero where they should be subnormal.
    if name == "erfinv":  # SciPy drops the sign of a zero
        results = np.copysign(results, wide[0])
    reach = {"erfc": 28, "ndtr": 39, "gamma": 190}.get(name)
    is_plain &= results != 0 if reach is None else abs(wide[0]) < reach
    if name in ("gamma", "lgamma"):  # where SciPy's versions differ, or overflow too soon
        is_pole = (wide[0] < 0) & (np.floor(wide[0]) == wide[0])
        results[is_pole] = np.nan if name == "gamma" else np.inf
        is_plain = (is_plain | np.isfinite(wide[0]) & (wide[0] != 0)) & ~is_pole
        is_plain &= (name == "lgamma") | (wide[0] < 172)
        is_plain &= (name == "gamma") | (wide[0] != 1) & (wide[0] != 2)
    with mpmath.workprec(EXACT_BITS):
        for i in np.flatnonzero(is_plain):
            fraction, exponent = mpmath.frexp(function.exact(*(mpmath.mpf(x[i]) for x in wide)))
            high = float(fraction)
            results[i] = np.ldexp(
                np.longdouble(high) + float(fraction - high), max(exponent, -9999)
            )
    return results


def samples(name, dtype, count, seed=0):
    drawn = random_arguments(name, dtype, count, np.random.default_rng(seed))
    return [np.concatenate(pair) for pair in zip(edge_arguments(name, dtype), drawn, strict=True)]


def has_wider_type(name, dtype):
    is_extended = np.finfo(np.longdouble).nmant > np.finfo(np.float64).nmant
    if name in DOUBLE_ONLY:
        return False
    return dtype == np.float32 or (is_extended and "g->g" in " ".join(FUNCTIONS[name].ufunc.types))


@np.errstate(all="ignore")
def by_wider_type(name, arguments):
    wider = np.float64 if arguments[0].dtype == np.float32 else np.longdouble
    return FUNCTIONS[name].ufunc(*(x.astype(wider) for x in arguments))


@np.errstate(all="ignore")
def errors_of(name, arguments, got, exact):
    """`ulp_errors`, but absolute ones near the zeros between the gamma function's poles."""
    floor, x = FUNCTIONS[name].floor, arguments[0]
    errors = ulp_errors(got, exact)
    if floor is None:
        return errors
    absolute = (abs(got - exact) / np.spacing(floor(x))).astype(np.float64)
    return np.where((x < 0) & (abs(exact) < floor(x)), absolute, errors)


@np.errstate(all="ignore")
def ulp_errors(got, exact):
    """Errors in units of the exact result's last place; infinite for a wrong sign, NaN or inf."""
    info, nearest = np.finfo(got.dtype), exact.astype(got.dtype)
    exponent = np.frexp(np.maximum(abs(exact), info.smallest_normal))[1]
    errors = np.ldexp(abs(got - exact), info.nmant + 1 - exponent).astype(np.float64)
    errors = np.where(np.isfinite(nearest), errors, np.where(got == nearest, 0, np.inf))
    errors = np.where((np.signbit(got) == np.signbit(exact)) & ~np.isnan(got), errors, np.inf)
    errors = np.where((exact == 0) & (got != 0), np.inf, errors)
    return np.where(np.isnan(exact) & np.isnan(got), 0, errors)
