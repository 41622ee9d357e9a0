"""Means, variances and weighted averages."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from ngjit.frontend.recording.registry import rule
from ngjit.frontend.values.array import TracedArray
from ngjit.frontend.values.operands import as_array, as_value
from ngjit.frontend.values.primitives import Value
from ngjit.frontend.values.shapes import require_equal
from ngjit.ir.types import COMPLEX64, FLOAT16, FLOAT32, FLOAT64, INT64, is_date
from ngjit.rules.common.promotion import cast
from ngjit.rules.common.reducing import NO_VALUE, give, other_axes, require, selects_all
from ngjit.rules.reductions.ufunc_reduce import reduce, selection_mask
from ngjit.rules.shape.views import expand_dims


def item_count(array: TracedArray, axis: Any, keepdims: Any, where: Any) -> Any:
    """How many items each total has: a Python int, unless `where` makes them differ."""
    if selects_all(where):
        axes = normalize_axis_tuple(range(array.ndim) if axis is None else axis, array.ndim)
        return array.transposed(axes).size
    return reduce(np.add, selection_mask(where, array), axis, INT64, keepdims=keepdims)


def per_item(total: Value, count: Any) -> Value:
    """`total / count`, in the dtype of `total`."""
    if is_date(total.dtype):
        return as_value(np.true_divide(total, count))
    is_single = total.dtype in (FLOAT32, COMPLEX64)  # which holds any count closely enough
    dtype = total.dtype if is_single else np.promote_types(total.dtype, FLOAT64)
    return cast(np.true_divide(total, count, dtype=dtype), total.dtype)


def squared_magnitude(value: Any) -> Any:
    if value.dtype.kind == "c":
        return value.real * value.real + value.imag * value.imag
    return value * value


def _mean_dtype(array: TracedArray, dtype: Any) -> Any:
    return FLOAT64 if dtype is None and array.dtype.kind in "biu" else dtype


@rule(np.mean, method="mean")
def mean(
    a: Any,
    axis: Any = None,
    dtype: Any = None,
    out: Any = None,
    keepdims: Any = False,
    *,
    where: Any = True,
) -> Value:
    array = as_array(a)
    is_widened = dtype is None and array.item_dtype == FLOAT16
    dtype = FLOAT32 if is_widened else _mean_dtype(array, dtype)
    total = reduce(np.add, array, axis, dtype, out, keepdims, where=where)
    result = per_item(total, item_count(array, axis, keepdims, where))
    return give(cast(result, FLOAT16) if is_widened and out is None else result, out)


def degrees_of_freedom_lost(ddof: Any, correction: Any) -> Any:
    if correction is NO_VALUE:
        return ddof
    if ddof != 0:
        raise ValueError("ddof and correction can't be provided simultaneously.")
    return correction


@rule(np.var, method="var")
def var(
    a: Any,
    axis: Any = None,
    dtype: Any = None,
    out: Any = None,
    ddof: Any = 0,
    keepdims: Any = False,
    *,
    where: Any = True,
    mean: Any = None,
    correction: Any = NO_VALUE,
) -> Value:
    array, ddof = as_array(a), degrees_of_freedom_lost(ddof, correction)
    dtype = _mean_dtype(array, dtype)
    if mean is None or mean is NO_VALUE:
        total = reduce(np.add, array, axis, dtype, keepdims=True, where=where)
        mean = per_item(total, item_count(array, axis, True, where))
    total = reduce(np.add, squared_magnitude(array - mean), axis, dtype, out, keepdims, where=where)
    freedom = np.maximum(item_count(array, axis, keepdims, where) - ddof, 0)
    return give(per_item(total, freedom), out)


def root(variance: Value) -> Any:
    """The standard deviation, where the variance was: that may be the caller's `out`."""
    if isinstance(variance, TracedArray):
        return np.sqrt(variance, out=variance)  # type: ignore[call-overload]
    return cast(np.sqrt(variance), variance.dtype)


@rule(np.std, method="std")
def std(a: Any, *arguments: Any, **keywords: Any) -> Any:
    return root(var(a, *arguments, **keywords))


@rule(np.average)
def average(
    a: Any, axis: Any = None, weights: Any = None, returned: Any = False, *, keepdims: Any = False
) -> Any:
    array = as_array(a)
    axis = None if axis is None else normalize_axis_tuple(axis, array.ndim, "axis")
    result: Any
    if weights is None:
        result = mean(array, axis, keepdims=keepdims)
        scale = cast(array.size / as_array(result).size, result.dtype)
    else:
        weights = _aligned_weights(as_array(weights), array, axis)
        floor = [FLOAT64] if array.dtype.kind in "biu" else []
        dtype = np.result_type(array.dtype, weights.dtype, *floor)
        scale = reduce(np.add, weights, axis, dtype, keepdims=keepdims)
        require(scale, lambda: ZeroDivisionError("Weights sum to zero, can't be normalized"))
        weighted = np.multiply(array, weights, dtype=dtype)
        result = reduce(np.add, weighted, axis, keepdims=keepdims) / scale
    if not returned:
        return result
    if scale.extents != result.extents:
        scale = np.broadcast_to(scale, result.shape).copy()  # type: ignore[assignment]
    return result, scale


def _aligned_weights(
    weights: TracedArray, array: TracedArray, axes: tuple[int, ...] | None
) -> TracedArray:
    """The weights with the array's rank: they have all of its axes, or those in `axes`."""
    has_all_axes = weights.ndim == array.ndim and all(
        have == want or not (isinstance(have, int) and isinstance(want, int))
        for have, want in zip(weights.extents, array.extents, strict=True)
    )

    def error(*extents: int) -> Exception:
        if axes is None:
            return TypeError("Axis must be specified when shapes of a and weights differ.")
        return ValueError(
            "Shape of weights must be consistent with shape of a along specified axis."
        )

    present = range(array.ndim) if has_all_axes or axes is None else axes
    require_equal(weights.ndim, len(present), error)
    for have, axis in zip(weights.extents, present, strict=True):
        require_equal(have, array.extents[axis], error)
    in_order = weights.transposed(sorted(range(weights.ndim), key=present.__getitem__))
    return expand_dims(in_order, other_axes(present, array.ndim))
