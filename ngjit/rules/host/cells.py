"""Cells: where a Python object waits between two host calls, or until the call returns."""

from __future__ import annotations

import ctypes
import operator

import numpy as np
from mlir import ir

from ngjit.contract.signature import HostCall, NewArray, ParameterObject, Rebuilt, Result
from ngjit.frontend.recording.graph import current_graph
from ngjit.frontend.recording.registry import COPY_OUT, rule
from ngjit.frontend.values.array import Buffer, TracedArray
from ngjit.ir.types import buffer_type, integer_type
from ngjit.rules.host.words import WORD_BYTES, Words, object_in, read_word, write_word


def new_cell() -> Buffer:
    """Room for one object. Each call has its own, and releases the object however it ends."""
    cell = NewArray(np.dtype(object), (1,), (WORD_BYTES,))
    return Buffer(current_graph().add_parameter(cell, buffer_type(integer_type(64), 1)))


def fill_cell(cell: int, contents: object) -> None:
    previous = read_word(cell, 0)
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(contents))
    write_word(cell, 0, id(contents))
    ctypes.pythonapi.Py_DecRef(ctypes.c_void_p(previous))  # accepts NULL


def keep_in(cell: Buffer, address: ir.Value) -> None:
    """At run time, put the object at this address in the cell, unless the address is 0."""
    words = Words([cell])
    slot = words.add(address)

    def keep(at: int) -> None:
        if read_word(at, slot):
            fill_cell(read_word(at, 0), object_in(at + slot * WORD_BYTES))

    with current_graph().unfailing():
        words.emit(HostCall("keeping an object", keep, may_raise=False, is_repeatable=True))


@rule(COPY_OUT)
def copy_out(array: TracedArray) -> Result:
    """The caller cannot allocate this result beforehand, so a host call copies it into a cell."""
    cell = new_cell()
    holder = ParameterObject(len(current_graph().parameters) - 1)
    words = Words([cell])
    slot, read = words.add(cell.value), words.array(array)

    def copy(at: int) -> None:
        fill_cell(read_word(at, slot), read(at).copy("K"))

    words.emit(
        HostCall("copying a result whose size depends on the data", copy, is_repeatable=True)
    )
    return Rebuilt(operator.itemgetter(0), (holder,))
