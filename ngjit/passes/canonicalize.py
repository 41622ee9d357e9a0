"""Fold constants and drop what is unused, with MLIR's own patterns.

%n = arith.addi %c2, %c3   =>   %n = arith.constant 5
"""

from __future__ import annotations

from mlir import ir

from ngjit.contract.abi import MAIN_FUNCTION
from ngjit.ir.editing import move_before, replace_op, run_stock_passes
from ngjit.ir.operations import emit, find_function, walk
from ngjit.ir.types import DYNAMIC, index_type, integer_type
from ngjit.ir.view import buffer_size, item_bytes
from ngjit.passes.kernels.drop_empty import store_lone_fills
from ngjit.passes.settings import Settings


def run(module: ir.Module, settings: Settings) -> None:
    main = find_function(module, MAIN_FUNCTION)
    for op in walk(main, "memref.alloc", "ng.retype"):
        if op.name == "memref.alloc" and buffer_size(op.result) != DYNAMIC:
            settings.findings.numpy_bytes += buffer_size(op.result) * item_bytes(op.result)
        while op.name == "ng.retype" and op.parent.name.startswith("linalg."):
            move_before(op, op.parent)  # a body holds scalars only
    fold_constants(module)


def fold_constants(module: ir.Module) -> None:
    """This would reorder the operands of a fused fold, so it may run only before fusion."""
    run_stock_passes(module, "canonicalize", "cse")
    for op in walk(module.operation, "arith.index_cast", "arith.index_castui"):
        _cast_through_int64(op)
    store_lone_fills(module)  # MLIR erases a generic that it finds to be empty


def _cast_through_int64(op: ir.Operation) -> None:
    """Our analyses take a cast to or from `index` to change nothing; folding makes ones that do."""
    (source,), word = op.operands, integer_type(64)
    if op.name == "arith.index_cast" and word in (source.type, op.result.type):
        return
    widen = "arith.extsi" if op.name == "arith.index_cast" else "arith.extui"
    steps = (
        [widen, "arith.index_cast"]
        if op.result.type == index_type()
        else ["arith.index_cast", "arith.trunci"]
    )
    with ir.InsertionPoint(op), op.location:
        for name, type_ in zip(steps, (word, op.result.type), strict=True):
            source = source if source.type == type_ else emit(name, [source], [type_]).result
    replace_op(op, [source])
