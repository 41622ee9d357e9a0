"""Boolean masks: packing the chosen items into an array of run-time length, and back."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeVar

import numpy as np
from mlir import ir

from ngjit.frontend.recording.graph import check, current_graph, user_location
from ngjit.frontend.recording.registry import rule
from ngjit.frontend.values.array import Buffer, TracedArray
from ngjit.frontend.values.operands import as_array
from ngjit.frontend.values.primitives import Value, assign, copy_of, elementwise, generate, reduce
from ngjit.frontend.values.scalar import TracedScalar, as_index
from ngjit.frontend.values.shapes import broadcast_into
from ngjit.frontend.values.storage import new_array
from ngjit.ir.analyses import current_analyses
from ngjit.ir.casts import Number, convert, convert_to_real, parts, select_number
from ngjit.ir.control import Values, fold, loop, repeat_while, when
from ngjit.ir.index import ceil_div, greatest, index_val, least, usual_bound
from ngjit.ir.linear import Index, atom, is_size, product
from ngjit.ir.scalar import Val, constant, operation
from ngjit.ir.types import BOOL, INT64, UINT8, UINT64, DType
from ngjit.quiet import accepts
from ngjit.rules.common.layout import dense_steps
from ngjit.rules.common.subscripts import narrowed, with_axis, without_axis
from ngjit.rules.shape.reshaping import flat_view

Position = Sequence[Index]
Found = TypeVar("Found")

# A shorter mask is walked item by item, which compiles sooner.
MIN_PACKED_ITEMS = 4096


def _once_for_a_mask(compute: Callable[[TracedArray], Found]) -> Callable[[TracedArray], Found]:
    """Uses of an unchanged mask in one block get the same result."""

    @functools.wraps(compute)
    def look_up(mask: TracedArray) -> Found:
        # In an inner block it could be stale, as a loop may write the mask further down.
        block, buffer = ir.InsertionPoint.current.block, mask.buffer
        key = (block, buffer, mask.dtype, mask.extents, mask.steps, mask.offset)
        results: dict[Hashable, Found] = current_analyses().results[compute]

        def forget(written: Buffer) -> None:
            if written.may_overlap(buffer):
                results.pop(key, None)

        if key not in results:
            results[key] = compute(mask)
            current_graph().write_watchers.append(forget)
        return results[key]

    return look_up


@_once_for_a_mask
def true_count(mask: TracedArray) -> Index:
    if _is_long(mask):
        ones = elementwise(_count_ones, _packed(mask), dtype=UINT64)
    else:
        ones = mask if mask.dtype == BOOL else copy_of(mask, BOOL)
    wide = copy_of(ones, INT64)
    total = as_index(reduce(operator.add, wide, range(wide.ndim), constant(0, INT64)))
    return least(greatest(total, 0), product(mask.extents))


def _is_long(mask: TracedArray) -> bool:
    size = product(mask.extents)
    return is_size(size) and usual_bound(size) >= MIN_PACKED_ITEMS and mask.has_views


def _count_ones(word: Val) -> Val:
    return operation("math.ctpop", word)


@_once_for_a_mask
def _packed(mask: TracedArray) -> TracedArray:
    """A bit for each item, in C order, 64 to a word."""
    size = product(mask.extents)
    words = ceil_div(size, 64)
    flags = new_array([words * 64], BOOL)
    assign(narrowed(flags, 0, words * 64 - 64, 64), TracedScalar(constant(False, BOOL)))
    assign(flags.restrided(extents=mask.extents, steps=dense_steps(mask.extents, 1)), mask)

    def gathered(eight: Val) -> Val:
        """The product moves the low bit of each byte into the highest byte."""
        return eight * 0x0102040810204080 >> 56

    eights = flags.restrided(dtype=UINT64, extents=[words * 8], steps=[8])
    bits = as_array(elementwise(gathered, eights, dtype=UINT8))
    return bits.restrided(dtype=UINT64, extents=[words], steps=[8])


@_once_for_a_mask
def _flat_positions(mask: TracedArray) -> TracedArray:
    """Those of a long mask's true items. The time goes by their number, not by its length."""
    words, found = _packed(mask), new_array([true_count(mask)], INT64)

    def word(at: Index, carried: Values) -> Values:
        def lowest(state: Values) -> Values:
            bits, count = Val(state[0], UINT64), Val(state[1], INT64)
            below = _count_ones(~bits & (bits - 1)).bitcast(INT64)
            found.write([atom(count.value)], index_val(at * 64) + below)
            return [(bits & (bits - 1)).value, (count + 1).value]

        start = [parts(words.read([at]))[0].value, *carried]
        return repeat_while(lambda state: Val(state[0]).differs(0), start, lowest)[1:]

    with user_location():
        fold(words.extents[0], [constant(0, INT64).value], word)
    return found


def _flat(array: TracedArray, mask: TracedArray) -> TracedArray | None:
    """The array with one axis, if it is to be reached through `_flat_positions`."""
    return flat_view(array) if _is_long(mask) else None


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
    if (flat := _flat(array, mask)) is None:
        return without_axis(_compact(mask, lambda at: [array.read(at)], 1, array.dtype), 1)
    found = _flat_positions(mask)
    return generate(lambda at: flat.read(_position_in(found, at)), found.extents, array.dtype)


def _position_in(found: TracedArray, at: Position) -> Position:
    return [atom(parts(found.read(at))[0].value)]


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

    if (flat := _flat(array, mask)) is None:
        with when(index_val(length) > 0):
            _walk(mask, place)
        return
    found = _flat_positions(mask)
    with user_location(), loop(count) as at:
        item = convert(values.read([least(at, length - 1)]), array.item_dtype)
        flat.write(_position_in(found, [at]), item)


def _true_positions(mask: TracedArray) -> TracedArray:
    if mask.ndim == 1 and _is_long(mask):
        return with_axis(copy_of(_flat_positions(mask)), 1)
    return _compact(mask, lambda at: [index_val(each) for each in at], mask.ndim, INT64)


@rule(np.nonzero, method="nonzero")
def nonzero(a: Any) -> tuple[TracedArray, ...]:
    mask = as_array(a)
    if not mask.ndim:
        if not accepts(np.nonzero, 1):
            raise ValueError("Calling nonzero on 0d arrays is not allowed.")
        return nonzero(mask[None])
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
