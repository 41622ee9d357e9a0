"""Give the threads the outermost independent loop of each nest, if it is worth their while.

    for i in range(n):                       for i in range(n):  {ng.parallel}
        for k in range(m):             =>        for k in range(m):
            y[i] += a[i, k] * x[k]                   y[i] += a[i, k] * x[k]

Each iteration computes what it would alone, so the bits do not depend on the number of threads.
If the work is known only at run time, the loop is cut into pieces then: into one, which the
calling thread runs, if it is small.
"""

from __future__ import annotations

from mlir import ir

from ngjit.ir.attributes import PARALLEL
from ngjit.ir.control import loop as counted_loop
from ngjit.ir.editing import move_into_place, set_operands
from ngjit.ir.index import ceil_div, greatest, index_of, index_val, least
from ngjit.ir.linear import Index, atom
from ngjit.ir.operations import definer, walk
from ngjit.ir.scalar import Val, maximum, select
from ngjit.passes.analysis.accesses import is_independent, references
from ngjit.passes.analysis.aliasing import is_visible
from ngjit.passes.analysis.bounds.prover import prover
from ngjit.passes.analysis.cost.duration import most_cycles, usual_cycles
from ngjit.passes.analysis.cost.trips import lanes_of_loop
from ngjit.passes.scalar.loops import has_moderate_bounds, inner_loops, may_fail, outermost_loops
from ngjit.passes.settings import Settings
from ngjit.passes.threads.decision import is_worth_threads

# With fewer iterations than this most cores would idle, so inner loops are tried first.
MIN_TRIPS = 8
# Enough to balance any number of threads; each piece costs a few nanoseconds.
MAX_PIECES = 1024


def run(module: ir.Module, settings: Settings) -> None:
    for loop in outermost_loops(module):
        _parallelise_outermost(loop)


def can_parallelise(loop: ir.Operation) -> bool:
    """After a failure, later iterations may have run, so the caller must not see their writes."""
    if not is_independent(loop):
        return False
    return not may_fail(loop) or not any(
        each.is_write and is_visible(each.base) for each in references(loop)
    )


def _parallelise_outermost(loop: ir.Operation) -> bool:
    if not is_worth_threads(most_cycles(loop)):
        return False
    trips = -(-prover().most_trips(loop) // lanes_of_loop(loop))
    is_candidate = trips > 1 and can_parallelise(loop) and has_moderate_bounds(loop)
    if is_candidate and trips >= MIN_TRIPS:
        return _parallelise(loop)
    are_parallel_inside = [_parallelise_outermost(each) for each in list(inner_loops(loop))]
    if any(are_parallel_inside) or not is_candidate:
        return any(are_parallel_inside)
    has_large_kernel = any(
        is_worth_threads(most_cycles(kernel) / MIN_TRIPS) for kernel in walk(loop, "linalg.generic")
    )
    return not has_large_kernel and _parallelise(loop)


def _parallelise(loop: ir.Operation) -> bool:
    with ir.InsertionPoint(loop), loop.location:
        is_large = is_worth_threads(usual_cycles(loop))
        if isinstance(is_large, Val):
            loop = _cut_into_pieces(loop, is_large)
        elif not is_large:
            return False
    PARALLEL.set(loop)
    return True


def _cut_into_pieces(loop: ir.Operation, is_large: Val) -> ir.Operation:
    """The loop over the pieces, each of which is a whole number of vectors."""
    start, stop, step = map(index_of, list(loop.operands)[:3])
    assert isinstance(step, int)
    grain, span = step * lanes_of_loop(loop), greatest(stop, start) - start
    share = index_val(ceil_div(span, grain * MAX_PIECES) * grain)
    size = maximum(select(is_large, share, index_val(span)), 1)
    count = (index_val(span) + size - 1) / size
    with counted_loop(least(atom(count.value), MAX_PIECES)) as piece:
        # The clamp changes nothing, and keeps the counter's range evident.
        first: Index = greatest(atom((index_val(piece) * size + index_val(start)).value), start)
        set_operands(loop, [index_val(first).value])
        set_operands(
            loop, [index_val(least(atom((index_val(first) + size).value), stop)).value], first=1
        )
        move_into_place([loop])
    return definer(next(iter(piece.terms)))
