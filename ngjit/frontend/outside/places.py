"""Reads and writes of globals, closure variables and the attributes of outside objects.

A write is only noted while tracing, and later reads see the note. The compiled call's result
carries it out, so it happens once per call and never at trace time.
"""

from __future__ import annotations

import builtins
import types
from collections.abc import Callable, Iterator
from typing import Any

from ngjit.contract.signature import Absent, Attribute, Item, SameObject, Source
from ngjit.errors import UnsupportedError
from ngjit.frontend.outside.contents import contents_of
from ngjit.frontend.outside.inputs import Inputs, Known, Reader, current_inputs, held
from ngjit.frontend.outside.proxies import unexposed
from ngjit.immutable import immutable

MISSING: Any = object()
"""The value of a name that is not bound. Writing it deletes the name."""


@immutable(eq=False)
class Place:
    """An entry of a module's globals, or an attribute of anything else."""

    owner: Any
    owner_source: Source
    name: str

    @property
    def source(self) -> Source:
        kind = Item if type(self.owner) is dict else Attribute
        return kind(self.owner_source, self.name)

    @property
    def key(self) -> tuple[int, str]:
        return id(self.owner), self.name

    @property
    def is_written(self) -> bool:
        return self.key in current_inputs().writes

    def read(self, reader: Reader | None = None) -> Any:
        """The lifted value, or MISSING."""
        inputs = current_inputs()
        if refusal := inputs.unreadable.get(self.key):
            raise UnsupportedError(refusal)
        if self.is_written:
            return inputs.writes[self.key][1]
        inputs.places_read.add(self.key)
        value = self._look_up()
        if value is MISSING:
            inputs.guard(Absent(self.source))
            return value
        return (reader or inputs.lift)(value, self.source)

    def _look_up(self) -> Any:
        if type(self.owner) is dict:
            return self.owner.get(self.name, MISSING)
        try:
            return getattr(self.owner, self.name, MISSING)
        except ValueError:
            if isinstance(self.owner, types.CellType):  # its way to say that it is empty
                return MISSING
            raise

    def holds(self, value: Any) -> bool:
        """Is this the very object that was read from the owner's own attribute?"""
        known = current_inputs().origin(value)
        attributes = getattr(self.owner, "__dict__", None)
        is_own = type(attributes) is dict and self.name in attributes
        if not (known and known.source == self.source and is_own and not self.is_written):
            return False
        own = Item(Attribute(self.owner_source, "__dict__"), self.name)
        current_inputs().guard(SameObject(own, self.source, True))
        return True

    def write(self, value: Any) -> None:
        current_inputs().writes[self.key] = (self, value)

    def unwritten(self) -> Any:
        """The lifted value before any write, or MISSING unless the owner itself holds one."""
        is_dict = type(self.owner) is dict
        holder = self.owner if is_dict else getattr(self.owner, "__dict__", [self.name])
        value = self._look_up() if self.name in holder else MISSING
        return value if value is MISSING else current_inputs().lift(value, self.source)


def global_place(namespace: dict[str, Any], name: str) -> Place:
    return Place(namespace, held(namespace, "globals()"), name)


def function_source(function: types.FunctionType) -> Source:
    known = current_inputs().origin(function)
    return known.source if known else held(function)


def variable_place(function: types.FunctionType, name: str) -> Place:
    """Where a function's closure variable or global is."""
    if name not in function.__code__.co_freevars:
        return global_place(function.__globals__, name)
    position, owner = function.__code__.co_freevars.index(name), function_source(function)
    cell = (function.__closure__ or ())[position]
    source: Source = held(cell, name)
    if owner != held(function):
        source = Item(Attribute(owner, "__closure__"), position)
    return Place(cell, current_inputs().know(cell, source).source, "cell_contents")


def read_variable(function: types.FunctionType, name: str, reader: Reader | None = None) -> Any:
    value = variable_place(function, name).read(reader)
    if value is MISSING and name not in function.__code__.co_freevars:
        value = vars(builtins).get(name, MISSING)
    if value is MISSING:
        raise NameError(f"name {name!r} is not defined")
    return value


