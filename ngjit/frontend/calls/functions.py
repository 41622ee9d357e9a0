"""Following a call into one of the user's Python functions."""

from __future__ import annotations

import types
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from mlir import ir

from ngjit.contract.signature import Attribute, HasLength, Is, Item
from ngjit.errors import UnsupportedError
from ngjit.frontend.calls import following
from ngjit.frontend.outside.inputs import current_inputs
from ngjit.frontend.outside.places import function_source
from ngjit.frontend.outside.provenance import is_algorithm
from ngjit.frontend.recording.registry import FUNCTIONS

MAX_CALL_DEPTH = 64  # each takes several Python frames, and Python allows a thousand
MAX_CALLS = 50_000  # a second or two of tracing


@dataclass(eq=False)
class Activation:
    """A call that is being traced."""

    function: types.FunctionType
    block: ir.Block
    call_count: int
    operation_count: int
    routine: Any = None  # if it is compiled as a function


class Recursion(NamedTuple):
    """How a recursive call is traced. The tracer supplies this, from `control`."""

    call: Callable[[Sequence[Activation], types.FunctionType, Any, Any], Any]


class _Stack(dict[types.FunctionType, list[Activation]]):
    pass


def call_user_function(
    function: types.FunctionType, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Any:
    if is_algorithm(function) and function in FUNCTIONS:  # an intrinsic
        return FUNCTIONS[function](*args, **kwargs)
    inputs = current_inputs()
    if inputs.call_depth >= MAX_CALL_DEPTH:
        raise nesting_error()
    if inputs.call_count >= MAX_CALLS:
        inputs.graph.is_past_limit = True
        raise UnsupportedError(
            f"This function is too large to compile: it makes over {MAX_CALLS:,} Python calls.",
            "Make the calls in a loop over a range or an array, which is traced only once.",
        )
    following.note_call(function)
    inputs.call_count += 1
    inputs.call_depth += 1
    try:
        return _run(function, args, kwargs)
    finally:
        inputs.call_depth -= 1


def nesting_error() -> UnsupportedError:
    return UnsupportedError(
        f"Calls are nested too deeply to compile: the limit is {MAX_CALL_DEPTH}.",
        "Move the outer calls out of the compiled function.",
    )


def _run(function: types.FunctionType, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    from ngjit.frontend.calls import (
        hooks,  # their copies call back into this module
        sourceless,
    )

    if hooks.is_hooked(function):  # defined by the code being traced
        return _follow(function, function, args, kwargs)
    if sourceless.is_copy(function):
        return sourceless.call_exposed(function, args, kwargs)
    defaults = function.__defaults__ or (), function.__kwdefaults__ or {}
    if not is_algorithm(function):
        code = Attribute(function_source(function), "__code__")
        current_inputs().guard(Is(code, function.__code__))
        defaults = _lifted_defaults(function, args, kwargs)
    if copy := hooks.hooked_copy(function):
        copy.__defaults__, copy.__kwdefaults__ = defaults
        return _follow(function, copy, args, kwargs)
    return sourceless.call_copy(function, defaults, args, kwargs)


def _follow(function: types.FunctionType, copy: types.FunctionType, args: Any, kwargs: Any) -> Any:
    inputs = current_inputs()
    active = inputs.graph.own(_Stack).setdefault(function, [])
    counts = inputs.call_count, inputs.graph.operation_count
    active.append(Activation(function, ir.InsertionPoint.current.block, *counts))
    try:
        if len(active) > 1 or function.__code__ in inputs.graph.lessons.called:
            return inputs.graph.part(Recursion).call(active, copy, args, kwargs)
        return copy(*args, **kwargs)
    finally:
        active.pop()


def _lifted_defaults(
    function: types.FunctionType, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """Only those that this call uses are lifted, and so guarded."""
    inputs, code, owner = current_inputs(), function.__code__, function_source(function)
    positional, named = list(function.__defaults__ or ()), dict(function.__kwdefaults__ or {})
    first, source = code.co_argcount - len(positional), Attribute(owner, "__defaults__")
    for at in range(max(first, len(args)), code.co_argcount):
        if at < code.co_posonlyargcount or code.co_varnames[at] not in kwargs:
            inputs.guard(HasLength(source, len(positional)))
            positional[at - first] = inputs.lift(positional[at - first], Item(source, at - first))
    for name, value in named.items():
        if name not in kwargs:
            named[name] = inputs.lift(value, Item(Attribute(owner, "__kwdefaults__"), name))
    return tuple(positional), named
