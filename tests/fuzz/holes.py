"""What fills the holes of an operation's template.

`$name` is the attribute of `Holes` with that name, the same wherever it recurs; `{x;y}` is one of
x and y. The operands that are data stand between « and », so that a tolerance can find them.
"""

import math
import re
from functools import cached_property

import numpy as np
from fuzz.nests import NestWriter
from fuzz.scope import DTYPES, kind_of

KINDS = "biufc"
SHORT = 70  # items of an operand whose size the result multiplies
_DATA = re.compile("«(.*?)»")


def data(text):
    return f"«{text}»"


def plain(text):
    return _DATA.sub(r"\1", text)


def operands_in(text):
    return _DATA.findall(text)


def as_lambda(text):
    return "lambda each: " + _DATA.sub(r"each(\1)", text)


class Holes:
    def __init__(self, scope, operation, result_name):
        self.scope, self.random, self.operation = scope, scope.random, operation
        self.result = result_name

    def fill(self, template):
        count = 1
        while count:
            template, count = re.subn(r"\{([^{}]*)\}", self._choose, template)
        template = template.replace("(, ", "(")  # before a method's first optional argument
        return re.sub(r"\$([A-Za-z]\w*)", lambda hole: str(getattr(self, hole[1])), template)

    def _choose(self, alternatives):
        return self.random.choice(alternatives[1].split(";"))

    # The first operand, to which the others are fitted

    @cached_property
    def a(self):
        operation = self.operation
        if 0 in operation.ranks and self.scope.chance(0.1):
            return data(self.scope.item(operation.kinds))
        text = self.scope.array(operation.kinds, operation.ranks, self._writes_first)
        return data(text + "[...]" * (self._writes_first and text.endswith((")", ".T"))))

    @property
    def _writes_first(self):
        return self.operation.writes == "$a"

    @cached_property
    def first(self):
        return self.scope.value(plain(self.a))

    @property
    def kinds(self):
        """What is written to an array is seldom of a higher kind."""
        if not self._writes_first or self.scope.chance(0.1):
            return self.operation.kinds
        kind = kind_of(self.first)
        lower = "".join(each for each in KINDS[: KINDS.index(kind)] if each in self.operation.kinds)
        return kind if self.scope.chance(0.7) else lower + kind

    def _shaped(self, shape):
        near = self.first if self.operation.writes else None
        return data(self.scope.shaped(shape, self.kinds, near=near))

    def _broadcastable(self, shape):
        near = self.first if self.operation.writes else None
        return data(self.scope.broadcastable(shape, self.kinds, near))

    # Other operands

    b = cached_property(lambda self: self._broadcastable(self.shape))
    c = cached_property(lambda self: self._broadcastable(self.shape))
    same = cached_property(lambda self: self._shaped(self.shape))
    other = cached_property(lambda self: self._shaped(self.shape))
    along = cached_property(lambda self: self._shaped([self.shape[self.axis]]))
    row = cached_property(lambda self: self._shaped(self.shape[-1:]))
    column = cached_property(lambda self: self._shaped(self.shape[-2:-1]))
    u = cached_property(lambda self: self._shaped([self.scope.extent(SHORT)]))
    w = cached_property(lambda self: self._shaped([self.scope.extent(SHORT)]))
    few = cached_property(lambda self: self._shaped([self.random.randint(1, 4)]))
    triples = cached_property(lambda self: self._shaped([self.scope.extent(SHORT), 3]))
    triple = cached_property(lambda self: self._shaped([3]))
    scalar = cached_property(lambda self: data(self.scope.scalar(self.kinds)))
    item = cached_property(lambda self: data(self.scope.item(self.operation.kinds)))
    int = cached_property(lambda self: data(self.scope.python_number("i")))
    int2 = cached_property(lambda self: data(self.scope.python_number("i")))
    float = cached_property(lambda self: data(self.scope.python_number("f")))
    float2 = cached_property(lambda self: data(self.scope.python_number("f")))
    complex = cached_property(lambda self: data(self.scope.python_number("c")))
    integers = cached_property(lambda self: self.scope.broadcastable(self.shape, "i"))
    mask = cached_property(lambda self: self._mask(self.shape))
    row_mask = cached_property(lambda self: self._mask(self.shape[:1]))

    @cached_property
    def output(self):
        kinds = kind_of(self.first) + "f" * self.scope.chance(0.3)
        return self.scope.shaped(self.shape, kinds, writable=True, near=self.first)

    def _mask(self, shape):
        if self.scope.chance(0.3):
            return self.scope.shaped(shape, "b")
        compare = self.random.choice(["<", ">", ">=", "!="])
        return f"({self.scope.shaped(shape, 'iuf')} {compare} {self.random.choice('012')})"

    @cached_property
    def table(self):
        dtype = self.random.choice(["f8", "f4", "i8"])
        return self.scope.define(f"increasing({self.shape[-1]}, {dtype!r}, {self.scope.seed()})")

    @cached_property
    def longer(self):
        """An operand that can be joined to the first along the axis."""
        shape = list(self.shape)
        shape[self.axis] = self.scope.extent(SHORT)
        return self._shaped(shape)

    # Shapes, axes and dtypes

    shape = cached_property(lambda self: np.shape(self.first))
    side = cached_property(lambda self: min(self.shape))
    axis = cached_property(lambda self: self._axis())
    axis2 = cached_property(lambda self: self._axis())
    extent = cached_property(lambda self: self.scope.extent(SHORT))
    extent2 = cached_property(lambda self: self.scope.extent(SHORT))
    offset = cached_property(lambda self: self.random.randint(-3, 3))
    count = cached_property(lambda self: self.random.randint(1, 3))
    window = cached_property(lambda self: self.random.randint(1, min(5, self.shape[self.axis])))
    permutation = cached_property(lambda self: self._some_axes(len(self.shape)))

    def _axis(self):
        return self.random.randrange(-len(self.shape), len(self.shape))

    def _some_axes(self, count):
        return tuple(self.random.sample(range(len(self.shape)), count))

    @cached_property
    def axes(self):
        if self.scope.chance(0.6):
            return self.axis
        return self.random.choice([None, self._some_axes(self.random.randint(1, len(self.shape)))])

    @cached_property
    def reshaped(self):
        rest, shape = math.prod(self.shape), []
        for _ in range(self.random.randint(0, 3)):
            factors = [n for n in (1, 2, 3, 4, 5, 7, 8, *self.shape) if n and rest % n == 0]
            shape.append(self.random.choice(factors))
            rest //= shape[-1]
        shape.insert(self.random.randint(0, len(shape)), self.random.choice([rest, -1]))
        return tuple(shape)

    @cached_property
    def dtype(self):
        name = self.random.choice(DTYPES[self.random.choice("biuffc")])
        return f"np.{np.dtype(name).name}"

    @cached_property
    def pads(self):
        return [(self.random.randint(0, 3), self.random.randint(0, 3)) for _ in self.shape]

    # Subscripts

    @cached_property
    def key(self):
        parts = [self._basic_part(extent) for extent in self.shape]
        if self.scope.chance(0.3):
            cut = self.random.randint(0, len(parts))
            parts = self.random.choice([[*parts[:cut], "..."], ["...", *parts[cut:]]])
        if self.scope.chance(0.2):
            parts.insert(self.random.randint(0, len(parts)), "None")
        return ", ".join(parts)

    def _basic_part(self, extent):
        if extent and self.scope.chance(0.25):
            return self.scope.place(extent)
        if self.scope.chance(0.15):  # bounds that are clamped, or select nothing
            start, stop = (self.random.randint(-extent - 2, extent + 2) for _ in range(2))
            return f"{start}:{stop}:{self.random.choice([1, 2, -1, -3])}"
        return self.scope.span(self.random.randint(min(extent, 1), extent), extent)

    @cached_property
    def fancy_key(self):
        shape = [self.scope.extent(SHORT)] + [2] * self.scope.chance(0.2)
        chosen = self._some_axes(self.random.randint(1, min(2, len(self.shape))))
        return ", ".join(
            self.scope.indices(shape[-self.random.randint(1, 2) :], extent)
            if axis in chosen
            else self._basic_part(extent)
            for axis, extent in enumerate(self.shape)
        )

    def _selected(self, key):
        return self._broadcastable(np.shape(self.scope.value(f"{plain(self.a)}[{key}]")))

    for_key = cached_property(lambda self: self._selected(self.key))
    for_fancy_key = cached_property(lambda self: self._selected(self.fancy_key))
    place = cached_property(lambda self: self.scope.place(self.shape[0]))
    ids = cached_property(lambda self: self.scope.indices([self.extent], self.shape[self.axis]))
    bins = cached_property(lambda self: self.scope.indices(self.shape, self.extent, 0))
    ids_along = cached_property(lambda self: self.scope.indices(self.shape, self.shape[self.axis]))

    places = cached_property(lambda self: self.scope.indices([self.count], self.shape[0]))

    @cached_property
    def prefix(self):
        """A run-time length along the first axis."""
        return self.scope.define(self.random.randint(0, self.shape[0]), "n")

    @cached_property
    def risky_place(self):
        """A run-time index that may be just outside the first axis."""
        extent = self.shape[0]
        return self.scope.define(self.random.choice([extent, -extent - 1, -extent]), "n")

    @cached_property
    def _stencil(self):
        halos = [self.random.choice([0, 1, 2, 2]) if extent > 2 else 0 for extent in self.shape]

        def shifted():
            shifts = [(self.random.randint(0, halo), halo) for halo in halos]
            return ", ".join(f"{shift or ''}:{shift - halo or ''}" for shift, halo in shifts)

        return shifted

    here = cached_property(lambda self: self._stencil())
    left = cached_property(lambda self: self._stencil())
    right = cached_property(lambda self: self._stencil())
    above = cached_property(lambda self: self._stencil())

    nest = cached_property(lambda self: NestWriter(self.scope, plain(self.a), self.result).text())

    # Contractions

    @cached_property
    def matrix(self):
        """A right-hand side for `@`."""
        batch = [self.random.choice([n, n, 1]) for n in self.shape[:-2]] * self.scope.chance(0.5)
        rows = math.prod(self.shape[:-1])
        columns = self.scope.extent(
            max(4, self.scope.theme.max_items // max(rows, self.shape[-1], 1))
        )
        return self._shaped([*batch, self.shape[-1], columns])

    @cached_property
    def peer(self):
        """An operand of the first one's shape, for a product of their columns."""
        self.scope.theme.require_room(math.prod(self.shape[:-2]) * self.shape[-1] ** 2)
        return self.random.choice([self.a, self.same])

    square = cached_property(lambda self: self._shaped(self.shape[-1:] * 2))
    bias = cached_property(
        lambda self: self._shaped(self.scope.value(plain(self.matrix)).shape[-1:])
    )

    @cached_property
    def einsum(self):
        """Subscripts and operands, with batches, traces, outer products and lone sums."""
        extents = dict(zip("ijklmnop", self.shape, strict=False))
        terms, operands = ["".join(extents)], [self.a]
        extents |= {letter: self.scope.extent(most) for letter, most in (("y", SHORT), ("z", 5))}
        for _ in range(self.random.choice([0, 1, 1, 1, 2])):
            letters = self.random.sample(list(extents), self.random.randint(1, 3))
            letters += letters[:1] * (extents[letters[0]] < 10 and self.scope.chance(0.1))
            terms.append("".join(letters))
            operands.append(self._shaped([extents[letter] for letter in letters]))
        used = sorted(set("".join(terms)))
        self.scope.theme.require_room(math.prod(map(extents.get, used)) // SHORT)
        kept = self.random.sample(used, self.random.randint(0, min(3, len(used))))
        output = f"->{''.join(kept)}" * self.scope.chance(0.85)
        return f"'{','.join(terms)}{output}', {', '.join(operands)}"

    @cached_property
    def tensordot(self):
        axes = self._some_axes(self.random.randint(1, len(self.shape)))
        shape = [*(self.shape[axis] for axis in axes), self.scope.extent(SHORT)]
        order = self.random.sample(range(len(shape)), len(shape))
        paired = tuple(order.index(at) for at in range(len(axes)))
        return f"{self.a}, {self._shaped([shape[at] for at in order])}, axes=({axes}, {paired})"

    @cached_property
    def conv(self):
        channels, spatial = self.shape[1], self.shape[2:]
        groups = self.random.choice([1, 1, channels])
        taps = [self.random.randint(1, min(3, extent)) for extent in spatial]
        filters = self._shaped([groups * self.random.randint(1, 5), channels // groups, *taps])
        strides, dilation = (self.random.choice([1, 1, 2]) for _ in range(2))
        settings = f"strides={strides}, padding={self.pads[2:]}, dilation={dilation}"
        return f"{self.a}, {filters}, {settings}, groups={groups}"

    @cached_property
    def pooling(self):
        window = tuple(self.random.randint(1, min(3, extent)) for extent in self.shape)
        return f"{window}, strides={tuple(self.random.randint(1, 2) for _ in self.shape)}"
