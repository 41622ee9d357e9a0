"""The ufuncs on datetime64 and timedelta64. NumPy has given both operands one unit already."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from ngjit.ir.casts import convert_to_real
from ngjit.ir.dates import NAT, is_nat, sort_key, ticks
from ngjit.ir.integers import fits, floored_divmod, truncated_divmod
from ngjit.ir.scalar import Val, constant, maximum, minimum, select
from ngjit.ir.types import BOOL, FLOAT64, INT64, is_date
from ngjit.rules.elementwise.formulas import reals

Binary = Callable[[Val, Val], Val]


def _has_nat(a: Val, b: Val) -> Val:
    flags = [is_nat(each) for each in (a, b) if is_date(each.dtype)]
    return flags[0] | flags[1] if flags[1:] else flags[0]


def _unless_nat(combine: Binary) -> Binary:
    return lambda a, b: select(_has_nat(a, b), NAT, combine(ticks(a), ticks(b)))


def _as_float(span: Val) -> Val:
    return convert_to_real(span, FLOAT64)


def _rounded(result: Val, span: Val) -> Val:
    return select(is_nat(span) | ~reals.is_finite(result), NAT, convert_to_real(result, INT64))


def _multiply(a: Val, b: Val) -> Val:
    span, factor = (a, b) if is_date(a.dtype) else (b, a)
    if factor.dtype.kind == "f":
        return _rounded(_as_float(span) * factor, span)
    return select(is_nat(span), NAT, ticks(span) * factor)


def _divide(span: Val, divisor: Val) -> Val:
    """By a number, `//` rounds toward zero as `/` does."""
    if is_date(divisor.dtype):
        return select(_has_nat(span, divisor), np.nan, _as_float(span) / _as_float(divisor))
    if divisor.dtype.kind == "f":
        return _rounded(_as_float(span) / divisor, span)
    return select(is_nat(span) | divisor.equals(0), NAT, truncated_divmod(ticks(span), divisor)[0])


def _divmod(a: Val, b: Val) -> tuple[Val, Val]:
    quotient, remainder = floored_divmod(ticks(a), ticks(b))
    is_undefined = _has_nat(a, b) | ticks(b).equals(0)
    return select(is_undefined, 0, quotient), select(is_undefined, NAT, remainder)


def _comparison(compare: Binary) -> Binary:
    return lambda a, b: compare(ticks(a), ticks(b)) & ~_has_nat(a, b)


def _latest(a: Val, b: Val) -> Val:
    return maximum(sort_key(a), sort_key(b)) + 1


def _earliest(a: Val, b: Val) -> Val:
    return minimum(ticks(a), ticks(b))


def clip(date: Val, low: Val, high: Val) -> Val:
    return _earliest(_latest(date, low), high)


# A date comes out as its count. NaT is its own negative.
FORMULAS: dict[np.ufunc, Callable[..., Any]] = {
    np.add: _unless_nat(operator.add),
    np.subtract: _unless_nat(operator.sub),
    np.multiply: _multiply,
    np.divide: _divide,
    np.floor_divide: lambda a, b: _divmod(a, b)[0] if is_date(b.dtype) else _divide(a, b),
    np.remainder: lambda a, b: _divmod(a, b)[1],
    np.divmod: _divmod,
    np.negative: lambda span: -ticks(span),
    np.positive: ticks,
    np.absolute: lambda span: abs(ticks(span)),
    np.equal: _comparison(Val.equals),
    np.not_equal: lambda a, b: ~_comparison(Val.equals)(a, b),
    np.less: _comparison(operator.lt),
    np.less_equal: _comparison(operator.le),
    np.greater: _comparison(operator.gt),
    np.greater_equal: _comparison(operator.ge),
    np.maximum: _latest,
    np.minimum: _earliest,
    np.fmax: lambda a, b: maximum(ticks(a), ticks(b)),
    np.fmin: lambda a, b: minimum(sort_key(a), sort_key(b)) + 1,
    np.isnat: is_nat,
    np.isnan: is_nat,
    np.isfinite: lambda date: ~is_nat(date),
    np.isinf: lambda date: constant(False, BOOL),
}


def _product_fits(x: Val, y: Val) -> Val:
    """Just past the range, where floats cannot tell, the product wraps to the other sign."""
    rough = _as_float(x) * _as_float(y)
    return (abs(rough) < 1.5 * 2**63) & (rough < 0).equals(x * y < 0)


def _in_range(is_exact: Binary, combine: Binary) -> Binary:
    def holds(a: Val, b: Val) -> Val:
        x, y = ticks(a), ticks(b)
        return _has_nat(a, b) | is_exact(x, y) & combine(x, y).differs(NAT)

    return holds


# Whether a result on integers is in range, for the versions of NumPy that raise if it is not.
IN_RANGE: dict[np.ufunc, Binary] = {
    np.add: _in_range(functools.partial(fits, "arith.addi"), operator.add),
    np.subtract: _in_range(functools.partial(fits, "arith.subi"), operator.sub),
    np.multiply: _in_range(_product_fits, operator.mul),
}
