"""Merge sort, quickselect and the runs of a sorted row. No inner loop branches on the data.

Positions are NumPy integers, whose arithmetic needs no check for overflow.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from ngjit.library.intrinsics import select

Row: TypeAlias = Any  # only `[position]` is used

# Knuth's linear congruential generator, which picks the candidates for a pivot.
_MULTIPLIER, _INCREMENT = np.uint64(6364136223846793005), np.uint64(1442695040888963407)


def sorts_before(left: Any, right: Any) -> Any:
    """`<`, with NaN after every number."""
    return (left < right) | (np.isnan(right) & ~np.isnan(left))


def merge_sort(items: Row, spare: Row, n: int, key: Callable[[Any], Any]) -> None:
    """A stable sort, from the bottom up. `spare` is as long as `items`."""
    width = np.int64(1)
    while width < n:
        start = np.int64(0)
        while start < n:
            middle, stop = np.minimum(start + width, n), np.minimum(start + 2 * width, n)
            left, right = start, middle
            for at in range(start, stop):
                first, second = items[np.minimum(left, n - 1)], items[np.minimum(right, n - 1)]
                is_less = (right < stop) & sorts_before(key(second), key(first))
                takes_second = (left == middle) | is_less
                spare[at] = select(takes_second, second, first)
                left, right = left + ~takes_second, right + takes_second
            start = stop
        for at in range(n):
            items[at] = spare[at]
        width = 2 * width


def narrow_down(items: Row, n: int, rank: Any, length: int) -> tuple[Any, Any, Any]:
    """Quickselect, until the item of this rank is among at most `length`. There must be no NaN.

    Gives where those start and stop, and the least of the items after them, if there are any.
    """
    start, stop, following = np.int64(0), np.int64(n), items[0]
    state, pivot, takes_equal = _INCREMENT, items[0], np.False_
    while stop - start > length:
        state = np.add(np.multiply(state, _MULTIPLIER), _INCREMENT)
        pivot = select(takes_equal, pivot, _median_of_three(items, start, stop, state))
        split = start  # Lomuto's partition
        for at in range(start, stop):
            item = items[at]
            items[at] = items[split]
            items[split] = item
            split = split + ((item < pivot) | (takes_equal & (item == pivot)))
        # Where all before the split equal the pivot, it is the item that follows any but the last.
        end = select(takes_equal, rank + 1, split)
        is_before = rank + takes_equal < split
        stop, following = select(is_before, end, stop), select(is_before, pivot, following)
        # If nothing is less than the pivot, it may be there many times: the next turn takes those.
        moved = select(is_before & ~takes_equal, start, np.minimum(split, rank))
        start, takes_equal = moved, split == start
    return start, stop, following


def _median_of_three(items: Row, start: Any, stop: Any, state: Any) -> Any:
    step = (stop - start) >> 2
    at = start + np.int64(state >> 16) % (step + 1)
    a, b, c = items[at], items[at + step], items[at + 2 * step]
    return np.maximum(np.minimum(a, b), np.minimum(np.maximum(a, b), c))


def collapse_runs(items: Row, n: int, equal_nan: bool, note: Callable[..., None]) -> Any:
    """Keep the first of each run of equal items, at the front, and give how many runs there are.

    Calls `note(position, runs before it, whether it starts one)` for each item.
    """
    count, previous = np.int64(0), items[0]
    for at in range(n):
        item = items[at]
        differs = (item != previous) & ~np.isnan(previous) if equal_nan else item != previous
        is_new = differs | (at == 0)
        items[count] = previous = item  # unless it is new, the next one overwrites it
        note(at, count, is_new)
        count = count + is_new
    return count
