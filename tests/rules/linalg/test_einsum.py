import numpy as np
import pytest
from oracle import check
from samples import whole


def test_one_operand():
    def f(a, m):
        sums = np.einsum("ijk->j", a), np.einsum("ii", m), np.einsum("i...->...", a.T)
        return sums, np.einsum("bAa", a), np.einsum("...ii->...i", a)

    check(f, whole((2, 3, 3), "i1"), whole((4, 4)))


def test_a_view_can_be_written():
    def f(a):
        np.einsum("ii->i", a)[:] = 7

    check(f, whole((4, 4)))


def test_two_operands():
    def f(a, m, v):
        return (
            (np.einsum("bij,jk", a, m), np.einsum("bij,bkj->kbi", a, a), np.einsum("i,i", v, v)),
            (np.einsum("ij,ij->i", m, m), np.einsum("i,j", v, v), np.einsum("...j,j", a, v)),
            (np.einsum("ij,k->i", m, v), np.einsum(",i", 2, v), np.einsum("ij,ij", m, m[:1])),
        )

    check(f, whole((2, 3, 4)), whole((4, 5), "f4"), whole(4, "i2"))


@pytest.mark.parametrize("dtype", ["?", "u1", "f2", "c8"])
def test_three_operands(dtype):
    check(lambda a, v: np.einsum("i,ijk,j->k", v, a, v), whole((4, 4, 3), dtype), whole(4, dtype))


def test_sublists_and_keywords():
    def f(a, out):
        return (
            (np.einsum(a, [0, 1], a, [2, 1]), np.einsum(a, [..., 30], [30, ...])),
            (np.einsum("ij,kj", a, a, dtype="f8", order="F"), np.einsum("ij->i", a, out=out)),
            np.einsum("ij,kj,kl", a, a, a, optimize=True),
        )

    check(f, whole((3, 4), "f4"), np.zeros(3))


def test_a_chain_avoids_large_intermediates():
    a, v = whole((200, 200)), whole(200)
    compiled = check(lambda a, v: np.einsum("ij,jk,k->i", a, a, v), a, v)
    assert compiled.explain(a, v).scratch_bytes < a.nbytes / 4


def test_run_time_extents():
    check(lambda a, n: np.einsum("ij,ik,i->jk", a[:n], a[:n], a[:n, 0]), whole((9, 4)), 5)


@pytest.mark.parametrize("subscripts", ["ij,jk", "ii,ij", "ij,ij->k", "ij", "i,j", "ij,i$"])
def test_errors(subscripts):
    check(lambda a: np.einsum(subscripts, a, a), whole((3, 4)), raises=ValueError)
