"""New arrays: empty or filled ones, and copies and conversions of what the user has."""

from __future__ import annotations

import itertools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ngjit.errors import UnsupportedError
from ngjit.frontend.recording.graph import check
from ngjit.frontend.recording.registry import MAKES_ARRAYS, Rule, apply_rule, rule
from ngjit.frontend.values.array import TracedArray
from ngjit.frontend.values.operands import as_array, as_value, contains_traced
from ngjit.frontend.values.primitives import assign, copy_of
from ngjit.frontend.values.scalar import TracedScalar
from ngjit.frontend.values.storage import MAX_ARRAY_BYTES, new_array
from ngjit.ir.casts import convert_to_real
from ngjit.ir.index import index_val, upper_bound
from ngjit.ir.linear import Index, product
from ngjit.ir.scalar import constant
from ngjit.ir.types import FLOAT64, DType, is_compound, is_numeric, real_dtype
from ngjit.rules.common.coercion import from_nested, source_for
from ngjit.rules.common.layout import (
    Axes,
    as_shape,
    has_contiguous_flag,
    means_fortran,
    order_letter,
    order_like,
    plain_order,
    refuse,
    step_order,
)
from ngjit.rules.common.promotion import as_copied, cast_dtype
from ngjit.rules.shape.reshaping import scalar_like, view_or_copy
from ngjit.rules.shape.views import with_rank


def creation_rule(*functions: Any) -> Callable[[Rule], Rule]:
    """Register a rule that applies even if every argument is a constant."""
    MAKES_ARRAYS.update(functions)
    return rule(*functions)


def require_plain(like: Any = None, device: Any = None) -> None:
    """`like=` and `device=` may ask only for what is made anyway: an ndarray in main memory."""
    if like is not None and not isinstance(like, np.ndarray):
        refuse("Making an array", like=like)
    if device not in (None, "cpu"):
        raise ValueError(f'Device not understood. Only "cpu" is allowed, but received: {device}')


def require_addressable(shape: Sequence[Index], dtype: DType) -> None:
    """Fail at run time before the size of an array overflows."""
    if isinstance(product(shape), int) or upper_bound(product(shape)) <= MAX_ARRAY_BYTES // 16:
        return
    size = constant(dtype.itemsize, FLOAT64)
    for extent in shape:
        size = size * convert_to_real(index_val(extent), FLOAT64)
    check(size <= MAX_ARRAY_BYTES, lambda: MemoryError(f"Unable to allocate an array of {dtype}"))


def _allocate(shape: Sequence[Index], dtype: Any, order: Axes) -> TracedArray:
    require_addressable(shape, np.dtype(dtype))
    return new_array(shape, np.dtype(dtype), order)


def _filled(result: TracedArray, value: Any) -> TracedArray:
    """`np.copyto(result, value, casting="unsafe")`: only a Python int can be out of range."""
    if not (is_numeric(result.dtype) or contains_traced(value)):
        np.copyto(known := np.empty(np.shape(value), result.dtype), value, "unsafe")
        value = known
    is_int = value.__class__ is int
    assign(result, as_copied(value, result.item_dtype) if is_int else as_value(value))
    return result


def _cleared(result: TracedArray) -> TracedArray:
    """All bits are zero, in a record's gaps too. So a string is empty, and not "0"."""
    word = real_dtype(result.dtype)
    if is_compound(result.dtype):
        _filled(result[..., None].view(word), 0)
        return result
    return _filled(result, 0)


@creation_rule(np.empty)
def empty(
    shape: Any, dtype: Any = None, order: Any = "C", *, device: Any = None, like: Any = None
) -> TracedArray:
    require_plain(like, device)
    extents = as_shape(shape)
    return _allocate(extents, dtype, plain_order(order, len(extents)))


@creation_rule(np.ndarray)
def ndarray(
    shape: Any,
    dtype: Any = None,
    buffer: Any = None,
    offset: Any = 0,
    strides: Any = None,
    order: Any = None,
) -> TracedArray:
    refuse("np.ndarray", buffer=buffer, offset=offset or None, strides=strides)
    return empty(shape, dtype, order)


@creation_rule(np.empty_like)
def empty_like(
    prototype: Any,
    dtype: Any = None,
    order: Any = "K",
    subok: bool = True,
    shape: Any = None,
    *,
    device: Any = None,
) -> TracedArray:
    require_plain(device=device)
    model = as_array(prototype)
    extents = model.extents if shape is None else as_shape(shape)
    if order_letter(order, "K") == "K" and len(extents) == model.ndim:
        axes = step_order(model)
    else:
        axes = plain_order("F" if means_fortran(model, order) else "C", len(extents))
    return _allocate(extents, model.dtype if dtype is None else dtype, axes)


@creation_rule(np.full)
def full(
    shape: Any, fill_value: Any, dtype: Any = None, order: Any = "C", **placement: Any
) -> TracedArray:
    if dtype is None:
        fill_value = as_value(fill_value)
        dtype = fill_value.dtype
    return _filled(empty(shape, dtype, order, **placement), fill_value)


