"""Views that reorder, add, drop or reverse the axes of an array."""

from __future__ import annotations

import functools
import operator
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from ngjit.frontend.recording.constants import constant_index
from ngjit.frontend.recording.registry import property_rule, rule
from ngjit.frontend.values.array import TracedArray
from ngjit.frontend.values.operands import as_array
from ngjit.frontend.values.scalar import as_index
from ngjit.frontend.values.shapes import broadcast_into, broadcast_shape, require_equal, stretched
from ngjit.ir.index import greatest, least
from ngjit.ir.linear import Index
from ngjit.rules.common.layout import as_sequence, as_shape
from ngjit.rules.common.subscripts import narrowed, sliced, with_axis
from ngjit.rules.shape.reshaping import scalar_like


def _axes(axes: Any, ndim: int, name: str | None = None) -> tuple[int, ...]:
    return normalize_axis_tuple([operator.index(axis) for axis in as_sequence(axes)], ndim, name)


@property_rule("T")
@rule(np.transpose, np.permute_dims)
def transpose(a: Any, axes: Any = None) -> Any:
    array = as_array(a)
    if axes is not None and len(as_sequence(axes)) != array.ndim:
        raise ValueError("axes don't match array")
    order = range(array.ndim)[::-1] if axes is None else _axes(axes, array.ndim)
    return scalar_like(a, array.transposed(order))


@rule(method="transpose")
def _transpose_method(a: Any, *axes: Any) -> Any:
    return transpose(a, axes[0] if len(axes) == 1 else axes or None)


@rule(np.swapaxes, method="swapaxes")
def swapaxes(a: Any, axis1: Any, axis2: Any) -> TracedArray:
    array = as_array(a)
    order = list(range(array.ndim))
    first, second = (normalize_axis_index(axis, array.ndim) for axis in (axis1, axis2))
    order[first], order[second] = second, first
    return array.transposed(order)


@property_rule("mT")
@rule(np.matrix_transpose, np.linalg.matrix_transpose)
def matrix_transpose(x: Any, /) -> TracedArray:
    array = as_array(x)
    if array.ndim < 2:
        raise ValueError("matrix transpose with ndim < 2 is undefined")
    return swapaxes(array, -1, -2)


@rule(np.moveaxis)
def moveaxis(a: Any, source: Any, destination: Any) -> TracedArray:
    array = as_array(a)
    sources = _axes(source, array.ndim, "source")
    destinations = _axes(destination, array.ndim, "destination")
    if len(sources) != len(destinations):
        raise ValueError(
            "`source` and `destination` arguments must have the same number of elements"
        )
    moved = dict(zip(destinations, sources, strict=True))
    others = (axis for axis in range(array.ndim) if axis not in sources)
    return array.transposed(
        [moved[at] if at in moved else next(others) for at in range(array.ndim)]
    )


@rule(np.rollaxis)
def rollaxis(a: Any, axis: Any, start: Any = 0) -> TracedArray:
    array = as_array(a)
    axis, start = normalize_axis_index(axis, array.ndim), operator.index(start)
    start = start if start == array.ndim else normalize_axis_index(start, array.ndim, "start")
    return moveaxis(array, axis, start - (axis < start))


@rule(np.squeeze, method="squeeze")
def squeeze(a: Any, axis: Any = None) -> Any:
    def not_one(*extents: int) -> ValueError:
        return ValueError("cannot select an axis to squeeze out which has size not equal to one")

    array = as_array(a)
    if axis is None:
        extents = [constant_index(extent, "The shape to squeeze") for extent in array.extents]
        axis = [at for at, extent in enumerate(extents) if extent == 1]
    dropped = _axes(axis, array.ndim)
    for at in dropped:
        require_equal(array.extents[at], 1, not_one)
    return scalar_like(a, array.transposed([at for at in range(array.ndim) if at not in dropped]))


@rule(np.expand_dims)
def expand_dims(a: Any, axis: Any) -> TracedArray:
    array = as_array(a)
    added = _axes(axis, array.ndim + len(as_sequence(axis)))
    return functools.reduce(with_axis, sorted(added), array.restrided())


