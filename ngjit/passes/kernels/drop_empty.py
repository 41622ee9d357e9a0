"""Drop the kernels that have no points, which constant folding and forwarded loads can reveal.

generic (i < 0, j) { p[j] *= a[i, j] from 1 }   =>   generic (j) { p[j] = 1 }
"""

from __future__ import annotations

from dataclasses import replace

from mlir import ir

from ngjit.ir.index import upper_bound
from ngjit.passes.kernels.model.kernel import Store
from ngjit.passes.kernels.model.steps import Step, commit, kernel_steps
from ngjit.passes.settings import Settings


def run(module: ir.Module, settings: Settings) -> None:
    old = kernel_steps(module.operation)
    commit(old, [new for step in old for new in _nonempty(step)])


def _nonempty(step: Step) -> list[Step]:
    """A reduction over no items still leaves its initial values."""
    kernel = step.kernel
    assert kernel
    empty = {axis for axis, extent in enumerate(kernel.extents) if upper_bound(extent) <= 0}
    if not empty:
        return [step]
    if not kernel.folds or not empty <= kernel.reduced:
        return []
    stores = [
        Store(*each)
        for fold in kernel.folds
        for each in zip(fold.accesses, fold.initials, strict=True)
    ]
    return [
        step.replaced(replace(kernel, stores=tuple(stores), folds=()).with_axes(kernel.parallel))
    ]
