"""Python's operators on traced values: a ufunc, or Python's own arithmetic on Python numbers."""

from __future__ import annotations

import dataclasses
import functools
import math
import operator
from collections.abc import Iterator
from typing import Any

import numpy as np

from ngjit.frontend.calls.libraries import is_hosted
from ngjit.frontend.control.branches import truth
from ngjit.frontend.outside.provenance import is_user_class
from ngjit.frontend.outside.proxies import Foreign
from ngjit.frontend.recording.graph import current_graph
from ngjit.frontend.recording.registry import FUNCTIONS, NO_RULE, rule
from ngjit.frontend.values.array import TracedArray
from ngjit.frontend.values.scalar import TracedScalar, is_number
from ngjit.frontend.values.traced import RunTimeObject, Traced, is_flat_iterator
from ngjit.frontend.values.variant import either
from ngjit.ir.types import FLOAT64, DType
from ngjit.rules.common.promotion import cast, stand_in
from ngjit.rules.elementwise.conversions import item
from ngjit.rules.elementwise.formulas import complexes, reals
from ngjit.rules.elementwise.formulas.table import ROWS
from ngjit.rules.elementwise.ufuncs import call_row, call_ufunc
from ngjit.rules.python.numbers import number_of, python_scalar, python_type
from ngjit.rules.python.operators import COMPARISONS, python_operator

_WITH_IN_PLACE_FORM: dict[Any, np.ufunc] = {
    operator.add: np.add,
    operator.sub: np.subtract,
    operator.mul: np.multiply,
    operator.truediv: np.divide,
    operator.floordiv: np.floor_divide,
    operator.mod: np.remainder,
    operator.pow: np.power,
    operator.matmul: np.matmul,
    operator.lshift: np.left_shift,
    operator.rshift: np.right_shift,
    operator.and_: np.bitwise_and,
    operator.or_: np.bitwise_or,
    operator.xor: np.bitwise_xor,
}
UFUNCS: dict[Any, np.ufunc] = {
    **_WITH_IN_PLACE_FORM,
    **COMPARISONS,
    divmod: np.divmod,
    operator.neg: np.negative,
    operator.pos: np.positive,
    operator.invert: np.invert,
    abs: np.absolute,
}
_MIRRORED = {"lt": "gt", "le": "ge", "gt": "lt", "ge": "le", "eq": "eq", "ne": "ne"}
_SHORT_CUT_EXPONENTS = (2, 0.5, 1, 0, -1)
_SEQUENCES = (list, tuple, str, bytes)
_NUMERIC = (Traced, np.ndarray, np.generic, int, float, complex, list, tuple, range)


def apply_operator(function: Any, *operands: Any) -> Any:
    if not any(isinstance(each, Traced) for each in operands):
        return function(*operands)
    operands = tuple(each.array_() if is_flat_iterator(each) else each for each in operands)
    if any(map(is_hosted, operands)):
        return FUNCTIONS[NO_RULE](function, *operands)
    if function is operator.pow and len(operands) == 3:
        return pow(*map(operator.index, operands))
    if (replacement := current_graph().scalar_operator) and all(map(is_number, operands)):
        return replacement(function, *operands)
    operands = _as_python_complex_sees(operands)
    if all(map(python_type, operands)):
        return python_operator(function, *operands)
    if not all(isinstance(each, _NUMERIC) for each in operands) or _is_sequence_operation(
        function, operands
    ):
        return _with_other_object(function, operands)
    if function is operator.pow:
        return _power_of_any_dtype(*operands)
    if _orders_complex_scalars(function, operands):
        row = dataclasses.replace(ROWS[UFUNCS[function]], complex=complexes.lexical(function))
        return call_row(UFUNCS[function], row, operands)
    return call_ufunc(UFUNCS[function], *operands)


def _orders_complex_scalars(function: Any, operands: tuple[Any, ...]) -> bool:
    """Unlike the ufuncs, NumPy's scalars may let the real parts decide beside an imaginary NaN."""
    kinds = [each.__class__ for each in operands]
    is_complex = [issubclass(kind, complex | np.complexfloating) for kind in kinds]
    is_ordering = function in COMPARISONS and function not in (operator.eq, operator.ne)
    if not (is_ordering and any(is_complex) and all(map(is_number, operands))):
        return False
    left, right = (
        kind(complex(at, math.nan) if is_complex[at] else at) for at, kind in enumerate(kinds)
    )
    with np.errstate(invalid="ignore"):
        return bool(left < right)


def _as_python_complex_sees(operands: tuple[Any, ...]) -> tuple[Any, ...]:
    """np.float64 is a Python float, so a Python complex on its left answers before NumPy can."""
    if len(operands) == 2 and python_type(operands[0]) is complex:
        left, right = operands
        if isinstance(right, float):
            return left, python_scalar(number_of(right, FLOAT64))
    return operands


def _is_sequence_operation(function: Any, operands: tuple[Any, ...]) -> bool:
    """Is a list or tuple treated as itself, and not as an array?"""
    if not any(isinstance(each, _SEQUENCES) for each in operands):
        return False
    traced = next(each for each in operands if isinstance(each, Traced))
    return isinstance(traced, TracedScalar) and (traced.is_python or function is operator.mul)


