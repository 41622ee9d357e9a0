"""Shapes and memory orders as users ask for them, and what can be proved of an array's layout."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ngjit.errors import UnsupportedError
from ngjit.frontend.recording.constants import NeedsConstant, constant_index
from ngjit.frontend.recording.graph import check, current_graph
from ngjit.frontend.values.array import TracedArray
from ngjit.frontend.values.scalar import as_index
from ngjit.frontend.values.shapes import kept_order, require_exact_layout, typical
from ngjit.frontend.values.storage import new_array
from ngjit.ir.index import at_most, greatest, index_of, index_val, least, lower_bound, upper_bound
from ngjit.ir.linear import Index, is_size, values_in
from ngjit.ir.scalar import select
from ngjit.ir.types import DType
from ngjit.ir.view import MAX_RESERVED_ITEMS
from ngjit.rules.common.small_constants import if_known

Axes = Sequence[int]


def refuse(function: str, **keywords: Any) -> None:
    """Refuse, by name, each keyword that is not None."""
    for name, value in keywords.items():
        if value is not None:
            raise UnsupportedError(
                f"{function} with {name}={value!r} is not supported.",
                "Leave that argument out, or make the call outside the function.",
            )


def specialise_arguments(index: Index, purpose: str) -> None:
    """Trace again with `index` known, if it depends on nothing but scalar arguments."""
    if not isinstance(index, int):
        request = NeedsConstant(values_in(index), purpose)
        if request.sources and not (request.control_flow or request.reads_data):
            raise request


def as_sequence(value: Any) -> list[Any]:
    """The items of a shape or a list of axes, for which one number can stand."""
    is_number = not value.ndim if hasattr(value, "ndim") else not np.iterable(value)
    return [value] if is_number else list(if_known(value))


def settled_extent(extent: Index) -> Index:
    """A constant, unless it comes from data or a loop, or is the length of a slice.

    A slice has a known largest length, so `cache[:position]` need not compile at each position.
    """
    if upper_bound(extent) > MAX_RESERVED_ITEMS:
        specialise_arguments(extent, "This shape")
    return extent


def non_negative(extent: Index, message: str = "negative dimensions are not allowed") -> Index:
    if isinstance(extent, int) and extent < 0:
        raise ValueError(message)
    if lower_bound(extent) < 0:
        check(index_val(extent) >= 0, lambda: ValueError(message))
    return current_graph().sizes.settled(greatest(extent, 0))


def as_shape(shape: Any) -> list[Index]:
    return [non_negative(settled_extent(as_index(extent))) for extent in as_sequence(shape)]


def constant_shape(array: TracedArray) -> tuple[int, ...]:
    return tuple(constant_index(extent, "The shape of this array") for extent in array.extents)


def has_constant_layout(array: TracedArray) -> bool:
    return all(isinstance(each, int) for each in (*array.extents, *array.steps))


def dense_steps(shape: Sequence[Index], itemsize: Index) -> list[Index]:
    """The steps of a gapless array in C order."""
    steps = [itemsize]
    for extent in reversed(shape):
        steps.append(steps[-1] * (1 if extent == 0 else extent))
    return steps[-2::-1]


def is_contiguous(array: TracedArray, order: str = "C") -> bool:
    """Exact for a constant layout. Otherwise False only means that it cannot be proved."""
    array = array.transposed(plain_order(order, array.ndim))
    dense = dense_steps(array.extents, array.itemsize)
    return 0 in array.extents or all(
        upper_bound(extent) <= 1 or step == wanted
        for extent, step, wanted in zip(array.extents, array.steps, dense, strict=True)
    )


def has_contiguous_flag(array: TracedArray, order: str) -> bool:
    """`is_contiguous`, for a caller that acts on False: varying sizes are not the cause of it."""
    if is_contiguous(array, order):
        return True
    if not has_settled_layout(array):
        return False
    array = array.transposed(plain_order(order, array.ndim))
    axes = zip(array.extents, array.steps, dense_steps(array.extents, array.itemsize), strict=True)
    return all(n == 1 or current_graph().sizes.are_equal(step, dense) for n, step, dense in axes)


def has_settled_layout(array: TracedArray) -> bool:
    """Can guards decide what NumPy makes of its strides? If not, data has a part in them."""
    sizes = current_graph().sizes
    if (
        array.ndim == 1
        and not is_size(array.extents[0])
        and lower_bound(array.steps[0]) > array.itemsize
    ):
        return False  # as for any constant in the place of that stride
    varying = [each for each in array.extents if not isinstance(each, int)]
    are_known = all(sizes.formula(each) is not None for each in (*varying, *array.steps))
    if are_known and all(sizes.at_most(2, each) for each in varying):
        return True
    require_exact_layout(array)
    return False


def order_letter(order: Any, default: str) -> str:
    if order is not None and not isinstance(order, str):
        raise TypeError(f"order must be str, not {order.__class__.__name__}")
    letter = default if order is None else order.upper()
    if letter not in ("C", "F", "A", "K"):
        raise ValueError(f"order must be one of 'C', 'F', 'A', or 'K' (got {order!r})")
    return letter


def plain_order(order: Any, ndim: int) -> Axes:
    """The axes, outermost first, for order "C" or "F"."""
    letter = order_letter(order, "C")
    if letter not in "CF":
        raise ValueError("only 'C' or 'F' order is permitted")
    return range(ndim)[:: 1 if letter == "C" else -1]


def step_order(array: TracedArray) -> Axes:
    """The axes from the longest step to the shortest."""
    return sorted(range(array.ndim), key=lambda axis: -abs(typical(array.steps[axis])))


def order_like(array: TracedArray, order: Any) -> Axes:
    """The axes, outermost first, of `np.empty_like(array, order=order)`."""
    if order_letter(order, "K") == "K":
        return step_order(array)
    return plain_order("F" if means_fortran(array, order) else "C", array.ndim)


def means_fortran(array: TracedArray, order: Any) -> bool:
    """Is the order "F", or "A" for an array that is contiguous only in Fortran order?"""
    letter = order_letter(order, "C")
    if letter != "A" or array.ndim < 2:
        return letter == "F"
    if not has_constant_layout(array) and step_order(array) == list(range(array.ndim)):
        return False
    constant_shape(array)
    return has_contiguous_flag(array, "F") and not is_contiguous(array, "C")


def remainder(index: Index, divisor: Index) -> Index:
    """`index % divisor`, and 0 if the divisor is."""
    if isinstance(index, int) and isinstance(divisor, int):
        return index % max(divisor, 1)
    if at_most(0, index) and at_most(index, divisor - 1):
        return index
    length = greatest(divisor, 1)
    signed = index_val(index) % index_val(length)
    wrapped = select(signed < 0, signed + index_val(length), signed)
    return least(greatest(index_of(wrapped.value), 0), length - 1)


def has_constant_strides(shape: Sequence[Index], dtype: DType, order: Axes | None) -> bool:
    """Would a new array have them? Not if an inner axis has a length that data alone limits."""
    return all(isinstance(n, int) for n in shape) or new_array(shape, dtype, order).has_views


def is_viewable(array: TracedArray) -> bool:
    """Can array operations read it, or a copy of it? If not, NumPy has to."""
    order = kept_order([array], array.ndim)
    return array.has_views or has_constant_strides(array.extents, array.item_dtype, order)
