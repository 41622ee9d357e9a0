"""From the address that one kernel loads to the point at which another stored it."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Sequence

from ngjit.ir.index import at_most, lower_bound
from ngjit.ir.linear import Index, is_size
from ngjit.ir.strides import divided, usual_distance, usual_value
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
    invariant,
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
    if min(map(usual_value, strides), default=1) <= 0:
        return None
    for nearest in (False, True):
        start = _coordinates(distance, strides, nearest)
        moves = [_step(distance, each, strides, nearest) for each in loaded.strides]
        axes = [
            Affine(start[axis], tuple(move[axis] for move in moves)) for axis in range(len(strides))
        ]
        if stored.compose(axes, len(extents)) == loaded and all(
            _is_within(axis, extents, limit)
            for axis, limit in zip(axes, stored_extents, strict=True)
        ):
            return axes
    return None


def _coordinates(distance: Index, strides: Sequence[Index], nearest: bool) -> list[Index]:
    coordinates: list[Index] = [0] * len(strides)
    for axis in sorted(range(len(strides)), key=lambda axis: -usual_distance(strides[axis])):
        coordinates[axis], distance = divided(distance, strides[axis], nearest)
    return coordinates


def _step(start: Index, stride: Index, strides: Sequence[Index], nearest: bool) -> list[Index]:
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
            "arith.remui",
            binary("arith.divui", address, invariant(stride, rank)),
            number(size, word),
        )
        for stride, size in zip(access.at.strides, producer.sizes, strict=True)
    ]

    def moved(old: Expr) -> Expr:
        if old.name not in (LOAD, POSITION):
            return old
        at = old.payload.at if old.name == LOAD else old.payload
        terms = [
            binary("arith.muli", coordinates[a], invariant(at.strides[a], rank)) for a in at.axes
        ]
        start = Affine.fixed(at.offset, rank)
        terms += old.operands if old.name == LOAD else [position(start)]
        total = functools.reduce(
            functools.partial(binary, "arith.addi"), terms or [number(0, word)]
        )
        return load(Access(old.payload.base, start), total) if old.name == LOAD else total

    return rewrite([value], moved)[value]


def reshaped_like(kernel: Kernel, loaded: Affine, stored: Affine) -> Kernel:
    """The kernel with each axis split that runs through several of the storing kernel's."""
    for stride in sorted(stored.strides, key=usual_value):
        for axis, (own, extent) in enumerate(zip(loaded.strides, kernel.extents, strict=True)):
            inner = _exact_quotient(stride, own)
            outer = _exact_quotient(extent, inner)
            if usual_value(inner) > 1 and usual_value(outer) > 1:
                kernel = kernel.split(axis, outer, inner)
                strides = loaded.strides
                loaded = Affine(loaded.offset, (*strides[:axis], stride, *strides[axis:]))
                break
    return kernel


def _exact_quotient(dividend: Index, divisor: Index) -> Index:
    """0 unless it is a size that is never negative."""
    if usual_value(divisor) <= 0 or not is_size(dividend):
        return 0
    quotient, rest = divided(dividend, divisor)
    return quotient if rest == 0 and lower_bound(quotient) >= 0 else 0


def pieces(
    kernel: Kernel, loaded: Sequence[Affine], stored: Sequence[tuple[Affine, Sequence[Index]]]
) -> list[dict[int, tuple[Index, Index]]]:
    """The kernel's parallel axes, cut wherever a load crosses the edge of a stored region."""
    cuts: dict[int, list[Index]] = {axis: [] for axis in kernel.parallel}
    for at in loaded:
        all_strides = (*at.strides, *(stride for each, _ in stored for stride in each.strides))
        frame = [stride for stride in dict.fromkeys(all_strides) if usual_value(stride) > 0]
        for region, extents in stored:
            addresses = (at.offset, *reach(region.offset, spans_of(region.strides, extents)))
            if not all(map(is_size, addresses)):
                continue
            origin, first, last = (_coordinates(each, frame, False) for each in addresses)
            for axis in cuts:
                if at.strides[axis] in frame:
                    place = frame.index(at.strides[axis])
                    cuts[axis] += [first[place] - origin[place], last[place] + 1 - origin[place]]
    ranges = [
        [(axis, (a, b - a)) for a, b in itertools.pairwise(_edges(places, kernel.extents[axis]))]
        for axis, places in cuts.items()
        if is_size(kernel.extents[axis])
    ]
    return [dict(each) for each in itertools.product(*ranges)]


def _edges(places: Sequence[Index], extent: Index) -> list[Index]:
    """The ends of an axis, and those places between them whose order holds at every size."""
    edges: list[Index] = [0]
    for place in sorted(places, key=usual_value):
        if (
            place not in (edges[-1], extent)
            and at_most(edges[-1], place)
            and at_most(place, extent)
        ):
            edges.append(place)
    return [*edges, extent]
