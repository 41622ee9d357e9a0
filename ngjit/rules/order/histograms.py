"""Histograms: one scalar loop finds each item's bin and counts it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ngjit.frontend.recording.graph import check, user_location
from ngjit.frontend.recording.registry import apply_rule, rule
from ngjit.frontend.values.array import TracedArray
from ngjit.frontend.values.operands import as_array, as_value, contains_traced
from ngjit.frontend.values.primitives import item_of
from ngjit.frontend.values.scalar import TracedScalar, as_index, as_python_int
from ngjit.frontend.values.shapes import require_equal
from ngjit.ir.control import loop
from ngjit.ir.index import at_most, index_val
from ngjit.ir.linear import Index, product
from ngjit.ir.types import FLOAT64, INT64, DType
from ngjit.library.order import counting
from ngjit.rules.common.algorithms import call_unrolled, has_room
from ngjit.rules.common.items import InMemory, select
from ngjit.rules.common.promotion import cast, promoted
from ngjit.rules.common.reducing import common_length, require
from ngjit.rules.common.subscripts import is_integer, narrowed
from ngjit.rules.host.calls import call_on_host
from ngjit.rules.indexing.searching import leading_count

_REAL_TYPES = "bBhHiIlLqQfd"


def _are_plain(samples: Sequence[TracedArray], weights: Any) -> bool:
    arrays = [*samples, *([] if weights is None else [as_array(weights)])]
    is_real = all(each.dtype.char in _REAL_TYPES and each.dtype.isnative for each in arrays)
    return is_real and all(0 not in each.extents for each in arrays) and has_room()


def _is_edges(bins: Any) -> bool:
    if not isinstance(bins, list | tuple | range | np.ndarray):
        return False
    edges = as_array(bins)
    return edges.ndim == 1 and edges.dtype.char in _REAL_TYPES and edges.extents[0] not in (0, 1)


def _demand(holds: Any, message: str, *shown: Any) -> None:
    """Raise ValueError, now or at run time, unless it holds."""
    if contains_traced(holds):
        numbers: list[Any] = [item_of(as_value(each)) for each in shown]
        check(holds.number, lambda *values: ValueError(message.format(*values)), *numbers)
    elif not holds:
        raise ValueError(message.format(*shown))


def _outer_edges(items: Any, given: Any) -> tuple[Any, Any]:
    if given is not None:
        first, last = given
        _demand(np.logical_not(first > last), "max must be larger than min in range parameter.")
    elif at_most(1, items.extents[0]):
        first, last = items.min(), items.max()
    else:
        is_real, is_empty = items.dtype.kind == "f", items.size == 0
        low, high = (-np.inf, np.inf) if is_real else _integer_limits(items.dtype)
        first = select(is_empty, 0, items.min(initial=high))
        last = select(is_empty, 1, items.max(initial=low))
    message = (
        f"{'autodetected' if given is None else 'supplied'} range of [{{}}, {{}}] is not finite"
    )
    _demand(np.isfinite(first) & np.isfinite(last), message, first, last)
    is_point = first == last
    return select(is_point, first - 0.5, first), select(is_point, last + 0.5, last)


def _integer_limits(dtype: DType) -> tuple[int, int]:
    return np.iinfo(dtype).min, np.iinfo(dtype).max


def _bin_count(bins: Any, name: str) -> Any:
    _demand(bins >= 1, f"`{name}` must be positive, when an integer")
    return as_python_int(as_index(bins))


def _given_edges(bins: Any, message: str) -> Any:
    edges = apply_rule(np.asarray, bins)
    require(~(edges[:-1] > edges[1:]), lambda: ValueError(message))
    check(index_val(edges.extents[0]) > 0, lambda: ValueError("`bins` must have an edge"))
    return edges


def _searched_bin(item: TracedScalar, edges: TracedArray) -> Any:
    """The item's bin, or the number of bins if it has none. The last bin is closed."""
    table, count = InMemory(edges), edges.size - 1
    passed = leading_count(edges.extents[0], lambda at: (table[as_python_int(at)] <= item).number)
    place = TracedScalar(passed) - 1 - (item == table[count])
    return select(place < 0, count, place)


def _totals(length: Index, place: Callable[[Any], Any], count: Index, weights: Any) -> Any:
    """The number or the weight of the items in each bin. Place `count` is that of the rest."""
    totals = apply_rule(np.zeros, as_python_int(count + 1), INT64 if weights is None else FLOAT64)
    with user_location(), loop(length) as counter:
        at = as_python_int(counter)
        InMemory(totals)[place(at)] += 1 if weights is None else InMemory(weights)[at]
    return narrowed(totals, 0, 0, count)


