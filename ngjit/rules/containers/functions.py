"""The functions that make a run-time list, and those that are given one."""

from __future__ import annotations

import bisect
import collections
import copy
import functools
import heapq
import math
import operator
from collections.abc import Callable, Hashable, Iterator
from typing import Any

import numpy as np

from ngjit.errors import UnsupportedError
from ngjit.frontend.calls.containers import call_on_python_containers, repeated
from ngjit.frontend.calls.dispatch import call_library
from ngjit.frontend.calls.generators import can_push
from ngjit.frontend.calls.summation import add_to_sum, finish_sum
from ngjit.frontend.control import aggregates
from ngjit.frontend.control.branches import as_bool
from ngjit.frontend.control.sequences import counted_of, length_of
from ngjit.frontend.outside.effects import qualified_name
from ngjit.frontend.outside.purity import NUMERIC_PACKAGES
from ngjit.frontend.recording.constants import NeedsConstant, is_out_of_reach
from ngjit.frontend.recording.creations import (
    MAX_UNROLLED_ITEMS,
    Creation,
    creations_of,
    is_promoted,
    may_promote,
    note_creation,
    promote_at,
)
from ngjit.frontend.recording.registry import CONTAINER_RULES, CONTAINERS, METHODS
from ngjit.frontend.values.array import TracedArray
from ngjit.frontend.values.container import Container, with_arrays
from ngjit.frontend.values.scalar import TracedScalar, as_python_int, is_number
from ngjit.frontend.values.variant import Variant, possible_values
from ngjit.ir.casts import parts
from ngjit.ir.linear import Index, product, values_in
from ngjit.library import bisection, heaps, lists
from ngjit.rules.common.algorithms import call_algorithm
from ngjit.rules.common.subscripts import with_axis
from ngjit.rules.containers import arrays, comparing
from ngjit.rules.containers.deques import TracedDeque
from ngjit.rules.containers.items import HeldArray, parts_of
from ngjit.rules.containers.lists import TracedList, TracedTuple
from ngjit.rules.containers.memory import call_on_rows
from ngjit.rules.containers.sequences import TracedSequence
from ngjit.rules.containers.types import ContainerForm, type_at
from ngjit.rules.shape.reshaping import flat_items
from ngjit.rules.shape.views import atleast_3d, with_rank
from ngjit.trees import leaves

Rule = Callable[..., Any]

# Making one.


def _filled(creation: Hashable, count: Index | None, fill: Callable[[Rule], None]) -> TracedList:
    new = TracedList.empty_(creation, count)
    fill(new.push_)
    return new


def _count_of(items: Any) -> Index | None:
    counted = counted_of(items)
    return product(map(length_of, counted.axes)) if counted else None


def is_long(items: Any, are_traced: bool) -> bool:
    """Would Python need a run-time count, or trace many items one by one, to go through them?"""
    count = _count_of(items) if may_promote() else None
    if isinstance(count, int) and not isinstance(items, Container):
        return are_traced and count > MAX_UNROLLED_ITEMS
    return count is not None


def _listed(items: Any, name: str, convert: Rule | None = None) -> TracedList:
    def fill(add: Rule) -> None:
        call_algorithm(lists.for_each, items, (lambda x: add(convert(x))) if convert else add)

    return _filled(Creation.here(name), _count_of(items), fill)


def _list(*items: Any) -> Any:
    is_many = len(items) == 1 and is_long(items[0], type(items[0]) is TracedArray)
    return _listed(items[0], "list") if is_many else NotImplemented


def _tolist(array: Any) -> Any:
    is_many = isinstance(array, TracedArray) and is_long(array, True)
    return _nested(array) if is_many else NotImplemented


def _nested(value: Any) -> Any:
    is_array = isinstance(value, TracedArray) and value.ndim
    return _listed(value, f"tolist {value.ndim}", _nested) if is_array else METHODS["tolist"](value)


