"""Tell `explain` of each nest of scalar loops that has been given vectors or threads."""

from __future__ import annotations

from collections.abc import Iterable

from mlir import ir

from ngjit.ir.operations import source_lines, walk
from ngjit.passes.analysis.work import PARALLEL_ATTRIBUTE, is_in_parallel_loop, trip_count
from ngjit.passes.loops.analysis.duration import LANES_ATTRIBUTE, lanes_of_loop
from ngjit.passes.loops.editing import inner_loops, innermost_first, outermost_loops
from ngjit.passes.loops.pack_strided import PACKED_ATTRIBUTE, PACKING_ATTRIBUTE
from ngjit.passes.settings import KernelReport, Settings


def report_loops(module: ir.Module, settings: Settings) -> None:
    settings.findings.kernels += _reports(outermost_loops(module))


def _reports(loops: Iterable[ir.Operation]) -> list[KernelReport]:
    """Kernels have their own reports, which say whether a loop around them has the threads."""
    reports = []
    for loop in loops:
        is_marked = PARALLEL_ATTRIBUTE in loop.attributes or LANES_ATTRIBUTE in loop.attributes
        if not is_marked or walk(loop, "linalg.generic"):
            reports += _reports(inner_loops(loop))
            continue
        nest = innermost_first([loop])[::-1]
        if any(PACKING_ATTRIBUTE in op.attributes for op in nest):
            continue
        lines = list(dict.fromkeys(line for op in nest for line in source_lines(op.location)))
        shape = tuple(n if isinstance(n, int) else None for n in map(trip_count, nest))
        width, is_parallel = max(map(lanes_of_loop, nest)), is_in_parallel_loop(loop)
        packs = any(PACKED_ATTRIBUTE in op.attributes for op in nest)
        reports.append(KernelReport(lines, [shape], [], width, is_parallel, packs))
    return reports
