"""What reductions, scans and products share: axes, loop dtypes, `keepdims` and `out`."""

from __future__ import annotations

import operator
from collections.abc import Callable, Collection, Sequence
from typing import Any

import numpy as np
from mlir import ir
from numpy.lib.array_utils import normalize_axis_tuple

from ngjit.frontend.recording.graph import check
from ngjit.frontend.values.array import TracedArray
from ngjit.frontend.values.operands import as_array
from ngjit.frontend.values.primitives import Value
from ngjit.frontend.values.scalar import TracedScalar
from ngjit.frontend.values.shapes import require_equal
from ngjit.ir.casts import Number, from_parts, parts
from ngjit.ir.control import fold
from ngjit.ir.index import index_val, lower_bound
from ngjit.ir.linear import Index
from ngjit.ir.scalar import Val
from ngjit.ir.types import DType, kind
from ngjit.rules.elementwise.ufuncs import deliver
from ngjit.rules.shape.views import expand_dims

NO_VALUE: Any = np._NoValue  # NumPy's mark of an omitted keyword


def unit_model(array: TracedArray) -> np.ndarray[Any, Any]:
    """A real array of this rank and dtype, on which NumPy will show what it makes of a call."""
    return np.ones((1,) * array.ndim, array.dtype)


def is_set(flag: Any) -> bool:
    return flag is not NO_VALUE and bool(flag)


def selects_all(where: Any) -> bool:
    return where is True or where is NO_VALUE


def reduced_axes(axis: Any, ndim: int) -> tuple[int, ...]:
    """The axes that a reduction's `axis` names, in increasing order."""
    if axis is None:
        return tuple(range(ndim))
    if not isinstance(axis, tuple):
        axis = operator.index(axis)
        if ndim == 0 and axis in (0, -1):
            return ()
    return tuple(sorted(normalize_axis_tuple(axis, ndim)))


def other_axes(axes: Collection[int], ndim: int) -> list[int]:
    return [axis for axis in range(ndim) if axis not in axes]


def with_axes_last(array: TracedArray, axes: Sequence[int]) -> TracedArray:
    return array.transposed([*other_axes(axes, array.ndim), *axes])


def require_items(extents: Sequence[Index], message: str) -> None:
    """Raise ValueError, now or at run time, unless every extent is positive."""
    for extent in extents:
        if isinstance(extent, int) and extent < 1:
            raise ValueError(message)
        if lower_bound(extent) < 1:
            check(index_val(extent) > 0, lambda: ValueError(message))


def common_length(first: TracedArray, second: TracedArray, message: str) -> Index:
    """The length of two vectors; or ValueError, now or at run time, if they differ."""
    return require_equal(first.extents[0], second.extents[0], lambda *_: ValueError(message))


def require(condition: Any, error: Callable[[], BaseException]) -> None:
    """At run time, raise `error()` unless every item of `condition` is true."""
    holds: Any = np.all(condition)
    check(holds.number, error)


def only_output(out: Any) -> Any:
    """The array in `out=`, which ufuncs pass as a tuple; or None."""
    target = out[0] if isinstance(out, tuple) else out
    return None if target is Ellipsis else target


def give(result: Value, out: Any = None, casting: Any = "unsafe") -> Value:
    """The result as NumPy hands it over: in `out`, of exactly its shape, or a scalar if 0-d."""
    given: Value = deliver(result, out, casting)
    is_item = isinstance(given, TracedArray) and not given.ndim and out is None
    return given.only_item() if is_item else given


def give_reduced(result: TracedArray, axes: Sequence[int], keepdims: Any, out: Any) -> Value:
    return give(expand_dims(result, axes) if is_set(keepdims) else result, out)


def fold_dtype(ufunc: np.ufunc, array: TracedArray, dtype: Any, out: Any) -> DType:
    """The dtype in which `ufunc.reduce` and `ufunc.accumulate` compute."""
    target = only_output(out)
    dtypes = (getattr(target, "dtype", None), array.dtype, None)
    signature = (None if dtype is None else np.dtype(dtype), None, None)
    return ufunc.resolve_dtypes(dtypes, signature=signature, casting="unsafe", reduction=True)[0]


def on_numbers(ufunc: np.ufunc) -> Callable[[Number, Number], Number]:
    """The ufunc as a function of two numbers in registers."""

    def apply(left: Number, right: Number) -> Number:
        result: TracedScalar = ufunc(TracedScalar(left), TracedScalar(right))
        return result.number

    return apply


def fold_number(count: Index, start: Number, step: Callable[[Index, Number], Number]) -> Number:
    """`for i in range(count): number = step(i, number)`, as one scalar loop."""

    def packed(values: Sequence[ir.Value]) -> Number:
        return from_parts([Val(value, parts(start)[0].dtype) for value in values])

    def unpacked(number: Number) -> list[ir.Value]:
        return [part.value for part in parts(number)]

    return packed(fold(count, unpacked(start), lambda i, old: unpacked(step(i, packed(old)))))


def without_nans(array: TracedArray, replacement: float) -> TracedArray:
    if kind(array.dtype) not in "fc":
        return array
    return as_array(np.where(np.isnan(array), array.item_dtype.type(replacement), array))
