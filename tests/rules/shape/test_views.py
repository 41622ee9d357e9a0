"""Views that move axes, reshapes, views of raw memory, and what an array says about itself."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided, sliding_window_view
from oracle import check, check_fresh
from samples import LAYOUTS, numbered

from ngjit import UnsupportedError, ngjit


@pytest.mark.parametrize("layout", LAYOUTS)
def test_axes(layout):
    def f(a):
        moved = a.T, a.mT, a.transpose(1, 0, 2), np.transpose(a, (2, 0, 1)), a.swapaxes(0, -1)
        rolled = np.moveaxis(a, [0, 1], [-1, 0]), np.rollaxis(a, 2, 1), np.rot90(a, 3, (2, 0))
        added = np.expand_dims(a, (0, -1)), a[:1, :, :1].squeeze(), np.squeeze(a[:1], 0)
        ranks = np.atleast_1d(a[0, 0, 0], a), np.atleast_2d(a[0, 0]), np.atleast_3d(a[0], a[0, 0])
        flipped = np.flip(a), np.flip(a, (0, 2)), np.fliplr(a), np.flipud(a)
        diagonals = a.diagonal(), np.diagonal(a, -1, 2, 1), a.diagonal(9), np.linalg.diagonal(a)
        spread = np.broadcast_to(a[:, :1], (3, 2, 5, 4)), np.broadcast_arrays(a, a[0, 0])
        cut = np.split(a, 2, -1), np.array_split(a, 2, 1), np.hsplit(a, [1, 9]), np.dsplit(a, 4)
        return moved, rolled, added, ranks, flipped, diagonals, spread, cut, np.vsplit(a, [-1])

    check_fresh(f, lambda: (LAYOUTS[layout](numbered(2, 3, 4)),))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_reshape_is_a_view_exactly_when_numpys_is(layout):
    def f(a):
        shaped = a.reshape(6, 4), a.reshape((2, -1), order="F"), np.reshape(a, (2, 3, 2, 2), "A")
        flat = a.ravel(), a.ravel("F"), np.ravel(a, "K"), a.flatten(), a.T.flatten("A")
        others = a[:, 1:].reshape(2, 8), a[..., ::2].reshape(-1), a.copy(), np.copy(a)
        a += 100
        return shaped, flat, others, a[:0].reshape(5, 0), a[0, 0, 0].reshape(1, 1)

    check_fresh(f, lambda: (LAYOUTS[layout](numbered(2, 3, 4)),))


def test_reshaping_run_time_extents():
    def f(a, n):
        kept = a[a[:, 0] > 4]
        return (
            kept.reshape(-1, 2),
            kept.T.ravel(),
            a[:n].reshape(n, 2, 2),
            kept.reshape(len(kept), -1),
        )

    check(f, numbered(5, 4), 3)


def test_assigning_a_shape():
    def f(a):
        view, alias = a[1:], a[1:]
        view.shape = (2, -1, 2)
        view[0, 1] = 0
        return view, alias

    check(f, numbered(3, 4))


def test_views_as_another_dtype():
    def f(a, z):
        a.view(np.uint8)[0, 3] ^= 0x80
        z.view(float)[1::2] *= 2
        z.imag[0], z.real = 7, z.real + 1
        bits = a.T.view("i4") >> 3, a.view("c8"), a[1:, 1:3].view("u8") + 1, a.view(">u2") + 0
        return bits, a[0, 0].view("u4"), a.view(), a.view(np.ndarray), z.real, a.imag

    check(f, numbered(3, 4, dtype="f4"), numbered(3, dtype="c16") * 1j)


def test_windows():
    def f(a):
        rows = sliding_window_view(a, 3, axis=1)
        both = sliding_window_view(a.T, (2, 3)).sum((2, 3))
        old_style = as_strided(a[1], (4, 3), a.strides[1:] * 2)
        blocks = as_strided(a, (2, 3, 2, 2), (96, 16, 48, 8))
        blocks[1, 1] = 0
        return rows, rows.max(-1), both, old_style @ a[0, :3], blocks, rows.flags.writeable

    check(f, numbered(4, 6))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_metadata(layout):
    def f(a):
        flags = a.flags.c_contiguous, a.flags["F"], a.T.flags.forc, a[0].flags.writeable
        sizes = np.shape(a), np.ndim(a), np.size(a), np.size(a, 1), a.nbytes, a.itemsize, a.strides
        scalar = a[0, 0].shape, a[0, 0].size, np.shape(a[0, 0]), np.shape([a, a])
        return flags, sizes, scalar, np.isfortran(a), np.broadcast_shapes(a[a > 2].shape, (2, 1))

    check_fresh(f, lambda: (LAYOUTS[layout](numbered(3, 4)),))


@pytest.mark.parametrize("layout", ["C", "Fortran"])
def test_flat(layout):
    def f(a, ids):
        total = 0.0
        for position, item in enumerate(a.flat):
            total += position * item
            a.flat[-position] += 1
        a.flat[::5] = [-1, -2]
        a.flat[ids] = 0
        read = a.flat[3], a.flat[2:9:3], a.flat[ids], len(a.flat), a.T.flat[a.ravel() > 4]
        a[:2].flat = ids
        return (
            total,
            read,
            np.unravel_index(a.argmax(), a.shape),
            np.unravel_index(ids, (3, 4), "F"),
        )

    check_fresh(f, lambda: (LAYOUTS[layout](numbered(3, 4)), np.array([7, 1, 11])))


@pytest.mark.parametrize(
    ("function", "error"),
    [
        (lambda a: a.reshape(5, -1), ValueError),
        (lambda a: a.reshape(-1, -1), ValueError),
        (lambda a: a.transpose(0, 0), ValueError),
        (lambda a: a.squeeze(0), ValueError),
        (lambda a: np.split(a, 2), ValueError),
        (lambda a: np.moveaxis(a, 2, 0), np.exceptions.AxisError),
        (lambda a: np.broadcast_to(a, (3, 5)), ValueError),
        (lambda a: a.diagonal().fill(0), ValueError),
        (lambda a: a.T.view("f4"), ValueError),
        (lambda a: a[:, :3].view("c16"), ValueError),
        (lambda a: sliding_window_view(a, 5, 1), ValueError),
        (lambda a: a.flat[12], IndexError),
        (lambda a: a.flags["nothing"], KeyError),
        (lambda a: np.unravel_index(a.argmax(), (2, 2)), ValueError),
    ],
)
def test_errors(function, error):
    check(function, numbered(3, 4), raises=error)


@pytest.mark.parametrize(
    ("function", "reason"),
    [
        (lambda a: as_strided(a, (99,), (8,)), "outside the array"),
        (lambda a: as_strided(a, (3, 3), (8, 8)).fill(0), "overlap"),
        (lambda a: setattr(a, "shape", 12), "for an argument"),
        (lambda a: a.view(np.matrix), "matrix"),
        (lambda a: a.flags.owndata, "OWNDATA"),
        (lambda a: setattr(a.flags, "writeable", False), "Setting a flag"),
    ],
)
def test_refusals(function, reason):
    with pytest.raises(UnsupportedError, match=reason):
        ngjit(function)(numbered(3, 4))
