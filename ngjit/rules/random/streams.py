"""A generator's state as the compiled program reaches it, which is where it always lies.

Each step holds the generator first. That costs one comparison, unless the runtime has let it go.
"""

from __future__ import annotations

import ctypes
import functools
import random
import struct
from typing import Any

import numpy as np
from mlir import ir

from ngjit.contract.abi import HOLD_SLOTS
from ngjit.frontend.recording.graph import current_graph, user_location
from ngjit.frontend.recording.registry import rule
from ngjit.frontend.values.operands import as_value
from ngjit.frontend.values.primitives import item_of
from ngjit.frontend.values.scalar import TracedScalar
from ngjit.ir.casts import Number, convert_to_real, parts
from ngjit.ir.control import branch
from ngjit.ir.linear import atom
from ngjit.ir.scalar import Val, constant
from ngjit.ir.types import FLOAT64, INT32, INT64, UINT32, UINT64, DType, scalar_type
from ngjit.library import libm
from ngjit.rules.common.native import c_function, call_native, hold, object_address, peek, poke
from ngjit.rules.host.made import MadeObject
from ngjit.rules.host.objects import generator_address

# The offsets of fields of NumPy's `bitgen_t`.
_STATE, _NEXT_UINT64, _NEXT_DOUBLE = 0, 8, 24
# CPython's generator has its position right after the object's header, and then its words.
_POSITION = object.__basicsize__
_WORDS = _POSITION + 4
_WORD_COUNT = 624
_SPARE = "gauss_next"


def converted_number(number: Number, dtype: DType) -> Val:
    """A constant stays one."""
    known = parts(number)[0].known
    return convert_to_real(number, dtype) if known is None else constant(known, dtype)


def real_number(value: Any, dtype: DType = FLOAT64) -> Val:
    return converted_number(item_of(as_value(value)), dtype)


def _libm_rule(name: str, *operands: Any) -> TracedScalar:
    with user_location():
        result = call_native(c_function(name), *map(real_number, operands), returns=FLOAT64)
    return TracedScalar(result, is_python=operands[0].__class__ is float)


for _function in (libm.log, libm.exp, libm.sin, libm.cos, libm.pow):
    rule(_function)(functools.partial(_libm_rule, _function.__name__))


def numpys_routine(name: str) -> Val:
    """One of the distributions of NumPy's C API."""
    return c_function(f"random_{name}", np.random._generator.__file__)


class _Held:
    def __init__(self, generator: Any) -> None:
        is_made = type(generator) is MadeObject
        self.owner = Val(generator.address_() if is_made else generator_address(generator), INT64)
        self._identity, self.kind = id(generator), generator.__class__

    def hold(self) -> Any:
        holds = current_graph().holds
        holds.append(self._identity)
        slot = list(dict.fromkeys(holds)).index(self._identity) % HOLD_SLOTS
        return hold(self.owner, slot, of_python=self.kind is random.Random)


class Stream(_Held):
    """Of a `Generator` or a `RandomState`."""

    @property
    def is_legacy(self) -> bool:
        return self.kind is np.random.RandomState

    def spare(self) -> Any:
        """Another generator of this kind, to ask about types and errors."""
        return _spare(self.kind)

    def routine(self, name: str, *arguments: Any, **details: Any) -> Any:
        return call_native(numpys_routine(name), self.hold(), *arguments, **details)

    def _next(self, field: int, dtype: DType) -> tuple[Val, Val]:
        fields = self.hold()
        function, state = peek(fields, field, INT64), peek(fields, _STATE, INT64)
        return fields, call_native(function, state, returns=dtype)

    def next_uint64(self) -> tuple[Val, Val]:
        """The `bitgen_t`, and its bits."""
        return self._next(_NEXT_UINT64, UINT64)

    def uniform(self) -> TracedScalar:
        return TracedScalar(self._next(_NEXT_DOUBLE, FLOAT64)[1])

    def has_spare(self) -> TracedScalar:
        self.hold()
        return TracedScalar(peek(self.owner, _spare_offset() - 8, INT32).differs(0), True)

    def take_spare(self) -> TracedScalar:
        normal = peek(self.owner, _spare_offset(), FLOAT64)
        self._set_spare(0, normal.like(0))
        return TracedScalar(normal)

    def keep_spare(self, normal: Any) -> None:
        self._set_spare(1, real_number(normal))

    def _set_spare(self, flag: int, normal: Val) -> None:
        poke(self.owner, _spare_offset() - 8, constant(flag, INT32))
        poke(self.owner, _spare_offset(), normal)


