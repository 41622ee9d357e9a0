"""Dicts whose keys depend on the data."""

from collections import Counter, OrderedDict, defaultdict

import numpy as np
import pytest
from oracle import assert_same, check, outcome

from ngjit import UnsupportedError, ngjit

K = np.random.default_rng(0).integers(-20, 40, 400)
SQUARES = {k: k * k / 2 for k in range(-20, 30)}
MOVES = {(0, 0): "stay", (0, 1): "right", (1, 0): "down"}


def plain(keys):
    counts, popped = {}, 0
    for at, k in enumerate(keys):
        if k in counts:
            counts[k] += 1
        else:
            counts[k] = 1
        if at % 3 == 0:
            popped += counts.pop(k + 1, 0)
        if at % 50 == 49:
            popped += counts.popitem()[1]
    return counts, popped, next(iter(counts)), max(counts, key=counts.get)


def equal_numbers(keys):
    table = {}
    for k in keys:
        key = (k % 3, int(k % 3), float(k % 4), k > 0, np.float32(k / 10), k / 10)[k % 6]
        table[key] = table.get(key, 0) + k
    return table, 1 in table, 0.1 in table, 2 + 0j in table, "1" in table


def grouped(keys):
    cells = defaultdict(list)
    for at in range(1, len(keys)):
        cells[keys[at] % 3, keys[at - 1] % 2].append(at)
    return cells, {cell: np.array(members) for cell, members in cells.items()}


def counted(keys):
    counts = Counter(k % 7 for k in keys)
    del counts[99]
    return counts.most_common(3), counts[99]


def least_recently_used(keys):
    cache, misses = OrderedDict(), 0
    for k in keys:
        try:
            cache.move_to_end(k)
        except KeyError:
            misses, cache[k] = misses + 1, misses
            if len(cache) > 10:
                cache.popitem(last=False)
    return cache, misses


def constant_tables(keys):
    signs, total, rights = {-1: 0.5, 0: 1, 1: 2.0}, 0, 0
    for k in keys:
        total += signs[np.sign(k)] + SQUARES.get(k, -1) + (k / 2 in SQUARES)
        rights += MOVES.get((k % 2, k % 3)) == "right"
    return total, rights


def memoised(keys):
    known = {0: 0, 1: 1}

    def steps(n):
        if n not in known:
            known[n] = 1 + steps(n // 2 if n % 2 == 0 else 3 * n + 1)
        return known[n]

    return [steps(abs(int(k))) for k in keys], len(known)


@pytest.mark.parametrize(
    "function",
    [plain, equal_numbers, grouped, counted, least_recently_used, constant_tables, memoised],
)
def test_results_are_pythons(function):
    check(function, K)


def test_outside_dicts_and_sets_are_data():
    def reach(graph, blocked, memo, start):
        todo = [start]
        while todo:
            node = todo.pop()
            for other, weight in graph[node]:
                if other not in blocked:
                    blocked.add(other)
                    memo[other] = memo.get(node, 0.0) + weight
                    todo.append(other)
        return list(blocked)

    def arguments(size):
        graph = {k: [((k * k + 1) % size, 0.5), ((k + 3) % size, 2.0)] for k in range(size)}
        blocked = set(range(0, size, 8))
        blocked.discard(8)
        return graph, blocked, {0: 1.0}, 1

    compiled = check(reach, *arguments(50))
    assert compiled(*arguments(2000)) == reach(*arguments(2000))
    assert compiled.cache_info().misses == 1


def test_errors_are_pythons():
    def f(keys, how):
        table = dict(zip(keys[1:], keys[:-1], strict=True))
        for k in table:
            if how == 0:
                table[k + 100] = table[k]
            table[k] += table[k + 100] if how == 1 else SQUARES[k]

    compiled = ngjit(f)
    for how in range(3):
        assert_same(outcome(compiled, (K, how)), outcome(f, (K, how)))


def test_nan_is_refused_as_a_key():
    with pytest.raises(UnsupportedError, match="NaN"):
        ngjit(lambda x: len(set(x)))(np.array([1.0, np.nan]))
