"""Whole programs, written one operation at a time."""

import dataclasses
import itertools
import platform
from collections import Counter, defaultdict
from random import Random

import numpy as np
from fuzz import holes
from fuzz.calls import calls
from fuzz.lists import list_program
from fuzz.mixed_types import mixed_types
from fuzz.operations import OPERATIONS
from fuzz.outside_state import outside_state
from fuzz.program import WITNESS_SUFFIX, Program, Step, names_in
from fuzz.replay import Replay, UnspecifiedError
from fuzz.scope import DTYPES, Loop, Scope, Theme, kind_of
from fuzz.script import Script

from ngjit.target import named_target

MIN_OPERATIONS, MAX_OPERATIONS = 3, 15
ATTEMPTS = 12  # to find operands that NumPy accepts for an operation
MAX_RANK = 5

FAMILIES = defaultdict(list)
for _operation in OPERATIONS:
    FAMILIES[_operation.family].append(_operation)

# How often each family is drawn. "loop" and "branch" hold other operations.
OPTIMISER = {
    "ring": 8, "arithmetic": 4, "view": 5, "reduction": 5, "fused": 1, "product": 2, "write": 4,
    "stencil": 3,
}  # fmt: skip
IN_LOOPS = {"ring": 6, "arithmetic": 2, "reduction": 2, "product": 1}
WEIGHTS = {
    "rules": {family: len(members) ** 0.6 for family, members in FAMILIES.items()} | {"loop": 2},
    "fusion": OPTIMISER | {"shape": 2, "contraction": 1, "gather": 1, "scatter": 1, "branch": 1},
    "loops": OPTIMISER | {"loop": 20, "nest": 20, "branch": 3},
    "large": OPTIMISER | {"loop": 1, "nest": 2},
    "fastmath": {"ring": 8, "view": 4, "product": 2, "write": 2, "stencil": 2},
}
STYLES = ["rules"] * 5 + ["fusion"] * 4 + ["loops"] * 3 + ["large"] * 7 + ["fastmath"]


def _runnable_cpus():
    if platform.machine() != "x86_64":
        return ["host"]
    has_avx2 = "+avx2" in named_target("host").features
    return ["host", "sse"] + ["host", "avx2"] * has_avx2


# Each option, the share of programs that set it, and its values.
OPTIONS = {
    "dynamic": (0.3, [True]),
    "opt_level": (0.12, [0, 1, 2]),
    "tile_cache_size": (0.3, [1024, 4096, 32768]),
    "tile_cache_level": (0.15, [1]),
    **{switch: (0.04, [False]) for switch in ("parallel", "fuse", "inplace", "tile")},
}
FALLBACK_SHARE = 0.05  # of scripts, which then may not be refused at all


def array_operations(random):
    count = min(random.randint(MIN_OPERATIONS, MAX_OPERATIONS) for _ in range(3))  # mostly short
    writer = Writer(random, random.choice(STYLES))
    while (room := count - writer.program().operation_count) and not writer.has_raised:
        writer.add_any(room)
    options = {"fastmath": True} if writer.style == "fastmath" else {}
    return dataclasses.replace(writer.finish(), options=options)


# Each kind of program, its writer and its share of a campaign.
KINDS = {
    "arrays": (array_operations, 0.35),
    "types": (mixed_types, 0.25),
    "lists": (list_program, 0.15),
    "calls": (calls, 0.1),
    "state": (outside_state, 0.15),
}


def programs(seed, kinds=tuple(KINDS)):
    """Pairs of a kind and a program, without end. No two have the same source."""
    seen = set()
    for number in itertools.count():
        random = Random(f"{seed} {number}")
        (kind,) = random.choices(kinds, [KINDS[each][1] for each in kinds])
        program = KINDS[kind][0](random)
        if program.source() not in seen:
            seen.add(program.source())
            yield kind, _configured(program, random)


