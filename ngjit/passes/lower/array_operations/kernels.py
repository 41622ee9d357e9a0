"""The kernels that each array operation becomes.

Most are one loop nest over strided views: a convolution is a dot product whose input is seen
through sliding windows.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from mlir import ir

from ngjit.ir.dialect import dilated, free_axes, unwrap
from ngjit.ir.linear import Index, is_size, product
from ngjit.ir.operations import find_symbol, integer_attribute, integers_attribute, source_lines
from ngjit.ir.types import integer_type
from ngjit.ir.view import View, read_view, temporary
from ngjit.passes.kernels.model import expr
from ngjit.passes.kernels.model.expr import Affine, Expr, binary, number
from ngjit.passes.kernels.model.fold import IDENTITIES, Fold
from ngjit.passes.kernels.model.kernel import Kernel, Store, access_of
from ngjit.passes.kernels.model.reader import BodyReader
from ngjit.passes.kernels.model.writer import write_kernel
from ngjit.passes.lower.array_operations.scalar_bodies import (
    arg_extreme_function,
    emit_as_loops,
    is_straight_line,
    simplest_combiner,
)


def _item(view: View) -> Expr:
    return expr.load(access_of(view))


def _store(target: View, value: Expr) -> Kernel:
    return Kernel(target.shape, (Store(access_of(target), value),))


def _spread(view: View, axes: Sequence[int], extents: Sequence[Index]) -> View:
    """`view` in a larger nest, in which its axes are `axes`."""
    strides: list[Index] = [0] * len(extents)
    for axis, stride in zip(axes, view.strides, strict=True):
        strides[axis] += stride
    return View(view.base, view.offset, tuple(extents), tuple(strides))


def _fold(
    combiner: str | ir.Operation,
    outs: Sequence[View],
    extents: Sequence[Index],
    initials: Sequence[Expr],
    items: Sequence[Expr],
    captures: Sequence[Expr] = (),
) -> Kernel:
    """A reduction over the trailing axes of `extents`, which the outs lack."""
    kept = range(len(outs[0].shape))
    accesses = tuple(access_of(_spread(out, kept, extents)) for out in outs)
    fold = Fold(combiner, accesses, tuple(initials), tuple(items), tuple(captures))
    return Kernel(tuple(extents), (), (fold,), frozenset(range(len(kept), len(extents))))


def _sum_of_products(op: ir.Operation, out: View, left: View, right: View) -> Kernel:
    type_, items = out.element, [_item(left), _item(right)]
    add, multiply = ("addf", "mulf") if isinstance(type_, ir.FloatType) else ("addi", "muli")
    if integer_attribute(op, "logical"):
        add, multiply = "ori", "andi"
        items = [binary("arith.minui", item, number(1, type_)) for item in items]
    term = binary(f"arith.{multiply}", *items)
    return _fold(f"arith.{add}", [out], left.shape, [number(0, type_)], [term])


def dot_kernels(op: ir.Operation, module: ir.Module) -> list[Kernel]:
    lhs, rhs, out = map(read_view, op.operands)
    batch = list(range(integer_attribute(op, "batch")))
    extents = out.shape + lhs.take(integers_attribute(op, "lhs_axes")).shape
    summed, free = range(len(out.shape), len(extents)), iter(range(len(batch), len(out.shape)))
    sides = []
    for name, view in (("lhs", lhs), ("rhs", rhs)):
        own = free_axes(op, name, len(view.shape))
        ordered = view.take([*batch, *own, *integers_attribute(op, f"{name}_axes")])
        sides.append(_spread(ordered, [*batch, *(next(free) for _ in own), *summed], extents))
    return [_sum_of_products(op, out, *sides)]


def _flat_position(shape: Sequence[Index], first: int) -> Expr:
    """The C-order position within the axes from `first` on."""
    rank = len(shape)
    steps = [product(shape[axis + 1 :]) if axis >= first else 0 for axis in range(rank)]
    total = expr.position(Affine(0, tuple(step if is_size(step) else 0 for step in steps)))
    for axis, step in enumerate(steps):
        if not is_size(step):
            factors = map(expr.position, (Affine.axis(axis, rank), Affine.fixed(step, rank)))
            total = binary("arith.addi", total, binary("arith.muli", *factors))
    return total


def arg_extreme_kernels(op: ir.Operation, module: ir.Module) -> list[Kernel]:
    source, out = map(read_view, op.operands)
    kept, type_ = len(out.shape), source.element
    extreme = op.name.removeprefix("ng.arg")
    suffix = "ui" if integer_attribute(op, "unsigned") else "si"
    name = f"arith.{extreme}{'imumf' if isinstance(type_, ir.FloatType) else suffix}"
    place = _flat_position(source.shape, kept)
    best = temporary(type_, out.shape)
    initials = [number(IDENTITIES[name](type_.width), type_), number(0, integer_type(64))]
    step_function = arg_extreme_function(module, name, type_)
    return [_fold(step_function, [best, out], source.shape, initials, [_item(source), place])]


def relu_kernels(op: ir.Operation, module: ir.Module) -> list[Kernel]:
    source, out = map(read_view, op.operands)
    name = "arith.maximumf" if isinstance(out.element, ir.FloatType) else "arith.maxsi"
    return [_store(out, binary(name, _item(source), number(0, out.element)))]


def concatenate_kernels(op: ir.Operation, module: ir.Module) -> list[Kernel]:
    (out, *pieces), axis = map(read_view, op.operands), integer_attribute(op, "axis")
    kernels: list[Kernel] = []
    start: Index = 0
    for piece in pieces:
        kernels.append(_store(out.narrow(axis, start, piece.shape[axis]), _item(piece)))
        start = start + piece.shape[axis]
    return kernels


def gather_kernels(op: ir.Operation, module: ir.Module) -> list[Kernel]:
    (source, out, *indices), axis = map(read_view, op.operands), integer_attribute(op, "axis")
    chosen = range(axis, axis + len(indices[0].shape))
    displacement = None
    for each, stride in zip(indices, source.strides[axis:], strict=False):
        index = _item(_spread(each, chosen, out.shape))
        term = binary("arith.muli", index, expr.invariant(stride, len(out.shape)))
        displacement = term if displacement is None else binary("arith.addi", displacement, term)
    rest = source.take([*range(axis), *range(axis + len(indices), len(source.shape))])
    others = [each for each in range(len(out.shape)) if each not in chosen]
    return [_store(out, expr.load(access_of(_spread(rest, others, out.shape)), displacement))]


def _padded(
    source: View, padding: Sequence[int], spacing: Sequence[int], filler: Expr
) -> tuple[View, list[Kernel]]:
    """The source with its last axes spread out and padded, and the kernels that make it so."""
    if not any(padding) and all(step == 1 for step in spacing):
        return source, []
    first = len(source.shape) - len(spacing)
    shape = list(source.shape)
    for at, step in enumerate(spacing):
        shape[first + at] = dilated(shape[first + at], step) + sum(padding[2 * at : 2 * at + 2])
    inside = padded = temporary(source.element, shape)
    for at, step in enumerate(spacing):
        inside = inside.narrow(first + at, padding[2 * at], source.shape[first + at], step)
    copy = [] if 0 in source.shape else [_store(inside, _item(source))]
    return padded, [_store(padded, filler), *copy]


def _windows(source: View, out: View, window: Sequence[Index], op: ir.Operation, taps: str) -> View:
    """The last axes of `source` replaced by the positions of `out`, then by those in a window."""
    first = len(source.shape) - len(window)
    steps = source.strides[first:]
    across = map(product, zip(steps, integers_attribute(op, "strides"), strict=True))
    within = map(product, zip(steps, integers_attribute(op, taps), strict=True))
    shape = (*source.shape[:first], *out.shape[first:], *window)
    return View(source.base, source.offset, shape, (*source.strides[:first], *across, *within))


def _split_channels(view: View, axis: int, groups: int) -> View:
    size, stride = view.shape[axis] // groups, view.strides[axis]
    return replace(
        view,
        shape=(*view.shape[:axis], groups, size, *view.shape[axis + 1 :]),
        strides=(*view.strides[:axis], stride * size, *view.strides[axis:]),
    )


def conv_kernels(op: ir.Operation, module: ir.Module) -> list[Kernel]:
    source, weights, out = map(read_view, op.operands)
    window, groups = weights.shape[2:], integer_attribute(op, "groups")
    padding = integers_attribute(op, "padding")
    source, kernels = _padded(source, padding, [1] * len(window), number(0, out.element))
    windows = _split_channels(_windows(source, out, window, op, "dilation"), 1, groups)
    out = _split_channels(out, 1, groups)
    # The loops: batch, group, output channel, output position, input channel, tap.
    extents, channel = out.shape + weights.shape[1:], len(out.shape)
    taps = range(channel + 1, len(extents))
    left = _spread(windows, [0, 1, channel, *range(3, channel), *taps], extents)
    right = _spread(_split_channels(weights, 0, groups), [1, 2, channel, *taps], extents)
    return [*kernels, _sum_of_products(op, out, left, right)]


def _user_operands(
    op: ir.Operation, arrays: int
) -> tuple[ir.Operation, list[View], list[ir.Value]]:
    """The user's function, the leading views, and the other operands."""
    operands = [unwrap(operand) for operand in op.operands]
    function = find_symbol(op, op.attributes["body"].value)
    return function, list(map(read_view, operands[:arrays])), operands[arrays:]


