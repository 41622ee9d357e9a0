"""What the definition of an integer says about its range."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from mlir import ir

from ngjit.ir.bounds import is_choice, is_monomial, side_limits
from ngjit.ir.control import choices
from ngjit.ir.dialect import CHECKED_ARITHMETIC, FLOOR_DIVISIONS
from ngjit.ir.index import (
    INT64_MAX,
    INT64_MIN,
    exact_result,
    index_of,
    is_induction_variable,
    range_limits,
)
from ngjit.ir.linear import Apply, Index, atom, values_in, within
from ngjit.ir.operations import body, definer, producer, terminator
from ngjit.passes.analysis.bounds.atoms import Later, later, rank
from ngjit.passes.analysis.bounds.conditions import ARITHMETIC, Facts, fitting, implied
from ngjit.passes.analysis.bounds.counters import counter_limits, greatest_magnitude

if TYPE_CHECKING:
    from ngjit.passes.analysis.bounds.prover import Prover

Interval = tuple[int, int]


def limits_of(key: Any, prover: Prover) -> Iterator[Index]:
    """Inequalities between an atom and earlier ones."""
    if isinstance(key, Later):
        yield from (later(each, key.loop) for each in prover.limits(key.key))
    elif isinstance(key, Apply):
        yield from _limits_of_application(key, prover)
    else:
        yield from _limits_of_value(key, prover)


def _facts_of(value: ir.Value, prover: Prover) -> Facts:
    op = producer(value)
    return prover.facts_in(value.owner) if op is None else prover.facts_at(op)


def _limits_of_application(key: Apply, prover: Prover) -> list[Index]:
    me, (name, left, right) = atom(key), key
    if is_choice(key):
        return side_limits(key)
    if name == "floordivsi" and isinstance(right, int):
        return within(me * right, left - (right - 1), left)
    if is_monomial(key):
        return []
    if name != "muli":
        return range_limits(key)
    facts = _facts_of(max(values_in(me), key=rank), prover)
    corners = [a * b for a in prover.interval(left, facts) for b in prover.interval(right, facts)]
    return within(me, 0 if left == right else min(corners), max(corners))


def _limits_of_value(value: ir.Value, prover: Prover) -> Iterator[Index]:
    me, op = atom(value), definer(value)
    yield from range_limits(value)
    if is_induction_variable(value):
        return
    facts = _facts_of(value, prover)
    if op.name == "ng.index":
        yield me - index_of(op.operands[1]) + 1
    elif op.name in ARITHMETIC:
        if prover.proves(fitting(exact := exact_result(op)), facts):
            yield from within(me, exact, exact)
    elif op.name in CHECKED_ARITHMETIC:
        yield from within(me, exact_result(op), exact_result(op))
    elif op.name in ("arith.select", "scf.if"):
        yield from within(me, *_either_side(value, prover))
    elif op.name == "scf.while" and value.owner != body(op):
        tested = index_of(choices(value)[0])
        yield from within(me, tested, tested)
    elif op.name in ("scf.for", "scf.while"):
        yield from counter_limits(value, prover)
        yield from within(me, *_any_source(value, prover))
        if (reach := greatest_magnitude(value)) is not None:
            yield from within(me, -reach, reach)
    elif op.name in _BITWISE_AND_DIVIDING:
        left, right = map(index_of, op.operands)
        yield from _limits_of_result(op.name, me, left, right, prover, facts)


def _hull(intervals: list[Interval]) -> Interval:
    return min(low for low, _ in intervals), max(high for _, high in intervals)


def _either_side(value: ir.Value, prover: Prover) -> Interval:
    op, intervals = definer(value), []
    for region, side in enumerate(choices(value)):
        if op.name == "scf.if":
            facts = prover.facts_at(terminator(body(op, region)))
        else:
            facts = prover.facts_at(op).plus(implied(op.operands[0], region == 0))
        intervals.append(prover.interval(index_of(side), facts))
    return _hull(intervals)


def _any_source(carried: ir.Value, prover: Prover) -> Interval:
    """A variable holds one of the values that were assigned to it."""
    seen, pending, intervals = {carried}, [carried], []
    while pending:
        value = pending.pop()
        sources = [] if is_induction_variable(value) else choices(value)
        pending += [each for each in sources if each not in seen]
        seen.update(sources)
        if not sources:
            intervals.append(prover.interval(index_of(value), _facts_of(value, prover)))
            if intervals[-1][0] <= INT64_MIN and intervals[-1][1] >= INT64_MAX:
                break
    return _hull(intervals)


_BITWISE_AND_DIVIDING = {
    f"arith.{name}"
    for name in ("andi", "ori", "xori", "shrsi", "shrui", "divsi", "divui", "remsi", "remui")
} | set(FLOOR_DIVISIONS)


def _limits_of_result(
    name: str, me: Index, left: Index, right: Index, prover: Prover, facts: Facts
) -> list[Index]:
    (low, high), (least, most) = prover.interval(left, facts), prover.interval(right, facts)
    if name == "arith.andi":
        masks = [side for side, bound in ((left, low), (right, least)) if bound >= 0]
        return [each for mask in masks for each in within(me, 0, mask)]
    if least < 0:
        return []
    if name == "ng.floormod":
        return within(me, 0, right - 1 if least else right)
    if name == "ng.floordiv" and least == most > 0:
        return within(me * least, left - (least - 1), left)
    if name in ("arith.remsi", "arith.remui"):  # a divisor is never zero
        return within(me, 0 if low >= 0 or name == "arith.remui" else 1 - right, right - 1)
    if name == "arith.shrsi" and least == most < 64:
        return within(me * (1 << least), left - ((1 << least) - 1), left)
    if low < 0:
        return []
    if name in ("arith.ori", "arith.xori"):
        return within(me, 0, (1 << max(high, most).bit_length()) - 1)
    return within(me, 0, left)
