"""Tracing a function whose source is missing: its own bytecode runs, among proxies.

The copy has empty globals, so each global that it reads falls through to its built-ins, which
lift the real one and wrap it so that calls and attribute reads still reach the hooks.
"""

from __future__ import annotations

import builtins
import dis
import functools
import itertools
import types
from collections.abc import Iterator
from typing import Any

from ngjit.errors import SourceLine, UnsupportedError
from ngjit.frontend.calls.hooks import pass_our_exceptions
from ngjit.frontend.calls.protocols import expose
from ngjit.frontend.outside.inputs import current_inputs
from ngjit.frontend.outside.places import MISSING, read_variable, variable_place
from ngjit.frontend.outside.proxies import real_of
from ngjit.frontend.recording.graph import is_tracing
from ngjit.frontend.values.variant import Variant, on_each_outer_arm
from ngjit.frontend.values.variant_sequences import holds_only_numbers

_MODULE_FIELDS = ("__name__", "__package__", "__spec__")  # Python reads these directly


class _Namespace(dict[str, Any]):
    def __init__(self, function: types.FunctionType) -> None:
        super().__init__(__import__=_import)
        self.function = function

    def __missing__(self, name: str) -> Any:
        try:
            if is_tracing():
                pass_our_exceptions()  # `except Exception:` begins by looking up that name
                return expose(read_variable(self.function, name))
            return eval(name, self.function.__globals__)
        except NameError:
            raise KeyError(name) from None


def _import(*operands: Any) -> Any:
    module = builtins.__import__(*operands)
    return expose(module) if is_tracing() else module


def is_copy(function: types.FunctionType) -> bool:
    return isinstance(function.__globals__.get("__builtins__"), _Namespace)


def _instructions(code: types.CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _instructions(constant)


@functools.lru_cache(maxsize=256)
def _survey(code: types.CodeType) -> tuple[list[str], bool]:
    """The outside variables that the code assigns, and whether it compares identities."""
    instructions = list(_instructions(code))
    assigned = [
        each.argval
        for each in instructions
        if each.opname in ("STORE_GLOBAL", "DELETE_GLOBAL")
        or (each.opname in ("STORE_DEREF", "DELETE_DEREF") and each.argval in code.co_freevars)
    ]
    pairs = itertools.pairwise(instructions)
    return assigned, any(b.opname == "IS_OP" and a.opname != "LOAD_CONST" for a, b in pairs)


def call_copy(
    function: types.FunctionType,
    defaults: tuple[tuple[Any, ...], dict[str, Any]],
    args: tuple[Any, ...],
    kwargs: dict[str, Any],
) -> Any:
    inputs, code = current_inputs(), function.__code__
    assigned, compares_identities = _survey(code)
    if assigned:
        raise UnsupportedError(
            f"{function.__name__} assigns to {assigned[0]!r} in an outer scope, "
            "which needs its source, and that is not available.",
            "Define the function in a file, or return the value.",
            SourceLine(code.co_filename, code.co_firstlineno),
        )
    inputs.graph.without_source.add(code.co_filename)
    inputs.arrays.identities_matter |= compares_identities
    namespace = {name: function.__globals__.get(name) for name in _MODULE_FIELDS}
    namespace["__builtins__"] = _Namespace(function)
    closure = tuple(_cell(function, name) for name in code.co_freevars)
    copy = types.FunctionType(code, namespace, function.__name__, None, closure)
    copy.__defaults__, copy.__kwdefaults__ = expose(defaults)
    return call_exposed(copy, args, kwargs)


def _cell(function: types.FunctionType, name: str) -> types.CellType:
    value = variable_place(function, name).read()
    if value is MISSING:
        return types.CellType()
    return types.CellType(value if name == "__class__" else expose(value))


def call_exposed(copy: types.FunctionType, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    def run(*args: Any, **kwargs: Any) -> Any:
        return copy(*expose(args), **expose(kwargs))

    def unless_variant(value: Any) -> Any:
        return value if type(value) is Variant else expose(value)

    variants = [each for each in (*args, *kwargs.values()) if type(each) is Variant]
    if variants and _only_stores(copy, args):
        return copy(*map(unless_variant, args), **{k: unless_variant(v) for k, v in kwargs.items()})
    if not variants or (holds_only_numbers(variants) and not _tests_types(copy.__code__)):
        return run(*args, **kwargs)
    return on_each_outer_arm(run, *args, **kwargs)


def _only_stores(function: types.FunctionType, args: tuple[Any, ...]) -> bool:
    """Is it the constructor that Python wrote for a dataclass or a named tuple?"""
    if function.__code__.co_filename != "<string>" or not args:
        return False
    first: Any = real_of(args[0])
    if function.__name__ == "__init__":
        return hasattr(first, "__dataclass_params__") and bool(first.__dataclass_params__.init)
    return (
        isinstance(first, type)
        and hasattr(first, "_fields")
        and "_cls" in function.__code__.co_varnames
    )


def _tests_types(code: types.CodeType) -> bool:
    """Might it tell numbers of two types apart without a call or an operator?"""
    return any(
        each.opname in ("IS_OP", "MATCH_CLASS") or each.argval == "__class__"
        for each in _instructions(code)
    )
