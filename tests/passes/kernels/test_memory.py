"""In-place reuse and the arena."""

import numpy as np
from oracle import check
from passes.structure import compiled, scratch, temporaries
from samples import whole

A = whole((96, 96))


def test_a_result_overwrites_its_operand():
    def layer(a):
        return np.maximum(a @ a + 1, 0)

    assert temporaries("fuse", layer, A) == [A.size]
    assert temporaries("in_place", layer, A) == []
    check(layer, A)


def test_an_operand_that_is_read_elsewhere_or_later_is_kept():
    def transposed(a):
        product = a @ a
        return product + product.T

    def read_later(a):
        product = a @ a
        shifted = product + 1
        return shifted @ product, shifted

    for program in (transposed, read_later):
        assert temporaries("in_place", program, A) == [A.size]
        check(program, A)


def test_an_argument_is_never_overwritten():
    check(lambda a: np.abs(a) + 1, A)  # `check` compares the arguments too


def chain(a):
    return a @ a @ a @ a @ a @ a @ a @ a @ a


def test_a_chain_of_products_keeps_at_most_two_temporaries():
    for side in (64, 200, 512):
        a = np.eye(side)
        assert scratch(chain, a) <= 2 * a.nbytes
        assert scratch(chain, a, inplace=False) >= 7 * a.nbytes
    check(chain, whole((64, 64), "i8"))


def test_a_carried_array_outlives_any_number_of_later_ones():
    def best_so_far(x, steps):
        best = x * 0
        for step in range(steps):
            candidate = x * step + best
            if step % 5 == 1:
                best = candidate
        return best + 0

    check(best_so_far, A, 14)
    assert compiled(best_so_far, A, 14).needs.reserve_sites == 0  # no iteration allocates


def test_a_size_that_nothing_bounds_is_reserved_at_run_time():
    def ramp_total(n):
        ramp = np.cumsum(np.ones(n[0]))
        return ramp[::-1] @ ramp

    assert compiled(ramp_total, np.array([1000])).needs.reserve_sites > 0
    check(ramp_total, np.array([1000]))
