import numpy as np
import pytest
from oracle import check
from samples import whole


@pytest.mark.parametrize("mode", ["valid", "same", "full"])
def test_modes_with_either_array_longer(mode):
    def f(a, v):
        return np.convolve(v, a, mode), np.correlate(a, v[1:], mode), np.correlate(v, a, mode)

    check(f, whole(21), whole(4, "i1"))


def test_correlate_conjugates_its_second_operand():
    check(lambda a, v: (np.correlate(a, v), np.correlate(v, a)), whole(9, "c8"), whole(3, "c8"))


def test_an_infinite_tap_stays_out_of_the_edges():
    check(lambda a, v: np.convolve(a, v), np.arange(1.0, 7.0), np.array([1, 2, np.inf]))


def test_one_tap():
    check(lambda a: (np.convolve(a, 2), np.correlate(a, a)), whole(5, "u1"))


@pytest.mark.parametrize(
    "f",
    [
        lambda a: np.convolve(a, a[:0]),
        lambda a: np.convolve(a[None], a),
        lambda a: np.correlate(a, a, "wide"),
    ],
)
def test_errors(f):
    check(f, whole(4), raises=ValueError)


def test_the_data_may_decide_which_is_longer():
    def f(a):
        return [
            function(a[a > limit], a[:3], mode)
            for function in (np.convolve, np.correlate)
            for limit, mode in ((1, "same"), (7, "valid"))
        ]

    check(f, np.arange(10.0))
