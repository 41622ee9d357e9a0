"""Tile a loop of stencils across its time steps, so that a large grid is streamed once for several.

    for t in range(steps):            for each group of steps:
        generic (i, j) { ... }   =>       for each band of rows:  {ng.parallel}
        generic (i, j) { ... }                for each few rows, for each step of the group:
                                                  both generics, each `reach` rows behind the last
                                          the same for the wedges between the bands

This is split tiling with a wavefront in each tile. A kernel's row depends on no row of another
that is over `reach` away, so a band loses that many at each end for each kernel, and a second
phase fills the wedges. Each item is computed once, from the same operands, so the bits stay the
same.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from mlir import ir

from ngjit.ir.attributes import INDIVISIBLE, PARALLEL, TILES
from ngjit.ir.control import Values, fold, when
from ngjit.ir.control import loop as counted_loop
from ngjit.ir.editing import move_before, replace_results
from ngjit.ir.index import at_most, ceil_div, greatest, index_val, least
from ngjit.ir.linear import Index, atom, is_size
from ngjit.ir.operations import body, children, definer, terminator, users, walk
from ngjit.ir.scalar import Val, maximum, minimum, select
from ngjit.ir.strides import divided, usual_value
from ngjit.ir.view import item_bytes
from ngjit.passes.analysis.aliasing import origins
from ngjit.passes.analysis.bounds.atoms import is_available
from ngjit.passes.analysis.cost.trips import trip_count, usual_trips
from ngjit.passes.analysis.dependence import Touch, greatest_distance, spans_of
from ngjit.passes.dead_code import erase
from ngjit.passes.kernels.model.expr import OUTER, POSITION, Access
from ngjit.passes.kernels.model.kernel import Kernel
from ngjit.passes.kernels.model.reader import read_kernel
from ngjit.passes.kernels.model.writer import write_kernel
from ngjit.passes.scalar.loops import (
    innermost_first,
    is_arithmetic,
    is_countable,
    outermost_loops,
)
from ngjit.passes.settings import Settings
from ngjit.passes.threads.decision import WANTED_TILES, is_in_parallel_loop

MIN_CACHES = 4  # a grid that is only a few times the cache's size is streamed fast enough
MAX_STEPS, MAX_KERNELS, MAX_REACH = 8, 8, 4
MIN_CHUNK_BYTES = 16 << 10  # for each call of a kernel
# The wedges are read a second time, so a band is many times as tall as one.
BAND_TO_WEDGE, MIN_BANDS = 4, 8
_VIEWS = ("memref.reinterpret_cast", "memref.cast", "memref.alloc")


class Sweep(NamedTuple):
    """A kernel and its axis of rows. One without that axis, such as a boundary's, is at one row."""

    kernel: Kernel
    axis: int | None
    row: Index = 0


class Plan(NamedTuple):
    sweeps: list[Sweep]
    rows: Index
    reach: int
    steps: int  # in a group
    chunk: int  # rows
    band: int  # rows, a multiple of `chunk`

    @property
    def wedge(self) -> int:
        """Half the height of one at its widest."""
        return self.steps * len(self.sweeps) * self.reach


def run(module: ir.Module, settings: Settings) -> None:
    for loop in innermost_first(outermost_loops(module)):
        if is_time_loop(loop) and (plan := plan_for(loop, settings)):
            for op in walk(loop, "memref.alloc"):
                move_before(op, loop)
            with ir.InsertionPoint(loop), loop.location:
                replace_results(loop, _emit(loop, plan, settings))
            erase([loop])


def is_time_loop(loop: ir.Operation) -> bool:
    """Does it run the same kernels again and again, on arrays that it at most swaps?"""
    if loop.name != "scf.for" or is_in_parallel_loop(loop) or not is_countable(loop):
        return False
    *ops, end = children(body(loop))
    counter, *carried = body(loop).arguments
    allocations = walk(loop, "memref.alloc")
    return (
        0 < len(walk(loop, "linalg.generic")) <= MAX_KERNELS
        and not users(counter)
        and all(isinstance(each.type, ir.MemRefType) for each in carried)
        and set(end.operands) == set(carried)
        and all(op.name in ("linalg.generic", *_VIEWS) or is_arithmetic(op) for op in ops)
        and all(is_available(each, loop) for op in allocations for each in op.operands)
        and usual_trips(loop) > 1
    )


