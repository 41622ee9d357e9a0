"""One row per elementwise ufunc: its formula for each kind of number.

NumPy chooses the dtypes, so a row says only what happens to items that already have them.
"""

from __future__ import annotations

import math
import operator
import sys
from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np

from ngjit.immutable import immutable
from ngjit.ir.casts import Complex, Number, convert_to_real
from ngjit.ir.integers import unsigned
from ngjit.ir.scalar import Val, constant, is_nan, maximum, minimum, select
from ngjit.ir.types import BOOL, FLOAT16, DType, is_date, is_half, kind
from ngjit.rules.elementwise.formulas import complex_functions as analytic
from ngjit.rules.elementwise.formulas import complexes, dates, integers, reals, special
from ngjit.rules.elementwise.formulas.complexes import choose, has_nan, ordering, partwise
from ngjit.rules.elementwise.formulas.reals import math_operation, widened

Formula: TypeAlias = Callable[..., Any]
CLIP: np.ufunc = np._core.umath.clip  # type: ignore[attr-defined]  # behind np.clip, and unlisted


@immutable()
class Row:
    """Each formula takes items and gives a number, or a tuple for a ufunc with two results."""

    integer: Formula | None = None
    real: Formula | None = None
    complex: Formula | None = None
    boolean: Formula | None = None
    """If bools need something else than `integer`."""
    half: Formula | None = None
    """On 16-bit floats as they are, if `real` in float32 would not do."""
    date: Formula | None = None
    """If any operand is a datetime64 or a timedelta64."""
    loops: bool = False
    """The formula is not straight-line code, so it cannot be the body of an array operation."""

    def formula(self, dtype: DType, *others: DType) -> Formula | None:
        if any(map(is_date, (dtype, *others))):
            return self.date
        real = self.real
        if is_half(dtype) and real:
            return self.half or (lambda *items: real(*map(widened, items)))
        by_kind = {"b": self.boolean or self.integer, "f": real, "c": self.complex}
        return by_kind.get(kind(dtype), self.integer)


def _same(x: Number) -> Number:
    return x


def _always(answer: bool) -> Formula:
    return lambda x: constant(answer, BOOL)


def _part(formula: Formula, position: int) -> Formula:
    return lambda *items: formula(*items)[position]


def _function(name: str, on_complex: Formula | None = None) -> Row:
    return Row(real=math_operation(name), complex=on_complex)


def _rounding(name: str) -> Row:
    return Row(_same, math_operation(name), partwise(math_operation(name)))


def _logical(combine: Formula) -> Row:
    def formula(*items: Number) -> Any:
        return combine(*(convert_to_real(item, BOOL) for item in items))

    return Row(formula, formula, formula)


def _comparison(compare: Callable[[Val, Val], Val], on_complex: Formula | None = None) -> Row:
    def exactly(a: Val, b: Val) -> Val:
        if a.dtype == b.dtype:
            return compare(a, b)
        # int64 against uint64: a negative number is below all of the other type, as 0 is below 1.
        a_is_negative, b_is_negative = a < 0, b < 0
        by_bits = compare(unsigned(a), unsigned(b))
        return select(a_is_negative | b_is_negative, compare(b_is_negative, a_is_negative), by_bits)

    return Row(exactly, compare, on_complex or ordering(compare))


def _extremum(on_integers: Formula, on_reals: Formula, keeps_first: Formula) -> Row:
    """`maximum` or `minimum`. Of two zeros NumPy keeps the second, but for float16 the first."""

    def on_floats(a: Val, b: Val) -> Val:
        return reals.with_zeros_ordered(on_reals(a, b), a, b, keeps_first is operator.ge)

    def on_halves(a: Val, b: Val) -> Any:
        return on_reals(*map(widened, (b, a) if a.dtype == FLOAT16 else (a, b)))

    def on_complex(z: Complex, w: Complex) -> Complex:
        return choose(has_nan(z) | ordering(keeps_first)(z, w), z, w)

    return Row(on_integers, on_floats, on_complex, half=on_halves)


