"""Building ng operations, and the checks of their shapes that IRDL cannot express."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from mlir import ir

from ngjit.ir.index import Index
from ngjit.ir.operations import emit, integer_attribute, integers_attribute, producer, walk
from ngjit.ir.types import integer_type
from ngjit.ir.view import View, read_view

Shape = Sequence[Index]


def wrap(operand: View | ir.Value) -> ir.Value:
    """An item of one of the dialect's variadic lists."""
    value = operand.emit() if isinstance(operand, View) else operand
    return emit("ng.operand", [value], [ir.Type.parse("!ng.any")]).result


def unwrap(operand: ir.Value) -> ir.Value:
    op = producer(operand)
    return op.operands[0] if op is not None and op.name == "ng.operand" else operand


def window_count(extent: Index, window: int, stride: int, dilation: int) -> Index:
    """How many windows fit in an axis, padding included."""
    count = (extent - (window - 1) * dilation - 1) // stride + 1
    return max(count, 0) if isinstance(count, int) else count


def dilated(extent: Index, dilation: int) -> Index:
    return extent if extent == 0 else (extent - 1) * dilation + 1


def verify_shapes(root: ir.Operation) -> None:
    """Raise ValueError if an ng operation's operands do not fit each other."""
    for op in walk(root, *_VERIFIERS):
        values = [unwrap(operand) for operand in op.operands]
        views = [read_view(value) for value in values if isinstance(value.type, ir.MemRefType)]
        if not _VERIFIERS[op.name](op, views):
            raise ValueError(f"the operands of {op.name} do not fit: {op}")


def _agree(left: Shape, right: Shape) -> bool:
    """Run-time extents were checked by the tracer, so only constants can disagree."""
    return len(left) == len(right) and all(
        a == b or not (isinstance(a, int) and isinstance(b, int))
        for a, b in zip(left, right, strict=True)
    )


def _one_type(*views: View) -> bool:
    return all(view.element == views[0].element for view in views)


def free_axes(op: ir.Operation, side: str, rank: int) -> list[int]:
    """The axes of one side of `ng.dot` that are neither batch axes nor summed."""
    summed = integers_attribute(op, f"{side}_axes")
    return [axis for axis in range(integer_attribute(op, "batch"), rank) if axis not in summed]


def _dot(op: ir.Operation, views: list[View]) -> bool:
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


def _arg_extreme(op: ir.Operation, views: list[View]) -> bool:
    source, out = views
    return out.element == integer_type(64) and _agree(source.shape[: len(out.shape)], out.shape)


def _relu(op: ir.Operation, views: list[View]) -> bool:
    return _one_type(*views) and _agree(views[0].shape, views[1].shape)


def _concatenate(op: ir.Operation, views: list[View]) -> bool:
    (out, *pieces), axis = views, integer_attribute(op, "axis")
    total = sum(piece.shape[axis] for piece in pieces)
    grown = (piece.narrow(axis, 0, total).shape for piece in pieces)
    return _one_type(*views) and all(_agree(shape, out.shape) for shape in grown)


def _gather(op: ir.Operation, views: list[View]) -> bool:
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


def _conv(op: ir.Operation, views: list[View]) -> bool:
    source, weights, out = views
    window = [extent for extent in weights.shape[2:] if isinstance(extent, int)]
    counts = _window_counts(op, source.shape[2:], window, "dilation")
    return (
        _one_type(*views)
        and _agree([source.shape[1]], [weights.shape[1] * integer_attribute(op, "groups")])
        and _agree(out.shape, [source.shape[0], weights.shape[0], *counts])
    )


def _map(op: ir.Operation, views: list[View]) -> bool:
    arrays = views[: integer_attribute(op, "outputs") + integer_attribute(op, "inputs")]
    return all(_agree(array.shape, arrays[0].shape) for array in arrays)


def _folded_pairs(op: ir.Operation, views: list[View]) -> list[tuple[View, View]]:
    count = integer_attribute(op, "outputs")
    return list(zip(views[:count], views[count : 2 * count], strict=True))


def _reduce(op: ir.Operation, views: list[View]) -> bool:
    return all(
        _one_type(out, source) and _agree(out.shape, source.shape[: len(out.shape)])
        for out, source in _folded_pairs(op, views)
    )


def _reduce_window(op: ir.Operation, views: list[View]) -> bool:
    def counts(source: View) -> list[Index]:
        spread = list(map(dilated, source.shape, integers_attribute(op, "base_dilation")))
        return _window_counts(op, spread, integers_attribute(op, "window"), "window_dilation")

    return all(
        _one_type(out, source) and _agree(out.shape, counts(source))
        for out, source in _folded_pairs(op, views)
    )


_VERIFIERS: dict[str, Callable[[ir.Operation, list[View]], bool]] = {
    "ng.dot": _dot,
    "ng.argmax": _arg_extreme,
    "ng.argmin": _arg_extreme,
    "ng.relu": _relu,
    "ng.concatenate": _concatenate,
    "ng.gather": _gather,
    "ng.conv": _conv,
    "ng.map": _map,
    "ng.reduce": _reduce,
    "ng.reduce_window": _reduce_window,
}
