"""Divide by a power of two with a shift, once no analysis needs to read the division.

    mid = (lo + hi) // 2               =>    mid = (lo + hi) >> 1

LLVM would see a division toward zero and a correction, and keep all ten instructions.
"""

from __future__ import annotations

from mlir import ir

from ngjit.ir.editing import apply_patterns
from ngjit.ir.integers import shift_of
from ngjit.ir.scalar import Val
from ngjit.passes.settings import Settings


def run(module: ir.Module, settings: Settings) -> None:
    apply_patterns(module, {"arith.floordivsi": _shift})


def _shift(op: ir.Operation) -> list[ir.Value] | None:
    dividend, divisor = map(Val, op.operands)
    shift = shift_of(divisor)
    return None if shift is None else [(dividend >> shift).value]
