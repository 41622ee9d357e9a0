"""Views that read an array's memory anew: as another dtype, in windows, or with given strides."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np
from numpy.lib import stride_tricks
from numpy.lib.array_utils import normalize_axis_tuple

from ngjit.contract.signature import Satisfies
from ngjit.errors import UnsupportedError
from ngjit.frontend.outside.inputs import current_inputs
from ngjit.frontend.recording.constants import constant_index
from ngjit.frontend.recording.graph import current_graph
from ngjit.frontend.recording.registry import rule
from ngjit.frontend.values.array import TracedArray
from ngjit.frontend.values.operands import as_array
from ngjit.frontend.values.shapes import require_equal
from ngjit.frontend.values.storage import require_supported
from ngjit.ir.index import at_most, greatest, least, upper_bound
from ngjit.ir.linear import Index, dot
from ngjit.ir.types import DYNAMIC, dtype_of
from ngjit.ir.view import buffer_size
from ngjit.rules.common.layout import as_sequence, as_shape, dense_steps, non_negative
from ngjit.rules.shape import metadata
from ngjit.rules.shape.reshaping import scalar_like

_SAME: Any = object()  # `view(None)` means float64


@rule(method="view")
def view(a: Any, dtype: Any = _SAME, type: Any = np.ndarray) -> Any:
    array = as_array(a)
    if np.ndarray in getattr(dtype, "__mro__", ()):
        dtype, type = _SAME, dtype
    if type is not np.ndarray:
        raise UnsupportedError(
            f"A view of an array as a {type.__name__} is not supported.",
            "Return the plain array, and take that view outside the function.",
        )
    dtype = array.dtype if dtype is _SAME else require_supported(np.dtype(dtype))
    if dtype.itemsize == array.itemsize:
        return scalar_like(a, array.restrided(dtype=dtype))
    if not array.ndim:
        raise ValueError(
            "Changing the dtype of a 0d array is only supported if the itemsize is unchanged"
        )
    *outer, length = array.extents
    if upper_bound(length) > 1 and 0 not in outer and array.steps[-1] != array.itemsize:
        metadata.strides(array)  # the length may be known only now to be more than one
        raise ValueError(
            "To change to a dtype of a different size, the last axis must be contiguous"
        )
    row_bytes = length * array.itemsize
    count = row_bytes // dtype.itemsize
    require_equal(count * dtype.itemsize, row_bytes, _indivisible)
    steps = [*array.steps[:-1], dtype.itemsize]
    return array.restrided(dtype=dtype, extents=[*outer, count], steps=steps)


def _indivisible(*sizes: int) -> ValueError:
    return ValueError(
        "When changing to a larger dtype, its size must be a divisor of the total size in bytes "
        "of the last axis of the array."
    )


@rule(stride_tricks.sliding_window_view)
def sliding_window_view(
    x: Any, window_shape: Any, axis: Any = None, *, subok: Any = False, writeable: Any = False
) -> TracedArray:
    array, window = as_array(x), as_shape(window_shape)
    named = range(array.ndim) if axis is None else as_sequence(axis)
    axes = normalize_axis_tuple(named, array.ndim, allow_duplicate=True)
    if len(window) != len(axes):
        raise ValueError(f"window_shape has {len(window)} elements, but there are {len(axes)} axes")
    extents = list(array.extents)
    for each, length in zip(axes, window, strict=True):
        message = "window shape cannot be larger than input array shape"
        extents[each] = non_negative(extents[each] - length, message) + 1
    return array.restrided(
        extents=[*extents, *window],
        steps=[*array.steps, *(array.steps[each] for each in axes)],
        writeable=bool(writeable) and array.writeable,
    )


@rule(stride_tricks.as_strided)
def as_strided(
    x: Any,
    shape: Any = None,
    strides: Any = None,
    subok: Any = False,
    writeable: Any = True,
    **newer: Any,
) -> TracedArray:
    stride_tricks.as_strided(np.zeros(1), **newer)  # for the TypeError of a NumPy that lacks them
    array = as_array(x)
    own_strides = metadata.strides(array)
    extents = array.extents if shape is None else as_shape(shape)
    extents = [constant_index(extent, "The shape of as_strided") for extent in extents]
    steps: list[Index] = list(map(operator.index, own_strides if strides is None else strides))
    if strides is None and metadata.Flags(array).c_contiguous:
        steps = dense_steps(extents, array.itemsize)
    if len(steps) != len(extents):
        raise ValueError("mismatch in length of strides and shape")
    result = array.restrided(
        extents=extents, steps=steps, writeable=bool(writeable) and array.writeable
    )
    if 0 not in extents and not _stays_in_memory(result, array):
        if newer.get("check_bounds") and _has_known_base(array):
            raise ValueError("Given shape and strides would access memory out of bounds.")
        raise UnsupportedError(
            "This as_strided reaches memory outside the array that it was given.",
            "Give it the whole array, and slice the result.",
        )
    return result


def _has_known_base(array: TracedArray) -> bool:
    """Is its buffer all that it is a view of? An argument may be a part of a larger array."""
    buffer = array.buffer
    if not isinstance(array.offset, int) or buffer_size(buffer.value) == DYNAMIC or buffer.may_be:
        return False
    outside = current_inputs().arrays.members.get(buffer, [])
    current_graph().guards += [Satisfies(each.source, _is_no_view) for each in outside]
    return all(_is_no_view(each.real) for each in outside)


def _is_no_view(array: np.ndarray[Any, Any]) -> bool:
    return not isinstance(array.base, np.ndarray)


def _byte_range(array: TracedArray) -> tuple[Index, Index]:
    last = [extent - 1 for extent in array.extents]
    low = array.offset + dot(last, [least(step, 0) for step in array.steps])
    high = array.offset + dot(last, [greatest(step, 0) for step in array.steps])
    return low, high + array.itemsize


def _stays_in_memory(view: TracedArray, array: TracedArray) -> bool:
    """Does the view lie within the array's own bytes, or within those of its buffer?"""
    (low, high), base = _byte_range(view), array.buffer.value
    rooms = [] if 0 in array.extents else [_byte_range(array)]
    if buffer_size(base) != DYNAMIC:
        rooms.append((0, buffer_size(base) * dtype_of(base.type).itemsize))
    return any(at_most(start, low) and at_most(high, stop) for start, stop in rooms)
