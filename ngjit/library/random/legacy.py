"""The distributions of `np.random.RandomState`, whose streams NumPy has frozen.

Parameters are NumPy scalars, so that arithmetic is C's and raises nothing.
"""

from __future__ import annotations

from typing import Any, Protocol

import numpy as np

from ngjit.library import libm

_MAX_MEAN_FOR_INVERSION = 30.0


class Stream(Protocol):
    def uniform(self) -> Any:
        """The next float in [0, 1)."""

    def has_spare(self) -> bool:
        """Is the second of a pair of normal variates waiting?"""

    def take_spare(self) -> Any: ...

    def keep_spare(self, normal: Any) -> None: ...


def standard_normal(stream: Stream) -> Any:
    """Marsaglia's polar method."""
    if stream.has_spare():
        return stream.take_spare()
    x = y = radius = np.float64(1.0)
    while (radius >= 1.0) | (radius == 0.0):
        x = 2.0 * stream.uniform() - 1.0
        y = 2.0 * stream.uniform() - 1.0
        radius = x * x + y * y
    factor = np.sqrt(-2.0 * libm.log(radius) / radius)
    stream.keep_spare(factor * x)
    return factor * y


def normal(stream: Stream, loc: Any, scale: Any) -> Any:
    return loc + scale * standard_normal(stream)


def lognormal(stream: Stream, mean: Any, sigma: Any) -> Any:
    return libm.exp(normal(stream, mean, sigma))


def standard_exponential(stream: Stream) -> Any:
    return -libm.log(1.0 - stream.uniform())


def exponential(stream: Stream, scale: Any) -> Any:
    return scale * standard_exponential(stream)


def standard_gamma(stream: Stream, shape: Any) -> Any:
    if shape == 1.0:
        return standard_exponential(stream)
    if shape == 0.0:
        return np.float64(0.0)
    if shape < 1.0:
        return _gamma_of_small_shape(stream, shape)
    return _gamma_of_large_shape(stream, shape)


def _gamma_of_small_shape(stream: Stream, shape: Any) -> Any:
    """Rejection from a power below 1 and an exponential tail above."""
    x, is_accepted = shape, np.False_
    while not is_accepted:
        base, limit = stream.uniform(), standard_exponential(stream)
        if base > 1.0 - shape:
            tail = -libm.log((1.0 - base) / shape)
            base, limit = 1.0 - shape + shape * tail, limit + tail
        x = libm.pow(base, 1.0 / shape)
        is_accepted = x <= limit
    return x


def _gamma_of_large_shape(stream: Stream, shape: Any) -> Any:
    """Marsaglia and Tsang's method."""
    mode = shape - 1.0 / 3.0
    spread = 1.0 / np.sqrt(9.0 * mode)
    cube, is_accepted = np.float64(0.0), np.False_
    while not is_accepted:
        x = standard_normal(stream)
        root = 1.0 + spread * x
        if root > 0.0:
            cube, u = root * root * root, stream.uniform()
            is_accepted = u < 1.0 - 0.0331 * (x * x) * (x * x)
            if not is_accepted:
                is_accepted = libm.log(u) < 0.5 * x * x + mode * (1.0 - cube + libm.log(cube))
    return mode * cube


def gamma(stream: Stream, shape: Any, scale: Any) -> Any:
    return scale * standard_gamma(stream, shape)


def beta(stream: Stream, a: Any, b: Any) -> Any:
    if (a <= 1.0) & (b <= 1.0):
        return _beta_by_rejection(stream, a, b)
    first = standard_gamma(stream, a)
    return first / (first + standard_gamma(stream, b))


def _beta_by_rejection(stream: Stream, a: Any, b: Any) -> Any:
    """Jöhnk's method, in logarithms if both powers underflow."""
    u = v = x = total = a + 2.0
    while total > 1.0:
        u, v = stream.uniform(), stream.uniform()
        x = libm.pow(u, 1.0 / a)
        total = x + libm.pow(v, 1.0 / b)
    if total > 0.0:
        return x / total
    left, right = libm.log(u) / a, libm.log(v) / b
    top = left if left > right else right
    left, right = left - top, right - top
    return libm.exp(left - libm.log(libm.exp(left) + libm.exp(right)))


