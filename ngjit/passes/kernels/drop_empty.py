"""Drop the kernels that have no points, which constant folding and forwarded loads can reveal.

generic (i < 0, j) { p[j] *= a[i, j] from 1 }   =>   generic (j) { p[j] = 1 }
"""

from __future__ import annotations

from dataclasses import replace

from ngjit.ir.index import upper_bound
from ngjit.passes.kernels.model.kernel import Kernel, Store
from ngjit.passes.kernels.model.kernels import Kernels
from ngjit.passes.settings import Settings


def run(kernels: Kernels, settings: Settings) -> None:
    kernels.replace_each(_nonempty)


def _nonempty(kernel: Kernel) -> list[Kernel]:
    """A reduction over no items still leaves its initial values."""
    empty = {axis for axis, extent in enumerate(kernel.extents) if upper_bound(extent) <= 0}
    if not empty:
        return [kernel]
    if not kernel.folds or not empty <= kernel.reduced:
        return []
    stores = [
        Store(*each)
        for fold in kernel.folds
        for each in zip(fold.accesses, fold.initials, strict=True)
    ]
    return [replace(kernel, stores=tuple(stores), folds=()).with_axes(kernel.parallel)]
