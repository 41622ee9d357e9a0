"""`ufunc.reduce`, of which `sum`, `max`, `any` and the other reductions are cases."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ngjit.frontend.recording.graph import current_graph
from ngjit.frontend.values import bodies, primitives
from ngjit.frontend.values.array import TracedArray
from ngjit.frontend.values.operands import as_array
from ngjit.frontend.values.primitives import Value, copy_of, elementwise, positions
from ngjit.frontend.values.scalar import TracedScalar
from ngjit.frontend.values.shapes import broadcast_into, kept_order
from ngjit.frontend.values.storage import new_array
from ngjit.frontend.values.traced import Traced
from ngjit.ir.casts import Number, convert, number_constant, parts, select_number
from ngjit.ir.dates import NAT
from ngjit.ir.index import usual_bound
from ngjit.ir.linear import Index, product
from ngjit.ir.scalar import Val, maximum, minimum
from ngjit.ir.sizes import MAX_SUM_CHAIN
from ngjit.ir.types import BOOL, FLOAT32, DType, is_date, is_half, kind
from ngjit.rules.common.layout import is_viewable
from ngjit.rules.common.promotion import converted
from ngjit.rules.common.reducing import (
    NO_VALUE,
    fold_dtype,
    fold_number,
    give_reduced,
    on_numbers,
    other_axes,
    reduced_axes,
    require_items,
    selects_all,
    unit_model,
    with_axes_last,
)
from ngjit.rules.elementwise.ufuncs import require_cast
from ngjit.rules.host.calls import call_on_host
from ngjit.rules.shape.views import expand_dims

# The folds that the passes know how to vectorise: how each combines numbers, and booleans.
Combine = Callable[[Val, Val], Val]
_MACHINE_FOLDS: dict[np.ufunc, tuple[Combine, Combine]] = {
    np.add: (operator.add, operator.or_),
    np.multiply: (operator.mul, operator.and_),
    np.maximum: (maximum, operator.or_),
    np.minimum: (minimum, operator.and_),
    np.fmax: (maximum, operator.or_),
    np.fmin: (minimum, operator.and_),
    np.bitwise_and: (operator.and_, operator.and_),
    np.bitwise_or: (operator.or_, operator.or_),
    np.bitwise_xor: (operator.xor, operator.xor),
    np.logical_and: (operator.and_, operator.and_),
    np.logical_or: (operator.or_, operator.or_),
    np.logical_xor: (operator.xor, operator.xor),
}
MIN_GUARDED_SUMS = 1 << 16  # fewer would not repay the program that a longer sum then needs
_EXTREMES = (np.maximum, np.minimum, np.fmax, np.fmin)


def reduce(
    ufunc: np.ufunc,
    array: Any,
    axis: Any = 0,
    dtype: Any = None,
    out: Any = None,
    keepdims: Any = False,
    initial: Any = NO_VALUE,
    where: Any = True,
) -> Value:
    items = as_array(array)
    axes, name = reduced_axes(axis, items.ndim), ufunc.__name__
    ufunc.reduce(unit_model(items), axes, dtype)  # for NumPy's errors
    if not is_viewable(items):
        options = {"where": where} | ({} if initial is NO_VALUE else {"initial": initial})
        total = call_on_host(ufunc.reduce, items, axes, dtype, **options)
        return give_reduced(as_array(total), axes, keepdims, out)
    dtype = fold_dtype(ufunc, items, dtype, out)
    start = _start(ufunc, initial, dtype)
    mask = None if selects_all(where) else selection_mask(where, items)
    if start is None and mask is not None:
        raise ValueError(
            f"reduction operation {name!r} does not have an identity, "
            "so to use a where mask one has to specify 'initial'"
        )
    if start is None:
        message = f"zero-size array to reduction operation {name} which has no identity"
        require_items([items.extents[each] for each in axes], message)
    is_reorderable = ufunc.identity is not None or ufunc in _EXTREMES
    fold = _fold_in_any_order if is_reorderable else _fold_in_order
    return give_reduced(
        fold(ufunc, converted(items, dtype), axes, start, mask), axes, keepdims, out
    )


def selection_mask(where: Any, array: TracedArray) -> TracedArray:
    """A reduction's `where`, with the shape of the array."""
    mask = as_array(where)
    if isinstance(where, np.ndarray):
        require_cast(mask.dtype, BOOL, "safe")
    if mask.ndim > array.ndim:
        raise ValueError("input operand has more dimensions than allowed by the axis remapping")
    return broadcast_into(converted(mask, BOOL), array.extents)


def _start(ufunc: np.ufunc, initial: Any, dtype: DType) -> Number | None:
    """The value that the fold starts from, or None if that is its first item."""
    if initial is None or (initial is NO_VALUE and ufunc.identity is None):
        return None
    if initial is NO_VALUE:
        return number_constant(np.array(ufunc.identity).astype(dtype)[()], dtype)
    # NumPy converts `initial` as it does an item that is assigned.
    cell: Any = new_array((), dtype) if isinstance(initial, Traced) else np.empty((), dtype)
    cell[()] = initial
    return cell.read(()) if isinstance(initial, Traced) else number_constant(cell[()], dtype)


