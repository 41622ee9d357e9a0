"""Nothing that is read from outside goes stale, and no write to the outside is dropped."""

import collections
import contextvars
import copy
import dataclasses
import functools
import os
import queue
import sys
import types
import weakref

import numpy as np
import pytest
from oracle import assert_same, check

from ngjit import UnsupportedError, ngjit

X = np.arange(5.0)
RATE = 0.5
PARAMS = {"rate": 2.0, "labels": np.array(["never", "read"])}
TABLE = np.ones(5)
LOG = []
CALLS = 0
config = types.ModuleType("ngjit_test_config")
config.rate = 3.0


class Settings:
    shift = 1.0


def helper(x, bias=1.0):
    return x + bias


def agrees(compiled, *args):
    assert_same(compiled(*args), compiled.py_func(*args))


def test_every_kind_of_outside_read_stays_fresh(monkeypatch):
    captured, options = 1.0, types.SimpleNamespace(gain=1.0)

    def f(x):
        from ngjit_test_config import rate

        scale = RATE + PARAMS["rate"] + config.rate * rate + Settings.shift + options.gain
        return helper(x) * TABLE + abs(scale + captured)

    monkeypatch.setitem(sys.modules, config.__name__, config)
    monkeypatch.setitem(globals(), "TABLE", np.ones(5))
    f = ngjit(f)
    agrees(f, X)
    TABLE[2] = 7.0
    agrees(f, X)
    assert f.cache_info().misses == 1
    captured = 4.0
    agrees(f, X)
    for change in (
        lambda: monkeypatch.setitem(globals(), "RATE", 0.25),
        lambda: monkeypatch.setitem(PARAMS, "rate", 8.0),
        lambda: monkeypatch.setattr(config, "rate", 9.0),
        lambda: monkeypatch.setattr(Settings, "shift", 5.0),
        lambda: monkeypatch.setattr(options, "gain", 6.0),
        lambda: monkeypatch.setattr(helper, "__defaults__", (2.0,)),
        lambda: monkeypatch.setattr(helper, "__code__", (lambda x, bias: x - bias).__code__),
        lambda: monkeypatch.setitem(globals(), "helper", lambda x: x * x),
        lambda: monkeypatch.setitem(globals(), "abs", lambda v: -v),
    ):
        before = f.py_func(X)
        change()
        assert not np.array_equal(f.py_func(X), before)
        agrees(f, X)


def test_a_global_that_keeps_changing_becomes_a_run_time_value(monkeypatch):
    f = ngjit(lambda x: x * RATE)
    for rate in (0.1, 0.2, 0.3, 0.4):
        monkeypatch.setitem(globals(), "RATE", rate)
        agrees(f, X)
    assert f.cache_info().misses == 2


def test_writes_happen_once_per_call_despite_retracing(monkeypatch):
    monkeypatch.setitem(globals(), "LOG", [])
    monkeypatch.setitem(globals(), "CALLS", 0)
    last = None

    @ngjit
    def f(x, axis):
        global CALLS
        nonlocal last
        CALLS += 1
        LOG.append(x[0] + CALLS)
        last = x + CALLS
        return x.sum(axis)

    for _ in range(4):
        f(X, 0)
    assert_same([CALLS, LOG, last], [4, list(np.arange(1.0, 5.0)), X + 4])
    assert f.cache_info().misses == 2


class Optimiser:
    decay = 0.5

    def __init__(self):
        self.steps, self.velocity, self.history = 0, np.zeros(5), []
        self.__hidden = 1.0

    @property
    def speed(self):
        return self.velocity * self.__hidden

    @speed.setter
    def speed(self, value):
        self.velocity = value

    def step(self, gradient):
        self.steps += 1
        self.speed = self.decay * self.speed + gradient
        self.history.append(self.velocity.max())
        return self.velocity


class Doubling(Optimiser):
    def step(self, gradient):
        return super().step(gradient * 2)


def test_changes_to_self():
    ours, theirs, step = Doubling(), Doubling(), ngjit(Doubling.step)
    for _ in range(4):
        result = step(ours, X)
        assert_same([result, vars(ours)], [theirs.step(X), vars(theirs)])
        assert result is ours.velocity
    assert step.cache_info().misses == 2


def test_changes_to_containers():
    def f(state, items, seen, counts):
        state["x"] = state["x"] + 1
        state.pop("old", None)
        items.reverse()
        items[0] = items[0] * 2
        seen.add("f")
        counts["f"] += 1
        return sorted(seen), dict(counts)

    check(f, {"old": 1, "x": X}, [X, 2.0], {"g"}, collections.defaultdict(int))


