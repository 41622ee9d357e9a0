"""From one type to another: `astype`, scalar constructors, `item` and `tolist`."""

from __future__ import annotations

import functools
import operator
from typing import Any

import numpy as np

from ngjit.frontend.recording.graph import check
from ngjit.frontend.recording.registry import CONTAINER_RULES, apply_rule, rule
from ngjit.frontend.values.array import TracedArray
from ngjit.frontend.values.operands import as_value
from ngjit.frontend.values.primitives import Value, copy_of, elementwise, item_of
from ngjit.frontend.values.scalar import TracedScalar
from ngjit.frontend.values.shapes import require_equal
from ngjit.frontend.values.storage import require_supported
from ngjit.ir.casts import Complex, Number, convert, convert_to_real, parts
from ngjit.ir.index import greatest
from ngjit.ir.linear import product
from ngjit.ir.scalar import Val, is_nan
from ngjit.ir.types import (
    BOOL,
    COMPLEX128,
    FLOAT64,
    DType,
    is_numeric,
    kind,
    real_dtype,
)
from ngjit.quiet import accepts
from ngjit.rules.common.layout import has_contiguous_flag, order_letter, order_like
from ngjit.rules.common.promotion import adopt, cast, cast_dtype, stand_in, weak_type
from ngjit.rules.dtypes.plain import call_plainly
from ngjit.rules.elementwise.formulas.reals import widened
from ngjit.rules.elementwise.ufuncs import require_cast
from ngjit.rules.python.numbers import number_of, python_int, python_scalar


@rule(method="astype")
def astype(
    a: Value,
    dtype: Any,
    order: Any = "K",
    casting: Any = "unsafe",
    subok: bool = True,
    copy: Any = True,
) -> Value:
    dtype = require_supported(cast_dtype(a.dtype, np.dtype(dtype)))
    if casting == "same_value" and accepts(np.zeros(1).astype, int, casting=casting):
        _require_same_values(a, dtype)
    else:
        require_cast(a.dtype, dtype, casting)
    if isinstance(a, TracedScalar):
        return cast(a, dtype)
    if not copy and dtype == a.dtype and _has_order(a, order_letter(order, "K")):
        return a
    return copy_of(a, dtype, order_like(a, order))


def _require_same_values(a: Value, dtype: DType) -> None:
    """Every item must survive the cast there and back. To NumPy, any number survives as a bool."""

    def survives(number: Number) -> Val:
        real, *imag = parts(number)
        if dtype.kind == "c":
            return functools.reduce(
                operator.and_, (_survives(x, real_dtype(dtype)) for x in parts(number))
            )
        holds = _survives(real, dtype)
        return holds & imag[0].equals(0) if imag else holds

    if BOOL not in (a.dtype, dtype) and a.dtype != dtype:
        message = f"could not cast 'same_value' {a.dtype} to {dtype}"
        holds = apply_rule(np.all, elementwise(survives, a, dtype=BOOL))
        check(holds.number, lambda: ValueError(message))


def _survives(number: Val, dtype: DType) -> Val:
    there = convert_to_real(number, dtype)
    before, after, back = map(widened, (number, there, convert_to_real(there, number.dtype)))
    is_float = [each.dtype.kind == "f" for each in (before, after)]
    if all(is_float):
        return back.equals(before) | is_nan(before)
    if not any(is_float):
        return back.equals(before) & ~((before < 0) ^ (after < 0))
    # Out of range, a cast to an integer may happen to give the first number back.
    real, whole = (before, after) if is_float[0] else (after, before)
    real, limits = convert_to_real(real, FLOAT64), np.iinfo(whole.dtype)
    return back.equals(before) & (real >= float(limits.min)) & (real < float(limits.max + 1))


def _has_order(array: TracedArray, letter: str) -> bool:
    return letter == "K" or any(
        has_contiguous_flag(array, each) for each in letter.replace("A", "CF")
    )


