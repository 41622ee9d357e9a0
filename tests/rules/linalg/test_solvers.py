"""Solving, inverting and factorising small matrices in compiled code."""

import numpy as np
import pytest
from numpy.linalg import LinAlgError
from oracle import assert_same, check, check_without_host

from ngjit import ngjit
from ngjit.library import matrices
from ngjit.rules.linalg import lapack

CLOSE = {"rtol": 1e-10, "atol": 1e-12}


def sample(*shape, dtype=float):
    rng = np.random.default_rng(shape)
    items = rng.normal(size=shape) + 1j * rng.normal(size=shape)
    return (items if np.dtype(dtype).kind == "c" else 4 * items.real).astype(dtype)


def definite(a):
    return a @ a.mT.conj() + np.eye(a.shape[-1], dtype=a.dtype)


def all_solvers(a, b, s):
    la = np.linalg
    return la.solve(a, b), la.inv(a), la.det(a), la.slogdet(a), la.cholesky(s, upper=True)


@pytest.mark.parametrize("dtype", [float, complex])
def test_the_algorithms_as_plain_python(dtype):
    for n in range(1, 8):
        a, b = sample(n, n, dtype=dtype), sample(n, 2, dtype=dtype)
        x, factor = b.copy(), definite(a)
        assert matrices.solve(a.copy(), x, n, 2) and matrices.cholesky(factor, n)
        assert_same([x, factor], [np.linalg.solve(a, b), np.linalg.cholesky(definite(a))], **CLOSE)
        assert_same(matrices.log_determinant(a.copy(), n), tuple(np.linalg.slogdet(a)), **CLOSE)


@pytest.mark.parametrize(
    ("shape", "dtype"), [((3, 3), "f8"), ((5, 7, 2, 2), "f4"), ((2, 2), "c16")]
)
def test_tiny_matrices_need_no_host(shape, dtype):
    a = np.asfortranarray(sample(*shape, dtype=dtype))
    arguments = a, sample(shape[-1], dtype=dtype), np.triu(definite(a))
    check_without_host(all_solvers, *arguments, rtol=1e-6 if dtype == "f4" else 1e-10, opt_level=0)


def test_loops_serve_larger_matrices_and_broadcast_stacks(monkeypatch):
    monkeypatch.setattr(lapack, "MAX_ITEMS", 0)  # which leaves only the loops and the host
    a, b = sample(1000, 1, 9, 9, dtype=int), sample(2, 9, 2, dtype="f4")

    def solved(a, b, s):
        return np.linalg.solve(a, b), np.linalg.cholesky(s)

    check_without_host(solved, a, b, definite(a), rtol=1e-8, atol=1e-12)


def test_a_run_time_size_chooses_between_loops_and_lapack():
    compiled = ngjit(lambda a: np.linalg.det(a))
    for n in (2, 3, 5, 16, 17, 20):
        a = sample(1000, n, n)
        assert_same(compiled(a), np.linalg.det(a), rtol=1e-8)
    assert compiled.cache_info().misses == 3


def test_a_stack_runs_in_lanes_and_on_threads():
    a, b = sample(20_000, 3, 3), sample(20_000, 3, 1)
    compiled = check(lambda a, b: np.linalg.solve(a, b), a, b, rtol=1e-7, dynamic=True)
    (kernel,) = compiled.explain(a, b).kernels
    assert kernel.is_parallel and kernel.vector_width > 1


def test_pivoting_singularity_and_items_that_are_not_finite():
    def inverse(a):
        return np.linalg.det(a), np.linalg.slogdet(a), np.linalg.inv(a[0])

    nan, inf = np.nan, np.inf
    regular = [[[1e-20, 1], [1, 1]], [[0, 1], [1, 0]], [[1, 1], [nan, 2]], [[inf, 1], [1, 2]]]
    a = np.array([*regular, [[1, 2], [2, 4]], [[0, 0], [0, 0]], [[1e-300, 0], [0, 1e300]]])
    compiled = check(inverse, a, **CLOSE)
    with pytest.raises(LinAlgError, match="Singular matrix") as caught:
        compiled(np.roll(a, -4, 0))
    assert caught.traceback[-1].path.name == "test_solvers.py"


def test_a_handler_catches_an_indefinite_matrix():
    def count_definite(stack):
        count = 0
        for matrix in stack:
            try:
                np.linalg.cholesky(matrix)
            except LinAlgError:
                continue
            count += 1
        return count

    check(count_definite, sample(30, 2, 2) + 3 * np.eye(2))


@pytest.mark.parametrize(
    ("function", "error"),
    [
        (lambda a: np.linalg.inv(a[:2]), LinAlgError),
        (lambda a: np.linalg.det(a[0]), LinAlgError),
        (lambda a: np.linalg.det(a[a[:, 0] > 9]), LinAlgError),
        (lambda a: np.linalg.solve(a, a[0, :2]), ValueError),
        (lambda a: np.linalg.inv(a.astype("f2")), TypeError),
        (lambda a: np.linalg.matrix_power(a, 2.0), TypeError),
    ],
)
def test_bad_arguments_raise_as_in_numpy(function, error):
    check(function, sample(3, 3), raises=error)


def test_powers_with_constant_and_run_time_exponents():
    def powers(a, n):
        total = np.zeros(a.shape)
        for k in range(n):
            total += np.linalg.matrix_power(a, k)
        return total, [np.linalg.matrix_power(a, k) for k in (0, 6, -3, n)]

    check(powers, sample(2, 2, dtype=int), 7, **CLOSE)
    a = np.asfortranarray(sample(2, 2))
    power = ngjit(lambda a, n: np.linalg.matrix_power(a, n))
    assert power(a, 1) is a
    for n in (0, 2, 11, -2):
        assert_same(power(a, n), np.linalg.matrix_power(a, n), **CLOSE)


def test_covariances_and_kronecker_products():
    def moments(x, counts):
        weighted = np.cov(x, rowvar=False, fweights=counts, aweights=x[:, 0] ** 2, ddof=2)
        pair = np.corrcoef(x[:, 0], x[:, 1] * 1j + x[:, 2])
        chosen = np.cov(x[x[:, 0] > 0].T, bias=True, dtype="f4")
        return weighted, pair, chosen, np.cov(counts), np.kron(x.T, counts[:2]), np.kron(2, x)

    arguments = sample(12, 3), np.arange(12)
    check_without_host(moments, *arguments, rtol=1e-5, opt_level=0)
    check(lambda x: np.cov(x, fweights=x), np.array([1.0, -1.0]), raises=ValueError)
