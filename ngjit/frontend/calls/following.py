"""Following a call into another package's Python code, and giving up early where that cannot pay.

A function that is given up is traced again as one host call.
"""

from __future__ import annotations

import functools
import inspect
import itertools
import sys
import types
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from importlib.machinery import EXTENSION_SUFFIXES
from typing import Any

from ngjit.errors import UnsupportedError
from ngjit.frontend.outside.effects import is_listed
from ngjit.frontend.outside.provenance import package_of
from ngjit.frontend.outside.purity import NUMERIC_PACKAGES
from ngjit.frontend.recording.constants import NeedsConstant
from ngjit.frontend.recording.graph import current_graph
from ngjit.frontend.recording.history import Retrace

# A package with extension modules has its slow parts in them, and is fast as a host call. So its
# code is followed only this far, which takes about a tenth of a second.
MAX_BYTES, MAX_OPERATIONS = 9_000, 200
# One in pure Python has only the compiler to make it fast. It is given up for bytecode that leaves
# next to no operations, which is validation.
MAX_IDLE_BYTES = 25_000
BYTES_PER_OPERATION = 100  # several times what code that computes has
MAX_SCANNED = 12  # functions, nearest first, in the search for an extension module
MAX_FAILURES = 2  # each costs a trace, so after these the rest of a package is not tried

_FOLLOWED_NUMERIC = ("scipy", "numpy.polynomial", "numpy.asarray_chkfinite")
CACHED_FUNCTION = type(functools.cache(len))


class _TooCostlyError(UnsupportedError):
    pass


@dataclass
class _Visit:
    """A call into a package, from outside it."""

    package: str
    first_operation: int
    is_patient: bool
    codes: set[types.CodeType] = field(default_factory=set)

    @functools.cached_property
    def has_extensions(self) -> bool:
        modules = list(sys.modules.items())
        return any(_is_extension(x) for name, x in modules if name.startswith(f"{self.package}."))


class _Visits(list[_Visit]):
    """Those under way, the innermost last."""


def home_of(function: Any) -> str:
    """The package of a function, or of the one that it wraps."""
    return package_of(inspect.unwrap(function))


def is_inside(package: str) -> bool:
    return any(visit.package == package for visit in current_graph().own(_Visits))


def enters_package(function: types.FunctionType) -> bool:
    """Is this a call, from outside it, into a package that is being followed?"""
    graph = current_graph()
    if not graph.followed_packages:
        return False
    package = home_of(function)
    is_borrowed = package in graph.followed_packages and package not in graph.history.packages
    return is_borrowed and "<" not in function.__qualname__ and not is_inside(package)


def can_follow(function: Any) -> bool:
    code, unfollowed = getattr(function, "__func__", function), current_graph().lessons.unfollowed
    package = package_of(function)
    if not isinstance(code, types.FunctionType | type) or package in sys.stdlib_module_names:
        return False
    if package in unfollowed or code in unfollowed:
        return False
    if package not in NUMERIC_PACKAGES:
        return True
    is_function = code is function and not isinstance(code, type)
    return is_function and (is_inside(package) or _looks_short(code))


def _looks_short(function: Any) -> bool:
    """Judging by the names in it, is it little code, with no extension module behind it?"""
    if not is_listed(function, _FOLLOWED_NUMERIC) or hasattr(function, "__wrapped__"):
        return False
    package, reached = package_of(function), [function]
    for each in itertools.islice(reached, MAX_SCANNED):
        named = [x for x in _named_by(each) if package_of(x) == package and not _is_plumbing(x)]
        if package == "scipy" and any(map(_is_extension, named)):
            return False
        reached += {x: 0 for x in named if type(x) is types.FunctionType and x not in reached}
    return len(function.__code__.co_code) <= MAX_BYTES


def _is_plumbing(value: Any) -> bool:
    """SciPy's helpers for other kinds of array name much that NumPy's arrays never reach."""
    return str(getattr(value, "__module__", "")).startswith("scipy._lib")


def _named_by(function: types.FunctionType) -> Iterator[Any]:
    names = function.__code__.co_names
    for value in (function.__globals__[name] for name in names if name in function.__globals__):
        yield value
        if isinstance(value, types.ModuleType):
            yield from (vars(value)[name] for name in names if name in vars(value))


def _is_extension(value: Any) -> bool:
    if isinstance(value, types.ModuleType):
        return str(vars(value).get("__file__")).endswith(tuple(EXTENSION_SUFFIXES))
    is_python = isinstance(value, types.FunctionType | CACHED_FUNCTION)
    return inspect.isroutine(value) and not is_python


def follow(function: Any, trace: Callable[[], Any], is_patient: bool = False) -> Any:
    """`trace()` is the call. If it fails, the tracer starts again and makes a host call."""
    graph, package = current_graph(), package_of(function)
    visits, lessons = graph.own(_Visits), graph.lessons
    if is_inside(package):
        return trace()
    code = getattr(function, "__func__", function)
    graph.followed_packages.add(package)
    visits.append(_Visit(package, graph.operation_count, is_patient or code in lessons.awaited))
    try:
        result = trace()
        _require_budget(visits[-1])
        return result
    except NeedsConstant as need:
        # SciPy's code is not worth a compilation for each value, or an unrolled loop.
        if package not in NUMERIC_PACKAGES and (graph.sizes or not need.reads_data):
            raise
    except _TooCostlyError:
        lessons.costly.add(code)
    except Exception:  # if the stand-ins are not to blame, the host call raises it too
        pass
    finally:
        visits.pop()
    failures = sum(package_of(x) == package for x in lessons.unfollowed if not isinstance(x, str))
    # Its objects were made as the user's are, so a method takes the whole package with it.
    is_alone = "." not in code.__qualname__ and not isinstance(code, type)
    is_enough = package in NUMERIC_PACKAGES or (is_alone and failures + 1 < MAX_FAILURES)
    lessons.unfollowed.add(code if is_enough else package)
    raise Retrace


def follow_after_all(function: Any) -> None:
    """The host call was refused. If following was only too costly, start again and pay."""
    lessons, code = current_graph().lessons, getattr(function, "__func__", function)
    package = package_of(function)
    given_up = {each for each in lessons.costly if package_of(each) == package} - lessons.awaited
    if given_up and package not in NUMERIC_PACKAGES:
        lessons.awaited |= given_up
        lessons.unfollowed -= {package, code, *given_up}
        raise Retrace


def note_call(function: types.FunctionType) -> None:
    """A Python function is about to be traced."""
    visits = current_graph().own(_Visits)
    if visits and package_of(function) == visits[-1].package:
        visits[-1].codes.add(function.__code__)
        _require_budget(visits[-1])


def _require_budget(visit: _Visit) -> None:
    size = sum(len(code.co_code) for code in visit.codes)
    operations = current_graph().operation_count - visit.first_operation
    if visit.has_extensions:
        fits = size <= MAX_BYTES and operations <= MAX_OPERATIONS
    else:
        fits = size <= MAX_IDLE_BYTES + operations * BYTES_PER_OPERATION
    if not (fits or visit.is_patient):
        raise _TooCostlyError("This package's code is too long to follow.")


def note_host_call(function: Any, package: str) -> None:
    """Only a package's own code knows what its extension functions may safely be tried on."""
    for visit in current_graph().own(_Visits):
        is_python = isinstance(getattr(function, "__func__", function), types.FunctionType)
        if visit.package in NUMERIC_PACKAGES or (package == visit.package and not is_python):
            raise UnsupportedError(f"It makes a host call of {function!r}, so it is one itself.")
