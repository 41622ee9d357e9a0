"""Python's `min`, `max`, `sum`, `any`, `all`, `round` and `pow`, and the methods of numbers."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from ngjit import ops
from ngjit.frontend.calls.comparisons import compare_tuples
from ngjit.frontend.calls.summation import add_to_sum, finish_sum
from ngjit.frontend.control.branches import as_bool, python_bool, truth
from ngjit.frontend.recording.constants import is_out_of_reach
from ngjit.frontend.recording.graph import user_location
from ngjit.frontend.recording.registry import MAKES_ARRAYS, apply_rule, rule
from ngjit.frontend.values.array import TracedArray
from ngjit.frontend.values.scalar import TracedScalar, is_number
from ngjit.frontend.values.traced import Traced
from ngjit.frontend.values.variant import either, on_each_outer_arm
from ngjit.ir.casts import parts
from ngjit.ir.control import Values, fold
from ngjit.ir.index import index_val
from ngjit.ir.scalar import Val, select
from ngjit.ir.types import FLOAT64, INT64, kind
from ngjit.mathlib.arithmetic import product_error
from ngjit.rules.common.promotion import promoted, stand_in
from ngjit.rules.elementwise.conversions import to_bool, to_int
from ngjit.rules.elementwise.formulas import integers, reals
from ngjit.rules.elementwise.operators import apply_operator
from ngjit.rules.elementwise.pointwise import around
from ngjit.rules.python.numbers import (
    EXACT_IN_FLOAT,
    number_of,
    python_scalar,
    python_type,
    require,
)
from ngjit.trees import leaves

EXACT_POWERS_OF_TEN = range(23)  # 10**22 is the last that a float holds exactly


def _either(condition: Any, if_true: Any, if_false: Any) -> Any:
    """`if_true if condition else if_false`, for two values that are already computed."""
    holds = truth(condition)
    if isinstance(holds, Val):
        are_numbers = all(map(is_number, leaves((if_true, if_false))))
        if are_numbers or is_out_of_reach([holds.value]):
            with user_location():
                return either(holds, if_true, if_false)
    return if_true if python_bool(holds) else if_false


def _better(beats: Any, best: Any, item: Any) -> Any:
    """The earlier one wins a tie, and any comparison with NaN."""
    return on_each_outer_arm(lambda a, b: _either(compare_tuples(beats, b, a), b, a), best, item)


def _best_of_vector(beats: Any, vector: TracedArray) -> TracedScalar:
    """A loop, so that the code does not grow with the length."""
    require(index_val(vector.extents[0]) > 0, ValueError, "iterable argument is empty")
    dtype = vector.item_dtype

    def step(position: Any, carried: Values) -> Values:
        best, item = TracedScalar(Val(carried[0], dtype)), TracedScalar(vector.read([position]))
        return [_better(beats, best, item).number.value]

    first = parts(vector.read([0]))[0]
    return TracedScalar(Val(fold(vector.extents[0], [first.value], step)[0], dtype))


def _best(builtin: Any, beats: Any, *arguments: Any, key: Any = None, **default: Any) -> Any:
    if not arguments or (default and (len(arguments) > 1 or set(default) != {"default"})):
        return builtin(*arguments, **default)  # for its TypeError
    source: Any = arguments[0] if len(arguments) == 1 else arguments
    is_vector = isinstance(source, TracedArray) and source.ndim == 1 and source.dtype.kind != "c"
    if is_vector and key is None and not default and source.extents != (0,):
        return _best_of_vector(beats, source)
    items = list(source)
    if not items:
        return builtin(items, **default)
    if key is None:
        return functools.reduce(functools.partial(_better, beats), items)
    best, best_key = items[0], key(items[0])
    for item in items[1:]:
        item_key = key(item)
        verdict = compare_tuples(beats, item_key, best_key)
        best, best_key = _either(verdict, item, best), _either(verdict, item_key, best_key)
    return best


rule(min)(functools.partial(_best, min, operator.lt))
rule(max)(functools.partial(_best, max, operator.gt))


@rule(sum)
def python_sum(iterable: Any, /, start: Any = 0) -> Any:
    if not isinstance(iterable, TracedArray) or not iterable.ndim or iterable.extents[0] == 0:
        items = list(iterable)
        if python_type(start) is bool or not all(map(is_number, (start, *items))):
            return sum(items, start)  # Python keeps no error in these
        error = 0.0
        for item in items:
            start, error = add_to_sum(start, error, item)
        return finish_sum(start, error)
    dtype = promoted(start, iterable)
    return start + np.add.reduce(iterable, axis=0, dtype=dtype.type)


def _quantifier(of_array: Any, combine: Callable[[Any, Any], Any], decisive: bool) -> Any:
    def answer(iterable: Any, /) -> Any:
        if isinstance(iterable, TracedArray) and iterable.ndim == 1:
            return to_bool(apply_rule(of_array, iterable))
        result: Any = not decisive
        for holds in map(as_bool, iterable):
            if holds is decisive:
                return decisive
            result = combine(result, holds)
        return result

    return answer


rule(any)(_quantifier(np.any, operator.or_, True))
rule(all)(_quantifier(np.all, operator.and_, False))
# A generator hides its traced items, and these two must not run it further than Python would.
MAKES_ARRAYS.update((any, all))


@rule(pow)
def python_pow(base: Any, exp: Any, mod: Any = None) -> Any:
    if mod is None:
        return apply_operator(operator.pow, base, exp)
    return apply_rule(ops.host_call, pow, base, exp, mod, like=0)


@rule(round)
def python_round(number: Any, ndigits: Any = None) -> Any:
    if not isinstance(number, Traced):
        return round(number, operator.index(ndigits))
    round(stand_in(number), stand_in(ndigits))
    if ndigits is None:
        return to_int(np.rint(number) if kind(number.dtype) == "f" else number)
    ndigits = operator.index(ndigits)
    if not python_type(number):
        return around(number, ndigits)
    if python_type(number) is not float and ndigits >= 0:
        return +number
    if ndigits not in EXACT_POWERS_OF_TEN:
        return apply_rule(
            ops.host_call, round, number, ndigits, like=round(stand_in(number), ndigits)
        )
    return python_scalar(_round_to_decimals(number_of(number, FLOAT64), float(10**ndigits)))


def _round_to_decimals(x: Val, factor: float) -> Val:
    """Python rounds the exact value, so the error of the product decides what looks like a tie."""
    scaled = x * factor
    error, nearest = product_error(x, factor, scaled), reals.rint(scaled)
    is_false_tie = abs(scaled - nearest).equals(0.5) & error.differs(0)
    whole = select(is_false_tie, scaled + reals.copysign(0.5, error), nearest)
    return select(abs(scaled) < EXACT_IN_FLOAT, reals.copysign(whole / factor, x), x)


@rule(method="is_integer")
def is_integer(scalar: TracedScalar) -> Any:
    if kind(scalar.dtype) != "f":
        return True
    x = reals.widened(parts(scalar.number)[0])
    return python_scalar((x - reals.trunc(x)).equals(0))


@rule(method="bit_length")
def bit_length(scalar: TracedScalar) -> TracedScalar:
    return python_scalar(integers.bit_length(number_of(scalar, INT64)))


@rule(method="bit_count")
def bit_count(scalar: TracedScalar) -> TracedScalar:
    return python_scalar(number_of(np.bitwise_count(scalar), INT64))
