"""Reading a subscript: the view that its basic part selects, and the index arrays that remain."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ngjit.frontend.recording.graph import check, checked_position, current_graph
from ngjit.frontend.recording.registry import apply_rule
from ngjit.frontend.values.array import TracedArray
from ngjit.frontend.values.operands import as_array, contains_traced
from ngjit.frontend.values.scalar import TracedScalar, as_index
from ngjit.frontend.values.shapes import require_equal
from ngjit.frontend.values.traced import Traced
from ngjit.ir.casts import parts
from ngjit.ir.index import (
    INT64_MAX,
    ceil_div,
    greatest,
    index_of,
    index_val,
    is_negative,
    least,
    lower_bound,
    upper_bound,
)
from ngjit.ir.linear import Index, dot
from ngjit.ir.types import UINT64
from ngjit.rules.common.layout import specialise_arguments

IndexArray = TracedArray | np.ndarray[Any, Any]
_NOT_AN_INDEX = (
    "only integers, slices (`:`), ellipsis (`...`), numpy.newaxis (`None`) "
    "and integer or boolean arrays are valid indices"
)


class Pick(NamedTuple):
    """An integer array for one axis of a view, or a mask for as many as it has."""

    indices: IndexArray
    axis: int
    user_axis: int
    """The axis that an error names: one of the array as it was before the basic indices."""

    @property
    def is_mask(self) -> bool:
        return self.indices.dtype.kind == "b"

    @property
    def axes(self) -> range:
        return range(self.axis, self.axis + (self.indices.ndim if self.is_mask else 1))


class Selection(NamedTuple):
    view: TracedArray
    picks: list[Pick]
    place: int
    """How many of the view's other axes precede those of the picks in the result."""
    copies: bool
    """Is this advanced indexing? It is with a 0-d integer array too, which leaves no pick."""


def is_integer(entry: Any) -> bool:
    if isinstance(entry, Traced | np.ndarray | np.generic):
        return not entry.ndim and entry.dtype.kind in "iu"
    return hasattr(entry, "__index__") and not isinstance(entry, bool)


def out_of_bounds(index: int, extent: int, axis: int) -> IndexError:
    return IndexError(f"index {index} is out of bounds for axis {axis} with size {extent}")


def position_on(array: TracedArray, axis: int, entry: Any) -> Index:
    if isinstance(entry, TracedScalar) and entry.dtype == UINT64:
        message = "Python int too large to convert to C long"
        check(parts(entry.number)[0] <= INT64_MAX, lambda: OverflowError(message))
    return checked_position(
        as_index(entry), array.extents[axis], lambda *found: out_of_bounds(found[0], found[1], axis)
    )


def item_position(array: TracedArray, key: Any) -> list[Index] | None:
    """The checked position that `key` names, if it has an integer for each axis."""
    entries = key if isinstance(key, tuple) else (key,)
    if len(entries) != array.ndim or not all(map(is_integer, entries)):
        return None
    return [position_on(array, axis, entry) for axis, entry in enumerate(entries)]


def narrowed(
    array: TracedArray, axis: int, start: Index, extent: Index, step: Index = 1
) -> TracedArray:
    """The view of `extent` items along an axis, which are known to be in range."""
    extents, steps = list(array.extents), list(array.steps)
    extents[axis], steps[axis] = extent, steps[axis] * step if upper_bound(extent) > 1 else 0
    offset = array.offset + (0 if extent == 0 else start * array.steps[axis])
    return array.restrided(extents=extents, steps=steps, offset=offset)


def without_axis(array: TracedArray, axis: int, position: Index = 0) -> TracedArray:
    """The view at a position of an axis that is known to be in range."""
    others = [each for each in range(array.ndim) if each != axis]
    return narrowed(array, axis, position, 1).transposed(others)


def subarray(array: TracedArray, position: Sequence[Index]) -> TracedArray:
    """The view at a position of the leading axes that is known to be in range."""
    rest = array.transposed(range(len(position), array.ndim))
    return rest.restrided(offset=array.offset + dot(position, array.steps[: len(position)]))


def with_axis(array: TracedArray, axis: int, extent: Index = 1) -> TracedArray:
    """The view with a new axis, along which items repeat."""
    return array.restrided(
        extents=[*array.extents[:axis], extent, *array.extents[axis:]],
        steps=[*array.steps[:axis], 0, *array.steps[axis:]],
    )


def sliced(array: TracedArray, axis: int, entry: slice) -> TracedArray:
    return narrowed(array, axis, *slice_range(entry, array.extents[axis]))


