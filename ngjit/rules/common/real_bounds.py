"""Interval arithmetic on floats that are computed from integers, as in `0.15 * len(x)`."""

from __future__ import annotations

import itertools
import math
import operator
from typing import Any

from ngjit.ir.operations import producer
from ngjit.ir.scalar import Val
from ngjit.ir.types import FLOAT64
from ngjit.rules.common.promotion import bounds

_UNBOUNDED = (-math.inf, math.inf)
# Each has its extremes at the ends of its operands' intervals, given a divisor that is never 0.
_MONOTONIC: dict[str, Any] = {
    "arith.addf": operator.add,
    "arith.subf": operator.sub,
    "arith.mulf": operator.mul,
    "arith.divf": operator.truediv,
    "arith.negf": operator.neg,
    "math.floor": math.floor,
    "math.ceil": math.ceil,
    "math.trunc": math.trunc,
    "math.roundeven": round,
    "math.sqrt": lambda x: math.sqrt(max(x, 0)),
}


def real_bounds(number: Val, depth: int = 8) -> tuple[float, float]:
    """The least and the greatest that a float can be, if it is not NaN."""
    op = producer(number.value)
    if number.known is not None:
        return number.known, number.known
    if op is None or not depth or number.dtype != FLOAT64:
        return _UNBOUNDED
    if op.name == "arith.sitofp":
        low, high = bounds(Val(op.operands[0]))
        return float(low), float(high)
    if op.name not in _MONOTONIC:
        return _UNBOUNDED
    sides = [real_bounds(Val(each), depth - 1) for each in op.operands]
    has_pole = op.name == "arith.divf" and sides[1][0] <= 0 <= sides[1][1]
    if has_pole or not all(map(math.isfinite, itertools.chain(*sides))):
        return _UNBOUNDED
    corners = [float(_MONOTONIC[op.name](*ends)) for ends in itertools.product(*sides)]
    return min(corners), max(corners)
