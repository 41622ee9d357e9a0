"""Independent nests become kernels, and so do folds whose order cannot show."""

import numpy as np
import pytest
from oracle import assert_same, check
from passes.stages import after, integers, loops_of, of_each_loop, uniform

import ngjit
from ngjit.passes.scalar.carry_best import reloaded_best
from ngjit.passes.scalar.raise_to_kernels import read_nest


def loops_left(function, *arguments):
    with after("raise_to_kernels", function, *arguments) as main:
        return len(loops_of(main))


def test_stepped_reversed_and_run_time_ranges_are_raised():
    def stencil(a, b, start, n, m):
        for i in range(start, n, 2):
            for j in range(m - 1, 0, -1):
                b[i, j] = a[i - 1, j] + a[i + 1, j - 1] * j if a[i, j] > 0.5 else i

    a, compiled = uniform((30, 41)), ngjit.ngjit(stencil)
    assert loops_left(stencil, a, a.copy(), 1, 29, 41) == 0
    for bounds in [(1, 29, 41), (2, 8, 17), (5, 5, 9), (1, 9, 1), (0, 9, 9), (1, 29, -4)]:
        ours, theirs = np.zeros_like(a), np.zeros_like(a)
        compiled(a, ours, *bounds), stencil(a, theirs, *bounds)
        assert_same(ours, theirs)


def test_a_raised_nest_fuses_with_array_code_and_gets_threads():
    def mixed(x):
        y = np.empty_like(x)
        for i in range(len(x)):
            y[i] = x[i] * x[i] + 1.5
        return y * 3

    (kernel,) = ngjit.ngjit(mixed).explain(uniform(1 << 19)).kernels
    assert kernel.is_parallel and kernel.vector_width > 1
    check(mixed, uniform(1001))


def test_integer_folds_are_raised():
    def tally(a):
        inside, total, most, bits = 0, a[0, 0], a[0, 0], a[0, 1]
        for i in range(len(a)):
            for j in range(a.shape[1]):
                if a[i, j] > 40:
                    inside += 1
                    total -= a[i, j]
                most = max(most, a[i, j])
                bits ^= a[i, j]
        return inside, total, most, bits

    assert loops_left(tally, integers((13, 29), 99)) == 0
    check(tally, integers((13, 29), 99))


def test_a_search_skips_nan_and_finds_the_first_of_equals():
    def search(x, best):
        at = -1
        for i in range(2, len(x), 3):
            if x[i] > best:
                best, at = x[i], i
        return best, at

    compiled, negative = ngjit.ngjit(search), -1 - uniform(400)
    assert loops_left(search, negative, np.float64(0)) == 0
    for items in ([-0.0, 0.0], [0.0, -0.0], [np.nan, 3], [3, np.nan], [4, 4], [np.inf, np.inf]):
        for start in map(np.float64, (-np.inf, np.nan, 0.0, 4)):
            x = negative.copy()
            x[[50, 302]] = items
            assert_same(compiled(x, start), search(x, start))
    for x in (np.full(400, np.nan), np.full(400, -np.inf)):
        assert_same(compiled(x, np.float64(-np.inf)), search(x, np.float64(-np.inf)))


def float_sum(a, ids):
    total = 0.0
    for j in range(40):
        total += a[0, j]
    return total


def last_of_equals(a, ids):
    best, at = a[0, 0], 0
    for j in range(40):
        if a[0, j] >= best:
            best, at = a[0, j], j
    return at


def hash_of(a, ids):
    state = ids[0]
    for j in range(40):
        state = state * 31 + ids[j]
    return state


def sum_of_running_sums(a, ids):
    low = high = ids[0]
    for j in range(40):
        low += ids[j]
        high += low
    return high


def reads_before_the_row_changes(a, ids):
    for i in range(40):
        first = a[i, 0]
        for j in range(40):
            a[i, j] -= first


def reads_what_it_may_have_written(a, ids):
    for i in range(40):
        a[i, 3] = 1
        a[i, 39] = a[i, ids[i] & 7]


def triangle(a, ids):
    for i in range(40):
        for j in range(i):
            a[i, j] = 0


def overwrites(a, ids):
    for i in range(40):
        for j in range(40):
            ids[j] = i


@pytest.mark.parametrize(
    "function",
    [
        float_sum,
        last_of_equals,
        hash_of,
        sum_of_running_sums,
        reads_before_the_row_changes,
        reads_what_it_may_have_written,
        triangle,
        overwrites,
    ],
    ids=lambda function: function.__name__,
)
def test_what_a_kernel_would_compute_differently_is_refused(function):
    arguments = uniform((40, 40)), integers(40, 8)
    assert of_each_loop("hoist_invariants", read_nest, function, *arguments)[0] is None


def test_a_fold_that_may_run_for_hours_stays_a_loop_that_polls():
    def mix(n):
        bits = 0
        for i in range(n):
            bits ^= i
        return bits

    assert loops_left(mix, 10) == 1


def test_a_nest_may_store_and_fold():
    def relax(u, new):
        change = 0.0
        for i in range(1, len(u) - 1):
            for j in range(1, u.shape[1] - 1):
                new[i, j] = 0.25 * (u[i + 1, j] + u[i - 1, j] + u[i, j + 1] + u[i, j - 1])
                change = max(change, abs(new[i, j] - u[i, j]))
        return change

    assert loops_left(relax, uniform((19, 43)), uniform((19, 43))) == 0
    check(relax, uniform((19, 43)), uniform((19, 43)))


def test_a_search_for_a_pivot_is_raised_unless_it_changes_its_items():
    def pivots(a):
        found = np.zeros(len(a), np.int64)
        for k in range(len(a)):
            p = k
            for j in range(k + 1, len(a)):
                if abs(a[k, j]) > abs(a[k, p]):
                    p = j
            found[k] = p
        return found

    def fading(x):
        p = 0
        for j in range(1, 50):
            if x[j] > x[p]:
                p = j
            x[p] *= 0.9
        return p

    a = uniform((50, 50), low=-1).round(1)
    a[3, 3] = a[4, 9] = np.nan
    assert loops_left(pivots, a) == 1
    check(pivots, a)
    assert of_each_loop("promote_to_registers", lambda op: reloaded_best(op, 0), fading, a[0]) == [
        None
    ]
