"""Lists, deques and heaps that loops change, against Python's own."""

import bisect
import heapq
from collections import deque

import numpy as np
import pytest
from oracle import check

from ngjit import UnsupportedError, ngjit

RNG = np.random.default_rng(0)
X, K = RNG.integers(-40, 40, 60) / 8, RNG.integers(0, 9, 60)


def compiled(function, *arguments, **settings):
    """`check`, and no loop may have been unrolled."""
    result = check(function, *arguments, **settings)
    report = repr(result.explain(*arguments))
    assert "Unrolled" not in report
    return result


def test_items_keep_their_types_and_decide_the_dtype_of_an_array():
    def running(x, limit):
        totals, where = [0], []
        for i, v in enumerate(x):
            if v > limit:
                totals.append(totals[-1] + v)
                where.append((i, "even" if i % 2 == 0 else None))
        positions = [i for i, _ in where]
        return totals, where, np.array(totals), np.array(positions), x[positions], sum(totals)

    function = compiled(running, X, 1.0)
    nothing = function(X, 9.0)
    assert [each.dtype for each in nothing[2:4]] == [np.int64, np.float64]
    assert function.cache_info().misses == 1


def test_methods_slices_and_unpacking():
    def edit(k):
        a = []
        for v in k:
            if v not in a:
                a.insert(v - 4, v)
            elif v == 3:
                a.remove(v)
        a.reverse()
        taken = a.pop(2), a.pop(0), a.pop()
        first, *rest = a[::-1]
        del a[::3]
        a[1:2] = rest
        return a, taken, first, a.index(a[-1]), a.count(first), a == rest, max(a, key=lambda v: -v)

    check(edit, K)


@pytest.mark.parametrize("case", range(3))
def test_errors_are_python_s(case):
    def misuse(x, case):
        a = [v for v in x if v > 4.5]
        if case == 0:
            a[len(x)] = 0.0
        while case == 1:
            a.pop()
        (only,) = a
        return only

    check(misuse, X, case, raises=(IndexError, ValueError))


def test_a_list_holds_the_array_itself():
    def record(u, n):
        same, own, start = [], [], np.zeros(2)
        chain = [start]
        for _ in range(n):
            u += 1
            same.append(u)
            own.append(u.copy())
            chain.append(chain[-1] + 1)
            chain[0][0] += 1
        return same, chain, start, np.array(same), np.stack(own, axis=1)

    u = np.ones(3)
    same, chain, start, *_ = compiled(record, u, 30)(u, 30)
    assert all(each is u for each in same) and chain[0] is start


def test_arrays_of_unequal_length_are_joined_but_make_no_array():
    def pieces(x, k, stacks):
        parts = [x[: k[i]] * 2 for i in range(len(k))]
        return np.array(parts) if stacks[0] else np.concatenate(parts), parts

    function = check(pieces, X, K, np.array([False]))
    with pytest.raises(ValueError, match="inhomogeneous"):
        function(X, K, np.array([True]))


def test_lists_of_lists_and_a_list_that_grows_in_its_own_loop():
    def search(k, n):
        neighbours = [[] for _ in range(n)]
        for a, b in zip(k[::2], k[1::2], strict=True):
            neighbours[a].append(int(b))
        depth, order = [-1] * n, [0]
        depth[0] = 0
        for u in order:
            for v in neighbours[u]:
                if depth[v] < 0:
                    depth[v] = depth[u] + 1
                    order.append(v)
        return neighbours, depth, order, [neighbours[0]] * 2

    twice = compiled(search, K, 9)(K, 9)[-1]
    assert twice[0] is twice[1]


def test_heaps_and_sorts_break_ties_as_python_does():
    def order(k):
        heap, popped = [], []
        for i in range(len(k)):
            heapq.heappush(heap, float(k[i]) if i % 2 else int(k[i]))
            if i % 3 == 2:
                popped.append(heapq.heappop(heap))
        return heap, popped, sorted(range(len(k)), key=lambda i: k[i], reverse=True)

    check(order, K)


def test_a_sort_refuses_an_order_that_python_does_not_define():
    function = ngjit(lambda x: sorted(x))
    assert function(X) == sorted(X)
    with pytest.raises(UnsupportedError, match="NaN"):
        function(np.where(K == 3, np.nan, X))


def test_a_deque_is_a_window_and_bisect_keeps_a_list_sorted():
    def windows(x):
        last, ordered, means = deque(maxlen=4), [], np.empty(len(x))
        for i, v in enumerate(x):
            last.append(v)
            means[i] = np.mean(last)
            bisect.insort(ordered, v)
        last.appendleft(x[0])
        return last, means, ordered, bisect.bisect_left(ordered, 0)

    check(windows, X)


def test_an_array_grows_in_a_loop_of_known_length():
    def grow(x):
        out = np.zeros(1)
        for v in x:
            out = np.concatenate([out, x[:3] * v])
        return out

    compiled(grow, X)


def test_a_list_that_must_be_a_shape_still_unrolls_and_explain_says_so():
    def split(x):
        shape = []
        for i in range(20):
            shape.append(2 if i < 2 else 1)
            x = x + i
        return x.reshape(shape)

    report = repr(check(split, X[:4]).explain(X[:4]))
    assert "Unrolled loops" in report and "20 iterations became" in report
    assert "for i in range(20)" in report


def test_a_refusal_names_what_the_list_cannot_hold():
    def collect(x):
        found = []
        for v in x:
            if v > 0:
                found.append(slice(v))
        return len(found)

    with pytest.raises(UnsupportedError, match=r"cannot hold this slice(.|\n)*found\.append"):
        ngjit(collect)(X)
