"""Compile a program, run it, and hold it to NumPy."""

import collections
import contextlib
import functools
import itertools
import os
import re
import warnings
from unittest import mock

import numpy as np
from fuzz.playback import namespace_of, play
from fuzz.program import assigned_name, is_buffer
from fuzz.replay import Replay, UnspecifiedError
from fuzz.script import Script
from fuzz.tolerances import is_inexact, widened
from oracle import _axis_order

import ngjit

TOO_MANY_TYPES = re.compile(r"more than 8 (\w+ )?types")
THREADS = (3, 1)  # of one call and the next; an odd count splits work unevenly


class MismatchError(AssertionError):
    pass


class RefusedError(Exception):
    """ngjit refused the program where it may, and before it had any effect."""


def function_of(program):
    return namespace_of(program.source())["program"]


def check(program):
    decorate = ngjit.ngjit(cache=False, **program.options)
    with mock.patch.dict(os.environ, NGJIT_CPU=program.cpu):
        if isinstance(program, Script):
            compare_script(program, decorate)
        else:
            compiled = decorate(function_of(program))
            if program.options.get("dynamic"):
                _call_with_shorter_arrays(program, compiled)
            compare(program, compiled)


def _call_with_shorter_arrays(program, compiled):
    """The calls that are compared then run general code that was traced at other sizes."""
    inputs = _Call(program).inputs
    with contextlib.suppress(Exception), warnings.catch_warnings(action="ignore"):
        compiled(*(_shortened(inputs[name]) for name in program.parameters))


