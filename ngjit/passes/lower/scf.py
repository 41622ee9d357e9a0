"""From affine loops to `scf` ones, with what they do not change moved out of them."""

from __future__ import annotations

from mlir import ir

from ngjit.ir.editing import replace_op, run_stock_passes
from ngjit.ir.operations import walk
from ngjit.ir.scalar import Val, operation
from ngjit.passes.settings import Settings


def run(module: ir.Module, settings: Settings) -> None:
    # MLIR 22 hoists a remainder past the check of its divisor, though not a quotient. LLVM folds
    # this form back.
    for op in walk(module.operation, "arith.remsi", "arith.remui"):
        (dividend, divisor), quotient = map(Val, op.operands), op.name.replace("rem", "div")
        if divisor.known in (None, 0, -1):
            with ir.InsertionPoint(op), op.location:
                rest = dividend - operation(quotient, dividend, divisor) * divisor
            replace_op(op, [rest.value])
    run_stock_passes(module, "lower-affine", "symbol-dce", "loop-invariant-code-motion", "cse")
