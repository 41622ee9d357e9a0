"""How long a loop or a kernel takes, in cycles: at the most, and as a rule."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from mlir import ir

from ngjit.ir.control import LOOPS
from ngjit.ir.index import index_of, index_val, is_induction_variable, upper_bound
from ngjit.ir.linear import Apply, Index, atom, constant_part, terms_of
from ngjit.ir.operations import blocks, body, children, definer
from ngjit.ir.scalar import Operand, Val, select
from ngjit.ir.types import FLOAT64
from ngjit.passes.analysis.bounds.atoms import is_known_at
from ngjit.passes.analysis.bounds.prover import prover
from ngjit.passes.analysis.cost.prices import OPERATIONS_PER_CYCLE, scalar_cost
from ngjit.passes.analysis.cost.trips import UNBOUNDED, USUAL_TRIPS, lanes_of_loop, most_iterations
from ngjit.passes.kernels.model.reader import read_accesses

# What vectors gain, once memory and masks have taken their part.
USUAL_VECTOR_GAIN = 4
# Ctrl-C can wait this long, a few tenths of a second.
MAX_BRIEF_CYCLES = 1 << 30


def _cycles(
    op: ir.Operation,
    trips: Callable[[ir.Operation], Operand],
    length: Callable[[Index], Operand],
) -> Operand:
    """Numbers stay numbers; what depends on run-time values is computed at the insertion point."""
    if op.name == "linalg.generic":
        each = sum(map(scalar_cost, children(body(op)))) + len(op.operands)
        total: Operand = each / OPERATIONS_PER_CYCLE / USUAL_VECTOR_GAIN
        for extent in read_accesses(op)[0]:
            total = total * length(extent)
        return total
    parts = [_cycles(each, trips, length) for block in blocks(op) for each in children(block)]
    total = sum(sorted(parts, key=lambda part: isinstance(part, Val)), 0.0)
    if op.name not in LOOPS:
        return total + scalar_cost(op) / OPERATIONS_PER_CYCLE
    return total / min(USUAL_VECTOR_GAIN, lanes_of_loop(op)) * trips(op)


def most_cycles(op: ir.Operation, trips: Callable[[ir.Operation], int] = most_iterations) -> float:
    def bounded(number: int) -> float:
        return float(min(max(number, 0), 1 << 64))

    cycles = _cycles(op, lambda loop: bounded(trips(loop)), lambda n: bounded(upper_bound(n)))
    assert not isinstance(cycles, Val)
    return min(cycles, UNBOUNDED)


def is_brief(op: ir.Operation) -> bool:
    return most_cycles(op) <= MAX_BRIEF_CYCLES


def usual_cycles(root: ir.Operation) -> Operand:
    """A float, or a float64 that is computed at the insertion point, which is just before it."""

    def length(index: Index, most: int) -> Operand:
        usual = _usual_value(index, root)
        return float(min(most, USUAL_TRIPS)) if usual is None else _choose("maxsi", usual, 0.0)

    def trips(loop: ir.Operation) -> Operand:
        if loop.name != "scf.for":
            return float(USUAL_TRIPS)
        start, stop, step = map(index_of, list(loop.operands)[:3])
        span = length(stop - start, prover().most_trips(loop))
        return span / step if isinstance(step, int) and step > 1 else span

    return _cycles(root, trips, lambda extent: length(extent, upper_bound(extent)))


def _usual_value(index: Index, root: ir.Operation) -> Operand | None:
    """With each counter in the middle of its range. None if it depends on data."""

    @functools.cache
    def of_atom(key: Any) -> Operand | None:
        return _usual_atom(key, root, of_sum)

    def of_sum(part: Index) -> Operand | None:
        total: Operand = float(constant_part(part))
        for key, coefficient in terms_of(part).items():
            value = of_atom(key)
            if value is None:
                return None
            total = total + value * float(coefficient)
        return total

    return of_sum(index)


def _usual_atom(
    key: Any, root: ir.Operation, usual: Callable[[Index], Operand | None]
) -> Operand | None:
    if is_known_at(atom(key), root):
        return index_val(atom(key)).cast("sitofp", FLOAT64)
    if is_induction_variable(key):
        start, stop = map(index_of, list(definer(key).operands)[:2])
        both = usual(start + stop)
        return None if both is None else both * 0.5
    if not isinstance(key, Apply):
        return None
    left, right = usual(key.left), usual(key.right)
    if left is None or right is None:
        return None
    if key.name in ("minsi", "maxsi"):
        return _choose(key.name, left, right)
    return left * right if key.name == "muli" else left / right if key.name == "floordivsi" else 0.0


def _choose(name: str, left: Operand, right: Operand) -> Operand:
    keeps_left = left > right if name == "maxsi" else left < right
    if isinstance(keeps_left, Val):
        return select(keeps_left, left, right)
    return left if keeps_left else right
