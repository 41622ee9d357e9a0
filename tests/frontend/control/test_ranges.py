"""Ranges and counters near the ends of int64."""

import itertools

import numpy as np
import pytest
from oracle import check

from ngjit import ngjit

LOW, HIGH = -(2**63), 2**63 - 1
ENDS = [LOW, LOW + 1, LOW + 5, -(2**62), -3, 0, 4, 2**62, HIGH - 5, HIGH - 1, HIGH]
STEPS = [1, 3, 2**62, HIGH, -1, -2, -(2**62), LOW]
MOST = 8


def whole(numbers):
    turns, mixed = 0, 0
    for i in numbers():
        turns += 1
        mixed = (mixed >> 1) ^ i
    return turns, mixed


def beginning(numbers):
    turns, mixed = 0, 0
    for i in numbers():
        turns += 1
        mixed = (mixed >> 1) ^ i
        if turns == MOST:
            break
    return turns, mixed


def beginning_of_pairs(pairs):
    turns, mixed = 0, 0
    for n, i in pairs():
        turns += 1
        mixed = (mixed >> 1) ^ i ^ n
        if turns == MOST:
            break
    return turns, mixed


def peeled(numbers):
    last, turns = None, 0
    for i in numbers():
        turns += 1 if last is None else 2
        last = i
    return turns


def stored(numbers):
    out = np.zeros(MOST, np.int64)
    for n, i in enumerate(numbers()):
        out[n] = i
    return out.tolist()


def short_uses(start, stop, step):
    numbers = range(start, stop, step)
    return (
        whole(lambda: numbers),
        whole(lambda: reversed(numbers)),
        peeled(lambda: numbers),
        stored(lambda: numbers),
    )


def long_uses(start, stop, step):
    numbers = range(start, stop, step)
    return (
        beginning(lambda: numbers),
        beginning(lambda: reversed(numbers)),
        beginning_of_pairs(lambda: enumerate(numbers)),
        beginning_of_pairs(lambda: zip(numbers, reversed(numbers), strict=False)),
    )


def is_short(start, stop, step):
    return not range(start, stop, step)[MOST:]


@pytest.mark.parametrize("uses", [short_uses, long_uses])
@pytest.mark.parametrize("fixed_step", [None, *STEPS])
def test_bounds_from_data(uses, fixed_step):
    def function(bounds):
        return uses(int(bounds[0]), int(bounds[1]), fixed_step or int(bounds[2]))

    compiled = ngjit(function)
    for bounds in itertools.product(ENDS, ENDS, [fixed_step] if fixed_step else STEPS):
        if uses is long_uses or is_short(*bounds):
            assert compiled(np.array(bounds)) == function(bounds), bounds


@pytest.mark.parametrize(("start", "step"), [(0, 1), (4, 3), (0, 2**62), (4, -1), (0, -(2**62))])
def test_only_the_stop_varies(start, step):
    def function(stop):
        return long_uses(start, stop, step)

    compiled = ngjit(function)
    assert [compiled(stop) for stop in ENDS] == [function(stop) for stop in ENDS]


@pytest.mark.parametrize(
    "bounds",
    [
        (-HIGH, HIGH, 2**62),
        (HIGH - 5, HIGH, 3),
        (HIGH, LOW, -(2**62)),
        (HIGH, LOW, LOW),
        (LOW, LOW + 5, 1),
        (HIGH, LOW, 1),
        (LOW, HIGH, 1),
        (HIGH, LOW, -1),
    ],
)
def test_constant_bounds(bounds):
    check(lambda: long_uses(*bounds))
    if is_short(*bounds):
        check(lambda: short_uses(*bounds))


def test_length():
    def length(start, stop, step):
        return len(range(start, stop, step))

    check(length, -HIGH, HIGH, 2**62)
    check(length, HIGH, LOW, -3)
    check(length, HIGH, LOW, 1)
    check(length, LOW, HIGH, 1, raises=OverflowError)


def test_a_long_loop_that_ends_at_the_greatest_int():
    def fill(stop):
        out = np.zeros(100_000, np.int64)
        for i in range(HIGH - 3 * len(out) + 2, stop, 3):
            out[(HIGH - i) // 3] = i
        return out

    check(fill, HIGH)
    check(fill, LOW)
    check(lambda: fill(HIGH))


def test_counters_raise_rather_than_wrap():
    def counted(start):
        return beginning(lambda: itertools.count(start, 2))

    def numbered(start):
        return beginning_of_pairs(lambda: enumerate(range(20), start))

    for function, last_start in ((counted, HIGH - 14), (numbered, HIGH - 7)):
        compiled = check(function, last_start)
        with pytest.raises(OverflowError):
            compiled(last_start + 1)
    with pytest.raises(OverflowError):
        ngjit(lambda u: whole(lambda: range(u[0], u[1])))(np.array([HIGH + 1, HIGH + 4], np.uint64))


def test_a_range_and_an_item_of_a_tuple_are_chosen_by_data():
    def f(x, parts, steps):
        order = range(len(x)) if x[0] > 0 else range(len(x) - 1, 0, -2)
        total = sum(parts[i % 3].sum() * i for i in order)
        buffers = x.copy(), np.zeros_like(x)
        for step in range(steps):
            buffers[1 - step % 2][1:] = buffers[step % 2][:-1] + 1
        shape = (np.negative, np.abs, lambda v: v * 2)[int(x[1])]
        facts = len(order), order[-1], 4 in order, 3 in order, 1 if order else 0
        return total, shape(buffers[steps % 2]), facts, ("odd", "even")[int(x[2])]

    parts = np.arange(3), np.ones((2, 2)), np.ones(4, np.float32)
    for sign in (1, -1):
        check(f, sign * np.array([1.0, 2, 1, 4, 5, 6, 7]), parts, 301)