def _extremum_ignoring_nan(on_integers: Formula, keeps_first: Formula) -> Row:
    return Row(
        on_integers,
        lambda a, b: select(is_nan(b) | keeps_first(a, b), a, b),
        lambda z, w: choose(has_nan(w) | ordering(keeps_first)(z, w), z, w),
    )


def _scaling(numerator: float, denominator: float) -> Row:
    """NumPy works out the factor in the precision of the items."""
    return Row(real=lambda x: x * float(x.dtype.type(numerator) / x.dtype.type(denominator)))


def _sign_of_half(x: Val) -> Val:
    """ml_dtypes keeps the sign of a zero, and NumPy does not."""
    sign = reals.sign(widened(x))
    return sign if x.dtype == FLOAT16 else reals.copysign(sign, widened(x))


def _power_of_halves(base: Val, exponent: Val) -> Val:
    """NumPy has no short cut to the square root for these, as it has for wider floats."""
    return reals.power(widened(base), widened(exponent))


def _square(x: Val) -> Val:
    return x * x


ROWS: dict[np.ufunc, Row] = {
    np.add: Row(operator.add, operator.add, partwise(operator.add), boolean=operator.or_),
    np.subtract: Row(operator.sub, operator.sub, partwise(operator.sub)),
    np.multiply: Row(operator.mul, operator.mul, complexes.multiply, boolean=operator.and_),
    np.divide: Row(None, operator.truediv, complexes.divide),
    np.floor_divide: Row(integers.floor_divide, _part(reals.floor_divmod, 0)),
    np.remainder: Row(integers.remainder, _part(reals.floor_divmod, 1)),
    np.divmod: Row(integers.floor_divmod, reals.floor_divmod),
    np.fmod: Row(integers.fmod, reals.fmod),
    np.power: Row(integers.power, reals.power, analytic.power, half=_power_of_halves),
    np.float_power: Row(None, reals.power, analytic.power),
    np.negative: Row(operator.neg, operator.neg, partwise(operator.neg)),
    np.positive: Row(_same, _same, _same),
    np.conjugate: Row(_same, _same, complexes.conjugate),
    np.absolute: Row(abs, abs, complexes.absolute),
    np.fabs: Row(real=abs),
    np.sign: Row(integers.sign, reals.sign, complexes.sign, half=_sign_of_half),
    np.square: Row(_square, _square, lambda z: complexes.multiply(z, z)),
    np.reciprocal: Row(integers.reciprocal, lambda x: 1 / x, complexes.reciprocal),
    np.gcd: Row(integers.gcd, loops=True),
    np.lcm: Row(integers.lcm, loops=True),
    np.heaviside: Row(real=reals.heaviside),
    # Order
    np.equal: _comparison(Val.equals, complexes.equal),
    np.not_equal: _comparison(Val.differs, lambda z, w: ~complexes.equal(z, w)),
    np.less: _comparison(operator.lt),
    np.less_equal: _comparison(operator.le),
    np.greater: _comparison(operator.gt),
    np.greater_equal: _comparison(operator.ge),
    np.maximum: _extremum(maximum, reals.greater_of, operator.ge),
    np.minimum: _extremum(minimum, reals.lesser_of, operator.le),
    np.fmax: _extremum_ignoring_nan(maximum, operator.ge),
    np.fmin: _extremum_ignoring_nan(minimum, operator.le),
    # Truth and bits
    np.logical_and: _logical(operator.and_),
    np.logical_or: _logical(operator.or_),
    np.logical_xor: _logical(operator.xor),
    np.logical_not: _logical(operator.invert),
    np.bitwise_and: Row(operator.and_),
    np.bitwise_or: Row(operator.or_),
    np.bitwise_xor: Row(operator.xor),
    np.invert: Row(operator.invert),
    np.left_shift: Row(integers.left_shift),
    np.right_shift: Row(integers.right_shift),
    np.bitwise_count: Row(integers.bit_count),
    # The float format
    np.isnan: Row(is_nan, is_nan, has_nan),
    np.isinf: Row(_always(False), reals.is_infinite, complexes.has_infinity),
    np.isfinite: Row(_always(True), reals.is_finite, complexes.is_finite),
    np.signbit: Row(real=reals.signbit),
    np.copysign: _function("copysign"),
    np.nextafter: Row(real=reals.nextafter, half=reals.nextafter),
    np.spacing: Row(real=reals.spacing, half=reals.spacing),
    np.ldexp: Row(real=reals.ldexp),
    np.frexp: Row(real=reals.frexp),
    np.modf: Row(real=reals.modf),
    np.floor: _rounding("floor"),
    np.ceil: _rounding("ceil"),
    np.trunc: _rounding("trunc"),
    np.rint: _rounding("roundeven"),
    # Roots, exponentials and logarithms
    np.sqrt: _function("sqrt", analytic.sqrt),
    np.cbrt: _function("cbrt"),
    np.hypot: Row(real=reals.hypot),
    np.exp: _function("exp", analytic.exp),
    np.exp2: _function("exp2", analytic.exp2),
    np.expm1: _function("expm1", analytic.expm1),
    np.log: _function("log", analytic.log),
    np.log2: _function("log2", analytic.log_to_base(2)),
    np.log10: _function("log10", analytic.log_to_base(10)),
    np.log1p: _function("log1p", analytic.log1p),
    np.logaddexp: Row(real=reals.logaddexp),
    np.logaddexp2: Row(real=reals.logaddexp2),
    # Trigonometry
    np.sin: _function("sin", analytic.rotated(analytic.sinh)),
    np.cos: _function("cos", analytic.cos),
    np.tan: _function("tan", analytic.rotated(analytic.tanh)),
    np.arcsin: _function("asin", analytic.arcsin),
    np.arccos: _function("acos", analytic.arccos),
    np.arctan: _function("atan", analytic.rotated(analytic.arctanh)),
    np.arctan2: _function("atan2"),
    np.sinh: _function("sinh", analytic.sinh),
    np.cosh: _function("cosh", analytic.cosh),
    np.tanh: _function("tanh", analytic.tanh),
    np.arcsinh: _function("asinh", analytic.rotated(analytic.arcsin)),
    np.arccosh: _function("acosh", analytic.arccosh),
    np.arctanh: _function("atanh", analytic.arctanh),
    np.deg2rad: _scaling(math.pi, 180),
    np.radians: _scaling(math.pi, 180),
    np.rad2deg: _scaling(180, math.pi),
    np.degrees: _scaling(180, math.pi),
}


