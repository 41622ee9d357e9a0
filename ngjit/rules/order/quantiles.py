"""Medians, quantiles and percentiles, and their forms that pass over NaN."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from ngjit.frontend.recording.graph import check, current_graph, user_location
from ngjit.frontend.recording.registry import rule
from ngjit.frontend.values.array import TracedArray
from ngjit.frontend.values.operands import as_array, contains_traced
from ngjit.frontend.values.primitives import Value, assign, elementwise, fill_points, positions
from ngjit.frontend.values.scalar import TracedScalar, as_index, as_python_int
from ngjit.frontend.values.storage import new_array
from ngjit.ir.casts import Number
from ngjit.ir.index import at_most, greatest, index_val, least, usual_bound
from ngjit.ir.linear import Index, product
from ngjit.ir.operations import producer
from ngjit.ir.scalar import Val, is_nan
from ngjit.ir.scalar import select as select_val
from ngjit.ir.types import FLOAT64, INT64, DType, is_half
from ngjit.library.order import quantiles, sorting
from ngjit.rules.common.algorithms import call_algorithm, call_unrolled
from ngjit.rules.common.items import InMemory, InRegisters, number_of, select
from ngjit.rules.common.layout import dense_steps, step_order
from ngjit.rules.common.promotion import cast, weak_type
from ngjit.rules.common.reducing import give_reduced, is_set, require, with_axes_last
from ngjit.rules.common.small_constants import if_known
from ngjit.rules.common.subscripts import narrowed, subarray, with_axis
from ngjit.rules.host.calls import call_on_host
from ngjit.rules.order import rows

# A 5 x 5 or 3 x 3 x 3 window; and 7 x 7 for short integers, of which a vector holds many.
MAX_NETWORK_LENGTH, MAX_NARROW_NETWORK_LENGTH = 27, 49
# NumPy's vectorised sort of this many items is as fast as a scalar quickselect.
MAX_SORTED_LENGTH = 2048
# A quickselect repays the time to compile it only on rows that are usually this long.
MIN_SELECTED_LENGTH = 1 << 17
# More quantiles than the first take one sort; more than the second, a loop.
MAX_SELECTIONS, MAX_UNROLLED_QUANTILES = 2, 8
# From this length on, `np.nanmedian` takes another way, whose result has another memory order.
_LONG_AXIS = 600

Statistic = Callable[..., Any]
"""From `Neighbours`, the number of items and perhaps a quantile, to a number."""


def _neighbours_in(row: Any) -> quantiles.Neighbours:
    def neighbours(rank: Any, takes_next: Any) -> tuple[Any, Any]:
        return row[rank], row[rank + takes_next]

    return neighbours


def _selecting_from(row: TracedArray) -> quantiles.Neighbours:
    """For a vector with room for one item, even if it is empty."""

    def neighbours(rank: Any, takes_next: Any) -> tuple[Any, Any]:
        items, length = InMemory(row), as_python_int(row.extents[0])
        start, stop, following = call_algorithm(
            sorting.narrow_down, items, length, cast(rank, INT64), MAX_SORTED_LENGTH
        )
        rest = least(greatest(as_index(stop - start), 0), MAX_SORTED_LENGTH)
        rows.sort_in_memory(narrowed(row, 0, as_index(start), rest))
        is_among_them = rank + takes_next < stop
        high = items[select(is_among_them, rank + takes_next, rank)]
        return items[rank], select(is_among_them, high, following)

    return neighbours


def _ordered_in_memory(items: TracedArray, uses: Index) -> tuple[quantiles.Neighbours, Any]:
    """As `rows.sorted_by_network`, NaN counts as infinity, and the other items are counted."""
    length, dtype = product(items.extents), items.dtype
    row = narrowed(new_array([greatest(length, 1)], dtype), 0, 0, length)
    shaped = row.restrided(extents=items.extents, steps=dense_steps(items.extents, dtype.itemsize))
    if dtype.kind == "f":
        assign(shaped, elementwise(lambda x: select_val(is_nan(x), np.inf, x), items, dtype=dtype))
        count = np.sum(~np.isnan(items))
    else:
        assign(shaped, items)
        count = cast(as_python_int(length), INT64)
    is_long = usual_bound(length) >= MIN_SELECTED_LENGTH and dtype.itemsize > 1
    if is_long and at_most(uses, MAX_SELECTIONS):
        return _selecting_from(row), count
    rows.sort_in_memory(row)
    return _neighbours_in(InMemory(row)), count


def _of_each_row(
    result: TracedArray,
    array: TracedArray,
    axes: list[int],
    statistic: Statistic,
    qs: Any,
    skips_nan: bool,
) -> Value:
    """Fill the result and give it; or give its only item, if that needs no memory.

    `qs` lists the further arguments of each statistic, or is a vector of quantiles.
    """
    source, dtype = with_axes_last(array, axes), result.dtype
    shape, length = source.extents[: -len(axes)], product(source.extents[-len(axes) :])
    stacked = result if result.ndim > len(shape) else with_axis(result, 0)
    size = _scalar(index_val(length))

    def value(neighbours: quantiles.Neighbours, count: Any, *q: Any) -> Number:
        found = call_unrolled(statistic, neighbours, count if skips_nan else size, *q)
        is_known = (count > 0) & (True if skips_nan else count == size)
        return number_of(select(is_known, found, np.nan) if dtype.kind == "f" else found, dtype)

    def by_network(at: Sequence[Index]) -> list[Number]:
        row, count = rows.sorted_by_network(rows.read_row(subarray(source, at)))
        registers = InRegisters({(rank,): item for rank, item in enumerate(row)}, row[0].dtype)
        return [value(_neighbours_in(registers), _scalar(count), *q) for q in qs]

    limit = MAX_NARROW_NETWORK_LENGTH if source.itemsize <= 2 else MAX_NETWORK_LENGTH
    if isinstance(qs, list) and rows.fits_network(source, length, limit):
        if not result.ndim:
            with user_location():
                return TracedScalar(by_network(())[0])
        fill_points([subarray(stacked, [at]) for at in range(len(qs))], by_network)
        return result
    with user_location(), positions(shape) as at:
        ordered = _ordered_in_memory(subarray(source, at), stacked.extents[0])
        if isinstance(qs, list):
            for which, q in enumerate(qs):
                stacked.write([which, *at], value(*ordered, *q))
        else:
            with positions(qs.extents) as place:
                stacked.write([*place, *at], value(*ordered, TracedScalar(qs.read(place))))
    return result


def _delivered(found: Value, axes: Sequence[int], keepdims: Any, out: Any) -> Value:
    is_final = isinstance(found, TracedScalar) and out is None and not is_set(keepdims)
    return found if is_final else give_reduced(as_array(found), axes, keepdims, out)


def _scalar(number: Val) -> Any:
    return TracedScalar(number) if number.known is None else number.dtype.type(number.known)


def _axes(axis: Any, ndim: int) -> list[int]:
    return list(range(ndim) if axis is None else sorted(normalize_axis_tuple(axis, ndim)))


def _new_result(
    array: TracedArray, axes: list[int], leading: Sequence[Index], dtype: DType, real: Any
) -> TracedArray:
    """`real(array, axes)` is NumPy's function, which shows the memory order on a small model."""
    shape = [*leading, *(n for axis, n in enumerate(array.extents) if axis not in axes)]
    if sum(n != 1 for n in shape) < 2:
        return new_array(shape, dtype)
    small = [1 if n == 1 else 2 for n in array.extents]
    if usual_bound(product(array.extents[axis] for axis in axes)) >= _LONG_AXIS:
        small[axes[0]] = _LONG_AXIS
    order = list(step_order(array))
    model = np.ones([small[axis] for axis in order]).transpose(np.argsort(order))
    strides = real(model, tuple(axes)).strides
    return new_array(shape, dtype, sorted(range(len(shape)), key=lambda axis: -strides[axis]))


