import numpy as np
import pytest
from numpy.linalg import matrix_norm, norm, vector_norm
from oracle import check
from samples import whole


@pytest.mark.parametrize("dtype", ["i1", "f4", "c8"])
def test_vector_norms(dtype):
    def f(a):
        return norm(a), [norm(a, order, 1) for order in (None, 0, 1, 3, np.inf, -np.inf)]

    check(f, whole((3, 9), dtype), ulps=8)


def test_matrix_norms():
    def f(a):
        stacked = norm(a, 1, (2, 0), True), matrix_norm(a), vector_norm(a, axis=(0, 2), ord=1)
        return stacked, [norm(a[0], order) for order in ("fro", -1, np.inf)]

    check(f, whole((3, 4, 5)))


def test_only_singular_values_need_the_host():
    a = whole((3, 4))
    assert len(check(lambda a: (norm(a, 2), norm(a, 1)), a).explain(a).host_calls) == 1


@pytest.mark.parametrize(
    "f", [lambda a: norm(a, 1), lambda a: norm(a[0], 3), lambda a: norm(a, "fro", 0)]
)
def test_errors(f):
    check(f, whole((2, 3, 4)), raises=ValueError)
