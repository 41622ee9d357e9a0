"""Schedule each kernel, and emit it as a function of affine loops over vectors.

linalg.generic (i < 100) { c[i] = a[i] + 1 }   =>   func.call @kernel_0(%c, %a)

func.func @kernel_0(%c, %a)
  affine.for %i = 0 to 96 step 16 { c[i : i + 16] = a[i : i + 16] + 1 }
  c[96 : 100] = a[96 : 100] + 1
"""

from __future__ import annotations

from collections.abc import Hashable
from contextlib import ExitStack
from typing import Any

from mlir import ir

from ngjit.ir.attributes import CYCLES
from ngjit.ir.control import LOOPS, Values, branch, when
from ngjit.ir.index import index_val
from ngjit.ir.operations import call, location, walk
from ngjit.ir.view import store
from ngjit.passes.analysis.cost.trips import UNBOUNDED
from ngjit.passes.kernels.model.cost import cycles
from ngjit.passes.kernels.model.expr import Expr
from ngjit.passes.kernels.model.kernel import Kernel, Store
from ngjit.passes.kernels.model.kernels import Kernels
from ngjit.passes.kernels.model.writer import emit_scalars
from ngjit.passes.settings import Settings
from ngjit.passes.vector.emit.outline import Interface, define_kernel
from ngjit.passes.vector.schedule.loops import Schedule, schedule_of
from ngjit.passes.vector.schedule.streaming import large_unread_buffers, streaming_pays

# A kernel this brief may be inlined, so that its operands can stay in registers.
MAX_INLINED_CYCLES = 16


def run(kernels: Kernels, settings: Settings) -> None:
    functions: dict[Hashable, ir.Operation] = {}
    main, *routines = kernels.functions
    are_kernel_loops = all(map(kernels.inside, walk(main, *LOOPS)))
    settings.findings.has_scalar_loops = bool(routines) or not are_kernel_loops
    unread = large_unread_buffers(kernels, settings.target)
    for step, kernel in kernels.all():
        with ir.InsertionPoint(step.op), location(kernel.lines):
            _lower(kernel.coalesced(), kernels.module, functions, unread, settings)
    kernels.replace_each(lambda kernel: [])


def _lower(
    kernel: Kernel,
    module: ir.Module,
    functions: dict[Hashable, ir.Operation],
    unread: set[ir.Value],
    settings: Settings,
) -> None:
    if not kernel.rank:
        _emit_single_point(kernel)
        return
    schedule, interface = schedule_of(kernel, settings, unread), Interface(kernel)
    duration = cycles(kernel, settings.target)

    def launch(schedule: Schedule) -> Values:
        key = interface.identity(), schedule
        if key not in functions:
            name, is_brief = f"kernel_{len(functions)}", duration <= MAX_INLINED_CYCLES
            functions[key] = define_kernel(
                module, name, interface, schedule, settings.target, is_brief
            )
        CYCLES.set(call(functions[key], interface.arguments()), min(duration, UNBOUNDED))
        return []

    with ExitStack() as guards:
        for axis in sorted(kernel.guarding_axes - kernel.reduced):
            guards.enter_context(when(index_val(kernel.extents[axis]) > 0))
        streamed = schedule.streamed
        pays = streaming_pays(kernel, streamed, settings.target) if streamed else None
        if pays is None:
            launch(schedule)
        else:
            plain = schedule_of(kernel, settings)
            branch(pays, [], lambda: launch(schedule), lambda: launch(plain))
    settings.findings.has_scalar_loops |= not settings.target.vector_bytes or (
        schedule.block.vector_axis is None and duration <= MAX_INLINED_CYCLES
    )
    _report(kernel, schedule, settings)


def _emit_single_point(kernel: Kernel) -> None:
    stores = list(kernel.stores)
    for fold in kernel.folds:
        stores += map(Store, fold.accesses, fold.applied(fold.initials, fold.items))
    values: dict[Expr, Any] = {}
    emit_scalars((value for _, value in stores), values)
    for access, value in stores:
        store(values[value], access.base, access.at.offset)


def _report(kernel: Kernel, schedule: Schedule, settings: Settings) -> None:
    if kernel.report >= 0 and not kernel.role:
        report = settings.findings.kernels[kernel.report]
        report.vector_width = max(report.vector_width, schedule.lanes)
        report.tiles += [loop.tile for loop in schedule.loops if loop.tile]