def _tuple(*items: Any) -> Any:
    """It is Python's own if its length is known."""
    if len(items) != 1 or not may_promote():
        return NotImplemented
    source, creation = items[0], Creation.here("tuple")
    if type(source) is TracedTuple:
        return source
    if can_push(source) and not is_promoted(creation):
        try:
            return tuple(source)
        except NeedsConstant as need:
            if need.is_out_of_reach:
                promote_at([creation])
            raise
    count = _count_of(source)
    if not can_push(source) and (count is None or not is_out_of_reach(values_in(count))):
        return NotImplemented
    return TracedTuple.from_(creation, source)


def _from_iter(iter: Any, dtype: Any, count: Any = -1) -> Any:
    if not (isinstance(iter, Container) or (can_push(iter) and may_promote())):
        return NotImplemented
    if type(count) is not int or count >= 0:
        iter = call_algorithm(lists.first_items, iter, count)
    return call_algorithm(np.array, call_algorithm(list, iter), np.dtype(dtype).base)


def _deque(iterable: Any = (), maxlen: Any = None) -> Any:
    is_many = is_long(iterable, type(iterable) is TracedArray)
    if is_many or (may_promote() and isinstance(maxlen, TracedScalar | Variant)):
        return TracedDeque.made_(Creation.here("deque"), iterable, maxlen)
    return NotImplemented


def _sorted(items: Any, /, **options: Any) -> Any:
    creation = Creation.here("sorted")
    if can_push(items):
        return call_algorithm(sorted, call_algorithm(list, items), **options)
    if creations_of(items) or not may_promote():
        return NotImplemented
    if not (is_promoted(creation) or is_long(items, type(items) is not range or "key" in options)):
        note_creation(items := list(items), [creation])
        return call_algorithm(sorted, items, **options)
    new = _listed(items, "sorted")
    new.sort(**options)
    return new


def _foresee(container: Any) -> None:
    """The numbers in a list that is about to be promoted may save an attempt at finding them."""
    is_small = type(container) is list and len(container) <= MAX_UNROLLED_ITEMS and may_promote()
    if is_small and all(type(x) is not list and all(map(is_number, leaves(x))) for x in container):
        for creation in creations_of(container):
            if isinstance(creation, Creation):
                type_ = type_at(creation, TracedList)
                type_.note(lengths=frozenset([None]))
                type_.admit(*container)


CONTAINERS[list] = TracedList.of_
CONTAINERS[collections.deque] = lambda creation, x: TracedDeque.made_(creation, list(x), x.maxlen)
CONTAINER_RULES.update(
    {
        promote_at: _foresee,
        aggregates.listed: _filled,
        repeated: TracedList.repeated_,
        can_push: functools.partial(call_algorithm, lists.for_each),
        list: _list,
        tuple: _tuple,
        np.fromiter: _from_iter,
        np.ndarray.tolist: _tolist,
        collections.deque: _deque,
        sorted: _sorted,
    }
)

# Python's reductions.


def _sum(items: Any, /, start: Any = 0) -> Any:
    def step(state: Any, item: Any) -> Any:
        return add_to_sum(state[0], state[1], item)

    return finish_sum(*call_algorithm(lists.fold, items, step, (start, 0.0)))


def _best(builtin: Any, beats: Any, *arguments: Any, key: Any = None, **default: Any) -> Any:
    items = arguments[0] if len(arguments) == 1 else arguments
    compared = functools.partial(comparing.compare, beats)
    return call_algorithm(
        lists.best, items, key, compared, functools.partial(builtin, (), **default)
    )


def _best_by_key(builtin: Any, *arguments: Any, **options: Any) -> Any:
    is_many = len(arguments) == 1 and "key" in options and is_long(arguments[0], True)
    return (
        _RULES[builtin](*arguments, **options)
        if is_many and not isinstance(arguments[0], Iterator)
        else NotImplemented
    )


def _deep_copy(items: Any, memo: Any = None) -> Any:
    if not isinstance(items, TracedSequence) or any(
        isinstance(each, HeldArray | ContainerForm) for each in parts_of(items.type_.fact("item"))
    ):
        raise UnsupportedError(
            "copy.deepcopy cannot tell which items of a run-time list are one object.",
            "Copy each item, as in [row.copy() for row in rows].",
        )
    return items.copy()


# heapq and bisect.


