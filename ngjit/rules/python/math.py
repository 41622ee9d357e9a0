"""The `math` and `cmath` modules: NumPy's formulas on Python numbers, with Python's exceptions."""

from __future__ import annotations

import cmath
import functools
import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from ngjit.frontend.recording.graph import check, user_location
from ngjit.frontend.recording.registry import FUNCTIONS, NO_RULE, rule
from ngjit.frontend.values.scalar import TracedScalar
from ngjit.frontend.values.traced import Traced
from ngjit.ir.casts import Complex, convert_to_real
from ngjit.ir.integers import unsigned
from ngjit.ir.scalar import Val, is_nan, select
from ngjit.ir.types import COMPLEX128, FLOAT64, INT64
from ngjit.rules.common.approximations import EXACT_UFUNCS, approximating
from ngjit.rules.common.promotion import stand_in
from ngjit.rules.elementwise.conversions import to_complex, to_float, to_int
from ngjit.rules.elementwise.formulas import complexes, integers, reals, special
from ngjit.rules.elementwise.formulas.reals import is_finite, is_infinite
from ngjit.rules.elementwise.formulas.table import ROWS, SCIPY_SPECIAL_ROWS, Row
from ngjit.rules.python.numbers import number_of, python_int, python_scalar, require

Domain = Callable[..., Val]
_DOMAIN_ERROR = "math domain error"


def _float(value: Any) -> Val:
    math.fabs(stand_in(value))
    number: Val = number_of(to_float(value) if isinstance(value, Traced) else float(value), FLOAT64)
    return number


def _integer(value: Any) -> Val:
    operator.index(stand_in(value))
    number: Val = number_of(to_int(value) if isinstance(value, Traced) else value, INT64)
    return number


def _complex(value: Any) -> Complex:
    number: Complex = number_of(to_complex(value), COMPLEX128)
    approximating(number)
    return number


def _require_domain(holds: Val) -> None:
    require(holds, ValueError, _DOMAIN_ERROR)


def _domain_error(function: Any, *arguments: Any) -> ValueError:
    try:
        function(*map(float, arguments))
    except ValueError as error:
        return ValueError(*error.args)
    return ValueError(_DOMAIN_ERROR)


def _require_defined(function: Any, holds: Val, *arguments: Val) -> None:
    """Python 3.14 quotes the argument in its message."""
    if len(arguments) == 1 and _domain_error(math.sqrt, -1).args != (_DOMAIN_ERROR,):
        check(holds, functools.partial(_domain_error, function), *arguments)
    else:
        _require_domain(holds)


def _require_range(result: Val, *arguments: Val) -> None:
    are_finite = functools.reduce(operator.and_, map(is_finite, arguments))
    require(~(is_infinite(result) & are_finite), OverflowError, "math range error")


def _real_function(
    function: Any, formula: Any, undefined: Domain | None, can_overflow: bool, is_exact: bool
) -> Any:
    def apply(*arguments: Any) -> Any:
        with user_location():
            numbers = list(map(_float, arguments))
            if not is_exact:
                approximating(*numbers)
            if undefined:
                _require_defined(function, ~undefined(*numbers), *numbers)
            result = formula(*numbers)
            if can_overflow:
                _require_range(result, *numbers)
        return tuple(map(python_scalar, result)) if type(result) is tuple else python_scalar(result)

    return apply


def _power_is_undefined(x: Val, y: Val) -> Val:
    is_complex = is_finite(x) & (x < 0) & reals.floor(y).differs(y)
    return is_finite(y) & (is_complex | x.equals(0) & (y < 0))


_NAMED_AS_IN_NUMPY = (
    *("sqrt", "cbrt", "exp", "exp2", "expm1", "log", "log2", "log10", "log1p"),
    *("sin", "cos", "tan", "asin", "acos", "atan", "atan2"),
    *("sinh", "cosh", "tanh", "asinh", "acosh", "atanh", "degrees", "radians"),
    *("fabs", "copysign", "fmod", "pow", "modf", "isnan", "isinf", "isfinite"),
)
# Where Python raises ValueError. A NaN argument is never an error.
_UNDEFINED: dict[str, Domain] = {
    "sqrt": lambda x: x < 0,
    **dict.fromkeys(("log", "log2", "log10"), lambda x: x <= 0),
    "log1p": lambda x: x <= -1,
    **dict.fromkeys(("sin", "cos", "tan"), is_infinite),
    **dict.fromkeys(("asin", "acos"), lambda x: abs(x) > 1),
    "acosh": lambda x: x < 1,
    "atanh": lambda x: abs(x) >= 1,
    "fmod": lambda x, y: is_infinite(x) & ~is_nan(y) | y.equals(0) & ~is_nan(x),
    "pow": _power_is_undefined,
    "gamma": special.is_pole,
    "lgamma": lambda x: special.is_pole(x) & is_finite(x),
}
_CAN_OVERFLOW = ("exp", "exp2", "expm1", "sinh", "cosh", "pow", "gamma", "lgamma")
_ROWS = {name: ROWS[getattr(np, name)] for name in _NAMED_AS_IN_NUMPY} | SCIPY_SPECIAL_ROWS
_ROWS |= {name: Row(real=special.in_double(name)) for name in ("gamma", "lgamma")}
_REAL_FUNCTIONS = {
    name: _real_function(
        getattr(math, name),
        row.real,
        _UNDEFINED.get(name),
        name in _CAN_OVERFLOW,
        getattr(np, name, None) in EXACT_UFUNCS,
    )
    for name, row in _ROWS.items()
    if hasattr(math, name)
}
for _name, _function in _REAL_FUNCTIONS.items():
    rule(getattr(math, _name))(_function)


