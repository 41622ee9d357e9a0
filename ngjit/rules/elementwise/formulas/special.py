"""The formulas of `scipy.special`, where they are more than one operation."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable

import numpy as np

from ngjit.ir.casts import convert_to_real
from ngjit.ir.scalar import Val, is_nan, operation, select
from ngjit.ir.types import FLOAT64
from ngjit.rules.elementwise.formulas import reals


def in_double(name: str) -> Callable[[Val], Val]:
    """One of the dialect's special functions, which exist in float64 only."""

    def formula(x: Val) -> Val:
        return convert_to_real(operation(f"ng.{name}", convert_to_real(x, FLOAT64)), x.dtype)

    return formula


def is_pole(x: Val) -> Val:
    """Of the gamma function: zero, a negative whole number, or minus infinity."""
    return (x <= 0) & reals.floor(x).equals(x)


def _as_installed(name: str, x: Val, result: Val, *cases: tuple[Val, float]) -> Val:
    """Where SciPy has conventions of its own, it is asked about one argument of each kind."""
    for is_like, argument in cases:
        with np.errstate(all="ignore"):
            answer = float(getattr(sys.modules["scipy.special"], name)(argument))
        result = select(is_like, x.like(answer), result)
    return result


def gamma(x: Val) -> Val:
    cases = (is_pole(x) & (x < 0), -1.0), (x.equals(-math.inf), -math.inf)
    return _as_installed("gamma", x, in_double("gamma")(x), *cases)


def gammaln(x: Val) -> Val:
    return _as_installed("gammaln", x, in_double("lgamma")(x), (x.equals(-math.inf), -math.inf))


def erfinv(x: Val) -> Val:
    is_negative_zero = x.equals(0) & reals.signbit(x)
    return _as_installed("erfinv", x, in_double("erfinv")(x), (is_negative_zero, -0.0))


def _zero_or_product(logarithm: Callable[[Val], Val]) -> Callable[[Val, Val], Val]:
    return lambda x, y: select(x.equals(0) & ~is_nan(y), 0, x * logarithm(y))


xlogy, xlog1py = _zero_or_product(reals.log), _zero_or_product(reals.log1p)
