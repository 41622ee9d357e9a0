"""Sorts and partitions: by networks, by NumPy's C routines and on the host."""

import numpy as np
import pytest
from oracle import assert_same, check, check_without_host

from ngjit import ngjit


def with_ties(*shape, dtype=float):
    """Few values; if they are floats, NaN and the infinities too."""
    values = [0, 1, 2, 3, 5, 90, *([np.nan, np.inf, -np.inf] if dtype in (float, "f2") else [])]
    return np.random.default_rng(shape).choice(values, shape).astype(dtype)


@pytest.mark.parametrize("dtype", [float, "f2", bool, complex])
def test_short_and_long_axes_need_no_host(dtype):
    def sorts(x):
        stable = np.argsort(x, 0, stable=True), x.argsort(1, "mergesort")
        return np.sort(x, 0), np.sort(x, 1), np.sort(x, None), stable

    x = np.asfortranarray(with_ties(4, 30, dtype=dtype))
    check_without_host(sorts, x, opt_level=0)


def test_stable_sorts_keep_the_order_of_zeros_and_others_keep_their_signs():
    x = np.array([[0.0, -0.0, 1, -0.0, 0.0], [-0.0, 0.0, 0.0, -1, -0.0]])
    check(lambda x: (np.sort(x, kind="stable"), np.signbit(np.sort(x)).sum(1)), x)


def test_in_place_and_with_run_time_lengths():
    def tidy(x):
        x[0].sort()
        x[1:, ::-2].sort()
        x[:, :3].sort(0)
        return np.sort(x[x > 2]), np.argsort(x[x < -np.inf])

    check(tidy, with_ties(4, 40), dynamic=True)


def test_rows_run_in_lanes_or_on_threads(monkeypatch):
    monkeypatch.delenv("NGJIT_CPU", raising=False)  # with `sse`, the cost model prefers scalars
    compiled = ngjit(lambda x: np.sort(x))
    (network,) = compiled.explain(np.ones((50_000, 4))).kernels
    assert network.vector_width > 1 and network.is_parallel
    assert "ng.parallel" in compiled.lower(np.ones((1000, 100))).ir("parallelise")


def test_partitions_of_short_and_long_rows():
    def split(x, k):
        chosen = np.argpartition(x[x > 0], k)
        x[:9].partition([1, -1])
        return np.sort(np.partition(x, k)[:k]), np.sort(chosen[:k]), x[[1, 8]]

    compiled = ngjit(split)
    for shift in (0.1, 0.9):
        x = np.random.default_rng(0).random(400) - shift
        assert_same(compiled(x.copy(), 5), split(x.copy(), 5))
    with pytest.raises(ValueError, match=r"kth\(=100\) out of bounds"):
        compiled(x, 100)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: np.sort(x, 2),
        lambda x: np.argsort(x, kind="bubble"),
        lambda x: np.broadcast_to(x, (2, 3, 3)).sort(),
    ],
)
def test_bad_arguments_raise_as_in_numpy(function):
    check(function, with_ties(3, 3), raises=ValueError)
