"""`range`, `enumerate`, `zip` and their like, as things that a compiled loop can count through.

Over anything that only Python can iterate, such as a list, each is Python's own.
"""

from __future__ import annotations

import functools
import itertools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ngjit.errors import UnsupportedError
from ngjit.frontend.control.sequences import (
    Axis,
    Counted,
    CountedIterator,
    TracedRange,
    counted_backward,
    counted_of,
    item_at,
    length_of,
    take_over,
)
from ngjit.frontend.recording.constants import constant_index
from ngjit.frontend.recording.graph import check
from ngjit.frontend.recording.registry import MAKES_ARRAYS, apply_rule, rule
from ngjit.frontend.values.operands import as_array
from ngjit.frontend.values.scalar import as_index, as_python_int
from ngjit.frontend.values.shapes import kept_order
from ngjit.frontend.values.traced import HostObject, Traced
from ngjit.ir.index import INT64_MAX, at_most, fits_int64, index_val, least
from ngjit.ir.linear import Index, dot, product
from ngjit.ir.types import UINT64

# A loop over `zip(range(n), range(m))` stays a loop even if `n` and `m` are constants.
MAKES_ARRAYS.update(
    (enumerate, zip, reversed, itertools.count, itertools.product, np.ndindex, np.ndenumerate)
)


# No loop makes this many iterations: at one a nanosecond, it takes years.
MAX_ITERATIONS = 1 << 56


def _exact_index(value: Any) -> Index:
    """`as_index`, for an integer that must not be cut to int64."""
    if isinstance(value, Traced) and value.dtype == UINT64 and not value.ndim:
        value = apply_rule(int, value)
    return as_index(value)


def _is_huge(index: Index) -> bool:
    return isinstance(index, int) and not fits_int64(index)


def _counting_from(first: Index, ordinal: Index, step: int = 1) -> Any:
    """`first + ordinal * step`, which raises as Python ints do here if it leaves int64."""
    if at_most(first + least(ordinal, MAX_ITERATIONS) * step, INT64_MAX) and step < MAX_ITERATIONS:
        return as_python_int(first + ordinal * step)
    return as_python_int(first) + as_python_int(ordinal) * step


@rule(range)
def range_(*bounds: Any) -> Any:
    range(*(1 for _ in bounds))  # Python's error for a wrong number of arguments
    # A lone stop may be cut to int64, since no loop from 0 gets as far as that.
    indices = list(map(as_index if len(bounds) == 1 else _exact_index, bounds))
    constants = [index for index in indices if isinstance(index, int)]
    if constants == indices or not all(map(fits_int64, constants)):
        return range(*bounds)
    start, stop, step = ([0, *indices] if len(indices) == 1 else indices)[:2] + (indices[2:] or [1])
    return TracedRange(start, stop, step)


def _draw_on(iterables: Sequence[Any], is_flat: bool = True) -> list[Counted] | None:
    """How to count through each, if all can be; with `is_flat`, each in a single loop."""
    iterators = [id(each) for each in iterables if isinstance(each, CountedIterator)]
    found = [each for each in map(counted_of, iterables) if each]
    is_countable = found and len(found) == len(iterables) and len(set(iterators)) == len(iterators)
    if not is_countable or (is_flat and any(len(each.axes) != 1 for each in found)):
        return None
    for each in iterables:
        take_over(each)
    return found


def _iterator(real_type: type, axes: Sequence[Axis], item: Callable[..., Any]) -> CountedIterator:
    return CountedIterator(Counted(axes, item), real_type)


