"""Distributions with parameters. `Generator`'s are NumPy's own C routines."""

from __future__ import annotations

import math
from collections.abc import Callable
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np

from ngjit.frontend.recording.graph import user_location
from ngjit.frontend.recording.registry import apply_rule
from ngjit.frontend.values.array import TracedArray
from ngjit.frontend.values.primitives import Value, elementwise, positions
from ngjit.frontend.values.scalar import TracedScalar
from ngjit.ir.casts import convert_to_real
from ngjit.ir.index import index_val
from ngjit.ir.scalar import Val, is_nan
from ngjit.ir.types import FLOAT32, FLOAT64, INT64, DType
from ngjit.library.random import legacy
from ngjit.rules.common.algorithms import call_algorithm
from ngjit.rules.common.layout import is_contiguous
from ngjit.rules.common.native import cost_of
from ngjit.rules.random import ziggurat
from ngjit.rules.random.arguments import (
    GENERATOR,
    LEGACY,
    draw_each,
    draws,
    fill,
    new_result,
    numbers,
    require,
    require_usual,
)
from ngjit.rules.random.streams import Stream, converted_number, real_number

_MAX_POISSON_MEAN = 2.0**63 - 10 * math.sqrt(2.0**63)
_SHARED_ROUTINES = ("uniform", "poisson")  # which `RandomState` uses too
_BINOMIAL_CACHE_WORDS = 17  # NumPy's `binomial_t`


class Parameter(NamedTuple):
    value: Value
    is_valid: Callable[[Val], Val] | None = None
    dtype: DType = FLOAT64
    error: type[Exception] = ValueError


def _any(value: Any) -> Parameter:
    return Parameter(numbers(value))


def _not_negative(value: Any) -> Parameter:
    return Parameter(numbers(value), _has_no_sign)


def _has_no_sign(x: Val) -> Val:
    return is_nan(x) | (x.bitcast(INT64) >= 0)


def _positive(value: Any) -> Parameter:
    return Parameter(numbers(value), lambda x: ~(x <= 0))


def _within(value: Any, most: float) -> Parameter:
    return Parameter(numbers(value), lambda x: (x >= 0) & (x <= most))


def _check_each(value: Value, check: Callable[[Val], None], dtype: DType) -> None:
    with user_location(), positions(value.extents) as at:
        item = value.read(at) if isinstance(value, TracedArray) else value.number
        check(convert_to_real(item, dtype))


def _validate(stream: Stream, name: str, parameters: tuple[Parameter, ...]) -> None:
    """Before anything is drawn. NumPy words its errors otherwise if any parameter is an array."""
    method, has_arrays = getattr(stream.spare(), name), any(x.value.ndim for x in parameters)
    harmless = [int(each.is_valid is not None) for each in parameters]

    def validate(at: int, is_valid: Callable[[Val], Val]) -> None:
        def refused(item: float) -> None:
            method(*harmless[:at], [item] if has_arrays else item, *harmless[at + 1 :])

        value, _, dtype, error = parameters[at]
        _check_each(value, lambda item: require(is_valid(item), refused, item, kind=error), dtype)

    for at, parameter in enumerate(parameters):
        if parameter.is_valid:
            validate(at, parameter.is_valid)


def _require_fit(stream: Stream, name: str, values: list[Value], out: TracedArray | None) -> None:
    """The parameters broadcast to the size, or else to each other."""
    shapes = [each.extents for each in (*values, *([] if out is None else [out]))]
    method, ranks, has_size = getattr(stream.spare(), name), [*map(len, shapes)], out is not None

    def refused(*lengths: int) -> None:
        rest = iter(lengths)
        given = [tuple(islice(rest, rank)) for rank in ranks]
        size = given.pop() if has_size else None
        method(*(np.broadcast_to(1, shape) for shape in given), size)

    for shape in shapes[:-1]:
        for own, other in zip(reversed(shape), reversed(shapes[-1]), strict=False):
            if own not in (1, other):
                fits = index_val(own).equals(1) | index_val(own).equals(index_val(other))
                fits = fits if has_size else fits | index_val(other).equals(1)
                require(fits, refused, *map(index_val, chain(*shapes)))


def _operand(number: Val) -> Any:
    """A constant leaves out the paths of an algorithm that it never takes."""
    return TracedScalar(number) if number.known is None else number.dtype.type(number.known)


def _sample(
    stream: Stream,
    name: str,
    size: Any,
    *parameters: Parameter,
    dtype: DType = FLOAT64,
    draw: Callable[..., Val] | None = None,
) -> Value:
    is_followed = stream.is_legacy and name not in _SHARED_ROUTINES

    def one(*items: Val) -> Val:
        converted = [converted_number(x, p.dtype) for x, p in zip(items, parameters, strict=True)]
        if is_followed:
            with np.errstate(all="ignore"):
                drawn = call_algorithm(getattr(legacy, name), stream, *map(_operand, converted))
            return real_number(drawn, dtype)
        result: Val = draw(*converted) if draw else stream.routine(name, *converted, returns=dtype)
        return result

    # Which of its operations a compiler has fused, only NumPy's own code knows.
    require_usual(not is_followed or not ziggurat.numpy_fuses())
    out = None if size is None else new_result(size, dtype)
    require_usual(out is None or all(each.value.ndim <= out.ndim for each in parameters))
    _validate(stream, name, parameters)
    values = [each.value for each in parameters]
    _require_fit(stream, name, values, out)
    return draw_each(one, values, out, dtype)


