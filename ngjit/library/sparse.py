"""Products of a sparse matrix and a dense vector or matrix, from the arrays that SciPy holds.

`dense` has the result's dtype, and the result has `rows` rows.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

Array = np.ndarray[Any, Any]

# Threads cannot share a result that entries are scattered into, so each block of entries gets a
# result of its own. Sizes alone decide whether there are blocks, so the bits never vary.
BLOCKS = 16
MIN_ENTRIES_PER_ROW = 4  # in each block, or clearing and adding up its result costs too much


def csr_product(data: Array, indices: Array, indptr: Array, dense: Array, rows: int) -> Array:
    result = np.empty((rows, *dense.shape[1:]), dense.dtype)
    for row in range(rows):
        if dense.ndim == 1:
            total = dense.dtype.type(0)
            for entry in _entries(indptr, row, len(data)):
                column = _unsigned(indices[entry])  # its check costs less than clamping it would
                total += data[entry] * dense[column]
            result[row] = total
        else:
            result[row] = 0
            for entry in _entries(indptr, row, len(data)):
                _add_multiple(result, row, data[entry], dense, _within(indices[entry], len(dense)))
    return result


def csc_product(data: Array, indices: Array, indptr: Array, dense: Array, rows: int) -> Array:
    def add_column(result: Array, column: int) -> None:
        for entry in _entries(indptr, column, len(data)):
            _add_multiple(result, indices[entry], data[entry], dense, column)

    return _scattered(add_column, len(dense), len(data), dense, rows)


def coo_product(data: Array, row: Array, col: Array, dense: Array, rows: int) -> Array:
    def add_entry(result: Array, entry: int) -> None:
        _add_multiple(result, row[entry], data[entry], dense, _within(col[entry], len(dense)))

    return _scattered(add_entry, len(data), len(data), dense, rows)


def _entries(indptr: Array, line: int, count: int) -> range:
    return range(_unsigned(indptr[line]), _within(indptr[line + 1], count + 1))


def _within(index: Any, length: int) -> int:
    """A valid matrix's index as it is. Any other stays in range, where SciPy's would stray."""
    return min(_unsigned(index), length - 1)


def _unsigned(index: Any) -> int:
    """A narrow index is loaded in this form at no cost."""
    return int(index) & (1 << min(8 * index.itemsize, 63)) - 1


def _add_multiple(result: Array, row: int, factor: Any, dense: Array, source: int) -> None:
    if dense.ndim == 1:
        result[row] += factor * dense[source]
    else:
        target, items = result[row], dense[source]
        for column in range(len(target)):
            target[column] += factor * items[column]


def _scattered(
    add: Callable[[Array, int], None], count: int, entries: int, dense: Array, rows: int
) -> Array:
    """The sum of what `add` adds for each of `count` parts of the matrix."""
    shape = (rows, *dense.shape[1:])
    if entries < BLOCKS * MIN_ENTRIES_PER_ROW * rows:
        result = np.zeros(shape, dense.dtype)
        for part in range(count):
            add(result, part)
        return result
    partial = np.zeros((BLOCKS, *shape), dense.dtype)
    for block in range(BLOCKS):
        for part in range(block * count // BLOCKS, (block + 1) * count // BLOCKS):
            add(partial[block], part)
    total: Array = partial.sum(axis=0, dtype=dense.dtype)
    return total
