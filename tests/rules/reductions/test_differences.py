import numpy as np
import pytest
from oracle import check
from samples import uniform, whole


def test_diff():
    def f(a):
        padded = np.diff(a, axis=0, prepend=0, append=a[:2])
        flat = np.ediff1d(a), np.ediff1d(a, a[0], a[1, 1])
        return np.diff(a), np.diff(a.T, 2), np.diff(a > 0), np.diff(a, 9), padded, flat

    check(f, whole((4, 5), "u1"))


def test_trapezoid():
    def f(y, x):
        return (
            np.trapezoid(y),
            np.trapezoid(y, x, axis=0),
            np.trapezoid(y, y),
            np.trapezoid(x, dx=2),
        )

    check(f, whole((4, 5), "f4"), whole(4, "i4"))


@pytest.mark.parametrize("dtype", ["i2", "f4"])
def test_gradient_with_even_spacing(dtype):
    def f(a, h):
        return np.gradient(a), np.gradient(a.T, h, axis=0, edge_order=2), np.gradient(a[0, :2], 3)

    check(f, (9 * uniform((4, 5))).astype(dtype), 0.1)


def test_gradient_with_coordinates():
    def f(a, x):
        return np.gradient(a, 2.0, x), np.gradient(a[0], x, edge_order=2)

    check(f, uniform((4, 5)), uniform(5).cumsum())


def test_even_coordinates_do_not_read_the_middle_point():
    check(np.gradient, np.array([1, 2, np.nan, 8, 16]), np.arange(5))


@pytest.mark.parametrize(
    ("f", "error"),
    [
        (lambda a: np.diff(a, -1), ValueError),
        (lambda a: np.diff(a[0, 0]), ValueError),
        (lambda a: np.gradient(a[:1]), ValueError),
        (lambda a: np.gradient(a, a[0], axis=0), ValueError),
        (lambda a: np.gradient(a, 1, 2, 3), TypeError),
        (lambda a: np.ediff1d(a, 1j), TypeError),
    ],
)
def test_errors(f, error):
    check(f, whole((3, 4)), raises=error)
