"""Merge kernels that have the same loops, and hand what one stores straight to the next."""

from __future__ import annotations

from collections import Counter

from mlir import ir

from ngjit.passes.kernels.model.cost import cost
from ngjit.passes.kernels.model.expr import LOAD, Access, Expr
from ngjit.passes.kernels.model.grouping import Group, Use, gather, uses_of
from ngjit.passes.kernels.model.kernel import Kernel, Store
from ngjit.passes.kernels.model.steps import Step

# LLVM's time grows faster than a loop body does, and one pass over memory is little beside this.
MAX_BODY_COST = 500
# Siblings gain only a shared load, which is lost again once their totals spill from registers.
MAX_SIBLING_FOLDS = 8


class FusedGroup(Group):
    """Kernels that have become one loop nest, which may still grow."""

    def __init__(self, step: Step) -> None:
        super().__init__(step)
        kernel = step.kernel
        assert kernel
        self.extents, self.reduced, self.folds = kernel.extents, kernel.reduced, list(kernel.folds)
        self.stores: dict[Access, Expr] = dict(kernel.stores)
        self.lines = dict.fromkeys(kernel.lines)
        self.cost, self.role = cost(kernel.nodes), kernel.role
        self.is_contraction = kernel.is_contraction

    def kernel(self) -> Kernel:
        if len(self.members) == 1 and self.members[0].kernel:
            return self.members[0].kernel
        stores = tuple(Store(*each) for each in self.stores.items())
        parts = (stores, tuple(self.folds), self.reduced, tuple(self.lines), self.role)
        return Kernel(self.extents, *parts)

    def absorb(self, later: FusedGroup) -> bool:
        if self.cost + later.cost > MAX_BODY_COST:
            return False
        if self.folds and later.folds:
            is_crowded = len(self.folds) + len(later.folds) > MAX_SIBLING_FOLDS
            if is_crowded or self.is_contraction or later.is_contraction:
                return False
        kernel = _aligned(self, later.kernel())
        if kernel is None or not can_merge(self, kernel):
            return False

        def forward(old: Expr) -> Expr:
            is_plain_load = old.name == LOAD and not old.operands
            return self.stores.get(old.payload, old) if is_plain_load else old

        new = (use for use in uses_of(kernel) if use.access not in self.stores)
        self.record(use._replace(kernel=None) for use in new)  # so that equal uses count once
        self.stores.update((merged := kernel.rewritten(forward)).stores)
        self.folds += merged.folds
        self.reduced |= merged.reduced
        self.members += later.members
        self.lines |= later.lines
        self.cost += later.cost
        self.role = self.role and later.role
        self.is_contraction |= later.is_contraction
        return True


def merge_chains(steps: list[Step]) -> list[Step]:
    """Merge producers with their consumers, but for updates of an array that is read at shifts.

    Such a write would keep the shifted copies from being inlined into what comes before it.
    """
    accesses = {each.payload for step in steps if step.kernel for each in step.kernel.loads}
    shifted = {base for base, count in Counter(each.base for each in accesses).items() if count > 1}
    seen: set[ir.Value] = set()
    updates = set()
    for step in steps:
        if any(
            each.is_write and each.base in shifted and each.base in seen for each in step.touches
        ):
            updates.add(step)
        seen.update(each.base for each in step.touches if not each.is_write)

    def absorb(earlier: FusedGroup, later: FusedGroup) -> bool:
        return updates.isdisjoint((earlier.members[-1], later.members[-1])) and earlier.absorb(
            later
        )

    return _merged(steps, gather(steps, FusedGroup, absorb, joins_siblings=False))


def merge_all(steps: list[Step]) -> list[Step]:
    """Merge whatever can be, kernels that only read the same array included."""
    return _merged(steps, gather(steps, FusedGroup, FusedGroup.absorb, joins_siblings=True))


def _merged(steps: list[Step], groups: dict[Step, FusedGroup]) -> list[Step]:
    return [
        step.replaced(groups[step].kernel())
        if step.kernel and len(groups[step].members) > 1
        else step
        for step in steps
        if step in groups or not step.kernel
    ]


def _aligned(group: FusedGroup, kernel: Kernel) -> Kernel | None:
    """The kernel with its axes in the group's order, going by an access that the two share."""
    if kernel.rank != len(group.extents):
        return None
    for mine in uses_of(kernel):
        shared = [*group.overlapping(mine.touch, True), *group.overlapping(mine.touch, False)]
        for theirs in shared:
            order = _axis_order(group, theirs, kernel, mine)
            if order is not None:
                keeps_order = [axis for axis in order if axis in kernel.reduced]
                if not kernel.is_ordered or keeps_order == sorted(keeps_order):
                    return kernel.with_axes(order)
    return None


def _axis_order(group: FusedGroup, theirs: Use, kernel: Kernel, mine: Use) -> list[int] | None:
    if not mine.access or not theirs.access or len(mine.access.at.axes) != kernel.rank:
        return None
    own = list(zip(mine.access.at.strides, kernel.extents, strict=True))
    wanted = list(zip(theirs.access.at.strides, group.extents, strict=True))
    is_permutation = len(set(own)) == len(own) and set(own) == set(wanted)
    return [own.index(each) for each in wanted] if is_permutation else None


def can_merge(group: FusedGroup, kernel: Kernel) -> bool:
    """Wherever order matters, do both touch the same item at the same point of the loops?

    A fold's total is not ready at any point, and two reductions must be over the same axes.
    """
    if group.folds and kernel.folds and group.reduced != kernel.reduced:
        return False
    totals = {access for fold in (*group.folds, *kernel.folds) for access in fold.accesses}
    return all(
        mine.access is not None and mine.access == theirs.access and mine.access not in totals
        for mine in uses_of(kernel)
        for theirs in group.conflicting(mine.touch)
    )
