"""Numba's operators on numbers, which stand in for Python's while a Numba function is inlined."""

from __future__ import annotations

import operator
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from ngjit.frontend.recording.graph import check, current_graph, not_tracing
from ngjit.frontend.recording.registry import apply_rule
from ngjit.frontend.values.operands import as_value
from ngjit.frontend.values.scalar import TracedScalar
from ngjit.ir.casts import convert
from ngjit.rules.python.operators import COMPARISONS

DIVISIONS = (operator.truediv, operator.floordiv, operator.mod)


@contextmanager
def _with_scalar_operator(replacement: Any) -> Iterator[None]:
    graph = current_graph()
    outer, graph.scalar_operator = graph.scalar_operator, replacement
    try:
        yield
    finally:
        graph.scalar_operator = outer


def numbas_arithmetic() -> Any:
    """As a context: small integers widen, int64 wraps, and a division by zero raises."""
    return _with_scalar_operator(_operate)


def _operate(function: Any, *operands: Any) -> Any:
    from numba import from_dtype
    from numba.core.registry import cpu_target
    from numba.np.numpy_support import as_dtype

    def converted(value: Any, type_: Any) -> TracedScalar:
        return TracedScalar(convert(as_value(value).number, as_dtype(type_)))

    types = tuple(from_dtype(as_value(each).dtype) for each in operands)
    with not_tracing():
        signature = cpu_target.typing_context.resolve_function_type(function, types, {})
    numbers: list[Any] = list(map(converted, operands, signature.args))
    if function not in COMPARISONS:
        numbers = [converted(each, signature.return_type) for each in numbers]
    with _with_scalar_operator(None):
        if function in DIVISIONS:
            message = _zero_division_message(function, numbers[1].dtype.kind != "f")
            check((numbers[1] != 0).number, lambda: ZeroDivisionError(message))
        if function is operator.pow and type(operands[1]) is int:
            numbers[1] = operands[1]
        result = apply_rule(function, *numbers)
        if function is operator.floordiv and result.dtype.kind == "i":  # Numba's overflow gives 0
            result = result * ((numbers[0] != np.iinfo(result.dtype).min) | (numbers[1] != -1))
    return converted(result, signature.return_type)


def _zero_division_message(function: Any, is_integer: bool) -> str:
    prefix = "integer " if is_integer and function is not operator.truediv else ""
    return f"{prefix}{'modulo' if function is operator.mod else 'division'} by zero"
