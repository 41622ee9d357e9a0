"""Finding out quickly whether a long trace fits the limits.

Most of a trace's time goes into building IR. So a trace that has grown long goes on as a dry run:
a rule that is called again with the same types is only counted, and gives a placeholder. The
user's code still runs in full, so nothing is predicted. If it stays within the limits, the tracer
starts again and builds all of the IR.
"""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from mlir import ir

from ngjit.frontend.recording.graph import count_operations, current_graph
from ngjit.frontend.recording.registry import FUNCTIONS, METHODS, NO_RULE, NUMBA
from ngjit.frontend.values.array import SERIALS, Buffer, TracedArray
from ngjit.frontend.values.scalar import TracedScalar
from ngjit.ir.casts import parts
from ngjit.ir.operations import body, emit
from ngjit.ir.scalar import Val
from ngjit.rules.common.algorithms import has_room
from ngjit.rules.common.small_constants import may_be_known

MIN_OPERATIONS = 1000  # traced in a third of a second, and compiled in several seconds
# With floats, these trace the same for each ordinary constant.
_ARITHMETIC = [
    getattr(operator, prefix + name)
    for name in ("add", "sub", "mul", "truediv")
    for prefix in ("", "i")
]
_NAMES = (str, bool, type(None), type, np.ufunc)


def _kind_of(value: Any, is_arithmetic: bool) -> Any:
    """All that a rule can tell of an operand, or None if it may tell more."""
    class_ = type(value)
    if class_ is TracedArray:
        is_fixed = {*map(type, value.extents), *map(type, value.steps)} <= {int}
        is_data = is_fixed and value.dtype.kind == "f" and not may_be_known(value)
        return (value.dtype, value.extents, value.steps, value.writeable) if is_data else None
    if class_ is TracedScalar:
        is_data = value.dtype.kind == "f" and value.number.known is None
        return (value.dtype, value.is_python) if is_data else None
    if class_ is int or class_ is float:
        return class_ if is_arithmetic and 0 < abs(value) < 1 << 63 else (class_, repr(value))
    return (class_, value) if class_ in _NAMES else None


def _is_repeatable(result: Any, target: Any, serial: int) -> bool:
    """Is it data, in a number, in a new array or in the array that was updated?"""
    if type(result) not in (TracedArray, TracedScalar) or _kind_of(result, False) is None:
        return False
    return type(result) is TracedScalar or result is target or result.buffer.serial > serial


class _Repeat:
    """An earlier call. It keeps none of that call's IR, which control flow may have erased."""

    def __init__(
        self, result: TracedArray | TracedScalar, operations: int, is_in_place: bool
    ) -> None:
        self._result, self._operations, self._is_in_place = result, operations, is_in_place
        value = (
            result.buffer.value
            if isinstance(result, TracedArray)
            else parts(result.number)[0].value
        )
        self._type = value.type

    @functools.cached_property
    def _placeholder(self) -> ir.Value:
        with ir.InsertionPoint.at_block_begin(body(current_graph().main)):
            return emit("builtin.unrealized_conversion_cast", [], [self._type]).result

    def result(self, target: Any) -> Any:
        current_graph().is_dry_run, like = True, self._result
        count_operations(self._operations)
        if self._is_in_place:
            return target
        if isinstance(like, TracedScalar):
            return TracedScalar(Val(self._placeholder, like.dtype), like.is_python)
        layout = like.dtype, like.extents, like.steps, like.offset, like.writeable
        return TracedArray(Buffer(self._placeholder), *layout)


def _skipping_repeats(implementation: Callable[..., Any], is_arithmetic: bool) -> Any:
    @functools.wraps(implementation)
    def apply(*args: Any, **kwargs: Any) -> Any:
        graph = current_graph()
        is_short = graph.operation_count < MIN_OPERATIONS
        if is_short or not args or graph.lessons.builds_all or graph.scalar_operator:
            return implementation(*args, **kwargs)
        kinds = [_kind_of(each, is_arithmetic) for each in (*args, *kwargs.values())]
        if None in kinds:
            return implementation(*args, **kwargs)
        key = apply, has_room(), *kinds, *kwargs
        if earlier := graph.earlier_results.get(key):
            return earlier.result(args[0])
        serial, start, host_calls = next(SERIALS), graph.operation_count, len(graph.host_calls)
        result = implementation(*args, **kwargs)
        if len(graph.host_calls) == host_calls and _is_repeatable(result, args[0], serial):
            graph.earlier_results[key] = _Repeat(
                result, graph.operation_count - start, result is args[0]
            )
        return result

    return apply


def skip_repeats_in_all_rules() -> None:
    for key in FUNCTIONS.keys() - {NO_RULE, NUMBA}:
        FUNCTIONS[key] = _skipping_repeats(FUNCTIONS[key], key in _ARITHMETIC)
    for name, implementation in METHODS.items():
        METHODS[name] = _skipping_repeats(implementation, False)
