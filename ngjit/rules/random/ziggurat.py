"""`Generator`'s normal variates, with the case that 99 in 100 take done inline.

NumPy's routine branches on the sign, which the CPU cannot predict. Its tables are read off its
answers to chosen bits, and it still gets every draw for which it has not confirmed them.
"""

from __future__ import annotations

import ctypes
import functools
from typing import Any

import numpy as np
from mlir import ir

from ngjit.contract.abi import REPLAY_NAME
from ngjit.ir.casts import convert_to_real
from ngjit.ir.control import branch, rarely
from ngjit.ir.linear import atom
from ngjit.ir.scalar import Val
from ngjit.ir.types import FLOAT64, INT64, UINT64
from ngjit.rules.common.native import bound_address, call_native, named_address, peek
from ngjit.rules.random.streams import Stream, numpys_routine

# From the low end, a draw's bits are a layer, a sign and a magnitude.
_LAYER_BITS, _MAGNITUDE_BITS = 8, 52
_LAYERS, _MAGNITUDE_SHIFT = 1 << _LAYER_BITS, _LAYER_BITS + 1
_LAYER = np.dtype([("width", FLOAT64), ("limit", INT64)])


class _Probe:
    """A bit generator that gives chosen bits, and counts its other draws."""

    def __init__(self) -> None:
        self.words: list[int] = []
        self.floats = 0
        self._callbacks = (
            ctypes.CFUNCTYPE(ctypes.c_uint64, ctypes.c_void_p)(self._word),
            ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_void_p)(self._float),
        )
        word, real = (ctypes.cast(each, ctypes.c_void_p) for each in self._callbacks)
        self._fields = (ctypes.c_void_p * 5)(None, word, None, real, None)
        self._library = ctypes.PyDLL(np.random._generator.__file__)
        self._library.random_normal.restype = ctypes.c_double

    def _word(self, state: Any) -> int:
        return self.words.pop() if self.words else 0

    def _float(self, state: Any) -> float:
        self.floats += 1
        return self.floats / (self.floats + 9)

    def normal(self, layer: int, magnitude: int, loc: float = 0.0, scale: float = 1.0) -> float:
        self.words, self.floats = [magnitude << _MAGNITUDE_SHIFT | layer], 0
        parameters = map(ctypes.c_double, (loc, scale))
        return float(self._library.random_normal(self._fields, *parameters))


@functools.cache
def numpy_fuses() -> bool:
    """Was NumPy compiled to round `a * b + c` once, as is usual on arm64?"""
    probe = _Probe()
    return probe.normal(7, 12345, -probe.normal(7, 12345) * 0.1, 0.1) != 0


@functools.cache
def _layers() -> np.ndarray[Any, Any]:
    """Below its limit, a magnitude gives itself times the width, with no further draw."""
    probe, layers = _Probe(), np.zeros(_LAYERS, _LAYER)
    widths = [probe.normal(layer, 1) for layer in range(_LAYERS)]
    for layer, width in enumerate(widths):
        limit = int(min(widths[layer - 1] / width, 1) * 0.999999 * 2**_MAGNITUDE_BITS)
        if probe.normal(layer | _LAYERS, limit) == -limit * width and not probe.floats:
            layers[layer] = width, limit
    return layers


def standard_normal(stream: Stream) -> Val:
    fields, bits = stream.next_uint64()
    table = bound_address("normal_layers", _layers().ctypes.data)
    place = atom((bits & _LAYERS - 1).value) * _LAYER.itemsize
    magnitude = (bits >> _MAGNITUDE_SHIFT & (1 << _MAGNITUDE_BITS) - 1).bitcast(INT64)

    def in_numpy() -> list[ir.Value]:
        arguments = numpys_routine("standard_normal"), fields, bits
        return [call_native(named_address(REPLAY_NAME), *arguments, returns=FLOAT64).value]

    def inline() -> list[ir.Value]:
        size = convert_to_real(magnitude, FLOAT64) * peek(table, place, FLOAT64)
        return [(size.bitcast(UINT64) | bits >> _LAYER_BITS << 63).bitcast(FLOAT64).value]

    is_rare = rarely(magnitude >= peek(table, place + FLOAT64.itemsize, INT64))
    return Val(branch(is_rare, [ir.F64Type.get()], in_numpy, inline)[0], FLOAT64)
