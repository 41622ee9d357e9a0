"""Joining arrays, and the functions that are joins of slices."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from ngjit.frontend.recording.graph import user_location
from ngjit.frontend.recording.registry import rule
from ngjit.frontend.values.array import TracedArray
from ngjit.frontend.values.operands import as_array
from ngjit.frontend.values.primitives import assign, copy_of
from ngjit.frontend.values.shapes import require_equal
from ngjit.frontend.values.storage import new_array
from ngjit.ir.dialect import wrap
from ngjit.ir.linear import Index
from ngjit.ir.operations import emit
from ngjit.ir.types import DType
from ngjit.rules.common.coercion import source_for
from ngjit.rules.common.layout import Axes, order_like, step_order
from ngjit.rules.common.promotion import promoted, weak_type
from ngjit.rules.common.subscripts import is_integer, narrowed, position_on, with_axis
from ngjit.rules.elementwise.ufuncs import output_of_shape, require_cast
from ngjit.rules.host.calls import call_on_host
from ngjit.rules.shape.reshaping import flat_items
from ngjit.rules.shape.views import atleast_3d, with_rank
from ngjit.trees import leaves, map_leaves


def _joined_shape(pieces: Sequence[TracedArray], axis: int) -> list[Index]:
    shape = list(pieces[0].extents)
    for number, piece in enumerate(pieces[1:], 1):
        if piece.ndim != len(shape):
            raise ValueError(
                "all the input arrays must have same number of dimensions, but the array at index "
                f"0 has {len(shape)} dimension(s) and the array at index {number} has {piece.ndim} "
                "dimension(s)"
            )
        for at, extent in enumerate(piece.extents):
            error = functools.partial(mismatch, at, number)
            shape[at] = (
                shape[at] + extent if at == axis else require_equal(shape[at], extent, error)
            )
    return shape


def mismatch(axis: int, number: int, first: int, other: int) -> ValueError:
    return ValueError(
        "all the input array dimensions except for the concatenation axis must match exactly, but "
        f"along dimension {axis}, the array at index 0 has size {first} and the array at index "
        f"{number} has size {other}"
    )


def joined_order(pieces: Sequence[TracedArray]) -> Axes:
    """NumPy moves an axis outward past those that every piece with both lays further in."""
    orders = [[axis for axis in step_order(each) if each.extents[axis] != 1] for each in pieces]
    order: list[int] = []
    for axis in range(pieces[0].ndim):
        place = len(order)
        for at, other in reversed(list(enumerate(order))):
            votes = [o.index(axis) < o.index(other) for o in orders if axis in o and other in o]
            if not all(votes):
                break
            place = at if votes else place
        order.insert(place, axis)
    return order


def join(
    pieces: Sequence[TracedArray], axis: int, shape: Sequence[Index], dtype: DType, order: Axes
) -> TracedArray:
    """A new array of pieces that are known to add up to `shape`."""
    result = new_array(shape, dtype, order)
    pieces = [piece for piece in pieces if 0 not in piece.extents]
    if len(pieces) < 2 or not all(each.has_views for each in (result, *pieces)):
        return _store_in_turn(pieces, axis, result)
    views = [(each if each.dtype == dtype else copy_of(each, dtype)).views() for each in pieces]
    with user_location():
        for out, *parts in zip(result.views(), *views, strict=True):
            emit("ng.concatenate", [out.emit(), *map(wrap, parts)], axis=axis)
    return result


def _store_in_turn(pieces: Sequence[TracedArray], axis: int, result: TracedArray) -> TracedArray:
    start: Index = 0
    for piece in pieces:
        target = narrowed(result, axis, start, piece.extents[axis])
        assign(target, piece.restrided(extents=target.extents))
        start += piece.extents[axis]
    return result


def _arrays(sequence: Any) -> list[TracedArray]:
    if not hasattr(sequence, "__getitem__"):
        raise TypeError(
            'arrays to stack must be passed as a "sequence" type such as list or tuple.'
        )
    arrays = [as_array(each) for each in sequence]
    if not arrays:
        raise ValueError("need at least one array to concatenate")
    return arrays


@rule(np.concatenate)
def concatenate(
    arrays: Any,
    /,
    axis: Any = 0,
    out: Any = None,
    *,
    dtype: Any = None,
    casting: Any = "same_kind",
) -> TracedArray:
    pieces = _arrays(arrays)
    if out is not None and dtype is not None:
        raise TypeError("concatenate() only takes `out` or `dtype` as an argument, not both.")
    given = list(arrays) if axis is None else pieces  # only flattened Python numbers stay weak
    if dtype is None:
        dtype = promoted(*given) if out is None else out.dtype
    for each in given:
        require_cast(
            promoted(each, np.dtype(dtype)) if weak_type(each) else promoted(each), dtype, casting
        )
    if axis is None:
        pieces, axis = [flat_items(source_for(each, np.dtype(dtype))) for each in arrays], 0
    if not pieces[0].ndim:
        raise ValueError("zero-dimensional arrays cannot be concatenated")
    axis = normalize_axis_index(axis, pieces[0].ndim)
    shape = _joined_shape(pieces, axis)
    if out is None:
        return join(pieces, axis, shape, np.dtype(dtype), joined_order(pieces))
    return _store_in_turn(pieces, axis, output_of_shape(out, shape))


@rule(np.stack)
def stack(arrays: Any, axis: Any = 0, out: Any = None, **casting: Any) -> TracedArray:
    pieces = _arrays(arrays)
    if any(piece.ndim != pieces[0].ndim for piece in pieces):
        raise ValueError("all input arrays must have the same shape")
    axis = normalize_axis_index(axis, pieces[0].ndim + 1)
    return concatenate([with_axis(piece, axis) for piece in pieces], axis, out, **casting)


@rule(np.vstack)
def vstack(tup: Any, **casting: Any) -> TracedArray:
    return concatenate([with_rank(each, 2) for each in _arrays(tup)], 0, **casting)


if hasattr(np, "row_stack"):  # deprecated
    rule(np.row_stack)(vstack)


@rule(np.hstack)
def hstack(tup: Any, **casting: Any) -> TracedArray:
    pieces = [with_rank(each, 1) for each in _arrays(tup)]
    return concatenate(pieces, min(pieces[0].ndim - 1, 1), **casting)


@rule(np.dstack)
def dstack(tup: Any) -> TracedArray:
    return concatenate([atleast_3d(each) for each in _arrays(tup)], 2)


@rule(np.column_stack)
def column_stack(tup: Any) -> TracedArray:
    pieces = [with_rank(each, 1) for each in _arrays(tup)]
    return concatenate([each if each.ndim > 1 else with_axis(each, 1) for each in pieces], 1)


@rule(np.block)
def block(arrays: Any) -> TracedArray:
    # NumPy checks the nesting, and its result has an axis for each level.
    depth = np.block(map_leaves(lambda _: 0, arrays)).ndim
    ndim = max(depth, *(as_array(leaf).ndim for leaf in leaves(arrays)))

    def joined(node: Any, levels: int) -> TracedArray:
        if not levels:
            return with_rank(node, ndim)
        return concatenate([joined(child, levels - 1) for child in node], -levels)

    return joined(arrays, depth) if depth else as_array(arrays).copy()


@rule(np.append)
def append(arr: Any, values: Any, axis: Any = None) -> TracedArray:
    return concatenate([as_array(arr), as_array(values)], axis)


@rule(np.delete)
def delete(arr: Any, obj: Any, axis: Any = None) -> Any:
    if not is_integer(obj):
        return call_on_host(np.delete, as_array(arr), obj, axis)
    array = flat_items(arr) if axis is None else as_array(arr)
    axis = normalize_axis_index(0 if axis is None else axis, array.ndim)
    position, length = position_on(array, axis, obj), array.extents[axis]
    after = narrowed(array, axis, position + 1, length - position - 1)
    shape = [extent - (at == axis) for at, extent in enumerate(array.extents)]
    pieces = [narrowed(array, axis, 0, position), after]
    return join(pieces, axis, shape, array.dtype, order_like(array, "A"))
