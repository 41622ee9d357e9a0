"""Python's own arithmetic, for operators whose operands are all bool, int, float or complex.

Run-time ints are int64: a result that needs more raises OverflowError. A check that the bounds of
`ngjit.ir.index` prove needless is never emitted, so arithmetic on loop indices costs nothing.
"""

from __future__ import annotations

import functools
import math
import operator
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from ngjit.frontend.recording.constants import require_exact_sizes, sizes_behind
from ngjit.frontend.recording.decisions import decide
from ngjit.frontend.recording.graph import check, check_apart, current_graph, user_location
from ngjit.frontend.recording.raising import INT_TOO_LARGE
from ngjit.frontend.values.primitives import item_of
from ngjit.frontend.values.scalar import PYTHON_DTYPES, TracedScalar
from ngjit.frontend.values.traced import Traced
from ngjit.frontend.values.variant import Arm, on_each_arm, variant_of
from ngjit.ir.casts import Complex, Number, convert_to_real
from ngjit.ir.control import Values, branch, repeat_while
from ngjit.ir.dialect import CHECKED_ARITHMETIC
from ngjit.ir.index import (
    INT64_MAX,
    INT64_MIN,
    fits_int64,
    index_of,
    index_val,
    lower_bound,
    upper_bound,
)
from ngjit.ir.integers import exact, unsigned
from ngjit.ir.linear import is_size
from ngjit.ir.logic.flags import negation
from ngjit.ir.logic.signs import is_never_negative
from ngjit.ir.operations import emit
from ngjit.ir.scalar import Val, constant, operation, select
from ngjit.ir.types import BOOL, COMPLEX128, FLOAT64, INT64, UINT64, DType, scalar_type
from ngjit.rules.common.approximations import approximating
from ngjit.rules.common.promotion import bounds, cast, require_within
from ngjit.rules.common.real_bounds import real_bounds
from ngjit.rules.elementwise.formulas import complex_functions, complexes, integers, reals
from ngjit.rules.elementwise.formulas.table import ROWS
from ngjit.rules.python.mixed_mode import HAS_MIXED_MODE, mixed_mode

EXACT_IN_FLOAT = 1 << 53  # every int up to this magnitude is a float
MAX_MULTIPLIED_EXPONENT = 4  # up to this, bounds can show that a power fits
COMPARISONS = {
    operator.lt: np.less,
    operator.le: np.less_equal,
    operator.gt: np.greater,
    operator.ge: np.greater_equal,
    operator.eq: np.equal,
    operator.ne: np.not_equal,
}


def python_type(value: Any) -> type | None:
    """bool, int, float or complex, if the value is a Python number, now or at run time."""
    if isinstance(value, np.generic):
        return None
    return next((type_ for type_ in PYTHON_DTYPES if isinstance(value, type_)), None)


def python_scalar(number: Number) -> TracedScalar:
    return TracedScalar(number, is_python=True)


def python_int(number: Val) -> TracedScalar:
    """An integer or a bool, or a float rounded toward zero, as `int` gives it."""
    number = reals.widened(number)
    if number.dtype.kind == "f":
        if current_graph().sizes and not all(abs(end) < 2.0**62 for end in real_bounds(number)):
            require_exact_sizes([number.value])
        check_apart(lambda: number.equals(number), lambda: _conversion_error(math.nan))
        check_apart(lambda: abs(number).differs(math.inf), lambda: _conversion_error(math.inf))
        check((number >= -(2.0**63)) & (number < 2.0**63), _conversion_error, number)
        return python_scalar(number.cast("fptosi", INT64))
    if number.dtype == UINT64:
        require_exact_sizes([number.value])
        check(number <= INT64_MAX, overflow)
    return python_scalar(convert_to_real(number, INT64))


def _conversion_error(number: float) -> Exception:
    if math.isnan(number):
        return ValueError("cannot convert float NaN to integer")
    return (
        OverflowError("cannot convert float infinity to integer")
        if math.isinf(number)
        else overflow()
    )


