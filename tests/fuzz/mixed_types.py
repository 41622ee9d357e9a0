"""Programs in which the type of a value depends on the path taken.

Variables start as sentinels, loops and branches give them other types, and then they are used.
Every operation is exact, and none squares a variable or counts up to one, so Python always ends.
"""

import re

from fuzz.playback import play
from fuzz.program import names_in
from fuzz.scope import DTYPES
from fuzz.script import Script, block, chosen

CALLS, LARGE_CALLS = 8, 2
SIZES = ["short"] * 15 + ["long loop"] * 2 + ["long arrays"] * 3
# Enough for threads. A loop over NumPy's scalars takes a twentieth of a second.
LENGTHS = {"long loop": (25_000, 40_000), "long arrays": (100_000, 150_000)}
SHORT_LENGTHS = (1, 2, 3, 5, 5, 8, 9, 17, 37)
MAX_DEPTH = 2
INEXACT_ON_COMPLEX = re.compile("abs|sign|square| [*/] ")

# In a template, `$name` is a template of that name and `{a;b}` is a choice.
HOLES = {
    "sentinel": [
        "{0;0;0.0;0.0;-1;1;False;True;np.inf;-np.inf;math.inf;float('inf');10**9;-0.0;np.nan}",
        "{0;0.0;-1;s;k;x[0];$dtype(0)}",
    ],
    "literal": ["{0;1;2;3;-1;100;0.0;0.1;0.5;1.0;-2.5}"] * 4
    + ["{127;255;300;-129;2**31;2**53 + 1;1e300;16777217.0;True}"],
    "atom": ["$item", "$item", "$item", "$literal", "$literal", "{s;k;$counter}"],
    "leaf": ["$number", "$atom"],
    "choice": [
        "{min;max}($item, $literal)",
        "{min;max}($literal, $item)",
        "{min;max}($value, $leaf)",
        "{min;max}($leaf, $leaf, $atom)",
        "min(max($item, {0;-1;0.0;0.1;-128}), {1;1.0;16;100;255})",
        "($value {and;or} $leaf)",
        "($value if $test else $leaf)",
        "($item if $test else $literal)",
        "{10;2} ** {-k;-k;k;(k - $counter % 3);(int($item) % 5 - 2)}",
    ],
    "value": ["$leaf", "$choice", "$choice", "$arithmetic", "$arithmetic", "$call"],
    "arithmetic": ["($value {+;-} $leaf)", "($value $scale $atom)", "($atom {+;-} $value)"],
    "scale": ["{*;*;*;/;/;//;%}"],
    "call": [
        "{abs;abs;float;int;bool;round;-;not ;math.floor}($value)",
        "np.{abs;negative;sign;isnan;float64;square}($value)",
        "np.{add;subtract;less;equal}($value, $leaf)",
        "($value {&;|;^;>>} {1;3;k % 4})",
    ],
    "order": ["{<;>;<;>;<=;>=;==;!=}"],
    "test": [
        "$item $order $number",
        "$item $order $leaf",
        "$item {<;>} {0;1;2;s}",
        "$item {<;>} {0;1;2;s}",
        "$value $order $leaf",
        "{;not }{$number;$item;flag}",
        "($test {and;or} $test)",
        "{0;-1;$number} < $item <= {3;100;$leaf}",
        "isinstance($number, {int;float;bool;np.integer;np.floating;np.generic;(int, float)})",
    ],
    "update": [
        "$number {+=;+=;-=} {$item;$choice;$choice;$value}",
        "$number = {min;max}($same, {$item;$item;$value})",
        "$number = {$value;$item;$choice}",
        "if $item {<;>} $number:\n    $same = $again",
        "if $item {<;>} a:\n    a, b = $again, $counter",
        "a, b = {b, a;b, $value;$item, a}",
        "out[$place] {=;=;+=} $value",
    ],
    "use": [
        "$number = $same {+;-;$scale} $atom",
        "$number = $value",
        "out[{0;-1;k}] = $number",
        "out[{:;1:;::2}] = $number",
        "r = {table[$number];table[$number:];table[:$number];x[$number]}",
        "r = x {+;-;$scale;<;==} $number",
        "r = np.{add;subtract;greater}({x;y;$number}, $number)",
        "r = np.where(x > 0, $number, {y;$leaf})",
        "r = np.{full(3, ;array(;asarray(}$number)",
        "r = $number $order $leaf",
        "r = type($number) is {int;float;$dtype}",
        "r = {min;max}(($number, $item, $literal))",
        "for j in range({min($number, 4);$number % 3}):\n    out[0] += j",
    ],
    "exit": ["break", "continue", "return {$value;$item;-1;False;None;a, $counter}", "$stop"],
    "stop": ["return", "return $value", "raise ValueError('stop')"],
    "kernel": ["z = {(x - a);(a + y);np.where(x > a, y, a);(x * 0.5 + a)} / {3;(y + 0.5);s}"],
    # Without loop-carried variables, so that the loop may get threads and vectors.
    "map": [
        "out[i] = $choice {+;-;$scale} $value",
        "t = $choice\nout[i] = t {+;-;$scale} $leaf",
        "t = $sentinel\nif $test:\n    t = $item\nout[i] = t {+;-;$scale} $value",
        "t = $sentinel\nfor j in range(3):\n    t = {t + ;max(t, 0) + ;t or }m[i, j]\nout[i] = t",
    ],
}

