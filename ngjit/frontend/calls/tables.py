"""A list or a tuple under a run-time index. One of numbers is read as an array would be."""

from __future__ import annotations

from typing import Any

import numpy as np
from mlir import ir

from ngjit.errors import UnsupportedError
from ngjit.frontend.calls.containers import Watched, is_python_dict
from ngjit.frontend.calls.dispatch import subscript_owner, subscriptable
from ngjit.frontend.outside.places import Unread
from ngjit.frontend.outside.texts import read_as_text
from ngjit.frontend.recording.constants import NeedsConstant, is_out_of_reach
from ngjit.frontend.recording.creations import MAX_UNROLLED_ITEMS, creations_of, promote, promoting
from ngjit.frontend.recording.graph import (
    checked_position,
    current_graph,
    is_tracing,
    user_location,
)
from ngjit.frontend.values.array import TracedArray
from ngjit.frontend.values.container import Container
from ngjit.frontend.values.operands import as_array, contains_traced
from ngjit.frontend.values.scalar import PYTHON_DTYPES, TracedScalar, as_index
from ngjit.frontend.values.variant import either, on_each_arm, on_each_outer_arm, possible_values
from ngjit.ir.index import index_val
from ngjit.ir.linear import Index, terms_of, values_in
from ngjit.trees import leaves

MAX_CHOICES = 32  # each costs a comparison at every look-up


def item_of(container: Any, key: Any) -> Any:
    """`container[key]`."""
    if isinstance(container, TracedArray | Container):  # which merge the arms of an integer first
        return container[key]
    if not (is_tracing() and creations_of(container)):
        return on_each_outer_arm(_item_of, container, key)
    with promoting(container):
        return on_each_outer_arm(_item_of, container, key)


def _item_of(container: Any, key: Any) -> Any:
    container = subscriptable(container)
    if issubclass(type(container), str | bytes) and (text := _as_text(container, key)) is not None:
        return text[key]
    if is_python_dict(container):
        return Watched(container)[key]
    is_sequence = type(container) in (tuple, list, bytes, Unread)
    if not (is_sequence and isinstance(key, TracedScalar) and key.dtype.kind in "iu"):
        return container[key]
    container = container.whole() if isinstance(container, Unread) else container
    if not is_table(container):
        return _chosen_item(container, key)
    index, name = as_index(key), type(container).__name__
    if not should_stay_unknown(index):
        return container[key]
    if len(container) > MAX_UNROLLED_ITEMS and contains_traced(container):
        promote(container)  # or each look-up would store all the items first
    current_graph().has_tables = True
    with user_location():
        error = f"{name} index out of range".removeprefix("bytes ")
        position = checked_position(index, len(container), lambda *_: IndexError(error))
        return look_up(list(container), position)


class _SlicedString:
    def __init__(self, string: Any) -> None:
        self._string = string

    def __getitem__(self, key: Any) -> Any:
        return item_of(self._string, key)


def sliceable(value: Any) -> Any:
    """What a slice, a tuple or a constant subscripts, and what an item is assigned to."""
    is_string = type(value) in (str, bytes) and is_tracing()
    return _SlicedString(value) if is_string else subscript_owner(value)


def _as_text(string: Any, key: Any) -> Any:
    """A short `bytes` under an index is a table of numbers like any other."""
    numbers = (each for each in leaves(key) if isinstance(each, TracedScalar))
    indices = [each for each in map(as_index, numbers) if not isinstance(each, int)]
    if not indices:
        return None
    is_unknown = any(map(should_stay_unknown, indices))
    is_table = isinstance(string, bytes) and type(key) is not slice
    return read_as_text(string, is_unknown and not is_table)


def _chosen_item(items: Any, key: TracedScalar) -> Any:
    """One of a few arrays, functions or texts. A loop that counts through them is unrolled."""
    index, error = as_index(key), f"{type(items).__name__} index out of range"
    is_few = 0 < len(items) <= MAX_CHOICES and (type(items) is tuple or not contains_traced(items))
    if not (is_few and should_stay_unknown(index)) or is_counter(index):
        return items[key]
    current_graph().has_tables = True
    with user_location():
        position = index_val(checked_position(index, len(items), lambda *_: IndexError(error)))
        *others, chosen = items
        try:
            for at, item in enumerate(others):
                chosen = either(position.equals(at), item, chosen)
        except UnsupportedError:  # they have nothing in common, but unrolling may still serve
            return items[key]
    return chosen


def is_counter(index: Index) -> bool:
    """Does it just count through a loop, whose bounds do not depend on data?"""
    is_linear = all(isinstance(each, ir.BlockArgument) for each in terms_of(index))
    return is_linear and not NeedsConstant(values_in(index), "This index").reads_data


def should_stay_unknown(index: Index) -> bool:
    if current_graph().lessons.avoids_tables:
        return NeedsConstant(values_in(index), "This index").reads_data
    return is_out_of_reach(values_in(index))


def is_table(items: Any) -> bool:
    """Are they numbers, or tuples whose columns are?"""
    if {each.__class__ for each in items} == {tuple}:
        return len(set(map(len, items))) == 1 and all(map(is_table, zip(*items, strict=True)))
    if any(type(each) is int and each.bit_length() > 63 for each in items):
        return False
    kinds = {each.__class__ for item in items for each in possible_values(item)}
    if np.timedelta64 in kinds:  # a table has one unit
        return False
    return bool(kinds) and all(
        k in PYTHON_DTYPES or issubclass(k, np.number | np.bool) for k in kinds
    )


def look_up(items: list[Any], position: Index) -> Any:
    """Numbers of several types have a table for each type, and one that says which is meant."""
    if type(items[0]) is tuple:
        return tuple(look_up(list(column), position) for column in zip(*items, strict=True))
    kinds = dict.fromkeys(each.__class__ for item in items for each in possible_values(item))
    if len(kinds) == 1:
        (kind,) = kinds
        table: TracedArray = as_array([_only(kind, each) for each in items])
        return TracedScalar(table.read([position]), not issubclass(kind, np.generic))
    found = None
    for kind in kinds:
        number = look_up([_only(kind, each) for each in items], position)
        flags = [on_each_arm(lambda arm, kind=kind: arm.__class__ is kind, each) for each in items]
        found = number if found is None else either(look_up(flags, position).number, number, found)
    return found


def _only(kind: Any, item: Any) -> Any:
    return on_each_arm(lambda arm: arm if arm.__class__ is kind else kind(0), item)
