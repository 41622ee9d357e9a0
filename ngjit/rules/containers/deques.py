"""`TracedDeque`: a list with unused rows before its first item too, so that both ends are cheap."""

from __future__ import annotations

import collections
from collections.abc import Hashable
from typing import Any

from ngjit.frontend.recording.creations import Creation
from ngjit.frontend.recording.graph import check
from ngjit.frontend.values.scalar import TracedScalar, as_index, as_python_int
from ngjit.ir.control import when
from ngjit.ir.index import index_val
from ngjit.library import lists
from ngjit.rules.common.algorithms import call_algorithm
from ngjit.rules.containers.memory import MIN_CAPACITY, call_on_rows
from ngjit.rules.containers.sequences import LENGTH, START, TracedSequence
from ngjit.rules.containers.types import type_at

MAXLEN = TracedSequence.header_words  # negative for None
_EMPTY = "pop from an empty deque"


class TracedDeque(TracedSequence):
    real_type = collections.deque
    header_words = MAXLEN + 1

    @classmethod
    def made_(cls, creation: Hashable, items: Any, maxlen: Any) -> TracedDeque:
        limit = -1 if maxlen is None else as_index(maxlen)
        if maxlen is not None:
            check(index_val(limit) >= 0, lambda: ValueError("maxlen must be non-negative"))
        type_at(creation, cls).note(has_start=True, is_bounded=maxlen is not None)
        new = cls.empty_(creation)
        new.header_[MAXLEN] = limit
        new.extend(items)
        return new

    @staticmethod
    def real_empty_(*words: int) -> Any:
        return collections.deque(maxlen=None if words[-1] < 0 else words[-1])

    @staticmethod
    def changed_error_() -> Exception:
        return RuntimeError("deque mutated during iteration")

    @property
    def maxlen(self) -> Any:
        if not self.type_.fact("is_bounded"):
            return None
        return call_algorithm(lists.limit_or_none, self._limit)

    @property
    def _limit(self) -> Any:
        """Negative if there is none."""
        is_bounded = self.type_.fact("is_bounded")
        return TracedScalar(self.header_[MAXLEN], is_python=True) if is_bounded else -1

    def append(self, item: Any, /) -> None:
        super().append(item)
        call_algorithm(lists.keep_within, self, self._limit, self.popleft)

    def appendleft(self, item: Any, /) -> None:
        self.type_.note_resize(may_shrink=False)
        row, length = self.encoded_(item), self.length_
        with when(self.header_[START].equals(0)):
            self.header_[START] = gap = length // 2 + MIN_CAPACITY
            self.block_.reserve(gap + length)
            call_on_rows(lists.move_up, self.block_.rows(), 0, *map(as_python_int, (gap, length)))
        self.header_[START], self.header_[LENGTH] = self.start_ - 1, length + 1
        self.rows_().write(0, row)
        call_algorithm(lists.keep_within, self, self._limit, self.pop)

    def extendleft(self, items: Any, /) -> None:
        call_algorithm(lists.for_each, self.copy() if items is self else items, self.appendleft)

    def extend(self, items: Any, /) -> None:
        super().extend(self.copy() if items is self else items)

    def insert(self, index: Any, item: Any, /) -> None:
        call_algorithm(lists.require_room, self, self._limit)
        super().insert(index, item)

    def pop(self) -> Any:
        return self.decoded_(self.take_last_(_EMPTY))

    def popleft(self) -> Any:
        return self.decoded_(self.take_first_(_EMPTY))

    def rotate(self, steps: Any = 1, /) -> None:
        call_algorithm(lists.rotate, self, steps)

    def copy(self) -> TracedDeque:
        creation = Creation.here("copy")
        type_at(creation, TracedDeque).note(is_bounded=self.type_.fact("is_bounded"))
        new = self.made_(creation, (), None)
        new.header_[MAXLEN] = self.header_[MAXLEN]
        new.extend(self)
        return new
