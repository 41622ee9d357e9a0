"""Run the first and last few iterations apart, if the rest then needs no test for the edges.

    for j in range(n):                       for j in range(0, 1): ... as before
        y[j] = x[(j + 1) % n]          =>    for j in range(1, n - 1):
        if j > 0: y[j] += x[j - 1]               y[j] = x[j + 1] + x[j - 1]
                                             for j in range(n - 1, n): ... as before

Periodic, clamped and guarded stencils become plain ones, which fill vectors.
"""

from __future__ import annotations

from mlir import ir

from ngjit.ir.attributes import FALLBACK
from ngjit.ir.dialect import CALLS
from ngjit.ir.editing import clone, redirect, replace_value, set_operands, uses_of_results
from ngjit.ir.index import greatest, index_of, index_val, least
from ngjit.ir.linear import Index, atom, terms_of, within
from ngjit.ir.operations import body, walk
from ngjit.ir.scalar import constant_of, typed_constant
from ngjit.passes.analysis.bounds.conditions import is_word
from ngjit.passes.analysis.bounds.obligations import Goals, ways_to_be
from ngjit.passes.analysis.bounds.prover import prover
from ngjit.passes.canonicalize import fold_constants
from ngjit.passes.dead_code import erase
from ngjit.passes.scalar.loops import MAX_BOUND, has_moderate_bounds, inner_loops, outermost_loops
from ngjit.passes.settings import Settings

# The reach of a stencil. The edges stay scalar, so they must also be a small part of the loop.
MAX_PEELED = 8
MIN_TRIPS_PER_PEELED = 16
# The loop is compiled up to three times.
MAX_OPERATIONS = 300

_WRAPPING = (
    "arith.remsi",
    "arith.remui",
    "arith.minsi",
    "arith.maxsi",
    "arith.shrsi",
    "ng.floormod",
)
Shortcut = tuple[Goals, ir.Value | int]
"""If the goals hold, an operation's result is this value or this number."""


def run(module: ir.Module, settings: Settings) -> None:
    if _peel_all(outermost_loops(module)):
        fold_constants(module)


def _peel_all(loops: list[ir.Operation]) -> bool:
    has_changed = False
    for loop in loops:
        first, last = edges_of(loop)
        if first or last:
            with ir.InsertionPoint(loop), loop.location:
                _peel(loop, first, last)
            _take_shortcuts(loop)
        has_changed |= _peel_all(list(inner_loops(loop))) or bool(first or last)
    return has_changed


def _shortcuts(op: ir.Operation) -> list[Shortcut]:
    if not is_word(op.operands[0]):
        return []
    if op.name == "arith.cmpi":
        return [(goals, truth) for truth in (True, False) for goals in ways_to_be(op.result, truth)]
    left, right = map(index_of, op.operands)
    if op.name == "arith.shrsi":
        return [([-left], 0)] if constant_of(op.operands[1]) == 63 else []
    if op.name in ("arith.remsi", "arith.remui", "ng.floormod"):
        return [(within(left, 0, right - 1), op.operands[0])]
    excess = left - right if op.name == "arith.minsi" else right - left
    return [([excess], op.operands[0]), ([-excess], op.operands[1])]


def edges_of(loop: ir.Operation) -> tuple[int, int]:
    """How many iterations at each end keep something in the body from being decided."""
    if not has_moderate_bounds(loop) or index_of(loop.operands[2]) != 1:
        return 0, 0
    limit = min(MAX_PEELED, prover().most_trips(loop) // MIN_TRIPS_PER_PEELED)
    ops = walk(loop) if limit else []
    names = {op.name for op in ops}
    if len(ops) > MAX_OPERATIONS or names & {"linalg.generic", *CALLS, "memref.alloc"}:
        return 0, 0
    if not prover().proves([-MAX_BOUND - index_of(loop.operands[1])], prover().facts_at(loop)):
        return 0, 0
    # Around a long loop, a position that wraps costs nothing.
    is_outer = any(prover().most_trips(op) > 2 * MAX_PEELED + 1 for op in inner_loops(loop))
    found = [
        edges
        for op in ops
        if op.name == "arith.cmpi" or (op.name in _WRAPPING and not is_outer)
        for goals, _ in _shortcuts(op)
        if (edges := _edges_for(goals, loop)) and max(edges) <= limit
    ]
    return max((first for first, _ in found), default=0), max((n for _, n in found), default=0)


def _edges_for(goals: Goals, loop: ir.Operation) -> tuple[int, int] | None:
    counter, facts = body(loop).arguments[0], prover().facts_at(loop)
    start, stop = map(index_of, list(loop.operands)[:2])
    edges = [0, 0]
    for goal in goals:
        slope = terms_of(goal).get(counter, 0)
        if abs(slope) != 1:
            return None
        worst = goal + ((stop - 1 if slope > 0 else start) - atom(counter)) * slope
        edges[slope > 0] = max(edges[slope > 0], prover().upper(worst, facts))
    return edges[0], edges[1]


def _peel(loop: ir.Operation, first: int, last: int) -> None:
    start, stop = map(index_of, list(loop.operands)[:2])
    uses = uses_of_results(loop)

    def edge(begin: Index, end: Index, initial: list[ir.Value]) -> list[ir.Value]:
        operands = [index_val(begin).value, index_val(end).value, loop.operands[2], *initial]
        copy = clone(loop, operands)
        FALLBACK.set(copy)
        return list(copy.results)

    initial, results = list(loop.operands)[3:], list(loop.results)
    if first:
        initial = edge(start, least(start + first, stop), initial)
    bounds = [index_val(start + first).value, index_val(stop - last).value, loop.operands[2]]
    if last:
        with ir.InsertionPoint.after(loop):
            results = edge(greatest(stop - last, start + first), stop, results)
    set_operands(loop, [*bounds, *initial])
    redirect(uses, results)


def _take_shortcuts(loop: ir.Operation) -> None:
    decided = []
    for op in walk(loop, "arith.cmpi", *_WRAPPING):
        facts = prover().facts_at(op)
        results = [result for goals, result in _shortcuts(op) if prover().proves(goals, facts)]
        if results:
            with ir.InsertionPoint(op), op.location:
                is_number = isinstance(results[0], int)
                value = typed_constant(results[0], op.result.type) if is_number else results[0]
            replace_value(op.result, value)
            decided.append(op)
    erase(decided)
