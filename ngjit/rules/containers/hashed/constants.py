"""A Python dict or set under a run-time key. It is only read, so it stays what it is."""

from __future__ import annotations

import collections
import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from ngjit.contract.signature import is_passed
from ngjit.frontend.calls.tables import (
    MAX_CHOICES,
    is_counter,
    is_table,
    look_up,
    should_stay_unknown,
)
from ngjit.frontend.control.variants.forms import MAX_ARMS
from ngjit.frontend.outside.inputs import current_inputs
from ngjit.frontend.recording.creations import promote
from ngjit.frontend.recording.graph import current_graph, user_location
from ngjit.frontend.recording.registry import HAS_KEY, VALUE_FOR, rule
from ngjit.frontend.values.container import TracedText
from ngjit.frontend.values.operands import as_array, contains_traced
from ngjit.frontend.values.scalar import TracedScalar, as_index, as_python_int
from ngjit.frontend.values.traced import RunTimeObject
from ngjit.frontend.values.variant import Variant, arms_of, either
from ngjit.ir.casts import parts
from ngjit.ir.index import greatest, index_of, index_val, least
from ngjit.ir.linear import Index, atom
from ngjit.ir.scalar import Val
from ngjit.ir.types import INT64
from ngjit.library import dicts, probing
from ngjit.rules.common.algorithms import call_algorithm
from ngjit.rules.containers.hashed.keys import Key, are_same
from ngjit.rules.strings.tables import are_strings, position_of_characters, string_at
from ngjit.trees import leaves

MAX_COMPARED_KEYS = 8  # a hash and a probe cost about as much as comparing with this many


def _are_texts(items: list[Any]) -> bool:
    """In a program that has no run-time strings, a few constant ones make a variant instead."""
    return current_graph().lessons.has_texts and are_strings(items)


def _can_search(keys: list[Any]) -> bool:
    columns = zip(*keys, strict=False) if {*map(type, keys)} == {tuple} else [keys]
    are_texts = all(_are_texts(list(each)) for each in columns) and len({*map(_width, keys)}) == 1
    return are_texts or is_table(keys) or len(keys) <= MAX_COMPARED_KEYS


def _width(key: Any) -> int:
    return len(key) if type(key) is tuple else 0


def _item_at(items: list[Any], position: Any) -> Any:
    if is_table(items):
        with user_location():
            return look_up(items, as_index(position))
    if type(items[0]) is tuple and len(items) > MAX_COMPARED_KEYS and _can_search(items):
        return tuple(_item_at(list(each), position) for each in zip(*items, strict=True))
    if _are_texts(items):
        with user_location():
            return string_at(items, least(greatest(as_index(position), 0), len(items) - 1))
    *others, chosen = items
    for at, item in enumerate(others):
        chosen = either(index_val(as_index(position)).equals(at), item, chosen)
    return chosen


def _can_choose(items: list[Any]) -> bool:
    if is_table(items):
        return len(items) <= MAX_CHOICES or not contains_traced(items)
    if _are_texts(items):
        return True
    are_arrays = all(isinstance(each, np.ndarray) for each in items)
    return len(items) <= (MAX_CHOICES if are_arrays else MAX_ARMS)


def position_of(keys: list[Any], wanted: Any) -> Any:
    """Among the keys, or -1."""
    if (found := position_of_characters(keys, wanted)) is not None:
        return as_python_int(found)
    key, position = Key(wanted, functools.partial(_item_at, keys)), -1
    if len(keys) > MAX_COMPARED_KEYS:
        hashes = list(map(hash, keys))
        slots = probing.constant_slots(hashes)
        tables = (as_array(np.array(each, np.int64)) for each in (slots, hashes))
        return call_algorithm(probing.find_constant, *tables, key)
    # A float may equal a number that it was rounded from, and yet be another key.
    is_whole = all(isinstance(each, int | np.integer) for each in leaves((keys, wanted)))
    for at, each in enumerate(keys):
        is_same = are_same(each, wanted)
        position += (at + 1) * (is_same if is_whole else is_same & (key.hash == hash(each)))
    return position


