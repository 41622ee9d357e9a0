"""Give a temporary that lives and dies within each tile room for one tile only."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from mlir import ir

from ngjit.ir.index import at_most, upper_bound
from ngjit.ir.view import MAX_RESERVED_ITEMS, allocate, item_count
from ngjit.passes.analysis.dependence import reach, spans_of
from ngjit.passes.kernels.model.expr import Access, Affine
from ngjit.passes.kernels.model.kernel import Kernel
from ngjit.passes.kernels.tiling.bands import SharedAxis


class Cut(NamedTuple):
    """An axis of a buffer, `stride` apart and `whole` long, of which `size` are kept."""

    stride: int
    whole: int
    size: int

    def applied(self, distance: int) -> int:
        """What a distance in the buffer becomes."""
        rows, within = divmod(abs(distance), self.stride * self.whole)
        return (rows * self.stride * self.size + within) * (1 if distance >= 0 else -1)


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
        cut = Cut(at.strides[axis[first]], upper_bound(first.extents[axis[first]]), size)
        if cut.stride <= 0 or not all(_is_axis(cut, k, each, axis[k]) for k, each in uses):
            return None
        cuts.append(cut)
    cuts.sort(reverse=True)
    return cuts if _items_left(base, cuts) <= MAX_RESERVED_ITEMS else None


def _items_left(base: ir.Value, cuts: list[Cut]) -> int:
    size = upper_bound(item_count(base) or 0)
    for cut in cuts:
        size = -(-size // (cut.stride * cut.whole)) * cut.stride * cut.size
    return size


def _is_axis(cut: Cut, kernel: Kernel, at: Affine, axis: int) -> bool:
    """Does every other axis either stay within one stride, or step over the whole of this one?"""
    length = cut.stride * cut.whole
    if at.strides[axis] != cut.stride or not isinstance(at.offset, int):
        return False
    inner = [
        0 if each == axis or stride % length == 0 else stride
        for each, stride in enumerate(at.strides)
    ]
    low, high = reach(at.offset % length, spans_of(inner, kernel.extents))
    return at_most(0, low) and at_most(high, cut.stride - 1)


class Shrunk(NamedTuple):
    buffer: ir.Value
    cuts: list[Cut]

    @staticmethod
    def allocate(base: ir.Value, cuts: list[Cut]) -> Shrunk:
        return Shrunk(allocate(base.type.element_type, _items_left(base, cuts)), cuts)

    def distance(self, old: int) -> int:
        for cut in self.cuts:
            old = cut.applied(old)
        return old


def relocated(whole: Kernel, tile: Kernel, shrunk: Mapping[ir.Value, Shrunk]) -> Kernel:
    """The tile's kernel, with every tile at the start of each shrunk buffer."""
    starts = {new: old for old, new in zip(whole.accesses, tile.accesses, strict=True)}

    def move(access: Access) -> Access:
        if access.base not in shrunk:
            return access
        small, at = shrunk[access.base], starts[access].at
        assert isinstance(at.offset, int)
        strides = tuple(map(small.distance, at.strides))
        return Access(small.buffer, Affine(small.distance(at.offset), strides))

    return tile.moved(move)
