"""`TracedSet`. Each method takes the steps of CPython's, which decide the order of the keys."""

from __future__ import annotations

import functools
from collections.abc import Callable, Hashable, MutableSet
from typing import Any, Self

from ngjit.errors import UnsupportedError
from ngjit.frontend.calls.tables import item_of
from ngjit.frontend.outside.inputs import current_inputs
from ngjit.frontend.recording.creations import Creation, promote
from ngjit.frontend.values.array import TracedArray
from ngjit.frontend.values.operands import as_array
from ngjit.library import lists, probing, sets
from ngjit.rules.common.algorithms import call_algorithm
from ngjit.rules.common.items import InMemory
from ngjit.rules.containers import results
from ngjit.rules.containers.hashed import real_sets
from ngjit.rules.containers.hashed.dicts import as_loop
from ngjit.rules.containers.hashed.storage import MASK, ROWS, SPARE
from ngjit.rules.containers.hashed.tables import TracedTable
from ngjit.rules.containers.types import ContainerType, type_at


def _is_set(value: Any) -> bool:
    return isinstance(value, set | frozenset)


def _traced(items: Any) -> Any:
    """A Python set as a run-time one, which is only read."""
    is_real = _is_set(items) and not isinstance(items, TracedSet)
    return TracedSet.of_(Creation.here("operand"), items) if is_real else items


def _operator(method: Callable[..., Any]) -> Callable[..., Any]:
    return lambda self, other: method(self, other) if _is_set(other) else NotImplemented


def _in_place(method: Callable[..., Any]) -> Callable[..., Any]:
    return _operator(lambda self, other: (method(self, other), self)[1])


def _reflected(method: Callable[..., Any]) -> Callable[..., Any]:
    def apply(self: TracedSet, other: Any) -> Any:
        promote(other)  # Python also comes here for `other |= self`, which must change `other`
        if type(other) is frozenset or current_inputs().origin(other):
            raise UnsupportedError(
                "A frozenset, or a set from outside the function, stands before an operator and a "
                "set whose keys depend on the data.",
                "Write set(a) in its place, or use a method.",
            )
        return method(_traced(other), self)

    return _operator(apply)


