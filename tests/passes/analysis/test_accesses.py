"""Which loops are proved independent, and which must not be."""

import numpy as np
import pytest
from passes.stages import integers, of_each_loop, uniform

from ngjit.passes.analysis.accesses import is_independent


def rows_above(a, ids):
    for i in range(1, 20):
        for j in range(20):
            a[i, j] = a[i - 1, j] + 1


def running_rows(a, ids):
    for i in range(20):
        for j in range(1, 20):
            a[i, j] += a[i, j - 1]


def next_item(a, ids):
    for j in range(19):
        a[0, j] = a[0, j + 1]


def red_points(a, ids):
    for j in range(1, 19, 2):
        a[0, j] = a[0, j - 1] + a[0, j + 1]


def two_back(a, ids):
    for j in range(2, 19, 2):
        a[0, j] = a[0, j - 2]


def elimination(a, ids):
    for k in range(20):
        for i in range(k + 1, 20):
            for j in range(k + 1, 20):
                a[i, j] -= a[i, k] * a[k, j]


def shortest_paths(a, ids):
    for k in range(20):
        for i in range(20):
            for j in range(20):
                a[i, j] = min(a[i, j], a[i, k] + a[k, j])


def mirror_triangle(a, ids):
    for i in range(20):
        for j in range(20):
            if j > i:
                a[j, i] = a[i, j]


def mirror_everything(a, ids):
    for i in range(20):
        for j in range(20):
            a[j, i] = a[i, j] * 2


def rows_that_run_on(a, ids):
    flat = a.reshape(-1)
    for i in range(19):
        for j in range(21):
            flat[20 * i + j] += 1


def wraps_around(a, ids):
    for j in range(-10, 20):
        a[0, j] += 1


def scatter(a, ids):
    for j in range(20):
        a[0, ids[j]] += 1


def scatter_in_own_row(a, ids):
    for i in range(20):
        a[i, ids[i]] += 1


def overlapping_slices(a, ids):
    for i in range(19):
        a[i : i + 2] += 1


def private_rows(a, ids):
    for i in range(20):
        row = a[i] * 2
        a[i] = row - row.sum()


def shared_scratch(a, ids):
    row = np.empty(20)
    for i in range(20):
        row[:] = a[i] * 2
        a[i] = row[::-1]


def chosen_buffers(a, ids):
    b = a.copy()
    for i in range(1, 20):
        old, new = (a, b) if ids[i] > 5 else (b, a)
        new[i, 0] = old[i - 1, 0]


def other_item_type(a, ids):
    halves = ids.view(np.int32)
    for j in range(20):
        halves[j] = ids[j] % 7


def prints(a, ids):
    for j in range(20):
        print(a[0, j])


EXPECTED = {
    rows_above: [False, True],
    running_rows: [True, False],
    next_item: [False],
    red_points: [True],
    two_back: [False],
    elimination: [False, True, True],
    shortest_paths: [False, False, False],
    mirror_triangle: [True, True],
    rows_that_run_on: [False, True],
    wraps_around: [False],
    scatter: [False],
    scatter_in_own_row: [True],
    overlapping_slices: [False],
    private_rows: [True],
    shared_scratch: [False],
    chosen_buffers: [False],
    other_item_type: [False],
    prints: [False],
}


@pytest.mark.parametrize("function", EXPECTED, ids=lambda function: function.__name__)
def test_independence(function):
    found = of_each_loop(
        "remove_checks", is_independent, function, uniform((20, 20)), integers(20, 20)
    )
    assert found == EXPECTED[function]


def test_a_whole_transpose_in_place_depends_on_its_earlier_rows():
    assert not of_each_loop(
        "remove_checks", is_independent, mirror_everything, uniform((20, 20)), 0
    )[0]


def test_overlapping_arguments_are_one_buffer():
    def copy(source, target):
        for i in range(30):
            target[i] = source[i]

    x = uniform(70)
    assert of_each_loop("remove_checks", is_independent, copy, x[:30], x[1:31]) == [False]
    assert of_each_loop("remove_checks", is_independent, copy, x[:60:2], x[1:61:2]) == [True]
