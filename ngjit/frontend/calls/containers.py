"""Making lists and their like, and noticing when one has to be a run-time container."""

from __future__ import annotations

import collections
import functools
import itertools
import operator
from collections.abc import Callable, Hashable, Iterator
from typing import Any

from ngjit.frontend.calls.generators import can_push
from ngjit.frontend.outside.effects import is_listed, owner_of
from ngjit.frontend.outside.inputs import current_inputs
from ngjit.frontend.outside.places import Unread
from ngjit.frontend.outside.purity import NUMERIC_PACKAGES
from ngjit.frontend.recording.creations import (
    MAX_UNROLLED_ITEMS,
    Creation,
    creations_of,
    is_promoted,
    may_promote,
    note_creation,
    promote,
    promoting,
)
from ngjit.frontend.recording.graph import is_tracing
from ngjit.frontend.recording.registry import CONTAINER_RULES, CONTAINERS, FUNCTIONS, VALUE_FOR
from ngjit.frontend.values.container import Container, holds_container
from ngjit.frontend.values.operands import contains_traced, is_data
from ngjit.frontend.values.scalar import TracedScalar, as_index
from ngjit.frontend.values.variant import Variant
from ngjit.trees import leaves

# For a method that takes many items, the one that takes each.
_ADDERS: dict[tuple[type, str], str] = {
    (list, "extend"): "append",
    (collections.deque, "extend"): "append",
    (collections.deque, "extendleft"): "appendleft",
    (set, "update"): "add",
}


def made(position: Hashable, value: Any) -> Any:
    """What an expression gives that may have made a container."""
    is_container = type(value) in CONTAINERS and is_tracing()
    if not is_container or creations_of(value) or current_inputs().origin(value):
        return value
    creation = Creation.here(position)
    if is_promoted(creation):
        return CONTAINERS[type(value)](creation, value)
    note_creation(value, [creation])
    return value


def repeated(position: Hashable, left: Any, right: Any) -> Any:
    """`left * right`, where one is spelled as a list."""
    items, count = (left, right) if isinstance(left, list) else (right, left)
    is_count = isinstance(count, int | TracedScalar | Variant) and type(items) is list
    if is_count and is_tracing() and may_promote():
        creation = Creation.here(position)
        if is_promoted(creation) or not isinstance(as_index(count), int):
            return CONTAINER_RULES[repeated](creation, items, count)
    return made(position, left * right)


def is_python_dict(value: Any) -> bool:
    if type(value) is Unread:
        return type(value.known.real) is dict
    return type(value) in CONTAINERS and isinstance(value, dict) and is_tracing()


def _value_for(container: Any, key: Any, *missing: Callable[[], Any]) -> Any:
    """NotImplemented, unless it is a Python dict and only the running program has the key."""
    if not (is_python_dict(container) and contains_traced(key)):
        return NotImplemented
    whole = container.whole() if type(container) is Unread else container
    if isinstance(whole, Container):
        return NotImplemented
    return FUNCTIONS[VALUE_FOR](whole, key, *missing)


def unpacked(value: Any, before: int, after: int | None) -> Any:
    """A value for each target of `a, b = value`. `after` counts the targets after a starred one."""
    if isinstance(value, Container) and value.real_type in (list, tuple, collections.deque):
        return value.unpacked_(before, after)
    if hasattr(type(value), "require_rows_") and before + (after or 0):
        fewest = before if after is None else f"at least {before + after}"
        message = f"not enough values to unpack (expected {fewest}, got 0)"
        value.require_rows_(functools.partial(ValueError, message))
    if after is None:
        return value
    items = iter(value)
    first, rest = [*itertools.islice(items, before)], [*items]
    if (found := len(first) + len(rest)) < before + after:
        expected = f"expected at least {before + after}, got {found}"
        raise ValueError(f"not enough values to unpack ({expected})")
    return [*first, made("starred", rest[: len(rest) - after]), *rest[len(rest) - after :]]


def starred(call: Callable[..., Any], function: Any, items: Any) -> Any:
    """`function(*items)`."""
    is_held = isinstance(items, Container)
    found = CONTAINER_RULES[starred](function, items) if is_held else NotImplemented
    return call(function, *items) if found is NotImplemented else found


class Watched:
    """A Python container under a subscript, which may turn out to need a run-time one."""

    def __init__(self, container: Any) -> None:
        self.container = container

    def _apply(self, function: Callable[..., Any], *operands: Any) -> Any:
        with promoting(self.container):
            return function(self.container, *operands)

    def __getitem__(self, key: Any) -> Any:
        found = _value_for(self.container, key)
        if found is not NotImplemented:
            return found
        found = self._apply(operator.getitem, key)
        return made("slice", found) if type(key) is slice else found

    __setitem__ = functools.partialmethod(_apply, operator.setitem)
    __delitem__ = functools.partialmethod(_apply, operator.delitem)


def call_with_containers(
    otherwise: Callable[..., Any], function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Any:
    """Call a library's function, which may be a container's method or be given a container."""
    owner = owner_of(function)
    if isinstance(owner, Container):
        return function(*args, **kwargs)
    is_method = type(owner) in CONTAINERS
    if is_method and function.__name__ == "get" and 0 < len(args) < 3 and not kwargs:
        found = _value_for(owner, args[0], lambda: args[1] if args[1:] else None)
        if found is not NotImplemented:
            return found
    add = _ADDERS.get((type(owner), function.__name__)) if is_method else None
    if add and len(args) == 1 and not kwargs and can_push(args[0]):
        return CONTAINER_RULES[can_push](args[0], getattr(owner, add))
    if is_method and isinstance(owner, dict | set) and holds_container((args, kwargs)):
        promote(owner)
    if not is_method and holds_container((args, kwargs)):
        first = next(each for each in leaves((args, kwargs)) if isinstance(each, Container))
        if rule := first.rule_for_(function):
            return rule(*args, **kwargs)
    if isinstance(function, Hashable) and function in CONTAINER_RULES:
        result = CONTAINER_RULES[function](*args, **kwargs)
        if result is not NotImplemented:
            return result
    return call_on_python_containers(otherwise, function, args, kwargs)


def call_on_python_containers(
    otherwise: Callable[..., Any], function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Any:
    """They are promoted if Python cannot do the call."""
    owner = owner_of(function)
    is_method = type(owner) in CONTAINERS
    given = [each for each in ((owner,) if is_method else args) if creations_of(each)]
    if not given:
        return otherwise(function, args, kwargs)
    if "key" in kwargs:  # which would be traced for each item
        promote(*filter(is_long_data, given))
    if not is_method and is_listed(function, NUMERIC_PACKAGES):  # their rules know only lists
        promote(*(x for x in given if type(x) is collections.deque and contains_traced([*x])))
    with promoting(*given):
        result = otherwise(function, args, kwargs)
    if any(function is each for each in (enumerate, zip, reversed)) and not creations_of(result):
        note_creation(
            result, (x for each in filter(is_long_data, given) for x in creations_of(each))
        )
    return result


def is_long_data(items: Any) -> bool:
    """Should a loop over it be compiled? An iterator has a creation only if it draws on such."""
    if type(items) not in CONTAINERS:
        return isinstance(items, Iterator) and bool(creations_of(items))
    return len(items) > MAX_UNROLLED_ITEMS and is_data([*items])