@rule(math.log)
def log(x: Any, /, *base: Any) -> Any:
    logarithms = (
        _REAL_FUNCTIONS["log"](each) if isinstance(each, Traced) else math.log(each)
        for each in (x, *base)
    )
    return functools.reduce(operator.truediv, logarithms)


def _to_whole(function: Any, x: Any, /) -> Any:
    function(stand_in(x))
    if x.dtype.kind in "biu" and hasattr(x.real_type, f"__{function.__name__}__"):
        return to_int(x)
    return python_int(reals.math_operation(function.__name__)(_float(x)))


for _function in (math.floor, math.ceil, math.trunc):
    rule(_function)(functools.partial(_to_whole, _function))


@rule(math.hypot)
def hypot(*coordinates: Any) -> Any:
    if len(coordinates) > 3:  # each further step would add its rounding
        return FUNCTIONS[NO_RULE](math.hypot, *coordinates)
    numbers = list(map(_float, coordinates))
    approximating(*numbers)
    length = functools.reduce(reals.hypot, numbers)
    return python_scalar(abs(length))


@rule(math.dist)
def dist(p: Any, q: Any, /) -> Any:
    return hypot(*(to_float(a) - to_float(b) for a, b in zip(p, q, strict=True)))


@rule(math.ldexp)
def ldexp(x: Any, i: Any, /) -> TracedScalar:
    if not isinstance(i, int):
        raise TypeError("Expected an int as second argument to ldexp.")
    result = reals.ldexp(_float(x), _integer(i))
    _require_range(result, _float(x))
    return python_scalar(result)


@rule(math.frexp)
def frexp(x: Any, /) -> tuple[TracedScalar, TracedScalar]:
    fraction, exponent = reals.frexp(_float(x))
    return python_scalar(fraction), python_int(exponent)


@rule(math.isclose)
def isclose(a: Any, b: Any, *, rel_tol: Any = 1e-9, abs_tol: Any = 0.0) -> TracedScalar:
    x, y, relative, absolute = map(_float, (a, b, rel_tol, abs_tol))
    require(~((relative < 0) | (absolute < 0)), ValueError, "tolerances must be non-negative")
    gap = abs(y - x)
    is_near = (gap <= abs(relative * x)) | (gap <= abs(relative * y)) | (gap <= absolute)
    return python_scalar(x.equals(y) | is_near & is_finite(x) & is_finite(y))


@rule(math.gcd)
def gcd(*arguments: Any) -> TracedScalar:
    divisor = functools.reduce(integers.gcd, map(_integer, arguments))
    return python_int(unsigned(abs(divisor)))


@rule(math.lcm)
def lcm(*arguments: Any) -> Any:
    def of_two(a: Any, b: Any) -> Any:
        divisor = integers.gcd(_integer(a), _integer(b))
        return abs(a // python_scalar(select(divisor.equals(0), 1, divisor)) * b)

    return abs(functools.reduce(of_two, (python_scalar(_integer(each)) for each in arguments)))


@rule(math.isqrt)
def isqrt(n: Any, /) -> TracedScalar:
    number = _integer(n)
    require(number >= 0, ValueError, "isqrt() argument must be nonnegative")
    # Rounding can only lift the float root to the next whole number.
    root = reals.sqrt(convert_to_real(number, FLOAT64)).cast("fptosi", INT64)
    is_too_large = unsigned(root * root) > unsigned(number)
    return python_scalar(select(is_too_large, root - 1, root))


@rule(math.prod)
def prod(iterable: Any, /, *, start: Any = 1) -> Any:
    return functools.reduce(operator.mul, iterable, start)


def _complex_function(name: str) -> Any:
    """An infinite or NaN result of an argument that was neither is an error, as in `math`."""
    formula: Any = _ROWS[name].complex
    has_poles = name in ("log", "log10", "atan", "atanh")

    def apply(argument: Any, /) -> TracedScalar:
        with user_location():
            z = _complex(argument)
            result = formula(z)
            if isinstance(result, Complex):
                _require_domain(~complexes.has_nan(result) | complexes.has_nan(z))
                is_tame = ~(complexes.has_infinity(result) & complexes.is_finite(z))
                if has_poles:
                    _require_domain(is_tame)
                else:
                    require(is_tame, OverflowError, "math range error")
        return python_scalar(result)

    return apply


for _name in _ROWS:
    if hasattr(cmath, _name):
        rule(getattr(cmath, _name))(_complex_function(_name))


@rule(cmath.log)
def complex_log(z: Any, /, *base: Any) -> Any:
    return functools.reduce(operator.truediv, map(_complex_function("log"), (z, *base)))


@rule(cmath.phase)
def phase(z: Any, /) -> TracedScalar:
    x, y = _complex(z)
    return python_scalar(reals.atan2(y, x))


@rule(cmath.polar)
def polar(z: Any, /) -> tuple[Any, TracedScalar]:
    return abs(to_complex(z)), phase(z)


@rule(cmath.rect)
def rect(r: Any, phi: Any, /) -> TracedScalar:
    length, angle = _float(r), _float(phi)
    approximating(length, angle)
    _require_domain(~is_infinite(angle) | length.equals(0) | is_nan(length))
    x, y = length * reals.cos(angle), length * reals.sin(angle)
    y = select(angle.equals(0), reals.copysign(1, length) * angle, y)
    point = Complex(x, y)
    limit = complexes.choose(
        length.equals(0), complexes.like(point, 0), complexes.like(point, math.inf, math.nan)
    )
    has_limit = ~is_finite(angle) & (length.equals(0) | is_infinite(length))
    return python_scalar(complexes.choose(has_limit, limit, point))
