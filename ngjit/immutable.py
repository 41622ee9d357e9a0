"""`@immutable`: a frozen dataclass that is quick to define.

`dataclass(frozen=True)` compiles six methods for each class, which for ngjit's hundred classes is a
tenth of its start-up. This compiles only `__init__`, and leaves it to mypy to forbid assignments.
"""

from __future__ import annotations

import dataclasses
import operator
from collections.abc import Callable
from typing import Any, TypeVar, dataclass_transform

Class = TypeVar("Class", bound=type)


@dataclass_transform(frozen_default=True, field_specifiers=(dataclasses.field,))
def immutable(*, eq: bool = True) -> Callable[[Class], Class]:
    def define(class_: Class) -> Class:
        class_.__doc__ = class_.__doc__ or class_.__name__  # or one is made from its signature
        fields = dataclasses.fields(dataclasses.dataclass(class_, repr=False, eq=False))
        key = operator.attrgetter("__class__", *(each.name for each in fields if each.compare))

        def equals(self: Any, other: Any) -> Any:
            return key(self) == key(other) if type(other) is type(self) else NotImplemented

        methods: dict[str, Any] = {"__repr__": _text_of}
        if eq:
            methods |= {"__eq__": equals, "__hash__": lambda self: hash(key(self))}
        for name, method in methods.items():
            if vars(class_).get(name) is None:
                setattr(class_, name, method)
        return class_

    return define


def _text_of(self: Any) -> str:
    parts = (f"{each.name}={getattr(self, each.name)!r}" for each in dataclasses.fields(self))
    return f"{type(self).__qualname__}({', '.join(parts)})"
