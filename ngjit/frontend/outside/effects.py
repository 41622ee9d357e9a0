"""Callables that must never be frozen: they draw random numbers, read a clock or do I/O."""

from __future__ import annotations

import builtins
import datetime
import functools
import itertools
import logging
import os
import pathlib
import types
import warnings
from typing import Any

import numpy as np

# Every function, class and method of these packages is impure.
_RANDOM_PACKAGES = ("random", "numpy.random")
_OUTSIDE_PACKAGES = (
    *("time", "timeit", "secrets", "uuid", "logging", "pprint", "resource", "getpass"),
    *("io", "posix", "socket", "subprocess", "shutil", "tempfile"),
)
_CLOCK_METHODS = ("now", "utcnow", "today")
_PATH_METHODS = (
    *("open", "read_text", "read_bytes", "write_text", "write_bytes", "exists", "stat"),
    *("touch", "unlink", "mkdir", "rmdir", "rename", "iterdir", "glob", "is_file", "is_dir"),
)
FILE_FUNCTIONS = (
    *(np.load, np.loadtxt, np.genfromtxt, np.fromfile, np.fromregex, np.memmap),
    *(np.save, np.savez, np.savez_compressed, np.savetxt, open),
)
_OTHERS = (print, input, breakpoint, warnings.warn, *FILE_FUNCTIONS)
_HARMLESS = (os.fspath, logging.getLogger)  # though their packages are not
_TYPE_NAMES = {each.__name__ for each in vars(types).values() if isinstance(each, type)}
_PUBLIC_NAMES = {
    **{"_collections_abc": "collections.abc", "_sre": "re", "_blake2": "hashlib"},
    **{"pathlib._local": "pathlib", "pathlib._abc": "pathlib", "_py_warnings": "warnings"},
}


def owner_of(function: Any) -> Any:
    """The object that a method is bound to, or None."""
    is_method = isinstance(function, types.MethodType | types.BuiltinMethodType)
    owner = function.__self__ if is_method else None
    # An extension's plain function is bound to its module, or to a record of itself.
    is_record = type(owner).__name__.startswith(("pybind11_", "PyCapsule"))
    return None if is_record or isinstance(owner, types.ModuleType) else owner


def module_of_class(class_: type) -> str:
    """An extension's type that does not name its module passes for a built-in."""
    is_unnamed = class_.__module__ == "builtins" and not _is_built_in(class_.__name__)
    return "extension" if is_unnamed else str(class_.__module__)


def qualified_name(function: Any) -> str:
    """Where a callable is defined, such as "pathlib.PurePath.with_suffix"."""
    owner, name = owner_of(function), getattr(function, "__name__", "__call__")
    home: Any = getattr(function, "__objclass__", None)
    if owner is not None and not isinstance(function, types.MethodType):
        # A built-in method has no module of its own; it belongs to the class that defines it.
        bases = (owner if isinstance(owner, type) else type(owner)).__mro__
        home = next((base for base in bases if name in vars(base)), type(owner))
    elif isinstance(function, type) and issubclass(function, pathlib.PurePath):
        home = pathlib.PurePath
    elif not isinstance(getattr(function, "__qualname__", None), str):
        home = type(function)
    if home is None:
        # A static method in C, such as `str.maketrans`, has neither a module nor an owner.
        module = getattr(function, "__module__", None) or "builtins"
        name = function.__qualname__
    else:
        module, name = home.__module__, f"{home.__qualname__}.{name}"
    if module == "builtins" and not _is_built_in(name.partition(".")[0]):
        return name  # an extension's type may not name its module
    # `_operator` is the C half of `operator`, and `pathlib._local` a part of `pathlib`.
    module = _PUBLIC_NAMES.get(module, str(module).lstrip("_"))
    return f"{module}.{name}"


def _is_built_in(name: str) -> bool:
    is_unnamed = name.endswith("iterator") or name.startswith(("dict_", "odict_"))
    return is_unnamed or hasattr(builtins, name) or name in _TYPE_NAMES


def is_listed(function: Any, entries: tuple[str, ...]) -> bool:
    """Each entry names a package, a module, a class or a function."""
    prefixes = itertools.accumulate(qualified_name(function).split("."), "{}.{}".format)
    return not set(prefixes).isdisjoint(entries)


def is_random(function: Any) -> bool:
    """Does it make, seed or draw from a generator of `random` or `np.random`?"""
    return is_listed(function, _RANDOM_PACKAGES)


def arguments_through(
    partial: Any, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """What a `functools.partial` passes on. Python does the merging, and fills placeholders."""
    collect = functools.partial(lambda *a, **k: (a, k), *partial.args, **partial.keywords)
    return collect(*args, **kwargs)


def is_impure(function: Any) -> bool:
    """Can two calls with equal arguments differ, or does a call show outside the program?"""
    if isinstance(function, functools.partial):
        return is_impure(function.func)
    if any(function is other for other in _HARMLESS):
        return False
    if any(function is other for other in _OTHERS):
        return True
    if is_listed(function, _RANDOM_PACKAGES + _OUTSIDE_PACKAGES):
        return True
    owner = owner_of(function)
    if owner is None:
        return False
    name = getattr(function, "__name__", "")
    if isinstance(owner, type) and issubclass(owner, datetime.date):
        return name in _CLOCK_METHODS
    if name in _PATH_METHODS:
        return is_listed(function, ("pathlib",))
    return name == "rvs" and is_listed(function, ("scipy.stats",))
