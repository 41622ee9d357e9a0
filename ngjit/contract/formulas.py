"""Building and evaluating a signature's formulas."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable
from typing import Any

from ngjit.contract.signature import Computed, Formula

_OPERATORS: dict[str, Callable[[int, int], int]] = {
    "addi": operator.add,
    "muli": operator.mul,
    "minsi": min,
    "maxsi": max,
    "floordivsi": operator.floordiv,
    "at_most": lambda left, right: int(left <= right),
}
_IDENTITIES = {"addi": 0, "muli": 1}


def combined(name: Any, *operands: Formula) -> Formula:
    """The operands combined from the left, with constants folded."""

    def pair(left: Formula, right: Formula) -> Formula:
        if isinstance(left, int) and isinstance(right, int):
            return _OPERATORS[name](left, right)
        if _IDENTITIES.get(name) in (left, right):
            return left if isinstance(right, int) else right
        return Computed(name, left, right)

    return functools.reduce(pair, operands)


def difference(left: Formula, right: Formula) -> Formula:
    return combined("addi", left, combined("muli", right, -1))


def evaluate(formula: Formula, known: dict[Any, int]) -> int:
    """`known` has each measure's value, and gains those of the formula's parts."""
    if isinstance(formula, Computed) and formula not in known:
        left, right = evaluate(formula.left, known), evaluate(formula.right, known)
        known[formula] = _OPERATORS[formula.name](left, right)
    return formula if isinstance(formula, int) else known[formula]
