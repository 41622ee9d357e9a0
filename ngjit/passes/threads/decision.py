"""Whether work gets threads. `parallelise` asks this of the user's loops, and `tile` of kernels.

Independent work gets them if it takes long enough to repay waking the pool, and no loop around it
has them already. The answer depends on shapes alone, never on the machine's number of threads, so
that a result has the same bits with any.
"""

from __future__ import annotations

from typing import Any

from mlir import ir

from ngjit.ir.attributes import PARALLEL
from ngjit.ir.operations import ancestors
from ngjit.ir.scalar import Operand

# Handing work to the pool and waiting for it costs a few microseconds; this is several times that.
MIN_PARALLEL_CYCLES = 24_000
# Enough for any machine's threads to share evenly.
WANTED_TILES = 64
MIN_TILES = 4


def is_in_parallel_loop(op: ir.Operation) -> bool:
    return any(PARALLEL.is_on(each) for each in ancestors(op))


def is_worth_threads(cycles: Operand) -> Any:
    """A bool, or a flag that is computed at run time if `cycles` is."""
    return cycles >= MIN_PARALLEL_CYCLES


def wanted_tiles(cycles: int) -> int:
    """Into how many parts to cut work of this length: one, if it is to have no threads."""
    parts = cycles * MIN_TILES // MIN_PARALLEL_CYCLES
    return min(WANTED_TILES, parts) if is_worth_threads(cycles) else 1
