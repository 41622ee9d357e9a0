"""Taking each part of a host call's result, once it is seen to be as forecast."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from mlir import ir

from ngjit.contract import direct
from ngjit.contract.signature import HostCall
from ngjit.frontend.calls.libraries import forbid_writes
from ngjit.frontend.outside.inputs import current_inputs
from ngjit.frontend.values.array import Buffer, TracedArray
from ngjit.frontend.values.scalar import PYTHON_DTYPES, TracedScalar
from ngjit.frontend.values.storage import new_array
from ngjit.ir.casts import from_parts, from_word
from ngjit.ir.index import INT64_MAX, greatest, index_of, index_val, least
from ngjit.ir.linear import Index
from ngjit.ir.types import DType, is_date, real_dtype
from ngjit.ir.view import load
from ngjit.rules.common.layout import is_contiguous
from ngjit.rules.host.cells import fill_cell, new_cell
from ngjit.rules.host.loans import keep_loans, note_loan
from ngjit.rules.host.made import MadeObject, address_of, is_labelled
from ngjit.rules.host.parts import (
    Extent,
    Fixed,
    Found,
    Fresh,
    Made,
    Part,
    Passed,
    Same,
    Scalar,
    ViewOf,
)
from ngjit.rules.host.trials.probing import Request
from ngjit.rules.host.words import Words, number_writer, read_word, write_word
from ngjit.trees import leaves

Results = dict[int, ir.Value]
Store = Callable[[int, Any, Sequence[Any]], bool]
"""At run time, from the words' address, a result and the array arguments: was it as forecast?"""


class Receiver:
    """Takes one part of a result. Its steps follow the order of the call's words."""

    written: Sequence[Buffer] = ()

    def add_operands(self, words: Words) -> None:
        pass

    def add_results(self, words: Words) -> Store:
        raise NotImplementedError

    def taken(self) -> direct.Taken | None:
        """How the runtime can take the part itself, once the words are all added."""
        return None

    def value(self, results: Results) -> Any:
        raise NotImplementedError


class _FixedReceiver(Receiver):
    def __init__(self, part: Fixed) -> None:
        self.part = part

    def add_results(self, words: Words) -> Store:
        matches = self.part.matches
        return lambda at, result, arrays: matches(result)

    def taken(self) -> direct.Held:
        return direct.Held(self.part.value)

    def value(self, results: Results) -> Any:
        return self.part.value


class _SameReceiver(Receiver):
    def __init__(self, part: Same, request: Request) -> None:
        self.leaf = request.leaves[part.leaf]

    def add_operands(self, words: Words) -> None:
        is_made = type(self.leaf) is MadeObject
        address = self.leaf.address_() if is_made else address_of(self.leaf.source)
        self.read = words.object_at(address)

    def add_results(self, words: Words) -> Store:
        read = self.read
        return lambda at, result, arrays: result is read(at)

    def value(self, results: Results) -> Any:
        if type(self.leaf) is MadeObject:
            return self.leaf
        return current_inputs().lift(self.leaf.model, self.leaf.source)


class _ScalarReceiver(Receiver):
    def __init__(self, part: Scalar) -> None:
        self.part = part

    def add_results(self, words: Words) -> Store:
        type_: Any = self.part.type
        dtype = real_dtype(self.part.dtype)
        slots = self.slots = [words.add_result() for _ in range(1 + (self.part.dtype.kind == "c"))]
        write, *write_imag = [number_writer(slot, dtype) for slot in slots]
        has_unit = is_date(dtype)

        def store(at: int, result: Any, arrays: Sequence[Any]) -> bool:
            if type(result) is not type_ or (has_unit and result.dtype != dtype):
                return False
            if write_imag:
                write_imag[0](at, result.imag)
            write(at, result.real if write_imag else result)
            return True

        return store

    def taken(self) -> direct.Boxed | None:
        dtype = self.part.dtype
        return direct.Boxed(self.slots[0], self.part.type, dtype) if direct.can_box(dtype) else None

    def value(self, results: Results) -> TracedScalar:
        numbers = [from_word(results[slot], real_dtype(self.part.dtype)) for slot in self.slots]
        return TracedScalar(from_parts(numbers), self.part.type in PYTHON_DTYPES)


class _PassedReceiver(Receiver):
    def __init__(self, part: Passed, request: Request) -> None:
        self.argument, self.array = part.argument, request.arrays[part.argument]

    def add_results(self, words: Words) -> Store:
        argument = self.argument
        return lambda at, result, arrays: result is arrays[argument]

    def value(self, results: Results) -> TracedArray:
        return self.array


