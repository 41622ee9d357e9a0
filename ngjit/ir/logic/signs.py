"""Proving that a float is not negative."""

from __future__ import annotations

from mlir import ir

from ngjit.ir.control import choices
from ngjit.ir.index import index_of, lower_bound
from ngjit.ir.operations import blocks, definer, producer, terminator
from ngjit.ir.scalar import constant_of


def is_never_negative(number: ir.Value) -> bool:
    seen, pending = set(), [number]
    while pending:
        value = pending.pop()
        if value not in seen:
            seen.add(value)
            sources = _sources_of_sign(value)
            if sources is None:
                return False
            pending += sources
    return True


def _sources_of_sign(value: ir.Value) -> list[ir.Value] | None:
    """The value is a zero, positive or NaN if all of these are. None if it may be negative."""
    op, number = producer(value), constant_of(value)
    name = op.name if op is not None else ""
    if op is None or name.startswith("scf.") or name == "arith.select":
        return (choices(value) or None) if _is_finished(definer(value)) else None
    if number is not None:
        return [] if number >= 0 else None
    if name in ("math.absf", "math.sqrt", "math.exp"):
        return []
    if name == "arith.sitofp":
        return (
            []
            if op.operands[0].type.width == 64 and lower_bound(index_of(op.operands[0])) >= 0
            else None
        )
    if name == "arith.mulf" and op.operands[0] == op.operands[1]:
        return []
    if name == "arith.divf" and (constant_of(op.operands[1]) or 0) > 0:
        return [op.operands[0]]
    keeps_sign = name in ("arith.addf", "arith.mulf", "arith.extf", "arith.truncf")
    return list(op.operands) if keeps_sign else None


def _is_finished(op: ir.Operation) -> bool:
    """A loop that is still being traced has no terminator to say what it carries."""
    return all(
        len(block.operations) and terminator(block).name in ("scf.yield", "scf.condition")
        for block in blocks(op)
    )
