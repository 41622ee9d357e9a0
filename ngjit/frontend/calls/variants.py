"""Calling a library's function with variants: most are traced once for each arm."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ngjit.frontend.outside.effects import is_impure, is_listed, owner_of, qualified_name
from ngjit.frontend.values.traced import call_method
from ngjit.frontend.values.variant import (
    Variant,
    on_each_arm,
    on_each_outer_arm,
    variants_in,
)
from ngjit.frontend.values.variant_sequences import (
    array_of_variants,
    has_many_variants,
    holds_only_numbers,
    on_each_dtype,
)
from ngjit.trees import map_leaves

# These combine their operands two at a time, so variants do not multiply in them.
_PAIRWISE = (min, max, sum, any, all, math.prod)
_OF_FLOATS = (math.fsum, math.hypot, math.dist)
# These hold, move or compare their operands and their items, which a variant does for itself.
_CONTAINER_PACKAGES = (
    *("itertools", "collections", "functools", "copy", "dataclasses", "types", "heapq", "bisect"),
)
SHALLOW_PACKAGES = ("builtins", "operator", *_CONTAINER_PACKAGES)
# How many leading arguments each of these looks at. It only stores the others, or hands them back.
_STORES = {
    **dict.fromkeys(("append", "appendleft", "repeat", "__init__", "SimpleNamespace"), 0),
    **dict.fromkeys(("insert", "setdefault", "update", "pop", "dict", "next"), 1),
    **dict.fromkeys(("partial", "replace", "__setattr__"), 1),
    **dict.fromkeys(("setattr", "setitem"), 2),
}
# These send their operands to the host as they are, and the real arm is picked there.
_PRINTERS = ("builtins.print", "logging")
# Unlike the rest of NumPy, these promote the Python numbers in a list as weak ones.
_PROMOTE_WEAKLY = (np.select, np.choose, np.piecewise)

Call = Callable[[Any, tuple[Any, ...], dict[str, Any]], Any]


def call_on_arms(call: Call, function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    variants = list(variants_in((args, kwargs)))
    if not variants or _takes_variants(function, args, variants):
        return call(function, args, kwargs)
    if _is_among(function, _OF_FLOATS) and holds_only_numbers(args):
        as_float = functools.partial(on_each_arm, lambda number: call(float, (number,), {}))
        return call(function, map_leaves(as_float, args), kwargs)
    if _is_among(function, (np.array, np.asarray)) and has_many_variants(args[:1]):
        dtype = args[1] if len(args) > 1 else kwargs.get("dtype")
        args = (array_of_variants(args[0], dtype), *args[1:])
    return _splitter_for(function, args)(
        lambda _, /, *args, **kwargs: call(function, args, kwargs), function, *args, **kwargs
    )


def _is_among(function: Any, functions: tuple[Any, ...]) -> bool:
    return any(function is each for each in functions)


def _takes_variants(function: Any, args: tuple[Any, ...], variants: list[Variant]) -> bool:
    """Does the function do the right thing with these variants as they are?"""
    if _is_among(function, _PAIRWISE):
        return type(args[0]) is not Variant or (_is_among(function, (min, max)) and len(args) > 1)
    if is_listed(function, (*_CONTAINER_PACKAGES, *_PRINTERS)) and holds_only_numbers(variants):
        return True
    looked_at = _STORES.get(getattr(function, "__name__", ""))
    if looked_at is None or isinstance(owner_of(function), str | bytes):
        return _is_among(function, (on_each_arm, on_each_dtype, call_method))
    return is_listed(function, SHALLOW_PACKAGES) and Variant not in map(type, args[:looked_at])


def _splitter_for(function: Any, args: tuple[Any, ...]) -> Callable[..., Any]:
    if is_listed(function, SHALLOW_PACKAGES) and not is_impure(function):
        return on_each_outer_arm
    is_numeric = isinstance(function, np.ufunc) or qualified_name(function).startswith(
        ("numpy.", "scipy.")
    )
    # A callback may be handed a list as it is.
    has_callback = any(callable(x) and not isinstance(x, type | Variant) for x in args)
    makes_arrays = is_numeric and not (has_callback or _is_among(function, _PROMOTE_WEAKLY))
    return on_each_dtype if makes_arrays else on_each_arm