def _standard(stream: Stream, name: str, size: Any, dtype: Any, out: Any) -> Value:
    """One of `Generator`'s three that have no parameter, and a routine that fills an array."""
    require_usual((dtype := np.dtype(dtype)) in (FLOAT32, FLOAT64))
    suffix = "_f" if dtype == FLOAT32 else ""
    if out is not None:
        require_usual(isinstance(out, TracedArray) and size is None and out.dtype == dtype)
        require_usual(out.writeable and out.has_views and is_contiguous(out))
    elif size is None:
        return draw_each(lambda: stream.routine(name + suffix, returns=dtype), [], None, dtype)

    def routine(count: Any, items: TracedArray) -> None:
        stream.routine(f"{name}_fill{suffix}", count, items, writes=[items], cost=cost_of(count))

    return fill(new_result(size, dtype) if out is None else out, routine)


@draws("random", of=GENERATOR)
def random(stream: Stream, size: Any = None, dtype: Any = np.float64, out: Any = None) -> Value:
    if size is None and out is None and np.dtype(dtype) == FLOAT64:
        return TracedScalar(stream.uniform().number, is_python=True)
    return _standard(stream, "standard_uniform", size, dtype, out)


@draws("random", "random_sample", of=LEGACY)
def random_sample(stream: Stream, size: Any = None) -> Value:
    return random(stream, size)


@draws("rand", of=LEGACY)
def rand(stream: Stream, *extents: Any) -> Value:
    return random(stream, extents or None)


@draws("standard_normal", of=GENERATOR)
def standard_normal(
    stream: Stream, size: Any = None, dtype: Any = np.float64, out: Any = None
) -> Value:
    if out is None and np.dtype(dtype) == FLOAT64:
        return _sample(
            stream, "standard_normal", size, draw=lambda: ziggurat.standard_normal(stream)
        )
    return _standard(stream, "standard_normal", size, dtype, out)


@draws("standard_normal", of=LEGACY)
def legacy_standard_normal(stream: Stream, size: Any = None) -> Value:
    return _sample(stream, "standard_normal", size)


@draws("randn", of=LEGACY)
def randn(stream: Stream, *extents: Any) -> Value:
    return _sample(stream, "standard_normal", extents or None)


@draws("standard_exponential", of=GENERATOR)
def standard_exponential(
    stream: Stream, size: Any = None, dtype: Any = np.float64, method: Any = "zig", out: Any = None
) -> Value:
    require_usual(method == "zig")
    return _standard(stream, "standard_exponential", size, dtype, out)


@draws("standard_exponential", of=LEGACY)
def legacy_standard_exponential(stream: Stream, size: Any = None) -> Value:
    return _sample(stream, "standard_exponential", size)


@draws("standard_gamma")
def standard_gamma(stream: Stream, shape: Any, size: Any = None) -> Value:
    return _sample(stream, "standard_gamma", size, _not_negative(shape))


@draws("uniform")
def uniform(stream: Stream, low: Any = 0.0, high: Any = 1.0, size: Any = None) -> Value:
    def difference(start: Val, stop: Val) -> Val:
        return convert_to_real(stop, FLOAT64) - convert_to_real(start, FLOAT64)

    start = _any(low)
    width = elementwise(difference, start.value, numbers(high), dtype=FLOAT64)
    finite = Parameter(width, lambda x: abs(x) < math.inf, error=OverflowError)
    _validate(stream, "uniform", (start, finite))
    return _sample(
        stream, "uniform", size, start, (_any if stream.is_legacy else _not_negative)(width)
    )


@draws("normal")
def normal(stream: Stream, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Value:
    def draw(middle: Val, spread: Val) -> Any:
        if ziggurat.numpy_fuses():
            return stream.routine("normal", middle, spread, returns=FLOAT64)
        return middle + spread * ziggurat.standard_normal(stream)

    return _sample(stream, "normal", size, _any(loc), _not_negative(scale), draw=draw)


@draws("lognormal")
def lognormal(stream: Stream, mean: Any = 0.0, sigma: Any = 1.0, size: Any = None) -> Value:
    return _sample(stream, "lognormal", size, _any(mean), _not_negative(sigma))


@draws("exponential")
def exponential(stream: Stream, scale: Any = 1.0, size: Any = None) -> Value:
    def draw(mean: Val) -> Any:
        return mean * stream.routine("standard_exponential", returns=FLOAT64)

    return _sample(stream, "exponential", size, _not_negative(scale), draw=draw)


@draws("gamma")
def gamma(stream: Stream, shape: Any, scale: Any = 1.0, size: Any = None) -> Value:
    return _sample(stream, "gamma", size, _not_negative(shape), _not_negative(scale))


@draws("beta")
def beta(stream: Stream, a: Any, b: Any, size: Any = None) -> Value:
    return _sample(stream, "beta", size, _positive(a), _positive(b))


@draws("poisson")
def poisson(stream: Stream, lam: Any = 1.0, size: Any = None) -> Value:
    return _sample(stream, "poisson", size, _within(lam, _MAX_POISSON_MEAN), dtype=INT64)


@draws("binomial")
def binomial(stream: Stream, n: Any, p: Any, size: Any = None) -> Value:
    parameters = Parameter(numbers(n, "biu"), lambda x: x >= 0, INT64), _within(p, 1.0)
    cache = None if stream.is_legacy else apply_rule(np.zeros, _BINOMIAL_CACHE_WORDS)

    def draw(trials: Val, chance: Val) -> Any:
        return stream.routine("binomial", chance, trials, cache, returns=INT64, writes=[cache])

    return _sample(stream, "binomial", size, *parameters, dtype=INT64, draw=draw)
