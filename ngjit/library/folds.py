"""Python's built-ins over a generator, as the comprehensions that compile to loops."""

from collections.abc import Callable, Iterable
from typing import Any

from ngjit.library.lists import all_of, any_of


def total(items: Iterable[Any]) -> Any:
    return sum(each for each in items)


def least(items: Iterable[Any]) -> Any:
    return min(each for each in items)


def greatest(items: Iterable[Any]) -> Any:
    return max(each for each in items)


def listed(items: Iterable[Any]) -> list[Any]:
    return [each for each in items]  # noqa: C416


FOLDS: dict[Any, Callable[[Any], Any]] = {
    **{sum: total, min: least, max: greatest},
    **{list: listed, any: any_of, all: all_of},
}