class _Shape:
    """The extents of an array result: checked where they are known, passed on where not."""

    def __init__(self, part: Fresh | ViewOf, words: Words) -> None:
        self.part = part
        self.known = words.indices([n for n in part.extents if not isinstance(n, Found)])

    def add_results(self, words: Words) -> Callable[[int, Any], bool]:
        extents, dtype, known = self.part.extents, self.part.dtype, self.known
        found = [(axis, n.bound) for axis, n in enumerate(extents) if isinstance(n, Found)]
        others = [axis for axis, n in enumerate(extents) if not isinstance(n, Found)]
        slots = self.slots = {axis: words.add_result() for axis, _ in found}
        rank = len(extents)

        def store(at: int, result: Any) -> bool:
            if type(result) is not np.ndarray or result.dtype != dtype or result.ndim != rank:
                return False
            shape = result.shape
            for axis, bound in found:
                if shape[axis] > bound:
                    return False
                write_word(at, slots[axis], shape[axis])
            return bool(known(at) == tuple([shape[axis] for axis in others]))

        return store

    @property
    def limits(self) -> list[Index]:
        pairs = ((0, n.bound) if isinstance(n, Found) else (n, n) for n in self.part.extents)
        return [n for pair in pairs for n in pair]

    def taken(self, next_slot: int) -> tuple[DType, int, int, int]:
        """The dtype, the rank, a bit for each axis that is found, and the first slot of those."""
        axes = sum(1 << axis for axis in self.slots)
        first = min(self.slots.values(), default=next_slot)
        return self.part.dtype, len(self.part.extents), axes, first

    def extents(self, results: Results) -> list[Index]:
        # Each bound is one on all of the items, so room for several would be a power of that.
        is_bounded = sum(isinstance(extent, Found) for extent in self.part.extents) == 1

        def settled(axis: int, extent: Extent) -> Index:
            if not isinstance(extent, Found):
                return extent
            length = greatest(index_of(results[self.slots[axis]]), 0)
            return (
                least(length, extent.bound) if is_bounded and extent.bound < INT64_MAX else length
            )

        return [settled(*pair) for pair in enumerate(self.part.extents)]


def _is_own_memory(result: np.ndarray[Any, Any], arrays: Sequence[Any]) -> bool:
    return result.flags.owndata or not any(np.may_share_memory(result, each) for each in arrays)


def _finished(array: TracedArray, part: Fresh, lender: MadeObject | None = None) -> TracedArray:
    """`lender` gave the array in its first use. If that is its last too, the memory is ours."""
    if part.is_borrowed:
        is_dropped = bool if lender is None else lender.watch_()
        forbid_writes(array, "A method or an attribute", lambda: is_dropped() and keep_loans())
    return array.restrided(writeable=part.writeable)


class _ArrayReceiver(Receiver):
    """A new array whose shape is known before the call."""

    def __init__(self, part: Fresh) -> None:
        extents = [extent for extent in part.extents if not isinstance(extent, Found)]
        self.part, self.array = part, new_array(extents, part.dtype, part.order)
        self.written = [self.array.buffer]

    def add_operands(self, words: Words) -> None:
        self.target, self.slot = words.array(self.array, writeable=True), words.layout(self.array)

    def add_results(self, words: Words) -> Store:
        read_target = self.target

        def store(at: int, result: Any, arrays: Sequence[Any]) -> bool:
            target = read_target(at)
            if type(result) is not np.ndarray or result.dtype != target.dtype:
                return False
            if result.shape != target.shape or not _is_own_memory(result, arrays):
                return False
            target[...] = result
            return True

        return store

    def taken(self) -> direct.Viewed | None:
        array = self.array
        is_dense = is_contiguous(array.transposed(self.part.order))
        return direct.Viewed(self.slot, array.dtype, array.ndim) if is_dense else None

    def value(self, results: Results) -> TracedArray:
        return _finished(self.array, self.part)


