"""What code that was written for Numba names: its types, its containers and its threads."""

from __future__ import annotations

import sys
from typing import Any

import numpy as np

from ngjit.errors import UnsupportedError

_CONTAINERS = {"numba.typed.typedlist": ("List", "[]"), "numba.typed.typeddict": ("Dict", "{}")}


def is_typed_container(class_: Any) -> bool:
    return isinstance(class_, type) and class_.__module__ in _CONTAINERS


def container_refusal(class_: Any) -> UnsupportedError:
    name, literal = _CONTAINERS[class_.__module__]
    return UnsupportedError(
        f"numba.typed.{name} can only be passed on to a Numba function.",
        f"Write {literal} to make one, and {name.lower()}(...) around one that is an argument.",
    )


def in_numpys_terms(
    function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> tuple[Any, tuple[Any, ...], dict[str, Any]]:
    """The call with `np.float64` for `numba.float64`, and so on."""
    if "numba" not in sys.modules:
        return function, args, kwargs
    for class_ in (function, getattr(function, "__self__", None)):
        if is_typed_container(class_):
            raise container_refusal(class_)
    named = {name: _scalar_type(each) for name, each in kwargs.items()}
    return _scalar_type(function), tuple(map(_scalar_type, args)), named


def _scalar_type(value: Any) -> Any:
    is_number = type(value).__name__ in ("Boolean", "Integer", "Float", "Complex")
    if is_number and type(value).__module__ == "numba.core.types.scalars":
        return np.dtype(value.name).type
    return value
