import ml_dtypes
import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from oracle import check
from samples import uniform, whole

from ngjit import UnsupportedError, ngjit


@pytest.mark.parametrize("dtype", ["?", "u1", "i8", "f2", ml_dtypes.bfloat16, "f4", "c16"])
def test_each_dtype(dtype):
    def f(a, b):
        return a @ b, np.dot(a, b[:, 0]), np.vdot(a[0], a[1])

    check(f, whole((5, 7), dtype), whole((7, 9), dtype, seed=1))


def test_operands_are_promoted_first():
    def f(a, b):
        return a @ b, np.matmul(a, a.T, dtype="f4"), np.dot(a, 2), np.dot(b.T, 0.5)

    check(f, 40 * whole((3, 4), "i1"), whole((4, 2), "u1"))


def test_ranks_broadcasting_and_memory_order():
    def f(a, m, v):
        turned = a.transpose(1, 0, 2, 3)
        return turned @ m, a[:, :1] @ a[0].mT, v @ m, a @ v, v @ a.mT, v @ v, m.T @ m

    check(f, whole((2, 3, 4, 5)), whole((5, 6)), whole(5))


def test_dot_inner_and_outer():
    def f(a, b):
        outers = np.outer(a[0], b[0, 0]), np.linalg.outer(a[0, 0], b[0, 0])
        return a.dot(b), np.inner(a, b.mT), np.vdot(a, b[..., :3]), outers

    check(f, whole((2, 3, 4)), whole((2, 4, 5)))


def test_tensordot():
    def f(a, b):
        paired = np.tensordot(a, b, ((2, -2), (1, 0)))
        return np.tensordot(a, b), paired, np.tensordot(a[0], b[0], 0), np.tensordot(a, a, 3)

    check(f, whole((2, 3, 4)), whole((3, 4, 5)))


def test_windows_are_contracted_where_they_lie():
    def f(x, w):
        return np.tensordot(sliding_window_view(x, (3, 3), (0, 1)), w, ((3, 4, 2), (0, 1, 2)))

    x, w = whole((9, 8, 4), "f4"), whole((3, 3, 4, 5), "f4")
    traced = check(f, x, w).lower(x, w).ir("traced")
    assert traced.count("ng.dot") == 1
    assert "linalg." not in traced


def test_vecdot_conjugates():
    def f(a, b):
        return np.vecdot(a, b), np.linalg.vecdot(a, a, axis=0), np.vecdot(a, b, keepdims=True)

    check(f, whole((3, 4), "c8"), whole(4, "f4"))


@pytest.mark.skipif(not hasattr(np, "matvec"), reason="new in NumPy 2.2")
def test_matvec_and_vecmat():
    check(
        lambda m, v: (np.matvec(m, v), np.vecmat(v, m)), whole((2, 4, 4)), whole((3, 1, 4), "c16")
    )


def test_out_may_be_an_operand():
    def f(a, b, stack):
        a @= a
        np.matmul(a, b, out=stack)
        return np.dot(a, b, out=b) is b

    check(f, whole((4, 4)), whole((4, 4), seed=1), np.zeros((2, 4, 4), "f4"))


def test_empty_operands():
    check(lambda a: (a @ a.T, a.T @ a, a[:, 0] @ a[:, 0]), np.zeros((0, 3)))


def test_run_time_extents():
    def f(a, x):
        for i in range(len(x)):
            x[i] = a[i, :i] @ x[:i] / 8 + (a[i:, :i] @ a[:i, :2]).sum()

    check(f, uniform((25, 25)), uniform(25), rtol=1e-13)
    check(lambda x: x[x > 0] @ x[x > 1], np.arange(4.0), raises=ValueError)


def test_multi_dot_takes_the_cheapest_order():
    def f(a, v):
        return np.linalg.multi_dot([a, a, a, v]), np.linalg.multi_dot([v, a, v])

    a, v = whole((200, 200)), whole(200)
    assert check(f, a, v).explain(a, v).scratch_bytes < a.nbytes / 4


def test_cross():
    def f(a, b):
        return np.cross(a, b), np.cross(b, b[::-1]), np.linalg.cross(a.T, a.T[::-1], axis=0)

    check(f, uniform((5, 3)), whole(3, "i4"))


@pytest.mark.parametrize(
    ("f", "error"),
    [
        (lambda a: a @ a, ValueError),
        (lambda a: a[:, :1] @ a, ValueError),
        (lambda a: a @ 2, ValueError),
        (lambda a: np.stack([a, a]) @ np.stack([a.T] * 3), ValueError),
        (lambda a: np.tensordot(a, a, 1), ValueError),
        (lambda a: np.vdot(a, a[0]), ValueError),
        (lambda a: np.dot(a, a.T, out=np.zeros((3, 3), "f4")), ValueError),
        (lambda a: np.matmul(a, a.T, out=np.zeros((3, 3), int)), TypeError),
        (lambda a: np.matmul(a, a[:1].T, out=np.zeros((3, 3))), ValueError),
        (lambda a: np.cross(a, a), ValueError),
    ],
)
def test_errors(f, error):
    check(f, whole((3, 4)), raises=error)


def test_an_unsupported_keyword_is_named():
    with pytest.raises(UnsupportedError, match="axes="):
        ngjit(lambda a: np.matmul(a, a, axes=[(1, 0)] * 3))(whole((3, 3)))
