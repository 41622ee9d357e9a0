"""The rules of `ngjit.ops`: relu and conv, and maps and reductions with the user's own bodies."""

from __future__ import annotations

import functools
import itertools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ngjit import op_arguments, ops
from ngjit.errors import UnsupportedError
from ngjit.ir.casts import Complex, Number, convert_to_real, parts
from ngjit.ir.dialect import dilated, window_count
from ngjit.ir.index import Index, greatest
from ngjit.ir.operations import emit
from ngjit.ir.scalar import constant, select
from ngjit.ir.types import FLOAT32, is_half, real_dtype
from ngjit.op_arguments import Windows
from ngjit.rules.promotion import adopt, cast
from ngjit.trace import bodies
from ngjit.trace.array import TracedArray
from ngjit.trace.calls import call
from ngjit.trace.constants import constant_index
from ngjit.trace.control.state import Body, State
from ngjit.trace.graph import user_location
from ngjit.trace.operands import as_array, as_value
from ngjit.trace.primitives import Value, assign, copy_of, elementwise, item_of, viewable
from ngjit.trace.registry import MAKES_ARRAYS, rule
from ngjit.trace.scalar import TracedScalar
from ngjit.trace.shapes import Shape, broadcast_shape, kept_order, stretched
from ngjit.trace.storage import new_array

# The user's function may capture traced values even when every argument is a constant.
MAKES_ARRAYS.update((ops.map, ops.reduce, ops.reduce_window))


def _in_dtype(array: TracedArray, dtype: np.dtype[Any]) -> TracedArray:
    return viewable(array if array.dtype == dtype else copy_of(array, dtype))


def _scalar_if_0d(array: TracedArray) -> Value:
    return array if array.ndim else TracedScalar(item_of(array))


@rule(ops.relu)
def relu(x: Any) -> Value:
    value = as_value(x)
    op_arguments.require_real(value.dtype)
    dtype = value.item_dtype if isinstance(value, TracedArray) else value.dtype
    if isinstance(value, TracedScalar) or not value.ndim or is_half(dtype) or dtype.kind in "bu":
        return elementwise(_rectified, value, dtype=dtype)
    source = viewable(value)
    result = new_array(source.extents, dtype, kept_order([source], source.ndim))
    if 0 not in result.extents:
        with user_location():
            emit("ng.relu", [array.views()[0].emit() for array in (source, result)])
    return result


def _rectified(item: Number) -> Number:
    number = parts(item)[0]
    if number.dtype.kind in "bu":
        return number
    wide = convert_to_real(number, FLOAT32) if is_half(number.dtype) else number
    return select(wide <= 0, constant(0, number.dtype), number)


def _window_counts(extents: Shape, windows: Windows) -> list[Index]:
    counts = []
    for extent, size, stride, padding, spread, gap in zip(extents, *windows, strict=True):
        if spread > 1:
            extent = dilated(
                constant_index(extent, "The length of an axis that is dilated"), spread
            )
        counts.append(greatest(window_count(extent + sum(padding), size, stride, gap), 0))
    return counts


def _flat(padding: Sequence[tuple[int, int]]) -> list[int]:
    return list(itertools.chain.from_iterable(padding))


@rule(ops.conv)
def conv(
    x: Any, w: Any, strides: Any = None, padding: Any = None, dilation: Any = None, groups: Any = 1
) -> Value:
    x, w, groups = as_array(x), as_array(w), operator.index(groups)
    windows = op_arguments.conv_windows(x, w, strides, padding, dilation, groups)
    dtype, summed = op_arguments.conv_dtypes(x, w)
    filters = [constant_index(extent, "The shape of conv's w") for extent in w.extents]
    shape = [x.extents[0], filters[0], *_window_counts(x.extents[2:], windows)]
    x, w = _in_dtype(x, summed), _in_dtype(w, summed)

    def correlate(x_part: int, w_part: int) -> TracedArray:
        result = new_array(shape, real_dtype(summed))
        if 0 in (*shape, *filters):
            assign(result, as_value(0))
            return result
        with user_location():
            views = x.views()[x_part], w.views()[w_part], result.views()[0]
            emit(
                "ng.conv",
                [view.emit() for view in views],
                strides=windows.strides,
                padding=_flat(windows.padding),
                dilation=windows.window_dilation,
                groups=groups,
                logical=int(dtype.kind == "b"),
            )
        return result

    if dtype.kind != "c":
        return cast(correlate(0, 0), dtype)
    products = itertools.starmap(correlate, ((0, 0), (1, 1), (0, 1), (1, 0)))
    return elementwise(lambda a, b, c, d: Complex(a - b, c + d), *products, dtype=dtype)


