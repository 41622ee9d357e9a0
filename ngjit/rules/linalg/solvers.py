"""Solving, inverting and factorising: straight-line code, loops or LAPACK, by the matrix's size."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.linalg import LinAlgError, _linalg

from ngjit.frontend.recording.decisions import decide
from ngjit.frontend.recording.graph import user_location
from ngjit.frontend.recording.registry import apply_rule, rule
from ngjit.frontend.values.array import TracedArray
from ngjit.frontend.values.operands import as_array
from ngjit.frontend.values.primitives import assign, copy_of, fill_points, positions
from ngjit.frontend.values.scalar import as_index, as_python_int
from ngjit.frontend.values.shapes import broadcast_shape, kept_order, require_equal, stretched
from ngjit.frontend.values.storage import new_array
from ngjit.ir.casts import Number
from ngjit.ir.index import lower_bound
from ngjit.ir.linear import Index
from ngjit.ir.types import BOOL, FLOAT64, DType, real_dtype
from ngjit.library import matrices
from ngjit.rules.common.algorithms import by_size, call_algorithm, call_unrolled, has_room
from ngjit.rules.common.items import InMemory, InRegisters, number_of
from ngjit.rules.common.reducing import give, require
from ngjit.rules.common.subscripts import subarray, with_axis, without_axis
from ngjit.rules.host.calls import call_on_host

# Beyond this many rows, LAPACK's vector kernels make up for the call.
MAX_ROWS = 16
# Straight-line code has about rows * rows * columns operations, with the right-hand sides among
# the columns. This many compile as fast as the loops do.
MAX_UNROLLED_WORK = 216
_LAPACK_TYPES = "?bBhHiIlLqQfdFD"

Step = Callable[..., Sequence[Any]]
"""From a way to call algorithms and one matrix of each operand, to a number for each result."""


def is_square(a: TracedArray) -> bool:
    """Might it be a stack of square matrices that LAPACK takes? If not, NumPy has the error."""
    is_fit = a.ndim >= 2 and a.dtype.char in _LAPACK_TYPES and 0 not in a.extents
    return is_fit and may_be_equal(*a.extents[-2:])


def may_be_equal(left: Index, right: Index) -> bool:
    return left == right or not isinstance(left - right, int)


def squared(a: TracedArray) -> TracedArray:
    message = "Last 2 dimensions of the array must be square"
    n = require_equal(a.extents[-2], a.extents[-1], lambda *_: LinAlgError(message))
    return a if a.extents[-2:] == (n, n) else a.restrided(extents=[*a.extents[:-2], n, n])


def result_dtype(*arrays: TracedArray) -> DType:
    return np.result_type(*(a.item_dtype if a.dtype.kind in "fc" else FLOAT64 for a in arrays))


def _stack_of(a: TracedArray) -> TracedArray:
    return a.transposed(range(a.ndim - 2))


def _new_stack(operands: Sequence[TracedArray], core: Sequence[Index], dtype: DType) -> TracedArray:
    """As a generalised ufunc lays its result out: the stack's axes keep their order."""
    stacks = [_stack_of(each) for each in operands]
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
        for result, array in zip(
            step(call_algorithm, *map(InMemory, copies)), numbers, strict=True
        ):
            array.write(at, number_of(result, array.dtype))
        if last_to is not None:
            assign(subarray(last_to, at), copies[-1])


def _entries(stack: TracedArray) -> list[TracedArray]:
    """For each place in a matrix, in C order, the items that the stack has there."""
    by_place = stack.transposed([stack.ndim - 2, stack.ndim - 1, *range(stack.ndim - 2)])
    shape: Any = by_place.extents[:2]
    return [subarray(by_place, at) for at in np.ndindex(shape)]


def _solve_into(result: TracedArray, a: TracedArray, b: TracedArray) -> None:
    n, width = map(as_python_int, b.extents[-2:])
    is_regular = _new_stack([result], (), BOOL)
    for_each_matrix(
        lambda call, a, b: [call(matrices.solve, a, b, n, width)], [a, b], [is_regular], result
    )
    require(give(is_regular), lambda: LinAlgError("Singular matrix"))


def _mismatch(is_vector: bool, rows: int, n: int) -> ValueError:
    name, signature = ("solve1", "(m)->(m)") if is_vector else ("solve", "(m,n)->(m,n)")
    return ValueError(
        f"{name}: Input operand 1 has a mismatch in its core dimension 0, with gufunc signature "
        f"(m,m),{signature} (size {rows} is different from {n})"
    )


