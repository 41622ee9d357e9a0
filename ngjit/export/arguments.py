"""What a function reads from outside, as C parameters and embedded data.

Arrays and numbers that come from an argument are parameters. The rest is embedded.
"""

from __future__ import annotations

import ctypes
import reprlib
from collections.abc import Iterator
from typing import Any

import numpy as np
from mlir import ir

from ngjit.contract import formulas
from ngjit.contract import signature as sig
from ngjit.errors import UnsupportedError
from ngjit.export.interface import Embedded, Parameter, Role
from ngjit.export.names import INTERNAL_PREFIX, Scope
from ngjit.frontend.outside.input_arrays import InputArray, InputArrays, possible_buffers
from ngjit.frontend.outside.inputs import Inputs
from ngjit.frontend.outside.layouts import likely_axes
from ngjit.frontend.recording.graph import Graph, check
from ngjit.frontend.values.array import Buffer, TracedArray
from ngjit.frontend.values.scalar import PYTHON_DTYPES
from ngjit.ir.casts import number_constant, parts, to_memory, to_word
from ngjit.ir.index import INT64_MAX, INT64_MIN
from ngjit.ir.linear import values_in
from ngjit.ir.operations import body, users
from ngjit.ir.scalar import Val
from ngjit.ir.sizes import varying_size
from ngjit.ir.types import INT64, UINT64, DType, dtype_of, is_numeric, memory_type, real_dtype
from ngjit.ir.view import buffer_size, item_bytes
from ngjit.runtime.guards.reasons import source_name


class OtherValueError(ValueError):
    """Stands for the status of a call with another value of an argument that was specialised."""


def require_numeric(dtype: DType) -> None:
    if not is_numeric(dtype):
        raise UnsupportedError(
            f"An exported function cannot take or return {dtype}: only numbers and bool.",
            "Pass each field as an array of its own, and dates as int64.",
        )


def _number_dtype(type_: type) -> DType | None:
    dtype = np.dtype(type_) if issubclass(type_, np.generic) else PYTHON_DTYPES.get(type_)
    return dtype if dtype is not None and is_numeric(dtype) else None


def _part_name(name: str, dtype: DType, part: int) -> str:
    return name + ((".real", ".imag")[part] if dtype.kind == "c" else "")


class PointerArrays(InputArrays):
    """Traces each array argument as C will pass it: gapless, in C order, and overlapping none."""

    def add(self, array: np.ndarray[Any, Any], source: sig.Source) -> TracedArray:
        require_numeric(array.dtype)
        if sig.is_passed(source):
            is_writeable = array.flags.writeable
            array = np.zeros(array.shape, array.dtype.newbyteorder("="))
            array.flags.writeable = is_writeable
        return super().add(array, source)


