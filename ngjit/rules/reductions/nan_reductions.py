"""Reductions that skip NaNs."""

from __future__ import annotations

from typing import Any

import numpy as np

from ngjit.frontend.recording.registry import rule
from ngjit.frontend.values.array import TracedArray
from ngjit.frontend.values.operands import as_array
from ngjit.frontend.values.primitives import Value, copy_of
from ngjit.ir.types import INT64, kind
from ngjit.rules.common.reducing import NO_VALUE, give, require, without_nans
from ngjit.rules.reductions import statistics
from ngjit.rules.reductions.statistics import (
    degrees_of_freedom_lost,
    per_item,
    root,
    squared_magnitude,
)
from ngjit.rules.reductions.totals import extreme_rule
from ngjit.rules.reductions.ufunc_reduce import reduce


def _register_total(function: Any, plain: Any, identity: int) -> None:
    @rule(function)
    def total(a: Any, *arguments: Any, **keywords: Any) -> Any:
        return plain(without_nans(as_array(a), identity), *arguments, **keywords)


def _register_position(function: Any, plain: Any, worst: float) -> None:
    @rule(function)
    def position(a: Any, axis: Any = None, out: Any = None, *, keepdims: Any = False) -> Any:
        array = as_array(a)
        if kind(array.dtype) in "fc":
            require(~np.isnan(array).all(axis), lambda: ValueError("All-NaN slice encountered"))
        return plain(without_nans(array, worst), axis, out, keepdims=keepdims)


_register_total(np.nansum, np.sum, 0)
_register_total(np.nanprod, np.prod, 1)
_register_position(np.nanargmax, np.argmax, -np.inf)
_register_position(np.nanargmin, np.argmin, np.inf)
rule(np.nanmax)(extreme_rule(np.fmax))
rule(np.nanmin)(extreme_rule(np.fmin))


def _require_inexact(dtype: Any, out: Any) -> None:
    if dtype is not None and kind(np.dtype(dtype)) not in "fc":
        raise TypeError("If a is inexact, then dtype must be inexact")
    if out is not None and kind(out.dtype) not in "fc":
        raise TypeError("If a is inexact, then out must be inexact")


def _number_count(array: TracedArray, axis: Any, keepdims: Any, where: Any) -> Value:
    return reduce(np.add, ~np.isnan(array), axis, INT64, keepdims=keepdims, where=where)


@rule(np.nanmean)
def nanmean(
    a: Any,
    axis: Any = None,
    dtype: Any = None,
    out: Any = None,
    keepdims: Any = False,
    *,
    where: Any = True,
) -> Value:
    array = as_array(a)
    if kind(array.dtype) not in "fc":
        return statistics.mean(array, axis, dtype, out, keepdims, where=where)
    _require_inexact(dtype, out)
    total = reduce(np.add, without_nans(array, 0), axis, dtype, out, keepdims, where=where)
    return give(per_item(total, _number_count(array, axis, keepdims, where)), out)


@rule(np.nanvar)
def nanvar(
    a: Any,
    axis: Any = None,
    dtype: Any = None,
    out: Any = None,
    ddof: Any = 0,
    keepdims: Any = False,
    *,
    where: Any = True,
    mean: Any = NO_VALUE,
    correction: Any = NO_VALUE,
) -> Value:
    array, ddof = as_array(a), degrees_of_freedom_lost(ddof, correction)
    if kind(array.dtype) not in "fc":
        return statistics.var(array, axis, dtype, out, ddof, keepdims, where=where, mean=mean)
    _require_inexact(dtype, out)
    if mean is NO_VALUE:
        mean = nanmean(array, axis, dtype, keepdims=True, where=where)
    deviations = np.where(np.isnan(array), 0, copy_of(array - mean, array.item_dtype))
    total = reduce(np.add, squared_magnitude(deviations), axis, dtype, out, keepdims, where=where)
    freedom = _number_count(array, axis, keepdims, where) - ddof
    return give(as_array(np.where(freedom <= 0, np.nan, per_item(total, freedom))), out)


@rule(np.nanstd)
def nanstd(a: Any, *arguments: Any, **keywords: Any) -> Any:
    return root(nanvar(a, *arguments, **keywords))
