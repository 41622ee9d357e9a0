"""What a call returns or raises is built afresh each time, and aliases what NumPy's would."""

import collections
import dataclasses
import traceback

import numpy as np
import pytest
from oracle import assert_same, check

from ngjit import UnsupportedError, ngjit

X = np.arange(6.0)
Pair = collections.namedtuple("Pair", "low high")


@dataclasses.dataclass(slots=True)
class Report:
    values: np.ndarray
    note: str


def test_structures():
    def f(x, k):
        inner = {"a": [x + 1, None, "text"], 3: (k, k > 0, k * 1j, x[0] > 1, np.float32)}
        return Pair(x.min(), 2), inner, collections.OrderedDict(z=x[:0] + 1), np.zeros(())

    f = check(f, X, 2.5)
    assert f(X, 1.0)[1] is not f(X, 1.0)[1]


def test_instances():
    report = ngjit(lambda x: Report(x * 2, "doubled"))(X)
    assert type(report) is Report
    assert_same([report.values, report.note], [X * 2, "doubled"])


@pytest.mark.parametrize(
    "x", [np.arange(12.0).reshape(3, 4), np.arange(48.0).reshape(6, 8)[::-2, ::2]]
)
def test_arguments_and_their_views(x):
    def f(a, items):
        return a, items, a[...], a.T[1:], a[3:], np.broadcast_to(a[0], (2, 4))

    items = [x]
    results = ngjit(f)(x, items)
    assert_same(results, f(x, items))
    assert results[0] is x and results[1] is items and results[2] is not x
    for ours, theirs in zip(results[2:4], f(x, items)[2:4], strict=True):
        assert ours.__array_interface__ == theirs.__array_interface__
    assert [each.flags.writeable for each in results[3:]] == [True, True, False]


def test_results_that_share_memory():
    def f(x):
        y = x * 2
        tail = y[2:]
        return y, y, tail, tail, (x + 1)[::-2]

    y, same, tail, same_tail, _ = check(f, X)(X)
    assert y is same and tail is same_tail and tail.base is y and y.flags.owndata


def test_constant_results_are_fresh():
    f = ngjit(lambda: (np.array([1.0, 2.0]), np.hanning(3)))
    for each in f():
        each[:] = -1
    assert_same(f(), f.py_func())


def test_run_time_extents():
    f = ngjit(lambda x, n: (x[:n], x[n:] * 2))
    for n in (0, 2, 6):
        assert_same(f(X, n), f.py_func(X, n))
    assert f.cache_info().misses == 1
    assert np.shares_memory(f(X, 2)[0], X)


def test_a_buffer_that_control_flow_chose():
    def f(a, b):
        fresh = a + b
        if a[0] > 1:
            chosen = a
        elif a[0] > 0:
            chosen = fresh
        elif a[0] > -1:
            chosen = b[::1]
        else:
            chosen = a * 3
        return chosen, fresh

    f, b = ngjit(f), X.copy()
    arguments = [X + start for start in (2, 1, 0, -1)]
    results = [f(a, b) for a in arguments]
    assert_same(results, [f.py_func(a, b) for a in arguments])
    assert results[0][0] is arguments[0]
    assert results[1][0] is results[1][1]
    assert np.shares_memory(results[2][0], b)


def test_an_array_in_two_variables_is_returned_twice():
    def f(x):
        first = x * 2 if x[0] > 0 else x * 3
        second = first if x[1] > 0 else x * 4
        return first, second

    f = ngjit(f)
    for x in (X, -X):
        first, second = f(x)
        assert_same((first, second), f.py_func(x))
        assert (first is second) == (x[1] > 0)


class Failure(Exception):
    def __init__(self, code, *, detail):
        super().__init__(f"code {code}")
        self.detail = detail


def test_effects_before_an_exception_stay_made():
    @ngjit
    def f(a, log):
        a += 1
        log.append("before")
        raise Failure(3, detail="why")

    a, log, errors = X.copy(), [], []
    for _ in range(2):
        with pytest.raises(Failure, match="code 3") as caught:
            f(a, log)
        errors.append(caught.value)
        del log[1:]
    assert_same([a, log, errors[1].detail], [X + 2, ["before"], "why"])
    assert errors[0] is not errors[1]
    assert "raise Failure(3" in "".join(traceback.format_exception(errors[1]))


def test_numpy_errors_after_a_write():
    def f(a):
        a[0] = 9
        return a.sum(axis=3)

    check(f, X, raises=np.exceptions.AxisError)


def test_results_that_cannot_leave():
    def cyclic(x):
        items = [x + 1]
        items.append(items)
        return items

    for function, reason in [
        (lambda x: lambda: x, "function"),
        (lambda x: (each for each in (x, x)), "generator"),
        (cyclic, "contains itself"),
    ]:
        with pytest.raises(UnsupportedError, match=reason):
            ngjit(function)(X)


def test_views_have_their_argument_s_flags_and_base():
    frozen, tail = X.copy(), ngjit(lambda a: a[1:])
    frozen.flags.writeable = False
    assert [tail(each).flags.writeable for each in (frozen, X, frozen)] == [False, True, False]
    assert tail(X[::2]).base is X


def test_text_is_real_or_refused():
    check(lambda x, k: (f"{k!r} {k:.2f} {x.shape}", str([k])), X, 1.5)
    for function in (str, lambda x: repr(x[0]), lambda x: f"{x}"):
        with pytest.raises(UnsupportedError, match="text"):
            ngjit(lambda x, show: show(x))(X, function)


def test_a_value_that_escapes_its_trace():
    def fail(x):
        doubled = x * 2
        return eval("doubled") + doubled

    with pytest.raises(UnsupportedError) as caught:
        ngjit(fail)(X)
    frames = [frame for frame, _ in traceback.walk_tb(caught.tb)]
    escaped = frames[-1].f_locals["doubled"]  # as a debugger would find it
    assert "traced" in repr(escaped)
    for use in (np.asarray, np.sum, lambda a: a + 1, lambda a: a[0], ngjit(lambda a: a + 1)):
        with pytest.raises(UnsupportedError, match="outside that trace"):
            use(escaped)


def test_a_view_of_a_result_in_neither_c_nor_fortran_order():
    def f(x):
        y = x + 1
        return y, y[1:], y[:0]

    permuted = np.arange(60.0).reshape(3, 4, 5).transpose(1, 2, 0)
    whole, part, _ = check(f, permuted)(permuted)
    assert part.base is whole
