"""`sort`, `argsort` and the partitions, along any axis."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from ngjit.frontend.recording.graph import check, user_location
from ngjit.frontend.recording.registry import rule
from ngjit.frontend.values.array import TracedArray
from ngjit.frontend.values.operands import as_array
from ngjit.frontend.values.primitives import assign, copy_of, fill_points, positions
from ngjit.frontend.values.scalar import as_index
from ngjit.frontend.values.storage import new_array
from ngjit.ir.index import at_most, index_val, is_negative
from ngjit.ir.linear import Index
from ngjit.ir.scalar import Val, select
from ngjit.ir.types import INT64
from ngjit.rules.common.algorithms import by_size
from ngjit.rules.common.layout import order_like
from ngjit.rules.common.reducing import unit_model, with_axes_last
from ngjit.rules.common.subscripts import is_integer, subarray, without_axis
from ngjit.rules.host.calls import call_on_host
from ngjit.rules.order import rows

# Longer networks take long to compile, and gain little on NumPy's own in vector registers.
MAX_NETWORK_LENGTH, MAX_STABLE_NETWORK_LENGTH = 16, 8
# A sorted row is partitioned too. Past these lengths NumPy's selection is faster: for many rows,
# and for one alone, which has the whole cost of a host call to make up for.
MAX_PARTITIONED_ROWS, MAX_PARTITIONED_ROW = 64, 256


def _is_dense(row: TracedArray) -> bool:
    return row.ndim == 1 and row.has_views and row.steps[0] == row.itemsize


def _fill_by_network(
    result: TracedArray, source: TracedArray, sort: Callable[[list[Val]], Sequence[Val]]
) -> None:
    length: Any = source.extents[-1]
    columns = [without_axis(result, result.ndim - 1, at) for at in range(length)]
    fill_points(columns, lambda at: sort(rows.read_row(subarray(source, at))))


def _fill_by_rows(
    result: TracedArray, source: TracedArray, fill: Callable[[TracedArray, TracedArray], None]
) -> None:
    """`fill` gets a contiguous vector to set, and a row. A vector for each row allows threads."""
    if _is_dense(result):
        fill(result, source)
        return
    # One transposition at the end is much faster than scattering each row.
    is_scattered = result.ndim > 1 and result.steps[-1] != result.itemsize
    target = new_array(result.extents, result.dtype) if is_scattered else result
    with user_location(), positions(source.extents[:-1]) as at:
        row = new_array(source.extents[-1:], result.dtype)
        fill(row, subarray(source, at))
        assign(subarray(target, at), row)
    assign(result, target)


def _sorted_with_nans(items: list[Val]) -> list[Val]:
    row, count = rows.sorted_by_network(items)
    if row[0].dtype.kind != "f":
        return row
    return [select(count > at, item, np.nan) for at, item in enumerate(row)]


def sort_into(result: TracedArray, source: TracedArray, is_stable: bool = False) -> None:
    """Along the last axis. The two are apart, or else the same view."""
    length = source.extents[-1]
    is_stable &= source.dtype.kind in "fc"  # equal integers cannot be told apart
    if 0 in source.extents:
        return
    if is_stable and rows.fits_network(source, length, MAX_STABLE_NETWORK_LENGTH):
        _fill_by_network(result, source, lambda items: rows.stably_sorted_by_network(items)[0])
    elif not is_stable and rows.fits_network(source, length, MAX_NETWORK_LENGTH):
        _fill_by_network(result, source, _sorted_with_nans)
    else:

        def sort(row: TracedArray, given: TracedArray) -> None:
            assign(row, given)
            rows.sort_in_memory(row, is_stable)

        _fill_by_rows(result, source, sort)


def argsort_into(result: TracedArray, source: TracedArray, is_stable: bool = False) -> None:
    """Along the last axis."""

    def sort(order: TracedArray, given: TracedArray) -> None:
        rows.argsort_in_memory(order, given if _is_dense(given) else copy_of(given), is_stable)

    if 0 in source.extents:
        return
    if rows.fits_network(source, source.extents[-1], MAX_STABLE_NETWORK_LENGTH):
        _fill_by_network(result, source, lambda items: rows.stably_sorted_by_network(items)[1])
    else:
        _fill_by_rows(result, source, sort)


def _asks_for_stability(function: Any, array: TracedArray, *arguments: Any, stable: Any) -> bool:
    axis, kind, order = arguments
    stable = None if stable is None else bool(stable)
    function(unit_model(array), axis, kind, order, stable=stable)  # for NumPy's errors
    return stable or (kind is not None and kind[:1].lower() in ("s", "m", b"s", b"m"))


def _along(array: TracedArray, axis: Any) -> tuple[TracedArray, list[int]]:
    if axis is None:
        return as_array(np.ravel(array)), [0]
    return array, [normalize_axis_index(operator.index(axis), array.ndim)]


def _is_plain(array: TracedArray, others: dict[str, Any]) -> bool:
    return rows.is_sortable(array, "biufc") and others.keys() <= {"stable"}


def _new_like(array: TracedArray) -> TracedArray:
    return new_array(array.extents, array.dtype, order_like(array, "K"))


def _new_indices(array: TracedArray) -> TracedArray:
    return new_array(array.extents, INT64)


def _sorted(
    function: Any, a: Any, axis: Any = -1, kind: Any = None, order: Any = None, **others: Any
) -> Any:
    array = as_array(a)
    if not _is_plain(array, others):
        return call_on_host(function, array, axis, kind, order, **others)
    is_stable = _asks_for_stability(function, array, axis, kind, order, stable=others.get("stable"))
    (array, axes), (allocate, fill) = _along(array, axis), _STEPS[function]
    result = allocate(array)
    fill(with_axes_last(result, axes), with_axes_last(array, axes), is_stable)
    return result


@rule(method="sort")
def sort_in_place(
    a: Any, axis: Any = -1, kind: Any = None, order: Any = None, **others: Any
) -> Any:
    if not (isinstance(a, TracedArray) and _is_plain(a, others)):
        return call_on_host(np.ndarray.sort, a, axis, kind, order, **others)
    stable = others.get("stable")
    is_stable = _asks_for_stability(np.ndarray.sort, a, axis, kind, order, stable=stable)
    a.prepare_write("sort array")
    view = with_axes_last(*_along(a, axis))
    sort_into(view, view, is_stable)
    return None


def _require_within(kth: Index, length: Index) -> None:
    def error(place: int, length: int) -> ValueError:
        return ValueError(f"kth(={place}) out of bounds ({length})")

    place = kth + length * is_negative(kth)
    if not (at_most(0, place) and at_most(place + 1, length)):
        is_within = (index_val(place) >= 0) & (index_val(place) < index_val(length))
        check(is_within | index_val(length).equals(0), error, place, length)


def _partitioned(
    function: Any, a: Any, kth: Any, axis: Any = -1, kind: Any = "introselect", order: Any = None
) -> Any:
    array, places = as_array(a), kth if isinstance(kth, list | tuple) else [kth]
    is_plain = rows.is_sortable(array, "biuf") and 0 not in array.extents
    if not (is_plain and all(map(is_integer, places)) and kind == "introselect" and order is None):
        return call_on_host(function, array, kth, axis, kind, order)
    (array, axes), (allocate, fill) = _along(array, axis), _STEPS[function]
    length = array.extents[axes[0]]

    def sort(result: TracedArray) -> None:
        for place in places:
            _require_within(as_index(place), length)
        fill(with_axes_last(result, axes), with_axes_last(array, axes))

    limit = MAX_PARTITIONED_ROWS if array.ndim > 1 else MAX_PARTITIONED_ROW
    on_host = functools.partial(call_on_host, function, array, kth, axes[0])
    return by_size(length, limit, lambda: allocate(array), sort, on_host)


@rule(method="partition")
def partition_in_place(a: Any, kth: Any, axis: Any = -1, *others: Any, **keywords: Any) -> None:
    a.prepare_write("partition array")
    assign(a, _partitioned(np.partition, a, kth, operator.index(axis), *others, **keywords))


_STEPS: dict[Any, tuple[Callable[[TracedArray], TracedArray], Callable[..., None]]] = {
    **dict.fromkeys((np.sort, np.partition), (_new_like, sort_into)),
    **dict.fromkeys((np.argsort, np.argpartition), (_new_indices, argsort_into)),
}
rule(np.sort)(functools.partial(_sorted, np.sort))
rule(np.argsort, method="argsort")(functools.partial(_sorted, np.argsort))
rule(np.partition)(functools.partial(_partitioned, np.partition))
rule(np.argpartition, method="argpartition")(functools.partial(_partitioned, np.argpartition))
