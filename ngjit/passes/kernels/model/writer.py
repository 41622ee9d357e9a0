"""Writing a `Kernel` back as a `linalg.generic`."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from mlir import ir

from ngjit.ir.attributes import REPORT, ROLE, TRIANGLE
from ngjit.ir.index import emit_index
from ngjit.ir.linear import atom, dot
from ngjit.ir.operations import call, emit, location
from ngjit.ir.stock.linalg import emit_generic
from ngjit.ir.types import index_type, integer_type
from ngjit.ir.view import load
from ngjit.passes.kernels.model.expr import (
    CALL,
    CONSTANT,
    LOAD,
    OUTER,
    POSITION,
    RESULT,
    Expr,
    postorder,
)
from ngjit.passes.kernels.model.kernel import Kernel


def emit_scalars(roots: Iterable[Expr], values: dict[Expr, Any]) -> None:
    """Add the roots' SSA values to `values`, in a generic's body or, with no axes, anywhere."""
    for each in postorder(roots):
        if each not in values:
            values[each] = _emit_node(each, [values[operand] for operand in each.operands])


def _emit_node(node: Expr, operands: list[Any]) -> Any:
    if node.name == OUTER:
        return node.payload
    if node.name == CONSTANT:
        return emit("arith.constant", [], [node.type], value=node.payload).result
    if node.name == CALL:
        return list(call(node.payload, operands).results)
    if node.name == RESULT:
        return operands[0][node.payload]
    if node.name not in (POSITION, LOAD):
        return emit(node.name, operands, [node.type], **dict(node.payload)).result
    at = node.payload if node.name == POSITION else node.payload.at
    axes = sorted(at.axes)
    counters = [atom(emit("linalg.index", [], [index_type()], dim=axis).result) for axis in axes]
    index = at.offset + dot((at.strides[axis] for axis in axes), counters)
    if node.name == POSITION:
        return emit_index(index, integer_type(64))
    return load(node.payload.base, index + atom(operands[0]) if operands else index)


def emit_step(
    combiner: str | ir.Operation, totals: Sequence[ir.Value], rest: Sequence[ir.Value]
) -> list[ir.Value]:
    if isinstance(combiner, str):
        return [emit(combiner, [*totals, *rest], [totals[0].type]).result]
    return list(call(combiner, [*totals, *rest]).results)


def write_kernel(kernel: Kernel) -> ir.Operation:
    """Emit the kernel at the insertion point."""
    inputs = [each for each in kernel.loads if not each.operands]

    def region(arguments: Sequence[ir.Value]) -> list[ir.Value]:
        values: dict[Expr, Any] = dict(zip(inputs, arguments, strict=False))
        totals = iter(arguments[len(inputs) + len(kernel.stores) :])
        emit_scalars((store.value for store in kernel.stores), values)
        results = [values[store.value] for store in kernel.stores]
        for fold in kernel.folds:
            emit_scalars(fold.items + fold.captures, values)
            rest = [values[each] for each in fold.items + fold.captures]
            results += emit_step(fold.combiner, [next(totals) for _ in fold.accesses], rest)
        return results

    with location(kernel.lines):
        initials = [each for fold in kernel.folds for each in fold.initials]
        starts: dict[Expr, Any] = {}
        emit_scalars(initials, starts)
        reads = [kernel.view(each.payload) for each in inputs]
        writes = list(map(kernel.view, kernel.written))
        op = emit_generic(
            reads, writes, kernel.reduced, region, [starts[each] for each in initials]
        )
    if kernel.role:
        ROLE.set(op, kernel.role)
    if kernel.triangle:
        TRIANGLE.set(op, kernel.triangle)
    if kernel.report >= 0:
        REPORT.set(op, kernel.report)
    return op
