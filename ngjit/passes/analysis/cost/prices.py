"""What one operation costs, in simple operations such as an addition."""

from __future__ import annotations

from mlir import ir

from ngjit.ir.analyses import analysis
from ngjit.ir.attributes import CYCLES
from ngjit.ir.dialect import CHECKED_ARITHMETIC, DIVISIONS, SPECIAL_FUNCTIONS
from ngjit.ir.operations import body, children, integer_attribute
from ngjit.ir.scalar import constant_of

OPERATIONS_PER_CYCLE = 2
# What a core streams from beyond its first cache.
BYTES_PER_CYCLE = 16
# A divider starts one vector every 4 to 9 cycles.
DIVISION_COST = 10
# A multiplication and a few shifts.
CONSTANT_DIVISION_COST = 4
# Range reduction, a polynomial and special cases; integer division has no vector instruction.
FUNCTION_COST = 24
# The operation, a comparison and a branch.
CHECKED_COST = 3
# A host call runs Python code, which takes this long at the least.
HOST_CALL_COST = 2000

_PRICES = {
    **dict.fromkeys(("arith.constant", "arith.bitcast", "arith.index_cast"), 0),
    **{f"math.{n}": 1 for n in ("absf", "copysign", "floor", "ceil", "trunc", "roundeven", "fma")},
    **dict.fromkeys(CHECKED_ARITHMETIC, CHECKED_COST),
    **dict.fromkeys(("arith.divf", "math.sqrt"), DIVISION_COST),
    **dict.fromkeys((*DIVISIONS, "arith.remf"), FUNCTION_COST),
    **dict.fromkeys(SPECIAL_FUNCTIONS, 5 * FUNCTION_COST),
    "ng.host_call": HOST_CALL_COST,
    "ng.call": FUNCTION_COST,  # the routine accounts for its own time
}


def operation_cost(name: str) -> int:
    """On a whole vector, and whatever its operands."""
    return _PRICES.get(name, FUNCTION_COST if name.startswith("math.") else 1)


def scalar_cost(op: ir.Operation) -> int:
    """Without the operations inside it. Addresses are folded into the accesses that use them."""
    name = op.name
    if name in DIVISIONS:
        return DIVISION_COST if constant_of(op.operands[1]) is None else CONSTANT_DIVISION_COST
    if name in ("func.call", "ng.parallel") and CYCLES.is_on(op):
        return int(CYCLES.get(op)) * OPERATIONS_PER_CYCLE
    if name == "ng.native_call":
        return integer_attribute(op, "cost")
    is_address = len(op.results) == 1 and isinstance(op.result.type, ir.IndexType)
    return 0 if is_address else operation_cost(name)


@analysis
def function_cost(function: ir.Operation) -> int:
    return sum(operation_cost(op.name) for op in children(body(function))[:-1])
