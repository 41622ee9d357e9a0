"""Random programs of loops, branches and jumps agree with plain Python.

`make fuzz-loops` runs many more; LOOP_PROGRAMS is how many, and FIRST_LOOP_PROGRAM the first seed.
"""

import linecache
import os
import random

import numpy as np
import pytest
from oracle import assert_same, outcome

from ngjit import ngjit

SIZE = 7
INTEGERS, FLOATS, VECTORS = ("m", "n", "o['k']"), ("s", "t", "o['r'][0]"), ("u", "v", "x", "o['w']")
RESULT = "m, n, s, t, u + 0, v + 0"


class Writer:
    """Each variable keeps one type, so that the results can be compared exactly."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.counters = []
        self.names = 0

    def pick(self, *choices):
        choice = self.random.choice(choices)
        return choice() if callable(choice) else choice

    def integer(self):
        return self.pick(
            *INTEGERS,
            *self.counters * 2,
            lambda: str(self.random.randint(-2, 5)),
            lambda: f"({self.integer()} {self.pick('+', '-', '*')} {self.integer()}) % 9",
            lambda: f"int(ids[{self.index()}])",
            lambda: f"(3, 0, 6, 1, 2, 5, 4)[ids[{self.index()}]]",
        )

    def index(self):
        inner = self.counters[-1] if self.counters else "2"
        if self.random.random() < 0.03:
            return self.integer()  # perhaps out of range
        return self.pick(inner, inner, f"{inner} - 1", "0", lambda: f"({self.integer()}) % {SIZE}")

    def real(self):
        return self.pick(
            *FLOATS,
            lambda: f"{self.pick(*VECTORS)}[{self.index()}]",
            lambda: f"{self.pick(*VECTORS)}[{self.index()}]",
            lambda: f"a[{self.index()}, {self.index()}]",
            lambda: f"({self.real()} {self.pick('+', '-', '* 0.25 *')} {self.real()})",
            lambda: f"({self.real()} if {self.condition()} else {self.real()})",
        )

    def condition(self):
        return self.pick(
            lambda: f"{self.real()} > {self.pick('0', '0.5', self.real)}",
            lambda: f"{self.integer()} {self.pick('<', '==', '!=')} {self.integer()}",
            lambda: f"0 < {self.integer()} <= {self.integer()}",
            lambda: f"({self.integer()}) % 2",
            lambda: f"{self.integer()} in (1, {self.integer()})",
            lambda: f"({self.integer()}, {self.real()}) < ({self.integer()}, 0.0)",
            lambda: f"(not {self.condition()})",
            lambda: f"({self.condition()} {self.pick('and', 'or')} {self.condition()})",
        )

    def vector(self):
        return self.pick(*VECTORS, *VECTORS, "x[::-1]", lambda: f"a[{self.index()}]")

    def assignment(self):
        target, cut = self.pick(*VECTORS), f"({self.integer()}) % {SIZE}"
        return self.pick(
            lambda: f"{self.pick(*INTEGERS)} = {self.integer()}",
            lambda: f"{self.pick(*INTEGERS)} += 1",
            lambda: f"{self.pick(*FLOATS)} {self.pick('=', '+=')} {self.real()}",
            lambda: f"{target}[{self.index()}] {self.pick('=', '-=')} {self.real()}",
            lambda: f"a[{self.index()}, {self.index()}] = {self.real()}",
            lambda: f"{target} += 0.5 * {self.vector()}",
            lambda: f"{self.pick('u', 'v')} = {self.vector()} - {self.real()} * {self.vector()}",
            lambda: f"{target}[{cut}:] = {self.vector()}[{cut}:] + 1",
            lambda: f"{target}[1:] = {self.vector()}[:-1]",
            lambda: f"{self.pick('u', 'v')} = {self.vector()}",
            self.pick(
                "u, v = v, u", "s, t = t, s", "m, n = n, m", "o['w'], o['z'] = o['z'], o['w']"
            ),
        )

    def jump(self):
        in_loop = ("break", "continue") * 3 if self.counters else ()
        return self.pick(*in_loop, f"return {RESULT}", "raise ValueError(f'{m} {s}')")

    def branch(self, depth):
        lines = [f"if {self.condition()}:", *self.block(depth, may_jump=True)]
        if self.random.random() < 0.5:
            lines += ["else:", *self.block(depth, may_jump=True)]
        return lines

    def loop(self, depth):
        self.names += 1
        i, bound = f"i{self.names}", f"({self.integer()}) % {SIZE}"
        header = self.pick(
            [f"for {i} in range({SIZE}):"],
            [f"for {i} in range({SIZE}):"],
            [f"for {i} in range({bound}):"],
            [f"for {i} in range({bound}, {SIZE}, {self.pick('1', '2', 'm % 3 + 1')}):"],
            [f"for {i} in range({SIZE - 1}, {bound}, -1):"],
            [f"for {i}, t in enumerate({self.vector()}):"],
            [f"{i} = -1", f"while {i} < 4 and {self.condition()}:", f"    {i} += 1"],
        )
        self.counters.append(i)
        lines = header + self.block(depth)
        self.counters.pop()
        if self.random.random() < 0.2:
            lines += ["else:", *self.block(depth)]
        return lines

    def block(self, depth, may_jump=False):
        lines = []
        for _ in range(self.random.randint(1, 3)):
            if self.random.random() < (0.9, 0.55, 0.3, 0)[depth]:
                lines += self.random.choice([self.loop, self.branch if depth else self.loop])(
                    depth + 1
                )
            else:
                lines.append(self.assignment())
        if may_jump and self.random.random() < 0.4:
            lines.append(self.jump())
        return [f"    {line}" for line in lines]

    def program(self):
        start = ["def program(x, v, a, ids, n, o):", "    m, s, t, u = 1, x[0], x[1], x * 2"]
        return "\n".join([*start, *self.block(0), f"    return {RESULT}", ""])


def arguments(seed):
    rng = np.random.default_rng(seed)
    arrays = [rng.uniform(-1, 1, shape) for shape in (SIZE, SIZE, (SIZE, SIZE))]
    state = {"k": 2, "r": [arrays[0][0]], "w": -arrays[0], "z": -arrays[1]}
    return [*arrays, rng.integers(0, SIZE, SIZE), int(rng.integers(0, SIZE)), state]


def load(seed):
    source, file, namespace = Writer(seed).program(), f"<loop program {seed}>", {}
    linecache.cache[file] = (len(source), None, source.splitlines(keepends=True), file)
    exec(compile(source, file, "exec"), namespace)
    print(source)
    return namespace["program"]


FIRST = int(os.environ.get("FIRST_LOOP_PROGRAM", 0))


@pytest.mark.parametrize("seed", range(FIRST, FIRST + int(os.environ.get("LOOP_PROGRAMS", 30))))
def test_generated_program(seed):
    program = load(seed)
    compiled = ngjit(program)
    for data in range(6):
        ours, theirs = arguments(data), arguments(data)
        expected, expected_error = outcome(program, theirs)
        actual, actual_error = outcome(compiled, ours)
        assert repr(actual_error) == repr(expected_error)
        assert_same(actual, expected)
        assert_same(ours, theirs, path="arguments")
