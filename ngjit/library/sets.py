"""A set, with the hashes, probes and sizes of CPython's, and so with its order.

`table` is its storage. `used` counts the slots that hold a key or have held one.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ngjit.library.probing import MIN_SLOTS, REMOVED, UNUSED, is_live, next_probe

LINEAR_PROBES = 9
LARGE = 50_000  # from this size on, a table doubles rather than quadruples


def _next_slot(slot: int, first: int, perturb: int, mask: int) -> tuple[int, int, int]:
    """Each probe is followed by a run of its neighbours, if the table has room for that."""
    if slot < first + LINEAR_PROBES <= mask:
        return slot + 1, first, perturb
    first, perturb = next_probe(first, perturb, mask)
    return first, first, perturb


def find(table: Any, key: Any) -> int:
    """The key's slot, or else the complement of the slot that it would take."""
    hashes, mask = table.hashes, table.mask
    slot = first = key.hash & mask
    perturb, vacant, found = key.hash, -1, hashes[slot]
    while found != UNUSED and not (found == key.hash and key.is_at(slot)):
        vacant = slot if found == REMOVED else vacant
        slot, first, perturb = _next_slot(slot, first, perturb, mask)
        found = hashes[slot]
    return int(slot if found != UNUSED else ~(slot if vacant < 0 else vacant))


def free_slot(table: Any, hash_: int) -> int:
    """In a table that has neither this key nor any removed one."""
    hashes, mask = table.hashes, table.mask
    slot = first = hash_ & mask
    while hashes[slot] != UNUSED:
        slot, first, hash_ = _next_slot(slot, first, hash_, mask)
    return int(slot)


def clear(table: Any, size: int) -> None:
    table.reserve(size)
    hashes = table.hashes
    for slot in range(size):
        hashes[slot] = UNUSED
    table.mask, table.used, table.length = size - 1, 0, 0


def restore(table: Any, layout: Any, stop: int, count: int, row_of: Callable[[int], Any]) -> None:
    """`layout` has the size, the finger, the slots of `count` keys, and those of removed ones."""
    clear(table, layout[0])
    for at in range(count):
        table.rows[layout[2 + at]] = row_of(at)
    for at in range(2 + count, stop):
        table.hashes[layout[at]] = REMOVED
    table.length, table.used, table.finger = count, stop - 2, layout[1]


def resize(table: Any, least: int) -> None:
    """The keys wait behind the new table."""
    size, old_size, length = MIN_SLOTS, table.mask + 1, table.length
    while size <= least:
        size *= 2
    start = stop = max(size, old_size)
    table.reserve(start + length + 1)
    rows, hashes = table.rows, table.hashes
    for slot in range(old_size):
        rows[stop] = rows[slot]
        stop += is_live(hashes[slot])
    for slot in range(size):
        hashes[slot] = UNUSED
    table.mask, table.used = size - 1, length
    for position in range(start, stop):
        rows[free_slot(table, hashes[position])] = rows[position]


def _grow(table: Any) -> None:
    resize(table, table.length * (2 if table.length > LARGE else 4))


def add(table: Any, key: Any, row: Any) -> None:
    slot = ~find(table, key)
    if slot >= 0:
        is_new = table.hashes[slot] == UNUSED
        table.rows[slot] = row
        table.length, table.used = table.length + 1, table.used + is_new
        if is_new and table.used * 5 >= table.mask * 3:
            _grow(table)


def _vacate(table: Any, slot: int) -> None:
    table.hashes[slot] = REMOVED
    table.length, table.removals = table.length - 1, table.removals + 1


def discard(table: Any, key: Any, must_exist: bool) -> None:
    slot = find(table, key)
    if slot >= 0:
        _vacate(table, slot)
    elif must_exist:
        raise KeyError(key.value)


def next_to_pop(table: Any) -> int:
    """It goes on from where the last one stopped."""
    slot: int = table.finger & table.mask
    while not is_live(table.hashes[slot]):
        slot = (slot + 1) & table.mask
    table.finger = slot + 1
    return slot


def pop(table: Any) -> Any:
    if table.is_never_filled or table.length == 0:
        raise KeyError("pop from an empty set")
    slot = next_to_pop(table)
    _vacate(table, slot)
    return table.entry(slot)[0]


def expect(table: Any, count: int) -> None:
    """Before the keys of a set or a dict are added."""
    if count and (table.used + count) * 5 >= table.mask * 3:
        resize(table, (table.length + count) * 2)


def copy_into(table: Any, other: Any, row_of: Callable[[int], Any]) -> None:
    """An unused table takes the keys without comparing them, and in the same slots if it can."""
    expect(table, other.length)
    is_alike = (table.mask == other.mask) & (other.used == other.length)
    for slot in range(other.mask + 1):
        if is_live(other.hashes[slot]):
            table.rows[slot if is_alike else free_slot(table, other.hashes[slot])] = row_of(slot)
    table.used = table.length = other.length


def merge(
    table: Any, other: Any, row_of: Callable[[int], Any], add_all: Callable[[], None]
) -> None:
    expect(table, other.length)
    if table.used == 0:
        copy_into(table, other, row_of)
    else:
        add_all()


def unless_same(is_same: bool, act: Callable[[], None]) -> None:
    if not is_same:
        act()


def take_over(table: Any, other: Any) -> None:
    """Become what a set with the same layout of rows is."""
    table.reserve(other.mask + 1)
    for slot in range(other.mask + 1):
        table.rows[slot] = other.rows[slot]
    table.mask, table.used, table.length = other.mask, other.used, other.length
    table.removals += 1


def tidy(table: Any) -> None:
    """After many keys were removed at once."""
    if table.used - table.length > table.mask // 4:
        _grow(table)


def add_common(result: Any, items: Any, container: Any) -> None:
    for item in items:
        if item in container:
            result.add(item)


def intersect(result: Any, left: Any, right: Any) -> None:
    """The smaller gives the keys."""
    if left is right:
        result.update(left)
    elif len(right) > len(left):
        add_common(result, left, right)
    else:
        add_common(result, right, left)


def subtract(result: Any, left: Any, right: Any, copy_left: Callable[[], None]) -> None:
    if len(left) >> 2 > len(right):
        copy_left()
        result.difference_update(right)
    else:
        for item in left:
            if item not in right:
                result.add(item)


def discard_all(target: Any, items: Any) -> None:
    if target is items:
        target.clear()
    else:
        for item in items:
            target.discard(item)


def toggle_all(target: Any, items: Any) -> None:
    if target is items:
        target.clear()
    else:
        for item in items:
            if item in target:
                target.discard(item)
            else:
                target.add(item)


def is_subset(left: Any, right: Any) -> bool:
    return len(left) <= len(right) and all(item in right for item in left)


def has_all(container: Any, items: Any) -> bool:
    return all(item in container for item in items)


def has_none(container: Any, items: Any) -> bool:
    return not any(item in container for item in items)
