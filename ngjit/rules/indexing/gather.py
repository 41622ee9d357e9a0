"""Reading with arrays of indices. Every index is checked before anything is read."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ngjit.frontend.recording.graph import check, checked_position, user_location
from ngjit.frontend.values.array import TracedArray
from ngjit.frontend.values.operands import as_array
from ngjit.frontend.values.primitives import copy_of, elementwise, positions, reduce
from ngjit.frontend.values.shapes import broadcast_shape, kept_order, stretched
from ngjit.frontend.values.storage import new_array
from ngjit.ir.casts import convert_to_real, parts
from ngjit.ir.dialect import wrap
from ngjit.ir.index import INT64_MAX, INT64_MIN, index_of, index_val, lower_bound
from ngjit.ir.linear import Index, product
from ngjit.ir.operations import emit
from ngjit.ir.scalar import Val, constant, maximum, minimum, select
from ngjit.ir.types import INT64, UINT64
from ngjit.rules.common.layout import Axes, step_order
from ngjit.rules.common.subscripts import IndexArray, Selection, out_of_bounds
from ngjit.rules.indexing.masks import masked_items, nonzero


class Lookup(NamedTuple):
    """`source[:, :, i, j]`: `place` whole axes, then one for each array of `indices`.

    The indices are of one shape, and share no memory with the source. They are int64 and never
    negative, unless `is_raw`: only `origin` can read those. They are in range, unless there is an
    `error`, which `origin` raises for one that is not.
    """

    source: TracedArray
    indices: Sequence[TracedArray]
    place: int
    is_raw: bool = False
    error: Callable[[int, int], Exception] | None = None

    @property
    def index_shape(self) -> tuple[Index, ...]:
        return self.indices[0].extents if self.indices else ()

    @property
    def trailing(self) -> tuple[Index, ...]:
        return self.source.extents[self.place + len(self.indices) :]

    @property
    def shape(self) -> tuple[Index, ...]:
        return (*self.source.extents[: self.place], *self.index_shape, *self.trailing)

    def origin(self, position: Sequence[Index]) -> list[Index]:
        """Where in the source a position of the result is, which may lack trailing axes."""
        start, stop = self.place, self.place + len(self.index_shape)
        picked = [parts(each.read(position[start:stop]))[0] for each in self.indices]
        places = map(self._place_of, picked, self.source.extents[start:])
        return [*position[:start], *places, *position[stop:]]

    def _place_of(self, index: Val, extent: Index) -> Index:
        if self.error:
            wide = index_of(convert_to_real(index, INT64).value)
            return checked_position(wide, extent, self.error)
        return index_of((_wrapped(index, extent) if self.is_raw else index).value)


def extreme(indices: TracedArray, combine: Callable[[Val, Val], Val]) -> Val:
    """The `minimum` or `maximum` as an int64. That of no items passes every range check."""
    initial = constant(INT64_MAX if combine is minimum else INT64_MIN, INT64)
    wide = indices if indices.dtype == INT64 else copy_of(indices, INT64)
    return parts(reduce(combine, wide, range(wide.ndim), initial).read(()))[0]


def checked_indices(
    indices: IndexArray, extent: Index, error: Callable[[int, int], Exception], wraps: bool = True
) -> TracedArray:
    """`error(index, extent)` if one is out of range. With `wraps`, new int64s that count from 0."""
    if not isinstance(indices, TracedArray) and isinstance(extent, int):
        known = indices.astype(INT64)
        outside = known[(known < -extent) | (known >= extent)]
        if outside.size:
            raise error(int(outside[0]), extent)
        return as_array(known + extent * (known < 0))
    indices, length = as_array(indices), index_val(extent)
    limits = np.iinfo(np.uint8 if indices.dtype.kind == "b" else indices.dtype)
    if limits.max >= lower_bound(extent):

        def from_lowest(item: Val) -> Val:
            """Counted from `-extent`. As unsigned, one that is lower still is greatest."""
            return (convert_to_real(item, INT64) + length).bitcast(UINT64)

        places = as_array(elementwise(from_lowest, indices, dtype=UINT64))
        greatest = reduce(maximum, places, range(places.ndim), constant(0, UINT64)).read(())
        place = parts(greatest)[0]
        is_empty = index_val(product(indices.extents)).equals(0)
        holds = (place < (length * 2).bitcast(UINT64)) | is_empty
        check(holds, error, place.bitcast(INT64) - length, extent)
    if not wraps:
        return indices
    return as_array(elementwise(lambda item: _wrapped(item, extent), indices, dtype=INT64))


def _wrapped(item: Val, extent: Index) -> Val:
    index = convert_to_real(item, INT64)
    is_never_negative = item.dtype.kind in "bu" and item.dtype != UINT64
    return index if is_never_negative else select(index < 0, index + index_val(extent), index)


def _extents(indices: IndexArray) -> Sequence[Index]:
    return indices.extents if isinstance(indices, TracedArray) else indices.shape


def lookup_of(selection: Selection, is_raw: bool = False) -> Lookup:
    """Turn masks into positions, check and broadcast the indices, and bring their axes together."""
    view, picks, place, _ = selection
    arrays: dict[int, IndexArray] = {}
    for pick in picks:
        found = nonzero(pick.indices) if pick.is_mask else [pick.indices]
        arrays.update(zip(pick.axes, found, strict=True))
    shapes = [_extents(each) for each in arrays.values()]
    try:
        shape = broadcast_shape(*shapes)
    except ValueError:
        raise IndexError(
            "shape mismatch: indexing arrays could not be broadcast together with shapes "
            + " ".join(map(str, shapes))
        ) from None
    for pick in picks:
        if 0 in shape:  # NumPy checks no index if it uses none
            arrays.update(dict.fromkeys(pick.axes, new_array(shape, INT64)))
        elif not pick.is_mask:
            error = functools.partial(out_of_bounds, axis=pick.user_axis)
            checked = checked_indices(pick.indices, view.extents[pick.axis], error, not is_raw)
            arrays[pick.axis] = apart_from(view, checked) if is_raw else checked
    others = [axis for axis in range(view.ndim) if axis not in arrays]
    source = view.transposed([*others[:place], *arrays, *others[place:]])
    return Lookup(
        source, [stretched(as_array(each), shape) for each in arrays.values()], place, is_raw
    )


def gather(lookup: Lookup, order: Axes | None = None) -> TracedArray:
    result = new_array(lookup.shape, lookup.source.dtype, order)
    if 0 in result.extents or 0 in lookup.source.extents:
        return result
    with user_location():
        if all(each.has_views for each in (result, lookup.source, *lookup.indices)):
            for part, out in zip(lookup.source.views(), result.views(), strict=True):
                wrapped = [wrap(each.views()[0]) for each in lookup.indices]
                emit("ng.gather", [part.emit(), out.emit(), *wrapped], axis=lookup.place)
        else:
            with positions(lookup.shape) as at:
                result.write(at, lookup.source.read(lookup.origin(at)))
    return result


def subscript_order(lookup: Lookup) -> Axes:
    """NumPy lays the axes of the indices outermost, wherever they stand in the shape."""
    place, count, rank = lookup.place, len(lookup.indices), len(lookup.index_shape)
    whole = [axis for axis in step_order(lookup.source) if not place <= axis < place + count]
    return [
        *(place + axis for axis in kept_order(lookup.indices, rank)),
        *(axis if axis < place else axis - count + rank for axis in whole),
    ]


def whole_mask(selection: Selection) -> TracedArray | None:
    """The mask, if it is the only index array and covers every axis of the view."""
    view, (pick, *others) = selection.view, selection.picks
    covers = pick.is_mask and not others and pick.indices.ndim == view.ndim
    return as_array(pick.indices) if covers else None


def gathered(selection: Selection) -> Any:
    """The result of a subscript that has index arrays."""
    mask = whole_mask(selection)
    if mask is not None:
        return masked_items(selection.view, mask)
    lookup = lookup_of(selection)
    return gather(lookup, subscript_order(lookup))


def apart_from(target: TracedArray, array: TracedArray) -> TracedArray:
    """The array, or a copy if writing the target could change it."""
    return copy_of(array) if array.buffer.may_overlap(target.buffer) else array
