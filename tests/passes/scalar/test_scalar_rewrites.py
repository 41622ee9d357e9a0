"""Unrolling, hoisting, forwarding, selects, registers and interleaved rows."""

import math

import numpy as np
import pytest
from oracle import assert_same, check
from passes.stages import after, checks, count, integers, loops_of, of_each_loop, uniform

from ngjit.ir.operations import walk
from ngjit.passes.analysis.cost.trips import evident_trips
from ngjit.passes.scalar.if_convert import can_run_both_sides
from ngjit.passes.scalar.ignore_breaks import dead_at_exit
from ngjit.passes.scalar.peel_edges import edges_of
from ngjit.passes.scalar.promote_to_registers import promotable_accesses
from ngjit.passes.scalar.unroll_and_jam import ROWS, can_unroll_and_jam


def test_only_short_inner_loops_are_unrolled():
    def move(p, v):
        for _ in range(2):
            for i in range(len(p)):
                for axis in range(3):
                    p[i, axis] += v[axis]

    assert of_each_loop("unroll", evident_trips, move, uniform((30, 3)), uniform(3)) == [2, 30]
    check(move, uniform((30, 3)), uniform(3))


def test_loads_are_forwarded_unless_a_store_may_meet_them():
    def repeat(x, ids):
        for i in range(1, 30):
            x[i] = x[i - 1] + x[i - 1]
            x[i] += x[i - 1]
            x[ids[i] & 15] = 2
            x[i] *= x[i - 1]

    arguments = uniform(30), integers(30, 16)
    assert count("forward_loads", "memref.load", repeat, *arguments) == 4
    assert count("forward_loads", "memref.store", repeat, *arguments) == 3
    check(repeat, *arguments)


def test_a_store_before_a_check_is_not_dropped():
    def twice(x):
        for i in range(len(x)):
            x[i] -= 0.5
            x[i] = math.log(x[i])

    check(twice, uniform(30), raises=ValueError)


def test_only_loads_of_items_that_exist_and_stay_are_hoisted():
    def scale(x, y, n, k):
        for i in range(n):
            x[i % 30] *= y[3]
            x[i % 30] += x[3]
            if 0 <= k < 30:
                x[i % 30] += y[k]

    assert count("remove_checks", "memref.load", scale, uniform(30), uniform(30), 40, 2) == 3
    check(scale, uniform(30), uniform(30, 1), 40, 1 << 40)


def test_a_division_is_not_hoisted_past_its_guard():
    def divide(ids, k):
        for i in range(len(ids)):
            if k != 0:
                ids[i] += 1000 // k

    check(divide, integers(30, 9), 0)


def test_a_remainder_is_not_hoisted_out_of_a_loop_that_never_runs():
    def wrap(ids, n):
        for i in range(n):
            ids[i] += 4 % n + 9 % (n & 7)

    check(wrap, integers(30, 9), 0)
    check(wrap, integers(30, 9), 8, raises=ZeroDivisionError)


def test_a_counter_that_steps_alike_is_not_carried():
    def flatten(a):
        out, k = np.zeros(2 * a.size + 1), 1
        for i in range(len(a)):
            for j in range(a.shape[1]):
                out[k] = a[i, j]
                k += 2
        return out, k

    assert of_each_loop(
        "close_induction_variables", lambda op: len(op.results), flatten, uniform((9, 11))
    ) == [0, 0]
    check(flatten, uniform((9, 11)))


def edit_distance(a, b):
    cost = np.zeros((len(a) + 1, len(b) + 1), np.int64)
    cost[0], cost[:, 0] = np.arange(len(b) + 1), np.arange(len(a) + 1)
    for i in range(1, len(a) + 1):
        for j in range(1, len(b) + 1):
            if a[i - 1] == b[j - 1]:
                cost[i, j] = cost[i - 1, j - 1]
            else:
                cost[i, j] = 1 + min(cost[i - 1, j], cost[i, j - 1], cost[i - 1, j - 1])
    return cost


