"""The accesses of the user's loops, and what the dependence test says of a loop's iterations."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from mlir import ir

from ngjit.ir.analyses import analysis
from ngjit.ir.attributes import DEPENDENT
from ngjit.ir.dialect import CALLS, ORDERED, reaches_python
from ngjit.ir.index import index_of
from ngjit.ir.linear import Index, atom
from ngjit.ir.operations import ancestors, body, walk
from ngjit.passes.analysis.aliasing import is_private, is_visible, may_alias, origins
from ngjit.passes.analysis.bounds.atoms import is_available, later
from ngjit.passes.analysis.bounds.conditions import Facts
from ngjit.passes.analysis.bounds.prover import prover
from ngjit.passes.analysis.dependence import Span, Touch, may_coincide, may_overlap
from ngjit.passes.kernels.model.steps import own_touches

TOUCHING = (
    "memref.load",
    "memref.store",
    "linalg.generic",
    "ng.resize",
    *CALLS,
    "ng.native_call",
)
# Accesses are compared in pairs. A loop with more pairs than this is taken to be dependent.
MAX_PAIRS = 400


class Reference(NamedTuple):
    """An operation with the fields of a `Touch`. Only a kernel's have spans."""

    op: ir.Operation
    base: ir.Value
    is_write: bool
    position: Index | None
    spans: tuple[Span, ...]

    @property
    def touch(self) -> Touch:
        return Touch(*self[1:])


@analysis
def own_references(op: ir.Operation) -> list[Reference]:
    touches = [*own_touches(op), *(_callers_arrays(op) if reaches_python(op) else ())]
    return [Reference(op, *each) for each in touches]


def _callers_arrays(op: ir.Operation) -> list[Touch]:
    """Python code may read or write any of them, by a name of its own."""
    function = next(each for each in ancestors(op) if each.name == "func.func")
    buffers = [each for each in body(function).arguments if isinstance(each.type, ir.MemRefType)]
    buffers += [each.result for each in walk(function, "ng.pool")]  # a list may hold one of them
    return [Touch(each, True) for each in buffers if is_visible(each)]


def references(root: ir.Operation) -> list[Reference]:
    """Those of the operation and of all inside it. A fill starts what its kernel then writes."""
    return [each for op in walk(root, *TOUCHING) for each in own_references(op)]


def may_meet(left: Reference, right: Reference, facts: Facts) -> bool:
    """Within one run of the innermost block that holds both. `left` must not move in it."""
    return may_overlap(left.touch, right.touch, lambda index: prover().upper(index, facts))


def meets_any(fixed: Reference, others: Iterable[Reference]) -> bool:
    """May any of the others touch an item whose position is known before all of them?"""
    return any(may_meet(fixed, each, prover().facts_at(each.op)) for each in others)


def shared_pairs(loop: ir.Operation) -> list[tuple[Reference, Reference]] | None:
    """Each write with each access to its memory, in both orders. None if there are too many."""
    shared = [each for each in references(loop) if not is_private(each.base, loop)]
    writes = [each for each in shared if each.is_write]
    pairs: dict[tuple[Reference, Reference], None] = {}
    for write in writes:
        for other in shared:
            if _may_share_memory(write.base, other.base, loop):
                pairs[write, other] = pairs[other, write] = None
        if len(pairs) > MAX_PAIRS:
            return None
    return list(pairs)


@analysis
def has_independent_accesses(loop: ir.Operation) -> bool:
    """Does no iteration of the `scf.for` touch an item that another writes?"""
    pairs = None if DEPENDENT.is_on(loop) else shared_pairs(loop)
    if pairs is None:
        return False
    pairs.sort(key=lambda pair: pair[1].is_write)  # a write and a later read are likeliest to meet
    return not any(may_meet_later(*pair, loop) for pair in pairs)


def _may_share_memory(left: ir.Value, right: ir.Value, loop: ir.Operation) -> bool:
    """Two buffers that a loop swaps differ in each iteration, but not across iterations."""
    if is_available(left, loop) and is_available(right, loop):
        return may_alias(left, right)
    return not origins(left).isdisjoint(origins(right))


def may_meet_later(
    first: Reference, second: Reference, loop: ir.Operation, given: Sequence[Index] = ()
) -> bool:
    """May `second`, in a later iteration of the `scf.for`, touch the item of `first`?"""
    if first.position is None or second.position is None:
        return True
    facts = _facts_of_two_iterations((first.op.block, second.op.block, loop, tuple(given)))
    spans = tuple(Span(*(later(each, loop) for each in span)) for span in second.spans)
    then = Touch(second.base, second.is_write, later(second.position, loop), spans)
    return may_coincide(first.touch, then, lambda index: prover().upper(index, facts))


@analysis
def _facts_of_two_iterations(
    places: tuple[ir.Block, ir.Block, ir.Operation, Sequence[Index]],
) -> Facts:
    first, second, loop, given = places
    counter, step = atom(body(loop).arguments[0]), index_of(loop.operands[2])
    then = [later(each, loop) for each in prover().facts_in(second).all]
    is_later = counter + (step if isinstance(step, int) else 1) - later(counter, loop)
    return prover().facts_in(first).plus([*then, is_later, *given])


def is_independent(loop: ir.Operation) -> bool:
    """Would the iterations compute the same in any order? They may still fail."""
    return (
        loop.name == "scf.for"
        and not len(loop.results)
        and not walk(loop, *ORDERED)
        and has_independent_accesses(loop)
    )
