"""One row for each array operation of `ng.mlir`."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from mlir import ir

from ngjit.ir.dialect import unwrap
from ngjit.ir.operations import walk
from ngjit.ir.view import View, read_view
from ngjit.passes.kernels.model.kernel import Kernel
from ngjit.passes.lower.array_operations import kernels, shapes


class ArrayOperation(NamedTuple):
    fits: Callable[[ir.Operation, list[View]], bool]
    kernels: Callable[[ir.Operation, ir.Module], list[Kernel]]


ARRAY_OPERATIONS = {
    "ng.dot": ArrayOperation(shapes.dot_fits, kernels.dot_kernels),
    "ng.argmax": ArrayOperation(shapes.arg_extreme_fits, kernels.arg_extreme_kernels),
    "ng.argmin": ArrayOperation(shapes.arg_extreme_fits, kernels.arg_extreme_kernels),
    "ng.relu": ArrayOperation(shapes.relu_fits, kernels.relu_kernels),
    "ng.concatenate": ArrayOperation(shapes.concatenate_fits, kernels.concatenate_kernels),
    "ng.gather": ArrayOperation(shapes.gather_fits, kernels.gather_kernels),
    "ng.conv": ArrayOperation(shapes.conv_fits, kernels.conv_kernels),
    "ng.map": ArrayOperation(shapes.map_fits, kernels.map_kernels),
    "ng.reduce": ArrayOperation(shapes.reduce_fits, kernels.reduce_kernels),
    "ng.reduce_window": ArrayOperation(shapes.reduce_window_fits, kernels.reduce_window_kernels),
}


def verify_shapes(root: ir.Operation) -> None:
    """Raise ValueError if an array operation's operands do not fit each other."""
    for op in walk(root, *ARRAY_OPERATIONS):
        values = [unwrap(operand) for operand in op.operands]
        views = [read_view(value) for value in values if isinstance(value.type, ir.MemRefType)]
        if not ARRAY_OPERATIONS[op.name].fits(op, views):
            raise ValueError(f"the operands of {op.name} do not fit: {op}")
