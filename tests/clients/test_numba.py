"""A Numba function that compiled code calls means what it means when Python calls it."""

import itertools
import math

import numba
import numpy as np
import pytest
from export.building import check_exports
from oracle import assert_same, check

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


def host_calls(function, *args):
    return len(check(function, *args).explain(*args).host_calls)


first_row = numba.njit(fastmath=True)(lambda m: m[0])


@pytest.mark.parametrize(
    "body", [lambda m: m[::2], lambda m: m[1], lambda m: [m[0, 0]], lambda m: first_row(m)]
)
def test_a_result_that_cannot_be_carried_is_refused_before_the_run(body):
    helper = numba.njit(fastmath=True)(body)
    for function in (lambda m: helper(m), helper):
        with pytest.raises(UnsupportedError, match="Numba function"):
            ngjit(function).lower(X.reshape(2, 3))


@pytest.mark.parametrize("dtype", ["u1", "f4", "f8"])
def test_views_and_lists_come_back_from_an_inlined_function(dtype):
    helper = numba.njit(lambda m: (m[:, ::2], m.T, m[1], [m[0, 0] + m[1, 1], m[0, 1] + m[0, 1]]))

    def function(m):
        stepped, transposed, row, numbers = helper(m)
        stepped += 1
        row[0] = transposed[2, 0]
        return stepped, transposed, row, numbers

    assert host_calls(function, (X.reshape(2, 3) * 120).astype(dtype)) == 0


@pytest.mark.filterwarnings("ignore::numba.NumbaPendingDeprecationWarning")
def test_lists_as_arguments():
    def total(values):
        result = 0
        for v in values:
            result += v
        return result

    def extend(values):
        values.append(values[0] * 2)

    def function(x, helper):
        values = [x[0], x[1]]
        return helper(values), values

    assert host_calls(function, X, numba.njit(total)) == 0
    assert host_calls(function, X, numba.njit(extend)) == 0
    assert host_calls(function, X, numba.njit(fastmath=True)(total)) == 1
    with pytest.raises(UnsupportedError, match="may change"):
        ngjit(function).lower(X, numba.njit(fastmath=True)(extend))


@pytest.mark.parametrize("dtypes", ["u1 u1", "i1 u4", "i8 i8", "i8 u8", "f4 f4", "f4 i8", "? ?"])
def test_inlined_operators_are_numbas(dtypes):
    helper = numba.njit(
        lambda a, b: (a + b, (a - b) * 1.0, a * b * 3, -(b * 1.0), a / b, a // b, a % b, a < 1.5)
    )
    left, right = (
        np.array([100, 0, -7, -(2**63), 2**63 - 1, -1]).astype(each) for each in dtypes.split()
    )
    compiled = ngjit(lambda a, b: helper(a, b))
    assert not compiled.explain(left[0], right[0]).host_calls
    for a, b in itertools.product(left, right):
        if b:
            assert repr(compiled(a, b)) == repr(helper(a, b))
        else:
            with pytest.raises(ZeroDivisionError):
                compiled(a, b)


def test_an_inlined_function_keeps_its_frozen_globals_and_its_domains():
    scale = 2.0

    @numba.njit
    def root(v):
        return math.sqrt(v * scale)

    @numba.njit
    def hashed(x):
        state = 1
        for i in range(len(x)):
            state = state * 6364136223846793005 + i
        return state, root(x[0]), root(-x[0]), max(x[1], 0.5)

    compiled = check(lambda x: hashed(x), X)
    assert not compiled.explain(X).host_calls
    scale = 3.0
    assert repr(compiled(X)) == repr(hashed(X))
    check(lambda x: root(x[0]), X)


def test_what_may_differ_is_not_inlined():
    def blend(a, b):
        return (2 * a - b) / 3 + a * 0.5

    def smear(a, b):
        a += b

    def scaled(counts, flag):
        scale = 1
        if flag:
            scale = 0.5
        return counts * scale

    def shift(x):
        x[1:] = x[:-1]

    def function(x, helper):
        return helper(x[0], x[1])

    assert host_calls(function, BYTES, numba.njit(lambda a, b: -a)) == 1
    assert host_calls(lambda n, helper: helper(n, False), np.arange(3), numba.njit(scaled))
    check(lambda x, helper: helper(x), X, numba.njit(shift))
    assert host_calls(function, X.astype("f4"), numba.njit(blend)) == 0
    assert host_calls(function, X, numba.njit(fastmath=True)(blend)) == 1
    assert host_calls(function, X, numba.njit("f4(f8, f8)")(blend)) == 1
    assert host_calls(lambda x, helper: helper(x[1:], x[:-1]), X, numba.njit(smear)) == 1


def test_an_export_has_numbas_meaning(tmp_path):
    @numba.njit
    def mean(p):
        total = 0
        for v in p:
            total += v
        return total / len(p)

    check_exports(tmp_path, lambda p: p * mean(p), (BYTES,))
    check_exports(tmp_path, mean, (BYTES,))
    with pytest.raises(UnsupportedError, match="host call"):
        ngjit(numba.njit("u1(u1, u1)")(lambda a, b: a / b)).lower(*BYTES[:2]).export_c(
            tmp_path / "f.c"
        )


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


def test_numbas_names_work_in_a_decorated_function():
    def f(x):
        partial = np.zeros(numba.get_num_threads(), dtype=numba.float32)
        partial[numba.get_thread_id()] = numba.int32(x[1]) + numba.float64(2)
        return partial, x.astype(numba.types.int16), np.ones(1, numba.boolean)

    x, compiled = np.array([0.5, 1.5]), ngjit(f)
    partial = np.zeros(numba.get_num_threads(), "f4")
    partial[0] = 3
    assert_same(compiled(x), (partial, x.astype("i2"), np.ones(1, bool)))
    assert not compiled.explain(x).host_calls


def test_typed_containers_get_a_message_that_says_what_to_write():
    from numba.typed import Dict, List

    for function, remedy in [
        (lambda items: List(), r"Write \[\]"),
        (lambda items: Dict.empty(numba.int64, numba.float64[:]), "Write {}"),
        (lambda items: len(items), r"list\(...\)"),
    ]:
        with pytest.raises(UnsupportedError, match=remedy):
            ngjit(function)(List())
