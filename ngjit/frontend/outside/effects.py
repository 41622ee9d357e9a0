"""Callables that must never be frozen: they draw random numbers, read a clock or do I/O."""

from __future__ import annotations

import datetime
import functools
import logging
import os
import types
import warnings
from typing import Any

import numpy as np

# Every function, class and method of these packages is impure.
_RANDOM_PACKAGES = ("random", "_random", "numpy.random")
_OUTSIDE_PACKAGES = (
    *("time", "timeit", "secrets", "uuid", "logging", "pprint", "resource", "getpass"),
    *("io", "_io", "posix", "socket", "_socket", "subprocess", "shutil", "tempfile"),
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


def owner_of(function: Any) -> Any:
    """The object that a method is bound to, or None."""
    is_method = isinstance(function, types.MethodType | types.BuiltinMethodType)
    owner = function.__self__ if is_method else None
    return None if isinstance(owner, types.ModuleType) else owner


def _comes_from(function: Any, packages: tuple[str, ...]) -> bool:
    owner = owner_of(function)
    if isinstance(function, types.MethodDescriptorType):
        function = function.__objclass__
    elif owner is not None and not isinstance(function, types.MethodType):
        # A built-in method has no module of its own; it belongs to the class that defines it.
        bases = (owner if isinstance(owner, type) else type(owner)).__mro__
        function = next((base for base in bases if function.__name__ in vars(base)), function)
    module = getattr(function, "__module__", None)
    return isinstance(module, str) and any(
        module == package or module.startswith(f"{package}.") for package in packages
    )


def is_random(function: Any) -> bool:
    """Does it make, seed or draw from a generator of `random` or `np.random`?"""
    return _comes_from(function, _RANDOM_PACKAGES)


def is_impure(function: Any) -> bool:
    """Can two calls with equal arguments differ, or does a call show outside the program?"""
    if isinstance(function, functools.partial):
        return is_impure(function.func)
    if any(function is other for other in _HARMLESS):
        return False
    if any(function is other for other in _OTHERS):
        return True
    if _comes_from(function, _RANDOM_PACKAGES + _OUTSIDE_PACKAGES):
        return True
    owner = owner_of(function)
    if owner is None:
        return False
    name = getattr(function, "__name__", "")
    if isinstance(owner, type) and issubclass(owner, datetime.date):
        return name in _CLOCK_METHODS
    if name in _PATH_METHODS:
        return _comes_from(function, ("pathlib",))
    return name == "rvs" and _comes_from(function, ("scipy.stats",))
