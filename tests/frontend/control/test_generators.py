"""A loop over a generator function compiles with it."""

import numpy as np
import pytest
from oracle import check

from ngjit import UnsupportedError, ngjit

X = np.sin(np.arange(300.0))


def peaks(x, least=0.0):
    for i in range(1, len(x) - 1):
        if x[i - 1] < x[i] > x[i + 1] and x[i] > least:
            yield i, x[i]


def halvings(n):
    while n > 1:
        n = n // 2 if n % 2 == 0 else 3 * n + 1
        yield n


def test_loops_and_folds_take_the_items_in_order():
    def f(x, n):
        def both():
            yield 0
            yield from halvings(n)
            for i, _ in peaks(x, least=0.99):
                yield i

        total = 0.0
        for i, height in peaks(x):
            if i > 200:
                break
            if i % 2:
                continue
            total = total / 2 + height
        else:
            total = -1.0
        steps = halvings(n)
        return total, i, sum(both()), max(steps), list(steps), any(k == 16 for k in halvings(n))

    compiled = check(f, X, 27)
    assert compiled(X, 97) == f(X, 97) and compiled.cache_info().misses == 1


def test_a_return_leaves_the_generator():
    def f(x):
        for n in halvings(int(x[1] * 100)):
            for i, _ in peaks(x):
                if i == n:
                    return i

    check(f, X)


def test_python_steps_a_generator_that_is_used_in_parts():
    def f(x):
        steps = halvings(6)
        first = next(steps)
        for k in steps:
            if k == 16:
                break
        return x[first] + x[k] + sum(steps)

    check(f, X)


def test_a_decorated_generator_function_is_refused_by_name():
    with pytest.raises(UnsupportedError, match="peaks is a generator function") as caught:
        ngjit(peaks)(X)
    assert caught.value.where.text.startswith("def peaks")
    with pytest.warns(RuntimeWarning, match="plain NumPy"):
        assert list(ngjit(halvings, fallback=True)(4)) == [2, 1]
