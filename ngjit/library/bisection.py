"""Binary search, which looks at the items that `bisect` looks at, even if they are out of order."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

IsLess = Callable[[Any, Any], Any]


def _first_past(items: Any, low: int, high: int | None, key: Any, is_past: Any) -> int:
    if low < 0:
        raise ValueError("lo must be non-negative")
    low, high = int(low), len(items) if high is None or high == -1 else int(high)
    while low < high:
        middle = (low + high) >> 1
        item = items[middle]
        if is_past(item if key is None else key(item)):
            high = middle
        else:
            low = middle + 1
    return low


def leftmost(items: Any, x: Any, low: int, high: int | None, key: Any, is_less: IsLess) -> int:
    return _first_past(items, low, high, key, lambda item: not is_less(item, x))


def rightmost(items: Any, x: Any, low: int, high: int | None, key: Any, is_less: IsLess) -> int:
    return _first_past(items, low, high, key, lambda item: is_less(x, item))