def along(vector: TracedArray, axis: int, ndim: int) -> TracedArray:
    """A 1-D array as one of `ndim` axes that lies along `axis`."""
    return expand_dims(vector, [other for other in range(ndim) if other != axis])


def with_rank(a: Any, ndim: int) -> TracedArray:
    """The array, with leading axes of length one until it has `ndim`."""
    array = as_array(a)
    return expand_dims(array, range(ndim - array.ndim)) if array.ndim < ndim else array


def _one_or_all(arrays: list[TracedArray]) -> Any:
    return arrays[0] if len(arrays) == 1 else tuple(arrays)


@rule(np.atleast_1d)
def atleast_1d(*arys: Any) -> Any:
    return _one_or_all([with_rank(each, 1) for each in arys])


@rule(np.atleast_2d)
def atleast_2d(*arys: Any) -> Any:
    return _one_or_all([with_rank(each, 2) for each in arys])


@rule(np.atleast_3d)
def atleast_3d(*arys: Any) -> Any:
    arrays = [with_rank(each, 2) for each in arys]
    return _one_or_all([each if each.ndim > 2 else with_axis(each, 2) for each in arrays])


@rule(np.flip)
def flip(m: Any, axis: Any = None) -> Any:
    array = as_array(m).restrided()
    for at in range(array.ndim) if axis is None else _axes(axis, array.ndim):
        array = sliced(array, at, slice(None, None, -1))
    return array if array.ndim else array.only_item()


def _flip_checked(m: Any, axis: int) -> Any:
    array = as_array(m)
    if array.ndim <= axis:
        raise ValueError(f"Input must be >= {axis + 1}-d.")
    return flip(array, axis)


rule(np.flipud)(lambda m: _flip_checked(m, 0))
rule(np.fliplr)(lambda m: _flip_checked(m, 1))


@rule(np.rot90)
def rot90(m: Any, k: Any = 1, axes: Any = (0, 1)) -> TracedArray:
    array = as_array(m).restrided()
    if len(tuple(axes)) != 2:
        raise ValueError("len(axes) must be 2.")
    first, second = _axes(axes, array.ndim)
    for _ in range(operator.index(k) % 4):
        array = swapaxes(flip(array, second), first, second)
    return array


@rule(np.broadcast_to)
def broadcast_to(array: Any, shape: Any, subok: bool = False) -> TracedArray:
    source, extents = as_array(array), as_shape(shape)
    if source.ndim > len(extents):
        raise ValueError("input operand has more dimensions than allowed by the axis remapping")
    return broadcast_into(source, extents).restrided(writeable=False)


@rule(np.broadcast_arrays)
def broadcast_arrays(*args: Any, subok: bool = False) -> tuple[TracedArray, ...]:
    arrays = [as_array(each) for each in args]
    shape = broadcast_shape(*(each.extents for each in arrays))
    return tuple(each if each.extents == shape else stretched(each, shape) for each in arrays)


def diagonal_view(array: TracedArray, offset: Index, first: int, second: int) -> TracedArray:
    """The diagonal as the last axis, as writeable as the array."""
    row, column = greatest(-offset, 0), greatest(offset, 0)
    length = greatest(least(array.extents[first] - row, array.extents[second] - column), 0)
    corner = narrowed(narrowed(array, first, row, length), second, column, length)
    rest = corner.transposed([axis for axis in range(array.ndim) if axis not in (first, second)])
    step = corner.steps[first] + corner.steps[second]
    return rest.restrided(extents=[*rest.extents, length], steps=[*rest.steps, step])


@rule(np.diagonal, method="diagonal")
def diagonal(a: Any, offset: Any = 0, axis1: Any = 0, axis2: Any = 1) -> TracedArray:
    array = as_array(a)
    if array.ndim < 2:
        raise ValueError("diag requires an array of at least two dimensions")
    first, second = (normalize_axis_index(axis, array.ndim) for axis in (axis1, axis2))
    if first == second:
        raise ValueError("axis1 and axis2 cannot be the same")
    return diagonal_view(array, as_index(offset), first, second).restrided(writeable=False)


rule(np.linalg.diagonal)(lambda x, /, *, offset=0: diagonal(x, offset, -2, -1))
