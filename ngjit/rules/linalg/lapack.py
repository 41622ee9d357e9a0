"""Reaching LAPACK with no Python in between, through the inner loops of NumPy's own gufuncs."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np
from numpy.linalg import LinAlgError, _umath_linalg

from ngjit.frontend.recording.graph import current_graph, user_location
from ngjit.frontend.values.array import TracedArray
from ngjit.frontend.values.primitives import copy_of, positions
from ngjit.frontend.values.shapes import stretched
from ngjit.ir.control import when
from ngjit.ir.index import least, usual_bound
from ngjit.ir.linear import Index, product
from ngjit.ir.types import FLOAT64, DType, real_dtype
from ngjit.rules.common.algorithms import has_room
from ngjit.rules.common.native import c_function, call_native, cost_of
from ngjit.rules.common.promotion import converted
from ngjit.rules.common.reducing import require
from ngjit.rules.common.subscripts import subarray, with_axis
from ngjit.rules.elementwise.inner_loops import loop_addresses
from ngjit.rules.linalg.stacks import new_stack, result_dtype

# On a larger matrix a host call adds next to nothing, and LAPACK has threads of its own.
MAX_ITEMS = 128 * 128
# In simple operations: looking up the workspace's size and allocating it; and for each item.
_CALL_COST, _ITEM_COST = 4000, 400
_FE_INVALID = 1  # the floating-point flag by which a loop reports a failure


def pays(routine: str, a: TracedArray) -> bool:
    """Is the routine worth calling directly? NumPy 2.0 splits some by the matrix's shape."""
    is_small = usual_bound(product(a.extents[-2:])) <= MAX_ITEMS
    return (
        is_small and hasattr(_umath_linalg, routine) and has_room() and current_graph().has_python
    )


def _core_axes(operands: str) -> list[list[str]]:
    return [re.findall(r"\w+", each) for each in re.findall(r"\(.*?\)", operands)]


def in_double(*arrays: TracedArray) -> DType:
    return np.result_type(result_dtype(*arrays), FLOAT64)


def call(routine: str, matrices: Sequence[TracedArray], failure: str | None) -> list[TracedArray]:
    """The results of a routine that takes matrices, in the precision that NumPy gives them."""
    inputs = [converted(each, in_double(*matrices)) for each in matrices]
    results = call_in_double(routine, inputs, failure)
    return [narrowed_like(each, *matrices) for each in results]


def narrowed_like(result: TracedArray, *given: TracedArray) -> TracedArray:
    dtype = result_dtype(*given)
    return converted(result, dtype if result.dtype.kind == "c" else real_dtype(dtype))


def call_in_double(
    routine: str, inputs: Sequence[TracedArray], failure: str | None, writes_input: bool = False
) -> list[TracedArray]:
    """The inputs have the loop's dtypes, and fit its signature. The first is a stack of matrices.

    If LAPACK fails, this raises LinAlgError with the text of `failure`.
    """
    gufunc = getattr(_umath_linalg, routine)
    given, made = map(_core_axes, gufunc.signature.split("->"))
    inputs = [each if each.has_views else copy_of(each) for each in inputs]
    cores = [
        each.extents[each.ndim - len(axes) :] for each, axes in zip(inputs, given, strict=True)
    ]
    sizes = dict(zip(chain(*given), chain(*cores), strict=True))
    sizes |= {name: least(*cores[0]) for axes in made for name in axes if name not in sizes}
    letters = "".join(each.dtype.char for each in inputs)
    code = next(each for each in gufunc.types if each.startswith(f"{letters}->"))
    matrices = [each for each, axes in zip(inputs, given, strict=True) if len(axes) == 2]
    results = [
        new_stack(matrices, [sizes[name] for name in axes], np.dtype(letter))
        for axes, letter in zip(made, code.partition("->")[2], strict=True)
    ]
    shape = results[0].extents[: results[0].ndim - len(made[0])]
    stacks = [stretched(each, [*shape, *core]) for each, core in zip(inputs, cores, strict=True)]
    operands = [each if shape else with_axis(each, 0) for each in (*stacks, *results)]
    with user_location(), positions(shape[:-1]) as at:
        rows = [subarray(each, at) for each in operands]
        written = [*rows[:1] * writes_input, *rows[len(inputs) :]]
        _run_loop(gufunc, rows, written, list(sizes.values()))
        if failure is not None:
            _raise_if_flagged(rows[len(inputs)], failure)
    return results


def _run_loop(
    gufunc: np.ufunc, rows: list[Any], written: list[TracedArray], sizes: list[Index]
) -> None:
    """Each of the rows has one axis of the stack, and then those of the signature."""
    function, data = loop_addresses(gufunc, [each.dtype for each in rows])
    steps = [*(each.steps[0] for each in rows), *(n for each in rows for n in each.steps[1:])]
    extents: list[Any] = [rows[0].extents[0], *sizes]
    cost = _CALL_COST + cost_of(product(rows[0].extents), _ITEM_COST)
    call_native(c_function("feclearexcept"), _FE_INVALID)  # or the loop would leave it set
    call_native(function, rows, extents, steps, data, writes=written, cost=cost)


def _raise_if_flagged(result: TracedArray, failure: str) -> None:
    """A failure also leaves NaN, which tells it from a flag that other code has just raised."""
    flags = call_native(c_function("fetestexcept"), _FE_INVALID, returns=np.dtype(np.intc))
    with when(flags.differs(0)):
        require(~np.isnan(result), lambda: LinAlgError(failure))
