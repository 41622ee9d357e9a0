"""Removing the overflow checks of counters, which would keep their loops from being vectorised.

After `n = 0`, the checked sum `n + 1` cannot overflow however the loop around it is written: it
would have to run for centuries. A larger step is safe if the loop's bounds limit how often it runs.
"""

from __future__ import annotations

import math

from mlir import ir

from ngjit.frontend.recording.graph import Graph
from ngjit.ir.control import choices
from ngjit.ir.editing import erase_op
from ngjit.ir.index import INT64_MAX, index_of, lower_bound, upper_bound
from ngjit.ir.operations import ancestors, integer_attribute, producer, walk

MAX_EXECUTIONS = 1 << 56  # two years at one a nanosecond
_SMALL = 1 << 62  # a bound past this says nothing


def remove_needless_checks(graph: Graph) -> None:
    if not graph.sum_checks:
        return
    checks = walk(graph.module.operation, "ng.check")
    sums = [op for op in checks if integer_attribute(op, "failure") in graph.sum_checks]
    looped = [op for op in sums if _executions(op) > 1]
    for op in [op for op in looped if sum(map(_reach, list(op.operands)[1:])) <= INT64_MAX]:
        erase_op(op)


def _magnitude(value: ir.Value) -> int:
    index = index_of(value)
    return max(upper_bound(index), -lower_bound(index))


def _executions(op: ir.Operation) -> int:
    count = 1
    for loop in ancestors(op):
        if loop.name == "scf.while":
            return MAX_EXECUTIONS
        if loop.name == "scf.for":
            count *= max(upper_bound(index_of(loop.operands[1]) - index_of(loop.operands[0])), 1)
    return min(count, MAX_EXECUTIONS)


def _reach(value: ir.Value) -> float:
    """A bound on the magnitude: the largest start, plus every step that can be added to it."""
    start, steps, found = 0, 0, {value: None}
    pending = [value]
    for each in pending:
        op = producer(each)
        if (magnitude := _magnitude(each)) < _SMALL:
            start = max(start, magnitude)
            continue
        if op is not None and op.name in ("arith.addi", "arith.subi"):
            step, total = sorted(op.operands, key=_magnitude)
            steps += _magnitude(step) * _executions(op)
            earlier = [total]
        elif op is not None and op.name in ("arith.minsi", "arith.maxsi"):
            earlier = list(op.operands)
        else:
            earlier = choices(each)
        if not earlier or steps > INT64_MAX:
            return math.inf
        pending += [source for source in dict.fromkeys(earlier) if source not in found]
        found.update(dict.fromkeys(earlier))
    return start + steps
