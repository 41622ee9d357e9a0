"""Emit each kernel as scalar loops."""

from __future__ import annotations

from mlir import ir

from ngjit.ir.control import fold, loop
from ngjit.ir.operations import all_blocks
from ngjit.ir.view import store
from ngjit.passes.analysis.steps import erase_steps, read_steps
from ngjit.passes.kernel.expr import Affine
from ngjit.passes.kernel.writer import emit_scalars, emit_step
from ngjit.passes.settings import KernelReport, Settings


def lower_to_affine(module: ir.Module, settings: Settings) -> None:
    settings.findings.has_scalar_loops = True
    for block in all_blocks(module.operation):
        steps = [step for step in read_steps(block) if step.kernel]
        for step in steps:
            settings.findings.kernels.append(KernelReport(list(step.kernel.lines)))
            with ir.InsertionPoint(step.op):
                _nest(step.kernel, {})
        erase_steps(steps)


def _at(kernel, at):
    return kernel.reindexed([], [Affine(at.get(axis, 0), ()) for axis in range(kernel.rank)])


def _nest(kernel, at):
    for axis in kernel.parallel:
        if axis not in at:
            with loop(kernel.extents[axis]) as index:
                return _nest(kernel, at | {axis: index})
    here, values = _at(kernel, at), {}
    initials = [each for f in here.folds for each in f.initials]
    emit_scalars(initials, values)
    totals = _reduce(kernel, at, [values[each] for each in initials])
    for access, total in zip([a for f in here.folds for a in f.accesses], totals, strict=True):
        store(total, access.base, access.at.offset)


def _reduce(kernel, at, totals):
    for axis in sorted(kernel.reduced):
        if axis not in at:
            return fold(
                kernel.extents[axis], totals, lambda i, t: _reduce(kernel, at | {axis: i}, t)
            )
    here, values, totals, new = _at(kernel, at), {}, iter(totals), []
    emit_scalars(here.roots, values)
    for access, value in here.stores:
        store(values[value], access.base, access.at.offset)
    for f in here.folds:
        rest = [values[each] for each in f.items + f.captures]
        new += emit_step(f.combiner, [next(totals) for _ in f.accesses], rest)
    return new
