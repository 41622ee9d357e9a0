"""What it takes to send a decorated function to another process, by name or by value."""

from __future__ import annotations

import contextlib
import functools
import inspect
import linecache
import sys
from collections.abc import Callable, Iterator
from types import CodeType, FunctionType, MethodType
from typing import Any

# A file's name and lines, for the name, first line and bytecode of each function in it.
Sources = dict[tuple[str, int, bytes], tuple[str, list[str]]]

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
    """Those of a function and its helpers, which loops on data need, if they may go by value."""
    codes = [each.__code__ for each in _unimportable_functions(function)]
    files = {code.co_filename: linecache.getlines(code.co_filename) for code in codes}
    return {_identity(code): (code.co_filename, files[code.co_filename]) for code in codes}


def restore_sources(function: Any, sources: Sources) -> None:
    """Give functions back their files, whose names cloudpickle drops and the receiver may lack.

    The tracer checks a source against the code that runs, so a wrong one does no harm.
    """
    for each in _unimportable_functions(function):
        file, lines = sources.get(_identity(each.__code__), ("", []))
        if lines and each.__code__.co_filename != file:
            each.__code__ = _moved(each.__code__, file)
        if lines and not linecache.getlines(file):
            linecache.cache[file] = (sum(map(len, lines)), None, lines, file)


def _identity(code: CodeType) -> tuple[str, int, bytes]:
    return code.co_qualname, code.co_firstlineno, code.co_code


def _moved(code: CodeType, file: str) -> CodeType:
    constants = (_moved(c, file) if isinstance(c, CodeType) else c for c in code.co_consts)
    return code.replace(co_filename=file, co_consts=tuple(constants))


def _is_importable(value: FunctionType | type) -> bool:
    module = value.__module__
    is_script = module in ("__main__", "__mp_main__")
    return not is_script and imported(module, value.__qualname__) is value


def _unimportable_functions(root: Any) -> Iterator[FunctionType]:
    """Those that can be reached from `root` without passing through a module."""
    pending, seen = [root], set()
    while pending:
        each = pending.pop()
        if id(each) in seen or (isinstance(each, FunctionType | type) and _is_importable(each)):
            continue
        seen.add(id(each))
        if isinstance(each, FunctionType):
            yield each
        pending += _referred_to_by(each)


def _referred_to_by(value: Any) -> Iterator[Any]:
    if isinstance(value, functools.partial):
        yield from (value.func, *value.args, *value.keywords.values())
    elif isinstance(value, staticmethod | classmethod | MethodType):
        yield value.__func__
    elif isinstance(value, property):
        yield value.fget
    elif isinstance(value, FunctionType):
        for cell in value.__closure__ or ():
            with contextlib.suppress(ValueError):  # the cell is empty
                yield cell.cell_contents
        yield from map(value.__globals__.get, _names_in(value.__code__))
        yield from value.__defaults__ or ()
    elif isinstance(value, type):
        yield from (*vars(value).values(), *value.__bases__)
    else:
        yield type(value)


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)