@functools.cache
def _spare(kind: type) -> Any:
    return kind(np.random.PCG64(0))


@functools.cache
def _spare_offset() -> int:
    """Where a `RandomState` keeps its second normal variate. The flag is in the word before."""
    probe, mark = np.random.RandomState(0), 0.123456789
    probe.set_state(probe.get_state(legacy=False) | {"has_gauss": 1, "gauss": mark})
    memory = ctypes.string_at(id(probe), type(probe).__basicsize__)
    return memory.index(struct.pack("id", 1, mark)) + 8


class Twister(_Held):
    """Of a `random.Random`. Its lock is the GIL, so Python's C API can be used."""

    def _words(self, count: int) -> list[Val]:
        """The next one or two outputs, as uint64."""
        self.hold()
        position = convert_to_real(peek(self.owner, _POSITION, INT32), INT64)

        def words_from(place: Val) -> list[Val]:
            poke(self.owner, _POSITION, convert_to_real(place + count, INT32))
            offset = _WORDS + 4 * atom(place.value)
            return [peek(self.owner, offset + 4 * at, UINT32) for at in range(count)]

        def at_the_end() -> list[ir.Value]:
            """CPython renews the state itself, when it is asked for more."""
            arguments: list[Any] = [self.owner, _object(32 * count)]
            method = _object(random.Random.getrandbits)
            boxed = _python_api("PyObject_Vectorcall", method, arguments, 2, 0)
            bits = _python_api("PyLong_AsUnsignedLongLong", boxed, returns=UINT64)
            _python_api("Py_DecRef", boxed, returns=None)
            return [convert_to_real(bits >> 32 * at, UINT32).value for at in range(count)]

        def within() -> list[ir.Value]:
            return [_tempered(word).value for word in words_from(position)]

        types = [scalar_type(UINT32)] * count
        words = branch(position > _WORD_COUNT - count, types, at_the_end, within)
        return [convert_to_real(Val(word, UINT32), UINT64) for word in words]

    def random(self) -> TracedScalar:
        with user_location():
            high, low = self._words(2)
            whole = (high >> 5 << 26 | low >> 6).bitcast(INT64)
            return TracedScalar(convert_to_real(whole, FLOAT64) * 2.0**-53, is_python=True)

    def getrandbits(self, count: Any) -> TracedScalar:
        """From 1 to 63 of them."""

        def few() -> list[ir.Value]:
            return [(self._words(1)[0] >> (32 - bits)).value]

        def many() -> list[ir.Value]:
            low, high = self._words(2)
            return [(high >> (64 - bits) << 32 | low).value]

        with user_location():
            bits = real_number(count, UINT64)
            if bits.known is None:
                (drawn,) = branch(bits <= 32, [bits.value.type], few, many)
            else:
                (drawn,) = few() if bits.known <= 32 else many()
            return TracedScalar(Val(drawn, INT64), is_python=True)

    def has_spare(self) -> TracedScalar:
        self.hold()
        return TracedScalar(self._spare().differs(_object(None)), True)

    def take_spare(self) -> TracedScalar:
        normal = _python_api("PyFloat_AsDouble", self._spare(), returns=FLOAT64)
        self._set_spare(_object(None))
        return TracedScalar(normal, True)

    def keep_spare(self, normal: Any) -> None:
        boxed = _python_api("PyFloat_FromDouble", real_number(normal))
        self._set_spare(boxed)
        _python_api("Py_DecRef", boxed, returns=None)

    def _spare(self) -> Val:
        """A borrowed reference."""
        found = _python_api("PyObject_GetAttr", self.owner, _object(_SPARE))
        _python_api("Py_DecRef", found, returns=None)
        return found

    def _set_spare(self, value: Val) -> None:
        _python_api("PyObject_SetAttr", self.owner, _object(_SPARE), value, returns=INT32)


def _tempered(word: Val) -> Val:
    word ^= word >> 11
    word ^= word << 7 & 0x9D2C5680
    word ^= word << 15 & 0xEFC60000
    return word ^ word >> 18


def _object(value: Any) -> Val:
    return object_address(value, getattr(value, "__name__", str(value)))


def _python_api(name: str, *arguments: Any, returns: DType | None = INT64) -> Val:
    result: Val = call_native(c_function(name), *arguments, returns=returns)
    return result
