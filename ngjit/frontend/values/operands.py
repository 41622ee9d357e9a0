"""Turning whatever a rule was given into traced values."""

from __future__ import annotations

from typing import Any

import numpy as np

from ngjit.frontend.recording.registry import apply_rule
from ngjit.frontend.values.array import TracedArray
from ngjit.frontend.values.container import Container, with_arrays
from ngjit.frontend.values.primitives import Value, copy_of, item_of
from ngjit.frontend.values.scalar import PYTHON_DTYPES, TracedScalar, is_number
from ngjit.frontend.values.storage import constant_array, require_supported
from ngjit.frontend.values.traced import Traced, is_flat_iterator
from ngjit.frontend.values.variant import (
    Variant,
    of_one_type,
    on_each_arm,
    possible_values,
    variants_in,
)
from ngjit.frontend.values.variant_sequences import on_each_dtype
from ngjit.ir.casts import convert, number_constant
from ngjit.ir.types import DType, is_compound
from ngjit.trees import leaves


def contains_traced(value: Any) -> bool:
    if isinstance(value, Container):
        return True
    if isinstance(value, list | tuple):
        return any(map(contains_traced, value))
    return isinstance(value, Traced | Variant)


def is_data(value: Any) -> bool:
    """Is it made of numbers, arrays, tuples and lists alone?"""
    return all(
        isinstance(leaf, Traced | Variant | Container) or is_number(leaf) for leaf in leaves(value)
    )


def as_value(value: Any) -> Value:
    """A traced array or scalar for anything that `np.asarray` takes, with the dtype it gives.

    This forgets that a constant Python number is weakly typed: promote first.
    """
    if isinstance(value, TracedArray | TracedScalar):
        return value
    if is_flat_iterator(value):
        return as_value(value.array_())
    value = with_arrays(value)
    if any(True for _ in variants_in(value)):
        return as_value(of_one_type(on_each_dtype(as_value, value)))
    if isinstance(value, TracedArray):
        return value
    if contains_traced(value):
        stacked: TracedArray = apply_rule(np.array, value)
        return stacked
    array = np.asanyarray(value)
    if array.ndim or type(array) is not np.ndarray or is_compound(array.dtype):
        return constant_array(array)
    require_supported(array.dtype)
    return TracedScalar(number_constant(array[()], array[()].dtype))


def as_array(value: Any) -> TracedArray:
    """`np.asarray`, for reading: an array made of constants is read-only."""
    traced = as_value(value)
    return traced if isinstance(traced, TracedArray) else copy_of(traced)


def promoted_number(value: Any) -> Any:
    """A variant's number in a type that holds any of its arms, for where only one type can go."""
    if type(value) is not Variant or not is_number(value):
        return value
    arms = possible_values(value)
    is_weak = [each.__class__ in PYTHON_DTYPES for each in arms]
    kinds = [
        each.__class__(0) if weak else each.dtype for each, weak in zip(arms, is_weak, strict=True)
    ]
    dtype = np.result_type(*kinds)
    if dtype.kind in "iu" and not all(_fits(each, dtype) for each in arms if type(each) is int):
        dtype = np.result_type(dtype, int)
    return on_each_arm(
        lambda arm: TracedScalar(convert(item_of(as_value(arm)), dtype), all(is_weak)), value
    )


def _fits(integer: int, dtype: DType) -> bool:
    return bool(np.iinfo(dtype).min <= integer <= np.iinfo(dtype).max)
