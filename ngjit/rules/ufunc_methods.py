"""The methods of ufuncs: `reduce`, `accumulate`, `outer` and `at`."""

from __future__ import annotations

from typing import Any

import numpy as np

from ngjit.rules.reducing import with_unit_axes
from ngjit.rules.scans import accumulate
from ngjit.rules.ufunc_reduce import reduce
from ngjit.trace.operands import as_array

__all__ = ["accumulate", "outer", "reduce"]


def outer(ufunc: np.ufunc, a: Any, b: Any, /, **keywords: Any) -> Any:
    left, right = as_array(a), as_array(b)
    return ufunc(with_unit_axes(left, range(left.ndim, left.ndim + right.ndim)), right, **keywords)