def call_body(fn: Any, /, *args: Any, **kwargs: Any) -> Any:
    """Trace one call that stands for many, so it must leave Python's objects as they are."""
    state = State(Body([lambda: (fn, args, kwargs)]))
    result = call(fn, *args, **kwargs)
    effect = state.effect()
    assigned = [f"assigns to {variable.title}" for variable in state.changed(state.values())]
    if effect := effect or next(iter(assigned), None):
        raise UnsupportedError(
            f"A function that is applied to each item {effect}.",
            "Make it return what it computes, or write a for loop.",
        )
    return result


def map_items(compute: Callable[[list[Number]], Sequence[Number]], values: Sequence[Value]) -> Any:
    """New arrays, one for each result of `compute` on the items of the broadcast values."""
    arrays = {at: v for at, v in enumerate(values) if isinstance(v, TracedArray) and v.ndim}
    scalars = {at: item_of(value) for at, value in enumerate(values) if at not in arrays}
    if not arrays:
        return [copy_of(TracedScalar(number)) for number in compute(list(scalars.values()))]
    inputs = list(arrays.values())
    shape = broadcast_shape(*(array.extents for array in inputs))

    def body(items: list[Number]) -> Sequence[Number]:
        arguments = scalars | dict(zip(arrays, items, strict=True))
        return compute([arguments[at] for at in range(len(values))])

    with user_location():
        mapped = bodies.outline(body, [array.item_dtype for array in inputs])
    results = [new_array(shape, dtype, kept_order(inputs, len(shape))) for dtype in mapped.dtypes]
    bodies.map_body(mapped, inputs, results)
    return results


def number_returned(value: Any) -> Number:
    return item_of(as_value(op_arguments.require_scalar(value)))


@rule(ops.map)
def map_(fn: Any, *arrays: Any) -> Any:
    if not arrays:
        raise TypeError("map needs at least one array")
    returns_tuple = False

    def compute(items: list[Number]) -> list[Number]:
        nonlocal returns_tuple
        pairs = zip(arrays, items, strict=True)
        scalars = [a if op_arguments.is_python_number(a) else TracedScalar(n) for a, n in pairs]
        result = call_body(fn, *scalars)
        returns_tuple = isinstance(result, tuple)
        return [number_returned(each) for each in (result if returns_tuple else [result])]

    results = map_items(compute, [as_value(array) for array in arrays])
    return _packed(results, returns_tuple)


def _packed(results: Sequence[TracedArray], as_tuple: bool) -> Any:
    return tuple(map(_scalar_if_0d, results)) if as_tuple else _scalar_if_0d(results[0])


def _fold_inputs(array: Any, init: Any) -> tuple[list[TracedArray], list[Number]]:
    given, inits = op_arguments.fold_operands(array, init)
    pairs = list(zip(map(as_array, given), inits, strict=True))
    arrays = [_in_dtype(each, op_arguments.common_dtype(each, start)) for each, start in pairs]
    starts = [item_of(adopt(start, each.dtype)) for start, each in zip(inits, arrays, strict=True)]
    shape = broadcast_shape(*(each.extents for each in arrays))
    return [stretched(each, shape) for each in arrays], starts


def _combiner(fn: Any, init: Any) -> bodies.Combine:
    def combine(left: list[Number], right: list[Number]) -> list[Number]:
        scalars = ([TracedScalar(number) for number in side] for side in (left, right))
        totals = op_arguments.fold_step(functools.partial(call_body, fn), init, *scalars)
        return [number_returned(total) for total in totals]

    return combine


@rule(ops.reduce)
def reduce(fn: Any, array: Any, init: Any, axis: Any = None) -> Any:
    arrays, starts = _fold_inputs(array, init)
    axes = op_arguments.folded_axes(axis, arrays[0].ndim)
    c_order = range(arrays[0].ndim - len(axes))
    results = bodies.fold(_combiner(fn, init), arrays, starts, axes, c_order)
    return _packed(results, isinstance(init, tuple))


@rule(ops.reduce_window)
def reduce_window(
    fn: Any,
    array: Any,
    init: Any,
    window: Any,
    strides: Any = None,
    padding: Any = None,
    base_dilation: Any = None,
    window_dilation: Any = None,
) -> Any:
    arrays, starts = _fold_inputs(array, init)
    windows = op_arguments.reduce_windows(
        arrays[0].ndim, window, strides, padding, base_dilation, window_dilation
    )
    shape = _window_counts(arrays[0].extents, windows)
    attributes = windows._asdict() | {"padding": _flat(windows.padding)}
    combine = _combiner(fn, init)
    results = bodies.emit_fold("ng.reduce_window", combine, arrays, starts, shape, **attributes)
    return _packed(results, isinstance(init, tuple))