def _on_heap(is_max: bool, algorithm: Rule, heap: TracedList, *rest: Any) -> Any:
    heap.type_.note(is_changed=True)
    return call_on_rows(algorithm, heap.rows_(), *rest, comparing.row_order(heap, reverse=is_max))


def _heappush(is_max: bool, heap: TracedList, item: Any, /) -> None:
    heap.type_.note_resize(may_shrink=False)
    row, last = heap.encoded_(item), heap.lengthen_()
    _on_heap(is_max, heaps.rise, heap, 0, as_python_int(last), row)


def _heappop(is_max: bool, heap: TracedList, /) -> Any:
    last = heap.take_last_("index out of range")
    return heap.decoded_(_on_heap(is_max, heaps.take_least, heap, heap.size_(), last))


def _heapreplace(is_max: bool, heap: TracedList, item: Any, /) -> Any:
    row, length = heap.encoded_(item), heap.require_items_("index out of range")
    return heap.decoded_(_on_heap(is_max, heaps.take_least, heap, as_python_int(length), row))


def _heappushpop(is_max: bool, heap: TracedList, item: Any, /) -> Any:
    row = heap.encoded_(item)
    return heap.decoded_(_on_heap(is_max, heaps.push_and_pop, heap, heap.size_(), row))


def _heapify(is_max: bool, heap: TracedList, /) -> None:
    if heap.length_ != 0:
        _on_heap(is_max, heaps.heapify, heap, heap.size_())


def _first_sorted(reverse: bool, n: Any, iterable: Any, key: Any = None) -> Any:
    return call_algorithm(lists.first_sorted, n, iterable, key, reverse)


def _first_of_array(reverse: bool, n: Any, iterable: Any, key: Any = None) -> Any:
    is_many = is_long(iterable, key is not None)
    has_data = is_many or (may_promote() and isinstance(iterable, TracedArray))
    return _first_sorted(reverse, n, iterable, key) if has_data else NotImplemented


def _needs_search(a: Any, x: Any) -> bool:
    arms = (arm for leaf in leaves(x) for arm in possible_values(leaf))
    values = [
        part.value for arm in arms if isinstance(arm, TracedScalar) for part in parts(arm.number)
    ]
    return isinstance(a, TracedArray | Container) or is_out_of_reach(values)


def _bisect(
    algorithm: Rule, a: Any, x: Any, lo: Any = 0, hi: Any = None, *, key: Any = None
) -> Any:
    if not _needs_search(a, x):
        return NotImplemented
    is_less = functools.partial(comparing.compare, operator.lt)
    return call_algorithm(algorithm, a, x, lo, hi, key, is_less)


def _insort(algorithm: Rule, a: Any, x: Any, *bounds: Any, key: Any = None, **named: Any) -> None:
    a.type_.admit(x)
    wanted = x if key is None else call_algorithm(key, x)
    a.insert(_bisect(algorithm, a, wanted, *bounds, key=key, **named), x)


# NumPy.

_TAKE_POSITIONS = (
    np.take,
    np.delete,
    np.insert,
    np.put,
    np.ix_,
    np.bincount,
    np.split,
    np.array_split,
)
# These take a list for several arrays, whose shapes may differ, or change it.
_TAKE_SEQUENCES = ("block", "multi_dot", "select", "choose", "shuffle", "piecewise", "histogramdd")


def _array(function: Any, items: Any, dtype: Any = None, **options: Any) -> Any:
    if options.get("copy", True) is False:
        raise ValueError("Unable to avoid copy while creating an array as requested.")
    if not isinstance(items, TracedSequence):
        return call_algorithm(function, with_arrays(items), dtype, **options)
    made = arrays.as_ndarray(items, dtype)
    return call_algorithm(function, made, **options | {"copy": None})


def _joining(function: Any, join: Rule) -> Rule:
    def joined(items: Any, *args: Any, **kwargs: Any) -> Any:
        if isinstance(items, TracedSequence) and set(kwargs) <= {"axis", "dtype"} and not args[1:]:
            return join(items, *args, **kwargs)
        return _on_arrays(function, items, *args, **kwargs)

    return joined


