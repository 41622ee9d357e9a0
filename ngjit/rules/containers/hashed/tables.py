"""What dicts and sets share: rows with a hash and an entry, and loops over the live ones."""

from __future__ import annotations

import functools
from collections.abc import Callable, Hashable, Iterator
from typing import Any, NoReturn, Self

import numpy as np

from ngjit.errors import UnsupportedError, user_line
from ngjit.frontend.control.branches import truth
from ngjit.frontend.control.merging import ABSENT
from ngjit.frontend.control.sequences import Axis, Counted
from ngjit.frontend.recording.creations import Creation
from ngjit.frontend.recording.graph import check, current_graph, user_location
from ngjit.frontend.values.container import Container, Iteration
from ngjit.frontend.values.scalar import TracedScalar, as_index, as_python_int
from ngjit.ir.index import index_val
from ngjit.ir.types import integer_type
from ngjit.ir.view import allocate
from ngjit.library import probing
from ngjit.rules.common.algorithms import call_algorithm
from ngjit.rules.containers import results
from ngjit.rules.containers.hashed.keys import Key
from ngjit.rules.containers.hashed.storage import (
    LENGTH,
    REMOVALS,
    ROWS,
    SLOTS,
    SPARE,
    USED,
    Column,
    Storage,
)
from ngjit.rules.containers.memory import Block, Row, Rows
from ngjit.rules.containers.types import ContainerType, TracedContainer, type_at


class _Table(Storage):
    """The storage of a container, whose entries have a form."""

    def __init__(self, owner: TracedTable) -> None:
        layout, self._owner = owner.type_.layout, owner
        flags = Block(owner.header_, ROWS, layout.width, layout.holds_addresses).flags
        super().__init__(owner.header_, layout.width, flags)

    @property
    def is_never_filled(self) -> bool:
        return self._owner.is_always_empty_

    def entry(self, position: Any) -> tuple[Any, ...]:
        """The key, and a dict's value."""
        row = self.rows[position]
        with user_location():
            return tuple(self._owner.type_.layout.decode(row)[1:])


class Collection(Container):
    """A dict, a set or a view of a dict: it can be gone through, but has no positions."""

    def rule_for_(self, function: Any) -> Callable[..., Any] | None:
        from ngjit.rules.containers.hashed.functions import rule_for

        return rule_for(function)

    def unpacked_(self, before: int, after: int | None) -> Any:
        return call_algorithm(list, self).unpacked_(before, after)

    def shown_(self) -> Any:
        return self.result_()

    def array_(self, is_index: bool = False) -> NoReturn:
        raise UnsupportedError(
            f"NumPy takes a {self.real_type.__name__} for a single object, not for its items.",
            "Give it a list of them, as in np.array(list(items)).",
        )

    def __getitem__(self, key: Any) -> Any:
        raise TypeError(f"{self.real_type.__name__!r} object is not subscriptable")

    def __len__(self) -> int:
        if isinstance(size := self.size_(), TracedScalar):
            remedy = "Loop over it with `for`, or make a list of it."
            size = size.constant(f"The size of this {self.real_type.__name__}", remedy)
        return int(size)

    def __iter__(self) -> Iterator[Any]:
        len(self)  # which is a constant only if there never are any items
        return iter(())

    def __contains__(self, item: Any) -> bool:
        return bool(self.holds_(item))

    def __repr__(self) -> str:
        raise UnsupportedError(
            f"A {self.real_type.__name__} is turned into text before its items are known.",
            "Give it straight to print, or return it.",
        )

    def __reduce_ex__(self, protocol: Any) -> NoReturn:
        raise UnsupportedError(
            f"A run-time {self.real_type.__name__} cannot be pickled or copied in this way.",
            "Use its copy method.",
        )

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("_") or name.endswith("_"):
            raise AttributeError(name)
        raise UnsupportedError(
            f"{self.real_type.__name__}.{name} is not supported when the keys depend on the data.",
            "Write it as a loop over the items.",
        )

    __hash__ = None  # type: ignore[assignment]


class TracedTable(Collection, TracedContainer):
    """Its type's item is the tuple of a hash and an entry. Names that end in `_` are ours."""

    header_words = SLOTS + 2
    changed_size_: str

    @classmethod
    def empty_(cls, creation: Hashable) -> Self:
        with user_location():
            new = cls(type_at(creation, cls))
            for word in (LENGTH, USED, SPARE):
                new.header_[word] = 0
        return new

    def derived_(self, name: str) -> Self:
        return self.empty_(Creation.here(name))

    @property
    def table_(self) -> _Table:
        return _Table(self)

    def row_(self, hash_: Any, *entry: Any) -> Row:
        self.type_.admit((hash_, *entry))
        with user_location():
            return self.type_.layout.encode((hash_, *entry))

    @property
    def is_always_empty_(self) -> bool:
        return bool(self.type_.settled("item") == ABSENT and self.type_.fact("item") == ABSENT)

    @property
    def has_gaps_(self) -> bool:
        return True

    def key_(self, value: Any, is_stored: bool = False) -> Key:
        return Key(value, lambda position: self.table_.entry(position)[0], is_stored)

    def size_(self) -> Any:
        return 0 if self.is_always_empty_ else as_python_int(self.header_.count(LENGTH))

    def counted_(self, pick: Callable[[tuple[Any, ...]], Any] = lambda entry: entry[0]) -> Counted:
        table, resizes, where = self.table_, self.type_.count_resizes(), user_line()
        length, removals = as_index(self.size_()), self.header_[REMOVALS]
        cursor = _new_cursor() if self.has_gaps_ else None

        def require_current(has_ended: Any) -> None:
            is_as_long = self.header_[LENGTH].equals(index_val(length))
            check(is_as_long | truth(has_ended), lambda: RuntimeError(self.changed_size_))
            is_whole = self.header_[REMOVALS].equals(removals)
            check(is_whole | truth(has_ended), functools.partial(_keys_changed, where))

        iteration = Iteration(lambda: self.type_.count_resizes() > resizes, require_current)

        def item(ordinal: Any) -> Any:
            if iteration.may_be_outdated():
                require_current(False)
            position = as_python_int(ordinal)
            if cursor is not None:
                position = call_algorithm(probing.seek, table.hashes, cursor, position)
            current_graph().iterations.append(iteration)
            return pick(table.entry(position))

        return Counted([Axis(length)], item)

    result_, shown_ = results.container_result, results.shown
    shared_array_ = staticmethod(results.shared_array)

    @staticmethod
    def live_entries_(
        type_: ContainerType, rows: int, count: int, estate: results.Estate
    ) -> tuple[np.ndarray[Any, Any], list[tuple[Any, ...]]]:
        """Once the program has ended: the hashes of this many rows, and the items of the live."""
        words = results.words_at(rows, count * estate.layouts[type_.root].width)
        words = words.reshape(count, estate.layouts[type_.root].width)
        live = words[probing.is_live(words[:, 0])]  # type: ignore[arg-type]
        return words[:, 0], estate.items(type_, live.ctypes.data, 0, len(live))

    def __copy__(self) -> Any:
        return self.copy()


def _new_cursor() -> Column:
    cursor = Column(Rows(allocate(integer_type(64), 2), 1, 0))
    cursor[0] = cursor[1] = 0
    return cursor


def _keys_changed(where: Any) -> Exception:
    return UnsupportedError(
        "Keys were removed from a dict or a set, and others added, in a loop over it.",
        "Loop over a list of its keys.",
        where,
    )
