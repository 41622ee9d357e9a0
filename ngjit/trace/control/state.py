"""What the body of a loop or a branch can change: variables, and the objects that they reach.

A body is traced once however often it runs, so a change to an object cannot be compiled.
"""

from __future__ import annotations

import array
import gc
import itertools
import operator
from collections.abc import Callable, Collection, Iterator, Sequence
from types import BuiltinFunctionType, CodeType, FrameType, FunctionType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from ngjit.trace import calls
from ngjit.trace.control.sequences import CountedIterator
from ngjit.trace.control.variables import Variable, variables_of
from ngjit.trace.inputs import current_inputs
from ngjit.trace.proxies import Proxy, real_of

Values = dict[Variable, Any]
_ATOMS = (int, float, complex, str, bytes, range, type(None), np.generic, np.dtype, np.ufunc)
_OPAQUE = (*_ATOMS, type, ModuleType, CodeType, FrameType)


def is_atom(value: Any) -> bool:
    """Is this a value that neither changes nor holds a traced one?"""
    return issubclass(type(value), _OPAQUE)


class Body(NamedTuple):
    """The user's code in a loop or a branch."""

    functions: Sequence[Callable[..., Any]]
    dead: Collection[str] = ()  # variables that nothing reads after it
    extra: Sequence[Variable] = ()  # ours, for a condition or a result


class State:
    """A snapshot, taken before `body` is traced."""

    def __init__(self, body: Body) -> None:
        self._writes = calls.outside_write_count()
        self._objects: dict[int, tuple[Any, list[Any], Any]] = {}
        own = [each for function in body.functions for each in variables_of(function)]
        self._variables = {id(each.cell): each for each in (*own, *body.extra)}
        self._own, self._dead = set(self._variables.values()), body.dead
        self._explore([each.value for each in self._variables.values() if _is_users(each)])
        self.entry = self.values()

    def _explore(self, pending: list[Any]) -> None:
        while pending:
            value = pending.pop()
            if is_atom(value) or id(value) in self._objects:
                continue
            parts = _parts(value)
            self._objects[id(value)] = (value, parts, _progress(value))
            pending += parts
            if type(value) is FunctionType and not _is_ours(value.__module__):
                for each in filter(_is_users, variables_of(value)):  # it may assign to them
                    pending.append(self._variables.setdefault(id(each.cell), each).value)

    def values(self) -> Values:
        return {variable: variable.value for variable in self._variables.values()}

    def restore(self) -> None:
        for variable, value in self.entry.items():
            variable.value = value

    def changed(self, *outcomes: Values) -> list[Variable]:
        return [
            variable
            for variable, value in self.entry.items()
            if any(outcome[variable] is not value for outcome in outcomes)
        ]

    def is_own(self, variable: Variable) -> bool:
        """Is it the body's, and not one of the same name in a function that the body calls?"""
        return variable in self._own

    def is_live(self, variable: Variable) -> bool:
        return not (variable.name in self._dead and self.is_own(variable))

    def existed(self, value: Any) -> bool:
        return id(value) in self._objects or current_inputs().origin(value) is not None

    def effect(self) -> str | None:
        """What has been done to Python objects since the snapshot, as the end of a sentence."""
        if calls.outside_write_count() != self._writes:
            return "changes an object from outside the function"
        for value, parts, progress in self._objects.values():
            now = _parts(value)
            is_same = len(now) == len(parts) and all(map(operator.is_, now, parts))
            if not is_same or _progress(value) != progress:
                if isinstance(value, Iterator):
                    return "advances an iterator"
                example = ", as list.append does" if isinstance(value, list) else ""
                return f"changes a Python {type(value).__name__} object{example}"
        return None


def _is_users(variable: Variable) -> bool:
    return not variable.name.startswith("__ngjit")


def _is_ours(module: str | None) -> bool:
    return str(module).partition(".")[0] == "ngjit"


def _parts(value: Any) -> list[Any]:
    """The objects that `value` refers to."""
    kind = type(value)
    if issubclass(kind, Proxy):  # changes to outside objects are counted as they are made
        return [] if current_inputs().origin(value) else [real_of(value)]
    if _is_ours(kind.__module__):
        return []
    if kind is FunctionType:
        return [value.__defaults__, value.__kwdefaults__, value.__dict__]
    if kind is BuiltinFunctionType:
        return [value.__self__]
    # Asking for `__dict__` may create it, which must not look like a change later.
    attributes = vars(value) if kind.__dictoffset__ else {}
    keys = list(dict.keys(value)) if issubclass(kind, dict) else []
    return [*keys, *attributes.values(), *gc.get_referents(value)]


def _progress(value: Any) -> Any:
    """The state that an object keeps in something other than references."""
    kind = type(value)
    if issubclass(kind, CountedIterator):
        return value.position
    if _is_ours(kind.__module__):
        return None
    if kind in (bytearray, array.array, itertools.count):
        return repr(value)
    if hasattr(kind, "gi_frame"):
        return value.gi_frame and value.gi_frame.f_lasti
    return operator.length_hint(value) if hasattr(kind, "__length_hint__") else None