@creation_rule(np.full_like)
def full_like(a: Any, fill_value: Any, *arguments: Any, **keywords: Any) -> TracedArray:
    return _filled(empty_like(a, *arguments, **keywords), fill_value)


@creation_rule(np.zeros)
def zeros(*arguments: Any, **keywords: Any) -> TracedArray:
    return _cleared(empty(*arguments, **keywords))


@creation_rule(np.ones)
def ones(*arguments: Any, **keywords: Any) -> TracedArray:
    return _filled(empty(*arguments, **keywords), 1)


@creation_rule(np.zeros_like)
def zeros_like(a: Any, *arguments: Any, **keywords: Any) -> TracedArray:
    return _cleared(empty_like(a, *arguments, **keywords))


@creation_rule(np.ones_like)
def ones_like(a: Any, *arguments: Any, **keywords: Any) -> TracedArray:
    return full_like(a, 1, *arguments, **keywords)


@creation_rule(np.array)
def array(
    object: Any,
    dtype: Any = None,
    *,
    copy: bool | None = True,
    order: Any = "K",
    subok: bool = False,
    ndmin: Any = 0,
    ndmax: Any = None,
    like: Any = None,
) -> TracedArray:
    require_plain(like)
    refuse("np.array", ndmax=ndmax or None)
    dtype, letter = None if dtype is None else np.dtype(dtype), order_letter(order, "K")
    copy = None if copy is np._CopyMode.IF_NEEDED else copy  # type: ignore[comparison-overlap]
    if isinstance(object, range):
        object = apply_rule(np.arange, object.start, object.stop, object.step)
    if isinstance(object, np.ndarray):
        result = _converted(as_array(object), dtype, letter, copy)
    elif copy is not None and not copy:
        raise _copy_needed()
    elif isinstance(object, TracedScalar):
        result = copy_of(object if dtype is None else source_for(object, dtype), dtype)
    elif contains_traced(object):
        result = from_nested(object, dtype, is_fortran=letter == "F")
    else:
        known = np.array(object, dtype, order=order)
        if not copy and not _owns_its_items(object):
            raise UnsupportedError(
                f"An array over a {type(object).__name__} is not supported.",
                "Make a copy with np.array, or pass the array as an argument.",
            )
        result = copy_of(as_value(known), known.dtype)
    return with_rank(result, int(ndmin))


def _owns_its_items(value: Any) -> bool:
    """Is `np.asarray(value)` a copy? That of a buffer would share writes with it."""
    return np.isscalar(value) or isinstance(value, list | tuple)


def _copy_needed() -> ValueError:
    return ValueError("Unable to avoid copy while creating an array as requested.")


def _converted(
    source: TracedArray, dtype: DType | None, letter: str, copy: bool | None
) -> TracedArray:
    dtype = None if dtype is None else cast_dtype(source.dtype, dtype)
    must_copy = copy or (dtype is not None and dtype != source.dtype)
    if not must_copy and (letter in "KA" or has_contiguous_flag(source, letter)):
        return source
    if copy is not None and not copy:
        raise _copy_needed()
    result = copy_of(source, dtype, order_like(source, "K" if letter == "A" else letter))
    return result if must_copy else view_or_copy(result, source)


@creation_rule(np.asarray, np.asanyarray)
def asarray(
    a: Any,
    dtype: Any = None,
    order: Any = None,
    *,
    device: Any = None,
    copy: bool | None = None,
    like: Any = None,
) -> TracedArray:
    require_plain(like, device)
    return array(a, dtype, copy=copy, order=order)


@creation_rule(np.ascontiguousarray)
def ascontiguousarray(a: Any, dtype: Any = None, *, like: Any = None) -> TracedArray:
    return array(a, dtype, copy=None, order="C", ndmin=1, like=like)


@creation_rule(np.asfortranarray)
def asfortranarray(a: Any, dtype: Any = None, *, like: Any = None) -> TracedArray:
    return array(a, dtype, copy=None, order="F", ndmin=1, like=like)


@creation_rule(np.fromiter)
def fromiter(iter: Any, dtype: Any, count: Any = -1, *, like: Any = None) -> TracedArray:
    wanted = operator.index(count)
    items = list(itertools.islice(iter, None if wanted < 0 else wanted))
    if len(items) < wanted:
        raise ValueError(f"iterator too short: Expected {wanted} but had only {len(items)} items.")
    if any(np.ndim(item) for item in items):
        raise ValueError("setting an array element with a sequence.")
    return array(items, dtype, like=like)


@creation_rule(np.copy)
def copy(a: Any, order: Any = "K", subok: bool = False) -> TracedArray:
    return array(a, order=order)


@rule(method="copy")
def _copy_method(a: Any, order: Any = "C") -> Any:
    source = as_array(a)
    return scalar_like(a, copy_of(source, order=order_like(source, order or "C")))
