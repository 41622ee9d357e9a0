"""How a rule calls an algorithm of `ngjit.library`, and chooses between it and NumPy's own."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ngjit.frontend.calls.dispatch import call
from ngjit.frontend.recording.graph import current_graph, user_location
from ngjit.frontend.values.primitives import assign
from ngjit.ir.control import when
from ngjit.ir.index import at_most, has_varying_size, index_val, usual_bound
from ngjit.ir.linear import Index
from ngjit.trees import leaves

# An algorithm is traced anew at each use. A program of this many operations already takes seconds
# to compile, and would soon pass the tracer's limits.
MAX_OPERATIONS_BEFORE = 4000
# Code that is planned for sizes this many times the limit leaves the algorithm out.
FAR_PAST_LIMIT = 4


def call_algorithm(algorithm: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Trace the function inline. Its loops, branches and errors belong to the user's line."""
    return _call(algorithm, args, kwargs, is_unrolled=False)


def call_unrolled(algorithm: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """`call_algorithm` into straight-line code: its loops and branches run at trace time."""
    return _call(algorithm, args, kwargs, is_unrolled=True)


def _call(algorithm: Any, args: tuple[Any, ...], kwargs: dict[str, Any], is_unrolled: bool) -> Any:
    graph = current_graph()
    outer = graph.scalar_operator, graph.unrolls_algorithms
    graph.scalar_operator, graph.unrolls_algorithms = None, is_unrolled  # never Numba's operators
    try:
        return call(algorithm, *args, **kwargs)
    finally:
        graph.scalar_operator, graph.unrolls_algorithms = outer


def has_room() -> bool:
    """Should the program take one more algorithm, where a host call would do?"""
    graph = current_graph()
    return graph.operation_count < MAX_OPERATIONS_BEFORE or not graph.has_python


def by_size(
    size: Index,
    limit: int,
    allocate: Callable[[], Any],
    fill: Callable[[Any], None],
    on_host: Callable[[], Any],
) -> Any:
    """The arrays of `allocate()` after `fill`, up to the limit, and otherwise those of `on_host()`.

    An export has no host, and so no limit.
    """
    is_small = at_most(size, limit) or not current_graph().has_python
    is_far = has_varying_size(size) and usual_bound(size) > FAR_PAST_LIMIT * limit
    if not is_small and (at_most(limit + 1, size) or is_far):
        return on_host()
    results = allocate()
    if is_small:
        fill(results)
        return results
    with user_location(), when(index_val(size) <= limit):
        fill(results)
    with user_location(), when(index_val(size) > limit):
        for result, found in zip(leaves(results), leaves(on_host()), strict=True):
            assign(result, found)
    return results
