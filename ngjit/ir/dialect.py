"""The vocabulary of the ng dialect, whose operations `ng.mlir` declares."""

from __future__ import annotations

from collections.abc import Sequence

from mlir import ir

from ngjit.ir.linear import Index
from ngjit.ir.operations import emit, integer_attribute, integers_attribute, producer, symbol
from ngjit.ir.types import integer_type
from ngjit.ir.view import View

# Each with the `arith` operation that it is when it does not overflow.
CHECKED_ARITHMETIC = {f"ng.{name}_checked": f"arith.{name}" for name in ("addi", "subi", "muli")}
FLOOR_DIVISIONS = ("ng.floordiv", "ng.floormod")
SPECIAL_FUNCTIONS = ("ng.gamma", "ng.lgamma", "ng.digamma", "ng.erfinv", "ng.ndtr", "ng.ndtri")
DIVISIONS = (
    *(f"arith.{name}" for name in ("divsi", "divui", "remsi", "remui", "floordivsi", "ceildivsi")),
    *FLOOR_DIVISIONS,
)
CHECKS = ("ng.check", "ng.index", *CHECKED_ARITHMETIC)
CALLS = ("ng.host_call", "ng.call")
ORDERED = (*CALLS, "ng.hold")
"""They have effects outside the program's buffers, so they run in order, on the caller's thread."""
NATIVE = ("ng.symbol", "ng.native_call", "ng.hold", "ng.peek", "ng.poke")
"""They reach code and data of the process that runs the program."""
FAILING = (*CHECKS, *ORDERED)
"""The operations that can end a program."""


def only_computes(name: str) -> bool:
    """Does an operation of this name neither touch memory nor fail?"""
    return name.startswith(("arith.", "math.")) or name in FLOOR_DIVISIONS + SPECIAL_FUNCTIONS


def wrap(operand: View | ir.Value) -> ir.Value:
    """An item of one of the dialect's variadic lists."""
    value = operand.emit() if isinstance(operand, View) else operand
    return emit("ng.operand", [value], [ir.Type.parse("!ng.any")]).result


def unwrap(operand: ir.Value) -> ir.Value:
    op = producer(operand)
    return op.operands[0] if op is not None and op.name == "ng.operand" else operand


def emit_call(routine: str, arguments: Sequence[ir.Value], words: int) -> ir.Operation:
    """It may do anything to its buffers, until the pass `summarise` finds otherwise."""
    operands, types = list(map(wrap, arguments)), [integer_type(64)] * words
    writes = range(len(operands))
    return emit("ng.call", operands, types, callee=symbol(routine), writes=writes, python=1)


def reaches_python(op: ir.Operation) -> bool:
    """Python code may touch any of the caller's arrays."""
    is_call = op.name == "ng.call"
    return bool(integer_attribute(op, "python")) if is_call else op.name == "ng.host_call"


def window_count(extent: Index, window: int, stride: int, dilation: int) -> Index:
    """How many windows fit in an axis, padding included."""
    count = (extent - (window - 1) * dilation - 1) // stride + 1
    return max(count, 0) if isinstance(count, int) else count


def dilated(extent: Index, dilation: int) -> Index:
    return extent if extent == 0 else (extent - 1) * dilation + 1


def free_axes(op: ir.Operation, side: str, rank: int) -> list[int]:
    """The axes of one side of `ng.dot` that are neither batch axes nor summed."""
    summed = integers_attribute(op, f"{side}_axes")
    return [axis for axis in range(integer_attribute(op, "batch"), rank) if axis not in summed]
