"""What it takes to send a decorated function to another process, by name or by value."""

from __future__ import annotations

import contextlib
import functools
import inspect
import linecache
import sys
from collections.abc import Callable, Iterator
from types import CodeType, FunctionType
from typing import Any

Sources = dict[str, list[str]]

_TWIN_SUFFIX = "._twin"
_COPIED = (*functools.WRAPPER_ASSIGNMENTS, "__defaults__", "__kwdefaults__")


def imported(module: str, qualified_name: str) -> object:
    """What the name stands for in this process, or None."""
    found: object = sys.modules.get(module)
    for name in qualified_name.split("."):
        found = inspect.getattr_static(found, name, None)
        found = found.__func__ if isinstance(found, staticmethod | classmethod) else found
    return found


def twin_of(function: Callable[..., Any]) -> Callable[..., Any]:
    """The function under the name of its dispatcher's `_twin`, since its own finds the dispatcher.

    Each pickler then treats it as it treats any function: `pickle` sends the name, and
    cloudpickle sends the code if the receiver could not import it.
    """
    if not isinstance(function, FunctionType):
        return function
    twin = FunctionType(function.__code__, function.__globals__, closure=function.__closure__)
    functools.update_wrapper(twin, function, _COPIED)
    del twin.__wrapped__  # type: ignore[attr-defined]
    twin.__qualname__ += _TWIN_SUFFIX
    return twin


def dispatcher_named_by(function: Any) -> Any:
    """The dispatcher whose twin arrived by name. One that came by value gets its own name back."""
    name = getattr(function, "__qualname__", "")
    if name.endswith(_TWIN_SUFFIX):
        owner = imported(function.__module__, name.removesuffix(_TWIN_SUFFIX))
        if getattr(owner, "_twin", None) is function:
            return owner
        function.__qualname__ = name.removesuffix(_TWIN_SUFFIX)
    return None


def sources_of(function: Any) -> Sources:
    """The notebook cells or the script of a function and its helpers, which loops on data need.

    A module's functions need none: the receiver imports it.
    """
    sources: Sources = {}
    pending, seen = [function], set()
    while pending:
        each = pending.pop()
        if id(each) not in seen:
            seen.add(id(each))
            if isinstance(each, FunctionType) and each.__module__ == "__main__":
                file = each.__code__.co_filename
                sources[file] = linecache.getlines(file)
            pending += _referred_to_by(each)
    return sources


def remember_sources(sources: Sources) -> None:
    """The tracer checks a source against the code that runs, so a wrong one does no harm."""
    for file, lines in sources.items():
        if lines and not linecache.getlines(file):
            linecache.cache[file] = (sum(map(len, lines)), None, lines, file)


def _referred_to_by(value: Any) -> Iterator[Any]:
    if isinstance(value, functools.partial):
        yield value.func
    elif isinstance(value, staticmethod | classmethod):
        yield value.__func__
    elif isinstance(value, FunctionType):
        for cell in value.__closure__ or ():
            with contextlib.suppress(ValueError):  # the cell is empty
                yield cell.cell_contents
        if value.__module__ == "__main__":
            yield from map(value.__globals__.get, _names_in(value.__code__))
    elif isinstance(value, type) and value.__module__ == "__main__":
        yield from (*vars(value).values(), *value.__bases__)
    elif type(value).__module__ == "__main__":
        yield type(value)


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)
