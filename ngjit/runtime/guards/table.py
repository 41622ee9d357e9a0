"""Turning a `Signature` into the table of steps that the native entry carries out.

    IsArray(x), Is(globals["np"], numpy); parameters ArrayData(x), NewArray; result: the new array

becomes

    is_array x; item t0, globals, "np"; same_object t0, numpy; array_data w0, x     guards
    new_array t1; array_data w1, t1; run w0                                         the rest
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from ngjit.contract import formulas
from ngjit.contract import signature as sig
from ngjit.runtime.guards import steps
from ngjit.runtime.library import Runtime
from ngjit.runtime.native import entry, foreign
from ngjit.runtime.native.builder import WORD_BYTES, Native, pack_words
from ngjit.runtime.native.layout import Table

_NO_INDEX = sys.maxsize  # of a key that no list or tuple has
_SCALAR_WORDS = 2
_PYTHON_SCALARS = {bool: np.bool_, int: np.int64, float: np.float64, complex: np.complex128}
_COMPARED_BY_BITS = (float, complex, np.float16, np.float32, np.complex64)

Check = sig.Guard | sig.Parameter
"""What a step that can miss stands for."""


class Keeper:
    """Holds the objects whose addresses native code is given."""

    def __init__(self) -> None:
        self._kept: list[object] = []

    def address(self, kept: object) -> int:
        self._kept.append(kept)
        return id(kept)

    def data(self, data: bytes) -> int:
        return self.address(data) + foreign.BYTES_DATA_OFFSET

    def words(self, words: Iterable[int]) -> int:
        return self.data(pack_words(words))


@dataclass(frozen=True)
class _Owned:
    """A slot that holds a reference. These come last, so they are numbered at the end."""

    number: int


class _Holding:
    """Holds a lock while it lives, which is until the call lets go of its slots."""

    def __init__(self, lock: Any) -> None:
        self._held: list[Any] = []
        # One call of a built-in, so that no Ctrl-C comes between taking the lock and noting that.
        self._held.extend(zip(map(type(lock).__enter__, [lock]), [lock], strict=True))

    def __del__(self) -> None:
        for _, lock in self._held:
            lock.release()


_Slot = int | _Owned
_Operand = _Slot | list[_Slot]


def build_table(
    signature: sig.Signature, zeroed: int, code: int, runtime: Runtime, keeper: Keeper
) -> tuple[bytes, dict[int, Check]]:
    """The packed `Table`, and the check behind the step at each address.

    `zeroed` has a bit for each new array that must hold zeros.
    """
    writer = _TableWriter(signature, zeroed, keeper)
    writer.write(code)
    return writer.pack(runtime)


class _TableWriter:
    def __init__(self, signature: sig.Signature, zeroed: int, keeper: Keeper) -> None:
        self._signature, self._zeroed, self._keeper = signature, zeroed, keeper
        self._first_word = signature.positional + len(signature.keywords)
        self._initial = [0] * (self._first_word + len(signature.parameters))
        self._raised_slot = self._room(0)
        self._owned_count = 0
        self._steps: list[tuple[Native, tuple[_Operand, ...], Check | None]] = []
        self._check: Check | None = None
        self._followed: dict[sig.Source, _Slot] = {}
        self._arrays: dict[sig.Source, sig.IsArray] = {}
        self._objects: dict[int, _Slot] = {}  # by parameter
        self._formulas: dict[sig.Formula, int] = {}
        self._scalar_rooms: dict[int, int] = {}
        self._results: dict[int, _Slot] = {}  # by identity, so that a shared part is built once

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

    def pack(self, runtime: Runtime) -> tuple[bytes, dict[int, Check]]:
        first_owned, keeper = len(self._initial), self._keeper

        words: list[int] = []
        offsets = []
        for step, operands, _ in self._steps:
            offsets.append(len(words) * WORD_BYTES)
            length = (steps.HEADER_WORDS + len(operands)) * WORD_BYTES
            words += [runtime.address(step), length, *map(self._resolve, operands)]
        start = keeper.words(words)
        places = [start + offset for offset in (*offsets, len(words) * WORD_BYTES)]
        table = Table.pack(
            positional=self._signature.positional,
            is_general=self._signature.is_general,
            keyword_count=len(self._signature.keywords),
            keywords=keeper.address(tuple(self._signature.keywords)),
            slot_count=first_owned + self._owned_count,
            initial_slots=keeper.words(self._initial + [0] * self._owned_count),
            owned_slots=first_owned,
            owned_slots_end=first_owned + self._owned_count,
            result_slot=self._resolve(self._result_slot),
            raised_slot=self._raised_slot,
            steps=start,
            guards_end=places[self._guard_count],
            success_end=places[self._success_count],
            failure_end=places[-1],
        )
        placed = zip(places, self._steps, strict=False)
        return table, {place: check for place, (_, _, check) in placed if check}

    def _resolve(self, operand: _Operand) -> int:
        if isinstance(operand, list):
            return self._keeper.words(map(self._resolve, operand))
        return len(self._initial) + operand.number if isinstance(operand, _Owned) else operand

    # Slots and steps.

    def _emit(self, step: Native, *operands: _Operand) -> None:
        self._steps.append((step, operands, self._check))

    def _make(self, step: Native, *operands: _Operand) -> _Slot:
        """Emit a step that stores an object, and give the slot."""
        target = _Owned(self._owned_count)
        self._owned_count += 1
        self._emit(step, target, *operands)
        return target

    def _room(self, *initial: int) -> int:
        self._initial += initial
        return len(self._initial) - len(initial)

    def _constant(self, value: object) -> int:
        return self._room(self._keeper.address(value))

    def _call(self, function: Callable[..., object], parts: list[_Slot]) -> _Slot:
        arguments = self._make(steps.new_tuple, len(parts), parts)
        is_guard = self._check is not None
        return self._make(steps.call, self._keeper.address(function), arguments, is_guard)

    # Sources.

    def _follow(self, source: sig.Source, if_absent: int = steps.MISS) -> _Slot:
        if source in self._followed:
            return self._followed[source]
        slot: _Slot
        match source:
            case sig.Argument():
                slot = source.position
            case sig.Held():
                slot = self._constant(source.held)
            case sig.Item():
                slot = self._item(self._follow(source.parent, if_absent), source.key, if_absent)
            case sig.Attribute():
                slot = self._attribute(
                    self._follow(source.parent, if_absent), source.name, if_absent
                )
            case sig.Converted():
                slot = self._call(source.convert, [self._follow(source.parent)])
        if if_absent == steps.MISS:  # otherwise the slot may be empty
            self._followed[source] = slot
        return slot

    def _item(self, parent: _Slot, key: object, if_absent: int = steps.MISS) -> _Slot:
        is_index = isinstance(key, int | np.integer) and abs(int(key)) < _NO_INDEX
        index = int(key) if is_index else _NO_INDEX  # type: ignore[call-overload]
        return self._make(steps.item, parent, self._keeper.address(key), index, if_absent)

    def _attribute(self, parent: _Slot, name: str, if_absent: int = steps.MISS) -> _Slot:
        interned = self._keeper.address(sys.intern(str(name)))
        return self._make(steps.attribute, parent, interned, if_absent)

    def _formula(self, formula: sig.Formula) -> int:
        if formula not in self._formulas:
            slot = self._formulas[formula] = self._room(formula if isinstance(formula, int) else 0)
            match formula:
                case sig.Computed(name, left, right):
                    self._emit(steps.ARITHMETIC[name], slot, *map(self._formula, (left, right)))
                case sig.Measure(source, "value"):
                    self._emit(steps.int_value, slot, self._follow(source))
                case sig.Measure(source, what, axis):
                    read = steps.extent if what == "extent" else steps.stride
                    self._emit(read, slot, self._follow(source), axis)
        return self._formulas[formula]

    def _adjacent(self, formulas: Sequence[sig.Formula]) -> int:
        """The first of consecutive slots that hold these."""
        first = self._room(*(each if isinstance(each, int) else 0 for each in formulas))
        for slot, each in enumerate(formulas, first):
            if not isinstance(each, int):
                self._emit(steps.copy, slot, self._formula(each))
        return first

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

    def _satisfies(self, slot: _Slot, test: Callable[[Any], object]) -> None:
        verdict = self._call(bool, [self._call(test, [slot])])
        self._emit(steps.same_object, verdict, self._constant(True), True)

    def _equals(self, slot: _Slot, expected: Any) -> None:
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

    def _is_array(self, slot: _Slot, guard: sig.IsArray) -> None:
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
        sources: list[_Slot] = []
        starts: list[_Slot] = []
        lasts: list[_Slot] = []
        rivals: list[_Slot] = []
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

    def _parameter_object(self, position: int) -> _Slot:
        parameter = self._signature.parameters[position]
        if position not in self._objects and isinstance(parameter, sig.NewScalar):
            dtype = self._keeper.address(_scalar_dtype(parameter.type))
            boxed = self._make(steps.box_scalar, self._scalar_rooms[position], dtype)
            is_python = parameter.type in _PYTHON_SCALARS
            self._objects[position] = self._call(parameter.type, [boxed]) if is_python else boxed
        return self._objects[position]

    def _result(self, result: sig.Result) -> _Slot:
        if id(result) not in self._results:
            slot: _Slot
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

    def _view(self, view: sig.ViewOf) -> _Slot:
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
