"""Lists of numbers that NumPy is about to convert, in time that is linear in their variants.

All that NumPy sees of `[a, b, c]` is the items in their common dtype. So the use is traced once for
each dtype that this may be, and not for each combination of the items' arms.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from ngjit.frontend.recording.registry import apply_rule
from ngjit.frontend.values.variant import (
    on_each_arm,
    on_each_outer_arm,
    possible_values,
    substituted,
    variants_in,
)
from ngjit.trees import leaves, map_leaves

# Past this many, taking variants one by one takes less code than all their combinations.
MAX_SPLIT_ITEMS = 2


def has_many_variants(tree: Any) -> bool:
    return len(list(variants_in(tree))) > MAX_SPLIT_ITEMS


def _types_in(tree: Any) -> set[type]:
    return {arm.__class__ for leaf in leaves(tree) for arm in possible_values(leaf)}


def holds_only_numbers(tree: Any) -> bool:
    numbers = (int, float, complex, np.number, np.bool)
    return all(issubclass(each, numbers) for each in _types_in(tree))


def holds_only_wide_numbers(tree: Any) -> bool:
    """Among these it makes no difference whether Python's numbers are promoted as weak ones."""
    return _types_in(tree) <= {int, float, complex, np.int64, np.float64, np.complex128}


def dtype_of_item(item: Any) -> Any:
    """The dtype that `np.array` finds in a number or an array; a variant, if that may differ."""
    return on_each_arm(lambda x: x.dtype if hasattr(x, "dtype") else np.asarray(x).dtype, item)


def _common_dtype(items: Any) -> Any:
    promote = functools.partial(on_each_arm, np.promote_types)
    return functools.reduce(promote, map(dtype_of_item, leaves(items)))


def with_items_as(items: Any, dtype: Any) -> Any:
    convert = functools.partial(on_each_arm, lambda x: apply_rule(np.asarray, x, dtype)[()])
    return map_leaves(convert, items)


def array_of_variants(items: Any, dtype: Any = None) -> Any:
    """`np.array(items, dtype)`."""
    return on_each_arm(
        lambda dtype: apply_rule(np.array, with_items_as(items, dtype), dtype),
        _common_dtype(items) if dtype is None else dtype,
    )


def _long_sequence_in(operands: Any) -> Any:
    for each in operands:
        if type(each) in (list, tuple) and has_many_variants(each):
            found = each if holds_only_numbers(each) else _long_sequence_in(each)
            if found is not None:
                return found
    return None


def on_each_dtype(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """`on_each_arm` for a function that makes arrays of the lists of numbers that it is given."""
    items = _long_sequence_in((*args, *kwargs.values()))
    if items is None:
        return on_each_arm(function, *args, **kwargs)

    def use(dtype: Any, operands: Any) -> Any:
        args, kwargs = substituted(operands, items, with_items_as(items, dtype))
        return on_each_dtype(function, *args, **kwargs)

    return on_each_outer_arm(use, _common_dtype(items), (args, kwargs))