def _is_plain(array: TracedArray, kinds: str, overwrite_input: Any) -> bool:
    """Only NumPy can shuffle an array as it does. That is left out where no caller could see it."""
    is_callers = producer(array.buffer.value) is None and current_graph().has_python
    is_usual = rows.is_sortable(array, kinds) and not is_half(array.dtype)
    return is_usual and 0 not in array.extents and not (is_callers and overwrite_input)


def _median(
    function: Any,
    a: Any,
    axis: Any = None,
    out: Any = None,
    overwrite_input: Any = False,
    keepdims: Any = False,
) -> Any:
    array = as_array(a)
    if not _is_plain(array, "biuf", overwrite_input) or axis == ():
        options = {"overwrite_input": bool(overwrite_input), "keepdims": is_set(keepdims)}
        return call_on_host(function, array, axis, out=out, **options)
    axes, dtype = _axes(axis, array.ndim), array.dtype if array.dtype.kind == "f" else FLOAT64
    result = _new_result(array, axes, (), dtype, function)
    found = _of_each_row(result, array, axes, quantiles.median, [()], function is np.nanmedian)
    return _delivered(found, axes, keepdims, out)


@functools.cache
def _keeps_q_weak() -> bool:
    """Older NumPy gives a Python number the array's float dtype before it works out the rank."""
    return bool(np.quantile(np.arange(2, dtype=np.float32), 1 - 1e-9, method="lower") == 0)


