import traceback

import numpy as np
import pytest
from oracle import check

from ngjit import ngjit

X = np.array([3.0, -1.25, 0.0, 2.5], np.float32)


class NegativeError(Exception):
    def __init__(self, position, value):
        super().__init__(f"item {position} is {value:.1f}")
        self.position = position


def fail(x, how):
    for i in range(len(x)):
        if x[i] < 0:
            if how == 0:
                raise ValueError(f"x[{i}] = {x[i]:>8.3f} or {x[i]!r} in {x.shape}")
            if how == 1:
                raise KeyError("%d: %s" % (i, x[i]))  # noqa: UP031
            if how == 2:
                raise RuntimeError(f"{i} and {x[i] > 0}" + str(i))
            if how == 3:
                raise NegativeError(i, x[i])
            if how == 4:
                message = f"bad {i}"
                raise TypeError(message, i)
            if how == 5:
                raise StopIteration
            if how == 6:
                x[7] = 0
            if how == 7:
                x.sum(axis=3)
            assert how == 9, f"how is {how}"
        x[i] += 1


def test_messages_and_earlier_writes_are_python_s():
    compiled = ngjit(fail)
    for how in range(9):
        ours, theirs = X.copy(), X.copy()
        with pytest.raises(Exception) as expected:
            fail(theirs, how)
        with pytest.raises(expected.type) as actual:
            compiled(ours, how)
        # pytest adds lines of its own to the message of an `assert`.
        assert str(actual.value).splitlines()[:1] == str(expected.value).splitlines()[:1]
        assert vars(expected.value).items() <= vars(actual.value).items()
        np.testing.assert_array_equal(ours, theirs)
    compiled(X.copy(), 9)
    assert compiled.cache_info().currsize == 1


def test_a_raising_side_needs_no_merge():
    def validate(x):
        if x[0] > 0:
            kept = ["fine"]
        else:
            raise ValueError("not positive")
        return kept

    check(validate, X)
    check(validate, -X, raises=ValueError)
    assert "scf.if" not in ngjit(validate).lower(X).ir("traced")


def test_every_path_raises():
    def always(x):
        x[1] = 5
        if x[0] > 0:
            raise ValueError("positive")
        raise KeyError(f"{x[0]}")

    check(always, X, raises=ValueError)
    with pytest.raises(KeyError, match=r"-3\.0"):
        ngjit(always)(-X)


@pytest.mark.parametrize("n", [0, 1, 2, 5])
def test_only_later_iterations_raise(n):
    def drift(x, n):
        at = 0
        for _ in range(n):
            x[at] += 1
            at = 0.5

    check(drift, X, n, raises=IndexError if n > 1 else None)


def test_handlers_that_cannot_match_or_run_at_trace_time():
    def guarded(x, i):
        try:
            item = x[i]
        except KeyError:
            item = 0
        for k in range(3):
            try:
                x[k] = {}["missing"]
            except KeyError:
                x[k] = k
        return item

    check(guarded, X, 1)
    check(guarded, X, 9, raises=IndexError)


def test_arrays_causes_exits_and_the_line_come_through():
    def refuse(x, how):
        doubled = x * 2
        if x[how] > 2.75:
            raise ValueError(f"{doubled} and {x[0] * 1j}", doubled) from KeyError("why")
        if x[how] < 0:
            raise SystemExit(3)
        return x[how + 5]

    compiled = ngjit(refuse)
    for how, line in enumerate(["raise ValueError(f", "raise SystemExit", "return x[how + 5]"]):
        with pytest.raises(BaseException) as expected:
            refuse(X, how)
        with pytest.raises(expected.type) as actual:
            compiled(X, how)
        assert repr([actual.value, actual.value.__cause__]) == repr(
            [expected.value, expected.value.__cause__]
        )
        assert line in "".join(traceback.format_tb(actual.tb))


class Forgiving:
    def __enter__(self):
        return self

    def __exit__(self, *details):
        return True


def test_a_context_manager_neither_misses_a_failure_nor_swallows_the_tracer():
    def managed(x, i):
        with Forgiving():
            x[i] = 0

    def specialised(x, axis):
        with Forgiving():
            return x.sum(axis)

    check(managed, X, 9)
    check(specialised, X, 0)
