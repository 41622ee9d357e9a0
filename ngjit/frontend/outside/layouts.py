"""Which extents and strides of an input array are run-time values, and the guards on those."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ngjit.contract import formulas
from ngjit.contract.signature import Formula, Measure, Source, is_passed
from ngjit.frontend.recording.sizes import Sizes
from ngjit.ir.linear import Index

# With `dynamic=True`, an inner axis this short is taken for channels or coordinates.
MAX_FIXED_EXTENT = 4


class GeneralLayout(NamedTuple):
    extents: list[Index]
    steps: list[Index]


def general_layout(
    array: np.ndarray[Any, Any], source: Source, sizes: Sizes
) -> GeneralLayout | None:
    """None if all is to be constant. Call this just after adding the array's `IsArray` guard.

    The guards keep the axes in the order that they have now, and as gapless or not as they are now.
    """
    long_axes = [axis for axis in range(array.ndim) if array.shape[axis] > 1]
    extents = {axis: Measure(source, "extent", axis) for axis in range(array.ndim)}
    strides = {axis: Measure(source, "stride", axis) for axis in long_axes}
    for axis, measure in extents.items():
        sizes.note(measure, array.shape[axis])
    for axis, measure in strides.items():
        sizes.note(measure, array.strides[axis])
    order = sorted((at for at in long_axes if array.strides[at]), key=lambda at: array.strides[at])
    if not _is_regular(array, order):
        return None

    layout = GeneralLayout(
        list(array.shape), [array.strides[at] * (at in strides) for at in extents]
    )
    for axis in long_axes:
        is_likely = is_passed(source) and (
            axis in order[-1:] or array.shape[axis] > MAX_FIXED_EXTENT
        )
        if sizes.varies(extents[axis], array.shape[axis], is_likely):
            layout.extents[axis] = sizes.symbol(extents[axis])
    span: Index = array.itemsize  # of the axes inside this one, and the same as a formula
    measured: Formula = array.itemsize
    now = array.itemsize
    for axis in order:
        stride, measure = array.strides[axis], strides[axis]
        if stride == now:
            layout.steps[axis] = span
            condition = formulas.equality(measure, measured)
        else:
            if sizes.varies(measure, stride):
                layout.steps[axis] = sizes.symbol(measure, array.itemsize)
            condition = formulas.combined(
                "at_most", formulas.combined("addi", measured, 1), measure
            )
        if not (isinstance(span, int) and isinstance(layout.steps[axis], int)):
            sizes.require(source, condition)
        span, now = layout.steps[axis] * layout.extents[axis], stride * array.shape[axis]
        measured = formulas.combined("muli", measure, extents[axis])
    is_constant = all(isinstance(each, int) for each in (*layout.extents, *layout.steps))
    return None if is_constant else layout


def _is_regular(array: np.ndarray[Any, Any], order: list[int]) -> bool:
    """Is it aligned and not empty, and does each axis step forward over all of those inside it?"""
    span = array.itemsize
    for axis in order:
        if array.strides[axis] < span or array.strides[axis] % array.itemsize:
            return False
        span = array.strides[axis] * array.shape[axis]
    return bool(array.size and array.flags.aligned)
