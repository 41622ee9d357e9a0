"""Lower the array operations of the ng dialect to linalg.

ng.dot(%a, %b, %c)   =>   %total = ng.fill(%c, 0)
                          linalg.generic (i, j, k) { %total[i, j] += %a[i, k] * %b[k, j] }
"""

from __future__ import annotations

from dataclasses import replace

from mlir import ir

from ngjit.ir.operations import source_lines, walk
from ngjit.passes.dead_code import erase
from ngjit.passes.kernels.model.writer import write_kernel
from ngjit.passes.lower.array_operations.table import ARRAY_OPERATIONS
from ngjit.passes.settings import Settings


def run(module: ir.Module, settings: Settings) -> None:
    ops = walk(module.operation, *ARRAY_OPERATIONS)
    for op in ops:
        with ir.InsertionPoint(op), op.location:
            for kernel in ARRAY_OPERATIONS[op.name].kernels(op, module):
                write_kernel(replace(kernel, lines=tuple(source_lines(op.location))))
    erase(ops)