def test_one_object_under_two_names():
    def f(first, second):
        first["x"] = first["x"] + 1
        return second["x"]

    f = ngjit(f)
    assert f({"x": 1.0}, {"x": 5.0}) == 5.0
    shared = {"x": 1.0}
    assert f(shared, shared) == 2.0
    assert f({"x": 1.0}, {"x": 5.0}) == 5.0


def test_a_write_in_a_loop_happens_at_every_iteration():
    def f(x, state):
        for _ in range(3):
            state.total = state.total + x[1]

    state = types.SimpleNamespace(total=0.0)
    ngjit(f)(X, state)
    assert state.total == 3.0


def test_attributes_that_come_and_go():
    def f(x, cache):
        if not hasattr(cache, "doubled"):
            cache.doubled = x * 2
            return cache.doubled
        kept = cache.doubled
        del cache.doubled
        return kept + 1

    f, cache = ngjit(f), types.SimpleNamespace()
    assert_same([f(X, cache) for _ in range(3)], [X * 2, X * 2 + 1, X * 2])


@dataclasses.dataclass(frozen=True)
class Frozen:
    x: np.ndarray
    k: float = 1.0


def test_copies_of_outside_objects():
    def f(frozen):
        duplicate = copy.deepcopy(frozen)
        duplicate.x[0] = 9
        return dataclasses.replace(frozen, k=frozen.k * 2), duplicate, dict(vars(frozen))

    f = check(f, Frozen(X))
    agrees(f, Frozen(X + 1, 3.0))


def test_a_frozen_dataclass_stays_frozen():
    def f(frozen):
        frozen.k = 2.0

    check(f, Frozen(X), raises=dataclasses.FrozenInstanceError)


def test_state_that_cannot_be_followed_is_refused():
    jobs = queue.Queue()
    for function, reason in [
        (lambda x: jobs.put(1), "Queue.put"),
        (lambda x: globals()["RATE"] * x, "globals"),
        (lambda x: np.seterr(all="ignore"), "seterr"),
        (lambda x: setattr(x, "shape", (5, 1)), "shape"),
    ]:
        with pytest.raises(UnsupportedError, match=reason):
            ngjit(function)(X)
    assert jobs.empty()


def test_look_ups_are_repeated_at_each_call(monkeypatch):
    @functools.cache
    def kernel(n):
        return np.ones(n) * RATE

    variable, settings = contextvars.ContextVar("gain", default=1.0), Optimiser()
    reference = weakref.ref(settings)

    def f(x):
        gain = variable.get() + reference().steps + float(os.getenv("NGJIT_TEST_GAIN", "0"))
        return x * kernel(len(x)) + gain

    f = ngjit(f)
    for change in (
        lambda: None,
        lambda: kernel(5).fill(3),
        kernel.cache_clear,
        lambda: variable.set(2.0),
        lambda: setattr(settings, "steps", 4),
        lambda: monkeypatch.setenv("NGJIT_TEST_GAIN", "7"),
    ):
        change()
        agrees(f, X)


def test_changes_before_a_run_time_exception_stay_made():
    def f(state, x, i):
        state["calls"] += 1
        state["log"].append(x * 2)
        first = x[i]
        state["view"], state["first"] = x[1:], first
        state["log"][-1][0] = first
        np.linalg.inv(np.diag(x[:2]) * i)
        state["calls"] += 100

    for i, error in [(9, IndexError), (0, np.linalg.LinAlgError), (1, None)]:
        check(f, {"calls": 0, "log": []}, X + 1, i, raises=error)


class Options(dict):
    __getattr__, __setattr__ = dict.__getitem__, dict.__setitem__


def test_a_dict_whose_keys_are_attributes():
    @ngjit
    def f(options, x):
        options.calls += 1
        return x * options.rate

    options = Options(calls=0, rate=2.0)
    assert_same(
        [f(options, X), f(options, X), dict(options)], [X * 2, X * 2, {"calls": 2, "rate": 2.0}]
    )


def test_what_a_module_serves_through_getattr_stays_fresh():
    served, settings = types.SimpleNamespace(rate=1.0), types.ModuleType("settings")
    settings.__getattr__ = functools.partial(getattr, served)
    f = ngjit(lambda x: x * settings.rate)
    for served.rate in (1.0, 2.0):
        agrees(f, X)
