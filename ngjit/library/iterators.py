"""Python's lazy iterators as generator functions, which compile together with their consumers."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any


def mapped(function: Callable[..., Any], *iterables: Any) -> Iterator[Any]:
    if len(iterables) == 1:
        for item in iterables[0]:
            yield function(item)
    else:
        for items in zip(*iterables):  # noqa: B905
            yield function(*items)


def filtered(test: Callable[[Any], Any] | None, items: Any) -> Iterator[Any]:
    for item in items:
        if item if test is None else test(item):
            yield item


def numbered(items: Any, start: int = 0) -> Iterator[Any]:
    for item in items:
        yield start, item
        start += 1


def chained(iterables: Any) -> Iterator[Any]:
    for items in iterables:
        yield from items


def pairwise(items: Any) -> Iterator[Any]:
    previous: list[Any] = []
    for item in items:
        if previous:
            yield previous.pop(), item
        previous.append(item)


def accumulated(items: Any, func: Any = None, *, initial: Any = None) -> Iterator[Any]:
    total = initial
    if total is not None:
        yield total
    for item in items:
        total = item if total is None else total + item if func is None else func(total, item)
        yield total


def combinations(pool: list[Any], size: int, start: int = 0) -> Iterator[Any]:
    if size == 0:
        yield ()
    else:
        for at in range(start, len(pool)):
            for rest in combinations(pool, size - 1, at + 1):
                yield (pool[at], *rest)


def product(pools: tuple[list[Any], ...]) -> Iterator[Any]:
    if not pools:
        yield ()
    else:
        for item in pools[0]:
            for rest in product(pools[1:]):
                yield (item, *rest)


def first(items: Any, *default: Any) -> Any:
    for item in items:
        return item
    if default:
        return default[0]
    raise StopIteration


def reduced(function: Callable[[Any, Any], Any], items: Any, *initial: Any) -> Any:
    pool = [*initial] + list(items)  # noqa: RUF005
    if not pool:
        raise TypeError("reduce() of empty iterable with no initial value")
    total = pool[0]
    for at in range(1, len(pool)):
        total = function(total, pool[at])
    return total


def columns(rows: Any) -> list[tuple[Any, ...]]:
    width = min([len(row) for row in rows]) if rows else 0
    return [tuple([row[at] for row in rows]) for at in range(width)]
