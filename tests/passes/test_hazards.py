"""Cases at the edge of a legality test, where a mistake is a wrong answer or a fault."""

import numpy as np
from oracle import check
from samples import whole


def test_a_reduction_that_folding_finds_empty_keeps_its_initial_value():
    def empty_then_full(a, n):
        k = n[0] % 1
        return a[:k].prod(axis=0), a.sum(axis=0), a[:k].T @ a[:k], a[:k].max(initial=7)

    check(empty_then_full, whole((50, 40)), np.array([7]))


def test_kernels_that_a_forwarded_load_makes_empty_are_dropped():
    def no_rows(a, counts):
        out = np.ones((3, 40))
        for i in range(3):
            counts[0] = 0
            rows = a[: counts[0]]
            out[i] = rows.prod(axis=0)
            rows += rows.sum(axis=1, keepdims=True)
        return out

    check(no_rows, whole((50, 40)), np.array([7]))
