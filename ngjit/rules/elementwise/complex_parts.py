"""The real and imaginary parts of any number, which for an array are views."""

from __future__ import annotations

from typing import Any

import numpy as np

from ngjit.frontend.recording.registry import apply_rule, property_rule, rule
from ngjit.frontend.values.operands import as_array, as_value
from ngjit.frontend.values.primitives import Value, item_of
from ngjit.frontend.values.scalar import TracedScalar
from ngjit.ir.casts import parts
from ngjit.ir.types import real_dtype
from ngjit.rules.common.promotion import stand_in, weak_type
from ngjit.rules.elementwise.ufuncs import call_ufunc
from ngjit.rules.python.numbers import python_scalar


def _complex_part(value: Value, position: int) -> Value:
    if isinstance(value, TracedScalar):
        return TracedScalar(parts(value.number)[position], value.is_python)
    dtype = real_dtype(value.dtype).newbyteorder(value.dtype.byteorder)
    return value.restrided(dtype=dtype, offset=value.offset + position * dtype.itemsize)


@rule(np.real)
@property_rule("real")
def real(val: Any) -> Any:
    value = as_value(val)
    if value.real_type is bool:
        return +value
    return _complex_part(value, 0) if value.dtype.kind == "c" else value


@rule(np.imag)
@property_rule("imag")
def imag(val: Any) -> Any:
    value = as_value(val)
    if value.dtype.kind == "c":
        return _complex_part(value, 1)
    if isinstance(value, TracedScalar):
        return stand_in(value).imag
    return apply_rule(np.zeros_like, value, order="A").restrided(writeable=False)


@rule(method="conj")
@rule(method="conjugate")
def conjugate(a: Value, out: Any = None, /) -> Any:
    if a.dtype.kind != "c" and out is None:
        return real(a)
    if weak_type(a):
        return python_scalar(item_of(call_ufunc(np.conjugate, a)))
    return call_ufunc(np.conjugate, a, out=out)


@rule(np.isreal)
def isreal(x: Any) -> Any:
    return imag(x) == 0


@rule(np.iscomplex)
def iscomplex(x: Any) -> Any:
    array = as_array(x)
    order = "K" if array.dtype.kind == "c" else "C"  # for real numbers NumPy calls `zeros`
    return call_ufunc(np.not_equal, imag(array), 0, order=order)
