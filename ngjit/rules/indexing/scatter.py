"""Writing with arrays of indices, in C order. Every index is checked before anything is written."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ngjit.frontend.recording.graph import user_location
from ngjit.frontend.values.array import TracedArray
from ngjit.frontend.values.operands import as_array, as_value
from ngjit.frontend.values.primitives import Value, assign, item_of, positions
from ngjit.frontend.values.scalar import TracedScalar
from ngjit.frontend.values.shapes import broadcast_into
from ngjit.ir.casts import convert
from ngjit.rules.common.subscripts import Selection, select, subarray, with_axis
from ngjit.rules.indexing.gather import Lookup, apart_from, lookup_of, whole_mask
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
    else:
        write_through(lookup_of(selection, is_raw=True), values)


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
