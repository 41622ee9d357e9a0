"""Evenly spaced numbers, computed from positions with NumPy's own formulas."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ngjit.errors import UnsupportedError
from ngjit.frontend.recording.graph import check
from ngjit.frontend.values.array import TracedArray
from ngjit.frontend.values.operands import as_value, contains_traced
from ngjit.frontend.values.primitives import copy_of, generate, item_of
from ngjit.frontend.values.scalar import TracedScalar, as_index, as_python_int
from ngjit.frontend.values.storage import new_array, require_supported
from ngjit.frontend.values.traced import Traced
from ngjit.ir.casts import Number, convert, convert_to_real
from ngjit.ir.index import ceil_div, greatest, index_of, index_val
from ngjit.ir.linear import Index
from ngjit.ir.scalar import select
from ngjit.ir.types import FLOAT32, INT64, DType, is_date, is_half, kind
from ngjit.rules.common.coercion import packed
from ngjit.rules.common.layout import non_negative, settled_extent, specialise_arguments
from ngjit.rules.common.promotion import promoted
from ngjit.rules.common.subscripts import is_integer
from ngjit.rules.creation.arrays import creation_rule, require_addressable, require_plain
from ngjit.rules.dtypes.plain import call_plainly
from ngjit.rules.shape.views import expand_dims, moveaxis


def counting(shape: Sequence[Index], axis: int, dtype: DType) -> TracedArray:
    """An array whose items are their own positions along `axis`."""
    require_addressable(shape, dtype)
    return generate(lambda at: index_val(at[axis]), shape, dtype)


def _dtype_of(value: Any) -> DType:
    return value.dtype if isinstance(value, Traced) else np.asarray(value).dtype


def range_length(start: Any, stop: Any, step: Any) -> Index:
    if all(map(is_integer, (start, stop, step))):
        stride = as_index(step)
        specialise_arguments(stride, "The step of this range")
        if isinstance(stride, int):
            span = as_index(stop) - as_index(start)
            return greatest(settled_extent(ceil_div(span if stride > 0 else -span, abs(stride))), 0)
    steps = (stop - start) / step
    if not isinstance(steps, Traced):
        if not math.isfinite(steps):
            raise ValueError("arange: cannot compute length")
        return max(
            math.ceil(steps), int(steps == 0 and stop != start and math.copysign(1, steps) > 0)
        )
    count = convert_to_real(item_of(as_value(np.ceil(steps))), np.dtype(float))
    check(abs(count) < 2.0**63, lambda: ValueError("arange: cannot compute length"))
    return greatest(settled_extent(index_of(convert_to_real(count, INT64).value)), 0)


@creation_rule(np.arange)
def arange(
    start: Any = None,
    stop: Any = None,
    step: Any = None,
    dtype: Any = None,
    *,
    device: Any = None,
    like: Any = None,
) -> TracedArray:
    require_plain(like, device)
    if stop is None:
        start, stop = None, start
    if stop is None:
        raise TypeError("arange() requires stop to be specified.")
    given = (_dtype_of(x) for x in (start, stop, step) if x is not None)
    if any(map(is_date, (*given, np.dtype(dtype)))):
        bounds = (stop,) if start is None else (start, stop)
        dates: TracedArray = call_plainly(np.arange, *bounds, step=step, dtype=dtype)
        return dates
    start, step = 0 if start is None else start, 1 if step is None else step
    found = functools.reduce(np.promote_types, map(_dtype_of, (start, stop, step)), INT64)
    dtype = require_supported(found if dtype is None else np.dtype(dtype))
    if found.kind == "c" or dtype.kind == "b":
        raise UnsupportedError(
            "np.arange with complex bounds, or of bools, is not supported.",
            "Make a range of real numbers, and convert it with astype.",
        )
    if dtype.kind == "c":
        return copy_of(arange(start, stop, step, np.finfo(dtype).dtype), dtype)
    length = range_length(start, stop, step)
    require_addressable([length], dtype)
    if length == 0:
        return new_array([0], dtype)
    # NumPy stores the first two items, and goes on in steps of their difference.
    native = dtype.newbyteorder("=")
    working = FLOAT32 if is_half(native) else native
    first = convert_to_real(packed(start, native), working)
    second = first if length == 1 else convert_to_real(packed(start + step, native), working)
    difference = second - first

    def item(at: Sequence[Index]) -> Number:
        position = index_val(at[0])
        value = first + convert_to_real(position, working) * difference
        if kind(dtype) != "f" or _is_plain_count(start, step):
            return value
        return select(position < 2, select(position < 1, first, second), value)

    return generate(item, [length], dtype)


def _is_plain_count(start: Any, step: Any) -> bool:
    """Does the formula give the first two items exactly?"""
    return type(start) is type(step) is int and start == 0


@creation_rule(np.linspace)
def linspace(
    start: Any,
    stop: Any,
    num: Any = 50,
    endpoint: Any = True,
    retstep: Any = False,
    dtype: Any = None,
    axis: Any = 0,
    *,
    device: Any = None,
) -> Any:
    require_plain(device=device)
    count = non_negative(settled_extent(as_index(num)), "Number of samples must be non-negative.")
    working = promoted(start, stop, 0.0)
    start, stop = (_number_or_array(each, working) for each in (start, stop))
    delta, gaps = stop - start, count - bool(endpoint)
    positions = expand_dims(counting([count], 0, INT64), range(1, 1 + delta.ndim))
    samples: Any = copy_of(positions, working)
    divisor = as_python_int(greatest(gaps, 1))
    step = delta / divisor
    # A step that underflows to zero would lose the range, so then NumPy divides first.
    underflows = (step == 0).any()
    if isinstance(underflows, Traced):
        samples = np.where(underflows, samples / divisor * delta, samples * step)
    else:
        samples = samples / divisor * delta if underflows else samples * step
    samples = samples + start
    if endpoint:
        samples = np.where(positions == divisor, stop, samples)
    samples = moveaxis(samples, 0, axis)
    if dtype is not None:
        samples = copy_of(
            np.floor(samples) if np.dtype(dtype).kind in "iu" else samples, np.dtype(dtype)
        )
    if not retstep:
        return samples
    return samples, step if as_python_int(gaps) > 0 else math.nan


def _number_or_array(value: Any, dtype: DType) -> Any:
    """The value as `dtype`; a constant stays one."""
    if not contains_traced(value):
        return np.asarray(value, dtype)[()]
    traced = as_value(value)
    return copy_of(traced, dtype) if traced.ndim else TracedScalar(convert(item_of(traced), dtype))


@creation_rule(np.logspace)
def logspace(
    start: Any,
    stop: Any,
    num: Any = 50,
    endpoint: Any = True,
    base: Any = 10.0,
    dtype: Any = None,
    axis: Any = 0,
) -> Any:
    if np.ndim(base):
        raise UnsupportedError(
            "np.logspace with an array as base= is not supported.",
            "Write base ** np.linspace(start, stop, num).",
        )
    powers = np.power(base, linspace(start, stop, num, endpoint, axis=axis))
    return powers if dtype is None else copy_of(powers, np.dtype(dtype))