def map_kernels(op: ir.Operation, module: ir.Module) -> list[Kernel]:
    count = integer_attribute(op, "outputs")
    function, views, captures = _user_operands(op, count + integer_attribute(op, "inputs"))
    outs, inputs = views[:count], views[count:]
    if not is_straight_line(function):
        emit_as_loops(function, outs, inputs, outs[0].shape, [], captures)
        return []
    outer = BodyReader(len(outs[0].shape), {})
    results = expr.call(function, [*map(_item, inputs), *(outer[each] for each in captures)])
    return [Kernel(outs[0].shape, tuple(map(Store, map(access_of, outs), results)))]


def _user_fold(
    function: ir.Operation, outs: list[View], inputs: list[View], scalars: list[ir.Value]
) -> list[Kernel]:
    extents, count = inputs[0].shape, len(outs)
    if not is_straight_line(function):
        emit_as_loops(function, outs, inputs, extents, scalars[:count], scalars[count:])
        return []
    outer = BodyReader(len(extents), {})
    values = [outer[each] for each in scalars]
    combiner, items = simplest_combiner(function), list(map(_item, inputs))
    return [_fold(combiner, outs, extents, values[:count], items, values[count:])]


def reduce_kernels(op: ir.Operation, module: ir.Module) -> list[Kernel]:
    count = integer_attribute(op, "outputs")
    function, views, scalars = _user_operands(op, 2 * count)
    return _user_fold(function, views[:count], views[count:], scalars)


def reduce_window_kernels(op: ir.Operation, module: ir.Module) -> list[Kernel]:
    count = integer_attribute(op, "outputs")
    function, views, scalars = _user_operands(op, 2 * count)
    padding, spacing = (integers_attribute(op, name) for name in ("padding", "base_dilation"))
    window, inputs = integers_attribute(op, "window"), []
    for source, initial in zip(views[count:], scalars, strict=False):
        filler = BodyReader(len(source.shape), {})[initial]
        source, kernels = _padded(source, padding, spacing, filler)
        for kernel in kernels:
            write_kernel(replace(kernel, lines=tuple(source_lines(op.location))))
        inputs.append(_windows(source, views[0], window, op, "window_dilation"))
    return _user_fold(function, views[:count], inputs, scalars)
