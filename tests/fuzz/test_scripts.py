"""The comparison of scripts catches planted faults, and passes what the promise allows."""

import dataclasses
import itertools
from random import Random

import numpy as np
import pytest
from fuzz.generator import programs
from fuzz.judge import MismatchError, RefusedError, compare_script
from fuzz.outside_state import THINGS, outside_state
from fuzz.playback import play
from fuzz.reduction import reduced
from fuzz.script import Script

from ngjit import UnsupportedError

CLAMP = Script(
    "def program(x):\n    x[1] += 1\n    return min(x[0], 100), x\n",
    ("program(np.array([7, 0], 'u1'))", "program(np.array([200, 0], 'u1'))"),
)
WINDOW = Script(
    "window = [1.0]\ndef program():\n    window.append(2.0)\n    return window[0]\n",
    ("program()", "window[0] = 3.0", "program()"),
    watched=("window",),
)


def spoiling(change):
    return lambda function: lambda *arguments: change(function, *arguments)


def raising(error, has_run=False):
    def fail(function, *arguments):
        if has_run:
            function(*arguments)
        raise error

    return spoiling(fail)


@pytest.mark.parametrize(
    ("script", "change", "complaint"),
    [
        (CLAMP, lambda f, x: (np.uint8(f(x)[0]), x), "type of program"),
        (CLAMP, lambda f, x: (f(x)[0] + 1, x), "items of program"),
        (CLAMP, lambda f, x: (f(x)[0], x.copy()), "aliasing"),
        (CLAMP, lambda f, x: (f(x), x.fill(0))[0], "items"),
        (WINDOW, lambda f: min(f(), 1.0), "items of program"),
        (WINDOW, lambda f: 1.0, "length of the state"),
        (Script("def program():\n    1 / 0\n", ("program()",)), lambda f: None, "no exception"),
    ],
)
def test_a_planted_fault_is_caught(script, change, complaint):
    with pytest.raises(MismatchError, match=complaint):
        compare_script(script, spoiling(change))


def test_only_an_int_of_more_than_64_bits_may_overflow():
    module = "def program(k):\n    k *= 4\n    return k > 0\n"
    compare_script(Script(module, ("program(2**61)",)), raising(OverflowError()))
    with pytest.raises(OverflowError):
        compare_script(Script(module, ("program(2**60)",)), raising(OverflowError()))


def test_a_refusal_needs_leave_and_comes_before_any_effect():
    refusal, allowed = UnsupportedError("No."), dataclasses.replace(WINDOW, may_refuse=True)
    with pytest.raises(RefusedError):
        compare_script(allowed, raising(refusal))
    with pytest.raises(MismatchError, match="after refusing"):
        compare_script(allowed, raising(refusal, has_run=True))
    for script in (WINDOW, dataclasses.replace(allowed, options={"fallback": True})):
        with pytest.raises(UnsupportedError):
            compare_script(script, raising(refusal))


def test_python_agrees_with_itself():
    for _, script in itertools.islice(programs(1, ["types", "lists", "state"]), 60):
        compare_script(script, lambda function: function)


@pytest.mark.parametrize("name", THINGS)
def test_python_accepts_each_outside_thing(name):
    for seed in range(5):
        assert not any(each.error for each in play(outside_state(Random(seed), [name])))


def test_a_failure_is_reduced_to_a_script_that_runs():
    def gives_an_int(script):
        return "def" in script.module and any(type(each.value) is int for each in play(script))

    small = reduced(
        dataclasses.replace(CLAMP, module=CLAMP.module.replace(", x\n", "\n")), gives_an_int
    )
    assert (small.module, len(small.lines)) == ("def program(x):\n    return 100\n", 1)
    exec(small.reproducer(), {})
