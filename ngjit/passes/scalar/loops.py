"""Finding a user's loops, and the edits that several passes make to them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from mlir import ir

from ngjit.ir.attributes import FALLBACK
from ngjit.ir.control import LOOPS
from ngjit.ir.dialect import DIVISIONS, FAILING, only_computes
from ngjit.ir.editing import erase_op, move_block, replace_value
from ngjit.ir.index import fits_int64, index_of, no_signed_wrap
from ngjit.ir.linear import atom, within
from ngjit.ir.operations import (
    blocks,
    body,
    children,
    emit,
    new_block,
    terminator,
    walk,
)
from ngjit.ir.scalar import constant_of
from ngjit.passes.analysis.bounds.atoms import is_known_at
from ngjit.passes.analysis.bounds.conditions import ARITHMETIC, fitting
from ngjit.passes.analysis.bounds.prover import prover
from ngjit.passes.calls.graph import traced_functions

# The pool multiplies a number of iterations by that of a ticket, which has 16 bits.
MAX_BOUND = 1 << 44


def inner_loops(op: ir.Operation) -> Iterator[ir.Operation]:
    """The outermost loops inside an operation."""
    for inner in [each for block in blocks(op) for each in children(block)]:
        name = inner.name
        if name in LOOPS and not FALLBACK.is_on(inner):
            yield inner
        elif name == "scf.if":
            yield from inner_loops(inner)


def outermost_loops(module: ir.Module) -> list[ir.Operation]:
    return [loop for function in traced_functions(module) for loop in inner_loops(function)]


def innermost_first(loops: Sequence[ir.Operation]) -> list[ir.Operation]:
    """These loops and all inside them."""
    return [each for op in loops for each in (*innermost_first(list(inner_loops(op))), op)]


def has_moderate_bounds(loop: ir.Operation) -> bool:
    """Is it an `scf.for` with a constant step, whose iterations can be counted without overflow?"""
    if loop.name != "scf.for":
        return False
    start, stop, step = map(index_of, list(loop.operands)[:3])
    goals = [*within(start, -MAX_BOUND, MAX_BOUND), stop - MAX_BOUND, step - MAX_BOUND]
    return isinstance(step, int) and prover().proves(goals, prover().facts_at(loop))


def is_countable(loop: ir.Operation) -> bool:
    """Does the number of the `scf.for`'s iterations fit an int64?"""
    start, _, step = map(index_of, list(loop.operands)[:3])
    counts_up = step == 1 and prover().proves([-start], prover().facts_at(loop))
    return counts_up or has_moderate_bounds(loop)


def may_fail(op: ir.Operation) -> bool:
    return bool(walk(op, *FAILING))


def is_arithmetic(op: ir.Operation) -> bool:
    """Does it only compute scalars from scalars?"""
    return only_computes(op.name) and not isinstance(op.results[0].type, ir.MemRefType)


def may_trap(op: ir.Operation) -> bool:
    return op.name in DIVISIONS and constant_of(op.operands[1]) in (None, 0, -1)


def is_harmless_at(op: ir.Operation, place: ir.Operation) -> bool:
    """Is it arithmetic that needs none of the checks and branches between `place` and itself?"""
    if op.name in ARITHMETIC and op.attributes["overflowFlags"] == no_signed_wrap():
        exact, facts = index_of(op.result), prover().facts_at(place)
        if exact == atom(op.result):
            return False
        return fits_int64(exact) or (
            is_known_at(exact, place) and prover().proves(fitting(exact), facts)
        )
    return is_arithmetic(op) and not may_trap(op)


def is_readable_at(access: ir.Operation, place: ir.Operation) -> bool:
    """Is the item of a load or a store sure to exist, under only the conditions around `place`?"""
    *_, buffer, address = access.operands
    position = index_of(address)
    return is_known_at(position, place) and prover().is_in_bounds(
        buffer, position, prover().facts_at(place)
    )


def add_yielded(block: ir.Block, values: Sequence[ir.Value]) -> None:
    end = terminator(block)
    with ir.InsertionPoint(end), end.location:
        emit(end.name, [*end.operands, *values])
    erase_op(end)


def with_more_results(
    op: ir.Operation, types: Sequence[ir.Type], initial: Sequence[ir.Value] = ()
) -> ir.Operation:
    """Rebuild a loop or a branch. The caller makes its blocks yield the new values."""
    with ir.InsertionPoint(op), op.location:
        all_types = [*(each.type for each in op.results), *types]
        new = emit(op.name, [*op.operands, *initial], all_types, regions=len(op.regions))
    for name in op.attributes:
        new.attributes[name] = op.attributes[name]
    for region in range(len(op.regions)):
        if len(op.regions[region].blocks):
            move_block(body(op, region), new.regions[region])
        else:
            with ir.InsertionPoint(new_block(new, region=region)):
                emit("scf.yield")
        for value in initial:
            body(new, region).add_argument(value.type, op.location)
    for old, result in zip(op.results, new.results, strict=False):
        replace_value(old, result)
    erase_op(op)
    return new
