"""Give a temporary that lives and dies within each tile room for one tile only."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import NamedTuple

from mlir import ir

from ngjit.ir.index import at_most, upper_bound, usual_bound
from ngjit.ir.linear import Index, is_size
from ngjit.ir.strides import divided, usual_value
from ngjit.ir.view import MAX_RESERVED_ITEMS, allocate, item_count, room_for
from ngjit.passes.analysis.dependence import reach, spans_of
from ngjit.passes.kernels.model.expr import Access, Affine
from ngjit.passes.kernels.model.kernel import Kernel, Store
from ngjit.passes.kernels.tiling.bands import SharedAxis


class Cut(NamedTuple):
    """An axis of a buffer, `stride` apart and `whole` long, of which `size` are kept."""

    stride: Index
    whole: Index
    size: int

    @property
    def length(self) -> Index:
        return self.stride * self.whole

    def applied(self, distance: Index) -> Index:
        """What a distance in the buffer becomes."""
        sign = 1 if usual_value(distance) >= 0 else -1
        rows, within = divided(distance * sign, self.length)
        return (rows * self.stride * self.size + within) * sign


def cuts_of(
    base: ir.Value, kernels: list[Kernel], tiled: list[tuple[SharedAxis, int]]
) -> list[Cut] | None:
    """One for each tiled axis, if every access agrees that it is a whole axis of the buffer."""
    uses = [
        (kernel, each.at) for kernel in kernels for each in kernel.accesses if each.base == base
    ]
    is_gathered = any(e.operands and e.payload.base == base for k in kernels for e in k.loads)
    if is_gathered:
        return None
    cuts = []
    for axis, size in tiled:
        first, at = uses[0]
        cut = Cut(at.strides[axis[first]], room_for(first.extents[axis[first]]), size)
        if usual_value(cut.stride) <= 0 or not is_size(cut.stride) or not is_size(cut.whole):
            return None
        if not all(_is_axis(cut, k, each, axis[k]) for k, each in uses):
            return None
        cuts.append(cut)
    cuts.sort(key=lambda cut: -usual_value(cut.stride))
    return cuts if 0 < usual_bound(_items_left(base, cuts)) <= MAX_RESERVED_ITEMS else None


def _items_left(base: ir.Value, cuts: list[Cut]) -> Index:
    """0 if that cannot be told."""
    count = item_count(base) or 0
    count = count if is_size(count) else upper_bound(count)
    for cut in cuts:
        rows, rest = divided(count, cut.length)
        if rest != 0 and not at_most(rest, cut.length):
            return 0
        count = (rows + (rest != 0)) * cut.stride * cut.size
    return count


def _is_axis(cut: Cut, kernel: Kernel, at: Affine, axis: int) -> bool:
    """Does every other axis either stay within one stride, or step over the whole of this one?"""
    if at.strides[axis] != cut.stride or not all(map(is_size, (at.offset, *at.strides))):
        return False
    inner = [
        0 if each == axis or divided(stride, cut.length)[1] == 0 else stride
        for each, stride in enumerate(at.strides)
    ]
    if any(cut.applied(stride) != stride for stride in inner):
        return False
    low, high = reach(divided(at.offset, cut.length)[1], spans_of(inner, kernel.extents))
    return usual_value(at.offset) >= 0 and at_most(0, low) and at_most(high, cut.stride - 1)


class Shrunk(NamedTuple):
    buffer: ir.Value
    cuts: list[Cut]

    @staticmethod
    def allocate(base: ir.Value, cuts: list[Cut]) -> Shrunk:
        return Shrunk(allocate(base.type.element_type, _items_left(base, cuts)), cuts)

    def distance(self, old: Index) -> Index:
        for cut in self.cuts:
            old = cut.applied(old)
        return old


def is_draft(base: ir.Value, kernels: list[Kernel]) -> bool:
    """Does the buffer hold only a draft until the last of the kernels to use it overwrites that?"""
    first, *later = [each for each in kernels if any(base == b for b, _ in each.accesses)]
    views = {k.view(each) for k in (first, *later) for each in k.accesses if each.base == base}
    if len(views) > 1 or not later or any(each.payload.base == base for each in first.loads):
        return False
    return any(store.access.base == base for store in later[-1].stores)


def with_final_stores(tile: Kernel, moved: Kernel, results: Collection[ir.Value]) -> Kernel:
    """The relocated kernel, but storing into these buffers where it did before."""
    pairs = zip(tile.stores, moved.stores, strict=True)
    stores = (
        Store(old.access, new.value) if old.access.base in results else new for old, new in pairs
    )
    return replace(moved, stores=tuple(stores))


def relocated(whole: Kernel, tile: Kernel, shrunk: Mapping[ir.Value, Shrunk]) -> Kernel:
    """The tile's kernel, with every tile at the start of each shrunk buffer."""
    starts = {new: old for old, new in zip(whole.accesses, tile.accesses, strict=True)}

    def move(access: Access) -> Access:
        if access.base not in shrunk:
            return access
        small, at = shrunk[access.base], starts[access].at
        strides = tuple(map(small.distance, at.strides))
        return Access(small.buffer, Affine(small.distance(at.offset), strides))

    return tile.moved(move)
