"""The form of a number, and the type that numbers of two types settle to."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from mlir import ir

from ngjit.errors import UnsupportedError
from ngjit.frontend.control.forms import Form, Meeting, Region, is_same_constant
from ngjit.frontend.control.variables import IRRELEVANT
from ngjit.frontend.recording.graph import check
from ngjit.frontend.values.scalar import PYTHON_DTYPES, TracedScalar
from ngjit.ir.casts import Number, convert, convert_to_real, from_parts, number_constant, parts
from ngjit.ir.index import INT64_MAX, INT64_MIN
from ngjit.ir.scalar import Val
from ngjit.ir.types import INT64, DType, is_supported, kind, real_dtype


@dataclass(frozen=True, eq=False)
class ScalarForm(Form):
    dtype: DType
    is_python: bool
    fixed: Any = None  # the value, if it is the same on every path
    meeting: Meeting | None = field(default=None, repr=False)

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, ScalarForm)
            and (self.dtype, self.is_python) == (other.dtype, other.is_python)
            and is_same_constant(self.fixed, other.fixed)
        )

    @property
    def constant(self) -> Any:
        return None if isinstance(self.fixed, TracedScalar) else self.fixed

    def is_type_of(self, value: Any) -> bool:
        form = scalar_form(value, None)
        return form is not None and (form.dtype, form.is_python) == (self.dtype, self.is_python)

    def flatten(self, value: Any) -> list[ir.Value]:
        if self.fixed is not None:
            return []
        if isinstance(value, TracedScalar):
            number = self._converted(value)
        else:
            number = number_constant(0 if value is IRRELEVANT else value, self.dtype)
        return [part.value for part in parts(number)]

    def _converted(self, value: TracedScalar) -> Number:
        if value.real_type is int and self.dtype.kind in "iu" and self.dtype != INT64:
            assert self.meeting is not None
            limits, whole = np.iinfo(self.dtype), convert_to_real(value.number, INT64)
            title, where, dtype = self.meeting.title, self.meeting.site.where, self.dtype

            def error(number: int) -> Exception:
                reason = f"{title} is a {dtype} on some paths, and cannot hold {number}."
                return UnsupportedError(reason, "Convert its other values with int().", where)

            check((whole >= limits.min) & (whole <= min(limits.max, INT64_MAX)), error, whole)
        return convert(value.number, self.dtype)

    def rebuild(self, values: Iterator[ir.Value]) -> Any:
        if self.fixed is not None:
            return self.fixed
        count = 2 if self.dtype.kind == "c" else 1
        number = from_parts([Val(next(values), real_dtype(self.dtype)) for _ in range(count)])
        return TracedScalar(number, self.is_python)

    def join(self, other: ScalarForm, meeting: Meeting) -> Form | None:
        if self == other:
            return self
        try:
            dtype = np.result_type(self._operand(other), other._operand(self))
        except TypeError:  # float16 and bfloat16
            return None
        if kind(dtype) == "f" and "f" not in (kind(self.dtype), kind(other.dtype)):
            return None  # uint64 and a signed integer
        return ScalarForm(dtype, self.is_python and other.is_python, meeting=meeting)

    def _operand(self, other: ScalarForm) -> Any:
        """A Python number is weakly typed, unless it is a constant out of the other's range."""
        if not self.is_python or other.is_python:
            return self.dtype
        weak = self.dtype.type(0).item()
        if self.constant is None or _is_in_range(self.constant, np.result_type(weak, other.dtype)):
            return weak
        return self.dtype

    def blurs(self, start: Form, is_accumulator: bool) -> bool:
        if not isinstance(start, ScalarForm) or start.dtype == self.dtype:
            return False
        if not start.is_python:
            return True
        is_wide = self.dtype in PYTHON_DTYPES.values()
        if start.constant is None:
            return not is_wide
        is_exact = self.dtype.type(start.constant).item() == start.constant
        return not (is_exact and (is_wide or is_accumulator))

    def __str__(self) -> str:
        name = type(self.dtype.type(0).item()).__name__ if self.is_python else self.dtype
        return f"a scalar of type {name}"


def _is_in_range(number: Any, dtype: DType) -> bool:
    if dtype.kind in "iu":
        return bool(np.iinfo(dtype).min <= number <= np.iinfo(dtype).max)
    with np.errstate(over="ignore"):
        return bool(np.isfinite(dtype.type(number)) == np.isfinite(number))


def scalar_form(value: Any, region: Region | None) -> ScalarForm | None:
    """The form of `value`, if it is a number that compiled code can hold."""
    if isinstance(value, TracedScalar):
        outlasts = region and all(region.outlasts(part.value) for part in parts(value.number))
        return ScalarForm(value.dtype, value.is_python, value if outlasts else None)
    if type(value) is int and not INT64_MIN <= value <= INT64_MAX:
        return None
    if type(value) in PYTHON_DTYPES:
        return ScalarForm(PYTHON_DTYPES[type(value)], True, value)
    if isinstance(value, np.generic) and is_supported(value.dtype):
        return ScalarForm(value.dtype, False, value)
    return None
