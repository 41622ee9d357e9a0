"""What `explain` tells the user of each band, and of each array that is stored between two."""

from __future__ import annotations

from mlir import ir

from ngjit.errors import SourceLine
from ngjit.ir.attributes import SLICES
from ngjit.ir.control import users_loop_around
from ngjit.ir.linear import product
from ngjit.ir.operations import ancestors, users
from ngjit.ir.view import item_bytes
from ngjit.passes.facts.probes import Probe
from ngjit.passes.facts.traffic import note_traffic
from ngjit.passes.kernels.model.kernel import Kernel
from ngjit.passes.kernels.model.steps import Step
from ngjit.passes.kernels.packing.copies import PACK
from ngjit.passes.settings import KernelReport, Settings
from ngjit.passes.threads.decision import is_in_parallel_loop


def report_band(
    kernels: list[Kernel], private: list[ir.Value], place: ir.Operation, settings: Settings
) -> int:
    """The band's number, or -1 for packed copies, which `explain` shows with their readers.

    Any other band that only serves the one before it counts as part of that.
    """
    reports, kernels = settings.findings.kernels, [each.stands_for or each for each in kernels]
    is_slice = any(map(SLICES.is_on, ancestors(place.parent)))
    own = [kernel for kernel in kernels if not kernel.role and not is_slice]
    if all(kernel.role == PACK for kernel in kernels):
        return -1
    if own or not reports:
        lines = list(dict.fromkeys(line for kernel in kernels for line in kernel.lines))
        shapes = [tuple(e if isinstance(e, int) else None for e in k.extents) for k in own]
        reports.append(KernelReport(lines, shapes, loop=users_loop_around(place)))
        if settings.findings.profile and not is_in_parallel_loop(place):
            reports[-1].probe = _counting_probe(kernels, private, lines)
    for kernel in kernels:
        note_traffic(kernel, private, reports[-1], settings.findings)
    return len(reports) - 1


def _counting_probe(
    kernels: list[Kernel], private: list[ir.Value], lines: list[SourceLine]
) -> Probe:
    """Counts the work at the insertion point, with each buffer read once and written once."""
    probe, traffic = Probe("kernel", lines), {}
    for kernel in sorted(kernels, key=Kernel.size):
        arithmetic = sum(bool(each.axes and each.operands) for each in kernel.nodes)
        probe.add("operations", product(kernel.extents) * (arithmetic + len(kernel.folds)))
        uses = [(each.payload.base, False, each.axes) for each in kernel.loads]
        for base, is_write, axes in uses + [(base, True, at.axes) for base, at in kernel.written]:
            if base not in private and (is_write or (base, True) not in traffic):
                traffic[base, is_write] = product(kernel.extents[at] for at in axes) * item_bytes(
                    base
                )
    probe.add("bytes", sum(traffic.values()))
    return probe


def report_stored(base: ir.Value, steps: list[Step], settings: Settings) -> None:
    """`steps` are those that touch the buffer, in order."""
    writers = [s for s in steps if any(t.is_write and t.base == base for t in s.touches)]
    readers = [step for step in steps if step not in writers[:1]]
    first = writers[0].kernel if writers else None
    if first and readers and not first.role and not SLICES.is_on(writers[0].op.parent):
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
        "every index is checked before any is used": _is_check(first, readers),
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


def _is_check(first: Kernel, readers: list[Step]) -> bool:
    """Is it a reduction whose total goes to a check and nowhere else?"""
    pending, ends = [step.op for step in readers], set()
    for op in pending:
        following = [user for result in op.results for user in users(result)]
        pending += [each for each in following if each not in pending]
        ends.update([] if following else [op.name])
    return bool(first.folds) and ends == {"ng.check"}
