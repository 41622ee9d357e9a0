"""Generators that a loop can compile: see `ngjit.frontend.source.generators`."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from types import GeneratorType
from typing import Any

from ngjit.errors import SourceLine, UnsupportedError
from ngjit.frontend.recording.graph import current_graph, is_tracing

_SUSPENDING = {
    inspect.CO_GENERATOR: "a generator function",
    inspect.CO_COROUTINE: "a coroutine function",
    inspect.CO_ASYNC_GENERATOR: "an asynchronous generator function",
}


class _Pushers(dict[Any, tuple[Callable[..., None], list[Callable[[], None]]]]):
    """For each generator: its second form, and the list for what replaces it once that has run."""


def generator(pull: Callable[..., Any], push: Callable[..., None], *args: Any) -> Any:
    if not is_tracing():
        return pull(*args)
    replacement: list[Callable[[], None]] = []
    made = _unless_pushed(pull(*args), replacement)
    current_graph().own(_Pushers)[made] = lambda take: push(take, *args), replacement
    return made


def _unless_pushed(items: Any, replacement: list[Callable[[], None]]) -> Any:
    return replacement[0]() if replacement else (yield from items)


def can_push(items: Any) -> bool:
    if type(items) is not GeneratorType or not is_tracing():
        return False
    is_new = inspect.getgeneratorstate(items) == inspect.GEN_CREATED
    return is_new and items in current_graph().own(_Pushers)


def push(
    items: Any,
    body: Callable[[Any], None],
    has_stopped: Callable[[], Any],
    on_reuse: Callable[[], None],
) -> None:
    """Run the generator to its end, or until the loop has stopped."""
    run, replacement = current_graph().own(_Pushers).pop(items)
    replacement.append(on_reuse)
    run(functools.partial(_take, body, has_stopped))


def _take(body: Callable[[Any], None], has_stopped: Callable[[], Any], item: Any) -> Any:
    body(item)
    return has_stopped()


def give(take: Callable[[Any], Any], item: Any) -> Any:
    return take(item)


def refuse_suspending(function: Any) -> None:
    """For the decorated function itself: a compiled call runs to its end."""
    code = getattr(function, "__code__", None)
    for flag, kind in _SUSPENDING.items():
        if code is not None and code.co_flags & flag:
            raise UnsupportedError(
                f"{function.__name__} is {kind}, and compiled code cannot be suspended.",
                "Decorate the function that loops over it, or a helper that it calls.",
                SourceLine(code.co_filename, code.co_firstlineno),
            )
