"""`contract`: the one way to `ng.dot`, which every product of arrays goes through."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ngjit.frontend.recording.graph import user_location
from ngjit.frontend.values.array import TracedArray
from ngjit.frontend.values.operands import as_array
from ngjit.frontend.values.primitives import Order, assign, copy_of, elementwise, viewable
from ngjit.frontend.values.scalar import TracedScalar
from ngjit.frontend.values.shapes import broadcast_shape, require_equal, stretched
from ngjit.frontend.values.storage import new_array
from ngjit.ir.casts import Complex, number_constant
from ngjit.ir.linear import Index
from ngjit.ir.operations import emit
from ngjit.ir.scalar import Val
from ngjit.ir.types import BOOL, FLOAT32, DType, is_half, real_dtype
from ngjit.rules.common.layout import is_viewable
from ngjit.rules.common.promotion import converted
from ngjit.rules.host.delivery import emit_host_call
from ngjit.rules.host.parts import Passed
from ngjit.rules.host.trials.probing import Request
from ngjit.rules.shape.views import expand_dims

Axes = Sequence[int]


def contract(
    lhs: TracedArray,
    rhs: TracedArray,
    summed: tuple[Axes, Axes],
    dtype: DType,
    batch: int = 0,
    order: Order = None,
) -> TracedArray:
    """The sum of products over the paired axes in `summed`, computed in `dtype`.

    The result has the first `batch` axes of both sides, broadcast; then the other axes of `lhs`;
    then those of `rhs`. Views are read as they lie, however they are strided.
    """
    lhs, rhs = converted(lhs, dtype), converted(rhs, dtype)
    if is_half(dtype):
        return copy_of(contract(lhs, rhs, summed, FLOAT32, batch, order), dtype)
    lhs, rhs = (viewable(each) if is_viewable(each) else each for each in (lhs, rhs))
    lhs, rhs = _aligned(lhs, rhs, summed, batch)
    if dtype.kind != "c":
        return _dot(lhs, rhs, summed, batch, order)
    products = [_dot(a, b, summed, batch, order) for a in _parts(lhs) for b in _parts(rhs)]
    return as_array(
        elementwise(lambda rr, ri, ir, ii: Complex(rr - ii, ri + ir), *products, dtype=dtype)
    )


def conjugated(array: TracedArray) -> TracedArray:
    return as_array(np.conjugate(array)) if array.dtype.kind == "c" else array


def _parts(array: TracedArray) -> list[TracedArray]:
    part = real_dtype(array.dtype)
    return [array.restrided(dtype=part, offset=array.offset + at) for at in (0, part.itemsize)]


def _aligned(
    lhs: TracedArray, rhs: TracedArray, summed: tuple[Axes, Axes], batch: int
) -> tuple[TracedArray, TracedArray]:
    """Views whose batch axes and summed axes have the very same extents."""

    def error(first: int, second: int) -> ValueError:
        return ValueError(
            f"shapes {lhs.extents} and {rhs.extents} not aligned: "
            f"the summed axes have lengths {first} and {second}"
        )

    shared = broadcast_shape(lhs.extents[:batch], rhs.extents[:batch])
    left, right = [*shared, *lhs.extents[batch:]], [*shared, *rhs.extents[batch:]]
    for first, second in zip(*summed, strict=True):
        left[first] = right[second] = require_equal(left[first], right[second], error)
    return stretched(lhs, left), stretched(rhs, right)


def _free_extents(array: TracedArray, summed: Axes, batch: int) -> list[Index]:
    return [array.extents[axis] for axis in range(batch, array.ndim) if axis not in summed]


def _dot(
    lhs: TracedArray, rhs: TracedArray, summed: tuple[Axes, Axes], batch: int, order: Order
) -> TracedArray:
    shape = _free_extents(lhs, summed[0], 0) + _free_extents(rhs, summed[1], batch)
    if not summed[0]:
        return _outer(lhs, rhs, batch, range(len(shape)) if order is None else order)
    result = new_array(shape, lhs.dtype, order)
    if 0 in lhs.extents or 0 in rhs.extents:
        assign(result, TracedScalar(number_constant(0, result.dtype)))
    elif not all(array.has_views for array in (lhs, rhs, result)):
        _dot_on_host(lhs, rhs, summed, batch, result)
    else:
        with user_location():
            emit(
                "ng.dot",
                [array.views()[0].emit() for array in (lhs, rhs, result)],
                batch=batch,
                lhs_axes=summed[0],
                rhs_axes=summed[1],
                logical=int(result.dtype == BOOL),
            )
    return result


def _dot_on_host(
    lhs: TracedArray, rhs: TracedArray, summed: tuple[Axes, Axes], batch: int, result: TracedArray
) -> None:
    """For strides that are known only at run time."""
    left = list(range(lhs.ndim))
    right = [axis if axis < batch else lhs.ndim + axis for axis in range(rhs.ndim)]
    for first, second in zip(*summed, strict=True):
        right[second] = first
    kept = [label for label in left + right[batch:] if label not in summed[0]]
    request = Request(np.einsum, (lhs, left, rhs, right, kept), {"out": result, "optimize": True})
    request.written.append(result)
    emit_host_call(request, Passed(2), "np.einsum")


def _outer(lhs: TracedArray, rhs: TracedArray, batch: int, order: Order) -> TracedArray:
    """With nothing to sum, the product is elementwise, and fuses like any other."""

    def product(left: Val, right: Val) -> Val:
        return left & right if left.dtype == BOOL else left * right + 0  # a sum is never -0.0

    columns = expand_dims(rhs, range(batch, lhs.ndim))
    rows = expand_dims(lhs, range(lhs.ndim, columns.ndim))
    return as_array(elementwise(product, rows, columns, dtype=lhs.dtype, order=order))