def _is_unknown(key: Any) -> bool:
    """Or else unrolling a short loop, or a program for each argument, makes it a constant."""
    return any(map(should_stay_unknown, _indices_in(key)))


def _indices_in(key: Any) -> list[Index]:
    scalars = [x for x in leaves(key) if isinstance(x, TracedScalar)]
    numbers = [part for each in scalars for part in parts(each.number)]
    variants = [x for x in leaves(key) if type(x) is Variant]
    numbers += [arm.flag for each in variants for arm in arms_of(each)]
    texts = [x for x in leaves(key) if isinstance(x, TracedText)]
    numbers += [Val(value) for each in texts for value in each.origins_()]
    return [index_of(x.value) if x.dtype == INT64 else atom(x.value) for x in numbers]


def _promote_if_passed(real: Any) -> None:
    """An argument may have other keys at each call, and should not need a program for each."""
    known = current_inputs().origin(real)
    if known and is_passed(known.source):
        promote(real)


@rule(HAS_KEY)
def holds(real: Any, wanted: Any) -> Any:
    if not _is_unknown(wanted):
        return NotImplemented
    _promote_if_passed(real)
    if not _can_search(keys := list(real)):
        promote(real)
        return NotImplemented
    current_graph().has_tables = True
    return position_of(keys, wanted) >= 0


def _is_nested(real: Any) -> bool:
    """Is it a dict of dicts of numbers, with strings for all keys, as a scoring matrix is?"""
    if {type(real), *map(type, real.values())} != {dict} or not are_strings(list(real)):
        return False
    return all(are_strings(list(row)) and is_table(list(row.values())) for row in real.values())


class _Row(RunTimeObject):
    """`table[first]`, of such a dict. For anything but a look-up, `first` must be a constant."""

    def __init__(self, table: dict[Any, Any], first: TracedText) -> None:
        self._table, self._first = table, first

    def __getitem__(self, second: Any) -> Any:
        pairs = {(a, b): item for a, row in self._table.items() for b, item in row.items()}
        absent = functools.partial(call_algorithm, dicts.absent)
        found = value_for(pairs, (self._first, second), lambda: absent(Key(second, id)))
        return self.result_()[second] if found is NotImplemented else found

    def result_(self, *operands: Any) -> Any:
        return self._table[self._first.constant_()]

    __getattr__ = __setitem__ = __delitem__ = __iter__ = __len__ = __contains__ = __eq__ = result_
    __class__ = property(lambda self: dict)


@rule(VALUE_FOR)
def value_for(real: dict[Any, Any], wanted: Any, missing: Callable[[], Any] | None = None) -> Any:
    """`real[wanted]`, or with `missing` what `get` gives."""
    keys, values = list(real), list(real.values())
    is_counted = not is_table(values) and all(map(is_counter, _indices_in(wanted)))
    if is_counted or not _is_unknown(wanted):
        return NotImplemented
    _promote_if_passed(real)
    if isinstance(wanted, TracedText) and missing is None and _is_nested(real):
        value_for(dict.fromkeys(real, 0), wanted)  # for the KeyError
        return _Row(real, wanted)
    can_choose = _can_search(keys) and _can_choose(values)
    inserts = missing is None and type(real) is collections.defaultdict
    has_containers = any(isinstance(each, list | dict | set) for each in values)
    if inserts or has_containers or not (keys and can_choose):
        promote(real)
    if inserts or not can_choose:
        return NotImplemented
    if missing is None and type(real) is collections.Counter:
        missing = int
    current_graph().has_tables = True
    absent = missing or (lambda: call_algorithm(dicts.absent, Key(wanted, id)))
    found = functools.partial(_item_at, values)
    return call_algorithm(dicts.value_or, position_of(keys, wanted), found, absent)
