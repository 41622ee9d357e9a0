"""Fold constants and drop what is unused, with MLIR's own patterns.

%n = arith.addi %c2, %c3   =>   %n = arith.constant 5
"""

from __future__ import annotations

from mlir import ir

from ngjit.ir.dialect import CHECKED_ARITHMETIC, FLOOR_DIVISIONS
from ngjit.ir.editing import apply_patterns, move_before, replace_op, run_stock_passes
from ngjit.ir.index import exact_result, fits_int64, upper_bound
from ngjit.ir.integers import exact, floored_divmod, shift_of
from ngjit.ir.operations import emit, users, walk
from ngjit.ir.scalar import Val, constant
from ngjit.ir.stock.linalg import emit_generic
from ngjit.ir.types import BOOL, DYNAMIC, index_type, integer_type
from ngjit.ir.view import buffer_size, item_bytes, read_view
from ngjit.passes.analysis.aliasing import is_visible
from ngjit.passes.analysis.bounds.atoms import is_available
from ngjit.passes.calls.graph import walk_traced
from ngjit.passes.settings import Settings


def run(module: ir.Module, settings: Settings) -> None:
    for op in walk(module.operation, "ng.is_visible"):
        with ir.InsertionPoint(op):
            replace_op(op, [constant(is_visible(op.operands[0]), BOOL).value])
    for op in walk_traced(module, "memref.alloc", "ng.retype"):
        if op.name == "memref.alloc" and buffer_size(op.result) != DYNAMIC:
            settings.findings.numpy_bytes += buffer_size(op.result) * item_bytes(op.result)
        while op.name == "ng.retype" and op.parent.name.startswith("linalg."):
            move_before(op, op.parent)  # a body holds scalars only
    fold_constants(module)


def fold_constants(module: ir.Module) -> None:
    """This would reorder the operands of a fused fold, so it may run only before fusion."""
    patterns = dict.fromkeys((*CHECKED_ARITHMETIC, *FLOOR_DIVISIONS), _simplified)
    while True:
        run_stock_passes(module, "canonicalize", "cse")
        casts = dict.fromkeys(("arith.index_cast", "arith.index_castui"), _cast_through_int64)
        # MLIR erases a generic that it finds to be empty, which leaves its fill without a user.
        apply_patterns(module, casts | {"ng.fill": _store_if_unused})
        if not apply_patterns(module, patterns):
            return


def _store_if_unused(fill: ir.Operation) -> list[ir.Value] | None:
    if users(fill.result):
        return None
    view, value = read_view(fill.operands[0]), fill.operands[1]
    if all(upper_bound(extent) > 0 for extent in view.shape):
        emit_generic([], [view], (), lambda _: [value])
    return [fill.operands[0]]


def _simplified(op: ir.Operation) -> list[ir.Value] | None:
    """MLIR takes every IRDL operation to have effects, so it neither folds nor merges ours."""
    left, right = map(Val, op.operands)
    if op.name in FLOOR_DIVISIONS:
        if not users(op.result):
            return [left.value]
        if shift_of(right) is not None or None not in (left.known, right.known):
            return [floored_divmod(left, right)[op.name == "ng.floormod"].value]
    elif fits_int64(exact_result(op)):
        return [exact(CHECKED_ARITHMETIC[op.name], left, right).value]
    twins = (each for each in users(left.value) if each.name == op.name and each != op)
    for twin in twins:
        if list(twin.operands) == list(op.operands) and is_available(twin.result, op):
            return [twin.result]
    return None


def _cast_through_int64(op: ir.Operation) -> list[ir.Value] | None:
    """Our analyses take a cast to or from `index` to change nothing; folding makes ones that do."""
    (source,), word = op.operands, integer_type(64)
    if op.name == "arith.index_cast" and word in (source.type, op.result.type):
        return None
    widen = "arith.extsi" if op.name == "arith.index_cast" else "arith.extui"
    steps = (
        [widen, "arith.index_cast"]
        if op.result.type == index_type()
        else ["arith.index_cast", "arith.trunci"]
    )
    for name, type_ in zip(steps, (word, op.result.type), strict=True):
        source = source if source.type == type_ else emit(name, [source], [type_]).result
    return [source]
