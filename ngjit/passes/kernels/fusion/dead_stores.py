"""Drop what is stored and never read."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import replace

from mlir import ir

from ngjit.ir.index import lower_bound
from ngjit.passes.analysis.aliasing import is_visible, origins
from ngjit.passes.analysis.dependence import Touch
from ngjit.passes.kernels.model.expr import Access
from ngjit.passes.kernels.model.kernel import Kernel
from ngjit.passes.kernels.model.steps import Step, touch


def drop_dead_stores(steps: list[Step], local: set[ir.Value]) -> list[Step]:
    """A write is dead if its temporary is not read again, or if it is overwritten first."""
    read: set[ir.Value] = set()
    overwritten: dict[ir.Value, set[Touch]] = defaultdict(set)

    def is_live(kernel: Kernel, access: Access) -> bool:
        if access.base in local and access.base not in read:
            return False
        return touch(kernel, access, True) not in overwritten.get(access.base, ())

    kept = []
    for step in reversed(steps):
        if kernel := step.kernel:
            stores = tuple(each for each in kernel.stores if is_live(kernel, each.access))
            folds = tuple(f for f in kernel.folds if any(is_live(kernel, a) for a in f.accesses))
            if not stores and not folds:
                continue
            if len(stores) + len(folds) < len(kernel.stores) + len(kernel.folds):
                reduced = kernel.reduced if folds else frozenset()
                step = step.replaced(replace(kernel, stores=stores, folds=folds, reduced=reduced))
            for access, _ in stores:
                is_sure = all(isinstance(n, int) or lower_bound(n) > 0 for n in kernel.extents)
                if is_sure and origins(access.base) == {access.base}:
                    overwritten[access.base].add(touch(kernel, access, True))
        elif step.may_stop:
            for base in [base for base in overwritten if is_visible(base)]:
                del overwritten[base]
        for each in step.touches:
            if not each.is_write or not step.kernel:
                read |= origins(each.base)
                for origin in origins(each.base):
                    overwritten.pop(origin, None)
        kept.append(step)
    return kept[::-1]