def overflow(*operands: Any) -> Exception:
    return OverflowError(INT_TOO_LARGE)


def number_of(value: Any, dtype: DType) -> Any:
    """A scalar in a register, as `dtype`."""
    if not isinstance(value, Traced) and dtype == INT64 and not INT64_MIN <= value <= INT64_MAX:
        raise overflow()
    return item_of(cast(value, dtype))


def require(holds: Val, error: type[Exception], message: str) -> None:
    check(holds, lambda: error(message))


def _require_divisor(b: Val, message: str) -> None:
    low, high = bounds(b) if b.dtype == INT64 else (0, 0)
    if low <= 0 <= high and not b.known:
        message = message if sys.version_info < (3, 14) else "division by zero"
        require(b.differs(0), ZeroDivisionError, message)


def _checked(name: str, combine: Callable[[Any, Any], Any], a: Val, b: Val) -> Val:
    """One of `CHECKED_ARITHMETIC`, or its plain form if the operands' bounds rule out overflow."""
    corners = [combine(x, y) for x in bounds(a) for y in bounds(b)]
    is_safe = min(corners) >= INT64_MIN and max(corners) <= INT64_MAX
    if (
        is_safe
        or current_graph().counts_rows
        or fits_int64(combine(index_of(a.value), index_of(b.value)))
    ):
        return exact(CHECKED_ARITHMETIC[name], a, b)
    _keep_sizes_from_overflowing(a, b)
    failure = current_graph().add_failure(overflow)
    return Val(emit(name, [a.value, b.value], [a.value.type], failure=failure).result, INT64)


def _keep_sizes_from_overflowing(*operands: Val) -> None:
    """Exact code computes with its sizes in Python, whose ints have no limit."""
    sizes = current_graph().sizes
    if sizes and (found := sizes_behind(each.value for each in operands)):
        sizes.bound(*(index_of(each.value) for each in operands))  # may be enough
        sizes.make_exact(*found)


def add(a: Val, b: Val) -> Val:
    return _checked("ng.addi_checked", operator.add, *((b, a) if a.known is not None else (a, b)))


def subtract(a: Val, b: Val) -> Val:
    return _checked("ng.subi_checked", operator.sub, a, b)


def multiply(a: Val, b: Val) -> Val:
    return _checked("ng.muli_checked", operator.mul, *((b, a) if a.known is not None else (a, b)))


def _absolute(a: Val) -> Val:
    return a if bounds(a)[0] >= 0 else operation("arith.maxsi", a, subtract(a.like(0), a))


def _are_sizes(dividend: Val, divisor: Val) -> bool:
    """Then the quotient is a size too, as the entry can compute it."""
    return all(is_size(index_of(x.value)) for x in (dividend, divisor)) and bounds(divisor)[0] > 0


