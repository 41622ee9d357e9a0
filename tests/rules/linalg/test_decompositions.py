"""LAPACK's routines, called with no Python in between, and SciPy's triangular solvers."""

import numpy as np
import pytest
import scipy.linalg
from numpy.linalg import LinAlgError
from oracle import check, check_without_host

from ngjit import ngjit

la = np.linalg
RNG = np.random.default_rng(0)
TALL, STACK = RNG.normal(size=(5, 3)), RNG.normal(size=(2, 3, 4, 4))


def test_results_have_numpys_very_bits():
    def decompose(stack, tall, large):
        hermitian = la.eigh(stack.T[:2, :2].T, "U"), la.eigvalsh(stack.astype("f4"))
        singular = la.svd(tall), la.svd(tall.T * 1j, False), la.svdvals(stack[::-1])
        orthogonal = la.qr(stack), la.qr(tall, "complete"), la.qr(tall.T, "r")
        return hermitian, singular, orthogonal, la.solve(large, large[0]), la.slogdet(large)

    check(decompose, STACK, TALL, RNG.normal(size=(20, 20)))


def test_a_loop_of_them_makes_no_host_call():
    def spectra(stack, large):
        out = np.empty((len(stack), 4))
        for i, matrix in enumerate(stack):
            out[i] = la.eigh(matrix)[0] + la.inv(large)[0, 0]
        return out

    arguments = STACK[0], RNG.normal(size=(20, 20))
    check_without_host(spectra, *arguments)


def test_fits_to_a_run_time_number_of_rows():
    def fit(a, b, count):
        return la.lstsq(a[:count], b[:count])

    compiled = ngjit(fit)
    for count in (5, 3, 2, 0):
        for ours, theirs in zip(
            *(f(TALL, TALL[:, 0] ** 2, count) for f in (compiled, fit)), strict=True
        ):
            np.testing.assert_array_equal(ours, theirs, strict=True)


@pytest.mark.parametrize("function", [la.svd, la.inv, la.cholesky])
def test_a_failure_raises(function):
    bad = np.full((20, 20), np.nan if function is la.svd else 0.0)
    check(lambda a: function(a), bad, raises=LinAlgError)


def test_a_factor_whose_side_is_a_run_time_value():
    def solved(a, b):
        factor, lower = scipy.linalg.cho_factor(a)
        half = scipy.linalg.solve_triangular(factor, b, "T", lower)
        return half, scipy.linalg.cho_solve((factor, lower), b)

    check(solved, TALL.T @ TALL, TALL[0], rtol=1e-11)


def test_triangular_solves():
    def substitute(a, b, z):
        solve = scipy.linalg.solve_triangular
        plain = solve(a, b, lower=True), solve(a, b[:, 0], "T", unit_diagonal=True)
        return plain, solve(z, b[:2], "C"), scipy.linalg.cho_solve((z, False), b[:2, 0])

    arguments = STACK[0, 0], STACK[0, 1], TALL[:2, :2] + 1j * (1 - np.eye(2))
    check_without_host(substitute, *arguments, rtol=1e-11, opt_level=0)
    compiled = ngjit(lambda a: scipy.linalg.solve_triangular(a, a[0]))
    with pytest.raises(LinAlgError, match="failed at diagonal 1"):
        compiled(np.diag([1.0, 0, 0]))
    with pytest.raises(ValueError, match="infs or NaNs"):
        compiled(np.diag([1, np.nan, 1]))
