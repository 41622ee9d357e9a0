"""What a real container holds, and its contents as columns that a program can read.

All of this runs at each call, so it takes the items of one level together, in C where it can.
"""

from __future__ import annotations

import collections
import itertools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ngjit.frontend.values.scalar import PYTHON_DTYPES
from ngjit.ir.index import INT64_MAX, INT64_MIN
from ngjit.ir.types import is_supported
from ngjit.rules.containers.hashed.real_sets import layout_of

MAX_DEPTH = 6
DICTS = (dict, collections.OrderedDict, collections.defaultdict, collections.Counter)
CONTAINERS = (list, collections.deque, set, *DICTS)  # a dict's items are its pairs
Array = np.ndarray[Any, Any]


class NoDataError(Exception):
    """It holds something that a run-time container cannot."""


class Kind(NamedTuple):
    """Values of one type, and with one `detail`: a tuple's length, an array's dtype and rank."""

    type_: type
    detail: Any = None


class Facts(NamedTuple):
    """What the values of one kind have in common."""

    parts: tuple[Survey, ...] = ()  # of a tuple's places, or of the items of all the lists
    sizes: tuple[int | None, ...] = ()  # the extents and steps, or the length; None if they differ
    may_be_empty: bool = False


Survey = dict[Kind, Facts]


def _kind(value: Any) -> Kind:
    type_ = type(value)
    if type_ is np.ndarray:
        return Kind(type_, (value.dtype, value.ndim, value.flags.writeable, value.flags.aligned))
    if type_ is collections.deque:
        return Kind(type_, value.maxlen)
    if type_ is collections.defaultdict:
        return Kind(type_, value.default_factory)
    return Kind(type_, len(value) if issubclass(type_, tuple) else None)


def _by_kind(values: Sequence[Any]) -> dict[Kind, Sequence[Any]]:
    types = set(map(type, values))
    is_uniform = len(types) == 1 and not types & {
        np.ndarray,
        collections.deque,
        collections.defaultdict,
    }
    if is_uniform and (not isinstance(values[0], tuple) or len(set(map(len, values))) == 1):
        return {_kind(values[0]): values}
    groups = collections.defaultdict(list)
    for value in values:
        groups[_kind(value)].append(value)
    return dict(groups)


def _layouts(arrays: Sequence[Array], ndim: int) -> Array:
    """A row of extents and steps for each. A step that is never taken is 0."""
    layouts = np.array([each.shape + each.strides for each in arrays], np.int64)
    layouts = layouts.reshape(len(arrays), 2 * ndim)
    layouts[:, ndim:] *= layouts[:, :ndim] > 1
    return layouts


def _parts(kind: Kind, values: Sequence[Any]) -> list[Sequence[Any]]:
    if kind.type_ in DICTS:
        return [[*itertools.chain.from_iterable(each.items() for each in values)]]
    if kind.type_ in CONTAINERS:
        return [
            values[0] if len(values) == 1 and kind.type_ is list else [*itertools.chain(*values)]
        ]
    if issubclass(kind.type_, tuple):
        return list(zip(*values, strict=True)) if values else [()] * kind.detail
    return []


def number_dtype(type_: type) -> Any:
    """None for any other type than a number's."""
    if issubclass(type_, np.number | np.bool) and not issubclass(type_, np.timedelta64):
        return (
            np.dtype(type_)
            if np.dtype(type_).type is type_ and is_supported(np.dtype(type_))
            else None
        )
    return PYTHON_DTYPES.get(type_)


def _only(numbers: set[int]) -> int | None:
    return next(iter(numbers)) if len(numbers) == 1 else None


def _facts(kind: Kind, values: Sequence[Any], depth: int) -> Facts:
    type_ = kind.type_
    parts = tuple(survey(each, depth + 1) for each in _parts(kind, values))
    if type_ in CONTAINERS and len(set(map(id, values))) == len(values):
        lengths = set(map(len, values))
        return Facts(parts, (_only(lengths) if len(values) > 1 else None,), 0 in lengths)
    if type_ is np.ndarray and is_supported(kind.detail[0]) and kind.detail[3]:
        ndim = kind.detail[1]
        layouts = _layouts(values, ndim)
        steps = (layouts[layouts[:, axis] > 1, ndim + axis] for axis in range(ndim))
        columns = [*layouts.T[:ndim], *(each if each.size else np.zeros(1, int) for each in steps)]
        return Facts((), tuple(_only(set(each.tolist())) for each in columns))
    is_tuple = type_ is tuple or (hasattr(type_, "_fields") and not type_.__dictoffset__)
    fits = type_ is not int or INT64_MIN <= min(values) <= max(values) <= INT64_MAX
    if is_tuple or values[0] is None or (number_dtype(type_) is not None and fits):
        return Facts(parts)
    raise NoDataError


def survey(values: Sequence[Any], depth: int = 0) -> Survey:
    if depth > MAX_DEPTH:
        raise NoDataError
    return {kind: _facts(kind, each, depth) for kind, each in _by_kind(values).items()}


def _covers(known: Survey, found: Survey) -> bool:
    return all(
        kind in known
        and facts.may_be_empty <= known[kind].may_be_empty
        and all(n in (None, own) for n, own in zip(known[kind].sizes, facts.sizes, strict=True))
        and all(map(_covers, known[kind].parts, facts.parts))
        for kind, facts in found.items()
    )


def fits(known: Survey, container: Any) -> bool:
    try:
        return _covers(known, survey([container]))
    except NoDataError:
        return False


def columns(known: Survey, values: Sequence[Any]) -> Iterator[tuple[Array, Sequence[Any]]]:
    """Each column, with the lists or the arrays that it has the addresses of.

    Where there are several kinds, two columns give each value's kind and its place among those.
    """
    groups = _by_kind(values)
    if len(known) > 1:
        numbers = {kind: at for at, kind in enumerate(known)}
        tags = np.array([numbers[_kind(each)] for each in values], np.int64)
        counts = np.cumsum(tags[:, None] == np.arange(len(known)), axis=0, dtype=np.int64)
        yield from ((tags, ()), (counts[np.arange(len(tags)), tags] - 1, ()))
    for kind, facts in known.items():
        own = groups.get(kind, ())
        if kind.type_ in CONTAINERS:
            yield np.cumsum([0, *map(len, own)], dtype=np.int64), ()
            yield np.zeros(len(own), np.int64), own  # the program fills these in
            if kind.type_ is set:
                tables = list(map(layout_of, own))
                yield np.cumsum([0, *map(len, tables)], dtype=np.int64), ()
                yield np.concatenate([np.zeros(0, np.int64), *tables]), ()
        elif kind.type_ is np.ndarray:
            yield np.array([each.__array_interface__["data"][0] for each in own], np.int64), own
            yield _layouts(own, kind.detail[1]), ()
        elif (dtype := number_dtype(kind.type_)) is not None:
            yield np.array(own, dtype), ()
        for part, items in zip(facts.parts, _parts(kind, own), strict=True):
            yield from columns(part, items)
