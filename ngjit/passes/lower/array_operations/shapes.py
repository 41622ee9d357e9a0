"""Whether the operands of an array operation fit each other, which IRDL cannot express."""

from __future__ import annotations

from collections.abc import Sequence

from mlir import ir

from ngjit.ir.dialect import dilated, free_axes, window_count
from ngjit.ir.linear import Index
from ngjit.ir.operations import integer_attribute, integers_attribute
from ngjit.ir.types import integer_type
from ngjit.ir.view import View

Shape = Sequence[Index]


def _agree(left: Shape, right: Shape) -> bool:
    """Run-time extents were checked by the tracer, so only constants can disagree."""
    return len(left) == len(right) and all(
        a == b or not (isinstance(a, int) and isinstance(b, int))
        for a, b in zip(left, right, strict=True)
    )


def _one_type(*views: View) -> bool:
    return all(view.element == views[0].element for view in views)


def dot_fits(op: ir.Operation, views: list[View]) -> bool:
    lhs, rhs, out = views
    batch = range(integer_attribute(op, "batch"))
    left, right = (integers_attribute(op, f"{side}_axes") for side in ("lhs", "rhs"))
    free = (
        lhs.take(free_axes(op, "lhs", len(lhs.shape))).shape
        + rhs.take(free_axes(op, "rhs", len(rhs.shape))).shape
    )
    return (
        _one_type(*views)
        and _agree(lhs.take([*batch, *left]).shape, rhs.take([*batch, *right]).shape)
        and _agree(out.shape, lhs.take(batch).shape + free)
    )


def arg_extreme_fits(op: ir.Operation, views: list[View]) -> bool:
    source, out = views
    return out.element == integer_type(64) and _agree(source.shape[: len(out.shape)], out.shape)


def relu_fits(op: ir.Operation, views: list[View]) -> bool:
    return _one_type(*views) and _agree(views[0].shape, views[1].shape)


def concatenate_fits(op: ir.Operation, views: list[View]) -> bool:
    (out, *pieces), axis = views, integer_attribute(op, "axis")
    total = sum(piece.shape[axis] for piece in pieces)
    grown = (piece.narrow(axis, 0, total).shape for piece in pieces)
    return _one_type(*views) and all(_agree(shape, out.shape) for shape in grown)


def gather_fits(op: ir.Operation, views: list[View]) -> bool:
    (source, out, *indices), axis = views, integer_attribute(op, "axis")
    before, after = source.shape[:axis], source.shape[axis + len(indices) :]
    return _one_type(source, out) and all(
        each.element == integer_type(64) and _agree(out.shape, before + each.shape + after)
        for each in indices
    )


def _window_counts(op: ir.Operation, shape: Shape, window: Sequence[int], taps: str) -> list[Index]:
    padding, strides = integers_attribute(op, "padding"), integers_attribute(op, "strides")
    padded = [extent + sum(padding[2 * at : 2 * at + 2]) for at, extent in enumerate(shape)]
    return list(map(window_count, padded, window, strides, integers_attribute(op, taps)))


def conv_fits(op: ir.Operation, views: list[View]) -> bool:
    source, weights, out = views
    window = [extent for extent in weights.shape[2:] if isinstance(extent, int)]
    counts = _window_counts(op, source.shape[2:], window, "dilation")
    return (
        _one_type(*views)
        and _agree([source.shape[1]], [weights.shape[1] * integer_attribute(op, "groups")])
        and _agree(out.shape, [source.shape[0], weights.shape[0], *counts])
    )


def map_fits(op: ir.Operation, views: list[View]) -> bool:
    arrays = views[: integer_attribute(op, "outputs") + integer_attribute(op, "inputs")]
    return all(_agree(array.shape, arrays[0].shape) for array in arrays)


def _folded_pairs(op: ir.Operation, views: list[View]) -> list[tuple[View, View]]:
    count = integer_attribute(op, "outputs")
    return list(zip(views[:count], views[count : 2 * count], strict=True))


def reduce_fits(op: ir.Operation, views: list[View]) -> bool:
    return all(
        _one_type(out, source) and _agree(out.shape, source.shape[: len(out.shape)])
        for out, source in _folded_pairs(op, views)
    )


def reduce_window_fits(op: ir.Operation, views: list[View]) -> bool:
    def counts(source: View) -> list[Index]:
        spread = list(map(dilated, source.shape, integers_attribute(op, "base_dilation")))
        return _window_counts(op, spread, integers_attribute(op, "window"), "window_dilation")

    return all(
        _one_type(out, source) and _agree(out.shape, counts(source))
        for out, source in _folded_pairs(op, views)
    )
