"""Scripts with handlers, recursion, generators, dicts and sets, nested in loops and branches."""

import re

from fuzz.script import Script, block, chosen

CALLS, MAX_DEPTH = 6, 3

# `$name` is one of a hole's templates. `a` and `b` are ints, `t` a number and `w` an array.
HOLES = {
    "int": [
        *("a", "b", "n", "{0;1;2;-1;5}", "int(k[$index])", "($int {+;-;*} $small) % 11"),
        "$small {//;%} $small",
    ],
    "small": ["a % 5", "b % 3", "n", "{0;1;3}", "int(k[$index])"],
    "index": ["a % 7", "b % 5 - 2", "n", "{0;1;-1}", "k[{0;1;2}]"],
    "number": ["t", "x[$index]", "w[$index]", "1 / float(x[$index])", "math.sqrt($int)", "$int"],
    "test": ["$int {<;==;>=} $int", "$number > {0;1.5}", "a % 2"],
    "kinds": [
        *("IndexError", "LookupError", "ZeroDivisionError", "(ValueError, ArithmeticError)"),
        *("Exception", "Stop", "(IndexError, Stop)"),
    ],
    "simple": [
        *("{a;b} = $int", "{a;b} = ({a;b} + $int) % 13", "t {=;+=} $number", "box.count += 1"),
        *("out[$index] {=;+=} $number", "w = {x * 2;w + 1;w[1:];x[::-1];out}", "t = w.max()"),
        *("a = checked($int)", "assert $test", "t += ops.host_call(math.log, $small, like=0.0)"),
    ],
    "raise": ["raise {ValueError('bad');KeyError(a);Stop(b);Stop(n);IndexError(f'at <a>')}"],
    "loop": ["for i in range({3;n;len(x)}):", "for b in below(k, $small):"],
}
PRELUDE = """\
import contextlib, math, types
from ngjit import ops

class Stop(Exception):
    pass

box = types.SimpleNamespace(count=0)

def checked(v):
    if v > 3:
        raise Stop(v)
    return v + 1

def below(items, limit):
    for item in items:
        if item < limit:
            yield int(item)
"""


def calls(random):
    writer = _Writer(random)
    start = ["a, b, t, w = 1, n, 0.5, x"]
    body = [*start, writer.guarded(0, False), writer.statements(1, False), "return a, b, t, w"]
    module = f"{PRELUDE}\n{block('def program(x, k, out, n):', *body)}\n"
    return Script(module, tuple(writer.call() for _ in range(CALLS)), watched=("box.count",))


class _Writer:
    def __init__(self, random):
        self.random = random

    def fill(self, template):
        def hole(match):
            return self.fill(self.random.choice(HOLES[match[1]]))

        filled = re.sub(r"\$(\w+)", hole, chosen(self.random, template))
        return filled.replace("<a>", "{a}")

    def call(self):
        x = [self.random.choice([0.0, 1.0, -2.0, 0.25, 4.0]) for _ in range(5)]
        k = [self.random.randint(-6, 6) for _ in range(5)]
        return f"program(np.array({x}), np.array({k}), np.zeros(5), {self.random.randint(0, 6)})"

    def statements(self, depth, in_loop):
        count = self.random.choice([1, 1, 2, 3])
        return "\n".join(self._statement(depth, in_loop) for _ in range(count))

    def _statement(self, depth, in_loop):
        writers = [self._simple] * 4 + [self._exit]
        writers += [self.guarded, self._loop, self._branch] * (depth < MAX_DEPTH)
        return self.random.choice(writers)(depth, in_loop)

    def _simple(self, depth, in_loop):
        return self.fill("$simple")

    def _exit(self, depth, in_loop):
        exits = ["$raise", "$raise", "return a, b, t, w"] + ["break", "continue"] * in_loop
        return block(self.fill("if $test:"), self.fill(self.random.choice(exits)))

    def _loop(self, depth, in_loop):
        return block(self.fill("$loop"), self.statements(depth + 1, True))

    def _branch(self, depth, in_loop):
        return block(self.fill("if $test:"), self.statements(depth + 1, in_loop))

    def guarded(self, depth, in_loop):
        def clause(header):
            return block(self.fill(header), self.statements(depth + 2, in_loop))

        body, chance = self.statements(depth + 1, in_loop), self.random.random
        if chance() < 0.15:
            return block(self.fill("with contextlib.suppress(IndexError, Stop):"), body)
        parts = [clause("except $kinds:") for _ in range(self.random.choice([0, 1, 1, 1, 2]))]
        if parts and chance() < 0.25:
            parts[-1] += "\n    raise"
        if parts and chance() < 0.25:
            parts.append(clause("else:"))
        if not parts or chance() < 0.25:
            parts.append(block("finally:", self.fill("$simple")))
        return "\n".join([block("try:", body), *parts])
