"""Where traced arrays come from: fresh buffers, and real arrays passed as parameters."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import byte_bounds

from ngjit.contract.signature import ArrayData, Held, IsArray, Source
from ngjit.errors import UnsupportedError
from ngjit.frontend.recording.graph import current_graph
from ngjit.frontend.values.array import Buffer, TracedArray
from ngjit.ir.index import has_varying_size, upper_bound
from ngjit.ir.linear import Index, is_size, product
from ngjit.ir.types import UINT8, DType, buffer_type, is_supported, memory_type, real_dtype
from ngjit.ir.view import MAX_RESERVED_ITEMS, allocate, note_item_count

MAX_ARRAY_BYTES = 1 << 56  # more than any machine can address


def require_supported(dtype: DType) -> DType:
    if not (is_supported(dtype) or (dtype.kind in "SU" and dtype.itemsize)):
        raise UnsupportedError(
            f"Arrays of dtype {dtype} are not supported: only numbers, bool, dates, strings of a "
            "given length, and records of those."
        )
    return dtype


def new_array(
    shape: Sequence[Index], dtype: DType, order: Sequence[int] | None = None
) -> TracedArray:
    """`np.empty`, with the axes laid out in `order`, outermost first.

    An axis whose length data decides is padded to its greatest, which keeps the strides constant.
    """
    require_supported(dtype)
    inner_first = list(reversed(range(len(shape)) if order is None else order))
    room, sizes = list(shape), current_graph().sizes
    longer = [axis for axis in inner_first if shape[axis] != 1]
    for axis in longer:
        reserved = [max(upper_bound(shape[each]), 0) for each in inner_first]
        if has_varying_size(shape[axis]):
            # The strides must rank the axes in the same way at every call.
            is_tiny = axis != longer[-1] and is_size(shape[axis]) and sizes.at_most(shape[axis], 1)
            room[axis] = 1 if is_tiny else shape[axis]
        elif math.prod(reserved[: inner_first.index(axis) + 1]) <= MAX_RESERVED_ITEMS:
            room[axis] = max(upper_bound(shape[axis]), 0)
    steps: list[Index] = [0] * len(shape)
    step: Index = dtype.itemsize
    for axis in () if 0 in room else inner_first:  # NumPy gives an empty array no strides
        steps[axis], step = step, step * room[axis]
    size = product(room) * (dtype.itemsize // real_dtype(dtype).itemsize)
    if isinstance(size, int) and size * dtype.itemsize > MAX_ARRAY_BYTES:
        raise MemoryError(f"Unable to allocate an array with shape {shape} and data type {dtype}")
    if is_size(size) and upper_bound(size) * dtype.itemsize > MAX_ARRAY_BYTES:
        sizes.bound(size)
    return TracedArray(Buffer(allocate(memory_type(dtype), size)), dtype, shape, steps)


def array_guard(array: np.ndarray[Any, Any], source: Source, writeable: bool | None) -> IsArray:
    layout = (array.dtype, array.shape, array.strides, array.flags.aligned)
    return IsArray(source, type(array), *layout, writeable)


def parameter_array(
    array: np.ndarray[Any, Any], source: Source, span: tuple[int, int] | None = None
) -> TracedArray:
    """A real array, read where it lies. Its buffer covers the addresses in `span`, or its own."""
    require_supported(array.dtype)
    low, high = span or byte_bounds(array)
    start = array.__array_interface__["data"][0]
    stored = real_dtype(array.dtype)
    is_aligned = array.flags.aligned and low % stored.itemsize == 0
    stored = stored if is_aligned else UINT8
    type_ = buffer_type(memory_type(stored), max(high - low, 0) // stored.itemsize)
    buffer = Buffer(
        current_graph().add_parameter(ArrayData(source, low - start), type_), is_aligned
    )
    steps = [step if n > 1 else 0 for n, step in zip(array.shape, array.strides, strict=True)]
    return TracedArray(buffer, array.dtype, array.shape, steps, start - low, array.flags.writeable)


def general_array(
    array: np.ndarray[Any, Any], source: Source, extents: Sequence[Index], steps: Sequence[Index]
) -> TracedArray:
    """`parameter_array` for an aligned one with sizes that vary."""
    stored, graph = real_dtype(array.dtype), current_graph()
    lengths = [(extent - 1) * step for extent, step in zip(extents, steps, strict=True)]
    below = -sum(length for length, now in zip(lengths, array.strides, strict=True) if now < 0)
    start = graph.sizes.formula(-below)
    assert start is not None
    memory = graph.add_parameter(ArrayData(source, start), buffer_type(memory_type(stored)))
    note_item_count(memory, (sum(lengths) + 2 * below + array.itemsize) // stored.itemsize)
    return TracedArray(Buffer(memory), array.dtype, extents, steps, below, array.flags.writeable)


def constant_array(array: np.ndarray[Any, Any]) -> TracedArray:
    """A read-only snapshot of an array that was computed at trace time."""
    if type(array) is not np.ndarray:
        raise UnsupportedError(
            f"{type(array).__name__} has a meaning of its own; it is no ndarray."
        )
    snapshot = np.array(array, require_supported(array.dtype), order="K")
    snapshot.flags.writeable = False
    source = Held(id(snapshot), snapshot, "a constant")
    current_graph().guards.append(array_guard(snapshot, source, None))
    return parameter_array(snapshot, source)
