"""Derive the math library's polynomials and split constants, and write coefficients.py.

Run `python tools/derive_coefficients.py` after changing a row of `approximations`. It prints
each polynomial's own error, to which the rounding errors of evaluating it are added.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import mpmath as mp

OUTPUT = Path(__file__).parents[1] / "ngjit" / "mathlib" / "coefficients.py"
WORKING_BITS = 256  # the monomial basis is ill-conditioned, and heads cancel near zero
GRID_POINTS = 600
# Later coefficients make up for the rounding of these; past them, rounding no longer shows.
REFITTED_COEFFICIENTS = 3
LEVEL_ENOUGH = 1.002
MAX_EXCHANGES = 40

Function = Callable[[mp.mpf], mp.mpf]


@dataclass(frozen=True)
class Format:
    name: str
    precision: int
    exponent_bits: int

    def pick(self, single, double):
        return single if self.name == "SINGLE" else double


@dataclass(frozen=True)
class Approximation:
    """exact(x) = head(x) + factor(x) * P(variable(x)), for x from `low` to `high`."""

    terms: int
    low: mp.mpf
    high: mp.mpf
    exact: Function
    head: Function = lambda x: 0
    factor: Function = lambda x: 1
    variable: Function = lambda x: x
    # What errors are relative to; by default the power of two that sets the result's ULP.
    magnitude: Function | None = None


def binade(x):
    return mp.ldexp(1, mp.frexp(x)[1] - 1)


def rounded(x, bits, rounding="n"):
    return mp.mpf(x, prec=bits, rounding=rounding)


def split(x, widths, rounding="n"):
    """Numbers of these many bits whose sum is close to x."""
    parts = []
    for width in widths:
        parts.append(rounded(x - sum(parts), width, rounding))
    return parts


def square(x):
    return x * x


def odd_series(terms, high, exact, slope=1, **options):
    """slope * x + x**3 * P(x**2)."""
    return Approximation(
        terms, 0, high, exact, lambda x: slope * x, lambda x: x**3, square, **options
    )


def approximations(form):
    """Polynomials with the fewest terms that keep within 3 ULP, and the limits they assume."""
    pick = form.pick
    slack = mp.mpf("1.0001")  # the quotient of a range reduction is itself rounded
    half_ln2 = slack * mp.ln2 / 2
    log_range = 3 - 2 * mp.sqrt(2)  # (m - 1) / (m + 1) at m = sqrt(2)
    erf_saturates = mp.ceil(8 * mp.erfinv(1 - mp.ldexp(1, -form.precision - 2))) / 8
    erfc_vanishes = (
        mp.ceil(8 * mp.sqrt(mp.ln2 * (2 ** (form.exponent_bits - 1) + form.precision))) / 8
    )
    erfc_pivot = pick(2, 4)  # the argument that maps to the middle of the interval
    trig_slack = pick(mp.mpf("1.004"), slack)  # more in float32, for quotients up to 2**16

    def twice_atanh(s):
        return 2 * mp.atanh(s)

    polynomials = {
        "exp": Approximation(pick(5, 10), -half_ln2, half_ln2, mp.exp, lambda r: 1, lambda r: r),
        "exp2": Approximation(pick(5, 10), -0.5, 0.5, lambda r: 2**r, lambda r: 1, lambda r: r),
        "expm1": Approximation(pick(5, 10), -half_ln2, half_ln2, mp.expm1, lambda r: r, square),
        "tanh": odd_series(pick(2, 6), half_ln2 / 2, mp.tanh),
        "sinh": odd_series(pick(2, 5), half_ln2, mp.sinh),
        "cosh": Approximation(pick(3, 5), 0, half_ln2, mp.cosh, lambda r: 1, square, square),
        # One term fewer is within 3 ULP, but then log(e) is not 1.
        "log": odd_series(pick(3, 7), log_range, twice_atanh, slope=2),
        "log_extended": Approximation(
            pick(3, 7),
            0,
            log_range,
            twice_atanh,
            lambda s: 2 * s + 2 * s**3 / 3,
            lambda s: s**5,
            square,
            twice_atanh,
        ),
        "sin": odd_series(pick(4, 8), trig_slack * mp.pi / 2, mp.sin),
        "cot": Approximation(
            pick(4, 9),
            0,
            trig_slack**2 * mp.pi / 4,
            lambda r: r * mp.cot(r),
            lambda r: 1,
            square,
            square,
        ),
        "asin": odd_series(pick(5, 12), 0.5, mp.asin),
        "atan": odd_series(pick(8, 19), 1, mp.atan),
        "log_erfc": Approximation(
            pick(8, 23),
            0,
            erf_saturates,
            lambda x: mp.log(mp.erfc(x)),
            lambda x: -x,
            lambda x: x,
            # An error shows in erf times erfc; the floor keeps the far end from running wild.
            magnitude=lambda x: binade(mp.erf(x)) / (mp.erfc(x) + mp.ldexp(8, -form.precision)),
        ),
        "erfc": Approximation(
            pick(10, 22),
            0,
            erfc_vanishes,
            lambda x: (1 + 2 * x) * mp.erfc(x) * mp.exp(x * x),
            lambda x: 1,
            lambda x: x / (x + erfc_pivot),
            lambda x: (x - erfc_pivot) / (x + erfc_pivot),
            magnitude=lambda x: 0.5,
        ),
        # Only a first guess, which is then cut to a third of the precision.
        "cbrt": Approximation(pick(2, 5), 1 / mp.sqrt(2), mp.sqrt(2), mp.cbrt),
    }
    limits = {
        "erf_saturates": [erf_saturates],
        "erfc_vanishes": [erfc_vanishes],
        "erfc_pivot": [erfc_pivot],
    }
    return polynomials, limits


def erfcinv_by_exponent(power):
    """The x with erfc(x) = exp(-power)."""
    return mp.findroot(lambda x: mp.log(mp.erfc(x)) + power, mp.sqrt(power))


def special_functions():
    """The polynomials and constants of the functions that exist in float64 only."""
    stirling_starts, erfinv_tail = 8, mp.ldexp(1, -10)
    root = mp.findroot(mp.digamma, 1.5)
    slope, constant = 1 - mp.euler, (mp.log(2 * mp.pi) - 1) / 2
    erfinv_slope, erfinv_middle, erfcinv_middle = mp.sqrt(mp.pi) / 2, 3.125, 4.25
    polynomials = {
        "lgamma": Approximation(
            18,
            -0.5,
            0.5,
            lambda f: mp.loggamma(2 + f),
            lambda f: slope * f,
            square,
            magnitude=lambda f: abs(f) / 8,
        ),
        # In 1 / x. The error is absolute, since it becomes the relative one of gamma.
        "stirling": Approximation(
            6,
            0,
            1 / mp.mpf(stirling_starts),
            lambda t: mp.loggamma(1 / t) + (1 / t - 0.5) * (mp.log(t) + 1) - constant,
            factor=lambda t: t,
            variable=square,
            magnitude=lambda t: 0.5,
        ),
        "sinc": Approximation(8, 0, 0.5, mp.sincpi, lambda r: 1, square, square),
        "cot_pi": Approximation(
            15,
            0,
            0.5,
            lambda r: mp.pi * r * mp.cot(mp.pi * r),
            lambda r: 1,
            square,
            square,
            lambda r: 0.5,
        ),
        "digamma": Approximation(
            21,
            0,
            1,
            lambda t: mp.digamma(1 / t),
            lambda t: mp.log(1 / t - root + 1),
            lambda t: 1 - root * t,
            lambda t: 2 * t - 1,
        ),
        "erfinv": Approximation(
            24,
            0,
            2 * erfinv_middle,
            lambda w: mp.erfinv(a := mp.sqrt(-mp.expm1(-w))) / a,
            lambda w: erfinv_slope,
            lambda w: w,
            lambda w: w - erfinv_middle,
        ),
        # In log(-log(erfc)), as far as the least subnormal number.
        "erfcinv": Approximation(
            20,
            mp.log(-mp.log(erfinv_tail)),
            mp.log(1075 * mp.ln2),
            lambda t: erfcinv_by_exponent(mp.exp(t)),
            lambda t: mp.exp(t / 2),
            lambda t: mp.exp(-t / 2),
            lambda t: t - erfcinv_middle,
        ),
    }
    pairs = {
        "lgamma_slope": slope,
        "stirling_constant": constant,
        "digamma_root": root,
        "erfinv_slope": erfinv_slope,
        "root_half": mp.sqrt(0.5),
    }
    limits = {
        "stirling_starts": [stirling_starts],
        "erfinv_tail": [erfinv_tail],
        "erfinv_middle": [erfinv_middle],
        "erfcinv_middle": [erfcinv_middle],
    }
    return polynomials, limits | {name: split(x, [53, 53]) for name, x in pairs.items()}


def split_constants(form):
    full = form.precision
    short = full - form.exponent_bits  # exact when multiplied by any exponent
    # Without FMA, a part times a quotient below 2**17 must be exact.
    unfused = [full - 17] * 3 + [full]
    # Rounding down makes all parts positive: their multiples then sum to -0.0 or infinity rightly.
    constants = {
        "ln2": split(mp.ln2, [short, full]),
        "log10_2": split(mp.log10(2), [short, full], rounding="d"),
        "log2_e": split(1 / mp.ln2, [full] * 2),
        "log10_e": split(1 / mp.ln10, [full] * 2),
        "two_thirds": split(mp.mpf(2) / 3, [full] * 2),
        "pi": split(mp.pi, [full] * 3, rounding="d"),
    }
    return constants | form.pick({}, {"pi_unfused": split(mp.pi, unfused, rounding="d")})


def horner(coefficients, x):
    total = 0
    for coefficient in reversed(coefficients):
        total = total * x + coefficient
    return total


def remez(points, terms):
    """The polynomial with the least worst weighted error on (x, y, weight) points."""
    reference = [(2 * i + 1) * len(points) // (2 * terms + 2) for i in range(terms + 1)]
    for _ in range(MAX_EXCHANGES):
        chosen = [points[i] for i in reference]
        rows = [
            [x**j for j in range(terms)] + [(-1) ** i / w] for i, (x, _, w) in enumerate(chosen)
        ]
        *coefficients, level = mp.lu_solve(rows, [y for _, y, _ in chosen])
        errors = [(y - horner(coefficients, x)) * w for x, y, w in points]
        worst = max(map(abs, errors))
        if worst <= LEVEL_ENOUGH * abs(level):
            return coefficients
        reference = alternating_peaks(errors, abs(level) / LEVEL_ENOUGH, terms + 1)
    raise ArithmeticError("the Remez exchange did not converge")


def alternating_peaks(errors, floor, count):
    """Where `count` errors above `floor` alternate in sign, the greatest among them."""
    large = [i for i, error in enumerate(errors) if abs(error) >= floor]
    runs = groupby(large, key=lambda i: errors[i] > 0)
    peaks = [max(run, key=lambda i: abs(errors[i])) for _, run in runs]
    while len(peaks) > count:
        peaks.pop(0 if abs(errors[peaks[0]]) < abs(errors[peaks[-1]]) else -1)
    return peaks


def fit(goal, precision):
    """Representable coefficients, lowest power first, and their worst error in ULP."""
    points = []
    for i in range(GRID_POINTS):
        x = goal.low + (goal.high - goal.low) * (1 - mp.cospi((i + 0.5) / mp.mpf(GRID_POINTS))) / 2
        exact = goal.exact(x)
        ulp = mp.ldexp(goal.magnitude(x) if goal.magnitude else binade(exact), 1 - precision)
        points.append(
            (goal.variable(x), (exact - goal.head(x)) / goal.factor(x), abs(goal.factor(x)) / ulp)
        )
    fixed, remainder = [], points
    for _ in range(min(REFITTED_COEFFICIENTS, goal.terms - 1)):
        fixed.append(rounded(remez(remainder, goal.terms - len(fixed))[0], precision))
        remainder = [(x, (y - fixed[-1]) / x, w * abs(x)) for x, y, w in remainder]
    fixed += [rounded(c, precision) for c in remez(remainder, goal.terms - len(fixed))]
    return fixed, max(abs(y - horner(fixed, x)) * w for x, y, w in points)


def table(form):
    polynomials, limits = approximations(form)
    if form.name == "DOUBLE":
        more_polynomials, more_limits = special_functions()
        polynomials, limits = polynomials | more_polynomials, limits | more_limits
    rows = split_constants(form) | limits
    for name, goal in polynomials.items():
        rows[name], error = fit(goal, form.precision)
        print(f"{form.name} {name}: {goal.terms} terms, {float(error):.3g} ULP")
    lines = [f"{form.name}: dict[str, tuple[float, ...]] = {{"]
    for name, numbers in rows.items():
        if len(numbers) == 1:
            lines.append(f'    "{name}": ({float(numbers[0])!r},),')
        else:
            lines += [f'    "{name}": (', *(f"        {float(n)!r}," for n in numbers), "    ),"]
    return "\n".join([*lines, "}"])


def main():
    mp.mp.prec = WORKING_BITS
    header = (
        '"""Written by tools/derive_coefficients.py: do not edit.\n\n'
        'Polynomials start at the lowest power, and split constants at the largest part.\n"""'
    )
    tables = [table(Format("SINGLE", 24, 8)), table(Format("DOUBLE", 53, 11))]
    OUTPUT.write_text("\n\n".join([header, *tables]) + "\n")


if __name__ == "__main__":
    main()