def binomial(stream: Stream, n: Any, p: Any) -> Any:
    rarer = p if p <= 0.5 else 1.0 - p
    if rarer * n <= _MAX_MEAN_FOR_INVERSION:
        count = _binomial_by_inversion(stream, n, rarer)
    else:
        count = _binomial_by_rejection(stream, n, rarer)
    return count if p <= 0.5 else n - count


def _binomial_by_inversion(stream: Stream, n: Any, p: Any) -> Any:
    q, mean = 1.0 - p, n * p
    of_none = libm.exp(n * libm.log(q))
    most = np.int64(np.minimum(n, mean + 10.0 * np.sqrt(mean * q + 1.0)))
    count, mass, u = np.int64(0), of_none, stream.uniform()
    while u > mass:
        count += 1
        if count > most:
            count, mass, u = np.int64(0), of_none, stream.uniform()
        else:
            u, mass = u - mass, (n - count + 1) * p * mass / (count * q)
    return count


def _binomial_by_rejection(stream: Stream, n: Any, p: Any) -> Any:
    """Kachitvichyanukul and Schmeiser's BTPE: a triangle, two parallelograms and two tails."""
    q, peak = 1.0 - p, n * p + p
    mode = np.int64(np.floor(peak))
    triangle = np.floor(2.195 * np.sqrt(n * p * q) - 4.6 * q) + 0.5
    middle = mode + 0.5
    left, right = middle - triangle, middle + triangle
    height = 0.134 + 20.5 / (15.3 + mode)
    left_rate = _tail_rate((peak - left) / (peak - left * p))
    right_rate = _tail_rate((right - peak) / (right * q))
    body = triangle * (1.0 + 2.0 * height)
    with_left_tail = body + height / left_rate
    area = with_left_tail + height / right_rate

    count = np.int64(0)
    is_accepted: Any = np.False_
    while not is_accepted:
        u, v = stream.uniform() * area, stream.uniform()
        if u <= triangle:
            count, is_accepted = np.int64(np.floor(middle - triangle * v + u)), np.True_
        else:
            if u <= body:
                x = left + (u - triangle) / height
                v = v * height + 1.0 - np.abs(mode - x + 0.5) / triangle
                is_possible = v <= 1.0
            elif u <= with_left_tail:
                x = left + libm.log(v) / left_rate
                v, is_possible = v * (u - body) * left_rate, x >= 0.0
            else:
                x = right - libm.log(v) / right_rate
                v, is_possible = v * (u - with_left_tail) * right_rate, np.floor(x) <= n
            if is_possible:
                count = np.int64(np.floor(x))
                is_accepted = _is_under_binomial(v, count, mode, n, p)
    return count


def _tail_rate(slope: Any) -> Any:
    return slope * (1.0 + slope / 2.0)


def _is_under_binomial(v: Any, count: Any, mode: Any, n: Any, p: Any) -> Any:
    """Is `v` at most the probability of `count`, relative to that of the mode?"""
    q, distance = 1.0 - p, np.abs(count - mode)
    variance = n * p * q
    if (distance <= 20) | (distance >= variance / 2.0 - 1.0):
        odds, ratio = p / q, np.float64(1.0)
        for step in range(np.minimum(mode, count), np.maximum(mode, count)):
            factor = odds * (n + 1) / (np.int64(step) + 1) - odds
            ratio = ratio * factor if mode < count else ratio / factor
        return v <= ratio
    slack = (distance * (distance / 3.0 + 0.625) + 1 / 6) / variance + 0.5
    slack, guess = distance / variance * slack, -distance * distance / (2.0 * variance)
    level = libm.log(v)
    if (level < guess - slack) | (level > guess + slack):
        return level < guess - slack
    here, there = count + 1.0, mode + 1.0
    rest_there, rest_here = np.float64(n + 1 - mode), np.float64(n - count + 1)
    exact = (
        (mode + 0.5) * libm.log(there / here)
        + (n - mode + 0.5) * libm.log(rest_there / rest_here)
        + (count - mode) * libm.log(rest_here * p / (here * q))
    )
    for x in (there, rest_there, here, rest_here):
        exact += _stirling_term(x)
    return ~(level > exact)


def _stirling_term(x: Any) -> Any:
    """The series has 13860 where this has 13680, but the stream was frozen with that."""
    square = x * x
    series = 462.0 - (132.0 - (99.0 - 140.0 / square) / square) / square
    return (13680.0 - series / square) / x / 166320.0
