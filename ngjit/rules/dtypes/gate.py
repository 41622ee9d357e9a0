"""Keeping dates, records and strings from the rules that were written for numbers.

Such an operand reaches a rule only if that is listed here. Otherwise it goes to an overload, or to
a host call. So a new rule is right for them without knowing of them.
"""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from ngjit.errors import UnsupportedError
from ngjit.frontend.outside.provenance import package_of
from ngjit.frontend.outside.purity import NUMERIC_PACKAGES
from ngjit.frontend.recording.registry import ANY_UFUNC, FUNCTIONS, METHODS, NO_RULE, NUMBA
from ngjit.frontend.values.scalar import TracedScalar
from ngjit.frontend.values.traced import Traced
from ngjit.ir.types import is_compound, is_date
from ngjit.rules.dtypes.overloads import ON_HOST, OVERLOADS
from ngjit.rules.dtypes.plain import call_plainly
from ngjit.rules.host.calls import call_on_host

# By their names, the functions and methods that only move items, or do not look at them.
_FOR_ANY_DTYPE = frozenset(
    """
    getitem setitem len reshape ravel flatten transpose matrix_transpose swapaxes moveaxis rollaxis
    squeeze expand_dims atleast_1d atleast_2d atleast_3d flip flipud fliplr rot90 broadcast_to
    broadcast_arrays diagonal sliding_window_view as_strided view ndim shape size isfortran
    result_type can_cast iscomplexobj isrealobj array_split split vsplit hsplit dsplit unstack
    empty_like full full_like zeros_like ones_like array asarray asanyarray ascontiguousarray
    asfortranarray copy astype concatenate stack vstack hstack dstack column_stack append delete
    roll tile repeat take take_along_axis put_along_axis copyto putmask fill ndenumerate host_call
    """.split()  # noqa: SIM905
)
# Those that compute by ufuncs alone, or have been taught dates.
_FOR_DATES = _FOR_ANY_DTYPE | frozenset(
    """
    add sub mul truediv floordiv mod divmod neg pos abs iadd isub imul itruediv ifloordiv imod
    lt le gt ge eq ne bool datetime64 timedelta64 int64 float64 where select clip array_equal
    sum max amax min amin nanmax nanmin ptp argmax argmin mean cumsum diff searchsorted
    """.split()  # noqa: SIM905
)
_CONVERSIONS = (int, float, complex, round, abs, divmod, pow, bool)
_MAX_DEPTH = 4  # a date that lies deeper is refused by its first arithmetic

Rule = Callable[..., Any]


def _dtypes_in(operands: Iterable[Any], depth: int = _MAX_DEPTH) -> list[Any]:
    """Those that are not of numbers."""
    found = []
    for each in operands:
        class_ = type(each)
        if issubclass(class_, (Traced, np.ndarray, np.datetime64, np.timedelta64, np.void)):
            if each.dtype.kind in "mMSUV" and (is_date(each.dtype) or is_compound(each.dtype)):
                found.append(each.dtype)
        elif depth and (class_ is tuple or class_ is list):
            found += _dtypes_in(each, depth - 1)
    return found


def _gated(implementation: Rule, name: str, plain: Callable[..., Any]) -> Rule:
    """`plain(*args)` is the library's function that the rule stands for."""

    @functools.wraps(implementation)
    def apply(*args: Any, **kwargs: Any) -> Any:
        dtypes = _dtypes_in((*args, *kwargs.values()))
        if not dtypes:
            return implementation(*args, **kwargs)
        result = OVERLOADS[name](*args, **kwargs) if name in OVERLOADS else NotImplemented
        is_listed = name in (_FOR_DATES if all(map(is_date, dtypes)) else _FOR_ANY_DTYPE)
        if result is NotImplemented and is_listed:
            return implementation(*args, **kwargs)
        if result is NotImplemented or result is ON_HOST:
            return call_plainly(plain(*args), *args, **kwargs)
        return result

    return apply


def _host_rule(implementation: Rule) -> Rule:
    @functools.wraps(implementation)
    def apply(function: Any, /, *args: Any, **kwargs: Any) -> Any:
        has_dates = any(type(each) is TracedScalar and is_date(each.dtype) for each in args)
        return (call_plainly if has_dates else implementation)(function, *args, **kwargs)

    return apply


def _numba_rule(implementation: Rule) -> Rule:
    @functools.wraps(implementation)
    def apply(function: Any, args: Any, kwargs: Any, **options: Any) -> Any:
        for dtype in _dtypes_in((*args, *kwargs.values())):
            raise UnsupportedError(
                f"A Numba function cannot be given {dtype} from compiled code.",
                "Replace its decorator with ngjit.",
            )
        return implementation(function, args, kwargs, **options)

    return apply


def _ufunc_rule(implementation: Rule) -> Rule:
    @functools.wraps(implementation)
    def apply(ufunc: np.ufunc, method: str, *inputs: Any, **kwargs: Any) -> Any:
        if all(map(is_date, _dtypes_in((*inputs, *kwargs.values())))):
            return implementation(ufunc, method, *inputs, **kwargs)
        function = ufunc if method == "__call__" else getattr(ufunc, method)
        return call_on_host(function, *inputs, **kwargs)

    return apply


def _looks_at_items(function: Any) -> bool:
    """Python's other functions, such as `max` and `zip`, go by subscripts and operators."""
    if function in _CONVERSIONS or function in vars(operator).values():
        return True
    return not isinstance(function, str) and package_of(function) in (*NUMERIC_PACKAGES, "ngjit")


def _method(name: str, owner: Any, *others: Any) -> Any:
    return getattr(owner.__class__, name)


def gate_all_rules() -> None:
    for key, implementation in FUNCTIONS.items():
        if _looks_at_items(key):
            name = getattr(key, "__name__", "")
            FUNCTIONS[key] = _gated(implementation, name, lambda *_, key=key: key)
    for name, implementation in METHODS.items():
        METHODS[name] = _gated(implementation, name, functools.partial(_method, name))
    for key, wrap in (NO_RULE, _host_rule), (NUMBA, _numba_rule), (ANY_UFUNC, _ufunc_rule):
        FUNCTIONS[key] = wrap(FUNCTIONS[key])
