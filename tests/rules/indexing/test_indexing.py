"""Basic subscripts: items and views."""

import numpy as np
import pytest
from oracle import check, check_fresh
from samples import LAYOUTS, numbered


@pytest.mark.parametrize("layout", LAYOUTS)
def test_items_and_views(layout):
    def f(a):
        items = a[1, -2, 3], a[0][1][2], a[np.int8(2), 0, 0], a[1, 1, 1, ...], a[1, 1, 1][()]
        views = a[1], a[..., ::-2], a[None, 1:, None, -1], a[5:], a[-9:9, 3:0:-1], a[()], a[...]
        return items, views, [view * 2 for view in views], [row.sum() for row in a], len(a)

    check_fresh(f, lambda: (LAYOUTS[layout](numbered(3, 4, 5)),))


def test_a_returned_view_shares_the_arguments_memory():
    a = numbered(4, 6)
    view = check(lambda a: a[1:, ::-2].T, a)(a)
    assert np.shares_memory(view, a) and view.strides == (-16, 48)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_assignment_broadcasts_and_casts(layout):
    def f(a, row, x):
        a[0] = row
        a[1, :, 2] = [1, 2.7, True, x]
        a[2, 1:3] = row[None, None, ::-1]
        a[-1, -1, -1] = x
        a[1, ::2, :2] += a[1, 1::2, 3:]
        a[:0] = 9

    check_fresh(f, lambda: (LAYOUTS[layout](numbered(3, 4, 5, dtype="i2")), numbered(5) / 2, -7.9))


def test_run_time_bounds_clamp_as_in_python_and_compile_once():
    def f(a, i, j):
        return a[i:j] * 1, a[j:i:-2].copy(), a[:i].sum(), len(a[j:]), a[i : i + 3].size

    compiled, a = check(f, numbered(7), 2, 5), numbered(7)
    for i in range(-9, 10):
        for j in range(-9, 10):
            for ours, theirs in zip(compiled(a, i, j), f(a, i, j), strict=True):
                np.testing.assert_array_equal(ours, theirs)
    assert compiled.cache_info().misses == 1


def test_a_step_from_data_and_triangles_in_a_loop():
    def f(a, steps):
        total = 0.0
        for step in steps:
            total += a[0, ::step].sum() + a[1, 5:1:step].sum()
        for i in range(len(a)):
            a[i, :i] -= a[:i, i]
        return total

    check(f, numbered(7, 7), np.array([1, 2, -1, -3, 9, -(2**63)]))


def test_an_index_out_of_range_keeps_earlier_writes():
    def f(a, i):
        a[0] = -1
        a[i] = -2

    check(f, numbered(4), -5, raises=IndexError)
    check(f, numbered(4), np.uint8(4), raises=IndexError)


@pytest.mark.parametrize("value", [300, -1, float("nan"), 1j])
def test_a_python_number_that_does_not_fit_is_not_stored(value):
    def f(a, value):
        a[1] = value

    check(f, numbered(3, dtype="u1"), value, raises=(OverflowError, ValueError, TypeError))


@pytest.mark.parametrize(
    ("function", "error"),
    [
        (lambda a: a[3], IndexError),
        (lambda a: a[0, 0, 0], IndexError),
        (lambda a: a[..., ...], IndexError),
        (lambda a: a[1.0], IndexError),
        (lambda a: a[a[0, 0]], IndexError),
        (lambda a: a[::0], ValueError),
        (lambda a: a[:1.5], TypeError),
        (lambda a: a.__setitem__(0, a[:, 0]), ValueError),
        (lambda a: a.__setitem__((0, 0), a[0]), ValueError),
        (lambda a: len(a[0, 0]), TypeError),
    ],
)
def test_errors(function, error):
    check(function, numbered(3, 4), raises=error)


def test_a_long_chain_of_run_time_slices():
    """Each length holds the one before it several times, so no walk may treat it as a tree."""

    def average(x, width):
        total = np.cumsum(x)
        return (total[width:] - total[:-width]) / width

    def smoothed(x, start, stop, width, lag):
        x = x[start:stop]
        means = average(average(x[1:] / x[:-1], width), width)
        return (means[lag:] * means[:-lag]).mean()

    def trimmed(x, start, width):
        for _ in [None] * 12:
            x = x[start:-width][::-1]
        total = 0.0
        for i in range(len(x)):
            total += x[i] * i
        return total, x

    x = np.linspace(1, 2, 1000)
    check(smoothed, x, 5, 900, 4, 3, rtol=1e-9)
    check(trimmed, x, 5, 4)