def test_a_table_is_filled_without_branches_several_rows_at_a_time():
    words = integers(40, 4), integers(45, 4, 1)
    assert count("if_convert", "scf.if", edit_distance, *words) == 0
    assert count("if_convert", "memref.store", edit_distance, *words) == 1
    assert count("unroll_and_jam", "memref.store", edit_distance, *words) == ROWS
    assert (
        count("carry_stored_values", "memref.load", edit_distance, *words) == 3
    )  # b, and two items above
    check(edit_distance, integers(43, 4), words[1])


def test_a_swap_in_a_temporary_needs_no_branch():
    def bubble_sort(x):
        a = x.copy()
        for i in range(len(a)):
            for j in range(len(a) - 1 - i):
                if a[j] > a[j + 1]:
                    a[j], a[j + 1] = a[j + 1], a[j]
        return a

    assert count("if_convert", "scf.if", bubble_sort, uniform(30)) == 0
    assert count("carry_stored_values", "memref.load", bubble_sort, uniform(30)) == 1
    check(bubble_sort, uniform(30))


def test_branches_that_guard_something_stay():
    def guards(x, ids):
        y = x * 2
        for i in range(30):
            if i < 29:
                y[i] = y[i + 1]
            if x[i] > 0.5:
                x[i] = 0  # the caller's array is written only where Python writes it
            if ids[i] > 0:
                y[i] += 7 // int(ids[i])
            if y[i] > 1:
                y[i] = math.log(y[i] - 2)
        return y

    with after("version_loops", guards, uniform(30), integers(30, 3)) as main:
        branches = [op for op in walk(main, "scf.if") if op.parent.name == "scf.for"]
        assert [can_run_both_sides(op) for op in branches] == [False] * 4


def in_a_result(a, x):
    y = np.zeros(20)
    for i in range(20):
        for j in range(20):
            if j != i:
                y[i] += math.log(a[i, j] + 1)
    return y


def in_an_argument(a, x):
    for i in range(20):
        for j in range(20):
            x[i] += a[i, j]


def visible_at_a_failure(a, x):
    for i in range(20):
        for j in range(20):
            x[i] += math.sqrt(a[i, j] - 0.1)


def visible_at_an_interrupt(a, x):
    while x[0] < a[0, 0]:
        x[0] += 1e-9


def met_by_another_access(a, x):
    for i in range(20):
        for j in range(20):
            x[i] += a[i, j] * x[j]


@pytest.mark.parametrize(
    ("function", "is_promoted"),
    [
        (in_a_result, True),
        (in_an_argument, True),
        (visible_at_a_failure, False),
        (visible_at_an_interrupt, False),
        (met_by_another_access, False),
    ],
)
def test_an_item_stays_in_a_register_only_if_nothing_can_tell(function, is_promoted):
    arguments = uniform((20, 20)), uniform(20)
    with after("if_convert", function, *arguments) as main:
        assert bool(promotable_accesses(loops_of(main)[-1])) == is_promoted
    if is_promoted:
        assert count("promote_to_registers", "memref.store", function, *arguments) == 0
        check(function, *arguments, ulps=8)


def test_a_promoted_item_may_be_stored_as_it_was_loaded():
    def keep(x):
        y = x * 2
        for i in range(20):
            old = y[0]
            if math.sqrt(x[i]) > 0.5:
                y[0] = math.sqrt(x[i] + 1)
                if math.sqrt(y[0] - 1) > 0.5:
                    y[0] = old
            y[0] += 1
        return y

    assert count("promote_to_registers", "memref.store", keep, uniform(20)) == 0
    check(keep, uniform(20))


def five_points(a):
    for i in range(1, 22):
        for j in range(1, 22):
            a[i, j] = 0.25 * (a[i - 1, j] + a[i + 1, j] + a[i, j - 1] + a[i, j + 1])


