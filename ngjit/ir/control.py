"""Structured control flow, built from Python callbacks, and what flows through it."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from mlir import ir

from ngjit.errors import SourceLine
from ngjit.ir.attributes import TILES
from ngjit.ir.index import emit_index
from ngjit.ir.linear import Index, Linear, atom
from ngjit.ir.operations import (
    ancestors,
    body,
    definer,
    emit,
    new_block,
    producer,
    source_lines,
    terminator,
)
from ngjit.ir.scalar import Val
from ngjit.ir.types import integer_type

Values = Sequence[ir.Value]

LOOPS = ("scf.for", "scf.while")
CONTROL_FLOW = (*LOOPS, "scf.if")


def _for(start: Index, stop: Index, step: int, initial: Values) -> tuple[ir.Operation, ir.Block]:
    counter = integer_type(64)
    bounds = [emit_index(bound, counter) for bound in (start, stop, step)]
    types = [value.type for value in initial]
    op = emit("scf.for", [*bounds, *initial], types, regions=1)
    return op, new_block(op, [counter, *types])


@contextmanager
def loop(stop: Index, start: Index = 0, step: int = 1) -> Iterator[Linear]:
    """`for i in range(start, stop, step)`, with a positive step."""
    _, block = _for(start, stop, step, ())
    with ir.InsertionPoint(block):
        yield atom(block.arguments[0])
        emit("scf.yield")


def fold(stop: Index, initial: Values, step: Callable[[Linear, Values], Values]) -> Values:
    """`for i in range(stop): values = step(i, values)`."""
    op, block = _for(0, stop, 1, initial)
    with ir.InsertionPoint(block):
        emit("scf.yield", step(atom(block.arguments[0]), list(block.arguments)[1:]))
    return list(op.results)


def repeat_while(
    condition: Callable[[Values], Val], initial: Values, step: Callable[[Values], Values]
) -> Values:
    """`while condition(values): values = step(values)`."""
    types = [value.type for value in initial]
    op = emit("scf.while", initial, types, regions=2)
    before, after = new_block(op, types), new_block(op, types, region=1)
    with ir.InsertionPoint(before):
        emit("scf.condition", [condition(list(before.arguments)).value, *before.arguments])
    with ir.InsertionPoint(after):
        emit("scf.yield", step(list(after.arguments)))
    return list(op.results)


def rarely(condition: Val) -> Val:
    """The condition, with a hint to LLVM that it is seldom true."""
    operands = [condition.value, condition.like(False).value]
    return Val(emit("llvm.intr.expect", operands, [condition.value.type]).result)


@contextmanager
def when(condition: Val) -> Iterator[None]:
    """`if condition:` with no results."""
    with ir.InsertionPoint(new_block(emit("scf.if", [condition.value], regions=2))):
        yield
        emit("scf.yield")


def branch(
    condition: Val,
    types: Sequence[ir.Type],
    if_true: Callable[[], Values],
    if_false: Callable[[], Values],
) -> Values:
    """`if_true() if condition else if_false()`; only the chosen side runs."""
    op = emit("scf.if", [condition.value], types, regions=2)
    for region, side in enumerate((if_true, if_false)):
        with ir.InsertionPoint(new_block(op, region=region)):
            emit("scf.yield", side())
    return list(op.results)


def choices(value: ir.Value) -> list[ir.Value]:
    """What flows into a value that control flow chooses; nothing for any other."""
    op, is_result = definer(value), producer(value) is not None
    at = value.result_number if is_result else value.arg_number

    def yielded(region: int, position: int) -> ir.Value:
        return terminator(body(op, region)).operands[position]

    if op.name == "arith.select":
        return list(op.operands)[1:]
    if op.name == "scf.if":
        return [yielded(0, at), yielded(1, at)]
    if op.name == "scf.for" and (is_result or at):
        at -= not is_result
        return [op.operands[3 + at], yielded(0, at)]
    if op.name == "scf.while":
        is_tested = not is_result and value.owner == body(op)
        return [op.operands[at], yielded(1, at)] if is_tested else [yielded(0, 1 + at)]
    return []


def users_loop_around(op: ir.Operation) -> SourceLine | None:
    """The line of the innermost loop around the operation that tiling did not make."""
    loops = (each for each in ancestors(op.parent) if each.name in LOOPS and not TILES.is_on(each))
    return next((line for each in loops for line in source_lines(each.location)), None)
