"""Sequences of calls between which something that the function reads from outside changes."""

import re
from dataclasses import dataclass

from fuzz.script import Script, block, chosen

CALLS = 5
LARGE_SHARE, LARGE_LENGTH = 0.1, 60_000


@dataclass(frozen=True)
class Thing:
    """In its templates, `$o` is the object, `$f` a float, `$n` a small int and `{a;b}` a choice."""

    make: str
    reads: str  # a number; alternatives are separated by " | ", here and below
    changes: str = ""  # in place, between calls; a new object may also take its place
    effects: str = ""  # statements of the function
    watched: str = ""
    needs: str = ""  # imports and classes
    guards: bool = False  # the object is a context manager
    is_unconditional: bool = False  # its use changes a container, so data may not decide on it
    may_refuse: bool = False


SETTINGS = """\
class Settings:
    gain = 2.0
    def __init__(self, offset):
        self.offset = offset
    @property
    def twice(self):
        return 2 * self.offset
    def apply(self, v):
        return v * self.gain + self.offset"""
SLOTTED = """\
@dataclasses.dataclass(slots=True)
class Point:
    u: float
    v: int"""
MODE = """\
class Mode(enum.Enum):
    FAST, SLOW = 1, 2
Mode.FAST.weight, Mode.SLOW.weight = 0.5, 4.0"""
LENGTH = """\
class Length(float):
    unit = 1.0
    def metres(self):
        return float(self) * self.unit"""
TRANSACTION = """\
class Transaction:
    def __init__(self):
        self.depth = self.commits = 0
    def __enter__(self):
        self.depth += 1
    def __exit__(self, *error):
        self.depth -= 1
        self.commits += 1"""

