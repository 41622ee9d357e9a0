"""MLIR's own clean-ups, and the two things that our kernels need besides."""

from __future__ import annotations

from mlir import ir

from ngjit.abi import MAIN_FUNCTION
from ngjit.ir.operations import find_function, run_stock_passes, walk
from ngjit.ir.types import DYNAMIC
from ngjit.ir.view import buffer_size, item_bytes
from ngjit.passes.settings import Settings


def canonicalize(module: ir.Module, settings: Settings) -> None:
    """Fold constants and drop what is unused. It would reorder a fused fold, so it runs first."""
    main = find_function(module, MAIN_FUNCTION)
    for op in walk(main, "memref.alloc", "ng.retype"):
        if op.name == "memref.alloc" and buffer_size(op.result) != DYNAMIC:
            settings.findings.numpy_bytes += buffer_size(op.result) * item_bytes(op.result)
        while op.name == "ng.retype" and op.parent.name.startswith("linalg."):
            op.move_before(op.parent)  # a body holds scalars only
    run_stock_passes(module, "canonicalize", "cse")


def lower_affine(module: ir.Module, settings: Settings) -> None:
    run_stock_passes(module, "lower-affine", "symbol-dce")
