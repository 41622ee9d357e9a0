import numpy as np
import pytest
from oracle import check, check_fresh
from samples import LAYOUTS, numbered, whole


@pytest.mark.parametrize("layout", ["C", "Fortran", "byte-swapped"])
def test_reading(layout):
    def f(a):
        m = a > 0
        whole_array = a[m], a[m] * a[m], a[m].sum(), a[a > 9], a[m].size, a[m][::-1][:2]
        return whole_array, a[m[:, 0]], a[:, m[0]], a[m[:, 1], 2], a[True], a[[True, False] * 2]

    check_fresh(f, lambda: (LAYOUTS[layout](whole((4, 7))),))


def test_positions():
    def f(a):
        return a.nonzero(), np.where(a > 1), np.argwhere(a), np.flatnonzero(a.T), np.argwhere(a[0])

    check(f, whole((4, 7), "i2"))


@pytest.mark.parametrize("layout", ["C", "backwards with gaps", "byte-swapped"])
def test_writing(layout):
    def f(a, c):
        m = a > 0
        a[m] = a[m] ** 2 + c[m]
        a[a < -1] = 0.5
        a[m] += 1
        a[m[:, 0]] = c[0]
        a[:, m[1]] = c[:, m[1]]
        a[a == 0.5] = c[0, :1]

    check_fresh(f, lambda: (LAYOUTS[layout](whole((4, 7))), numbered(4, 7)))


def test_a_mask_that_changes_is_counted_again():
    def f(z, c):
        alive, sizes = np.ones(z.shape, bool), np.zeros(6, int)
        for step in range(6):
            z[alive] = z[alive] ** 2 + c[alive]
            alive[abs(z.real) > 9] = False
            sizes[step] = len(z[alive])
        alive[alive] = z[alive].real > 0
        return sizes, z[alive]

    check(f, np.zeros(19, complex), whole(19, "c16") / 4, rtol=1e-12)


def test_copyto_putmask_and_fill():
    def f(a, b, n):
        np.copyto(a, b[0])
        np.copyto(a, n, where=b > 0)
        np.copyto(b, a / 2, casting="unsafe", where=[True, False, True])
        np.putmask(a, a == n, -b)
        np.putmask(b, b > 0, [7, 8])
        a[0].fill(n)

    check(f, numbered(4, 3), whole((4, 3), "i2"), 5)


@pytest.mark.parametrize(
    ("function", "error"),
    [
        (lambda a: a[a[0] > 0], IndexError),
        (lambda a: a.__setitem__(a > 2, a[0]), ValueError),
        (lambda a: a.__setitem__(a > 2, a), TypeError),
        (lambda a: a[a > 2] + a[a > 3], ValueError),
        (lambda a: a[a > 99].max(), ValueError),
        (lambda a: a[a > 99][0], IndexError),
        (lambda a: np.copyto(a, 1j), TypeError),
    ],
)
def test_errors(function, error):
    check(function, numbered(3, 4), raises=error)
