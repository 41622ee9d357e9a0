"""`np.roll` and `np.tile`: an array's own items, moved round or repeated."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from ngjit.frontend.recording.registry import rule
from ngjit.frontend.values.array import TracedArray
from ngjit.frontend.values.operands import as_array
from ngjit.frontend.values.primitives import copy_of
from ngjit.frontend.values.scalar import as_index
from ngjit.ir.index import at_most
from ngjit.ir.linear import Index
from ngjit.rules.common.layout import as_sequence, as_shape, remainder, step_order
from ngjit.rules.common.subscripts import narrowed, with_axis
from ngjit.rules.shape.joining import join
from ngjit.rules.shape.reshaping import flat_items, reshape, reshaped_copy
from ngjit.rules.shape.views import with_rank


@rule(np.roll)
def roll(a: Any, shift: Any, axis: Any = None) -> TracedArray:
    array = as_array(a)
    if axis is None:
        rolled: TracedArray = reshape(roll(flat_items(array), shift, 0), array.shape)
        return rolled
    axes = normalize_axis_tuple(as_sequence(axis), array.ndim, allow_duplicate=True)
    shifts = [as_index(each) for each in as_sequence(shift)]
    totals: dict[int, Index] = {}
    for at in range(np.broadcast_shapes(len(axes), len(shifts))[0]):
        each = axes[at % len(axes)]
        totals[each] = totals.get(each, 0) + remainder(
            shifts[at % len(shifts)], array.extents[each]
        )
    order = step_order(array)
    for each, total in totals.items():
        length = array.extents[each]
        moved = total if at_most(total, length) else remainder(total, length)
        pieces = [
            narrowed(array, each, length - moved, moved),
            narrowed(array, each, 0, length - moved),
        ]
        array = join(pieces, each, array.extents, array.dtype, order)
    return array if totals else copy_of(array, order=order)


@rule(np.tile)
def tile(A: Any, reps: Any) -> TracedArray:
    counts = as_shape(reps)
    array = with_rank(A, len(counts))
    if all(count == 1 for count in counts):
        return copy_of(array, order=step_order(array))
    counts = [1] * (array.ndim - len(counts)) + counts
    shape = list(map(operator.mul, counts, array.extents))
    for axis, count in enumerate(counts):
        array = with_axis(array, 2 * axis, count)
    return reshaped_copy(array, shape)