class _LateArrayReceiver(Receiver):
    """A new array that waits in a cell until there is room for it, and a second call copies it."""

    def __init__(
        self, part: Fresh, description: str, is_loan: bool, lender: MadeObject | None
    ) -> None:
        self.part, self.description, self.cell = part, description, new_cell()
        self.is_loan, self.lender = is_loan, lender
        self.written = [self.cell]

    def add_operands(self, words: Words) -> None:
        self.shape, self.cell_slot = _Shape(self.part, words), words.add(self.cell.value)
        self.limits_slot = words.add_run(self.cell.value, self.shape.limits)

    def taken(self) -> direct.InCell:
        return direct.InCell(self.limits_slot, *self.shape.taken(0))

    def add_results(self, words: Words) -> Store:
        store_shape, cell_slot = self.shape.add_results(words), self.cell_slot

        def store(at: int, result: Any, arrays: Sequence[Any]) -> bool:
            if not (store_shape(at, result) and _is_own_memory(result, arrays)):
                return False
            fill_cell(read_word(at, cell_slot), result)
            return True

        return store

    def value(self, results: Results) -> TracedArray:
        array = new_array(self.shape.extents(results), self.part.dtype, self.part.order)
        self._copy_to(array)
        if self.is_loan:
            layout = array.dtype, array.extents, array.steps
            note_loan(array.buffer, lambda buffer: self._copy_to(TracedArray(buffer, *layout)))
        lender, self.lender = self.lender, None  # a loan keeps this receiver alive
        return _finished(array, self.part, lender)

    def _copy_to(self, array: TracedArray) -> None:
        words = Words([array.buffer, self.cell])
        target = direct.Viewed(words.layout(array), array.dtype, array.ndim)
        source: direct.Given = direct.InCell(words.add(self.cell.value))
        if self.is_loan:  # it stays in the cell
            source = direct.InWord(words.add(load(self.cell.value, 0)))
        arguments = target, direct.Held(...), source
        copy = direct.Direct(operator.setitem, arguments)
        words.emit(HostCall(f"{self.description} (copying its result)", copy, is_repeatable=True))


class _ViewReceiver(Receiver):
    def __init__(self, part: ViewOf, request: Request) -> None:
        self.part, self.base = part, request.arrays[part.argument]
        self.position = None if request.is_given_copies else request.position_of(self.base)

    def add_operands(self, words: Words) -> None:
        self.shape = _Shape(self.part, words)
        self.limits_slot = words.add_run(index_val(0).value, [*self.shape.limits, *self.part.steps])

    def taken(self) -> direct.Within | None:
        if self.position is None:
            return None
        shape = self.shape.taken(self.slot)
        return direct.Within(self.limits_slot, *shape, self.position, self.unit)

    def add_results(self, words: Words) -> Store:
        store_shape, argument, steps = (
            self.shape.add_results(words),
            self.part.argument,
            self.part.steps,
        )
        slot = self.slot = words.add_result()
        unit = self.unit = min(self.part.dtype.itemsize, self.base.itemsize)

        def store(at: int, result: Any, arrays: Sequence[Any]) -> bool:
            if not store_shape(at, result):
                return False
            base = arrays[argument]
            distance = result.ctypes.data - base.ctypes.data if result.size else 0
            write_word(at, slot, distance // unit)
            axes = zip(result.shape, result.strides, steps, strict=True)
            return not result.size or (
                np.may_share_memory(result, base)
                and distance % unit == 0
                and all(extent == 1 or stride == step for extent, stride, step in axes)
            )

        return store

    def value(self, results: Results) -> TracedArray:
        return self.base.restrided(
            dtype=self.part.dtype,
            extents=self.shape.extents(results),
            steps=self.part.steps,
            offset=self.base.offset + index_of(results[self.slot]) * self.unit,
        )


class _ObjectReceiver(Receiver):
    def __init__(self, part: Made, request: Request) -> None:
        given = request.leaves
        self.made = MadeObject(part.model, given, [given[at] for at in part.shared])
        self.written = [self.made.cell_]

    def add_operands(self, words: Words) -> None:
        self.slot = words.add(self.made.cell_.value)

    def add_results(self, words: Words) -> Store:
        type_, slot = type(self.made.model_), self.slot

        def store(at: int, result: Any, arrays: Sequence[Any]) -> bool:
            fill_cell(read_word(at, slot), result)
            return type(result) is type_

        return store

    def taken(self) -> direct.Kept:
        return direct.Kept(self.slot, type(self.made.model_))

    def value(self, results: Results) -> MadeObject:
        return self.made


def receiver_for(part: Part, request: Request, description: str, forecast: Any) -> Receiver:
    match part:
        case Fixed():
            return _FixedReceiver(part)
        case Scalar():
            return _ScalarReceiver(part)
        case Passed():
            return _PassedReceiver(part, request)
        case ViewOf():
            return _ViewReceiver(part, request)
        case Same():
            return _SameReceiver(part, request)
        case Made():
            return _ObjectReceiver(part, request)
    is_loan = part.is_borrowed and any(map(is_labelled, request.leaves))
    if is_loan or any(isinstance(extent, Found) for extent in part.extents):
        lender, *others = request.objects or [None]
        is_sole = type(lender) is MadeObject and lender.is_unused_ and not others
        is_sole = is_sole and len(leaves(forecast)) == 1
        return _LateArrayReceiver(part, description, is_loan, lender if is_sole else None)
    return _ArrayReceiver(part)
