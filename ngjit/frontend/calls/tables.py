"""A list or a tuple of numbers under a run-time index, which is read as an array would be."""

from __future__ import annotations

from typing import Any

import numpy as np

from ngjit.frontend.calls.dispatch import subscriptable
from ngjit.frontend.outside.places import Unread
from ngjit.frontend.recording.constants import NeedsConstant
from ngjit.frontend.recording.graph import checked_position, current_graph, user_location
from ngjit.frontend.values.array import TracedArray
from ngjit.frontend.values.operands import as_array
from ngjit.frontend.values.scalar import PYTHON_DTYPES, TracedScalar, as_index
from ngjit.ir.index import index_of, upper_bound
from ngjit.ir.linear import Index, values_in

# A loop this short is better unrolled, which leaves the items constants.
MAX_UNROLLED_TRIPS = 16


def item_of(container: Any, key: Any) -> Any:
    """`container[key]`."""
    container = subscriptable(container)
    is_table = type(container) in (tuple, list, bytes, Unread)
    if not (is_table and isinstance(key, TracedScalar) and key.dtype.kind in "iu"):
        return container[key]
    container = container.whole() if isinstance(container, Unread) else container
    if isinstance(container, dict) or not _is_uniform(container):
        return container[key]
    index, name = as_index(key), type(container).__name__
    if not _should_stay_unknown(index):
        return container[key]
    current_graph().has_tables = True
    with user_location():
        error = f"{name} index out of range".removeprefix("bytes ")
        position = checked_position(index, len(container), lambda *_: IndexError(error))
        return _look_up(list(container), position)


def _should_stay_unknown(index: Index) -> bool:
    need = NeedsConstant(values_in(index), "This index")
    if need.reads_data or current_graph().lessons.avoids_tables:
        return need.reads_data
    return any(
        op.name == "scf.while"
        or upper_bound(index_of(op.operands[1]) - index_of(op.operands[0])) > MAX_UNROLLED_TRIPS
        for op in need.control_flow
        if op.name != "scf.if"
    )


def _is_uniform(items: Any) -> bool:
    """Are they numbers of one type, or tuples whose columns are? Ints may mix with floats."""
    kinds = {each.__class__ for each in items}
    if kinds == {tuple}:
        return len(set(map(len, items))) == 1 and all(map(_is_uniform, zip(*items, strict=True)))
    if any(type(each) is int and each.bit_length() > 63 for each in items):
        return False
    if len(kinds) == 1:
        return kinds <= set(PYTHON_DTYPES) or issubclass(kinds.pop(), np.number | np.bool)
    return kinds == {int, float}


def _look_up(items: list[Any], position: Index) -> Any:
    if type(items[0]) is tuple:
        return tuple(_look_up(list(column), position) for column in zip(*items, strict=True))
    table: TracedArray = as_array(items)
    return TracedScalar(table.read([position]), not isinstance(items[0], np.generic))
