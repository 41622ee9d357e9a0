"""Whose code is this? The user's is followed and guarded; for a library's, see `libraries`."""

from __future__ import annotations

import argparse
import collections
import dataclasses
import enum
import functools
import sys
import types
from typing import Any

from ngjit.errors import decorated_packages, installed_prefixes, is_algorithm_file
from ngjit.frontend.outside.effects import module_of_class
from ngjit.frontend.recording.graph import current_graph

_HEAP_TYPE, _IMMUTABLE_TYPE = 1 << 9, 1 << 8  # CPython's Py_TPFLAGS_*
_NEVER_THE_USERS = ("numpy", "scipy", "ngjit")
# It picks a namespace by `type(x)`, which gives NumPy's class only in code that is followed.
_ALWAYS_FOLLOWED = ("array_api_compat",)
_NUMBA_FUNCTIONS = ("CPUDispatcher", "DUFunc", "GUFunc", "CFunc")
_LIBRARY_RECORDS = (
    types.SimpleNamespace,
    argparse.Namespace,
    collections.UserDict,
    collections.ChainMap,
)


def package_of(thing: Any) -> str:
    """The top-level package that defines a function, a class, or the class of anything else."""
    if isinstance(thing, types.ModuleType):
        return thing.__name__.partition(".")[0]
    module = getattr(thing, "__module__", None) or type(thing).__module__
    return str(module).partition(".")[0]


def is_numba_function(value: Any) -> bool:
    """Did `numba.jit`, `vectorize`, `guvectorize` or `cfunc` make it?"""
    return type(value).__name__ in _NUMBA_FUNCTIONS and package_of(type(value)) == "numba"


def _is_users(package: str, file: str) -> bool:
    if package in _NEVER_THE_USERS:
        return is_algorithm_file(file)
    if package in _ALWAYS_FOLLOWED:
        return True
    graph = current_graph()
    is_claimed = package in graph.history.packages or package in graph.followed_packages
    return is_claimed or not file.startswith(installed_prefixes())


def is_algorithm(function: Any) -> bool:
    """Is it a function of `ngjit.library`? Those never change, and so need no guards."""
    return type(function) is types.FunctionType and is_algorithm_file(function.__code__.co_filename)


def claim_package(decorated: Any) -> None:
    """Count a decorated function's package as the user's."""
    while isinstance(decorated, functools.partial):
        decorated = decorated.func
    for packages in (current_graph().history.packages, decorated_packages):
        packages.add(package_of(decorated))


def is_user_function(function: Any) -> bool:
    """A Python function of the user's, or a library's wrapper around one."""
    if type(function) is not types.FunctionType:
        return False
    package = str(function.__globals__.get("__name__")).partition(".")[0]
    wrapped = getattr(function, "__wrapped__", None)
    return _is_users(package, function.__code__.co_filename) or is_user_function(wrapped)


def _is_written_in_python(class_: type) -> bool:
    return class_.__flags__ & (_HEAP_TYPE | _IMMUTABLE_TYPE) == _HEAP_TYPE


def is_user_class(class_: Any) -> bool:
    if not issubclass(type(class_), type) or not _is_written_in_python(class_):
        return False
    file = getattr(sys.modules.get(class_.__module__), "__file__", None)
    return _is_users(package_of(class_), file or "")


def is_third_party(class_: type) -> bool:
    """Does the class belong to an installed package, other than Python's own?"""
    if module_of_class(class_) == "extension":
        return True
    module = sys.modules.get(class_.__module__)
    is_installed = str(getattr(module, "__file__", "")).startswith(installed_prefixes())
    return is_installed and package_of(class_) not in sys.stdlib_module_names


def is_installed_function(function: Any) -> bool:
    """Does another package offer this function as it is, so that the decorator is a caller's?"""
    if type(function) is not types.FunctionType or is_user_function(function):
        return False
    package, module = package_of(function), sys.modules.get(function.__module__)
    is_offered = getattr(module, function.__name__, None) is function
    return is_offered and package not in (*_NEVER_THE_USERS, *sys.stdlib_module_names)


def is_record(class_: type) -> bool:
    """Is all the state of an instance in its attributes, where tracing can follow it?"""
    if issubclass(class_, enum.Enum):
        return False
    bases = [base for base in class_.__mro__ if base not in (object, types.SimpleNamespace)]
    return all(map(_is_written_in_python, bases)) and (
        class_ in _LIBRARY_RECORDS or dataclasses.is_dataclass(class_) or is_user_class(class_)
    )