def _remainder(a: Val, b: Val) -> Val:
    _require_divisor(b, "integer modulo by zero")
    if _are_sizes(a, b):
        size, divisor = index_of(a.value), index_of(b.value)
        if fits_int64(whole := size // divisor * divisor):
            return index_val(size - whole)
    if bounds(a)[0] >= 0 and bounds(b)[0] >= 0 and b.known is None:
        return (unsigned(a) % unsigned(b)).bitcast(INT64)
    return integers.remainder(a, b)


def _floor_divide(a: Val, b: Val) -> Val:
    _require_divisor(b, "integer division or modulo by zero")
    if (b.known is not None and b.known > 0) or _are_sizes(a, b):
        return operation("arith.floordivsi", a, b)  # which index analysis can read
    if bounds(a)[0] == INT64_MIN and bounds(b)[0] <= -1 <= bounds(b)[1]:
        check(a.differs(INT64_MIN) | b.differs(-1), overflow)
    return integers.floor_divide(a, b)


def _is_exact_in_float(a: Val) -> bool:
    return all(abs(bound) <= EXACT_IN_FLOAT for bound in bounds(a))


def _to_float(a: Val) -> Val:
    return a.cast("sitofp", FLOAT64) if a.known is None else constant(a.known, FLOAT64)


def _long_division(a: Val, b: Val) -> Val:
    """|a / b| rounded once: two more bits than a float holds, the last one sticky."""
    dividend, divisor = unsigned(abs(a)), unsigned(abs(b))

    def is_short(values: Values) -> Val:
        return (Val(values[0], UINT64) < 2 * EXACT_IN_FLOAT) & dividend.differs(0)

    def next_bit(values: Values) -> Values:
        quotient, rest = (Val(value, UINT64) << 1 for value in values[:2])
        fits = rest >= divisor
        pair = select(fits, quotient | 1, quotient), select(fits, rest - divisor, rest)
        return [each.value for each in (*pair, Val(values[2]) * 0.5)]

    initial = (dividend / divisor, dividend % divisor, constant(1, FLOAT64))
    quotient, rest, scale = map(Val, repeat_while(is_short, [x.value for x in initial], next_bit))
    return select(rest.differs(0), quotient | 1, quotient).cast("uitofp", FLOAT64) * scale


def _true_divide(a: Val, b: Val) -> Val:
    _require_divisor(b, "division by zero")
    quotient = _to_float(a) / _to_float(b)
    is_scaling = b.known is not None and int(b.known).bit_count() == 1
    if is_scaling or (_is_exact_in_float(a) and _is_exact_in_float(b)):
        return quotient
    (result,) = branch(
        (unsigned(a + EXACT_IN_FLOAT) | unsigned(b + EXACT_IN_FLOAT)) < 2 * EXACT_IN_FLOAT,
        [scalar_type(FLOAT64)],
        lambda: [quotient.value],
        lambda: [reals.copysign(_long_division(a, b), quotient).value],
    )
    return Val(result)


def _integer_power(base: Val, exponent: Val) -> Val:
    """The exponent is not negative."""
    low, high = bounds(exponent)
    if low == high == 2:
        return multiply(base, base)
    if low == high and 2 < low <= MAX_MULTIPLIED_EXPONENT:
        return functools.reduce(multiply, [base] * low)
    _keep_sizes_from_overflowing(base, exponent)
    result = integers.power(base, exponent)
    # A result that wrapped around is at least 2**64 away from the estimate.
    estimate = integers.power(_to_float(base), exponent)
    check(abs(estimate - _to_float(result)) < 2.0**62, overflow)
    return result


def _require_shift_count(count: Val) -> None:
    require_within(count, 0, INT64_MAX, lambda count: ValueError("negative shift count"))


def _left_shift(a: Val, count: Val) -> Val:
    if count.known in range(63):
        return multiply(a, a.like(1 << int(count.known or 0)))
    _keep_sizes_from_overflowing(a, count)
    _require_shift_count(count)
    result = integers.left_shift(a, count)
    check(integers.right_shift(result, count).equals(a), overflow)
    return result


def _right_shift(a: Val, count: Val) -> Val:
    _require_shift_count(count)
    return integers.right_shift(a, count)


def _float_divide(a: Val, b: Val) -> Val:
    _require_divisor(b, "float division by zero")
    return a / b


def _float_divmod(a: Val, b: Val) -> tuple[Val, Val]:
    _require_divisor(b, "float division or modulo by zero")
    return reals.floor_divmod(a, b)


def _float_power(base: Val, exponent: Val) -> Val:
    if exponent.known in (0.5, -0.5) and real_bounds(base)[0] > 0:  # as of a size
        root = operation("math.sqrt", base)
        return root if exponent.known == 0.5 else root.like(1) / root
    if exponent.known != 2:
        approximating(base, exponent)
    n, is_positive = exponent.known, base.known is not None and base.known > 0
    if not is_positive and (n is None or n < 0):
        is_pole = base.equals(0) & (exponent < 0) & reals.is_finite(exponent)
        require(~is_pole, ZeroDivisionError, "0.0 cannot be raised to a negative power")
    are_finite = reals.is_finite(base) & reals.is_finite(exponent)
    result = reals.power(base, exponent)
    if n is None or not 0 <= n <= 1:
        require(reals.is_finite(result) | ~are_finite, OverflowError, "result out of range")
    return result


def _complex_divide(z: Complex, w: Complex) -> Complex:
    require(~complexes.is_zero(w), ZeroDivisionError, "complex division by zero")
    return complexes.divide(z, w)


def _complex_power(z: Complex, w: Complex) -> Complex:
    approximating(z, w)
    is_pole = complexes.is_zero(z) & ((w.real < 0) | w.imag.differs(0))
    require(~is_pole, ZeroDivisionError, "zero to a negative or complex power")
    result = complex_functions.power(z, w)
    require(~complexes.has_infinity(result), OverflowError, "complex exponentiation")
    return result


def _complex_absolute(z: Complex) -> Val:
    approximating(z)
    result = complexes.absolute(z)
    is_in_range = reals.is_finite(result) | ~complexes.is_finite(z)
    require(is_in_range, OverflowError, "absolute value too large")
    return result


_BITWISE: dict[Any, Any] = {
    function: function for function in (operator.and_, operator.or_, operator.xor)
}
_LINEAR: tuple[Any, ...] = (operator.add, operator.sub, operator.neg)
_FORMULAS: dict[type, dict[Any, Any]] = {
    bool: {**_BITWISE},
    int: {
        **_BITWISE,
        operator.add: add,
        operator.sub: subtract,
        operator.mul: multiply,
        operator.truediv: _true_divide,
        operator.floordiv: _floor_divide,
        operator.mod: _remainder,
        divmod: lambda a, b: (_floor_divide(a, b), _remainder(a, b)),
        operator.pow: _integer_power,
        operator.lshift: _left_shift,
        operator.rshift: _right_shift,
        operator.neg: lambda a: subtract(a.like(0), a),
        operator.pos: lambda a: a,
        operator.invert: operator.invert,
        abs: _absolute,
    },
    float: {
        **{each: each for each in (*_LINEAR, operator.mul, abs)},
        operator.truediv: _float_divide,
        operator.floordiv: lambda a, b: _float_divmod(a, b)[0],
        operator.mod: lambda a, b: _float_divmod(a, b)[1],
        divmod: _float_divmod,
        operator.pow: _float_power,
        operator.pos: lambda a: a,
    },
    complex: {
        **{each: complexes.partwise(each) for each in _LINEAR},
        operator.mul: complexes.multiply,
        operator.truediv: _complex_divide,
        operator.pow: _complex_power,
        operator.pos: lambda z: z,
        abs: _complex_absolute,
    },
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
        if type_ is bool and function not in _BITWISE:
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
    if function not in _FORMULAS[type_]:
        names = " and ".join(repr(each.__class__.__name__) for each in operands)
        raise TypeError(f"unsupported operand type(s) for {function.__name__}: {names}")
    numbers = [number_of(x, PYTHON_DTYPES[type_]) for x in operands]
    result = _FORMULAS[type_][function](*numbers)  # and its checks, which hold in any case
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
    rounded = _to_float(number)
    if _is_exact_in_float(number) or (x.known is not None and abs(x.known) < EXACT_IN_FLOAT):
        return compare(rounded, x)
    is_past_int64 = rounded >= 2.0**63
    whole = select(is_past_int64, 0, rounded).cast("fptosi", INT64)
    tie = select(is_past_int64, constant(function(0, 1), BOOL), compare(number, whole))
    return select(x.equals(rounded), tie, compare(rounded, x))
