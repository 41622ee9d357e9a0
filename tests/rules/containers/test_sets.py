"""Sets whose keys depend on the data have CPython's order."""

import numpy as np
import pytest
from oracle import check

from ngjit import ngjit

RANDOM = np.random.default_rng(0)
K = RANDOM.integers(-300, 900, 300)


def changed(keys):
    seen, order = {5, 900, 64}, []
    for at, k in enumerate(keys):
        seen.add(k)
        seen.discard(keys[at // 2] + 1)
        if at % 7 == 0:
            order.append(seen.pop())
    return order, list(seen), len(seen), 64 in seen


def combined(keys):
    left, right = set(keys[:200]), {k // 2 for k in keys[150:]}
    return list(left & right), list(left ^ right)


def frontiers(keys):
    frontier, seen, depth = {(0, 0)}, set(), 0
    while frontier:
        seen |= frontier
        frontier = {
            (i + down, j + 1 - down) for i, j in frontier for down in range(2) if keys[i + j] > -200
        }
        depth += 1
    return list(seen), depth


@pytest.mark.parametrize("function", [changed, combined, frontiers])
def test_results_are_pythons(function):
    check(function, K)


def test_a_returned_set_has_pythons_table():
    def f(length, reals, wide, complexes):
        found = set()
        for at in range(length):
            found.add((reals[at], wide[at], complexes[at], (wide[at], -1.0))[at % 4])
            found.discard(reals[at // 3])
        return found

    reals = RANDOM.normal(size=200) * 10.0 ** RANDOM.integers(-320, 300, 200)
    reals[[0, 4, 8, 196]] = -np.inf, -1, 2.0**61, -0.0
    wide = RANDOM.integers(-(2**63), 2**63 - 1, 200)
    wide[[1, 5, 9]] = -(2**63), -1, 2**61 - 1
    compiled = ngjit(f)
    for length in (200, 3, 0):
        arguments = length, reals, wide, reals + 1j
        ours, theirs = compiled(*arguments), f(*arguments)
        for each in (ours, theirs):
            each.update(range(5))
        assert list(ours) == list(theirs) and ours == theirs
