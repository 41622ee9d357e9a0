"""Comparing a container's items as Python does, to search and to sort them."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ngjit.errors import UnsupportedError
from ngjit.frontend.calls.comparisons import compare_tuples
from ngjit.frontend.control.branches import as_bool, negate, truth
from ngjit.frontend.recording.graph import check
from ngjit.frontend.values.container import Container
from ngjit.frontend.values.scalar import TracedScalar, as_index, as_python_int, is_number
from ngjit.frontend.values.variant import Variant, on_each_outer_arm, possible_values
from ngjit.ir.index import index_val
from ngjit.ir.linear import Index
from ngjit.ir.scalar import constant
from ngjit.ir.types import BOOL, kind
from ngjit.library import lists
from ngjit.rules.common.algorithms import call_algorithm
from ngjit.rules.common.subscripts import slice_range
from ngjit.rules.containers.items import HeldArray, parts_of
from ngjit.rules.containers.memory import Row, call_on_rows
from ngjit.trees import leaves, map_leaves


def _one_number(value: Any) -> Any:
    """Arms of one wide dtype, such as `int` and `np.int64`, compare alike with those of any."""
    arms = possible_values(value)
    is_shared = type(value) is Variant and all(
        isinstance(arm, TracedScalar) and arm.number is arms[0].number for arm in arms
    )
    return arms[0] if is_shared else value


def compare(relation: Any, left: Any, right: Any) -> Any:
    """The truth of `relation(left, right)`, for two items."""
    return on_each_outer_arm(functools.partial(_compare, relation), left, right)


def _paired_numbers(left: Any, right: Any) -> tuple[tuple[Any, ...], tuple[Any, ...]] | None:
    """Tuples of numbers that are nested alike compare as their numbers do, without branches."""
    first, second = tuple(leaves(left)), tuple(leaves(right))
    is_alike = map_leaves(lambda _: 0, left) == map_leaves(lambda _: 0, right)
    return (first, second) if is_alike and all(map(is_number, first + second)) else None


def _compare(relation: Any, left: Any, right: Any) -> Any:
    are_tuples = issubclass(type(left), tuple) and issubclass(type(right), tuple)
    if are_tuples and (numbers := _paired_numbers(left, right)) is not None:
        return as_bool(compare_tuples(relation, *numbers))
    if are_tuples or (
        isinstance(left, Container)
        and isinstance(left, Sequence)
        and not isinstance(left, str | bytes)
        and left.__class__ is right.__class__
    ):
        related, equal = (functools.partial(compare, each) for each in (relation, operator.eq))
        walk = lists.compare_tuples if are_tuples else lists.compare_lists
        return call_algorithm(walk, left, right, related, equal)
    return as_bool(relation(left, right))


def row_order(
    items: Any, key: Callable[[Any], Any] = lambda item: item, reverse: bool = False
) -> Callable[[Row, Row], Any]:
    """Whether one row's item is less than another's, or with `reverse` the other way round."""

    def is_less(left: Row, right: Row) -> Any:
        left, right = (right, left) if reverse else (left, right)
        first, second = (key(items.decoded_(row)) for row in (left, right))
        if not any(map(_is_narrow, leaves(first))):
            first, second = map_leaves(_one_number, (first, second))
        return compare(operator.lt, first, second)

    return is_less


def _is_narrow(value: Any) -> bool:
    """May it be a number that a Python number is rounded to before they are compared?"""
    return (
        any(isinstance(x, TracedScalar) and x.itemsize < 8 for x in possible_values(value))
        and type(value) is Variant
    )


def _is_nan(value: Any) -> Any:
    """Or NaT, which is as unordered."""
    kinds = (float, complex, np.datetime64, np.timedelta64)
    is_inexact = any(
        isinstance(x, kinds) or (isinstance(x, TracedScalar) and kind(x.dtype) in "fc")
        for x in possible_values(value)
    )
    return is_inexact and on_each_outer_arm(
        lambda x: (is_number(x) or isinstance(x, kinds)) and as_bool(x != x), value
    )


def _refuse_if(condition: Any, reason: str) -> None:
    holds = truth(negate(condition))
    remedy = "Leave the NaNs out first."
    check(
        constant(holds, BOOL) if isinstance(holds, bool) else holds,
        lambda: UnsupportedError(reason, remedy),
    )


def sort(items: Any, key: Callable[[Any], Any], reverse: Any) -> None:
    items.type_.note(is_changed=True)
    if (length := items.length_) == 0:
        return

    def require_order(item: Any) -> None:
        for leaf in leaves(key(item)):
            reason = "A list with a NaN is sorted, and its order would depend on Python's version."
            _refuse_if(_is_nan(leaf) & (as_python_int(length) > 1), reason)

    call_algorithm(lists.for_each, items, require_order)
    items.block_.reserve(items.start_ + 2 * length)
    call_on_rows(lists.sort, items.rows_(), as_python_int(length), row_order(items, key), reverse)


def _matcher(items: Any, wanted: Any) -> Callable[[Any], Any]:
    """Python takes an object to equal itself without asking it, which shows for arrays and NaN."""
    if any(isinstance(each, HeldArray) for each in parts_of(items.type_.fact("item"))):
        raise UnsupportedError(
            "A run-time list of arrays is searched, which Python does by identity.",
            "Loop over it with np.array_equal.",
        )
    is_nan = _is_nan(wanted)

    def matches(item: Any) -> Any:
        if is_nan is not False:
            reason = "A list with a NaN is searched for NaN, which Python does by identity."
            _refuse_if(is_nan & _is_nan(item), reason)
        return compare(operator.eq, item, wanted)

    return matches


def find(items: Any, wanted: Any, start: Any, stop: Any) -> Any:
    """The position of the first item that equals `wanted`, or -1."""
    first, count, _ = slice_range(slice(start, stop), items.length_)
    bounds = as_python_int(first), as_python_int(first + count)
    return call_algorithm(lists.find, items, *bounds, _matcher(items, wanted))


def position_of(items: Any, wanted: Any, start: Any, stop: Any, method: str) -> Index:
    position, name = as_index(find(items, wanted, start, stop)), items.real_type.__name__
    error = ValueError(f"{name}.{method}(x): x not in {name}")
    if position == -1:
        raise error
    check(index_val(position) >= 0, lambda: ValueError(*error.args))
    return position


def count(items: Any, wanted: Any) -> Any:
    return call_algorithm(lists.count, items, _matcher(items, wanted))
