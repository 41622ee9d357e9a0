"""Things that a compiled loop can count its way through: ranges, arrays, and what wraps them."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, cast

from ngjit.errors import UnsupportedError
from ngjit.frontend.outside.texts import read_as_text
from ngjit.frontend.recording.constants import constant_index
from ngjit.frontend.recording.graph import check, checked_position
from ngjit.frontend.values.array import TracedArray
from ngjit.frontend.values.container import Container
from ngjit.frontend.values.scalar import as_index, as_python_int
from ngjit.frontend.values.traced import HostObject
from ngjit.ir.index import (
    INT64_MAX,
    at_most,
    ceil_div,
    fits_int64,
    greatest,
    index_of,
    index_val,
    least,
)
from ngjit.ir.integers import range_length
from ngjit.ir.linear import Index
from ngjit.ir.scalar import minimum

_OUTSIDE_RANGE = "range object index out of range"
_TOO_LONG = "Python int too large to convert to C ssize_t"


class Axis(NamedTuple):
    """The values of one loop counter. `step` is positive."""

    stop: Index
    start: Index = 0
    step: int = 1

    @property
    def count(self) -> Index:  # type: ignore[override]
        """The number of values; zero or less if there are none."""
        span = self.stop - self.start
        if (self.start, self.step) == (0, 1) or _has_room(span, self.step):
            return ceil_div(span, self.step)
        if self.is_narrow:
            return (greatest(self.stop, self.start) - self.start - 1) // self.step + 1
        return _count(self.start, self.stop, self.step)

    @property
    def is_narrow(self) -> bool:
        """Is the distance from the start to each value sure to fit an int64?"""
        return at_most(0, self.start) or at_most(self.stop - self.start, INT64_MAX)

    def nth(self, ordinal: Index) -> Index:
        if self.is_narrow or self.step == 1:
            return self.start + ordinal * self.step
        return _wrapping_nth(self.start, ordinal, self.step)

    def after(self, counter: Index) -> Index:
        """The value that follows one of the axis, or the greatest int64 if that is less."""
        if self.step == 1 or at_most(self.stop + self.step, INT64_MAX):
            return counter + self.step
        return least(counter, INT64_MAX - self.step) + self.step

    def constant_range(self) -> range:
        purpose = "The number of iterations"
        return range(constant_index(self.count, purpose))


def _has_room(span: Index, step: int) -> bool:
    """Can the span be rounded to a multiple of the step within int64?"""
    return fits_int64(span) and fits_int64(span + (step - 1))


def _count(start: Index, stop: Index, step: Index) -> Index:
    """The length of any range, cut to int64: no loop gets as far as that."""
    if isinstance(start, int) and isinstance(stop, int) and isinstance(step, int):
        return min(-((start - stop) // step), INT64_MAX)
    length = range_length(index_val(start), index_val(stop), index_val(step))
    return index_of(minimum(length, INT64_MAX).value)


def _wrapping_nth(start: Index, ordinal: Index, step: Index) -> Index:
    """`start + ordinal * step`, which fits an int64 though the product may not."""
    if isinstance(start, int) and isinstance(ordinal, int) and isinstance(step, int):
        return start + ordinal * step
    return index_of((index_val(start) + index_val(ordinal) * index_val(step)).value)


class Counted(NamedTuple):
    """`item(*counters)` for each point of a nest of loops, in C order."""

    axes: Sequence[Axis]
    item: Callable[..., Any]

    def nth(self, ordinal: Index) -> Any:
        (axis,) = self.axes
        return self.item(axis.nth(ordinal))

    def by_ordinal(self) -> Counted:
        """The same items, with counters that are narrow."""
        if all(axis.is_narrow for axis in self.axes):
            return self
        axes = [Axis(axis.count) for axis in self.axes]
        return Counted(axes, lambda *at: self.item(*map(Axis.nth, self.axes, at)))

    def unrolled(self) -> Iterator[Any]:
        ranges = [axis.constant_range() for axis in self.axes]
        # `product` would store its arguments, and one axis may be endless.
        points = zip(ranges[0]) if len(ranges) == 1 else itertools.product(*ranges)
        return (self.item(*map(Axis.nth, self.axes, point)) for point in points)


class CountedIterator:
    """What `enumerate`, `zip` and the like give. `position` is None after a compiled `break`."""

    def __init__(self, counted: Counted, real_type: type) -> None:
        self.counted, self.real_type = counted, real_type
        self.position: int | None = 0
        self.on_reuse: Callable[[], None] = lambda: None
        self._items: Iterator[Any] | None = None

    __class__ = property(lambda self: self.real_type)

    def __iter__(self) -> CountedIterator:
        return self

    def __next__(self) -> Any:
        if self.position is None:
            self.on_reuse()
            raise UnsupportedError(
                "This iterator was used by a compiled loop, so its position is not known.",
                "Make a new iterator for each loop.",
            )
        self._items = self._items or self.counted.unrolled()
        self.position += 1
        return next(self._items)


class TracedRange:
    """A `range` with run-time bounds. Slicing or comparing it needs them as constants."""

    def __init__(self, start: Index, stop: Index, step: Index) -> None:
        self.bounds = start, stop, step
        self.start, self.stop, self.step = map(as_python_int, self.bounds)
        self.counted = counted_range(start, stop, step)

    __class__ = property(lambda self: range)

    def _real(self) -> range:
        return range(*(constant_index(each, "A bound of this range") for each in self.bounds))

    def __iter__(self) -> Iterator[Any]:
        return self.counted.unrolled()

    def __len__(self) -> int:
        count = self.counted.axes[0].count
        return max(count, 0) if isinstance(count, int) and count < INT64_MAX else len(self._real())

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, slice):
            return self._real()[key]
        length = length_of(self.counted.axes[0])
        at = checked_position(as_index(key), length, lambda *_: IndexError(_OUTSIDE_RANGE))
        return self.counted.nth(at)

    def size_(self) -> Any:
        """`len`. One beyond int64 raises OverflowError in Python, and was cut here."""
        length = length_of(self.counted.axes[0])
        if not at_most(length, INT64_MAX - 1):
            exact = range_length(*map(index_val, self.bounds))
            check(exact <= INT64_MAX, lambda: OverflowError(_TOO_LONG))
        return as_python_int(length)

    def __eq__(self, other: object) -> bool:
        return self._real() == other

    def __hash__(self) -> int:
        return hash(self._real())

    def __repr__(self) -> str:
        return repr(self._real())

    def __getattr__(self, name: str) -> Any:
        getattr(range, name)
        return getattr(self._real(), name)


def counted_range(start: Index, stop: Index, step: Index) -> Counted:
    def zero_step() -> ValueError:
        return ValueError("range() arg 3 must not be zero")

    if step == 0:
        raise zero_step()
    # MLIR folds a loop with constant bounds as if their distance had wrapped.
    is_vast = any(isinstance(n, int) and abs(n) > INT64_MAX for n in (start, stop - start, step))
    if is_vast or not isinstance(step, int):
        if not isinstance(step, int):
            check(index_val(step).differs(0), zero_step)
        count = _count(start, stop, step)
    elif step > 0:
        return Counted([Axis(stop, start, step)], as_python_int)
    elif _has_room(start - stop, -step):
        count = ceil_div(start - stop, -step)
    else:  # `~` mirrors int64 onto itself, so this needs no count
        return Counted([Axis(-1 - stop, -1 - start, -step)], lambda at: as_python_int(-1 - at))
    if fits_int64(stop - start) or (at_most(0, start) and at_most(0, step)):
        return Counted([Axis(count)], lambda at: as_python_int(start + at * step))
    return Counted([Axis(count)], lambda at: as_python_int(_wrapping_nth(start, at, step)))


def counted_backward(sequence: Any, counted: Counted) -> Counted:
    """`reversed(sequence)`, given how to count through it."""
    count = counted.axes[0].count
    if not isinstance(sequence, range) or at_most(count, INT64_MAX - 1) or _is_short(sequence):
        return Counted([Axis(count)], lambda at: counted.nth(count - 1 - at))
    start, stop, step = _bounds_of(sequence)  # the count may have been cut
    if type(sequence) is range:
        last: Index = sequence[-1]
    else:
        length = range_length(index_val(start), index_val(stop), index_val(step))
        last = _wrapping_nth(start, index_of((length - 1).value), step)
    return Counted([Axis(count)], lambda at: as_python_int(_wrapping_nth(last, -at, step)))


def _bounds_of(numbers: Any) -> tuple[Index, Index, Index]:
    return as_index(numbers.start), as_index(numbers.stop), as_index(numbers.step)


def _is_short(numbers: Any) -> bool:
    """Is the range's length sure to fit an int64?"""
    start, stop, step = _bounds_of(numbers)
    return at_most(0, start) and (at_most(0, step) or at_most(0, stop))


