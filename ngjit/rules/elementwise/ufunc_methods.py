"""The methods of ufuncs: `reduce`, `accumulate`, `outer` and `at`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from ngjit.frontend.recording.registry import ANY_UFUNC, rule
from ngjit.frontend.values.operands import as_array
from ngjit.rules.elementwise.formulas.table import row_of
from ngjit.rules.elementwise.ufuncs import call_ufunc
from ngjit.rules.host.calls import call_on_host
from ngjit.rules.indexing.scatter import scatter
from ngjit.rules.reductions.scans import accumulate
from ngjit.rules.reductions.ufunc_reduce import reduce
from ngjit.rules.shape.views import expand_dims


def outer(ufunc: np.ufunc, a: Any, b: Any, /, **keywords: Any) -> Any:
    left, right = as_array(a), as_array(b)
    return ufunc(expand_dims(left, range(left.ndim, left.ndim + right.ndim)), right, **keywords)


def at(ufunc: np.ufunc, a: Any, indices: Any, b: Any = None, /) -> None:
    if not isinstance(a, np.ndarray):
        raise TypeError("first operand must be array")
    target, values = as_array(a), [] if b is None else [as_array(b)]
    # For NumPy's errors; no position is named, so nothing is computed.
    ufunc.at(np.zeros(1, target.dtype), [], *(np.zeros(1, each.dtype) for each in values))
    update = ufunc if values else lambda item, _: ufunc(item)
    scatter(target, indices, values[0] if values else 0, update)


_METHODS: dict[str, Callable[..., Any]] = {
    "reduce": reduce,
    "accumulate": accumulate,
    "outer": outer,
    "at": at,
}


@rule(ANY_UFUNC)
def any_ufunc(ufunc: np.ufunc, method: str, *inputs: Any, **keywords: Any) -> Any:
    if method == "__call__":
        return call_ufunc(ufunc, *inputs, **keywords)
    if row_of(ufunc) and method in _METHODS:
        return _METHODS[method](ufunc, *inputs, **keywords)
    return call_on_host(getattr(ufunc, method), *inputs, **keywords)