def _flat_weights(weights: Any, like: TracedArray, message: str) -> Any:
    if weights is None:
        return None
    given = as_array(weights)
    for pair in [(given.ndim, like.ndim), *zip(given.extents, like.extents, strict=False)]:
        require_equal(*pair, lambda *_: ValueError(message))
    return np.ravel(given)


def _even_edges(items: Any, bins: Any, given_range: Any) -> tuple[Any, Any, Any]:
    count = _bin_count(bins, "bins")
    first, last = _outer_edges(items, given_range)
    dtype = promoted(*(() if given_range is None else given_range), items)
    dtype = dtype if dtype.kind == "f" else FLOAT64
    edges = apply_rule(np.linspace, first, last, count + 1, dtype=dtype)
    message = "Too many bins for data range. Cannot create {} finite-sized bins."
    _demand(~(edges[:-1] >= edges[1:]).any(), message, count)
    return edges, first, last


@rule(np.histogram)
def histogram(
    a: Any, bins: Any = 10, range: Any = None, density: Any = None, weights: Any = None
) -> Any:
    array = as_array(a)
    if not (_are_plain([array], weights) and (is_integer(bins) or _is_edges(bins))):
        return call_on_host(np.histogram, array, bins, range, density, weights)
    items: Any = np.ravel(array)
    weights = _flat_weights(weights, array, "weights should have the same shape as a.")
    if is_integer(bins):
        edges, first, last = _even_edges(items, bins, range)
        limits = InMemory(edges), first, last, cast(bins, INT64)
    else:
        edges = _given_edges(bins, "`bins` must increase monotonically, when an array")

    def place(at: Any) -> Any:
        if is_integer(bins):
            return call_unrolled(counting.even_bin, InMemory(items)[at], *limits)
        return _searched_bin(InMemory(items)[at], edges)

    totals = _totals(items.extents[0], place, edges.extents[0] - 1, weights)
    totals = totals if weights is None else cast(totals, weights.dtype)
    return totals / cast(np.diff(edges), FLOAT64) / totals.sum() if density else totals, edges


def _edges_of_axis(items: Any, bins: Any, given_range: Any, axis: int) -> Any:
    if not is_integer(bins):
        return _given_edges(bins, f"`bins[{axis}]` must be monotonically increasing, when an array")
    count = _bin_count(bins, f"bins[{axis}]")
    return apply_rule(np.linspace, *_outer_edges(items, given_range), count + 1)


@rule(np.histogram2d)
def histogram2d(
    x: Any, y: Any, bins: Any = 10, range: Any = None, density: Any = None, weights: Any = None
) -> Any:
    samples = [as_array(x), as_array(y)]
    is_pair = isinstance(bins, list | tuple) and len(bins) == 2
    is_shared = not is_pair and (is_integer(bins) or (_is_edges(bins) and _has_three(bins)))
    both, ranges = bins if is_pair else [bins] * 2, [None] * 2 if range is None else range
    has_bins = is_shared or (is_pair and all(is_integer(n) or _is_edges(n) for n in both))
    is_plain = _are_plain(samples, weights) and all(each.ndim == 1 for each in samples)
    if not (is_plain and has_bins and len(ranges) == 2):
        return call_on_host(np.histogram2d, *samples, bins, range, density, weights)
    length = common_length(samples[0], samples[1], "x and y must have the same length.")
    dtype = promoted(*samples)
    columns: list[Any] = [cast(each.restrided(extents=[length]), dtype) for each in samples]
    weights = _flat_weights(weights, columns[0], "The weights and list don't have the same length.")
    edges = [*map(_edges_of_axis, columns, both, ranges, (0, 1))]
    height, width = (each.size - 1 for each in edges)
    count = product(each.extents[0] - 1 for each in edges)

    def place(at: Any) -> Any:
        row, column = map(_searched_bin, [InMemory(each)[at] for each in columns], edges)
        return select((row < height) & (column < width), row * width + column, as_python_int(count))

    totals: Any = cast(_totals(length, place, count, weights), FLOAT64)
    totals = totals.reshape(height, width)
    if density:
        totals = totals / np.diff(edges[0])[:, None] / np.diff(edges[1]) / totals.sum()
    return totals, *edges


def _has_three(edges: Any) -> bool:
    """NumPy takes two numbers for the counts of the two axes, and so it must be known."""
    return at_most(3, as_array(edges).extents[0])