@rule(np.astype)
def _astype_function(x: Any, dtype: Any, /, *, copy: bool = True, device: Any = None) -> Value:
    np.astype(stand_in(x), dtype, copy=copy, **({} if device is None else {"device": device}))
    return astype(as_value(x), dtype, copy=copy)


@rule(np.generic)
def construct(scalar_type: type, value: Any, *imag: Any) -> Value:
    """`np.float32(value)` and its kin. Python numbers must fit; NumPy's wrap around."""
    dtype = np.dtype(scalar_type)
    if imag:
        scalar_type(*map(stand_in, (value, *imag)))
        value = to_complex(value, *imag)
    if weak_type(value) is complex and dtype.kind not in "bc":
        raise TypeError(f"{dtype} cannot be made from a complex")
    if weak_type(value) is float and dtype.kind in "iu":
        value = to_int(value)
    result = adopt(value, dtype)
    return result if result.ndim else TracedScalar(item_of(result))


for _type in set(np.sctypeDict.values()):
    if is_numeric(np.dtype(_type)):
        rule(_type)(functools.partial(construct, _type))


def _construct_date(scalar_type: type, value: Any, *unit: Any) -> Any:
    if not isinstance(value, TracedScalar):
        return call_plainly(scalar_type, value, *unit)
    return cast(value, scalar_type(stand_in(value), *unit).dtype)


for _type in np.datetime64, np.timedelta64:
    rule(_type)(functools.partial(_construct_date, _type))


@rule(int)
def to_int(value: Any, /, *base: Any, **keywords: Any) -> Any:
    if base or keywords:
        return int(value, *base, **keywords)
    int(stand_in(value))
    return python_int(parts(_only_item(value).number)[0])


@rule(float)
def to_float(value: Any, /) -> TracedScalar:
    float(stand_in(value))
    return python_scalar(convert(_only_item(value).number, FLOAT64))


@rule(bool)
def to_bool(value: Any, /) -> Any:
    if not isinstance(value, TracedArray | TracedScalar):
        return bool(value)
    if isinstance(value, TracedArray) and value.ndim and accepts(bool, np.empty(0)):
        require_equal(greatest(product(value.extents), 1), 1, _ambiguous)
        return to_bool(apply_rule(np.any, value))
    return python_scalar(convert(_only_item(value).number, BOOL))


@rule(complex)
def to_complex(real: Any = 0, imag: Any = None) -> TracedScalar:
    given = (real,) if imag is None else (real, imag)
    complex(*map(stand_in, given))
    first, *others = (_only_item(each) for each in given)
    x, y = number_of(first, COMPLEX128)
    for second in others:
        u, v = number_of(second, COMPLEX128)
        x, y = x - v if second.dtype.kind == "c" else x, y + u if first.dtype.kind == "c" else u
    return python_scalar(Complex(x, y))


def _only_item(value: Any) -> TracedScalar:
    value = as_value(value)
    if isinstance(value, TracedScalar):
        return value
    require_equal(product(value.extents), 1, _ambiguous)
    return TracedScalar(value.read([0] * value.ndim))


def _ambiguous(size: int, one: int) -> Exception:
    return ValueError(f"An array of {size} items is not one number. Use a.any() or a.all()")


@rule(method="item")
def item(a: Value, *position: Any) -> TracedScalar:
    if len(position) == 1 and isinstance(position[0], tuple):
        position = position[0]
    if len(position) == 1:
        a = apply_rule(np.ravel, a)
    if position and len(position) != a.ndim:
        raise ValueError("incorrect number of indices for array")
    number = _only_item(a[position] if position else a).number
    if number.dtype.kind in "iu":
        return python_int(parts(number)[0])
    wide = {"b": BOOL, "f": FLOAT64, "c": COMPLEX128}[kind(number.dtype)]
    return python_scalar(convert(number, wide))


@rule(method="tolist")
def tolist(a: Any) -> Any:
    if a.ndim and (listed := CONTAINER_RULES[np.ndarray.tolist](a)) is not NotImplemented:
        return listed
    return [tolist(row) for row in a] if a.ndim else item(a)
