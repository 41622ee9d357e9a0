"""NumPy 2's promotion, in which a Python int, float or complex adopts the other side's dtype."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from ngjit.frontend.recording.graph import check
from ngjit.frontend.values.array import TracedArray
from ngjit.frontend.values.operands import as_value
from ngjit.frontend.values.primitives import Value, copy_of, require_convertible
from ngjit.frontend.values.scalar import TracedScalar
from ngjit.frontend.values.storage import require_supported
from ngjit.frontend.values.traced import Traced
from ngjit.ir.casts import convert, convert_to_real, number_constant, parts
from ngjit.ir.index import INT64_MAX, INT64_MIN, index_of, lower_bound, upper_bound
from ngjit.ir.scalar import Val
from ngjit.ir.types import FLOAT64, DType, is_compound, kind
from ngjit.quiet import accepts


def weak_type(value: Any) -> type | None:
    """int, float or complex, if the value is exactly that, now or at run time."""
    type_ = value.real_type if isinstance(value, Traced) else type(value)
    return type_ if type_ in (int, float, complex) else None


def as_operand(value: Any) -> Any:
    """`as_value`, but a constant scalar stays one, to be converted before it becomes IR."""
    if isinstance(value, Traced) or weak_type(value):
        return value
    is_item = isinstance(value, bool | np.generic) or (type(value) is np.ndarray and not value.ndim)
    if is_item and not is_compound(np.asarray(value).dtype):
        scalar = np.asarray(value)[()]
        require_supported(np.asarray(value).dtype)
        return scalar
    return as_value(value)


def rank(operand: Any) -> int:
    """The number of axes of what `as_operand` gave."""
    return getattr(operand, "ndim", 0)


def stand_in(value: Any) -> Any:
    """A real value of the same type, to ask Python or NumPy what they would accept or return."""
    if isinstance(value, TracedArray):
        return np.ones([1 if extent == 1 else 2 for extent in value.extents], value.dtype)
    return value.with_value(1) if isinstance(value, TracedScalar) else value


def promoted(*values: Any) -> DType:
    """`np.result_type` of values and dtypes."""
    operands = (each if isinstance(each, np.dtype) else as_operand(each) for each in values)
    return np.result_type(*(weak() if (weak := weak_type(x)) else stand_in(x) for x in operands))


def bounds(number: Val) -> tuple[int, int]:
    """What is known of an int64's range."""
    index = index_of(number.value)
    return max(lower_bound(index), INT64_MIN), min(upper_bound(index), INT64_MAX)


def surely_fits(integer: Any, dtype: DType) -> bool:
    """Can an integer dtype be proved to hold this Python int?"""
    is_traced = isinstance(integer, TracedScalar)
    low, high = bounds(parts(integer.number)[0]) if is_traced else (integer, integer)
    return bool(np.iinfo(dtype).min <= low and high <= np.iinfo(dtype).max)


def require_within(number: Val, low: int, high: int, error: Callable[..., Exception]) -> None:
    """Raise `error(number)` at run time unless the int64 is in range; proved sides cost nothing."""
    least, greatest = bounds(number)
    if least < low and high < greatest:
        check((number >= low) & (number <= high), error, number)
    elif least < low or high < greatest:
        check(number >= low if least < low else number <= high, error, number)


def cast(value: Any, dtype: DType) -> Value:
    """NumPy's unsafe cast, without a copy if the dtype already matches."""
    value, dtype = as_operand(value), require_supported(np.dtype(dtype))
    if isinstance(value, TracedArray):
        return value if value.dtype == dtype else copy_of(value, dtype)
    if is_compound(dtype):
        return copy_of(as_value(value), dtype)
    dtype = dtype if dtype.isnative else dtype.newbyteorder()
    if isinstance(value, TracedScalar):
        require_convertible(value, dtype)
        return TracedScalar(convert(value.number, dtype))
    if isinstance(value, complex | np.complexfloating) and dtype.kind not in "bc":
        value = value.real
    with np.errstate(all="ignore"):
        return TracedScalar(number_constant(np.asarray(value).astype(dtype)[()], dtype))


def cast_dtype(source: DType, target: DType) -> DType:
    """A target such as "M8" leaves the unit to the source."""
    return np.empty(0, source).astype(target).dtype if source.kind in "mM" else target


def converted(array: TracedArray, dtype: DType) -> TracedArray:
    return array if array.dtype == dtype else copy_of(array, dtype)


def as_copied(value: Any, dtype: DType) -> Value:
    """A Python number as `np.copyto` converts it. NumPy 2.0 wraps an int that does not fit."""
    wraps = accepts(np.copyto, np.zeros(1, np.uint8), -1, "unsafe")
    return (cast if wraps else adopt)(value, dtype)


def adopt(value: Any, dtype: DType) -> Value:
    """`cast` as a ufunc does it: a Python int that does not fit raises OverflowError."""
    if weak_type(value) is not int or kind(dtype) not in "iufc":
        return cast(value, dtype)
    if kind(dtype) in "fc":
        return cast(cast(value, FLOAT64) if isinstance(value, Traced) else float(value), dtype)
    if not isinstance(value, TracedScalar):
        return cast(dtype.type(value), dtype)

    def error(number: int) -> Exception:
        return OverflowError(f"Python integer {number} out of bounds for {dtype}")

    number, limits = parts(value.number)[0], np.iinfo(dtype)
    require_within(number, limits.min, limits.max, error)
    return TracedScalar(convert_to_real(number, dtype))
