"""What algorithms need and Python has no operator for. A rule replaces each of these functions."""

from __future__ import annotations

from typing import Any


def select(condition: Any, if_true: Any, if_false: Any) -> Any:
    """One of two numbers, without a branch."""
    return if_true if condition else if_false


def multiply_add(left: Any, right: Any, addend: Any) -> Any:
    """Compiled, real numbers are rounded only once if the CPU can do so."""
    return left * right + addend
