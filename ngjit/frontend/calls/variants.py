"""Calling a library's function with variants: most are traced once for each arm."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from ngjit.frontend.outside.effects import is_impure, owner_of
from ngjit.frontend.outside.provenance import package_of
from ngjit.frontend.values.operands import array_of_variants
from ngjit.frontend.values.scalar import is_number
from ngjit.frontend.values.variant import Variant, on_each_arm, on_each_outer_arm, variants_in
from ngjit.trees import leaves

# Past this many, converting a list item by item takes less code than all their combinations.
MAX_SPLIT_ITEMS = 2

# These combine their operands two at a time, so variants do not multiply in them.
_PAIRWISE = (min, max, sum, any, all)
# These only hold or count their operands' items.
_CONTAINER_PACKAGES = ("builtins", "itertools", "collections", "functools", "copy", "dataclasses")
_STORES = ("append", "appendleft", "setattr", "replace", "partial", "repeat", "__init__")

Call = Callable[[Any, tuple[Any, ...], dict[str, Any]], Any]


def call_on_arms(call: Call, function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    if next(variants_in((args, kwargs)), None) is None:
        return call(function, args, kwargs)
    owner = owner_of(function)
    package = package_of(function if owner is None else owner)
    is_pairwise = any(function is each for each in _PAIRWISE) and type(args[0]) is not Variant
    is_store = package in _CONTAINER_PACKAGES and getattr(function, "__name__", "") in _STORES
    if (
        is_pairwise
        or is_store
        or function is on_each_arm
        or any(function is f and len(args) > 1 for f in (min, max))
    ):
        return call(function, args, kwargs)
    if package == "numpy":
        args = _with_lists_as_arrays(function, args, kwargs)
    looks_inside = package not in _CONTAINER_PACKAGES or is_impure(function)
    split = on_each_arm if looks_inside else on_each_outer_arm
    return split(
        lambda _, /, *args, **kwargs: call(function, args, kwargs), function, *args, **kwargs
    )


def _with_lists_as_arrays(function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    is_maker = function is np.array or function is np.asarray
    dtype = (args[1] if len(args) > 1 else kwargs.get("dtype")) if is_maker else None

    def converted(value: Any) -> Any:
        is_listed = type(value) is list or (type(value) is tuple and is_maker)
        if not is_listed or len(list(variants_in(value))) <= MAX_SPLIT_ITEMS:
            return value
        return (
            array_of_variants(value, dtype)
            if is_maker or all(map(is_number, leaves(value)))
            else value
        )

    return (*map(converted, args[:1]), *args[1:])
