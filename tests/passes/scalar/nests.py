"""Random loop nests of the shapes that the loop passes rewrite, many of them only nearly legal."""

import linecache
import random

import numpy as np

ROWS, COLUMNS = 21, 37


class NestWriter:
    """`a` and `x` are arguments, `b`, `y` and `h` results; `s` is a float and `c` an int."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.rows, self.columns = ["3"], ["5"]  # the counters in scope, the innermost last
        self.risk = self.random.choice([0, 0, 0.03, 0.15])  # of a subscript that wraps or raises
        self.written = self.random.sample("abxyh", self.random.randint(1, 2))
        self.floats, self.names = [], 0

    def pick(self, *choices):
        choice = self.random.choice(choices)
        return choice() if callable(choice) else choice

    def name(self, prefix):
        self.names += 1
        return f"{prefix}{self.names}"

    def subscript(self, counters, extent):
        near = self.pick(*counters[-1:] * 6, *counters)
        if self.random.random() < self.risk:
            return self.pick(f"{near} - 2", f"{near} + 2", f"{near} + k", f"2 * {near}", f"-{near}")
        return self.pick(
            *[near] * 14,
            *[f"{near} - 1", f"{near} + 1"] * 2,
            f"{extent - 1} - {near}",
            f"({near} + k) % {extent}",
            f"({near} {self.pick('+ 2', '- 2')}) % {extent}",
            f"min({near} + 3, {extent - 1})",
            f"max({near} - 2, 0)",
            f"({near} + {self.pick('1', 'k')}) % {'m' if extent == COLUMNS else 'n'}",
            f"{near} // 2",
            f"ids[{near}]",
        )

    def item(self, array):
        column = self.subscript(self.columns, COLUMNS)
        if array in "xyh":
            return f"{array}[{self.pick(column, column, lambda: self.subscript(self.rows, ROWS))}]"
        return f"{array}[{self.subscript(self.rows, ROWS)}, {column}]"

    def real(self, depth=2):
        if depth and self.random.random() < 0.7:
            left, right = self.real(depth - 1), self.real(depth - 1)
            return self.pick(
                *(f"({left} {sign} {right})" for sign in "++-*"),
                f"max({left}, {right})",
                f"({left} if {self.condition()} else {right})",
                f"np.float64(math.sqrt({left} + {self.pick('9', '9', '0.99')}))",
            )
        return self.pick(
            *(lambda array=array: self.item(array) for array in "aabxxy"),
            lambda: f"({self.item('x')} * {self.integer(0)})",
            *self.floats[-2:],
        )

    def integer(self, depth=1):
        if depth and self.random.random() < 0.5:
            left, right = self.integer(depth - 1), self.integer(depth - 1)
            return self.pick(
                f"({left} + {right})",
                f"({left} * {right} % 11)",
                f"({left} // {self.pick('3', 'k', self.columns[-1])})",
                f"int({self.real(0)} * 9)",
            )
        return self.pick(*self.rows, *self.columns, "k", lambda: f"int({self.item('h')})")

    def condition(self):
        return self.pick(
            lambda: f"{self.real(0)} {self.pick('<', '>')} {self.pick('0.3', self.real(0))}",
            lambda: f"{self.integer(0)} {self.pick('<', '>=', '==', '!=')} {self.integer()}",
            lambda: f"{self.condition()} {self.pick('and', 'or')} {self.condition()}",
            lambda: f"{self.item('x')} > 0",
            f"{self.pick(self.rows[-1], self.columns[-1])} {self.pick('> 2', '== 1', '< m - 2')}",
        )

    def store(self):
        array = self.pick(*self.written)
        value = f"{self.integer()} % 50" if array == "h" else self.real()
        return [f"{self.item(array)} {self.pick('=', '=', '+=')} {value}"]

    def fold(self):
        item, counter = self.item(self.pick("a", "x")), self.columns[-1]
        return self.pick(
            [f"s += {self.real()}"],
            [f"c += {self.integer()}"],
            [f"if {self.condition()}:", "    c += 1"],
            [f"if {item} {self.pick('<', '>', '>=')} s:", f"    s = {item}", f"    c = {counter}"],
            [f"if x[{counter}] > x[c]:", f"    c = {counter}"],
            [f"c = max(c, {self.integer()})"],
            [f"y[c % {COLUMNS}] = {item}", "c += 2"],
        )

    def guarded(self):
        counter, step = self.columns[-1], self.pick("+ k", "- k", "+ 3", "- 3")
        guard = self.pick(*[f"0 <= {counter} {step} < {COLUMNS}"] * 3, f"{counter} {step} >= 0")
        return [f"if {guard}:", f"    {self.item(self.pick('b', 'y'))} = x[{counter} {step}]"]

    def branch(self, depth):
        lines = [f"if {self.condition()}:", *indented(self.block(depth - 1))]
        return lines + self.pick([], lambda: ["else:", *indented(self.block(depth - 1))])

    def summed(self):
        total = self.name("t")
        lines = [f"{total} = {self.real(0)}"]
        lines += self.counted(lambda: [f"{total} += {self.real()}"])
        self.floats.append(total)
        return lines

    def iterated(self):
        value, turns = self.name("z"), self.name("w")
        goes_on = f"{turns} < {self.pick('n', '6', self.rows[-1])} and abs({value}) < 2"
        lines = [f"{value} = {self.real(0)}", f"{turns} = 0", f"while {goes_on}:"]
        step = [f"{value} = {value} * {value} + {self.real(1)}", f"{turns} += 1"]
        step += self.pick([], [], self.store, lambda: [f"if {self.condition()}:", "    break"])
        step = step[::-1] if len(step) == 3 else self.pick(step, step[2:] + step[:2])
        self.floats += self.pick([value], [f"({value} + {turns})"], [f"(x[0] + {turns})"])
        return lines + indented(step)

    def counted(self, write_body):
        is_row = self.random.random() < (0.8 if len(self.rows) == 1 else 0.2)
        counters, last, bound = (
            (self.rows, ROWS - 1, "n") if is_row else (self.columns, COLUMNS - 1, "m")
        )
        span = self.pick(
            *[f"1, {last}"] * 5,
            *[f"1, {bound}"] * 3,
            f"1, {last}, 2",
            f"{last - 1}, 0, -1",
            f"{self.rows[-1]} + 1, {last}",
            f"1, {self.rows[-1]}",
            f"k, {bound}",
            "1, 4",
        )
        counters.append(self.name("i"))
        lines = [f"for {counters[-1]} in range({span}):", *indented(write_body())]
        counters.pop()
        return lines

    def block(self, depth):
        known, lines = len(self.floats), []
        simple = [self.store] * 8 + [self.fold, self.fold, self.guarded]
        deeper = [lambda: self.counted(lambda: self.block(depth - 1))] * 5 * depth
        deeper += [lambda: self.branch(depth)] * 2 if depth else []
        for _ in range(self.pick(1, 1, 1, 2)):
            lines += self.pick([], [], [], [], self.summed, self.iterated) if depth < 2 else []
            lines += self.pick(*simple, *deeper)
        del self.floats[known:]
        return lines

    def source(self):
        lines = ["b, y, h = a * 0.5, x + 0.25, ids * 2", "s, c = x[0], 0"]
        lines += self.counted(lambda: self.block(self.pick(0, 1, 1, 2)))
        lines += ["return b, y, h, s, c"]
        return "\n".join(["def nest(a, x, ids, n, m, k):", *indented(lines)]) + "\n"


def indented(lines):
    return [f"    {line}" for line in lines]


def random_nest(seed):
    """The function and its source."""
    source, file = NestWriter(seed).source(), f"<nest {seed}>"
    linecache.cache[file] = (len(source), None, source.splitlines(keepends=True), file)
    scope = {}
    exec("import math\nimport numpy as np", scope)
    exec(compile(source, file, "exec"), scope)
    return scope["nest"], source


def arguments_of(seed, bounds):
    generator = np.random.default_rng(seed)
    a, x = (generator.uniform(-1, 1, shape) for shape in ((ROWS, COLUMNS), COLUMNS))
    return a, x, generator.integers(0, ROWS, COLUMNS), *bounds


# (n, m, k): the whole range, a part, nothing, beyond the end, and wrapping around.
BOUNDS = [(20, 36, 1), (9, 19, 2), (0, -3, 0), (23, 41, 1), (12, 30, -2)]
