"""Loops in vector lanes give Python's bits, exceptions and writes, on every width."""

import dataclasses
import math

import numpy as np
import pytest
from oracle import assert_same, check, outcome
from passes.stages import TARGET, after, integers, lanes, loops_of, of_each_loop, uniform

import ngjit
from bench.programs import mandelbrot
from ngjit.ir.operations import walk
from ngjit.passes.scalar.split_recurrences import STRIP, separable_parts
from ngjit.passes.vector.choose_lanes import can_vectorise
from ngjit.target import named_target

RUNNABLE = ["host"]
if "+avx2" in named_target("host").features.split(","):
    RUNNABLE += ["avx2", "sse"]


@pytest.fixture(params=RUNNABLE)
def on_every_width(request, monkeypatch):
    monkeypatch.setenv("NGJIT_CPU", request.param)


@pytest.fixture
def whether_or_not_it_pays(monkeypatch):
    monkeypatch.setattr("ngjit.passes.vector.choose_lanes.MIN_GAIN", 0)


PLANE = np.linspace(-2, 0.6, 33), np.linspace(-1.2, 1.2, 11)


def test_a_divergent_while_runs_under_masks(on_every_width):
    compiled = check(mandelbrot, *PLANE, 30)
    for limit in (0, 1, -5):
        assert_same(compiled(*PLANE, limit), mandelbrot(*PLANE, limit))


def test_the_loop_along_the_rows_gets_the_lanes_unless_the_target_has_none():
    assert lanes(mandelbrot, *PLANE, 30) == [1, 8, 1]
    scalar = dataclasses.replace(TARGET, vector_bytes=0)
    assert lanes(mandelbrot, *PLANE, 30, target=scalar) == [1, 1, 1]


def test_float_sums_keep_their_order_and_have_no_fma(on_every_width):
    def product(a, b):
        c = np.zeros((len(a), b.shape[1]), a.dtype)
        for i in range(len(a)):
            for j in range(b.shape[1]):
                for k in range(len(b)):
                    c[i, j] += a[i, k] * b[k, j]
        return c

    arguments = uniform((3, 21), low=-1), uniform((21, 45), 1, low=-1)
    assert lanes(product, *arguments) == [1, 16, 1]
    check(product, *arguments)


def test_items_that_are_gathered_often_are_packed():
    def distances(x):
        d = np.zeros((len(x), len(x)))
        for i in range(len(x)):
            for j in range(i, len(x)):
                total = 0.0
                for k in range(x.shape[1]):
                    total += (x[i, k] - x[j, k]) ** 2
                d[i, j] = math.sqrt(total)
        return d

    with after("vectorise", distances, uniform((37, 9))) as main:
        assert walk(main, "vector.maskedload") and not walk(main, "vector.gather")
    compiled = check(distances, uniform((37, 9)))
    assert compiled.explain(uniform((900, 40))).kernels[-1].packs_operands


@pytest.mark.usefixtures("whether_or_not_it_pays")
def test_lanes_that_are_left_out_neither_divide_nor_load_nor_store(on_every_width):
    def careful(x, ids, out):
        for i in range(len(ids)):
            value, n = x[i], ids[i]
            while value < 20:
                value = value * value + 1.1
            if 0 < n < len(x):
                value += x[n] + 99 // n
            if n != 3:
                out[i] = value

    ids = np.resize([0, 3, 1 << 50, -(1 << 50), 5, 0, 20], 49)
    assert of_each_loop("split_recurrences", can_vectorise, careful, uniform(49), ids, uniform(49))[
        0
    ]
    check(careful, uniform(49), ids, uniform(49))


@pytest.mark.usefixtures("whether_or_not_it_pays")
def test_a_failing_lane_raises_after_exactly_the_writes_before_it(on_every_width):
    def roots(x, ids, out):
        for i in range(len(x)):
            value = math.sqrt(x[i])
            while value < 9:
                value = value * 2 + x[ids[i]] + 1
            out[i] = value

    compiled = ngjit.ngjit(roots)
    assert lanes(roots, uniform(50), integers(50, 50), uniform(50))[0] > 1
    for negative, beyond in [(21, 22), (22, 21), (0, 49), (49, 49), (None, None)]:
        x, ids = uniform(50), integers(50, 20) - 40
        if negative is not None:
            x[negative], ids[beyond] = -1e-3, 1 << 40
        ours, theirs = np.zeros(50), np.zeros(50)
        found, expected = outcome(compiled, (x, ids, ours)), outcome(roots, (x, ids, theirs))
        assert type(found[1]) is type(expected[1])
        assert_same(ours, theirs)


@pytest.mark.usefixtures("whether_or_not_it_pays")
def test_narrow_items_are_read_and_written_within_bounds():
    def digits(small, table, out):
        for i in range(33):
            value, turns = table[small[i]], 0
            while value < 50 and turns < 99:
                value, turns = value * value + 1.1, turns + 1
            out[i] = turns

    check(digits, integers(33, 100).astype("u1"), uniform(256), np.full(70, 7, "i1"))


def writes_then_fails(x, out):
    for i in range(40):
        out[i] = x[i]
        x[i] = math.sqrt(x[i])


def updates_then_fails(x, out):
    y = x * 2
    for i in range(40):
        y[i] -= 1
        out[i] = math.sqrt(y[i])


def ragged(x, out):
    for i in range(40):
        for j in range(i):
            out[i] += x[j]


def holds_a_kernel(x, out):
    for i in range(40):
        out[i] = (x * i).sum()


def depends(x, out):
    for i in range(1, 40):
        out[i] = np.exp(out[i - 1])


@pytest.mark.parametrize(
    "function", [writes_then_fails, updates_then_fails, ragged, holds_a_kernel, depends]
)
def test_what_lanes_cannot_run_is_refused(function):
    assert not of_each_loop(
        "promote_to_registers", can_vectorise, function, uniform(40), uniform(40)
    )[0]


def test_costly_terms_are_computed_in_vectors_and_added_in_order():
    def total_of(x, n):
        total = 0.0
        for i in range(1, n):
            root = x[i]
            while root < 3:
                root = math.sqrt(root) + root + 0.5
            total = total * 0.999 + root
        return total

    x = uniform(STRIP + 77)
    assert lanes(total_of, x, 50)[-2] > 1
    compiled = check(total_of, x, len(x))
    assert_same(compiled(x, 9), total_of(x, 9))
    x[STRIP + 3] = -1
    with pytest.raises(ValueError):
        compiled(x, len(x))


def test_work_does_not_run_ahead_if_its_failure_would_skip_what_shows():
    def writes(x, out):
        total = 0.0
        for i in range(40):
            total += math.log(x[i])
            out[i] = total

    def raises(x, out):
        total = 0.0
        for i in range(40):
            total += math.log(x[i])
            assert total > -9

    for function in (writes, raises):
        with after("raise_to_kernels", function, uniform(40), uniform(40)) as main:
            assert separable_parts(loops_of(main)[0]) is None
