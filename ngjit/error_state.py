"""NumPy's floating-point error state, which compiled code can honour only if it raises nothing."""

from __future__ import annotations

from collections.abc import Iterable
from contextvars import ContextVar

import numpy as np

from ngjit.errors import UnsupportedError

# Holds an immutable object, which `np.errstate` and `np.seterr` replace.
VARIABLE: ContextVar[object] = np._core.umath._extobj_contextvar  # type: ignore[attr-defined]
last_harmless: list[object] = [None]  # the native entry compares the variable with this item


def _may_raise(modes: Iterable[object]) -> bool:
    return not {"raise", "call"}.isdisjoint(map(str, modes))


def is_harmless() -> bool:
    """Does the present state raise nothing?"""
    if _may_raise(np.geterr().values()):
        return False
    last_harmless[0] = VARIABLE.get()
    return True


def require_harmless(modes: Iterable[object] | None = None) -> None:
    """Refuse these modes, or else those of the present state, if one may raise."""
    if _may_raise(np.geterr().values() if modes is None else modes):
        raise refusal()


def refusal() -> UnsupportedError:
    return UnsupportedError(
        'np.errstate(...="raise") cannot be honoured: compiled code does not watch for '
        "floating-point errors.",
        'Test the result with np.isfinite instead, under np.errstate(all="ignore").',
    )
