"""Rewrite the operations that C has no counterpart for in terms of those that it has.

%at = ng.index %i, %n {failure = 2}   =>   %at = select(%i < 0, %i + %n, %i)
                                           ng.check(unsigned %at < %n) {failure = 2}
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from mlir import ir

from ngjit.ir.dialect import SPECIAL_FUNCTIONS
from ngjit.ir.editing import replace_op, run_stock_passes
from ngjit.ir.operations import emit, integer_attribute, walk
from ngjit.ir.scalar import Val, select
from ngjit.ir.types import UINT64
from ngjit.passes.lower import math
from ngjit.passes.settings import Settings


def simplify(module: ir.Module, settings: Settings) -> None:
    math.expand(module, settings.target, *SPECIAL_FUNCTIONS)
    for op in walk(module.operation, *_EXPANSIONS):
        with ir.InsertionPoint(op), op.location:
            values = _EXPANSIONS[op.name](op, *map(Val, op.operands))
        replace_op(op, [each.value for each in values])
    run_stock_passes(module, "arith-expand", "canonicalize", "cse", "symbol-dce")


def _position(op: ir.Operation, index: Val, extent: Val) -> list[Val]:
    position = select(index < 0, index + extent, index)
    is_inside = position.bitcast(UINT64) < extent.bitcast(UINT64)
    emit("ng.check", [is_inside.value], failure=integer_attribute(op, "failure"))
    return [position]


def _unsigned(number: Val) -> Val:
    return number.bitcast(np.dtype(f"u{number.dtype.itemsize}"))


def _long_product(op: ir.Operation, left: Val, right: Val) -> list[Val]:
    """The low and the high word of a product, from the products of half words."""
    if op.name == "arith.mului_extended":
        left, right = _unsigned(left), _unsigned(right)
    half = 4 * left.dtype.itemsize
    mask = (1 << half) - 1
    left_high, left_low = left >> half, left & mask
    right_high, right_low = right >> half, right & mask
    carry = (_unsigned(left_low * right_low) >> half).bitcast(left.dtype)
    first = left_high * right_low + carry
    second = left_low * right_high + (first & mask)
    return [left * right, left_high * right_high + (first >> half) + (second >> half)]


def _count_ones(op: ir.Operation, number: Val) -> list[Val]:
    """Add neighbouring counts of one bit, then of two, and so on."""
    counts, width, span = _unsigned(number), 8 * number.dtype.itemsize, 1
    while span < width:
        mask = ((1 << width) - 1) // ((1 << span) + 1)
        counts, span = (counts & mask) + (counts >> span & mask), 2 * span
    return [counts]


_EXPANSIONS: dict[str, Callable[..., list[Val]]] = {
    "ng.index": _position,
    "arith.mulsi_extended": _long_product,
    "arith.mului_extended": _long_product,
    "math.ctpop": _count_ones,
}
