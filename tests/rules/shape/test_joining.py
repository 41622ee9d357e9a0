"""Joining, tiling, rolling and padding."""

import numpy as np
import pytest
from oracle import check, check_fresh
from samples import LAYOUTS, numbered


@pytest.mark.parametrize("layout", LAYOUTS)
def test_joins(layout):
    def f(a, v):
        plain = np.concatenate([a, a[:0], a[1:] * 2]), np.concatenate((a, v[:3, None]), -1)
        flat = np.concatenate([a, 1.5, v], None), np.append(v, 1), np.append(a, [v], 0)
        stacks = np.stack([a, a], 1), np.vstack([a, v]), np.hstack([v, 0, v]), np.dstack([a, a])
        return plain, flat, stacks, np.column_stack([v, a.T]), np.concatenate(a)

    check_fresh(f, lambda: (LAYOUTS[layout](numbered(3, 4, dtype="f4")), numbered(4, dtype="i2")))


def test_out_dtype_blocks_and_run_time_extents():
    def f(a, z, out):
        np.concatenate([out[2:], out[:2]], out=out)
        cast = np.stack([a, a], dtype="i1", casting="unsafe"), np.hstack([z, a[0]])
        blocks = np.block([[a, a[:, :1]], [np.ones(4), 5]]), np.block([1, z])
        return cast, blocks, np.concatenate([a[a > 5], a[a < 3]])

    check(f, numbered(3, 4), numbered(2, dtype="c8") * 1j, numbered(5))


@pytest.mark.parametrize("layout", ["C", "Fortran"])
def test_roll_and_tile(layout):
    def f(a, k):
        rolled = np.roll(a, 1, 0), np.roll(a, k), np.roll(a, (k, -9), (1, 0)), np.roll(a, 4, 1)
        tiled = np.tile(a, 2), np.tile(a[0], (2, 1, 3)), np.tile(a, 1), np.tile(a, (0, 2))
        return rolled, tiled, np.roll(a[a > 4], k), np.roll(a[:0], k, 0)

    check_fresh(f, lambda: (LAYOUTS[layout](numbered(3, 4)), -5))


def test_delete():
    def f(a, k):
        minors = sum(np.delete(np.delete(a, 0, 0), j, 1) for j in range(4))
        others = np.delete(a, [0, 2], 1), np.delete(a[:0], [], 0)
        return minors, np.delete(a.T, k, 0), np.delete(a, k), others

    check(f, numbered(3, 4), -2)


@pytest.mark.parametrize("mode", ["constant", "edge", "wrap", "reflect", "symmetric"])
def test_padding_of_any_width(mode):
    def f(a, n):
        wide = np.pad(a[0], (11, 9), mode), np.pad(a[0, :1], 2, mode), np.pad(a[a > 9], 4, mode)
        return np.pad(a, n, mode), np.pad(a.T, [(0, 2), (1, 0)], mode=mode), wide

    check(f, numbered(3, 4), 2)


def test_padding_with_constants_and_on_the_host():
    def f(a, x):
        corners = np.pad(a, 1, constant_values=[(1, 2), (3, x)]), np.pad(a, 2, constant_values=x)
        others = np.pad(a, 1, "mean"), np.pad(a, 2, "reflect", reflect_type="odd")
        to_length = np.pad(a[a > 4], (0, 12 - len(a[a > 4]))), np.pad(a[0], a[0, 1], "wrap")
        return corners, others, to_length, np.pad(a[:0], 1, constant_values=(7, 8.5))

    check(f, numbered(3, 4, dtype="i2"), -4.5)


@pytest.mark.parametrize(
    ("function", "error"),
    [
        (lambda a: np.concatenate([a, a.T]), ValueError),
        (lambda a: np.concatenate([a, a[0]]), ValueError),
        (lambda a: np.concatenate([a, a], dtype=int), TypeError),
        (lambda a: np.concatenate([a, a], out=a), ValueError),
        (lambda a: np.stack([a, a[1:]]), ValueError),
        (lambda a: np.block([[a], a]), ValueError),
        (lambda a: np.delete(a, 3, 0), IndexError),
        (lambda a: np.pad(a, -1), ValueError),
        (lambda a: np.pad(a, 1.5), TypeError),
        (lambda a: np.pad(a[:0], 1, "edge"), ValueError),
        (lambda a: np.pad(a, 1, "edge", constant_values=1), ValueError),
    ],
)
def test_errors(function, error):
    check(function, numbered(3, 4), raises=error)
