"""What the body of a loop or a branch can change: variables, and the objects that they reach.

A body is traced once however often it runs. An item, an attribute or a global that it rebinds
becomes one more variable, and any other change to an object cannot be compiled.
"""

from __future__ import annotations

import array
import ctypes
import gc
import hashlib
from collections import ChainMap, Counter, deque
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from types import BuiltinFunctionType, CodeType, FrameType, FunctionType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from ngjit.errors import Reason
from ngjit.frontend.control.sequences import CountedIterator
from ngjit.frontend.control.slots import ItemSlot, PlaceSlot
from ngjit.frontend.control.variables import CellVariable, Variable, variables_of
from ngjit.frontend.outside.contents import contents_of, is_same_list
from ngjit.frontend.outside.inputs import Known, current_inputs
from ngjit.frontend.outside.places import MISSING, differs
from ngjit.frontend.outside.provenance import is_numba_function
from ngjit.frontend.outside.proxies import Proxy, real_of
from ngjit.frontend.outside.reach import is_library_object
from ngjit.frontend.recording.creations import Outside, creations_of, promote_at
from ngjit.frontend.recording.graph import current_graph
from ngjit.frontend.recording.history import Retrace
from ngjit.frontend.recording.registry import CONTAINER_RULES
from ngjit.frontend.values.variant import Variant, possible_values

Values = Mapping[Variable, Any]
_MAKE_IT_INSIDE = "Fill a new container in the function, and return that."
_ATOMS = (int, float, complex, str, bytes, range, type(None), np.generic, np.dtype, np.ufunc)
_CONTAINERS = (list, dict, set, deque, bytearray, array.array)
_HASHES = (type(hashlib.sha256()), hashlib.blake2b, hashlib.blake2s)
_OPAQUE = (*_ATOMS, type, ModuleType, CodeType, FrameType)


def is_atom(value: Any) -> bool:
    """Is this a value that neither changes nor holds a traced one?"""
    return issubclass(type(value), _OPAQUE) or is_numba_function(value)


class Body(NamedTuple):
    """The user's code in a loop or a branch."""

    functions: Sequence[Callable[..., Any]]
    dead: Collection[str] = ()  # variables that nothing reads after it
    extra: Sequence[CellVariable] = ()  # ours, for a condition or a result


class State:
    """A snapshot, taken before `body` is traced."""

    def __init__(self, body: Body) -> None:
        inputs = self._inputs = current_inputs()
        self._writes, self._appends = dict(inputs.writes), self._count_appends()
        self._objects: dict[int, tuple[Any, list[Any], Any]] = {}
        self._slots: dict[tuple[int, Any], Variable] = {}
        own = [each for function in body.functions for each in variables_of(function)]
        self._cells = {id(each.cell): each for each in (*own, *body.extra) if not each.is_hook}
        self._own, self._dead = set(self._cells.values()), body.dead
        self._explore([each.value for each in self._own])
        self._explore([value for _, value in inputs.writes.values()])
        self._explore(
            [each.stand_in for each in inputs.known.values() if each.contents is not None]
        )
        self.entry: dict[Variable, Any] = {each: each.value for each in self._cells.values()}

    def _count_appends(self) -> Counter[Known]:
        return Counter({x: len(x.appended) for x in self._inputs.known.values() if x.appended})

    def _explore(self, pending: list[Any]) -> None:
        while pending:
            value = pending.pop()
            if is_atom(value) or id(value) in self._objects:
                continue
            parts = _parts(value)
            self._objects[id(value)] = (value, parts, _progress(value))
            pending += parts
            if type(value) is FunctionType and not _is_ours(value.__module__):
                cells = [each for each in variables_of(value) if not each.is_hook]  # it may assign
                pending += [self._cells.setdefault(id(each.cell), each).value for each in cells]

    def values(self) -> Values:
        """A slot that is found later had its first value at this time."""
        return ChainMap({variable: variable.value for variable in self.entry}, self.entry)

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
        return id(value) in self._objects or self._inputs.origin(value) is not None

    def has_slots(self, value: Any) -> bool:
        """Does the body rebind an item or an attribute of this object?"""
        owners = {owner for owner, _ in self._slots}
        return any(id(each) in owners for each in (value, *_attributes(value)))

    def effect(self) -> Reason | None:
        """Find the slots that were rebound. Any other change is told, as the end of a sentence."""
        if self._count_appends() != self._appends:
            return Reason("appends to a list from outside the function", _MAKE_IT_INSIDE)
        return self._outside_effect() or self._object_effect()

    def _changed_containers(self) -> Iterator[tuple[Any, int]]:
        """Those that could be run-time ones, each with the change in its size."""
        for value, parts, _ in self._objects.values():
            if creations_of(value) and not is_same_list(now := _parts(value), parts):
                yield value, len(now) - len(parts)

    def growth(self) -> int:
        appended = (self._count_appends() - self._appends).total()
        return appended + sum(abs(change) for _, change in self._changed_containers())

    def promote_changed(self) -> None:
        changed = self._changed_containers()
        resized = [value for value, change in changed if change or self._is_rearranged(value)]
        for each in resized:
            CONTAINER_RULES[promote_at](each)
        logs = self._count_appends() - self._appends if self._inputs.graph.has_python else ()
        places = [Outside(each.source, each.real, is_whole=False) for each in logs]
        promote_at([*places, *(x for each in resized for x in creations_of(each))], is_resized=True)

    def _is_rearranged(self, container: Any) -> bool:
        """Has more changed than items that can be carried as variables?"""
        if not isinstance(container, dict):
            return type(container) is not list
        before = self._objects[id(container)][1]
        return not is_same_list(list(container), before[: 2 * len(container) : 2])

    def _add_slot(self, key: tuple[int, Any], slot: Variable, first: Any) -> None:
        self._slots[key], self.entry[slot] = slot, first

    def _outside_effect(self) -> Reason | None:
        for key, (place, value) in list(self._inputs.writes.items()):
            is_first_write = key not in self._writes
            first = place.unwritten() if is_first_write else self._writes[key][1]
            if value is first and not is_first_write:
                continue
            if value is MISSING or first is MISSING:
                return Reason(
                    f"adds {place.name!r} to an outside object, or deletes it",
                    "Set it before the loop or the branch, so that every path has it.",
                )
            if place.key not in self._slots:
                slot = PlaceSlot(place, first if is_first_write else MISSING)
                self._add_slot(place.key, slot, first)
        return None

    def _object_effect(self) -> Reason | None:
        for known in self._inputs.known.values():  # the body may have been the first to read one
            if known.contents is not None:
                parts = [*known.contents, *_attributes(known.stand_in)]
                self._objects.setdefault(id(known.stand_in), (known.stand_in, parts, None))
        for value, parts, progress in self._objects.values():
            now = _parts(value)
            is_same_size = len(now) == len(parts) and _progress(value) == progress
            pairs = enumerate(zip(now, parts, strict=False))
            changed = [at for at, (new, old) in pairs if new is not old and differs(new, old)]
            if not is_same_size or (changed and not self._add_items(value, parts, changed)):
                self._make_library_objects_late()
                return _change_to(value)
        return None

    def _make_library_objects_late(self) -> None:
        """The change may be inside one of them. Host calls would make it in the right order."""
        lessons = self._inputs.graph.lessons
        made = (value for value, _, _ in self._objects.values())
        if not lessons.makes_objects_late and any(
            map(self._holds_change, filter(is_library_object, made))
        ):
            lessons.makes_objects_late = True
            raise Retrace

    def _holds_change(self, value: Any) -> bool:
        pending, seen = [value], set()
        while pending:
            if (key := id(pending.pop())) in self._objects and key not in seen:
                seen.add(key)
                each, parts, progress = self._objects[key]
                if not is_same_list(_parts(each), parts) or _progress(each) != progress:
                    return True
                pending += parts
        return False

    def _add_items(self, container: Any, parts: list[Any], changed: list[int]) -> bool:
        is_dict = isinstance(container, dict)
        count = len(contents_of(container)) if is_dict or isinstance(container, list) else 0
        if changed[-1] >= count or (is_dict and not all(at % 2 for at in changed)):
            return False
        for at in changed:
            if (id(container), at) not in self._slots:
                slot = ItemSlot(container, parts[at - 1] if is_dict else at)
                self._add_slot((id(container), at), slot, parts[at])
        return True