# Values that are not always numbers: how `w` starts, how it changes, and how it is used.
SORTS = {
    "number or None": (
        ["w = None", "w = None", "w = $item if $test else None"],
        ["w = {$item;$counter;$value}", "if w is None or $item {<;>} w:\n    w = $again",
         "w = $item if w is None else w + $again", "w = None if $test else $leaf",
         "if w is not None:\n    a += $item - w\nw = $again"],
        ["r = w is {;not }None", "r = w {or;and} $leaf", "r = w {+;<;==;!=} $atom",
         "if w is not None:\n    r = {w + $atom;x - w;table[w];np.abs(w);max(w, 0)}",
         "r = $literal if w is None else w", "r = isinstance(w, {int;float;np.generic})",
         "out[0] = w", "if {w is None;not w}:\n    return {-1;None;a}"],
    ),
    "string": (
        ["w = {'low';'';None}", "w = 'high' if $test else 'low'"],
        ["w = {'high';'mid';'low'}", "w = 'high' if $test else {w;'mid'}",
         "if w == 'low':\n    a += $item\n    w = 'high'"],
        ["r = w {==;!=} 'high'", "r = w in ('low', 'mid')", "r = {len;bool;str}(w)",
         "r = w {+ '!';or 'none'}", "r = w.{upper();startswith('h')}", "r = isinstance(w, str)",
         "r = dict(low=0, mid=0.5, high=x[0])[w]", "if w == 'high':\n    a = $value"],
    ),
    "array or None": (
        ["w = None"],
        ["w = {x;y;x + $atom;m[$place];x[:$place];x.copy()}", "w = None if $test else y",
         "w = {x;x.copy()} if w is None else w + $item"],
        ["r = w is None", "r = w{[0];[-1]; + 1;.shape}", "r = isinstance(w, np.ndarray)",
         "if w is not None:\n    {r = w + a;r = len(w);w[:1] = 1;r = np.abs(w);r = w[::-1]}",
         "if w is None:\n    w = {y;np.zeros(len(x))}", "r = x if w is None else w"],
    ),
    "array or scalar": (
        ["w = {0;0.0;1;s;x[0];x}"],
        ["w = w {+;-} {x;y;$item}", "w = {x;y;$item;$literal}", "w = x if $test else $leaf"],
        ["r = w {+;-;$scale;<} {x;$atom}", "r = np.{abs;ndim;shape;isscalar;size;negative}(w)",
         "r = isinstance(w, np.ndarray)", "r = w[0]", "r = np.where(y > 0, w, $literal)",
         "r = np.{any;all;count_nonzero}(w > 1)", "r = y + w", "out[:] = w > 0"],
    ),
    "arrays of two dtypes": (
        ["w = {x;x;x.copy();x + y}"],
        ["w = w {/ 255;/ 2;+ 0.5;+ y;> 0;- $item}", "w = {y;w.astype(float)}",
         "if w.max() > {1;50}:\n    w = w / 255", "w = y if $test else w"],
        ["r = w {+;-;$scale;<} {x;$atom;a}", "r = w{[0];[k];[::2];.dtype == x.dtype;.itemsize}",
         "r = np.{abs;zeros_like;negative;flip}(w)", "r = w[-1] + $atom", "w[0] = {1;0}",
         "r = (w > a).sum()", "w += 1", "out[0] = w[0]", "for u in w[:4]:\n    a += u"],
    ),
    "tuple": (
        ["w = ($sentinel, {-1;None;$sentinel})"],
        ["w = ($item, $counter)", "if $item {<;>} w[0]:\n    w = ($again, $counter)",
         "w = (w[0] + $item, w[1])", "w = ($choice, w[0])"],
        ["a, r = w", "r = w[0] {+;$scale} $atom", "r = w == (0, -1)", "r = w[1] is None",
         "r = table[w[1]]", "r = w[::-1]"],
    ),
}  # fmt: skip
SCALARS = {
    "float": ["0.0", "-0.0", "0.5", "1.0", "-2.5", "3.0", "100.0", "1e18", "np.inf", "np.nan"],
    "int": ["0", "1", "2", "-1", "-3", "100", "300", "2**53 + 1"],
    "bool": ["True", "False"],
    "numpy": ["np.float32(0.1)", "np.float32(2)", "np.float32(-1)"],
}


