"""Turning a `Signature` into the table of steps that the native entry carries out.

    IsArray(x), Is(globals["np"], numpy); parameters ArrayData(x), NewArray; result: the new array

becomes

    is_array x; item t0, globals, "np"; same_object t0, numpy; array_data w0, x     guards
    new_array t1; array_data w1, t1; run w0                                         the rest
"""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any, cast

import numpy as np

from ngjit.contract import formulas
from ngjit.contract import signature as sig
from ngjit.runtime.guards import steps
from ngjit.runtime.guards.writer import Check, Keeper, Slot, StepWriter
from ngjit.runtime.library import Runtime
from ngjit.runtime.native import entry, foreign

_SCALAR_WORDS = 2
_PYTHON_SCALARS = {bool: np.bool_, int: np.int64, float: np.float64, complex: np.complex128}
_COMPARED_BY_BITS = (float, complex, np.float16, np.float32, np.complex64)


class _Holding:
    """Holds a lock while it lives, which is until the call lets go of its slots."""

    def __init__(self, lock: Any) -> None:
        self._held: list[Any] = []
        # One call of a built-in, so that no Ctrl-C comes between taking the lock and noting that.
        self._held.extend(zip(map(type(lock).__enter__, [lock]), [lock], strict=True))

    def __del__(self) -> None:
        for _, lock in self._held:
            lock.release()


def build_table(
    signature: sig.Signature, zeroed: int, code: int, runtime: Runtime, keeper: Keeper
) -> tuple[bytes, dict[int, Check]]:
    """The packed `Table`, and the check behind the step at each address.

    `zeroed` has a bit for each new array that must hold zeros.
    """
    writer = _TableWriter(signature, zeroed, keeper)
    writer.write(code)
    return writer.pack(runtime)


