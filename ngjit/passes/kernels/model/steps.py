"""A `Step` is one effect of a block: a kernel, or an operation that touches memory or may fail."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from mlir import ir

from ngjit.ir.dialect import CALLS, FAILING, reaches_python, unwrap
from ngjit.ir.index import index_of
from ngjit.ir.operations import (
    children,
    integer_attribute,
    integers_attribute,
    producer,
    terminator,
    walk,
)
from ngjit.ir.view import read_view
from ngjit.passes.analysis.aliasing import origins
from ngjit.passes.analysis.dependence import Touch, spans_of
from ngjit.passes.kernels.model.expr import Access
from ngjit.passes.kernels.model.kernel import Kernel


def touch(kernel: Kernel, access: Access, is_write: bool) -> Touch:
    spans = spans_of(access.at.strides, kernel.extents)
    return Touch(access.base, is_write, access.at.offset, spans)


def kernel_touches(kernel: Kernel) -> Iterator[tuple[Access | None, Touch]]:
    """Each access with its footprint; None stands for one at computed addresses."""
    for access in kernel.written:
        yield access, touch(kernel, access, True)
    for each in kernel.loads:
        if each.operands:
            yield None, Touch(each.payload.base, False)
        else:
            yield each.payload, touch(kernel, each.payload, False)


def own_touches(op: ir.Operation) -> Iterator[Touch]:
    """What one operation touches, apart from the operations inside it."""
    if op.name in ("memref.load", "memref.store"):
        *_, buffer, index = op.operands
        is_gather = op.parent.name == "linalg.generic"
        offset = None if is_gather else index_of(index)
        yield Touch(read_view(buffer).base, op.name == "memref.store", offset)
    elif op.name == "linalg.generic":
        inputs = op.attributes["operandSegmentSizes"][0]
        for at, view in enumerate(map(read_view, op.operands)):
            yield Touch(view.base, at >= inputs, view.offset, spans_of(view.strides, view.shape))
    elif op.name == "ng.resize":
        yield Touch(op.operands[0], True)
    elif op.name == "ng.host_call":
        for at, wrapped in enumerate(op.operands):
            operand = producer(wrapped).operands[0]  # type: ignore[union-attr]
            if isinstance(operand.type, ir.MemRefType):
                yield Touch(read_view(operand).base, at < integer_attribute(op, "writes"))
    elif op.name in ("ng.native_call", "ng.call"):
        for at, operand in enumerate(map(unwrap, list(op.operands)[op.name != "ng.call" :])):
            if isinstance(operand.type, ir.MemRefType):
                yield Touch(read_view(operand).base, at in integers_attribute(op, "writes"))


@dataclass(eq=False)
class Step:
    """A kernel is to run just before `op`, or in its place if that is a generic."""

    op: ir.Operation
    kernel: Kernel | None = None

    @cached_property
    def touches(self) -> list[Touch]:
        if self.kernel:
            return [each for _, each in kernel_touches(self.kernel)]
        return list(own_touches(self.op))

    @cached_property
    def calls_host(self) -> bool:
        """Python code may touch any of the caller's arrays."""
        return not self.kernel and any(map(reaches_python, walk(self.op, *CALLS)))

    def replaced(self, kernel: Kernel) -> Step:
        return Step(self.op, kernel)

    @cached_property
    def may_fail(self) -> bool:
        return not self.kernel and bool(walk(self.op, *FAILING))

    @cached_property
    def may_stop(self) -> bool:
        """May the program end here? Ctrl-C can end it in any loop."""
        return not self.kernel and bool(walk(self.op, *FAILING, "scf.for", "scf.while"))


def local_buffers(block: ir.Block) -> set[ir.Value]:
    """The allocations that nothing outside this run of the block can read."""
    passed_on = [
        each for each in terminator(block).operands if isinstance(each.type, ir.MemRefType)
    ]
    allocations = {op.result for op in children(block) if op.name == "memref.alloc"}
    return allocations.difference(*map(origins, passed_on))