def above_right(a):
    for i in range(1, 22):
        for j in range(1, 22):
            a[i, j] = a[i - 1, j + 1] + a[i, j - 1]


def starts_from_the_last_end(a):
    for i in range(1, 22):
        a[i, 0] = a[i - 1, 21]
        for j in range(1, 22):
            a[i, j] += a[i, j - 1]


def triangle(a):
    for i in range(1, 22):
        for j in range(1, i):
            a[i, j] = a[i - 1, j] + a[i, j - 1]


def column_sums(a):
    for i in range(1, 22):
        for j in range(23):
            a[0, j] += a[i, j]


@pytest.mark.parametrize(
    ("function", "is_legal"),
    [
        (five_points, True),
        (column_sums, True),
        (above_right, False),
        (starts_from_the_last_end, False),
        (triangle, False),
    ],
)
def test_rows_interleave_unless_one_needs_what_lies_ahead_in_another(function, is_legal):
    with after("promote_to_registers", function, uniform((23, 23))) as main:
        assert can_unroll_and_jam(*loops_of(main)) == is_legal
    check(function, uniform((23, 23)))


def test_a_value_is_not_carried_past_a_store_that_may_replace_it():
    def chain(x, ids):
        for i in range(1, 30):
            x[i] = x[i - 1] + 1
            x[ids[i] & 15] = 0

    assert count("carry_stored_values", "memref.load", chain, uniform(30), integers(30, 16)) == 2
    check(chain, uniform(30), np.arange(30))


def test_a_while_with_a_counter_is_bounded_and_one_without_is_not():
    def search(x):
        j = 0
        while j < 30 and x[j] < 2:
            j += 1
        while j < 30:
            j += int(x[0] > 0.5)
        return j

    bounded, endless = of_each_loop("bound_trips", evident_trips, search, uniform(30))
    assert bounded == 30 and endless > 1 << 60


def test_edges_are_peeled_so_that_the_rest_is_a_plain_stencil():
    def stencil(x, y, n):
        total = 0.0
        for j in range(n):
            y[j] = x[(j + 1) % n] + x[max(j - 2, 0)]
            if j > 0:
                total += x[j - 1]
        return total

    x = uniform(70)
    assert (
        count("peel_edges", "arith.remsi arith.remui arith.maxsi scf.if", stencil, x, x + 1, 9) == 0
    )
    compiled = check(stencil, x, x + 1, 70)
    for n in range(-1, 6):
        ours, theirs = x + 1, x + 1
        assert compiled(x, ours, n) == stencil(x, theirs, n)
        assert_same(ours, theirs)


def test_a_test_in_the_middle_of_the_range_is_no_edge():
    def halves(x):
        for j in range(70):
            if j < 35:
                x[j] += x[j + 35]

    assert of_each_loop("version_loops", edges_of, halves, uniform(70)) == [(0, 0)]


def test_a_break_hides_no_counter_unless_it_is_read_afterwards():
    def is_prime(k):
        d = 2
        while d < 1000 and d * d <= k:
            if k % d == 0:
                return False
            d += 1
        return True

    def least_factor(k):
        d = 2
        while d < 1000:
            if k % d == 0:
                break
            d += 1
        return d

    assert checks("ignore_breaks_again", is_prime, 91) == 0
    assert of_each_loop(
        "hoist_invariants", lambda op: list(dead_at_exit(op)), least_factor, 91
    ) == [[]]
    for function in (is_prime, least_factor):
        compiled = check(function, 91)
        assert [compiled(k) for k in range(-5, 60)] == [function(k) for k in range(-5, 60)]


def test_a_floor_division_by_a_power_of_two_is_a_shift():
    def halve(n):
        total = 0
        for i in range(-n, n):
            total = total // 4 + i // 2 + i // 3
        return total

    assert count("shifts", "arith.floordivsi", halve, 9) == 1
    check(halve, 9)
