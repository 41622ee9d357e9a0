"""Sizes that vary from call to call, so that one program serves them all.

Each is a parameter with a range that a guard checks. A condition on sizes alone, such as two shapes
agreeing, is decided now and becomes another guard, so it leaves no check in the program. Whatever
needs a size as a constant makes that size exact again.

An export has no guards and no other program to turn to. There a size may be 0 or 1, and conditions
on it stay in the program, like those on data.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, NamedTuple

from mlir import ir

from ngjit.contract import formulas
from ngjit.contract.signature import Formula, Holds, Measure, SizeValue, Source, path_of
from ngjit.errors import user_line
from ngjit.frontend.recording.history import EXACT_LAYOUTS, Layout, Retrace
from ngjit.ir.bounds import is_choice
from ngjit.ir.index import (
    INT64_MAX,
    INT64_MIN,
    fits_int64,
    greatest,
    index_of,
    lower_bound,
    upper_bound,
)
from ngjit.ir.linear import (
    Apply,
    Index,
    atom,
    atoms_in,
    constant_part,
    substituted,
    terms_of,
    values_in,
)
from ngjit.ir.logic.flags import truth_given
from ngjit.ir.operations import integer_attribute, producer
from ngjit.ir.scalar import PREDICATES
from ngjit.ir.sizes import Size, declare_size
from ngjit.ir.strides import estimate
from ngjit.ir.types import integer_type

if TYPE_CHECKING:
    from ngjit.frontend.recording.graph import Graph

# 0 and 1 stay exact, which settles broadcasting.
MIN_SIZE, MAX_SIZE = 2, 1 << 31
# How far above its usual value a size may go, each time that a product of sizes could overflow.
REACHES = (MAX_SIZE, 1 << 8, 1 << 2)
MAX_CONDITIONS = 256  # each costs a few nanoseconds at every call

_SIGNS = {numbers[0]: sign for sign, numbers in PREDICATES.items()}


class _Symbol(NamedTuple):
    formula: Formula
    measures: list[Measure]  # all that are equal to it


class Sizes:
    def __init__(self, graph: Graph) -> None:
        self._graph, self._history, self._lessons = graph, graph.history, graph.lessons
        self.layout: Layout = {}
        self.expected: set[Source] = set()
        # Numbers that were read from small arrays of sizes, each with those sizes.
        self.derived: dict[ir.Value, list[Index]] = {}
        self._symbols: dict[ir.Value, _Symbol] = {}
        self._ranges: dict[ir.Value, Size] = {}
        self._values: dict[Any, int] = {}  # of measures and formulas, in this call
        self._decided: dict[Index, bool] = {}  # whether each is at most 0

    def __bool__(self) -> bool:
        return bool(self._symbols)

    @property
    def has_guards(self) -> bool:
        return self._graph.has_python

    # Choosing.

    def note(self, measure: Measure, value: int) -> None:
        self.layout[measure] = self._values[measure] = value

    def expect(self, source: Source, with_arguments: bool = False) -> None:
        """Let the sizes in this input vary from the first call on, and perhaps the arguments'."""
        self.expected.add(source)
        if with_arguments and not self._lessons.expects_sizes:
            self._lessons.expects_sizes = True
            if self.layout:  # some have been taken as they are
                raise Retrace

    def varies(self, measure: Measure, value: int, is_likely: bool = False) -> bool:
        """Has it changed often enough? With `dynamic=True`, a likely one need not have."""
        history, lessons = self._history, self._lessons
        is_stride = measure.what == "stride"
        is_barred = history.dynamic is False or lessons.is_exact or measure in lessons.exact
        if is_barred or not MIN_SIZE <= (abs(value) if is_stride else value) <= MAX_SIZE:
            return False
        if self.expected.intersection(path_of(measure.source)):
            return True
        has_changed = any(each.get(measure, value) != value for each in history.layouts)
        if history.dynamic or lessons.expects_sizes:
            return is_likely or has_changed
        return has_changed and len(history.layouts) >= EXACT_LAYOUTS

    def symbol(self, measure: Measure, reach: int = MAX_SIZE) -> Index:
        """A noted extent or integer. Those that have always been equal share one symbol."""
        for parameter, known in self._symbols.items() if self.has_guards else ():
            if known.formula is known.measures[0] and self._are_twins(measure, known.measures[0]):
                known.measures.append(measure)
                self.require_equal(measure.source, measure, atom(parameter))
                return atom(parameter)
        seen = max(each.get(measure, 0) for each in (self.layout, *self._history.layouts))
        return self._new_symbol(measure, measure, MIN_SIZE * self.has_guards, seen, reach)

    def gap(self, stride: Measure, length: Formula, span: Index, unit: int, reach: int) -> Index:
        """By how much a stride's length exceeds `span`, in multiples of `unit`."""
        inner = self.formula(span)
        assert inner is not None
        items = formulas.combined("floordivsi", formulas.difference(length, inner), unit)
        gap = self._new_symbol(stride, items, 0, abs(self._values[stride]) // unit, reach) * unit
        self.require_equal(stride.source, length, span + gap)
        return gap

    def _new_symbol(
        self, measure: Measure, formula: Formula, least: int, seen: int, reach: int
    ) -> Index:
        usual = min(1 << (seen - 1).bit_length(), MAX_SIZE)  # rounded, for the disk cache
        reach = min(reach, REACHES[self._lessons.bounded.get(measure, 0)])
        size = Size(least, min(usual * reach, MAX_SIZE), usual)
        self._graph.guards.append(Holds(measure.source, size.least, formula, size.most))
        parameter = self._graph.add_parameter(SizeValue(measure.source, formula), integer_type(64))
        declare_size(parameter, size)
        self._symbols[parameter] = _Symbol(formula, [measure])
        self._ranges[parameter] = size
        return atom(parameter)

    def now(self, index: Index) -> int:
        """Its value in this call, with a typical one for what does not come from sizes."""
        return estimate(
            index, lambda at: formulas.evaluate(self._symbols[at].formula, self._values)
        )

    def _are_twins(self, first: Measure, second: Measure) -> bool:
        layouts = (*self._history.layouts, self.layout)
        return all(each.get(first) == each.get(second) for each in layouts)

    # Lessons.

    def measures_in(self, values: Iterable[ir.Value]) -> set[Measure]:
        return {m for each in values if each in self._symbols for m in self._symbols[each].measures}

    def _measures_of(self, indices: Iterable[Index]) -> set[Measure]:
        return self.measures_in(value for index in indices for value in values_in(index))

    def make_exact(self, *indices: Index) -> None:
        """Trace again with constants for the sizes in these, if there are any."""
        if measures := self._measures_of(indices) - self._lessons.exact:
            self._lessons.exact |= measures
            self._history.exact_at = user_line()
            raise Retrace

    def bound(self, *indices: Index) -> None:
        """Trace again with narrower ranges for the sizes in these, and in the end with none."""
        bounded, measures = self._lessons.bounded, self._measures_of(indices)
        level = 1 + min((bounded.get(each, 0) for each in measures), default=len(REACHES))
        if level >= len(REACHES):
            return self.make_exact(*indices)
        bounded.update((each, max(level, bounded.get(each, 0))) for each in measures)
        raise Retrace

    def give_up(self) -> None:
        """Trace again with no size varying, if any does. Exact code never refuses more."""
        if self:
            self._lessons.become_exact()
            raise Retrace

    # Formulas and conditions.

    def formula(self, index: Index) -> Formula | None:
        """None unless the entry can compute it, from sizes and constants."""
        parts: dict[Any, Formula] = {}

        def total(index: Index) -> Formula:
            terms = (formulas.combined("muli", parts[k], n) for k, n in terms_of(index).items())
            return formulas.combined("addi", *terms, constant_part(index))

        known = self._symbols if self.has_guards else {}
        if not all(each in known for each in values_in(index)) or not fits_int64(index):
            return None
        for key in atoms_in(index):
            if not isinstance(key, Apply):
                parts[key] = self._symbols[key].formula
            elif key.name == "shrsi":
                parts[key] = formulas.difference(
                    formulas.combined("at_most", 0, total(key.left)), 1
                )
            else:
                parts[key] = formulas.combined(key.name, total(key.left), total(key.right))
        return total(index)

    def is_formula(self, index: Index) -> bool:
        """Is it a run-time value that the entry can compute?"""
        return not isinstance(index, int) and self.formula(index) is not None

    def require_equal(self, source: Source, measured: Formula, size: Index) -> None:
        expected = self.formula(size)
        assert expected is not None or not self.has_guards
        if expected is not None:
            self._graph.guards.append(Holds(source, expected, measured, expected))

    def at_most(self, left: Index, right: Index) -> bool | None:
        """`left <= right` in this call and all that share its program, if sizes alone decide it."""
        excess = left - right
        if upper_bound(excess) <= 0 or lower_bound(excess) > 0:
            return upper_bound(excess) <= 0
        if excess not in self._decided:
            formula = self.formula(excess)
            if formula is None:
                return None
            if len(self._decided) >= MAX_CONDITIONS:
                self.give_up()
            holds = self._decided[excess] = formulas.evaluate(formula, self._values) <= 0
            source = self._symbols[next(values_in(excess))].measures[0].source
            low, high = (INT64_MIN, 0) if holds else (1, INT64_MAX)
            self._graph.guards.append(Holds(source, low, formula, high))
            self._narrow(excess if holds else 1 - excess)
        return self._decided[excess]

    def _narrow(self, fact: Index) -> None:
        """Let the passes know a guard `fact <= 0`, if it limits a single size."""
        (symbol, factor), *others = terms_of(fact).items()
        if others or symbol not in self._ranges:
            return
        least, most, usual = self._ranges[symbol]
        if factor > 0:
            most = min(most, -constant_part(fact) // factor)
        else:
            least = max(least, -(constant_part(fact) // factor))
        if least == most:
            self.make_exact(fact)
        self._ranges[symbol] = Size(least, most, min(usual, most))
        declare_size(symbol, self._ranges[symbol])

    def are_equal(self, left: Index, right: Index) -> bool | None:
        """Unequal sizes stay so under one guard, whichever is the greater."""
        excess = left - right
        if not self.is_formula(excess):
            return excess == 0 if isinstance(excess, int) else None
        is_zero = formulas.evaluate(self.formula(excess) or 0, self._values) == 0
        return (
            self.at_most(excess, 0) and self.at_most(0, excess)
            if is_zero
            else not self.at_most(1, greatest(excess, -excess))
        )

    def settled(self, index: Index) -> Index:
        """Without the choices that clamp a slice, if guards can make them. `x[4:]` has `n - 4`."""
        if not self.is_formula(index):
            return index
        new: dict[Any, Index] = {}
        for key in atoms_in(index):
            new[key] = atom(key)
            if isinstance(key, Apply):
                left, right = (substituted(side, new.__getitem__) for side in key[1:])
                if is_choice(key):
                    new[key] = left if self.at_most(left, right) == (key.name == "minsi") else right
                elif key.name == "shrsi":
                    new[key] = 0 if self.at_most(0, left) else -1
                else:
                    new[key] = left * right if key.name == "muli" else left // greatest(right, 1)
        return substituted(index, new.__getitem__)

    def decide(self, flag: ir.Value, depth: int = 8) -> bool | None:
        """The flag, if it compares sizes and constants alone."""
        op = producer(flag)
        if not self or op is None or not depth:
            return None
        if op.name == "arith.cmpi" and op.operands[0].type == integer_type(64):
            sign, (left, right) = (
                _SIGNS.get(integer_attribute(op, "predicate")),
                map(index_of, op.operands),
            )
            return (
                self._compare(sign, left, right) if sign and self.is_formula(left - right) else None
            )
        if op.name not in ("arith.andi", "arith.ori", "arith.xori"):
            return None
        sides = {each: self.decide(each, depth - 1) for each in op.operands}
        return truth_given(
            flag, {each: truth for each, truth in sides.items() if truth is not None}
        )

    def _compare(self, sign: str, left: Index, right: Index) -> bool:
        if sign in ("==", "!="):
            return self.are_equal(left, right) == (sign == "==")
        less, more = (left, right) if sign[0] == "<" else (right, left)
        return bool(self.at_most(less + (not sign.endswith("=")), more))
