"""What a function returns, written through pointers in C order."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from mlir import ir

from ngjit.contract.signature import NewArray, ScalarValue
from ngjit.errors import UnsupportedError
from ngjit.export.arguments import require_numeric
from ngjit.export.interface import Parameter, Role
from ngjit.frontend.outside.contents import is_named_tuple
from ngjit.frontend.outside.inputs import MAX_NESTING, Inputs, held
from ngjit.frontend.outside.provenance import is_record
from ngjit.frontend.outside.proxies import real_of
from ngjit.frontend.recording.constants import NeedsConstant
from ngjit.frontend.recording.graph import Graph, check
from ngjit.frontend.values.array import Buffer, TracedArray
from ngjit.frontend.values.container import Container
from ngjit.frontend.values.operands import promoted_number
from ngjit.frontend.values.primitives import Value, assign, copy_of
from ngjit.frontend.values.scalar import PYTHON_DTYPES, TracedScalar
from ngjit.frontend.values.storage import MAX_ARRAY_BYTES, constant_array, new_array
from ngjit.frontend.values.variant import Variant, of_one_type, on_each_arm, possible_values
from ngjit.ir.casts import number_constant
from ngjit.ir.editing import erase_op, replace_value
from ngjit.ir.index import INT64_MAX, INT64_MIN, has_varying_size, index_val, upper_bound
from ngjit.ir.linear import Index, is_size, product, values_in
from ngjit.ir.operations import producer
from ngjit.ir.scalar import Val
from ngjit.ir.types import DYNAMIC, INT64, DType, buffer_type, is_numeric, memory_type, real_dtype
from ngjit.ir.view import MAX_RESERVED_ITEMS, item_count, note_item_count

_NOT_DATA = (type(None), str, bytes, type, np.dtype)


class NoRoomError(ValueError):
    """Stands for the status of a call whose result is larger than the caller made room for."""


class Results:
    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._handed_over: dict[ir.Value, ir.Value] = {}
        self.parameters: list[Parameter] = []

    def deliver(self, returned: Any) -> None:
        """The last step of tracing, as it leaves traced arrays dangling."""
        for name, value in list(self._leaves("result", returned, 0)):
            require_numeric(value.dtype)
            if all(map(is_size, value.extents)):
                self._write(name, value)
            else:
                self._write_with_shape(name, value)
        for allocation, parameter in self._handed_over.items():
            replace_value(allocation, parameter)
            erase_op(allocation.owner)

    def _leaves(self, name: str, value: Any, depth: int) -> Iterator[tuple[str, Value]]:
        if isinstance(value, Container):
            yield from self._leaves(name, value.array_(), depth)
        elif type(value) is Variant:  # C has one type for each result
            promoted = _promoted_array(promoted_number(value))
            yield from self._leaves(name, of_one_type(promoted), depth)
        elif isinstance(value, TracedArray | TracedScalar):
            yield name, value
        elif isinstance(value, np.ndarray):
            yield name, constant_array(value)
        elif isinstance(value, np.generic) and is_numeric(value.dtype):
            yield name, TracedScalar(number_constant(value, value.dtype))
        elif (dtype := _python_dtype(value)) is not None:
            yield name, TracedScalar(number_constant(value, dtype))
        elif not isinstance(value, _NOT_DATA):
            for key, item in self._items(value, depth):
                yield from self._leaves(f"{name}.{key}", item, depth + 1)

    def _items(self, value: Any, depth: int) -> list[tuple[Any, Any]]:
        if depth < MAX_NESTING:
            if isinstance(value, dict):
                return list(value.items())
            if is_named_tuple(value):
                return list(zip(value._fields, value, strict=True))
            if isinstance(value, tuple | list):
                return list(enumerate(value))
            if self._graph.part(Inputs).origin(
                value
            ):  # such as `self`, which the caller already has
                return []
            if is_record(type(real_of(value))):
                state: Any = object.__getstate__(real_of(value))
                groups = state if isinstance(state, tuple) else [state]
                return [pair for group in groups for pair in (group or {}).items()]
        raise UnsupportedError(
            f"An exported function cannot return this {value.__class__.__name__} to C.",
            "Return arrays, numbers, and containers of them.",
        )

    def _add(self, name: str, dtype: DType, shape: Any, room: Index, note: str = "") -> Buffer:
        count = room * (dtype.itemsize // real_dtype(dtype).itemsize)
        type_ = buffer_type(memory_type(dtype), count if isinstance(count, int) else DYNAMIC)
        value = self._graph.add_parameter(NewArray(dtype, (), ()), type_)  # C's caller makes it
        note_item_count(value, count)
        self.parameters.append(Parameter(name, value.arg_number, Role.RESULT, dtype, shape, note))
        return Buffer(value)

    def _write(self, name: str, value: Value) -> None:
        shape: Any = value.extents
        dtype = value.dtype.newbyteorder("=")
        target = _in_c_order(self._add(name, dtype, shape, product(shape)), dtype, shape)
        if isinstance(value, TracedArray) and self._can_compute_into(target, value):
            self._handed_over[value.buffer.value] = target.buffer.value
        else:
            assign(target, value)

    def _can_compute_into(self, target: TracedArray, array: TracedArray) -> bool:
        """Is the array all of a buffer that is allocated once, and laid out like the target?"""
        buffer, op = array.buffer.value, producer(array.buffer.value)
        if op is None or op.name != "memref.alloc" or op.parent != self._graph.main:
            return False
        if array.buffer.may_be or buffer in self._handed_over:
            return False
        axes = zip(array.extents, array.steps, target.steps, strict=True)
        is_alike = buffer.type == target.buffer.value.type and array.dtype == target.dtype
        is_alike &= item_count(buffer) == product(target.extents) * len(target.views())
        return is_alike and array.offset == 0 and all(n == 1 or a == b for n, a, b in axes)

    def _write_with_shape(self, name: str, array: Value) -> None:
        dtype, size = array.dtype.newbyteorder("="), product(array.extents)
        shape = tuple(extent if is_size(extent) else None for extent in array.extents)
        room = upper_bound(product(max(upper_bound(extent), 0) for extent in array.extents))
        capacity = None
        if room <= MAX_RESERVED_ITEMS:
            buffer = self._add(name, dtype, shape, room, f"needs room for {room} items")
        else:
            request = NeedsConstant(values_in(size), "The largest shape of a returned array")
            is_avoidable = not (request.reads_data or has_varying_size(size))
            if is_avoidable and not request.sources <= self._graph.lessons.specialised:
                raise request
            buffer = self._add(name, dtype, shape, MAX_ARRAY_BYTES // dtype.itemsize)
            capacity = self._add_capacity(f"{name}.capacity")
        rank = len(shape)
        extents = _in_c_order(self._add(f"{name}.shape", INT64, (rank,), rank), INT64, [rank])
        for axis, extent in enumerate(array.extents):
            extents.write([axis], index_val(extent))
        if capacity is not None:
            message = f"{name.replace('.', '_')} needs more room; its shape is set"
            check(index_val(size) <= capacity, lambda: NoRoomError(message))
        assign(_in_c_order(buffer, dtype, array.extents), array)

    def _add_capacity(self, name: str) -> Val:
        value = self._graph.add_parameter(ScalarValue(held(name, name), int), memory_type(INT64))
        note = "the number of items that there is room for"
        self.parameters.append(Parameter(name, value.arg_number, Role.VALUE, INT64, (), note))
        return Val(value)


def _promoted_array(value: Any) -> Any:
    """Arrays in their common dtype. That of an empty list takes the dtype and axes of the rest."""
    arms = possible_values(value)
    if type(value) is not Variant or not all(isinstance(each, TracedArray) for each in arms):
        return value
    full = [each for each in arms if each.extents != (0,)] or arms
    dtype = np.result_type(*(each.dtype for each in full))
    empty = [0, *(n if isinstance(n, int) else 0 for n in full[0].extents[1:])]

    def converted(array: TracedArray) -> TracedArray:
        return new_array(empty, dtype) if array.extents == (0,) else copy_of(array, dtype)

    return on_each_arm(converted, value)


def _python_dtype(value: Any) -> DType | None:
    if isinstance(value, int) and not INT64_MIN <= value <= INT64_MAX:
        return None
    return next((dtype for type_, dtype in PYTHON_DTYPES.items() if isinstance(value, type_)), None)


def _in_c_order(buffer: Buffer, dtype: DType, extents: Any) -> TracedArray:
    steps: list[Index] = [product(extents[axis + 1 :]) for axis in range(len(extents))]
    return TracedArray(buffer, dtype, extents, [step * dtype.itemsize for step in steps])