class Arguments:
    """Reads a finished trace."""

    def __init__(self, graph: Graph, written: set[Buffer]) -> None:
        self._graph, self._values = graph, list(body(graph.main).arguments)
        changed = {each for buffer in written for each in possible_buffers(buffer)}
        arrays: dict[Buffer, list[InputArray]] = graph.part(Inputs).arrays.members
        self._arrays = {buffer.value.arg_number: members[0] for buffer, members in arrays.items()}
        self._written = {
            buffer.value.arg_number for buffer in arrays if buffer.is_written or buffer in changed
        }
        self.fixed: list[str] = []

    def parameters(self) -> list[Parameter]:
        """In the order of the Python function's; parts of one argument in the order of reading."""
        by_source: dict[sig.Source, list[Parameter]] = {}
        for position, each in enumerate(self._graph.parameters[:]):
            if isinstance(each, sig.ArrayData | sig.ScalarValue) and sig.is_passed(each.source):
                by_source.setdefault(each.source, []).append(self._parameter(each, position))
            if isinstance(each, sig.ArrayData) and sig.is_passed(each.source):
                by_source[each.source] += self._extents(self._arrays[position])
            elif isinstance(each, sig.SizeValue) and each.formula == sig.Measure(
                each.source, "value"
            ):
                by_source[each.source] = [self._size(source_name(each.source), position)]
        guards = [guard for guard in self._graph.guards if sig.is_passed(guard.source)]
        guards.sort(key=lambda guard: sig.path_of(guard.source)[0].position)  # type: ignore[union-attr]
        found = []
        for guard in guards:
            found += by_source.pop(guard.source, [])
            if isinstance(guard, sig.Is | sig.Equals):
                found += self._specialised(guard.source, guard.expected)
            elif isinstance(guard, sig.Satisfies):
                self.fixed.append(f"the items of {source_name(guard.source)}")
            elif isinstance(guard, sig.SameObject) and guard.expected:
                self.fixed.append(f"{source_name(guard.source)} being {source_name(guard.other)}")
        return found

    def _parameter(self, traced: sig.ArrayData | sig.ScalarValue, position: int) -> Parameter:
        if isinstance(traced, sig.ArrayData):
            role = Role.UPDATED if position in self._written else Role.READ
            member = self._arrays[position]
            layout = member.real.dtype, member.traced.extents
            return Parameter(source_name(traced.source), position, role, *layout)
        dtype = _number_dtype(traced.type)
        assert dtype is not None
        name = _part_name(source_name(traced.source), dtype, traced.part)
        return Parameter(name, position, Role.VALUE, real_dtype(dtype))

    def _extents(self, array: InputArray) -> Iterator[Parameter]:
        """One that was needed as a constant keeps its parameter too."""
        for axis in likely_axes(array.real) if self._graph.history.dynamic else ():
            name, extent = f"{source_name(array.source)}.shape.{axis}", array.traced.extents[axis]
            if isinstance(extent, int):
                yield from self._required(name, array.source, extent, INT64)
            else:
                yield self._size(name, next(values_in(extent)).arg_number)

    def _size(self, name: str, position: int) -> Parameter:
        size = varying_size(self._values[position])
        assert size
        with ir.InsertionPoint.at_block_begin(body(self._graph.main)):
            is_in_range = Val(self._values[position], UINT64) <= size.most
            check(is_in_range, lambda: OtherValueError("a size is negative or too large"))
        return Parameter(name, position, Role.VALUE, INT64, (), f"from 0 to {size.most}")

    def _specialised(self, source: sig.Source, value: Any) -> Iterator[Parameter]:
        """A number keeps its parameter, so that the C signature follows from the call alone."""
        dtype, name = _number_dtype(type(value)), source_name(source)
        is_too_long = type(value) is int and not INT64_MIN <= value <= INT64_MAX
        if dtype is None or is_too_long or sig.Attribute in map(type, sig.path_of(source)):
            if not name.endswith("__"):  # such as the `__code__` of a function that was passed
                shown = getattr(value, "__name__", None) or reprlib.repr(value)
                self.fixed.append(f"{name} = {shown}")
            return
        yield from self._required(name, source, value, dtype)

    def _required(self, name: str, source: sig.Source, value: Any, dtype: DType) -> list[Parameter]:
        """Parameters that must have this value."""
        with ir.InsertionPoint.at_block_begin(body(self._graph.main)):
            expected, found = parts(number_constant(value, dtype)), []
            for part, number in enumerate(expected):
                traced = sig.ScalarValue(source, type(value), part)
                passed = self._graph.add_parameter(traced, memory_type(dtype))
                is_same = Val(to_word(Val(passed))).equals(Val(to_word(Val(to_memory(number)))))
                check(is_same, lambda: OtherValueError(f"{name} is not {value}"))
                facts = passed.arg_number, Role.VALUE, real_dtype(dtype), ()
                note = f"must be {(value.real, value.imag)[part] if dtype.kind == 'c' else value}"
                found.append(Parameter(_part_name(name, dtype, part), *facts, note))
        return found

    def embedded(self, function_name: str, scope: Scope) -> Iterator[Embedded]:
        for position, (traced, value) in enumerate(
            zip(self._graph.parameters, self._values, strict=False)
        ):
            if not isinstance(traced, sig.ArrayData) or sig.is_passed(traced.source):
                continue
            if not users(value):
                continue
            member = self._arrays.get(position)
            array: Any = member.real if member else traced.source.held  # type: ignore[union-attr]
            size = buffer_size(value) * item_bytes(value)
            data = ctypes.string_at(array.ctypes.data + formulas.evaluate(traced.offset, {}), size)
            if position not in self._written:
                name = f"{INTERNAL_PREFIX}data_{position}"
                yield Embedded(name, position, dtype_of(value.type), data, False)
                continue
            python_name = source_name(traced.source).rpartition("__self__.")[2]
            is_whole = array.flags.c_contiguous and array.nbytes == size
            is_plain = is_whole and array.flags.aligned and array.dtype.isnative
            shape = "".join(f"[{extent}]" for extent in array.shape)
            layout = f"{array.dtype.name}{shape}" if is_plain else "the memory behind the array"
            note = f"{python_name}: {layout}. Calls update it, so they must not run at once."
            dtype = array.dtype if is_plain else dtype_of(value.type)
            name = scope.add(f"{function_name}.{python_name}")
            yield Embedded(name, position, dtype, data, True, note)
