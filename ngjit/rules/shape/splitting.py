"""Cutting an array into a list of views."""

from __future__ import annotations

import itertools
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from ngjit.frontend.recording.registry import rule
from ngjit.frontend.values.array import TracedArray
from ngjit.frontend.values.operands import as_array
from ngjit.frontend.values.scalar import TracedScalar
from ngjit.frontend.values.shapes import require_equal
from ngjit.ir.index import greatest, least
from ngjit.rules.common.subscripts import narrowed, sliced
from ngjit.rules.shape.views import moveaxis


def _is_count(indices_or_sections: Any) -> bool:
    return isinstance(indices_or_sections, TracedScalar) or not np.iterable(indices_or_sections)


@rule(np.array_split)
def array_split(ary: Any, indices_or_sections: Any, axis: Any = 0) -> list[TracedArray]:
    array = as_array(ary)
    length = array.extents[axis]
    axis = normalize_axis_index(axis, array.ndim)
    if not _is_count(indices_or_sections):
        cuts = itertools.pairwise([None, *indices_or_sections, None])
        return [sliced(array, axis, slice(*cut)) for cut in cuts]
    count = int(indices_or_sections)
    if count <= 0:
        raise ValueError("number sections must be larger than 0.")
    each, longer = length // count, length - length // count * count
    starts = [each * at + least(at, longer) for at in range(count + 1)]
    return [
        narrowed(array, axis, start, least(greatest(stop - start, 0), length))
        for start, stop in itertools.pairwise(starts)
    ]


@rule(np.split)
def split(ary: Any, indices_or_sections: Any, axis: Any = 0) -> list[TracedArray]:
    def unequal(*extents: int) -> ValueError:
        return ValueError("array split does not result in an equal division")

    array = as_array(ary)
    if _is_count(indices_or_sections):
        length, count = array.extents[axis], int(indices_or_sections)
        require_equal(length // count * count, length, unequal)
    return array_split(array, indices_or_sections, axis)


def _split_rule(name: str, rank: int, axis: int) -> None:
    @rule(getattr(np, name))
    def split_along(ary: Any, indices_or_sections: Any) -> list[TracedArray]:
        array = as_array(ary)
        if array.ndim < rank:
            raise ValueError(f"{name} only works on arrays of {rank} or more dimensions")
        return split(array, indices_or_sections, min(axis, array.ndim - 1))


_split_rule("vsplit", rank=2, axis=0)
_split_rule("hsplit", rank=1, axis=1)
_split_rule("dsplit", rank=3, axis=2)


def unstack(x: Any, /, *, axis: Any = 0) -> tuple[Any, ...]:
    array = as_array(x)
    if not array.ndim:
        raise ValueError("Input array must be at least 1-d.")
    return tuple(moveaxis(array, axis, 0))


if hasattr(np, "unstack"):  # new in NumPy 2.1
    rule(np.unstack)(unstack)
