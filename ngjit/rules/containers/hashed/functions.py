"""The functions that make a run-time dict or set, and those that are given one."""

from __future__ import annotations

import copy
import functools
import heapq
import math
from collections.abc import Callable, Hashable, Iterator
from typing import Any

import numpy as np

from ngjit.errors import UnsupportedError
from ngjit.frontend.calls.dispatch import call_library
from ngjit.frontend.calls.generators import can_push
from ngjit.frontend.control.branches import as_bool
from ngjit.frontend.control.sequences import CountedIterator, counted_of, length_of
from ngjit.frontend.outside.proxies import unexposed
from ngjit.frontend.recording.constants import NeedsConstant
from ngjit.frontend.recording.creations import (
    MAX_UNROLLED_ITEMS,
    Creation,
    is_promoted,
    may_promote,
    note_creation,
    promote_at,
)
from ngjit.frontend.recording.registry import CONTAINER_RULES, CONTAINERS
from ngjit.frontend.values.container import Container
from ngjit.ir.linear import product
from ngjit.library import dicts, iterators
from ngjit.rules.common.algorithms import call_algorithm
from ngjit.rules.containers.hashed.dicts import (
    TracedCounter,
    TracedDefaultDict,
    TracedDict,
    TracedOrderedDict,
    as_loop,
)
from ngjit.rules.containers.hashed.sets import TracedSet
from ngjit.rules.containers.hashed.tables import Collection
from ngjit.trees import map_leaves

Rule = Callable[..., Any]
HASHED: tuple[Any, ...] = (
    TracedDict,
    TracedOrderedDict,
    TracedDefaultDict,
    TracedCounter,
    TracedSet,
)


def _is_run_time(items: Any) -> bool:
    """Would Python need a run-time count, or trace many items one by one, to go through them?"""
    if isinstance(items, Container) or type(items) is range or not (counted := counted_of(items)):
        return isinstance(items, Container)
    count = product(map(length_of, counted.axes))
    return not isinstance(count, int) or count > MAX_UNROLLED_ITEMS


def _made(function: Any, fill: Rule, items: Any, /, *args: Any, **kwargs: Any) -> Any:
    """Python's own function is tried first, unless that is sure to fail."""
    creation = Creation.here(function.__qualname__)
    if may_promote() and (is_promoted(creation) or _is_run_time(items)):
        return fill(creation)
    try:
        return call_library(function, args, kwargs)
    except NeedsConstant as need:
        if need.is_out_of_reach:
            promote_at([creation])
        raise


def _constructor(class_: Any, /, *args: Any, **kwargs: Any) -> Any:
    factory, sources = (args[:1], args[1:]) if class_ is TracedDefaultDict else ((), args)

    def fill(creation: Hashable) -> Any:
        new = class_.empty_(creation)
        if factory:
            new.with_factory_(unexposed(factory[0]))
        new.update(*sources, **kwargs)
        return new

    return _made(class_.real_type, fill, sources[0], *args, **kwargs) if sources else NotImplemented


def _from_keys(keys: Any, value: Any = None, /) -> Any:
    def fill(creation: Hashable) -> Any:
        new = TracedDict.empty_(creation)
        call_algorithm(dicts.set_all, new, as_loop(keys), value)
        return new

    return _made(dict.fromkeys, fill, keys, keys, value)


class _Keys(CountedIterator):
    """What `iter` gives. Only a loop, or one `next`, can take its items."""


def _next(iterator: Any, *default: Any) -> Any:
    is_new = can_push(iterator) or (type(iterator) is _Keys and iterator.position == 0)
    return call_algorithm(iterators.first, iterator, *default) if is_new else NotImplemented


def _cache(function: Any, /) -> Any:
    """One that the traced code defines and calls keeps its results in a dict that can be traced."""
    creation = Creation.here("cache")
    if is_promoted(creation):
        memoised = call_algorithm(dicts.memoised, function)
        memoised.cache_info = memoised.cache_parameters = _refuse_statistics
        return memoised
    note_creation(cached := call_library(functools.cache, (function,), {}), [creation])
    return cached


def _refuse_statistics() -> None:
    raise UnsupportedError(
        "A cache that a compiled function makes keeps no statistics.",
        "Count the calls in a variable.",
    )


def _lru_cache(maxsize: Any = 128, typed: Any = False) -> Any:
    return _cache if maxsize is None and not typed else NotImplemented


CONTAINERS.update({each.real_type: each.of_ for each in HASHED})
CONTAINER_RULES.update({each.real_type: functools.partial(_constructor, each) for each in HASHED})
CONTAINER_RULES.update({dict.fromkeys: _from_keys, next: _next})
CONTAINER_RULES.update({functools.cache: _cache, functools.lru_cache: _lru_cache})


def _on_lists(function: Any, /, *args: Any, **kwargs: Any) -> Any:
    def listed(leaf: Any) -> Any:
        return call_algorithm(list, leaf) if isinstance(leaf, Collection) else leaf

    return call_algorithm(function, *map_leaves(listed, args), **kwargs)


def _deep_copy(*arguments: Any) -> Any:
    raise UnsupportedError(
        "copy.deepcopy cannot tell which values of a run-time dict are one object.",
        "Use its copy method, or copy each value in a comprehension.",
    )


_GO_THROUGH = (sum, min, max, any, all, reversed, math.prod, math.fsum, np.fromiter)
_RULES: dict[Any, Rule] = {
    bool: as_bool,
    iter: lambda items: _Keys(items.counted_(), Iterator),
    copy.deepcopy: _deep_copy,
    **{
        function: functools.partial(_on_lists, function)
        for function in (*_GO_THROUGH, heapq.nsmallest, heapq.nlargest)
    },
}


def rule_for(function: Any) -> Rule | None:
    return _RULES.get(function) if isinstance(function, Hashable) else None
