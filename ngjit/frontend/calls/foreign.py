"""Outside objects of a library, such as a sparse matrix or a lock, whose state is their own.

Guards read their attributes, and host calls run their methods and operators. Once a host call is
seen to change one, host calls read and write its attributes too, so that all is in order.
"""

from __future__ import annotations

import random
from typing import Any

import numpy as np

from ngjit.frontend.calls import libraries, numba_names, rereads
from ngjit.frontend.outside.effects import module_of_class
from ngjit.frontend.outside.proxies import real_of
from ngjit.frontend.outside.purity import NUMERIC_PACKAGES
from ngjit.frontend.outside.reach import is_library_object
from ngjit.frontend.recording.graph import current_graph, is_tracing
from ngjit.frontend.recording.history import Retrace
from ngjit.frontend.recording.registry import FUNCTIONS, MANAGED, NO_RULE

# Python needs a plain value from each of these, and by convention they change nothing.
_ASKERS: tuple[Any, ...] = (bool, len, str, repr, format, int, float, complex, hash)
_QUESTIONS = {f"__{function.__name__}__": function for function in _ASKERS}
_NOT_IN_PLACE = ("__index__", "__invert__", "__instancecheck__")
_RANDOM_STATES = {
    "state": np.random.BitGenerator,
    "n_children_spawned": np.random.SeedSequence,
    "gauss_next": random.Random,
}


class Member:
    """A method or an attribute of a class, as a function of that class's library."""

    def __init__(self, type_: type, name: str, is_method: bool) -> None:
        self.__module__, self.__name__ = module_of_class(type_), name
        self.__qualname__, self.is_method = f"{type_.__name__}.{name}", is_method

    def __call__(self, owner: Any, /, *args: Any, **kwargs: Any) -> Any:
        value = getattr(owner, self.__name__)
        return value(*args, **kwargs) if self.is_method else value


def is_changing(value: Any) -> bool:
    return id(real_of(value)) in current_graph().lessons.changing


def note_change(value: Any) -> None:
    """A host call changes this outside object, so what a guard has read of it may be stale."""
    if not is_changing(value):
        current_graph().lessons.changing[id(real_of(value))] = real_of(value)
        raise Retrace


def is_random_state(real: Any, name: str) -> bool:
    """Is it an attribute that draws change, and that decides them?"""
    return isinstance(real, _RANDOM_STATES.get(name, ()))


def needs_host_call(real: Any, name: str) -> bool:
    """Would a guard on this attribute come too early, or find a new object each time, as `a.T`?"""
    if is_changing(real):
        return hasattr(real, name)
    value = getattr(real, name, None)
    return is_library_object(value) and value is not getattr(real, name)


def read_now(owner: Any, name: str) -> Any:
    return FUNCTIONS[NO_RULE](Member(type(real_of(owner)), name, False), owner)


def enter(manager: Any) -> Any:
    """For a `with` that was not rewritten, as in a generator, and for an `ExitStack`."""
    context = FUNCTIONS[MANAGED](manager)
    entered = context.__enter__()
    current_graph().open_contexts.setdefault(id(manager), []).append(context)
    return entered


def leave(manager: Any, *details: Any) -> Any:
    """A generator that an abandoned trace left suspended gets here too, when it is collected."""
    contexts = is_tracing() and current_graph().open_contexts.get(id(manager))
    return (
        contexts.pop().__exit__(*details) if contexts and details[0] is not GeneratorExit else False
    )


def call_special(proxy: Any, name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """Python called a method such as `__add__` on the stand-in."""
    real = real_of(proxy)
    class_, action = type(real), f"{type(real).__name__}.{name}"
    if name == "__hash__" and hash(real) == object.__hash__(real):
        return hash(real)
    if numba_names.is_typed_container(class_):
        raise numba_names.container_refusal(class_)
    if name in ("__iter__", "__next__", "__reversed__"):
        raise libraries.unfollowable(action)
    if name in ("__enter__", "__exit__"):
        return enter(proxy) if name == "__enter__" else leave(proxy, *args)
    if name in _QUESTIONS and not is_changing(real):
        return rereads.look_up(_QUESTIONS[name], proxy, *args)
    if name in _QUESTIONS:
        raise libraries.unfollowable(action)
    if class_.__module__.partition(".")[0] in NUMERIC_PACKAGES:
        if name != "__getitem__" or not isinstance(real, np.void) or is_changing(real):
            return FUNCTIONS[NO_RULE](Member(class_, name, True), proxy, *args, **kwargs)
    elif name.endswith("item__") or (name.startswith("__i") and name not in _NOT_IN_PLACE):
        raise libraries.unfollowable(f"Subscripting or updating a {class_.__name__}")
    if any(isinstance(each, np.ndarray) for each in args):
        raise libraries.unfollowable(action)
    return rereads.look_up(getattr(class_, name), proxy, *args)
