"""Which extents and strides of an input array are run-time values, and the guards on those."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ngjit.contract import formulas
from ngjit.contract.signature import Measure, Source, is_passed
from ngjit.frontend.recording.sizes import Sizes
from ngjit.ir.index import upper_bound
from ngjit.ir.linear import Index

# With `dynamic=True`, an inner axis this short is taken for channels or coordinates.
MAX_FIXED_EXTENT = 4
MAX_PLANNED_ITEMS, MAX_SPAN_BYTES = 1 << 48, 1 << 56


class GeneralLayout(NamedTuple):
    extents: list[Index]
    steps: list[Index]


def general_layout(
    array: np.ndarray[Any, Any], source: Source, sizes: Sizes
) -> GeneralLayout | None:
    """None if all is to be constant. Call this just after adding the array's `IsArray` guard.

    The guards keep the axes in the order and the direction that they have now.
    """
    long_axes = [axis for axis in range(array.ndim) if array.shape[axis] > 1]
    extents = [Measure(source, "extent", axis) for axis in range(array.ndim)]
    strides = {axis: Measure(source, "stride", axis) for axis in long_axes}
    for measure in extents:
        sizes.note(measure, array.shape[measure.axis])
    for measure in strides.values():
        sizes.note(measure, array.strides[measure.axis])
    likely = likely_axes(array) if is_passed(source) else []
    varying = [at for at in long_axes if sizes.varies(extents[at], array.shape[at], at in likely)]
    drifting = [at for at in long_axes if sizes.varies(strides[at], array.strides[at])]
    if not (varying or drifting) or not _is_regular(array):
        return None

    steps = [array.strides[axis] * (axis in long_axes) for axis in range(array.ndim)]
    layout, reach = GeneralLayout(list(array.shape), list(steps)), _reach(array, len(varying))
    for axis in varying:
        layout.extents[axis] = sizes.symbol(extents[axis], reach)
    span: Index = array.itemsize  # of the axes inside this one, from first byte to last
    dense: Index = array.itemsize  # the stride that would continue them
    for axis in sorted(filter(steps.__getitem__, long_axes), key=lambda at: abs(steps[at])):
        sign, length = (1, steps[axis]) if steps[axis] > 0 else (-1, -steps[axis])
        measured, step = formulas.combined("muli", strides[axis], sign), dense
        if length == sizes.now(dense):
            if not isinstance(step, int):
                sizes.require_equal(source, measured, step)
        elif axis in drifting and length >= sizes.now(span):
            step = span + sizes.gap(strides[axis], measured, span, array.itemsize, reach)
        else:
            step = length
            sizes.at_most(span, step)  # so that rows stay apart, and the passes know it
        layout.steps[axis] = step * sign
        span, dense = span + step * (layout.extents[axis] - 1), step * layout.extents[axis]
        if upper_bound(dense) > MAX_SPAN_BYTES:
            sizes.bound(dense)
    is_constant = all(isinstance(each, int) for each in (*layout.extents, *layout.steps))
    return None if is_constant else layout


def likely_axes(array: np.ndarray[Any, Any]) -> list[int]:
    """Those that `dynamic=True` lets vary before they have been seen to."""
    long_axes = [axis for axis in range(array.ndim) if array.shape[axis] > 1]
    outermost = max(long_axes, key=lambda at: abs(array.strides[at]), default=None)
    return [at for at in long_axes if at == outermost or array.shape[at] > MAX_FIXED_EXTENT]


def _reach(array: np.ndarray[Any, Any], count: int) -> int:
    """How many times longer each of `count` axes may get, with no product of them overflowing."""
    spare_bits = MAX_PLANNED_ITEMS.bit_length() - array.size.bit_length() - count
    return 1 << max(spare_bits // max(count, 1), 1)


def _is_regular(array: np.ndarray[Any, Any]) -> bool:
    """Are there items, each of which can be loaded whole?"""
    steps = (step for step, extent in zip(array.strides, array.shape, strict=True) if extent > 1)
    return array.size > 0 and array.flags.aligned and all(n % array.itemsize == 0 for n in steps)