def _shortened(value):
    if not isinstance(value, np.ndarray) or not value.ndim:
        return value
    part = value[tuple(slice(n - n // 3 if n > 4 else n) for n in value.shape)]
    return part.copy("K") if value.flags.forc and value.flags.writeable else part


def compare_script(script, decorate):
    try:
        expected = play(script)
    except Exception as error:
        raise UnspecifiedError("the script itself fails") from error
    if any(isinstance(each.error, NameError) for each in expected):
        raise UnspecifiedError("a variable is never assigned")
    actual = play(script, lambda function: _on_threads(decorate(function), THREADS))
    with_wide_ints = functools.cache(lambda: play(script, notes_wide_ints=True))  # which is slow
    for number, (ours, theirs) in enumerate(zip(actual, expected, strict=True)):
        if isinstance(ours.error, ngjit.UnsupportedError):
            _judge_refusal(script, ours)
        overflows = isinstance(ours.error, OverflowError) and with_wide_ints()[number].has_wide_int
        if not overflows and not theirs.is_unspecified:
            _compare_outcomes(ours, theirs)


def _on_threads(function, counts):
    """The function, with each count of threads in turn."""
    counts = itertools.cycle(counts)

    def call(*arguments):
        threads_before = ngjit.get_num_threads()
        ngjit.set_num_threads(next(counts))
        try:
            return function(*arguments)
        finally:
            ngjit.set_num_threads(threads_before)

    return call


def _judge_refusal(script, outcome):
    is_allowed = script.may_refuse or TOO_MANY_TYPES.search(outcome.error.reason)
    if not is_allowed or script.options.get("fallback"):
        raise outcome.error
    _compare_values(outcome.after, outcome.before, f"the state after refusing {outcome.line}", True)
    raise RefusedError(outcome.error.reason)


def _compare_outcomes(actual, expected):
    line = expected.line
    if actual.error is not None and not isinstance(actual.error, _builtin_class(expected.error)):
        actual.error.add_note(f"In {line}, Python gives {expected.error or expected.value!r}")
        raise actual.error
    if expected.error is not None and actual.error is None:
        raise MismatchError(f"no exception of {line}: NumPy raises {expected.error!r}")
    _compare_values(actual.value, expected.value, line, True)
    _require_equal("aliasing", actual.aliases, expected.aliases, line)
    _compare_values(actual.after, expected.after, f"the state after {line}", True)


def compare(program, candidate):
    """The second call finds the scratch memory of the first, and must repeat its bits."""
    first, second = (_Call(program, candidate, threads) for threads in THREADS)
    with np.errstate(all="ignore"):
        expected = _expect(program, first)
        for call, label in ((first, ""), (second, "second call: ")):
            _compare_calls(program, call, expected, label)


class _Call:
    """Fresh arguments, and what a function made of them."""

    def __init__(self, program, function=None, threads=None):
        self.replay, self.error, self.returned = Replay(program.setup), None, {}
        self.inputs = {
            name: self.replay.variables[name] for name in map(assigned_name, program.setup)
        }
        if function is not None:
            self._call(program, function, threads)

    def _call(self, program, function, threads):
        function = _on_threads(function, [threads])
        try:
            with warnings.catch_warnings(action="ignore"):
                values = function(*(self.inputs[name] for name in program.parameters))
            self.returned = dict(zip([*program.results, *program.witnesses], values, strict=True))
        except Exception as error:
            self.error = error

    def place_of(self, array):
        """Where in the caller's memory an array lies, if it does."""
        for name, owner in self.inputs.items():
            if isinstance(owner, np.ndarray) and np.may_share_memory(array, owner):
                strides = [s for s, n in zip(array.strides, array.shape, strict=True) if n > 1]
                return name, array.ctypes.data - owner.ctypes.data, strides, array.flags.writeable
        return None


def _expect(program, actual):
    expected = _Call(program)
    replay = expected.replay
    for step in program.steps:
        try:
            tolerance = replay.run(step) if step.witness else replay.run_exact(step)
        except UnspecifiedError:
            raise
        except Exception as error:
            if isinstance(error, NameError) or program.witnesses:  # which are never returned
                raise UnspecifiedError(f"{step.code} raises {error!r}") from error
            expected.error = error
            return expected
        if step.witness:
            ours = np.copy(replay.evaluate(step.subject))
            if actual.error is None and tolerance is not None:
                seen = actual.returned[step.witness]
                _compare_forms(seen, ours, step.witness)
                _require_none(tolerance.violations(seen, ours), seen, ours, step.witness)
                replay.adopt(step, seen)
                ours = seen
            replay.variables[step.witness] = ours
    names = [*program.witnesses, *program.results]
    if any(name not in replay.variables for name in names):
        raise UnspecifiedError("a result is never assigned")
    expected.returned = {name: replay.variables[name] for name in names}
    return expected


def _compare_calls(program, actual, expected, label):
    if actual.error is not None and not isinstance(actual.error, _builtin_class(expected.error)):
        raise actual.error
    if expected.error is not None and actual.error is None:
        raise MismatchError(f"{label}no exception: NumPy raises {expected.error!r}")
    signed_zeros = not program.options.get("fastmath")
    for name, theirs in expected.returned.items():
        ours = actual.returned[name]
        _compare_values(ours, theirs, label + name, signed_zeros)
        if isinstance(theirs, np.ndarray) and not is_buffer(name):
            _require_equal("aliasing", actual.place_of(ours), expected.place_of(theirs), name)
    for name, theirs in expected.inputs.items():
        if isinstance(theirs, np.ndarray):
            _compare_values(actual.inputs[name], theirs, label + name, signed_zeros)


def _builtin_class(error):
    """NumPy's private subclasses, as of `TypeError`, are not promised."""
    if error is None:
        return ()
    return next(each for each in type(error).__mro__ if each.__module__ == "builtins")


def _compare_values(actual, expected, name, signed_zeros):
    _require_equal("type", _type_of(actual), _type_of(expected), name)
    if isinstance(expected, tuple | list | collections.deque):
        _require_equal("length", len(actual), len(expected), name)
        for pair in zip(actual, expected, strict=True):
            _compare_values(*pair, name, signed_zeros)
    elif isinstance(expected, np.ndarray | np.generic | float | complex):
        actual, expected = np.asarray(actual), np.asarray(expected)
        _compare_forms(actual, expected, name)
        _require_none(_differences(actual, expected, signed_zeros), actual, expected, name)
    else:
        _require_equal("value", actual, expected, name)


def _type_of(value):
    """`np.longlong` counts as `np.int64`, whose dtype it has."""
    return np.dtype(value.dtype.name).type if isinstance(value, np.integer) else type(value)


def _compare_forms(actual, expected, name):
    _require_equal("dtype", actual.dtype, expected.dtype, name)
    _require_equal("shape", actual.shape, expected.shape, name)
    _require_equal("memory order", _axis_order(actual), _axis_order(expected), name)


def _differences(actual, expected, signed_zeros):
    if not is_inexact(expected):
        return actual != expected
    differs = False
    for part in (np.real, np.imag):
        ours, theirs = part(widened(actual)), part(widened(expected))
        same = (ours == theirs) & ((np.signbit(ours) == np.signbit(theirs)) | (not signed_zeros))
        differs = differs | ~(same | (np.isnan(ours) & np.isnan(theirs)))
    return differs


def _require_equal(what, actual, expected, name):
    if actual != expected:
        raise MismatchError(f"{what} of {name}: {actual!r}, but NumPy has {expected!r}")


def _require_none(wrong, actual, expected, name):
    if np.any(wrong):
        at = tuple(map(int, np.argwhere(wrong)[0]))
        raise MismatchError(
            f"items of {name}: {np.count_nonzero(wrong)} of {expected.size} differ, the first at "
            f"{at}: {actual[at]!r}, but NumPy has {expected[at]!r}"
        )
