"""`TracedInstance`: an object of the user's class, whose attributes lie in one row on the heap."""

from __future__ import annotations

import copy
import dataclasses
import functools
import operator
import types
from collections.abc import Callable, Hashable
from typing import Any, NoReturn

from ngjit.errors import UnsupportedError
from ngjit.frontend.calls import attributes
from ngjit.frontend.calls.dispatch import call
from ngjit.frontend.control.branches import as_bool, negate
from ngjit.frontend.outside.places import MISSING
from ngjit.frontend.outside.proxies import special_methods
from ngjit.frontend.recording.creations import Creation, note_instance
from ngjit.frontend.recording.graph import current_graph, user_location
from ngjit.frontend.recording.registry import CONTAINER_RULES
from ngjit.frontend.values.container import HeldInstance
from ngjit.rules.containers import comparing, functions, results
from ngjit.rules.containers.memory import Block
from ngjit.rules.containers.types import ContainerType, TracedContainer, type_at

_RELATIONS = {f"__{name}__": getattr(operator, name) for name in ("eq", "lt", "le", "gt", "ge")}
# These would have to see the real object.
_UNFOLLOWED = (
    *("__getattr__", "__getattribute__", "__setattr__", "__delattr__", "__del__", "__call__"),
    *("__copy__", "__enter__", "__next__", "__array__", "__array_ufunc__", "__array_function__"),
)
_OWN = ("__repr__", "__hash__", "__reduce_ex__", "__ne__", *_RELATIONS)


class TracedInstance(TracedContainer, HeldInstance):
    """Its type's `item` is the tuple of the attributes, and `fields` is that of their names."""

    header_words = 2

    @classmethod
    def of_(cls, creation: Hashable, state: dict[str, Any]) -> TracedInstance:
        type_ = type_at(creation, cls)
        type_.note(fields=tuple(state))
        type_.admit(tuple(state.values()))
        with user_location():
            new = cls(type_)
            new._block().reserve(1)
        new._store(state)
        return new

    def _block(self) -> Block:
        layout = self.type_.layout
        return Block(self.header_, 0, layout.width, layout.holds_addresses)

    def _store(self, state: dict[str, Any]) -> None:
        self.type_.admit(values := tuple(state.values()))
        with user_location():
            self._block().rows().write(0, self.type_.layout.encode(values))

    def _state(self) -> dict[str, Any]:
        with user_location():
            values = self.type_.layout.decode(self._block().rows().read(0))
        return dict(zip(self.type_.settled("fields") or (), values, strict=True))

    def _refuse(self, action: str, remedy: str) -> NoReturn:
        raise UnsupportedError(
            f"This {self.real_type.__name__} exists only at run time, and cannot {action}.", remedy
        )

    def read_(self, name: str) -> Any:
        if name in (self.type_.settled("fields") or ()):
            return self._state()[name]
        if name == "__class__":
            return self.real_type
        member = attributes.definition(self.real_type.__mro__, name)[1]
        if isinstance(member, types.FunctionType | property):
            return attributes.bind(self.real_type, name, member, self)
        if hasattr(member, "__get__") and not isinstance(member, staticmethod | classmethod):
            self._refuse(f"give its {name}", "Use plain attributes, methods and properties.")
        if (value := attributes.class_attribute(self.real_type, name)) is MISSING:
            raise AttributeError(f"{self.real_type.__name__!r} object has no attribute {name!r}")
        return value

    def write_(self, name: str, value: Any) -> None:
        member = attributes.definition(self.real_type.__mro__, name)[1]
        if _is_frozen(self.real_type):
            raise dataclasses.FrozenInstanceError(f"cannot assign to field {name!r}")
        if isinstance(member, property) and member.fset and value is not MISSING:
            call(member.fset, self, value)
        elif name in (state := self._state()) and value is not MISSING:
            self._store(state | {name: value})
        else:
            self._refuse(f"gain or lose the attribute {name}", "Set every attribute in __init__.")

    def _special(self, name: str, /, *args: Any) -> Any:
        if not hasattr(self.real_type, name):
            raise TypeError(f"{self.real_type.__name__!r} object has no {name}")
        return call(self.read_(name), *args)

    def _related(self, name: str, other: Any) -> Any:
        method = getattr(self.real_type, name)
        if not isinstance(method, types.FunctionType):
            is_held = name == "__eq__" and isinstance(other, TracedContainer)
            return self.is_(other) if is_held else NotImplemented
        if not (dataclasses.is_dataclass(self.real_type) and _is_generated(method)):
            return self._special(name, other)
        if other.__class__ is not self.real_type:
            return NotImplemented
        owner = attributes.definition(self.real_type.__mro__, name)[0]
        names = [each.name for each in dataclasses.fields(owner) if each.compare]
        sides = (tuple(attributes.get_attribute(x, n) for n in names) for x in (self, other))
        return comparing.compare(_RELATIONS[name], *sides)

    def __ne__(self, other: object) -> Any:
        if isinstance(self.real_type.__ne__, types.FunctionType):
            return self._special("__ne__", other)
        equal = self._related("__eq__", other)
        return equal if equal is NotImplemented else negate(equal)

    def truth_(self) -> Any:
        if hasattr(self.real_type, "__bool__"):
            return self._special("__bool__")
        return self.size_() > 0 if hasattr(self.real_type, "__len__") else True

    def size_(self) -> Any:
        return self._special("__len__")

    def holds_(self, item: Any) -> Any:
        if not hasattr(self.real_type, "__contains__"):
            self._refuse("be searched with `in`", "Give its class a __contains__ method.")
        return as_bool(self._special("__contains__", item))

    def counted_(self) -> None:
        return None

    def array_(self, is_index: bool = False) -> NoReturn:
        self._refuse("be put into an array", "Make an array of each attribute.")

    def rule_for_(self, function: Any) -> Callable[..., Any] | None:
        if function is copy.copy or function is dataclasses.replace:
            return functools.partial(_copied, function)
        return functions.rule_for(function) if function in (bool, min, max) else None

    result_ = results.container_result
    shown_ = results.shown
    shared_array_ = staticmethod(results.shared_array)

    @classmethod
    def rebuilt_(cls, type_: ContainerType, address: int, estate: results.Estate) -> None:
        real: Any = object.__new__(cls.real_type)
        estate.built[address] = real

        def fill() -> None:
            (values,) = estate.items(type_, int(results.words_at(address, 1)[0]), 0, 1)
            for name, value in zip(type_.settled("fields") or (), values, strict=True):
                object.__setattr__(real, name, value)

        estate.in_turn(fill)

    def __getattr__(self, name: str) -> Any:
        """For code that is not rewritten, such as `operator.attrgetter`."""
        if name.startswith("__"):
            raise AttributeError(name)
        return self.read_(name)

    def __setattr__(self, name: str, value: Any) -> None:
        if name in ("type_", "header_"):
            object.__setattr__(self, name, value)
        else:
            self.write_(name, value)

    def __getitem__(self, key: Any) -> Any:
        return self._special("__getitem__", key)

    def __hash__(self) -> int:
        self._refuse("be a key of a dict or a set", "Use a number or a tuple that stands for it.")

    def __repr__(self) -> str:
        self._refuse("be turned into text", "Print it alone, or show its attributes.")

    def __reduce_ex__(self, protocol: Any) -> Any:
        self._refuse("be pickled or deeply copied", "Use copy.copy, or call its class.")


