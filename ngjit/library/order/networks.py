"""Sorting networks: fixed lists of comparators, each of which puts two positions in order."""

from __future__ import annotations

Network = list[tuple[int, int]]


def merge_exchange(n: int) -> Network:
    """Batcher's network for any length, which is close to the smallest known."""
    network: Network = []
    powers = [1 << bit for bit in reversed(range((n - 1).bit_length()))]
    for power in powers:
        rounds = [(power, 0), *((larger - power, power) for larger in powers if larger > power)]
        for distance, side in rounds:
            network += [(i, i + distance) for i in range(n - distance) if i & power == side]
    return network


def transposition(n: int) -> Network:
    """Odd-even transposition. It only ever exchanges neighbours, and so is stable."""
    return [(i, i + 1) for turn in range(n) for i in range(turn % 2, n - 1, 2)]
