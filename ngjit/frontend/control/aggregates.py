"""`sum(... for ... in items)`, its like, and `np.array([...])`: as a loop if that is worth it."""

from __future__ import annotations

import builtins
import functools
from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from ngjit.frontend.calls.containers import is_long_data
from ngjit.frontend.calls.dispatch import call
from ngjit.frontend.calls.generators import can_push, generator
from ngjit.frontend.control.sequences import counted_of, length_of
from ngjit.frontend.control.sites import Position, Site
from ngjit.frontend.recording.constants import NeedsConstant, constant_index
from ngjit.frontend.recording.creations import (
    MAX_UNROLLED_ITEMS,
    Creation,
    creations_of,
    is_promoted,
    may_promote,
    note_creation,
    promote_at,
)
from ngjit.frontend.recording.graph import current_graph, is_tracing
from ngjit.frontend.recording.registry import CONTAINER_RULES
from ngjit.frontend.values.array import SERIALS, Buffer, TracedArray
from ngjit.frontend.values.operands import as_value, contains_traced
from ngjit.frontend.values.storage import new_array
from ngjit.frontend.values.variant import on_each_arm, possible_values
from ngjit.frontend.values.variant_sequences import dtype_of_item
from ngjit.ir.index import upper_bound
from ngjit.ir.linear import product
from ngjit.trees import leaves

MAX_UNROLLED_FOLD = 4  # such as a sum over the axes of an array, which is best kept a constant
MAX_UNROLLED_ROWS = 16  # a loop traces its first row apart, and the rest twice

array = functools.partial(call, np.array)
numbered = functools.partial(call, enumerate)


def fold(
    position: Position,
    name: str,
    function: Any,
    items: Any,
    as_loop: Callable[..., Any],
    as_call: Callable[..., Any],
) -> Any:
    """`function(... for ... in items)`, where `function` is spelled like the fold `name`."""
    meant = (array, np.array, np.asarray) if name == "array" else (getattr(builtins, name),)
    is_meant = is_tracing() and any(function is each for each in meant)
    if is_meant and name != "array" and can_push(items):
        return as_loop(function, items)
    counted = counted_of(items) if is_meant else None
    if counted is None:
        if is_tracing() and is_long_data(items):
            items = _while_constant(items, creations_of(items))
        return as_call(items)
    count = product(map(length_of, counted.axes))
    if name == "array":
        if not isinstance(count, int) and may_promote():
            return as_call(items)
        site, count = Site.of(position, as_loop), constant_index(count, "The length of this list")
        is_loop = count > MAX_UNROLLED_ROWS and site.obstacle is None
        return as_loop(_Rows(site, count).put, items).array() if is_loop else as_call(items)
    is_short = isinstance(count, int) and count <= MAX_UNROLLED_FOLD
    # `any` and `all` must not compute the items after the one that decides them.
    return as_loop(function, items) if name in ("any", "all") or not is_short else as_call(items)


def listed(
    position: Position,
    is_plain: bool,
    items: Any,
    as_loop: Callable[..., Any],
    as_call: Callable[..., Any],
) -> Any:
    """`[... for ... in items]`. One that `is_plain` has an item for each of `items`."""
    if not is_tracing():
        return as_call(items)
    creation, counted = Creation.here(position), counted_of(items)
    count = product(map(length_of, counted.axes)) if counted else None
    if may_promote() and (is_promoted(creation) or not isinstance(count, int | None)):
        fill = CONTAINER_RULES[listed]
        return fill(creation, count if is_plain else None, lambda add: as_loop(add, items))
    if upper_bound(count or 0) > MAX_UNROLLED_ITEMS or is_long_data(items):
        items = _while_constant(items, [creation])
    try:
        result = as_call(items)
    except NeedsConstant as need:
        if need.is_out_of_reach:
            promote_at([creation])
        raise
    note_creation(result, [creation])
    return result


def generator_over(pull: Callable[..., Any], push: Callable[..., None], items: Any) -> Any:
    """A generator expression. Python asks for the iterator at once, which may need a constant."""
    is_counted = is_tracing() and counted_of(items) is not None
    return generator(functools.partial(_later, pull) if is_counted else pull, push, items)


def _later(pull: Callable[..., Any], items: Any) -> Iterator[Any]:
    yield from pull(items)


def collected(kind: str, items: Any) -> Any:
    """A dict or a set from a display or a comprehension, whose keys may not be known yet."""
    return call(getattr(builtins, kind), items)


def _while_constant(items: Any, creations: Iterable[Hashable]) -> Iterator[Any]:
    """A long list is left to Python only if making it traces nothing."""
    graph = current_graph()
    before = graph.operation_count
    for item in items:
        yield item
        if graph.operation_count > before or contains_traced(item):
            promote_at(creations)


class _Filled(NamedTuple):
    """If the items are variants, so is the dtype, and each that it may be has an array."""

    dtype: Any
    arrays: tuple[TracedArray, ...]

    def array(self) -> Any:
        return on_each_arm(lambda d: next(x for x in self.arrays if x.dtype == d), self.dtype)


class _Rows:
    """Fills the array that a list would become. The first row gives its dtype and shape."""

    def __init__(self, site: Site, count: int) -> None:
        self._site, self._count = site, count
        self._first_serial = next(SERIALS)
        self._written: set[Buffer] = set()
        current_graph().write_watchers.append(self._written.add)

    def put(self, filled: _Filled | None, number: Any, item: Any) -> _Filled:
        if filled is None and not contains_traced(item):
            self._site.give_up("Python computes this list of constants.")
        row = on_each_arm(as_value, item)
        dtype, shapes = dtype_of_item(row), [each.extents for each in possible_values(row)]
        if filled is None:
            own = possible_values(dtype)
            kinds = dict.fromkeys(np.promote_types(a, b) for a in own for b in own)
            filled = _Filled(dtype, tuple(new_array((self._count, *shapes[0]), k) for k in kinds))
        dtype = on_each_arm(np.promote_types, filled.dtype, dtype)
        # A list would hold the array itself, and show what is written to it later.
        written = self._written - {each.buffer for each in filled.arrays}
        parts = (each for leaf in leaves(item) for each in possible_values(leaf))
        held = [each.buffer for each in parts if isinstance(each, TracedArray)]
        older = [each for each in held if each.may_be or each.serial < self._first_serial]
        if (
            any(buffer.may_overlap(other) for buffer in older for other in written)
            or set(shapes) != {filled.arrays[0].extents[1:]}
            or not set(possible_values(dtype)) <= {each.dtype for each in filled.arrays}
        ):
            self._site.give_up("The items of this list differ, or may change.")
        for rows in filled.arrays:
            rows[number] = row if rows.dtype is dtype else row.astype(rows.dtype)
        return _Filled(dtype, filled.arrays)