class _TableWriter(StepWriter):
    def __init__(self, signature: sig.Signature, zeroed: int, keeper: Keeper) -> None:
        super().__init__(signature, keeper)
        self._zeroed = zeroed
        self._arrays: dict[sig.Source, sig.IsArray] = {}
        self._objects: dict[int, Slot] = {}  # by parameter
        self._scalar_rooms: dict[int, int] = {}
        self._results: dict[int, Slot] = {}  # by identity, so that a shared part is built once

    def _read_inputs(self) -> None:
        for guard in self._signature.guards:
            self._check = guard
            self._guard(guard)
        for position, parameter in enumerate(self._signature.parameters):
            if isinstance(parameter, sig.ArrayData | sig.ScalarValue | sig.ObjectAt):
                self._check = parameter
                self._input(position, parameter)
            elif isinstance(parameter, sig.SizeValue):
                self._emit(
                    steps.copy, self._first_word + position, self._formula(parameter.formula)
                )
        self._check = None

    def write(self, code: int) -> None:
        self._read_inputs()
        self._guard_count = len(self._steps)
        if lock := self._signature.lock:
            self._call(_Holding, [self._follow(lock)])
            self._followed.clear()
            self._formulas.clear()
            self._read_inputs()
        for position, parameter in enumerate(self._signature.parameters):
            if isinstance(parameter, sig.NewArray | sig.NewScalar):
                self._output(position, parameter)
        self._emit(entry.run, code, self._first_word)
        unboxed = dict(self._objects)
        self._result_slot = self._result(self._signature.result)
        self._success_count = len(self._steps)
        if self._signature.on_failure:
            self._objects, self._results = unboxed, {}  # the steps that made the rest are skipped
            self._result(self._signature.on_failure)

    # Guards.

    def _guard(self, guard: sig.Guard) -> None:
        if isinstance(guard, sig.Absent):
            found = self._follow(guard.source, if_absent=steps.PROCEED)
            return self._emit(steps.same_object, found, self._room(0), True)
        slot = self._follow(guard.source)
        match guard:
            case sig.Is():
                self._emit(steps.same_object, slot, self._constant(guard.expected), True)
            case sig.Equals():
                self._equals(slot, guard.expected)
            case sig.HasType():
                self._emit(steps.has_type, slot, self._keeper.address(guard.expected))
            case sig.HasLength():
                self._emit(steps.has_length, slot, guard.expected)
            case sig.HasKeys():
                self._equals(self._call(tuple, [slot]), guard.expected)
            case sig.IsArray():
                self._is_array(slot, guard)
            case sig.Holds():
                operands = map(self._formula, (guard.low, guard.value, guard.high))
                self._emit(steps.is_between, *operands)
            case sig.SameObject():
                self._emit(steps.same_object, slot, self._follow(guard.other), guard.expected)
            case sig.Disjoint():
                self._disjoint(guard)
            case sig.Apart():
                other, apart = self._follow(guard.other), self._formula(guard.distance)
                self._emit(steps.distance, slot, other, apart)
            case sig.Satisfies():
                self._satisfies(slot, guard.test)

    def _satisfies(self, slot: Slot, test: Callable[[Any], object]) -> None:
        verdict = self._call(bool, [self._call(test, [slot])])
        self._emit(steps.same_object, verdict, self._constant(True), True)

    def _equals(self, slot: Slot, expected: Any) -> None:
        """Containers are compared part by part, since `(1, 0.0) == (True, -0.0)`."""
        kind = type(expected)
        if isinstance(expected, tuple | list):
            self._emit(steps.has_type, slot, self._keeper.address(kind))
            self._emit(steps.has_length, slot, len(expected))
            for index, part in enumerate(expected):
                self._equals(self._item(slot, index), part)
        elif kind in (slice, range):  # `range(0, 3, 2) == range(0, 4, 2)`
            self._emit(steps.has_type, slot, id(kind))
            for name in ("start", "stop", "step"):
                self._equals(self._attribute(slot, name), getattr(expected, name))
        elif isinstance(expected, np.generic) and not isinstance(expected, np.number | np.bool_):
            self._satisfies(slot, lambda found: _same_scalar(found, expected))
        elif isinstance(expected, _COMPARED_BY_BITS):
            size = _scalar_dtype(kind).itemsize
            self._emit(steps.has_bits, slot, self._keeper.address(expected), size)
        else:
            self._emit(steps.equals, slot, self._keeper.address(expected))

    def _is_array(self, slot: Slot, guard: sig.IsArray) -> None:
        self._arrays[guard.source] = guard
        mask = foreign.ARRAY_ALIGNED | (foreign.ARRAY_WRITEABLE * (guard.writeable is not None))
        flags = foreign.ARRAY_ALIGNED * guard.aligned | foreign.ARRAY_WRITEABLE * bool(
            guard.writeable
        )
        kind = self._keeper.address(guard.type)
        shape, strides = (
            self._keeper.words(steps.ANY if each is None else each for each in numbers)
            for numbers in (guard.shape, guard.strides)
        )
        dtype, ndim = self._keeper.address(guard.dtype), len(guard.shape)
        self._emit(steps.is_array, slot, kind, dtype, ndim, shape, strides, mask, flags)

    def _disjoint(self, guard: sig.Disjoint) -> None:
        sources: list[Slot] = []
        starts: list[Slot] = []
        lasts: list[Slot] = []
        rivals: list[Slot] = []
        for number, group in enumerate((*guard.written, *guard.read)):
            for source in group:
                if 0 not in self._arrays[source].shape:
                    start, last = _byte_range(self._arrays[source])
                    sources.append(self._follow(source))
                    starts.append(self._formula(start))
                    lasts.append(self._formula(last))
            if number < len(guard.written):
                rivals += [len(sources)] * (len(sources) - len(rivals))
        self._emit(steps.disjoint, len(sources), sources, starts, lasts, len(rivals), rivals)

    # Parameters and results.

    def _input(
        self, position: int, parameter: sig.ArrayData | sig.ScalarValue | sig.ObjectAt
    ) -> None:
        word = self._first_word + position
        slot = self._objects[position] = self._follow(parameter.source)
        if isinstance(parameter, sig.ArrayData) and isinstance(parameter.offset, int):
            self._emit(steps.array_data, word, slot, parameter.offset)
        elif isinstance(parameter, sig.ArrayData):
            self._emit(steps.array_data, word, slot, 0)
            self._emit(steps.ARITHMETIC["addi"], word, word, self._formula(parameter.offset))
        elif isinstance(parameter, sig.ObjectAt):
            self._emit(steps.copy, word, slot)
        elif issubclass(parameter.type, int):
            self._emit(steps.int_value, word, slot)
        else:
            dtype = _scalar_dtype(parameter.type)
            size = dtype.itemsize // (2 if dtype.kind == "c" else 1)
            offset = foreign.SCALAR_DATA_OFFSET + parameter.part * size
            self._emit(steps.scalar_bits, word, slot, offset, size)

    def _output(self, position: int, parameter: sig.NewArray | sig.NewScalar) -> None:
        word = self._first_word + position
        if isinstance(parameter, sig.NewScalar):
            self._scalar_rooms[position] = self._room(*[0] * _SCALAR_WORDS)
            self._emit(steps.slot_address, word, self._scalar_rooms[position])
        else:
            size = formulas.combined("muli", parameter.dtype.itemsize, *parameter.shape)
            size = min(size, sys.maxsize) if isinstance(size, int) else size
            if parameter.dtype.hasobject:  # its items must start as null pointers
                size = steps.ALLOCATED_BY_NUMPY
            layout = self._adjacent([size, *parameter.shape, *parameter.strides])
            dtype, ndim = self._keeper.address(parameter.dtype), len(parameter.shape)
            is_zeroed = self._zeroed >> position & 1
            self._objects[position] = self._make(steps.new_array, dtype, ndim, layout, is_zeroed)
            self._emit(steps.array_data, word, self._objects[position], 0)

    def _parameter_object(self, position: int) -> Slot:
        parameter = self._signature.parameters[position]
        if position not in self._objects and isinstance(parameter, sig.NewScalar):
            dtype = self._keeper.address(_scalar_dtype(parameter.type))
            boxed = self._make(steps.box_scalar, self._scalar_rooms[position], dtype)
            is_python = parameter.type in _PYTHON_SCALARS
            self._objects[position] = self._call(parameter.type, [boxed]) if is_python else boxed
        return self._objects[position]

    def _result(self, result: sig.Result) -> Slot:
        if id(result) not in self._results:
            slot: Slot
            match result:
                case sig.Constant():
                    slot = self._constant(result.value)
                case sig.Raised():
                    slot = self._raised_slot
                case sig.ParameterObject():
                    slot = self._parameter_object(result.position)
                case sig.TupleOf():
                    items = [self._result(item) for item in result.items]
                    slot = self._make(steps.new_tuple, len(items), items)
                case sig.ViewOf():
                    slot = self._view(result)
                case sig.Rebuilt():
                    slot = self._call(result.build, [self._result(part) for part in result.parts])
            self._results[id(result)] = slot
        return self._results[id(result)]

    def _view(self, view: sig.ViewOf) -> Slot:
        base, numbers = self._result(view.parts[0]), view.parts[1:]
        layout = self._room(*[0] * len(numbers))
        for slot, each in enumerate(numbers, layout):
            if isinstance(each, sig.ParameterObject):
                self._emit(steps.copy, slot, self._scalar_rooms[each.position])
            elif isinstance(each, sig.Constant):
                self._initial[slot] = cast(int, each.value)
        dtype, ndim = self._keeper.address(view.dtype), len(numbers) // 2
        flags = foreign.ARRAY_WRITEABLE if view.writeable else 0
        return self._make(steps.new_view, base, dtype, ndim, layout, flags)


def _scalar_dtype(kind: type) -> np.dtype[Any]:
    for python_type, numpy_type in _PYTHON_SCALARS.items():
        if issubclass(kind, python_type):
            return np.dtype(numpy_type)
    return np.dtype(kind)


def _same_scalar(found: Any, expected: np.generic) -> bool:
    same_kind = type(found) is type(expected) and found.dtype == expected.dtype
    return same_kind and found.tobytes() == expected.tobytes()


def _byte_range(array: sig.IsArray) -> tuple[sig.Formula, sig.Formula]:
    """The first and the last byte that the array spans, counted from its data pointer."""
    reaches = []
    for axis, (extent, stride) in enumerate(zip(array.shape, array.strides, strict=True)):
        last = formulas.difference(extent or sig.Measure(array.source, "extent", axis), 1)
        step = sig.Measure(array.source, "stride", axis) if stride is None else stride
        reaches.append(formulas.combined("muli", last, step))
    backward, forward = ([formulas.combined(n, r, 0) for r in reaches] for n in ("minsi", "maxsi"))
    return (
        formulas.combined("addi", 0, *backward),
        formulas.combined("addi", array.dtype.itemsize - 1, *forward),
    )
