"""The form of an array-like object, such as a Series, which passes on its address."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from mlir import ir

from ngjit.frontend.control.forms import Form, Meeting
from ngjit.frontend.outside.reach import schema_of
from ngjit.frontend.values.traced import HostObject
from ngjit.immutable import immutable
from ngjit.ir.index import index_val


@immutable(eq=False)
class ObjectForm(Form):
    example: HostObject
    is_fixed: bool  # it is that very one on every path

    def __eq__(self, other: object) -> bool:
        if not (isinstance(other, ObjectForm) and self.is_fixed == other.is_fixed):
            return False
        return self.example is other.example if self.is_fixed else bool(self.kind == other.kind)

    @property
    def kind(self) -> Any:
        return type(self.example.model_), repr(schema_of(self.example.model_))

    def admits(self, value: Any) -> bool:
        if self.is_fixed or not (isinstance(value, HostObject) and value.can_merge_):
            return value is self.example
        return bool(ObjectForm(value, False).kind == self.kind)

    def flatten(self, value: Any) -> list[ir.Value]:
        if self.is_fixed:
            return []
        return [value.handed_over_() if isinstance(value, HostObject) else index_val(0).value]

    def rebuild(self, values: Iterator[ir.Value]) -> Any:
        return self.example if self.is_fixed else self.example.like_(next(values))

    def join(self, other: ObjectForm, meeting: Meeting) -> Form:
        return self if self == other else ObjectForm(self.example, False)

    def __str__(self) -> str:
        return f"a {type(self.example.model_).__name__}"
