"""Clock readings and the rarer scalar draws, which the runtime calls with no Python frame."""

from __future__ import annotations

from typing import Any

import numpy as np

from ngjit.contract.signature import MAX_SCALAR_OPERANDS, AnyHostCall, ScalarCall
from ngjit.frontend.calls.dispatch import source_of
from ngjit.frontend.values.operands import as_value
from ngjit.frontend.values.scalar import PYTHON_DTYPES, TracedScalar
from ngjit.ir.casts import from_word, parts, to_word
from ngjit.rules.host.made import MadeObject
from ngjit.rules.host.objects import generator_address
from ngjit.rules.host.parts import Scalar
from ngjit.rules.host.words import Words

_RESULT_TYPES: dict[type, type] = {float: float, int: int, np.int64: int}


def _finish(words: Words, call: AnyHostCall, part: Scalar) -> TracedScalar:
    slot = words.add_result()
    return TracedScalar(from_word(words.emit(call)[slot], part.dtype), part.type in PYTHON_DTYPES)


def scalar_call(
    function: Any, owner: Any, args: tuple[Any, ...], part: Any, description: str
) -> TracedScalar | None:
    """A call from Python ints and floats to one of them; None if this is no such call."""
    types = tuple(argument.__class__ for argument in args)
    if not (isinstance(part, Scalar) and part.type in _RESULT_TYPES):
        return None
    if len(args) > MAX_SCALAR_OPERANDS or not set(types) <= {int, float}:
        return None
    operands = [argument for argument in args if type(argument) is int]
    if type(owner) is MadeObject or any(abs(number) >> 63 for number in operands):
        return None
    words = Words()
    if owner is not None and source_of(owner):
        words.add(generator_address(owner, function.__name__))
        function = None
    for scalar in map(as_value, args):
        assert isinstance(scalar, TracedScalar)
        words.add(to_word(parts(scalar.number)[0]))
    return _finish(words, ScalarCall(description, function, types, _RESULT_TYPES[part.type]), part)
