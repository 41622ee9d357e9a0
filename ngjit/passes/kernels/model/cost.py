"""How long things take, roughly: in simple vector operations, and from those in cycles."""

from __future__ import annotations

from collections.abc import Iterable

from mlir import ir

from ngjit.ir.analyses import analysis
from ngjit.ir.dialect import FLOOR_DIVISIONS
from ngjit.ir.operations import body, children
from ngjit.ir.view import item_bytes
from ngjit.passes.kernels.model.expr import CALL, CONSTANT, OUTER, RESULT, Expr
from ngjit.passes.kernels.model.kernel import Kernel
from ngjit.target import Target

# A divider starts one vector every 4 to 9 cycles, while other units start about two per cycle.
DIVISION_COST = 10
# Range reduction, a polynomial and special cases; integer division has no vector instruction.
FUNCTION_COST = 24
OPERATIONS_PER_CYCLE = 2
# What a core streams from beyond its first cache.
BYTES_PER_CYCLE = 16

_FREE = {OUTER, CONSTANT, RESULT, "arith.constant", "arith.bitcast", "arith.index_cast"}
_DIVISIONS = {"arith.divf", "math.sqrt"}
_INSTRUCTIONS = {
    f"math.{name}" for name in ["absf", "copysign", "floor", "ceil", "trunc", "roundeven", "fma"]
}
_INTEGER_DIVISIONS = {
    f"arith.{name}" for name in ["divsi", "divui", "remsi", "remui", "remf", "floordivsi"]
} | set(FLOOR_DIVISIONS)


def operation_cost(name: str) -> int:
    if name in _FREE:
        return 0
    if name in _DIVISIONS:
        return DIVISION_COST
    is_function = name.startswith("math.") and name not in _INSTRUCTIONS
    return FUNCTION_COST if is_function or name in _INTEGER_DIVISIONS else 1


@analysis
def function_cost(function: ir.Operation) -> int:
    return sum(operation_cost(op.name) for op in children(body(function))[:-1])


def combiner_cost(combiner: str | ir.Operation) -> int:
    return 1 if isinstance(combiner, str) else function_cost(combiner)


def cost(nodes: Iterable[Expr]) -> int:
    return sum(
        function_cost(each.payload) if each.name == CALL else operation_cost(each.name)
        for each in nodes
    )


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
