"""What algorithms need and Python has no operator for. A rule replaces each of these functions."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any


def _overridable(function: Callable[..., Any]) -> Callable[..., Any]:
    """Lets a traced number take the call by NumPy's protocol, where no source is rewritten."""

    @functools.wraps(function)
    def dispatch(*numbers: Any) -> Any:
        for number in numbers:
            if hasattr(number, "__array_function__"):
                return number.__array_function__(dispatch, (type(number),), numbers, {})
        return function(*numbers)

    return dispatch


@_overridable
def select(condition: Any, if_true: Any, if_false: Any) -> Any:
    """One of two numbers, without a branch."""
    return if_true if condition else if_false


@_overridable
def multiply_add(left: Any, right: Any, addend: Any) -> Any:
    """Compiled, real numbers are rounded only once if the CPU can do so."""
    return left * right + addend
