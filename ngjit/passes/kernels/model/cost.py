"""The prices of `analysis.cost`, added up over a kernel."""

from __future__ import annotations

from collections.abc import Iterable

from mlir import ir

from ngjit.ir.view import item_bytes
from ngjit.passes.analysis.cost.prices import (
    BYTES_PER_CYCLE,
    OPERATIONS_PER_CYCLE,
    function_cost,
    operation_cost,
)
from ngjit.passes.kernels.model.expr import CALL, CONSTANT, OUTER, RESULT, Expr
from ngjit.passes.kernels.model.kernel import Kernel
from ngjit.target import Target


def combiner_cost(combiner: str | ir.Operation) -> int:
    return 1 if isinstance(combiner, str) else function_cost(combiner)


def cost(nodes: Iterable[Expr]) -> int:
    return sum(map(_node_cost, nodes))


def _node_cost(node: Expr) -> int:
    if node.name in (OUTER, CONSTANT, RESULT):
        return 0
    return function_cost(node.payload) if node.name == CALL else operation_cost(node.name)


def point_cost(kernel: Kernel) -> int:
    """The operations at one point of the nest, without those that no loop changes."""
    outputs = len(kernel.stores) + sum(combiner_cost(fold.combiner) for fold in kernel.folds)
    return cost(each for each in kernel.nodes if each.axes) + outputs


def widest_item(kernel: Kernel) -> int:
    """The bytes of the widest value that varies, which decides how many fit in a register."""
    varying = [each.type for each in kernel.nodes if each.axes and each.type is not None]
    return max(
        [int(type_.width) // 8 for type_ in varying] + [item_bytes(a.base) for a in kernel.written]
    )


def bytes_touched(kernel: Kernel) -> int:
    """Shifted accesses of one buffer count once; an access at computed addresses, in full."""
    moving = [(each.payload.base, each.axes) for each in kernel.loads]
    moving += [(access.base, access.at.axes) for access in kernel.written]
    return sum(kernel.size(axes) * item_bytes(base) for base, axes in set(moving))


def cycles(kernel: Kernel, target: Target) -> int:
    vectors = kernel.size() // target.lanes(widest_item(kernel))
    computing = vectors * point_cost(kernel) // OPERATIONS_PER_CYCLE
    return max(computing, bytes_touched(kernel) // BYTES_PER_CYCLE, 1)
