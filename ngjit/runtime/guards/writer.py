"""Writing the steps of a table, and numbering the slots that they work on."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from ngjit.contract import signature as sig
from ngjit.immutable import immutable
from ngjit.runtime.guards import steps
from ngjit.runtime.library import Runtime
from ngjit.runtime.native import foreign
from ngjit.runtime.native.builder import WORD_BYTES, Native, pack_words
from ngjit.runtime.native.layout import Table

_NO_INDEX = sys.maxsize  # of a key that no list or tuple has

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


@immutable()
class _Owned:
    """A slot that holds a reference. These come last, so they are numbered at the end."""

    number: int


Slot = int | _Owned
_Operand = Slot | list[Slot]


class StepWriter:
    def __init__(self, signature: sig.Signature, keeper: Keeper) -> None:
        self._signature, self._keeper = signature, keeper
        self._first_word = signature.positional + len(signature.keywords)
        self._initial = [0] * (self._first_word + len(signature.parameters))
        self._raised_slot = self._room(0)
        self._owned_count = 0
        self._steps: list[tuple[Native, tuple[_Operand, ...], Check | None]] = []
        self._check: Check | None = None
        self._followed: dict[sig.Source, Slot] = {}
        self._formulas: dict[sig.Formula, int] = {}
        self._guard_count = self._success_count = 0
        self._result_slot: Slot = 0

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

    def _make(self, step: Native, *operands: _Operand) -> Slot:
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

    def _call(self, function: Callable[..., object], parts: list[Slot]) -> Slot:
        arguments = self._make(steps.new_tuple, len(parts), parts)
        is_guard = self._check is not None
        return self._make(steps.call, self._keeper.address(function), arguments, is_guard)

    # Sources.

    def _follow(self, source: sig.Source, if_absent: int = steps.MISS) -> Slot:
        if source in self._followed:
            return self._followed[source]
        slot: Slot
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

    def _item(self, parent: Slot, key: object, if_absent: int = steps.MISS) -> Slot:
        is_index = isinstance(key, int | np.integer) and abs(int(key)) < _NO_INDEX
        index = int(key) if is_index else _NO_INDEX  # type: ignore[call-overload]
        return self._make(steps.item, parent, self._keeper.address(key), index, if_absent)

    def _attribute(self, parent: Slot, name: str, if_absent: int = steps.MISS) -> Slot:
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
