"""From loops and vectors to the LLVM dialect, mostly by MLIR's own conversions."""

from __future__ import annotations

from mlir import ir

from ngjit.ir.editing import erase_op, run_stock_passes
from ngjit.ir.operations import blocks, children, emit, functions
from ngjit.ir.scalar import typed_constant
from ngjit.passes.settings import Settings


def run(module: ir.Module, settings: Settings) -> None:
    run_stock_passes(module, "convert-scf-to-cf")
    _return_failures(module)
    for op in functions(module):
        if "sym_visibility" in op.attributes and blocks(op):
            op.attributes["llvm.linkage"] = ir.Attribute.parse("#llvm.linkage<internal>")
    run_stock_passes(
        module,
        "arith-expand",
        "convert-func-to-llvm{use-bare-ptr-memref-call-conv}",
        "convert-to-llvm",
        "reconcile-unrealized-casts",
        # Each buffer is now a descriptor of five fields, and this leaves only its pointer.
        "canonicalize{region-simplify=disabled max-iterations=1}",
    )


def _return_failures(module: ir.Module) -> None:
    """Replace each `ng.fail`, and the branch that follows it in its block, by a return."""
    for function in functions(module):
        for block in blocks(function)[1:]:
            operations = block.operations
            if len(operations) > 1 and operations[-2].operation.name == "ng.fail":
                *_, fail, branch = children(block)
                with ir.InsertionPoint(fail):
                    _, *others = function.attributes["function_type"].value.results
                    unused = [typed_constant(0, each) for each in others]
                    emit("func.return", [*fail.operands, *unused])
                erase_op(branch)
                erase_op(fail)
