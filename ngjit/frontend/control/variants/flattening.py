"""Doing without the branch between two arms, if both have the same effects.

    if v is the Python 100: out[i] = uint8(100)      =>      out[i] = v's number
    else:                   out[i] = v's number

Arithmetic from both sides runs whatever the arm, and each check is made to hold for the other arm.
Each effect is kept once, with a select for any operand that is not the same on both sides.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from mlir import ir

from ngjit.ir.dialect import CHECKED_ARITHMETIC, DIVISIONS, only_computes
from ngjit.ir.editing import move_into_place, replace_results, replace_value, set_operands
from ngjit.ir.integers import fits
from ngjit.ir.logic.equivalence import Equivalence, are_alike
from ngjit.ir.logic.flags import any_flag, negation
from ngjit.ir.operations import blocks, children, emit, is_inside
from ngjit.ir.scalar import Val, constant_of, operation

# The first arm is the rarer one, so only this much of its arithmetic is worth running for nothing.
MAX_SPECULATED_OPERATIONS = 64

Difference = tuple[ir.Operation, int, ir.Value]
"""An operation of the second side, the place of an operand, and what the first side has there."""


class Flattening:
    """The plan for an `scf.if` whose sides have been traced, and have no terminators yet."""

    def __init__(self, draft: ir.Operation, known: Mapping[ir.Value, Any]) -> None:
        self.equivalence = Equivalence(known)
        self.replaced: dict[ir.Value, ir.Value] = {}
        """The values that stay behind in the draft, and what stands for each."""
        self._condition = Val(draft.operands[0])
        self._sides = [children(block) for block in blocks(draft)]
        self._effects = [[op for op in side if not _can_speculate(op)] for side in self._sides]
        self._differences: list[list[Difference]] = []
        first, second = self._effects
        self.is_possible = (
            len(first) == len(second)
            and len(self._sides[0]) <= max(MAX_SPECULATED_OPERATIONS, len(self._sides[1]))
            and all(map(self._pair_effects, first, second))
        )

    def _pair_effects(self, first: ir.Operation, second: ir.Operation) -> bool:
        self._differences.append([])
        return self._pair(first, second, (first, second))

    def _pair(
        self, first: ir.Operation, second: ir.Operation, roots: Sequence[ir.Operation]
    ) -> bool:
        if not are_alike(first, second) or len(blocks(first)) != len(blocks(second)):
            return False
        for at, (own, other) in enumerate(zip(first.operands, second.operands, strict=True)):
            if not self.equivalence.are_equal(own, other):
                is_number = isinstance(own.type, ir.IntegerType | ir.FloatType)
                if not is_number or any(map(is_inside, (own, other), roots)):
                    return False
                self._differences[-1].append((second, at, own))
        for own, other in zip(blocks(first), blocks(second), strict=True):
            if (len(own.arguments), len(own.operations)) != (
                len(other.arguments),
                len(other.operations),
            ):
                return False
            self.equivalence.twins.update(zip(own.arguments, other.arguments, strict=True))
            pairs = zip(children(own), children(other), strict=True)
            if not all(self._pair(*pair, roots) for pair in pairs):
                return False
        self.equivalence.twins.update(zip(first.results, second.results, strict=True))
        return True

    def emit(self) -> None:
        """Move both sides' work to the insertion point."""
        sides = list(map(iter, self._sides))
        for first, second, differences in zip(*self._effects, self._differences, strict=True):
            self._speculate(sides[0], first, is_first=True)
            self._speculate(sides[1], second, is_first=False)
            for user, at, own in differences:
                own, other = self.replaced.get(own, own), user.operands[at]
                set_operands(user, self.equivalence.chosen(self._condition, [own], [other]), at)
            move_into_place([second])
            self._replace(first, list(second.results))
        self._speculate(sides[0], None, is_first=True)
        self._speculate(sides[1], None, is_first=False)

    def _speculate(
        self, ops: Iterator[ir.Operation], end: ir.Operation | None, is_first: bool
    ) -> None:
        for op in itertools.takewhile(lambda op: op is not end, ops):
            with op.location:
                if op.name in CHECKED_ARITHMETIC:
                    name, (left, right) = CHECKED_ARITHMETIC[op.name], map(Val, op.operands)
                    holds = self._or_other_arm(fits(name, left, right), is_first)
                    emit("ng.check", [holds], failure=op.attributes["failure"])
                    self._replace(op, [operation(name, left, right).value])
                    continue
                if op.name == "ng.check":
                    set_operands(op, [self._or_other_arm(Val(op.operands[0]), is_first)])
                move_into_place([op])

    def _or_other_arm(self, holds: Val, is_first: bool) -> ir.Value:
        return any_flag([negation(self._condition) if is_first else self._condition, holds]).value

    def _replace(self, op: ir.Operation, values: Sequence[ir.Value]) -> None:
        self.replaced.update(zip(op.results, values, strict=True))
        replace_results(op, values)

    def current(self, values: Sequence[ir.Value]) -> list[ir.Value]:
        """Python objects still name what stayed behind, and so may what was emitted for them."""
        for old, new in self.replaced.items():
            replace_value(old, new)
        return [self.replaced.get(each, each) for each in values]


def _can_speculate(op: ir.Operation) -> bool:
    if op.name in DIVISIONS:
        return constant_of(op.operands[1]) not in (None, 0, -1)
    return only_computes(op.name) or op.name == "ng.check" or op.name in CHECKED_ARITHMETIC
