"""What `explain` tells the user of each band, and of each array that is stored between two."""

from __future__ import annotations

from mlir import ir

from ngjit.passes.facts.traffic import note_traffic
from ngjit.passes.kernels.model.kernel import Kernel
from ngjit.passes.kernels.model.steps import Step
from ngjit.passes.kernels.packing.copies import PACK
from ngjit.passes.settings import KernelReport, Settings


def report_band(kernels: list[Kernel], private: list[ir.Value], settings: Settings) -> int:
    """The band's number, or -1 for packed copies, which `explain` shows with their readers.

    Any other band that only serves the one before it counts as part of that.
    """
    reports = settings.findings.kernels
    own = [kernel for kernel in kernels if not kernel.role]
    if all(kernel.role == PACK for kernel in kernels):
        return -1
    if own or not reports:
        lines = list(dict.fromkeys(line for kernel in kernels for line in kernel.lines))
        shapes = [tuple(e if isinstance(e, int) else None for e in k.extents) for k in own]
        reports.append(KernelReport(lines, shapes))
    for kernel in kernels:
        note_traffic(kernel, private, reports[-1], settings.findings)
    return len(reports) - 1


def report_stored(base: ir.Value, steps: list[Step], settings: Settings) -> None:
    """`steps` are those that touch the buffer, in order."""
    writers = [s for s in steps if any(t.is_write and t.base == base for t in s.touches)]
    readers = [step for step in steps if step not in writers[:1]]
    first = writers[0].kernel if writers else None
    if first and readers and not first.role:
        line = first.lines[-1] if first.lines else None
        settings.findings.fusion_ends.append(
            (line, _reason(base, first, writers, readers, settings))
        )


def _reason(
    base: ir.Value, first: Kernel, writers: list[Step], readers: list[Step], settings: Settings
) -> str:
    kernels = [step.kernel for step in readers if step.kernel]
    loads = [each for kernel in kernels for each in kernel.loads if each.payload.base == base]
    written = {each.base for kernel in kernels for each in kernel.written}
    reasons = {
        "fuse=False": not settings.options.fuse,
        "a host call needs the whole array": any(step.calls_host for step in readers),
        "a matrix product is finished before it is used": first.is_contraction,
        "a reduction is finished before it is used": any(
            each.base == base for fold in first.folds for each in fold.accesses
        ),
        "a Python loop, branch or subscript uses it": len(kernels) < len(readers),
        "it is indexed by another array": any(each.operands for each in loads),
        "a matrix product reads each item many times": any(k.is_contraction for k in kernels),
        "it is written in several steps": len(writers) > 1,
        "the array that it comes from is overwritten by what uses it": any(
            each.payload.base in written for each in first.loads
        ),
    }
    found = (reason for reason, holds in reasons.items() if holds)
    return next(found, "storing it is cheaper than computing it at each use")