@rule(np.linalg.solve)
def solve(a: Any, b: Any) -> Any:
    a, b = as_array(a), as_array(b)
    is_fit = is_square(a) and b.ndim and b.dtype.char in _LAPACK_TYPES and 0 not in b.extents
    if not (is_fit and has_room()):
        return call_on_host(np.linalg.solve, a, b)
    a, is_vector = squared(a), b.ndim == 1
    sides = with_axis(b, 1) if is_vector else b
    n = require_equal(sides.extents[-2], a.extents[-1], partial(_mismatch, is_vector))
    a = a.restrided(extents=[*a.extents[:-2], n, n])
    sides = sides.restrided(extents=[*sides.extents[:-2], n, sides.extents[-1]])

    def like_b(array: TracedArray) -> TracedArray:
        return without_axis(array, array.ndim - 1) if is_vector else array

    return by_size(
        n,
        MAX_ROWS,
        lambda: like_b(_new_stack([a, sides], sides.extents[-2:], result_dtype(a, b))),
        lambda x: _solve_into(with_axis(x, x.ndim) if is_vector else x, a, sides),
        lambda: call_on_host(np.linalg.solve, a, like_b(sides)),
    )


@rule(np.linalg.inv)
def inv(a: Any) -> Any:
    a = as_array(a)
    if not (is_square(a) and has_room()):
        return call_on_host(np.linalg.inv, a)
    a = squared(a)
    n = a.extents[-1]
    return by_size(
        n,
        MAX_ROWS,
        lambda: _new_stack([a], (n, n), result_dtype(a)),
        lambda result: _solve_into(result, a, apply_rule(np.eye, as_python_int(n))),
        lambda: call_on_host(np.linalg.inv, a),
    )


@rule(np.linalg.cholesky)
def cholesky(a: Any, /, *, upper: Any = False) -> Any:
    a, upper = as_array(a), bool(upper)
    if not (is_square(a) and has_room()):
        return call_on_host(np.linalg.cholesky, a, upper=upper)
    a = squared(a)
    n = a.extents[-1]

    def factorise(result: Any) -> None:
        is_definite = _new_stack([a], (), BOOL)
        for_each_matrix(
            lambda call, a: [call(matrices.cholesky, a, as_python_int(n))],
            [a.mT if upper else a],
            [is_definite],
            result.mT if upper else result,
        )
        require(give(is_definite), lambda: LinAlgError("Matrix is not positive definite"))

    return by_size(
        n,
        MAX_ROWS,
        lambda: _new_stack([a], (n, n), result_dtype(a)),
        factorise,
        lambda: call_on_host(np.linalg.cholesky, a, upper=upper),
    )


def _from_log_determinant(function: Any, a: TracedArray, finish: Step, *dtypes: DType) -> Any:
    """The results of `function`, which are `finish(sign, logarithm)` for each matrix."""
    n = a.extents[-1]

    def step(call: Any, matrix: Any) -> Sequence[Any]:
        return finish(*call(matrices.log_determinant, matrix, as_python_int(n)))

    def on_host() -> tuple[Any, ...]:
        found = call_on_host(function, a)
        return tuple(found) if dtypes[1:] else (found,)

    results = by_size(
        n,
        MAX_ROWS,
        lambda: tuple(_new_stack([a], (), dtype) for dtype in dtypes),
        lambda results: for_each_matrix(step, [a], results),
        on_host,
    )
    return [give(each) for each in results]


@rule(np.linalg.det)
def det(a: Any) -> Any:
    a = as_array(a)
    if not (is_square(a) and has_room()):
        return call_on_host(np.linalg.det, a)
    (result,) = _from_log_determinant(
        np.linalg.det, squared(a), lambda sign, log: [sign * np.exp(log)], result_dtype(a)
    )
    return result


@rule(np.linalg.slogdet)
def slogdet(a: Any) -> Any:
    a = as_array(a)
    if not (is_square(a) and has_room()):
        return call_on_host(np.linalg.slogdet, a)
    dtypes = result_dtype(a), real_dtype(result_dtype(a))
    both = _from_log_determinant(np.linalg.slogdet, squared(a), lambda *both: both, *dtypes)
    return _linalg.SlogdetResult(*both)


@rule(np.linalg.matrix_power)
def matrix_power(a: Any, n: Any) -> Any:
    a = as_array(a)
    if a.ndim < 2 or not may_be_equal(*a.extents[-2:]):
        return call_on_host(np.linalg.matrix_power, a, n)
    try:
        exponent: Any = as_python_int(as_index(n))
    except TypeError as error:
        raise TypeError("exponent must be an integer") from error
    if isinstance(exponent, int):
        return call_unrolled(matrices.matrix_power, squared(a), exponent, exponent < 0)
    is_negative = exponent < 0
    may_invert = decide(is_negative.number.value) is not False and lower_bound(as_index(n)) < 0
    return call_algorithm(matrices.matrix_power, squared(a), exponent, may_invert)