@MutableSet.register
class TracedSet(TracedTable):
    real_type = set
    changed_size_ = "Set changed size during iteration"

    @classmethod
    def empty_(cls, creation: Hashable) -> Self:
        new = super().empty_(creation)
        call_algorithm(sets.clear, new.table_, probing.MIN_SLOTS)
        return new

    @classmethod
    def of_(cls, creation: Hashable, real: Any) -> Self:
        if not real and len(real_sets.layout_of(real)) == 2:
            return cls.empty_(creation)
        keys, layout = as_loop(list(real)), as_array(real_sets.layout_of(real))
        type_at(creation, cls).admit(*((0, key) for key in real))
        return cls.restored_(creation, layout, len(real), lambda at: item_of(keys, at))

    @classmethod
    def restored_(cls, creation: Hashable, layout: TracedArray, count: Any, key_at: Any) -> Self:
        """A set with the table of a real one: see `real_sets.layout_of`."""
        new = super().empty_(creation)

        def row_of(at: Any) -> Any:
            key = key_at(at)
            return new.row_(new.key_(key, is_stored=True).hash, key)

        call_algorithm(sets.restore, new.table_, InMemory(layout), layout.size, count, row_of)
        return new

    @classmethod
    def rebuilt_(cls, type_: ContainerType, address: int, estate: results.Estate) -> None:
        header = results.words_at(address, cls.header_words).tolist()
        hashes, items = cls.live_entries_(type_, header[ROWS], header[MASK] + 1, estate)
        real = estate.built.setdefault(address, set())
        real_sets.lay_out(real, [key for _, key in items], hashes, header[SPARE])

    def holds_(self, item: Any) -> Any:
        key = self.key_(item)
        return not self.is_always_empty_ and call_algorithm(sets.find, self.table_, key) >= 0

    def add(self, item: Any, /) -> None:
        self.type_.note_resize(may_shrink=False)
        key = self.key_(item, is_stored=True)
        row = self.row_(key.hash, item)
        call_algorithm(sets.add, self.table_, key, row)

    def _discard(self, must_exist: bool, item: Any, /) -> None:
        self.type_.note_resize(may_shrink=True)
        key = self.key_(item)
        if not self.is_always_empty_:
            call_algorithm(sets.discard, self.table_, key, must_exist)
        elif must_exist:
            raise KeyError(item)

    discard, remove = (
        functools.partialmethod(_discard, False),
        functools.partialmethod(_discard, True),
    )

    def pop(self) -> Any:
        self.type_.note_resize(may_shrink=True)
        return call_algorithm(sets.pop, self.table_)

    def clear(self) -> None:
        self.type_.note_resize(may_shrink=True)
        self.table_.removals += 1
        call_algorithm(sets.clear, self.table_, probing.MIN_SLOTS)

    def update(self, *others: Any) -> None:
        for other in map(_traced, others):
            if isinstance(other, TracedSet):
                self._merge(other)
                continue
            if other.__class__ is dict:
                call_algorithm(sets.expect, self.table_, call_algorithm(len, other))
            call_algorithm(
                lists.for_each, as_loop(list(other) if type(other) is dict else other), self.add
            )

    def _merge(self, other: TracedSet, is_new: bool = False) -> None:
        if other is self or other.is_always_empty_:
            return
        self.type_.note_resize(may_shrink=False)
        self.type_.note(item=other.type_.fact("item"))
        table, theirs = self.table_, other.table_

        def row_of(slot: Any) -> Any:
            return self.row_(theirs.hashes[slot], *theirs.entry(slot))

        def merge() -> None:
            add_all = functools.partial(call_algorithm, lists.for_each, other, self.add)
            call_algorithm(sets.merge, table, theirs, row_of, add_all)

        if is_new:
            call_algorithm(sets.copy_into, table, theirs, row_of)
        else:
            call_algorithm(sets.unless_same, self.is_(other), merge)

    def copy(self) -> Self:
        new = self.derived_("copy")
        new._merge(self, is_new=True)
        return new

    def union(self, *others: Any) -> Self:
        new = self.copy()
        new.update(*(each for each in others if each is not self))
        return new

    def intersection(self, *others: Any) -> Self:
        result = self if others else self.copy()
        for number, other in enumerate(map(_traced, others)):
            result, left = self.derived_(f"intersection {number}"), result
            if isinstance(other, TracedSet):
                call_algorithm(sets.intersect, result, left, other)
            else:
                call_algorithm(sets.add_common, result, as_loop(other), left)
        return result

    def intersection_update(self, *others: Any) -> None:
        common = self.intersection(*others)
        self.type_.unify(common.type_)
        self.type_.note_resize(may_shrink=True)
        call_algorithm(sets.take_over, self.table_, common.table_)

    def difference(self, *others: Any) -> Self:
        first = _traced(others[0]) if others else None
        if isinstance(first, TracedSet) or first.__class__ is dict:
            new, others = self.derived_("difference"), others[1:]
            call_algorithm(sets.subtract, new, self, first, lambda: new._merge(self, is_new=True))
        else:
            new = self.copy()
        new.difference_update(*others)
        return new

    def difference_update(self, *others: Any) -> None:
        for other in others:
            call_algorithm(sets.discard_all, self, as_loop(_traced(other)))
            if not self.is_always_empty_:
                call_algorithm(sets.tidy, self.table_)

    def _set_of(self, items: Any) -> Self:
        if isinstance(items, TracedSet):
            return items.copy()  # type: ignore[return-value]
        new = self.derived_("set")
        new.update(items)
        return new

    def symmetric_difference(self, other: Any, /) -> Self:
        new = self._set_of(other)
        new.symmetric_difference_update(self)
        return new

    def symmetric_difference_update(self, other: Any, /) -> None:
        is_keyed = _is_set(other) or other.__class__ is dict
        call_algorithm(sets.toggle_all, self, _traced(other) if is_keyed else self._set_of(other))

    def issubset(self, other: Any, /) -> Any:
        return call_algorithm(
            sets.is_subset, self, other if _is_set(other) else self._set_of(other)
        )

    def issuperset(self, other: Any, /) -> Any:
        return call_algorithm(sets.has_all, self, as_loop(_traced(other)))

    def isdisjoint(self, other: Any, /) -> Any:
        return call_algorithm(sets.has_none, self, as_loop(_traced(other)))

    def _is_smaller(self, other: Any) -> Any:
        return self.issubset(other) & (self.size_() < call_algorithm(len, other))

    def _is_larger(self, other: Any) -> Any:
        return self.issuperset(other) & (self.size_() > call_algorithm(len, other))

    def _equals(self, other: Any) -> Any:
        return self.issubset(other) & (self.size_() == call_algorithm(len, other))

    __or__, __and__ = _operator(union), _operator(intersection)
    __sub__, __xor__ = _operator(difference), _operator(symmetric_difference)
    __ror__, __rand__ = _reflected(union), _reflected(intersection)
    __rsub__, __rxor__ = _reflected(difference), _reflected(symmetric_difference)
    __ior__, __iand__ = _in_place(update), _in_place(intersection_update)
    __isub__, __ixor__ = _in_place(difference_update), _in_place(symmetric_difference_update)
    __le__, __ge__ = _operator(issubset), _operator(issuperset)
    __lt__, __gt__ = _operator(_is_smaller), _operator(_is_larger)
    __eq__ = _operator(_equals)
    __ne__ = _operator(lambda self, other: self._equals(other) ^ True)
