"""`TracedScalar`: a NumPy scalar or a Python number whose value is known only at run time."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from ngjit.frontend.recording.constants import NeedsConstant
from ngjit.frontend.recording.decisions import decide
from ngjit.frontend.values.traced import Traced
from ngjit.frontend.values.variant import Variant, on_each_arm, possible_values
from ngjit.ir.casts import Number, convert_to_real, parts
from ngjit.ir.index import INT64_MAX, index_of, index_val
from ngjit.ir.linear import Index
from ngjit.ir.scalar import minimum
from ngjit.ir.types import BOOL, COMPLEX128, FLOAT64, INT64, UINT64, DType, is_date
from ngjit.quiet import accepts

PYTHON_DTYPES: dict[type, DType] = {bool: BOOL, int: INT64, float: FLOAT64, complex: COMPLEX128}
_PYTHON_TYPES = {dtype: type_ for type_, dtype in PYTHON_DTYPES.items()}
_NUMBERS = (int, float, complex, np.number, np.bool)

# What Python's own code may ask of a number, and the way out if that depends on the data.
_TRUTH = "This condition", "Test it with `if` in a plain function, which compiles to a branch."
_NUMBER = "This number", "Use a function of NumPy or math, or make the call with ops.host_call."
_KEY = "This key", "Use a dict or a set that the function makes, or an array indexed by the key."
_TEXT = (
    "A number that is turned into text",
    "Give the text straight to print or to an exception, or return the number.",
)


class TracedScalar(Traced):
    """With `is_python`, a bool, int, float or complex: weakly typed, with Python's arithmetic."""

    extents = ()
    __iter__ = None  # or Python would iterate through __getitem__

    def __init__(self, number: Number, is_python: bool = False) -> None:
        super().__init__()
        self._number, self.dtype, self.is_python = number, number.dtype, is_python

    @property
    def number(self) -> Number:
        self.ensure_live()
        return self._number

    @property
    def real_type(self) -> type:
        return _PYTHON_TYPES[self.dtype] if self.is_python else self.dtype.type

    def with_value(self, number: Any) -> Any:
        """A real scalar of this type. For a date, the number counts its units."""
        return np.int64(number).view(self.dtype) if is_date(self.dtype) else self.real_type(number)

    def constant(self, purpose: str, *remedy: str) -> Any:
        """The real scalar. If it is not known yet, tracing starts again so that it will be."""
        known = [part.known for part in parts(self.number)]
        if None in known:
            raise NeedsConstant([part.value for part in parts(self.number)], purpose, *remedy)
        return self.with_value(complex(*known) if len(known) == 2 else known[0])  # type: ignore[arg-type]

    def __bool__(self) -> bool:
        is_unknown = any(part.known is None for part in parts(self.number))
        outcome = decide(convert_to_real(self.number, BOOL).value) if is_unknown else None
        return bool(self.constant(*_TRUTH)) if outcome is None else outcome

    def __index__(self) -> int:
        index: Index = as_index(self)
        return index if isinstance(index, int) else int(self.constant("This integer"))

    def __int__(self) -> int:
        return int(self.constant(*_NUMBER))

    def __float__(self) -> float:
        return float(self.constant(*_NUMBER))

    def __complex__(self) -> complex:
        return complex(self.constant(*_NUMBER))

    def __hash__(self) -> int:
        return hash(self.constant(*_KEY))

    def __format__(self, specification: str) -> str:
        return format(self.constant(*_TEXT), specification)

    def __str__(self) -> str:
        return str(self.constant(*_TEXT))

    def __repr__(self) -> str:
        if not self.is_live:
            return f"<traced {self.real_type.__name__}>"
        return repr(self.constant(*_TEXT))


def as_index(value: Any) -> Index:
    """`operator.index`, leaving a run-time integer a run-time value."""
    if type(value) is Variant:
        value = on_each_arm(lambda arm: as_python_int(as_index(arm)), value)
    if not isinstance(value, Traced):
        return operator.index(value)
    is_index = value.dtype.kind in "iu" or (
        value.real_type in (bool, np.bool) and accepts(operator.index, value.real_type(1))
    )
    if value.ndim or not is_index:
        name = value.real_type.__name__
        raise TypeError(f"{name!r} object cannot be interpreted as an integer")
    number = parts(value.number if isinstance(value, TracedScalar) else value.read(()))[0]
    if number.dtype == UINT64:
        number = minimum(number, INT64_MAX)  # out of every range either way
    return index_of(convert_to_real(number, INT64).value)


def as_python_int(index: Index) -> Any:
    """An extent or an offset as the user sees it."""
    return index if isinstance(index, int) else TracedScalar(index_val(index), is_python=True)


def is_number(value: Any) -> bool:
    """Is it a Python or a NumPy number, on every path?"""
    return all(isinstance(each, _NUMBERS) for each in possible_values(value))
