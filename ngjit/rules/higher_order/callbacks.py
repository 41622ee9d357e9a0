"""NumPy functions that take a Python function: it is traced into the loops that would call it."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from mlir import ir
from numpy.lib.array_utils import normalize_axis_index

from ngjit import op_arguments
from ngjit.errors import UnsupportedError
from ngjit.frontend.calls.dispatch import call
from ngjit.frontend.recording.constants import constant_index
from ngjit.frontend.recording.graph import user_location
from ngjit.frontend.recording.registry import MAKES_ARRAYS, apply_rule, rule
from ngjit.frontend.values import bodies
from ngjit.frontend.values.array import TracedArray
from ngjit.frontend.values.operands import as_array, as_value
from ngjit.frontend.values.primitives import Value, assign, item_of, positions
from ngjit.frontend.values.scalar import TracedScalar
from ngjit.frontend.values.storage import new_array, require_supported
from ngjit.frontend.values.variant import Arm, arms_of, on_each_arm, possible_values, variant_of
from ngjit.ir.casts import Number, convert, parts
from ngjit.ir.operations import producer
from ngjit.ir.scalar import constant
from ngjit.ir.types import BOOL, DType
from ngjit.rules.common.promotion import adopt
from ngjit.rules.common.reducing import require_items
from ngjit.rules.common.subscripts import subarray
from ngjit.rules.creation.arrays import require_plain
from ngjit.rules.creation.grids import indices
from ngjit.rules.elementwise.conversions import item as python_item
from ngjit.rules.higher_order.generalised import apply_with_signature
from ngjit.rules.higher_order.user_bodies import call_body, map_items, number_returned

MAKES_ARRAYS.update((np.vectorize.__call__, np.fromfunction))


@rule(np.fromfunction)
def fromfunction(
    function: Any, shape: Any, *, dtype: Any = float, like: Any = None, **kwargs: Any
) -> Any:
    require_plain(like)
    return call(function, *indices(shape, dtype), **kwargs)


@rule(np.vectorize.__call__)
def vectorized(vectorize: Any, /, *args: Any, **kwargs: Any) -> Any:
    if not callable(vectorize.pyfunc):  # `np.vectorize(otypes=...)`, being applied as a decorator
        return vectorize(*args, **kwargs)
    given: dict[Any, Any] = {**dict(enumerate(args)), **kwargs}
    mapped = [key for key in given if key not in vectorize.excluded]
    if not mapped:
        return call(vectorize.pyfunc, *args, **kwargs)

    def apply(scalars: Sequence[TracedScalar]) -> tuple[Any, ...]:
        arguments = given | dict(zip(mapped, scalars, strict=True))
        positional = [arguments.pop(at) for at in range(len(args))]
        result = call_body(vectorize.pyfunc, *positional, **arguments)
        return result if isinstance(result, tuple) else (result,)

    if vectorize.signature is not None:
        operands = [given[key] for key in mapped]
        return apply_with_signature(apply, operands, vectorize.signature, vectorize.otypes)
    values = [as_value(given[key]) for key in mapped]

    def mapped_to(dtypes: Sequence[DType]) -> Any:
        def compute(items: list[Number]) -> list[Number]:
            results = apply([python_item(TracedScalar(x)) for x in items])  # as NumPy passes them
            if len(results) != len(dtypes):
                raise ValueError(f"the function returned {len(results)} values, not {len(dtypes)}")
            pairs = zip(results, dtypes, strict=True)
            return [on_each_arm(_stored_as, *pair).number for pair in pairs]

        results = map_items(compute, values)
        return results[0] if len(results) == 1 else tuple(results)

    if vectorize.otypes is not None:
        return mapped_to([require_supported(np.dtype(otype)) for otype in vectorize.otypes])
    return on_each_arm(mapped_to, _first_result_dtypes(apply, values, not vectorize.cache))


def _first_result_dtypes(
    apply: Callable[[Sequence[TracedScalar]], tuple[Any, ...]],
    values: Sequence[Value],
    is_repeated: bool,
) -> list[Any]:
    """NumPy learns the dtypes from an extra call, on the first items as NumPy scalars."""
    require_items(
        [extent for value in values for extent in value.extents],
        "cannot call `vectorize` on size 0 inputs unless `otypes` is set",
    )

    choices: list[list[DType]] = []

    def compute(items: list[Number]) -> list[Number]:
        """For each result, a flag for each dtype that it may have."""
        flags = []
        for result in apply([TracedScalar(item) for item in items]):
            dtype = on_each_arm(lambda arm: _number(arm).dtype, result)
            choices.append(possible_values(dtype))
            flags += [arm.flag for arm in arms_of(dtype)] if len(choices[-1]) > 1 else []
        return list(flags)

    with user_location():
        firsts = [v.read([0] * v.ndim) if isinstance(v, TracedArray) else v.number for v in values]
        first_call = bodies.outline(compute, [item.dtype for item in firsts])
        has_effects = is_repeated and not first_call.is_scalar  # it may print, or draw a number
        flags = iter(first_call.inline(firsts) if has_effects or first_call.dtypes else ())
        first_call.discard()
    return [
        variant_of([Arm(parts(next(flags))[0], each) for each in dtypes])
        if dtypes[1:]
        else dtypes[0]
        for dtypes in choices
    ]


def _number(result: Any) -> Number:
    if not (op_arguments.is_python_number(result) or getattr(result, "ndim", None) == 0):
        raise UnsupportedError(
            f"The function given to np.vectorize returns a {result.__class__.__name__}; only "
            "numbers are supported.",
            "For an array, give np.vectorize a signature. Otherwise write a for loop.",
        )
    return number_returned(result)


def _stored_as(result: Any, dtype: DType) -> TracedScalar:
    """As an item of an object array is converted: integers must fit."""
    number = _number(result)
    if number.dtype.kind == "c" and dtype.kind not in "bc":
        raise TypeError(f"a complex number cannot be converted to {dtype}")
    if dtype.kind in "iu" and number.dtype != dtype:
        number = item_of(adopt(call(int, result), dtype))
    return TracedScalar(convert(number, dtype))


@rule(np.apply_along_axis)
def apply_along_axis(func1d: Any, axis: Any, arr: Any, *args: Any, **kwargs: Any) -> TracedArray:
    array = as_array(arr)
    axis = normalize_axis_index(operator.index(axis), array.ndim)
    others = [each for each in range(array.ndim) if each != axis]
    outer = array.transposed(others)
    require_items(outer.extents, "Cannot apply_along_axis when any iteration dimensions are 0")
    anchor = producer(constant(0, BOOL).value)  # the result is allocated here, once it has a shape
    with user_location(), positions(outer.extents) as at:
        found = as_value(
            call_body(func1d, subarray(array.transposed([*others, axis]), at), *args, **kwargs)
        )
        inner = [constant_index(n, "The shape of this function's result") for n in found.extents]
        with ir.InsertionPoint(anchor):
            result = new_array([*outer.extents, *inner], found.dtype)
        assign(subarray(result, at), found)
    kept = len(others)
    return result.transposed([*range(axis), *range(kept, result.ndim), *range(axis, kept)])


@rule(np.apply_over_axes)
def apply_over_axes(func: Any, a: Any, axes: Any) -> Any:
    value = as_array(a)
    for each in axes if np.iterable(axes) else [axes]:
        axis = normalize_axis_index(operator.index(each), value.ndim)
        result = as_array(call(func, value, axis))
        if result.ndim != value.ndim:
            result = apply_rule(np.expand_dims, result, axis)
        if result.ndim != value.ndim:
            raise ValueError("function is not returning an array of the correct shape")
        value = result
    return value


@rule(np.piecewise)
def piecewise(x: Any, condlist: Any, funclist: Any, *args: Any, **kw: Any) -> Any:
    x = as_array(x)
    is_single = np.isscalar(condlist) or (x.ndim and not isinstance(condlist[0], list | np.ndarray))
    masks = [apply_rule(np.asarray, each, bool) for each in ([condlist] if is_single else condlist)]
    if len(funclist) == len(masks) + 1:
        masks.append(apply_rule(np.asarray, ~functools.reduce(operator.or_, masks)))
    if len(funclist) != len(masks):
        count = len(masks)
        raise ValueError(
            f"with {count} condition(s), either {count} or {count + 1} functions are expected"
        )
    result = apply_rule(np.zeros_like, x)
    for mask, piece in zip(masks, funclist, strict=True):
        result[mask] = call(piece, x[mask], *args, **kw) if callable(piece) else piece
    return result
