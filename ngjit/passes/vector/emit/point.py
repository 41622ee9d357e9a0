"""A kernel's body at one place in its loop nest."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import field, replace
from typing import Any

from mlir import ir

from ngjit.immutable import immutable
from ngjit.ir.index import index_val
from ngjit.ir.linear import Index, atom
from ngjit.ir.operations import body, call, children, emit
from ngjit.ir.scalar import Val, splat
from ngjit.ir.stock.affine import affine_load, affine_store
from ngjit.ir.stock.vector import scaled_ramp
from ngjit.ir.strides import usual_distance
from ngjit.ir.types import lanes_of, with_lanes
from ngjit.passes.kernels.model.expr import (
    CALL,
    CONSTANT,
    LOAD,
    OUTER,
    POSITION,
    RESULT,
    Access,
    Affine,
    Expr,
)
from ngjit.passes.vector.emit.lanes import Lanes
from ngjit.passes.vector.schedule.registers import Block, power_of_two_below
from ngjit.passes.vector.schedule.vector_axis import MAX_SHUFFLED_STRIDE
from ngjit.target import Target


@immutable()
class Point:
    """What the enclosing loops have fixed, and the values that are already computed there.

    A value is a vector only if it varies along the vector axis, and exists once for each row of
    the register block only if it varies along the row axis.
    """

    block: Block
    target: Target
    streams: dict[ir.Value, Index]  # the addresses of the buffers whose stores go past the caches
    at: dict[int, Index] = field(default_factory=dict)
    lanes: Lanes | None = None
    rows: int = 1
    values: dict[tuple[Expr, int], Any] = field(default_factory=dict)

    def inside(self, axis: int, position: Index, width: int, active: Index) -> Point:
        """Within a loop that covers `active` points of the axis in a block `width` wide."""
        point = replace(self, at=self.at | {axis: position}, values=dict(self.values))
        if axis == self.block.vector_axis:
            return replace(point, lanes=Lanes(width, active, self.target))
        return replace(point, rows=width) if axis == self.block.row_axis else point

    def compute(self, nodes: Iterable[Expr]) -> None:
        """Emit those of the nodes, operands first, that no further loop will change."""
        for node in nodes:
            if node.axes <= self.at.keys():
                for row in range(self.rows if self.block.row_axis in node.axes else 1):
                    if (node, row) not in self.values:
                        self.values[node, row] = self._emit(node, row)

    def value(self, node: Expr, row: int) -> Any:
        return self.values[node, row if self.block.row_axis in node.axes else 0]

    def spread(self, value: ir.Value) -> ir.Value:
        return splat(value, self.lanes.width) if self.lanes else value

    def _emit(self, node: Expr, row: int) -> Any:
        operands = [self.value(each, row) for each in node.operands]
        if node.name == OUTER:
            return node.payload
        if node.name == CONSTANT:
            return emit("arith.constant", [], [node.type], value=node.payload).result
        if node.name == LOAD:
            return self._load(node, row, *operands)
        if node.name == POSITION:
            first, stride = index_val(self.address(node.payload, row)), self._stride(node.payload)
            if not stride or not self.lanes:
                return first.value
            return (Val(self.spread(first.value)) + scaled_ramp(self.lanes.width, stride)).value
        if node.name == CALL:
            return self.apply(node.payload, operands)
        if node.name == RESULT:
            return operands[0][node.payload]
        return lanewise(node.name, operands, node.type, **dict(node.payload))

    def apply(self, function: ir.Operation, arguments: Sequence[ir.Value]) -> list[ir.Value]:
        """A scalar function on vectors is its body, inlined."""
        if not any(lanes_of(each.type) for each in arguments):
            return list(call(function, arguments).results)
        *ops, end = children(body(function))
        values = dict(zip(body(function).arguments, arguments, strict=True))
        for op in ops:
            attributes = {
                name: op.attributes[name]
                for name in ("value", "predicate")
                if name in op.attributes
            }
            operands = [values[each] for each in op.operands]
            values[op.result] = lanewise(op.name, operands, op.result.type, **attributes)
        width = max(lanes_of(each.type) for each in arguments)
        return [splat(values[each], width) for each in end.operands]

    def address(self, at: Affine, row: int) -> Index:
        total = at.offset + (
            at.strides[self.block.row_axis] * row if row and self.block.row_axis is not None else 0
        )
        for axis in at.axes:
            total = total + self.at[axis] * at.strides[axis]
        return total

    def _stride(self, at: Affine) -> Index:
        return 0 if self.block.vector_axis is None else at.strides[self.block.vector_axis]

    def _load(self, node: Expr, row: int, displacement: ir.Value | None = None) -> ir.Value:
        base, at = node.payload
        position, stride, lanes = self.address(at, row), self._stride(at), self.lanes
        if displacement is None:
            if lanes and self._reads_across(at):
                rows = lanes.load_rows(base, position, stride, self.rows)
                self.values.update(((node, each), value) for each, value in enumerate(rows))
                return rows[0]
        elif lanes and lanes_of(displacement.type):
            offsets = Val(displacement) + scaled_ramp(lanes.width, stride)
            return lanes.gather(base, position, offsets.value)
        else:
            position = position + atom(displacement)
        if stride and lanes:
            return lanes.load(base, position, stride)
        return affine_load(base, position, node.type)

    def _reads_across(self, at: Affine) -> bool:
        """Do the rows of the block lie side by side in memory, and its lanes far apart?"""
        assert self.lanes
        row_axis, rows = self.block.row_axis, self.rows
        is_square = self.lanes.is_full and 1 < rows == power_of_two_below(rows) <= self.lanes.width
        is_far = usual_distance(self._stride(at)) > MAX_SHUFFLED_STRIDE
        return is_square and is_far and row_axis is not None and at.strides[row_axis] == 1

    def load(self, access: Access, row: int) -> ir.Value:
        position, stride = self.address(access.at, row), self._stride(access.at)
        if stride and self.lanes:
            return self.lanes.load(access.base, position, stride)
        return affine_load(access.base, position, access.base.type.element_type)

    def store(self, items: Iterable[tuple[Access, int, ir.Value]]) -> None:
        """Store (access, row, value)s. Those that fill each other's gaps go as whole vectors."""
        waiting = {
            (access.base, self._stride(access.at), self.address(access.at, row)): value
            for access, row, value in items
        }
        for base, stride, position in list(waiting):
            gaps = range(stride if isinstance(stride, int) and stride <= MAX_SHUFFLED_STRIDE else 0)
            group = [(base, stride, position + at) for at in gaps]
            if (
                self.lanes
                and self.lanes.is_full
                and len(group) > 1
                and all(each in waiting for each in group)
            ):
                values = [self.spread(waiting.pop(each)) for each in group]
                self.lanes.store_interleaved(values, base, position)
        for (base, stride, position), value in waiting.items():
            if stride == 1 and self.lanes and self.lanes.is_full and base in self.streams:
                self.lanes.stream(self.spread(value), base, position, self.streams[base])
            elif stride and self.lanes:
                self.lanes.store(self.spread(value), base, position, stride)
            else:
                affine_store(value, base, position)


def lanewise(
    name: str, operands: Sequence[ir.Value], type_: ir.Type, **attributes: Any
) -> ir.Value:
    """A scalar operation, on vectors if any operand is one."""
    width = max((lanes_of(each.type) for each in operands), default=0)
    operands = [splat(each, width) for each in operands]
    return emit(name, operands, [with_lanes(type_, width)], **attributes).result