def _fractions(q: Any, dtype: DType, is_percent: bool) -> Any:
    """The quantiles as NumPy works with them: a real array if they are known, or else traced."""
    takes_dtype = dtype.kind == "f" and not _keeps_q_weak()
    if is_percent:
        q = np.true_divide(q, dtype.type(100) if takes_dtype else 100)
    elif takes_dtype and isinstance(q, int | float):
        q = cast(q, dtype) if contains_traced(q) else dtype.type(q)
    return q if contains_traced(q) else np.asarray(q)


def _quantile(
    function: Any,
    a: Any,
    q: Any,
    axis: Any = None,
    out: Any = None,
    overwrite_input: Any = False,
    method: Any = "linear",
    keepdims: Any = False,
    **others: Any,
) -> Any:
    array, is_percent = as_array(a), function in (np.percentile, np.nanpercentile)
    is_weak = weak_type(q) in (int, float) and _keeps_q_weak()
    given = as_array(q) if isinstance(q, list | tuple) and contains_traced(q) else q
    qs = _fractions(if_known(given), array.dtype, is_percent)
    is_exact = qs.dtype.kind in "iu" and method == "linear"  # NumPy then interpolates nothing
    is_plain = _is_plain(array, "iuf", overwrite_input) and axis != () and qs.ndim <= 1
    is_usual = method in quantiles.METHODS and all(each is None for each in others.values())
    leading = qs.extents if contains_traced(qs) else qs.shape
    if 0 in leading or not (is_plain and is_usual and (is_exact or qs.dtype.char in "fd")):
        options = {"out": out, "method": method, "keepdims": is_set(keepdims)}
        return call_on_host(
            function, array, q, axis, overwrite_input=bool(overwrite_input), **options, **others
        )
    _require_fractions(qs, is_percent)
    if is_exact:
        qs, method = qs * np.float64(1), "lower"
    axes, skips_nan = _axes(axis, array.ndim), function in (np.nanquantile, np.nanpercentile)
    statistic = functools.partial(quantiles.quantile, method=method, is_weak=is_weak)
    one = array.dtype.type(1)
    dtype = statistic(lambda *_: (one, one), np.int64(1), qs.dtype.type(1)).dtype
    model_q = np.zeros([2] * qs.ndim)
    result = _new_result(
        array,
        axes,
        leading,
        dtype,
        lambda model, axes: function(model, model_q, axes, method=method),
    )
    length = product(array.extents[axis] for axis in axes)
    if not ((skips_nan and dtype.kind == "f") or at_most(1, length)):
        message = "index -1 is out of bounds for axis 0 with size 0"
        check(index_val(length) > 0, lambda: IndexError(message))
    found = _of_each_row(result, array, axes, statistic, _listed(qs), skips_nan)
    return _delivered(found, [axis + qs.ndim for axis in axes], keepdims, out)


def _require_fractions(qs: Any, is_percent: bool) -> None:
    subject, most = ("Percentiles", 100) if is_percent else ("Quantiles", 1)
    error = functools.partial(ValueError, f"{subject} must be in the range [0, {most}]")
    are_valid = (qs >= 0) & (qs <= 1)
    if contains_traced(qs):
        require(are_valid, error)
    elif not are_valid.all():
        raise error()


def _listed(qs: Any) -> Any:
    """The arguments of each statistic, if there are few; otherwise a traced vector."""
    if not qs.ndim:
        return [(qs[()] if isinstance(qs, np.ndarray) else cast(qs, qs.dtype),)]
    (count,) = qs.extents if contains_traced(qs) else qs.shape
    is_few = isinstance(count, int) and count <= MAX_UNROLLED_QUANTILES
    return [(q,) for q in qs] if is_few else as_array(qs)


_function: Any
for _function in (np.median, np.nanmedian):
    rule(_function)(functools.partial(_median, _function))
for _function in (np.quantile, np.nanquantile, np.percentile, np.nanpercentile):
    rule(_function)(functools.partial(_quantile, _function))
