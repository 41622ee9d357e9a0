"""Lower the ng dialect's integer arithmetic to `arith`, now that no proof needs to read it.

%s = ng.addi_checked(%n, 1)   =>   ng.check(%n <= INT64_MAX - 1)
                                   %s = arith.addi %n, 1 overflow<nsw>
%r = ng.floormod(%a, 7)       =>   %t = arith.remsi %a, 7
                                   %r = select(%t < 0, %t + 7, %t)
"""

from __future__ import annotations

from mlir import ir

from ngjit.ir.dialect import CHECKED_ARITHMETIC, FLOOR_DIVISIONS
from ngjit.ir.editing import apply_patterns
from ngjit.ir.integers import divmod_by_floats, exact, fits, floored_divmod, shift_of, unsigned
from ngjit.ir.operations import emit
from ngjit.ir.scalar import Val, select
from ngjit.passes.settings import Settings

_DIVISIONS = ("arith.divsi", "arith.divui", "arith.remsi", "arith.remui")


def run(module: ir.Module, settings: Settings) -> None:
    checked = dict.fromkeys(CHECKED_ARITHMETIC, _check_then_compute)
    apply_patterns(module, checked | dict.fromkeys(FLOOR_DIVISIONS, _divide_and_correct))
    if settings.target.vector_bytes == 64:  # only AVX-512 converts lanes of int64 to floats
        apply_patterns(module, dict.fromkeys(_DIVISIONS, _divide_in_lanes))


def _check_then_compute(op: ir.Operation) -> list[ir.Value]:
    name, (left, right) = CHECKED_ARITHMETIC[op.name], map(Val, op.operands)
    emit("ng.check", [fits(name, left, right).value], failure=op.attributes["failure"])
    return [exact(name, left, right).value]


def _divide_and_correct(op: ir.Operation) -> list[ir.Value]:
    quotient, remainder = floored_divmod(*map(Val, op.operands))
    return [(quotient if op.name == "ng.floordiv" else remainder).value]


def _divide_in_lanes(op: ir.Operation) -> list[ir.Value] | None:
    """LLVM would divide a vector of 64-bit integers one lane at a time."""
    a, b = map(Val, op.operands)
    if not a.lanes or a.dtype.itemsize != 8 or shift_of(b) is not None:
        return None
    if op.name.endswith("ui"):
        quotient, remainder = divmod_by_floats(unsigned(a), unsigned(b))
    else:
        quotient, remainder = divmod_by_floats(unsigned(abs(a)), unsigned(abs(b)))
        quotient = select((a ^ b) < 0, -quotient, quotient)
        remainder = select(a < 0, -remainder, remainder)
    return [(quotient if "div" in op.name else remainder).value]
