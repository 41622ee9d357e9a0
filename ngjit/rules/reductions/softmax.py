"""`logsumexp`, `softmax` and `log_softmax` of `scipy.special`."""

from __future__ import annotations

from typing import Any

import numpy as np

from ngjit.frontend.recording.registry import apply_rule, named_rule
from ngjit.frontend.values.array import TracedArray
from ngjit.frontend.values.operands import as_value
from ngjit.ir.index import lower_bound
from ngjit.ir.types import FLOAT32, FLOAT64


def _floats(value: Any) -> Any:
    """None for what is left to SciPy, such as an array that may be empty."""
    array = as_value(value) if isinstance(value, TracedArray | list | tuple) else None
    if not (isinstance(array, TracedArray) and array.ndim):
        return None
    is_usual = array.dtype in (FLOAT32, FLOAT64, np.int64)
    if not is_usual or any(extent == 0 for extent in array.extents):
        return None
    return array.astype(FLOAT64) if array.dtype.kind == "i" else array


def _where(*operands: Any) -> Any:
    return apply_rule(np.where, *operands)


@named_rule("scipy.special.logsumexp")
def logsumexp(
    a: Any, axis: Any = None, b: Any = None, keepdims: Any = False, return_sign: Any = False
) -> Any:
    """The greatest terms stay out of the sum, so that a result near one of them is accurate."""
    x = _floats(a)
    if x is None or b is not None or return_sign is not False:
        return NotImplemented
    may_be_empty = any(lower_bound(extent) < 1 for extent in x.extents)
    top = x.max(axis, keepdims=True, **({"initial": -np.inf} if may_be_empty else {}))
    is_top = x == top
    rest = _where(is_top, 0, np.exp(x - top)).sum(axis, keepdims=True)
    ties = is_top.astype(x.dtype).sum(axis, keepdims=True) - 1
    total = np.log1p(rest + ties) + top
    return total if keepdims else total.squeeze(axis)[()]


@named_rule("scipy.special.softmax")
def softmax(x: Any, axis: Any = None) -> Any:
    if (x := _floats(x)) is None:
        return NotImplemented
    powers = np.exp(x - x.max(axis, keepdims=True))
    return powers / powers.sum(axis, keepdims=True)


@named_rule("scipy.special.log_softmax")
def log_softmax(x: Any, axis: Any = None) -> Any:
    if (x := _floats(x)) is None:
        return NotImplemented
    top = x.max(axis, keepdims=True)
    shifted = x - _where(np.isfinite(top), top, 0)
    return shifted - np.log(np.exp(shifted).sum(axis, keepdims=True))
