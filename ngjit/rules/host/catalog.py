"""What is known about library functions by name, where trying them on stand-ins cannot tell."""

from __future__ import annotations

import contextlib
import gc
import inspect
import random
import re
import sys
import threading
from collections.abc import Iterator
from typing import Any

import numpy as np

from ngjit.frontend.calls.foreign import Member
from ngjit.frontend.outside.effects import (
    FILE_FUNCTIONS,
    is_impure,
    is_listed,
    is_random,
    module_of_class,
    owner_of,
)
from ngjit.frontend.outside.purity import NUMERIC_PACKAGES, is_pure
from ngjit.frontend.recording.graph import current_graph

GENERATOR_TYPES = (
    random.Random,
    np.random.Generator,
    np.random.RandomState,
    np.random.BitGenerator,
    np.random.SeedSequence,
)
# Their result shapes are the same simple functions of large argument shapes as of small ones.
_SCALABLE_MODULES = ("numpy", "scipy.linalg", "scipy.fft")

_REFUSALS = {
    "reads or writes files": (
        *(function.__name__ for function in FILE_FUNCTIONS),
        *("tofile", "dump", "get_include", "savemat", "loadmat"),
    ),
    "makes or reads text": (
        *("array2string", "array_repr", "array_str", "base_repr", "binary_repr", "typename"),
        *("format_float_positional", "format_float_scientific", "fromstring", "mintypecode"),
        *("info", "show", "show_config", "show_runtime", "PytestTester", "einsum_path"),
    ),
    "deals in NumPy's global settings": (
        *("seterr", "seterrcall", "setbufsize", "set_printoptions"),
        *("geterr", "geterrcall", "getbufsize", "get_printoptions"),
    ),
    "deals in raw memory or Python objects": (
        *("frombuffer", "from_dlpack", "frompyfunc", "nested_iters", "mask_indices"),
        *("tobytes", "dumps", "setflags"),
    ),
    "makes an np.matrix": ("asmatrix", "bmat"),
}
_REASONS = {name: reason for reason, names in _REFUSALS.items() for name in names}

# Effects that are never tried out, with the type that each returns.
_UNTRIED: dict[str, type | None] = {
    **dict.fromkeys(("print", "pprint", "flush", "warn", "sleep")),
    **dict.fromkeys(("debug", "info", "warning", "error", "critical", "exception", "log")),
    **dict.fromkeys(("seed", "shuffle", "setstate", "set_state")),
    "write": int,
}
_WARNING_FILTERS = ("warnings.simplefilter", "warnings.filterwarnings", "warnings.resetwarnings")
# Likewise, from modules whose other functions are refused. Each returns None.
_SETTERS = (
    *("builtins.setattr", "builtins.delattr", "sys.setrecursionlimit", "gc.enable", "gc.disable"),
    *_WARNING_FILTERS,
)
# Making one of these has no effect until it is entered.
_MANAGERS = (
    *("warnings.catch_warnings", "contextlib.redirect_stdout", "contextlib.redirect_stderr"),
    *("scipy.special._ufuncs.errstate", "threading.Semaphore", "threading.Condition"),
)
_LOCKS = (threading.Lock, threading.RLock)
_BINARY = ("add", "sub", "mul", "matmul", "truediv", "floordiv", "mod", "pow", "and", "or", "xor")
_IN_PLACE_OPERATORS = [f"__i{name}__" for name in (*_BINARY, "lshift", "rshift")]
_READERS = (
    "SuperLU.solve",  # which cannot be copied
    *(f"__{side}{name}__" for name in _BINARY for side in ("", "r")),
    *(f"__{name}__" for name in ("lt", "le", "gt", "ge", "eq", "ne", "neg", "abs", "invert")),
)
_WRITE_FIRST_ARRAY = (
    *("shuffle", "at", "put", "place", "putmask", "put_along_axis", "fill_diagonal", "copyto"),
    *("ndarray.sort", "ndarray.partition", "ndarray.fill", "ndarray.setfield"),
)
_NO_LONGER_THAN_INPUT = (
    *("unique", "unique_all", "unique_counts", "unique_inverse", "unique_values", "trim_zeros"),
    *("setdiff1d", "setxor1d", "intersect1d", "union1d", "compress", "extract", "delete"),
    *("nonzero", "flatnonzero", "argwhere", "roots"),
)
_SHAPED_BY_DATA = (*_NO_LONGER_THAN_INPUT, "bincount", "repeat", "null_space", "orth")
# Of SciPy's objects: their lengths follow the numbers that the object was made from.
_FOUND_MEMBERS = (
    *("data", "indices", "row", "col", "coords", "nonzero", "roots", "solve", "get_knots"),
    *("get_coeffs", "vertices", "simplices", "neighbors", "equations", "ridge_points"),
)
# These drop a polynomial's leading zeros, so their results are shorter on rare data.
_SERIES = "(poly|cheb|leg|herm|herme|lag)"
_TRIMMING = re.compile(
    rf"np\.polynomial\.\w+\.({_SERIES}(add|sub|mulx?|div|pow|2poly)|poly2\w+|trimcoef)"
    r"|np\.poly(mul|div)|scipy\.signal\.(normalize|tf2zpk)"
)


