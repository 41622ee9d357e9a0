"""Bounded integers, and the choices and shuffles that are made of them."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from ngjit.frontend.calls.tables import item_of
from ngjit.frontend.recording.graph import user_location
from ngjit.frontend.recording.registry import apply_rule
from ngjit.frontend.values.array import TracedArray
from ngjit.frontend.values.primitives import Value, copy_of, positions
from ngjit.frontend.values.scalar import PYTHON_DTYPES, TracedScalar, as_index, as_python_int
from ngjit.frontend.values.shapes import broadcast_shape, stretched
from ngjit.frontend.values.storage import new_array
from ngjit.ir.casts import convert_to_real
from ngjit.ir.index import INT64_MAX, greatest, index_of, index_val, least, lower_bound
from ngjit.ir.linear import Index, product
from ngjit.ir.scalar import Val, constant, is_nan
from ngjit.ir.types import FLOAT64, INT64, UINT64, DType
from ngjit.library.random import sampling
from ngjit.rules.common.algorithms import call_algorithm
from ngjit.rules.common.native import cost_of
from ngjit.rules.common.promotion import cast
from ngjit.rules.random.arguments import (
    GENERATOR,
    LEGACY,
    are_few_words,
    draw_each,
    draws,
    fill,
    is_run_time_list,
    new_result,
    numbers,
    require,
    require_usual,
)
from ngjit.rules.random.distributions import random
from ngjit.rules.random.streams import Stream, real_number


def _bounded(stream: Stream, low: Val, span: Val) -> Val:
    """From `low` to `low + span`. A `RandomState` rejects what a mask lets through."""
    mask = span.bitcast(UINT64)
    for shift in (1, 2, 4, 8, 16, 32) if stream.is_legacy else ():
        mask |= mask >> shift
    arguments = low, span, mask, int(stream.is_legacy)
    drawn: Val = stream.routine("bounded_uint64", *arguments, returns=INT64)
    return drawn


def _fill_bounded(stream: Stream, low: Val, span: Val, out: TracedArray) -> TracedArray:
    """Narrow integers share the bits of one draw, within one call."""
    bits = np.dtype(f"u{out.itemsize}")
    name = f"bounded_{'bool' if out.dtype.kind == 'b' else bits.name}_fill"
    limits = [convert_to_real(convert_to_real(each, bits), UINT64) for each in (low, span)]

    def routine(count: Index, items: TracedArray) -> None:
        arguments = *limits, count, int(stream.is_legacy), items
        stream.routine(name, *arguments, writes=[items], cost=cost_of(count))

    return fill(out, routine)


def _as_given(number: Val, model: Any) -> TracedScalar:
    dtype = PYTHON_DTYPES.get(type(model)) or model.dtype
    return TracedScalar(convert_to_real(number, dtype), type(model) in PYTHON_DTYPES)


def _integers(
    stream: Stream, method: Any, low: Any, high: Any, size: Any, dtype: Any, is_closed: bool
) -> Value:
    """`method(low, high)` is the same call on a spare generator."""
    items: DType = np.dtype(dtype)
    require_usual(items.kind in "biu" and items.isnative)
    bounds = [numbers(each, "iu") for each in ((0, low) if high is None else (low, high))]
    least_, most = (0, 1) if items.kind == "b" else (np.iinfo(items).min, np.iinfo(items).max)
    has_arrays = any(each.ndim for each in bounds)

    def refused(start: int, stop: int) -> None:
        method([start] if has_arrays else start, stop)

    def checked(start: Val, stop: Val, is_needless: Val | None = None) -> tuple[Val, Val]:
        start, stop = convert_to_real(start, INT64), convert_to_real(stop, INT64)
        last = stop if is_closed else stop - 1
        holds = start <= stop if is_closed else start < stop
        if items != INT64:
            holds &= (start >= least_) & (last <= min(most, INT64_MAX))
        require(holds if is_needless is None else holds | is_needless, refused, start, stop)
        return start, last - start

    if has_arrays:
        require_usual(size is None and items.itemsize >= 4)
        out = new_array(broadcast_shape(*(each.extents for each in bounds)), items)
        with user_location(), positions(out.extents) as at:
            checked(*(_item_at(each, out, at) for each in bounds))

        def draw(start: Val, stop: Val) -> Val:
            start, stop = convert_to_real(start, INT64), convert_to_real(stop, INT64)
            return _bounded(stream, start, stop - start - int(not is_closed))

        return draw_each(draw, bounds, out, items)
    with user_location():
        first, second = (real_number(each, INT64) for each in bounds)
        if size is not None:
            out = new_result(size, items)
            is_empty = index_val(product(out.extents)).equals(0)
            return _fill_bounded(stream, *checked(first, second, is_empty), out)
        start, span = checked(first, second)
        if items.itemsize < 4:
            drawn = _fill_bounded(stream, start, span, new_array((), items)).read(())
            return _as_given(convert_to_real(drawn, items), method(0, 1))
        last = index_of(second.value) - int(not is_closed) if second.known is not None else None
        drawn = _bounded(stream, start, span)
        if last is not None and first.known is not None:
            drawn = index_val(_known_between(drawn, int(first.known), last))
        return _as_given(drawn, method(0, 1))


def _known_between(drawn: Val, low: Index, high: Index) -> Index:
    """The clamp changes nothing, and proves a subscript right."""
    return least(greatest(index_of(drawn.value), low), high)


def _item_at(value: Value, like: TracedArray, at: list[Index]) -> Any:
    if isinstance(value, TracedScalar):
        return value.number
    return stretched(value, like.extents).read(at)


@draws("integers", of=GENERATOR)
def integers(
    stream: Stream,
    low: Any,
    high: Any = None,
    size: Any = None,
    dtype: Any = np.int64,
    endpoint: Any = False,
) -> Value:
    require_usual(type(endpoint) is bool)
    spare = stream.spare()

    def method(start: Any, stop: Any) -> Any:
        return spare.integers(start, stop, dtype=dtype, endpoint=endpoint)

    return _integers(stream, method, low, high, size, dtype, endpoint)


@draws("randint", of=LEGACY)
def randint(stream: Stream, low: Any, high: Any = None, size: Any = None, dtype: Any = int) -> Any:
    spare = stream.spare()

    def method(start: Any, stop: Any) -> Any:
        return spare.randint(start, stop, dtype=dtype)

    return _integers(stream, method, low, high, size, dtype, False)


class _UpTo:
    """The draws of `ngjit.library.random.sampling`."""

    def __init__(self, stream: Stream) -> None:
        self._stream = stream

    def masked(self, most: Any) -> Any:
        drawn = self._stream.routine("interval", real_number(most, INT64), returns=INT64)
        return as_python_int(_known_between(drawn, 0, as_index(most)))

    def scaled(self, most: Any) -> Any:
        drawn = _bounded(self._stream, constant(0, INT64), real_number(most, INT64))
        return as_python_int(_known_between(drawn, 0, as_index(most)))


def _axis_of(array: Value, axis: Any) -> int:
    require_usual(type(axis) is int and -array.ndim <= axis < array.ndim)
    return normalize_axis_index(axis, array.ndim)


@draws("shuffle", of=GENERATOR)
def shuffle(stream: Stream, x: Any, axis: Any = 0) -> None:
    if type(axis) is int and axis == 0 and is_run_time_list(x):
        call_algorithm(sampling.shuffle, x, _UpTo(stream).masked)
        return
    require_usual(isinstance(x, TracedArray) and x.writeable)
    rows = x.swapaxes(0, _axis_of(x, axis))
    require_usual(all(lower_bound(extent) > 0 for extent in rows.extents[1:]))
    if x.ndim == 1 and x.dtype.names:  # a record is a view, which a swap would overwrite
        rows = rows[:, None]
    algorithm = sampling.shuffle if rows.ndim == 1 else sampling.shuffle_rows
    call_algorithm(algorithm, rows, _UpTo(stream).masked)


@draws("shuffle", of=LEGACY)
def legacy_shuffle(stream: Stream, x: Any) -> None:
    shuffle(stream, x)


@draws("permutation", of=GENERATOR)
def permutation(stream: Stream, x: Any, axis: Any = 0) -> Any:
    items = _population(x)
    if not items.ndim:
        require_usual(items.dtype.kind == "i" and not isinstance(x, np.ndarray))
        items = apply_rule(np.arange, as_python_int(index_of(real_number(items, INT64).value)))
    elif items.ndim == 1:
        items = copy_of(items)
    if items.ndim == 1:
        shuffle(stream, items, axis)
        return items
    axis = _axis_of(items, axis)
    return items[(slice(None),) * axis + (permutation(stream, items.shape[axis]),)]


@draws("permutation", of=LEGACY)
def legacy_permutation(stream: Stream, x: Any) -> Any:
    return permutation(stream, x)


def _weights(stream: Stream, p: Any, population: Val) -> Any:
    """The probabilities in float64, once they have passed NumPy's tests."""
    given, choose = numbers(p), stream.spare().choice
    assert isinstance(given, TracedArray)
    is_float_array = isinstance(p, np.ndarray) and given.dtype.kind == "f"
    precision = max(np.finfo(FLOAT64).eps, np.finfo(given.dtype).eps if is_float_array else 0)
    weights = cast(given, FLOAT64)
    require(population.equals(index_val(given.extents[0])), lambda: choose(1, p=[0.5, 0.5]))
    total = real_number(call_algorithm(sampling.compensated_sum, weights))
    require(~is_nan(total), lambda: choose(1, p=[math.nan]))
    with positions(given.extents) as at:
        require(convert_to_real(given.read(at), FLOAT64) >= 0, lambda: choose(2, p=[-1, 2]))
    require(abs(total - 1) <= float(np.sqrt(precision)), lambda: choose(1, p=[2]))
    return weights


