"""Python's hash and equality of a key: numbers that are equal are one key, whatever their types."""

from __future__ import annotations

import datetime
import functools
import operator
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from ngjit.errors import UnsupportedError, user_line
from ngjit.frontend.control.branches import as_bool
from ngjit.frontend.outside.inputs import current_inputs
from ngjit.frontend.recording.graph import check, user_location
from ngjit.frontend.values.container import TracedText
from ngjit.frontend.values.scalar import TracedScalar, is_number
from ngjit.frontend.values.traced import Traced
from ngjit.frontend.values.variant import on_each_outer_arm
from ngjit.ir.casts import convert_to_real, parts
from ngjit.ir.scalar import Val, constant, maximum, select
from ngjit.ir.types import FLOAT64, INT64, UINT64, is_date
from ngjit.library.probing import REMOVED, UNUSED
from ngjit.rules.host.delivery import emit_host_call
from ngjit.rules.host.parts import Scalar
from ngjit.rules.host.trials.probing import Request

_DATES = (np.datetime64, np.timedelta64)
_MODULUS, _BITS = sys.hash_info.modulus, sys.hash_info.modulus.bit_length()
_FRACTION_BITS, _EXPONENT_BIAS, _NOT_FINITE = 52, 1023, 0x7FF
# Those of xxHash, and the two that CPython adds for a tuple.
_PRIME_1, _PRIME_2, _PRIME_5 = 11400714785074694791, 14029467366897019727, 2870177450012600261
_LENGTH_SALT, _FOR_MINUS_ONE = _PRIME_5 ^ 3527539, 1546275796


class Key:
    """What the library's algorithms know of a key. `key_at` gives the key of an entry."""

    def __init__(self, value: Any, key_at: Callable[[Any], Any], is_stored: bool = False) -> None:
        with user_location():
            self.value, self.hash, self._key_at = value, hash_of(value, is_stored), key_at

    def is_at(self, position: Any) -> Any:
        return are_same(self._key_at(position), self.value)


def are_same(left: Any, right: Any) -> Any:
    return on_each_outer_arm(_are_same, left, right)


def _are_same(left: Any, right: Any) -> Any:
    if isinstance(left, tuple) and isinstance(right, tuple) and len(left) == len(right):
        return functools.reduce(operator.and_, map(are_same, left, right), True)
    are_texts = any(isinstance(each, TracedText) for each in (left, right))
    if any(isinstance(each, _DATES) for each in (left, right)):
        return _may_be_equal(left, right) and as_bool(left == right)
    if are_texts or (is_number(left) and is_number(right)):
        return as_bool(left == right)
    is_constant = not any(isinstance(each, Traced | tuple) for each in (left, right))
    return is_constant and bool(left == right)


def _may_be_equal(left: Any, right: Any) -> bool:
    kinds = (np.datetime64, datetime.date), (np.timedelta64, datetime.timedelta, int, np.integer)
    return any(isinstance(left, kind) and isinstance(right, kind) for kind in kinds)


def hash_of(key: Any, is_stored: bool) -> Any:
    """As a Python int."""
    return on_each_outer_arm(_hash_of, key, is_stored)


def _hash_of(key: Any, is_stored: bool) -> Any:
    if issubclass(type(key), tuple):
        lanes = [hash_of(each, is_stored) for each in key]
        words = [
            parts(x.number)[0] if isinstance(x, TracedScalar) else constant(x, INT64) for x in lanes
        ]
        return TracedScalar(_of_tuple(words), is_python=True)
    if isinstance(key, TracedText):
        return key.hash_()
    if type(key).__hash__ is None or isinstance(key, np.ndarray):
        name = "numpy.ndarray" if isinstance(key, np.ndarray) else key.__class__.__name__
        raise TypeError(f"unhashable type: {name!r}")
    if not isinstance(key, TracedScalar):
        if is_stored and is_number(key) and key != key:
            raise _nan_refusal()()
        current_inputs().pin(key)
        return hash(key)
    if is_date(key.dtype):
        return _of_date(key, is_stored)
    if key.dtype.kind not in "biufc":
        raise UnsupportedError(
            f"A {key.dtype} that is known only at run time cannot be a key of a dict or a set.",
            "Use an integer that stands for it.",
        )
    real, *imag = (_of_number(part, is_stored) for part in parts(key.number))
    combined = _allowed(real + imag[0] * sys.hash_info.imag) if imag else real
    return TracedScalar(combined, is_python=True)


def _of_date(date: TracedScalar, is_stored: bool) -> Any:
    """NumPy is asked, as its hash depends on its version and on the process."""
    if is_stored:
        check(parts(as_bool(date == date).number)[0], _nan_refusal("NaT", "np.isnat"))
    request = Request(hash, (date,), {}, is_repeatable=True)
    return emit_host_call(request, Scalar(int, INT64), "hash")


def _nan_refusal(name: str = "NaN", test: str = "np.isnan") -> Callable[[], Exception]:
    return functools.partial(
        UnsupportedError,
        f"{name} was put into a dict or a set, where Python tells one from another by identity.",
        f"Leave {name} out, with {test}.",
        user_line(),
    )


def _allowed(hash_: Val) -> Val:
    return select(hash_.equals(REMOVED), -2, hash_)


def _of_number(number: Val, is_stored: bool) -> Val:
    """Its value modulo a prime, with its sign."""
    if number.dtype.kind == "f" or number.dtype.kind == "V":
        number = convert_to_real(number, FLOAT64)
        if is_stored:
            check(number.equals(number), _nan_refusal())
        is_negative, residue = number < 0, _residue_of_float(number)
    elif number.dtype.itemsize < INT64.itemsize:
        return _allowed(convert_to_real(number, INT64))
    else:
        is_negative = number < 0
        magnitude = select(is_negative, number.like(0) - number, number).bitcast(UINT64)
        folded = (magnitude & _MODULUS) + (magnitude >> _BITS)
        residue = select(folded >= _MODULUS, folded - _MODULUS, folded).bitcast(INT64)
    return _allowed(select(is_negative, residue.like(0) - residue, residue))


def _residue_of_float(number: Val) -> Val:
    """The modulus is one less than a power of two, so a power of two only rotates the bits."""
    bits = number.bitcast(UINT64)
    exponent, fraction = (bits >> _FRACTION_BITS) & _NOT_FINITE, bits & (1 << _FRACTION_BITS) - 1
    whole = select(exponent.equals(0), fraction, fraction | 1 << _FRACTION_BITS)
    turn = (maximum(exponent, 1) + -(_EXPONENT_BIAS + _FRACTION_BITS) % _BITS) % _BITS
    rotated = (whole << turn) & _MODULUS | whole >> (turn.like(_BITS) - turn)
    return select(exponent.equals(_NOT_FINITE), sys.hash_info.inf, rotated).bitcast(INT64)


def _of_tuple(lanes: list[Val]) -> Val:
    state = constant(_PRIME_5, UINT64)
    for lane in lanes:
        state = state + lane.bitcast(UINT64) * _PRIME_2
        state = (state << 31 | state >> 33) * _PRIME_1
    hash_ = (state + (len(lanes) ^ _LENGTH_SALT)).bitcast(INT64)
    return select(hash_.equals(REMOVED) | hash_.equals(UNUSED), _FOR_MINUS_ONE, hash_)
