"""Texts and exceptions that show run-time values, and so are made in Python once the values are."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from types import BuiltinMethodType
from typing import Any

from ngjit.errors import SourceLine, UnsupportedError
from ngjit.frontend.calls.dispatch import call
from ngjit.frontend.outside.effects import is_impure
from ngjit.frontend.outside.proxies import unexposed
from ngjit.frontend.recording.raising import attributes_of, last_users_line, raised_at, recreate
from ngjit.frontend.values.container import TracedText
from ngjit.frontend.values.traced import Traced
from ngjit.frontend.values.variant import Variant
from ngjit.trees import map_leaves

Builder = Callable[[Iterator[Any]], Any]
_RECIPE = "_ngjit_recipe"
_CONVERSIONS: dict[int, Callable[[Any], str]] = {ord("s"): str, ord("r"): repr, ord("a"): ascii}


@dataclass(frozen=True, eq=False, repr=False)
class Deferred:
    """`function(*args, **kwargs)`, for when the traced values in them are known."""

    function: Callable[..., Any]
    args: tuple[Any, ...]
    kwargs: dict[str, Any]

    def __repr__(self) -> str:
        raise UnsupportedError(
            "A text that shows run-time values can only be printed or raised.",
            "Return the values, and make the text outside the compiled function.",
        )


def stand_in_for(
    kind: type[BaseException], args: tuple[Any, ...], recipe: Deferred
) -> BaseException:
    """An exception whose constructor must not see run-time values yet."""
    stand_in = kind.__new__(kind)
    stand_in.args, vars(stand_in)[_RECIPE] = args, recipe
    return stand_in


def recipe_of(value: Any) -> Deferred | None:
    return vars(value).get(_RECIPE) if issubclass(type(value), BaseException) else None


def deferred(error: BaseException) -> Deferred:
    """How to make a new exception like this one, at the user's line."""
    recipe = recipe_of(error) or Deferred(
        functools.partial(recreate, type(error)), (error.args, attributes_of(error)), {}
    )
    finish = functools.partial(_finished, last_users_line(error))
    return Deferred(finish, (recipe, error.__cause__ if recipe_of(error) else None), {})


def _finished(
    where: SourceLine | None, error: BaseException, cause: BaseException | None
) -> BaseException:
    if cause is not None:
        error.__cause__ = cause
    return raised_at(where, error)


def is_pending(value: Any) -> bool:
    if issubclass(type(value), BaseException):
        return bool(recipe_of(value)) or is_pending((value.args, attributes_of(value)))
    if type(value) in (tuple, list, dict):
        return any(map(is_pending, value.values() if type(value) is dict else value))
    return isinstance(value, Traced | Variant | Deferred | TracedText)


def spelled(value: Any) -> Any:
    """A run-time string as the call that makes it."""
    return Deferred(*value.recipe_(), {}) if isinstance(value, TracedText) else value


def builder_of(value: Any, shown: list[Any]) -> Builder:
    """Add the traced values in `value` to `shown`; give a function that makes it of real ones."""
    if not is_pending(value):
        return lambda values: value
    value = spelled(value)
    if isinstance(value, Traced | Variant):
        shown.append(value)
        return next
    if isinstance(value, BaseException):
        value = deferred(value)
    if isinstance(value, Deferred):
        function = value.function
        args, kwargs = builder_of(value.args, shown), builder_of(value.kwargs, shown)
        return lambda values: function(*args(values), **kwargs(values))
    kind = type(value)
    items = [builder_of(item, shown) for item in (value.items() if kind is dict else value)]
    return lambda values: kind(item(values) for item in items)


def with_values(value: Any, values: Iterator[Any]) -> Any:
    """A copy with others in place of the traced values that `builder_of` finds."""
    if not is_pending(value):
        return value
    value = spelled(value)
    if isinstance(value, Traced | Variant):
        return next(values)
    if isinstance(value, Deferred):
        return Deferred(value.function, *with_values((value.args, value.kwargs), values))
    if isinstance(value, BaseException):
        recipe, cause = with_values(deferred(value).args, values)
        if recipe_of(value):
            is_call = recipe.function is type(value)
            made = stand_in_for(type(value), recipe.args if is_call else (recipe,), recipe)
            made.__cause__ = cause
        else:
            made = recipe.function(*recipe.args)
        return made.with_traceback(value.__traceback__)
    kind = type(value)
    return kind(with_values(item, values) for item in (value.items() if kind is dict else value))


def skeleton(value: Any) -> Any:
    """Equal for values of one structure, which `with_values` could make of each other."""
    value = spelled(value)
    if isinstance(value, Traced | Variant):
        return None
    if isinstance(value, BaseException):
        return type(value), skeleton(deferred(value))
    if isinstance(value, Deferred):
        return skeleton((value.args, value.kwargs))
    if type(value) in (tuple, list, dict):
        return tuple(map(skeleton, value.items() if type(value) is dict else value))
    return repr(value)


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
