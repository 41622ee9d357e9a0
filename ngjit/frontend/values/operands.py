"""Turning whatever a rule was given into traced values."""

from __future__ import annotations

from typing import Any

import numpy as np

from ngjit.frontend.recording.registry import apply_rule
from ngjit.frontend.values.array import TracedArray
from ngjit.frontend.values.primitives import Value, copy_of
from ngjit.frontend.values.scalar import TracedScalar
from ngjit.frontend.values.storage import constant_array, require_supported
from ngjit.frontend.values.traced import Traced
from ngjit.ir.casts import number_constant


def contains_traced(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return any(map(contains_traced, value))
    return isinstance(value, Traced)


def as_value(value: Any) -> Value:
    """A traced array or scalar for anything that `np.asarray` takes, with the dtype it gives.

    This forgets that a constant Python number is weakly typed: promote first.
    """
    if isinstance(value, TracedArray | TracedScalar):
        return value
    if contains_traced(value):
        stacked: TracedArray = apply_rule(np.array, value)
        return stacked
    array = np.asanyarray(value)
    if array.ndim or type(array) is not np.ndarray:
        return constant_array(array)
    require_supported(array.dtype)
    return TracedScalar(number_constant(array[()], array[()].dtype))


def as_array(value: Any) -> TracedArray:
    """`np.asarray`, for reading: an array made of constants is read-only."""
    traced = as_value(value)
    return traced if isinstance(traced, TracedArray) else copy_of(traced)
