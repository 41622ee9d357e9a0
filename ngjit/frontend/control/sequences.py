"""Things that a compiled loop can count its way through: ranges, arrays, and what wraps them."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from ngjit.errors import UnsupportedError
from ngjit.frontend.recording.constants import constant_index
from ngjit.frontend.recording.graph import check
from ngjit.frontend.values.array import TracedArray
from ngjit.frontend.values.scalar import as_python_int
from ngjit.ir.index import INT64_MAX, ceil_div, greatest, index_of, index_val
from ngjit.ir.linear import Index
from ngjit.ir.scalar import select


class Axis(NamedTuple):
    """The values of one loop counter. `step` is positive."""

    stop: Index
    start: Index = 0
    step: int = 1

    @property
    def count(self) -> Index:  # type: ignore[override]
        """The number of values; zero or less if there are none."""
        return ceil_div(self.stop - self.start, self.step)

    def nth(self, ordinal: Index) -> Index:
        return self.start + ordinal * self.step

    def constant_range(self) -> range:
        purpose = "The number of iterations"
        return range(constant_index(self.count, purpose))


class Counted(NamedTuple):
    """`item(*counters)` for each point of a nest of loops, in C order."""

    axes: Sequence[Axis]
    item: Callable[..., Any]

    def nth(self, ordinal: Index) -> Any:
        (axis,) = self.axes
        return self.item(axis.nth(ordinal))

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
        self._items: Iterator[Any] | None = None

    __class__ = property(lambda self: self.real_type)

    def __iter__(self) -> CountedIterator:
        return self

    def __next__(self) -> Any:
        if self.position is None:
            raise UnsupportedError(
                "This iterator was used by a compiled loop, so its position is not known.",
                "Make a new iterator for each loop.",
            )
        self._items = self._items or self.counted.unrolled()
        self.position += 1
        return next(self._items)


class TracedRange:
    """A `range` with run-time bounds. Anything but a loop over it needs them as constants."""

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
        return len(self.counted.axes[0].constant_range())

    def __getitem__(self, key: Any) -> Any:
        return self._real()[key]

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
    if isinstance(step, int) and step > 0:
        return Counted([Axis(stop, start, step)], as_python_int)
    if isinstance(step, int):
        count = ceil_div(start - stop, -step)
    else:
        stride, span = index_val(step), index_val(stop - start)
        check(stride.differs(0), zero_step)
        span = select(stride < 0, -span, span)
        count = index_of(select(span > 0, (span - 1) / abs(stride) + 1, 0).value)
    return Counted([Axis(count)], lambda ordinal: as_python_int(start + ordinal * step))


def length_of(axis: Axis) -> Index:
    return greatest(axis.count, 0)


def counted_of(items: Any) -> Counted | None:
    """How to count through `items`, or None if only Python can iterate over it."""
    kind = type(items)
    if kind is range and max(map(abs, (items.start, items.stop, items.step))) <= INT64_MAX:
        return counted_range(items.start, items.stop, items.step)
    if kind is TracedRange or (issubclass(kind, CountedIterator) and items.position == 0):
        counted: Counted = items.counted
        return counted
    if issubclass(kind, TracedArray) and items.ndim:
        return Counted([Axis(items.extents[0])], lambda row: item_at(items, row))
    return None


def item_at(array: TracedArray, *position: Index) -> Any:
    return array[tuple(map(as_python_int, position))]


def take_over(items: Any) -> None:
    """From now on, a compiled loop or another iterator draws on `items`."""
    if isinstance(items, CountedIterator):
        items.position = None
