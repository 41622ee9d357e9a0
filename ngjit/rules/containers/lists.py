"""`TracedList` and `TracedTuple`: run-time sequences with slices and operators."""

from __future__ import annotations

import operator
from collections.abc import Hashable
from typing import Any

from ngjit.errors import UnsupportedError
from ngjit.frontend.recording.creations import Creation, promote
from ngjit.frontend.recording.graph import user_location
from ngjit.frontend.values.scalar import as_index, as_python_int
from ngjit.frontend.values.traced import Traced
from ngjit.ir.control import loop
from ngjit.ir.index import greatest, least
from ngjit.library import lists
from ngjit.rules.common.algorithms import call_algorithm
from ngjit.rules.common.subscripts import slice_range
from ngjit.rules.containers import comparing
from ngjit.rules.containers.memory import MAX_LENGTH
from ngjit.rules.containers.results import Estate, words_at
from ngjit.rules.containers.sequences import LENGTH, TracedSequence, each_position
from ngjit.rules.containers.types import ContainerType


class TracedList(TracedSequence):
    real_type = list

    @classmethod
    def repeated_(cls, creation: Hashable, items: Any, count: Any) -> TracedList:
        times = least(greatest(as_index(count), 0), MAX_LENGTH)
        if isinstance(items, TracedSequence):
            new = cls.empty_(creation)
            each_position(times, lambda _: new.extend(items))
            return new
        promote(*items)
        new = cls.empty_(creation, times * len(items))
        if row := list(items):
            new.type_.admit(*row)
            encoded = list(map(new.encoded_, row))
            new.block_.reserve(times * len(row))
            new.header_[LENGTH], rows = times * len(row), new.rows_()
            with user_location(), loop(times) as turn:
                for at, each in enumerate(encoded):
                    rows.write(turn * len(row) + at, each)
        return new

    def __getitem__(self, key: Any) -> Any:
        return _sliced(self, key) if type(key) is slice else super().__getitem__(key)

    def __setitem__(self, key: Any, item: Any) -> None:
        if type(key) is not slice:
            super().__setitem__(key, item)
            return
        new = self.derived_("assigned")
        new.extend(item)
        start, count, step = slice_range(key, self.length_)
        bounds = map(as_python_int, (start, count, step))
        call_algorithm(lists.assign_slice, self, *bounds, new)

    def __delitem__(self, key: Any) -> None:
        if type(key) is not slice:
            super().__delitem__(key)
            return
        self.type_.note_resize(may_shrink=True)
        length = self.length_
        start, count, step = slice_range(key, length)
        bounds = map(as_python_int, (length, start, count, step))
        if length != 0:
            call_algorithm(lists.delete_slice, self.rows_(), *bounds)
            self.shorten_(length - count)

    def pop(self, index: Any = -1, /) -> Any:
        position, message = as_index(index), "pop from empty list"
        if position in (0, -1):
            return self.decoded_(
                self.take_last_(message) if position else self.take_first_(message)
            )
        self.type_.note_resize(may_shrink=True)
        self.require_items_(message)
        return self.decoded_(self.take_(self.position_(index, "pop index out of range")))

    def sort(self, *, key: Any = None, reverse: Any = False) -> None:
        if key is None:
            comparing.sort(self, lambda item: item, reverse)
            return
        pairs = self.derived_("keys")
        call_algorithm(lists.pair_with_keys, self, key, pairs)
        comparing.sort(pairs, operator.itemgetter(0), reverse)
        call_algorithm(lists.drop_keys, pairs, self)

    def __add__(self, other: Any) -> Any:
        if not isinstance(other, list):
            return NotImplemented
        new = self.copy()
        new.extend(other)
        return new

    def __radd__(self, other: Any) -> Any:
        if type(other) is not list:
            return NotImplemented
        promote(other)  # Python also comes here for `other += self`, which must change `other`
        raise UnsupportedError(
            "A list from outside the function is added to one that is made at run time.",
            "Write list(a) + b, or a.extend(b).",
        )

    def __mul__(self, count: Any) -> Any:
        if isinstance(count, Traced) and count.ndim:
            return NotImplemented
        return self.repeated_(Creation.here("repeated"), self, count)

    __rmul__ = __mul__

    def __imul__(self, count: Any) -> Any:
        repeated = self * count
        self.clear()
        self.extend(repeated)
        return self


class TracedTuple(TracedSequence):
    """A tuple whose length the data decides."""

    real_type = tuple

    @classmethod
    def from_(cls, creation: Hashable, *sources: Any) -> TracedTuple:
        new = cls.empty_(creation)
        for items in sources:
            call_algorithm(lists.for_each, items, new.push_)
        return new

    @classmethod
    def rebuilt_(cls, type_: ContainerType, address: int, estate: Estate) -> None:
        length, start, block, _ = words_at(address, cls.header_words).tolist()
        estate.built[address] = tuple(estate.items(type_, block, start, length))

    def array_(self, is_index: bool = False) -> Any:
        if is_index:
            raise UnsupportedError(
                "A tuple whose length depends on the data is used as a subscript or as positions.",
                "Use a list or an array for positions along one axis.",
            )
        return super().array_()

    def __getitem__(self, key: Any) -> Any:
        return _sliced(self, key) if type(key) is slice else super().__getitem__(key)

    def __setitem__(self, key: Any, item: Any) -> None:
        raise TypeError("'tuple' object does not support item assignment")

    def __delitem__(self, key: Any) -> None:
        raise TypeError("'tuple' object doesn't support item deletion")

    def __add__(self, other: Any) -> Any:
        is_tuple = isinstance(other, tuple)
        return self.from_(Creation.here("+"), self, other) if is_tuple else NotImplemented

    __iadd__ = __add__

    def __radd__(self, other: Any) -> Any:
        is_tuple = isinstance(other, tuple)
        return self.from_(Creation.here("+"), other, self) if is_tuple else NotImplemented

    def __mul__(self, count: Any) -> Any:
        if isinstance(count, Traced) and count.ndim:
            return NotImplemented
        return self.from_(Creation.here("*"), TracedList.repeated_(Creation.here("*"), self, count))

    __rmul__ = __mul__

    def __hash__(self) -> int:  # type: ignore[override]
        raise UnsupportedError(
            "A tuple whose length depends on the data cannot be a key of a dict or a set.",
            "Pad it to a fixed length, or encode it as an integer.",
        )


def _sliced(items: TracedSequence, key: slice) -> Any:
    start, count, step = slice_range(key, items.length_)
    new = items.derived_("slice", count)
    if items.length_ != 0:
        each_position(count, lambda at: new.push_(items.item_(start + at * step)))
    return new
