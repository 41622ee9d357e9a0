"""Remove the checks in loops that cannot fail, and mark the sums that cannot wrap around.

    if 0 <= k < 64:                          if 0 <= k < 64:
        %p = ng.index(%k, 64)          =>        h[%k] += 1
        h[%p] += 1

A check is needless if the bounds of the loops, the branches around it and the checks before it
imply it. Nothing moves, so the checks that remain fail where Python does.
"""

from __future__ import annotations

from collections.abc import Hashable

from mlir import ir

from ngjit.ir.control import CONTROL_FLOW
from ngjit.ir.dialect import CHECKED_ARITHMETIC, CHECKS, FLOOR_DIVISIONS
from ngjit.ir.editing import replace_op, replace_value, set_attribute
from ngjit.ir.index import exact_result, index_of, index_val, is_negative, no_signed_wrap
from ngjit.ir.integers import exact
from ngjit.ir.linear import Index, atom, within
from ngjit.ir.operations import blocks, children, emit, walk
from ngjit.ir.scalar import Val
from ngjit.passes.analysis.bounds.conditions import (
    ARITHMETIC,
    Facts,
    entry_facts,
    fitting,
    implied,
    is_word,
)
from ngjit.passes.analysis.bounds.obligations import ways_to_pass
from ngjit.passes.analysis.bounds.prover import prover
from ngjit.passes.dead_code import erase
from ngjit.passes.scalar.forward_loads import forward_in
from ngjit.passes.scalar.hoist_invariants import hoist_in
from ngjit.passes.scalar.loops import outermost_loops
from ngjit.passes.settings import Settings

# What a check gave: its result, or for `ng.check` the flag that it found true.
Passed = dict[tuple[Hashable, ...], ir.Value]


def run(module: ir.Module, settings: Settings) -> None:
    for loop in outermost_loops(module):
        remove_checks_in(loop)


def remove_checks_in(loop: ir.Operation) -> None:
    _mark_exact(loop)
    needless: list[ir.Operation] = []
    if walk(loop, *CHECKS):
        _visit(loop, prover().facts_at(loop), {}, needless)
        erase(needless)
    _divide_unsigned(loop)
    if needless:  # loads that waited for their checks may now merge and move
        forward_in(loop)
        hoist_in(loop)


def _divide_unsigned(loop: ir.Operation) -> None:
    """Python's `//` and `%` are the machine's where neither side is negative."""
    plain = [
        op
        for op in walk(loop, *FLOOR_DIVISIONS)
        if is_word(op.result)
        and op.parent.name != "linalg.generic"
        and prover().proves(
            [-index_of(op.operands[0]), 1 - index_of(op.operands[1])], prover().facts_at(op)
        )
    ]
    for op in plain:
        with ir.InsertionPoint(op), op.location:
            name = "arith.divui" if op.name == "ng.floordiv" else "arith.remui"
            replace_op(op, emit(name, op.operands, [op.result.type]).results)


def _mark_exact(loop: ir.Operation) -> None:
    """NumPy's integers wrap. Where one cannot, `index_of` may read through the operation."""
    exact = no_signed_wrap()
    found = [
        op
        for op in walk(loop, *ARITHMETIC)
        if op.attributes["overflowFlags"] != exact
        and op.parent.name != "linalg.generic"
        and is_word(op.result)
        and index_of(op.result) == atom(op.result)
        and prover().proves(fitting(exact_result(op)), prover().facts_at(op))
    ]
    for op in found:
        set_attribute(op, "overflowFlags", exact)


def _visit(
    owner: ir.Operation, outer: Facts, earlier: Passed, needless: list[ir.Operation]
) -> None:
    for block in blocks(owner):
        facts, passed = outer.plus(entry_facts(block)), dict(earlier)
        for op in children(block):
            if op.name in CONTROL_FLOW:
                _visit(op, facts, passed, needless)
            elif op.name in CHECKS and _bypass(op, facts, passed):
                needless.append(op)
            elif op.name == "ng.check":
                passed[_subject(op)] = op.operands[0]
                facts = facts.plus(implied(op.operands[0]))
            elif op.name == "ng.index":
                passed[_subject(op)] = op.result
                facts = facts.plus(_in_range_either_way(op))
            elif op.name in CHECKED_ARITHMETIC:
                passed[_subject(op)] = op.result
                learnt = fitting(exact_result(op))
                facts = facts.plus([each for each in learnt if not prover().proves([each], facts)])


def _subject(check: ir.Operation) -> tuple[Hashable, ...]:
    if check.name == "ng.check":
        return (atom(check.operands[0]),)
    return (check.name, *map(index_of, check.operands))


def _in_range_either_way(check: ir.Operation) -> list[Index]:
    index, extent = map(index_of, check.operands)
    return within(index, -extent, extent - 1)


def cannot_fail(check: ir.Operation, facts: Facts) -> bool:
    ways = [_in_range_either_way(check)] if check.name == "ng.index" else ways_to_pass(check)
    return any(prover().proves(goals, facts) for goals in ways)


def _bypass(check: ir.Operation, facts: Facts, passed: Passed) -> bool:
    """If the check is needless, give its users its result without it."""
    earlier = passed.get(_subject(check))
    if earlier is None and not cannot_fail(check, facts):
        return False
    if check.name != "ng.check":
        with ir.InsertionPoint(check), check.location:
            replace_value(check.result, _unchecked(check, facts) if earlier is None else earlier)
    return True


def _unchecked(check: ir.Operation, facts: Facts) -> ir.Value:
    if check.name in CHECKED_ARITHMETIC:
        return exact(CHECKED_ARITHMETIC[check.name], *map(Val, check.operands)).value
    index, extent = map(index_of, check.operands)
    if prover().lower(index, facts) >= 0:
        return check.operands[0]
    return index_val(index + extent * is_negative(index)).value
