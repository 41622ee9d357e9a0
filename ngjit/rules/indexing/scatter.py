"""Writing with arrays of indices, in C order. A bad index leaves nothing to be seen written."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from ngjit.frontend.recording.graph import current_graph, user_location
from ngjit.frontend.values.array import TracedArray
from ngjit.frontend.values.operands import as_array, as_value
from ngjit.frontend.values.primitives import Value, assign, item_of, positions
from ngjit.frontend.values.scalar import TracedScalar
from ngjit.frontend.values.shapes import broadcast_into
from ngjit.ir.casts import convert
from ngjit.ir.control import when
from ngjit.ir.index import at_most
from ngjit.ir.linear import is_size
from ngjit.ir.operations import emit
from ngjit.ir.scalar import Val
from ngjit.ir.types import BOOL, scalar_type
from ngjit.rules.common.subscripts import Selection, out_of_bounds, select, subarray, with_axis
from ngjit.rules.indexing.gather import Lookup, apart_from, checked_indices, lookup_of, whole_mask
from ngjit.rules.indexing.masks import assign_where, expand_into

Update = Callable[[TracedScalar, TracedScalar], TracedScalar]


def scatter(array: TracedArray, key: Any, values: Any, update: Update) -> None:
    """Replace each item of `array[key]` with `update(item, value)`, as often as it is named."""
    array.prepare_write()
    write_through(lookup_of(select(array, key), is_raw=True), as_value(values), update)


def scatter_selection(selection: Selection, values: Value) -> None:
    """Assign to a subscript that has index arrays."""
    view, (pick, *others), place, _ = selection
    mask = whole_mask(selection)
    if pick.is_mask and not others and place == pick.axis:
        after = view.ndim - pick.axes.stop
        if values.ndim <= after or values.extents[~after] == 1:
            _assign_rows_where(selection, values)
            return
    if mask is not None and values.ndim == 1:
        expand_into(view, apart_from(view, mask), apart_from(view, as_array(values)))
    elif _is_ragged(selection) and not current_graph().catcher:
        _write_ragged(selection, values)
    else:
        write_through(lookup_of(selection, is_raw=True), values)


def _is_ragged(selection: Selection) -> bool:
    """Is it a vector, and is the number of its indices data, as in a sparse row?"""
    view, (pick, *others), _, _ = selection
    if others or pick.is_mask or not isinstance(pick.indices, TracedArray):
        return False
    is_plain = view.ndim == pick.indices.ndim == 1 and view.has_views
    return is_plain and not is_size(pick.indices.extents[0]) and at_most(1, view.extents[0])


def _write_ragged(selection: Selection, values: Value) -> None:
    """A pass over a few indices is dear, so only a target that outlasts an error gets one."""
    view, (pick,), _, _ = selection
    error = functools.partial(out_of_bounds, axis=pick.user_axis)
    indices = apart_from(view, as_array(pick.indices))
    with when(Val(emit("ng.is_visible", [view.views()[0].base], [scalar_type(BOOL)]).result)):
        checked_indices(indices, view.extents[0], error, wraps=False)
    write_through(Lookup(view, [indices], 0, is_raw=True, error=error), values)


def _assign_rows_where(selection: Selection, values: Value) -> None:
    """The values are the same wherever the mask is true, so no item needs to be counted."""
    view, (pick,) = selection.view, selection.picks
    mask, after = as_array(pick.indices), view.extents[pick.axes.stop :]
    if isinstance(values, TracedArray):
        values = broadcast_into(values, [*view.extents[: pick.axis], 1, *after])
        for _ in pick.axes[1:]:
            values = with_axis(values, pick.axis)
    for _ in after:
        mask = with_axis(mask, mask.ndim)
    assign_where(view, mask, values)


def write_through(lookup: Lookup, values: Value, update: Update | None = None) -> None:
    """Without `update`, the last value for a position wins."""
    target, place = lookup.source, lookup.place
    if isinstance(values, TracedArray):
        if values.ndim:
            values = broadcast_into(apart_from(target, values), lookup.shape)
        else:
            values = TracedScalar(item_of(values))
    if 0 in lookup.shape:
        return
    rank = place + len(lookup.index_shape)
    with user_location(), positions(lookup.shape[:rank]) as at:
        row = subarray(target, lookup.origin(at))
        new = subarray(values, at) if isinstance(values, TracedArray) else values
        if update is None and row.ndim:
            assign(row, new)
            return
        with positions(row.extents) as within:
            item = TracedScalar(new.read(within)) if isinstance(new, TracedArray) else new
            item = update(TracedScalar(row.read(within)), item) if update else item
            row.write(within, convert(item.number, row.item_dtype))
