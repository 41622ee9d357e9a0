"""A block as the list of its effects: kernels, and other operations that touch memory or fail."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from mlir import ir

from ngjit.ir.control import CONTROL_FLOW
from ngjit.ir.dialect import FAILING, only_computes
from ngjit.ir.editing import erase_op
from ngjit.ir.index import index_of
from ngjit.ir.operations import (
    captured_values,
    children,
    integer_attribute,
    producer,
    terminator,
    users,
    walk,
)
from ngjit.ir.view import read_view
from ngjit.passes.analysis.aliasing import SAME_MEMORY, origins
from ngjit.passes.analysis.dependence import Touch, spans_of
from ngjit.passes.kernels.model.expr import Access
from ngjit.passes.kernels.model.kernel import Kernel
from ngjit.passes.kernels.model.reader import read_kernel
from ngjit.passes.kernels.model.writer import write_kernel

_EFFECTS = (*FAILING, "memref.load", "memref.store", "linalg.generic")


def is_pure(op: ir.Operation) -> bool:
    """Can it be dropped if its results are unused? A fill is part of the generic that uses it."""
    name = op.name
    return only_computes(name) or name in (*SAME_MEMORY, "memref.alloc", "ub.poison")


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
    elif op.name == "ng.host_call":
        for at, wrapped in enumerate(op.operands):
            operand = producer(wrapped).operands[0]  # type: ignore[union-attr]
            if isinstance(operand.type, ir.MemRefType):
                yield Touch(read_view(operand).base, at < integer_attribute(op, "writes"))


@dataclass(eq=False)
class Step:
    """One operation with effects. For a generic, `kernel` is its meaning."""

    op: ir.Operation
    kernel: Kernel | None = None

    @cached_property
    def touches(self) -> list[Touch]:
        if self.kernel:
            return [each for _, each in kernel_touches(self.kernel)]
        if self.op.name not in CONTROL_FLOW:
            return list(own_touches(self.op))
        inner = (each for op in walk(self.op, *_EFFECTS) for each in own_touches(op))
        return list(dict.fromkeys(Touch(each.base, each.is_write) for each in inner))

    @cached_property
    def calls_host(self) -> bool:
        """Python code may touch any of the caller's arrays."""
        return not self.kernel and bool(walk(self.op, "ng.host_call"))

    def replaced(self, kernel: Kernel) -> Step:
        """Another kernel in this step's place, for `commit` to write."""
        return Step(self.op, kernel)

    @cached_property
    def may_fail(self) -> bool:
        return not self.kernel and bool(walk(self.op, *FAILING))

    @cached_property
    def may_stop(self) -> bool:
        """May the program end here? Ctrl-C can end it in any loop."""
        return not self.kernel and bool(walk(self.op, *FAILING, "scf.for", "scf.while"))


def read_steps(block: ir.Block) -> Iterator[Step]:
    """Lazily, so that a change to the IR shows in the steps that follow it."""
    for op in children(block):
        if op.name == "linalg.generic":
            yield Step(op, read_kernel(op))
        elif op.name in _EFFECTS or op.name in CONTROL_FLOW:
            yield Step(op)


def write_before(op: ir.Operation, kernels: Iterable[Kernel]) -> None:
    with ir.InsertionPoint(op):
        for kernel in kernels:
            write_kernel(kernel)


def erase(ops: Iterable[ir.Operation]) -> None:
    """Erase operations, last first, and then whatever pure operations only they used."""
    candidates: dict[ir.Operation, None] = {}

    def remove(op: ir.Operation) -> None:
        used = captured_values(op) if len(op.regions) else list(op.operands)
        candidates.update((each, None) for each in map(producer, used) if each is not None)
        candidates.pop(op, None)
        erase_op(op)

    for op in reversed(list(ops)):
        remove(op)
    while candidates:
        op, _ = candidates.popitem()
        if (is_pure(op) or op.name == "memref.load") and not any(map(users, op.results)):
            remove(op)


def erase_steps(steps: Iterable[Step]) -> None:
    erase(step.op for step in steps)


def commit(old: Sequence[Step], new: Sequence[Step]) -> None:
    """Make the IR of the `old` steps say what the `new` ones do."""
    unchanged = set(old) & set(new)
    for step in new:
        if step not in unchanged and step.kernel:
            write_before(step.op, [step.kernel])
    erase_steps(step for step in old if step not in unchanged)


def local_buffers(block: ir.Block) -> set[ir.Value]:
    """The allocations that nothing outside this run of the block can read."""
    passed_on = [
        each for each in terminator(block).operands if isinstance(each.type, ir.MemRefType)
    ]
    allocations = {op.result for op in children(block) if op.name == "memref.alloc"}
    return allocations.difference(*map(origins, passed_on))


def kernel_steps(root: ir.Operation, only_reductions: bool = False) -> list[Step]:
    """Every kernel in `root`, in order."""
    steps = [Step(op, read_kernel(op)) for op in walk(root, "linalg.generic")]
    return [step for step in steps if not only_reductions or (step.kernel and step.kernel.folds)]