def length_of(axis: Axis) -> Index:
    return greatest(axis.count, 0)


def counted_of(items: Any) -> Counted | None:
    """How to count through `items`, or None if only Python can iterate over it."""
    kind = type(items)
    if kind is range and all(map(fits_int64, (items.start, items.stop, items.step))):
        return counted_range(items.start, items.stop, items.step)
    if kind is TracedRange or (issubclass(kind, CountedIterator) and items.position == 0):
        counted: Counted = items.counted
        return counted
    if issubclass(kind, str | bytes) and (text := read_as_text(items)) is not None:
        return cast(Counted, text.counted_())
    if issubclass(kind, Container):
        return cast(Counted, items.counted_())
    if issubclass(kind, TracedArray) and items.ndim:
        return Counted([Axis(items.extents[0])], lambda row: item_at(items, row))
    if issubclass(kind, HostObject) and (numbers := items.numbers_()) is not None:
        return Counted([Axis(numbers.extents[0])], lambda at: item_at(numbers, at).item())
    return None


def item_at(array: TracedArray, *position: Index) -> Any:
    return array[tuple(map(as_python_int, position))]


def take_over(items: Any, on_reuse: Callable[[], None] = lambda: None) -> None:
    """From now on, a compiled loop or another iterator draws on `items`."""
    if isinstance(items, CountedIterator):
        items.position, items.on_reuse = None, on_reuse
