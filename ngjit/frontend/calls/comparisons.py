"""`is`, `in` and the comparison of tuples, which Python would decide without asking the items."""

from __future__ import annotations

import functools
import itertools
import operator
from typing import Any

import numpy as np

from ngjit.contract.signature import Disjoint, Satisfies
from ngjit.frontend.calls.containers import is_long_data
from ngjit.frontend.outside.input_arrays import possible_buffers
from ngjit.frontend.outside.inputs import current_inputs, is_same_object
from ngjit.frontend.recording.creations import promote, promoting
from ngjit.frontend.recording.graph import current_graph, is_tracing
from ngjit.frontend.recording.registry import FUNCTIONS, HAS_KEY, TEXT_METHOD, apply_rule
from ngjit.frontend.values.array import TracedArray
from ngjit.frontend.values.container import Container, TracedText
from ngjit.frontend.values.operands import contains_traced
from ngjit.frontend.values.scalar import TracedScalar, is_number
from ngjit.frontend.values.traced import HostObject, Traced
from ngjit.frontend.values.variant import Variant, on_each_outer_arm, possible_values
from ngjit.ir.index import lower_bound
from ngjit.ir.linear import product

_KEYED: tuple[type, ...] = (dict, set, frozenset, type({}.keys()))
_RELATIONS = {
    **{"Eq": operator.eq, "NotEq": operator.ne, "Lt": operator.lt},
    **{"LtE": operator.le, "Gt": operator.gt, "GtE": operator.ge},
}


def compare(relation: str, left: Any, right: Any) -> Any:
    """`relation` is the name of the operator in Python's syntax tree."""
    if relation in _RELATIONS:
        compared = functools.partial(compare_tuples, _RELATIONS[relation])
        has_tuples = any(type(x) is tuple for side in (left, right) for x in possible_values(side))
        return on_each_outer_arm(compared, left, right) if has_tuples else compared(left, right)
    holds = on_each_outer_arm(_is if relation in ("Is", "IsNot") else _is_in, left, right)
    return holds if relation in ("Is", "In") else holds ^ True


def _truth(value: Any) -> Any:
    return on_each_outer_arm(apply_rule, bool, value)


def _is(left: Any, right: Any) -> Any:
    if left is None or right is None or not is_tracing():
        return left is right
    if isinstance(left, Container) and isinstance(right, Container):
        return left.is_(right)
    for scalar, other in ((left, right), (right, left)):
        if isinstance(scalar, TracedScalar) and scalar.real_type is type(other):
            return _truth(scalar == other) if scalar.dtype.kind == "b" else _is_input(scalar, other)
    merged = current_graph().merged
    # What a loop or a branch chose is a new object, which stands for one of several.
    conflicts = [merged[id(each)][1] for each in (left, right) if id(each) in merged]
    if not conflicts or left is right or left.__class__ is not right.__class__:
        return is_same_object(left, right)
    if not isinstance(left, TracedArray):
        conflicts[0].resolve()
    current_graph().final_checks.append(lambda: _require_own_buffers(left, right, conflicts[0]))
    return TracedScalar(left.buffer.address().equals(right.buffer.address()), is_python=True)


def _require_own_buffers(left: TracedArray, right: TracedArray, conflict: Any) -> None:
    """An address tells arrays apart if no two that may be compared share a buffer, or lack one."""
    graph = current_graph()
    buffers = {*possible_buffers(left.buffer), *possible_buffers(right.buffer)}
    arrays = graph.passed_on | {id(left): left, id(right): right}
    plain = [each for key, each in arrays.items() if key not in graph.merged]
    held = [each for array in plain for each in possible_buffers(array.buffer) if each in buffers]
    if (
        len(held) > len(set(held))
        or min(lower_bound(product(x.extents)) for x in (left, right)) < 1
    ):
        conflict.resolve()
    inputs = [each for each in current_inputs().arrays if each.traced.buffer in buffers]
    for first, second in itertools.combinations(inputs, 2):
        if np.may_share_memory(first.real, second.real):
            conflict.resolve()
        graph.guards.append(Disjoint(((first.source,), (second.source,))))


