"""Arguments of a host call that are put together when it is made: texts and callbacks."""

from __future__ import annotations

from typing import Any, NamedTuple

from ngjit.frontend.outside.contents import is_same_list


class Recipe(NamedTuple):
    """`function(*args, **kwargs)`, as a container whose traced values cross over like others."""

    function: Any
    args: tuple[Any, ...]
    kwargs: dict[str, Any]


def call_with_recipes(function: Any, /, *args: Any, **kwargs: Any) -> Any:
    return function(*_made(args), **_made(kwargs))


def _made(value: Any) -> Any:
    """A container that holds no recipe stays the same object."""
    if type(value) is Recipe:
        return call_with_recipes(value.function, *value.args, **value.kwargs)
    is_named = isinstance(value, tuple) and hasattr(value, "_make")
    if not (is_named or type(value) in (tuple, list, dict)):
        return value
    given = list(value.values() if type(value) is dict else value)
    items = list(map(_made, given))
    if is_same_list(items, given):
        return value
    if type(value) is dict:
        return dict(zip(value, items, strict=True))
    return value._make(items) if is_named else type(value)(items)
