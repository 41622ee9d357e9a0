"""Bounds on an index, given the conditions around it.

This is the elimination of `ngjit.ir.bounds`, latest atom first, with facts such as `j < n` and with
what `ranges.py` knows of each value.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from mlir import ir

from ngjit.ir.analyses import analysis
from ngjit.ir.bounds import NO_BOUND, Bounds
from ngjit.ir.index import index_of, lower_bound
from ngjit.ir.linear import Index, Linear, values_in, within
from ngjit.ir.sizes import varying_size
from ngjit.ir.view import item_bytes, item_count
from ngjit.passes.analysis.aliasing import origins
from ngjit.passes.analysis.bounds.atoms import is_known_at, leading
from ngjit.passes.analysis.bounds.conditions import Facts, entry_facts
from ngjit.passes.analysis.bounds.ranges import limits_of

# A chain of eliminations is as long as the values that one index depends on, which are few.
MAX_PROOF_DEPTH = 40
# For one question. Real ones take tens of steps; this keeps any question within milliseconds.
MAX_PROOF_STEPS = 1000


class Prover(Bounds[Facts]):
    """Its answers are remembered, so it must not outlive a change to the meaning of a value."""

    def __init__(self, given: Sequence[Index] = ()) -> None:
        super().__init__()
        self._given = Facts().plus(given)
        self._facts: dict[ir.Block, Facts] = {}
        self._limits: dict[Any, list[Linear]] = {}
        self._depth = self._steps = 0

    def facts_at(self, op: ir.Operation) -> Facts:
        """From the branches and the loop tests around the operation."""
        return self._given if op.name == "func.func" else self.facts_in(op.block)

    def facts_in(self, block: ir.Block) -> Facts:
        if block not in self._facts:
            self._facts[block] = self.facts_at(block.owner.operation).plus(entry_facts(block))
        return self._facts[block]

    def limits(self, key: Any) -> list[Linear]:
        """What holds of an atom wherever it is defined."""
        if key not in self._limits:
            # A loop-carried value depends on itself, and then sees the limits found so far.
            found = self._limits[key] = []
            for each in limits_of(key, self):
                if isinstance(each, Linear) and key in each.terms:
                    found.append(each)
        return self._limits[key]

    def leading(self, index: Linear) -> Any:
        return leading(index)

    def inequalities(self, index: Linear, key: Any, place: Facts) -> list[Linear]:
        return [*place.filed.get(key, ()), *self.limits(key)]

    def upper(self, index: Index, place: Facts) -> int:
        if isinstance(index, Linear) and (index, place) not in self._uppers:
            self._steps = self._steps + 1 if self._depth else 0
            if self._depth > MAX_PROOF_DEPTH or self._steps > MAX_PROOF_STEPS:
                return NO_BOUND
        self._depth += 1
        bound = super().upper(index, place)
        self._depth -= 1
        return bound

    def proves(self, goals: Sequence[Index], facts: Facts) -> bool:
        return all(self.upper(goal, facts) <= 0 for goal in goals)

    def preconditions(
        self, goal: Index, facts: Facts, op: ir.Operation, depth: int = 6
    ) -> list[Index] | None:
        """Inequalities that can be tested before `op`, may well hold, and imply the goal."""
        if self.proves([goal], facts):
            return []
        if isinstance(goal, int) or not depth:
            return None
        if is_known_at(goal, op):
            return [goal] if self.lower(goal, self.facts_at(op)) <= 0 else None
        for cases, _ in self.weakenings(goal, facts):
            found = [self.preconditions(case, facts, op, depth - 1) for case in cases]
            if None not in found:
                return [each for part in found for each in part or ()]
        return None

    def is_in_bounds(self, buffer: ir.Value, position: Index, facts: Facts) -> bool:
        counts = sure_items(buffer)
        return self.proves([goal for n in counts for goal in within(position, 0, n - 1)], facts)

    def most_trips(self, loop: ir.Operation) -> int:
        if loop.name != "scf.for":
            return NO_BOUND
        start, stop, step = map(index_of, list(loop.operands)[:3])
        span = self.upper(stop - start, self.facts_at(loop))
        return max(0, -(-span // step) if isinstance(step, int) else span)


def sure_items(buffer: ir.Value) -> set[Index]:
    """How many items it surely has if it is each of its origins."""
    sizes = [(item_count(each) or 0, item_bytes(each)) for each in origins(buffer)]
    are_stable = (isinstance(n, int) or all(map(varying_size, values_in(n))) for n, _ in sizes)
    pairs = zip(sizes, are_stable, strict=True)  # an allocation in a loop may have had another size
    return {n * size // item_bytes(buffer) if is_stable else 0 for (n, size), is_stable in pairs}


def least_items(buffer: ir.Value) -> int:
    return min(map(lower_bound, sure_items(buffer)))


@analysis
def _shared(_: None) -> Prover:
    return Prover()


def prover() -> Prover:
    """The one that assumes nothing, and lasts until the IR is next edited."""
    return _shared(None)
