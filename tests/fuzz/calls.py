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
# `d` is a dict and `s` a set.
TABLES = {
    "key": ["$int", "$int", "k[$index]", "x[$index]", "(a, $small)", "a > b"],
    "simple": [
        *("d[$key] = $int", "d[$key] = d.get($key, 0) + 1", "a = d[$key] % 7", "del d[$key]"),
        *("b = d.pop($key, 2)", "b = d.setdefault($key, a)", "a = d.popitem()[1]", "b = len(s)"),
        *("s.add($key)", "s.add($key)", "s.{discard;remove}($key)", "s.pop()", "s.clear()"),
    ],
    "test": ["$key {in;not in} {d;s}", "{d;s}"],
    "loop": ["for b in list(d.values()):"],
    "kinds": ["KeyError"],
}
# `descend` runs some statements on the program's variables, and then calls itself.
RECURSION = {"simple": ["a = descend($small, w) % 9", "t += descend(a % 3, x[1:] * 2)"] * 3}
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
    extra = random.choice([{}, {}, TABLES, RECURSION])
    writer, results = _Writer(random, extra), "a, b, t, w" + ", d, list(s)" * (extra is TABLES)
    body = ["a, b, t, w = 1, n, 0.5, x", *["d, s = {}, set()"] * (extra is TABLES)]
    body += [writer.recursive_function()] if extra is RECURSION else []
    body += [writer.guarded(0, False), writer.statements(1, False), f"return {results}"]
    module = f"{PRELUDE}\n{block('def program(x, k, out, n):', *body)}\n"
    return Script(module, tuple(writer.call() for _ in range(CALLS)), watched=("box.count",))


class _Writer:
    def __init__(self, random, extra):
        self.random, self.result = random, "a, b, t, w"
        self.holes = {name: HOLES.get(name, []) + extra.get(name, []) for name in HOLES | extra}

    def recursive_function(self):
        inner = _Writer(self.random, {})
        inner.result = "depth"
        again = self.fill("b = descend(depth - 1, {v;v[1:];v + 1;w}) % 5")
        parts = [inner.statements(2, False), again, self.fill("return {b;a + len(v);depth}")]
        if self.random.random() < 0.4:
            parts[1] = f"{block('try:', again)}\n{block(self.fill('except $kinds:'), 'b = 0')}"
        ending = block("if depth <= 0 * k[0]:", "return int(v.sum()) % 4")
        return block("def descend(depth, v):", "nonlocal a, b, t, w", ending, *parts)

    def fill(self, template):
        def hole(match):
            return self.fill(self.random.choice(self.holes[match[1]]))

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
        exits = ["$raise", "$raise", f"return {self.result}"] + ["break", "continue"] * in_loop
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