def _distinct(
    stream: Stream, population: Val, weights: Any, out: TracedArray, is_shuffled: bool
) -> None:
    choose, everyone = stream.spare().choice, TracedScalar(population, is_python=True)
    count = product(out.extents)
    require(index_val(count) <= population, lambda: choose(1, 2, replace=False))
    if weights is not None:
        possible = real_number(np.count_nonzero(weights), INT64)
        require(index_val(count) <= possible, lambda: choose(2, 2, replace=False, p=[0, 1]))
        chosen: Any = new_array([count], INT64)
        call_algorithm(sampling.sample_by_weight, chosen, weights, stream.uniform)
    elif stream.is_legacy:
        chosen = permutation(stream, everyone)[: as_python_int(count)]
    else:
        chosen, up_to = new_array([count], INT64), _UpTo(stream).scaled
        call_algorithm(sampling.sample_distinct, chosen, everyone, up_to, is_shuffled)
    out[...] = chosen.reshape(out.shape)


def _population(a: Any) -> Value:
    """An array's items are only moved, so they may also be dates, strings or records."""
    return a if isinstance(a, TracedArray) and a.ndim == 1 else numbers(a, "biufc")


@draws("choice", of=GENERATOR)
def choice(
    stream: Stream,
    a: Any,
    size: Any = None,
    replace: Any = True,
    p: Any = None,
    axis: Any = 0,
    shuffle: Any = True,
) -> Any:
    if size is None and type(a) in (list, tuple) and are_few_words(a):
        return item_of(tuple(np.array(a)), choice(stream, len(a), size, replace, p, axis, shuffle))
    items, choose = _population(a), stream.spare().choice
    require_usual(type(replace) is type(shuffle) is bool)
    require_usual(p is None or numbers(p).ndim == 1)
    require_usual(items.ndim or items.dtype.kind == "i")
    require_usual(items.ndim < 2 or not stream.is_legacy)
    axis = _axis_of(items, axis) if items.ndim else 0
    out = None if size is None else new_result(size, INT64)
    require_usual(out.ndim if out is not None else replace)
    with user_location():
        population = index_val(items.extents[axis]) if items.ndim else real_number(items, INT64)
        is_needless = index_val(1 if out is None else product(out.extents)).equals(0)
        nothing: Any = [] if items.ndim else 0
        require((population > 0) | is_needless, lambda: choose(nothing))
        zero, chosen = constant(0, INT64), out
        weights = None if p is None else _weights(stream, p, population)
        if out is not None and not replace:
            _distinct(stream, population, weights, out, shuffle)
        elif weights is not None:
            shares = call_algorithm(sampling.cumulative_shares, weights)
            chosen = apply_rule(np.searchsorted, shares, random(stream, size), side="right")
        elif out is None:
            chosen = _UpTo(stream).scaled(TracedScalar(population - 1))
        else:
            _fill_bounded(stream, zero, population - 1, out)
    if items.ndim == 1:
        return items[chosen]
    if items.ndim:
        return apply_rule(np.take, items, chosen, axis=axis)
    if out is not None:
        return chosen
    return _as_given(real_number(chosen, INT64), choose(1, p=None if p is None else [1.0]))


@draws("choice", of=LEGACY)
def legacy_choice(
    stream: Stream, a: Any, size: Any = None, replace: Any = True, p: Any = None
) -> Any:
    return choice(stream, a, size, replace, p)
