"""Give a kernel in a loop a second version for when the data makes it short, as sparse rows do.

    for each row:                          for each row:
        generic (k < length)         =>        if length <= 64: generic (k < length)  {"short"}
                                               else: generic (k < length)

The short one has no tiles, blocks or threads to set up, and takes one vector at a time.
"""

from __future__ import annotations

import math
from dataclasses import replace

from mlir import ir

from ngjit.contract.abi import MAIN_FUNCTION
from ngjit.ir.attributes import FALLBACK
from ngjit.ir.control import LOOPS, Values, branch
from ngjit.ir.index import index_val, is_induction_variable, least, upper_bound
from ngjit.ir.linear import values_in
from ngjit.ir.operations import ancestors, find_function, is_inside, walk
from ngjit.passes.analysis.cost.trips import usual_trips
from ngjit.passes.dead_code import erase
from ngjit.passes.kernels.model.kernel import SHORT, Kernel
from ngjit.passes.kernels.model.reader import read_accesses, read_kernel
from ngjit.passes.kernels.model.writer import write_kernel
from ngjit.passes.settings import Settings

MAX_SHORT_POINTS = 64
# Set-up costs about a tenth of a microsecond, so it must be repeated to repay a second kernel.
MIN_TRIPS = 1024


def run(module: ir.Module, settings: Settings) -> None:
    for op in walk(find_function(module, MAIN_FUNCTION), "linalg.generic"):
        loops = [each for each in ancestors(op) if each.name in LOOPS]
        if is_often_ragged(op, loops):
            with ir.InsertionPoint(op), op.location:
                _version(op)


def is_often_ragged(op: ir.Operation, loops: list[ir.Operation]) -> bool:
    """Has it one axis, whose length is read anew in each of many iterations?"""
    extents = [each for each in read_accesses(op)[0] if each != 1] if loops else []
    return (
        len(extents) == 1
        and upper_bound(extents[0]) > MAX_SHORT_POINTS
        and any(
            is_inside(value, loops[-1]) and not is_induction_variable(value)
            for value in values_in(extents[0])
        )
        and not any(map(FALLBACK.is_on, loops))
        and math.prod(map(usual_trips, loops)) >= MIN_TRIPS
    )


def _version(op: ir.Operation) -> None:
    kernel = read_kernel(op)
    (length,) = kernel.extents

    def write(version: Kernel) -> Values:
        write_kernel(version)
        return []

    short = replace(kernel, extents=(least(length, MAX_SHORT_POINTS),), role=SHORT)
    branch(index_val(length) > MAX_SHORT_POINTS, [], lambda: write(kernel), lambda: write(short))
    erase([op])
