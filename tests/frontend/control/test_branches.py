import copy
from collections import namedtuple
from dataclasses import dataclass

import numpy as np
import pytest
from oracle import assert_same, check

from ngjit import UnsupportedError, ngjit, ops

X = np.array([3.0, -1.0, 0.0, 2.5, np.nan, -7.0, 1.0])
Pair = namedtuple("Pair", "low high")


@dataclass
class Box:
    items: np.ndarray
    size: float


def agrees(function, *argument_lists):
    """One compilation serves every list of arguments."""
    compiled = ngjit(function)
    for arguments in argument_lists:
        assert_same(compiled(*arguments), function(*arguments))
    assert compiled.cache_info().currsize == 1


def test_elif_chain_with_early_returns():
    def classify(x, i):
        if x[i] > 2:
            return 2
        elif x[i] > 0:
            if x[i] == 1:
                return 100
            sign = 1
        else:
            sign = -1
        return sign * 10

    agrees(classify, *((X, i) for i in range(7)))


def test_boolean_operators_short_circuit():
    def tests(x, i, k):
        return (
            1 if i < len(x) and x[i] > 0 else 0,
            1 if i >= len(x) or x[i] > 0 else 0,
            not i,
            0 <= i < 3 <= 12 // (9 - i),
            k and 1.0 / k,
            k or 5.0,
            1 if i < 7 and x[i] and not k else 0,
        )

    agrees(tests, *((X, i, k) for i in (0, 1, 2, 4, 9) for k in (0.0, 4.0)))


def test_walrus_in_a_skipped_operand():
    def last(x, i):
        seen = np.float64(-5)
        if i < len(x) and (seen := x[i]) > 0:
            seen += 1
        return seen

    agrees(last, (X, 0), (X, 1), (X, 20))


def test_containers_merge_leaf_by_leaf():
    def order(x, i):
        if x[i] < 1:
            pair, table, box = Pair(x[i], x[6]), {"a": x + 1, "n": 1}, Box(x * 2, 1.0)
        else:
            pair, table, box = Pair(x[6], x[i]), {"a": x - 1, "n": 2}, Box(x * 3, 2.0)
        return pair, table, box

    agrees(order, (X, 0), (X, 1))


@pytest.mark.parametrize("i", [0, 1])
def test_a_chosen_array_is_still_the_same_array(i):
    def bump(x, a, b, i):
        target = a if x[i] > 0 else b[::-1]
        target[0] += 1
        return a[0] + b[-1]

    check(bump, X, np.zeros(4), np.ones(4), i)


def test_chosen_lengths_are_run_time_values():
    def part(x, i):
        y = x[:2] if x[i] > 0 else x[1:4]
        return (y * 2).sum(), len(y)

    agrees(part, (X, 0), (X, 1))


def test_a_python_number_keeps_its_type_beside_a_numpy_one():
    def relu(x, i):
        return x[i] if x[i] > 0 else 0

    for i in range(len(X)):
        check(relu, X.astype("f4"), i)


def test_a_constant_out_of_range_keeps_its_value():
    def find(x):
        return x[0] if x[0] > 9 else -1

    assert ngjit(find)(np.array([3], np.uint8)) == -1


def test_a_maybe_unbound_variable_raises_at_run_time():
    def use(x, i):
        if x[i] > 0:
            y = x[i]
        return y

    check(use, X, 0)
    with pytest.raises(UnboundLocalError, match="'y'"):
        ngjit(use)(X, 1)


def test_a_variable_may_be_a_text_a_number_or_an_array():
    def unused(x):
        y = "many"
        if x[0] > 0:
            y = x
        return y if x.ndim == 5 else x[0]

    def used(x):
        mixed = x[0]
        if x[0] > 0:
            mixed = x
        return mixed

    check(unused, X)
    check(used, X)
    check(used, -X)


def test_a_condition_on_arguments_specialises_only_if_it_must():
    def merges(x, k):
        return x * 2 if k > 0 else x * 3

    def differs(x, k):
        return x.astype("f4") if k > 0 else "none"

    agrees(merges, (X, 1), (X, -1), (X, 5))
    check(differs, X, 1)
    check(differs, X, 0)


