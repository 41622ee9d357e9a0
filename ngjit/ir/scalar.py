"""`Val`: an SSA scalar or vector with operators, so that IR building reads like the formula.

The operators are the machine's: integers wrap, shifts must be shorter than the type, and a
divisor must not be zero. NumPy's meaning is built on top of them in `ngjit.rules`.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from mlir import ir

from ngjit.ir.context import per_context
from ngjit.ir.operations import emit, producer
from ngjit.ir.types import (
    BOOL,
    DType,
    dtype_of,
    element_type,
    is_date,
    is_half,
    lanes_of,
    refusal_of,
    scalar_type,
    with_lanes,
)

Operand: TypeAlias = "Val | float"

# Each comparison's predicate number for (signed, unsigned, float); floats are ordered but for !=.
PREDICATES = {
    "==": (0, 0, 1),
    "!=": (1, 1, 13),
    "<": (2, 6, 4),
    "<=": (3, 7, 5),
    ">": (4, 8, 2),
    ">=": (5, 9, 3),
}
COMPARISON_OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    **{"==": operator.eq, "!=": operator.ne, "<": operator.lt},
    **{"<=": operator.le, ">": operator.gt, ">=": operator.ge},
}
_UNORDERED = 14


def _operator(signed: str, unsigned: str = "", real: str = "") -> Callable[[Val, Operand], Val]:
    def apply(left: Val, right: Operand) -> Val:
        name = left.by_kind(signed, unsigned or signed, real)
        return operation(f"arith.{name}", left, right)

    return apply


def _reflected(operator: Callable[[Val, Operand], Val]) -> Callable[[Val, Operand], Val]:
    return lambda right, left: operator(right.like(left), right)


def _comparison(sign: str) -> Callable[[Val, Operand], Val]:
    return lambda left, right: left.compare(left.by_kind(*PREDICATES[sign]), right)


class Val:
    """A value and the dtype that gives its operations their signedness."""

    __slots__ = ("dtype", "value")
    __array_ufunc__ = None  # so that `np.float32(2) * val` reaches __rmul__

    def __init__(self, value: ir.Value, dtype: DType | None = None) -> None:
        self.value = value
        self.dtype: DType = dtype_of(value.type) if dtype is None else dtype

    @property
    def lanes(self) -> int:
        return lanes_of(self.value.type)

    @property
    def known(self) -> int | float | None:
        """The number, if this is a scalar constant of a type that Python can read."""
        number = constant_of(self.value)
        if number is None or is_half(self.dtype):
            return None
        if self.dtype.kind == "u":
            return int(number) % (1 << 8 * self.dtype.itemsize)
        return bool(number) if self.dtype.kind == "b" else number

    def by_kind(self, signed: Any, unsigned: Any, real: Any) -> Any:
        if is_half(self.dtype):
            raise TypeError("a 16-bit float is only bits: convert it to float32 first")
        if self.dtype.kind not in "iubf":
            raise refusal_of(self.dtype)
        return {"i": signed, "u": unsigned, "b": unsigned, "f": real}[self.dtype.kind]

    def like(self, number: Operand) -> Val:
        """`number` with this value's type, lanes included."""
        if isinstance(number, Val):
            return number
        return Val(typed_constant(_representation(number, self.dtype), self.value.type), self.dtype)

    def compare(self, predicate: int, other: Operand) -> Val:
        name = self.by_kind("arith.cmpi", "arith.cmpi", "arith.cmpf")
        flag = with_lanes(scalar_type(BOOL), self.lanes)
        operands = [self.value, self.like(other).value]
        return Val(emit(name, operands, [flag], predicate=predicate).result, BOOL)

    def cast(self, name: str, dtype: DType) -> Val:
        """Apply one of arith's conversions, such as `extsi` or `fptosi`."""
        type_ = with_lanes(scalar_type(dtype), self.lanes)
        return Val(emit(f"arith.{name}", [self.value], [type_]).result, dtype)

    def bitcast(self, dtype: DType) -> Val:
        if scalar_type(dtype) == element_type(self.value.type):
            return Val(self.value, dtype)
        return self.cast("bitcast", dtype)

    __add__ = _operator("addi", real="addf")
    __sub__ = _operator("subi", real="subf")
    __mul__ = _operator("muli", real="mulf")
    __truediv__ = _operator("divsi", "divui", "divf")  # integers round toward zero
    __mod__ = _operator("remsi", "remui", "remf")  # the sign of the dividend, as in C
    __and__ = _operator("andi")
    __or__ = _operator("ori")
    __xor__ = _operator("xori")
    __lshift__ = _operator("shli")
    __rshift__ = _operator("shrsi", "shrui")
    __radd__, __rsub__, __rmul__ = map(_reflected, (__add__, __sub__, __mul__))
    __rtruediv__, __rand__, __rlshift__ = map(_reflected, (__truediv__, __and__, __lshift__))
    __lt__, __le__, __gt__, __ge__ = map(_comparison, ("<", "<=", ">", ">="))
    equals, differs = map(_comparison, ("==", "!="))

    def __neg__(self) -> Val:
        return operation("arith.negf", self) if self.dtype.kind == "f" else 0 - self

    def __invert__(self) -> Val:
        return self ^ -1

    def __abs__(self) -> Val:
        if self.dtype.kind == "f":
            return operation("math.absf", self)
        return select(self < 0, -self, self) if self.dtype.kind == "i" else self

    def __bool__(self) -> bool:
        raise TypeError("a Val has no truth until run time: use select()")


