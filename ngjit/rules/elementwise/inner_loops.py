"""Calling a ufunc of SciPy's through its own inner loop, on the program's buffers.

A loop may set a Python exception, so it runs on the caller's thread, and the program then looks.
"""

from __future__ import annotations

import ctypes
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from ngjit.frontend.recording.graph import check, current_graph, user_location
from ngjit.frontend.values.array import TracedArray
from ngjit.frontend.values.primitives import Order, Value, copy_of, positions
from ngjit.frontend.values.scalar import TracedScalar
from ngjit.frontend.values.shapes import broadcast_shape, kept_order, stretched
from ngjit.frontend.values.storage import new_array
from ngjit.ir.control import branch, when
from ngjit.ir.index import index_val
from ngjit.ir.linear import Index, dot
from ngjit.ir.scalar import Val
from ngjit.ir.types import INT64, DType, is_numeric
from ngjit.rules.common.native import bound_address, c_function, call_native, cost_of, hold_gil

# As in NumPy, a loop over more items than this runs without the GIL.
_MAX_ITEMS_WITH_GIL = 500
_ITEM_COST = 400  # in simple operations, of a usual special function


class _Ufunc(ctypes.Structure):
    """The start of NumPy's `PyUFuncObject`."""

    _fields_ = (
        ("header", ctypes.c_byte * object.__basicsize__),
        ("counts", ctypes.c_int * 4),
        ("functions", ctypes.POINTER(ctypes.c_void_p)),
        ("data", ctypes.POINTER(ctypes.c_void_p)),
    )


def _code_of(ufunc: np.ufunc, dtypes: Sequence[DType]) -> str:
    letters = "".join(dtype.char for dtype in dtypes)
    return f"{letters[: ufunc.nin]}->{letters[ufunc.nin :]}"


def may_have_inner_loop(ufunc: np.ufunc) -> bool:
    """Only a host call can hand an exception to a handler."""
    graph = current_graph()
    is_special = getattr(sys.modules.get("scipy.special._ufuncs"), ufunc.__name__, None) is ufunc
    return is_special and ufunc.signature is None and graph.has_python and not graph.catcher


def has_inner_loop(ufunc: np.ufunc, dtypes: Sequence[DType]) -> bool:
    if not all(map(is_numeric, dtypes)):
        return False
    return may_have_inner_loop(ufunc) and _code_of(ufunc, dtypes) in ufunc.types


def loop_addresses(ufunc: np.ufunc, dtypes: Sequence[DType]) -> tuple[Val, Val | int]:
    """Of the loop and of its data."""
    number, fields = ufunc.types.index(_code_of(ufunc, dtypes)), _Ufunc.from_address(id(ufunc))
    name, data = f"{ufunc.__name__}_{number}", fields.data[number] if fields.data else None
    function = bound_address(name, fields.functions[number], ufunc)
    return function, bound_address(f"{name}_data", data) if data else 0


def _merged(
    arrays: list[TracedArray], order: Sequence[int]
) -> tuple[list[Index], list[list[Index]]]:
    """The fewest axes that cover the arrays, outermost first, and each array's steps."""
    extents: list[Index] = [1]
    steps: list[list[Index]] = [[0] for _ in arrays]
    for axis in (each for each in order if arrays[0].extents[each] != 1):
        extent, inner = arrays[0].extents[axis], [array.steps[axis] for array in arrays]
        pairs = list(zip(steps, inner, strict=True))
        if extents[-1] == 1 or all(outer[-1] == step * extent for outer, step in pairs):
            extent *= extents.pop()
            for outer in steps:
                outer.pop()
        extents.append(extent)
        for outer, step in pairs:
            outer.append(step)
    return extents, steps


def run_inner_loop(
    ufunc: np.ufunc, dtypes: Sequence[DType], values: Sequence[Value], order: Order
) -> list[Value]:
    arrays = [each for each in values if isinstance(each, TracedArray) and each.ndim]
    shape = broadcast_shape(*(array.extents for array in arrays)) if arrays else ()
    order = kept_order(arrays, len(shape)) if order is None else order
    inputs = [
        x if isinstance(x, TracedArray) and x.dtype == dtype and x.has_views else copy_of(x, dtype)
        for x, dtype in zip(values, dtypes, strict=False)
    ]
    results = [new_array(shape, dtype, order) for dtype in dtypes[ufunc.nin :]]
    operands = [*(stretched(each, shape) for each in inputs), *results]
    (*outer, count), steps = _merged(operands, order)
    with user_location(), positions(outer) as at:
        rows: list[Any] = [
            array.restrided(offset=array.offset + dot(at, own[:-1]), extents=(), steps=())
            for array, own in zip(operands, steps, strict=True)
        ]
        hold_gil()
        _call(ufunc, dtypes, rows, count, [own[-1] for own in steps])
        pending = call_native(c_function("PyErr_Occurred"), returns=INT64)
        check(pending.equals(0), RuntimeError)  # the exception that is set takes its place
    return [each if shape else TracedScalar(each.read(())) for each in results]


def _call(
    ufunc: np.ufunc, dtypes: Sequence[DType], rows: list[Any], count: Index, steps: list[Any]
) -> None:
    def release_gil() -> list[Any]:
        return [call_native(c_function("PyEval_SaveThread"), returns=INT64).value]

    function, data = loop_addresses(ufunc, dtypes)
    is_long, nothing = index_val(count) > _MAX_ITEMS_WITH_GIL, index_val(0).value
    (thread,) = branch(is_long, [nothing.type], release_gil, lambda: [nothing])
    cost = cost_of(count, _ITEM_COST)
    call_native(function, rows, [count], steps, data, writes=rows[ufunc.nin :], cost=cost)
    with when(is_long):
        call_native(c_function("PyEval_RestoreThread"), Val(thread, INT64))
