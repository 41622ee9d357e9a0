"""Scalar operations as C expressions.

    arith.addi %a, %b : i16   =>   (int16_t) ((uint32_t) a + (uint32_t) b)

C leaves signed overflow undefined, and widens short integers to `int`, where they can overflow
too. So integers are stored signed, and wrap as unsigned ones of at least 32 bits.
"""

from __future__ import annotations

from collections.abc import Callable

from mlir import ir

from ngjit.export.emitc import call, cast, compare, operator
from ngjit.ir.operations import emit, integer_attribute
from ngjit.ir.scalar import PREDICATES
from ngjit.ir.types import integer_type

Formula = Callable[..., ir.Value]

_AS_IN_C = {
    **{"addf": "add", "subf": "sub", "mulf": "mul", "divf": "div", "negf": "unary_minus"},
    **{"andi": "bitwise_and", "ori": "bitwise_or", "xori": "bitwise_xor", "select": "conditional"},
}
_WRAPPING = {"addi": "add", "subi": "sub", "muli": "mul"}
_DIVISIONS = {"divsi": "div", "divui": "div", "remsi": "rem", "remui": "rem"}
_SHIFTS = {"shli": "left", "shrui": "right", "shrsi": "right"}
_UNSIGNED = ("divui", "remui", "shrui", "extui", "uitofp", "index_castui")
_CONVERSIONS = (
    *("extsi", "extui", "trunci", "index_cast", "index_castui"),
    *("sitofp", "uitofp", "fptosi", "extf", "truncf"),
)
_LIBM_NAMES = {"absf": "fabs", "powf": "pow", "roundeven": "nearbyint", "remf": "fmod"}
_LIBM_FUNCTIONS = """
    acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh erf erfc exp exp2 expm1 floor
    fma log log10 log1p log2 round sin sinh sqrt tan tanh trunc
"""
_LIBM_NAMES |= {name: name for name in _LIBM_FUNCTIONS.split()}
# arith.cmpf's first predicates, which a NaN makes false; then the one that each other negates.
_ORDERED = (None, "==", ">", ">=", "<", "<=", "<>", "ordered")
_NEGATED = ("<>", "<=", "<", ">=", ">", "==", "ordered", None)


def formula(op: ir.Operation, type_: ir.Type) -> Formula:
    """What computes the result of `op`, of this C type, from its operands."""
    name = op.name.partition(".")[2]
    read = _unsigned if name in _UNSIGNED else _signed
    if name in _AS_IN_C:
        return lambda *operands: operator(_AS_IN_C[name], *operands)
    if name in _WRAPPING:
        return lambda a, b: _narrowed(operator(_WRAPPING[name], _wide(a), _wide(b)), type_)
    if name in _DIVISIONS:
        return lambda a, b: _narrowed(operator(_DIVISIONS[name], read(a), read(b)), type_)
    if name in _SHIFTS:
        return lambda a, b: _narrowed(_shift(name, a, b), type_)
    if name in _CONVERSIONS:
        return lambda a: _narrowed(read(a), type_)
    if name == "fptoui":
        return lambda a: cast(a, ir.IntegerType.get_unsigned(max(type_.width, 8)))
    if name == "cmpi":
        return lambda a, b: _compare_integers(integer_attribute(op, "predicate"), a, b)
    if name == "cmpf":
        return lambda a, b: _compare_floats(integer_attribute(op, "predicate"), a, b)
    if name in _LIBM_NAMES:
        function = _LIBM_NAMES[name] + ("f" if type_.width == 32 else "")
        return lambda *operands: call(function, operands, type_)[0]
    raise NotImplementedError(f"{op.name} has no form in C")


def _constant(number: int, type_: ir.Type) -> ir.Value:
    return emit("emitc.constant", [], [type_], value=ir.IntegerAttr.get(type_, number)).result


def _signed(value: ir.Value) -> ir.Value:
    """As a signed number of one bit, true is -1."""
    is_flag = value.type == integer_type(1)
    return operator("unary_minus", cast(value, integer_type(8))) if is_flag else value


def _unsigned(value: ir.Value) -> ir.Value:
    return cast(value, ir.IntegerType.get_unsigned(max(value.type.width, 8)))


def _wide(value: ir.Value) -> ir.Value:
    return cast(value, ir.IntegerType.get_unsigned(max(value.type.width, 32)))


def _narrowed(value: ir.Value, type_: ir.Type) -> ir.Value:
    """A cast to `bool` would look at all the bits, and not only at the lowest."""
    if type_ == integer_type(1) and isinstance(value.type, ir.IntegerType):
        value = operator("bitwise_and", cast(value, integer_type(8)), _constant(1, integer_type(8)))
    return cast(value, type_)


def _shift(name: str, value: ir.Value, count: ir.Value) -> ir.Value:
    """The result of too long a shift is never used, but in C merely computing it is undefined."""
    masked = operator("bitwise_and", count, _constant(value.type.width - 1, count.type))
    if name == "shrsi":  # a literal has the type `int` until it is cast
        value = emit("emitc.cast", [value], [value.type]).result
    else:
        value = _wide(value) if name == "shli" else _unsigned(value)
    return emit(f"emitc.bitwise_{_SHIFTS[name]}_shift", [value, masked], [value.type]).result


def _compare_integers(predicate: int, left: ir.Value, right: ir.Value) -> ir.Value:
    sign, (signed, *_) = next(pair for pair in PREDICATES.items() if predicate in pair[1][:2])
    if sign in ("==", "!="):
        return compare(left, sign, right)
    read = _signed if predicate == signed else _unsigned
    return compare(read(left), sign, read(right))


def _compare_floats(predicate: int, left: ir.Value, right: ir.Value) -> ir.Value:
    if predicate < len(_ORDERED):
        return _compare_ordered(_ORDERED[predicate], left, right)
    opposite = _compare_ordered(_NEGATED[predicate - len(_ORDERED)], left, right)
    return operator("logical_not", opposite)


def _compare_ordered(sign: str | None, left: ir.Value, right: ir.Value) -> ir.Value:
    match sign:
        case None:
            return _constant(0, integer_type(1))
        case "<>":
            return operator("logical_or", compare(left, "<", right), compare(left, ">", right))
        case "ordered":
            return operator("logical_or", compare(left, "<", right), compare(left, ">=", right))
        case _:
            return compare(left, sign, right)
