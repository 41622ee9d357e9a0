"""The order of the kernels, and the buffers that each reads and writes."""

from __future__ import annotations

from dataclasses import dataclass, field

from mlir import ir

from ngjit.abi import MAIN_FUNCTION
from ngjit.ir.operations import find_function, producer, walk
from ngjit.ir.types import DYNAMIC
from ngjit.ir.view import buffer_size, item_bytes
from ngjit.passes.analysis.aliasing import origins
from ngjit.passes.analysis.steps import read_steps


@dataclass(frozen=True)
class Buffer:
    number: int  # a parameter's position, or a temporary's among the allocations
    is_temporary: bool
    size: int | None  # in bytes; None: known at run time


@dataclass
class Traffic:
    reads: set[Buffer] = field(default_factory=set)
    writes: set[Buffer] = field(default_factory=set)


def read_traffic(module: ir.Module) -> dict[int, Traffic]:
    """Of tiled generics: in program order, by each kernel's place in `Findings.kernels`."""
    main = find_function(module, MAIN_FUNCTION)
    allocations = {op.result: number for number, op in enumerate(walk(main, "memref.alloc"))}
    generics = walk(main, "linalg.generic")
    blocks = dict.fromkeys(op.block for op in generics)
    steps = {step.op: step for block in blocks for step in read_steps(block)}

    def describe(buffer: ir.Value) -> Buffer:
        items, is_temporary = buffer_size(buffer), producer(buffer) is not None
        size = None if items == DYNAMIC else items * item_bytes(buffer)
        return Buffer(
            allocations[buffer] if is_temporary else buffer.arg_number, is_temporary, size
        )

    found: dict[int, Traffic] = {}
    for step in map(steps.__getitem__, generics):
        assert step.kernel
        traffic = found.setdefault(step.kernel.report, Traffic())
        for touch in step.touches:
            buffers = traffic.writes if touch.is_write else traffic.reads
            buffers.update(map(describe, origins(touch.base)))
    return found
