"""Divide by a power of two with a shift, once no analysis needs to read the division.

    mid = (lo + hi) // 2               =>    mid = (lo + hi) >> 1

LLVM would see a division toward zero and a correction, and keep all ten instructions.
"""

from __future__ import annotations

from mlir import ir

from ngjit.ir.editing import replace_op
from ngjit.ir.operations import producer, walk
from ngjit.ir.scalar import Val, constant_of
from ngjit.passes.settings import Settings


def run(module: ir.Module, settings: Settings) -> None:
    for op in walk(module.operation, "arith.floordivsi"):
        source = producer(op.operands[1])
        is_spread = source is not None and source.name == "vector.broadcast"
        divisor = int(
            constant_of(source.operands[0] if source and is_spread else op.operands[1]) or 0
        )
        if divisor > 0 and divisor.bit_count() == 1:
            with ir.InsertionPoint(op), op.location:
                shifted = Val(op.operands[0]) >> divisor.bit_length() - 1
            replace_op(op, [shifted.value])