def _copied(function: Any, original: Any, /, **changes: Any) -> Any:
    if not isinstance(original, TracedInstance):
        raise UnsupportedError(
            f"{function.__name__} is given a container of objects that exist only at run time.",
            "Build the new one with a comprehension, or by calling its class.",
        )
    if function is copy.copy:
        return original.of_(Creation.here("copy"), original._state())
    names = (each.name for each in dataclasses.fields(original.real_type) if each.init)
    return call(original.real_type, **{name: original.read_(name) for name in names} | changes)


def _is_frozen(class_: Any) -> bool:
    return dataclasses.is_dataclass(class_) and bool(class_.__dataclass_params__.frozen)  # type: ignore[union-attr]


def _is_generated(method: Any) -> bool:
    return bool(method.__code__.co_filename == "<string>")


@functools.cache
def _traced_class(class_: type) -> type[TracedInstance]:
    written = {
        name
        for name in (*special_methods(class_), *_UNFOLLOWED)
        if isinstance(getattr(class_, name, None), types.FunctionType)
    } - ({"__setattr__", "__delattr__"} if _is_frozen(class_) else set())
    if unfollowed := sorted(written.intersection(_UNFOLLOWED)):
        raise UnsupportedError(
            f"{class_.__name__} objects are made at run time, and the class has {unfollowed[0]}.",
            "Keep their data in a dataclass or a tuple.",
        )
    members: dict[str, Any] = {
        **{n: functools.partialmethod(TracedInstance._special, n) for n in written - {*_OWN}},
        **{n: functools.partialmethod(TracedInstance._related, n) for n in _RELATIONS},
        "__hash__": TracedInstance.__hash__,
    }
    members |= {"real_type": class_, "__module__": __name__}
    return type(class_.__name__, (TracedInstance,), members)


@functools.cache
def _spent_class(class_: type) -> type:
    def refuse(*arguments: Any) -> NoReturn:
        raise UnsupportedError(
            f"{class_.__name__} objects are made at run time, and __init__ also stores `self`.",
            "Store the object once it has been made.",
        )

    members = {"__slots__": (), "__getattribute__": refuse, "__setattr__": refuse}
    return type(class_.__name__, (class_,), members | {"__module__": __name__})


def _moved_to_heap(creation: Hashable, real: Any) -> TracedInstance:
    """It takes the place of an object that has just been initialised, which is not used again."""
    class_: Any = type(real)
    state = object.__getstate__(real) or {}
    traced = _traced_class(class_)
    if any(
        at == creation and kind is not traced for at, kind in current_graph().lessons.containers
    ):
        raise UnsupportedError(
            f"{class_.__name__} objects are made at run time, and the class is made at each call.",
            "Define the class outside the function.",
        )
    if isinstance(state, tuple):
        state = (state[0] or {}) | state[1]
    new = traced.of_(creation, dict(state))  # type: ignore[call-overload]
    object.__setattr__(real, "__class__", _spent_class(class_))
    return new


CONTAINER_RULES[note_instance] = _moved_to_heap
