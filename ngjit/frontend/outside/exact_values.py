"""The types whose whole state a guard can compare. Only these are lifted by value."""

from __future__ import annotations

import datetime
import decimal
import fractions
import functools
import pathlib
import pickle
import re
import types
import uuid
from typing import Any

import numpy as np

from ngjit.contract.signature import Equals, Guard, Held, Satisfies, Source

_EQUAL_IF_SAME = (str, bytes, int, float, complex, bool, type(None), range)
# Equal values of these may differ, as `Decimal("1.0")` and `Decimal("1.00")` do.
_SHOWN_IN_FULL = (
    *(decimal.Decimal, fractions.Fraction, uuid.UUID, re.Pattern, frozenset),
    *(datetime.date, datetime.time, datetime.datetime, datetime.timedelta, datetime.timezone),
    *(pathlib.PosixPath, pathlib.PurePosixPath, pathlib.PureWindowsPath),
)
_SUBCLASSED = (np.number, float, int, complex, str, bytes, frozenset, tuple)


def is_numpy_scalar(value: Any) -> bool:
    """A record is none, since it is a view of an array; nor is an instance of a subclass."""
    is_own_type = isinstance(value, np.generic) and type(value) is value.dtype.type
    return is_own_type and not isinstance(value, np.void)


def value_guard(value: Any, source: Source) -> Guard | None:
    """The guard under which `value` can stand for what is at the source, if there is one."""
    if type(value) in _EQUAL_IF_SAME or is_numpy_scalar(value) or isinstance(value, np.dtype):
        return Equals(source, value)
    if type(value) is slice:
        bounds = (value.start, value.stop, value.step)
        is_plain = all(isinstance(value_guard(each, source), Equals) for each in bounds)
        return Equals(source, value) if is_plain else None
    if type(value) in _SHOWN_IN_FULL:
        return Satisfies(source, functools.partial(_is_same_value, value))
    return None


def _is_same_value(expected: Any, found: Any) -> bool:
    return found is expected or (
        type(found) is type(expected) and found == expected and repr(found) == repr(expected)
    )


def is_of_decimal(value: Any) -> bool:
    return value is decimal or value is decimal.Decimal or type(value) is decimal.Decimal


def decimal_context_guard() -> Guard:
    """Arithmetic on decimals reads the thread's context, which must stay as it is now."""

    def settings() -> tuple[Any, ...]:
        now = decimal.getcontext()
        return now.prec, now.rounding, now.Emin, now.Emax, now.clamp, now.capitals, dict(now.traps)

    expected = settings()
    source = Held(id(decimal.Context), decimal.Context, "the decimal context")
    return Satisfies(source, lambda _: settings() == expected)


def subclass_guard(value: Any, source: Source) -> Guard | None:
    """For an instance of a subclass of a value type: on the value, and on all its attributes."""
    base = next((each for each in _SUBCLASSED if isinstance(value, each)), None)
    if base is None:
        return None

    def state(found: Any) -> tuple[Any, ...]:
        shown = found.tobytes() if base is np.number else base.__repr__(found)
        return shown, attribute_states(found)

    expected = state(value)
    return Satisfies(source, lambda found: state(found) == expected)


def own_attributes(value: Any) -> dict[str, Any]:
    """Those in its `__dict__`, and those in slots."""
    with_slots = (base for base in type(value).__mro__ if "__slots__" in vars(base))
    members = (each for base in with_slots for each in vars(base).items())
    slots = [name for name, each in members if isinstance(each, types.MemberDescriptorType)]
    filled = {name: getattr(value, name) for name in slots if hasattr(value, name)}
    return {**getattr(value, "__dict__", {}), **filled}


def attribute_states(value: Any) -> dict[str, Any]:
    """For each attribute, something that is equal only as long as it has not changed."""
    return {name: state_of(each) for name, each in own_attributes(value).items()}


def state_of(value: Any) -> Any:
    try:
        return pickle.dumps(value)
    except Exception:  # a local function, a lock: whatever its own code raises
        return id(value)
