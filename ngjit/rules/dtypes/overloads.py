"""What some functions do in place of their rules, given a date, a record or an array of strings.

An overload gives the result, or `ON_HOST`, or `NotImplemented` to leave the call to the rule.
"""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from ngjit.frontend.values.array import TracedArray, TracedRecord
from ngjit.frontend.values.compound import code_units, field_of
from ngjit.frontend.values.operands import as_array
from ngjit.frontend.values.traced import Traced
from ngjit.ir.types import is_compound, is_date, is_supported
from ngjit.quiet import accepts
from ngjit.rules.common.promotion import stand_in, weak_type
from ngjit.rules.elementwise.operators import UFUNCS

ON_HOST: Any = object()
OVERLOADS: dict[str, Callable[..., Any]] = {}
_OPERANDS = (Traced, np.ndarray, np.generic, int, float, list, tuple)


def _overload(*names: str) -> Callable[[Any], Any]:
    return lambda function: OVERLOADS.update(dict.fromkeys(names, function)) or function


def _operator(function: Any, left: Any, right: Any) -> Any:
    """NumPy computes with Python's own dates as objects, and finds unlike types unequal."""
    if not (isinstance(left, _OPERANDS) and isinstance(right, _OPERANDS)):
        return ON_HOST
    if function in (operator.eq, operator.ne):
        models = [weak_type(x) or as_array(x).dtype for x in (left, right)]
        return NotImplemented if accepts(np.equal.resolve_dtypes, (*models, None)) else ON_HOST
    return NotImplemented


def _equality(function: Any, left: Any, right: Any) -> Any:
    if all(isinstance(x, (*_OPERANDS, str, bytes)) for x in (left, right)):
        first, second = as_array(left), as_array(right)
        are_strings = first.dtype.kind == second.dtype.kind and first.dtype.kind in "SU"
        if are_strings or (is_compound(first.dtype) and first.dtype == second.dtype):
            return _same_items(first, second) ^ (function is operator.ne)
        if is_compound(first.dtype) or is_compound(second.dtype):
            return ON_HOST
    return _operator(function, left, right)


def _same_items(left: TracedArray, right: TracedArray) -> Any:
    if left.dtype.names:
        pairs = ((field_of(left, name), field_of(right, name)) for name in left.dtype.names)
        fields = (_in_all(_same_items(a, b), a.ndim - left.ndim) for a, b in pairs)
        return functools.reduce(operator.and_, fields)
    if not is_compound(left.dtype):
        return np.equal(left, right)
    narrow, wide = sorted(map(code_units, (left, right)), key=lambda each: each.shape[-1])
    width = narrow.shape[-1]
    return _in_all(narrow == wide[..., :width], 1) & _in_all(wide[..., width:] == 0, 1)


def _in_all(holds: Any, last_axes: int) -> Any:
    return holds.all(tuple(range(-last_axes, 0))) if last_axes else holds


for _function in UFUNCS.keys() - {operator.neg, operator.pos, operator.invert, abs}:
    _is_equality = _function in (operator.eq, operator.ne)
    _overload(_function.__name__)(
        functools.partial(_equality if _is_equality else _operator, _function)
    )


@_overload("astype")
def _astype(value: Any, dtype: Any, *options: Any, **keywords: Any) -> Any:
    source, target = value.dtype, np.dtype(dtype)
    is_text = source.kind in "SU" or target.kind in "SU"
    is_copy = source.kind == target.kind and target.itemsize
    return NotImplemented if (is_copy if is_text else is_supported(target)) else ON_HOST


@_overload("int64", "float64")
def _number_of(value: Any) -> Any:
    """Whether it goes by way of Python's date depends on the unit."""
    is_counted = is_date(as_array(value).dtype) and accepts(np.int64, stand_in(value))
    return NotImplemented if is_counted else ON_HOST


@_overload("where")
def _where(condition: Any, *choices: Any) -> Any:
    return NotImplemented if choices else ON_HOST


@_overload("item", "tolist")
def _fields_of(record: Any, *position: Any) -> Any:
    if position or not (record.dtype.names and type(record) is TracedRecord):
        return ON_HOST
    return tuple(each if isinstance(each, np.ndarray) else each.item() for each in record)
