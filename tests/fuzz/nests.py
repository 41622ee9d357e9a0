"""Loop nests over single items, with dependences at every distance and in both directions.

Their arithmetic is the user's own, in the user's order, so it must match bit for bit.
"""

import math

from fuzz.replay import UnspecifiedError

MAX_TURNS = 40_000  # enough for threads, and NumPy's scalars take a tenth of a second


class NestWriter:
    def __init__(self, scope, target, total):
        """The array that is read, and the variable `total`, take the dtype of the `target`."""
        self.scope, self.random, self.total = scope, scope.random, total
        self.dtype, self.shape = scope.value(target).dtype, scope.value(target).shape
        if min(self.shape) < 3 or math.prod(self.shape) > MAX_TURNS:
            raise UnspecifiedError("no nest fits")
        self.target, self.source = f"{total}_out", f"{total}_in"
        source = scope.shaped(self.shape, self.dtype.kind, near=scope.value(target))
        self.prelude = [
            f"{self.target} = {target}",
            f"{self.source} = {source}.astype({self.target}.dtype, copy=False)",
            f"{total} = {self.source}[{', '.join('0' * len(self.shape))}]",
        ]
        self.counters = {}  # from name to the extent of which it leaves out the first and last
        self.is_tidy = scope.chance(0.6)  # as most real loops are, so that they are optimised

    def text(self):
        extents = list(self.shape)
        if not self.is_tidy or self.scope.chance(0.2):
            self.random.shuffle(extents)
        if math.prod(extents) * min(extents) < MAX_TURNS and self.scope.chance(0.3):
            extents.insert(self.random.choice([0, len(extents)]), min(extents))
        corner = ", ".join("0" * len(self.shape))
        return "\n".join(
            [*self.prelude, *self._loop(extents), f"{self.target}[{corner}] += {self.total}"]
        )

    def _loop(self, extents):
        extent, name = extents[0], "jklm"[len(self.counters)]
        stop = self.scope.define(extent - 1, "n") if self.scope.chance(0.3) else extent - 1
        ranges = [f"1, {stop}"] * 5 + [f"{stop} - 1, 0, -1", f"1, {stop}, 2"]
        for outer, reach in self.counters.items():
            ranges += [f"{outer}, {stop}"] + [f"1, {outer}"] * (reach <= extent)
        header, self.counters[name] = f"for {name} in range({self.random.choice(ranges)}):", extent
        if len(extents) > 1:
            parts = [self._loop(extents[1:]) for _ in range(1 + self.scope.chance(0.15))]
            before, after = ([self._statement()] * self.scope.chance(0.3) for _ in range(2))
            parts = [*before, *parts, *after]
        else:
            parts = [self._statement() for _ in range(self.random.choice([1, 1, 2, 3]))]
        del self.counters[name]
        return [header, *(f"    {line}" for part in parts for line in part)]

    def _statement(self):
        if self.scope.chance(0.2):
            test = f"{self._item()} {self.random.choice(['<', '>', '==', '>='])} {self._operand()}"
            lines = [f"if {test}:", f"    {'break' if self.scope.chance(0.15) else self._update()}"]
            return lines + ["else:", f"    {self._update()}"] * self.scope.chance(0.4)
        return [self._update()]

    def _update(self):
        value, total = self._expression(2), self.total
        if self.scope.chance(0.7):
            return f"{self._item(self.target)} {self.random.choice(['=', '=', '+=', '-='])} {value}"
        extreme = f"= {self.random.choice(['max', 'min'])}({total}, {value})"
        return f"{total} {self.random.choice([f'+= {value}'] * 3 + [f'= {value}', extreme])}"

    def _expression(self, depth):
        if not depth or self.scope.chance(0.3):
            return self._item()
        right = self._operand() if self.scope.chance(0.4) else self._expression(depth - 1)
        return f"({self._expression(depth - 1)} {self.random.choice('++-*')} {right})"

    def _operand(self):
        return self.random.choice(["1", "2", self.total, self._item()])

    def _item(self, array=None):
        array = array or self.random.choice([self.target, self.source, self.source])
        unused = list(self.counters)[-len(self.shape) :] if self.is_tidy else list(self.counters)
        return f"{array}[{', '.join(self._index(extent, unused) for extent in self.shape)}]"

    def _index(self, extent, unused):
        names = [name for name in unused if self.counters[name] <= extent]
        names = [name for name in names if self.counters[name] == extent] or names
        if not names or self.scope.chance(0.08):
            return str(self.random.randrange(extent))
        name = names[0] if self.is_tidy else self.random.choice(names)
        if self.is_tidy:
            unused.remove(name)
        forms = [name] * 5 + [f"{name} - 1", f"{name} + 1"]
        if not self.is_tidy:
            forms += [f"-{name}", f"{name} - 2", f"{name} // 2", f"{name} * 3 % {extent}"]
            if self.scope.chance(0.1):
                return f"{self.scope.indices([extent], extent)}[{name}]"
        return self.random.choice(forms)