def _neutral(ufunc: np.ufunc, dtype: DType) -> Number:
    """The item that changes no total."""
    value: Any
    if ufunc in (np.fmax, np.fmin) and kind(dtype) in "fc":
        value = np.nan
    elif ufunc in (np.fmax, np.fmin) and is_date(dtype):
        value = NAT
    elif ufunc in _EXTREMES:
        lowest, highest = _limits(dtype)
        value = lowest if ufunc in (np.maximum, np.fmax) else highest
    elif ufunc is np.add:
        value = -np.zeros((), dtype) if kind(dtype) in "fc" else 0  # 0.0 would change -0.0
    else:
        value = np.array(ufunc.identity).astype(dtype)[()]
    return number_constant(value, dtype)


def _limits(dtype: DType) -> tuple[Any, Any]:
    if dtype.kind in "iu":
        return np.iinfo(dtype).min, np.iinfo(dtype).max
    if is_date(dtype):
        return NAT + 1, -NAT - 1
    infinity = complex(np.inf, np.inf) if dtype.kind == "c" else np.inf
    return (False, True) if dtype == BOOL else (-infinity, infinity)


def _fold_in_any_order(
    ufunc: np.ufunc,
    items: TracedArray,
    axes: Sequence[int],
    start: Number | None,
    mask: TracedArray | None,
) -> TracedArray:
    dtype = items.dtype
    if is_half(dtype):
        start = None if start is None else convert(start, FLOAT32)
        return copy_of(_fold_in_any_order(ufunc, copy_of(items, FLOAT32), axes, start, mask), dtype)
    if mask is not None:
        skipped = TracedScalar(_neutral(ufunc, dtype))
        items = as_array(elementwise(select_number, mask, items, skipped, dtype=dtype))
    if ufunc in (np.fmax, np.fmin) and dtype.kind == "f":
        extreme = _extreme_of_numbers(ufunc, items, axes)
        return extreme if start is None else as_array(ufunc(TracedScalar(start), extreme))
    if ufunc not in _MACHINE_FOLDS or is_date(dtype) or (dtype.kind == "c" and ufunc is not np.add):
        combine = on_numbers(ufunc)
        (total,) = bodies.fold(
            lambda left, right: [combine(*left, *right)], [items], [_neutral(ufunc, dtype)], axes
        )
        return total if start is None else as_array(ufunc(TracedScalar(start), total))
    if ufunc is np.add and dtype == FLOAT32:
        _keep_short(items, axes)
    start = _neutral(ufunc, dtype) if start is None else start
    return primitives.reduce(_MACHINE_FOLDS[ufunc][dtype == BOOL], items, axes, start)


def _keep_short(items: TracedArray, axes: Sequence[int]) -> None:
    """If many sums have always been short, a guard says so, and they need no float64 totals."""
    length = product(items.extents[axis] for axis in axes)
    count = product(items.extents[axis] for axis in other_axes(axes, items.ndim))
    if usual_bound(length) <= MAX_SUM_CHAIN and usual_bound(count) >= MIN_GUARDED_SUMS:
        current_graph().sizes.at_most(length, MAX_SUM_CHAIN)  # asking makes the guard


def _extreme_of_numbers(ufunc: np.ufunc, items: TracedArray, axes: Sequence[int]) -> TracedArray:
    """The greatest or least item that is not NaN, or NaN if there is none."""
    is_number: Any = np.equal(items, items)
    plain = np.maximum if ufunc is np.fmax else np.minimum
    extreme = _fold_in_any_order(plain, items, axes, None, as_array(is_number))
    return as_array(np.where(reduce(np.logical_or, is_number, tuple(axes)), extreme, np.nan))


def _fold_in_order(
    ufunc: np.ufunc,
    items: TracedArray,
    axes: Sequence[int],
    start: Number | None,
    mask: TracedArray | None,
) -> TracedArray:
    """Scalar loops along at most one axis, for a ufunc such as `subtract`, where order matters."""
    kept = items.transposed(other_axes(axes, items.ndim))
    result = new_array(kept.extents, items.dtype, kept_order([kept], kept.ndim))

    def as_rows(array: TracedArray) -> TracedArray:
        return with_axes_last(array, axes) if axes else expand_dims(array, [array.ndim])

    rows, row_mask = as_rows(items), None if mask is None else as_rows(mask)
    skipped = int(start is None)
    with positions(kept.extents) as row:

        def step(count: Index, total: Number) -> Number:
            at = [*row, count + skipped]
            updated = convert(on_numbers(ufunc)(total, rows.read(at)), items.dtype)
            if row_mask is None:
                return updated
            return select_number(parts(row_mask.read(at))[0], updated, total)

        first = rows.read([*row, 0]) if start is None else start
        result.write(row, fold_number(rows.extents[-1] - skipped, first, step))
    return result
