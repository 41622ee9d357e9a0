"""The variables of a program that is being written, and operands made of them.

The program runs under NumPy as it grows, so each variable's dtype, shape and items are at hand.
"""

import math
from dataclasses import dataclass

import numpy as np
from fuzz.replay import Replay, UnspecifiedError

GUARD_ITEMS = 17  # around each argument, to catch a vector that is stored past the end
SHAPE_ATTEMPTS = 12
DTYPES = {
    "b": ["?"],
    "i": ["i1", "i2", "i4", "i8", "i8"],
    "u": ["u1", "u1", "u2", "u4", "u8"],
    "f": ["f2", "f4", "f4", "f4", "f8", "f8", "f8"],
    "c": ["c8", "c16"],
}
LITERALS = {
    "b": ["True", "False"],
    "i": ["0", "1", "2", "2", "3", "-1", "-2", "7"],
    "u": ["1", "2", "5"],
    "f": ["0.5", "2.0", "-1.0", "1.0", "0.0", "3.0", "0.1", "-2.75"],
    "c": ["1j", "(2-1j)", "(0.5+0.25j)"],
}
EDGE_LITERALS = {
    "i": ["127", "-128", "255", "300", "64", "2**31", "-(2**63)", "2**63 - 1"],
    "f": ["-0.0", "np.inf", "-np.inf", "np.nan", "1e-310", "1e300", "1e-40", "16777217.0"],
}


@dataclass(frozen=True)
class Theme:
    """What the arguments of one program have in common, so that they fit together."""

    extents: tuple[int, ...]
    max_items: int
    dtypes: tuple[str, ...]
    flavours: tuple[str, ...]
    odd_layouts: float  # the share of arguments that are not in C order
    strays: float = 0.1  # the share of arguments with any dtype
    min_items: int = 0  # that a new shape should have, if its rank allows

    def require_room(self, items):
        """Some operations square the size of an operand, so no variable may be much larger."""
        if items > 1.25 * self.max_items + 4000:
            raise UnspecifiedError("too large")


@dataclass(frozen=True)
class Loop:
    """Inside `for i in ...`, where an extent of `longest` stands for the run-time `length`."""

    last: int
    length: str
    longest: int
    outer_names: frozenset[str]


def kind_of(value):
    return np.asarray(value).dtype.kind.replace("V", "f")


def parenthesised(text):
    return f"({text})" if text.startswith("-") or " " in text else text


