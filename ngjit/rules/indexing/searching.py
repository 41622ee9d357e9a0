"""Finding each item's place in a table: binary search, interpolation and counting."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from mlir import ir

from ngjit.frontend.recording.graph import user_location
from ngjit.frontend.recording.registry import rule
from ngjit.frontend.values.array import TracedArray
from ngjit.frontend.values.operands import as_array, as_value
from ngjit.frontend.values.primitives import Value, assign, item_of, positions
from ngjit.frontend.values.scalar import TracedScalar, as_index
from ngjit.frontend.values.storage import MAX_ARRAY_BYTES, new_array
from ngjit.ir.casts import Number, convert_to_real, number_constant
from ngjit.ir.control import Values, branch, fold, loop, repeat_while
from ngjit.ir.dates import sort_key
from ngjit.ir.index import ceil_div, greatest, index_val, least, usual_bound
from ngjit.ir.linear import Index, atom
from ngjit.ir.scalar import Val, constant, is_nan, maximum, minimum, select
from ngjit.ir.types import BOOL, FLOAT32, FLOAT64, INT64, UINT64, DType, is_date, is_half
from ngjit.quiet import accepts
from ngjit.rules.common.layout import non_negative, settled_extent
from ngjit.rules.common.reducing import common_length, give, require, require_items, unit_model
from ngjit.rules.host.calls import call_on_host

_RUN = 1024  # points that are interpolated in order; the runs go to threads


def leading_count(length: Index, holds: Callable[[Index], Val]) -> Val:
    """How many of `range(length)` satisfy `holds`, which is true up to a point and then false.

    The range halves at each step whichever way the test goes, so no branch depends on the data.
    """

    def advanced(low: Val, half: Index, rest: Index) -> Val:
        return select(holds(atom(low.value) + half), low + index_val(rest), low)

    def step(state: Sequence[ir.Value]) -> list[ir.Value]:
        low, remaining = map(Val, state)
        half = (remaining >> 1).value
        return [advanced(low, atom(half), atom(remaining.value) - atom(half)).value, half]

    count = constant(0, INT64)
    if not isinstance(length, int):
        start = [count.value, index_val(length).value]
        return Val(repeat_while(lambda state: Val(state[1]) > 0, start, step)[0])
    while length:
        count, length = advanced(count, length // 2, length - length // 2), length // 2
    return count


def _for_each(keys: TracedArray, dtype: DType, find: Callable[[Number], Number]) -> Value:
    result = new_array(keys.extents, dtype)
    with user_location(), positions(keys.extents) as at:
        result.write(at, find(keys.read(at)))
    return give(result)


def sorts_before(left: Val, right: Val) -> Val:
    """`<`, with NaN after every number, as `np.sort` has it."""
    if is_date(left.dtype):
        return sort_key(left) < sort_key(right)
    return (left < right) | (is_nan(right) & ~is_nan(left))


def _insertion_point(
    table: TracedArray, key: Number, key_dtype: DType, side: str, is_reversed: Val | None = None
) -> Val:
    (length,), dtype = table.extents, np.result_type(table.dtype, key_dtype)
    dtype = FLOAT32 if is_half(dtype) else dtype
    wanted = convert_to_real(key, dtype)

    def comes_first(index: Index) -> Val:
        if is_reversed is not None:
            index = atom(select(is_reversed, index_val(length - 1 - index), index_val(index)).value)
        item = convert_to_real(table.read([index]), dtype)
        return sorts_before(item, wanted) if side == "left" else ~sorts_before(wanted, item)

    return leading_count(length, comes_first)


@rule(np.searchsorted, method="searchsorted")
def searchsorted(a: Any, v: Any, side: Any = "left", sorter: Any = None) -> Any:
    table, keys = as_array(a), as_array(v)
    np.searchsorted(unit_model(table), unit_model(table), side)  # for NumPy's errors
    if "c" in (table.dtype.kind, keys.dtype.kind) or is_date(table.dtype) != is_date(keys.dtype):
        return call_on_host(np.searchsorted, table, keys, side, sorter)
    if sorter is not None:
        table = _sorted_by(table, as_array(sorter))
    return _for_each(keys, INT64, lambda key: _insertion_point(table, key, keys.dtype, side))


def _sorted_by(table: TracedArray, sorter: Any) -> TracedArray:
    if sorter.ndim != 1 or sorter.dtype.kind not in "iu":
        raise TypeError("sorter must be a 1-D array of integers")
    common_length(sorter, table, "sorter.size must equal a.size")
    require((sorter >= 0) & (sorter < table.size), lambda: ValueError("Sorter index out of range."))
    return as_array(table[sorter])


@rule(np.digitize)
def digitize(x: Any, bins: Any, right: Any = False) -> Value:
    keys, edges, side = as_array(x), as_array(bins), "left" if right else "right"
    np.digitize(unit_model(keys), unit_model(edges))  # for NumPy's errors
    rises, falls = (edges[:-1] < edges[1:]).any(), (edges[:-1] > edges[1:]).any()
    message = "bins must be monotonically increasing or decreasing"
    require(~(rises & falls), lambda: ValueError(message))
    is_reversed = convert_to_real(falls.number, BOOL)

    def bin_of(key: Number) -> Val:
        count = _insertion_point(edges, key, keys.dtype, side, is_reversed)
        return select(is_reversed, index_val(edges.extents[0]) - count, count)

    return _for_each(keys, INT64, bin_of)


@rule(np.interp)
def interp(
    x: Any, xp: Any, fp: Any, left: Any = None, right: Any = None, period: Any = None
) -> Any:
    keys, xs, ys = as_array(x), as_array(xp), as_array(fp)
    if period is not None or ys.dtype.kind == "c":
        return call_on_host(np.interp, keys, xs, ys, left, right, period)
    np.interp(unit_model(keys), unit_model(xs), unit_model(ys))  # for NumPy's errors
    require_items(xs.extents, "array of sample points is empty")
    length = common_length(xs, ys, "fp and xp are not of the same length.")

    def read(array: TracedArray, index: Index) -> Val:
        return convert_to_real(array.read([index]), FLOAT64)

    def outside(given: Any, index: Index) -> Val:
        return (
            read(ys, index) if given is None else convert_to_real(item_of(as_value(given)), FLOAT64)
        )

    below, above = outside(left, 0), outside(right, length - 1)
    lowest, highest = read(xs, 0), read(xs, length - 1)

    def segment_of(at: Val) -> Val:
        return maximum(leading_count(length, lambda index: read(xs, index) <= at) - 1, 0)

    def ends_of(start: Val) -> list[Index]:
        return [atom(each.value) for each in (start, minimum(start + 1, index_val(length - 1)))]

    def value_on(start: Val, at: Val) -> Val:
        points = (read(array, end) for array in (xs, ys) for end in ends_of(start))
        inside = _on_segment(at, *points)
        inside = select(start.equals(index_val(length - 1)), read(ys, length - 1), inside)
        return select(at < lowest, below, select(at > highest, above, inside))

    def value_at(key: Number) -> Val:
        at = convert_to_real(key, FLOAT64)
        return value_on(segment_of(at), at)

    if keys.ndim != 1 or usual_bound(keys.extents[0]) < _RUN:
        return _for_each(keys, FLOAT64, value_at)

    def search_from(guess: Val, at: Val, tries: int = 2) -> Val:
        """Points are often sorted, so each lies on the last one's segment or on the next."""
        if not tries:
            return segment_of(at)
        low, high = (read(xs, end) for end in ends_of(guess))

        def further() -> Values:
            return [search_from(index_val(ends_of(guess)[1]), at, tries - 1).value]

        types = [guess.value.type]
        return Val(branch((low <= at) & (at < high), types, lambda: [guess.value], further)[0])

    (count,), result = keys.extents, new_array(keys.extents, FLOAT64)
    with user_location(), loop(ceil_div(count, _RUN)) as run:

        def step(item: Index, carried: Values) -> Values:
            at = read(keys, run * _RUN + item)
            start = search_from(Val(carried[0]), at)
            result.write([run * _RUN + item], value_on(start, at))
            return [start.value]

        fold(least(count - run * _RUN, _RUN), [constant(0, INT64).value], step)
    return result


