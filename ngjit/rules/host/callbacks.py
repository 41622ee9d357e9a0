"""The user's function as an argument of a host call, as a solver or `DataFrame.apply` takes one.

Trials call it too, so it must have no effect. It is therefore made again, for each trial and each
run, over the values that it names. Those cross over as arguments do, and it can reach nothing else.
"""

from __future__ import annotations

import dis
import functools
import itertools
import types
from collections.abc import Callable, Iterator
from typing import Any, NoReturn

from ngjit.contract.signature import Attribute, Compiled, Is
from ngjit.errors import UnsupportedError
from ngjit.frontend.calls.hooks import cells_of, is_hooked, variables_read_through
from ngjit.frontend.outside.contents import is_same_list
from ngjit.frontend.outside.inputs import current_inputs
from ngjit.frontend.outside.places import function_source, read_variable
from ngjit.frontend.outside.provenance import is_user_class, is_user_function, package_of
from ngjit.frontend.outside.purity import NUMERIC_PACKAGES
from ngjit.frontend.recording.registry import CALLBACK, rule
from ngjit.frontend.source.nodes import HOOK_PREFIX
from ngjit.frontend.source.rewriter import hook_variable
from ngjit.rules.host.recipes import Recipe
from ngjit.rules.host.trials.forecast import USE_HOST_CALL
from ngjit.trees import leaves, map_leaves

_VARIABLE_HOOKS = (hook_variable("names"), hook_variable("unread"))
_OUTWARD = ("STORE_GLOBAL", "DELETE_GLOBAL", "IMPORT_NAME")
_MODULES = (*NUMERIC_PACKAGES, "pandas", "xarray", "operator", "itertools", "functools")


@rule(CALLBACK)
def callback(function: Any, send: Callable[[Any], Any], callers: tuple[Any, ...] = ()) -> Recipe:
    """`send` gives the form in which a value that it uses crosses over."""

    def sent(value: Any) -> Any:
        if is_user_function(value) or isinstance(value, Compiled | functools.partial):
            return callback(value, send, (*callers, function))
        if isinstance(value, types.ModuleType) and package_of(value) in _MODULES:
            return value
        if isinstance(value, types.ModuleType) or is_user_class(value):
            _refuse(function, f"uses {value.__name__}")
        return value if value is print else send(value)

    if isinstance(function, functools.partial):
        parts = map_leaves(sent, ((function.func, *function.args), function.keywords))
        return Recipe(functools.partial, *parts)
    if isinstance(function, Compiled):
        return callback(function.py_func, send, callers)
    steps = list(_instructions(function.__code__))
    if function in callers or any(each.opname in _OUTWARD for each in steps):
        _refuse(function, "calls itself, imports a module or assigns to a global")
    values = map_leaves(sent, (_local if is_hooked(function) else _outside)(function, steps))
    hooks = {name: x for name, x in cells_of(function).items() if name.startswith(HOOK_PREFIX)}
    return Recipe(functools.partial(_rebuilt, function.__code__, hooks), values, {})


def _instructions(code: types.CodeType) -> Iterator[dis.Instruction]:
    yield from (each for each in dis.get_instructions(code) if each.opname != "EXTENDED_ARG")
    for inner in (each for each in code.co_consts if isinstance(each, types.CodeType)):
        yield from _instructions(inner)


def _local(function: types.FunctionType, steps: list[dis.Instruction]) -> tuple[Any, ...]:
    """The closure, the globals and the defaults of a function that the traced code has defined."""
    cells = cells_of(function)
    uses = (then for first, then in itertools.pairwise(steps) if first.argval in _VARIABLE_HOOKS)
    names = {each.argval for each in uses if each.opname.endswith(("_ATTR", "_METHOD"))}
    hooks = [cells[name] for name in _VARIABLE_HOOKS if name in cells]
    outer = variables_read_through(hooks[0]) if hooks else function
    own = {name: x.cell_contents for name, x in cells.items() if not name.startswith(HOOK_PREFIX)}
    found = {name: read_variable(outer, name) for name in sorted(names)}
    return own, found, function.__defaults__, function.__kwdefaults__


def _outside(function: types.FunctionType, steps: list[dis.Instruction]) -> tuple[Any, ...]:
    inputs, source = current_inputs(), function_source(function)
    inputs.guard(Is(Attribute(source, "__code__"), function.__code__))
    names = sorted({each.argval for each in steps if each.opname == "LOAD_GLOBAL"})
    variables = [
        {name: read_variable(function, name) for name in group}
        for group in (function.__code__.co_freevars, names)
    ]
    defaults = ("__defaults__", "__kwdefaults__")
    return *variables, *(inputs.lift(getattr(function, x), Attribute(source, x)) for x in defaults)


def _refuse(function: Any, deed: str) -> NoReturn:
    name = getattr(function, "__name__", None) or function.co_name
    raise UnsupportedError(
        f"A host call would call back into {name}, which {deed}, so it cannot be tried out.",
        USE_HOST_CALL,
    )


def _rebuilt(
    code: types.CodeType,
    hooks: dict[str, types.CellType],
    closure: dict[str, Any],
    globals_: dict[str, Any],
    defaults: Any,
    keyword_defaults: Any,
) -> Callable[..., Any]:
    namespace = types.SimpleNamespace(**globals_)
    cells = hooks | dict.fromkeys(_VARIABLE_HOOKS, types.CellType(namespace))
    own = {name: types.CellType(value) for name, value in closure.items()}
    in_order = tuple((cells | own)[name] for name in code.co_freevars)
    function = types.FunctionType(code, dict(globals_), None, defaults, in_order)
    function.__kwdefaults__ = keyword_defaults

    def state() -> list[Any]:
        return leaves(([x.cell_contents for x in own.values()], vars(namespace), defaults))

    before = state()

    @functools.wraps(function)  # `curve_fit` counts its parameters
    def call(*args: Any, **kwargs: Any) -> Any:
        result = function(*args, **kwargs)
        if not is_same_list(state(), before):
            _refuse(code, "changes a variable or a container outside itself")
        return result

    return call
