"""Loop-carried integers that change by bounded steps, such as `n` in `if x[i] > 0: n += 1`."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from mlir import ir

from ngjit.ir.control import choices
from ngjit.ir.dialect import CHECKED_ARITHMETIC
from ngjit.ir.index import (
    INT64_MAX,
    greatest,
    index_of,
    is_induction_variable,
    lower_bound,
    upper_bound,
)
from ngjit.ir.linear import Apply, Index, atom, terms_of
from ngjit.ir.operations import ancestors, body, definer, is_inside, producer

if TYPE_CHECKING:
    from ngjit.passes.analysis.bounds.prover import Prover

# No call adds to one variable more often than this: at one addition a nanosecond, it takes years.
MAX_STEPS = 1 << 56
# The branches and inner loops that one variable passes through in an iteration.
MAX_NESTING = 32
_SMALL = 1 << 62  # a bound past this says nothing


class Change(NamedTuple):
    """Bounds on how much a variable grows, and on the size of any one of the steps."""

    low: int = 0
    high: int = 0
    step: int = 0

    def then(self, other: Change) -> Change:
        return Change(self.low + other.low, self.high + other.high, max(self.step, other.step))

    def either(self, other: Change) -> Change:
        return Change(min(self.low, other.low), *map(max, self[1:], other[1:]))

    def repeated(self, most: int) -> Change:
        reach = self.step * MAX_STEPS
        low, high = min(self.low, 0) * most, max(self.high, 0) * most
        return Change(max(low, -reach), min(high, reach), self.step)


def change_per_iteration(carried: ir.Value, prover: Prover) -> Change | None:
    return _Growth(prover).of_iteration(carried)


def counter_limits(value: ir.Value, prover: Prover) -> list[Index]:
    """Of a value that a loop carries, or of a result of an `scf.for`."""
    loop, me = definer(value), atom(value)
    iteration = change_per_iteration(value, prover)
    if iteration is None:
        return []
    grown, total = me - index_of(choices(value)[0]), iteration.repeated(prover.most_trips(loop))
    limits = [total.low - grown, grown - total.high]
    if loop.name == "scf.for":
        start, stop = map(index_of, list(loop.operands)[:2])
        done = (
            greatest(stop - start, 0) if producer(value) else atom(body(loop).arguments[0]) - start
        )
        limits += [done * iteration.low - grown] if iteration.low < 0 else []
        limits += [grown - done * iteration.high] if iteration.high > 0 else []
    return limits


def greatest_magnitude(value: ir.Value) -> int | None:
    """The largest start, plus every step that can be added to it.

    This also bounds a counter that is reset, or copied from another, which `_Growth` cannot follow.
    """
    start, steps, found = 0, 0, {value: None}
    pending = [value]
    for each in pending:
        op = definer(each)
        if (magnitude := _magnitude(each)) < _SMALL:
            start = max(start, magnitude)
            continue
        if CHECKED_ARITHMETIC.get(op.name, op.name) in ("arith.addi", "arith.subi"):
            step, total = sorted(op.operands, key=_magnitude)
            steps += _magnitude(step) * _most_executions(op)
            earlier = [total]
        else:
            is_extreme = op.name in ("arith.minsi", "arith.maxsi")
            earlier = list(op.operands) if is_extreme else choices(each)
        if not earlier or start + steps > INT64_MAX:
            return None
        pending += [source for source in dict.fromkeys(earlier) if source not in found]
        found.update(dict.fromkeys(earlier))
    return start + steps if start + steps <= INT64_MAX else None


def _magnitude(value: ir.Value) -> int:
    index = index_of(value)
    return max(upper_bound(index), -lower_bound(index))


def _most_executions(op: ir.Operation) -> int:
    count = 1
    for loop in ancestors(op):
        if loop.name == "scf.while":
            return MAX_STEPS
        if loop.name == "scf.for":
            count *= max(upper_bound(index_of(loop.operands[1]) - index_of(loop.operands[0])), 1)
    return min(count, MAX_STEPS)


class _Growth:
    def __init__(self, prover: Prover) -> None:
        self.prover = prover
        self.known: dict[tuple[ir.Value, ir.Value], Change | None] = {}

    def of_iteration(self, carried: ir.Value, depth: int = MAX_NESTING) -> Change | None:
        loop = definer(carried)
        argument = body(loop).arguments[1 + carried.result_number] if producer(carried) else carried
        return self.since(argument, choices(carried)[1], depth)

    def since(self, origin: ir.Value, value: ir.Value, depth: int) -> Change | None:
        """How much `value` exceeds `origin`, if it comes from it by additions."""
        if (origin, value) not in self.known:
            self.known[origin, value] = None
            self.known[origin, value] = self._sum(origin, value, depth - 1) if depth else None
        return self.known[origin, value]

    def _sum(self, origin: ir.Value, value: ir.Value, depth: int) -> Change | None:
        index, op = index_of(value), producer(value)
        for key, coefficient in terms_of(index).items():
            if coefficient == 1 and not isinstance(key, Apply):
                change = Change() if key == origin else self._through(origin, key, depth)
                if change is not None:
                    facts = self.prover.facts_at(op or definer(origin))
                    low, high = self.prover.interval(index - atom(key), facts)
                    return change.then(Change(low, high, max(-low, high)))
        return None

    def _through(self, origin: ir.Value, value: ir.Value, depth: int) -> Change | None:
        """For a value that control flow gives."""
        op = definer(value)
        if is_induction_variable(value) or not is_inside(value, definer(origin)):
            return None
        sources = choices(value)
        if len(sources) == 1:
            return self.since(origin, sources[0], depth)
        if not sources or op == definer(origin):
            return None
        first = self.since(origin, sources[0], depth)
        if op.name in ("scf.if", "arith.select"):
            second = first and self.since(origin, sources[1], depth)
            return first and second and first.either(second)
        iteration = first and self.of_iteration(value, depth)
        return first and iteration and first.then(iteration.repeated(self.prover.most_trips(op)))
