"""The contents of an outside container: whether they are data, and whether they have changed."""

from __future__ import annotations

import array
import collections
import copy
import marshal
import operator
from collections.abc import Sequence
from typing import Any

from ngjit.contract.signature import (
    Source,
    is_passed,
)
from ngjit.frontend.outside.exact_values import (
    is_numpy_scalar,
)
from ngjit.ir.index import INT64_MAX, INT64_MIN
from ngjit.ir.types import (
    is_compound,
    is_numeric,
    is_supported,
    leaf_dtypes,
)

MAX_SEPARATE_NUMBERS = 32  # a longer list of numbers is data, or one constant if it is no argument
MAX_SEPARATE_ITEMS = 256  # more than a network has layers, whose arrays keep their own shapes


def is_same_list(first: Sequence[Any], second: Sequence[Any]) -> bool:
    """Do they hold the very same objects?"""
    return len(first) == len(second) and all(map(operator.is_, first, second))


def contents_of(container: Any) -> list[Any]:
    """The items of a container; of a dict, its keys and values in turn."""
    if isinstance(container, dict):
        return [each for pair in container.items() for each in pair]
    return list(container)


def is_named_tuple(value: Any) -> bool:
    return isinstance(value, tuple) and hasattr(value, "_fields")


def is_number(value: Any) -> bool:
    if is_numpy_scalar(value):
        return is_numeric(value.dtype) and value.dtype.kind != "b"
    return type(value) in (float, complex) or (
        type(value) is int and INT64_MIN <= value <= INT64_MAX
    )


def holds_no_strings(dtype: Any) -> bool:
    return is_supported(dtype) and not any(map(is_compound, leaf_dtypes(dtype)))


def is_data(items: Any, source: Source) -> bool:
    """Is it so long that its items should be read at each call, and not compiled in one by one?"""
    if isinstance(items, dict | set):
        limit = MAX_SEPARATE_NUMBERS if is_passed(source) else MAX_SEPARATE_ITEMS
        return len(items) > limit and not isinstance(next(iter(items)), str)
    is_flat = len(items) > 0 and (is_number(items[0]) or type(items[0]) in (list, tuple))
    if is_flat and is_passed(source):
        return len(items) > MAX_SEPARATE_NUMBERS
    return len(items) > MAX_SEPARATE_ITEMS and not is_number(items[0])


def fingerprint(numbers: Any) -> tuple[list[type], bytes]:
    """Equal only for the same types and bits. Format 2 does not depend on reference counts."""
    return list(map(type, numbers)), marshal.dumps(list(numbers), 2)


def holds_numbers(expected: tuple[list[type], bytes], numbers: Any) -> bool:
    return list(map(type, numbers)) == expected[0] and fingerprint(numbers) == expected


def holds_items(expected: Any, container: Any) -> bool:
    return bool(exact_items(container) == expected)


def exact_items(container: Any) -> Any:
    """Equal only for the same types and bits, though `0.0 == -0.0 == False`."""
    if isinstance(container, bytearray | array.array):
        return bytes(container)
    return [(type(item), repr(item)) for item in container]


def shallow_copy(container: Any) -> Any:
    if not isinstance(container, dict) or isinstance(container, collections.defaultdict):
        return copy.copy(container)
    duplicate = type(container).__new__(type(container))  # the caller fills it
    if getattr(container, "__dict__", None) is container:  # its keys are its attributes
        duplicate.__dict__ = duplicate
    return duplicate
