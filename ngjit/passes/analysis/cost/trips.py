"""How many iterations a loop makes: exactly, at the most, and as a rule."""

from __future__ import annotations

from mlir import ir

from ngjit.ir.attributes import LANES, TRIPS
from ngjit.ir.bounds import NO_BOUND
from ngjit.ir.index import ceil_div, greatest, index_of, upper_bound, usual_bound
from ngjit.ir.linear import Index, atom
from ngjit.ir.operations import body
from ngjit.passes.analysis.bounds.conditions import is_word
from ngjit.passes.analysis.bounds.counters import change_per_iteration
from ngjit.passes.analysis.bounds.prover import prover

UNBOUNDED = 1 << 62
# Assumed of a `while`, and of a range that depends on data.
USUAL_TRIPS = 16
# A larger bound on a loop's iterations says nothing of how many it makes.
MAX_TELLING_TRIPS = 1 << 28


def trip_count(loop: ir.Operation) -> Index | None:
    """The exact number, or None unless the loop is an `scf.for` with a constant step."""
    if loop.name != "scf.for":
        return None
    start, stop, step = map(index_of, list(loop.operands)[:3])
    return greatest(ceil_div(stop - start, step), 0) if isinstance(step, int) else None


def evident_trips(loop: ir.Operation) -> int:
    """A bound that needs no prover, and so works after lowering too: see `bound_trips`."""
    if TRIPS.is_on(loop):
        return int(TRIPS.get(loop))
    count = trip_count(loop)
    return UNBOUNDED if count is None else min(upper_bound(count), UNBOUNDED)


def most_iterations(loop: ir.Operation) -> int:
    """A `while` is bounded by any variable that moves one way in each iteration, within a range."""
    if loop.name != "scf.while":
        return prover().most_trips(loop)
    bounds, facts = [NO_BOUND], prover().facts_in(body(loop, 1))
    for argument in filter(is_word, body(loop).arguments):
        change = change_per_iteration(argument, prover())
        if change and (change.low > 0 or change.high < 0):
            low, high = prover().interval(atom(argument), facts)
            bounds.append(max(high - low + 1, 0))
    return min(bounds)


def lanes_of_loop(loop: ir.Operation) -> int:
    return int(LANES.get(loop, 1))


def usual_trips(loop: ir.Operation) -> int:
    count = trip_count(loop)
    most = min(prover().most_trips(loop), UNBOUNDED if count is None else usual_bound(count))
    return max(most, 1) if most < MAX_TELLING_TRIPS else USUAL_TRIPS
