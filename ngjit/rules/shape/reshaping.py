"""Changing an array's shape: a view whenever NumPy's result is one, and otherwise a copy."""

from __future__ import annotations

import inspect
from collections.abc import Sequence
from typing import Any

import numpy as np
from mlir import ir

from ngjit.errors import UnsupportedError
from ngjit.frontend.outside.inputs import current_inputs
from ngjit.frontend.recording.constants import NeedsConstant, constant_index, require_exact_sizes
from ngjit.frontend.recording.graph import check, current_graph
from ngjit.frontend.recording.registry import SET_SHAPE, rule
from ngjit.frontend.values.array import Buffer, TracedArray, TracedRecord
from ngjit.frontend.values.operands import as_array
from ngjit.frontend.values.primitives import assign
from ngjit.frontend.values.scalar import TracedScalar, as_index
from ngjit.frontend.values.shapes import require_equal
from ngjit.frontend.values.storage import new_array
from ngjit.ir.index import greatest, index_val, lower_bound, upper_bound
from ngjit.ir.linear import Index, is_size, product, values_in
from ngjit.ir.strides import divided
from ngjit.ir.types import DType
from ngjit.rules.common.layout import (
    as_sequence,
    constant_shape,
    dense_steps,
    has_contiguous_flag,
    has_settled_layout,
    means_fortran,
    non_negative,
    order_letter,
    order_like,
    settled_extent,
)
from ngjit.rules.common.snapshots import Snapshot


class _StandIn(Buffer):
    """A copy, made where run-time extents decide whether NumPy makes a copy or a view."""

    def __init__(self, copy: Buffer, original: TracedArray) -> None:
        super().__init__(copy.value)
        self._snapshot = Snapshot([self, original.buffer], _may_share_memory)

    def typed(self, dtype: DType) -> ir.Value:
        self._snapshot.use()
        return super().typed(dtype)


def _may_share_memory() -> UnsupportedError:
    return UnsupportedError(
        "An array whose shape is known only at run time was reshaped or made contiguous, and "
        "then it or the result was written. Whether the two share memory depends on the shape.",
        "Call .copy() on the result.",
    )


def view_or_copy(copy: TracedArray, original: TracedArray) -> TracedArray:
    """A copy that was made because `original` could not be proved to have the layout for a view."""
    if has_settled_layout(original):
        return copy
    return copy.restrided(buffer=_StandIn(copy.buffer, original))


def _are_equal(left: Index, right: Index) -> bool:
    return bool(current_graph().sizes.are_equal(left, right))


def _runs(array: TracedArray) -> list[tuple[Index, Index]]:
    """The extent and the step of each group of axes that reads as one, outermost first."""
    runs: list[tuple[Index, Index]] = []
    for extent, step in zip(array.extents, array.steps, strict=True):
        if runs and extent != 1 and _are_equal(runs[-1][1], step * extent):
            runs[-1] = (runs[-1][0] * extent, step)
        elif extent != 1:
            runs.append((extent, step))
    return runs


def _reshaped_view(array: TracedArray, shape: Sequence[Index]) -> TracedArray | None:
    """A view is possible if the new axes split the runs, and none spans two."""
    if tuple(shape) == array.extents:
        return array.restrided()
    if upper_bound(product(array.extents)) <= 1 or 0 in shape:
        return array.restrided(extents=shape, steps=dense_steps(shape, array.itemsize))
    runs, steps = _runs(array), []
    covered: Index = 1
    for extent in reversed(shape):
        if len(runs) > 1 and _are_equal(covered, runs[-1][0]):
            runs.pop()
            covered = 1
        steps.append(runs[-1][1] * covered)
        covered = covered * extent
    return array.restrided(extents=shape, steps=steps[::-1]) if len(runs) == 1 else None


def reshaped_copy(array: TracedArray, shape: Sequence[Index]) -> TracedArray:
    flat = new_array([product(array.extents)], array.dtype)

    def shaped(extents: Sequence[Index]) -> TracedArray:
        return flat.restrided(extents=extents, steps=dense_steps(extents, array.itemsize))

    assign(shaped(array.extents), array)
    return shaped(shape)


def _quotient(size: Index, divisor: Index) -> Index:
    if not (is_size(divisor) and current_graph().sizes.at_most(1, divisor)):
        divisor = constant_index(divisor, "This shape")
    count, rest = divided(size, divisor)
    return count if rest == 0 else size // greatest(divisor, 1)


