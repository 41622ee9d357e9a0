"""Constant strings as tables: finding a character among them, and picking one at run time."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from ngjit.frontend.recording.graph import user_location
from ngjit.frontend.values.scalar import TracedScalar
from ngjit.frontend.values.storage import constant_array
from ngjit.ir.casts import convert_to_real, parts
from ngjit.ir.index import greatest, index_of, index_val, least
from ngjit.ir.linear import Index
from ngjit.ir.scalar import select
from ngjit.ir.types import INT32, INT64
from ngjit.rules.common.subscripts import narrowed
from ngjit.rules.strings.text import EMPTY, Character, Text, codes_of

MAX_ITEMS = 1 << 16  # of the table for all combinations of several characters


def _is_character(key: Any) -> bool:
    return type(key) is str and len(key) < 2


def _code(key: str) -> int:
    return ord(key) if key else EMPTY


def _read(table: np.ndarray[Any, Any], position: list[Index]) -> Index:
    """The item, whose range then is known."""
    item = index_of(convert_to_real(constant_array(table).read(position), INT64).value)
    return least(greatest(item, int(table.min())), int(table.max()))


def _number_for(character: Character, numbers: Mapping[str, int], missing: int) -> Index:
    """The table's last item serves for all greater codes."""
    table = np.full(max(map(_code, numbers), default=0) - EMPTY + 2, missing, INT32)
    table[[_code(key) - EMPTY for key in numbers]] = list(numbers.values())
    code = index_of(convert_to_real(character.code_, INT64).value)
    with user_location():
        return _read(table, [least(greatest(code - EMPTY, 0), len(table) - 1)])


def number_for(character: Character, numbers: Mapping[str, int], missing: int) -> TracedScalar:
    return TracedScalar(index_val(_number_for(character, numbers, missing)), is_python=True)


def position_of_characters(keys: Iterable[Any], wanted: Any) -> Index | None:
    """Among the keys, or -1. None unless it and they are characters, or tuples of characters."""
    if isinstance(wanted, Character):
        keys, wanted = ((each,) for each in keys), (wanted,)
    rows = list(keys)
    if type(wanted) is not tuple or not all(isinstance(each, Character) for each in wanted):
        return None
    if not rows or any(type(each) is not tuple or len(each) != len(wanted) for each in rows):
        return None
    if not all(_is_character(each) for row in rows for each in row):
        return None
    columns = zip(*rows, strict=True)
    alphabets = [{key: at for at, key in enumerate(dict.fromkeys(each))} for each in columns]
    shape = [len(each) + 1 for each in alphabets]
    if math.prod(shape) > MAX_ITEMS:
        return None
    table = np.full(shape, -1, INT32)
    for number, row in enumerate(rows):
        table[tuple(each[key] for each, key in zip(alphabets, row, strict=True))] = number
    pairs = zip(wanted, alphabets, strict=True)
    position = [_number_for(character, each, len(each)) for character, each in pairs]
    return _read(table, position) if wanted[1:] else _shifted(position[0], len(rows))


def _shifted(number: Index, count: int) -> Index:
    """The number of a character that is missing follows the others."""
    return index_of(select(index_val(number).equals(count), -1, index_val(number)).value)


def are_strings(items: list[Any]) -> bool:
    return {*map(type, items)} in ({str}, {bytes})


def string_at(items: list[Any], position: Index) -> Text:
    """One of several strings of one type, at a position that is known to be in range."""
    if all(map(_is_character, items)):
        codes = constant_array(np.array(list(map(_code, items)), INT32))
        return Character(parts(codes.read([position]))[0], "" in items)
    lengths = np.array(list(map(len, items)))
    start, length = (_read(each, [position]) for each in (lengths.cumsum() - lengths, lengths))
    return Text(type(items[0]), narrowed(codes_of(items[0][:0].join(items)), 0, start, length))
