"""The words in which a record or a string is moved from one array to another."""

from __future__ import annotations

import functools
from collections.abc import Iterator

from ngjit.errors import UnsupportedError
from ngjit.ir.types import UINT8, DType, real_dtype

MAX_WORDS = 1024  # each is a load and a store in the code


def _used_bytes(dtype: DType) -> Iterator[int]:
    """The gaps in a view of some fields belong to the others."""
    if dtype.base.fields is None:
        yield from range(dtype.itemsize)
        return
    for start in range(0, dtype.itemsize, dtype.base.itemsize):
        for field, offset, *_ in dtype.base.fields.values():
            yield from (start + offset + byte for byte in _used_bytes(field))


@functools.cache
def words_of(dtype: DType) -> list[tuple[int, DType]]:
    """The offset and the dtype of each."""
    used, word = set(_used_bytes(dtype)), real_dtype(dtype)
    words = []
    for start in range(0, dtype.itemsize, word.itemsize):
        present = sorted(used.intersection(range(start, start + word.itemsize)))
        words += [(start, word)] if len(present) == word.itemsize else [(n, UINT8) for n in present]
    if len(words) > MAX_WORDS:
        raise UnsupportedError(
            f"Items of {dtype.itemsize} bytes are too large to be selected whole.",
            "Select from each field.",
        )
    return words