def slice_range(entry: slice, length: Index) -> tuple[Index, Index, Index]:
    """The start, the number of items and the step, clamped to `length` as Python does."""
    step = _slice_step(entry.step)
    backward = is_negative(step)
    low, high, settled = -backward, length - backward, current_graph().sizes.settled

    def clamp(bound: Index | None, forward_default: Index, backward_default: Index) -> Index:
        if bound is None:
            return forward_default + (backward_default - forward_default) * backward
        return settled(least(greatest(bound + length * is_negative(bound), low), high))

    first, last = (None if each is None else _bound(each) for each in (entry.start, entry.stop))
    start, stop = clamp(first, 0, length - 1), clamp(last, length, -1)
    sign = 1 - 2 * backward
    span = settled(greatest((stop - start) * sign, 0))
    if first is not None and last is not None and isinstance(asked := (last - first) * sign, int):
        # `x[i:i + 3]` has at most three items wherever it lies, which bounds its temporaries.
        span = settled(least(span, asked)) if asked >= 0 else span
    if isinstance(step, int):
        return start, ceil_div(span, abs(step)), step
    # A longer step than the span picks the same one item, and this one cannot overflow.
    distance = greatest(least(greatest(step, -INT64_MAX) * sign, span), 1)
    count = index_of((index_val(span + distance - 1) / index_val(distance)).value)
    return start, least(greatest(count, 0), span), step


def _bound(value: Any) -> Index:
    if not (is_integer(value) or isinstance(value, bool)):
        raise TypeError("slice indices must be integers or None or have an __index__ method")
    return as_index(value)


def _slice_step(value: Any) -> Index:
    step = 1 if value is None else _bound(value)
    specialise_arguments(step, "The step of this slice")
    error = ValueError("slice step cannot be zero")
    if step == 0:
        raise error
    if lower_bound(step) <= 0 <= upper_bound(step):
        check(index_val(step).differs(0), lambda: ValueError(*error.args))
    return step


def index_array(entry: Any) -> IndexArray:
    """An array of integers or a mask. Constants stay NumPy's, to be checked at trace time."""
    if isinstance(entry, range) and type(entry) is not range:  # its bounds are run-time values
        entry = apply_rule(np.array, entry)
    indices: IndexArray = as_array(entry) if contains_traced(entry) else np.asarray(entry)
    if isinstance(indices, np.ndarray) and not isinstance(entry, np.ndarray) and not indices.size:
        return indices.astype(np.intp)
    if indices.dtype.kind not in "biu":
        raise IndexError(_NOT_AN_INDEX)
    return indices


def _classified(entry: Any) -> Any:
    is_basic = entry is None or entry is ... or isinstance(entry, slice) or is_integer(entry)
    return entry if is_basic else index_array(entry)


def _axes_used(entry: Any) -> int:
    if entry is None or entry is ...:
        return 0
    is_mask = isinstance(entry, np.ndarray) and entry.dtype.kind == "b"
    return operator.index(entry.ndim) if is_mask else 1


def select(array: TracedArray, key: Any) -> Selection:
    """Apply the integers, slices, `None` and `...` of `array[key]`."""
    entries = [_classified(entry) for entry in (key if isinstance(key, tuple) else (key,))]
    if sum(entry is ... for entry in entries) > 1:
        raise IndexError("an index can only have a single ellipsis ('...')")
    used = sum(map(_axes_used, entries))
    if used > array.ndim:
        raise IndexError(
            f"too many indices for array: array is {array.ndim}-dimensional, "
            f"but {used} were indexed"
        )
    view, axis, user_axis = array.restrided(), 0, 0
    picks: list[Pick] = []
    advanced: dict[int, int] = {}  # from the place in the key to the axis of the view
    for at, entry in enumerate(entries):
        if entry is ...:
            axis, user_axis = axis + array.ndim - used, user_axis + array.ndim - used
        elif entry is None:
            view, axis = with_axis(view, axis), axis + 1
        elif isinstance(entry, slice):
            view, axis = sliced(view, axis, entry), axis + 1
        elif is_integer(entry):
            advanced[at] = axis
            view = without_axis(view, axis, position_on(array, user_axis, entry))
        else:
            advanced[at] = axis
            # A lone True or False is a mask over a new axis.
            view = view if entry.ndim else with_axis(view, axis)
            picks.append(_pick(view, entry if entry.ndim else entry[None], axis, user_axis))
            axis += len(picks[-1].axes)
        user_axis += _axes_used(entry)
    are_adjacent = advanced and max(advanced) - min(advanced) < len(advanced)
    place = advanced[min(advanced)] if are_adjacent else 0
    return Selection(view, picks, place, any(isinstance(entry, np.ndarray) for entry in entries))


def _pick(view: TracedArray, indices: IndexArray, axis: int, user_axis: int) -> Pick:
    pick = Pick(indices, axis, user_axis)
    if not pick.is_mask:
        return pick
    mask = as_array(indices)
    for at, extent in enumerate(mask.extents):

        def error(size: int, mask_size: int, named: int = user_axis + at) -> IndexError:
            return IndexError(
                f"boolean index did not match indexed array along axis {named}; size of axis is "
                f"{size} but size of corresponding boolean axis is {mask_size}"
            )

        require_equal(view.extents[axis + at], extent, error)
    return Pick(mask, axis, user_axis)