def _change_to(value: Any) -> Reason:
    name, where = current_graph().last_calls.get(id(value), ("", None))
    means = f" with {name}" if name else ""
    if isinstance(value, Iterator):
        remedy = "Loop over the items with `for`, or keep a position in an array or a list."
        return Reason(f"advances an iterator{means}", remedy, where)
    remedy = "Keep what changes in arrays, numbers, lists, dicts or sets."
    if current_inputs().origin(value):
        remedy = _MAKE_IT_INSIDE
    elif isinstance(value, list | dict | set | deque):
        remedy = "Make it with a display, a comprehension or its class, as in [] or list(items)."
    return Reason(f"changes a Python {type(value).__name__} object{means}", remedy, where)


def _is_ours(module: str | None) -> bool:
    names = str(module).split(".")
    return names[0] == "ngjit" and names[1:2] != ["library"]


def _parts(value: Any) -> list[Any]:
    """The objects that `value` refers to."""
    kind = type(value)
    if issubclass(kind, Proxy):  # changes to outside objects are counted as they are made
        return [] if current_inputs().origin(value) else [real_of(value)]
    if kind is Variant:
        return possible_values(value)
    if _is_ours(kind.__module__):
        return []
    if kind is FunctionType:
        return [value.__defaults__, value.__kwdefaults__, value.__dict__]
    if kind is np.ndarray and value.dtype.hasobject:
        return list(value.flat)
    if kind is BuiltinFunctionType:
        return [value.__self__]
    attributes = _attributes(value)  # first, as asking for `__dict__` may create it
    if issubclass(kind, _CONTAINERS):
        return [*contents_of(value), *attributes]
    return [*attributes, *gc.get_referents(value)]


def _attributes(value: Any) -> list[dict[str, Any]]:
    return [vars(value)] if type(value).__dictoffset__ and hasattr(value, "__dict__") else []


def _progress(value: Any) -> Any:
    """The state that an object keeps in something other than references."""
    kind = type(value)
    if issubclass(kind, CountedIterator):
        return value.position
    if _is_ours(kind.__module__):
        return None
    if kind is np.ndarray:  # of an object that was made while tracing
        return None if value.dtype.hasobject else (value.shape, value.tobytes())
    if hasattr(kind, "gi_frame"):
        return value.gi_frame and value.gi_frame.f_lasti
    if hasattr(kind, "__next__") and not kind.__dictoffset__:
        # Most iterators have no way to tell their position, but each has it in its own bytes.
        header = object.__basicsize__
        return ctypes.string_at(id(value) + header, kind.__basicsize__ - header)
    if isinstance(value, _HASHES):
        return value.digest()
    return None