def _clipping(at_least: Any, at_most: Any) -> Formula:
    return lambda x, low, high: at_most(at_least(x, low), high)


ROWS[CLIP] = Row(
    _clipping(maximum, minimum),
    _clipping(reals.greater_of, reals.lesser_of),
    _clipping(ROWS[np.maximum].complex, ROWS[np.minimum].complex),
    half=lambda *items: reals.clip_by_scalars(*map(widened, items)),
    date=dates.clip,
)
for _ufunc, _formula in dates.FORMULAS.items():
    ROWS[_ufunc] = replace(ROWS.get(_ufunc, Row()), date=_formula)
# By name, since SciPy is optional and slow to import.
SCIPY_SPECIAL_ROWS = {
    "erf": _function("erf"),
    "erfc": _function("erfc"),
    "expit": Row(real=reals.expit),
    "logit": Row(real=reals.logit),
    "gamma": Row(real=special.gamma),
    "gammaln": Row(real=special.gammaln),
    "psi": Row(real=special.in_double("digamma")),
    "erfinv": Row(real=special.erfinv),
    "ndtr": Row(real=special.in_double("ndtr")),
    "ndtri": Row(real=special.in_double("ndtri")),
    "xlogy": Row(real=special.xlogy),
    "xlog1py": Row(real=special.xlog1py),
}


def row_of(ufunc: np.ufunc) -> Row | None:
    is_special = getattr(sys.modules.get("scipy.special"), ufunc.__name__, None) is ufunc
    return SCIPY_SPECIAL_ROWS.get(ufunc.__name__) if is_special else ROWS.get(ufunc)
