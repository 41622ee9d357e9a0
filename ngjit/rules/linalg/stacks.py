"""Stacks of matrices: their shapes and dtypes, and running an algorithm on each matrix."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.linalg import LinAlgError

from ngjit.frontend.recording.graph import user_location
from ngjit.frontend.values.array import TracedArray
from ngjit.frontend.values.primitives import assign, copy_of, fill_points, positions
from ngjit.frontend.values.shapes import broadcast_shape, kept_order, require_equal, stretched
from ngjit.frontend.values.storage import new_array
from ngjit.ir.casts import Number
from ngjit.ir.linear import Index
from ngjit.ir.types import FLOAT64, DType
from ngjit.rules.common.algorithms import call_algorithm, call_unrolled
from ngjit.rules.common.items import InMemory, InRegisters, number_of
from ngjit.rules.common.subscripts import subarray

# Straight-line code has about rows * rows * columns operations, with the right-hand sides among
# the columns. This many compile as fast as the loops do.
MAX_UNROLLED_WORK = 216
_LAPACK_TYPES = "?bBhHiIlLqQfdFD"

Step = Callable[..., Sequence[Any]]
"""From a way to call algorithms and one matrix of each operand, to a number for each result."""


def is_numeric(a: TracedArray, least_ndim: int = 2) -> bool:
    """Does LAPACK take it, and has it items? If not, NumPy has the error or the answer."""
    return a.ndim >= least_ndim and a.dtype.char in _LAPACK_TYPES and 0 not in a.extents


def is_square(a: TracedArray) -> bool:
    return is_numeric(a) and may_be_equal(*a.extents[-2:])


def may_be_equal(left: Index, right: Index) -> bool:
    return left == right or not isinstance(left - right, int)


def squared(a: TracedArray) -> TracedArray:
    message = "Last 2 dimensions of the array must be square"
    n = require_equal(a.extents[-2], a.extents[-1], lambda *_: LinAlgError(message))
    return a if a.extents[-2:] == (n, n) else a.restrided(extents=[*a.extents[:-2], n, n])


def result_dtype(*arrays: TracedArray) -> DType:
    return np.result_type(*(a.item_dtype if a.dtype.kind in "fc" else FLOAT64 for a in arrays))


def new_stack(operands: Sequence[TracedArray], core: Sequence[Index], dtype: DType) -> TracedArray:
    """As a generalised ufunc lays its result out: the stack's axes keep their order."""
    stacks = [each.transposed(range(each.ndim - 2)) for each in operands]
    shape = broadcast_shape(*(each.extents for each in stacks))
    order = [*kept_order(stacks, len(shape)), *range(len(shape), len(shape) + len(core))]
    return new_array([*shape, *core], dtype, order)


def for_each_matrix(
    step: Step,
    operands: Sequence[TracedArray],
    numbers: Sequence[TracedArray],
    last_to: TracedArray | None = None,
) -> None:
    """Run `step` on copies of the operands' matrices, in double precision as NumPy does.

    What it gives goes to `numbers`, and the last operand as it leaves it goes to `last_to`.
    """
    shape, dtype = numbers[0].extents, np.result_type(result_dtype(*operands), FLOAT64)
    stacks = [stretched(each, [*shape, *each.extents[-2:]]) for each in operands]
    work = stacks[0].extents[-1] * sum(each.extents[-1] * each.extents[-2] for each in stacks)

    def unrolled(at: Sequence[Index]) -> list[Number]:
        registers = [InRegisters.read_from(subarray(each, at), dtype) for each in stacks]
        results = zip(step(call_unrolled, *registers), numbers, strict=True)
        items = [] if last_to is None else registers[-1].numbers.values()
        return [*(number_of(result, array.dtype) for result, array in results), *items]

    if isinstance(work, int) and work * (4 if dtype.kind == "c" else 1) <= MAX_UNROLLED_WORK:
        fill_points([*numbers, *([] if last_to is None else _entries(last_to))], unrolled)
        return
    with user_location(), positions(shape) as at:
        copies = [copy_of(subarray(each, at), dtype, (0, 1)) for each in stacks]
        results = step(call_algorithm, *map(InMemory, copies))
        for result, array in zip(results, numbers, strict=True):
            array.write(at, number_of(result, array.dtype))
        if last_to is not None:
            assign(subarray(last_to, at), copies[-1])


def _entries(stack: TracedArray) -> list[TracedArray]:
    """For each place in a matrix, in C order, the items that the stack has there."""
    by_place = stack.transposed([stack.ndim - 2, stack.ndim - 1, *range(stack.ndim - 2)])
    shape: Any = by_place.extents[:2]
    return [subarray(by_place, at) for at in np.ndindex(shape)]
