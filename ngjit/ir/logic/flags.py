"""Reasoning about `i1` values, and combining them without emitting what constants decide."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from mlir import ir

from ngjit.ir.control import choices
from ngjit.ir.operations import body, producer
from ngjit.ir.scalar import Val, constant, constant_of, select
from ngjit.ir.types import BOOL

# `a and b and ...` nests as deep as it is long.
MAX_CONDITION_DEPTH = 16


def outcomes(
    flag: ir.Value, truth: bool, depth: int = MAX_CONDITION_DEPTH
) -> list[tuple[ir.Value, bool]]:
    """The flag with this truth, and the flags whose truth follows from that."""
    op, parts = producer(flag), []
    if op is None or not depth:
        return [(flag, truth)]
    if op.name == ("arith.andi" if truth else "arith.ori"):
        parts = [(each, truth) for each in op.operands]
    elif op.name == "arith.xori" and constant_of(op.operands[1]):
        parts = [(op.operands[0], not truth)]
    elif op.name in ("scf.if", "arith.select"):
        sides = zip(choices(flag), (True, False), strict=True)
        possible = [(side, taken) for side, taken in sides if not _is_constant(side, not truth)]
        if len(possible) == 1:
            parts = [(op.operands[0], possible[0][1]), (possible[0][0], truth)]
    return [(flag, truth), *(each for part in parts for each in outcomes(*part, depth - 1))]


def _is_constant(flag: ir.Value, truth: bool) -> bool:
    number = constant_of(flag)
    return number is not None and bool(number) == truth


def outcomes_here() -> dict[ir.Value, bool]:
    """The flags that the branches around the insertion point have settled."""
    block = ir.InsertionPoint.current.block
    settled: dict[ir.Value, bool] = {}
    while (op := block.owner.operation).name != "func.func":
        if op.name == "scf.if":
            settled.update(outcomes(op.operands[0], block == body(op)))
        block = op.block
    return settled


def truth_given(flag: ir.Value, settled: Mapping[ir.Value, bool], depth: int = 6) -> bool | None:
    """None if the settled flags do not decide it."""
    op, number = producer(flag), constant_of(flag)
    if flag in settled or number is not None or op is None or not depth:
        return settled.get(flag, None if number is None else bool(number))

    def truth(value: ir.Value) -> bool | None:
        return truth_given(value, settled, depth - 1)

    if op.name in ("scf.if", "arith.select"):
        taken = truth(op.operands[0])
        return None if taken is None else truth(choices(flag)[not taken])
    if op.name not in ("arith.andi", "arith.ori", "arith.xori"):
        return None
    sides, decisive = list(map(truth, op.operands)), op.name == "arith.ori"
    if op.name == "arith.xori":
        return None if None in sides else sides[0] != sides[1]
    return decisive if decisive in sides else None if None in sides else not decisive


def negation(flag: Val) -> Val:
    op = producer(flag.value)
    if flag.known is not None:
        return constant(not flag.known, BOOL)
    is_negated = op is not None and op.name == "arith.xori" and constant_of(op.operands[1])
    return Val(op.operands[0]) if op is not None and is_negated else ~flag


def chosen_flag(condition: Val, if_true: Val, if_false: Val) -> Val:
    first, second = if_true.known, if_false.known
    if if_true.value == if_false.value or (first is not None and first == second):
        return if_false
    if first is None and second is None:
        return select(condition, if_true, if_false)
    if first is None:
        return negation(condition) | if_true if second else condition & if_true
    if second is None:
        return condition | if_false if first else negation(condition) & if_false
    return condition if first else negation(condition)


def any_flag(flags: Iterable[Val]) -> Val:
    result = None
    for flag in flags:
        if flag.known:
            return flag
        if flag.known is None:
            result = flag if result is None else result | flag
    return constant(False, BOOL) if result is None else result
