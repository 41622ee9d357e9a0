"""Histograms: even bins are worked out in vectors, others are searched, and one loop counts."""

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
from ngjit.ir.index import at_most, index_val, least, upper_bound, usual_bound
from ngjit.ir.linear import Index, product
from ngjit.ir.types import FLOAT64, INT64, DType
from ngjit.library.order import counting
from ngjit.rules.common.algorithms import call_algorithm, call_unrolled, has_room
from ngjit.rules.common.items import InMemory, select
from ngjit.rules.common.promotion import cast, promoted
from ngjit.rules.common.reducing import common_length, require
from ngjit.rules.common.subscripts import is_integer, narrowed
from ngjit.rules.host.calls import call_on_host
from ngjit.rules.indexing.searching import leading_count

_REAL_TYPES = "bBhHiIlLqQfd"
# A grid over the edges must be compiled and filled, and a few edges are soon searched without it.
MIN_ITEMS_FOR_GRID, MAX_EDGES_WITHOUT_GRID = 10_000, 8
# The CPU cannot predict which cells hold an edge, so few should. The grid must also fit a cache.
CELLS_PER_EDGE, MAX_CELLS = 32, 1 << 14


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


def _candidates(edges: Any, length: Index) -> Callable[[Any], tuple[Index, Index]]:
    """From an item to the range of edges that it must be compared with, of `length` items.

    An even grid of cells, most of which hold no edge, saves nearly all steps of the search.
    """
    (count,), table = edges.extents, InMemory(edges)
    if usual_bound(length) < MIN_ITEMS_FOR_GRID or at_most(count, MAX_EDGES_WITHOUT_GRID):
        return lambda item: (0, count)
    last = as_python_int(least(count * CELLS_PER_EDGE, MAX_CELLS))
    start: Any = cast(table[0], FLOAT64)
    grid = start, last / (table[edges.size - 1] - start), cast(last, FLOAT64)
    before = InMemory(apply_rule(np.zeros, last + 2, INT64))  # the edges before each cell
    with user_location(), loop(count) as counter:
        before[call_unrolled(counting.cell_of, table[as_python_int(counter)], *grid) + 1] += 1
    with user_location(), loop(as_index(last) + 1) as counter:
        before[as_python_int(counter + 1)] += before[as_python_int(counter)]

    def candidates(item: Any) -> tuple[Index, Index]:
        cell = call_unrolled(counting.cell_of, item, *grid)
        return as_index(before[cell]), as_index(before[cell + 1])

    return candidates


def _searched_bins(items: Any, edges: Any) -> Callable[[Any], Any]:
    """From an item's position to its bin, counted from 1. The last bin is closed.

    NaN and what lies below the bins get 0, and what lies above them the number of edges.
    """
    table, candidates = InMemory(edges), _candidates(edges, items.extents[0])

    def place(at: Any) -> Any:
        item = InMemory(items)[at]
        start, stop = candidates(item)
        passed = leading_count(
            stop - start, lambda k: (table[as_python_int(start + k)] <= item).number
        )
        return TracedScalar(passed + index_val(start)) - (item == table[edges.size - 1])

    return place


def _totals(
    length: Index, place: Callable[[Any], Any], count: Index, weights: Any, dtype: DType = FLOAT64
) -> Any:
    """The number of the items in each of `count` places, or their weight as `dtype`."""
    totals = apply_rule(np.zeros, as_python_int(count), INT64 if weights is None else dtype)
    with user_location(), loop(length) as counter:
        at = as_python_int(counter)
        amount = 1 if weights is None else cast(InMemory(weights)[at], dtype)
        InMemory(totals)[place(at)] += amount
    return totals


def _flat_weights(weights: Any, like: TracedArray, message: str) -> Any:
    if weights is None:
        return None
    given = as_array(weights)
    for pair in [(given.ndim, like.ndim), *zip(given.extents, like.extents, strict=False)]:
        require_equal(*pair, lambda *_: ValueError(message))
    return np.ravel(given)


def _in_even_bins(items: Any, bins: Any, given_range: Any, weights: Any) -> tuple[Any, Any]:
    count = _bin_count(bins, "bins")
    ends = _outer_edges(items, given_range)
    dtype = promoted(*(() if given_range is None else given_range), items)
    dtype = dtype if dtype.kind == "f" else FLOAT64
    edges, step = apply_rule(np.linspace, *ends, count + 1, retstep=True, dtype=dtype)
    checked = edges
    if not contains_traced((*ends, count)):  # which saves compiling the check
        checked, step = np.linspace(*ends, count + 1, retstep=True, dtype=dtype)
    message = "Too many bins for data range. Cannot create {} finite-sized bins."
    _demand(~(checked[:-1] >= checked[1:]).any(), message, count)
    places = call_algorithm(counting.even_bins, items, ends, count, step, dtype)
    most = upper_bound(as_index(count))
    narrow = next((each for each in (np.uint8, np.int32) if most <= np.iinfo(each).max), None)
    table = InMemory(places.astype(narrow) if narrow else places)
    totals = _totals(
        items.extents[0], lambda at: cast(table[at], INT64), as_index(count) + 1, weights
    )
    return narrowed(totals, 0, 0, as_index(count)), edges


def _in_given_bins(items: Any, bins: Any, weights: Any) -> tuple[Any, Any]:
    edges = _given_edges(bins, "`bins` must increase monotonically, when an array")
    (count,), place = edges.extents, _searched_bins(items, edges)
    if weights is None or weights.dtype.kind != "f":
        totals = _totals(items.extents[0], place, count + 1, weights, INT64)
        return narrowed(totals, 0, 1, count - 1), edges

    def sorted_place(at: Any) -> Any:
        return select(np.isnan(InMemory(items)[at]), edges.size, place(at))

    # NumPy subtracts running sums, so a weight that is not finite spoils all the bins after it.
    totals = _totals(items.extents[0], sorted_place, count + 1, weights)
    is_spoilt = ~np.isfinite(np.cumsum(narrowed(totals, 0, 0, count - 1)))
    return np.where(is_spoilt, np.nan, narrowed(totals, 0, 1, count - 1)), edges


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
        totals, edges = _in_even_bins(items, bins, range, weights)
    else:
        totals, edges = _in_given_bins(items, bins, weights)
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
    searches = [*map(_searched_bins, columns, edges)]

    def place(at: Any) -> Any:
        row, column = (search(at) - 1 for search in searches)
        is_inside = (row >= 0) & (row < height) & (column >= 0) & (column < width)
        return select(is_inside, row * width + column, as_python_int(count))

    totals: Any = narrowed(_totals(length, place, count + 1, weights), 0, 0, count)
    totals = cast(totals, FLOAT64)
    totals = totals.reshape(height, width)
    if density:
        totals = totals / np.diff(edges[0])[:, None] / np.diff(edges[1]) / totals.sum()
    return totals, *edges


def _has_three(edges: Any) -> bool:
    """NumPy takes two numbers for the counts of the two axes, and so it must be known."""
    return at_most(3, as_array(edges).extents[0])
