"""Fuse kernels, so that the program makes the fewest passes over memory.

    generic { t[i] = a[i] * a[i] }
    generic { u[i] = t[i] + t[i + 1] }      =>   generic { s += a[i] * a[i] + a[i + 1] * a[i + 1] }
    generic { s += u[i] }

Kernels that need each other's finished rows are left for `tile`, which runs them tile by tile.
"""

from __future__ import annotations

from mlir import ir

from ngjit.ir.editing import move_before
from ngjit.ir.operations import ancestors, children, producer, users
from ngjit.passes.analysis.aliasing import escapes
from ngjit.passes.dead_code import is_pure
from ngjit.passes.kernels.fusion.dead_stores import drop_dead_stores
from ngjit.passes.kernels.fusion.inline import inline_temporaries
from ngjit.passes.kernels.fusion.merge import merge_all, merge_chains
from ngjit.passes.kernels.fusion.repeats import drop_repeats
from ngjit.passes.kernels.model.kernels import Kernels
from ngjit.passes.kernels.model.steps import local_buffers
from ngjit.passes.settings import Settings


def run(kernels: Kernels, settings: Settings) -> None:
    for block in kernels.blocks():
        local = local_buffers(block)
        _sink_totals(block, local)
        places = {op: place for place, op in enumerate(children(block))}
        steps = sorted(kernels.steps(block), key=lambda step: places[step.op])
        steps = drop_dead_stores(drop_repeats(steps, local), local)
        # Merging first finds what is shared, so that inlining does not compute it twice.
        steps = drop_dead_stores(merge_chains(steps), local)
        steps = inline_temporaries(steps, local, settings.cache_bytes)
        kernels.set_steps(block, drop_dead_stores(merge_all(steps), local))


def _sink_totals(block: ir.Block, local: set[ir.Value]) -> None:
    """Read each reduction's scalar as late as can be, so that `x.max() - x.min()` is one pass."""
    sinking: dict[ir.Operation, None] = {}
    for op in children(block):
        if op.name == "memref.load":
            if op.operands[0] in local and _is_written_once(op.operands[0], op):
                sinking[op] = None
        elif is_pure(op) and any(producer(each) in sinking for each in op.operands):
            sinking[op] = None
    for op in reversed(sinking):
        first = None
        for user in (user for result in op.results for user in users(result)):
            user = next(each for each in ancestors(user) if each.block == block)
            first = user if first is None or user.is_before_in_block(first) else first
        if first is not None:
            move_before(op, first)


def _is_written_once(buffer: ir.Value, load: ir.Operation) -> bool:
    """Is all that can write it a kernel that has run before the load?"""
    direct = [user for user in users(buffer) if user.name != "memref.load"]
    if escapes(buffer) or any(user.name != "memref.reinterpret_cast" for user in direct):
        return False
    kernels = [user for view in direct for user in users(view.result)]
    return all(each.block == load.block and each.is_before_in_block(load) for each in kernels)
