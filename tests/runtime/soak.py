"""The long runs, for `make soak`. Its name keeps this file out of `make test`."""

import contextlib
import itertools
import random

import numpy as np
import pytest
from mlir import ir
from runtime.guard_pages import check_against_guard_pages
from runtime.kernels import KERNELS, LAYOUTS, matrices
from runtime.processes import interrupted_after, resident_bytes

from examples import dask_out_of_core
from ngjit import ngjit, ops
from ngjit.api import specialisations

MIB = 1 << 20


def growth(step, warm_up, rounds):
    """How many bytes the process grows in `rounds` steps, after some to settle."""
    for number in range(warm_up):
        step(number)
    before = resident_bytes()
    for number in range(warm_up, warm_up + rounds):
        step(number)
    grown = resident_bytes() - before
    print(f"\n{rounds:,} rounds grew the process by {grown / MIB:.2f} MiB")
    return grown


def test_memory_is_flat_over_a_million_calls():
    @ngjit
    def f(x, index, settings):
        doubled = ops.host_call(np.add, x, x, like=x)
        return {"item": x[index], "view": x[1:], "new": doubled[x > 2] * settings["scale"]}

    x = np.arange(8.0)

    def call(number):
        with contextlib.suppress(IndexError):  # one call in nine
            assert f(x, index=number % 9, settings={"scale": number / 2})["item"] == number % 9

    assert growth(call, 10_000, 1_000_000) < MIB
    assert f.cache_info().misses == 1


def test_memory_is_flat_over_large_results_of_many_sizes():
    f, x = ngjit(lambda x, size: x[: int(size[0])] + 1), np.ones(1_000_000)

    def call(number):
        assert f(x, np.array([number * 7919 % len(x) + 1]))[-1] == 2

    assert growth(call, 1000, 10_000) < 128 * MIB  # the kept blocks come and go


@pytest.mark.filterwarnings("ignore:.*keeps changing")
def test_memory_is_flat_over_two_thousand_shapes():
    f, warm_up = ngjit(lambda x: x - x.mean()), 3 * specialisations.MAX_PROGRAMS

    def call(number):
        assert f(np.arange(number + 1.0))[0] == -number / 2

    assert growth(call, warm_up, 2000) < 16 * MIB
    assert f.cache_info().currsize == specialisations.MAX_PROGRAMS


def test_a_result_of_more_than_two_to_the_31_elements():
    rows = (np.arange(46_341) % 251).astype(np.uint8)
    table = ngjit(lambda x: x[:, None] + x)(rows)
    assert table.size > 1 << 31
    assert all((table[at] == rows[at] + rows).all() for at in range(len(rows)))


def test_ctrl_c_at_random_moments_of_compiling_and_running():
    def heat(u, steps):
        for _ in range(steps):
            u[1:-1] += 0.2 * (u[2:] + u[:-2] - 2 * u[1:-1])

    delays = random.Random(0)
    for _ in range(300):
        f = ngjit(heat, cache=False)
        with interrupted_after(0.001 + 0.3 * delays.random() ** 2):
            f(np.ones(200_001), 1 << 60)
        assert ir.Context.current is None
    ours, theirs = np.arange(200_001.0) ** 2, np.arange(200_001.0) ** 2
    f(ours, 3), heat(theirs, 3)
    np.testing.assert_array_equal(ours, theirs)


SHAPES = [(1, 1), (2, 17), (33, 2), (7, 65), (64, 64), (127, 129), (3, 20_011), (1543, 71)]


@pytest.mark.parametrize("kernel", KERNELS)
def test_against_guard_pages(kernel):
    """Each shape in each layout, the dtypes taking turns."""
    dtypes = itertools.cycle(["f4", "f8"])
    for shape, layout in itertools.product(SHAPES, LAYOUTS):
        if shape[1] < 1000 or kernel.__name__ != "products":  # whose result is columns x columns
            case = shape, next(dtypes), layout
            try:
                check_against_guard_pages(kernel, *matrices(*case), rtol=1e-3)
            except AssertionError as error:
                error.add_note(str(case))
                raise


def test_dask_works_through_more_than_its_workers_can_hold(capsys):
    dask_out_of_core.main([])
    assert "2048 MiB of images, 2 x 768 MiB of memory" in capsys.readouterr().out
