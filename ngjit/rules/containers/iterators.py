"""`map`, `filter`, `itertools` and `zip(*rows)`, where Python could not go through the items."""

from __future__ import annotations

import functools
import itertools
import operator
from collections.abc import Callable, Iterator
from typing import Any

from ngjit.errors import UnsupportedError, user_line
from ngjit.frontend.calls.containers import starred
from ngjit.frontend.calls.generators import can_push
from ngjit.frontend.control.merging import TreeForm
from ngjit.frontend.control.sequences import counted_of
from ngjit.frontend.recording.creations import Creation, may_promote
from ngjit.frontend.recording.graph import check, user_location
from ngjit.frontend.recording.registry import CONTAINER_RULES
from ngjit.frontend.values.container import Container, TracedText
from ngjit.frontend.values.operands import contains_traced
from ngjit.ir.index import index_val
from ngjit.library import iterators, lists
from ngjit.rules.common.algorithms import call_algorithm
from ngjit.rules.containers.functions import is_long
from ngjit.rules.containers.lists import TracedTuple
from ngjit.rules.containers.sequences import TracedSequence


def _needs_loop(items: Any) -> bool:
    if isinstance(items, TracedText) or not may_promote():
        return False
    return isinstance(items, Container) or can_push(items) or is_long(items, contains_traced(items))


def _where(position: slice, algorithm: Callable[..., Any]) -> Callable[..., Any]:
    """A rule that takes the call if one of the iterables, which are at `position`, needs a loop."""

    def apply(*args: Any, **kwargs: Any) -> Any:
        is_taken = any(map(_needs_loop, args[position])) and "strict" not in kwargs
        return call_algorithm(algorithm, *args, **kwargs) if is_taken else NotImplemented

    return apply


def _filter(test: Any, items: Any, /) -> Any:
    """The test may read data, whatever the items are."""
    is_plain = type(items) in (list, tuple) or counted_of(items) is not None or can_push(items)
    is_taken = is_plain and may_promote()
    return call_algorithm(iterators.filtered, test, items) if is_taken else NotImplemented


def _enumerate(iterable: Any, start: Any = 0) -> Any:
    is_taken = can_push(iterable) and type(start) is int
    return call_algorithm(iterators.numbered, iterable, start) if is_taken else NotImplemented


def _chain(*iterables: Any) -> Any:
    is_taken = any(map(_needs_loop, iterables))
    return call_algorithm(iterators.chained, iterables) if is_taken else NotImplemented


def _chain_from(iterables: Any, /) -> Any:
    if type(iterables) in (list, tuple):
        return _chain(*iterables)
    is_taken = _needs_loop(iterables)
    return call_algorithm(iterators.chained, iterables) if is_taken else NotImplemented


def _combinations(iterable: Any, r: Any) -> Any:
    if not _needs_loop(iterable) or operator.index(r) < 0:
        return NotImplemented
    return call_algorithm(iterators.combinations, call_algorithm(list, iterable), operator.index(r))


def _product(*iterables: Any, repeat: Any = 1) -> Any:
    if all(isinstance(each, range) for each in iterables) or not any(map(_needs_loop, iterables)):
        return NotImplemented
    pools = tuple(call_algorithm(list, each) for each in iterables)
    return call_algorithm(iterators.product, pools * operator.index(repeat))


def _column(rows: TracedSequence, at: int) -> TracedTuple:
    column = TracedTuple.empty_(Creation.here(at), may_be_empty=False)
    call_algorithm(lists.for_each, rows, lambda row: column.push_(row[at]))
    return column


class _Columns:
    """`zip(*rows)`, for rows of one length. It has that many items, or none if there is no row."""

    def __init__(self, rows: TracedSequence, width: int) -> None:
        self._has_rows, self._where = index_val(rows.length_) > 0, user_line()
        self._may_be_empty = rows.type_.fact("may_be_empty")
        self._rest = [_column(rows, at) for at in range(width)]

    __class__ = property(lambda self: zip)

    def require_rows_(self, error: Callable[[], Exception]) -> None:
        if self._may_be_empty:
            with user_location():
                check(self._has_rows, error)

    def __iter__(self) -> Iterator[Any]:
        reason = "zip(*rows) was given no rows, and its items are not assigned straight to names."
        remedy = "Test for an empty list first."
        self.require_rows_(functools.partial(UnsupportedError, reason, remedy, self._where))
        return self

    def __next__(self) -> Any:
        iter(self)
        if not self._rest:
            raise StopIteration
        return self._rest.pop(0)


def _starred(function: Any, items: Any) -> Any:
    """`function(*items)`."""
    if not isinstance(items, TracedSequence) or isinstance(items.length_, int):
        return NotImplemented
    if function is itertools.chain:
        return _chain_from(call_algorithm(list, items))
    if function is not zip:
        return NotImplemented
    form = items.type_.fact("item")
    if isinstance(form, TreeForm):
        return _Columns(items, len(form.leaves))
    return call_algorithm(iterators.chained, (call_algorithm(iterators.columns, items),))


_FIRST, _REST = slice(1), slice(1, None)
CONTAINER_RULES.update(
    {
        map: _where(_REST, iterators.mapped),
        filter: _filter,
        enumerate: _enumerate,
        functools.reduce: _where(slice(1, 2), iterators.reduced),
        itertools.accumulate: _where(_FIRST, iterators.accumulated),
        itertools.pairwise: _where(_FIRST, iterators.pairwise),
        itertools.chain: _chain,
        itertools.chain.from_iterable: _chain_from,
        itertools.combinations: _combinations,
        itertools.product: _product,
        starred: _starred,
    }
)
