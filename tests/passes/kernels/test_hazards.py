"""Cases at the edge of a legality test, where a mistake is a wrong answer or a fault."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from oracle import check
from runtime.guard_pages import check_against_guard_pages
from samples import uniform, whole

from ngjit import ngjit, ops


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


def test_tiles_are_shared_by_the_real_bound_of_a_long_run_time_extent():
    row = 1_100_000  # more than cost models assume of an extent

    def update_then_read_ahead(a, out, lengths):
        for n in lengths:
            a[: 2 * row][:n] += 1
            out[:n] = sliding_window_view(a, 2 * row)[::row, :n].max(axis=0)

    a = np.resize(whole(1009, "i1"), 11 * row)
    check(update_then_read_ahead, a, np.zeros(2 * row, "i1"), np.array([2 * row]))


def test_a_gather_at_a_repeated_index_stays_inside_its_empty_loop():
    def repeat_item(a, out, lengths, index):
        total = 0.0
        for n in lengths:
            head = out[:n]
            head[:] = a[np.full(len(head), index[0])]
            total += a[np.full(len(head), index[0])].sum()
        return total

    arguments = whole(200), np.zeros(60), np.array([0, 0]), np.array([1000])
    check_against_guard_pages(repeat_item, *arguments)


def test_packing_reads_nothing_beyond_an_empty_slice():
    def one_too_many(a, b):
        total = 0.0
        for k in range(len(a) + 1):
            total += (a[k : k + 1] @ b[k : k + 1].transpose(0, 2, 1)).sum()
            total += (a[::-1][k : k + 1, None] * b[::-1][k : k + 1, :, None]).sum(3).max(initial=0)
        return total

    def no_batches(a, b):
        total = 0.0
        for k in range(len(a) + 1):
            total += (b[: len(b) * (k < 2), :, None] * a[k : k + 1].mT[:, None]).sum(3).sum()
        return total

    a, b = whole((2, 100, 100)), whole((8, 100, 100), seed=1)
    check_against_guard_pages(one_too_many, a, b[:2])
    check_against_guard_pages(no_batches, a, b)


def test_a_host_call_may_read_and_write_an_argument_by_another_name():
    shared = np.zeros(4)

    def bump():
        shared[0] += 1 + shared[1]

    def around_calls(a):
        total = 0.0
        for i in range(20):
            total += a[0]
            a[1] = i
            ops.host_call(bump)
            total += 100 * a[0]
        return total

    expected = around_calls(shared), shared.tolist()
    shared[:] = 0
    assert (ngjit(around_calls)(shared), shared.tolist()) == expected


def test_an_empty_slice_may_start_at_a_constant_outside_its_buffer():
    def beyond_both_ends(a, b, numbers):
        total = 0.0
        for _ in range(3):
            numbers[0] = len(a)
            k, rows = numbers[0], b[: numbers[1]]
            total += (a[::-1][k : k + 1] * rows).sum() + (a[k : k + 1] * rows).sum()
        return total

    check_against_guard_pages(beyond_both_ends, whole((5, 3)), whole((30, 3)), np.array([7, 0]))


def test_a_long_float32_product_is_accurate_without_tiles():
    def gram(x):
        return x.T @ x

    x = uniform((400_000, 4), "f4")
    actual = ngjit(gram, tile=False, parallel=False)(x)
    np.testing.assert_allclose(actual, gram(x.astype("f8")), rtol=1e-6)
