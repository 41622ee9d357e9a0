"""The words of one `ng.host_call`: packed while tracing, and read back as objects at run time.

A `Reader` outlives the trace, so it holds slot numbers and dtypes, never IR or traced values.
"""

from __future__ import annotations

import ctypes
import functools
import struct
import sys
import threading
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
from mlir import ir

from ngjit.contract.signature import AnyHostCall, Caught
from ngjit.frontend.recording.graph import current_graph, user_location
from ngjit.frontend.recording.raising import is_catchable
from ngjit.frontend.values.array import Buffer, TracedArray
from ngjit.frontend.values.scalar import TracedScalar
from ngjit.ir.casts import parts, to_word
from ngjit.ir.dialect import wrap
from ngjit.ir.index import index_val
from ngjit.ir.linear import Index
from ngjit.ir.operations import emit
from ngjit.ir.scalar import Val
from ngjit.ir.types import INT64, DType, integer_type, is_date, is_half, real_dtype
from ngjit.rules.common.layout import has_constant_layout

Reader: TypeAlias = Callable[[int], Any]
"""From the address of a call's words to one of its arguments."""

WORD_BYTES = 8
_WORD = struct.Struct("q")
# One buffer over the whole address space makes a view of any address a single NumPy call.
# It starts past 0, which NumPy would take for "no buffer".
_START = 1
_MEMORY = memoryview((ctypes.c_char * (sys.maxsize // 2)).from_address(_START))
_READ_ONLY_MEMORY = _MEMORY.toreadonly()
caught = threading.local()  # the exception that is on its way to a handler


def read_word(words: int, slot: int) -> int:
    word: int = _WORD.unpack_from(_MEMORY, words + slot * WORD_BYTES - _START)[0]
    return word


def write_word(words: int, slot: int, word: int) -> None:
    _WORD.pack_into(_MEMORY, words + slot * WORD_BYTES - _START, word)


def array_at(address: int, shape: Any, dtype: DType, strides: Any = None) -> np.ndarray[Any, Any]:
    """A view of memory that the caller knows to be there."""
    if 0 in shape:
        return np.empty(shape, dtype)
    return np.ndarray(shape, dtype, _MEMORY, address - _START, strides)


def _format(dtype: DType) -> struct.Struct:
    """How a real number lies in the low end of a word; a 16-bit float, as its bits."""
    return struct.Struct("H" if is_half(dtype) else "q" if is_date(dtype) else dtype.char)


def number_reader(slot: int, dtype: DType) -> Reader:
    unpack, place = _format(dtype).unpack_from, slot * WORD_BYTES - _START
    if is_half(dtype):
        return lambda words: np.uint16(unpack(_MEMORY, words + place)[0]).view(dtype)
    if is_date(dtype):
        return lambda words: np.int64(unpack(_MEMORY, words + place)[0]).view(dtype)
    return lambda words: unpack(_MEMORY, words + place)[0]


def number_writer(slot: int, dtype: DType) -> Callable[[int, Any], None]:
    pack, place = _format(dtype).pack_into, slot * WORD_BYTES - _START
    if is_half(dtype):
        return lambda words, number: pack(_MEMORY, words + place, number.view(np.uint16))
    if is_date(dtype):
        return lambda words, date: pack(_MEMORY, words + place, date.view(INT64))
    if dtype == INT64:  # a Python int that does not fit raises OverflowError
        return lambda words, number: pack(_MEMORY, words + place, np.int64(number))
    return lambda words, number: pack(_MEMORY, words + place, number)


def constant_reader(value: Any) -> Reader:
    return lambda words: value


def _clause_for(clauses: Sequence[tuple[Any, bool]], error: BaseException) -> int:
    for number, (kinds, is_used) in enumerate(clauses, 1):
        if isinstance(error, kinds) and is_catchable(error):
            caught.error = error if is_used else None
            return number
    return 0


class Words:
    """Collects a call's operands, buffers that it writes first, and then numbers its results."""

    def __init__(self, written: Sequence[Buffer] = ()) -> None:
        self._operands = list(dict.fromkeys(buffer.value for buffer in written))
        self._writes = len(self._operands)
        self._result_count = 0

    def add(self, value: ir.Value) -> int:
        """The slot of a new operand: an i64, or a buffer, whose word is its address."""
        assert not self._result_count, "results follow the operands"
        if isinstance(value.type, ir.MemRefType) and value in self._operands:
            return self._operands.index(value)
        self._operands.append(value)
        return len(self._operands) - 1

    def add_result(self) -> int:
        self._result_count += 1
        return len(self._operands) + self._result_count - 1

    def emit(self, call: AnyHostCall) -> dict[int, ir.Value]:
        """Make the call, and give its result words by slot."""
        graph = current_graph()
        may_raise = graph.catcher and getattr(call, "may_raise", True)
        clauses = graph.catcher.offer_host_call() if may_raise else []
        if clauses:
            classify = functools.partial(_clause_for, [each[:2] for each in clauses])
            call = Caught(call, self.add_result(), classify)
        callee = graph.add_host_call(call)
        with user_location():
            op = emit(
                "ng.host_call",
                [wrap(operand) for operand in self._operands],
                [integer_type(64)] * self._result_count,
                callee=callee,
                writes=self._writes,
            )
            for number, (_, _, leave) in enumerate(clauses, 1):
                leave()
                emit("ng.check", [Val(op.results[-1]).differs(number).value], failure=0)
        return dict(enumerate(op.results, len(self._operands)))

    def index(self, index: Index) -> Reader:
        if isinstance(index, int):
            return constant_reader(index)
        return number_reader(self.add(index_val(index).value), INT64)

    def indices(self, indices: Sequence[Index]) -> Reader:
        if all(isinstance(index, int) for index in indices):
            return constant_reader(tuple(indices))
        readers = [self.index(index) for index in indices]
        return lambda words: tuple([read(words) for read in readers])

    def layout(self, array: TracedArray) -> int:
        """The first of consecutive slots: its buffer, its offset, its extents and its steps."""
        return self.add_run(array.buffer.value, [array.offset, *array.extents, *array.steps])

    def add_run(self, first: ir.Value, indices: Sequence[Index]) -> int:
        self._operands += [first, *(index_val(each).value for each in indices)]
        return len(self._operands) - len(indices) - 1

    def scalar(self, scalar: TracedScalar) -> Reader:
        type_, dtype = scalar.real_type, real_dtype(scalar.dtype)
        real, *imag = [number_reader(self.add(to_word(x)), dtype) for x in parts(scalar.number)]
        if not imag:
            return lambda words: type_(real(words))
        return lambda words: type_(complex(real(words), imag[0](words)))

    def array(self, array: TracedArray, writeable: bool = False) -> Reader:
        """Reads a NumPy view of the program's own buffer, valid only during the call."""
        slot, dtype = self.add(array.buffer.value), array.dtype
        address, memory = number_reader(slot, INT64), _MEMORY if writeable else _READ_ONLY_MEMORY
        layout: Any = (array.extents, array.steps, array.offset - _START)
        if has_constant_layout(array) and isinstance(array.offset, int) and array.size:
            shape, strides, start = layout
            return lambda words: np.ndarray(shape, dtype, memory, address(words) + start, strides)
        extents, steps, offset = (
            self.indices(layout[0]),
            self.indices(layout[1]),
            self.index(layout[2]),
        )

        def read(words: int) -> np.ndarray[Any, Any]:
            shape = extents(words)
            start = 0 if 0 in shape else address(words) + offset(words)
            return np.ndarray(shape, dtype, memory, start, None if 0 in shape else steps(words))

        return read

    def object_at(self, address: ir.Value) -> Reader:
        slot = self.add(address)
        return lambda words: object_in(words + slot * WORD_BYTES)


def object_in(word: int) -> Any:
    """The object that the word at this address points to."""
    return ctypes.py_object.from_address(word).value
