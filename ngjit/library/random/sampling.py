"""Shuffles and samples, in the order of NumPy's and Python's draws.

`up_to(k)` draws an integer from 0 to `k`, both included.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

UpTo = Callable[[Any], Any]

# NumPy shuffles the end of a range instead, for a sample that is a large part of a large range.
_MAX_POPULATION_FOR_FLOYD = 10_000
_PARTS_IF_SHUFFLED, _PARTS_IF_NOT = 50, 20


def shuffle(items: Any, up_to: UpTo, first: Any = 1) -> None:
    """Fisher and Yates's method, from the last item down to `first`."""
    for i in range(len(items) - 1, first - 1, -1):
        j = up_to(i)
        items[i], items[j] = items[j], items[i]


def shuffle_rows(rows: Any, up_to: UpTo) -> None:
    for i in range(len(rows) - 1, 0, -1):
        j = up_to(i)
        kept = rows[j].copy()
        rows[j] = rows[i]
        rows[i] = kept


def sample_distinct(out: Any, population: Any, up_to: UpTo, is_shuffled: bool) -> None:
    """Fill `out` with distinct integers below `population`."""
    count, parts = len(out), _PARTS_IF_SHUFFLED if is_shuffled else _PARTS_IF_NOT
    if (population > _MAX_POPULATION_FOR_FLOYD) & (count > population // parts):
        everyone = np.arange(population)
        shuffle(everyone, up_to, max(population - count, 1))
        for i in range(count):
            out[i] = everyone[population - count + i]
    else:
        _sample_by_floyd(out, population, up_to)
        if is_shuffled:
            shuffle(out, up_to)


def _sample_by_floyd(out: Any, population: Any, up_to: UpTo) -> None:
    taken = np.full(2 * len(out) + 1, -1)  # a hash table with open addressing
    for i in range(len(out)):
        newest = np.int64(population - len(out) + i)
        chosen = np.int64(up_to(newest))
        if taken[_place_of(chosen, taken)] == chosen:
            chosen = newest
        out[i] = taken[_place_of(chosen, taken)] = chosen


def _place_of(key: Any, table: Any) -> Any:
    # An odd multiplier scatters the consecutive keys that stand in for repeats.
    place = key * 2654435761 % len(table)
    while (table[place] != key) & (table[place] >= 0):
        place = (place + 1) % len(table)
    return place


def sample_by_weight(out: Any, weights: Any, uniform: Callable[[], Any]) -> None:
    """Fill `out` with distinct positions. Each round draws as many as are still missing."""
    left, count = weights.copy(), 0
    while count < len(out):
        shares = cumulative_shares(left)
        for _ in range(len(out) - count):
            chosen = np.searchsorted(shares, uniform(), side="right")
            if left[chosen] > 0:
                left[chosen], out[count] = 0, chosen
                count += 1


def compensated_sum(items: Any) -> Any:
    """Kahan's, by which NumPy decides whether probabilities add up to 1."""
    total = lost = np.float64(0.0)
    for item in items:
        corrected = item - lost
        larger = total + corrected
        total, lost = larger, (larger - total) - corrected
    return total


def cumulative_shares(weights: Any) -> Any:
    """Added up one by one, so that each has NumPy's bits."""
    shares, total = np.empty(len(weights)), np.float64(0.0)
    for i in range(len(weights)):
        total += weights[i]
        shares[i] = total
    return shares / total
