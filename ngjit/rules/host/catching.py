"""A host call inside a compiled `try`: its exception becomes the number of the clause for it."""

from __future__ import annotations

import ctypes
from typing import Any

from ngjit.contract.signature import HostCall
from ngjit.frontend.control.messages import Deferred
from ngjit.frontend.recording.registry import CAUGHT, rule
from ngjit.frontend.values.scalar import TracedScalar
from ngjit.ir.scalar import Val
from ngjit.ir.view import load
from ngjit.rules.host.cells import fill_cell, new_cell
from ngjit.rules.host.words import Words, caught, read_word


@rule(CAUGHT)
def keep_caught() -> Deferred:
    """At the start of a handler: the exception that a host call has just raised."""
    cell = new_cell()
    words = Words([cell])
    slot = words.add(cell.value)

    def keep(at: int) -> None:
        fill_cell(read_word(at, slot), vars(caught).pop("error"))

    words.emit(HostCall("keeping an exception for its handler", keep, may_raise=False))
    return Deferred(_object_at, (TracedScalar(Val(load(cell.value, 0)), is_python=True),), {})


def _object_at(address: int) -> Any:
    return ctypes.cast(address, ctypes.py_object).value
