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
from ngjit.frontend.values.operands import as_array, contains_traced
from ngjit.frontend.values.scalar import TracedScalar, as_index
from ngjit.frontend.values.variant import Variant, arms_of, either
from ngjit.ir.casts import parts
from ngjit.ir.index import index_of, index_val
from ngjit.ir.linear import Index, atom
from ngjit.ir.types import INT64
from ngjit.library import dicts, probing
from ngjit.rules.common.algorithms import call_algorithm
from ngjit.rules.containers.hashed.keys import Key, are_same
from ngjit.trees import leaves

MAX_COMPARED_KEYS = 8  # a hash and a probe cost about as much as comparing with this many


def _item_at(items: list[Any], position: Any) -> Any:
    if is_table(items):
        with user_location():
            return look_up(items, as_index(position))
    *others, chosen = items
    for at, item in enumerate(others):
        chosen = either(index_val(as_index(position)).equals(at), item, chosen)
    return chosen


def _can_choose(items: list[Any]) -> bool:
    if is_table(items):
        return len(items) <= MAX_CHOICES or not contains_traced(items)
    are_arrays = all(isinstance(each, np.ndarray) for each in items)
    return len(items) <= (MAX_CHOICES if are_arrays else MAX_ARMS)


def position_of(keys: list[Any], wanted: Any) -> Any:
    """Among the keys, or -1."""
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
    if not (is_table(keys := list(real)) or len(keys) <= MAX_COMPARED_KEYS):
        promote(real)
        return NotImplemented
    current_graph().has_tables = True
    return position_of(keys, wanted) >= 0


@rule(VALUE_FOR)
def value_for(real: dict[Any, Any], wanted: Any, missing: Callable[[], Any] | None = None) -> Any:
    """`real[wanted]`, or with `missing` what `get` gives."""
    keys, values = list(real), list(real.values())
    is_counted = not is_table(values) and all(map(is_counter, _indices_in(wanted)))
    if is_counted or not _is_unknown(wanted):
        return NotImplemented
    _promote_if_passed(real)
    can_choose = (is_table(keys) or len(keys) <= MAX_COMPARED_KEYS) and _can_choose(values)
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
