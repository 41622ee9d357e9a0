"""LU and Cholesky factors of small matrices, and solving with them, all in place.

Nothing here branches on the data, so unrolled code runs in vector lanes. The arithmetic is that of
OpenBLAS's unblocked routines, in its order, so that rounding makes the same matrices singular.
"""

from __future__ import annotations

from typing import Any, TypeAlias

import numpy as np

from ngjit.library.intrinsics import multiply_add, select

Matrix: TypeAlias = Any  # only `dtype` and `[row, column]` are used

_LEAST_NORMAL = float(np.finfo(np.float64).smallest_normal)


def solve(a: Matrix, b: Matrix, n: int, width: int) -> Any:
    """Turn `b` into the solution of `a @ x = b`. Gives False if `a` is singular."""
    factorise(a, b, n, width)
    substitute_forward(a, b, n, width, is_unit=True)
    substitute_backward(a, b, n, width, is_unit=False)
    return first_zero_on_diagonal(a, n) == n


def solve_triangular(
    a: Matrix, b: Matrix, n: int, width: int, is_lower: bool, is_unit: bool
) -> Any:
    """Likewise with one triangle of `a`. Gives the place of the first zero divisor, or `n`."""
    (substitute_forward if is_lower else substitute_backward)(a, b, n, width, is_unit)
    return n if is_unit else first_zero_on_diagonal(a, n)


def log_determinant(a: Matrix, n: int) -> tuple[Any, Any]:
    """The sign of the determinant, and the logarithm of its magnitude."""
    sign, logarithm = factorise(a, a, n, 0), np.float64(0)
    for k in range(n):
        pivot, size = a[k, k], abs(a[k, k])
        sign = sign * pivot / size if a.dtype.kind == "c" else select(pivot < 0, -sign, sign)
        logarithm = logarithm + np.log(size)
    is_regular = first_zero_on_diagonal(a, n) == n
    return select(is_regular, sign, 0), select(is_regular, logarithm, -np.inf)


def factorise(a: Matrix, b: Matrix, n: int, width: int) -> Any:
    """LU with partial pivoting. The rows of `b` move with those of `a`. Gives the parity, as ±1."""
    sign = a.dtype.type(1)
    for j in range(n):
        for i in range(1, n):
            total = a.dtype.type(0)
            for k in range(min(i, j)):
                total = multiply_add(a[i, k], a[k, j], total)
            a[i, j] = a[i, j] - total
        best, largest = j, _size(a[j, j])
        for i in range(j + 1, n):
            size = _size(a[i, j])
            is_larger = size > largest
            best, largest = select(is_larger, i, best), select(is_larger, size, largest)
        for k in range(n):
            a[best, k], a[j, k] = a[j, k], a[best, k]
        for k in range(width):
            b[best, k], b[j, k] = b[j, k], b[best, k]
        sign = select(best == j, sign, -sign)
        scale = select(largest >= _LEAST_NORMAL, 1 / a[j, j], 1)
        for i in range(j + 1, n):
            a[i, j] = a[i, j] * scale
    return sign


def _size(number: Any) -> Any:
    """What LAPACK compares pivots by."""
    return abs(number.real) + abs(number.imag) if number.dtype.kind == "c" else abs(number)


def first_zero_on_diagonal(a: Matrix, n: int) -> Any:
    """Its position, or `n`."""
    first = n
    for k in range(n):
        first = select(a[n - 1 - k, n - 1 - k] == 0, n - 1 - k, first)
    return first


def substitute_forward(a: Matrix, b: Matrix, n: int, width: int, is_unit: bool) -> None:
    """Solve with the lower triangle of `a`. With `is_unit`, its diagonal counts as ones."""
    for column in range(width):
        for i in range(n):
            rest = b[i, column]
            for k in range(i):
                rest = multiply_add(-a[i, k], b[k, column], rest)
            b[i, column] = rest if is_unit else _quotient(rest, a[i, i], width)


def substitute_backward(a: Matrix, b: Matrix, n: int, width: int, is_unit: bool) -> None:
    """Likewise with the upper triangle."""
    last = n - 1
    for column in range(width):
        for i in range(n):
            rest = b[last - i, column]
            for k in range(i):
                rest = multiply_add(-a[last - i, last - k], b[last - k, column], rest)
            b[last - i, column] = rest if is_unit else _quotient(rest, a[last - i, last - i], width)


def _quotient(number: Any, pivot: Any, width: int) -> Any:
    """Several columns share one reciprocal."""
    return select(width > 1, number * (1 / pivot), number / pivot)


def cholesky(a: Matrix, n: int) -> Any:
    """The lower factor, from the lower triangle. Gives False unless `a` is positive definite."""
    has_failed = np.False_
    for j in range(n):
        total = np.float64(0)
        for k in range(j):
            total = total + (a[j, k] * np.conj(a[j, k])).real
            a[k, j] = 0
        square = a[j, j].real - total
        has_failed = has_failed | (square <= 0)
        a[j, j] = root = np.sqrt(square)
        for i in range(j + 1, n):
            rest = a[i, j]
            for k in range(j):
                rest = multiply_add(-a[i, k], np.conj(a[j, k]), rest)
            a[i, j] = rest * (1 / root)
    return ~has_failed


def matrix_power(a: Any, n: int, may_invert: bool) -> Any:
    """By repeated squaring. Like NumPy's, the first power is `a` itself."""
    if n == 0:
        identity = np.empty_like(a)
        identity[...] = np.eye(a.shape[-1], dtype=a.dtype)
        return identity
    if may_invert and n < 0:
        a, n = np.linalg.inv(a), -n
    while n % 2 == 0:
        a, n = a @ a, n // 2
    result = a
    while n > 1:
        a, n = a @ a, n // 2
        if n % 2:
            result = result @ a
    return result
