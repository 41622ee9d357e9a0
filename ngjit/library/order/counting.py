"""Membership in a set, and the bins of a histogram."""

from __future__ import annotations

from typing import Any

import numpy as np

from ngjit.library.intrinsics import select

# Up to this many items on either side, comparing all pairs in vectors beats sorting.
FEW_ITEMS = 16
# A table of flags may have this many entries for each item, as in NumPy.
_TABLE_ENTRIES = 6


def mark_members(items: Any, pool: Any, found: Any) -> None:
    """Set `found` where the items are in the pool. These two are vectors of one dtype."""
    if len(items) <= FEW_ITEMS or len(pool) <= FEW_ITEMS:
        found[...] = (items[:, None] == pool).any(axis=1)
        return
    if pool.dtype.kind in "iu":
        least = pool.min()
        span = np.uint64(np.subtract(pool.max(), least))
        if span < _TABLE_ENTRIES * (len(items) + len(pool)):
            table = np.zeros(int(span) + 2, np.bool)
            table[pool - least] = True
            found[...] = table[np.minimum((items - least).astype(np.uint64), span + 1)]
            return
    ordered = np.sort(pool)
    found[...] = ordered[np.minimum(np.searchsorted(ordered, items), len(pool) - 1)] == items


def even_bins(items: Any, ends: tuple[Any, Any], count: Any, step: Any, dtype: Any) -> Any:
    """Each item's bin among `count` of equal width, or else `count`, as a float like `step`.

    An edge is worked out again as `np.linspace` does it, which is faster than looking it up.
    """
    real, x = step.dtype.type, items.astype(dtype)
    start, outside = real(ends[0]), real(count)
    at = np.floor((x - start) / step).astype(real)
    at = np.where(at < outside - 1, at, outside - 1)
    low, high = ((each * step + start).astype(dtype) for each in (at, at + 1))
    # Rounding may have put the guess on the wrong side of an edge.
    at = np.where(x < low, at - 1, np.where((x >= high) & (at < outside - 1), at + 1, at))
    return np.where((items >= ends[0]) & (items <= ends[1]), np.where(at > 0, at, 0), outside)


def cell_of(item: Any, start: Any, scale: Any, last: Any) -> Any:
    """Its place on an even grid, from 0 to `last`. A greater item never has an earlier one."""
    place = (item - start) * scale
    return select(place > 0, select(place < last, place, last), 0).astype(np.int64)
