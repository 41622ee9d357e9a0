"""Functions that pick items by position along one axis: `take`, `repeat` and their kin."""

from __future__ import annotations

import functools
import operator
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from ngjit.frontend.recording.graph import check, user_location
from ngjit.frontend.recording.registry import rule
from ngjit.frontend.values.array import TracedArray
from ngjit.frontend.values.operands import as_array, contains_traced
from ngjit.frontend.values.primitives import Value, copy_of, generate
from ngjit.frontend.values.scalar import as_index, as_python_int
from ngjit.frontend.values.shapes import broadcast_shape, require_equal, stretched
from ngjit.frontend.values.storage import MAX_ARRAY_BYTES, new_array
from ngjit.ir.control import fold, loop
from ngjit.ir.index import greatest, index_val, least
from ngjit.ir.linear import Index, atom
from ngjit.ir.scalar import constant
from ngjit.ir.types import FLOAT64, INT64
from ngjit.quiet import accepts
from ngjit.rules.common.coercion import source_for
from ngjit.rules.common.layout import non_negative, settled_extent
from ngjit.rules.common.reducing import give
from ngjit.rules.common.subscripts import IndexArray, narrowed, out_of_bounds, with_axis
from ngjit.rules.creation.ranges import counting
from ngjit.rules.elementwise.ufuncs import require_cast
from ngjit.rules.indexing.gather import Lookup, checked_indices, gather, subscript_order
from ngjit.rules.indexing.scatter import write_through
from ngjit.rules.shape.reshaping import flat_items, reshaped_copy
from ngjit.rules.shape.views import along

# So many copies are written whatever the count, to be overwritten, so that no branch is missed.
_WRITTEN_AHEAD = 8


def _array_and_axis(a: Any, axis: Any) -> tuple[TracedArray, int]:
    """With no axis, the array is read as if it were flat."""
    array = as_array(a)
    if axis is None or not array.ndim:
        array = flat_items(array)
    return array, 0 if axis is None else normalize_axis_index(operator.index(axis), array.ndim)


def _integers(given: Any, casting: str) -> IndexArray:
    """Indices or counts. An array must cast to integers, while numbers and lists are converted."""
    if isinstance(given, np.ndarray):
        require_cast(given.dtype, INT64, casting)
    if not contains_traced(given):
        return np.asarray(given, INT64)
    found = as_array(source_for(given, INT64))
    return found if found.dtype.kind in "iu" else copy_of(found, INT64)


def _mode_name(mode: Any) -> str:
    """NumPy has several spellings of each mode, which an index out of range tells apart."""
    try:
        return str(np.take(["wrap", "clip"], 2, mode=mode))
    except IndexError:
        return "raise"


@rule(np.take, method="take")
def take(a: Any, indices: Any, axis: Any = None, out: Any = None, mode: Any = "raise") -> Value:
    (array, axis), picks = _array_and_axis(a, axis), _integers(indices, "same_kind")
    mode = _mode_name(mode)
    length = array.extents[axis]
    if mode != "raise":
        wide = copy_of(as_array(picks), INT64)
        last = as_python_int(greatest(length - 1, 0))
        picks = as_array(wide % (last + 1) if mode == "wrap" else wide.clip(0, last))
    if 0 not in array.extents[:axis]:  # NumPy checks no index if it uses none
        picks = checked_indices(picks, length, functools.partial(out_of_bounds, axis=axis))
    result = gather(Lookup(array, [as_array(picks)], axis))
    if out is not None and not accepts(
        np.zeros(1, result.dtype).take, [0], out=np.zeros(1, out.dtype)
    ):
        require_cast(out.dtype, result.dtype, "safe")
    return give(result, out)


