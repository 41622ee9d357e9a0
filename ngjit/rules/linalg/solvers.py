"""Solving, inverting and factorising: straight-line code, loops or LAPACK, by the matrix's size."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.linalg import LinAlgError, _linalg

from ngjit.frontend.recording.decisions import decide
from ngjit.frontend.recording.registry import apply_rule, rule
from ngjit.frontend.values.array import TracedArray
from ngjit.frontend.values.operands import as_array
from ngjit.frontend.values.scalar import as_index, as_python_int
from ngjit.frontend.values.shapes import require_equal
from ngjit.ir.index import lower_bound, usual_bound
from ngjit.ir.linear import product
from ngjit.ir.types import BOOL, DType, real_dtype
from ngjit.library import matrices
from ngjit.rules.common.algorithms import (
    by_size,
    call_algorithm,
    call_unrolled,
    has_room,
    usual_repeats,
)
from ngjit.rules.common.reducing import give, require
from ngjit.rules.common.subscripts import with_axis, without_axis
from ngjit.rules.host.calls import call_on_host
from ngjit.rules.linalg import lapack
from ngjit.rules.linalg.stacks import (
    Step,
    for_each_matrix,
    is_numeric,
    is_square,
    may_be_equal,
    new_stack,
    result_dtype,
    squared,
)

# Beyond this many rows, LAPACK's vector kernels make up for the call.
MAX_ROWS = 16
# Loops take a third of a second to compile and save about a microsecond on LAPACK, so they are
# only for a matrix of many. Tiny ones are straight-line code, which costs much less.
MIN_MATRICES, MAX_TINY_ROWS = 1000, 4
_SINGULAR, _INDEFINITE = "Singular matrix", "Matrix is not positive definite"


def _most_rows(a: TracedArray, *others: TracedArray) -> int:
    """Up to which size the program gets code of its own."""
    n, stack = a.extents[-1], max(usual_bound(product(each.extents[:-2])) for each in (a, *others))
    is_tiny = isinstance(n, int) and n <= MAX_TINY_ROWS
    pays = usual_bound(n) <= MAX_ROWS and stack * usual_repeats() >= MIN_MATRICES
    return MAX_ROWS if is_tiny or pays else 0


def _solve_into(result: TracedArray, a: TracedArray, b: TracedArray) -> None:
    n, width = map(as_python_int, b.extents[-2:])
    is_regular = new_stack([result], (), BOOL)
    for_each_matrix(
        lambda call, a, b: [call(matrices.solve, a, b, n, width)], [a, b], [is_regular], result
    )
    require(give(is_regular), partial(LinAlgError, _SINGULAR))


def _by_lapack(
    routine: str, a: TracedArray, failure: str | None, function: Any, **options: Any
) -> tuple[Any, ...]:
    if lapack.pays(routine, a):
        return tuple(lapack.call(routine, [a], failure))
    found = call_on_host(function, a, **options)
    return tuple(found) if isinstance(found, tuple) else (found,)


def _mismatch(is_vector: bool, rows: int, n: int) -> ValueError:
    name, signature = ("solve1", "(m)->(m)") if is_vector else ("solve", "(m,n)->(m,n)")
    return ValueError(
        f"{name}: Input operand 1 has a mismatch in its core dimension 0, with gufunc signature "
        f"(m,m),{signature} (size {rows} is different from {n})"
    )


@rule(np.linalg.solve)
def solve(a: Any, b: Any) -> Any:
    a, b = as_array(a), as_array(b)
    if not (is_square(a) and is_numeric(b, 1) and has_room()):
        return call_on_host(np.linalg.solve, a, b)
    a, is_vector = squared(a), b.ndim == 1
    sides = with_axis(b, 1) if is_vector else b
    n = require_equal(sides.extents[-2], a.extents[-1], partial(_mismatch, is_vector))
    a = a.restrided(extents=[*a.extents[:-2], n, n])
    sides = sides.restrided(extents=[*sides.extents[:-2], n, sides.extents[-1]])

    def like_b(array: TracedArray) -> TracedArray:
        return without_axis(array, array.ndim - 1) if is_vector else array

    def by_lapack() -> Any:
        if not lapack.pays("solve", a):
            return call_on_host(np.linalg.solve, a, like_b(sides))
        return like_b(*lapack.call("solve", [a, sides], _SINGULAR))

    return by_size(
        n,
        _most_rows(a, sides),
        lambda: like_b(new_stack([a, sides], sides.extents[-2:], result_dtype(a, b))),
        lambda x: _solve_into(with_axis(x, x.ndim) if is_vector else x, a, sides),
        by_lapack,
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
        _most_rows(a),
        lambda: new_stack([a], (n, n), result_dtype(a)),
        lambda result: _solve_into(result, a, apply_rule(np.eye, as_python_int(n))),
        lambda: _by_lapack("inv", a, _SINGULAR, np.linalg.inv)[0],
    )


@rule(np.linalg.cholesky)
def cholesky(a: Any, /, *, upper: Any = False) -> Any:
    a, upper = as_array(a), bool(upper)
    if not (is_square(a) and has_room()):
        return call_on_host(np.linalg.cholesky, a, upper=upper)
    a = squared(a)
    n, routine = a.extents[-1], "cholesky_up" if upper else "cholesky_lo"

    def factorise(result: Any) -> None:
        is_definite = new_stack([a], (), BOOL)
        for_each_matrix(
            lambda call, a: [call(matrices.cholesky, a, as_python_int(n))],
            [a.mT if upper else a],
            [is_definite],
            result.mT if upper else result,
        )
        require(give(is_definite), partial(LinAlgError, _INDEFINITE))

    return by_size(
        n,
        _most_rows(a),
        lambda: new_stack([a], (n, n), result_dtype(a)),
        factorise,
        lambda: _by_lapack(routine, a, _INDEFINITE, np.linalg.cholesky, upper=upper)[0],
    )


def _from_log_determinant(function: Any, a: TracedArray, finish: Step, *dtypes: DType) -> Any:
    """The results of `function`, which are `finish(sign, logarithm)` for each matrix."""
    n = a.extents[-1]

    def step(call: Any, matrix: Any) -> Sequence[Any]:
        return finish(*call(matrices.log_determinant, matrix, as_python_int(n)))

    results = by_size(
        n,
        _most_rows(a),
        lambda: tuple(new_stack([a], (), dtype) for dtype in dtypes),
        lambda results: for_each_matrix(step, [a], results),
        lambda: _by_lapack(function.__name__, a, None, function),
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
    if a.ndim < 2 or not (may_be_equal(*a.extents[-2:]) and has_room()):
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