@rule(enumerate)
def enumerate_(iterable: Any, start: Any = 0) -> Any:
    first = _exact_index(start)
    if _is_huge(first) or not (found := _draw_on([iterable], is_flat=False)):
        return enumerate(iterable, operator.index(start))
    axes, item = found[0].by_ordinal()
    lengths = [length_of(axis) for axis in axes]
    weights = [product(lengths[at + 1 :]) for at in range(len(axes))]

    def numbered(*counters: Index) -> tuple[Any, Any]:
        ordinals = [(at - axis.start) // axis.step for at, axis in zip(counters, axes, strict=True)]
        return _counting_from(first, dot(ordinals, weights)), item(*counters)

    return _iterator(enumerate, axes, numbered)


@rule(zip)
def zip_(*iterables: Any, strict: bool = False) -> Any:
    if strict and len({_length(each) for each in iterables}) > 1:
        return zip(*iterables, strict=True)  # it raises once the shortest has run out
    if not (found := _draw_on(iterables)):
        return zip(*iterables, strict=strict)
    count = functools.reduce(least, (each.axes[0].count for each in found))
    return _iterator(zip, [Axis(count)], lambda at: tuple(each.nth(at) for each in found))


def _length(iterable: Any) -> Index | None:
    counted = counted_of(iterable)
    return product(map(length_of, counted.axes)) if counted else None


@rule(reversed)
def reversed_(sequence: Any, /) -> Any:
    # A Series is reversed through its subscripts, which are labels.
    is_countable = not isinstance(sequence, CountedIterator | HostObject)
    counted = counted_of(sequence) if is_countable else None
    if counted is None:
        return reversed(sequence)
    return CountedIterator(counted_backward(sequence, counted), reversed)


@rule(itertools.count)
def count(start: Any = 0, step: Any = 1) -> Any:
    if not (isinstance(start, int) and type(step) is int and step > 0):
        return itertools.count(start, step)
    first = as_index(start)
    if _is_huge(first) or _is_huge(step):
        return itertools.count(operator.index(start), step)
    if at_most(first + MAX_ITERATIONS * step, INT64_MAX):
        return _iterator(itertools.count, [Axis(INT64_MAX - step, first, step)], as_python_int)
    return _iterator(itertools.count, [Axis(INT64_MAX)], lambda at: _counting_from(first, at, step))


@rule(itertools.product)
def cartesian_product(*iterables: Any, repeat: int = 1) -> Any:
    """Only of ranges: Python reads all items first, and a loop might write to an array."""
    is_of_ranges = all(isinstance(each, range) for each in iterables)
    if not (found := is_of_ranges and _draw_on(iterables * repeat)):
        return itertools.product(*iterables, repeat=repeat)

    def point(*counters: Index) -> tuple[Any, ...]:
        return tuple(each.item(at) for each, at in zip(found, counters, strict=True))

    return _iterator(itertools.product, [each.axes[0] for each in found], point)


def _position(*counters: Index) -> tuple[Any, ...]:
    return tuple(map(as_python_int, counters))


@rule(np.ndindex)
def ndindex(*shape: Any) -> Any:
    extents = [as_index(n) for n in (shape[0] if [type(n) for n in shape] == [tuple] else shape)]
    for extent in extents:
        if isinstance(extent, int) and extent < 0:
            raise _negative_dimension()
        if not at_most(0, extent):
            check(index_val(extent) >= 0, _negative_dimension)
    return _iterator(np.ndindex, [Axis(extent) for extent in extents], _position)


def _negative_dimension() -> ValueError:
    return ValueError("negative dimensions are not allowed")


@rule(np.nditer)
def nditer(op: Any, *options: Any, **keywords: Any) -> Any:
    """Read-only 0-d views of one array, in memory order."""
    if options or keywords or isinstance(op, list | tuple):
        raise UnsupportedError(
            "np.nditer is supported only for reading one array, without options.",
            "Loop over np.ndindex(a.shape), or over a.flat.",
        )
    array = as_array(op)
    if 0 in array.extents:
        raise ValueError("Iteration of zero-sized operands is not enabled")
    backward = [constant_index(step, "A stride") < 0 for step in array.steps]
    array = array[(*(slice(None, None, -1 if each else 1) for each in backward), ...)]
    array = array.transposed(kept_order([array], array.ndim)).restrided(writeable=False)
    axes = [Axis(extent) for extent in array.extents]
    return _iterator(np.nditer, axes, lambda *at: array[(*_position(*at), ...)])


@rule(np.ndenumerate)
def ndenumerate(arr: Any) -> Any:
    array = as_array(arr)
    axes = [Axis(extent) for extent in array.extents]
    return _iterator(np.ndenumerate, axes, lambda *at: (_position(*at), item_at(array, *at)))
