"""Run kernels tile by tile: for the cache, for threads, and to fuse across reductions.

    generic (i, j) { m[i] = max(x[i, j]) }         scf.for %t = 0 to 32 {ng.parallel}
    generic (i, j) { y[i, j] = x[i, j] - m[i] }      %rows = min(32, 1000 - 32 * %t)
                                              =>     %m = memref.alloc() : memref<32xf32>
                                                     both generics, on those rows

A tile ends at `min(begin + size, extent)`, so any extent works.
"""

from __future__ import annotations

import functools
import operator
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace

from mlir import ir

from ngjit.ir.attributes import PARALLEL, TILES
from ngjit.ir.control import loop
from ngjit.ir.index import ceil_div, greatest, index_val, least
from ngjit.ir.linear import Index, Linear, is_size
from ngjit.ir.operations import blocks, body, definer, terminator
from ngjit.ir.scalar import Operand
from ngjit.ir.strides import usual_value
from ngjit.ir.types import FLOAT64
from ngjit.ir.view import item_bytes, item_count
from ngjit.passes.analysis.aliasing import escapes, is_result, origins
from ngjit.passes.facts.bands import report_band, report_stored
from ngjit.passes.kernels.model.cost import cycles
from ngjit.passes.kernels.model.grouping import gather
from ngjit.passes.kernels.model.kernel import Kernel
from ngjit.passes.kernels.model.kernels import Kernels
from ngjit.passes.kernels.model.steps import Step, local_buffers
from ngjit.passes.kernels.tiling.bands import Band, Layout, SharedAxis
from ngjit.passes.kernels.tiling.blocks import Blocks, blocks_of_total
from ngjit.passes.kernels.tiling.joining import is_worth_joining
from ngjit.passes.kernels.tiling.shrink import (
    Shrunk,
    cuts_of,
    is_draft,
    relocated,
    with_final_stores,
)
from ngjit.passes.kernels.tiling.sizes import Sizer, planned_layout
from ngjit.passes.settings import KernelReport, Settings
from ngjit.passes.threads.decision import is_in_parallel_loop, is_worth_threads
from ngjit.passes.threads.pieces import cut_into_pieces

Ranges = dict[int, tuple[Index, Index]]
"""A start and an extent on some of a kernel's axes."""


def run(kernels: Kernels, settings: Settings) -> None:
    for function in kernels.functions:
        _tile_block(kernels, body(function), settings)


def _tile_block(kernels: Kernels, block: ir.Block, settings: Settings) -> None:
    """Tile the bands of this block and those inside it, in order."""

    def absorb(earlier: Band, later: Band) -> bool:
        may_join = settings.options.fuse and settings.options.tile
        is_halved = any(each.triangle for each in (*earlier.layout.kernels, *later.layout.kernels))
        layout = earlier.joined(later) if may_join and not is_halved else None
        if not layout or not is_worth_joining(earlier.layout, later.layout, layout, settings):
            return False
        earlier.adopt(later, layout)
        return True

    steps = kernels.steps(block)
    users: dict[ir.Value, list[Step]] = defaultdict(list)
    for step in steps:
        for origin in {origin for each in step.touches for origin in origins(each.base)}:
            users[origin].append(step)
    local = local_buffers(block)
    stored = dict.fromkeys(base for base in users if base in local)
    bands, tiled = gather(steps, Band, absorb, joins_siblings=True), []
    for step in steps:
        if step in bands:
            layout, members = bands[step].layout, set(bands[step].members)
            written = {each.base: None for kernel in layout.kernels for each in kernel.written}
            private = [
                b for b in written if b in local and not escapes(b) and members >= set(users[b])
            ]
            for base in private:
                del stored[base]
            own = [b for b in written if is_result(b) and members >= set(users[b])]
            drafts = [b for b in own if _is_large(b, settings) and is_draft(b, layout.kernels)]
            with ir.InsertionPoint(step.op):
                tiled += _tile_band(kernels, step, layout, private, drafts, settings)
        elif not step.kernel:
            tiled.append(step)
            for inner in blocks(step.op) if kernels.inside(step.op) else ():
                _tile_block(kernels, inner, settings)
    for base in stored:
        report_stored(base, users[base], settings)
    kernels.set_steps(block, tiled)


def _is_large(base: ir.Value, settings: Settings) -> bool:
    count = item_count(base) or 0
    return is_size(count) and usual_value(count) * item_bytes(base) > settings.target.l2_bytes