THINGS = {
    "number": Thing("{$f;$f;$n;True;np.float32($f);np.int16($n)}", "$o | ($o + $n) | max($o, 1)"),
    "string": Thing("{'sum';'mean';'none'}", "len($o) | ($f if $o == 'sum' else $f)"),
    "optional": Thing("{None;$f}", "($f if $o is None else $o) | ($o or $f)"),
    "function": Thing(
        "{(lambda v: v + $f);(lambda v, by=$f: v * by);abs;math.fabs}", "$o($f) | $o(x[0])"
    ),
    "array": Thing(
        "np.arange(1, $n + 2, dtype={float;float;int})", "$o[0] | $o[-1] | len($o) | $o.max()",
        "$o[0] = $n | $o[:] += 1", "$o[0] += 1", "$o",
    ),
    "instance": Thing(
        "Settings($f)", "$o.offset | $o.gain | $o.twice | $o.apply(x[0]) | getattr($o, 'more', 0)",
        "$o.offset = {$f;$n} | $o.gain = $f | Settings.gain = $f | vars($o).pop('gain', 0)"
        " | $o.more = $f | $o.apply = lambda v: v - $f",
        "$o.offset += $f", "$o.offset", SETTINGS,
    ),
    "slots": Thing(
        "Point($f, $n)", "$o.u | $o.v", "$o.u = $f | $o.v += 1", "$o.v += 1", "$o.u, $o.v",
        f"import dataclasses\n{SLOTTED}",
    ),
    "list": Thing(
        "[$f, {$f;$n}]", "$o[0] | $o[-1] | len($o) | max($o)",
        "$o.append($f) | $o[0] = {$f;$n} | $o.reverse()", "$o.append($f) | $o[0] = x[0]", "$o",
        is_unconditional=True,
    ),
    "dict": Thing(
        "dict(p=$f{;, q=$n})", "$o['p'] | $o.get('q', $f) | len($o) | ('q' in $o)",
        "$o['p'] = $f | $o['q'] = $n | $o.pop('q', 0)", "$o['p'] += 1 | $o['q'] = x[0]",
        "list($o.items())", is_unconditional=True,
    ),
    "set": Thing("set([$n, $n])", "len($o) | ($n in $o) | max($o)", "$o.add($n)", "", "sorted($o)"),
    "deque": Thing(
        "collections.deque([$f], maxlen={1;2;3;None})", "$o[0] | len($o) | ($o.maxlen or 0)",
        "$o.append($f) | $o.rotate()", "$o.{append;appendleft}({$f;x[0]})", "list($o), $o.maxlen",
        "import collections", is_unconditional=True,
    ),
    "defaultdict": Thing(
        "collections.defaultdict({int;float;lambda: $f})", "$o['p'] | $o[$n] | len($o)",
        "$o.default_factory = {int;float;lambda: $f} | $o.clear() | $o['p'] = $f", "$o['p'] += 1",
        "list($o.items())", "import collections", is_unconditional=True,
    ),
    # Ranges with the same items are equal, whatever their stop and step.
    "range": Thing("range(0, {5;6;1}, {2;2;7})", "$o.stop | $o.step | len($o) | $o[-1] | sum($o)"),
    "enum": Thing(
        "Mode.{FAST;SLOW}", "$o.weight | $o.weight | $o.value | ($o is Mode.FAST)",
        "$o.weight = $f", needs=f"import enum\n{MODE}",
    ),
    "float subclass": Thing(
        "Length({1.5;1.5;$f})", "$o.unit | $o.metres() | ($o * $o.unit) | ($o + 1)",
        "$o.unit = $f | Length.unit = $f", needs=LENGTH,
    ),
    "record": Thing(
        "np.array([($f, $n)], 'f8, i4')[0]", "$o['f0'] | $o['f1']", "$o['f0'] = $f | $o['f1'] += 1",
        watched="$o.item()",
    ),
    "bytearray": Thing(
        "bytearray([$n, $n])", "np.frombuffer($o, np.uint8)[0] | $o[1] | len($o)",
        "$o[0] = $n | $o[1] += 1", "np.frombuffer($o, np.uint8)[:] += 1", "bytes($o)",
        may_refuse=True,
    ),
    "iterator": Thing(
        "{itertools.count($n);itertools.cycle([$f, $f, $f]);iter(range($n, 10**6))}", "next($o)",
        "next($o)", may_refuse=True,
    ),
    "generator": Thing(
        "np.random.default_rng($n)", "$o.random() | $o.normal() | $o.integers(9) | $o.random(3)[1]",
        "$o.random()", "$o.random(2)", "str($o.bit_generator.state)",
    ),
    "random state": Thing(
        "np.random.RandomState($n)", "$o.rand() | $o.randint(9)", "$o.seed($n)",
        watched="$o.get_state()",
    ),
    "global generator": Thing(
        "np.random.seed($n)", "np.random.rand() | np.random.normal() | np.random.permutation(4)[0]",
        "np.random.rand()", watched="np.random.get_state()",
    ),
    "python generator": Thing(
        "random.Random($n)", "$o.random() | $o.uniform(0, $f) | $o.randrange(9)", "$o.seed($n)",
        watched="hash($o.getstate()[1])", needs="import random",
    ),
    "library sampler": Thing(
        "np.random.default_rng($n)", "Rotation.random(rng=$o).as_matrix()[0, 1]", "$o.random()",
        watched="str($o.bit_generator.state)", is_unconditional=True,
        needs="from scipy.spatial.transform import Rotation",
    ),
    "sobol": Thing(
        "qmc.Sobol(2, rng=$n)", "$o.random(1)[0, 1]", "$o.reset() | $o.fast_forward(1)",
        watched="$o.num_generated", needs="from scipy.stats import qmc", is_unconditional=True,
    ),
    "sparse": Thing(
        "sparse.csr_array(np.eye(3) * $f)", "$o.diagonal()[0] | $o.sum() | $o.toarray()[1, 1]",
        "$o.data *= 2 | $o.data[:] = $f", needs="from scipy import sparse",
    ),
    "sparse assembly": Thing(
        "sparse.lil_array((2, 2))", "$o.toarray()[0, 0]", "$o[0, 0] = $f", "$o[0, 0] += $f",
        "$o.toarray()", "from scipy import sparse", may_refuse=True,
    ),
    "spline": Thing(
        "CubicSpline([0, 1, 2], [$f, $f, $f])", "$o(0.5)[()] | $o(x)[0] | $o.c[3, 0]",
        "$o.c *= 2 | $o.c[3] += $f", needs="from scipy.interpolate import CubicSpline",
    ),
    "polynomial": Thing(
        "np.polynomial.Polynomial([1.0, $f])", "$o(2.0) | $o.coef[1]", "$o.coef[1] += 1",
        may_refuse=True,
    ),
    "log": Thing(
        "[]", "$f", "$o.clear()", "ops.host_call($o.append, {x[0];y[0]})", "$o",
    ),
    "stream": Thing(
        "io.StringIO()", "$o.tell()", "$o.write('ab')", "$o.write('c') | print(x[0], file=$o)",
        "$o.getvalue()", "import io", may_refuse=True,
    ),
    "lock": Thing(
        "threading.Lock()", "ops.host_call($o.locked, like=np.False_)", watched="$o.locked()",
        needs="import threading", guards=True,
    ),
    "transaction": Thing(
        "Transaction()", "$o.depth | $o.commits", "$o.commits = $n", "", "$o.depth, $o.commits",
        TRANSACTION, guards=True,
    ),
}  # fmt: skip

