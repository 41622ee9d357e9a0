"""A dict, as CPython lays it out: entries in the order of insertion, and slots that point to them.

`table` is its storage. A removed entry stays until the next rebuild, with a hash that no key has.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ngjit.library.probing import MIN_SLOTS, REMOVED, next_probe

NO_ENTRY = -1


def find(table: Any, key: Any) -> int:
    """The position of the key's entry, or `NO_ENTRY`."""
    if table.is_never_filled or table.length == 0:
        return NO_ENTRY
    slots, hashes, mask = table.slots, table.hashes, table.mask
    slot, perturb = key.hash & mask, key.hash
    position: int = slots[slot]
    while position != NO_ENTRY and not (hashes[position] == key.hash and key.is_at(position)):
        slot, perturb = next_probe(slot, perturb, mask)
        position = slots[slot]
    return position


def _link(table: Any, position: int, hash_: int) -> None:
    slots, hashes, mask = table.slots, table.hashes, table.mask
    slot, perturb = hash_ & mask, hash_
    while slots[slot] != NO_ENTRY and hashes[slots[slot]] != REMOVED:
        slot, perturb = next_probe(slot, perturb, mask)
    slots[slot] = position


def _rebuild(table: Any) -> None:
    """Drop the removed entries, and make room for as many more as are left."""
    size = MIN_SLOTS
    while size < 3 * table.length:
        size *= 2
    table.reserve(2 * size // 3, size)
    slots, rows, kept = table.slots, table.rows, 0
    for slot in range(size):
        slots[slot] = NO_ENTRY
    table.mask = size - 1
    for position in range(table.used):
        hash_ = table.hashes[position]
        if hash_ != REMOVED:
            rows[kept] = rows[position]
            _link(table, kept, hash_)
            kept += 1
    table.used, table.room = kept, 2 * size // 3 - kept


def claim_entry(table: Any, hash_: int) -> int:
    """The position for the entry of a key that is not there."""
    if table.room == 0:
        _rebuild(table)
    position: int = table.used
    _link(table, position, hash_)
    table.used, table.room, table.length = position + 1, table.room - 1, table.length + 1
    return position


def append(table: Any, hash_: int, row: Any) -> None:
    position = claim_entry(table, hash_)  # which may move the rows
    table.rows[position] = row


def get(table: Any, key: Any, missing: Callable[[], Any]) -> Any:
    position = find(table, key)
    return missing() if position == NO_ENTRY else table.entry(position)[1]


def store(table: Any, key: Any, row: Any, replace_value: Callable[[int], None]) -> None:
    """An entry that is there keeps its place and its key, which may have another type."""
    position = find(table, key)
    if position == NO_ENTRY:
        append(table, key.hash, row)
    else:
        replace_value(position)


def take(table: Any, position: int) -> Any:
    entry = table.entry(position)
    table.hashes[position] = REMOVED
    table.length, table.removals = table.length - 1, table.removals + 1
    return entry


def pop(table: Any, key: Any, missing: Callable[[], Any]) -> Any:
    position = find(table, key)
    return missing() if position == NO_ENTRY else take(table, position)[1]


def pop_item(table: Any, is_last: bool, message: str) -> Any:
    if table.is_never_filled or table.length == 0:
        raise KeyError(message)
    position = table.used - 1 if is_last else 0
    while table.hashes[position] == REMOVED:
        position += -1 if is_last else 1
    if is_last:
        table.used = position
    return take(table, position)


def move_to_end(table: Any, key: Any) -> None:
    position = find(table, key)
    if position == NO_ENTRY:
        raise KeyError(key.value)
    row = table.rows[position]
    take(table, position)
    append(table, key.hash, row)


def absent(key: Any) -> None:
    raise KeyError(key.value)


def for_each_pair(pairs: Any, use: Callable[[Any, Any], None]) -> None:
    for key, value in pairs:
        use(key, value)


def set_all(target: Any, keys: Any, value: Any) -> None:
    for key in keys:
        target[key] = value


def are_equal(left: Any, right: Any, equal: Callable[[Any, Any], Any]) -> bool:
    if len(left) != len(right):
        return False
    return all(key in right and equal(value, right[key]) for key, value in left.items())


def count_items(counter: Any, items: Any, step: int) -> None:
    for item in items:
        counter[item] += step


def add_counts(counter: Any, counts: Any, combine: Callable[[Any, Any], Any]) -> None:
    for item, count in counts.items():
        counter[item] = combine(counter[item], count)


def combine_counts(result: Any, left: Any, right: Any, combine: Callable[[Any, Any], Any]) -> None:
    """A counter's `+`, `-`, `|` and `&`, which keep only what is positive."""
    for item, count in left.items():
        if (new := combine(count, right[item])) > 0:
            result[item] = new
    for item, count in right.items():
        if item not in left and (new := combine(0, count)) > 0:
            result[item] = new


def most_common(counter: Any, count: int | None) -> list[Any]:
    ranked = sorted(counter.items(), key=lambda entry: entry[1], reverse=True)
    return ranked if count is None else ranked[: max(count, 0)]


def elements(counter: Any) -> Any:
    for item, count in counter.items():
        for _ in range(count):
            yield item


def value_or(position: int, value_at: Callable[[int], Any], missing: Callable[[], Any]) -> Any:
    return missing() if position < 0 else value_at(position)


def memoised(function: Callable[..., Any]) -> Callable[..., Any]:
    """`functools.cache`, in which a lone int is its own key."""
    table: dict[Any, Any] = {}

    def cached(*args: Any, **kwargs: Any) -> Any:
        is_bare = len(args) == 1 and not kwargs and type(args[0]) is int
        key = args[0] if is_bare else (args, *kwargs.items())
        if key in table:
            return table[key]
        table[key] = value = function(*args, **kwargs)
        return value

    cached.cache_clear = table.clear  # type: ignore[attr-defined]
    return cached