def outranks_arrays(value: Any) -> bool:
    """Does it stand for an object, such as a sparse matrix, to which NumPy leaves operators?"""
    is_object = issubclass(type(value), Foreign | RunTimeObject)
    return is_object and hasattr(value.__class__, "__array_priority__")


def _with_other_object(function: Any, operands: tuple[Any, ...]) -> Any:
    """An operator between a traced value and what is no number: `[0] * n`, `x == None`."""
    traced, other = operands if isinstance(operands[0], Traced) else operands[::-1]
    is_plain = other is None or isinstance(other, _SEQUENCES)
    if function in (operator.eq, operator.ne) and is_plain:
        if isinstance(traced, TracedScalar):
            return function(stand_in(traced), other)  # whose type differs between NumPy's versions
        return call_ufunc(np.logical_or, traced, True) ^ (function is operator.eq)
    is_scalar = isinstance(traced, TracedScalar)
    declines_ufuncs = getattr(other.__class__, "__array_ufunc__", True) is None
    declines_ufuncs |= outranks_arrays(other)
    if declines_ufuncs or (is_scalar and is_user_class(other.__class__)):
        is_first = traced is operands[0]
        # NumPy hands a plain object the Python number inside its scalar.
        operand = item(traced) if is_first and not declines_ufuncs else traced
        return _ask(other, function, operand, is_reflected=is_first)
    if is_scalar and other is not None:
        purpose = f"A number that is combined with a {type(other).__name__}"
        return function(*(x.constant(purpose) if x is traced else x for x in operands))
    if is_plain:
        raise _no_such_operator(function, other)
    return call_ufunc(UFUNCS[function], *operands)


def _ask(owner: Any, function: Any, operand: Traced, is_reflected: bool) -> Any:
    """Leave the operator to the object's own method, as in `2.0 * vector`."""
    name = function.__name__.rstrip("_")
    if is_reflected:
        name = _MIRRORED.get(name, f"r{name}")
    method = getattr(type(owner), f"__{name}__", None)
    result = method(owner, operand) if method else NotImplemented
    if result is not NotImplemented:
        return result
    if function in (operator.eq, operator.ne):
        return function is operator.ne
    raise _no_such_operator(function, owner)


def _no_such_operator(function: Any, other: Any) -> TypeError:
    name = other.__class__.__name__
    return TypeError(f"unsupported operand type for {function.__name__}: {name!r}")


def _power_of_any_dtype(base: Any, exponent: Any) -> Any:
    """In NumPy before 2.3, the dtype of an array's power depends on a scalar exponent's value."""
    is_scalar = is_number(exponent) or (isinstance(exponent, np.ndarray) and not exponent.ndim)
    if not (isinstance(base, np.ndarray) and is_scalar):
        return _power(base, exponent)
    result = None
    for value, dtype in _short_cut_dtypes(base.dtype, stand_in(exponent)):
        is_taken = truth(exponent == value)
        if is_taken is not False:
            short = _power(cast(base, dtype), value)
            if is_taken is True:
                return short
            result = either(is_taken, short, _power(base, exponent) if result is None else result)
    return _power(base, exponent) if result is None else result


def _short_cut_dtypes(dtype: DType, exponent: Any) -> Iterator[tuple[float, DType]]:
    """The values of such an exponent for which `**` has another dtype than np.power."""
    base = np.ones(1, dtype)
    for value in _SHORT_CUT_EXPONENTS:
        typed = np.asarray(value).astype(np.asarray(exponent).dtype)[()]
        typed = typed.item() if python_type(exponent) else typed
        if typed == value and (value >= 0 or dtype.kind in "fc"):
            found = (base**typed).dtype
            if found != np.power(base, typed).dtype:
                yield value, found


def _power(base: Any, exponent: Any, **keywords: Any) -> Any:
    """`**` is not quite np.power: arrays have short cuts, and scalars call C's `pow`."""
    if isinstance(base, TracedArray):
        if type(exponent) is int and exponent == 2:
            return call_ufunc(np.square, base, **keywords)
        if type(exponent) is float and exponent == 0.5 and base.dtype.kind in "fc":
            return call_ufunc(np.sqrt, base, **keywords)
        if is_number(exponent):
            row = dataclasses.replace(ROWS[np.power], real=reals.power_by_scalar)
            return call_row(np.power, row, (base, exponent), **keywords)
    elif not isinstance(base, np.ndarray) and not isinstance(exponent, np.ndarray):
        return call_row(np.power, ROWS[np.power], (base, exponent))
    return call_ufunc(np.power, base, exponent, **keywords)


def _apply_in_place(function: Any, target: Any, operand: Any) -> Any:
    """An array is written; a scalar cannot change, so its name is bound to a new one."""
    if not isinstance(target, Traced | np.ndarray):
        return _in_place_form(function)(target, operand)
    if not isinstance(target, np.ndarray):
        return function(target, operand)
    if is_hosted(operand):
        return FUNCTIONS[NO_RULE](_in_place_form(function), target, operand)
    if function is operator.pow:
        return _power(target, operand, out=(target,))
    return call_ufunc(UFUNCS[function], target, operand, out=(target,))


def _in_place_form(function: Any) -> Any:
    return getattr(operator, f"i{function.__name__.rstrip('_')}")


for _function in UFUNCS:
    rule(_function)(functools.partial(apply_operator, _function))
for _function in _WITH_IN_PLACE_FORM:
    rule(_in_place_form(_function))(functools.partial(_apply_in_place, _function))