def mixed_types(random):
    """A script of which at least half the calls return, as tried on short arrays."""
    size = random.choice(SIZES)
    while True:
        writer = _Writer(random, size)
        module = writer.module()
        if {"c8", "c16"} & {*writer.dtypes.values()} and INEXACT_ON_COMPLEX.search(module):
            continue
        script = Script(module, writer.calls(CALLS, random.choice(SHORT_LENGTHS)))
        if 2 * sum(each.error is None for each in play(script)) >= CALLS:
            break
    if size in LENGTHS:
        return Script(module, writer.calls(LARGE_CALLS, random.randint(*LENGTHS[size])))
    return script


class _Writer:
    def __init__(self, random, size):
        self.random, self.size = random, size
        x, other = self._dtype(), self._dtype()
        y, out = random.choice([x, other]), random.choice([x, other, "f8", "f8"])
        self.dtypes = {"x": x, "y": y, "m": x, "out": out}
        has_sort = size != "long loop" and self._chance(0.5)
        self.sort = SORTS[random.choice(list(SORTS))] if has_sort else None
        self.numbers = random.choice([["a"], ["a", "a", "b"]])
        self.items, self.counters = ["x[0]", "x[-1]", "y[0]"], []
        self.latest = {}

    def _dtype(self):
        if self._chance(0.02):
            return "bfloat16"
        return self.random.choice(DTYPES[self.random.choice("b" + "iiiuuffff" * 2 + "c")])

    def _chance(self, probability):
        return self.random.random() < probability

    def module(self):
        parts = [self._map()] if self.size == "long loop" else []
        if not parts or self._chance(0.3):
            parts += [self._region() for _ in range(1 + self._chance(0.15))]
            parts += [self._use() for _ in range(self.random.choice([0, 1, 1, 2]))]
        if self.size == "long arrays":
            parts.append(self._fill("$kernel"))
        if self.sort:
            parts.insert(0, self._fill(self.random.choice(self.sort[0])))
        used = names_in("\n".join(parts)) | {"a"}
        starts = [self._fill(f"{name} = $sentinel") for name in "ab" if name in used]
        starts += ["r = None"] * any("    r = " in part for part in parts)
        results = ", ".join(name for name in "abwrz" if name in used)
        body = "\n".join([*starts, *parts, f"return {results}"])
        known = ("x", "y", "m", "out", "table", "n", "k", "s", "flag")
        self.parameters = [name for name in known if name in names_in(body)]
        return block(f"def program({', '.join(self.parameters)}):", body) + "\n"

    def _map(self):
        outer = self.items, self.counters
        self.items, self.counters = ["x[i]", "x[i]", "y[i]"], ["i"]
        body = self._fill("$map")
        self.items, self.counters = outer
        loop = block("for i in range(len(x)):", body)
        if self._chance(0.3):
            return loop
        # A loop that may raise gets threads only if the caller cannot see what it writes.
        return "z = np.zeros_like(out)\n" + loop.replace("out[i]", "z[i]")

    def _region(self):
        return self._loop() if self._chance(0.75) else self._branch()

    def _loop(self):
        outer, i = (self.items, self.counters), "ij"[len(self.counters)]
        headers = [
            (f"for {i} in range({{len(x);n;n;1, n;n - 1, -1, -1;0, n, 2}}):", f"x[{i}]"),
            (f"for {i} in range({{len(x);n;n}}):", f"x[{i}]"),
            (f"for {i}, v{i} in enumerate({{x;x[:n]}}):", f"v{i}"),
            (f"{i} = -1\nwhile {i} + 1 < n:\n    {i} += 1", f"x[{i}]"),
        ]
        if self.counters:
            headers = [("for j in range({3;min(i, 3);k % 4}):", "m[i, j]")]
        elif self.size == "long arrays":
            headers = [("for i in range(n % 4):", "x[i]")]
        header, item = self.random.choice(headers)
        header = self._fill(header)
        self.items = [item] * 3 + (self.items[:1] if self.counters else [f"y[{i}]"])
        self.counters = [*self.counters, i]
        body = [self._statement() for _ in range(self.random.choice([1, 1, 2]))]
        if self._chance(0.2):
            exit_ = block(self._fill("if $test:"), self._fill("$exit"))
            body.insert(self.random.randint(0, len(body)), exit_)
        self.items, self.counters = outer
        ending = [block("else:", self._update())] if self._chance(0.05) else []
        return "\n".join([block(header, *body), *ending])

    def _statement(self):
        if len(self.counters) == 1 and self.size == "short" and self._chance(0.15):
            return self._loop()
        return self._branch() if self._chance(0.35) else self._update()

    def _branch(self):
        headers = ["if $test:", *self.random.choice([[], [], ["else:"], ["elif $test:"]])]
        arms = [block(self._fill(header), self._update()) for header in headers]
        if not self.counters and self._chance(0.15):
            arms.append(self._fill("if $test:\n    return {$value;None;x;'early'}"))
        return "\n".join(arms)

    def _update(self):
        changes_sort = self.sort and self._chance(0.8)
        return self._fill(self.random.choice(self.sort[1]) if changes_sort else "$update")

    def _use(self):
        uses_sort = self.sort and self._chance(0.85)
        return self._fill(self.random.choice(self.sort[2]) if uses_sort else "$use")

    def _fill(self, template, depth=0):
        template = chosen(self.random, template)
        return re.sub(r"\$(\w+)", lambda match: self._hole(match[1], depth), template)

    def _hole(self, name, depth):
        """`$same` repeats the latest `$number`, and `$again` the latest `$item`."""
        if name in ("same", "again"):
            return self.latest[name]
        if name in ("number", "item"):
            text = self.random.choice(self.numbers if name == "number" else self.items)
            self.latest["same" if name == "number" else "again"] = text
            return text
        if name in ("counter", "place"):
            return self.random.choice(self.counters or ["k" if name == "counter" else "0"])
        if name == "dtype":
            return self.random.choice(["np.float32", "np.float64", "np.int64", "np.uint8"])
        if depth >= MAX_DEPTH and name in ("value", "test"):
            return self._fill("$leaf" if name == "value" else "$item {<;>} {0;1}", depth)
        text = self._fill(self.random.choice(HOLES[name]), depth + (name in ("value", "test")))
        return f"({text})" if name == "call" and text.startswith(("not ", "-")) else text

    def calls(self, count, length):
        """Arguments of one type and shape, so that one compilation serves every call."""
        scalars = SCALARS[self.random.choice(["float", "float", "int", "int", "bool", "numpy"])]
        return tuple(self._call(length, scalars) for _ in range(count))

    def _call(self, length, scalars):
        choice = self.random.choice
        flavour = choice(["whole", "whole", "smooth", "wide", "edges", "edges"])

        def array(name, count):
            items = "whole" if name == "out" else flavour
            seed = self.random.randrange(1000)
            return f"numbers({count}, {self.dtypes[name]!r}, {items!r}, {seed})"

        texts = {name: array(name, length) for name in ("x", "y", "out")} | {
            "m": f"{array('m', 3 * length)}.reshape(-1, 3)",
            "table": "np.arange(8.0)",
            "n": str(choice([0, 1, length // 2, length, length, length])),
            "k": str(choice([-2, -1, 0, 0, 1, 2, 3])),
            "s": choice(scalars),
            "flag": choice(SCALARS["bool"]),
        }
        return f"program({', '.join(texts[name] for name in self.parameters)})"
