"""Running totals. They are added up in order, so they have NumPy's very bits."""

from __future__ import annotations

import operator
from contextlib import nullcontext
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from ngjit.frontend.recording.graph import user_location
from ngjit.frontend.recording.registry import rule
from ngjit.frontend.values.array import TracedArray
from ngjit.frontend.values.operands import as_array
from ngjit.frontend.values.primitives import Value, assign, positions
from ngjit.frontend.values.scalar import TracedScalar
from ngjit.frontend.values.shapes import kept_order
from ngjit.frontend.values.storage import new_array
from ngjit.ir.casts import Number, convert, number_constant
from ngjit.ir.control import loop, when
from ngjit.ir.index import index_val, lower_bound, upper_bound
from ngjit.ir.linear import Index, product
from ngjit.rules.common.layout import step_order
from ngjit.rules.common.promotion import converted
from ngjit.rules.common.reducing import (
    fold_dtype,
    fold_number,
    give,
    on_numbers,
    unit_model,
    without_nans,
)
from ngjit.rules.common.subscripts import subarray
from ngjit.rules.shape.reshaping import flat_items

# With fewer items side by side than a vector holds, a total in a register beats whole slices.
MIN_SLICE_ITEMS = 4


def accumulate(
    ufunc: np.ufunc, array: Any, axis: Any = 0, dtype: Any = None, out: Any = None
) -> Value:
    items = as_array(array)
    ufunc.accumulate(unit_model(items), axis, dtype)  # for NumPy's errors
    axis = 0 if axis is None else axis[0] if isinstance(axis, tuple) else axis
    dtype = fold_dtype(ufunc, items, dtype, out)
    result = new_array(items.extents, dtype, kept_order([items], items.ndim))
    _scan_into(result, ufunc, items, normalize_axis_index(operator.index(axis), items.ndim))
    return give(result, out)


def _scan_into(result: TracedArray, ufunc: np.ufunc, items: TracedArray, axis: int) -> None:
    if 0 in items.extents:
        return
    order = kept_order([result], result.ndim)
    inner = order[order.index(axis) + 1 :]
    slice_items = upper_bound(product(items.extents[each] for each in inner))
    if slice_items >= MIN_SLICE_ITEMS:
        scan, outer = _scan_slices, order[: order.index(axis)]
    else:
        scan, outer, inner = _scan_row, tuple(each for each in order if each != axis), ()
    result, items = (array.transposed([*outer, axis, *inner]) for array in (result, items))
    length = items.extents[len(outer)]
    may_be_empty = lower_bound(length) < 1
    unless_empty = when(index_val(length) > 0) if may_be_empty else nullcontext()
    with user_location(), unless_empty, positions(items.extents[: len(outer)]) as at:
        scan(subarray(result, at), ufunc, subarray(items, at))


def _scan_row(result: TracedArray, ufunc: np.ufunc, items: TracedArray) -> None:
    def item(index: Index) -> Number:
        return convert(items.read([index]), result.dtype)

    def step(count: Index, total: Number) -> Number:
        total = convert(on_numbers(ufunc)(total, item(count + 1)), result.dtype)
        result.write([count + 1], total)
        return total

    first = item(0)
    result.write([0], first)
    fold_number(items.extents[0] - 1, first, step)


def _scan_slices(result: TracedArray, ufunc: np.ufunc, items: TracedArray) -> None:
    assign(subarray(result, [0]), subarray(items, [0]))
    with loop(items.extents[0], start=1) as index:
        addend = converted(subarray(items, [index]), result.dtype)
        assign(subarray(result, [index]), ufunc(subarray(result, [index - 1]), addend))


def _register(ufunc: np.ufunc, function: Any, nan_function: Any, standard_name: str) -> None:
    @rule(function, method=function.__name__)
    def running(a: Any, axis: Any = None, dtype: Any = None, out: Any = None) -> Value:
        array = as_array(a)
        array = flat_items(array) if axis is None or not array.ndim else array
        return accumulate(ufunc, array, 0 if axis is None else operator.index(axis), dtype, out)

    @rule(nan_function)
    def running_without_nans(a: Any, axis: Any = None, dtype: Any = None, out: Any = None) -> Value:
        return running(without_nans(as_array(a), ufunc.identity), axis, dtype, out)

    def standard(
        x: Any,
        /,
        *,
        axis: Any = None,
        dtype: Any = None,
        out: Any = None,
        include_initial: Any = False,
    ) -> Value:
        array = as_array(x)
        if axis is None and array.ndim > 1:
            raise ValueError("For arrays which have more than one dimension axis is required.")
        if not include_initial:
            return running(array, axis, dtype, out)
        dtype = fold_dtype(ufunc, array, dtype, out)
        totals = as_array(running(array, axis, dtype))
        axis = normalize_axis_index(0 if axis is None else operator.index(axis), totals.ndim)
        shape = [1 if each == axis else extent for each, extent in enumerate(totals.extents)]
        start = new_array(shape, dtype, step_order(totals))
        assign(start, TracedScalar(number_constant(ufunc.identity, dtype)))
        return give(as_array(np.concatenate([start, totals], axis)), out)

    if hasattr(np, standard_name):  # new in NumPy 2.1
        rule(getattr(np, standard_name))(standard)


_register(np.add, np.cumsum, np.nancumsum, "cumulative_sum")
_register(np.multiply, np.cumprod, np.nancumprod, "cumulative_prod")
