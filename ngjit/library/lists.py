"""What lists and deques do in more than one step.

`rows` is a container's storage, under subscripts that are never negative and never checked.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

Test = Callable[..., Any]

MIN_CLOSED_GAP = 64  # so that a short queue does not move at every turn
INSERTED_RUN = 8  # up to this many items, insertion beats merging


def _unnamed(items: Any) -> Any:
    """A loop over an iterator that has a name is unrolled, in case the rest is read later."""
    return items


def for_each(items: Any, use: Callable[[Any], Any]) -> None:
    for item in _unnamed(items):
        use(item)


def for_each_by_position(items: Any, use: Callable[[Any], Any]) -> None:
    """Only the items that are there at the start."""
    for position in range(len(items)):
        use(items[position])


def fold(items: Any, step: Callable[[Any, Any], Any], value: Any) -> Any:
    for item in items:
        value = step(value, item)
    return value


def any_of(items: Any) -> bool:
    return any(item for item in items)


def all_of(items: Any) -> bool:
    return all(item for item in items)


def best(items: Any, key: Any, beats: Test, of_nothing: Callable[[], Any]) -> Any:
    """The earliest item that no other beats."""
    if len(items) == 0:
        return of_nothing()
    found = items[0]
    found_key = found if key is None else key(found)
    for position in range(1, len(items)):
        item = items[position]
        item_key = item if key is None else key(item)
        if beats(item_key, found_key):
            found, found_key = item, item_key
    return found


def find(items: Any, start: int, stop: int, matches: Test) -> int:
    for position in range(start, stop):
        if matches(items[position]):
            return position
    return -1


def count(items: Any, matches: Test) -> int:
    total = 0
    for item in items:
        total += matches(item)
    return total


def compare_tuples(left: Any, right: Any, related: Test, equal: Test) -> Any:
    """The first items that differ decide, and failing those the lengths."""
    if not left or not right:
        return related(len(left), len(right))
    if equal(left[0], right[0]):
        return compare_tuples(left[1:], right[1:], related, equal)
    return related(left[0], right[0])


def compare_lists(left: Any, right: Any, related: Test, equal: Test) -> Any:
    for position in range(min(len(left), len(right))):
        if not equal(left[position], right[position]):
            return related(left[position], right[position])
    return related(len(left), len(right))


def move_down(rows: Any, target: int, distance: int, count: int) -> None:
    for position in range(target, target + count):
        rows[position] = rows[position + distance]


def move_up(rows: Any, source: int, distance: int, count: int) -> None:
    for position in range(source + count - 1, source - 1, -1):
        rows[position + distance] = rows[position]


def close_gap(rows: Any, start: int, length: int) -> int:
    """Where the items start, once they have moved to the front if that has become worth it."""
    if start > length + MIN_CLOSED_GAP:
        move_down(rows, 0, start, length)
        start = 0
    return start


def reverse(rows: Any, length: int) -> None:
    for low in range(length // 2):
        high = length - 1 - low
        rows[low], rows[high] = rows[high], rows[low]


def delete_slice(rows: Any, length: int, start: int, count: int, step: int) -> None:
    if step < 0:
        start, step = start + (count - 1) * step, -step
    gone = 0
    for position in range(start if count else length, length):
        if gone < count and position == start + gone * step:
            gone += 1
        else:
            rows[position - gone] = rows[position]


def assign_slice(items: list[Any], start: int, count: int, step: int, new: list[Any]) -> None:
    if step == 1:
        new.extend(items[start + count :])
        del items[start:]
        items.extend(new)
    elif len(new) != count:
        raise ValueError(
            f"attempt to assign sequence of size {len(new)} to extended slice of size {count}"
        )
    else:
        for at in range(count):
            items[start + at * step] = new[at]


def sort(rows: Any, length: int, is_less: Test, is_reversed: bool) -> None:
    """A stable merge sort, which needs as many rows again after the items."""
    if is_reversed:
        reverse(rows, length)
    for position in range(length):
        item, hole = rows[position], position
        while hole % INSERTED_RUN and is_less(item, rows[hole - 1]):
            rows[hole] = rows[hole - 1]
            hole -= 1
        rows[hole] = item
    source, run = 0, INSERTED_RUN
    while run < length:
        start = 0
        while start < length:
            middle, stop = min(start + run, length), min(start + 2 * run, length)
            target = length - source + start
            _merge(rows, source + start, source + middle, source + stop, target, is_less)
            start = stop
        source, run = length - source, 2 * run
    move_down(rows, 0, source, source)
    if is_reversed:
        reverse(rows, length)


def _merge(rows: Any, left: int, middle: int, stop: int, target: int, is_less: Test) -> None:
    right = middle
    while left < middle and right < stop:
        takes_right = is_less(rows[right], rows[left])
        rows[target] = rows[right if takes_right else left]
        left, right, target = left + 1 - takes_right, right + takes_right, target + 1
    rest = left if left < middle else right
    move_down(rows, target, rest - target, middle - left + stop - right)


def pair_with_keys(items: Any, key: Callable[[Any], Any], pairs: list[Any]) -> None:
    for item in items:
        pairs.append((key(item), item))


def drop_keys(pairs: list[Any], items: list[Any]) -> None:
    for position in range(len(pairs)):
        items[position] = pairs[position][1]


def first_sorted(count: int, items: Any, key: Any, is_reversed: bool) -> list[Any]:
    return sorted(items, key=key, reverse=is_reversed)[: max(count, 0)]


def first_items(items: Any, count: int) -> list[Any]:
    """Those that `np.fromiter` takes."""
    taken = []
    if count:
        for item in items:
            taken.append(item)
            if len(taken) == count:
                break
    if len(taken) < count:
        raise ValueError(
            f"iterator too short: Expected {count} but iterator had only {len(taken)} items."
        )
    return taken


def limit_or_none(limit: int) -> int | None:
    return None if limit < 0 else limit


def keep_within(items: Any, limit: int, drop: Callable[[], Any]) -> None:
    if 0 <= limit < len(items):
        drop()


def require_room(items: Any, limit: int) -> None:
    if len(items) == limit:
        raise IndexError("deque already at its maximum size")


def rotate(items: Any, steps: int) -> None:
    """It goes whichever way round is shorter."""
    length = len(items)
    steps = steps % length if length else 0
    if 2 * steps <= length:
        for _ in range(steps):
            items.appendleft(items.pop())
    else:
        for _ in range(length - steps):
            items.append(items.popleft())
