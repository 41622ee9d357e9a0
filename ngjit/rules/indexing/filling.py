"""Functions that overwrite an array, or the items of it that a mask chooses."""

from __future__ import annotations

from typing import Any

import numpy as np

from ngjit.frontend.recording.registry import rule
from ngjit.frontend.values.operands import as_array, as_value
from ngjit.frontend.values.primitives import assign
from ngjit.frontend.values.scalar import TracedScalar
from ngjit.ir.types import BOOL
from ngjit.rules.common.coercion import packed, source_for
from ngjit.rules.common.promotion import as_copied, cast, stand_in, weak_type
from ngjit.rules.elementwise.ufuncs import require_cast, writable
from ngjit.rules.host.calls import call_on_host
from ngjit.rules.indexing.masks import assign_where


@rule(method="fill")
def fill(a: Any, value: Any) -> None:
    array = as_array(a)
    assign(array, TracedScalar(packed(value, array.item_dtype)))


@rule(np.copyto)
def copyto(dst: Any, src: Any, casting: Any = "same_kind", where: Any = True) -> None:
    np.copyto(np.empty((), dst.dtype), _model(src), casting, _model(where))  # for NumPy's errors
    target = writable(dst)
    values = as_copied(src, target.item_dtype) if weak_type(src) else as_value(src)
    if where is True:
        assign(target, values)
    else:
        assign_where(target, cast(where, BOOL), values)


def _model(value: Any) -> Any:
    return stand_in(value) if weak_type(value) else np.ones((), as_value(value).dtype)


@rule(np.putmask)
def putmask(a: Any, /, mask: Any, values: Any) -> None:
    target, chosen = writable(a), as_array(mask)
    if isinstance(values, np.ndarray):
        require_cast(values.dtype, target.dtype, "safe")
    source = source_for(values, target.dtype)
    if chosen.extents == target.extents and source.extents in ((), target.extents):
        assign_where(target, cast(chosen, BOOL), source)
    else:  # NumPy pairs the items by their number, and repeats the values
        call_on_host(np.putmask, target, chosen, source)
