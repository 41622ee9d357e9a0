"""No kernel touches memory outside its arrays, however odd or large their sizes."""

import signal

import numpy as np
import pytest
from runtime.guard_pages import check_against_guard_pages, guarded_copy
from runtime.kernels import KERNELS, matrices
from runtime.processes import Child

from ngjit import ngjit

# Under one vector, a few vectors, and enough for tiles and threads. `make soak` tries many more.
CASES = [((5, 3), "f8", "C"), ((19, 37), "f4", "strided"), ((331, 263), "f4", "C")]


@pytest.mark.parametrize("case", CASES, ids=str)
@pytest.mark.parametrize("kernel", KERNELS)
def test_against_guard_pages(kernel, case):
    check_against_guard_pages(kernel, *matrices(*case))


@pytest.mark.parametrize(("at_end", "stride"), [(True, 8), (False, -8)])
def test_the_guard_pages_do_catch_one_item_too_many(at_end, stride):
    def overrun():
        signal.signal(signal.SIGSEGV, signal.SIG_DFL)
        return np.lib.stride_tricks.as_strided(guarded_copy(np.ones(1), at_end), [2], [stride])[1]

    Child(overrun).result(-signal.SIGSEGV)


def test_more_than_two_to_the_31_elements():
    @ngjit
    def f(x, position):
        x[position] = 3
        x[-1000:] += 1
        return x.argmax(), x.reshape(2, -1).sum(axis=1), x[:: 1 << 30].copy(), x[1:].size

    size, position = (1 << 31) + 1010, 1 << 31
    x = np.zeros(size, np.uint8)  # only the pages that are written take memory
    first, sums, spread, count = f(x, position)
    assert (first, list(sums), list(spread), count) == (position, [0, 1003], [0, 0, 3], size - 1)
