"""What dicts and sets share: CPython's order of probes, and going through a table with gaps."""

from __future__ import annotations

from typing import Any

REMOVED = -1  # Python never gives this hash
UNUSED = -(2**63)  # nor, here, this one
MIN_SLOTS = 8
_PERTURB_SHIFT = 5
_SHIFTED_BITS = 2 ** (64 - _PERTURB_SHIFT) - 1  # the shift is of an unsigned word


def next_probe(slot: int, perturb: int, mask: int) -> tuple[int, int]:
    """`perturb` starts as the hash, so that all its bits come to count."""
    perturb = perturb >> _PERTURB_SHIFT & _SHIFTED_BITS
    return (5 * slot + 1 + perturb) & mask, perturb


def is_live(hash_: int) -> bool:
    return (hash_ != REMOVED) & (hash_ != UNUSED)


def seek(hashes: Any, cursor: Any, ordinal: int) -> int:
    """The position of a live entry. `cursor` has the count and position after the last found."""
    seen, position = (cursor[0], cursor[1]) if ordinal + 1 >= cursor[0] else (0, 0)
    while seen <= ordinal:
        seen, position = seen + is_live(hashes[position]), position + 1
    cursor[0], cursor[1] = seen, position
    return int(position) - 1


def find_constant(slots: Any, hashes: Any, key: Any) -> int:
    """The position of a key in a table that was filled while compiling, or -1."""
    mask = len(slots) - 1
    slot, perturb = key.hash & mask, key.hash
    position = int(slots[slot])
    while position >= 0 and not (hashes[position] == key.hash and key.is_at(position)):
        slot, perturb = next_probe(slot, perturb, mask)
        position = int(slots[slot])
    return position


def constant_slots(hashes: list[int]) -> list[int]:
    slots = [-1] * (1 << (2 * len(hashes)).bit_length())
    for position, hash_ in enumerate(hashes):
        slot, perturb = hash_ & (len(slots) - 1), hash_
        while slots[slot] >= 0:
            slot, perturb = next_probe(slot, perturb, len(slots) - 1)
        slots[slot] = position
    return slots