def test_a_merged_value_can_become_a_shape():
    def zeros(k):
        ndim = 1 if k > 0 else 2
        return np.zeros((2,) * ndim)

    check(zeros, 1)
    check(zeros, 0)


def test_append_under_a_condition_on_data():
    def positives(x):
        found = []
        for item in x:
            if item > 0:
                found.append(item)
        return found

    check(positives, X)


def test_a_partly_read_only_array_cannot_be_written():
    def write(x, y):
        target = y
        if x[0] > 0:
            target = x
        target[1] = 0

    frozen = X.copy()
    frozen.flags.writeable = False
    with pytest.raises(UnsupportedError, match=r"'target'.*read-only"):
        ngjit(write)(frozen, X.copy())


def collatz_length(n):
    length = 0
    while n != 1:
        n = n // 2 if n % 2 == 0 else 3 * n + 1
        length += 1
    return length


def test_control_flow_in_scalar_bodies():
    def bodies(n):
        larger = ops.reduce(lambda a, b: a if a > b else b, n, 0)
        return ops.map(collatz_length, n), np.vectorize(lambda v: 1 < v < 5 or v == 9)(n), larger

    check(bodies, np.arange(1, 12))


def test_a_change_through_a_chosen_container_is_never_lost():
    def choose(x, k):
        first, second = [1.0], [2.0]
        chosen = first if x[k] > 0 else second
        chosen[0] = 5.0
        return first, second

    def on_argument(k):
        first, second = {"a": 1}, {"a": 2}
        chosen = first if k else second
        first["a"] = 5
        return chosen["a"]

    check(choose, X, 0)
    check(on_argument, 1)


def test_a_comparison_with_an_argument_is_guarded_and_not_its_value():
    def scale(x, k, n):
        total = 0
        for _ in range(n - 1):
            total = total + x
        return total, (x * k if k > 0.5 else None)

    compiled = ngjit(scale)
    for k, n in [(1.0, 2), (2.0, 5), (0.6, 9), (0.5, 3), (np.nan, 4), (-1.0, 1), (0.0, -3)]:
        assert_same(compiled(X, k, n), scale(X, k, n))
    assert compiled.cache_info().misses == 3


def test_membership_tuples_and_match():
    def tests(n, i, j):
        k = n[i]
        match k:
            case 0:
                kind = 1
            case 1 | 2 if j > 0:
                kind = 2
            case _:
                kind = 3
        return (
            [kind, k in (1, j), k not in {0, 2}, k in range(5, j, -2), j in n],
            [(i, j) == (1, 2), (i, j) in [(0, 0), (2, -1)], (j, i) < (2, 3), bool((k,) >= (1, j))],
            max((item, at) for at, item in enumerate(n)),
        )

    n = np.array([2, 0, 1, 3, 5, 5, 4])
    agrees(tests, *((n, i, j) for i in range(5) for j in (-1, 0, 2, 7)))


def test_a_search_may_return_none():
    def find(x):
        for i in range(len(x)):
            if x[i] < 0:
                return i
        return None

    check(find, X)
    check(find, abs(X))


def test_a_refusal_does_not_outlive_its_arguments():
    def floor(x, least):
        return x if x[0] > 0 else copy.copy(least)

    compiled = ngjit(floor)
    with pytest.raises(UnsupportedError):
        compiled(X, bytearray(1))
    assert compiled(X, X + 1) is X


def test_the_identity_of_what_was_chosen_is_never_guessed():
    def alternate(a, b, steps):
        current = a
        for _ in range(steps):
            current += 1
            current = b if current is a else a

    def of_views(a, b):
        return (a if a[0] > 0 else a[:]) is a

    def of_lists(a, b):
        first, second = [a], [b]
        return (first if a[0] > 0 else second) is first

    compiled = check(alternate, X, X * 2, 4)
    compiled(X.copy(), X * 2, 7)
    assert compiled.cache_info().misses == 1
    for function in (of_views, of_lists):
        with pytest.raises(UnsupportedError, match="no single identity"):
            ngjit(function)(X, X * 2)
