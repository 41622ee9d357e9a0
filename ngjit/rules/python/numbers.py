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
from ngjit.frontend.recording.graph import check, check_apart, current_graph
from ngjit.frontend.recording.raising import INT_TOO_LARGE
from ngjit.frontend.values.primitives import item_of
from ngjit.frontend.values.scalar import PYTHON_DTYPES, TracedScalar
from ngjit.frontend.values.traced import Traced
from ngjit.ir.casts import Complex, Number, convert_to_real
from ngjit.ir.control import Values, branch, repeat_while
from ngjit.ir.dialect import CHECKED_ARITHMETIC
from ngjit.ir.index import (
    INT64_MAX,
    INT64_MIN,
    fits_int64,
    index_of,
    index_val,
)
from ngjit.ir.integers import exact, unsigned
from ngjit.ir.linear import is_size
from ngjit.ir.operations import emit
from ngjit.ir.scalar import Val, constant, operation, select
from ngjit.ir.types import FLOAT64, INT64, UINT64, DType, scalar_type
from ngjit.rules.common.approximations import approximating
from ngjit.rules.common.promotion import bounds, cast, require_within
from ngjit.rules.common.real_bounds import real_bounds
from ngjit.rules.elementwise.formulas import complex_functions, complexes, integers, reals

EXACT_IN_FLOAT = 1 << 53  # every int up to this magnitude is a float
MAX_MULTIPLIED_EXPONENT = 4  # up to this, bounds can show that a power fits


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


def is_exact_in_float(a: Val) -> bool:
    return all(abs(bound) <= EXACT_IN_FLOAT for bound in bounds(a))


def to_float(a: Val) -> Val:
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
    quotient = to_float(a) / to_float(b)
    is_scaling = b.known is not None and int(b.known).bit_count() == 1
    if is_scaling or (is_exact_in_float(a) and is_exact_in_float(b)):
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
    estimate = integers.power(to_float(base), exponent)
    check(abs(estimate - to_float(result)) < 2.0**62, overflow)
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


BITWISE: dict[Any, Any] = {
    function: function for function in (operator.and_, operator.or_, operator.xor)
}
_LINEAR: tuple[Any, ...] = (operator.add, operator.sub, operator.neg)
FORMULAS: dict[type, dict[Any, Any]] = {
    bool: {**BITWISE},
    int: {
        **BITWISE,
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
