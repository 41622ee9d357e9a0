"""What a loop costs in vectors and without, in simple operations, and how wide to make it."""

from __future__ import annotations

from mlir import ir

from ngjit.ir.attributes import FALLBACK
from ngjit.ir.control import CONTROL_FLOW, LOOPS
from ngjit.ir.dialect import CHECKS, DIVISIONS, FLOOR_DIVISIONS
from ngjit.ir.operations import blocks, children
from ngjit.ir.types import dtype_of
from ngjit.ir.view import item_bytes
from ngjit.passes.analysis.bounds.conditions import is_word
from ngjit.passes.analysis.cost.duration import most_cycles
from ngjit.passes.analysis.cost.prices import (
    DIVISION_COST,
    FUNCTION_COST,
    operation_cost,
    scalar_cost,
)
from ngjit.passes.analysis.cost.trips import usual_trips
from ngjit.passes.analysis.divergence import ACCESSES, Divergence
from ngjit.passes.kernels.packing.pack_strided import packing_of
from ngjit.passes.threads.decision import MIN_TILES, is_worth_threads
from ngjit.passes.vector.masked_memory import has_masked_moves
from ngjit.target import Target

# An iteration of a loop that carries a value waits for it: four cycles, or eight simple operations.
CARRIED_LATENCY = 8
# Lanes that have left a loop idle until the last one has.
IDLE_FACTOR = 1.6
# An operation that runs lane by lane pays in full for idle lanes, which may be nearly all.
IDLE_RISK = 4
# Testing and combining masks, at each divergent branch or iteration. Twice without mask registers.
MASK_COST = 4
# For each lane, of an access that is not one contiguous move.
LANE_COST = 2
# Independent registers hide the latency of a carried value. In a divergent loop, more lanes also
# idle more.
REGISTERS_IF_UNIFORM, REGISTERS_IF_DIVERGENT = 4, 2

# What these cost on 64-bit integers before AVX-512, which alone has an instruction for each.
_EMULATED = {"arith.shrsi": 4, "arith.muli": 7, "arith.minsi": 3, "arith.maxsi": 3}
_LANE_BY_LANE = (*DIVISIONS, "ng.muli_checked")
_CONVERSIONS = ("arith.sitofp", "arith.uitofp", "arith.fptosi", "arith.fptoui")


def inside_of(op: ir.Operation) -> list[ir.Operation]:
    return [each for block in blocks(op) for each in children(block)[:-1]]


def repeated(loop: ir.Operation, iteration: float, overlapping: int = 1) -> float:
    latency = CARRIED_LATENCY / overlapping if len(loop.results) else 0
    return usual_trips(loop) * max(iteration, latency)


class Plan:
    """The width and the cost of one loop in vectors."""

    def __init__(self, loop: ir.Operation, target: Target) -> None:
        self.loop, self.target, self.divergence = loop, target, Divergence(loop)
        ops = [op for op in self.divergence.ops if op not in self.divergence.addressing]
        values = [
            v for op in ops for v in (*op.operands, *op.results) if v != self.divergence.counter
        ]
        sizes = [dtype_of(v.type).itemsize for v in values if self._is_data(v)]
        self.width = target.lanes(max(sizes, default=1))
        self.mask_cost = MASK_COST * (1 if target.has_fast_masks else 2)
        self.registers = self._registers()
        self.lanes = self.width * self.registers
        while self.lanes > max(usual_trips(loop), 1):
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
        if is_worth_threads(most_cycles(self.loop)):  # leave each of a few threads a vector
            registers = min(registers, max(usual_trips(self.loop) // (self.width * MIN_TILES), 1))
        return 1 << registers.bit_length() - 1

    def cost(self) -> float:
        vectors = -(-usual_trips(self.loop) // self.lanes) * self.registers
        return vectors * sum(self._cost(op, is_masked=False) for op in inside_of(self.loop))

    def _cost(self, op: ir.Operation, is_masked: bool) -> float:
        """For one register's lanes."""
        if FALLBACK.is_on(op):
            return 0
        if op.name in CONTROL_FLOW:
            diverges = self.divergence.diverges(op)
            iteration = sum(self._cost(each, is_masked or diverges) for each in inside_of(op))
            iteration += self.mask_cost if diverges else 0
            if op.name == "scf.if":
                return iteration
            return repeated(op, iteration, self.registers) * (IDLE_FACTOR if diverges else 1)
        if op in self.divergence.addressing or not self.divergence.is_varying(op):
            return scalar_cost(op) / self.registers
        if op.name in ACCESSES:
            can_move = not is_masked or has_masked_moves(self.target, item_bytes(op.operands[-2]))
            stride = self.divergence.stride(op)
            is_packed = stride not in (None, 1) and len(op.results) and packing_of(op, self.loop)
            is_one_move = (stride == 1 or is_packed) and can_move
            has_gather = item_bytes(op.operands[-2]) >= 4 and (
                self.target.has_fast_masks or not is_masked
            )
            return 1 if is_one_move else LANE_COST * self.width * (1 if has_gather else 2)
        if op.name in FLOOR_DIVISIONS and not is_word(op.result):  # it is done in floats
            return DIVISION_COST * self.target.vector_bytes / 16
        if op.name in _LANE_BY_LANE:
            return (scalar_cost(op) + LANE_COST) * self.width * (IDLE_RISK if is_masked else 1)
        if operation_cost(op.name) == DIVISION_COST:  # the divider takes 16 bytes at a time
            return DIVISION_COST * self.target.vector_bytes / 16
        if not self.target.has_fast_masks and any(map(is_word, (*op.operands, *op.results))):
            if op.name in _CONVERSIONS:
                return LANE_COST * self.width
            if op.name in _EMULATED:
                return _EMULATED[op.name]
        return operation_cost(op.name) + (self.mask_cost - 1 if op.name in CHECKS else 0)
