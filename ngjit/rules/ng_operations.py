"""The rules of `ops.relu` and `ops.conv`."""

from __future__ import annotations

import itertools
import operator
from collections.abc import Sequence
from typing import Any

from ngjit import op_arguments, ops
from ngjit.ir.casts import Complex, Number, convert_to_real, parts
from ngjit.ir.dialect import dilated, window_count
from ngjit.ir.index import Index, greatest
from ngjit.ir.operations import emit
from ngjit.ir.scalar import constant, select
from ngjit.ir.types import FLOAT32, is_half, real_dtype
from ngjit.op_arguments import Windows
from ngjit.rules.promotion import cast, converted
from ngjit.trace.array import TracedArray
from ngjit.trace.constants import constant_index
from ngjit.trace.graph import user_location
from ngjit.trace.operands import as_array, as_value
from ngjit.trace.primitives import Value, assign, elementwise, viewable
from ngjit.trace.registry import rule
from ngjit.trace.scalar import TracedScalar
from ngjit.trace.shapes import Shape, kept_order
from ngjit.trace.storage import new_array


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


def window_counts(extents: Shape, windows: Windows) -> list[Index]:
    counts = []
    for extent, size, stride, padding, spread, gap in zip(extents, *windows, strict=True):
        if spread > 1:
            extent = dilated(
                constant_index(extent, "The length of an axis that is dilated"), spread
            )
        counts.append(greatest(window_count(extent + sum(padding), size, stride, gap), 0))
    return counts


def flat_padding(padding: Sequence[tuple[int, int]]) -> list[int]:
    return list(itertools.chain.from_iterable(padding))


@rule(ops.conv)
def conv(
    x: Any, w: Any, strides: Any = None, padding: Any = None, dilation: Any = None, groups: Any = 1
) -> Value:
    x, w, groups = as_array(x), as_array(w), operator.index(groups)
    windows = op_arguments.conv_windows(x, w, strides, padding, dilation, groups)
    dtype, summed = op_arguments.conv_dtypes(x, w)
    filters = [constant_index(extent, "The shape of conv's w") for extent in w.extents]
    shape = [x.extents[0], filters[0], *window_counts(x.extents[2:], windows)]
    x, w = viewable(converted(x, summed)), viewable(converted(w, summed))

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
                padding=flat_padding(windows.padding),
                dilation=windows.window_dilation,
                groups=groups,
                logical=int(dtype.kind == "b"),
            )
        return result

    if dtype.kind != "c":
        return cast(correlate(0, 0), dtype)
    products = itertools.starmap(correlate, ((0, 0), (1, 1), (0, 1), (1, 0)))
    return elementwise(lambda a, b, c, d: Complex(a - b, c + d), *products, dtype=dtype)
