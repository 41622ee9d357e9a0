"""New arrays: filled ones, conversions, ranges, grids and special matrices."""

import numpy as np
import pytest
from oracle import check, check_fresh
from samples import LAYOUTS, numbered

from ngjit import UnsupportedError, ngjit


def test_filled_arrays():
    def f(n, x):
        blank = np.empty((2, n), "i2", "F"), np.ndarray((n,), bool)
        for each in blank:
            each[...] = x
        plain = np.zeros(n), np.ones((n, 2), complex, order="F"), np.zeros(()), np.ones((0, 3), "?")
        return blank, plain, np.full([2, n], x), np.full((2, 3), [1, n, 3], "f2"), np.full(2, True)

    check(f, 3, 2.5)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_like_another_array(layout):
    def f(a):
        orders = [np.ones_like(a, order=order) for order in "CFAK"]
        return orders, np.zeros_like(a.T, int), np.full_like(a, 7.9, shape=(2, 5)), np.ones_like(3)

    check_fresh(f, lambda: (LAYOUTS[layout](numbered(2, 3, 4, dtype="i4")),))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_conversions_copy_exactly_when_numpy_does(layout):
    def f(a):
        kept = np.asarray(a), np.asarray(a, float), np.ascontiguousarray(a), np.asfortranarray(a)
        copied = np.array(a, ndmin=3), np.array(a, order="C"), a.astype("f4"), np.array(a, "i1")
        same = a.astype(float, copy=False), a.astype(a.dtype, "F", copy=False)
        a += 1
        return kept, copied, same, np.asarray(a) is a

    check_fresh(f, lambda: (LAYOUTS[layout](numbered(3, 4)),))


def test_nested_lists():
    def f(a, x, n):
        fresh = np.array([1, 2, 3])
        fresh[0] += n
        rotation = np.array([[x, -x], [0, 1]])
        mixed = np.array([a, a * 2, [1, 2, n]]), np.array((a[0], True)), np.array([n, x], "i2")
        return fresh, rotation, mixed, np.array(x), np.asarray([[a], [a]], order="F"), np.array([])

    check(f, numbered(3, dtype="f4"), 0.75, 4)


def test_ranges_have_numpys_bits():
    def f(n, x):
        counts = np.arange(n), np.arange(n, -4, -3), np.arange(5, 2), np.arange(n, dtype="u1")
        floats = np.arange(0.1, x, 0.1), np.arange(-1, 1, 0.3, "f4"), np.arange(float(n))
        spaced = np.linspace(0, x, n), np.linspace(x, -1, 9, False, True), np.linspace(0, 1, 1)
        vectors = np.linspace([0, 1], x, 4, axis=1), np.linspace(-5, 5, n, dtype=int)
        return counts, floats, spaced, vectors

    check(f, 7, 2.3)
    check(lambda x: np.logspace(0, x, 9, base=2.0), 2.3, ulps=4)


def test_a_range_as_long_as_the_data_says():
    check(lambda a: (np.arange(a.max()), np.linspace(0, 1, a[1]), np.zeros(a[2])), np.arange(5))


def test_grids():
    def f(x, y, n):
        meshes = np.meshgrid(x, y), np.meshgrid(x, y, x, indexing="ij", sparse=True)
        dense = np.mgrid[:n, 1:4], np.mgrid[0:1:5j, -1:1:0.5], np.mgrid[2:n], np.indices((n, 2))
        rows = np.r_[x, 0, 1:n, 0:1:3j], np.c_[x, x * 2], np.r_[n, [1, 2]]
        return meshes, dense, np.ogrid[:n, 0:1:3j], np.indices((2, n), "f4", True), rows

    check(f, numbered(3), numbered(2, dtype="i2"), 4)


def test_large_grids_are_not_constants():
    def f(x):
        rows, columns = np.mgrid[:1000, :1000]
        return (np.eye(1000) * rows + np.tri(1000) * columns * np.linspace(0, x, 1000)).max()

    assert len(check(f, 2.0).lower(2.0).object_code()) < 100_000


