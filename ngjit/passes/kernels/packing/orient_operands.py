"""Transpose the operand of a large product that would be read one item to a cache line.

    generic (i, j, k) { c[i, j] += a[k, i] * b[k, j] }
        =>   generic (i, k) { t[i, k] = a[k, i] }
             generic (i, j, k) { c[i, j] += t[i, k] * b[k, j] }

This is for the operand whose items are broadcast; `pack` sees to the one that fills the vectors.
Every panel of that one reads it again, so it is copied once, whole, before there are tiles.
"""

from __future__ import annotations

from mlir import ir

from ngjit.ir.view import item_bytes, temporary
from ngjit.passes.kernels.model.expr import Expr, load
from ngjit.passes.kernels.model.kernel import Kernel, Store, access_along
from ngjit.passes.kernels.model.steps import Step, commit, kernel_steps
from ngjit.passes.settings import Settings
from ngjit.passes.vector.schedule.registers import Block, register_block

# Beyond this step from item to item, prefetchers lose track and the TLB runs out.
MAX_STEP_BYTES = 512
MIN_PANELS = 4


def run(module: ir.Module, settings: Settings) -> None:
    old = kernel_steps(module.operation, only_reductions=True)
    new: list[Step] = []
    for step in old:
        assert step.kernel
        with ir.InsertionPoint(step.op):
            kernels = _oriented(step.kernel, settings)
        new += map(step.replaced, kernels) if kernels else [step]
    commit(old, new)


def _oriented(kernel: Kernel, settings: Settings) -> list[Kernel]:
    if not kernel.is_contraction or kernel.extents != kernel.sizes:
        return []
    block = register_block(kernel, settings.target, dict.fromkeys(kernel.shared_loads, 1))
    copies, replacements = [], {}
    for each in kernel.shared_loads:
        if _is_read_across(kernel, each, block, settings):
            order = sorted(kernel.memory_order(each.axes), key=lambda axis: axis in kernel.reduced)
            room = temporary(each.type, [kernel.extents[axis] for axis in order])
            store = Store(access_along(room, order, kernel.rank), each)
            copies.append(Kernel(kernel.extents, (store,), lines=kernel.lines).with_axes(order))
            replacements[each] = load(store.access)
    return [*copies, kernel.rewritten(lambda old: replacements.get(old, old))] if copies else []


def _is_read_across(kernel: Kernel, operand: Expr, block: Block, settings: Settings) -> bool:
    if operand.operands or block.vector_axis is None or block.vector_axis in operand.axes:
        return False
    base, at = operand.payload
    step = min(abs(at.strides[axis]) for axis in operand.axes & kernel.reduced) * item_bytes(base)
    return (
        step > MAX_STEP_BYTES
        and kernel.size(operand.axes) * item_bytes(base) > settings.cache_bytes // 4
        and kernel.sizes[block.vector_axis] >= MIN_PANELS * block.width
    )
