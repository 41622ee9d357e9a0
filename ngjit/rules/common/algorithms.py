"""How a rule calls an algorithm of `ngjit.library`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ngjit.frontend.calls.dispatch import call
from ngjit.frontend.recording.graph import current_graph


def call_algorithm(algorithm: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Trace the function inline. Its loops, branches and errors belong to the user's line."""
    graph = current_graph()
    outer, graph.scalar_operator = graph.scalar_operator, None  # it is not written for Numba
    try:
        return call(algorithm, *args, **kwargs)
    finally:
        graph.scalar_operator = outer
