"""`Kernels`: the program as kernel passes see it, read once and written once for all of them.

Each block is a list of steps. A pass replaces the lists, and may add allocations and loops to the
IR, but leaves the generics as they are. Those are rewritten when some other pass needs the module.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

from mlir import ir

from ngjit.ir.analyses import Analyses
from ngjit.ir.control import CONTROL_FLOW
from ngjit.ir.dialect import FAILING
from ngjit.ir.editing import erase_op
from ngjit.ir.operations import all_blocks, blocks, children, terminator, walk
from ngjit.passes.analysis.dependence import Touch
from ngjit.passes.calls.graph import traced_functions, walk_traced
from ngjit.passes.dead_code import erase
from ngjit.passes.kernels.model.kernel import Kernel
from ngjit.passes.kernels.model.reader import read_kernel, simplified
from ngjit.passes.kernels.model.steps import Step
from ngjit.passes.kernels.model.writer import write_kernel

_SCALAR_EFFECTS = (*FAILING, "memref.load", "memref.store", "ng.native_call")


class Kernels:
    def __init__(self, module: ir.Module) -> None:
        self.module, self.functions = module, traced_functions(module)
        self._steps: dict[ir.Block, list[Step]] = {}
        self._touches: dict[ir.Operation, list[Touch]] = {}
        self._read: list[Step] = []
        for op in walk_traced(module, "linalg.generic"):
            self.steps(op.block)

    def steps(self, block: ir.Block) -> list[Step]:
        if block not in self._steps:
            self._steps[block] = steps = []
            for op in children(block):
                if op.name == "linalg.generic":
                    self._read.append(Step(op, read_kernel(op)))
                    steps.append(self._read[-1])
                elif op.name in _SCALAR_EFFECTS or op.name in CONTROL_FLOW:
                    steps.append(self.step_of(op))
        return self._steps[block]

    def step_of(self, op: ir.Operation) -> Step:
        return _ControlFlow(op, self) if op.name in CONTROL_FLOW else Step(op)

    def blocks(self) -> list[ir.Block]:
        """Those that hold a kernel, innermost first."""
        return [
            block
            for function in self.functions
            for block in all_blocks(function)
            if any(step.kernel for step in self._steps.get(block, ()))
        ]

    def all(self) -> list[tuple[Step, Kernel]]:
        return [found for function in self.functions for found in self.inside(function)]

    def inside(self, op: ir.Operation) -> list[tuple[Step, Kernel]]:
        """Every kernel in a function, a loop or a branch, in the order of the program."""
        return [
            found
            for block in blocks(op)
            for step in self.steps(block)
            for found in ([(step, step.kernel)] if step.kernel else self.inside(step.op))
        ]

    def set_steps(self, block: ir.Block, steps: Iterable[Step]) -> None:
        """A kernel that stands before a new loop in the list also moves before it in the IR."""
        old, new = set(self._steps.get(block, ())), list(steps)
        following = terminator(block)
        for at, step in reversed(list(enumerate(new))):
            if step.kernel and following.is_before_in_block(step.op):
                step = Step(following, step.kernel)
            if step.kernel and step not in old:
                step = step.replaced(simplified(step.kernel))
            new[at], following = step, step.op
        self._steps[block] = new
        self._touches.clear()

    def insert_before(self, later: Step, kernel: Kernel) -> None:
        steps = self.steps(later.op.block)
        at = steps.index(later)
        self.set_steps(later.op.block, [*steps[:at], later.replaced(kernel), *steps[at:]])

    def replace_each(self, change: Callable[[Kernel], Sequence[Kernel | ir.Operation]]) -> None:
        """Put `change(kernel)` in the place of each kernel. It may emit allocations and loops."""

        def changed(step: Step) -> list[Step]:
            if not step.kernel:
                return [step]
            with ir.InsertionPoint(step.op):
                parts = change(step.kernel)
            if len(parts) == 1 and parts[0] is step.kernel:
                return [step]
            return [step.replaced(x) if isinstance(x, Kernel) else self.step_of(x) for x in parts]

        for block in self.blocks():
            self.set_steps(block, [new for step in self.steps(block) for new in changed(step)])

    def touches_inside(self, op: ir.Operation) -> list[Touch]:
        """Only which buffers a loop or a branch reads and writes, and not where."""
        if op not in self._touches:
            inner = [each for b in blocks(op) for step in self.steps(b) for each in step.touches]
            self._touches[op] = list(dict.fromkeys(Touch(t.base, t.is_write) for t in inner))
        return self._touches[op]

    def write(self) -> None:
        """Make the module say what the steps do. This object is then of no further use."""
        erase(self._write_changed())

    def preview(self) -> ir.Operation:
        """A copy of the module as `write` would leave it."""
        with Analyses(restores_ir=True):
            old = set(walk_traced(self.module))
            outdated = set(self._write_changed())
            written, copy = walk(self.module.operation), self.module.operation.clone(ip=False)
            twins = zip(written, walk(copy.operation), strict=True)
            doomed = [twin for op, twin in twins if op in outdated]
            added = [op for op in walk_traced(self.module) if op not in old and op.parent in old]
            del written, twins
            for op in reversed(added):
                erase_op(op)
            erase(doomed)
        return copy.operation

    def _write_changed(self) -> list[ir.Operation]:
        """Gives the generics that the new ones replace."""
        read, current = set(self._read), self.all()
        for step, kernel in current:
            if step not in read:
                with ir.InsertionPoint(step.op):
                    write_kernel(kernel)
        kept = {step for step, _ in current}
        return [step.op for step in self._read if step not in kept]


class _ControlFlow(Step):
    def __init__(self, op: ir.Operation, kernels: Kernels) -> None:
        super().__init__(op)
        self._kernels = kernels

    @property
    def touches(self) -> list[Touch]:
        return self._kernels.touches_inside(self.op)
