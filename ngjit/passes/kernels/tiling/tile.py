"""Run kernels tile by tile: for the cache, for threads, and to fuse across reductions.

    generic (i, j) { m[i] = max(x[i, j]) }         scf.for %t = 0 to 32 {ng.parallel}
    generic (i, j) { y[i, j] = x[i, j] - m[i] }      %rows = min(32, 1000 - 32 * %t)
                                              =>     %m = memref.alloc() : memref<32xf32>
                                                     both generics, on those rows

A tile ends at `min(begin + size, extent)`, so any extent works.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace

from mlir import ir

from ngjit.ir.attributes import PARALLEL, TILES
from ngjit.ir.control import loop
from ngjit.ir.index import ceil_div, least
from ngjit.ir.linear import Index, Linear
from ngjit.ir.operations import blocks, body, definer, terminator
from ngjit.passes.analysis.aliasing import escapes, origins
from ngjit.passes.facts.bands import report_band, report_stored
from ngjit.passes.kernels.model.grouping import gather
from ngjit.passes.kernels.model.kernel import Kernel
from ngjit.passes.kernels.model.kernels import Kernels
from ngjit.passes.kernels.model.steps import Step, local_buffers
from ngjit.passes.kernels.tiling.bands import Band, Layout
from ngjit.passes.kernels.tiling.blocks import Blocks
from ngjit.passes.kernels.tiling.joining import is_worth_joining
from ngjit.passes.kernels.tiling.shrink import Shrunk, cuts_of, relocated
from ngjit.passes.kernels.tiling.sizes import Sizer
from ngjit.passes.settings import KernelReport, Settings
from ngjit.passes.threads.decision import is_in_parallel_loop


def run(kernels: Kernels, settings: Settings) -> None:
    _tile_block(kernels, body(kernels.main), settings)


def _tile_block(kernels: Kernels, block: ir.Block, settings: Settings) -> None:
    """Tile the bands of this block and those inside it, in order."""

    def absorb(earlier: Band, later: Band) -> bool:
        layout = earlier.joined(later) if settings.options.fuse and settings.options.tile else None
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
            with ir.InsertionPoint(step.op):
                tiled += _tile_band(kernels, step, layout, private, settings)
        elif not step.kernel:
            tiled.append(step)
            for inner in blocks(step.op) if kernels.inside(step.op) else ():
                _tile_block(kernels, inner, settings)
    for base in stored:
        report_stored(base, users[base], settings)
    kernels.set_steps(block, tiled)


def _tile_band(
    kernels: Kernels, last: Step, layout: Layout, private: list[ir.Value], settings: Settings
) -> list[Step]:
    """The steps that run the band where its last member stood."""
    number, options = report_band(layout.kernels, private, settings), settings.options
    report = settings.findings.kernels[number] if number >= 0 else KernelReport()
    has_threads_already = is_in_parallel_loop(last.op)
    # Tiles decide a sum's bits, so `parallel=False` keeps those that threads would have had.
    sizer = Sizer(layout, settings, not has_threads_already and (options.parallel or options.tile))
    sizes, is_parallel = sizer.choose(), options.parallel and sizer.wanted_count() > 1
    tiled = [(a, n) for a, n in zip(layout.axes, sizes, strict=True) if n < layout.size(a)]
    split = sizer.reduction_blocks(sizes)
    report.is_parallel |= has_threads_already or (is_parallel and bool(tiled or split))
    nest = _TileLoops(kernels, last, is_parallel)
    if split:
        parts = Blocks(replace(layout.kernels[0], report=number), *split)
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
        cuts = {base: cuts_of(base, layout.kernels, tiled) for base in private if tiled}
        shrunk = {base: Shrunk.allocate(base, each) for base, each in cuts.items() if each}
    members = []
    for kernel in layout.kernels:
        part = kernel.restricted({a[kernel]: s for (a, _), s in zip(tiled, spans, strict=True)})
        members.append(replace(relocated(kernel, part, shrunk), report=number))
    return nest.around(members)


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

    def around(self, members: list[Kernel]) -> list[Step]:
        if not self.loops:
            return list(map(self.place.replaced, members))
        innermost = body(self.loops[-1])
        self.kernels.set_steps(innermost, (Step(terminator(innermost), each) for each in members))
        return [self.kernels.step_of(self.loops[0])]