class Scope:
    def __init__(self, random, theme):
        self.random, self.theme = random, theme
        self.replay, self.setup = Replay(), []
        self.names = []  # of the variables that may be operands, oldest first
        self.loop = None
        self._count = 0

    def chance(self, probability):
        return self.random.random() < probability

    def value(self, text):
        return self.replay.evaluate(text)

    def fresh_name(self, prefix):
        self._count += 1
        return f"{prefix}{self._count}"

    def define(self, text, prefix="x"):
        name = self.fresh_name(prefix)
        self.setup.append(f"{name} = {text}")
        self.replay.execute(self.setup[-1])
        return name

    def seed(self):
        return self.random.randrange(1000)

    # New arguments

    def dtype(self, kinds):
        usual = [each for each in self.theme.dtypes if kind_of(np.zeros(0, each)) in kinds]
        if usual and not self.chance(self.theme.strays):
            return self.random.choice(usual)
        return self.random.choice(DTYPES[self.random.choice(kinds)])

    def extent(self, most=math.inf):
        fitting = [each for each in self.theme.extents if each <= most]
        return self.random.choice(fitting or range(1, min(most, 4) + 1))

    def shape(self, rank):
        for _ in range(SHAPE_ATTEMPTS):
            if math.prod(shape := self._any_shape(rank)) >= self.theme.min_items:
                break
        return shape

    def _any_shape(self, rank):
        shape = []
        for _ in range(rank):
            shape.append(self.extent(self.theme.max_items // max(1, math.prod(shape))))
        self.random.shuffle(shape)
        return tuple(shape)

    def new_array(self, shape, kinds, writable=False):
        self.theme.require_room(math.prod(shape))
        strides, is_odd = self._strides(shape), self.chance(self.theme.odd_layouts)
        writeable = writable or not self.chance(0.05)
        if is_odd and shape and not writable and self.chance(0.1):
            strides[self.random.randrange(len(shape))], writeable = 0, False
        reaches = [
            stride * max(extent - 1, 0) for stride, extent in zip(strides, shape, strict=True)
        ]
        span = sum(map(abs, reaches)) + 1
        buffer, start = self._room(span, kinds, is_odd)
        offset = start - sum(reach for reach in reaches if reach < 0)
        flag = "" if writeable else ", writeable=False"
        name = self.define(f"view({buffer}, {offset}, {tuple(shape)}, {tuple(strides)}{flag})")
        self.names.insert(0, name)
        if self.chance(0.02):
            self.names.insert(0, self.define(name))
        return name

    def _strides(self, shape):
        axes, strides, stride = list(range(len(shape))), [0] * len(shape), 1
        is_permuted, is_spread = (self.chance(self.theme.odd_layouts) for _ in range(2))
        if is_permuted:
            self.random.shuffle(axes)
        for axis in reversed(axes):
            step = self.random.choice([1, 1, 2, 3, -1, -2]) if is_spread else 1
            strides[axis] = stride * step
            stride *= abs(step) * max(shape[axis], 1) + (is_spread and self.chance(0.4))
        return strides

    def _room(self, span, kinds, is_odd):
        """A buffer with room for `span` items, perhaps over another argument, and where."""
        buffers = {
            name: buffer
            for name, buffer in self.replay.variables.items()
            if name.startswith("buffer") and buffer.size >= span and kind_of(buffer) in kinds
        }
        if buffers and self.chance(0.15):
            name = self.random.choice(list(buffers))
            slack = buffers[name].size - span
            nearby = min(slack, GUARD_ITEMS + self.random.randint(-2, 2))
            return name, self.random.choice([nearby, self.random.randint(0, slack)])
        dtype, flag = self.dtype(kinds), ""
        if is_odd and self.chance(0.1):
            flag = ", misaligned=True"
        elif is_odd and self.chance(0.1) and dtype != "bfloat16":
            dtype = f">{dtype}"
        flavour, count = self.random.choice(self.theme.flavours), span + 2 * GUARD_ITEMS
        call = f"numbers({count}, {dtype!r}, {flavour!r}, {self.seed()}{flag})"
        return self.define(call, "buffer"), GUARD_ITEMS

    # Operands, as source text

    def candidates(self, accepts):
        """The variables that `accepts`, shuffled with the newest ahead, so that chains form."""
        names = [name for name in self.names if accepts(self.replay.variables[name])]
        return sorted(
            names, key=lambda name: -((2 + self.names.index(name)) ** 2) * self.random.random()
        )

    def arrays(self, kinds, writable=False):
        def accepts(value):
            is_array = isinstance(value, np.ndarray) and kind_of(value) in kinds
            return is_array and (value.flags.writeable or not writable)

        return self.candidates(accepts)

    def array(self, kinds, ranks, writable=False):
        if self.loop:
            return self._array_in_loop(kinds, ranks, writable)
        names = [name for name in self.arrays(kinds, writable) if self.value(name).ndim in ranks]
        if not names or self.chance(0.08):
            rank = self.random.choice(
                [rank for rank in (0, 1, 1, 2, 2, 2, 3, 3, 4) if rank in ranks]
            )
            names = [self.new_array(self.shape(rank), kinds, writable)]
        name = self.random.choice(names) if writable else names[0]
        shape = self.value(name).shape
        if shape and self.chance(0.4 if writable else 0.2):
            smaller = [
                self.random.choice([n, n, max(n - 1, 1), max(n - 2, 1), n // 2 + 1]) for n in shape
            ]
            self.random.shuffle(smaller)
            return self.carved(name, smaller) or name
        return name

    def _array_in_loop(self, kinds, ranks, writable):
        names = [name for name in self.arrays(kinds) if self._is_local(name)]
        if names and not writable and self.value(names[0]).ndim in ranks and self.chance(0.7):
            return names[0]
        rank = self.random.choice([rank for rank in (1, 1, 1, 2, 2, 3) if rank in ranks])
        shape = [self.random.choice([self.loop.longest, self.extent(70)]) for _ in range(rank)]
        shape[self.random.randrange(rank)] = self.loop.longest
        if names and writable and self.chance(0.8):
            shape = self.value(names[0]).shape or shape
        return self.shaped(shape, kinds, writable)

    def _is_local(self, name):
        return name.startswith("v") and name not in self.loop.outer_names

    def shaped(self, shape, kinds, writable=False, near=None):
        """An array of exactly this shape; by preference one that shares memory with `near`."""
        names = self.arrays(kinds, writable)
        if near is not None and self.chance(0.5):
            names.sort(key=lambda name: not np.may_share_memory(self.value(name), near))
        for name in names if self.chance(0.85) else ():
            have = self.value(name).shape
            if self.loop and self._is_local(name):
                if have == tuple(shape) and not writable:
                    return name
            elif have == tuple(shape) and not self.loop and self.chance(0.85):
                return name
            elif math.prod(have) == math.prod(shape) and not self.loop and self.chance(0.3):
                return f"{name}.reshape({tuple(shape)})"
            elif text := self.carved(name, shape):
                return text
        if not self.loop:
            return self.new_array(shape, kinds, writable)
        roomy = [extent + self.random.choice([0, 1, self.loop.last]) for extent in shape]
        roomy += [self.loop.last + 1] * (len(shape) < 2 and self.chance(0.6))
        self.random.shuffle(roomy)
        name = self.new_array(roomy, kinds, writable)
        return self.carved(name, shape)

    def carved(self, name, shape):
        """A view of the variable that has this shape, or None if it is too small."""
        have = self.value(name).shape
        free, sources = list(range(len(have))), {}
        in_order = self.chance(0.7)
        for axis in sorted(range(len(shape)), key=lambda axis: -shape[axis]):
            fitting = [each for each in free if have[each] >= shape[axis]]
            if fitting:
                aligned = axis + len(have) - len(shape)
                is_aligned = in_order and aligned in fitting
                sources[axis] = aligned if is_aligned else self.random.choice(fitting)
                free.remove(sources[axis])
            elif shape[axis] != 1:
                return None
        if any(have[each] == 0 for each in free):
            return None
        wanted = {source: shape[axis] for axis, source in sources.items()}
        key = [
            self.span(wanted[at], n) if at in wanted else self.place(n) for at, n in enumerate(have)
        ]
        text = f"{name}[{', '.join(key if sources else [*key, '...'])}]"
        order = [sorted(wanted).index(sources[axis]) for axis in sorted(sources)]
        if order != sorted(order):
            text += ".T" if order == sorted(order, reverse=True) else f".transpose({order})"
        if len(sources) < len(shape):
            text += (
                f"[{', '.join(':' if axis in sources else 'None' for axis in range(len(shape)))}]"
            )
        return text

    def span(self, count, extent):
        """A slice of `count` items out of `extent`."""
        if self.loop and count == self.loop.longest:
            return self._moving_span(count, extent)
        if count == 0:
            return "0:0"
        steps = [step for step in (1, 1, 1, 1, 1, -1, 2, -2, 3) if (count - 1) * abs(step) < extent]
        step = self.random.choice(steps)
        reach = (count - 1) * abs(step) + 1
        low = self.random.choice([0, extent - reach, self.random.randint(0, extent - reach)])
        if step < 0:
            return f"{low + reach - 1}:{low - 1 if low else ''}:{step}"
        stop = self.random.choice([low + reach, low + reach - extent]) or ""
        return f"{low or ''}:{stop}" + (f":{step}" if step > 1 else "")

    def _moving_span(self, longest, extent):
        length, start = parenthesised(self.loop.length), self.random.randint(0, extent - longest)
        spans = [f":{length}", f"{start}:{start} + {length}", f"{extent} - {length}:"]
        if extent >= longest + self.loop.last:
            spans += [f"i:i + {length}"] * 3
        if extent >= 2 * longest:
            spans.append(f":2 * {length}:2")
        if extent > longest:
            spans.append(f"{length}:0:-1")
        return self.random.choice(spans)

    def place(self, extent):
        """An index into an axis."""
        if self.loop and self.chance(0.8):
            inside = extent > self.loop.last
            return self.random.choice(["i", "i", "i - 1", "-1 - i"]) if inside else f"i % {extent}"
        index = str(self.random.randrange(-extent, extent))
        return self.define(index, "n") if self.chance(0.2) else index

    def broadcastable(self, shape, kinds, near=None):
        if self.chance(0.2):
            return self.scalar(kinds)
        if self.chance(0.35):
            shape = [1 if self.chance(0.4) else extent for extent in shape]
            shape = shape[self.random.randint(0, len(shape)) * self.chance(0.5) :]
        return self.shaped(shape, kinds, near=near)

    def scalar(self, kinds):
        """A literal, a Python number known only at run time, or a NumPy scalar."""
        names = self.candidates(lambda value: np.isscalar(value) and kind_of(value) in kinds)
        if names and self.chance(0.5):
            return names[0]
        if self.chance(0.2):
            return self.item(kinds)
        text = self.literal(kind_of(np.zeros(0, self.dtype(kinds))))
        return self.define(text, "n") if self.chance(0.4) else parenthesised(text)

    def item(self, kinds):
        return f"{self.shaped((), kinds)}[()]".replace(", ...][()]", "]")

    def literal(self, kind):
        if "edges" in self.theme.flavours and kind in EDGE_LITERALS and self.chance(0.3):
            return self.random.choice(EDGE_LITERALS[kind])
        texts = LITERALS[kind]
        if self.theme.flavours == ("whole",):
            texts = [text for text in texts if "." not in text or text.endswith(".0")]
        return self.random.choice(texts)

    def python_number(self, kind):
        """A Python int, float or complex that is known only at run time."""
        wanted = {"i": int, "f": float, "c": complex}[kind]
        names = self.candidates(lambda value: type(value) is wanted)
        if names and self.chance(0.4):
            return names[0]
        if kind != "i" and self.chance(0.5):
            parts = [round(self.random.gauss(0, 1.5), 3) for _ in range(1 + (kind == "c"))]
            return self.define(repr(wanted(*parts)), "n")
        return self.define(self.literal(kind), "n")

    def indices(self, shape, extent, lowest=None):
        lowest = self.random.choice([0, -extent]) if lowest is None else lowest
        dtypes = (
            ["i8", "i8", "i4"] + ["i1"] * (extent < 128) + ["u2"] * (not lowest and extent < 2**16)
        )
        dtype = self.random.choice(dtypes)
        return self.define(
            f"positions({tuple(shape)}, {lowest}, {extent}, {dtype!r}, {self.seed()})"
        )
