"""A Numba function that compiled code calls means what it means when Python calls it."""

import numba
import numpy as np
import pytest
from oracle import check

from ngjit import UnsupportedError, ngjit

BYTES = np.array([200, 100, 250, 7], np.uint8)
X = np.linspace(1.0, 2.0, 6)


def middle(a, b):
    return (a + b) // 2


def test_small_integers_are_widened():
    helper = numba.njit(middle)
    assert check(lambda p: helper(p[0], p[1]), BYTES)(BYTES) == 150
    check(lambda p, given: given(p[0], b=p[1]), BYTES, helper)
    check(lambda p: helper(p, p[::-1]), BYTES)
    check(helper, BYTES[0], BYTES[1])


def test_a_signature_converts_arguments_and_results():
    third = numba.njit("float32(float32)")(lambda v: v / 3)
    low_byte = numba.njit("uint8(int64)")(lambda n: n)
    check(lambda x, n: (third(x[1]), third(n), low_byte(n), low_byte(x[5])), X, 1001)
    check(lambda x: third(x), X, raises=TypeError)


def test_locals_and_frozen_globals():
    factor = 3

    @numba.njit(locals={"total": numba.uint8})
    def wrapped_total(p, start=0):
        total = start
        for v in p:
            total += v * factor
        return total, total > 5, 1j * total

    compiled = check(lambda p: wrapped_total(p[::2]), BYTES)
    before, factor = compiled(BYTES), 4
    assert compiled(BYTES) == before
    wrapped_total.recompile()
    assert compiled(BYTES) == wrapped_total(BYTES[::2]) != before


def test_error_models_and_exceptions():
    strict = numba.njit(lambda a, b: a / b)
    lenient = numba.njit(error_model="numpy")(lambda a, b: a / b)
    check(lambda x: strict(x[0], x[0] - 1), X, raises=ZeroDivisionError)
    check(lambda a, b: lenient(a, b), 1.0, 0.0)

    @numba.njit
    def positive(v):
        if v <= 0:
            raise ValueError("not positive", v)
        return v

    with pytest.raises(ValueError, match=r"not positive', -1\.0"):
        ngjit(lambda x: positive(-x[0]))(X)


def test_writes_are_seen_and_nothing_is_tried_out():
    @numba.njit
    def bump(counts, rows):
        counts[0] += 1
        rows[0, -1] += rows.sum()

    def function(counts, x):
        rows = x.reshape(2, 3) * 2
        before = rows + 1
        for i in range(3):
            bump(counts, rows.T[i:])
        return before, rows + 1

    check(function, np.zeros(1, int), X)


def test_array_results():
    @numba.njit
    def pieces(x, n):
        x += 1
        return x, x[1:n], np.outer(x[:n], x).T, None

    def function(x, n):
        same, view, new, nothing = pieces(x, n)
        view[:] = 0
        return same is x, view.sum(), new + 1, nothing

    check(function, X, 4)


@pytest.mark.parametrize("body", [lambda x: x[::2], lambda x: [x[0]]])
def test_a_result_that_cannot_be_carried_is_refused_before_the_run(body):
    helper = numba.njit(body)
    with pytest.raises(UnsupportedError, match="Numba function"):
        ngjit(lambda x: helper(x)).lower(X)
    assert list(ngjit(helper)(X)) == list(helper(X))


def test_only_plain_float_arithmetic_is_inlined():
    def blend(a, b):
        return (2 * a - b) / 3 + a * 0.5

    def host_calls(helper, x):
        return len(check(lambda x: helper(x[0], x[1]), x).explain(x).host_calls)

    assert host_calls(numba.njit(blend), X) == 0
    assert host_calls(numba.njit(blend), X.astype("f4")) == 1
    assert host_calls(numba.njit(fastmath=True)(blend), X) == 1
    assert host_calls(numba.njit("f4(f8, f8)")(blend), X) == 1


@pytest.mark.parametrize("signatures", [[], ["int64(uint8, uint8)", "float64(float64, float64)"]])
def test_vectorize(signatures):
    helper = numba.vectorize(signatures)(middle)

    def function(p, x):
        out = np.zeros(6)
        helper(x, 3.0, out=out)
        return helper(p[:, None], p), helper(p[0], p[1]), helper(x[0], 2.0), helper(p, 3), out

    check(function, BYTES, X)
    check(lambda p, x: helper(p, x), BYTES, X, raises=ValueError)


def test_guvectorize():
    def running(p, start, out):
        for i in range(len(p)):
            start += p[i]
            out[i] = start

    typed = numba.guvectorize(["(uint8[:], int64, int64[:])"], "(n),()->(n)")(running)
    dynamic = numba.guvectorize("(n),()->(n)")(running)
    check(lambda p: (typed(p, 5), typed(p.reshape(2, 2), np.arange(2))), BYTES)
    check(lambda p: dynamic(p, 5, np.zeros(4)), BYTES)


def test_a_cfunc_runs_as_python_when_python_calls_it():
    helper = numba.cfunc("int64(uint8, uint8)")(middle)
    check(lambda p: helper(p[1], p[3]), BYTES)