def _is_input(scalar: TracedScalar, number: Any) -> bool:
    """As in `fill is np.nan`. A number that was computed is a new object."""
    inputs = current_inputs()
    source = inputs.source_of_number(scalar)
    outcome = source is not None and inputs.graph.scalar_inputs[source] is number
    if source is not None:
        inputs.graph.guards.append(Satisfies(source, lambda value: (value is number) == outcome))
    return outcome


def _can_compare(relation: Any, items: tuple[Any, ...]) -> bool:
    """Can every pair be compared, even past the one that decides, without an exception?"""
    others = (type(None), str) if relation in (operator.eq, operator.ne) else ()
    return all(is_number(x) or type(x) in others for item in items for x in possible_values(item))


def _is_plain(value: Any) -> bool:
    """Is it a number, a text, None, or a tuple of them?"""
    return _can_compare(operator.eq, value if type(value) is tuple else (value,))


def _is_in(item: Any, container: Any) -> Any:
    if isinstance(container, Container):
        return container.holds_(item)
    if type(container) is list and contains_traced([item]) and is_long_data(container):
        promote(container)
    if isinstance(item, TracedText) and isinstance(container, str | bytes):
        return FUNCTIONS[TEXT_METHOD](container, "__contains__", item)
    if isinstance(item, TracedText) and type(container) in (tuple, list):
        return functools.reduce(operator.or_, (_truth(item == each) for each in container), False)
    if isinstance(container, TracedArray):
        return _truth((container == item).any())
    if isinstance(container, HostObject):
        return container.__getattr__("__contains__")(item)
    if isinstance(container, _KEYED) and contains_traced(item):
        found = FUNCTIONS[HAS_KEY](container, item)
        if found is not NotImplemented:
            return found
    is_whole = isinstance(item, int | np.integer)
    if (
        isinstance(container, range)
        and is_whole
        and contains_traced((item, container.start, container.stop, container.step))
    ):
        return _is_in_range(apply_rule(int, item) if isinstance(item, Traced) else item, container)
    is_listed = type(container) in (tuple, list, set, frozenset)
    if not (
        is_listed
        and contains_traced((item, *container))
        and all(map(_is_plain, (item, *container)))
    ):
        with promoting(container):
            return item in container
    matches = (
        _is(each, item) if each is item or _is_nan(each) else _equals(each, item)
        for each in container
    )
    return functools.reduce(operator.or_, matches, False)


def _is_nan(value: Any) -> bool:
    return not isinstance(value, Traced | Variant | tuple) and bool(value != value)


def _equals(left: Any, right: Any) -> Any:
    if type(left) is tuple or type(right) is tuple:
        return type(left) is type(right) and compare_tuples(operator.eq, left, right)
    return _truth(left == right)


def _is_in_range(number: Any, values: Any) -> Any:
    start, stop, step = values.start, values.stop, values.step
    if isinstance(step, Traced):
        rises, falls = (start <= number) & (number < stop), (stop < number) & (number <= start)
        return ((step > 0) & rises | (step < 0) & falls) & (number % step == start % step)
    inside = (
        (start <= number) & (number < stop) if step > 0 else (stop < number) & (number <= start)
    )
    return inside if abs(step) == 1 else inside & (number % step == start % step)


def compare_tuples(relation: Any, left: Any, right: Any) -> Any:
    """The first items that differ decide, and failing those the lengths."""
    are_tuples = type(left) is tuple and type(right) is tuple
    if not (are_tuples and contains_traced((left, right)) and _can_compare(relation, left + right)):
        return relation(left, right)
    holds = relation(len(left), len(right))
    for first, second in reversed(list(zip(left, right, strict=False))):
        if first is not second:
            is_tie = _truth(first == second)
            holds = is_tie & holds | (is_tie ^ True) & _truth(relation(first, second))
    return holds
