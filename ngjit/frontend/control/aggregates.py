"""`sum(... for ... in items)`, its like, and `np.array([...])`: as a loop if that is worth it."""

from __future__ import annotations

import builtins
import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from ngjit.frontend.calls.dispatch import call
from ngjit.frontend.control.sequences import counted_of, length_of
from ngjit.frontend.control.sites import Position, Site
from ngjit.frontend.recording.constants import constant_index
from ngjit.frontend.recording.graph import current_graph, is_tracing
from ngjit.frontend.values.array import SERIALS, Buffer, TracedArray
from ngjit.frontend.values.operands import as_value, contains_traced
from ngjit.frontend.values.storage import new_array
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
    counted = counted_of(items) if is_tracing() and any(function is f for f in meant) else None
    if counted is None:
        return as_call(items)
    count = product(map(length_of, counted.axes))
    if name == "array":
        site, count = Site.of(position, as_loop), constant_index(count, "The length of this list")
        is_loop = count > MAX_UNROLLED_ROWS and site.obstacle is None
        return as_loop(_Rows(site, count).put, items) if is_loop else as_call(items)
    is_short = isinstance(count, int) and count <= MAX_UNROLLED_FOLD
    # `any` and `all` must not compute the items after the one that decides them.
    return as_loop(function, items) if name in ("any", "all") or not is_short else as_call(items)


class _Rows:
    """Fills the array that a list would become. The first row gives its dtype and shape."""

    def __init__(self, site: Site, count: int) -> None:
        self._site, self._count = site, count
        self._first_serial = next(SERIALS)
        self._written: set[Buffer] = set()
        current_graph().write_watchers.append(self._written.add)

    def put(self, rows: TracedArray | None, number: Any, item: Any) -> TracedArray:
        if rows is None and not contains_traced(item):
            self._site.give_up("Python computes this list of constants.")
        row = as_value(item)
        if rows is None:
            rows = new_array((self._count, *row.extents), row.dtype)
        # A list would hold the array itself, and show what is written to it later.
        written = self._written - {rows.buffer}
        held = [each.buffer for each in leaves(item) if isinstance(each, TracedArray)]
        older = [each for each in held if each.may_be or each.serial < self._first_serial]
        may_change = any(buffer.may_overlap(other) for buffer in older for other in written)
        if may_change or (row.dtype, row.extents) != (rows.dtype, rows.extents[1:]):
            self._site.give_up("The items of this list differ, or may change.")
        rows[number] = row
        return rows
