"""Inline expansions of MLIR's math operations, for float32 and float64 scalars and vectors.

Each is within 3 ULP everywhere, with or without FMA, and a lane's result depends on no other
lane. Arguments are reduced to a short interval by arithmetic alone, with no tables to gather
from, and a minimax polynomial of the lowest sufficient degree does the rest.
"""

from __future__ import annotations

from collections.abc import Callable

from ngjit.ir.scalar import Val
from ngjit.mathlib import (
    error_function,
    exponential,
    gamma,
    logarithm,
    power,
    remainder,
    trigonometric,
)
from ngjit.mathlib.arithmetic import FloatUnit
from ngjit.target import Target


def _expansion(function: Callable[..., Val]) -> Callable[..., Val]:
    def expand(target: Target, *operands: Val) -> Val:
        return function(FloatUnit(operands[0].dtype, target), *operands)

    return expand


# An expansion may hold the scalar form of its own operation, which LLVM makes a libm call.
EXPANSIONS: dict[str, Callable[..., Val]] = {
    "math.exp": _expansion(exponential.exp),
    "math.exp2": _expansion(exponential.exp2),
    "math.expm1": _expansion(exponential.expm1),
    "math.sinh": _expansion(exponential.sinh),
    "math.cosh": _expansion(exponential.cosh),
    "math.tanh": _expansion(exponential.tanh),
    "math.log": _expansion(logarithm.log),
    "math.log2": _expansion(logarithm.log2),
    "math.log10": _expansion(logarithm.log10),
    "math.log1p": _expansion(logarithm.log1p),
    "math.asinh": _expansion(logarithm.asinh),
    "math.acosh": _expansion(logarithm.acosh),
    "math.atanh": _expansion(logarithm.atanh),
    "math.powf": _expansion(power.power),
    "math.cbrt": _expansion(power.cbrt),
    "arith.remf": _expansion(remainder.fmod),
    "math.sin": _expansion(trigonometric.sin),
    "math.cos": _expansion(trigonometric.cos),
    "math.tan": _expansion(trigonometric.tan),
    "math.asin": _expansion(trigonometric.asin),
    "math.acos": _expansion(trigonometric.acos),
    "math.atan": _expansion(trigonometric.atan),
    "math.atan2": _expansion(trigonometric.atan2),
    "math.erf": _expansion(error_function.erf),
    "math.erfc": _expansion(error_function.erfc),
    # In float64 only.
    "ng.gamma": _expansion(gamma.gamma),
    "ng.lgamma": _expansion(gamma.lgamma),
    "ng.digamma": _expansion(gamma.digamma),
    "ng.erfinv": _expansion(error_function.erfinv),
    "ng.ndtr": _expansion(error_function.ndtr),
    "ng.ndtri": _expansion(error_function.ndtri),
}
