"""Proving that two SSA values are equal on one side of a branch, so that neither need be chosen."""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from mlir import ir

from ngjit.ir.dialect import only_computes
from ngjit.ir.logic.flags import chosen_flag
from ngjit.ir.operations import emit, integer_attribute, producer
from ngjit.ir.scalar import COMPARISON_OPERATORS, PREDICATES, Val, constant_of
from ngjit.ir.types import BOOL, dtype_of, scalar_type

# Values that differ further back than this are taken to differ.
MAX_DEPTH = 64

_ARITHMETIC: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(("arith.addf", "arith.addi"), operator.add),
    **dict.fromkeys(("arith.subf", "arith.subi"), operator.sub),
    **dict.fromkeys(("arith.mulf", "arith.muli"), operator.mul),
    **dict.fromkeys(("arith.extf", "arith.extsi", "arith.sitofp"), operator.pos),
    "arith.divf": operator.truediv,
    "arith.negf": operator.neg,
    "math.absf": abs,
    "arith.andi": operator.and_,
    "arith.ori": operator.or_,
    "arith.xori": operator.xor,
    "arith.maxsi": max,
    "arith.minsi": min,
    "arith.select": lambda flag, if_true, if_false: if_true if flag else if_false,
}
_COMPARISONS = {
    (name, PREDICATES[sign][column]): compare
    for sign, compare in COMPARISON_OPERATORS.items()
    for name, column in (("arith.cmpi", 0), ("arith.cmpf", 2))
}
_EXTREMES = {
    PREDICATES[sign][column]: f"arith.{name}{suffix}"
    for sign, name in (("<", "min"), (">", "max"))
    for column, suffix in ((0, "si"), (1, "ui"))
}


class Equivalence:
    """On the true side of some condition, where the `known` values hold these numbers."""

    def __init__(self, known: Mapping[ir.Value, Any]) -> None:
        self.twins: dict[ir.Value, ir.Value] = {}
        """For a value of that side, the one that stands for it on the other."""
        self._numbers: dict[ir.Value, Any] = {
            v: np.asarray(n).view(dtype_of(v.type))[()] for v, n in known.items()
        }
        self._answers: dict[tuple[ir.Value, ir.Value], bool] = {}

    def are_equal(self, own: ir.Value, other: ir.Value, depth: int = MAX_DEPTH) -> bool:
        if self.twins.get(own, own) == other:
            return True
        if (own, other) not in self._answers:
            self._answers[own, other] = (
                own.type == other.type
                and bool(depth)
                and (
                    self._are_one_number(own, other)
                    or self._are_computed_alike(own, other, depth - 1)
                )
            )
        return self._answers[own, other]

    def chosen(
        self, condition: Val, own: Sequence[ir.Value], others: Sequence[ir.Value]
    ) -> list[ir.Value]:
        """`own` if the condition holds, and `others` if not, with as few selects as can be."""
        pairs = zip(own, others, strict=True)
        return [
            b if self.are_equal(a, b) else _select(condition, self.twins.get(a, a), b)
            for a, b in pairs
        ]

    def _are_one_number(self, own: ir.Value, other: ir.Value) -> bool:
        first = self._number(own, MAX_DEPTH)
        second = None if first is None else self._number(other, MAX_DEPTH)
        return second is not None and first.tobytes() == second.tobytes()

    def _are_computed_alike(self, own: ir.Value, other: ir.Value, depth: int) -> bool:
        first, second = producer(own), producer(other)
        if first is None or second is None or not only_computes(first.name):
            return False
        return (
            are_alike(first, second)
            and own.result_number == other.result_number
            and all(
                map(self.are_equal, first.operands, second.operands, [depth] * len(first.operands))
            )
        )

    def _number(self, value: ir.Value, depth: int) -> Any:
        """A NumPy scalar, with integers as signed; None if it is not known."""
        if value not in self._numbers:
            with np.errstate(all="ignore"):
                found = self._evaluated(value, depth - 1) if depth else None
                self._numbers[value] = (
                    None if found is None else np.asarray(found).astype(dtype_of(value.type))[()]
                )
        return self._numbers[value]

    def _evaluated(self, value: ir.Value, depth: int) -> Any:
        op = producer(value)
        if op is None or not isinstance(value.type, ir.IntegerType | ir.F32Type | ir.F64Type):
            return None
        if op.name == "arith.constant":
            return constant_of(value)
        is_comparison = op.name in ("arith.cmpi", "arith.cmpf")
        key = (op.name, integer_attribute(op, "predicate")) if is_comparison else None
        function = _COMPARISONS.get(key) if key else _ARITHMETIC.get(op.name)
        operands = []
        for operand in op.operands if function else ():
            operands.append(self._number(operand, depth))
            if operands[-1] is None:
                return None
        has_flag = any(each.dtype.kind == "b" for each in operands)  # which MLIR reads as -1
        is_logical = op.name in ("arith.andi", "arith.ori", "arith.xori", "arith.select")
        return function(*operands) if function and (is_logical or not has_flag) else None


def are_alike(first: ir.Operation, second: ir.Operation) -> bool:
    """Do they differ in nothing but their operands and their regions' contents?"""
    names = [name for name in first.attributes if (first.name, name) != ("ng.index", "failure")]
    return (
        first.name == second.name
        and len(first.attributes) == len(second.attributes)
        and all(
            n in second.attributes and first.attributes[n] == second.attributes[n] for n in names
        )
        and [each.type for each in first.operands] == [each.type for each in second.operands]
        and [each.type for each in first.results] == [each.type for each in second.results]
    )


def _select(condition: Val, if_true: ir.Value, if_false: ir.Value) -> ir.Value:
    """The lesser or the greater of two integers is one operation, which bounds can read."""
    test, type_ = producer(condition.value), if_true.type
    if type_ == scalar_type(BOOL):
        return chosen_flag(condition, Val(if_true), Val(if_false)).value
    if test is not None and test.name == "arith.cmpi":
        extreme, plain = _EXTREMES.get(integer_attribute(test, "predicate")), Equivalence({})
        if extreme and all(map(plain.are_equal, test.operands, (if_true, if_false))):
            return emit(extreme, [if_false, if_true], [type_]).result
    return emit("arith.select", [condition.value, if_true, if_false], [type_]).result
