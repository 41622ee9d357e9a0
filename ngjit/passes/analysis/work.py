"""Upper bounds on running time, in cycles, and the marks that passes leave on loops."""

from __future__ import annotations

from mlir import ir

from ngjit.ir.attributes import CYCLES, PARALLEL, TRIPS
from ngjit.ir.control import LOOPS
from ngjit.ir.index import Index, ceil_div, greatest, index_of, upper_bound
from ngjit.ir.operations import ancestors, blocks, children
from ngjit.passes.kernels.model.cost import operation_cost

UNBOUNDED = 1 << 62
# A host call runs Python code, which takes about this long at the least.
HOST_CALL_CYCLES = 1000
# Handing work to the pool and waiting for it costs a few microseconds; this is several times that.
MIN_PARALLEL_CYCLES = 24_000


def is_in_parallel_loop(op: ir.Operation) -> bool:
    return any(PARALLEL.is_on(each) for each in ancestors(op))


def trip_count(loop: ir.Operation) -> Index | None:
    """Of an `scf.for` with a constant step."""
    if loop.name != "scf.for":
        return None
    start, stop, step = map(index_of, list(loop.operands)[:3])
    return greatest(ceil_div(stop - start, step), 0) if isinstance(step, int) else None


def most_trips(loop: ir.Operation) -> int:
    if TRIPS.is_on(loop):
        return int(TRIPS.get(loop))
    count = trip_count(loop)
    return UNBOUNDED if count is None else min(upper_bound(count), UNBOUNDED)


def own_cycles(op: ir.Operation) -> int:
    """Without the operations inside it."""
    if CYCLES.is_on(op):
        return int(CYCLES.get(op))
    return HOST_CALL_CYCLES if op.name == "ng.host_call" else operation_cost(op.name)


def most_cycles(op: ir.Operation) -> int:
    inner = sum(most_cycles(each) for block in blocks(op) for each in children(block))
    repeats = most_trips(op) if op.name in LOOPS else 1
    return min(own_cycles(op) + repeats * inner, UNBOUNDED)
