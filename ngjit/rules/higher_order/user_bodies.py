"""The rules of `ops.map`, `ops.reduce` and `ops.reduce_window`, which trace the user's function."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from ngjit import op_arguments, ops
from ngjit.errors import UnsupportedError
from ngjit.frontend.calls.dispatch import call
from ngjit.frontend.control.state import Body, State
from ngjit.frontend.recording.graph import user_location
from ngjit.frontend.recording.registry import MAKES_ARRAYS, rule
from ngjit.frontend.values import bodies
from ngjit.frontend.values.array import TracedArray
from ngjit.frontend.values.operands import as_array, as_value, promoted_number
from ngjit.frontend.values.primitives import Value, copy_of, item_of, viewable
from ngjit.frontend.values.scalar import TracedScalar
from ngjit.frontend.values.shapes import broadcast_shape, kept_order, stretched
from ngjit.frontend.values.storage import new_array
from ngjit.frontend.values.variant import on_each_arm
from ngjit.ir.casts import Number
from ngjit.rules.common.promotion import adopt, converted
from ngjit.rules.common.reducing import give
from ngjit.rules.linalg.convolution import flat_padding, window_counts
from ngjit.trees import map_leaves

# The user's function may capture traced values even when every argument is a constant.
MAKES_ARRAYS.update((ops.map, ops.reduce, ops.reduce_window))


def call_body(fn: Any, /, *args: Any, **kwargs: Any) -> Any:
    """Trace one call that stands for many, so it must leave Python's objects as they are."""
    state = State(Body([lambda: (fn, args, kwargs)]))
    result = call(fn, *args, **kwargs)
    effect: str | None = state.effect()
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
    return item_of(as_value(on_each_arm(op_arguments.require_scalar, promoted_number(value))))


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
    return tuple(map(give, results)) if as_tuple else give(results[0])


def _fold_inputs(array: Any, init: Any) -> tuple[list[TracedArray], list[Number]]:
    given, inits = op_arguments.fold_operands(array, init)
    pairs = list(zip(map(as_array, given), inits, strict=True))
    arrays = [
        viewable(converted(each, op_arguments.common_dtype(each, start))) for each, start in pairs
    ]
    starts = [item_of(adopt(start, each.dtype)) for start, each in zip(inits, arrays, strict=True)]
    shape = broadcast_shape(*(each.extents for each in arrays))
    return [stretched(each, shape) for each in arrays], starts


def _combiner(fn: Any, init: Any) -> bodies.Combine:
    def step(*operands: Any) -> Any:
        return map_leaves(promoted_number, call_body(fn, *operands))

    def combine(left: list[Number], right: list[Number]) -> list[Number]:
        scalars = ([TracedScalar(number) for number in side] for side in (left, right))
        totals = op_arguments.fold_step(step, init, *scalars)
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
    shape = window_counts(arrays[0].extents, windows)
    attributes = windows._asdict() | {"padding": flat_padding(windows.padding)}
    combine = _combiner(fn, init)
    results = bodies.emit_fold("ng.reduce_window", combine, arrays, starts, shape, **attributes)
    return _packed(results, isinstance(init, tuple))
