"""Emitting the body of a loop for a vector of its iterations.

What is the same in all lanes stays scalar. Where lanes part ways, each way runs under a mask,
and only if some lane takes it. The other lanes compute garbage, which reaches no memory, no
divider and no result.

A lane may spin in a `while` that Python never reaches, since an earlier lane is yet to fail a
check. So such a loop gives up after many turns, as if a check had failed.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

from mlir import ir

from ngjit.ir.control import LOOPS, Values, branch
from ngjit.ir.dialect import CHECKED_ARITHMETIC, CHECKS
from ngjit.ir.editing import clone
from ngjit.ir.index import index_of, is_induction_variable
from ngjit.ir.integers import fits
from ngjit.ir.linear import Index, terms_of, values_in, with_values
from ngjit.ir.operations import blocks, body, children, emit, new_block, users, walk
from ngjit.ir.scalar import Val, constant, operation, select, splat, typed_constant
from ngjit.ir.stock.vector import ramp
from ngjit.ir.types import BOOL, INT8, INT64, UINT64, index_type, integer_type, with_lanes
from ngjit.ir.view import allocate, load, store
from ngjit.passes.analysis.bounds.atoms import is_available
from ngjit.passes.analysis.bounds.prover import prover
from ngjit.passes.analysis.cost.trips import most_iterations
from ngjit.passes.analysis.divergence import ACCESSES, Divergence
from ngjit.passes.scalar.loops import may_fail, may_trap
from ngjit.passes.vector.masked_memory import (
    Mask,
    any_lane,
    load_lanes,
    store_lanes,
    strided_offsets,
)
from ngjit.target import Target

# A few milliseconds. Only a vector with an item that takes longer has to run again one by one.
MAX_SPECULATIVE_TURNS = 1 << 20
# In a vector an index is an i64.
_INDEX_CASTS = {"arith.index_cast": "arith.extsi", "arith.index_castui": "arith.extui"}


def _resized(vector: ir.Value, type_: ir.Type, extension: str) -> ir.Value:
    old, new = vector.type.element_type.width, type_.element_type.width
    name = extension if old < new else "arith.trunci"
    return vector if old == new else emit(name, [vector], [type_]).result


def _both(mask: Mask, flags: Val) -> Val:
    """A select, since the flag of a lane that is left out may be poison."""
    return flags if mask is None else select(mask, flags, False)


class Widener:
    """`first` is the counter in lane 0. Only the lanes below `left` run, if it is given."""

    def __init__(
        self, loop: ir.Operation, lanes: int, target: Target, first: Val, left: Val | None
    ) -> None:
        self.loop, self.lanes, self.target, self.first = loop, lanes, target, first
        self.divergence = Divergence(loop)
        counters = self._spread(first.value) + Val(ramp(lanes, self.divergence.step))
        self.new = {self.divergence.counter: counters.value}
        self.tail = None if left is None else Val(ramp(lanes)) < self._spread(left.value)
        self.passing = allocate(integer_type(8), 1) if may_fail(loop) else None
        self.may_have_failed = False
        self.speculative = {
            op
            for op in walk(loop, "scf.while")
            if self.divergence.precedes_check(op) and most_iterations(op) > MAX_SPECULATIVE_TURNS
        }

    def emit_body(self) -> Val:
        """Gives whether every check passed."""
        if self.passing is not None:
            store(constant(1, INT8).value, self.passing, 0)
        self._block(body(self.loop), self.tail)
        return self._has_passed()

    # Values.

    def _spread(self, value: ir.Value) -> Val:
        if value.type == index_type():
            value = emit("arith.index_cast", [value], [integer_type(64)]).result
        return Val(splat(value, self.lanes))

    def _value(self, old: ir.Value) -> ir.Value:
        return self.new.get(old, old)

    def _vector(self, old: ir.Value) -> Val:
        return self._spread(self._value(old))

    def _type(self, old: ir.Value) -> ir.Type:
        if old not in self.divergence.varying:
            return old.type
        return with_lanes(integer_type(64) if old.type == index_type() else old.type, self.lanes)

    def _shaped_like(self, olds: Iterable[ir.Value], models: Iterable[ir.Value]) -> list[ir.Value]:
        return [
            self._vector(old).value if model in self.divergence.varying else self._value(old)
            for old, model in zip(olds, models, strict=True)
        ]

    def _zeros(self, olds: Iterable[ir.Value]) -> list[ir.Value]:
        return [typed_constant(0, self._type(each)) for each in olds]

    def _in_lane_zero(self, old: ir.Value) -> ir.Value:
        return self.first.value if old == self.divergence.counter else self._value(old)

    # Operations.

    def _block(self, block: ir.Block, mask: Mask) -> list[ir.Value]:
        """Gives the old operands of its terminator."""
        *ops, end = children(block)
        for op in ops:
            if op not in self.divergence.addressing:
                with op.location:
                    self.new.update(zip(op.results, self._guarded(op, mask), strict=True))
        return list(end.operands)

    def _guarded(self, op: ir.Operation, mask: Mask) -> Values:
        """After a failed check, what relied on it is skipped."""
        relies = op.name in (*LOOPS, *ACCESSES) or may_trap(op)
        if not self.may_have_failed or not relies or self._is_always_readable(op, 0):
            return self._operation(op, mask)
        return self._only_if(self._has_passed(), op.results, lambda: self._operation(op, mask))

    def _only_if(self, flag: Val, olds: Sequence[ir.Value], run: Callable[[], Values]) -> Values:
        return branch(flag, list(map(self._type, olds)), run, lambda: self._zeros(olds))

    def _operation(self, op: ir.Operation, mask: Mask) -> Values:
        if op.name == "scf.if":
            return self._masked_if(op, mask) if self.divergence.diverges(op) else self._if(op, mask)
        if op.name in LOOPS:
            self.may_have_failed |= self._may_give_up(op)
            return self._for(op, mask) if op.name == "scf.for" else self._while(op, mask)
        if op.name in CHECKS:
            return self._check(op, mask)
        if not self.divergence.is_varying(op):
            return list(clone(op, map(self._value, op.operands)).results)
        return self._access(op, mask) if op.name in ACCESSES else self._arithmetic(op, mask)

    def _arithmetic(self, op: ir.Operation, mask: Mask) -> Values:
        operands = [self._vector(each).value for each in op.operands]
        if op.name in _INDEX_CASTS:
            return [_resized(operands[0], self._type(op.result), _INDEX_CASTS[op.name])]
        if may_trap(op) and mask is not None:
            operands[1] = select(mask, Val(operands[1]), 1).value
        kept = {"predicate": op.attributes["predicate"]} if "predicate" in op.attributes else {}
        return list(emit(op.name, operands, list(map(self._type, op.results)), **kept).results)

    def _has_passed(self) -> Val:
        return (
            constant(True, BOOL) if self.passing is None else Val(load(self.passing, 0)).differs(0)
        )

    def _may_give_up(self, op: ir.Operation) -> bool:
        return may_fail(op) or not self.speculative.isdisjoint(walk(op, "scf.while"))

    def _fail_if(self, fails: Val) -> None:
        store(_both(self._has_passed(), ~fails).cast("extui", INT8).value, self.passing, 0)

    def _check(self, op: ir.Operation, mask: Mask) -> Values:
        is_varying = self.divergence.is_varying(op)
        read = self._vector if is_varying else lambda old: Val(self._value(old))
        results = []
        if op.name == "ng.index":
            index, extent = map(read, op.operands)
            position = select(index < 0, index + extent, index)
            fails, results = position.bitcast(UINT64) >= extent.bitcast(UINT64), [position.value]
        elif name := CHECKED_ARITHMETIC.get(op.name):
            left, right = map(read, op.operands)
            fails, results = ~fits(name, left, right), [operation(name, left, right).value]
        else:
            fails = ~read(op.operands[0])
        self._fail_if(any_lane(_both(mask, fails)) if is_varying else fails)
        self.may_have_failed = True
        return results

    def _is_always_readable(self, op: ir.Operation, lanes_beyond: int) -> bool:
        """Is it a load within its buffer whatever the masks, the checks and the data?"""
        if op.name != "memref.load":
            return False
        position, facts = index_of(op.operands[1]), prover().facts_at(self.loop)
        counter = self.divergence.counter
        beyond = terms_of(position).get(counter, 0) * self.divergence.step * lanes_beyond
        return (
            self.divergence.stride(op) is not None
            and all(
                is_induction_variable(v) or is_available(v, self.loop) for v in values_in(position)
            )
            and all(prover().is_in_bounds(op.operands[0], position + n, facts) for n in {0, beyond})
        )

    def _access(self, op: ir.Operation, mask: Mask) -> Values:
        *stored, buffer, address = op.operands
        stride = self.divergence.stride(op)
        position: Index = 0
        if stride is None:
            offsets: Val | None = self._vector(address)
        else:
            position = with_values(index_of(address), self._in_lane_zero)
            offsets = None if stride == 1 else strided_offsets(self.lanes, stride)
        if stored:
            is_slow = not self.target.has_fast_masks
            store_lanes(self._vector(stored[0]), buffer, position, offsets, mask, is_slow)
            return []
        if mask is not None and self._is_always_readable(op, 0):
            mask = None if self._is_always_readable(op, self.lanes - 1) else self.tail
        return [load_lanes(buffer, position, offsets, self.lanes, mask)]

    # Control flow.

    def _side(self, op: ir.Operation, region: int, mask: Mask) -> Values:
        if region >= len(blocks(op)):
            return []
        return self._shaped_like(self._block(body(op, region), mask), op.results)

    def _if(self, op: ir.Operation, mask: Mask) -> Values:
        flag, types = Val(self._value(op.operands[0])), list(map(self._type, op.results))
        return branch(flag, types, lambda: self._side(op, 0, mask), lambda: self._side(op, 1, mask))

    def _masked_if(self, op: ir.Operation, mask: Mask) -> Values:
        flags = self._vector(op.operands[0])

        def side(region: int) -> Values:
            if len(body(op, region).operations) == 1:
                return self._side(op, region, mask)
            taken = _both(mask, ~flags if region else flags)
            return self._only_if(any_lane(taken), op.results, lambda: self._side(op, region, taken))

        sides = [side(region) for region in range(len(blocks(op)))]
        return [select(flags, *map(Val, pair)).value for pair in zip(*sides, strict=True)]

    def _enter(self, new: ir.Operation, old: ir.Block, more: Values, region: int = 0) -> ir.Block:
        block = new_block(new, [*map(self._type, old.arguments), *(v.type for v in more)], region)
        self.new.update(zip(old.arguments, block.arguments, strict=False))
        return block

    def _for(self, op: ir.Operation, mask: Mask) -> Values:
        bounds = [self._value(each) for each in list(op.operands)[:3]]
        initial = self._shaped_like(list(op.operands)[3:], op.results)
        new = emit("scf.for", [*bounds, *initial], [each.type for each in initial], regions=1)
        with ir.InsertionPoint(self._enter(new, body(op), [])):
            emit("scf.yield", self._shaped_like(self._block(body(op), mask), op.results))
        return list(new.results)

    def _while(self, op: ir.Operation, mask: Mask) -> Values:
        """If lanes leave at different times, it also carries the active ones, and the results.

        Last comes the number of turns, if the loop is speculative.
        """
        before, after, diverges = body(op), body(op, 1), self.divergence.diverges(op)
        stops_early = any(map(self._may_give_up, [*children(before), *children(after)]))
        used = [each for each in op.results if users(each)] if diverges else []
        everyone = constant(True, BOOL, self.lanes) if mask is None else mask
        extra = [everyone.value, *self._zeros(used)] if diverges else []
        extra += [constant(0, INT64).value] if op in self.speculative else []
        initial = self._shaped_like(op.operands, before.arguments)
        types = [*map(self._type, after.arguments), *(each.type for each in extra)]
        new = emit("scf.while", [*initial, *extra], types, regions=2)

        with ir.InsertionPoint(block := self._enter(new, before, extra)):
            extra = list(block.arguments)[len(initial) :]
            turns = [(Val(extra.pop()) + 1).value] if op in self.speculative else []
            active = Val(extra[0]) if diverges else mask
            flag, *tested = self._block(before, active)
            goes_on = Val(self._value(flag))
            if active is not None and diverges:
                latest = [self._vector(tested[each.result_number]) for each in used]
                kept = [
                    select(active, v, Val(old)) for v, old in zip(latest, extra[1:], strict=True)
                ]
                active = _both(active, goes_on)
                goes_on, extra = any_lane(active), [each.value for each in (active, *kept)]
            if turns:
                goes_on &= Val(turns[0]) <= MAX_SPECULATIVE_TURNS
            goes_on = _both(self._has_passed(), goes_on) if stops_early else goes_on
            emit(
                "scf.condition",
                [goes_on.value, *self._shaped_like(tested, after.arguments), *extra, *turns],
            )
        with ir.InsertionPoint(block := self._enter(new, after, [*extra, *turns], region=1)):
            extra = list(block.arguments)[len(after.arguments) :]
            yielded = self._block(after, Val(extra[0]) if diverges else mask)
            emit("scf.yield", [*self._shaped_like(yielded, before.arguments), *extra])

        results = list(new.results)
        if turns:
            self._fail_if(Val(results[-1]) > MAX_SPECULATIVE_TURNS)
        for old, kept_value in zip(used, results[len(op.results) + 1 :], strict=False):
            results[old.result_number] = kept_value
        unused = self._zeros(op.results)
        return [
            results[at] if not diverges or old in used else unused[at]
            for at, old in enumerate(op.results)
        ]
