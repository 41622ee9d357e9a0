"""Attributes, items and globals that a loop or a branch rebinds are carried like variables."""

import _thread
import dataclasses
import threading
import time

import numpy as np
import pytest
from oracle import assert_same, check

from ngjit import ngjit

X = np.array([3.0, -1.0, 0.0, 2.5, 4.0, -7.0])
PROBES = np.array([1, 4, 2, 0, 3])
HITS = 0


@dataclasses.dataclass
class Rod:
    old: np.ndarray
    new: np.ndarray
    steps: int = 0
    tally: dict = dataclasses.field(default_factory=lambda: {"hot": 0, "pair": [0.0, 1.0]})

    def run(self, steps, probes):
        for k in range(steps):
            self.new[1:-1] = 0.5 * (self.old[2:] + self.old[:-2])
            self.old, self.new = self.new, self.old
            self.steps += 1
            if self.old[probes[k]] > 0.3:
                self.tally["hot"] += 1
                pair = self.tally["pair"]
                pair[0], pair[1] = pair[1], pair[0] + pair[1]


@pytest.mark.parametrize("steps", [5, 10**9])
def test_a_method_s_loop_stays_a_loop_and_a_failure_keeps_its_changes(steps):
    check(Rod.run, Rod(X, X * 0), steps, PROBES, raises=IndexError if steps > 5 else None)


def test_swapped_attributes_are_the_caller_s_arrays():
    rod = Rod(first := X.copy(), second := X * 0)
    ngjit(Rod.run)(rod, 3, PROBES)
    assert rod.old is second and rod.new is first


def test_objects_that_the_function_makes():
    def run(x, steps):
        rod, sums = Rod(x * 2, x * 0), [0.0, 0.0]
        rod.run(steps, PROBES)
        for i in range(100_000):
            for k in range(2):
                sums[k] += x[(i + k) % 6]
        return rod, sums

    check(run, X, 4)


def test_a_fresh_array_in_an_attribute():
    def grow(rod, steps):
        for k in range(steps):
            rod.old = rod.old * 2 + 1
            rod.new[PROBES[k]] = rod.old[0]

    check(grow, Rod(X, X * 0), 4)
    check(grow, Rod(X, X * 0), 9, raises=IndexError)


def test_a_global_under_a_condition_on_data(monkeypatch):
    @ngjit
    def count(x):
        global HITS
        for item in x:
            if item > 0:
                HITS += 1

    monkeypatch.setitem(globals(), "HITS", 0)
    for x in (X, -X, X * 0):
        count(x)
    assert_same(HITS, 5)


def test_other_changes_unroll_the_loop():
    def collect(rod, n):
        rod.tally["pair"] = []
        for k in range(n):
            rod.tally["pair"].append(rod.old[k])

    def store(rod, n):
        rod.steps = []
        for k in range(n):
            rod.steps.append(k)

    for function in (collect, store):
        check(function, Rod(X, X), 3)


def test_a_slot_may_change_its_type_or_be_added():
    def mark(state, x):
        if x[0] > 0:
            state["best"] = x

    def add(state, x):
        if x[0] > 0:
            state["new"] = 1

    check(mark, {"best": None}, X)
    check(mark, {"best": None}, -X)
    check(add, {}, X)
    check(add, {}, -X)


def test_a_changed_list_is_never_merged_as_a_copy():
    def choose(x):
        first, second = [0.0], [1.0]
        if x[0] > 0:
            first[0], chosen = 5.0, first
        else:
            chosen = second
        first[0], second[0] = first[0] + 1, second[0] + 2
        return chosen[0]

    check(choose, X)
    check(choose, -X)


def test_ctrl_c_leaves_the_changes_made_so_far():
    @ngjit
    def spin(state, x, steps):
        for _ in range(steps):
            x[0] = x[0] * x[1] + 1
            state["steps"] += 1

    def interrupt_once_it_runs():
        while x[0] == 0:
            time.sleep(0.01)
        _thread.interrupt_main()

    state, x = {"steps": 0}, np.array([0.0, 1.0])
    spin(state, x, 0)
    with pytest.raises(KeyboardInterrupt):
        threading.Thread(target=interrupt_once_it_runs, daemon=True).start()
        spin(state, x, 10**15)
    assert state["steps"] == x[0] > 0
