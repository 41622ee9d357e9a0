"""How a rule calls an algorithm of `ngjit.library`, and chooses between it and NumPy's own."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from mlir import ir

from ngjit.frontend.calls.dispatch import call
from ngjit.frontend.recording.graph import current_graph, user_location
from ngjit.frontend.values.primitives import assign
from ngjit.ir.control import when
from ngjit.ir.index import INT64_MAX, at_most, has_varying_size, index_of, index_val, usual_bound
from ngjit.ir.linear import Index
from ngjit.ir.operations import ancestors
from ngjit.trees import leaves

# An algorithm is traced anew at each use. A program of this many operations already takes seconds
# to compile, and would soon pass the tracer's limits.
MAX_OPERATIONS_BEFORE = 2500
# Code that is planned for sizes this many times the limit leaves the algorithm out.
FAR_PAST_LIMIT = 4


def call_algorithm(algorithm: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Trace the function inline. Its loops, branches and errors belong to the user's line."""
    return call_unrolled(call, algorithm, *args, **kwargs)


def call_unrolled(algorithm: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Run the function as it is, on traced values. That leaves straight-line code, and is quicker.

    Its loops and branches must depend on constants alone.
    """
    graph = current_graph()
    outer, graph.scalar_operator = graph.scalar_operator, None  # it is not written for Numba
    try:
        return algorithm(*args, **kwargs)
    finally:
        graph.scalar_operator = outer


def has_room() -> bool:
    """Should the program take one more algorithm, where a host call would do?"""
    graph = current_graph()
    return graph.operation_count < MAX_OPERATIONS_BEFORE or not graph.has_python


def usual_repeats() -> int:
    """How often what is traced now runs in one call, if each loop makes its most iterations."""
    repeats = 1
    for op in ancestors(ir.InsertionPoint.current.block.owner.operation):
        if op.name == "scf.for":
            repeats *= usual_bound(index_of(op.operands[1]) - index_of(op.operands[0]))
        elif op.name == "scf.while":
            repeats *= INT64_MAX
    return repeats


def by_size(
    size: Index,
    limit: int,
    allocate: Callable[[], Any],
    fill: Callable[[Any], None],
    otherwise: Callable[[], Any],
) -> Any:
    """The arrays of `allocate()` after `fill`, up to the limit, and past it those of `otherwise()`.

    That stands for NumPy's own code, which an export has not, so there the limit does not hold.
    """
    is_small = at_most(size, limit) or not current_graph().has_python
    is_far = has_varying_size(size) and usual_bound(size) > FAR_PAST_LIMIT * limit
    if not is_small and (not limit or at_most(limit + 1, size) or is_far):
        return otherwise()
    results = allocate()
    if is_small:
        fill(results)
        return results
    with user_location(), when(index_val(size) <= limit):
        fill(results)
    with user_location(), when(index_val(size) > limit):
        for result, found in zip(leaves(results), leaves(otherwise()), strict=True):
            assign(result, found)
    return results
