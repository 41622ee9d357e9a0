"""Python's built-ins over a generator, as the comprehensions that compile to loops."""

from collections.abc import Callable, Iterable
from typing import Any


def total(items: Iterable[Any]) -> Any:
    return sum(each for each in items)


def least(items: Iterable[Any]) -> Any:
    return min(each for each in items)


def greatest(items: Iterable[Any]) -> Any:
    return max(each for each in items)


FOLDS: dict[Any, Callable[[Any], Any]] = {sum: total, min: least, max: greatest}
