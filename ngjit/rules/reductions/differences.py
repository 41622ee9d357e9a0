"""Finite differences, and the trapezoidal rule."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from ngjit.frontend.recording.registry import rule
from ngjit.frontend.values.array import TracedArray
from ngjit.frontend.values.operands import as_array
from ngjit.frontend.values.shapes import require_equal, stretched
from ngjit.frontend.values.storage import new_array
from ngjit.ir.types import BOOL, FLOAT64, kind
from ngjit.rules.common.layout import step_order
from ngjit.rules.common.promotion import converted
from ngjit.rules.common.reducing import NO_VALUE, require_items
from ngjit.rules.shape.views import along


def _between(axis: int, start: int | None, stop: int | None) -> tuple[slice, ...]:
    return (*[slice(None)] * axis, slice(start, stop))


@rule(np.diff)
def diff(
    a: Any, n: Any = 1, axis: Any = -1, prepend: Any = NO_VALUE, append: Any = NO_VALUE
) -> Any:
    n = operator.index(n)
    if n == 0:
        return a
    if n < 0:
        raise ValueError(f"order must be non-negative but got {n}")
    array: Any = as_array(a)
    if not array.ndim:
        raise ValueError("diff requires input that is at least one dimensional")
    axis = normalize_axis_index(operator.index(axis), array.ndim)
    edge = [1 if each == axis else extent for each, extent in enumerate(array.extents)]
    pieces = [as_array(piece) for piece in (prepend, array, append) if piece is not NO_VALUE]
    if len(pieces) > 1:
        array = np.concatenate(
            [each if each.ndim else stretched(each, edge) for each in pieces], axis
        )
    difference = np.not_equal if array.dtype == BOOL else np.subtract
    for _ in range(n):
        array = difference(array[_between(axis, 1, None)], array[_between(axis, None, -1)])
    return array


@rule(np.ediff1d)
def ediff1d(ary: Any, to_end: Any = None, to_begin: Any = None) -> Any:
    flat = as_array(ary).ravel()
    given = (to_begin, flat[1:] - flat[:-1], to_end)
    pieces = [as_array(piece).ravel() for piece in given if piece is not None]
    return np.concatenate(pieces, dtype=flat.dtype) if len(pieces) > 1 else given[1]


@rule(np.trapezoid)
def trapezoid(y: Any, x: Any = None, dx: Any = 1.0, axis: Any = -1) -> Any:
    heights = as_array(y)
    index = range(heights.ndim)[axis]
    if x is not None:
        points = as_array(x)
        is_shared = points.ndim == 1
        dx = along(diff(points), index, heights.ndim) if is_shared else diff(x, axis=axis)
    sides = heights[_between(index, 1, None)] + heights[_between(index, None, -1)]
    return (dx * sides / 2.0).sum(axis)


@rule(np.gradient)
def gradient(f: Any, *spacings: Any, axis: Any = None, edge_order: Any = 1) -> Any:
    array, edge_order = as_array(f), operator.index(edge_order)
    axes = normalize_axis_tuple(range(array.ndim) if axis is None else axis, array.ndim)
    if not spacings or (len(spacings) == 1 and not as_array(spacings[0]).ndim):
        spacings = (spacings or (1.0,)) * len(axes)
    if len(spacings) != len(axes):
        raise TypeError("invalid number of arguments")
    if edge_order > 2:
        raise ValueError("'edge_order' greater than 2 not supported")
    array = converted(array, FLOAT64) if array.dtype.kind in "iu" else array
    slopes = [_derivative(array, *each, edge_order) for each in zip(axes, spacings, strict=True)]
    return slopes[0] if len(slopes) == 1 else tuple(slopes)


def _derivative(array: TracedArray, axis: int, spacing: Any, edge_order: int) -> TracedArray:
    length = array.extents[axis]
    message = "Shape of array too small to calculate a numerical gradient."
    require_items([length - edge_order], message)
    dtype = array.dtype if np.issubdtype(array.dtype, np.inexact) else FLOAT64
    result = new_array(array.extents, dtype, step_order(array))
    gaps = _gaps(as_array(spacing), array, axis) if np.ndim(spacing) else None
    if gaps is not None:
        spacing = gaps[_between(axis, 0, 1)]
        is_even = (gaps == spacing).all()

    def span(start: int | None, stop: int | None) -> Any:
        return array[_between(axis, start, stop)]

    def gap(start: int | None, stop: int | None) -> Any:
        return spacing if gaps is None else gaps[_between(axis, start, stop)]

    before, here, after = span(None, -2), span(1, -1), span(2, None)
    inner = (after - before) / (2.0 * spacing)
    if gaps is not None:
        uneven = _weighted(_central_weights(gap(None, -1), gap(1, None)), [before, here, after])
        inner = np.where(is_even, inner, uneven)
    result[_between(axis, 1, -1)] = inner
    if edge_order == 1:
        first = (span(1, 2) - span(0, 1)) / gap(0, 1)
        last = (span(-1, None) - span(-2, -1)) / gap(-1, None)
    else:
        weights = _end_weights(gap(0, 1), None if gaps is None else gap(1, 2))
        first = _weighted(weights, [span(0, 1), span(1, 2), span(2, 3)])
        weights = _end_weights(gap(-1, None), None if gaps is None else gap(-2, -1))
        last = _weighted(
            [-each for each in weights[::-1]], [span(-3, -2), span(-2, -1), span(-1, None)]
        )
    result[_between(axis, 0, 1)], result[_between(axis, -1, None)] = first, last
    return result


def _gaps(points: TracedArray, array: TracedArray, axis: int) -> Any:
    """The distances between the coordinates of one axis, lying along that axis."""

    def error(*lengths: int) -> ValueError:
        return ValueError("when 1d, distances must match the length of the corresponding dimension")

    if points.ndim != 1:
        raise ValueError("distances must be either scalars or 1d")
    require_equal(points.extents[0], array.extents[axis], error)
    points = converted(points, FLOAT64) if kind(points.dtype) in "iu" else points
    return along(diff(points), axis, array.ndim)


def _weighted(weights: Sequence[Any], values: Sequence[Any]) -> Any:
    return weights[0] * values[0] + weights[1] * values[1] + weights[2] * values[2]


def _central_weights(behind: Any, ahead: Any) -> list[Any]:
    """Of three points, for the slope of their parabola at the middle one."""
    both = behind + ahead
    return [-ahead / (behind * both), (ahead - behind) / (behind * ahead), behind / (ahead * both)]


def _end_weights(near: Any, far: Any | None) -> list[Any]:
    """Of three points, for the slope of their parabola at the first. `far` is None if even."""
    if far is None:
        return [-1.5 / near, 2.0 / near, -0.5 / near]
    both = near + far
    return [-(2.0 * near + far) / (near * both), both / (near * far), -near / (far * both)]
