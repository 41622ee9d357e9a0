"""The written shape rules agree with NumPy, and spare their functions every trial."""

import itertools

import numpy as np
import pytest
from oracle import assert_same, check

from ngjit import ngjit
from ngjit.rules.host.trials.probing import Prober
from ngjit.rules.linalg import lapack, solvers
from ngjit.rules.order import sorting

la, fft = np.linalg, np.fft
ITEMS = np.random.default_rng(0).uniform(0, 3, (3, 4, 4))
STACK = ITEMS @ ITEMS.mT + 9 * np.eye(4)
DTYPES = ("f8", "f4", "c8", "i2")


@pytest.fixture(autouse=True)
def no_trials(monkeypatch):
    monkeypatch.delattr(Prober, "trials")
    monkeypatch.setattr(solvers, "MAX_ROWS", 0)  # so that small arrays go to the host too
    monkeypatch.setattr(lapack, "MAX_ITEMS", 0)
    monkeypatch.setattr(sorting, "MAX_PARTITIONED_ROW", 0)
    monkeypatch.setattr(sorting, "MAX_PARTITIONED_ROWS", 0)


def partitions(a):
    return np.partition(a.real, 1), np.argpartition(a.real, [0, 2], 0)


def transforms(a):
    real = fft.rfft(a.real), fft.rfft(a.real, 7, 0), fft.irfft(a), fft.irfft(a, n=5, axis=0)
    return real, fft.fft(a), fft.ifft(a, 3, norm="ortho"), fft.fft2(a), fft.ifftn(a)


def decompositions(a):
    values = la.svd(a[..., :3]), la.svd(a[..., :2, :], False), la.svd(a, compute_uv=False)
    return values, la.inv(a), la.cholesky(a), la.det(a), la.slogdet(a), la.eigh(a), la.eigvalsh(a)


def systems(a):
    fits = la.lstsq(a[:, :2], a[0]), la.lstsq(a[:, :2], a), la.lstsq(a[:2], a[0, :2])
    return fits, la.solve(a, a[0]), la.solve(a, a[:, :2] * 1.0)


@pytest.mark.parametrize(
    ("function", "arrays"),
    [
        (partitions, (STACK[0, 0], STACK.transpose(1, 2, 0))),
        (transforms, (STACK[0].T, STACK.transpose(1, 2, 0))),
        (decompositions, (STACK[0].T, STACK)),
        (systems, (STACK[0], STACK[0].T)),
    ],
)
def test_types_shapes_and_orders(function, arrays):
    for array, dtype in itertools.product(arrays, DTYPES):
        check(function, array.astype(dtype), opt_level=0)


def test_run_time_extents():
    def f(x, n):
        return [np.sort(x[:n]), la.inv(STACK[0, :n, :n])]

    compiled = check(f, STACK[0, 0], 3)
    assert_same(compiled(STACK[0, 0], 2), f(STACK[0, 0], 2))


def test_the_rank_decides_whether_there_are_residuals():
    compiled = ngjit(lambda a, b: la.lstsq(a, b))
    for a in (STACK[0, :, :2].copy(), np.ones((4, 2))):
        assert_same(compiled(a, STACK[1, 0]), la.lstsq(a, STACK[1, 0]))
