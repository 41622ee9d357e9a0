"""Texts and exceptions that show run-time values, and so are made in Python once the values are."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from types import BuiltinMethodType
from typing import Any

from ngjit.errors import UnsupportedError
from ngjit.frontend.calls.dispatch import call
from ngjit.frontend.outside.effects import is_impure
from ngjit.frontend.outside.proxies import unexposed
from ngjit.frontend.values.traced import Traced
from ngjit.frontend.values.variant import Variant
from ngjit.trees import map_leaves

Builder = Callable[[Iterator[Any]], Any]
_CONVERSIONS: dict[int, Callable[[Any], str]] = {ord("s"): str, ord("r"): repr, ord("a"): ascii}


@dataclass(frozen=True, eq=False, repr=False)
class Deferred:
    """`function(*args, **kwargs)`, for when the traced values in them are known."""

    function: Callable[..., Any]
    args: tuple[Any, ...]
    kwargs: dict[str, Any]

    def __repr__(self) -> str:
        raise UnsupportedError("A message that shows run-time values can only be raised.")


def is_pending(value: Any) -> bool:
    if type(value) in (tuple, list, dict):
        return any(map(is_pending, value.values() if type(value) is dict else value))
    return isinstance(value, Traced | Variant | Deferred)


def builder_of(value: Any, shown: list[Any]) -> Builder:
    """Add the traced values in `value` to `shown`; give a function that makes it of real ones."""
    if not is_pending(value):
        return lambda values: value
    if isinstance(value, Traced | Variant):
        shown.append(value)
        return next
    if isinstance(value, Deferred):
        function = value.function
        args, kwargs = builder_of(value.args, shown), builder_of(value.kwargs, shown)
        return lambda values: function(*args(values), **kwargs(values))
    kind = type(value)
    items = [builder_of(item, shown) for item in (value.items() if kind is dict else value)]
    return lambda values: kind(item(values) for item in items)


def _later(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    if is_pending((args, kwargs)):
        return Deferred(function, args, kwargs)
    return function(*args, **kwargs)


def join_text(*pieces: Any) -> Any:
    return _later("".join, pieces)


def format_text(value: Any, conversion: int, specification: Any) -> Any:
    """One field of an f-string."""
    if conversion in _CONVERSIONS:
        value = _later(_CONVERSIONS[conversion], value)
    return _later(format, value, specification)


def _text_operator(function: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    def apply(left: Any, right: Any) -> Any:
        is_text = isinstance(left, str | Deferred)
        return _later(function, left, right) if is_text else function(left, right)

    return apply


add_text, fill_text = _text_operator(operator.add), _text_operator(operator.mod)


def text_function(function: Any) -> Any:
    """What to call for `str(...)`, `repr(...)`, `format(...)` or `text.format(...)`."""
    is_method = isinstance(function, BuiltinMethodType) and type(function.__self__) is str
    if not (is_method or any(function is each for each in (str, repr, format))):
        return function

    def make_text(*args: Any, **kwargs: Any) -> Any:
        is_later = is_pending((args, kwargs))
        return Deferred(function, args, kwargs) if is_later else call(function, *args, **kwargs)

    return make_text


def printer(function: Any) -> Any:
    """What to call for `print(...)`: only a host call can take a text that is still deferred."""

    def made_now(value: Any) -> Any:
        if isinstance(value, Deferred):
            return call(value.function, *map_leaves(made_now, value.args), **value.kwargs)
        return value

    if is_impure(unexposed(function)):
        return function
    return lambda *args, **kwargs: call(function, *map(made_now, args), **kwargs)