def _tile_band(
    kernels: Kernels,
    last: Step,
    layout: Layout,
    private: list[ir.Value],
    drafts: list[ir.Value],
    settings: Settings,
) -> list[Step]:
    """The steps that run the band where its last member stood.

    The private buffers shrink to a tile. So do the drafts of results, which are then written once.
    """
    number, options = report_band(layout.kernels, private, last.op, settings), settings.options
    report = settings.findings.kernels[number] if number >= 0 else KernelReport()
    has_threads_already = is_in_parallel_loop(last.op)
    # Tiles decide a sum's bits, so `parallel=False` keeps those that threads would have had.
    may_use_threads = not has_threads_already and (options.parallel or options.tile)
    planned = planned_layout(layout, settings) if may_use_threads else layout
    sizer = Sizer(planned, settings, may_use_threads)
    sizes, is_parallel = sizer.choose(), options.parallel and sizer.wanted_count() > 1
    tiled = [
        (a, n) for a, n, whole in zip(layout.axes, sizes, sizer.whole, strict=True) if n < whole
    ]
    parts = _blocks(replace(layout.kernels[0], report=number), sizer, sizes)
    report.is_parallel |= has_threads_already or (is_parallel and bool(tiled or parts))
    nest = _TileLoops(kernels, last, is_parallel)
    if parts:
        with nest.loop(parts.count) as block:
            partial = parts.block(block)
        return [*nest.around([partial]), last.replaced(parts.combination())]
    report.tiles += [size for _, size in tiled if options.tile]
    with ExitStack() as loops:
        spans: list[tuple[Index, Index]] = []
        for axis, size in tiled:
            extent = layout.extent(axis)
            start = loops.enter_context(nest.loop(ceil_div(extent, size))) * size
            spans.append((start, least(size, extent - start)))
        cuts = {base: cuts_of(base, layout.kernels, tiled) for base in private + drafts if tiled}
        shrunk = {base: Shrunk.allocate(base, each) for base, each in cuts.items() if each}
    members, finishers = [], {base: k for k in layout.kernels for base, _ in k.written}
    for kernel in layout.kernels:
        ranges = {a[kernel]: s for (a, _), s in zip(tiled, spans, strict=True)}
        part = kernel.restricted(
            _above_diagonal(kernel, ranges, sizer) if kernel.triangle else ranges
        )
        finished = [base for base in drafts if finishers[base] is kernel]
        moved = with_final_stores(part, relocated(kernel, part, shrunk), finished)
        members.append(replace(moved, report=number))
    if is_parallel and len(tiled) == 1:
        nest.share_only_if_large(layout, tiled[0][0], settings)
    return nest.around(members)


def _above_diagonal(kernel: Kernel, ranges: Ranges, sizer: Sizer) -> Ranges:
    """The tile without its last rows, in whole register blocks, or else its first columns."""
    assert kernel.triangle
    row, column = kernel.triangle
    top, height = ranges.get(row, (0, kernel.extents[row]))
    if column not in ranges:
        return ranges | {column: (top, kernel.extents[column] - top)}
    step = sizer.block(kernel).step(row)
    bottom = ceil_div(sum(ranges[column]), step) * step
    return ranges | {row: (top, greatest(least(height, bottom - top), 0))}


def _blocks(kernel: Kernel, sizer: Sizer, sizes: list[int]) -> Blocks | None:
    if kernel.reduced and not kernel.parallel and sizer.may_use_threads:
        return blocks_of_total(kernel, sizer.settings.target)
    split = sizer.reduction_blocks(sizes)
    can_cut = split and all(map(kernel.is_bounded, kernel.parallel))
    return Blocks(kernel, *split) if split and can_cut else None


class _TileLoops:
    """A nest of loops over tiles, in the place of a step."""

    def __init__(self, kernels: Kernels, place: Step, is_parallel: bool) -> None:
        self.kernels, self.place, self.is_parallel = kernels, place, is_parallel
        self.loops: list[ir.Operation] = []

    @contextmanager
    def loop(self, count: Index) -> Iterator[Linear]:
        with loop(count) as number:
            (op,) = map(definer, number.terms)
            TILES.set(op)
            if self.is_parallel:
                PARALLEL.set(op)
            self.loops.append(op)
            yield number

    def share_only_if_large(self, layout: Layout, tiled: SharedAxis, settings: Settings) -> None:
        """Where the work in a tile varies, the number of tiles does not say if threads pay."""
        extents = (n for k in layout.kernels for at, n in enumerate(k.extents) if at != tiled[k])
        if all(isinstance(each, int) for each in extents):
            return
        work: Operand = 0.0
        with ir.InsertionPoint(self.loops[0]):
            for kernel in layout.kernels:
                lengths = (index_val(each).cast("sitofp", FLOAT64) for each in kernel.extents)
                at_each_point = cycles(kernel, settings.target) / kernel.size()
                work = functools.reduce(operator.mul, lengths) * at_each_point + work
            PARALLEL.remove(self.loops[0])
            self.loops.insert(0, cut_into_pieces(self.loops[0], is_worth_threads(work)))
        TILES.set(self.loops[0])
        PARALLEL.set(self.loops[0])

    def around(self, members: list[Kernel]) -> list[Step]:
        if not self.loops:
            return list(map(self.place.replaced, members))
        innermost = body(self.loops[-1])
        self.kernels.set_steps(innermost, (Step(terminator(innermost), each) for each in members))
        return [self.kernels.step_of(self.loops[0])]
