"""Choose the loops whose iterations will run side by side in vectors, and how many at a time.

    for j in range(n):                       for j in range(n):  {ng.lanes = 32}
        for k in range(m):             =>        for k in range(m):
            s += a[k] * b[k, j]                      s += a[k] * b[k, j]

Any independent loop of a nest may be chosen, since its body may hold loops and branches. Every
lane does the user's operations in the user's order, so the bits stay the same.
"""

from __future__ import annotations

from mlir import ir

from ngjit.ir.operations import ancestors, attribute, blocks, children, walk
from ngjit.ir.types import dtype_of
from ngjit.ir.view import item_bytes
from ngjit.passes.analysis.aliasing import is_visible, may_alias
from ngjit.passes.analysis.work import LOOPS
from ngjit.passes.kernel.cost import DIVISION_COST, FUNCTION_COST, operation_cost
from ngjit.passes.loops.analysis.accesses import is_independent, references
from ngjit.passes.loops.analysis.divergence import ACCESSES, Divergence
from ngjit.passes.loops.analysis.duration import LANES_ATTRIBUTE, USUAL_TRIPS
from ngjit.passes.loops.analysis.obligations import CHECKS
from ngjit.passes.loops.analysis.prover import prover
from ngjit.passes.loops.editing import (
    CONTROL_FLOW,
    DIVISIONS,
    FALLBACK_ATTRIBUTE,
    has_moderate_bounds,
    is_arithmetic,
    may_fail,
    may_trap,
    outermost_loops,
)
from ngjit.passes.loops.pack_strided import packing_of
from ngjit.passes.settings import Settings
from ngjit.target import Target

# A loop with checks is compiled twice, and wide vectors are several registers each.
MAX_OPERATIONS = 600
# An inner `for` runs to its end after a failure. Beyond this, a bound also says nothing of use.
MAX_TRIPS = 1 << 28
# The costs below are in simple operations, and rough, so a small gain may be none.
MIN_GAIN = 1.25
# A turn of a loop that carries a value waits for it: four cycles, or eight simple operations.
CARRIED_LATENCY = 8
# Lanes that have left a loop idle until the last one has.
IDLE_FACTOR = 1.6
# An operation that runs lane by lane pays in full for idle lanes, which may be nearly all.
IDLE_RISK = 4
# Testing and combining masks, at each divergent branch or turn.
MASK_COST = 4
# For each lane, of an access that is not one contiguous move.
LANE_COST = 2
# A multiplication and a few shifts.
CONSTANT_DIVISION_COST = 4
# Independent registers hide the latency of a carried value. In a divergent loop, more lanes also
# idle more.
REGISTERS_IF_UNIFORM, REGISTERS_IF_DIVERGENT = 4, 2

_STRUCTURE = (*CONTROL_FLOW, "scf.yield", "scf.condition")
Choice = tuple[float, dict[ir.Operation, int]]
"""The cost of an operation, when these loops in it have so many lanes."""


def choose_lanes(module: ir.Module, settings: Settings) -> None:
    loops = outermost_loops(module) if settings.target.vector_bytes else []
    for outer in loops:
        for loop, lanes in _cheapest(outer, settings.target)[1].items():
            loop.attributes[LANES_ATTRIBUTE] = attribute(lanes)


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
    ops = walk(loop)
    last_check = max(at for at, op in enumerate(ops) if op.name in CHECKS)
    failing = [op for op in ops[:-1] if op.name in LOOPS and may_fail(op)]
    if any(op.name == "scf.for" and prover().most_trips(op) > MAX_TRIPS for op in failing):
        return False
    read = {each.base for each in references(loop) if not each.is_write}
    return not any(
        is_visible(op.operands[1]) or any(may_alias(op.operands[1], each) for each in read)
        for at, op in enumerate(ops)
        if op.name == "memref.store" and (at < last_check or set(ancestors(op)) & set(failing))
    )


def _usual_trips(loop: ir.Operation) -> int:
    most = prover().most_trips(loop)
    return max(most, 1) if most < MAX_TRIPS else USUAL_TRIPS


def _inside(op: ir.Operation) -> list[ir.Operation]:
    return [each for block in blocks(op) for each in children(block)[:-1]]


def _repeated(loop: ir.Operation, turn: float, overlapping: int = 1) -> float:
    latency = CARRIED_LATENCY / overlapping if len(loop.results) else 0
    return _usual_trips(loop) * max(turn, latency)


