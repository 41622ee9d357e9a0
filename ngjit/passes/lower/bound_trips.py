"""Note on each loop a bound on its trip count, so that a short one is not polled for Ctrl-C.

while j >= 0 and a[j] > key:       =>    while j >= 0 and a[j] > key:  {ng.trips = 2999}
    j -= 1                                   j -= 1
"""

from __future__ import annotations

from mlir import ir

from ngjit.ir.attributes import TRIPS
from ngjit.passes.analysis.cost.trips import evident_trips, most_iterations
from ngjit.passes.scalar.loops import innermost_first, outermost_loops
from ngjit.passes.settings import Settings


def run(module: ir.Module, settings: Settings) -> None:
    for loop in innermost_first(outermost_loops(module)):
        if most_iterations(loop) < evident_trips(loop):
            TRIPS.set(loop, most_iterations(loop))