def _representation(number: Any, dtype: DType) -> int | float:
    if is_half(dtype):
        return int(np.array(number).astype(dtype).view(np.int16))
    if is_date(dtype):
        return int(np.array(number).astype(dtype).view(np.int64))
    return float(number) if dtype.kind == "f" else int(number)


def number_attribute(number: float, type_: ir.Type) -> ir.Attribute:
    if isinstance(type_, ir.FloatType):
        return ir.FloatAttr.get(type_, number)
    half_range = 1 << (63 if isinstance(type_, ir.IndexType) else type_.width - 1)
    return ir.IntegerAttr.get(type_, (int(number) + half_range) % (2 * half_range) - half_range)


def typed_constant(number: float, type_: ir.Type) -> ir.Value:
    """A scalar or splat constant. Integers wrap to the type."""
    make = _integer_splat if type(number) is int else _splat  # a cache takes -0.0 for 0.0
    return emit("arith.constant", [], [type_], value=make(number, type_)).result


def _splat(number: float, type_: ir.Type) -> ir.Attribute:
    value = number_attribute(number, element_type(type_))
    return ir.DenseElementsAttr.get_splat(type_, value) if lanes_of(type_) else value


_integer_splat = per_context(_splat)


def constant(number: Any, dtype: DType, lanes: int = 0) -> Val:
    type_ = with_lanes(scalar_type(dtype), lanes)
    return Val(typed_constant(_representation(number, dtype), type_), dtype)


def constant_of(value: ir.Value) -> int | float | None:
    """The number behind a scalar `arith.constant`, integers read as signed."""
    op = producer(value)
    if op is None or op.name != "arith.constant" or lanes_of(value.type):
        return None
    number: int | float = op.attributes["value"].value
    return number


def _first_val(operands: tuple[Operand, ...]) -> Val:
    return next(operand for operand in operands if isinstance(operand, Val))


def operation(name: str, *operands: Operand) -> Val:
    """An operation whose operands and result have one type, such as `math.exp`."""
    model = _first_val(operands)
    values = [model.like(operand).value for operand in operands]
    return Val(emit(name, values, [model.value.type]).result, model.dtype)


def select(condition: Val, if_true: Operand, if_false: Operand) -> Val:
    model = _first_val((if_true, if_false))
    values = [condition.value, model.like(if_true).value, model.like(if_false).value]
    return Val(emit("arith.select", values, [model.value.type]).result, model.dtype)


def maximum(left: Val, right: Operand) -> Val:
    """The greater value; NaN wins."""
    return operation("arith." + left.by_kind("maxsi", "maxui", "maximumf"), left, right)


def minimum(left: Val, right: Operand) -> Val:
    """The lesser value; NaN wins."""
    return operation("arith." + left.by_kind("minsi", "minui", "minimumf"), left, right)


def is_nan(number: Val) -> Val:
    if number.dtype.kind != "f":
        return constant(False, BOOL, number.lanes)
    return number.compare(_UNORDERED, number)


def splat(value: ir.Value, lanes: int) -> ir.Value:
    """A scalar in every lane. A vector, or any value if `lanes` is 0, stays as it is."""
    if not lanes or lanes_of(value.type):
        return value
    return emit("vector.broadcast", [value], [with_lanes(value.type, lanes)]).result
