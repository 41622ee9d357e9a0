"""Comparing, searching and joining strings, each of which is an array of its code points."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

Codes = np.ndarray[Any, Any]


def order(left: Codes, right: Codes) -> int:
    """Negative, zero or positive, as `left` sorts before, with or after `right`."""
    for at in range(min(len(left), len(right))):
        if left[at] != right[at]:
            return int(left[at]) - int(right[at])
    return len(left) - len(right)


def occurs_at(text: Codes, part: Codes, start: int) -> bool:
    if start < 0 or start + len(part) > len(text):
        return False
    for at in range(len(part)):  # noqa: SIM110
        if text[start + at] != part[at]:
            return False
    return True


def find(text: Codes, part: Codes, start: int = 0) -> int:
    first = max(start + len(text), 0) if start < 0 else start
    for at in range(first, len(text) - len(part) + 1):
        if occurs_at(text, part, at):
            return at
    return -1


def count(text: Codes, part: Codes) -> int:
    """Of the occurrences that do not overlap."""
    found = free = 0
    for at in range(len(text) - len(part) + 1):
        if at >= free and occurs_at(text, part, at):
            found, free = found + 1, at + len(part)
    return found


def hash_of(text: Codes, of_memory: Callable[[Codes], int]) -> int:
    """CPython hashes the narrowest code units that hold all of a string's characters."""
    if len(text) == 0:
        return 0
    bits = 0
    for code in text:
        bits |= int(code)
    if bits < 1 << 8:
        hash_ = of_memory(text.astype(np.uint8))
    elif bits < 1 << 16:
        hash_ = of_memory(text.astype(np.uint16))
    else:
        hash_ = of_memory(text)
    return -2 if hash_ == -1 else hash_


def used_length(padded: Codes) -> int:
    """An item of an array of strings ends before its trailing zeros."""
    length = len(padded)
    while length > 0 and padded[length - 1] == 0:
        length -= 1
    return length


def join(separator: Codes, pieces: Iterable[Any], codes_of: Callable[[Any], Codes]) -> Codes:
    length = 0
    for piece in pieces:
        length += len(codes_of(piece)) + len(separator)
    joined, end = np.empty(length, separator.dtype), 0
    for piece in pieces:
        for part in codes_of(piece), separator:
            for code in part:
                joined[end] = code
                end += 1
    return joined[: max(length - len(separator), 0)]