def module_of(function: Any) -> str:
    owner = owner_of(function)
    if isinstance(function, np.ufunc) or isinstance(owner, np.ufunc):
        return "numpy"
    class_ = owner if isinstance(owner, type) else type(owner)
    home = getattr(function, "__objclass__", function) if owner is None else class_
    if isinstance(home, type):
        return module_of_class(home)
    return getattr(home, "__module__", None) or ""


def name_of(function: Any) -> str:
    return str(getattr(function, "__name__", type(function).__name__))


def _is_among(function: Any, names: tuple[str, ...]) -> bool:
    return name_of(function) in names or getattr(function, "__qualname__", "") in names


def describe(function: Any) -> str:
    """The name by which a user would call it."""
    owner, name = owner_of(function), name_of(function)
    if isinstance(function, np.ufunc):
        return f"np.{name}" if getattr(np, name, None) is function else name
    if isinstance(owner, np.ufunc):
        return f"{describe(owner)}.{name}"
    for prefix, module in (("np.random", np.random), ("random", random)):
        if getattr(module, name, None) is function:
            return f"{prefix}.{name}"
    qualified = getattr(function, "__qualname__", name)
    if "." in qualified:
        return ".".join(qualified.split(".")[-2:]).removeprefix("<locals>.")
    public = module_of(function).split("._")[0].removesuffix(".mtrand")
    return f"{public.replace('numpy', 'np')}.{name}".removeprefix("builtins.").lstrip(".")


def is_library_function(function: Any) -> bool:
    number_method = getattr(function, "__objclass__", None) in (int, float, complex)
    return number_method or module_of(function).partition(".")[0] in NUMERIC_PACKAGES


def is_third_party_function(function: Any) -> bool:
    """Is it of a package that no list here speaks for?"""
    package = module_of(function).partition(".")[0]
    return bool(package) and package not in (*NUMERIC_PACKAGES, *sys.stdlib_module_names)


def only_reads_objects(function: Any) -> bool:
    """By Python's conventions, does it leave the objects that it is given as they are?"""
    if isinstance(function, Member):
        return not function.is_method or _is_among(function, _READERS)
    return any(function is each for each in (len, bool, int, float, np.asarray))


def is_command(function: Any, result: Any) -> bool:
    """A method that returns nothing is called for its effect, even if the stand-ins showed none."""
    is_method = isinstance(function, Member) and function.is_method
    return is_method and (result is None or name_of(function) in _IN_PLACE_OPERATORS)


def is_python_data(value: Any) -> bool:
    """Is it a text, a date or the like, which serves best as a constant?"""
    return module_of(type(value)).partition(".")[0] in sys.stdlib_module_names and not isinstance(
        value, GENERATOR_TYPES
    )


def can_be_held(value: Any) -> bool:
    """Can the program keep this object between host calls? NumPy's iterators hold its memory."""
    module = module_of(type(value))
    is_data = isinstance(value, (np.ndarray, np.generic, np.poly1d, *GENERATOR_TYPES))
    return is_data or not (module == "numpy" or isinstance(value, Iterator | memoryview))


