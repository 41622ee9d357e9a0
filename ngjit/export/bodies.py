"""Keeping each user-defined body that branches, loops or may fail as a function of its own.

The passes would copy such a body into its loop nest. So they are shown a host call in its place,
of which they assume nothing but that it reads its operands and may fail:

    func.func @body_0(%x) { scf.if ... }   =>   func.func @body_0(%x) { ng.host_call %x }

Afterwards each copy of the host call becomes a call of the real function.
"""

from __future__ import annotations

from mlir import ir

from ngjit.ir.casts import from_word, to_word
from ngjit.ir.dialect import unwrap, wrap
from ngjit.ir.editing import erase_op, move_into_place, replace_op
from ngjit.ir.operations import (
    body,
    call,
    emit,
    find_function,
    function,
    function_name,
    functions,
    integer_attribute,
    walk,
)
from ngjit.ir.scalar import Val
from ngjit.ir.types import dtype_of, integer_type
from ngjit.passes.calls.graph import callee_name, traced_functions
from ngjit.passes.lower.array_operations.scalar_bodies import is_straight_line
from ngjit.passes.settings import Settings


class HiddenBodies:
    """Two passes. An export has no host calls of its own."""

    def __init__(self) -> None:
        self._store = ir.Module.create()

    def hide(self, module: ir.Module, settings: Settings) -> None:
        bodies = [op for op in functions(module) if op not in traced_functions(module)]
        for number, op in enumerate([op for op in bodies if not is_straight_line(op)]):
            with ir.InsertionPoint(self._store.body):
                move_into_place([op])
            type_ = op.attributes["function_type"].value
            stand_in = function(module, function_name(op), type_.inputs, type_.results)
            with ir.InsertionPoint(body(stand_in)), op.location:
                operands = list(map(wrap, body(stand_in).arguments))
                words = [integer_type(64)] * len(type_.results)
                host = emit("ng.host_call", operands, words, callee=number, writes=0)
                items = map(from_word, host.results, map(dtype_of, type_.results))
                emit("func.return", [item.value for item in items])

    def restore(self, module: ir.Module, settings: Settings) -> None:
        hidden = functions(self._store)
        names = set(map(function_name, hidden))
        for stand_in in [op for op in functions(module) if function_name(op) in names]:
            erase_op(stand_in)
        with ir.InsertionPoint(module.body):
            move_into_place(hidden)
        for op in walk(module.operation, "ng.host_call"):
            with ir.InsertionPoint(op), op.location:
                callee = hidden[integer_attribute(op, "callee")]
                items = call(callee, list(map(unwrap, op.operands))).results
                words = [to_word(Val(item)) for item in items]
            replace_op(op, words)
        for op in walk(module.operation, "ng.call"):  # C calls a routine as it does a body
            with ir.InsertionPoint(op), op.location:
                routine = find_function(module, callee_name(op))
                replace_op(op, list(call(routine, list(map(unwrap, op.operands))).results))
        for op in walk(module.operation, "ng.operand"):
            erase_op(op)
