"""What must be proved for a check never to fail."""

from __future__ import annotations

from mlir import ir

from ngjit.ir.dialect import CHECKED_ARITHMETIC
from ngjit.ir.index import exact_result, index_of
from ngjit.ir.linear import Index, within
from ngjit.ir.logic.flags import MAX_CONDITION_DEPTH
from ngjit.ir.logic.signs import is_never_negative
from ngjit.ir.operations import producer
from ngjit.ir.scalar import PREDICATES, constant_of
from ngjit.passes.analysis.bounds.conditions import comparison, fitting, inequalities, is_word

Goals = list[Index]


def ways_to_pass(check: ir.Operation) -> list[Goals]:
    """Proving all the goals of any one is enough. For `ng.index`, it does not wrap either."""
    if check.name == "ng.check":
        return ways_to_be(check.operands[0], True)
    if check.name in CHECKED_ARITHMETIC:
        return [fitting(exact_result(check))]
    index, extent = map(index_of, check.operands)
    return [within(index, 0, extent - 1)]


def ways_to_be(flag: ir.Value, truth: bool, depth: int = MAX_CONDITION_DEPTH) -> list[Goals]:
    op, known, compared = producer(flag), constant_of(flag), comparison(flag, truth)
    if op is None or known is not None or not depth:
        return [[]] if known is not None and bool(known) == truth else []
    if compared:
        return _ways_to_compare(*compared)
    if op.name == "arith.cmpf":
        return [[]] if not truth and _is_never_below_zero(op) else []
    if op.name == "arith.xori" and constant_of(op.operands[1]):
        return ways_to_be(op.operands[0], not truth, depth - 1)
    if op.name not in ("arith.andi", "arith.ori"):
        return []
    left, right = (ways_to_be(each, truth, depth - 1) for each in op.operands)
    if truth == (op.name == "arith.ori"):
        return left + right
    return [first + second for first in left[:2] for second in right[:2]]


def _ways_to_compare(sign: str, left: ir.Value, right: ir.Value) -> list[Goals]:
    if not is_word(left):
        return []
    difference = index_of(left) - index_of(right)
    return [inequalities(each, difference) for each in ((">", "<") if sign == "!=" else (sign,))]


def _is_never_below_zero(test: ir.Operation) -> bool:
    """For `x < 0.0`, which guards the square root of, as a rule, a sum of squares."""
    is_less = test.attributes["predicate"].value == PREDICATES["<"][2]
    return is_less and constant_of(test.operands[1]) == 0 and is_never_negative(test.operands[0])
