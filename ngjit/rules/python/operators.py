"""Operators whose operands are all Python numbers: the type of the result, and comparisons."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from ngjit.frontend.recording.constants import require_exact_sizes
from ngjit.frontend.recording.decisions import decide
from ngjit.frontend.recording.graph import user_location
from ngjit.frontend.values.scalar import PYTHON_DTYPES
from ngjit.frontend.values.traced import Traced
from ngjit.frontend.values.variant import Arm, on_each_arm, variant_of
from ngjit.ir.index import (
    INT64_MAX,
    index_of,
    lower_bound,
    upper_bound,
)
from ngjit.ir.logic.flags import negation
from ngjit.ir.logic.signs import is_never_negative
from ngjit.ir.scalar import Val, constant, select
from ngjit.ir.types import BOOL, COMPLEX128, FLOAT64, INT64
from ngjit.rules.common.promotion import bounds, require_within
from ngjit.rules.elementwise.formulas import reals
from ngjit.rules.elementwise.formulas.table import ROWS
from ngjit.rules.python.mixed_mode import HAS_MIXED_MODE, mixed_mode
from ngjit.rules.python.numbers import (
    BITWISE,
    EXACT_IN_FLOAT,
    FORMULAS,
    is_exact_in_float,
    number_of,
    overflow,
    python_scalar,
    python_type,
    to_float,
)

COMPARISONS = {
    operator.lt: np.less,
    operator.le: np.less_equal,
    operator.gt: np.greater,
    operator.ge: np.greater_equal,
    operator.eq: np.equal,
    operator.ne: np.not_equal,
}


def common_type(*operands: Any) -> type:
    """The widest of bool, int, float and complex among Python numbers."""
    types = [python_type(each) for each in operands]
    return next(type_ for type_ in reversed(PYTHON_DTYPES) if type_ in types)


def python_operator(function: Any, *operands: Any) -> Any:
    """`function(*operands)` for one of Python's operators."""
    type_ = common_type(*operands)
    with user_location():
        if function in COMPARISONS:
            return _compare(function, type_, *operands)
        if type_ is int and (wide := _with_wide_constant(function, *operands)) is not None:
            return wide
        if type_ is bool and function not in BITWISE:
            type_ = int
        if function is operator.pow:
            return on_each_arm(_computed_as, _type_of_power(type_, *operands), function, operands)
        return _computed_as(type_, function, operands)


def _type_of_power(type_: type, base: Any, exponent: Any) -> Any:
    """`2 ** -1` is a float, and `(-8.0) ** 0.5` a complex, so this may be a variant."""
    if type_ is int:
        widens = _is_negative(exponent)
    elif type_ is float and python_type(exponent) is float:
        power = number_of(exponent, FLOAT64)
        is_whole = power.known is not None and not power.known % 1
        widens = constant(False, BOOL) if is_whole else _is_negative(base)
        if widens.known is not False:
            are_finite = reals.is_finite(number_of(base, FLOAT64)) & reals.is_finite(power)
            widens &= are_finite & reals.floor(power).differs(power)
    else:
        return type_
    wider = float if type_ is int else complex
    return variant_of([Arm(widens, wider), Arm(negation(widens), type_)])


def _is_negative(number: Any) -> Val:
    """A constant if that can be proved, or if a guard can check it of an argument."""
    is_real = isinstance(number, Traced) and python_type(number) is float
    answer = (
        False if is_real and is_never_negative(number_of(number, FLOAT64).value) else number < 0
    )
    if isinstance(answer, Traced):
        flag: Val = number_of(answer, BOOL)
        if (answer := decide(flag.value)) is None:
            return flag
    return constant(answer, BOOL)


