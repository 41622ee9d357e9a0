"""Threads on the user's loops."""

import math

import numpy as np
import pytest
from oracle import assert_same, check
from passes.stages import after, integers, loops_of, parallel_marks, uniform

import ngjit
from ngjit.ir.attributes import PARALLEL, TRIPS
from ngjit.ir.operations import walk
from ngjit.ir.scalar import constant_of
from ngjit.passes.lower.polls import MAX_PREPAID_CYCLES


@pytest.fixture
def set_threads():
    before = ngjit.get_num_threads()
    yield ngjit.set_num_threads
    ngjit.set_num_threads(before)


def smooth_rows(a):
    for i in range(len(a)):
        for j in range(1, a.shape[1]):
            a[i, j] = 0.3 * a[i, j] + 0.7 * a[i, j - 1]


def test_the_outermost_independent_loop_is_shared_if_large_and_allowed():
    assert parallel_marks(smooth_rows, uniform((300, 900))) == [True, False]
    assert parallel_marks(smooth_rows, uniform((20, 30))) == [False, False]
    assert parallel_marks(smooth_rows, uniform((300, 900)), parallel=False) == [False, False]
    (report,) = ngjit.ngjit(smooth_rows).explain(uniform((300, 900))).kernels
    assert report.is_parallel


def test_a_body_may_hold_kernels_and_temporaries_of_its_own(set_threads):
    def centre(a):
        out = np.empty_like(a)
        for i in range(len(a)):
            row = a[i] * a[i]
            while row[0] > 1e-3:
                row = row * 0.25
            out[i] = row[::-1] - row.max()
        return out

    a = uniform((200, 700))
    assert parallel_marks(centre, a)[0]
    compiled = check(centre, a)
    for threads in (1, 3):
        set_threads(threads)
        assert_same(compiled(a), centre(a))


def sparse_product(data, columns, starts, x):
    y = np.zeros(len(starts) - 1)
    for i in range(len(y)):
        for k in range(starts[i], starts[i + 1]):
            y[i] += data[k] * x[columns[k]]
    return y


def test_the_first_failure_in_serial_order_is_raised(set_threads):
    data, columns, starts = uniform(20000), integers(20000, 50), np.arange(0, 20001, 4)
    assert parallel_marks(sparse_product, data, columns, starts, uniform(50))[0]
    compiled = check(sparse_product, data, columns, starts, uniform(50))
    columns[9990:] = np.arange(50, 10060)
    for threads in (1, 2, 5):
        set_threads(threads)
        with pytest.raises(IndexError, match="index 50 is out of bounds"):
            compiled(data, columns, starts, uniform(50))


def test_a_loop_that_may_fail_keeps_to_one_thread_if_the_caller_sees_its_writes():
    def roots(a):
        for i in range(len(a)):
            for j in range(1, a.shape[1]):
                a[i, j] = math.sqrt(a[i, j] + a[i, j - 1])

    a = uniform((300, 300))
    assert parallel_marks(roots, a) == [False, False]
    a[100, 7] = -9
    check(roots, a, raises=ValueError)


def test_a_run_time_range_is_cut_into_pieces_when_it_is_known(set_threads):
    def smooth_some(a, start, n, m):
        for i in range(start, n, 3):
            for j in range(1, m):
                a[i, j] = 0.3 * a[i, j] + 0.7 * a[i, j - 1]

    a, compiled = uniform((3300, 30)), ngjit.ngjit(smooth_some)
    with after("parallelise", smooth_some, a, 1, 2, 3) as main:
        pieces = loops_of(main)[0]
        assert PARALLEL.is_on(pieces) and len(walk(pieces, "scf.for")) == 3
    set_threads(3)
    for bounds in [(0, 3300, 30), (2, 3299, 29), (7, 20, 5), (9, 9, 9), (9, -4, 9), (-6, 40, 30)]:
        ours, theirs = a.copy(), a.copy()
        compiled(ours, *bounds), smooth_some(theirs, *bounds)
        assert_same(ours, theirs)


def test_a_row_of_a_sparse_matrix_is_charged_for_its_own_length_before_a_poll():
    arguments = uniform(900_000), integers(900_000, 50), np.arange(0, 20001, 4), uniform(50)
    with after("polls", sparse_product, *arguments, parallel=False) as main:
        rows, *inner = loops_of(main)
        (items,) = (op for op in inner if TRIPS.is_on(op))
        charges = [constant_of(op.operands[1]) for op in walk(rows, "arith.subi")]
        assert not walk(items, "ng.poll")
        assert len(inner) == 2  # it and its checked version, and no loop over strips
        assert all(each is None or each < MAX_PREPAID_CYCLES for each in charges)