def _configured(program, random):
    options = {
        name: random.choice(values)
        for name, (share, values) in OPTIONS.items()
        if random.random() < share
    }
    if isinstance(program, Script) and random.random() < FALLBACK_SHARE:
        options["fallback"] = True
    cpu = random.choice(_runnable_cpus())
    return dataclasses.replace(program, options=program.options | options, cpu=cpu)


def tour(seed):
    """Programs that together hold every operation."""
    random = Random(seed)
    pending = random.sample(OPERATIONS, len(OPERATIONS))
    failures = Counter()
    while pending:
        assert max(failures.values(), default=0) < ATTEMPTS, (
            f"NumPy rejects {failures.most_common(1)}"
        )
        writer, unplaced = Writer(random, "rules", may_raise=False), []
        while pending and len(writer.steps) < MAX_OPERATIONS:
            operation = pending.pop()
            if not writer.add(operation):
                unplaced.append(operation)
        pending += unplaced
        failures.update(unplaced)
        yield writer.finish()


def _theme(random, style):
    if style == "large":  # past the sizes at which tiles, reduction blocks and threads begin
        extents = [
            random.randint(*span) for span in ((2, 20), (60, 140), (200, 520), (50_000, 150_000))
        ]
        max_items = 200_000
    else:
        around_vectors = random.choice([2, 4, 8, 16, 32, 64]) + random.randint(-1, 1)
        extents = [
            random.randint(1, 5),
            random.randint(2, 9),
            around_vectors,
            random.randint(1, 70),
        ]
        extents += [0] * (random.random() < 0.03)
        max_items = random.choice([100, 600, 5000])
    dtypes = [
        random.choice(DTYPES[random.choice("biiufffffc")]) for _ in range(random.randint(1, 3))
    ]
    flavours = random.choice(
        [("whole",)] * 3 + [("smooth",), ("smooth", "whole", "wide"), ("edges", "smooth", "whole")]
    )
    theme = Theme(tuple(extents), max_items, tuple(dtypes), flavours, random.choice([0, 0.2, 0.6]))
    if style == "large":
        return dataclasses.replace(theme, min_items=50_000)
    if style == "fastmath":
        return dataclasses.replace(theme, dtypes=("f4", "f8"), flavours=("whole",), strays=0)
    return theme


