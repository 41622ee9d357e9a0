"""Moving items between the lanes of vectors."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from mlir import ir

from ngjit.ir.index import index_val
from ngjit.ir.linear import Index
from ngjit.ir.operations import emit
from ngjit.ir.scalar import Val, splat
from ngjit.ir.types import element_type, integer_type, lanes_of, with_lanes

ANY_LANE = -1


def shuffle(left: ir.Value, right: ir.Value, picks: Sequence[int]) -> ir.Value:
    """Lanes of `left`, numbered first, and of `right`."""
    type_ = with_lanes(element_type(left.type), len(picks))
    return emit("vector.shuffle", [left, right], [type_], mask=picks).result


def lane(vector: ir.Value, position: int) -> ir.Value:
    types = [element_type(vector.type)]
    return emit("vector.extract", [vector], types, static_position=[position]).result


def items_of(vector: ir.Value) -> list[ir.Value]:
    types = [element_type(vector.type)] * lanes_of(vector.type)
    return list(emit("vector.to_elements", [vector], types).results)


def vector_of(items: Sequence[ir.Value]) -> ir.Value:
    return emit("vector.from_elements", items, [with_lanes(items[0].type, len(items))]).result


def scaled_ramp(width: int, stride: Index) -> Val:
    """`ramp`, in 64 bits, with a stride that may be known only at run time."""
    if isinstance(stride, int):
        return Val(ramp(width, stride))
    return Val(ramp(width)) * Val(splat(index_val(stride).value, width))


def ramp(width: int, stride: int = 1, bits: int = 64) -> ir.Value:
    """The constant `0, stride, 2 * stride, ...`."""
    type_ = with_lanes(integer_type(bits), width)
    items = ir.DenseElementsAttr.get(np.arange(width, dtype=f"i{bits // 8}") * stride, type=type_)
    return emit("arith.constant", [], [type_], value=items).result


def flags(truths: Sequence[bool]) -> ir.Value:
    """A constant mask."""
    type_ = with_lanes(integer_type(1), len(truths))
    items = ir.DenseElementsAttr.get(list(map(ir.BoolAttr.get, truths)), type=type_)
    return emit("arith.constant", [], [type_], value=items).result


def picked(sources: Sequence[ir.Value], picks: Sequence[tuple[int, int]]) -> ir.Value:
    """For each (source, lane), that lane. There are as many picks as each source has lanes."""
    width, used = len(picks), list(dict.fromkeys(source for source, _ in picks))
    result = sources[used[0]]
    places = [at if source == used[0] else ANY_LANE for source, at in picks]
    for new in used[1:] or used:
        places = [
            width + at if source == new else old
            for old, (source, at) in zip(places, picks, strict=True)
        ]
        result = shuffle(result, sources[new], places)
        places = [ANY_LANE if old == ANY_LANE else at for at, old in enumerate(places)]
    return result


def concatenated(parts: Sequence[ir.Value]) -> ir.Value:
    """A power of two of equal vectors, end to end."""
    if len(parts) == 1:
        return parts[0]
    left, right = concatenated(parts[: len(parts) // 2]), concatenated(parts[len(parts) // 2 :])
    return shuffle(left, right, range(2 * lanes_of(left.type)))


def transposed(rows: Sequence[ir.Value]) -> list[ir.Value]:
    """Transpose each square of n rows by n lanes, by swapping ever smaller corners."""
    rows, width = list(rows), lanes_of(rows[0].type)
    side = len(rows) // 2
    while side:
        upper = [width + at - side if at & side else at for at in range(width)]
        lower = [width + at if at & side else at + side for at in range(width)]
        for row in (row for row in range(len(rows)) if not row & side):
            pair = rows[row], rows[row + side]
            rows[row], rows[row + side] = shuffle(*pair, upper), shuffle(*pair, lower)
        side //= 2
    return rows
