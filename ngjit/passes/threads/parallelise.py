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
from ngjit.ir.operations import walk
from ngjit.ir.scalar import Val
from ngjit.passes.analysis.accesses import is_independent, references
from ngjit.passes.analysis.aliasing import is_visible
from ngjit.passes.analysis.bounds.prover import prover
from ngjit.passes.analysis.cost.duration import most_cycles, usual_cycles
from ngjit.passes.analysis.cost.trips import lanes_of_loop
from ngjit.passes.scalar.loops import has_moderate_bounds, inner_loops, may_fail, outermost_loops
from ngjit.passes.settings import Settings
from ngjit.passes.threads.decision import is_worth_threads
from ngjit.passes.threads.pieces import cut_into_pieces

# With fewer iterations than this most cores would idle, so inner loops are tried first.
MIN_TRIPS = 8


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
            loop = cut_into_pieces(loop, is_large)
        elif not is_large:
            return False
    PARALLEL.set(loop)
    return True
