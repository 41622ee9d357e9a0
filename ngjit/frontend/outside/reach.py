"""What can be seen inside a library's object without running its code."""

from __future__ import annotations

import array
import copy
import gc
import types
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from ngjit.frontend.outside.exact_values import own_attributes
from ngjit.frontend.outside.purity import is_stateless
from ngjit.trees import leaves

MAX_DEPTH = 3  # an interpolator holds a spline, which holds its knots
_SPARSE_CLASSES = {
    f"{name}_{kind}" for name in ("csr", "csc", "coo") for kind in ("array", "matrix")
}

_ARRAY_PROTOCOLS = ("__array__", "__array_ufunc__", "__array_function__")
_ENTRY_ORDER = ("has_sorted_indices", "has_canonical_format")
_SCHEMA = ("ndim", "dtype", "dtypes", "dims")
_MEMORIES = (np.ndarray, np.void, bytearray, array.array, memoryview)
_SHARED = (type, types.ModuleType, types.FunctionType, types.FrameType)  # these lead everywhere


def is_library_object(value: Any) -> bool:
    """Is it one of SciPy's objects or a polynomial, with state that a method may change?"""
    module = str(type(value).__module__)
    is_theirs = module.startswith(("scipy", "numpy.polynomial")) or type(value) is np.poly1d
    return is_theirs and not (isinstance(value, np.ndarray | dict | type) or is_stateless(value))


def is_array_like(class_: type) -> bool:
    """Is it an array type with a meaning of its own, such as a Series or a masked array?"""
    if class_ in (np.ndarray, np.memmap, np.poly1d, np.flatiter) or issubclass(class_, np.generic):
        return False
    is_numpys = issubclass(class_, np.ndarray)
    return is_numpys or (
        not str(class_.__module__).startswith(("ngjit.", "scipy.", "numpy."))
        and any(getattr(class_, name, None) is not None for name in _ARRAY_PROTOCOLS)
    )


def schema_of(value: Any) -> list[Any]:
    """What decides the types that come out of an array-like object: all but its lengths."""
    found: list[Any] = []
    for each in (getattr(value, name) for name in _SCHEMA if hasattr(type(value), name)):
        parts = each.items() if hasattr(each, "to_dict") else [each]  # the dtype of each column
        if isinstance(each, Mapping):
            parts = ((key, None if type(item) is int else item) for key, item in each.items())
        found += [(type(leaf), leaf) for leaf in leaves(list(parts))]
    return found


def has_schema(expected: list[Any], value: Any) -> bool:
    return schema_of(value) == expected


def _memories(holders: Any) -> Iterator[Any]:
    """The arrays and the like that these objects refer to, by whatever route."""
    pending = leaves(holders)
    seen = set(map(id, pending))
    for each in pending:
        class_ = type(each)
        if issubclass(class_, _MEMORIES):
            yield each
        if not (issubclass(class_, _SHARED) or str(class_.__module__).startswith("ngjit.")):
            parts = {id(part): part for part in gc.get_referents(each) if id(part) not in seen}
            pending += parts.values()
            seen.update(parts)


def is_sparse_matrix(value: Any) -> bool:
    """Is it one of SciPy's in CSR, CSC or COO format? That takes no import of SciPy."""
    class_ = type(value)
    return class_.__name__ in _SPARSE_CLASSES and class_.__module__.startswith("scipy.sparse.")


def _entry_order(value: Any) -> list[bool]:
    """Is a sparse matrix sorted and free of duplicates? If not, even `max` changes it in place.

    SciPy caches these answers, so a shallow copy is asked.
    """
    if not str(type(value).__module__).startswith("scipy.sparse."):
        return []
    names = [
        name for name in _ENTRY_ORDER if hasattr(type(value), name) or name in own_attributes(value)
    ]
    duplicate = copy.copy(value) if names else None
    return [bool(getattr(duplicate, name)) for name in names]


def is_shared(result: np.ndarray[Any, Any], holders: Any) -> bool:
    """Does the array lie in memory that one of these objects holds?"""
    return any(np.may_share_memory(result, np.asarray(each)) for each in _memories(holders))


def share_memory(first: Any, second: Any) -> bool:
    others = list(_memories(second))
    return any(is_shared(np.asarray(each), others) for each in _memories(first))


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


def likeness_to(model: Any, with_sizes: bool) -> Callable[[Any], bool]:
    """A test that an object's methods will give the types that the model's do, and do as much."""
    fits: Any = has_layout if with_sizes else has_schema
    expected, order = (layout_of if with_sizes else schema_of)(model), _entry_order(model)
    return lambda value: fits(expected, value) and _entry_order(value) == order


def _covers(found: Any, expected: Any) -> bool:
    if type(found) is dict and type(expected) is dict:
        return all(key in found and _covers(found[key], each) for key, each in expected.items())
    return bool(found == expected)