def _concatenate(items: Any, axis: Any = 0, dtype: Any = None) -> Any:
    if axis is None:
        return arrays.concatenate(items, 0, dtype, flat_items)
    return arrays.concatenate(items, operator.index(axis), dtype)


def _as_column(piece: TracedArray) -> TracedArray:
    return piece if piece.ndim > 1 else with_axis(with_rank(piece, 1), 1)


_JOINS: dict[Any, Rule] = {
    np.concatenate: _concatenate,
    np.stack: arrays.stack,
    np.vstack: lambda x, dtype=None: arrays.concatenate(x, 0, dtype, lambda a: with_rank(a, 2)),
    np.hstack: lambda x, dtype=None: arrays.concatenate(
        x, lambda ndim: min(ndim - 1, 1), dtype, lambda a: with_rank(a, 1)
    ),
    np.dstack: lambda x: arrays.concatenate(x, 2, None, atleast_3d),
    np.column_stack: lambda x: arrays.concatenate(x, 1, None, _as_column),
}


def _on_arrays(function: Any, /, *args: Any, **kwargs: Any) -> Any:
    """Call a function that begins by making arrays of its arguments."""
    is_index = (
        any(function is each for each in _TAKE_POSITIONS)
        or getattr(function, "__name__", "") == "at"
    )
    args, kwargs = with_arrays((args, kwargs), is_index)
    return call_algorithm(function, *args, **kwargs)


_RULES: dict[Any, Rule] = {
    bool: as_bool,
    sum: _sum,
    min: functools.partial(_best, min, operator.lt),
    max: functools.partial(_best, max, operator.gt),
    any: functools.partial(call_algorithm, lists.any_of),
    all: functools.partial(call_algorithm, lists.all_of),
    math.prod: lambda items, /, *, start=1: call_algorithm(lists.fold, items, operator.mul, start),
    copy.deepcopy: _deep_copy,
    **{
        getattr(heapq, name): functools.partial(rule, name.endswith("_max"))
        for rule in (_heappush, _heappop, _heapreplace, _heappushpop, _heapify)
        for name in (rule.__name__[1:], f"{rule.__name__[1:]}_max", f"{rule.__name__}_max")
        if hasattr(heapq, name)  # before Python 3.14, max-heaps have some private functions
    },
    heapq.nsmallest: functools.partial(_first_sorted, False),
    heapq.nlargest: functools.partial(_first_sorted, True),
    bisect.insort_left: functools.partial(_insort, bisection.leftmost),
    bisect.insort_right: functools.partial(_insort, bisection.rightmost),
    np.array: functools.partial(_array, np.array),
    np.asarray: functools.partial(_array, np.asarray),
    np.fromiter: _from_iter,
    **{function: _joining(function, join) for function, join in _JOINS.items()},
}
CONTAINER_RULES.update(
    {
        heapq.nsmallest: functools.partial(_first_of_array, False),
        heapq.nlargest: functools.partial(_first_of_array, True),
        min: functools.partial(_best_by_key, min),
        max: functools.partial(_best_by_key, max),
        bisect.bisect_left: functools.partial(_bisect, bisection.leftmost),
        bisect.bisect_right: functools.partial(_bisect, bisection.rightmost),
    }
)


def _on_list(function: Any, first: Any, /, *args: Any, **kwargs: Any) -> Any:
    """The run-time list that brought the call here may be only an item."""
    if type(first) is TracedList:
        return _RULES[function](first, *args, **kwargs)
    return call_on_python_containers(call_library, function, (first, *args), kwargs)


def rule_for(function: Any) -> Rule | None:
    if isinstance(function, Hashable) and function in _RULES:
        is_on_list = getattr(function, "__name__", "").startswith(("heap", "insort"))
        return functools.partial(_on_list, function) if is_on_list else _RULES[function]
    package, name = qualified_name(function).partition(".")[0], getattr(function, "__name__", "")
    is_numeric = package in NUMERIC_PACKAGES or isinstance(function, np.ufunc | functools.partial)
    if is_numeric and name not in (*_TAKE_SEQUENCES, "isscalar", "iterable"):
        return functools.partial(_on_arrays, function)
    return None
