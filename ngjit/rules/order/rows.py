"""Sorting one row: by a network in registers, or in memory by NumPy's own C routine."""

from __future__ import annotations

import ctypes
import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from ngjit.frontend.recording.graph import check, count_operations, current_graph
from ngjit.frontend.values.array import TracedArray
from ngjit.frontend.values.primitives import fill_points
from ngjit.frontend.values.scalar import as_python_int
from ngjit.frontend.values.storage import new_array
from ngjit.ir.casts import convert_to_real
from ngjit.ir.index import index_val, usual_bound
from ngjit.ir.linear import Index
from ngjit.ir.scalar import Val, constant, is_nan, maximum, minimum, select
from ngjit.ir.types import FLOAT32, INT64, UINT8, DType, is_half
from ngjit.library.order import networks, sorting
from ngjit.rules.common.algorithms import call_algorithm, has_room
from ngjit.rules.common.items import InMemory
from ngjit.rules.common.native import bound_address, call_native, cost_of
from ngjit.rules.indexing.searching import sorts_before

# NumPy's C API: the slot of `PyDataType_GetArrFuncs`, and the words of the struct that it gives.
_GET_FUNCTIONS, _SORT, _ARGSORT, _STABLE = 365, 33, 36, 2
# NumPy's stable sort of bytes is a radix sort, which beats its quicksort from about here.
MIN_RADIX_LENGTH = 24
# In simple operations for each item, on a row of some hundreds.
SORT_COST = 30


def is_sortable(array: TracedArray, kinds: str) -> bool:
    return bool(array.ndim and array.dtype.kind in kinds and array.dtype.isnative and has_room())


def fits_network(array: TracedArray, length: Index, limit: int) -> bool:
    is_short = isinstance(length, int) and length <= limit
    return is_short and array.dtype.kind != "c"


def read_row(row: TracedArray) -> list[Val]:
    """All items in C order, in a dtype that the machine compares."""
    dtype = FLOAT32 if is_half(row.dtype) else UINT8 if row.dtype.kind == "b" else row.dtype
    shape: Any = row.extents
    return [convert_to_real(row.read(at), dtype) for at in np.ndindex(shape)]


def sorted_by_network(items: Sequence[Val]) -> tuple[list[Val], Val]:
    """The items in order, with infinity for each NaN; and how many were no NaN."""
    row, count = list(items), constant(len(items), INT64)
    is_real = row[0].dtype.kind == "f"
    for at, item in enumerate(items) if is_real else ():
        is_missing = is_nan(item)
        row[at], count = (
            select(is_missing, np.inf, item),
            count - convert_to_real(is_missing, INT64),
        )
    network = networks.merge_exchange(len(row))
    count_operations(len(network))
    for i, j in network:
        a, b = row[i], row[j]
        if is_real:  # one comparison for both, or a zero could take the other's sign
            is_less = b < a
            row[i], row[j] = select(is_less, b, a), select(is_less, a, b)
        else:
            row[i], row[j] = minimum(a, b), maximum(a, b)
    return row, count


def stably_sorted_by_network(items: Sequence[Val]) -> tuple[list[Val], list[Val]]:
    """The items in order, and where each came from."""
    row, origins = list(items), [constant(at, INT64) for at in range(len(items))]
    network = networks.transposition(len(row))
    count_operations(2 * len(network))
    for i, j in network:
        is_less = sorts_before(row[j], row[i])
        for each in (row, origins):
            each[i], each[j] = select(is_less, each[j], each[i]), select(is_less, each[i], each[j])
    return row, origins


@functools.cache
def _routines(dtype: DType) -> Any:
    """The dtype's `PyArray_ArrFuncs`, as an array of addresses."""
    table, given = ctypes.POINTER(ctypes.c_void_p), ctypes.py_object
    contents = ctypes.PYFUNCTYPE(table, given, ctypes.c_char_p)
    capsule = np._core._multiarray_umath._ARRAY_API  # type: ignore[attr-defined]
    api = contents(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, None)
    return ctypes.PYFUNCTYPE(table, given)(api[_GET_FUNCTIONS])(dtype)


def _call_routine(slot: int, is_stable: bool, *rows: TracedArray) -> None:
    """The last of the rows is written."""
    (length,), dtype = rows[0].extents, rows[0].dtype
    name = f"NumPy's {'stable ' * is_stable}{'arg' * (slot == _ARGSORT)}sort of {dtype}"
    routine = bound_address(name, _routines(dtype)[slot + _STABLE * is_stable])
    cost = cost_of(length, SORT_COST)
    status = call_native(
        routine, *rows, length, 0, returns=np.dtype(np.intc), writes=rows[-1:], cost=cost
    )
    if is_stable:  # the others allocate nothing
        check(status >= 0, MemoryError)


def _has_routines(row: TracedArray) -> bool:
    """An export has not, and sorts real numbers itself."""
    return current_graph().has_python or row.dtype.kind == "c"


def _merge_sort(row: TracedArray, key: Any) -> None:
    spare = InMemory(new_array(row.extents, row.dtype))
    call_algorithm(sorting.merge_sort, InMemory(row), spare, as_python_int(row.extents[0]), key)


def sort_in_memory(row: TracedArray, is_stable: bool = False) -> None:
    """Sort a contiguous, aligned vector in place."""
    if not _has_routines(row):
        _merge_sort(row, lambda item: item)
        return
    is_radix = row.itemsize == 1 and usual_bound(row.extents[0]) >= MIN_RADIX_LENGTH
    _call_routine(_SORT, is_radix or (is_stable and row.dtype.kind in "fc"), row)


def argsort_in_memory(order: TracedArray, row: TracedArray, is_stable: bool) -> None:
    """Set one contiguous, aligned vector to the order of another."""
    fill_points([order], lambda at: [index_val(at[0])])
    if _has_routines(row):
        _call_routine(_ARGSORT, is_stable, row, order)
    else:
        _merge_sort(order, InMemory(row).__getitem__)
