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
from ngjit.ir.integers import exact, fits, floored_divmod
from ngjit.ir.operations import emit
from ngjit.ir.scalar import Val
from ngjit.passes.settings import Settings


def run(module: ir.Module, settings: Settings) -> None:
    checked = dict.fromkeys(CHECKED_ARITHMETIC, _check_then_compute)
    apply_patterns(module, checked | dict.fromkeys(FLOOR_DIVISIONS, _divide_and_correct))


def _check_then_compute(op: ir.Operation) -> list[ir.Value]:
    name, (left, right) = CHECKED_ARITHMETIC[op.name], map(Val, op.operands)
    emit("ng.check", [fits(name, left, right).value], failure=op.attributes["failure"])
    return [exact(name, left, right).value]


def _divide_and_correct(op: ir.Operation) -> list[ir.Value]:
    quotient, remainder = floored_divmod(*map(Val, op.operands))
    return [(quotient if op.name == "ng.floordiv" else remainder).value]
