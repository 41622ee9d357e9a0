"""Boolean masks: packing the chosen items into an array of run-time length, and back."""

from __future__ import annotations

import operator
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np
from mlir import ir

from ngjit.frontend.recording.graph import check, current_graph, user_location
from ngjit.frontend.recording.registry import rule
from ngjit.frontend.values.array import Buffer, TracedArray
from ngjit.frontend.values.operands import as_array
from ngjit.frontend.values.primitives import Value, assign, copy_of, elementwise, reduce
from ngjit.frontend.values.scalar import as_index
from ngjit.frontend.values.shapes import broadcast_into
from ngjit.frontend.values.storage import new_array
from ngjit.ir.analyses import current_analyses
from ngjit.ir.casts import Number, convert, convert_to_real, select_number
from ngjit.ir.control import fold, when
from ngjit.ir.index import greatest, index_val, least
from ngjit.ir.linear import Index, atom, product
from ngjit.ir.scalar import Val, constant
from ngjit.ir.types import BOOL, INT64, DType
from ngjit.rules.common.subscripts import narrowed, without_axis

Position = Sequence[Index]


def true_count(mask: TracedArray) -> Index:
    """How many items are true. Uses of an unchanged mask in one block get the same index."""
    # In an inner block the count could be stale, as a loop may write the mask further down.
    block, buffer = ir.InsertionPoint.current.block, mask.buffer
    key = (block, buffer, mask.dtype, mask.extents, mask.steps, mask.offset)
    counts: dict[Hashable, Index] = current_analyses().results[true_count]

    def forget(written: Buffer) -> None:
        if written.may_overlap(buffer):
            counts.pop(key, None)

    if key not in counts:
        ones = copy_of(mask if mask.dtype == BOOL else copy_of(mask, BOOL), INT64)
        total = as_index(reduce(operator.add, ones, range(mask.ndim), constant(0, INT64)))
        counts[key] = least(greatest(total, 0), product(mask.extents))
        current_graph().write_watchers.append(forget)
    return counts[key]


def _walk(mask: TracedArray, visit: Callable[[Position, Val, Index], None]) -> None:
    """Call `visit(position, is true, true items before it)` at every position, in C order."""

    def nest(outer: Position, before: ir.Value) -> Sequence[ir.Value]:
        if len(outer) < mask.ndim:
            extent = mask.extents[len(outer)]
            return fold(extent, [before], lambda at, carried: nest([*outer, at], carried[0]))
        is_true = convert_to_real(mask.read(outer), BOOL)
        visit(outer, is_true, atom(before))
        return [(Val(before, INT64) + convert_to_real(is_true, INT64)).value]

    with user_location():
        nest([], constant(0, INT64).value)


def _compact(
    mask: TracedArray, row: Callable[[Position], Sequence[Number]], width: int, dtype: DType
) -> TracedArray:
    """The rows of `width` items at the true positions of the mask."""
    count, table = true_count(mask), new_array([product(mask.extents), width], dtype)

    def keep(position: Position, is_true: Val, before: Index) -> None:
        # A row that is not chosen is overwritten by the next, so no branch is mispredicted.
        for column, item in enumerate(row(position)):
            table.write([before, column], item)

    _walk(mask, keep)
    return narrowed(table, 0, 0, count)


def masked_items(array: TracedArray, mask: TracedArray) -> TracedArray:
    """`array[mask]`, for a mask of the array's shape."""
    return without_axis(_compact(mask, lambda at: [array.read(at)], 1, array.dtype), 1)


def expand_into(array: TracedArray, mask: TracedArray, values: TracedArray) -> None:
    """`array[mask] = values`, for a mask of the array's shape. Neither may overlap the array."""

    def mismatch(given: int, wanted: int) -> ValueError:
        return ValueError(
            f"NumPy boolean array indexing assignment cannot assign {given} input values "
            f"to the {wanted} output values where the mask is true"
        )

    (length,), count = values.extents, true_count(mask)
    if length != count:
        fits = index_val(length).equals(index_val(count)) | index_val(length).equals(1)
        check(fits, mismatch, length, count)

    def place(position: Position, is_true: Val, before: Index) -> None:
        # The clamp broadcasts a single value, and keeps the reads after the last one in range.
        new = convert(values.read([least(before, length - 1)]), array.item_dtype)
        array.write(position, select_number(is_true, new, array.read(position)))

    with when(index_val(length) > 0):
        _walk(mask, place)


def _true_positions(mask: TracedArray) -> TracedArray:
    return _compact(mask, lambda at: [index_val(each) for each in at], mask.ndim, INT64)


@rule(np.nonzero, method="nonzero")
def nonzero(a: Any) -> tuple[TracedArray, ...]:
    mask = as_array(a)
    if not mask.ndim:
        raise ValueError("Calling nonzero on 0d arrays is not allowed.")
    table = _true_positions(mask)
    return tuple(without_axis(table, 1, axis) for axis in range(mask.ndim))


@rule(np.argwhere)
def argwhere(a: Any) -> TracedArray:
    mask = as_array(a)
    table = _true_positions(mask)
    return copy_of(table, order=(1, 0)) if mask.ndim > 1 else table


@rule(np.flatnonzero)
def flatnonzero(a: Any) -> TracedArray:
    return nonzero(np.ravel(as_array(a)))[0]


def assign_where(target: TracedArray, mask: Value, values: Value) -> None:
    """Assign where the mask is true. It and the values broadcast to the target."""

    def choose(old: Number, is_true: Val, new: Number) -> Number:
        return select_number(is_true, convert(new, target.item_dtype), old)

    operands = [
        broadcast_into(each, target.extents) if isinstance(each, TracedArray) else each
        for each in (mask, values)
    ]
    assign(target, elementwise(choose, target, *operands, dtype=target.item_dtype))
