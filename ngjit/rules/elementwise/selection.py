"""Choosing between values item by item: `where`, `select`, `clip` and `nan_to_num`."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np

from ngjit.frontend.recording.registry import apply_rule, rule
from ngjit.frontend.values.array import TracedArray
from ngjit.frontend.values.operands import as_array, as_value
from ngjit.frontend.values.primitives import Order, Value, assign, elementwise
from ngjit.ir.casts import Number, convert, convert_to_real, from_parts, parts, select_number
from ngjit.ir.scalar import Val, is_nan
from ngjit.ir.scalar import select as select_val
from ngjit.ir.types import BOOL, DType, real_dtype
from ngjit.quiet import accepts
from ngjit.rules.common.promotion import adopt, as_operand, cast, promoted, rank, weak_type
from ngjit.rules.elementwise.formulas import reals
from ngjit.rules.elementwise.formulas.table import CLIP, ROWS
from ngjit.rules.elementwise.ufuncs import call_row, call_ufunc

_ABSENT: Any = object()


def _chosen(condition: Any, if_true: Any, if_false: Any, dtype: DType, order: Order) -> Value:
    def body(holds: Number, first: Number, second: Number) -> Number:
        sides = (convert(side, dtype) for side in (first, second))
        return select_number(convert_to_real(holds, BOOL), *sides)

    sides = [as_value(x) if rank(x) else cast(x, dtype) for x in (if_true, if_false)]
    return elementwise(body, as_value(condition), *sides, dtype=dtype, order=order)


@rule(np.where)
def where(condition: Any, /, *choices: Any) -> Any:
    if not choices:
        return apply_rule(np.nonzero, condition)
    if len(choices) != 2:
        raise ValueError("either both or neither of x and y should be given")
    x, y = map(as_operand, choices)
    dtype = promoted(x, y)
    if not accepts(np.where, True, np.uint8(0), -1):  # NumPy before 2.5 wraps it around
        x, y = (adopt(each, dtype) if weak_type(each) is int else each for each in (x, y))
    return as_array(_chosen(condition, x, y, dtype, None))


@rule(np.select)
def select(condlist: Sequence[Any], choicelist: Sequence[Any], default: Any = 0) -> TracedArray:
    if len(condlist) != len(choicelist):
        raise ValueError("list of cases must be same length as list of conditions")
    if not len(condlist):
        raise ValueError("select with an empty condition list is not possible")
    conditions, choices = list(map(as_value, condlist)), list(map(as_operand, choicelist))
    for position, condition in enumerate(conditions):
        if condition.dtype != BOOL:
            raise TypeError(f"invalid entry {position} in condlist: should be boolean ndarray")
    result = as_operand(default)
    dtype = promoted(*choices, result)
    for condition, choice in zip(conditions[::-1], choices[::-1], strict=True):
        c_order = range(max(map(rank, (condition, choice, result))))
        result = _chosen(condition, choice, result, dtype, c_order)
    return as_array(result)


@rule(np.clip)
def clip(
    a: Any, a_min: Any = _ABSENT, a_max: Any = _ABSENT, out: Any = None, **keywords: Any
) -> Any:
    if a_min is _ABSENT and a_max is _ABSENT:
        return _clip_method(a, out=out, **keywords)
    if a_min is _ABSENT or a_max is _ABSENT:
        raise TypeError("clip() needs both 'a_min' and 'a_max', or neither")
    if "min" in keywords or "max" in keywords:
        raise ValueError("`min` and `max` cannot be given beside `a_min` and `a_max`")
    return _clip_method(a, a_min, a_max, out, **keywords)


@rule(method="clip")
def _clip_method(a: Any, min: Any = None, max: Any = None, out: Any = None, **keywords: Any) -> Any:
    a = as_value(a)
    a, (low, high) = cast(a, a.dtype), _reachable_limits(a.dtype, min, max)
    if low is None and high is None:
        return call_ufunc(np.positive, a, out=out, **keywords)
    if low is None or high is None:
        ufunc, limit = (np.minimum, high) if low is None else (np.maximum, low)
        return call_ufunc(ufunc, a, limit, out=out, **keywords)
    row, low, high = ROWS[CLIP], as_operand(low), as_operand(high)
    keeps_zeros = np.signbit(np.clip([-0.0], 0.0, 1.0))[0]  # NumPy 2.0 has no loop for scalars
    if keeps_zeros and not rank(low) and not rank(high):
        row = dataclasses.replace(row, real=reals.clip_by_scalars)
    return call_row(CLIP, row, (a, low, high), out=out, **keywords)


def _reachable_limits(dtype: DType, low: Any, high: Any) -> tuple[Any, Any]:
    """A Python int that no item could pass is no error, though it does not fit the dtype."""
    if not accepts(np.clip, np.zeros(1, np.uint8), -1, 256):  # in NumPy 2.0 it is one
        return low, high
    if dtype.kind in "iu" and weak_type(low) is int:
        low = apply_rule(max, low, int(np.iinfo(dtype).min))
    if dtype.kind in "iu" and weak_type(high) is int:
        high = apply_rule(min, high, int(np.iinfo(dtype).max))
    return low, high


@rule(np.nan_to_num)
def nan_to_num(
    x: Any, copy: Any = True, nan: Any = 0.0, posinf: Any = None, neginf: Any = None
) -> Any:
    x = apply_rule(np.array, x, copy=copy)
    if not np.issubdtype(x.dtype, np.inexact):
        return x if x.ndim else x[()]
    dtype, limits = real_dtype(x.item_dtype), np.finfo(x.dtype)
    given = (
        nan,
        limits.max if posinf is None else posinf,
        limits.min if neginf is None else neginf,
    )

    def replaced(part: Val, for_nan: Val, for_highest: Val, for_lowest: Val) -> Val:
        wide = reals.widened(part)
        part = select_val(wide.equals(reals.INFINITY), for_highest, part)
        part = select_val(wide.equals(-reals.INFINITY), for_lowest, part)
        return select_val(is_nan(wide), for_nan, part)

    def body(item: Number, *replacements: Val) -> Number:
        return from_parts([replaced(part, *replacements) for part in parts(item)])

    assign(x, elementwise(body, x, *(adopt(each, dtype) for each in given), dtype=x.item_dtype))
    return x if x.ndim else x[()]
