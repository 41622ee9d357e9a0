"""`np.pad`: the array is copied into the middle, and each border is filled from the original."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ngjit.frontend.recording.registry import rule
from ngjit.frontend.values.array import TracedArray
from ngjit.frontend.values.operands import as_array, contains_traced
from ngjit.frontend.values.primitives import assign, generate
from ngjit.frontend.values.scalar import as_index
from ngjit.frontend.values.storage import new_array
from ngjit.ir.casts import Number
from ngjit.ir.index import greatest, least
from ngjit.ir.linear import Index
from ngjit.rules.common.coercion import store
from ngjit.rules.common.layout import (
    means_fortran,
    non_negative,
    plain_order,
    remainder,
    settled_extent,
)
from ngjit.rules.common.reducing import require_items
from ngjit.rules.common.small_constants import if_known
from ngjit.rules.common.subscripts import narrowed
from ngjit.rules.host.calls import call_on_host
from ngjit.rules.shape.views import broadcast_to
from ngjit.trees import map_leaves


def _mirrored(position: Index, length: Index, repeats_edge: int) -> Index:
    period = 2 * (length - 1 + repeats_edge)
    within = remainder(position, period)
    return greatest(least(within, period - repeats_edge - within), 0)


# From a position that may lie outside an axis, and its length, to the position that is copied.
_ORIGINS: dict[str, Callable[[Index, Index], Index]] = {
    "edge": lambda position, length: least(greatest(position, 0), length - 1),
    "wrap": remainder,
    "reflect": lambda position, length: _mirrored(position, length, 0),
    "symmetric": lambda position, length: _mirrored(position, length, 1),
}


@rule(np.pad)
def pad(array: Any, pad_width: Any, mode: Any = "constant", **options: Any) -> Any:
    source = as_array(array)
    if mode not in ("constant", "empty", *_ORIGINS) or options.get("reflect_type") == "odd":
        return call_on_host(np.pad, source, pad_width, mode, **options)
    np.pad([0], 0, mode, **dict.fromkeys(options, 0))  # for NumPy's error on a keyword
    widths = _widths(pad_width, source.ndim)
    shape = [sum(pair) + extent for pair, extent in zip(widths, source.extents, strict=True)]
    order = plain_order("F" if means_fortran(source, "A") else "C", source.ndim)
    inner = result = new_array(shape, source.dtype, order)
    if mode in _ORIGINS:
        padded = [
            extent for extent, pair in zip(source.extents, widths, strict=True) if pair != (0, 0)
        ]
        require_items(padded, "can't extend an empty axis using modes other than 'constant'")
    constants = _pairs(options.get("constant_values", 0), source.ndim)
    # Peel the borders off, the last axis first: where constants meet in a corner, it wins.
    corner: list[Index] = [-before for before, _ in widths]
    for axis in reversed(range(source.ndim)):
        (before, after), length = widths[axis], source.extents[axis]
        for side, (start, width) in enumerate([(0, before), (before + length, after)]):
            border = narrowed(inner, axis, start, width)
            corner[axis] = start - before
            if width != 0 and mode == "constant":
                store(border, constants[axis, side])
            elif width != 0 and mode in _ORIGINS:
                assign(border, _continued(source, _ORIGINS[mode], corner, border.extents))
        inner, corner[axis] = narrowed(inner, axis, before, length), 0
    assign(inner, source)
    return result


def _widths(pad_width: Any, ndim: int) -> list[Any]:
    """The number of items before and after each axis."""
    if isinstance(pad_width, dict):
        by_axis = [(0, 0)] * ndim
        for axis, width in pad_width.items():
            (by_axis[axis],) = _widths(width, 1)
        return by_axis
    listed = if_known(pad_width).tolist() if isinstance(pad_width, np.ndarray) else pad_width
    message = "index can't contain negative values"
    widths = map_leaves(lambda n: non_negative(settled_extent(as_index(n)), message), listed)
    return list(map(tuple, np.broadcast_to(np.array(widths, object), (ndim, 2))))


def _pairs(given: Any, ndim: int) -> Any:
    """A value before and a value after each axis."""
    return (broadcast_to if contains_traced(given) else np.broadcast_to)(given, (ndim, 2))


def _continued(
    source: TracedArray,
    origin: Callable[[Index, Index], Index],
    corner: Sequence[Index],
    shape: Sequence[Index],
) -> TracedArray:
    """The block of this shape that starts at `corner`, if the source went on for ever."""

    def item(at: Sequence[Index]) -> Number:
        axes = zip(at, corner, source.extents, strict=True)
        return source.read([origin(position + start, length) for position, start, length in axes])

    return generate(item, shape, source.item_dtype)
