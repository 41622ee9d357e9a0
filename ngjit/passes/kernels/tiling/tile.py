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

from ngjit.contract.abi import MAIN_FUNCTION
from ngjit.ir.attributes import PARALLEL, TILES
from ngjit.ir.control import loop
from ngjit.ir.index import Index, Linear, ceil_div, least
from ngjit.ir.operations import blocks, body, definer, find_function, walk
from ngjit.passes.analysis.aliasing import escapes, origins
from ngjit.passes.analysis.work import is_in_parallel_loop
from ngjit.passes.facts.bands import report_band, report_stored
from ngjit.passes.kernels.model.grouping import gather
from ngjit.passes.kernels.model.steps import Step, erase_steps, local_buffers, read_steps
from ngjit.passes.kernels.model.writer import write_kernel
from ngjit.passes.kernels.tiling.bands import Band, Layout
from ngjit.passes.kernels.tiling.blocks import Blocks
from ngjit.passes.kernels.tiling.joining import is_worth_joining
from ngjit.passes.kernels.tiling.shrink import Shrunk, cuts_of, relocated
from ngjit.passes.kernels.tiling.sizes import Sizer
from ngjit.passes.settings import Settings


def run(module: ir.Module, settings: Settings) -> None:
    erase_steps(_tile_block(body(find_function(module, MAIN_FUNCTION)), settings))


def _tile_block(block: ir.Block, settings: Settings) -> list[Step]:
    """Write the bands of this block and those inside it, in order. Returns what they replace."""

    def absorb(earlier: Band, later: Band) -> bool:
        layout = earlier.joined(later) if settings.options.fuse and settings.options.tile else None
        if not layout or not is_worth_joining(earlier.layout, later.layout, layout, settings):
            return False
        earlier.adopt(later, layout)
        return True

    if not walk(block.owner.operation, "linalg.generic"):
        return []
    steps = list(read_steps(block))
    users: dict[ir.Value, list[Step]] = defaultdict(list)
    for step in steps:
        for origin in {origin for each in step.touches for origin in origins(each.base)}:
            users[origin].append(step)
    local = local_buffers(block)
    stored = dict.fromkeys(base for base in users if base in local)
    bands, replaced = gather(steps, Band, absorb, joins_siblings=True), []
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
                _write_band(layout, private, not is_in_parallel_loop(step.op), settings)
        for inner in () if step.kernel else blocks(step.op):
            replaced += _tile_block(inner, settings)
    for base in stored:
        report_stored(base, users[base], settings)
    return replaced + [step for step in steps if step.kernel]


def _write_band(
    layout: Layout, private: list[ir.Value], may_use_threads: bool, settings: Settings
) -> None:
    number = report_band(layout.kernels, private, settings)
    report, options = settings.findings.kernels[number], settings.options
    sizer = Sizer(layout, settings, may_use_threads and (options.parallel or options.tile))
    sizes, is_parallel = sizer.choose(), options.parallel and sizer.wanted_count() > 1
    tiled = [(a, n) for a, n in zip(layout.axes, sizes, strict=True) if n < layout.size(a)]
    split = sizer.reduction_blocks(sizes)
    report.is_parallel |= not may_use_threads or (is_parallel and bool(tiled or split))
    if split:
        parts = Blocks(replace(layout.kernels[0], report=number), *split)
        with _tile_loop(parts.count, is_parallel) as block:
            write_kernel(parts.block(block))
        write_kernel(parts.combination())
        return
    report.tiles += [size for _, size in tiled if options.tile]
    with ExitStack() as loops:
        spans: list[tuple[Index, Index]] = []
        for axis, size in tiled:
            extent = layout.extent(axis)
            start = loops.enter_context(_tile_loop(ceil_div(extent, size), is_parallel)) * size
            spans.append((start, least(size, extent - start)))
        cuts = {base: cuts_of(base, layout.kernels, tiled) for base in private if tiled}
        shrunk = {base: Shrunk.allocate(base, each) for base, each in cuts.items() if each}
        for kernel in layout.kernels:
            part = kernel.restricted({a[kernel]: s for (a, _), s in zip(tiled, spans, strict=True)})
            write_kernel(replace(relocated(kernel, part, shrunk), report=number))


@contextmanager
def _tile_loop(count: Index, is_parallel: bool) -> Iterator[Linear]:
    with loop(count) as number:
        (op,) = map(definer, number.terms)
        TILES.set(op)
        if is_parallel:
            PARALLEL.set(op)
        yield number
