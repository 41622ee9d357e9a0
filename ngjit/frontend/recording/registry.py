"""Which rule stands for which NumPy or Python callable. `ngjit.rules` fills these tables."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

Rule = TypeVar("Rule", bound=Callable[..., Any])

FUNCTIONS: dict[Any, Callable[..., Any]] = {}
METHODS: dict[str, Callable[..., Any]] = {}
PROPERTIES: dict[str, Callable[[Any], Any]] = {}
# Rules for a package that is slow to import. One that gives NotImplemented leaves a host call.
NAMED: dict[str, Callable[..., Any]] = {}
# Functions whose rule applies even to constant arguments, as `np.zeros(3)` has.
MAKES_ARRAYS: set[Any] = set()

# By Python's type: rule(creation, value), giving the run-time container that takes its place.
CONTAINERS: dict[type, Callable[[Any, Any], Any]] = {}
# Functions that may make a run-time container of what is none, or else give NotImplemented.
CONTAINER_RULES: dict[Any, Callable[..., Any]] = {}

# Under these keys, FUNCTIONS holds the rules that serve a whole class of callables.
ANY_UFUNC = "ufunc"  # rule(ufunc, method name, *inputs, **keywords)
NO_RULE = "no rule"  # rule(function, *arguments, **keywords)
NUMBA = "numba"  # rule(function, arguments, keywords, is_decorated=False)
SET_SHAPE = "set shape"  # rule(array, shape), for `array.shape = shape`
ENTER = "enter"  # rule(manager), giving what `__enter__` returns and a function that emits the exit
MANAGED = "managed"  # rule(manager), giving the context manager that traces a `with` on it
HOST_OBJECT = "host object"  # rule(object, source), giving the stand-in of an outside one
CAUGHT = "caught"  # rule(), giving the recipe of the exception that a host call has just raised
CALLBACK = "callback"  # rule(function, send), giving a recipe for one that a host call can run
VALUE_FOR = "value for"  # rule(dict, key, missing=None), for a Python dict under a run-time key
HAS_KEY = "has key"  # rule(dict or set, key). Both may give NotImplemented
ITERATE = "iterate"  # rule(object), for a loop over one that a host call made
TEXT = "text"  # rule(string, source=None), giving a `TracedText`
TEXT_CALL = "text call"  # rule(otherwise, function, arguments, keywords), which may involve one
TEXT_METHOD = "text method"  # rule(string, name, *arguments, **keywords)
COPY_OUT = "copy out"  # rule(array), giving the `Result` of an array that has no largest size


def rule(*functions: Any, method: str | None = None) -> Callable[[Rule], Rule]:
    """Register a rule for functions such as `np.sum` or `operator.add`, and for a method."""

    def register(implementation: Rule) -> Rule:
        FUNCTIONS.update(dict.fromkeys(functions, implementation))
        if method:
            METHODS[method] = implementation
        return implementation

    return register


def named_rule(name: str) -> Callable[[Rule], Rule]:
    """Register a rule for a function by its public name, such as "scipy.special.softmax"."""

    def register(implementation: Rule) -> Rule:
        NAMED[name] = implementation
        return implementation

    return register


def property_rule(name: str) -> Callable[[Rule], Rule]:
    """Register a rule for an attribute of arrays and scalars, such as `T`."""

    def register(implementation: Rule) -> Rule:
        PROPERTIES[name] = implementation
        return implementation

    return register


def apply_rule(function: Any, /, *arguments: Any, **keywords: Any) -> Any:
    if function in FUNCTIONS:
        return FUNCTIONS[function](*arguments, **keywords)
    return FUNCTIONS[NO_RULE](function, *arguments, **keywords)
