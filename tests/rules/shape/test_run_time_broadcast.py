"""An axis whose length the data decides, and which may turn out to be 1."""

import itertools

import numpy as np
import pytest
from oracle import assert_same, outcome

from ngjit import UnsupportedError, ngjit


def difference(x, y, m, n):
    x += 1
    return x[x <= m] - y[y < n]


def chained(x, y, m, n):
    a, b = x[x < m], y[y < n]
    return np.where(a > b, a * 2, b).sum(), (a + b) * a


def assigned(x, y, m, n):
    x[x < m] = y[y < n] + 10
    y[:m] = x[:n]


def rows(x, y, m, n):
    return np.outer(x[x < m], x) * np.outer(y[y < n], y)


def beside_a_constant(x, y, m, n):
    return x[:3] + y[y < n]


@pytest.mark.parametrize("function", [difference, chained, assigned, rows, beside_a_constant])
def test_fallback_compiles_code_that_stretches_it(function):
    compiled = ngjit(function, fallback=True)
    for lengths in itertools.product([3, 0, 1, 4], repeat=2):
        ours, theirs = ((np.arange(5.0), np.arange(5.0)[::-1].copy(), *lengths) for _ in range(2))
        actual, error = outcome(compiled, ours)
        expected, expected_error = outcome(function, theirs)
        assert type(error) is type(expected_error), lengths
        assert_same([actual, *ours], [expected, *theirs], 0)


def test_without_fallback_the_refusal_names_it():
    with pytest.raises(UnsupportedError, match="fallback=True"):
        ngjit(difference)(np.arange(5.0), np.arange(5.0), 3, 1)
