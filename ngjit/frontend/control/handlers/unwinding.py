"""Leaving a region at a check that fails, by structured control flow alone.

    ng.unwind(%saved)                      %r, %code, %s = scf.if %holds {
    ng.check(%holds)                =>       %rest = ...
    %rest = ...                              yield %rest, 0, undefined
    yield %rest                            } else { yield undefined, 1, %saved }

Each branch and loop on the way out passes the code on, and a loop stops once it is not 0.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from mlir import ir

from ngjit.frontend.control.fixpoint import bounded_counter
from ngjit.ir.control import Values, branch
from ngjit.ir.dialect import CHECKS
from ngjit.ir.editing import (
    erase_op,
    move_before,
    move_block,
    move_into_place,
    replace_op,
    replace_value,
)
from ngjit.ir.index import (
    index_of,
    index_val,
)
from ngjit.ir.linear import atom
from ngjit.ir.operations import (
    blocks,
    body,
    children,
    emit,
    integer_attribute,
    new_block,
    terminator,
    walk,
)
from ngjit.ir.scalar import Val, typed_constant
from ngjit.ir.types import DYNAMIC, buffer_type
from ngjit.ir.view import allocate


class Exit(NamedTuple):
    """An `ng.unwind`, and the check after it."""

    marker: ir.Operation
    check: ir.Operation

    @property
    def number(self) -> int:
        return integer_attribute(self.marker, "exit")

    @property
    def words(self) -> list[ir.Value]:
        """What the check would leave for its message."""
        return list(self.check.operands)[self.check.name == "ng.check" :]


def mark_exit(region: int, number: int, saved: Values) -> None:
    """If the next check fails, it leaves the region of this number, taking `saved` along."""
    emit("ng.unwind", saved, region=region, exit=number)


def exits_in(root: ir.Operation, region: int) -> list[Exit]:
    def check_after(marker: ir.Operation) -> ir.Operation:
        ops = children(marker.block)
        return next(op for op in ops[ops.index(marker) :] if op.name in CHECKS)

    markers = [op for op in walk(root, "ng.unwind") if integer_attribute(op, "region") == region]
    return [Exit(marker, check_after(marker)) for marker in markers]


def undefined(type_: ir.Type) -> ir.Value:
    """A value that nothing will read."""
    if not isinstance(type_, ir.MemRefType):
        return typed_constant(0, type_)
    size = type_.shape[0]
    memory = allocate(type_.element_type, 1 if size == DYNAMIC else size)
    if size != DYNAMIC:
        return memory
    return emit("memref.cast", [memory], [buffer_type(type_.element_type)]).result


def unwind(
    draft: ir.Operation, region: int, status: Callable[[Exit], Values], types: Sequence[ir.Type]
) -> Values:
    """Put the draft's block in its place. Gives what that yields, followed by the status.

    The status has `types`. It starts with a code, which is 0 unless an exit was taken.
    """
    with ir.InsertionPoint(draft):
        unwinder = _Unwinder(region, status, list(map(undefined, types)))
    unwinder.block(body(draft), None)
    *ops, end = children(body(draft))
    for op in ops:
        move_before(op, draft)
    results = list(end.operands)
    erase_op(draft)
    return results


class _Unwinder:
    def __init__(self, region: int, status: Callable[[Exit], Values], normal: Values) -> None:
        self._region, self._status, self._normal = region, status, list(normal)
        self._types = [each.type for each in normal]

    def block(self, block: ir.Block, abandoned: Values | None) -> None:
        """Add the status to what the block yields, which is `abandoned` if it is left early."""
        *ops, end = children(block)
        holders = [(at, exits) for at, op in enumerate(ops) if (exits := self._exits(op))]
        if holders and abandoned is None:
            with ir.InsertionPoint.at_block_begin(block):
                abandoned = [undefined(each.type) for each in end.operands]
        _yield(block, [*end.operands, *self._normal])
        for at, exits in reversed(holders):
            with ops[at].location:
                self._split(block, ops[at], exits[0], list(abandoned or ()))

    def _exits(self, op: ir.Operation) -> list[Exit]:
        return exits_in(op, self._region) if op.name == "ng.unwind" or len(op.regions) else []

    def _split(self, block: ir.Block, op: ir.Operation, exit_: Exit, abandoned: Values) -> None:
        """What follows `op` runs only if it has not left."""
        is_marker = op.name == "ng.unwind"
        if is_marker:
            last = exit_.check
            with ir.InsertionPoint(last):
                goes_on, status = _holds(last), self._status(exit_)
            erase_op(op)
        else:
            last = self._with_status(op)
            status = list(last.results)[-len(self._types) :]
        ops = children(block)
        *rest, end = ops[ops.index(last) + (last.name != "ng.index") :]  # it gives the position
        yielded = list(end.operands)
        if not (rest or is_marker) and yielded[len(abandoned) :] == self._normal:
            _yield(block, [*yielded[: len(abandoned)], *status])
            return

        def go_on() -> Values:
            move_into_place(rest)
            return yielded

        with ir.InsertionPoint(end):
            goes_on = goes_on if is_marker else Val(status[0]).equals(0)
            types = [each.type for each in yielded]
            results = branch(goes_on, types, go_on, lambda: [*abandoned, *status])
        _yield(block, results)
        if last.name == "ng.check":
            erase_op(last)

    def _with_status(self, op: ir.Operation) -> ir.Operation:
        """Replace a branch or a loop by one with the status as its last results."""
        build = {"scf.if": self._branch, "scf.for": self._for, "scf.while": self._while}[op.name]
        with ir.InsertionPoint(op):
            new = build(op)
        results = list(new.results)[: -len(self._types)]
        replace_op(op, results[len(results) - len(op.results) :])
        return new

    def _branch(self, op: ir.Operation) -> ir.Operation:
        types = [*(each.type for each in op.results), *self._types]
        new = emit("scf.if", list(op.operands), types, regions=2)
        if len(blocks(op)) == 1:
            with ir.InsertionPoint(new_block(op, region=1)):
                emit("scf.yield")
        for index in range(2):
            self.block(body(op, index), None)
            move_block(body(op, index), new.regions[index])
        return new

    def _for(self, op: ir.Operation) -> ir.Operation:
        (start, stop, step, *initial), old = op.operands, body(op)
        self.block(old, list(old.arguments)[1:])
        types = [each.type for each in (start, *initial, *self._normal)]
        new = emit("scf.while", [start, *initial, *self._normal], types, regions=2)
        test, block = new_block(new, types), new_block(new, types, region=1)
        with ir.InsertionPoint(test):
            tested = list(test.arguments)
            goes_on = (Val(tested[0]) < Val(stop)) & Val(tested[1 + len(initial)]).equals(0)
            emit("scf.condition", [goes_on.value, *tested])
        with ir.InsertionPoint(block):
            counter, *carried = block.arguments
            bounded = bounded_counter(atom(counter), index_of(start), index_of(stop))
            for pair in zip(old.arguments, [index_val(bounded).value, *carried], strict=False):
                replace_value(*pair)
            *ops, end = children(old)
            move_into_place(ops)
            emit("scf.yield", [(Val(counter) + Val(step)).value, *end.operands])
        return new

    def _while(self, op: ir.Operation) -> ir.Operation:
        test, block = blocks(op)
        assert not any(map(self._exits, children(test))), "a loop's test only computes"
        self.block(block, list(block.arguments))
        status = [test.add_argument(each, op.location) for each in self._types]
        for each in self._types:
            block.add_argument(each, op.location)
        end = terminator(test)
        with ir.InsertionPoint(end):
            goes_on = Val(end.operands[0]) & Val(status[0]).equals(0)
            emit("scf.condition", [goes_on.value, *list(end.operands)[1:], *status])
        erase_op(end)
        types = [each.type for each in block.arguments]
        new = emit("scf.while", [*op.operands, *self._normal], types, regions=2)
        move_block(test, new.regions[0])
        move_block(block, new.regions[1])
        return new


def _yield(block: ir.Block, values: Values) -> None:
    end = terminator(block)
    with ir.InsertionPoint(end):
        emit("scf.yield", values)
    erase_op(end)


def _holds(check: ir.Operation) -> Val:
    if check.name == "ng.check":
        return Val(check.operands[0])
    index, extent = map(Val, check.operands)
    return (index >= -extent) & (index < extent)
