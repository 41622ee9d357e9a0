"""A binary heap, which makes the comparisons that `heapq` makes and so breaks ties as it does."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

IsLess = Callable[[Any, Any], Any]


def rise(heap: Any, top: int, hole: int, item: Any, is_less: IsLess) -> None:
    """Put the item in the hole, or as far above it as it belongs, up to `top`."""
    while hole > top and is_less(item, heap[(hole - 1) >> 1]):
        parent = (hole - 1) >> 1
        heap[hole] = heap[parent]
        hole = parent
    heap[hole] = item


def sink(heap: Any, length: int, top: int, item: Any, is_less: IsLess) -> None:
    """Put the item in place of the one at `top`.

    It probably belongs near the bottom, so the hole goes all the way down and the item then rises.
    """
    hole = top
    while hole < (length - 1) >> 1:  # it has two children
        child = 2 * hole + 2
        child -= is_less(heap[child - 1], heap[child])
        heap[hole] = heap[child]
        hole = child
    if hole < length >> 1:
        heap[hole] = heap[length - 1]
        hole = length - 1
    rise(heap, top, hole, item, is_less)


def take_least(heap: Any, length: int, item: Any, is_less: IsLess) -> Any:
    """The first item, whose place `item` takes. If the length is 0, they are one and the same."""
    least = heap[0]
    sink(heap, length, 0, item, is_less)
    return least


def push_and_pop(heap: Any, length: int, item: Any, is_less: IsLess) -> Any:
    if length and is_less(heap[0], item):
        return take_least(heap, length, item, is_less)
    return item


def heapify(heap: Any, length: int, is_less: IsLess) -> None:
    for top in range(length // 2 - 1, -1, -1):
        sink(heap, length, top, heap[top], is_less)
