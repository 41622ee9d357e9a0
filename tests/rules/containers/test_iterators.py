"""Generator expressions, `map`, `filter`, `itertools` and tuples over run-time lists."""

import functools
import heapq
import itertools

import numpy as np
import pytest
from oracle import check

X = np.random.default_rng(0).integers(-20, 20, 30) / 4


def test_extend_takes_the_items_of_a_generator_one_at_a_time():
    def distinct(x):
        seen, inverses = [], []
        seen.extend(v for v in x if v not in seen)
        try:
            inverses.extend(1 / int(v) for v in seen)
        except ZeroDivisionError:
            inverses.append(None)
        return seen, inverses

    check(distinct, X)


def test_lazy_iterators():
    def summary(x):
        high = list(filter(lambda v: v > 3, x))
        pairs, total = zip(high, high[2:], strict=False), 0.0
        for a, b in pairs:
            total += a * b
        return (
            (total, all(v > at for at, v in enumerate(high)), sum(map(int, high))),
            next((v for v in high if v > 4), None),
            [b - a for a, b in itertools.pairwise(itertools.accumulate(high))],
            list(itertools.chain.from_iterable(itertools.combinations(high, 2))),
            functools.reduce(max, high),
        )

    check(summary, X)


def test_columns_are_tuples_with_types_of_their_own():
    def peaks(x, limit):
        where, rows = zip(*[(i, x[i : i + 2]) for i in range(len(x) - 1) if x[i] > limit])  # noqa: B905
        return (-1,) + where[1:], np.array(where), np.array(rows)  # noqa: RUF005

    with pytest.raises(ValueError, match="expected 2, got 0"):
        check(peaks, X, 1.0)(X, 9.0)


def test_a_run_time_list_in_a_heap_that_is_still_python_s():
    def queued(x):
        heap = []
        heapq.heappush(heap, (x[0], [v for v in x if v > 0]))
        return heap

    check(queued, X)


@functools.cache
def triangle(n):
    return n + triangle(n - 1) if n > 0 else 0


def test_cached_recursion_on_data():
    def routes(x):
        @functools.lru_cache(maxsize=None)  # noqa: UP033
        def best(at):
            return x[at] + max(best(at + 1), best(at + 2)) if at < len(x) else 0.0

        return best(0), triangle(int(x[0]) + 9)

    check(routes, X)
