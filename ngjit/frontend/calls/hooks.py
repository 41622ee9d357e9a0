"""What rewritten code calls. Outside a trace, as in a host call, each hook does the plain thing."""

from __future__ import annotations

import functools
import importlib
import sys
import types
from typing import Any

from ngjit.frontend.calls.attributes import get_attribute, set_attribute
from ngjit.frontend.calls.comparisons import compare
from ngjit.frontend.calls.containers import made, repeated, starred, unpacked
from ngjit.frontend.calls.dispatch import call
from ngjit.frontend.calls.tables import item_of, sliceable
from ngjit.frontend.outside.inputs import Reader, current_inputs
from ngjit.frontend.outside.places import (
    MISSING,
    Unread,
    lift_lazily,
    read_variable,
    variable_place,
)
from ngjit.frontend.outside.provenance import is_algorithm
from ngjit.frontend.outside.proxies import unexposed
from ngjit.frontend.recording.constants import TRACERS_EXCEPTIONS
from ngjit.frontend.recording.graph import current_graph, is_tracing
from ngjit.frontend.recording.raising import is_catchable
from ngjit.frontend.source.rewriter import MARK, hook_variable, rewritten_code


class ControlHooks(types.SimpleNamespace):
    """What rewritten loops and branches call. The tracer supplies them, from `control`."""


class _Accessor:
    """Stands before a dot, so that Python itself sorts out `=`, `+=`, `del` and private names."""

    def __init__(self, owner: Any, reader: Reader | None = None) -> None:
        object.__setattr__(self, "state", (owner, reader))

    def __delattr__(self, name: str) -> None:
        setattr(self, name, MISSING)


def _state(accessor: _Accessor) -> tuple[Any, Reader | None]:
    state: tuple[Any, Reader | None] = object.__getattribute__(accessor, "state")
    return state


class _Attributes(_Accessor):
    def __getattribute__(self, name: str) -> Any:
        owner, reader = _state(self)
        return unexposed(get_attribute(owner, name, reader))

    def __setattr__(self, name: str, value: Any) -> None:
        set_attribute(_state(self)[0], name, value)


class _Variables(_Accessor):
    """The globals and closure variables of a function."""

    def __getattribute__(self, name: str) -> Any:
        function, reader = _state(self)
        if is_tracing() and not is_algorithm(function):
            return read_variable(function, name, reader)
        if cell := cells_of(function).get(name):
            return cell.cell_contents
        namespace = function.__globals__
        return namespace[name] if name in namespace else eval(name, namespace)

    def __setattr__(self, name: str, value: Any) -> None:
        function = _state(self)[0]
        if is_tracing():
            variable_place(function, name).write(value)
        elif cell := cells_of(function).get(name):
            cell.cell_contents = value
        else:
            function.__globals__[name] = value


def cells_of(function: types.FunctionType) -> dict[str, types.CellType]:
    return dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))


def variables_read_through(hook: types.CellType) -> types.FunctionType:
    """The function whose globals and closure variables this hook reads."""
    function: types.FunctionType = _state(hook.cell_contents)[0]
    return function


def _dot(owner: Any, reader: Reader | None = None) -> Any:
    return _Attributes(owner, reader) if is_tracing() and type(owner) is not Unread else owner


def pass_our_exceptions() -> None:
    """Runs first in each `except` block: what stops the tracer is not the user's to handle."""
    error = sys.exception()
    if error is not None and is_tracing() and error is not current_inputs().callers_exception:
        if isinstance(error, (*TRACERS_EXCEPTIONS, KeyboardInterrupt)) or not is_catchable(error):
            raise error
        current_graph().sizes.give_up()  # exact sizes may not raise it
        current_inputs().arrays.flags_matter = True  # it may be "array is read-only"


def _imported(variables: _Variables, module: str, name: str) -> Any:
    package = _state(variables)[0].__globals__.get("__package__")
    return getattr(_dot(importlib.import_module(module, package)), name)


_SHARED_HOOKS = {
    "call": call,
    "dot": _dot,
    "dot_unread": functools.partial(_dot, reader=lift_lazily),
    "at": sliceable,
    "made": made,
    "unpacked": unpacked,
    "repeated": repeated,
    "starred": functools.partial(starred, call),
    "item": item_of,
    "compare": compare,
    "decorator": functools.partial(functools.partial, call),
    "handler": pass_our_exceptions,
    "imported": _imported,
}
_SHARED_CELLS = {hook_variable(name): types.CellType(hook) for name, hook in _SHARED_HOOKS.items()}


def is_hooked(function: types.FunctionType) -> bool:
    constants = function.__code__.co_consts
    return bool(constants) and type(constants[-1]) is str and constants[-1] == MARK


def hooked_copy(function: types.FunctionType) -> types.FunctionType | None:
    """The function rewritten, with its real globals and closure; None if it has no source."""
    code = rewritten_code(function)
    if code is None:
        return None
    cells = _SHARED_CELLS | cells_of(function)
    cells[hook_variable("control")] = types.CellType(current_graph().part(ControlHooks))
    cells[hook_variable("names")] = types.CellType(_Variables(function))
    cells[hook_variable("unread")] = types.CellType(_Variables(function, lift_lazily))
    closure = tuple(cells[name] for name in code.co_freevars)
    return types.FunctionType(code, function.__globals__, function.__name__, None, closure)