@pytest.mark.parametrize("layout", ["C", "Fortran"])
def test_matrices(layout):
    def f(a, k):
        units = np.eye(3), np.eye(2, 4, k, int, "F"), np.identity(2, complex), np.tri(3, 4, -k)
        triangles = np.triu(a), np.tril(a, k), np.triu(a[0], -1), np.tril(np.array([a, a]) > 2)
        diagonals = np.diag(a, -k), np.diag(a[0]), np.diag(a[1], -k), np.diagflat(a[:2, :2], 1)
        return units, triangles, diagonals, a[np.triu_indices_from(a, 1)], a[np.tril_indices(3)]

    check_fresh(f, lambda: (LAYOUTS[layout](numbered(3, 4, dtype="f4")), 1))


def test_fill_diagonal():
    def f(a, tall, cube):
        np.fill_diagonal(a, np.inf)
        np.fill_diagonal(a[1:].T, a[0])
        np.fill_diagonal(tall, [-1, -2], wrap=True)
        np.fill_diagonal(cube, 0)

    check(f, numbered(4, 4), numbered(8, 3), numbered(3, 3, 3))


@pytest.mark.parametrize(
    ("function", "error"),
    [
        (lambda a: np.zeros(-1), ValueError),
        (lambda a: np.zeros(2.0), TypeError),
        (lambda a: np.zeros(a[0] - 5), ValueError),
        (lambda a: np.array([len(a) + 300], "u1"), OverflowError),
        (lambda a: np.array([a, a[1:]]), ValueError),
        (lambda a: np.asarray(a, float, copy=False), ValueError),
        (lambda a: a.astype("i1", casting="safe"), TypeError),
        (lambda a: np.arange(0, 5, 0), ZeroDivisionError),
        (lambda a: np.linspace(0, 1, -1), ValueError),
        (lambda a: np.diag(a[None, None]), ValueError),
        (lambda a: np.fill_diagonal(a, 0), ValueError),
    ],
)
def test_errors(function, error):
    check(function, np.arange(3), raises=error)


@pytest.mark.parametrize(
    ("function", "reason"),
    [(lambda a: np.zeros(3, object), "object"), (lambda a: np.ndarray(3, buffer=a), "buffer")],
)
def test_refusals(function, reason):
    with pytest.raises(UnsupportedError, match=reason):
        ngjit(function)(numbered(3))


def test_small_arrays_of_constants_can_be_shapes_and_axes():
    def f(a):
        halves = np.array(a.shape) // 2
        axes = np.argsort([2, 0, 1])
        moved = a.transpose(axes), a.sum(tuple(np.arange(1, a.ndim))), a.reshape(halves.prod(), -1)
        widths = np.stack([halves, halves - 1], 1)
        return moved, np.pad(a, widths), ["ab"[k] for k in np.arange(2)], np.zeros(halves + 1)

    check(f, numbered(2, 4, 6))


def test_a_view_that_repeats_items_tells_nothing_of_the_others():
    def f(a):
        small = np.array([5, 6, 7, 8])
        return np.broadcast_to(small[:1], 4)[3], small[3], a.sum(np.argsort(small)[1])

    check(f, numbered(2, 3))


def test_a_write_ends_what_is_known_of_a_small_array():
    def f(n, other):
        stored, viewed, looped, chosen = (np.array([1, 2]) for _ in range(4))
        stored[0] = n
        viewed[::-1] += n
        for _ in range(n):
            looped[1] += looped[0]
            looped[0] += 1
        (chosen if n > 0 else other)[0] = 9
        return [each[0] + each.sum() for each in (stored, viewed, looped, chosen)]

    check(f, 3, np.arange(2))


def test_ranges_and_iterators_as_arrays():
    def f(a, n):
        return np.array(range(n)), a[range(n), range(2)], np.fromiter((x * n for x in a[0]), "f4")

    check(f, numbered(3, 4), 2)


def test_inner_axes_that_only_data_limits():
    def f(labels, v):
        hot = np.eye(labels.max() + 1)[labels]
        sums = hot.T @ hot, v @ hot, hot.mean(0), hot.argmax(1), hot.cumsum(1)
        return sums, hot.T * 2, np.hstack([hot, hot]), np.pad(hot, 1), hot[:, ::2].copy("K")

    check(f, np.array([2, 0, 3, 3, 1]), numbered(5))