def _resolved_shape(array: TracedArray, requested: Any) -> list[Index]:
    """The requested shape, with -1 worked out and its size checked."""
    shape = [settled_extent(as_index(extent)) for extent in as_sequence(requested)]
    size = product(array.extents)
    for extent in shape if isinstance(size, int) else ():
        need = NeedsConstant(values_in(extent), "This shape")
        if not is_size(extent) and not need.reads_data:
            raise need  # constant strides are worth unrolling a loop for
    shown = tuple(shape)

    def mismatch(*sizes: int) -> ValueError:
        return ValueError(f"cannot reshape array of size {size} into shape {shown}")

    unknown = [at for at, extent in enumerate(shape) if isinstance(extent, int) and extent < 0]
    if len(unknown) > 1:
        raise ValueError("can only specify one unknown dimension")
    shape = [1 if at in unknown else non_negative(extent) for at, extent in enumerate(shape)]
    left = list(array.extents)
    divisor: Index = 1
    for extent in shape:
        if not isinstance(extent, int) and extent in left:
            left.remove(extent)
            if unknown and lower_bound(extent) < 1:
                check(index_val(extent) > 0, mismatch)
        else:
            divisor = divisor * extent
    if unknown:
        if divisor == 0:
            raise mismatch()
        shape[unknown[0]] = _quotient(product(left), divisor)
    require_equal(product(shape), size, mismatch)
    return shape


def scalar_like(model: Any, result: TracedArray) -> Any:
    """A method of a NumPy scalar gives a scalar where an array's would give a 0-d array."""
    is_scalar = isinstance(model, TracedScalar) and not model.is_python
    is_scalar |= isinstance(model, TracedRecord)
    return result.only_item() if is_scalar and not result.ndim else result


@rule(np.reshape)
def _reshape_function(*args: Any, **kwargs: Any) -> Any:
    """Older NumPy calls the shape `newshape`, and some versions take either name."""
    given = inspect.signature(np.reshape).bind(*args, **kwargs).arguments
    shapes = [given.pop(name) for name in ("shape", "newshape") if name in given]
    if len(shapes) != 1:
        raise TypeError("reshape() takes exactly one shape")
    return reshape(given.pop("a"), shapes[0], **given)


def reshape(a: Any, /, shape: Any, order: Any = "C", *, copy: bool | None = None) -> Any:
    array = as_array(a)
    if order_letter(order, "C") == "K":
        raise ValueError("order 'K' is not permitted for reshaping")
    extents = array.extents if shape is None else _resolved_shape(array, shape)
    direction = -1 if means_fortran(array, order) else 1
    array, extents = array.transposed(range(array.ndim)[::direction]), extents[::direction]
    result = None if copy else _reshaped_view(array, extents)
    if result is None:
        if copy is not None and not copy:
            constant_shape(array)
            raise ValueError("Unable to avoid creating a copy while reshaping.")
        for extent in () if copy else extents:  # exact code may know it, and then find a view
            if not is_size(extent):
                require_exact_sizes(values_in(extent))
        result = reshaped_copy(array, extents)
        result = result if copy else view_or_copy(result, array)
    return scalar_like(a, result.transposed(range(result.ndim)[::direction]))


@rule(method="reshape")
def _reshape_method(a: Any, *shape: Any, order: Any = "C", copy: bool | None = None) -> Any:
    if not shape:
        raise TypeError("reshape() takes exactly 1 argument (0 given)")
    return reshape(a, shape[0] if len(shape) == 1 else shape, order, copy=copy)


@rule(SET_SHAPE)
def set_shape(array: TracedArray, shape: Any) -> None:
    is_argument = any(each.traced is array for each in current_inputs().arrays)
    if is_argument or ir.InsertionPoint.current.block.owner.operation != current_graph().main:
        raise UnsupportedError(
            "Assigning to .shape is not supported for an argument, or in a loop or a branch.",
            "Make a new view instead, with reshape.",
        )
    view = _reshaped_view(array, _resolved_shape(array, shape))
    if view is None:
        constant_shape(array)
        raise AttributeError("Incompatible shape for in-place modification. Use `.reshape()`.")
    array.extents, array.steps = view.extents, view.steps


def _in_reading_order(a: Any, order: Any) -> TracedArray:
    array = as_array(a)
    return array.transposed(order_like(array, order or "C"))


@rule(np.ravel, method="ravel")
def ravel(a: Any, order: Any = "C") -> TracedArray:
    array = _in_reading_order(a, order)
    shape = [product(array.extents)]
    if has_contiguous_flag(array, "C"):
        return array.restrided(extents=shape, steps=[array.itemsize])
    return view_or_copy(reshaped_copy(array, shape), array)


@rule(method="flatten")
def flatten(a: Any, order: Any = "C") -> TracedArray:
    array = _in_reading_order(a, order)
    return reshaped_copy(array, [product(array.extents)])


def flat_items(a: Any) -> TracedArray:
    """The items in C order, only to be read: a view if there can be one."""
    array = as_array(a)
    view = flat_view(array)
    return flatten(array) if view is None else view


def flat_view(array: TracedArray) -> TracedArray | None:
    return _reshaped_view(array, [product(array.extents)])