def _computed_as(type_: type, function: Any, operands: tuple[Any, ...]) -> Any:
    if function not in FORMULAS[type_]:
        names = " and ".join(repr(each.__class__.__name__) for each in operands)
        raise TypeError(f"unsupported operand type(s) for {function.__name__}: {names}")
    numbers = [number_of(x, PYTHON_DTYPES[type_]) for x in operands]
    result = FORMULAS[type_][function](*numbers)  # and its checks, which hold in any case
    is_real = [python_type(x) is not complex for x in operands]
    if type_ is complex and any(is_real) and HAS_MIXED_MODE:
        result = mixed_mode(function, numbers[0], numbers[1], is_real[0]) or result
    return tuple(map(python_scalar, result)) if function is divmod else python_scalar(result)


def _with_wide_constant(function: Any, *operands: Any) -> Any:
    """Masks and moduli past int64, as in `h & 0xFFFFFFFFFFFFFFFF`, and `h / 2**64`."""
    if not any(type(each) is int and each > INT64_MAX for each in operands):
        return None
    traced, wide = operands if isinstance(operands[0], Traced) else operands[::-1]
    if function is operator.and_ or (function is operator.mod and traced is operands[0]):
        if bounds(number := number_of(traced, INT64))[0] < 0:
            require_exact_sizes([number.value])
        require_within(number, 0, INT64_MAX, overflow)
        return traced & (wide & INT64_MAX if function is operator.and_ else INT64_MAX)
    if function is operator.truediv and wide.bit_count() == 1:
        return function(*(x * 1.0 for x in operands))
    return None


def _compare(function: Any, type_: type, left: Any, right: Any) -> Any:
    if type_ in (bool, int):
        return _compare_integers(function, left, right)
    if type_ is complex and function not in (operator.eq, operator.ne):
        raise TypeError("complex numbers have no order")
    dtype = COMPLEX128 if type_ is complex else FLOAT64
    compare: Any = ROWS[COMPARISONS[function]].formula(dtype)
    if type_ is float and python_type(left) is int:
        return python_scalar(_compare_mixed(function, compare, left, number_of(right, dtype)))
    if type_ is float and python_type(right) is int:
        mirrored = (lambda a, b: function(b, a)), (lambda a, b: compare(b, a))
        return python_scalar(_compare_mixed(*mirrored, right, number_of(left, dtype)))
    return python_scalar(compare(number_of(left, dtype), number_of(right, dtype)))


def _compare_integers(function: Any, left: Any, right: Any) -> Any:
    """A plain bool if the bounds decide, which spares the caller a branch."""
    sides = [number_of(x, INT64) if isinstance(x, Traced) else int(x) for x in (left, right)]
    first, second = (x if isinstance(x, int) else index_of(x.value) for x in sides)
    (least, greatest), (other_least, other_greatest) = (
        (x, x) if isinstance(x, int) else bounds(x) for x in sides
    )
    low = max(lower_bound(first - second), least - other_greatest)
    high = min(upper_bound(first - second), greatest - other_least)
    answers = {function(difference, 0) for difference in (low, high, min(max(low, 0), high))}
    if len(answers) == 1:
        return answers.pop()
    compare: Any = ROWS[COMPARISONS[function]].integer
    return python_scalar(compare(*(constant(x, INT64) if isinstance(x, int) else x for x in sides)))


def _compare_mixed(function: Any, compare: Callable[[Val, Val], Val], integer: Any, x: Val) -> Val:
    """Rounding the int keeps its order against any float but the one that it rounds to."""
    if not isinstance(integer, Traced):
        largest = int(np.finfo(FLOAT64).max)
        nearest = float(max(-largest, min(integer, largest)))
        rough = compare(x.like(nearest), x)
        tie = constant(function(integer, nearest), BOOL)
        return rough if nearest == integer else select(x.equals(nearest), tie, rough)
    number = number_of(integer, INT64)
    rounded = to_float(number)
    if is_exact_in_float(number) or (x.known is not None and abs(x.known) < EXACT_IN_FLOAT):
        return compare(rounded, x)
    is_past_int64 = rounded >= 2.0**63
    whole = select(is_past_int64, 0, rounded).cast("fptosi", INT64)
    tie = select(is_past_int64, constant(function(0, 1), BOOL), compare(number, whole))
    return select(x.equals(rounded), tie, compare(rounded, x))
