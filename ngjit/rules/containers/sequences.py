"""`TracedSequence`: what lists and deques share. The items lie in a block, a row for each."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Hashable, Iterator, MutableSequence, Sequence
from typing import Any, Self, cast

from ngjit.errors import UnsupportedError
from ngjit.frontend.calls.tables import is_table, look_up
from ngjit.frontend.control.branches import truth
from ngjit.frontend.control.merging import ABSENT
from ngjit.frontend.control.sequences import Axis, Counted
from ngjit.frontend.recording.constants import NeedsConstant
from ngjit.frontend.recording.creations import MAX_UNROLLED_ITEMS, Creation, promote
from ngjit.frontend.recording.graph import check, checked_position, current_graph, user_location
from ngjit.frontend.recording.registry import CONTAINERS
from ngjit.frontend.values.container import Iteration
from ngjit.frontend.values.operands import contains_traced
from ngjit.frontend.values.scalar import as_index, as_python_int
from ngjit.frontend.values.traced import Traced
from ngjit.ir.index import greatest, index_val, is_negative, least
from ngjit.ir.linear import Index, values_in
from ngjit.library import lists
from ngjit.rules.common.algorithms import call_algorithm
from ngjit.rules.containers import comparing, results
from ngjit.rules.containers.memory import MAX_LENGTH, Block, Row, Rows, call_on_rows
from ngjit.rules.containers.types import ContainerType, TracedContainer, type_at

# The words of the header. START counts the unused rows before the first item.
LENGTH, START, BLOCK = 0, 1, 2


def each_position(count: Index, use: Callable[[Index], None]) -> None:
    positions = call_algorithm(range, as_python_int(count))
    call_algorithm(lists.for_each, positions, lambda at: use(as_index(at)))


@MutableSequence.register
class TracedSequence(TracedContainer):
    """Names that end in `_` are ours, and the rest are Python's."""

    header_words = 4
    __hash__ = None  # type: ignore[assignment]

    @classmethod
    def empty_(
        cls, creation: Hashable, length: Index | None = None, may_be_empty: bool = True
    ) -> Self:
        """With `length`, the caller is about to push that many items."""
        type_, is_known = type_at(creation, cls), isinstance(length, int) and length > 0
        type_.note(
            lengths=frozenset([length if is_known else None]),
            may_be_empty=may_be_empty and not is_known,
        )
        with user_location():
            new = cls(type_)
            new.header_[LENGTH] = new.header_[START] = 0
        return new

    @classmethod
    def of_(cls, creation: Hashable, items: Sequence[Any]) -> Self:
        promote(*items)
        new = cls.empty_(creation, len(items))
        new.type_.admit(*items)
        if len(items) > MAX_UNROLLED_ITEMS and not contains_traced(items) and is_table(items):
            each_position(len(items), lambda at: new.push_(look_up(list(items), at)))
        else:
            for item in items:
                new.push_(item)
        return new

    def derived_(self, name: str, length: Index | None = None) -> Self:
        return self.empty_(Creation.here(name), length)

    @property
    def length_(self) -> Index:
        if self.type_.settled("item") == ABSENT and self.type_.fact("item") == ABSENT:
            return 0
        length = self.type_.length
        return self.header_.count(LENGTH) if length is None else length

    @property
    def block_(self) -> Block:
        layout = self.type_.layout
        return Block(self.header_, BLOCK, layout.width, layout.holds_addresses)

    @property
    def start_(self) -> Index:
        return self.header_.count(START) if self.type_.fact("has_start") else 0

    def rows_(self) -> Rows:
        return self.block_.rows(self.start_)

    def encoded_(self, item: Any) -> Row:
        self.type_.admit(item)
        with user_location():
            return self.type_.layout.encode(item)

    def decoded_(self, row: Row) -> Any:
        with user_location():
            return self.type_.layout.decode(row)

    def item_(self, position: Index) -> Any:
        return self.decoded_(self.rows_().read(position))

    def lengthen_(self) -> Index:
        """Add a row at the end, and give its position."""
        with user_location():
            length = self.header_.count(LENGTH)
            self.block_.reserve(self.start_ + length + 1)
            self.header_[LENGTH] = length + 1
        return length

    def push_(self, item: Any) -> None:
        """`append`, for a list that is still being made."""
        row, position = self.encoded_(item), self.lengthen_()
        self.rows_().write(position, row)

    def shorten_(self, length: Index) -> None:
        self.type_.note_resize(may_shrink=True)
        self.header_[LENGTH] = length

    def position_(self, key: Any, message: str) -> Index:
        with user_location():
            if (length := self.length_) == 0:
                raise IndexError(message)
            return checked_position(as_index(key), length, lambda *_: IndexError(message))

    def require_items_(self, message: str) -> Index:
        if (length := self.length_) == 0:
            raise IndexError(message)
        with user_location():
            check(index_val(length) > 0, lambda: IndexError(message))
        return length

    def take_last_(self, message: str) -> Row:
        self.type_.note_resize(may_shrink=True)
        last = self.require_items_(message) - 1
        self.header_[LENGTH] = last
        return self.rows_().read(last)

    def take_first_(self, message: str) -> Row:
        """The rest stay where they are until the unused rows outnumber them."""
        try:
            self.type_.note(has_start=True)
        finally:
            self.type_.note_resize(may_shrink=True)
        rest, row = self.require_items_(message) - 1, self.rows_().read(0)
        start = as_python_int(self.start_ + 1)
        start = call_on_rows(lists.close_gap, self.block_.rows(), start, as_python_int(rest))
        self.header_[START], self.header_[LENGTH] = as_index(start), rest
        return row

    def take_(self, position: Index) -> Row:
        self.type_.note_resize(may_shrink=True)
        rows, rest = self.rows_(), self.length_ - 1
        row = rows.read(position)
        call_on_rows(lists.move_down, rows, *map(as_python_int, (position, 1, rest - position)))
        self.header_[LENGTH] = rest
        return row

    def size_(self) -> Any:
        return as_python_int(self.length_)

    def counted_(self) -> Counted:
        length, resizes = self.length_, self.type_.count_resizes()

        def require_current(has_ended: Any) -> None:
            holds = (index_val(self.length_).equals(index_val(length))) | truth(has_ended)
            check(holds, self.changed_error_)

        iteration = Iteration(lambda: self.type_.count_resizes() > resizes, require_current)

        def item(position: Index) -> Any:
            if iteration.may_be_outdated():  # the iterator was made some time before its loop
                require_current(False)
            current_graph().iterations.append(iteration)
            return self.item_(position)

        return Counted([Axis(length)], item)

    @staticmethod
    def changed_error_() -> Exception:
        return UnsupportedError(
            "A list changed its length while enumerate, zip or reversed went through it.",
            "Loop over the list itself, over a copy, or with a position and `while`.",
        )

    def unpacked_(self, before: int, after: int | None) -> Any:
        length, wanted = self.length_, before + (after or 0)

        def error(found: int) -> ValueError:
            if found > wanted:
                return ValueError(f"too many values to unpack (expected {wanted})")
            fewest = wanted if after is None else f"at least {wanted}"
            return ValueError(f"not enough values to unpack (expected {fewest}, got {found})")

        if length == 0 and wanted:
            raise error(0)
        count = index_val(length)
        check(count.equals(wanted) if after is None else count >= wanted, error, length)
        first = [self.item_(at) for at in range(before)]
        if after is None:
            return first
        rest = CONTAINERS[list](Creation.here("rest"), [])
        each_position(length - wanted, lambda at: rest.push_(self.item_(before + at)))
        return [*first, rest, *(self.item_(length - after + at) for at in range(after))]

    def holds_(self, item: Any) -> Any:
        return comparing.find(self, item, 0, MAX_LENGTH) >= 0

    def array_(self, is_index: bool = False) -> Any:
        from ngjit.rules.containers.arrays import as_ndarray

        return as_ndarray(self, is_index=is_index)

    def rule_for_(self, function: Any) -> Callable[..., Any] | None:
        from ngjit.rules.containers.functions import rule_for

        return rule_for(function)

    result_ = results.container_result
    shown_ = results.shown
    shared_array_ = staticmethod(results.shared_array)

    @classmethod
    def rebuilt_(cls, type_: ContainerType, address: int, estate: results.Estate) -> None:
        length, start, block, *rest = results.words_at(address, cls.header_words).tolist()
        real = estate.built.setdefault(address, cls.real_empty_(*rest))  # it may hold itself
        items = estate.items(type_, block, start, length)
        real.clear()
        real.extend(items)

    @staticmethod
    def real_empty_(*words: int) -> Any:
        return []

    def __len__(self) -> int:
        length = self.length_
        if not isinstance(length, int):
            need = NeedsConstant(values_in(length), "The length of this list")
            need.error = UnsupportedError(
                f"The length of this {self.real_type.__name__} is known only at run time, and it "
                "is given to something that needs all of its items while compiling.",
                "Loop over it, subscript it, or turn it into an array with np.array.",
            )
            raise need
        return length

    def __iter__(self) -> Iterator[Any]:
        return (self.item_(position) for position in range(len(self)))

    def __array__(self, dtype: Any = None, copy: Any = None) -> Any:
        raise UnsupportedError(
            "Code that ngjit cannot see into asked for the items of a run-time list.",
            "Give it np.array of the list.",
        )

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **keywords: Any) -> Any:
        return call_algorithm(getattr(ufunc, method), *inputs, **keywords)

    def __repr__(self) -> str:
        raise UnsupportedError(
            f"A {self.real_type.__name__} is turned into text before its items are known.",
            "Print np.array of it, or return it.",
        )

    def __reduce_ex__(self, protocol: Any) -> Any:
        raise UnsupportedError(
            f"A run-time {self.real_type.__name__} cannot be pickled or copied in this way.",
            "Use its copy method.",
        )

    def __getitem__(self, key: Any) -> Any:
        return self.item_(self.position_(key, f"{self.real_type.__name__} index out of range"))

    def __setitem__(self, key: Any, item: Any) -> None:
        self.type_.note(is_changed=True)
        row, name = self.encoded_(item), "list assignment" if isinstance(self, list) else "deque"
        position = self.position_(key, f"{name} index out of range")
        self.rows_().write(position, row)

    def __delitem__(self, key: Any) -> None:
        name = "list assignment" if isinstance(self, list) else "deque"
        self.take_(self.position_(key, f"{name} index out of range"))

    def append(self, item: Any, /) -> None:
        self.type_.note_resize(may_shrink=False)
        self.push_(item)

    def extend(self, items: Any, /) -> None:
        each = lists.for_each_by_position if isinstance(items, TracedSequence) else lists.for_each
        call_algorithm(each, items, self.append)

    def insert(self, index: Any, item: Any, /) -> None:
        self.type_.note_resize(may_shrink=False)
        row, wanted, length = self.encoded_(item), as_index(index), self.lengthen_()
        position = least(greatest(wanted + length * is_negative(wanted), 0), length)
        rows = self.rows_()
        call_on_rows(lists.move_up, rows, *map(as_python_int, (position, 1, length - position)))
        rows.write(position, row)

    def clear(self) -> None:
        self.shorten_(0)

    def reverse(self) -> None:
        self.type_.note(is_changed=True)
        call_on_rows(lists.reverse, self.rows_(), self.size_())

    def count(self, item: Any, /) -> Any:
        return comparing.count(self, item)

    def index(self, item: Any, start: Any = 0, stop: Any = MAX_LENGTH, /) -> Any:
        return as_python_int(comparing.position_of(self, item, start, stop, "index"))

    def remove(self, item: Any, /) -> None:
        self.take_(comparing.position_of(self, item, 0, MAX_LENGTH, "remove"))

    def copy(self) -> Self:
        new = self.empty_(Creation.here("copy"), self.length_, self.type_.fact("may_be_empty"))
        call_algorithm(lists.for_each_by_position, self, new.push_)
        return new

    def __copy__(self) -> Self:
        return self.copy()

    def __iadd__(self, items: Any) -> Any:
        if isinstance(items, Traced) and isinstance(self, list):  # NumPy's addition comes first
            return NotImplemented
        self.extend(items)
        return self

    def _compared(self, relation: Any, other: Any) -> Any:
        if other.__class__ is not self.real_type:
            return NotImplemented
        if not isinstance(other, TracedSequence):
            other = self.of_(Creation.here("compared"), list(cast(Any, other)))
        return comparing.compare(relation, self, other)

    __eq__ = functools.partialmethod(_compared, operator.eq)
    __ne__ = functools.partialmethod(_compared, operator.ne)
    __lt__ = functools.partialmethod(_compared, operator.lt)
    __le__ = functools.partialmethod(_compared, operator.le)
    __gt__ = functools.partialmethod(_compared, operator.gt)
    __ge__ = functools.partialmethod(_compared, operator.ge)
