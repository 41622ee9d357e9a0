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

from ngjit.abi import MAIN_FUNCTION
from ngjit.ir.control import loop
from ngjit.ir.index import Index, Linear, ceil_div, least
from ngjit.ir.operations import all_blocks, children, definer, find_function, unit
from ngjit.passes.analysis.aliasing import escapes, origins
from ngjit.passes.analysis.grouping import gather
from ngjit.passes.analysis.steps import Step, erase_steps, local_buffers, read_steps
from ngjit.passes.analysis.work import PARALLEL_ATTRIBUTE, TILE_ATTRIBUTE, is_in_parallel_loop
from ngjit.passes.kernel.writer import write_kernel
from ngjit.passes.settings import Settings
from ngjit.passes.tiling.bands import Band, Layout
from ngjit.passes.tiling.blocks import Blocks, block_size
from ngjit.passes.tiling.report import report_band, report_stored
from ngjit.passes.tiling.shrink import Shrunk, cuts_of, relocated
from ngjit.passes.tiling.sizes import Sizer, is_worth_joining


def tile(module: ir.Module, settings: Settings) -> None:
    for block in all_blocks(find_function(module, MAIN_FUNCTION)):
        if any(op.name == "linalg.generic" for op in children(block)):
            _tile_block(block, settings)


def _tile_block(block: ir.Block, settings: Settings) -> None:
    def absorb(earlier: Band, later: Band) -> bool:
        layout = earlier.joined(later) if settings.options.fuse and settings.options.tile else None
        if not layout or not is_worth_joining(earlier.layout, later.layout, layout, settings):
            return False
        earlier.adopt(later, layout)
        return True

    steps = list(read_steps(block))
    users: dict[ir.Value, list[Step]] = defaultdict(list)
    for step in steps:
        for origin in {origin for each in step.touches for origin in origins(each.base)}:
            users[origin].append(step)
    local = local_buffers(block)
    stored = dict.fromkeys(base for base in users if base in local)
    bands = gather(steps, Band, absorb, joins_siblings=True)
    for step in (step for step in steps if step in bands):
        members = set(bands[step].members)
        written = {each.base: None for k in bands[step].layout.kernels for each in k.written}
        private = [b for b in written if b in local and not escapes(b) and members >= set(users[b])]
        for base in private:
            del stored[base]
        with ir.InsertionPoint(step.op):
            _write_band(bands[step].layout, private, is_in_parallel_loop(step.op), settings)
    for base in stored:
        report_stored(base, users[base], settings)
    erase_steps(step for step in steps if step.kernel)


def _write_band(
    layout: Layout, private: list[ir.Value], is_shared_out: bool, settings: Settings
) -> None:
    number = report_band(layout.kernels, settings)
    report = settings.findings.kernels[number]
    sizer = Sizer(layout, settings, may_share_out=not is_shared_out)
    sizes, wanted = sizer.choose(), sizer.wanted_count()
    is_parallel = settings.options.parallel and wanted > 1
    first, *others = layout.kernels
    if first.folds and not others and sizer.prefers_blocks(sizes):
        if found := block_size(first, wanted, settings.target):
            blocks = Blocks(replace(first, report=number), *found)
            with _tile_loop(blocks.count, is_parallel) as block:
                write_kernel(blocks.block(block))
            write_kernel(blocks.combination())
            report.is_parallel |= is_parallel
            return
    tiled = [
        (axis, size)
        for axis, size in zip(layout.axes, sizes, strict=True)
        if size < layout.size(axis)
    ]
    report.is_parallel |= is_shared_out or (is_parallel and bool(tiled))
    report.tiles += [size for _, size in tiled if settings.options.tile]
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
        op.attributes[TILE_ATTRIBUTE] = unit()
        if is_parallel:
            op.attributes[PARALLEL_ATTRIBUTE] = unit()
        yield number
