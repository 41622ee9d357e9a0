"""Which values differ between the iterations of a loop that run side by side."""

from __future__ import annotations

import itertools

from mlir import ir

from ngjit.ir.control import LOOPS, choices
from ngjit.ir.dialect import CHECKS
from ngjit.ir.index import index_of
from ngjit.ir.linear import atom, terms_of, values_in
from ngjit.ir.operations import ancestors, blocks, body, terminator, users, walk

ACCESSES = ("memref.load", "memref.store")


class Divergence:
    """A value that is not `varying` is the same in every lane that reaches it."""

    def __init__(self, loop: ir.Operation) -> None:
        self.loop, self.counter = loop, body(loop).arguments[0]
        self.ops = walk(loop)[:-1]
        self.varying: set[ir.Value] = {self.counter}
        known = 0
        while known < len(self.varying):
            known = len(self.varying)
            for op in self.ops:
                self._spread(op)
        self.addressing: set[ir.Operation] = set()
        """The varying operations that serve only addresses with a stride."""
        for op in reversed(self.ops):
            if op.name.startswith("arith.") and self.is_varying(op) and self._only_addresses(op):
                self.addressing.add(op)

    def _spread(self, op: ir.Operation) -> None:
        if not len(op.regions):
            if not self.varying.isdisjoint(op.operands):
                self.varying.update(op.results)
            return
        if self.diverges(op):
            self.varying.update(op.results)
        arguments = [each for block in blocks(op) for each in block.arguments]
        for value in (*arguments[op.name == "scf.for" :], *op.results):
            if not self.varying.isdisjoint(choices(value)):
                self.varying.add(value)

    def diverges(self, op: ir.Operation) -> bool:
        """May lanes take different ways through the branch or the loop?"""
        if op.name == "scf.for":
            return not self.varying.isdisjoint(list(op.operands)[:3])
        tester = terminator(body(op)) if op.name == "scf.while" else op
        return tester.operands[0] in self.varying

    def precedes_check(self, op: ir.Operation) -> bool:
        """May a lane fail after `op`? Then the later lanes run `op` though Python would not."""
        around = list(itertools.takewhile(lambda each: each != self.loop, ancestors(op)))
        outermost = next((each for each in reversed(around) if each.name in LOOPS), op)
        later = {*walk(outermost), *self.ops[self.ops.index(op) :]} - set(walk(op))
        return any(each.name in CHECKS for each in later)

    def is_masked(self, op: ir.Operation) -> bool:
        """May some lanes pass `op` by?"""
        around = itertools.takewhile(lambda each: each != self.loop, ancestors(op.parent))
        return any(map(self.diverges, around))

    def is_varying(self, op: ir.Operation) -> bool:
        return not self.varying.isdisjoint(op.operands)

    def stride(self, access: ir.Operation) -> int | None:
        """The distance between the items of neighbouring lanes, if it is a constant."""
        position, step = index_of(access.operands[len(access.operands) - 1]), self.step
        per_unit = terms_of(position).get(self.counter, 0)
        rest = position - atom(self.counter) * per_unit
        return per_unit * step if self.varying.isdisjoint(values_in(rest)) else None

    @property
    def step(self) -> int:
        step = index_of(self.loop.operands[2])
        assert isinstance(step, int)
        return step

    def _only_addresses(self, op: ir.Operation) -> bool:
        return all(
            user in self.addressing
            or (
                user.name in ACCESSES
                and user.operands[0] != result
                and self.stride(user) is not None
            )
            for result in op.results
            for user in users(result)
        )
