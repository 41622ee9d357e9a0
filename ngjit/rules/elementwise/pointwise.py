"""NumPy's elementwise functions that are not ufuncs, composed of those that are."""

from __future__ import annotations

import math
import operator
from typing import Any

import numpy as np

from ngjit.frontend.recording.registry import apply_rule, rule
from ngjit.frontend.values.operands import as_array, as_value
from ngjit.frontend.values.primitives import assign, copy_of
from ngjit.frontend.values.scalar import as_python_int
from ngjit.rules.common.promotion import cast, promoted, weak_type
from ngjit.rules.elementwise.complex_parts import imag, real
from ngjit.rules.elementwise.conversions import to_bool
from ngjit.rules.elementwise.selection import where
from ngjit.rules.elementwise.ufuncs import call_ufunc, deliver


def _as_numpy(value: Any) -> Any:
    """A traced value that is no longer weakly typed, as after `np.asarray`."""
    value = as_value(value)
    return cast(value, value.dtype)


@rule(np.round, np.around, method="round")
def around(a: Any, decimals: Any = 0, out: Any = None) -> Any:
    a, decimals = _as_numpy(a), operator.index(decimals)
    if a.dtype.kind == "c":
        result = copy_of(a)
        for part in (real(result), imag(result)):
            assign(part, around(part, decimals))
        return deliver(result if a.ndim else result[()], out)
    if a.dtype.kind in "iu" and decimals >= 0:
        if a.ndim and out is None and (probe := np.zeros(1, int)).round() is probe:
            return a
        return deliver(cast(np.positive(a), a.dtype), out)
    if decimals == 0:
        return np.rint(a, out=out)
    there, back = (np.multiply, np.divide) if decimals > 0 else (np.divide, np.multiply)
    factor = math.prod([10.0] * abs(decimals))  # NumPy's factor has these roundings too
    if out is not None:
        return back(np.rint(there(a, factor, out=out), out=out), factor, out=out)
    if a.dtype.kind == "b":
        raise TypeError("bools cannot be rounded to a number of decimals")
    scaled = call_ufunc(there, a, factor, order="A")
    return cast(back(np.rint(scaled), factor), a.dtype)


@rule(np.fix)
def fix(x: Any, out: Any = None) -> Any:
    return call_ufunc(np.trunc, x, out=out)


@rule(np.isposinf)
def isposinf(x: Any, out: Any = None) -> Any:
    x = as_value(x)
    return np.logical_and(np.isinf(x), ~np.signbit(x), out=out)


@rule(np.isneginf)
def isneginf(x: Any, out: Any = None) -> Any:
    x = as_value(x)
    return np.logical_and(np.isinf(x), np.signbit(x), out=out)


@rule(np.isclose)
def isclose(a: Any, b: Any, rtol: Any = 1e-5, atol: Any = 1e-8, equal_nan: Any = False) -> Any:
    a, b, rtol, atol = (x if weak_type(x) else as_value(x) for x in (a, b, rtol, atol))
    b = b * 1.0 if weak_type(b) is int else b if weak_type(b) else cast(b, promoted(b, 1.0))
    is_near = call_ufunc(np.less_equal, abs(a - b), atol + rtol * abs(b))
    result = is_near & call_ufunc(np.isfinite, b) | call_ufunc(np.equal, a, b)
    return result | call_ufunc(np.isnan, a) & call_ufunc(np.isnan, b) if equal_nan else result


@rule(np.allclose)
def allclose(*arguments: Any, **keywords: Any) -> Any:
    return to_bool(apply_rule(np.all, isclose(*arguments, **keywords)))


@rule(np.array_equal)
def array_equal(a1: Any, a2: Any, equal_nan: Any = False) -> Any:
    a, b = _as_numpy(a1), _as_numpy(a2)
    if a.ndim != b.ndim:
        return False
    lengths = [tuple(map(as_python_int, pair)) for pair in zip(a.extents, b.extents, strict=True)]
    common = [apply_rule(min, *pair) for pair in lengths]
    has_one_shape: Any = True
    for first, second in lengths:
        has_one_shape &= first == second
    if has_one_shape is False:
        return False
    # Run-time extents may differ, so only the part that both have is compared.
    a, b = (each[tuple(map(slice, common))] if common else each for each in (a, b))
    same = (a == b) | np.isnan(a) & np.isnan(b) if equal_nan else a == b
    return to_bool(apply_rule(np.all, same)) & has_one_shape


@rule(np.polyval)
def polyval(p: Any, x: Any) -> Any:
    coefficients, x = as_array(p), _as_numpy(x)
    total = apply_rule(np.zeros_like, x)
    for coefficient in coefficients:
        total = total * x + coefficient
    return total


@rule(np.sinc)
def sinc(x: Any) -> Any:
    angle = math.pi * _as_numpy(x)
    angle = where(angle, angle, np.finfo(angle.dtype).eps if angle.dtype.kind == "f" else 1e-20)
    return np.sin(angle) / angle


@rule(np.angle)
def angle(z: Any, deg: Any = False) -> Any:
    z = _as_numpy(z)
    radians = np.arctan2(imag(z) if z.dtype.kind == "c" else 0, real(z))
    return radians * (180 / math.pi) if deg else radians
