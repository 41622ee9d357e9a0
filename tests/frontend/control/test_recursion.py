"""Recursion that data ends is compiled as a function."""

import sys
import threading
from types import SimpleNamespace

import numpy as np
import pytest
from oracle import check

from ngjit import UnsupportedError, ngjit

X = np.sin(np.arange(200.0) ** 2)


def quicksort(a, lo=0, hi=None):
    hi = len(a) - 1 if hi is None else hi
    if lo >= hi:
        return
    k = lo
    for j in range(lo, hi):
        if a[j] < a[hi]:
            a[k], a[j] = a[j], a[k]
            k += 1
    a[k], a[hi] = a[hi], a[k]
    quicksort(a, lo, k - 1)
    quicksort(a, hi=hi, lo=k + 1)


def sorted_copy(a):
    if len(a) <= 1:
        return a
    rest = a[1:]
    return np.concatenate([sorted_copy(rest[rest < a[0]]), a[:1], sorted_copy(rest[rest >= a[0]])])


def is_even(n):
    return True if n == 0 else is_odd(n - 1)


def is_odd(n):
    return False if n == 0 else is_even(n - 1)


def ackermann(m, n):
    if m == 0:
        return n + 1
    return ackermann(m - 1, 1 if n == 0 else ackermann(m, n - 1))


def search(a, lo, hi, wanted):
    if lo >= hi:
        return None
    middle = (lo + hi) // 2
    if a[middle] > wanted:
        return middle, a[middle]
    return search(a, lo, middle, wanted) or search(a, middle + 1, hi, wanted)


def numbers(x):
    n = int(x[1] * 20)
    return is_even(n), ackermann(n % 3, n), search(x, 0, len(x), 0.999), search(x, 0, n, 2.0)


def queens(x):
    n, solutions, stats = int(x[1] * 8), [], SimpleNamespace(calls=0)
    columns, deepest = np.zeros(n, int), 0

    def place(row):
        nonlocal deepest
        stats.calls, deepest = stats.calls + 1, max(deepest, row)
        if row == n:
            solutions.append(columns.copy())
        for column in range(n if row < n else 0):
            apart = np.abs(columns[:row] - column)
            if not ((apart == 0) | (apart == row - np.arange(row))).any():
                columns[row] = column
                place(row + 1)

    place(0)
    return solutions, stats.calls, deepest


def temporaries(x):
    def smooth(a, depth):
        wide = np.cumsum(np.outer(a[:20], a[:20]), axis=0)
        if a[depth] > 0.99:
            return wide[-1]
        return smooth(a[::-1] if depth % 2 else a, depth + 1) * 0.5 + wide[3]

    return smooth(x, 0)


class Found(Exception):
    pass


def exceptions(x):
    misses = 0

    def descend(i):
        nonlocal misses
        if x[i] > 0.999:
            raise Found(i, x[i])
        try:
            descend(2 * i + 1)
        except IndexError:
            misses += 1
        descend(2 * i + 2)

    try:
        descend(0)
    except Found as hit:
        return hit.args, misses


@pytest.mark.parametrize(
    "function", [quicksort, sorted_copy, numbers, queens, temporaries, exceptions]
)
def test_results_are_pythons(function):
    check(function, X)


def test_sizes_may_vary():
    assert "ng.call" in check(quicksort, X, dynamic=True).lower(X.copy()).ir("traced")


def test_explain_shows_the_kernels_of_a_routine():
    assert ngjit(temporaries).explain(X).kernels


def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


def factorial(n):
    return 1 if n <= 1 else n * factorial(n - 1)


def test_constants_are_inlined_unless_that_takes_long():
    assert "ng.call" not in check(factorial, 25).lower(25).ir("traced")
    compiled = check(fibonacci, 22)
    assert compiled(24) == 46368 and compiled.cache_info().misses == 1


def count_down(x, n):
    return 0 if n == 0 else 1 + count_down(x, n - int(x[0]))


def test_the_depth_is_pythons_and_the_stack_never_overflows():
    def forgiving(x, n):
        try:
            return count_down(x, n)
        except RecursionError:
            return -1

    compiled, ones, limit = ngjit(forgiving), np.ones(1), sys.getrecursionlimit()
    found = [compiled(ones, n) for n in (limit // 2, limit)]
    sys.setrecursionlimit(10**9)
    usual = threading.stack_size(256 * 1024)
    try:
        found += [compiled(ones, n) for n in (2 * limit, -1)]
        worker = threading.Thread(target=lambda: found.append(compiled(ones, -1)))
        worker.start()
        worker.join()
    finally:
        sys.setrecursionlimit(limit)
        threading.stack_size(usual)
    assert found == [limit // 2, -1, 2 * limit, -1, -1]


def test_a_recursion_that_never_ends_raises():
    def again(x):
        return again(x + 1)

    with pytest.raises(RecursionError):
        ngjit(again)(X)


def test_changes_before_a_failure_stay_made():
    def visit(state, x, i):
        state.visits += 1
        x[i] = 0
        visit(state, x, i + 1 + (x[i + 1] > 0))

    check(visit, SimpleNamespace(visits=0), X, 0, raises=IndexError)


def test_what_cannot_be_passed_is_refused_by_name():
    def nest(x, i, then):
        return then(i) if x[i] > 0.99 else nest(x, i + 1, lambda k: then(k) + 1)

    with pytest.raises(UnsupportedError, match=r"recursion in nest .* 'then' is a new function"):
        ngjit(lambda x: nest(x, 0, abs))(X)


def test_a_counter_outside_the_function_counts_every_call():
    stats = SimpleNamespace(calls=0)

    def first_peak(x, i):
        if x[i] > 0.99:
            return i
        stats.calls += 1
        return first_peak(x, i + 1)

    assert ngjit(lambda x: first_peak(x, 0))(X) == stats.calls == np.argmax(X > 0.99)
