"""Covariance and correlation matrices, in terms of means and one product."""

from __future__ import annotations

from typing import Any

import numpy as np

from ngjit.frontend.recording.registry import rule
from ngjit.frontend.values.array import TracedArray
from ngjit.frontend.values.operands import as_array
from ngjit.frontend.values.shapes import require_equal
from ngjit.ir.index import at_most
from ngjit.ir.types import FLOAT64
from ngjit.rules.common.algorithms import has_room
from ngjit.rules.common.promotion import cast, converted
from ngjit.rules.common.reducing import require
from ngjit.rules.common.subscripts import with_axis
from ngjit.rules.host.calls import call_on_host


def _variables(array: TracedArray, rowvar: Any) -> TracedArray:
    """A row for each variable."""
    return with_axis(array, 0) if array.ndim < 2 else array if rowvar else array.transposed([1, 0])


def _is_plain(array: TracedArray, rowvar: Any) -> bool:
    """NumPy's result has another rank for one variable, and its releases differ on one sample."""
    if array.ndim not in (1, 2) or 0 in array.extents:
        return False
    variables, samples = _variables(array, rowvar).extents
    is_lone_row = not rowvar and array.ndim == 2 and samples == 1
    return (isinstance(variables, int) or at_most(2, variables)) and not is_lone_row


def _weights(given: Any, name: str, count: Any) -> Any:
    weights: Any = converted(as_array(given), FLOAT64)
    if name == "fweights":
        require(weights == np.around(weights), lambda: TypeError("fweights must be integer"))
    if weights.ndim != 1:
        raise RuntimeError(f"cannot handle multidimensional {name}")
    mismatch = f"incompatible numbers of samples and {name}"
    require_equal(weights.extents[0], count, lambda *_: RuntimeError(mismatch))
    require(~(weights < 0), lambda: ValueError(f"{name} cannot be negative"))
    return weights.restrided(extents=[count])


@rule(np.cov)
def cov(
    m: Any,
    y: Any = None,
    rowvar: Any = True,
    bias: Any = False,
    ddof: Any = None,
    fweights: Any = None,
    aweights: Any = None,
    *,
    dtype: Any = None,
) -> Any:
    arrays = [as_array(each) for each in (m, y) if each is not None]
    chosen = np.result_type(*(each.dtype for each in arrays), FLOAT64) if dtype is None else dtype
    is_plain = all(_is_plain(each, rowvar) for each in arrays)
    if not (is_plain and has_room()) or np.dtype(chosen).char not in "fdFD":
        return call_on_host(np.cov, m, y, rowvar, bias, ddof, fweights, aweights, dtype=dtype)
    if ddof is None:
        ddof = 0 if bias else 1
    elif not (isinstance(ddof, int | np.integer) or ddof == int(ddof)):
        raise ValueError("ddof must be integer")
    rows = [converted(_variables(each, rowvar), np.dtype(chosen)) for each in arrays]
    x: Any = np.concatenate(rows) if rows[1:] else rows[0]
    counts, trust = (
        None if given is None else _weights(given, name, x.extents[1])
        for given, name in ((fweights, "fweights"), (aweights, "aweights"))
    )
    weights = trust if counts is None else counts if trust is None else counts * trust
    total = x.shape[1] if weights is None else weights.sum()
    freedom = total - (ddof if trust is None else ddof * (weights * trust).sum() / total)
    centred: Any = cast(x - np.average(x, 1, weights, keepdims=True), x.dtype)
    product = centred @ (centred if weights is None else centred * weights).T.conj()
    scale: Any = cast(np.maximum(cast(freedom, FLOAT64), 0), FLOAT64)
    product *= 1 / scale
    return product.squeeze() if product.extents == (1, 1) else product


@rule(np.corrcoef)
def corrcoef(x: Any, y: Any = None, rowvar: Any = True, *old: Any, **keywords: Any) -> Any:
    if old or keywords.keys() - {"dtype"} or not has_room():  # early NumPy 2 ignores the first two
        return call_on_host(np.corrcoef, x, y, rowvar, *old, **keywords)
    c = cov(x, y, rowvar, **keywords)
    if not c.ndim:
        return c / c
    deviation = np.sqrt(np.diagonal(c).real)
    c = c / deviation[:, None] / deviation
    for part in (c.real, c.imag) if c.dtype.kind == "c" else (c,):
        np.clip(part, -1, 1, out=part)
    return c
