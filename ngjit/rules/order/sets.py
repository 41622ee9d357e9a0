"""The distinct items of an array, and membership."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.lib import _arraysetops_impl  # the named tuples that its functions return

from ngjit.frontend.recording.registry import rule
from ngjit.frontend.values.array import TracedArray
from ngjit.frontend.values.operands import as_array
from ngjit.frontend.values.primitives import generate
from ngjit.frontend.values.scalar import as_index, as_python_int
from ngjit.frontend.values.storage import new_array
from ngjit.ir.index import greatest, least
from ngjit.ir.linear import atom, product
from ngjit.ir.types import BOOL, INT64, UINT64
from ngjit.library.order import counting, sorting
from ngjit.rules.common.algorithms import call_algorithm, has_room
from ngjit.rules.common.items import InMemory
from ngjit.rules.common.layout import dense_steps
from ngjit.rules.common.promotion import converted
from ngjit.rules.common.subscripts import narrowed
from ngjit.rules.host.calls import call_on_host
from ngjit.rules.order.rows import is_sortable
from ngjit.rules.order.sorting import argsort_into, sort_into


def _flat(array: TracedArray) -> TracedArray:
    return as_array(np.ravel(array))


def _shaped_like(vector: TracedArray, array: TracedArray) -> TracedArray:
    return vector.restrided(
        extents=array.extents, steps=dense_steps(array.extents, vector.itemsize)
    )


@rule(np.unique)
def unique(
    ar: Any,
    return_index: Any = False,
    return_inverse: Any = False,
    return_counts: Any = False,
    axis: Any = None,
    *,
    equal_nan: Any = True,
    **others: Any,
) -> Any:
    array, wishes = as_array(ar), [*map(bool, (return_index, return_inverse, return_counts))]
    is_plain = axis is None and others in ({}, {"sorted": True}) and 0 not in array.extents
    if not (is_plain and is_sortable(array, "biuf")):
        return call_on_host(np.unique, array, *wishes, axis, equal_nan=bool(equal_nan), **others)
    values, *extras = _distinct(array, bool(equal_nan), *wishes)
    return (values, *extras) if extras else values


def _distinct(
    array: TracedArray, equal_nan: bool, has_index: bool, has_inverse: bool, has_counts: bool
) -> list[Any]:
    source, length = _flat(array), product(array.extents)
    values = new_array([length], array.dtype)
    order, starts, inverse = (new_array([each], INT64) for each in (length, length + 1, length))
    if has_index or has_inverse:
        argsort_into(order, source, is_stable=has_index)
        values[...] = _gathered(source, order)
    else:
        sort_into(values, source)

    def note(at: Any, runs_before: Any, is_new: Any) -> None:
        if has_index or has_counts:
            InMemory(starts)[runs_before] = at  # as with the items, it stays only if it is new
        if has_inverse:
            InMemory(inverse)[InMemory(order)[at]] = runs_before + is_new - 1

    size = as_python_int(length)
    runs = call_algorithm(sorting.collapse_runs, InMemory(values), size, equal_nan, note)
    count = least(greatest(as_index(runs), 0), length)
    firsts = narrowed(starts, 0, 0, count)
    results: list[Any] = [narrowed(values, 0, 0, count)]
    if has_index:
        results.append(_gathered(order, firsts))
    if has_inverse:
        results.append(_shaped_like(inverse, array))
    if has_counts:
        InMemory(starts)[runs] = size
        results.append(narrowed(starts, 0, 1, count) - firsts)
    return results


def _gathered(vector: TracedArray, places: TracedArray) -> TracedArray:
    """`vector[places]`, which are known to be in range."""

    def item(at: Any) -> Any:
        place: Any = places.read(at)
        return vector.read([atom(place.value)])

    return generate(item, places.extents, vector.dtype)


@rule(np.unique_counts)
def unique_counts(x: Any) -> Any:
    return _arraysetops_impl.UniqueCountsResult(*unique(x, return_counts=True, equal_nan=False))


@rule(np.unique_inverse)
def unique_inverse(x: Any) -> Any:
    return _arraysetops_impl.UniqueInverseResult(*unique(x, return_inverse=True, equal_nan=False))


@rule(np.unique_all)
def unique_all(x: Any) -> Any:
    return _arraysetops_impl.UniqueAllResult(*unique(x, True, True, True, equal_nan=False))


@rule(np.isin)
def isin(
    element: Any,
    test_elements: Any,
    assume_unique: Any = False,
    invert: Any = False,
    *,
    kind: Any = None,
) -> Any:
    def on_host() -> Any:
        flags = bool(assume_unique), bool(invert)
        return call_on_host(np.isin, element, test_elements, *flags, kind=kind)

    if isinstance(test_elements, set | frozenset | dict):  # NumPy takes it for one object
        return on_host()
    items, pool = as_array(element), as_array(test_elements)
    kinds = {items.dtype.kind, pool.dtype.kind}
    if not (kinds <= set("biuf") and kind in (None, "sort") and has_room()):
        return on_host()
    dtype = np.result_type(items.dtype, pool.dtype)
    if dtype.kind == "f" and "f" not in kinds:  # uint64 beside a signed dtype would be rounded
        return on_host()
    is_few = any(product(each.extents) in range(counting.FEW_ITEMS + 1) for each in (items, pool))
    if dtype.kind != "f" and not is_few:  # so that differences fit
        dtype = UINT64 if dtype == UINT64 else INT64
    found = new_array([product(items.extents)], BOOL)
    vectors = [converted(_flat(each), dtype) for each in (items, pool)]
    call_algorithm(counting.mark_members, *vectors, found)
    return _shaped_like(as_array(~found) if invert else found, items)
