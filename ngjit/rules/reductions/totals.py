"""Sums, products, extremes and their positions, and counts."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from ngjit.frontend.recording.graph import user_location
from ngjit.frontend.recording.registry import rule
from ngjit.frontend.values.array import TracedArray
from ngjit.frontend.values.operands import as_array
from ngjit.frontend.values.primitives import Value, copy_of, elementwise, viewable
from ngjit.frontend.values.storage import new_array
from ngjit.ir.dates import sort_key, ticks
from ngjit.ir.operations import emit
from ngjit.ir.types import BOOL, FLOAT32, INT64, UINT8, is_date, is_half
from ngjit.rules.common.layout import is_viewable
from ngjit.rules.common.promotion import converted
from ngjit.rules.common.reducing import (
    NO_VALUE,
    give_reduced,
    only_output,
    reduced_axes,
    require_items,
    with_axes_last,
)
from ngjit.rules.elementwise.ufuncs import require_cast
from ngjit.rules.host.calls import call_on_host
from ngjit.rules.reductions.ufunc_reduce import reduce


def _total_rule(ufunc: np.ufunc) -> Callable[..., Value]:
    def total(
        a: Any,
        axis: Any = None,
        dtype: Any = None,
        out: Any = None,
        keepdims: Any = False,
        initial: Any = NO_VALUE,
        where: Any = True,
    ) -> Value:
        return reduce(ufunc, a, axis, dtype, out, keepdims, initial, where)

    return total


def extreme_rule(ufunc: np.ufunc) -> Callable[..., Value]:
    def extreme(
        a: Any,
        axis: Any = None,
        out: Any = None,
        keepdims: Any = False,
        initial: Any = NO_VALUE,
        where: Any = True,
    ) -> Value:
        return reduce(ufunc, a, axis, None, out, keepdims, initial, where)

    return extreme


def _test_rule(ufunc: np.ufunc) -> Callable[..., Value]:
    def test(
        a: Any, axis: Any = None, out: Any = None, keepdims: Any = False, *, where: Any = True
    ) -> Value:
        return reduce(ufunc, a, axis, BOOL, out, keepdims, where=where)

    return test


rule(np.sum, method="sum")(_total_rule(np.add))
rule(np.prod, method="prod")(_total_rule(np.multiply))
rule(np.max, np.amax, method="max")(extreme_rule(np.maximum))
rule(np.min, np.amin, method="min")(extreme_rule(np.minimum))
rule(np.any, method="any")(_test_rule(np.logical_or))
rule(np.all, method="all")(_test_rule(np.logical_and))


@rule(np.argmax, method="argmax")
def argmax(a: Any, axis: Any = None, out: Any = None, *, keepdims: Any = False) -> Value:
    return _position_of_extreme("argmax", as_array(a), axis, out, keepdims)


@rule(np.argmin, method="argmin")
def argmin(a: Any, axis: Any = None, out: Any = None, *, keepdims: Any = False) -> Value:
    return _position_of_extreme("argmin", as_array(a), axis, out, keepdims)


def _position_of_extreme(
    name: str, array: TracedArray, axis: Any, out: Any, keepdims: Any
) -> Value:
    axes = reduced_axes(None if axis is None else operator.index(axis), array.ndim)
    require_items(array.transposed(axes).extents, f"attempt to get {name} of an empty sequence")
    if only_output(out) is not None:
        require_cast(out.dtype, INT64, "safe")
    if not is_viewable(array):
        found = call_on_host(getattr(np, name), array, None if axis is None else axes[0])
        return give_reduced(as_array(found), axes, keepdims, out)
    if array.dtype.kind == "c":
        ufunc = np.maximum if name == "argmax" else np.minimum
        extreme = reduce(ufunc, array, axes, keepdims=True)
        name, array = "argmax", as_array((array == extreme) | np.isnan(array))
    if array.dtype == BOOL and name == "argmin":  # so that one search serves both
        name, array = "argmax", as_array(~array)
    if is_date(array.dtype):  # the first NaT wins
        array = as_array(elementwise(sort_key if name == "argmax" else ticks, array, dtype=INT64))
    if array.dtype == BOOL or is_half(array.dtype):
        array = copy_of(array, UINT8 if array.dtype == BOOL else FLOAT32)
    rows = with_axes_last(viewable(array), axes)
    result = new_array(rows.extents[: rows.ndim - len(axes)], INT64)
    if 0 not in result.extents:
        with user_location():
            views = [each.views()[0].emit() for each in (rows, result)]
            emit(f"ng.{name}", views, unsigned=int(array.dtype.kind == "u"))
    return give_reduced(result, axes, keepdims, out)


@rule(np.ptp)
def ptp(a: Any, axis: Any = None, out: Any = None, keepdims: Any = False) -> Any:
    array = as_array(a)
    lowest = reduce(np.minimum, array, axis, keepdims=keepdims)
    return np.subtract(reduce(np.maximum, array, axis, None, out, keepdims), lowest, out)


@rule(np.count_nonzero)
def count_nonzero(a: Any, axis: Any = None, *, keepdims: Any = False) -> Value:
    count: Any = reduce(np.add, converted(as_array(a), BOOL), axis, INT64, keepdims=keepdims)
    if axis is None and not keepdims and isinstance(np.count_nonzero(0), int):  # before NumPy 2.3
        count = count.item()
    return count  # type: ignore[no-any-return]


@rule(np.trace, method="trace")
def trace(
    a: Any, offset: Any = 0, axis1: Any = 0, axis2: Any = 1, dtype: Any = None, out: Any = None
) -> Value:
    return reduce(np.add, as_array(a).diagonal(offset, axis1, axis2), -1, dtype, out)


@rule(np.linalg.trace)
def trace_of_stack(x: Any, /, *, offset: Any = 0, dtype: Any = None) -> Value:
    return trace(x, offset, -2, -1, dtype)