# How the function, and then its caller, reach an object.
ROUTES = {
    "global": ("$name", "$name"),
    "argument": ("$name", "$name"),
    "cell": ("$name", "cells['$name'].cell_contents"),
    "attribute": ("holder.$name", "holder.$name"),
    "item": ("registry['$name']", "registry['$name']"),
    "helper": ("get_$name()", "$name"),
}
USES = [
    "y = y * $f + $read",
    "y {+=;-=;*=} $read",
    "y[{0;-1;1:}] = $read",
    "seen.append($read)",
    "seen.append($read)",
    "for _ in range(2):\n    y += $read",
]
CONDITIONAL_USES = [
    "if x[0] > 0:\n    y += $read",
    "for i in range(n):\n    y[i] += $read",
    "for i in range(3):\n    if x[i] > $read:\n        y[i] = $f",
]


def outside_state(random, names=None):
    """A script that uses the named `THINGS`, or one or two at random."""
    names = names or random.sample(list(THINGS), random.choice([1, 1, 2]))
    actors = [_Actor(random, THINGS[name], f"o{at}") for at, name in enumerate(names)]
    length = LARGE_LENGTH if random.random() < LARGE_SHARE else random.randint(3, 20)
    dtype, lines = random.choice(["f8", "f8", "f4"]), []
    passed = [actor.name for actor in actors if actor.route == "argument"]
    for number in range(CALLS):
        if number and random.random() < 0.75:
            lines.append(random.choice(actors).change())
        x = f"numbers({length}, {dtype!r}, 'smooth', {random.randrange(1000)})"
        lines.append(f"program({', '.join([x, str(random.randint(0, 3)), *passed])})")
    return Script(
        _module(random, actors, passed),
        tuple(lines),
        tuple(actor.outside(actor.thing.watched) for actor in actors if actor.thing.watched),
        any(actor.thing.may_refuse for actor in actors),
    )


def _module(random, actors, passed):
    statements = [statement for actor in actors for statement in actor.statements()]
    random.shuffle(statements)
    header = f"def program({', '.join(['x', 'n', *passed])}):"
    function = block(header, "y, seen = x.copy(), []", *statements, "return y, seen")
    if cells := [actor.name for actor in actors if actor.route == "cell"]:
        # The cells exist even if the function does not name them.
        kept = f"lambda: ({', '.join(cells)})"
        function = "\n".join(
            [
                block(f"def enclose({', '.join(f'{name}=None' for name in cells)}):", function),
                f"    return program, {kept}",
                "program, keeper = enclose()",
                "cells = dict(zip(keeper.__code__.co_freevars, keeper.__closure__))",
            ]
        )
    prelude = dict.fromkeys(line for actor in actors for line in actor.prelude() if line)
    return "\n".join([*prelude, function, *(actor.replacement() for actor in actors), ""])


class _Actor:
    """A thing under a name, and the route to it."""

    def __init__(self, random, thing, name):
        self.random, self.thing, self.name = random, thing, name
        self.route = random.choice(list(ROUTES))
        self.inner, self.outer = (each.replace("$name", name) for each in ROUTES[self.route])

    def prelude(self):
        yield self.thing.needs
        yield {
            "attribute": "import types\nholder = types.SimpleNamespace()",
            "item": "registry = {}",
            "helper": f"def get_{self.name}():\n    return {self.name}",
        }.get(self.route)

    def statements(self):
        thing, choice = self.thing, self.random.choice
        uses = USES if thing.is_unconditional else USES + CONDITIONAL_USES
        templates = [choice(uses).replace("$read", self._one_of(thing.reads)) for _ in range(2)]
        del templates[choice([1, 2]) :]
        if thing.effects and self.random.random() < 0.6:
            headers = ["", "", "for _ in range(2):"]
            headers += [] if thing.is_unconditional else ["if x[1] > 0:", "for _ in range(n):"]
            header, effect = choice(headers), self._one_of(thing.effects)
            templates.append(block(header, effect) if header else effect)
        if thing.guards:  # around code that cannot raise
            templates.append(block("with $o:", f"y += {self._one_of(thing.reads)}"))
        return [self._fill(template, self.inner) for template in templates]

    def replacement(self):
        return self.outside(f"$o = {self.thing.make}")

    def change(self):
        if self.thing.changes and self.random.random() < 0.7:
            return self.outside(self._one_of(self.thing.changes))
        return self.replacement()

    def outside(self, template):
        return self._fill(template, self.outer)

    def _one_of(self, alternatives):
        return self.random.choice(alternatives.split(" | "))

    def _fill(self, template, reference):
        holes = {
            "o": lambda: reference,
            "f": lambda: str(self.random.randint(1, 40) / 8),
            "n": lambda: str(self.random.randint(1, 6)),
        }
        return re.sub(r"\$(\w)", lambda match: holes[match[1]](), chosen(self.random, template))
