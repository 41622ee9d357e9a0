"""Subscripts with arrays of integers."""

import contextlib

import numpy as np
import pytest
from oracle import check, check_fresh
from samples import LAYOUTS, numbered

from ngjit import ngjit

ROWS, GRID = np.array([2, -3, 1, 2]), np.array([[3], [0], [-1]], np.int8)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_reading(layout):
    def f(a, rows, grid):
        adjacent = a[rows], a[:, grid], a[rows, grid], a[:, grid, rows], a[1, rows]
        apart = a[rows, :, grid], a[0, :, rows], a[rows, None, 1], a[rows, ..., 0]
        constant = a[[0, 2]], a[:, [[1], [-1]], [0, 4]], a[[]], a[np.ix_(rows, [1, 0])]
        return adjacent, apart, constant, a[rows[0, ...]], a[[rows[1], 1]], a[rows[:0]]

    check_fresh(f, lambda: (LAYOUTS[layout](numbered(3, 4, 5)), ROWS.copy(), GRID.copy()))


def test_every_dtype_of_items_and_of_indices():
    def f(sources, indices):
        return [source[index] for source, index in zip(sources, indices, strict=True)]

    sources = [numbered(300, dtype=dtype) for dtype in ("?", "f2", "c8", "u2")]
    check(f, sources, [np.array([200, 0, 7], dtype) for dtype in ("u1", "u8", ">i2", "i4")])


@pytest.mark.parametrize("layout", LAYOUTS)
def test_writing_lets_the_last_value_win(layout):
    def f(a, rows, grid):
        a[rows, 0, 0] = [10, 20, 30, 40]
        a[rows, grid, 1] += 100
        a[:, rows, 2:] = a[:, :, :3]
        a[[0, 1], :, [4, 3]] = a[2, :, 0]
        a[rows[:0]] = 0

    check_fresh(f, lambda: (LAYOUTS[layout](numbered(3, 4, 5)), ROWS.copy(), GRID.copy()))


def test_indices_and_values_that_are_the_target():
    def permute(a):
        a[a] = a[::-1]
        return a

    # NumPy 2.0 reads such indices after it has overwritten them.
    assert ngjit(permute)(np.array([3, 0, 4, 1, 2])).tolist() == [1, 0, 3, 2, 4]

    def f(a):
        a[[0, 1]] = a[[1, 0]]
        for i in range(5):
            a[[i, 0]] = a[[0, i]]

    check(f, np.array([3, 0, 4, 1, 2]))


@pytest.mark.parametrize("index", [5, -6, 2**62])
def test_nothing_is_written_if_an_index_is_out_of_range(index):
    def f(a, ids):
        a[ids] = 0

    check(f, numbered(5), np.array([0, index, 1]), raises=IndexError)


@pytest.mark.parametrize(
    ("function", "error"),
    [
        (lambda a, i: a[[0, 3]], IndexError),
        (lambda a, i: a[:0][i], IndexError),
        (lambda a, i: a[i, i[:2]], IndexError),
        (lambda a, i: a[i * 1.0], IndexError),
        (lambda a, i: a.__setitem__(i, a[0, :3]), ValueError),
    ],
)
def test_errors(function, error):
    check(function, numbered(3, 4), ROWS, raises=error)


class Holder:
    kept = None


@pytest.mark.parametrize("bad", [None, 9, -10])
def test_a_bad_index_in_a_ragged_row_leaves_nothing_of_that_row_to_be_seen(bad):
    def fresh(y, columns, starts):
        y = y.copy()
        for i in range(len(starts) - 1):
            y[columns[starts[i] : starts[i + 1]]] = i
        return y

    def given_or_fresh(y, columns, starts):
        other = y.copy()
        for i in range(len(starts) - 1):
            row = columns[starts[i] : starts[i + 1]]
            y[row] = row * 0.5
            y, other = other, y

    def caught(y, columns, starts):
        y = y.copy()
        try:
            y[columns[starts[2] : starts[3]]] = 7
        except IndexError:
            y[0] = -1
        return y

    def published(holder, y, columns, starts):
        holder.kept = own = y.copy()
        own[columns[starts[2] : starts[3]]] = 7

    columns = np.array([3, -1, 3, 0, 5, 2, bad or 1, 4], "i4")
    arguments = np.arange(9.0), columns, np.array([0, 3, 3, 8])
    for function in (fresh, given_or_fresh):
        check(function, *arguments, raises=bad and IndexError)
    check(caught, *arguments)
    holders = Holder(), Holder()
    for function, holder in zip((published, ngjit(published)), holders, strict=True):
        with pytest.raises(IndexError) if bad else contextlib.nullcontext():
            function(holder, *arguments)
    assert np.array_equal(holders[0].kept, holders[1].kept)