def makes_manager(function: Any) -> bool:
    is_generator = inspect.isgeneratorfunction(getattr(function, "__wrapped__", None))
    is_decorated = is_generator and function.__globals__ is vars(contextlib)
    return is_decorated or is_listed(function, _MANAGERS) or any(function is x for x in _LOCKS)


def filters_warnings(function: Any, keywords: dict[str, Any]) -> bool:
    """Does the call only decide what becomes of warnings, without recording them?"""
    is_filter = is_listed(function, ("warnings.catch_warnings", *_WARNING_FILTERS))
    return is_filter and not keywords.get("record")


def never_raises(function: Any) -> bool:
    """Of a manager's class, this goes for entering and leaving it too."""
    is_setting = is_listed(function, ("warnings",)) and name_of(function) != "warn"
    return is_setting or is_listed(function, (*_MANAGERS, "thread"))


def is_untried(function: Any) -> bool:
    is_effect = function is gc.collect or (is_impure(function) and name_of(function) in _UNTRIED)
    return is_effect or is_listed(function, _SETTERS) or makes_manager(function)


def untried_result(function: Any) -> Any:
    """A value of the type that an effect returns."""
    if any(function is each for each in _LOCKS):
        return function()
    if makes_manager(function):
        class_: Any = function if inspect.isclass(function) else contextlib._GeneratorContextManager
        return class_.__new__(class_)
    if function is gc.collect:
        return 0
    type_ = _UNTRIED.get(name_of(function))
    return type_ and type_()


def refusal(function: Any) -> str | None:
    """Why this is never a host call, as the end of a sentence that its name starts."""
    if is_untried(function) or is_random(function) or module_of(function) == "time":
        return None
    if module_of(function).startswith("scipy.io") or function is open:
        return "reads or writes files"
    if function is np.ndarray.resize:
        return "changes the size of an array in place"
    if is_library_function(function):
        return _REASONS.get(name_of(function))
    if is_impure(function):
        return "reaches outside the program"
    is_pythons = module_of(function).partition(".")[0] in sys.stdlib_module_names
    return "is not known to be free of effects" if is_pythons and not is_pure(function) else None


def is_elementwise(function: Any) -> bool:
    """Are its integer and boolean arguments just data, never a shape, an axis or an option?"""
    return isinstance(function, np.ufunc) or module_of(function) in ("math", "cmath")


def counts_exactly(function: Any) -> bool:
    """Its result is often a size, or too large for the 64 bits of a run-time integer."""
    return module_of(function) == "math" and name_of(function) in ("comb", "perm", "factorial")


def checks_indices(function: Any) -> bool:
    """SciPy hands pivots to LAPACK unchecked, and one out of range corrupts the heap."""
    return not module_of(function).startswith("scipy")


def is_scalable(function: Any) -> bool:
    return module_of(function).startswith(_SCALABLE_MODULES)


def is_shaped_by_data(function: Any) -> bool:
    is_trimming = _TRIMMING.fullmatch(describe(function)) is not None
    is_found = isinstance(function, Member) and name_of(function) in _FOUND_MEMBERS
    return _is_among(function, _SHAPED_BY_DATA) or ((is_trimming or is_found) and takes_caution())


def takes_caution() -> bool:
    """May an extent that the trials showed as constant be left to run time?"""
    graph = current_graph()
    graph.has_cautious_extents |= not graph.lessons.trusts_trials
    return graph.has_cautious_extents


def is_no_longer_than_input(function: Any) -> bool:
    return _is_among(function, _NO_LONGER_THAN_INPUT) and not isinstance(function, Member)


def writes_first_array(function: Any) -> bool:
    is_numpys = not (isinstance(function, Member) or is_third_party_function(function))
    return is_numpys and _is_among(function, _WRITE_FIRST_ARRAY)


def may_keep_arguments(function: Any) -> bool:
    """Might it hold on to an array after it returns, as a logger or an interpolator can?"""
    if is_random(function) or module_of(function).startswith("numpy"):
        return inspect.isclass(function)
    return is_impure(function) or not inspect.isroutine(function) or owner_of(function) is not None
