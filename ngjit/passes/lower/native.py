"""The part of the pass `abi` that reaches the process's own code and data.

    %f = ng.symbol {name = "log"}        =>   %f = llvm.mlir.addressof @ngjit_native_log
    %y = ng.native_call(%f, %x)          =>   %y = llvm.call %f(%x)

Each function gives the values that replace an operation's results.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Sequence

from mlir import ir

from ngjit.contract.abi import SYMBOL_PREFIX
from ngjit.ir.dialect import unwrap
from ngjit.ir.operations import emit, integers_attribute, segments, symbol
from ngjit.ir.stock.pointers import advanced, pointer_to, pointer_type
from ngjit.ir.types import integer_type


def _pointer(address: ir.Value) -> ir.Value:
    return emit("llvm.inttoptr", [address], [pointer_type()]).result


def address_of(op: ir.Operation, module: ir.Module) -> list[ir.Value]:
    name = SYMBOL_PREFIX + op.attributes["name"].value
    if name not in ir.SymbolTable(module.operation):
        with ir.InsertionPoint(module.body):
            emit(
                "llvm.mlir.global",
                regions=1,
                sym_name=name,
                global_type=ir.TypeAttr.get(integer_type(8)),
                linkage=ir.Attribute.parse("#llvm.linkage<external>"),
            )
    pointer = emit("llvm.mlir.addressof", [], [pointer_type()], global_name=symbol(name)).result
    return [emit("llvm.ptrtoint", [pointer], [op.result.type]).result]


def _values(operands: Iterator[ir.Value]) -> Iterator[ir.Value]:
    for each in operands:
        is_buffer = isinstance(each.type, ir.MemRefType)
        yield advanced(pointer_to(each), next(operands)) if is_buffer else each


def call(op: ir.Operation, packed: Callable[[Sequence[ir.Value]], ir.Value]) -> list[ir.Value]:
    callee, *operands = op.operands
    values = _values(map(unwrap, operands))
    arguments = [_pointer(callee)] + [
        packed(list(itertools.islice(values, count))) if count else next(values)
        for count in integers_attribute(op, "packing")
    ]
    made = emit(
        "llvm.call",
        arguments,
        [each.type for each in op.results],
        operandSegmentSizes=segments(arguments, []),
        op_bundle_sizes=segments(),
    )
    return list(made.results)


def peek(op: ir.Operation) -> list[ir.Value]:
    address, offset = op.operands
    return [emit("llvm.load", [advanced(_pointer(address), offset)], [op.result.type]).result]


def poke(op: ir.Operation) -> list[ir.Value]:
    address, offset, value = op.operands
    emit("llvm.store", [value, advanced(_pointer(address), offset)])
    return []
