"""Erasing operations together with what only they needed."""

from __future__ import annotations

from collections.abc import Iterable

from mlir import ir

from ngjit.ir.dialect import only_computes
from ngjit.ir.editing import erase_op
from ngjit.ir.operations import captured_values, producer, users
from ngjit.passes.analysis.aliasing import SAME_MEMORY


def is_pure(op: ir.Operation) -> bool:
    """Can it be dropped if its results are unused? A fill is part of the generic that uses it."""
    name = op.name
    return only_computes(name) or name in (*SAME_MEMORY, "memref.alloc", "ng.block", "ub.poison")


def erase(ops: Iterable[ir.Operation]) -> None:
    """Erase operations, last first, and then whatever pure operations only they used."""
    candidates: dict[ir.Operation, None] = {}

    def remove(op: ir.Operation) -> None:
        used = captured_values(op) if len(op.regions) else list(op.operands)
        candidates.update((each, None) for each in map(producer, used) if each is not None)
        candidates.pop(op, None)
        erase_op(op)

    for op in reversed(list(ops)):
        remove(op)
    while candidates:
        op, _ = candidates.popitem()
        if (is_pure(op) or op.name == "memref.load") and not any(map(users, op.results)):
            remove(op)
