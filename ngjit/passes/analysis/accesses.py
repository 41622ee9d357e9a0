"""Whether two accesses can meet, in one iteration of a loop or in two."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from mlir import ir

from ngjit.ir.analyses import analysis
from ngjit.ir.attributes import DEPENDENT
from ngjit.ir.dialect import ORDERED
from ngjit.ir.index import index_of
from ngjit.ir.linear import Index, atom, constant_part, linear, terms_of
from ngjit.ir.operations import ancestors, body, walk
from ngjit.passes.analysis.aliasing import is_private, is_visible, may_alias, origins
from ngjit.passes.analysis.bounds.atoms import AnyOf, is_available, later
from ngjit.passes.analysis.bounds.conditions import Facts
from ngjit.passes.analysis.bounds.prover import prover
from ngjit.passes.analysis.dependence import Touch
from ngjit.passes.kernels.model.steps import own_touches

TOUCHING = ("memref.load", "memref.store", "linalg.generic", "ng.host_call", "ng.native_call")
# Accesses are compared in pairs. A loop with more pairs than this is taken to be dependent.
MAX_PAIRS = 400


class Reference(NamedTuple):
    """An item that an operation touches; any item of the buffer, if `position` is None."""

    op: ir.Operation
    base: ir.Value
    is_write: bool
    position: Index | None


def _position(touch: Touch) -> Index | None:
    if touch.offset is None:
        return None
    return touch.offset + sum(atom(AnyOf(first, last)) * by for by, first, last in touch.spans)


@analysis
def own_references(op: ir.Operation) -> list[Reference]:
    touches = [*own_touches(op), *(_callers_arrays(op) if op.name == "ng.host_call" else ())]
    return [Reference(op, each.base, each.is_write, _position(each)) for each in touches]


def _callers_arrays(op: ir.Operation) -> list[Touch]:
    """Python code may read or write any of them, by a name of its own."""
    function = next(each for each in ancestors(op) if each.name == "func.func")
    buffers = [each for each in body(function).arguments if isinstance(each.type, ir.MemRefType)]
    return [Touch(each, True) for each in buffers if is_visible(each)]


def references(root: ir.Operation) -> list[Reference]:
    """Those of the operation and of all inside it. A fill starts what its kernel then writes."""
    return [each for op in walk(root, *TOUCHING) for each in own_references(op)]


def may_meet(left: Reference, right: Reference, facts: Facts) -> bool:
    """Within one run of the innermost block that holds both. `left` must not move in it."""
    if not may_alias(left.base, right.base):
        return False
    if left.position is None or right.position is None or not _has_one_item_type(left, right):
        return True
    return not _is_nonzero(left.position - right.position, _strides(left, right), facts)


def meets_any(fixed: Reference, others: Iterable[Reference]) -> bool:
    """May any of the others touch an item whose position is known before all of them?"""
    return any(may_meet(fixed, each, prover().facts_at(each.op)) for each in others)


def _has_one_item_type(left: Reference, right: Reference) -> bool:
    return bool(left.base.type.element_type == right.base.type.element_type)


def _strides(left: Reference, right: Reference) -> list[int]:
    found = {abs(n) for each in (left, right) for n in terms_of(each.position or 0).values()}
    return sorted(found - {1}, reverse=True)


def _is_nonzero(index: Index, strides: list[int], facts: Facts) -> bool:
    """A flat position is split back into a row and a place in it, for each likely row length."""
    low, high = prover().interval(index, facts)
    if low > 0 or high < 0:
        return True
    for at, stride in enumerate(strides):
        nearest = {key: (n + (stride - 1) // 2) // stride for key, n in terms_of(index).items()}
        rows = linear(nearest, constant_part(index) // stride)
        rest = index - rows * stride
        low, high = prover().interval(rest, facts)
        first, last = -(-low // stride), high // stride  # the multiples that `rest` can be
        if first > last:
            return True
        if first == last and (
            _is_nonzero(rows + first, [], facts)
            or _is_nonzero(rest - first * stride, strides[at + 1 :], facts)
        ):
            return True
    return False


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
    if first.position is None or second.position is None or not _has_one_item_type(first, second):
        return True
    facts = _facts_of_two_iterations((first.op.block, second.op.block, loop, tuple(given)))
    difference = first.position - later(second.position, loop)
    return not _is_nonzero(difference, _strides(first, second), facts)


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
