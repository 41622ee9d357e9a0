"""Checks go where they are proved or tested before the loop, and the rest fail as in Python."""

import math

import numpy as np
import pytest
from oracle import assert_same, check, outcome
from passes.stages import after, checks, integers, loops_of, uniform

import ngjit
from ngjit.ir.attributes import FALLBACK
from ngjit.ir.dialect import CHECKS
from ngjit.ir.operations import walk


def guarded(x, ids):
    for i in range(40):
        if 0 <= ids[i] < 40:
            x[ids[i]] += 1


def not_the_first(x, ids):
    for i in range(40):
        x[i] = 0.0 if i == 39 else x[i + 1]


def periodic(x, ids):
    for i in range(40):
        x[(i - 7) % 40] = x[ids[i] & 31]


def compaction(x, ids):
    kept = 0
    for i in range(40):
        if x[i] > 0.5:
            x[kept] = x[i]
            kept += 1
    return kept


def insertion_sort(x, ids):
    for i in range(1, 40):
        key, j = x[i], i - 1
        while j >= 0 and x[j] > key:
            x[j + 1] = x[j]
            j -= 1
        x[j + 1] = key


def norm(x, ids):
    for i in range(39):
        x[i] = math.sqrt(x[i] * x[i] + abs(x[i + 1]) + 1e-3)


def halves(x, ids):
    j = 0
    while j < 80:
        x[j // 2] += 1
        j += 3


def name_of(function):
    return function.__name__


@pytest.mark.parametrize(
    "function",
    [guarded, not_the_first, periodic, compaction, insertion_sort, norm, halves],
    ids=name_of,
)
def test_proved_checks_go(function):
    arguments = uniform(40), integers(40, 60) - 10
    assert checks("close_induction_variables", function, *arguments) > 0
    assert checks("remove_checks", function, *arguments) == 0
    check(function, *arguments)


def guard_off_by_one(x, ids):
    for i in range(40):
        if 0 <= ids[i] <= 40:
            x[ids[i]] += 1


def guard_of_either(x, ids):
    for i in range(40):
        if ids[i] >= 0 or ids[i] < 40:
            x[ids[i]] += 1


def guard_that_wrapped(x, ids):
    for i in range(40):
        if ids[i] >= 0 and ids[i] + 1 < 40:
            x[ids[i]] += 1


def counter_one_ahead(x, ids):
    kept = 0
    for i in range(40):
        if x[i] > 0:
            kept += 1
            x[kept] = 1


def guarded_only_later(x, ids):
    j, goes_on = int(ids[0]), x[0] > 0
    while goes_on:
        x[j] = 0
        j = int(ids[1])
        goes_on = 0 <= j < 40 and x[j] > 0


def root_of_a_product(x, ids):
    for i in range(39):
        x[i] = math.sqrt(x[i] * x[i + 1])


def doubling(x, ids):
    n = 1
    while x[0] > 0:
        n += n
    return n


@pytest.mark.parametrize(
    "function",
    [
        guard_off_by_one,
        guard_of_either,
        guard_that_wrapped,
        counter_one_ahead,
        guarded_only_later,
        root_of_a_product,
        doubling,
    ],
    ids=name_of,
)
def test_a_check_that_can_fail_stays(function):
    assert checks("remove_checks", function, uniform(40), integers(40, 60)) == 1


def test_a_counter_that_starts_near_the_limit_overflows():
    @ngjit.ngjit
    def count_from(n, x):
        for item in x:
            if item > 0:
                n += 1
        return n

    assert count_from(2**63 - 51, np.ones(50)) == 2**63 - 1
    with pytest.raises(OverflowError):
        count_from(2**63 - 50, np.ones(50))


def shifted(a, n, m, k):
    for i in range(n):
        for j in range(1, m):
            a[i, j + k] += a[i, j - 1] + i * j


def test_one_test_before_the_nest_replaces_its_checks():
    with after("version_loops", shifted, uniform((9, 12)), 3, 4, 1) as main:
        assert not walk(loops_of(main)[0], *CHECKS)
        (fallback,) = (op for op in walk(main, "scf.for") if FALLBACK.is_on(op))
        assert walk(fallback, "ng.index")


def test_both_versions_write_and_raise_as_python_does():
    compiled = ngjit.ngjit(shifted)
    cases = [(9, 12, 0), (9, 11, 1), (9, 12, 1), (10, 12, 0), (5, 9, -4), (0, 99, 0), (4, 5, -14)]
    for bounds in [*cases, (2**62, 3, 0), (2, 2**63 - 1, 0), (-(2**63), 1, 1), (2, 3, 2**62)]:
        ours, theirs = uniform((9, 12)), uniform((9, 12))
        (_, error), (_, expected) = (
            outcome(compiled, (ours, *bounds)),
            outcome(shifted, (theirs, *bounds)),
        )
        assert repr(error) == repr(expected)
        assert_same(ours, theirs)
    assert compiled.cache_info().misses == 1


def test_a_time_loop_of_kernels_is_not_copied():
    def relax(x, history, steps):
        for step in range(steps):
            x *= 0.5
            history[step] = x[0]

    with after("version_loops", relax, uniform(50), uniform(9), 5) as main:
        assert len(walk(main, "scf.for")) == 1


@pytest.mark.parametrize("steps", [48, 64])
def test_a_chain_of_divisions_too_long_to_follow_keeps_its_check(steps):
    stages = [lambda amount: amount * 997 // 1000] * steps

    def look_up(table, amounts):
        total = 0.0
        for i in range(len(amounts)):
            amount = np.int64(amounts[i])
            for stage in stages:
                amount = stage(amount)
            if amount >= 0:
                total += table[amount]
        return total

    check(look_up, uniform(100), np.array([50, 110, 90], "u2"))
    check(look_up, uniform(100), np.array([50, 900, 90], "u2"), raises=IndexError)
