"""What the passes make of a function, on a CPU that is the same on every machine."""

from typing import NamedTuple

from passes.stages import TARGET, after

from ngjit.frontend.recording.history import History
from ngjit.ir.context import ir_session
from ngjit.ir.operations import ancestors, walk
from ngjit.ir.view import buffer_size
from ngjit.options import Options
from ngjit.passes.kernels.model.reader import read_kernel
from ngjit.passes.kernels.model.steps import Step
from ngjit.passes.pipeline import run_pipeline
from ngjit.passes.settings import Settings
from ngjit.passes.vector.schedule.loops import schedule_of
from ngjit.rules import trace_call


class Outline(NamedTuple):
    sizes: tuple
    reduced: int
    stores: int
    folds: int
    role: str
    depth: int  # loops around it


def _kernel_steps(main):
    return [Step(op, read_kernel(op)) for op in walk(main, "linalg.generic")]


def kernels(stage, function, *arguments, **settings):
    with after(stage, function, *arguments, **settings) as main:
        return [
            Outline(
                step.kernel.sizes,
                len(step.kernel.reduced),
                len(step.kernel.stores),
                len(step.kernel.folds),
                step.kernel.role,
                sum(each.name == "scf.for" for each in ancestors(step.op)),
            )
            for step in _kernel_steps(main)
        ]


def temporaries(stage, function, *arguments, **settings):
    """The number of items in each."""
    with after(stage, function, *arguments, **settings) as main:
        return [buffer_size(op.result) for op in walk(main, "memref.alloc")]


def names(stage, function, *arguments, **settings):
    """Of all operations in the module."""
    with after(stage, function, *arguments, **settings) as main:
        return [op.name for op in walk(main.parent)]


def schedules(function, *arguments, target=TARGET, **options):
    """Of the kernels that do the user's work."""
    settings = Settings(Options(**options), target)
    with after("pack", function, *arguments, target=target, **options) as main:
        found = [step.kernel.coalesced() for step in _kernel_steps(main) if not step.kernel.role]
        return [(kernel.sizes, schedule_of(kernel, settings)) for kernel in found]


def compiled(function, *arguments, target=TARGET, **options):
    with ir_session():
        module = trace_call(function, arguments, {}, History()).module
        return run_pipeline(module, Options(**options), target, keep_ir=True)


def scratch(function, *arguments, **settings):
    """On two threads."""
    needs = compiled(function, *arguments, **settings).needs
    return needs.shared_bytes + 2 * needs.thread_bytes