def _cheapest(op: ir.Operation, target: Target) -> Choice:
    if op.name not in CONTROL_FLOW:
        return _scalar_cost(op), {}
    if FALLBACK_ATTRIBUTE in op.attributes:
        return 0, {}
    parts = [_cheapest(each, target) for each in _inside(op)]
    cost, chosen = sum(part for part, _ in parts), {k: n for _, d in parts for k, n in d.items()}
    if op.name == "scf.if":
        return cost + 1, chosen
    # A `while` is as a rule one chain of dependent operations, which do not overlap.
    cost = _repeated(op, cost * 2 if op.name == "scf.while" else cost)
    if can_vectorise(op):
        plan = _Plan(op, target)
        if plan.lanes > 1 and plan.cost() * MIN_GAIN < cost:
            return plan.cost(), {op: plan.lanes}
    return cost, chosen


def _scalar_cost(op: ir.Operation) -> float:
    is_address = len(op.results) == 1 and isinstance(op.result.type, ir.IndexType)
    if op.name in DIVISIONS:
        return DIVISION_COST if may_trap(op) else CONSTANT_DIVISION_COST
    return 0 if is_address else operation_cost(op.name)


def has_masked_moves(target: Target, item_size: int) -> bool:
    """AVX-512 can mask any load or store, and AVX2 those of words."""
    return target.has_fast_masks or (target.vector_bytes == 32 and item_size >= 4)


class _Plan:
    """The width and the cost of one loop in vectors."""

    def __init__(self, loop: ir.Operation, target: Target) -> None:
        self.loop, self.target, self.divergence = loop, target, Divergence(loop)
        ops = [op for op in self.divergence.ops if op not in self.divergence.addressing]
        values = [
            v for op in ops for v in (*op.operands, *op.results) if v != self.divergence.counter
        ]
        sizes = [dtype_of(v.type).itemsize for v in values if self._is_data(v)]
        self.width = target.lanes(max(sizes, default=1))
        self.registers = self._registers()
        self.lanes = self.width * self.registers
        while self.lanes > max(_usual_trips(loop), 1):
            self.lanes //= 2
        self.registers = max(self.lanes // self.width, 1)

    def _is_data(self, value: ir.Value) -> bool:
        return value in self.divergence.varying and not isinstance(value.type, ir.IndexType)

    def _registers(self) -> int:
        loops = [op for op in self.divergence.ops if op.name in LOOPS]
        carried = max(
            (sum(map(self._is_data, op.operands)) + len(op.results) for op in loops), default=0
        )
        is_divergent = any(map(self.divergence.diverges, loops))
        registers = REGISTERS_IF_DIVERGENT if is_divergent else REGISTERS_IF_UNIFORM
        if not carried or any(
            operation_cost(op.name) >= FUNCTION_COST for op in self.divergence.ops
        ):
            return 1  # there is enough in one register's work to overlap
        while registers > 1 and registers * carried > self.target.vector_registers // 2:
            registers //= 2
        return registers

    def cost(self) -> float:
        vectors = -(-_usual_trips(self.loop) // self.lanes) * self.registers
        return vectors * sum(self._cost(op, is_masked=False) for op in _inside(self.loop))

    def _cost(self, op: ir.Operation, is_masked: bool) -> float:
        """For one register's lanes."""
        if FALLBACK_ATTRIBUTE in op.attributes:
            return 0
        if op.name in CONTROL_FLOW:
            diverges = self.divergence.diverges(op)
            turn = sum(self._cost(each, is_masked or diverges) for each in _inside(op))
            turn += MASK_COST if diverges else 0
            if op.name == "scf.if":
                return turn
            return _repeated(op, turn, self.registers) * (IDLE_FACTOR if diverges else 1)
        if op in self.divergence.addressing or not self.divergence.is_varying(op):
            return _scalar_cost(op) / self.registers
        if op.name in ACCESSES:
            can_move = not is_masked or has_masked_moves(self.target, item_bytes(op.operands[-2]))
            stride = self.divergence.stride(op)
            is_packed = stride not in (None, 1) and len(op.results) and packing_of(op, self.loop)
            is_one_move = (stride == 1 or is_packed) and can_move
            has_gather = item_bytes(op.operands[-2]) >= 4
            return 1 if is_one_move else LANE_COST * self.width * (1 if has_gather else 2)
        if op.name in (*DIVISIONS, "arith.remf", "arith.mulsi_extended", "arith.mului_extended"):
            return (_scalar_cost(op) + LANE_COST) * self.width * (IDLE_RISK if is_masked else 1)
        if operation_cost(op.name) == DIVISION_COST:  # the divider takes 16 bytes at a time
            return DIVISION_COST * self.target.vector_bytes / 16
        return MASK_COST if op.name in CHECKS else operation_cost(op.name)
