"""Drop the kernels that have no points, which constant folding and forwarded loads can reveal.

fill 1 -> %p
generic (i < 0, j) { p[j] *= a[i, j] }   =>   generic (j) { p[j] = 1 }
"""

from __future__ import annotations

from mlir import ir

from ngjit.ir.index import Index, upper_bound
from ngjit.ir.linalg import emit_generic
from ngjit.ir.operations import body, users, walk
from ngjit.ir.view import read_view
from ngjit.passes.kernels.model.steps import erase
from ngjit.passes.settings import Settings


def run(module: ir.Module, settings: Settings) -> None:
    if empty := list(filter(_is_empty, walk(module.operation, "linalg.generic"))):
        erase(empty)
        store_lone_fills(module)


def _is_empty(op: ir.Operation) -> bool:
    views = [read_view(each) for each in op.operands if isinstance(each.type, ir.MemRefType)]
    return any(upper_bound(extent) <= 0 for view in views for extent in view.shape)


def store_lone_fills(module: ir.Module) -> None:
    """A fill is read as the start of the next reduction; with its own gone, it is a kernel."""
    lone: list[ir.Operation] = []
    waiting: list[ir.Operation] = []
    for op in walk(module.operation, "linalg.fill", "linalg.generic"):
        if op.name == "linalg.fill":
            waiting.append(op)
        elif waiting:
            totals = _totals(op)
            lone += [fill for fill in waiting if _start(fill.operands[1]) not in totals]
            waiting = []
    lone += waiting
    for fill in lone:
        if not _is_empty(fill):
            _store_in_place_of(fill)
    erase(lone)


def _start(view: ir.Value) -> tuple[ir.Value, Index]:
    return read_view(view).base, read_view(view).offset


def _totals(generic: ir.Operation) -> set[tuple[ir.Value, Index]]:
    """Where the outputs start whose old items the body reads."""
    inputs = generic.attributes["operandSegmentSizes"][0]
    outputs = list(zip(generic.operands, body(generic).arguments, strict=True))[inputs:]
    return {_start(view) for view, old in outputs if users(old)}


def _store_in_place_of(fill: ir.Operation) -> None:
    value, view = fill.operands
    with ir.InsertionPoint(fill), fill.location:
        emit_generic([], [read_view(view)], (), lambda _: [value])
