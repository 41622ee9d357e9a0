"""What Numba's IR of a function shows: that it is plain arithmetic, or returns an argument."""

from __future__ import annotations

import operator
from typing import Any, Literal, NamedTuple

_EXACT_OPERATORS = (operator.add, operator.sub, operator.mul, operator.neg)
_HARMLESS_OPTIONS = ("nopython", "nogil", "error_model", "boundscheck", "inline", "forceinline")
_VIEWS = ("T", "reshape", "ravel", "transpose", "view")


def _ir_of(function: Any) -> Any:
    from numba.core.compiler import run_frontend

    return run_frontend(function.py_func)


def is_float_arithmetic(function: Any, count: int) -> bool:
    """Given `count` floats, does it only add, subtract, multiply, and divide by constants?

    That rounds alike in Numba and in Python and cannot raise, so the body may be inlined.
    """
    from numba.core import ir

    has_options = any(
        value and name not in _HARMLESS_OPTIONS for name, value in function.targetoptions.items()
    )
    if has_options or function.locals or not function._can_compile:
        return False
    code = function.py_func.__code__
    if code.co_names or code.co_freevars:
        return False
    body = _ir_of(function)
    if body.arg_count != count or code.co_argcount != count or len(body.blocks) != 1:
        return False
    *statements, end = next(iter(body.blocks.values())).body
    floats: set[str] = set()
    constants: dict[str, float] = {}
    for statement in statements:
        value = getattr(statement, "value", None)
        if isinstance(value, ir.Const) and type(value.value) in (int, float):
            if abs(value.value) >= 1 << 53:
                return False
            constants[statement.target.name] = value.value
        elif isinstance(value, ir.Arg) or _gives_float(value, floats, constants):
            floats.add(statement.target.name)
        else:
            return False
    return isinstance(end, ir.Return) and end.value.name in floats


def _gives_float(value: Any, floats: set[str], constants: dict[str, float]) -> bool:
    from numba.core import ir

    if not isinstance(value, ir.Expr):
        return isinstance(value, ir.Var) and value.name in floats
    if floats.isdisjoint(each.name for each in value.list_vars()):
        return False
    if value.op not in ("binop", "unary"):
        return bool(value.op == "cast")
    is_safe_division = value.fn is operator.truediv and constants.get(value.rhs.name)
    return value.fn in _EXACT_OPERATORS or bool(is_safe_division)


class Alias(NamedTuple):
    """An argument `itself`, a `slice` of it without steps, or perhaps some `other` view."""

    parameter: str
    kind: Literal["itself", "slice", "other"]


def returned_alias(function: Any, place: tuple[int, ...]) -> Alias | None:
    """The argument that the array at this place of the result evidently comes from.

    Each run checks the answer, so one that is missed is an error and never a silent copy.
    """
    from numba.core import ir

    body = _ir_of(function)
    ends = [block.terminator for block in body.blocks.values()]
    reader = _Aliases(body._definitions)
    found = set().union(*(reader.of(end.value, place) for end in ends if type(end) is ir.Return))
    aliases = [each for each in found if each]
    if not aliases:
        return None
    return aliases[0] if len(found) == 1 else min(aliases)._replace(kind="other")


class _Aliases:
    def __init__(self, definitions: dict[str, list[Any]]) -> None:
        self._definitions = definitions
        self._open: set[str] = set()

    def of(self, value: Any, place: tuple[int, ...] = ()) -> set[Alias | None]:
        """All that the value may be, with None for a new array."""
        from numba.core import ir

        if isinstance(value, ir.Arg):
            return {None if place else Alias(value.name, "itself")}
        if isinstance(value, ir.Var):
            if value.name in self._open:
                return set()
            self._open.add(value.name)
            found = set().union(*(self.of(each, place) for each in self._definitions[value.name]))
            self._open.remove(value.name)
            return found
        match getattr(value, "op", None):
            case "cast":
                return self.of(value.value, place)
            case "inplace_binop":
                return self.of(value.lhs)
            case "build_tuple" if place:
                return self.of(value.items[place[0]], place[1:])
            case "getitem" | "static_getitem" if sizes := self._slice_sizes(value):
                return self._views(value.value, is_plain=max(sizes) <= 2)
            case "getattr" if value.attr in _VIEWS:
                return self._views(value.value, is_plain=False)
            case "call" if getattr(self._definition(value.func), "op", None) == "getattr":
                return self.of(value.func)
        return {None}

    def _views(self, base: Any, is_plain: bool) -> set[Alias | None]:
        return {
            each and each._replace(kind="slice" if is_plain and each.kind != "other" else "other")
            for each in self.of(base)
        }

    def _definition(self, variable: Any) -> Any:
        return self._definitions[variable.name][0]

    def _slice_sizes(self, subscript: Any) -> list[int]:
        """The number of operands of each slice, if the subscript has only slices."""
        variable = subscript.index if subscript.op == "getitem" else subscript.index_var
        index = variable and self._definition(variable)
        is_tuple = getattr(index, "op", None) == "build_tuple"
        entries = list(map(self._definition, index.items)) if is_tuple else [index]
        are_slices = all(
            getattr(each, "op", None) == "call"
            and getattr(self._definition(each.func), "value", None) is slice
            for each in entries
        )
        return [len(each.args) for each in entries] if are_slices else []
