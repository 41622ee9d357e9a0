"""What can be seen inside a library's object without running its code."""

from __future__ import annotations

import array
from collections.abc import Iterator
from typing import Any

import numpy as np

from ngjit.frontend.outside.exact_values import own_attributes
from ngjit.frontend.outside.purity import is_stateless
from ngjit.trees import leaves

MAX_DEPTH = 3  # an interpolator holds a spline, which holds its knots


def is_library_object(value: Any) -> bool:
    """Is it one of SciPy's objects or a polynomial, with state that a method may change?"""
    module = str(type(value).__module__)
    is_theirs = module.startswith(("scipy", "numpy.polynomial")) or type(value) is np.poly1d
    return is_theirs and not (isinstance(value, np.ndarray | dict | type) or is_stateless(value))


def _held(value: Any, depth: int = MAX_DEPTH) -> Iterator[Any]:
    for each in leaves(value):
        yield each
        if depth and is_library_object(each):
            yield from _held(own_attributes(each), depth - 1)


def is_shared(result: np.ndarray[Any, Any], holders: Any) -> bool:
    """Does the array lie in memory that one of these objects holds?"""
    kinds = (np.ndarray, np.void, bytearray, array.array, memoryview)
    held = (each for each in _held(holders) if issubclass(type(each), kinds))
    return any(np.may_share_memory(result, np.asarray(each)) for each in held)


def layout_of(value: Any, depth: int = MAX_DEPTH) -> Any:
    """What decides the shapes and dtypes that an object's methods give: all but its numbers."""
    if isinstance(value, np.ndarray | np.void):
        return value.shape, value.dtype
    if type(value) is tuple:
        return [each if type(each) is int else layout_of(each, 0) for each in value]
    if depth == MAX_DEPTH or (depth and is_library_object(value)):
        return {key: layout_of(x, depth - 1) for key, x in own_attributes(value).items()}
    return value if type(value) is str else type(value)


def has_layout(expected: Any, value: Any) -> bool:
    """Attributes that have appeared since, such as cached ones, do not count."""
    return _covers(layout_of(value), expected)


def _covers(found: Any, expected: Any) -> bool:
    if type(found) is dict and type(expected) is dict:
        return all(key in found and _covers(found[key], each) for key, each in expected.items())
    return bool(found == expected)
