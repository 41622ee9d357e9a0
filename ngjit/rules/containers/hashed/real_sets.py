"""The table of a real set. Its order depends on its history, and only the table conveys it."""

from __future__ import annotations

import ctypes
from typing import Any

import numpy as np

from ngjit.library.probing import MIN_SLOTS, REMOVED, is_live
from ngjit.rules.containers.results import words_at

# The words of a `PySetObject`, after its header. Each slot of a table is a key and its hash.
_FILL, _USED, _MASK, _TABLE, _HASH, _FINGER, _SMALL_TABLE = range(7)
_WORD_BYTES = 8
_allocate = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.c_size_t)(("PyMem_Malloc", ctypes.pythonapi))
_free = ctypes.PYFUNCTYPE(None, ctypes.c_void_p)(("PyMem_Free", ctypes.pythonapi))


def _fields(real: set[Any] | frozenset[Any]) -> np.ndarray[Any, Any]:
    return words_at(id(real) + object.__basicsize__, _SMALL_TABLE + 1)


def _slots(address: int, size: int) -> np.ndarray[Any, Any]:
    return words_at(int(address), 2 * int(size)).reshape(-1, 2)


def layout_of(real: set[Any] | frozenset[Any]) -> np.ndarray[Any, Any]:
    """The size of its table, where `pop` looks first, the keys' slots, and the removed keys'."""
    fields = _fields(real)
    keys, hashes = _slots(fields[_TABLE], fields[_MASK] + 1).T
    is_removed = hashes == REMOVED
    slots = (np.flatnonzero(each) for each in ((keys != 0) & ~is_removed, is_removed))
    return np.concatenate([[len(keys), fields[_FINGER]], *slots])


def _removed_key() -> int:
    """The address that marks a slot whose key was removed."""
    sample = {0}
    sample.remove(0)
    return int(_fields(sample)[_SMALL_TABLE])


def lay_out(real: set[Any], keys: list[Any], hashes: np.ndarray[Any, Any], finger: int) -> None:
    """Give the set a slot for each of `hashes`, and the keys in those that are live."""
    real.clear()
    real.update(keys)
    table = np.zeros((len(hashes), 2), np.int64)
    assert len(real) == len(keys), "the set owns a reference to each"
    table[hashes == REMOVED] = _removed_key(), REMOVED
    table[is_live(hashes)] = np.array([list(map(id, keys)), list(map(hash, keys))], np.int64).T  # type: ignore[arg-type]
    fields = _fields(real)
    small, old = fields.ctypes.data + _SMALL_TABLE * _WORD_BYTES, int(fields[_TABLE])
    new = small if len(table) == MIN_SLOTS else _allocate(table.nbytes)
    if not new:
        raise MemoryError
    fill = np.count_nonzero(table[:, 0])
    _slots(new, len(table))[...] = table
    fields[[_FILL, _MASK, _TABLE, _FINGER]] = fill, len(table) - 1, new, finger
    if old != small:
        _free(old)