def _on_segment(x: Val, x0: Val, x1: Val, y0: Val, y1: Val) -> Val:
    """The line through two points, with NumPy's answers where an infinity makes it NaN."""
    slope = (y1 - y0) / (x1 - x0)
    from_start, from_end = slope * (x - x0) + y0, slope * (x - x1) + y1
    from_end = select(is_nan(from_end) & y0.equals(y1), y0, from_end)
    y = select(x.equals(x0), y0, select(is_nan(from_start), from_end, from_start))
    return select(is_nan(x), x, y)


@rule(np.bincount)
def bincount(x: Any, /, weights: Any = None, minlength: Any = 0) -> TracedArray:
    bins: Any = as_array(x)
    amounts = None if weights is None else as_array(weights)
    dtype = np.bincount(unit_model(bins), None if amounts is None else unit_model(amounts)).dtype
    if amounts is not None:
        common_length(bins, amounts, "The weights and list don't have the same length.")
        if bins.extents == (0,):  # NumPy then ignores the weights, and their dtype
            amounts, dtype = None, INT64
    if minlength is None and accepts(np.bincount, [0], minlength=None):
        minlength = 0
    shortest = non_negative(settled_extent(as_index(minlength)), "'minlength' must not be negative")
    bins = bins.astype(INT64, copy=False)
    # As unsigned, a negative item is the greatest, so one pass serves both checks.
    greatest_bin = bins.astype(UINT64).max(initial=0).astype(INT64)
    require(greatest_bin >= 0, lambda: ValueError("'list' argument must have no negative elements"))
    last, limit = greatest_bin - (bins.size == 0), MAX_ARRAY_BYTES // dtype.itemsize
    require(last < limit, lambda: MemoryError("Unable to allocate the result of bincount"))
    result = new_array([greatest(least(as_index(last), limit) + 1, shortest)], dtype)
    assign(result, TracedScalar(number_constant(0, dtype)))
    with user_location(), loop(bins.extents[0]) as index:
        at = [atom(bins.read([index]).value)]
        amount = 1 if amounts is None else convert_to_real(amounts.read([index]), dtype)
        result.write(at, convert_to_real(result.read(at), dtype) + amount)
    return result
