"""From the address that one kernel loads to the point at which another stored it."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Sequence

from ngjit.ir.index import at_most
from ngjit.ir.linear import Index, constant_part, linear, terms_of
from ngjit.ir.types import integer_type
from ngjit.ir.view import buffer_size, dense_strides
from ngjit.passes.analysis.dependence import reach, spans_of
from ngjit.passes.kernels.model.expr import (
    LOAD,
    POSITION,
    Access,
    Affine,
    Expr,
    binary,
    load,
    number,
    position,
    rewrite,
)
from ngjit.passes.kernels.model.kernel import Kernel


def locate(
    loaded: Affine, extents: Sequence[Index], stored: Affine, stored_extents: Sequence[Index]
) -> list[Affine] | None:
    """Each of the storing loops as a function of the loading ones, if every item was stored.

    The coordinates are guessed, and then proved to add up to the address and to be in range.
    """
    distance, strides = loaded.offset - stored.offset, stored.strides
    if min(strides, default=1) <= 0:
        return None
    for nearest in (False, True):
        start = _coordinates(constant_part(distance), strides, nearest)
        moves = [_step(constant_part(distance), each, strides, nearest) for each in loaded.strides]
        terms = {key: _coordinates(each, strides, True) for key, each in terms_of(distance).items()}
        axes = [
            Affine(
                linear({key: each[axis] for key, each in terms.items()}, start[axis]),
                tuple(move[axis] for move in moves),
            )
            for axis in range(len(strides))
        ]
        if stored.compose(axes, len(extents)) == loaded and all(
            _is_within(axis, extents, limit)
            for axis, limit in zip(axes, stored_extents, strict=True)
        ):
            return axes
    return None


def _coordinates(distance: int, strides: Sequence[int], nearest: bool) -> list[int]:
    coordinates = [0] * len(strides)
    for axis in sorted(range(len(strides)), key=lambda axis: -strides[axis]):
        coordinates[axis] = (distance + nearest * (strides[axis] // 2)) // strides[axis]
        distance -= coordinates[axis] * strides[axis]
    return coordinates


def _step(start: int, stride: int, strides: Sequence[int], nearest: bool) -> list[int]:
    if nearest:
        return _coordinates(stride, strides, True)
    before, after = (_coordinates(each, strides, False) for each in (start, start + stride))
    return [new - old for old, new in zip(before, after, strict=True)]


def _is_within(axis: Affine, extents: Sequence[Index], limit: Index) -> bool:
    low, high = reach(axis.offset, spans_of(axis.strides, extents))
    return at_most(0, low) and at_most(high, limit - 1)


def at_address(producer: Kernel, gather: Expr, rank: int) -> Expr | None:
    """What the producer's one store left where a gather looks, if it filled the buffer."""
    ((access, value),), word = producer.stores, integer_type(64)
    order = producer.memory_order(range(producer.rank))
    is_dense = access.at == Affine(0, dense_strides(producer.sizes, order))
    if (
        not is_dense
        or producer.extents != producer.sizes
        or producer.size() != buffer_size(access.base)
    ):
        return None
    address = binary("arith.addi", position(gather.payload.at), gather.operands[0])
    coordinates = [
        binary(
            "arith.remui", binary("arith.divui", address, number(stride, word)), number(size, word)
        )
        for stride, size in zip(access.at.strides, producer.sizes, strict=True)
    ]

    def moved(old: Expr) -> Expr:
        if old.name not in (LOAD, POSITION):
            return old
        at = old.payload.at if old.name == LOAD else old.payload
        terms = [binary("arith.muli", coordinates[a], number(at.strides[a], word)) for a in at.axes]
        start = Affine.fixed(at.offset, rank)
        terms += old.operands if old.name == LOAD else [position(start)]
        total = functools.reduce(
            functools.partial(binary, "arith.addi"), terms or [number(0, word)]
        )
        return load(Access(old.payload.base, start), total) if old.name == LOAD else total

    return rewrite([value], moved)[value]


def reshaped_like(kernel: Kernel, loaded: Affine, stored: Affine) -> Kernel:
    """The kernel with each axis split that runs through several of the storing kernel's."""
    for stride in sorted(stored.strides):
        for axis, (own, extent) in enumerate(zip(loaded.strides, kernel.extents, strict=True)):
            inner = stride // own if own > 0 and stride % own == 0 else 0
            if isinstance(extent, int) and 1 < inner < extent and extent % inner == 0:
                kernel = kernel.split(axis, extent // inner, inner)
                strides = loaded.strides
                loaded = Affine(loaded.offset, (*strides[:axis], stride, *strides[axis:]))
                break
    return kernel


def pieces(
    kernel: Kernel, loaded: Sequence[Affine], stored: Sequence[tuple[Affine, Sequence[Index]]]
) -> list[dict[int, tuple[Index, Index]]]:
    """The kernel's parallel axes, cut wherever a load crosses the edge of a stored region."""
    cuts: dict[int, set[int]] = {axis: set() for axis in kernel.parallel}
    for at in loaded:
        all_strides = (*at.strides, *(stride for each, _ in stored for stride in each.strides))
        frame = sorted({stride for stride in all_strides if stride > 0})
        for region, extents in stored:
            addresses = (at.offset, *reach(region.offset, spans_of(region.strides, extents)))
            known = [each for each in addresses if isinstance(each, int)]
            if len(known) < len(addresses):
                continue
            origin, first, last = (_coordinates(each, frame, False) for each in known)
            for axis in cuts:
                if at.strides[axis] > 0:
                    place = frame.index(at.strides[axis])
                    cuts[axis] |= {first[place] - origin[place], last[place] + 1 - origin[place]}
    ranges = []
    for axis, places in cuts.items():
        extent = kernel.extents[axis]
        if isinstance(extent, int):
            edges = sorted({0, extent} | {each for each in places if 0 < each < extent})
            ranges.append([(axis, (a, b - a)) for a, b in itertools.pairwise(edges)])
    return [dict(each) for each in itertools.product(*ranges)]