class Unread:
    """An outside list or dict that is about to be subscripted or appended to.

    Copying it would guard all of its items, and a log that grows would never be a cache hit.
    """

    def __init__(self, known: Known) -> None:
        self.known = known

    def whole(self) -> Any:
        return current_inputs().copy_of(self.known)

    def __getitem__(self, key: Any) -> Any:
        real = self.known.real
        is_there = type(key) in (int, str) and key in (
            real if type(real) is dict else range(len(real))
        )
        if is_there and self.known.stand_in is None:
            return current_inputs().lift(real[key], Item(self.known.source, key))
        return self.whole()[key]

    def append(self, item: Any) -> None:
        if self.known.log is not None:
            self.known.log.append(item)
        elif type(self.known.real) is list and self.known.stand_in is None:
            self.known.appended.append(item)
        else:
            self.whole().append(item)


def lift_lazily(value: Any, source: Source) -> Any:
    inputs = current_inputs()
    if type(value) in (list, dict):
        return Unread(inputs.know(value, source))
    return inputs.lift(value, source)


def has_changed(known: Known) -> bool:
    if known.contents is None:
        return False
    now = contents_of(known.stand_in)
    return len(now) != len(known.contents) or any(map(differs, now, known.contents))


def differs(new: Any, old: Any) -> bool:
    """Is this item of a container another than it was?"""
    new, old = unexposed(new), unexposed(old)  # lending the container wraps its items
    if new is old or type(new) is not type(old):
        return new is not old
    if isinstance(new, tuple):
        return len(new) != len(old) or any(map(differs, new, old))
    return type(new) not in (int, float) or repr(new) != repr(old)  # array.array boxes them anew


def _store(owner: Any, name: str, *value: Any) -> None:
    """Without a value, delete. The owner's own `__setattr__` was followed while tracing."""
    if type(owner) is dict:
        owner.update({name: value[0]}) if value else owner.pop(name, None)
    elif value:
        (setattr if isinstance(owner, type) else object.__setattr__)(owner, name, *value)
    elif hasattr(owner, name):
        (delattr if isinstance(owner, type) else object.__delattr__)(owner, name)


def _refill(container: Any, *contents: Any) -> None:
    if isinstance(container, dict):
        container.clear()
        container.update(dict(zip(contents[::2], contents[1::2], strict=True)))
    elif isinstance(container, set):
        container.clear()
        container.update(contents)
    else:
        while container:
            container.pop()
        container.extend(contents)


def _extend(container: list[Any], *items: Any) -> None:
    container.extend(items)


def _carried_out(container: Any, effect: None) -> None:
    """Building the effect's result has changed the container."""


Change = tuple[Callable[..., None], Source, list[Any]]
"""`apply(the object at the source, *values)`."""


def changes(inputs: Inputs) -> Iterator[Change]:
    """What the call must do to outside objects. Guards that none of them goes by two names."""
    for place, value in list(inputs.writes.values()):
        _keep_unaliased(inputs, inputs.known.get(id(place.owner)))
        yield _store, place.owner_source, [place.name] if value is MISSING else [place.name, value]
    for known in list(inputs.known.values()):
        if known.effect is not None:
            if (change := known.effect()) is not None:
                _keep_unaliased(inputs, known)
                yield _carried_out if known.log is None else list.extend, known.source, [change]
        elif known.appended:
            _keep_unaliased(inputs, known)
            yield _extend, known.source, known.appended
        elif has_changed(known):
            _keep_unaliased(inputs, known)
            yield _refill, known.source, contents_of(known.stand_in)


def _keep_unaliased(inputs: Inputs, changed: Known | None) -> None:
    if changed is None:
        return
    for other in inputs.known.values():
        are_fixed = changed.source == held(changed.real) and other.source == held(other.real)
        if other is not changed and type(other.real) is type(changed.real) and not are_fixed:
            inputs.guard(SameObject(changed.source, other.source, False))
