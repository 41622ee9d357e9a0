"""Builders for the two linalg operations that ngjit uses."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

from mlir import ir

from ngjit.ir.operations import emit, new_block, producer, segments
from ngjit.ir.view import View

Region = Callable[[Sequence[ir.Value]], Sequence[ir.Value]]
"""From an item of each input, then of each output, to the new items of the outputs."""


def _add_region(op: ir.Operation, types: Sequence[ir.Type], region: Region) -> ir.Operation:
    block = new_block(op, types)
    with ir.InsertionPoint(block):
        emit("linalg.yield", region(list(block.arguments)))
    return op


def emit_map(inputs: Sequence[View], output: View, region: Region) -> ir.Operation:
    views = [*inputs, output]
    op = emit("linalg.map", [view.emit() for view in views], regions=1)
    return _add_region(op, [view.element for view in views], region)


def generic_attributes(
    rank: int, axes: Sequence[Sequence[int]], reduced: Collection[int]
) -> dict[str, ir.Attribute]:
    """Indexing maps, from the loop axes that each operand has, and iterator types."""
    maps = [ir.AffineMap.get(rank, 0, [ir.AffineDimExpr.get(at) for at in each]) for each in axes]
    kinds = ["reduction" if axis in reduced else "parallel" for axis in range(rank)]
    return {
        "indexing_maps": ir.ArrayAttr.get([ir.AffineMapAttr.get(each) for each in maps]),
        "iterator_types": ir.ArrayAttr.get([iterator_type(kind) for kind in kinds]),
    }


def iterator_type(kind: str) -> ir.Attribute:
    return ir.Attribute.parse(f"#linalg.iterator_type<{kind}>")


def emit_generic(
    inputs: Sequence[View],
    outputs: Sequence[View],
    reduced: Collection[int],
    region: Region,
    initials: Sequence[ir.Value] = (),
) -> ir.Operation:
    """Every view has the shape of the whole loop nest, with stride 0 where it does not move.

    The last outputs are the totals of reductions, one for each of `initials`.
    """
    views, rank = [*inputs, *outputs], len(outputs[0].shape)
    axes = [[axis for axis in range(rank) if view.strides[axis]] for view in views]
    # linalg takes each loop's extent from an operand, so some operand must have each axis.
    unseen = [axis for axis in range(rank) if not any(axis in each for each in axes)]
    axes[-1] = sorted(axes[-1] + unseen)
    parallel = [axis for axis in range(rank) if axis not in reduced]

    def operand(view: View, own: list[int], initial: ir.Value | None) -> ir.Value:
        if initial is None:
            return view.take(own).emit()
        totals = view.take(parallel).emit()
        filled = emit("ng.fill", [totals, initial], [totals.type]).result
        return filled if own == parallel else replace(view.take(own), base=filled).emit()

    values = list(map(operand, views, axes, [*[None] * (len(views) - len(initials)), *initials]))
    op = emit(
        "linalg.generic",
        values,
        regions=1,
        operandSegmentSizes=segments(values[: len(inputs)], values[len(inputs) :]),
        **generic_attributes(rank, axes, reduced),
    )
    return _add_region(op, [view.element for view in views], region)


def initial_value(output: ir.Value) -> ir.Value | None:
    """What a generic's output starts from, if it is the total of a reduction."""
    op = producer(output)
    if op is not None and op.name in ("memref.cast", "memref.reinterpret_cast"):
        return initial_value(op.operands[0])
    return op.operands[1] if op is not None and op.name == "ng.fill" else None