class Writer:
    def __init__(self, random, style, may_raise=True):
        self.random, self.style, self.may_raise = random, style, may_raise
        self.scope = Scope(random, _theme(random, style))
        self.steps, self.results, self.has_raised = [], [], False

    def program(self):
        return Program(tuple(self.scope.setup), tuple(self.steps))

    def finish(self):
        """Return what nothing reads, which keeps it alive, and a few of the other variables."""
        results = [
            name
            for name in self.results
            if sum(name in names_in(repr(step)) for step in self.steps) < 2
            or self.scope.chance(0.15)
        ]
        return dataclasses.replace(self.program(), results=tuple(results)).pruned()

    def add_any(self, room):
        family = self._family(WEIGHTS[self.style])
        if family in FAMILIES:
            self.add(self.random.choice(FAMILIES[family]))
        else:
            self._attempt(lambda: self._add_block(family, room))

    def add(self, operation):
        return any(self._attempt(lambda: self._add_step(operation)) for _ in range(ATTEMPTS))

    def _family(self, weights):
        return self.random.choices(list(weights), list(weights.values()))[0]

    def _attempt(self, extend):
        scope = self.scope
        before = list(scope.setup), list(scope.names), list(self.results)
        self._has_written = False
        try:
            extend()
        except (
            UnspecifiedError,
            ValueError,
            TypeError,
            IndexError,
            ArithmeticError,
            AttributeError,
        ):
            for line in scope.setup[len(before[0]) :]:
                scope.replay.variables.pop(line.partition(" ")[0], None)
            scope.setup, scope.names, self.results = before
            scope.loop = None
            if self._has_written:
                self._rerun()
            return False
        return True

    def _rerun(self):
        self.scope.replay = Replay(self.scope.setup)
        for step in self.steps:
            self.scope.replay.run(step)

    def _add_step(self, operation):
        step = self._draft(operation)
        try:
            step = self._run(step, operation)
        except (ValueError, TypeError, IndexError, ArithmeticError):
            if not self._may_end_with(operation):
                raise
            self.has_raised = True
        self.steps.append(step)

    def _may_end_with(self, operation):
        """NumPy does not say how much of a write that raises has been made."""
        is_late = len(self.steps) >= MIN_OPERATIONS - 1 and not self.program().witnesses
        return self.may_raise and is_late and not operation.writes and self.scope.chance(0.05)

    def _draft(self, operation):
        filler = holes.Holes(self.scope, operation, self.scope.fresh_name("v"))
        code = filler.fill(operation.template)
        operands = list(dict.fromkeys(holes.operands_in(code)))
        filler.all, filler.value, filler.each = ", ".join(operands), code, holes.as_lambda(code)
        requires, tolerance = operation.requires, operation.tolerance
        if any(kind_of(self.scope.value(each)) == "c" for each in operands):
            tolerance = operation.on_complex or tolerance
        if self.style == "fastmath":
            requires = f"small_whole($all) and ({requires or True})"
        if not operation.writes and "$result" not in operation.template:
            code = f"{filler.result} = {code}"
        texts = map(filler.fill, (requires, tolerance, operation.writes or "$result"))
        return Step(*map(holes.plain, (code, *texts)))

    def _run(self, step, operation, exactly=False):
        scope = self.scope
        self._has_written |= bool(operation.writes)
        if scope.replay.run(step) is not None:
            if exactly or self.style == "fastmath":
                raise UnspecifiedError("inexact")
            step = dataclasses.replace(step, witness=scope.fresh_name("w") + WITNESS_SUFFIX)
        if not operation.writes:
            if not operation.is_final:
                value = scope.value(step.subject)
                scope.theme.require_room(np.size(value))
                if np.ndim(value) > MAX_RANK:
                    raise UnspecifiedError("too many axes")
                scope.names.append(step.subject)
            self.results.append(step.subject)
        return step

    def _add_block(self, family, room):
        """A loop or a branch, whose body ends by writing to an array that outlives it."""
        scope, outer_results = self.scope, list(self.results)
        outer_names = frozenset(scope.names)
        header = (
            self._open_loop(outer_names) if family == "loop" else f"if {scope.item('iuf')} > 0:"
        )
        count, body = self.random.randint(1, min(room, 4)), []
        while len(body) < count:
            writes = len(body) == count - 1 or scope.chance(0.2)
            operation = self.random.choice(FAMILIES["write" if writes else self._family(IN_LOOPS)])
            if not any(hole in operation.template for hole in ("$key", "$einsum")):
                body.append(self._run(self._draft(operation), operation, exactly=True))
        scope.loop, self.results = None, outer_results
        scope.names = [name for name in scope.names if name in outer_names or name[0] != "v"]
        step = Step(header, body=tuple(body))
        self._rerun()
        scope.replay.run(step)
        self.steps.append(step)

    def _open_loop(self, outer_names):
        scope = self.scope
        stop = max(3, scope.extent(70 if self.style == "large" else 35))
        start, window = self.random.randint(0, 1), scope.extent(600) + 1
        length, longest, at = self.random.choice(
            [
                ("i", stop - 1, stop - 1),
                (f"{stop} - i", stop - start, start),
                (str(window), window, 1),
            ]
        )
        scope.loop = Loop(stop - 1, length, longest, outer_names)
        scope.replay.variables["i"] = at
        bound = scope.define(str(stop), "n") if scope.chance(0.5) else stop
        forms = [f"{start}, {bound}"] * 3 + [
            f"{bound} - 1, {start - 1}, -1",
            f"{start}, {bound}, 2",
        ]
        return f"for i in range({self.random.choice(forms)}):"
