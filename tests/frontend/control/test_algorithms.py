"""Whole algorithms, written as a textbook would."""

import math

import numpy as np
import pytest
from oracle import check

from bench.programs import (
    conjugate_gradient,
    edit_distance,
    forward_substitution,
    heat,
    mandelbrot,
    moving_average,
    tridiagonal,
)
from ngjit import ngjit


def uniform(*shape):
    return np.random.default_rng(shape).uniform(size=shape)


def positive_definite(n):
    return uniform(n, n) @ uniform(n, n).T + np.eye(n)


def lu(a):
    n = len(a)
    order = np.arange(n)
    for k in range(n - 1):
        pivot = k + np.argmax(np.abs(a[k:, k]))
        if a[pivot, k] == 0:
            raise ValueError(f"singular at column {k}")
        if pivot != k:
            a[[k, pivot]] = a[[pivot, k]]
            order[k], order[pivot] = order[pivot], order[k]
        a[k + 1 :, k] /= a[k, k]
        a[k + 1 :, k + 1 :] -= np.outer(a[k + 1 :, k], a[k, k + 1 :])
    return order


def cholesky(a):
    lower = np.zeros_like(a)
    for i in range(len(a)):
        for j in range(i + 1):
            rest = a[i, j] - sum(lower[i, k] * lower[j, k] for k in range(j))
            lower[i, j] = math.sqrt(rest) if i == j else rest / lower[j, j]
    return lower


def csr_product(data, columns, starts, x):
    by_item, by_slice = np.zeros(len(starts) - 1), np.zeros(len(starts) - 1)
    for row in range(len(starts) - 1):
        for k in range(starts[row], starts[row + 1]):
            by_item[row] += data[k] * x[columns[k]]
        span = slice(starts[row], starts[row + 1])
        by_slice[row] = data[span] @ x[columns[span]]
    return by_item, by_slice


def gauss_seidel(a, b, tolerance, sweeps):
    x = np.zeros_like(b)
    for sweep in range(sweeps):
        before = x.copy()
        for i in range(len(b)):
            x[i] = (b[i] - a[i, :i] @ x[:i] - a[i, i + 1 :] @ x[i + 1 :]) / a[i, i]
        if np.max(np.abs(x - before)) < tolerance:
            return x, sweep
    raise RuntimeError(f"no convergence in {sweeps} sweeps")


def crc32(data):
    crc = 0xFFFFFFFF
    for byte in data:
        crc ^= int(byte)
        for _ in range(8):
            crc = (crc >> 1) ^ 0xEDB88320 if crc & 1 else crc >> 1
    return crc ^ 0xFFFFFFFF


def insertion_sort(a):
    for i in range(1, len(a)):
        key, j = a[i], i - 1
        while j >= 0 and a[j] > key:
            a[j + 1] = a[j]
            j -= 1
        a[j + 1] = key


def sieve(is_prime):
    for i in range(2, len(is_prime)):
        if is_prime[i]:
            for multiple in range(i * i, len(is_prime), i):
                is_prime[multiple] = False


LETTERS = (uniform(40) * 4).astype(int)
SPARSE = (uniform(7), np.array([0, 3, 1, 2, 4, 0, 4]), np.array([0, 2, 2, 5, 7], np.int32))
EXACT = [
    (heat, uniform(9, 21), 5),
    (tridiagonal, uniform(9, 5), uniform(9, 5) + 3, uniform(9, 5) / 2, uniform(9, 5) - 1),
    (moving_average, uniform(50), 0.1),
    (mandelbrot, np.linspace(-2, 0.6, 13), np.linspace(-1.2, 1.2, 9), 30),
    (edit_distance, LETTERS[:17], LETTERS[17:]),
    (lu, uniform(9, 9)),
    (crc32, np.frombuffer(b"The quick brown fox", np.uint8)),
    (insertion_sort, uniform(20)),
    (sieve, np.ones(100, bool)),
]
WITH_SUMS = [
    (forward_substitution, positive_definite(19), uniform(19)),
    (conjugate_gradient, positive_definite(12), uniform(12), 1e-28),
    (cholesky, positive_definite(9)),
    (csr_product, *SPARSE, uniform(5)),
    (gauss_seidel, uniform(9, 9) + 9 * np.eye(9), uniform(9), 1e-9, 50),
]


@pytest.mark.parametrize("case", EXACT, ids=lambda case: case[0].__name__)
def test_bit_for_bit(case):
    check(*case)


@pytest.mark.parametrize("case", WITH_SUMS, ids=lambda case: case[0].__name__)
def test_up_to_the_order_of_sums(case):
    check(*case, rtol=1e-10)


def test_a_new_step_count_compiles_nothing():
    compiled = ngjit(heat)
    for steps in (0, 1, 50):
        compiled(uniform(9, 21), steps)
    assert compiled.cache_info().currsize == 1


@pytest.mark.parametrize("case", [*EXACT[:5], *WITH_SUMS[:2]], ids=lambda case: case[0].__name__)
def test_bounds_prove_the_checks(case):
    lowered = ngjit(case[0]).lower(*case[1:])
    text = lowered.ir("traced")
    assert "ng.index" not in text and "_checked" not in lowered.ir("remove_checks")
    assert text.count("ng.check") == (case[0] is mandelbrot)  # `limit` may not fit an int32


def test_lu_stops_at_a_singular_column():
    singular = uniform(5, 5)
    singular[:, 2] = 0
    check(lu, singular, raises=ValueError)
