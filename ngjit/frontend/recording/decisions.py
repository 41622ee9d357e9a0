"""Deciding a comparison of a scalar input with a constant, under a guard on that comparison.

Specialising on the input would compile again for each value; this compiles once for each outcome.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from mlir import ir

from ngjit.contract.signature import Satisfies, ScalarValue
from ngjit.frontend.recording.graph import current_graph
from ngjit.ir.index import index_of
from ngjit.ir.linear import Linear
from ngjit.ir.operations import definer, integer_attribute, producer
from ngjit.ir.scalar import COMPARISON_OPERATORS, PREDICATES, constant_of
from ngjit.ir.types import integer_type

# Each costs a Python call at every call, and an unrolled `while n > 0` would ask for ever.
MAX_DECISIONS = 4

Test = Callable[[Any], bool]
_SIGNED = {numbers[0]: COMPARISON_OPERATORS[sign] for sign, numbers in PREDICATES.items()}
_REAL = {numbers[2]: COMPARISON_OPERATORS[sign] for sign, numbers in PREDICATES.items()}


def decide(condition: ir.Value) -> bool | None:
    """The condition's value in this call and in all that share its program, if it can be had."""
    graph, found = current_graph(), _as_test(condition)
    if (outcome := graph.sizes.decide(condition)) is not None:
        return outcome
    if found is None or definer(found[0]) != graph.main:
        return None
    parameter, test = graph.parameters[found[0].arg_number], found[1]
    if not isinstance(parameter, ScalarValue) or parameter.type not in (int, float):
        return None
    guards = [each for each in graph.guards if isinstance(each, Satisfies)]
    if sum(each.source == parameter.source for each in guards) >= MAX_DECISIONS:
        return None
    outcome = test(graph.scalar_inputs[parameter.source])
    graph.guards.append(Satisfies(parameter.source, lambda number: test(number) is outcome))
    return outcome


def _as_test(condition: ir.Value) -> tuple[ir.Value, Test] | None:
    """The one value that the condition depends on, and the condition as a function of it."""
    op = producer(condition)
    if op is None or op.name not in ("arith.xori", "arith.cmpi", "arith.cmpf"):
        return None
    left, right = op.operands
    if op.name == "arith.xori":
        inner = _as_test(left) if constant_of(right) else None
        return inner and (inner[0], lambda number: not inner[1](number))
    table = _SIGNED if op.name == "arith.cmpi" else _REAL
    compare = table.get(integer_attribute(op, "predicate"))
    if compare is None:
        return None
    if left.type == integer_type(64):
        difference = index_of(left) - index_of(right)
        if not isinstance(difference, Linear) or len(difference.terms) > 1:
            return None
        ((key, factor),), rest = difference.terms.items(), difference.constant
        return (key, lambda n: compare(factor * n + rest, 0)) if isinstance(key, ir.Value) else None
    first, second = constant_of(left), constant_of(right)
    if second is not None:
        return left, lambda number: compare(number, second)
    return None if first is None else (right, lambda number: compare(first, number))