def plan_for(loop: ir.Operation, settings: Settings) -> Plan | None:
    kernels = list(map(read_kernel, walk(loop, "linalg.generic")))
    largest = max(kernels, key=Kernel.size)
    if not largest.rank or not all(_is_plain(each, loop) for each in kernels):
        return None
    outermost = largest.memory_order(range(largest.rank))[0]
    usual_rows = largest.sizes[outermost]
    sizes = {
        a.base: k.size(a.at.axes) * item_bytes(a.base)
        for k in sorted(kernels, key=Kernel.size)
        for a in k.accesses
    }
    if sum(sizes.values()) < MIN_CACHES * settings.cache_bytes:
        return None
    pitches = _row_strides(kernels)
    sweeps = [_sweep(each, pitches) for each in kernels]
    reach = greatest_reach([each for each in sweeps if each], pitches) if all(sweeps) else None
    if reach is None:
        return None
    row_bytes, lag = -(-sum(sizes.values()) // usual_rows), len(kernels) * reach
    chunk = -(-MIN_CHUNK_BYTES // row_bytes)
    cached_rows = settings.cache_bytes * 3 // 4 // row_bytes - chunk
    tallest_wedge = usual_rows // (MIN_BANDS * BAND_TO_WEDGE * 2)
    steps = min(MAX_STEPS, min(cached_rows, tallest_wedge) // lag if lag else MAX_STEPS)
    if steps < 2:
        return None
    band = max(2 * steps * lag * BAND_TO_WEDGE, usual_rows // WANTED_TILES, 1)
    ends = (s.row + 1 if s.axis is None else s.kernel.extents[s.axis] for s in sweeps if s)
    found = [each for each in sweeps if each]
    return Plan(
        found, functools.reduce(greatest, ends), reach, steps, chunk, -(-band // chunk) * chunk
    )


def _is_plain(kernel: Kernel, loop: ir.Operation) -> bool:
    """Has it no reduction or gather, and does it take only buffers from within the loop?"""
    outer = (each.payload for each in kernel.nodes if each.name == OUTER)
    functions = [
        *(each.at for each in kernel.accesses),
        *(e.payload for e in kernel.nodes if e.name == POSITION),
    ]
    indices = [*kernel.extents, *(n for at in functions for n in (at.offset, *at.strides))]
    return (
        not kernel.folds
        and not any(each.operands for each in kernel.loads)
        and all(is_available(each, loop) for each in outer)
        and all(map(is_size, indices))
    )


def _row_strides(kernels: list[Kernel]) -> dict[ir.Value, Index]:
    """For each buffer that is written, going by the largest kernel that writes it."""
    found: dict[ir.Value, Index] = {}
    for kernel in sorted(kernels, key=Kernel.size):
        for base, at in kernel.written if kernel.rank else ():
            stride = at.strides[max(range(kernel.rank), key=at.distance)]
            found |= dict.fromkeys(origins(base), stride)
    return found


def _pitch(base: ir.Value, pitches: dict[ir.Value, Index]) -> Index:
    """0 if nothing writes the buffer."""
    return next((pitches[each] for each in origins(base) if each in pitches), 0)


def _sweep(kernel: Kernel, pitches: dict[ir.Value, Index]) -> Sweep | None:
    changing = [each for each in kernel.accesses if _pitch(each.base, pitches)]
    base, at = kernel.written[0]
    pitch = _pitch(base, pitches)
    if usual_value(pitch) <= 0 or not all(_pitch(each.base, pitches) for each in kernel.written):
        return None
    if pitch not in at.strides:
        row = divided(at.offset, pitch)[0]
        return Sweep(kernel, None, row) if at_most(0, row) else None
    axis = at.strides.index(pitch)
    moves_by_rows = all(each.at.strides[axis] == _pitch(each.base, pitches) for each in changing)
    return Sweep(kernel, axis) if moves_by_rows else None


def greatest_reach(sweeps: list[Sweep], pitches: dict[ir.Value, Index]) -> int | None:
    """The greatest dependence distance in rows. None if it is too great, as in a wrap-around."""
    touches = [
        (_first_row(sweep, access, access in sweep.kernel.written, pitch), pitch, sweep)
        for sweep in sweeps
        for access in dict.fromkeys(sweep.kernel.accesses)
        if (pitch := _pitch(access.base, pitches))
    ]
    reach = 0
    for (left, pitch, ours), (right, other, theirs) in itertools.combinations_with_replacement(
        touches, 2
    ):
        if (left.is_write or right.is_write) and origins(left.base) & origins(right.base):
            found = greatest_distance(left, right, pitch, _rows(ours), _rows(theirs), MAX_REACH)
            if found is None or pitch != other:
                return None
            reach = max(reach, found)
    return reach


def _rows(sweep: Sweep) -> tuple[Index, Index]:
    """Its first and its last."""
    return (
        (sweep.row, sweep.row) if sweep.axis is None else (0, sweep.kernel.extents[sweep.axis] - 1)
    )


def _first_row(sweep: Sweep, access: Access, is_write: bool, pitch: Index) -> Touch:
    """What the access would touch at row 0."""
    strides = [0 if axis == sweep.axis else each for axis, each in enumerate(access.at.strides)]
    spans = spans_of(strides, sweep.kernel.extents)
    return Touch(access.base, is_write, access.at.offset - sweep.row * pitch, spans)


def _emit(loop: ir.Operation, plan: Plan, settings: Settings) -> Values:
    total, old = trip_count(loop) or 0, list(body(loop).arguments)[1:]

    def swapped(buffers: Values) -> Values:
        return [buffers[old.index(each)] for each in terminator(body(loop)).operands]

    def group(number: Index, buffers: Values) -> Values:
        steps = least(total - number * plan.steps, plan.steps)
        with _chunks(plan, settings.options.parallel) as chunk:

            def step(time: Index, current: Values) -> Values:
                renamed = dict(zip(old, current, strict=True))
                for at, sweep in enumerate(plan.sweeps):
                    start, stop = chunk.rows((time * len(plan.sweeps) + at) * plan.reach, plan)
                    _emit_rows(sweep, start, stop, plan.chunk, renamed)
                return swapped(current)

            fold(steps, buffers, step)
        return fold(steps, buffers, lambda _, current: swapped(current)) if buffers else []

    return fold(total // plan.steps + 1, list(loop.operands)[3:], group)


class _Chunk(NamedTuple):
    top: Index  # of its band, and the middle of the wedge above that
    number: Index
    is_wedge: Val

    def rows(self, lag: Index, plan: Plan) -> tuple[Val, Val]:
        """The start and the stop for a kernel that is this far behind the first."""
        above, below = index_val(self.top - lag), index_val(self.top + lag)
        low = select(self.is_wedge, above, below)
        high = select(self.is_wedge, below, above + plan.band)
        front = above + index_val(self.number * plan.chunk)
        return maximum(low, front), minimum(high, front + plan.chunk)


@contextmanager
def _chunks(plan: Plan, is_parallel: bool) -> Iterator[_Chunk]:
    """The loops over the two phases, the bands and the chunks of each."""
    bands = ceil_div(plan.rows + 2 * plan.wedge, plan.band)
    with counted_loop(2 if plan.reach else 1) as phase, counted_loop(bands) as band:
        is_wedge, most = index_val(phase) > 0, plan.band // plan.chunk
        count = select(is_wedge, index_val(ceil_div(2 * plan.wedge, plan.chunk)), most)
        with counted_loop(least(atom(count.value), most)) as number:
            yield _Chunk(band * plan.band - plan.wedge, number, is_wedge)
    INDIVISIBLE.set(definer(*phase.terms))
    for each in walk(definer(*phase.terms), "scf.for"):
        TILES.set(each)
    if is_parallel:
        PARALLEL.set(definer(*band.terms))


def _emit_rows(
    sweep: Sweep, start: Val, stop: Val, most: int, renamed: dict[ir.Value, ir.Value]
) -> None:
    kernel = sweep.kernel.moved(lambda old: old._replace(base=renamed.get(old.base, old.base)))
    first, last = _rows(sweep)
    start, stop = maximum(start, index_val(first)), minimum(stop, index_val(last + 1))
    with when(start < stop):
        if sweep.axis is not None:
            length = least(greatest(atom((stop - start).value), 1), most)
            kernel = kernel.restricted(
                {sweep.axis: (least(greatest(atom(start.value), 0), last), length)}
            )
        write_kernel(kernel)
