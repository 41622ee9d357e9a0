"""Make a function of each routine, which the tracer leaves where its outermost call stands.

%r = scf.while(%n) {ng.routine = "f"}          %r = ng.call @f(%n, %a)
       ... %a ... ng.call @f(%m)         =>    func.func @f(%n, %a)
       scf.condition(false) %x                   ... %a ... ng.call @f(%m, %a)
                                                 return %x
"""

from __future__ import annotations

from mlir import ir

from ngjit.contract.abi import MAIN_FUNCTION
from ngjit.ir.attributes import ROUTINE
from ngjit.ir.dialect import emit_call
from ngjit.ir.editing import (
    clone_into_place,
    erase_op,
    move_into_place,
    replace_op,
    replace_uses,
    set_operands,
)
from ngjit.ir.heap.blocks import address_of
from ngjit.ir.index import index_val
from ngjit.ir.operations import (
    body,
    captured_values,
    children,
    emit,
    find_function,
    function,
    producer,
    terminator,
    walk,
)
from ngjit.ir.types import buffer_type
from ngjit.passes.analysis.aliasing import SAME_MEMORY, may_alias, origins
from ngjit.passes.calls.graph import add_operands, callee_name
from ngjit.passes.settings import Settings

_RECOMPUTED = ("arith.constant", "arith.index_cast", "ng.block", *SAME_MEMORY)


def run(module: ir.Module, settings: Settings) -> None:
    pending = [find_function(module, MAIN_FUNCTION)]
    while pending:
        drafts = [op for op in walk(pending[-1], "scf.while") if ROUTINE.is_on(op)]
        if not drafts:
            pending.pop()
            continue
        with drafts[-1].location:  # no other is around the last
            pending.append(_outline(drafts[-1], module))


def _outline(draft: ir.Operation, module: ir.Module) -> ir.Operation:
    name, words, block = ROUTINE.get(draft), list(draft.operands), body(draft)
    with ir.InsertionPoint(draft):
        unused = index_val(0).value
    for op in (draft, terminator(body(draft, 1))):
        set_operands(op, [unused] * len(words))
    _recompute_inside(draft, unused)
    captures = [each for each in captured_values(draft) if each != unused]
    captures.sort(key=lambda each: _is_buffer(each) and origins(each) != {each})
    twins = [
        [at for at, other in enumerate(captures[:place]) if _may_share(each, other)]
        for place, each in enumerate(captures)
    ]
    for call in walk(draft, "ng.call"):
        if callee_name(call) == name:
            add_operands(call, captures)
    types = [each.type for each in (*words, *captures)]
    routine = function(module, name, types, [each.type for each in draft.results])
    ROUTINE.set(routine, name)
    *ops, end = children(block)
    parameters = list(body(routine).arguments)
    with ir.InsertionPoint(body(routine)):
        inside: list[ir.Value] = []
        for parameter, places in zip(parameters[len(words) :], twins, strict=True):
            inside.append(_one_of(parameter, [inside[at] for at in places]))
        move_into_place(ops)
        emit("func.return", list(end.operands)[1:])
    erase_op(end)
    outside = [*block.arguments, *captures]
    replace_uses(routine, dict(zip(outside, parameters[: len(words)] + inside, strict=True)))
    with ir.InsertionPoint(draft):
        replace_op(draft, list(emit_call(name, words + captures, len(draft.results)).results))
    return routine


def _recompute_inside(draft: ir.Operation, unused: ir.Value) -> None:
    """Constants stay constants in the routine, and its parameters are whole buffers."""
    mapping: dict[ir.Value, ir.Value] = {}

    def copy(value: ir.Value) -> None:
        source = producer(value)
        if source is not None and source.name in _RECOMPUTED and value not in mapping:
            for operand in source.operands:
                copy(operand)
            clone_into_place([source], mapping)

    with ir.InsertionPoint.at_block_begin(body(draft)):
        for value in captured_values(draft):
            if value != unused:
                copy(value)
    replace_uses(draft, mapping)


def _is_buffer(value: ir.Value) -> bool:
    return isinstance(value.type, ir.MemRefType)


def _may_share(first: ir.Value, second: ir.Value) -> bool:
    return _is_buffer(first) and _is_buffer(second) and may_alias(first, second)


def _one_of(parameter: ir.Value, twins: list[ir.Value]) -> ir.Value:
    """Parameters count as distinct, so one that may be another is chosen from the two."""
    chosen = parameter
    for twin in twins:
        alike = emit("ng.retype", [twin], [buffer_type(parameter.type.element_type)]).result
        if alike.type != parameter.type:
            alike = emit("memref.cast", [alike], [parameter.type]).result
        is_same = address_of(parameter).equals(address_of(twin))
        chosen = emit("arith.select", [is_same.value, alike, chosen], [chosen.type]).result
    return chosen
