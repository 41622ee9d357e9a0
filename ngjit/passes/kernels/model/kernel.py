"""`Kernel`: one perfect loop nest, with what it stores and what it folds."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, cmp_to_key
from typing import NamedTuple

from ngjit.errors import SourceLine
from ngjit.immutable import immutable
from ngjit.ir.index import lower_bound, upper_bound, usual_bound
from ngjit.ir.linear import Index, is_size
from ngjit.ir.view import View, room_for
from ngjit.passes.kernels.model.expr import (
    LOAD,
    POSITION,
    Access,
    Affine,
    Expr,
    in_new_axes,
    node,
    postorder,
    rewrite,
)
from ngjit.passes.kernels.model.fold import Fold

# What cost models assume of an extent that nothing bounds.
UNBOUNDED_EXTENT = 1 << 20
# A single loop that is planned for this many items is hardly slower on fewer, and fits any more.
MIN_PLANNED_LENGTH = 1024
# With less reuse of an operand than this, a product is bound by memory, like any other kernel.
MIN_CONTRACTION_REUSE = 4


COMBINE = "combine"  # the role of a kernel that folds the totals of blocks
SHORT = "short"  # that of a kernel's version for a few items


class Store(NamedTuple):
    access: Access
    value: Expr


@immutable(eq=False)
class Kernel:
    """At each point, every load happens before any store; points touch no item that another writes.

    Stores move with every axis. Folds combine over the `reduced` axes.
    """

    extents: tuple[Index, ...]
    stores: tuple[Store, ...] = ()
    folds: tuple[Fold, ...] = ()
    reduced: frozenset[int] = frozenset()
    lines: tuple[SourceLine, ...] = ()
    role: str = ""  # of a kernel that the compiler added to serve another, such as "pack"
    report: int = -1  # its place in `Findings.kernels`, once tiling has given it one
    stands_for: Kernel | None = None  # in reports: the product whose slices follow this kernel
    triangle: tuple[int, int] | None = None  # only points with `i <= j` on these axes are needed

    @property
    def rank(self) -> int:
        return len(self.extents)

    @property
    def parallel(self) -> list[int]:
        return [axis for axis in range(self.rank) if axis not in self.reduced]

    @cached_property
    def sizes(self) -> tuple[int, ...]:
        """The largest that each extent usually is. These are for cost models, and bound nothing."""
        least = MIN_PLANNED_LENGTH if self.rank == 1 else 1
        return tuple(
            extent
            if isinstance(extent, int)
            else max(1, min(max(usual_bound(extent), least), upper_bound(extent), UNBOUNDED_EXTENT))
            for extent in self.extents
        )

    def size(self, axes: Sequence[int] | frozenset[int] | None = None) -> int:
        return math.prod(self.sizes if axes is None else (self.sizes[axis] for axis in axes))

    def is_bounded(self, axis: int) -> bool:
        """Is the room that a temporary needs along it what cost models expect, or the true one?"""
        room = room_for(self.extents[axis])
        return is_size(room) and usual_bound(room) <= max(self.sizes[axis], MIN_PLANNED_LENGTH)

    @property
    def is_ordered(self) -> bool:
        """Must the reduced axes be visited in their order?"""
        return any(fold.is_ordered for fold in self.folds)

    @cached_property
    def shared_loads(self) -> list[Expr]:
        """The loads that walk a reduction, and that the results along some axis have in common."""
        return [
            each
            for each in self.loads
            if each.axes & self.reduced and not each.axes.issuperset(self.parallel)
        ]

    @cached_property
    def is_contraction(self) -> bool:
        """Is it like a matrix product, with far more work than data?"""
        loads = [each for each in self.loads if each.axes & self.reduced]
        return len(loads) > 1 and all(
            self.size(each.axes) * MIN_CONTRACTION_REUSE <= self.size() for each in loads
        )

    @property
    def roots(self) -> list[Expr]:
        folded = [each for fold in self.folds for each in fold.expressions]
        return [store.value for store in self.stores] + folded

    @cached_property
    def nodes(self) -> list[Expr]:
        return postorder(self.roots)

    @cached_property
    def loads(self) -> list[Expr]:
        return [each for each in self.nodes if each.name == LOAD]

    @cached_property
    def guarding_axes(self) -> frozenset[int]:
        """The axes that may be empty, and out of whose loops some load must therefore not move.

        An empty `a[k:k + 1]` has no stride, and may start past the end of its buffer. An empty
        array of indices has passed its check, whatever value it repeats.
        """
        return frozenset(
            axis
            for axis, extent in enumerate(self.extents)
            for each in self.loads
            if lower_bound(extent) < 1
            and axis not in each.axes
            and (each.operands or each.payload.at.offset != 0)
        )

    @property
    def written(self) -> list[Access]:
        folded = [access for fold in self.folds for access in fold.accesses]
        return [store.access for store in self.stores] + folded

    @property
    def accesses(self) -> list[Access]:
        return self.written + [each.payload for each in self.loads]

    def view(self, access: Access) -> View:
        return View(access.base, access.at.offset, self.extents, access.at.strides)

    def rewritten(
        self, change: Callable[[Expr], Expr], move: Callable[[Access], Access] = lambda each: each
    ) -> Kernel:
        """With `change` applied to every node, and `move` to every written access."""
        new = rewrite(self.roots, change)
        stores = tuple(Store(move(access), new[value]) for access, value in self.stores)
        return replace(self, stores=stores, folds=tuple(f.mapped(new, move) for f in self.folds))

    def reindexed(self, extents: Sequence[Index], axes: Sequence[Affine]) -> Kernel:
        """The same body over new loops, given each old axis as a function of them."""
        rank = len(extents)
        moved = self.rewritten(in_new_axes(axes, rank), lambda access: access.compose(axes, rank))
        reduced = frozenset().union(*(axes[axis].axes for axis in self.reduced))
        return replace(moved, extents=tuple(extents), reduced=reduced, triangle=None)

    def with_axes(self, kept: Sequence[int]) -> Kernel:
        """Only these axes, in this order; the others stay at position 0."""
        if list(kept) == list(range(self.rank)):
            return self
        axes = [
            Affine.axis(kept.index(axis), len(kept)) if axis in kept else Affine.fixed(0, len(kept))
            for axis in range(self.rank)
        ]
        return self.reindexed([self.extents[axis] for axis in kept], axes)

    def squeezed(self) -> Kernel:
        return self.with_axes([axis for axis, extent in enumerate(self.extents) if extent != 1])

    def restricted(self, ranges: Mapping[int, tuple[Index, Index]]) -> Kernel:
        """The part of the nest within a (start, extent) on some axes."""
        spans = [ranges.get(axis, (0, extent)) for axis, extent in enumerate(self.extents)]
        axes = [Affine.axis(axis, self.rank, 1, start) for axis, (start, _) in enumerate(spans)]
        return self.reindexed([extent for _, extent in spans], axes)

    def split(self, axis: int, outer: Index, inner: Index) -> Kernel:
        """`axis` as two, `outer * inner` long; the inner one follows it."""
        rank = self.rank + 1
        axes = [Affine.axis(each + (each > axis), rank) for each in range(self.rank)]
        axes[axis] = Affine.axis(axis + 1, rank).plus(axes[axis], inner)
        extents = (*self.extents[:axis], outer, inner, *self.extents[axis + 1 :])
        return self.reindexed(extents, axes)

    def coalesced(self) -> Kernel:
        """With axes that run on from each other in every access made one."""
        kernel = self.squeezed()
        while pair := kernel._adjoining_axes():
            outer, inner = pair
            extents = list(kernel.extents)
            extents[outer], extents[inner] = 1, extents[outer] * extents[inner]
            kernel = replace(kernel, extents=tuple(extents)).squeezed()
        return kernel

    def _adjoining_axes(self) -> tuple[int, int] | None:
        functions = [access.at for access in self.accesses]
        functions += [each.payload for each in self.nodes if each.name == POSITION]
        for inner, extent in enumerate(self.extents):
            for outer in range(self.rank):
                if (
                    outer != inner
                    and is_size(extent)
                    and (outer in self.reduced) == (inner in self.reduced)
                    and not (self.is_ordered and inner in self.reduced and outer != inner - 1)
                    and all(at.strides[outer] == extent * at.strides[inner] for at in functions)
                ):
                    return outer, inner
        return None

    def moved(self, move: Callable[[Access], Access]) -> Kernel:
        """With `move` applied to every access, read or written."""

        def change(old: Expr) -> Expr:
            if old.name != LOAD:
                return old
            return node(LOAD, old.operands, old.type, move(old.payload))

        return self.rewritten(change, move)

    def memory_order(self, axes: Sequence[int] | frozenset[int]) -> list[int]:
        """The axes from outermost to innermost, as they lie in the largest operands."""
        accesses = sorted(self.accesses, key=lambda access: -self.size(access.at.axes))

        def compare(left: int, right: int) -> int:
            for access in accesses:
                first, second = access.at.distance(left), access.at.distance(right)
                if first and second and first != second:
                    return second - first
            return left - right

        return sorted(axes, key=cmp_to_key(compare))


def access_along(view: View, axes: Sequence[int], rank: int) -> Access:
    """The view in a nest of `rank` loops, in which its own axes are `axes`."""
    strides = dict(zip(axes, view.strides, strict=True))
    return Access(view.base, Affine(view.offset, tuple(strides.get(at, 0) for at in range(rank))))


def access_of(view: View) -> Access:
    return Access(view.base, Affine(view.offset, view.strides))
