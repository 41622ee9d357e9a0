"""In a search that remembers only a position, remember the item too.

    for j in range(k, n):                    best = abs(a[p])
        if abs(a[j]) > abs(a[p]):      =>    for j in range(k, n):
            p = j                                if abs(a[j]) > best: p, best = j, abs(a[j])

No iteration then waits for a load that the iteration before it chose, and the loop is a fold.
"""

from __future__ import annotations

from mlir import ir

from ngjit.ir.editing import clone_into_place, replace_value
from ngjit.ir.index import index_of
from ngjit.ir.linear import Index, atom
from ngjit.ir.operations import body, producer, terminator
from ngjit.ir.scalar import Val, select
from ngjit.ir.strides import strides_in
from ngjit.ir.view import load
from ngjit.passes.analysis.accesses import references
from ngjit.passes.analysis.aliasing import may_alias
from ngjit.passes.analysis.bounds.atoms import is_available, is_known_at
from ngjit.passes.analysis.bounds.prover import prover
from ngjit.passes.dead_code import erase
from ngjit.passes.scalar.loops import (
    add_yielded,
    innermost_first,
    outermost_loops,
    with_more_results,
)
from ngjit.passes.settings import Settings

_KEYS = ("math.absf", "arith.negf", "arith.extf", "arith.extsi", "arith.extui")


def run(module: ir.Module, settings: Settings) -> None:
    for loop in innermost_first(outermost_loops(module)):
        for place in range(len(loop.results) if loop.name == "scf.for" else 0):
            if found := reloaded_best(loop, place):
                _carry(loop, place, *found)
                break


def reloaded_best(loop: ir.Operation, place: int) -> tuple[ir.Value, ir.Value] | None:
    """`f(x[i])` and `f(x[best])`, if the loop compares them to choose the carried `best`."""
    counter, position = body(loop).arguments[0], body(loop).arguments[1 + place]
    update = producer(terminator(body(loop)).operands[place])
    if update is None or update.name != "arith.select":
        return None
    test = producer(update.operands[0])
    if test is None or not test.name.startswith("arith.cmp"):
        return None
    if list(update.operands)[1:] != [counter, position]:
        return None
    for new, old in (test.operands, list(test.operands)[::-1]):
        if _are_twins(_steps_to(new), _steps_to(old), loop, place):
            return new, old
    return None


def _steps_to(value: ir.Value) -> list[ir.Operation]:
    """A load, then the functions of one operand that give the value. Empty for any other."""
    op = producer(value)
    if op is not None and op.name in _KEYS:
        return (earlier := _steps_to(op.operands[0])) and [*earlier, op]
    return [op] if op is not None and op.name == "memref.load" else []


def _position_at(read: ir.Operation, old: ir.Value, new: Index) -> Index:
    position = index_of(read.operands[1])
    return position + (new - atom(old)) * strides_in(position).get(old, 0)


def _are_twins(
    new: list[ir.Operation], old: list[ir.Operation], loop: ir.Operation, place: int
) -> bool:
    if not old or [(op.name, op.result.type) for op in new] != [
        (o.name, o.result.type) for o in old
    ]:
        return False
    counter, position = body(loop).arguments[0], body(loop).arguments[1 + place]
    buffer, first = (
        old[0].operands[0],
        _position_at(old[0], position, index_of(loop.operands[3 + place])),
    )
    return (
        buffer == new[0].operands[0]
        and _position_at(old[0], position, atom(counter)) == index_of(new[0].operands[1])
        and is_available(buffer, loop)
        and is_known_at(first, loop)
        and prover().is_in_bounds(buffer, first, prover().facts_at(loop))
        and not any(each.is_write and may_alias(each.base, buffer) for each in references(loop))
    )


def _carry(loop: ir.Operation, place: int, new: ir.Value, old: ir.Value) -> None:
    read, *keys = _steps_to(old)
    first = _position_at(read, body(loop).arguments[1 + place], index_of(loop.operands[3 + place]))
    with ir.InsertionPoint(loop), loop.location:
        mapping = {read.result: load(read.operands[0], first)}
        clone_into_place(keys, mapping)
    loop = with_more_results(loop, [old.type], [mapping[old]])
    best, end = body(loop).arguments[-1], terminator(body(loop))
    replace_value(old, best)
    with ir.InsertionPoint(end), loop.location:
        wins = Val(end.operands[place].owner.operands[0])
        following = select(wins, Val(new), Val(best)).value
    add_yielded(body(loop), [following])
    erase([[read, *keys][-1]])
