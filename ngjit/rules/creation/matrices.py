"""Diagonal and triangular matrices, computed from positions."""

from __future__ import annotations

from typing import Any

import numpy as np

from ngjit.frontend.recording.registry import rule
from ngjit.frontend.values.array import TracedArray
from ngjit.frontend.values.operands import as_array
from ngjit.frontend.values.primitives import assign, generate
from ngjit.frontend.values.scalar import as_index, as_python_int
from ngjit.frontend.values.shapes import require_equal
from ngjit.ir.index import greatest, index_val
from ngjit.ir.linear import Index
from ngjit.rules.common.layout import as_shape, constant_shape, plain_order, settled_extent
from ngjit.rules.creation.arrays import creation_rule, require_addressable, require_plain, zeros
from ngjit.rules.elementwise.selection import where
from ngjit.rules.indexing.flat import FlatIterator
from ngjit.rules.shape.reshaping import flat_items
from ngjit.rules.shape.views import diagonal, diagonal_view


@creation_rule(np.eye)
def eye(
    N: Any,
    M: Any = None,
    k: Any = 0,
    dtype: Any = float,
    order: Any = "C",
    *,
    device: Any = None,
    like: Any = None,
) -> TracedArray:
    require_plain(like, device)
    shape, offset = as_shape((N, N if M is None else M)), index_val(as_index(k))
    require_addressable(shape, dtype := np.dtype(dtype))
    return generate(
        lambda at: index_val(at[1] - at[0]).equals(offset), shape, dtype, plain_order(order, 2)
    )


@creation_rule(np.identity)
def identity(n: Any, dtype: Any = None, *, like: Any = None) -> TracedArray:
    return eye(n, dtype=dtype, like=like)


def _lower_triangle(shape: list[Index], k: Index, dtype: Any) -> TracedArray:
    offset = index_val(k)
    require_addressable(shape, dtype := np.dtype(dtype))
    return generate(lambda at: index_val(at[1] - at[0]) <= offset, shape, dtype)


@creation_rule(np.tri)
def tri(N: Any, M: Any = None, k: Any = 0, dtype: Any = float, *, like: Any = None) -> TracedArray:
    require_plain(like)
    shape = [greatest(settled_extent(as_index(n)), 0) for n in (N, N if M is None else M)]
    return _lower_triangle(shape, as_index(k), dtype)


def _on_or_below(array: TracedArray, k: Index) -> TracedArray:
    if not array.ndim:
        raise TypeError("a triangle needs an array of at least one dimension")
    return _lower_triangle(list(array.extents[-2:] * 2)[:2], k, bool)


@rule(np.tril)
def tril(m: Any, k: Any = 0) -> Any:
    array = as_array(m)
    return where(_on_or_below(array, as_index(k)), array, array.dtype.type(0))


@rule(np.triu)
def triu(m: Any, k: Any = 0) -> Any:
    array = as_array(m)
    return where(_on_or_below(array, as_index(k) - 1), array.dtype.type(0), array)


@rule(np.diag)
def diag(v: Any, k: Any = 0) -> TracedArray:
    array = as_array(v)
    if array.ndim == 2:
        return diagonal(array, k)
    if array.ndim != 1:
        raise ValueError("Input must be 1- or 2-d.")
    offset = as_index(k)
    side = as_python_int(array.extents[0] + settled_extent(greatest(offset, -offset)))
    result = zeros((side, side), array.dtype)
    assign(diagonal_view(result, offset, 0, 1).restrided(extents=array.extents), array)
    return result


@rule(np.diagflat)
def diagflat(v: Any, k: Any = 0) -> TracedArray:
    return diag(flat_items(v), k)


@rule(np.fill_diagonal)
def fill_diagonal(a: Any, val: Any, wrap: Any = False) -> None:
    array = as_array(a)
    if array.ndim < 2:
        raise ValueError("array must be at least 2-d")
    if array.ndim == 2 and wrap:
        FlatIterator(array)[:: array.shape[1] + 1] = val
        return
    for extent in array.extents[1:] if array.ndim > 2 else ():
        require_equal(extent, array.extents[0], _unequal_sides)
    while array.ndim > 1:
        array = diagonal_view(array, 0, 0, 1)
    FlatIterator(array)[:] = val


def _unequal_sides(*extents: int) -> ValueError:
    return ValueError("All dimensions of input must be of equal length")


def _register_indices_from(function: Any) -> None:
    @rule(function)
    def indices_from(arr: Any, *arguments: Any, **keywords: Any) -> tuple[TracedArray, ...]:
        """Only the shape matters, so NumPy can answer now."""
        model = np.broadcast_to(0, constant_shape(as_array(arr)))
        return tuple(as_array(each).copy() for each in function(model, *arguments, **keywords))


for _function in (np.diag_indices_from, np.tril_indices_from, np.triu_indices_from):
    _register_indices_from(_function)
