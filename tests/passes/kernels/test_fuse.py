"""What fuses, what must not, and that the values stay NumPy's."""

import numpy as np
import pytest
from oracle import check
from passes.structure import kernels, temporaries
from samples import numbered, uniform, whole

A, B, ROW = whole((40, 50)), whole((40, 50), seed=1), whole(50, seed=2)


def in_place_update(a, b):
    a *= 0.5
    a += b
    b -= a * a


ONE_KERNEL = {
    "a chain": lambda a, b: a * a + b * b - 2 * a * b,
    "a broadcast": lambda a, b: a * (b[0] + 1) + b[:, :1],
    "the producer of a reduction": lambda a, b: ((a - b) ** 2).sum(axis=1),
    "two results": lambda a, b: (a + b, a - b),
    "sibling reductions": lambda a, b: a.max() - a.min(),
    "slices": lambda a, b: (a + b)[1:, ::2] - (a * b)[:-1, 1::2],
    "a transpose": lambda a, b: (a + b).T[::-1] * 2,
    "a reshape that splits": lambda a, b: (a + b).reshape(20, 2, 50) * 2,
    "a reshape that joins": lambda a, b: (a + b[0]).reshape(-1) * 2,
    "updates in place": in_place_update,
}


@pytest.mark.parametrize("program", ONE_KERNEL.values(), ids=ONE_KERNEL)
def test_one_kernel(program):
    assert len(kernels("shape_reductions", program, A, B)) > 1
    assert len(kernels("fuse", program, A, B)) == 1
    assert all(size == 1 for size in temporaries("fuse", program, A, B))
    check(program, A, B)


def test_a_gather_fuses_with_both_its_source_and_its_consumer():
    def bags(table, ids):
        return (table * 2 + 1)[ids].sum(axis=1)

    table, ids = whole((3000, 20)), numbered(6, 11, dtype="i8") - 30
    assert max(temporaries("fuse", bags, table, ids)) <= ids.size
    check(bags, table, ids)


@pytest.mark.parametrize(
    "program",
    [
        lambda u: np.roll(u, 1, 0) + np.roll(u, -1, 1) - 2 * u,
        lambda u: np.pad(u, 1)[2:, 1:-1] - np.pad(u, 1)[1:-1, :-2],
        lambda u: np.concatenate([u[:, 7:] * 2, -u[:, :7]], axis=1) + u,
    ],
)
def test_a_reader_is_cut_at_the_seams_of_a_large_array(program):
    u = numbered(130, 131)
    assert temporaries("fuse", program, u) == []
    check(program, u)


def test_an_expensive_value_is_stored_for_its_several_readers():
    def differences(x):
        y = np.exp(np.sin(x))
        return y[2:] - y[1:-1] + y[:-2]

    assert temporaries("fuse", differences, uniform(5000)) == [5000]


def test_an_operand_of_a_product_is_not_recomputed_for_each_use():
    assert temporaries("fuse", lambda a: (a * a + 1) @ a, whole((64, 64))) == [64 * 64]


def test_what_is_asked_for_twice_is_computed_once():
    def standardize(x):
        return (x - x.mean(axis=0)) / x.std(axis=0)

    assert sum(each.folds for each in kernels("shape_reductions", standardize, A)) == 3
    assert sum(each.folds for each in kernels("fuse", standardize, A)) == 2
    check(standardize, A, rtol=1e-13, atol=1e-14)


def test_a_store_that_is_overwritten_goes():
    def overwritten(a):
        out = np.zeros_like(a)
        out[...] = a + 1
        return out

    assert len(kernels("fuse", overwritten, A)) == 1


def stencil(a, b):
    a[1:] = a[:-1] + a[1:]


def transposed_update(a, b):
    a[:, :40] += a[:, :40].T


def source_changes(a, b):
    before = a[1:] * 2
    a += b
    return before + a[:-1]


def total_of_its_target(a, b):
    a -= a.sum(axis=0)


def sum_changes(a, b):
    first = a.sum(axis=0)
    a += 1
    return first + a.sum(axis=0)


@pytest.mark.parametrize(
    "program", [stencil, transposed_update, source_changes, total_of_its_target, sum_changes]
)
def test_what_must_stay_apart(program):
    assert len(kernels("fuse", program, A, B)) > 1
    check(program, A, B)


def test_a_write_does_not_move_past_what_may_raise():
    def failing(a, position):
        a += 1
        item = ROW[position]
        a *= item

    assert len(kernels("fuse", failing, A, 3)) == 2
    check(failing, A, 99, raises=IndexError)
