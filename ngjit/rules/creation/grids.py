"""Grids of coordinates, and the objects such as `np.mgrid` and `np.r_` that slices describe."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ngjit.errors import UnsupportedError
from ngjit.frontend.recording.registry import MAKES_ARRAYS, rule
from ngjit.frontend.values.array import TracedArray
from ngjit.frontend.values.operands import as_array
from ngjit.frontend.values.primitives import copy_of
from ngjit.frontend.values.storage import new_array
from ngjit.ir.linear import Index
from ngjit.ir.types import DType
from ngjit.rules.common.coercion import source_for
from ngjit.rules.common.layout import as_shape
from ngjit.rules.common.promotion import promoted
from ngjit.rules.creation.arrays import creation_rule
from ngjit.rules.creation.ranges import arange, counting, linspace, range_length
from ngjit.rules.indexing.masks import nonzero
from ngjit.rules.shape.joining import concatenate, join, stack
from ngjit.rules.shape.reshaping import flat_items
from ngjit.rules.shape.views import along, broadcast_arrays, expand_dims, with_rank


@creation_rule(np.meshgrid)
def meshgrid(
    *xi: Any, copy: Any = True, sparse: Any = False, indexing: str = "xy"
) -> tuple[TracedArray, ...]:
    if indexing not in ("xy", "ij"):
        raise ValueError("Valid values for `indexing` are 'xy' and 'ij'.")
    axes = list(range(len(xi)))
    if indexing == "xy":
        axes[:2] = axes[1::-1]
    grids = tuple(along(flat_items(x), axis, len(xi)) for x, axis in zip(xi, axes, strict=True))
    grids = grids if sparse else broadcast_arrays(*grids)
    return tuple(copy_of(grid, order=range(len(xi))) for grid in grids) if copy else grids


@creation_rule(np.indices)
def indices(dimensions: Any, dtype: Any = int, sparse: Any = False) -> Any:
    shape, dtype = as_shape(tuple(dimensions)), np.dtype(dtype)
    if sparse:
        counts = (counting([extent], 0, dtype) for extent in shape)
        return tuple(along(count, axis, len(shape)) for axis, count in enumerate(counts))
    grids = [counting(shape, axis, dtype) for axis in range(len(shape))]
    return stack(grids) if grids else new_array([0], dtype)


@rule(np.ix_)
def ix_(*args: Any) -> tuple[TracedArray, ...]:
    vectors = [as_array(each) for each in args]
    if any(vector.ndim != 1 for vector in vectors):
        raise ValueError("Cross index must be 1 dimensional")
    vectors = [nonzero(each)[0] if each.dtype.kind == "b" else each for each in vectors]
    return tuple(along(vector, axis, len(vectors)) for axis, vector in enumerate(vectors))


def _bounds(entry: slice) -> tuple[Any, Any, Any]:
    return (
        0 if entry.start is None else entry.start,
        entry.stop,
        1 if entry.step is None else entry.step,
    )


def _counts_points(step: Any) -> bool:
    """A step of `5j` asks for five points, the last of them at `stop`."""
    return isinstance(step, complex | np.complexfloating)


def _grid_axis(entry: slice, dtype: DType) -> Any:
    start, stop, step = _bounds(entry)
    if _counts_points(step):
        length: Index = int(abs(step))
        step = 1 if length == 1 else (stop - start) / float(int(abs(step)) - 1)
    else:
        length = range_length(start, stop, step)
    return counting([length], 0, dtype) * step + start


def _grid_dtype(entries: Sequence[slice]) -> DType:
    numbers = [number for entry in entries for number in _bounds(entry)]
    return promoted(0, *(abs(each) if _counts_points(each) else each for each in numbers))


@rule(type(np.mgrid).__getitem__)
def _grid(grid: Any, key: Any) -> Any:
    if isinstance(key, slice):
        is_range = not _counts_points(key.step)
        return arange(*_bounds(key)) if is_range else _grid_axis(key, _grid_dtype([key]))
    dtype = _grid_dtype(key)
    vectors = [along(_grid_axis(entry, dtype), axis, len(key)) for axis, entry in enumerate(key)]
    if grid.sparse:
        return tuple(vectors)
    pieces = [with_rank(each, len(key) + 1) for each in broadcast_arrays(*vectors)]
    shape = [len(key), *pieces[0].extents[1:]]
    return join(pieces, 0, shape, dtype, range(len(shape)))


@rule(type(np.r_).__getitem__)
def _row_or_column(joiner: Any, key: Any) -> TracedArray:
    def piece(entry: Any) -> Any:
        if isinstance(entry, str):
            raise UnsupportedError(
                f"np.r_ and np.c_ with the string {entry!r} are not supported.",
                "Use np.concatenate or np.stack, with an axis.",
            )
        if not isinstance(entry, slice):
            return entry
        start, stop, step = _bounds(entry)
        return (
            linspace(start, stop, int(abs(step)))
            if _counts_points(step)
            else arange(start, stop, step)
        )

    pieces = [piece(entry) for entry in (key if isinstance(key, tuple) else (key,))]
    dtype = promoted(*pieces)
    arrays = [with_rank(source_for(each, dtype), 1) for each in pieces]
    arrays = [each if each.ndim >= joiner.ndmin else expand_dims(each, 1) for each in arrays]
    return concatenate(arrays, joiner.axis, dtype=dtype)


MAKES_ARRAYS.update(map(type, (np.mgrid, np.ogrid, np.r_, np.c_)))