def _along_axis(arr: Any, indices: Any, axis: Any) -> Lookup:
    """The subscript that has `indices` on one axis, and each item's own position on the others."""
    array, picks = flat_items(arr) if axis is None else as_array(arr), as_array(indices)
    axis = normalize_axis_index(0 if axis is None else operator.index(axis), array.ndim)
    if picks.dtype.kind not in "iu":
        raise IndexError("`indices` must be an integer array")
    if picks.ndim != array.ndim:
        raise ValueError("`indices` and `arr` must have the same number of dimensions")
    others = [1 if each == axis else extent for each, extent in enumerate(array.extents)]
    try:
        shape = broadcast_shape(others, picks.extents)
    except ValueError:
        raise IndexError("shape mismatch: indexing arrays could not be broadcast") from None
    grids = [along(counting([n], 0, INT64), at, array.ndim) for at, n in enumerate(others)]
    if 0 not in shape:
        error = functools.partial(out_of_bounds, axis=axis)
        grids[axis] = checked_indices(picks, array.extents[axis], error)
    return Lookup(array, [stretched(grid, shape) for grid in grids], 0)


@rule(np.take_along_axis)
def take_along_axis(arr: Any, indices: Any, axis: Any = -1) -> TracedArray:
    lookup = _along_axis(arr, indices, axis)
    return gather(lookup, subscript_order(lookup))


@rule(np.put_along_axis)
def put_along_axis(arr: Any, indices: Any, values: Any, axis: Any) -> None:
    array = as_array(arr)
    array.prepare_write()
    if axis is None and not array.flags.c_contiguous:
        raise ValueError("assignment destination is read-only")  # NumPy would write a frozen copy
    write_through(_along_axis(array, indices, axis), source_for(values, array.dtype))


@rule(np.repeat, method="repeat")
def repeat(a: Any, repeats: Any, axis: Any = None) -> TracedArray:
    array, axis = _array_and_axis(a, axis)
    if isinstance(repeats, int | np.integer):
        return _repeat_evenly(array, as_index(repeats), axis)
    counts = _integers(repeats, "safe")
    if counts.ndim > 1:
        raise ValueError("object too deep for desired array")
    if as_array(counts).extents in ((), (1,)):
        return _repeat_evenly(array, as_index(counts[(0,) * counts.ndim]), axis)
    require_equal(as_array(counts).extents[0], array.extents[axis], _wrong_number_of_counts)
    if isinstance(counts, TracedArray):
        if array.ndim == 1:
            return _repeated(array, copy_of(counts, INT64))
        origins = _repeated(
            generate(lambda at: index_val(at[0]), counts.extents, INT64), copy_of(counts, INT64)
        )
    else:
        origins = as_array(np.repeat(np.arange(len(counts)), counts))
    return gather(Lookup(array, [origins], axis))


def _wrong_number_of_counts(given: int, wanted: int) -> ValueError:
    return ValueError(f"operands could not be broadcast together with shape ({wanted},) ({given},)")


def _repeat_evenly(array: TracedArray, count: Index, axis: int) -> TracedArray:
    count = non_negative(settled_extent(count))
    shape = [n * count if at == axis else n for at, n in enumerate(array.extents)]
    return reshaped_copy(with_axis(array, axis + 1, count), shape)


def _repeated(items: TracedArray, counts: Any) -> TracedArray:
    """Each item, as many times as it is counted."""
    totals = counts.min(initial=0), counts.sum(dtype=FLOAT64), counts.sum()  # in one pass
    check(totals[0].number >= 0, lambda: ValueError("repeats may not contain negative values."))
    limit = MAX_ARRAY_BYTES // max(items.itemsize, INT64.itemsize)
    check(totals[1].number < limit, lambda: MemoryError("Unable to allocate the result of repeat"))
    total = least(greatest(as_index(totals[2]), 0), limit)
    result = new_array([total + _WRITTEN_AHEAD], items.dtype)

    def step(position: Index, carried: Any) -> Any:
        start, count = atom(carried[0]), atom(counts.read([position]).value)
        item = items.read([position])
        for ahead in range(_WRITTEN_AHEAD):
            result.write([start + ahead], item)
        with loop(start + count, start + _WRITTEN_AHEAD) as at:
            result.write([at], item)
        return [index_val(start + count).value]

    with user_location():
        fold(counts.extents[0], [constant(0, INT64).value], step)
    return narrowed(result, 0, 0, total)
