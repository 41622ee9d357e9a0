"""The form of a number that has one type."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from mlir import ir

from ngjit.frontend.control.forms import Form, Meeting, Region, is_same_constant
from ngjit.frontend.control.variables import IRRELEVANT
from ngjit.frontend.values.scalar import PYTHON_DTYPES, TracedScalar
from ngjit.immutable import immutable
from ngjit.ir.casts import from_parts, number_constant, parts
from ngjit.ir.index import INT64_MAX, INT64_MIN
from ngjit.ir.scalar import Val
from ngjit.ir.types import DType, is_compound, is_supported, real_dtype


@immutable(eq=False)
class ScalarForm(Form):
    dtype: DType
    is_python: bool
    fixed: Any = None  # the value, if it is the same on every path

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, ScalarForm)
            and (self.dtype, self.is_python) == (other.dtype, other.is_python)
            and is_same_constant(self.fixed, other.fixed)
        )

    @property
    def constant(self) -> Any:
        return None if isinstance(self.fixed, TracedScalar) else self.fixed

    @property
    def kind(self) -> Any:
        return ScalarForm, self.dtype, self.is_python

    def admits(self, value: Any) -> bool:
        form = scalar_form(value, None)
        is_alike = form is not None and form.kind == self.kind
        return is_alike and (self.fixed is None or is_same_constant(self.fixed, value))

    def flatten(self, value: Any) -> list[ir.Value]:
        if self.fixed is not None:
            return []
        if isinstance(value, TracedScalar):
            number = value.number
        else:
            number = number_constant(0 if value is IRRELEVANT else value, self.dtype)
        return [part.value for part in parts(number)]

    def rebuild(self, values: Iterator[ir.Value]) -> Any:
        if self.fixed is not None:
            return self.fixed
        count = 2 if self.dtype.kind == "c" else 1
        number = from_parts([Val(next(values), real_dtype(self.dtype)) for _ in range(count)])
        return TracedScalar(number, self.is_python)

    def join(self, other: ScalarForm, meeting: Meeting) -> Form:
        return self if self == other else ScalarForm(self.dtype, self.is_python)

    def __str__(self) -> str:
        name = type(self.dtype.type(0).item()).__name__ if self.is_python else self.dtype
        return f"a scalar of type {name}"


def scalar_form(value: Any, region: Region | None) -> ScalarForm | None:
    """The form of `value`, if it is a number that compiled code can hold."""
    if isinstance(value, TracedScalar):
        outlasts = region and all(region.outlasts(part.value) for part in parts(value.number))
        return ScalarForm(value.dtype, value.is_python, value if outlasts else None)
    if type(value) is int and not INT64_MIN <= value <= INT64_MAX:
        return None
    if type(value) in PYTHON_DTYPES:
        return ScalarForm(PYTHON_DTYPES[type(value)], True, value)
    if isinstance(value, np.generic) and is_supported(value.dtype) and not is_compound(value.dtype):
        return ScalarForm(value.dtype, False, value)
    return None
