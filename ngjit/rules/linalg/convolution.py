"""The rule of `ops.conv`."""

from __future__ import annotations

import itertools
import operator
from collections.abc import Sequence
from typing import Any

from ngjit import op_arguments, ops
from ngjit.frontend.recording.constants import constant_index
from ngjit.frontend.recording.graph import user_location
from ngjit.frontend.recording.registry import rule
from ngjit.frontend.values.array import TracedArray
from ngjit.frontend.values.operands import as_array, as_value
from ngjit.frontend.values.primitives import Value, assign, elementwise, viewable
from ngjit.frontend.values.shapes import Shape
from ngjit.frontend.values.storage import new_array
from ngjit.ir.casts import Complex
from ngjit.ir.dialect import dilated, window_count
from ngjit.ir.index import greatest
from ngjit.ir.linear import Index
from ngjit.ir.operations import emit
from ngjit.ir.types import real_dtype
from ngjit.op_arguments import Windows
from ngjit.rules.common.promotion import cast, converted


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
