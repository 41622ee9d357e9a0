"""Membership in a set, and the bins of a histogram."""

from __future__ import annotations

from typing import Any

import numpy as np

from ngjit.library.intrinsics import select
from ngjit.library.order.sorting import Row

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


def even_bin(item: Any, edges: Row, first: Any, last: Any, count: Any) -> Any:
    """The bin among `count` of equal width from `first` to `last`, or `count` if there is none."""
    is_inside, x = (item >= first) & (item <= last), item.astype(edges.dtype)
    start = edges[0]
    guess = select(is_inside, (x - start) / (edges[count] - start) * count, 0)
    at = np.maximum(np.minimum(guess.astype(np.int64), count - 1), 0)
    # Rounding may have put the guess on the wrong side of an edge.
    at = at - ((x < edges[at]) & (at > 0)) + ((x >= edges[at + 1]) & (at < count - 1))
    return select(is_inside, at, count)
