"""Choose the loops whose iterations will run side by side in vectors, and how many at a time.

    for j in range(n):                       for j in range(n):  {ng.lanes = 32}
        for k in range(m):             =>        for k in range(m):
            s += a[k] * b[k, j]                      s += a[k] * b[k, j]

Any independent loop of a nest may be chosen, since its body may hold loops and branches. Every
lane does the user's operations in the user's order, so the bits stay the same.
"""

from __future__ import annotations

from mlir import ir

from ngjit.ir.attributes import FALLBACK, LANES
from ngjit.ir.control import CONTROL_FLOW, LOOPS
from ngjit.ir.dialect import CHECKS
from ngjit.ir.operations import ancestors, walk
from ngjit.passes.analysis.accesses import is_independent, references
from ngjit.passes.analysis.aliasing import is_visible, may_alias
from ngjit.passes.analysis.bounds.prover import prover
from ngjit.passes.analysis.cost.prices import scalar_cost
from ngjit.passes.analysis.divergence import ACCESSES, Divergence
from ngjit.passes.scalar.loops import has_moderate_bounds, is_arithmetic, may_fail, outermost_loops
from ngjit.passes.settings import Settings
from ngjit.passes.vector.lane_costs import Plan, inside_of, repeated
from ngjit.target import Target

# A loop with checks is compiled twice, and wide vectors are several registers each.
MAX_OPERATIONS = 600
# After a failure an inner `for` runs to its end, which must come within a second or so.
MAX_TRIPS = 1 << 28
# The costs are rough, so a small gain may be none.
MIN_GAIN = 1.25

_STRUCTURE = (*CONTROL_FLOW, "scf.yield", "scf.condition")
Choice = tuple[float, dict[ir.Operation, int]]
"""The cost of an operation, when these loops in it have so many lanes."""


def run(module: ir.Module, settings: Settings) -> None:
    for outer in outermost_loops(module):
        for loop, lanes in _cheapest(outer, settings.target)[1].items():
            LANES.set(loop, lanes)


def can_vectorise(loop: ir.Operation) -> bool:
    *inside, _ = walk(loop)
    if len(loop.results) or len(inside) > MAX_OPERATIONS or not has_moderate_bounds(loop):
        return False
    if not all(map(_has_vector_form, inside)) or not is_independent(loop):
        return False
    divergence = Divergence(loop)
    return (
        not any(op.name == "scf.for" and divergence.diverges(op) for op in inside)
        and all(divergence.stride(op) != 0 for op in inside if op.name == "memref.store")
        and (not may_fail(loop) or can_start_again(loop))
    )


def _has_vector_form(op: ir.Operation) -> bool:
    if op.name in _STRUCTURE:
        values = (*op.operands, *op.results)
        return not any(isinstance(each.type, ir.MemRefType) for each in values)
    return op.name in (*ACCESSES, *CHECKS) or is_arithmetic(op)


def can_start_again(loop: ir.Operation) -> bool:
    """If a lane fails, the vector's iterations run again one by one, to fail as Python does.

    So no store may come before a check, unless nothing reads it: neither the loop nor the caller.
    """
    ops, divergence = walk(loop), Divergence(loop)
    last_check = max(at for at, op in enumerate(ops) if op.name in CHECKS)
    failing = [op for op in ops[:-1] if op.name in LOOPS and may_fail(op)]
    long = [op for op in ops[:-1] if op.name == "scf.for" and prover().most_trips(op) > MAX_TRIPS]
    speculative = [op for op in long if divergence.is_masked(op) and divergence.precedes_check(op)]
    if speculative or any(map(may_fail, long)):
        return False
    read = {each.base for each in references(loop) if not each.is_write}
    return not any(
        is_visible(op.operands[1]) or any(may_alias(op.operands[1], each) for each in read)
        for at, op in enumerate(ops)
        if op.name == "memref.store" and (at < last_check or set(ancestors(op)) & set(failing))
    )


def _cheapest(op: ir.Operation, target: Target) -> Choice:
    if op.name not in CONTROL_FLOW:
        return scalar_cost(op), {}
    if FALLBACK.is_on(op):
        return 0, {}
    parts = [_cheapest(each, target) for each in inside_of(op)]
    cost, chosen = sum(part for part, _ in parts), {k: n for _, d in parts for k, n in d.items()}
    if op.name == "scf.if":
        return cost + 1, chosen
    # A `while` is as a rule one chain of dependent operations, which do not overlap.
    cost = repeated(op, cost * 2 if op.name == "scf.while" else cost)
    if can_vectorise(op):
        plan = Plan(op, target)
        if plan.lanes > 1 and plan.cost() * MIN_GAIN < cost:
            return plan.cost(), {op: plan.lanes}
    return cost, chosen
