"""The comparison catches planted faults, and passes what the promise allows."""

import itertools

import numpy as np
import pytest
from fuzz.generator import programs
from fuzz.judge import MismatchError, compare, function_of
from fuzz.program import Program, Step
from fuzz.reduction import reduced
from fuzz.replay import UnspecifiedError

from ngjit import UnsupportedError

PROGRAM = Program(
    setup=(
        "buffer1 = numbers(60, 'f4', 'smooth', 0)",
        "x = view(buffer1, 5, (4, 6), (6, 1))",
        "y = numbers(6, 'f4', 'whole', 0)",
    ),
    steps=(
        Step("e = np.exp(x)", tolerance="rounded(np.exp(x))", subject="e", witness="seen"),
        Step("f = np.floor(e * 2**20) * -0.0 + e", subject="f"),
        Step("s = y.sum()", tolerance="summed(lambda each: each(y).sum())", subject="s"),
        Step("z = y * 0.0", subject="z"),
        Step("t = x[1:]", subject="t"),
    ),
    results=("f", "s", "z", "t"),
)


def imitation(exp_ulps=0, spoil=lambda x, results: None):
    def candidate(x, y):
        e = (np.exp(x).view("i4") + exp_ulps).view("f4")
        results = [e.copy(), y.sum(), y * 0.0, x[1:], e]
        spoil(x, results)
        return results

    return candidate


def replacing(position, change):
    return imitation(
        spoil=lambda x, results: results.__setitem__(position, change(results[position]))
    )


def write_past_the_end(x, results):
    np.lib.stride_tricks.as_strided(x, (5, 6))[4, 0] = 0


def test_an_inexact_result_may_differ_and_later_steps_follow_it():
    compare(PROGRAM, imitation(exp_ulps=3))


@pytest.mark.parametrize(
    ("candidate", "complaint"),
    [
        (imitation(exp_ulps=16), "items of seen"),
        (replacing(0, lambda f: np.nextafter(f, 0)), "items of f"),
        (replacing(0, np.asfortranarray), "memory order of f"),
        (replacing(0, lambda f: f.astype(float)), "dtype of f"),
        (replacing(1, lambda s: np.nextafter(s, 99)), "items of s"),
        (replacing(1, np.asarray), "type of s"),
        (replacing(2, abs), "items of z"),
        (replacing(3, np.copy), "aliasing of t"),
        (imitation(spoil=write_past_the_end), "items of buffer1"),
    ],
)
def test_a_planted_fault_is_caught(candidate, complaint):
    with pytest.raises(MismatchError, match=complaint):
        compare(PROGRAM, candidate)


def test_a_refusal_is_a_failure():
    def refuse(x, y):
        raise UnsupportedError("No.")

    with pytest.raises(UnsupportedError):
        compare(PROGRAM, refuse)


def test_a_missing_exception_is_caught():
    program = Program(("x = np.ones(3)",), (Step("v = x[3]", subject="v"),), ("v",))
    with pytest.raises(MismatchError, match="IndexError"):
        compare(program, lambda x: [x[2]])


def test_an_undefined_cast_is_not_compared():
    step = Step("v = x.astype(int)", requires="castable(x, int)", subject="v")
    with pytest.raises(UnspecifiedError):
        compare(Program(("x = np.full(3, np.inf)",), (step,), ("v",)), lambda x: [x])


def test_numpy_agrees_with_itself():
    for _, program in itertools.islice(programs(1, ["arrays"]), 30):
        compare(program, function_of(program))


def test_a_failure_is_reduced_to_a_script_that_runs():
    small = reduced(PROGRAM, lambda program: "np.floor" in program.source())
    assert [step.code for step in small.steps] == [PROGRAM.steps[1].code]
    assert small.parameters == ["e"]
    exec(small.reproducer(), {})
