"""Norms of vectors and matrices. Those that need singular values are left to LAPACK."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from ngjit.frontend.recording.registry import rule
from ngjit.frontend.values.array import TracedArray
from ngjit.frontend.values.operands import as_array
from ngjit.ir.types import FLOAT64, real_dtype
from ngjit.rules.common.promotion import converted
from ngjit.rules.common.reducing import give_reduced, reduced_axes
from ngjit.rules.host.calls import call_on_host
from ngjit.rules.reductions.statistics import squared_magnitude


def _inexact(x: Any) -> TracedArray:
    array = as_array(x)
    return array if np.issubdtype(array.dtype, np.inexact) else converted(array, FLOAT64)


def _vector_norm(array: Any, order: Any, axes: tuple[int, ...], keepdims: Any) -> Any:
    along = {"axis": axes, "keepdims": keepdims}
    if isinstance(order, str):
        raise ValueError(f"Invalid norm order '{order}' for vectors")
    if order is None or order == 2:
        return np.sqrt(squared_magnitude(array).sum(**along))
    if order == np.inf:
        return abs(array).max(**along, initial=0)
    if order == -np.inf:
        return abs(array).min(**along)
    dtype = real_dtype(array.item_dtype)
    if order == 0:
        return (array != 0).sum(**along, dtype=dtype)
    if order == 1:
        return abs(array).sum(**along)
    total = np.power(abs(array), order, dtype=dtype).sum(**along)
    return total ** np.reciprocal(order, dtype=dtype)


@rule(np.linalg.vector_norm)
def vector_norm(x: Any, /, *, axis: Any = None, keepdims: Any = False, ord: Any = 2) -> Any:
    array = _inexact(x)
    return _vector_norm(array, ord, reduced_axes(axis, array.ndim), keepdims)


@rule(np.linalg.matrix_norm)
def matrix_norm(x: Any, /, *, keepdims: Any = False, ord: Any = "fro") -> Any:
    return norm(x, ord, (-2, -1), keepdims)


@rule(np.linalg.norm)
def norm(x: Any, ord: Any = None, axis: Any = None, keepdims: Any = False) -> Any:
    array = _inexact(x)
    if axis is not None and not isinstance(axis, tuple):
        axis = operator.index(axis)
    axes = normalize_axis_tuple(range(array.ndim) if axis is None else axis, array.ndim)
    if len(axes) == 1 or (axis is None and ord is None):
        return _vector_norm(array, ord, axes, keepdims)
    if len(axes) != 2:
        raise ValueError("Improper number of dimensions to norm.")
    if ord in (None, "fro", "f"):
        return _vector_norm(array, 2, axes, keepdims)
    if ord in (2, -2, "nuc"):
        order = ord if isinstance(ord, str) else int(ord)
        return call_on_host(np.linalg.norm, array, order, axes, bool(keepdims))
    if ord not in (1, -1, np.inf, -np.inf):
        raise ValueError("Invalid norm order for matrices.")
    # The greatest or least sum of a column, for order 1 or -1; of a row, for an infinity.
    sums = _vector_norm(array, 1, (axes[0] if ord in (1, -1) else axes[1],), True)
    extreme = _vector_norm(sums, np.inf if ord > 0 else -np.inf, axes, False)
    return give_reduced(as_array(extreme), axes, keepdims, None)
