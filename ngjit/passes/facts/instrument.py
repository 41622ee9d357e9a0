"""Time each kernel, loop and host call of the main function, for `profile`.

    ng.host_call   =>   nanoseconds -= now; ng.host_call; nanoseconds += now; count += 1

This runs after every decision about the program, so it changes none. A loop with threads or vectors
is timed as a whole.
"""

from __future__ import annotations

import itertools
import operator

from mlir import ir

from ngjit.contract.abi import MAIN_FUNCTION
from ngjit.ir.attributes import INDIVISIBLE, LANES, PARALLEL, REPORT, TILES
from ngjit.ir.control import CONTROL_FLOW, LOOPS
from ngjit.ir.dialect import CALLS
from ngjit.ir.index import index_val
from ngjit.ir.linear import Index
from ngjit.ir.operations import (
    blocks,
    body,
    children,
    find_function,
    following,
    integer_attribute,
    source_lines,
    walk,
)
from ngjit.passes.analysis.cost.duration import most_cycles
from ngjit.passes.analysis.cost.prices import scalar_cost
from ngjit.passes.analysis.cost.trips import UNBOUNDED, trip_count, usual_trips
from ngjit.passes.facts.probes import Probe
from ngjit.passes.settings import Settings

# Reading the clock twice takes about this long, so a briefer step counts as part of its loop.
MIN_TIMED_CYCLES = 200
_TIMED = ("linalg.generic", "ng.native_call", *CALLS, *CONTROL_FLOW)


def instrument(module: ir.Module, settings: Settings) -> None:
    assert settings.findings.profile
    _instrument(body(find_function(module, MAIN_FUNCTION)), settings.findings.profile, settings)


def _instrument(block: ir.Block, parent: Probe, settings: Settings) -> None:
    reports = settings.findings.kernels
    effects = [op for op in children(block) if op.name in _TIMED]
    for number, group in itertools.groupby(_numbered(effects), operator.itemgetter(0)):
        members = [op for _, op in group]
        if number is None:
            for op in members:
                _instrument_other(op, parent, settings)
        elif (probe := reports[number].probe) and not _is_fleeting(members, parent):
            _time(probe, members, parent, runs=1)


def _numbered(ops: list[ir.Operation]) -> list[tuple[int | None, ir.Operation]]:
    """Each with the number of the kernel that it is part of. A packed copy is part of the next."""
    found: list[tuple[int | None, ir.Operation]] = []
    for op in reversed(ops):
        generics = walk(op, "linalg.generic") if _is_kernel(op) else []
        numbers = {REPORT.get(each) for each in generics} - {None}
        is_copy = generics and not numbers and found
        found.append((found[-1][0] if is_copy else min(numbers, default=None), op))
    return found[::-1]


def _is_kernel(op: ir.Operation) -> bool:
    """Tiles that several kernels share across a loop's steps are that loop's."""
    is_shared = any(map(INDIVISIBLE.is_on, walk(op, "scf.for")))
    return op.name == "linalg.generic" or (TILES.is_on(op) and not is_shared)


def _is_fleeting(ops: list[ir.Operation], parent: Probe) -> bool:
    return parent.kind == "loop" and sum(map(most_cycles, ops)) < MIN_TIMED_CYCLES


def _instrument_other(op: ir.Operation, parent: Probe, settings: Settings) -> None:
    lines = source_lines(op.location)[:1]
    if op.name == "ng.host_call":
        probe = Probe("host call", lines, str(integer_attribute(op, "callee")))
        _time(probe, [op], parent, runs=1)
    elif op.name in CALLS:
        _time(Probe("compiled call", lines), [op], parent, runs=1)
    elif op.name == "ng.native_call" and not _is_fleeting([op], parent):
        _time(Probe("C call", lines), [op], parent, runs=1)
    elif op.name == "scf.if":
        for block in blocks(op):
            _instrument(block, parent, settings)
    elif op.name == "scf.for" and any(map(INDIVISIBLE.is_on, children(body(op)))):
        _time(Probe("loop tiled across its steps", lines), [op], parent, runs=1)
    elif op.name in LOOPS and not _is_fleeting([op], parent):
        _instrument_loop(op, parent, settings)


def _instrument_loop(loop: ir.Operation, parent: Probe, settings: Settings) -> None:
    probe, counted = Probe("loop", source_lines(loop.location)[:1]), _under_pieces(loop)
    is_whole = any(mark.is_on(loop) for mark in (PARALLEL, LANES))
    operations = _operations(counted, is_whole)
    if not is_whole:
        for block in blocks(loop):
            _instrument(block, probe, settings)
    count = trip_count(loop) if counted is loop else None
    if count is not None:
        with ir.InsertionPoint(loop):
            probe.add("operations", index_val(count) * operations)
    elif not is_whole:
        with ir.InsertionPoint.at_block_begin(blocks(loop)[-1]):
            probe.add("count", 1)
            probe.add("operations", operations)
    _time(probe, [loop], parent, runs=count or 0)


def _under_pieces(loop: ir.Operation) -> ir.Operation:
    """The user's loop, if this one only cuts it into pieces for the threads."""
    inner = [op for op in children(blocks(loop)[-1]) if op.name == "scf.for"]
    is_cut = PARALLEL.is_on(loop) and len(inner) == 1 and inner[0].location == loop.location
    return inner[0] if is_cut else loop


def _operations(loop: ir.Operation, with_inner_loops: bool) -> int:
    """In one iteration, as a rule."""

    def of(op: ir.Operation) -> int:
        inside = [each for block in blocks(op) for each in children(block)]
        if op.name in LOOPS and op != loop:
            return usual_trips(op) * sum(map(of, inside)) if with_inner_loops else 0
        return sum(map(of, inside)) if op.name in CONTROL_FLOW else min(scalar_cost(op), 1)

    return min(of(loop), UNBOUNDED)


def _time(probe: Probe, ops: list[ir.Operation], parent: Probe, runs: Index) -> None:
    if probe not in parent.inner:
        parent.inner.append(probe)
    with ir.InsertionPoint(ops[0]):
        probe.add("count", runs)
        probe.start()
    with ir.InsertionPoint(following(ops[-1])):
        probe.stop()
