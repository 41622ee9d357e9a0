"""The rule of `ops.relu`."""

from __future__ import annotations

from typing import Any

from ngjit import op_arguments, ops
from ngjit.frontend.recording.graph import user_location
from ngjit.frontend.recording.registry import rule
from ngjit.frontend.values.array import TracedArray
from ngjit.frontend.values.operands import as_value
from ngjit.frontend.values.primitives import Value, elementwise, viewable
from ngjit.frontend.values.scalar import TracedScalar
from ngjit.frontend.values.shapes import kept_order
from ngjit.frontend.values.storage import new_array
from ngjit.ir.casts import Number, convert_to_real, parts
from ngjit.ir.operations import emit
from ngjit.ir.scalar import constant, select
from ngjit.ir.types import FLOAT32, is_half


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
