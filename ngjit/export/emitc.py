"""Builders for MLIR's EmitC dialect, which has no classes for its types in the bindings."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

import numpy as np
from mlir import ir

from ngjit.ir.operations import emit, new_block, unit
from ngjit.ir.types import FLOAT32, DType, dtype_of, integer_type

COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")  # in the order of EmitC's predicates


def named_type(name: str) -> ir.Type:
    """A C type by its name, which must be one of ours."""
    if name.endswith("*"):
        return pointer(named_type(name[:-1].strip()))
    return ir.Type.parse(f"!emitc.opaque<{ir.StringAttr.get(name)}>")


def pointer(item: ir.Type) -> ir.Type:
    return ir.Type.parse(f"!emitc.ptr<{item}>")


def _lvalue(item: ir.Type) -> ir.Type:
    return ir.Type.parse(f"!emitc.lvalue<{item}>")


def c_type(type_: ir.Type) -> ir.Type:
    """A flat buffer is a pointer, and an index has 64 bits on every machine."""
    if isinstance(type_, ir.MemRefType):
        return pointer(c_type(type_.element_type))
    return integer_type(64) if isinstance(type_, ir.IndexType) else type_


def number_text(number: float, dtype: DType) -> str:
    """A C constant with exactly this value. A NaN keeps its sign."""
    if dtype.kind == "b":
        return "true" if number else "false"
    if dtype.kind == "u":
        return f"{number}u"
    if dtype.kind == "i":
        is_least = dtype.itemsize >= 4 and number == np.iinfo(dtype).min  # its negation is too long
        return f"INT{8 * dtype.itemsize}_MIN" if is_least else str(number)
    if math.isfinite(number):
        return f"{np.float32(number)!s}f" if dtype == FLOAT32 else repr(float(number))
    sign = "-" if math.copysign(1, number) < 0 else ""
    name = "NAN" if math.isnan(number) else "INFINITY"
    return sign + (name if dtype == FLOAT32 else f"(double)({name})")


def literal(text: str, type_: ir.Type) -> ir.Value:
    return emit("emitc.literal", [], [type_], value=text).result


def number(value: float, type_: ir.Type) -> ir.Value:
    text = number_text(value, dtype_of(type_))
    return literal(f"({text})" if text.startswith("-") else text, type_)


def word(value: int) -> ir.Value:
    return number(value, integer_type(64))


def statement(text: str, *operands: ir.Value) -> None:
    """A line of C, with each `{}` standing for an operand."""
    emit("emitc.verbatim", operands, value=text)


def cast(value: ir.Value, type_: ir.Type) -> ir.Value:
    return value if value.type == type_ else emit("emitc.cast", [value], [type_]).result


def operator(name: str, *operands: ir.Value) -> ir.Value:
    return emit(f"emitc.{name}", operands, [operands[-1].type]).result


def advanced(base: ir.Value, items: ir.Value) -> ir.Value:
    return emit("emitc.add", [base, items], [base.type]).result


def compare(left: ir.Value, sign: str, right: ir.Value) -> ir.Value:
    predicate = COMPARISONS.index(sign)
    return emit("emitc.cmp", [left, right], [integer_type(1)], predicate=predicate).result


def call(name: str, arguments: Sequence[ir.Value], *results: ir.Type) -> list[ir.Value]:
    return list(emit("emitc.call_opaque", arguments, results, callee=name).results)


def expression(
    build: Callable[..., ir.Value], operands: Sequence[ir.Value], type_: ir.Type
) -> ir.Value:
    """`type name = build(*operands);`, as one statement."""
    distinct = list(dict.fromkeys(operands))
    op = emit("emitc.expression", distinct, [type_], regions=1, do_not_inline=unit())
    block = new_block(op, [each.type for each in distinct])
    with ir.InsertionPoint(block):
        value = build(*(block.arguments[distinct.index(each)] for each in operands))
        if value.type != type_ or isinstance(value, ir.BlockArgument):
            value = emit("emitc.cast", [value], [type_]).result
        emit("emitc.yield", [value])
    return op.result


def _initial(text: str) -> ir.Attribute:
    return ir.Attribute.parse(f"#emitc.opaque<{ir.StringAttr.get(text)}>")


def array(item: ir.Type, length: int) -> ir.Value:
    """A pointer to a local array of zeros."""
    type_ = ir.Type.parse(f"!emitc.array<{max(length, 1)}x{item}>")
    return cast(emit("emitc.variable", [], [type_], value=_initial("{0}")).result, pointer(item))


class Place:
    """A variable, or an item behind a pointer."""

    def __init__(self, lvalue: ir.Value, type_: ir.Type) -> None:
        self.lvalue, self.type = lvalue, type_

    @classmethod
    def variable(cls, type_: ir.Type) -> Place:
        return cls(emit("emitc.variable", [], [_lvalue(type_)], value=_initial("0")).result, type_)

    @classmethod
    def holding(cls, value: ir.Value) -> Place:
        place = cls.variable(value.type)
        place.store(value)
        return place

    @classmethod
    def item(cls, base: ir.Value, index: ir.Value, type_: ir.Type) -> Place:
        return cls(emit("emitc.subscript", [base, index], [_lvalue(type_)]).result, type_)

    def load(self) -> ir.Value:
        return emit("emitc.load", [self.lvalue], [self.type]).result

    def store(self, value: ir.Value) -> None:
        emit("emitc.assign", [self.lvalue, value])

    def address(self) -> ir.Value:
        return emit("emitc.address_of", [self.lvalue], [pointer(self.type)]).result


def function(
    name: str, inputs: Sequence[ir.Type], results: Sequence[ir.Type], *specifiers: str
) -> ir.Block:
    """Start a function at the insertion point, and give its empty body."""
    signature = ir.TypeAttr.get(ir.FunctionType.get(list(inputs), list(results)))
    op = emit("emitc.func", regions=1, sym_name=name, function_type=signature)
    op.attributes["specifiers"] = ir.ArrayAttr.get(list(map(ir.StringAttr.get, specifiers)))
    return new_block(op, inputs)
