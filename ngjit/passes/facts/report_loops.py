"""Tell `explain` of each nest of scalar loops that has been given vectors or threads."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from mlir import ir

from ngjit.ir.attributes import LANES, PACKED, PARALLEL, REPORT, ROLE, TILES
from ngjit.ir.control import LOOPS, users_loop_around
from ngjit.ir.operations import source_lines, walk
from ngjit.passes.analysis.cost.trips import lanes_of_loop, trip_count
from ngjit.passes.kernels.packing.copies import PACK
from ngjit.passes.scalar.loops import inner_loops, innermost_first, outermost_loops
from ngjit.passes.settings import KernelReport, Settings
from ngjit.passes.threads.decision import is_in_parallel_loop


def run(module: ir.Module, settings: Settings) -> None:
    """Each report goes among those of the kernels, in the order of the program."""
    reports = settings.findings.kernels
    loops = dict(_reports(outermost_loops(module)))
    if not loops:
        return
    places, numbers = [(number, False) for number in range(len(reports))], []
    latest = -1
    for op in walk(module.operation, "linalg.generic", *LOOPS):
        if op in loops:
            places.append((latest, True))
            reports.append(loops[op])
        elif REPORT.is_on(op):
            latest = int(REPORT.get(op))
            numbers.append((op, latest))
    order = sorted(range(len(reports)), key=places.__getitem__)
    reports[:] = [reports[number] for number in order]
    for op, number in numbers:
        REPORT.set(op, order.index(number))


def _own(loops: Iterable[ir.Operation]) -> list[ir.Operation]:
    """Those that the user wrote. A loop over tiles is part of a kernel or of a packed copy."""
    return [loop for loop in loops if not TILES.is_on(loop)]


def _reports(loops: Iterable[ir.Operation]) -> list[tuple[ir.Operation, KernelReport]]:
    """Kernels have their own reports, which say whether a loop around them has the threads."""
    reports = []
    for loop in _own(loops):
        is_marked = PARALLEL.is_on(loop) or LANES.is_on(loop)
        if not is_marked or any(ROLE.get(op) != PACK for op in walk(loop, "linalg.generic")):
            reports += _reports(inner_loops(loop))
            continue
        nest = _own(innermost_first([loop]))[::-1]
        lines = list(dict.fromkeys(line for op in nest for line in source_lines(op.location)))
        shape = tuple(n if isinstance(n, int) else None for n in map(trip_count, nest))
        width, is_parallel = max(map(lanes_of_loop, nest)), is_in_parallel_loop(loop)
        packs = any(PACKED.is_on(op) for op in nest)
        report = KernelReport(lines, [shape], [], width, is_parallel, packs)
        reports.append((loop, replace(report, loop=users_loop_around(loop))))
    return reports
