"""The distributions of Python's `random` module."""

from __future__ import annotations

import math
from typing import Any, Protocol

from ngjit.library import libm

_RATIO_BOUND = 4 * math.exp(-0.5) / math.sqrt(2.0)
_LOG_4, _SQUEEZE = math.log(4.0), 1.0 + math.log(4.5)


class Twister(Protocol):
    """A Mersenne Twister."""

    def random(self) -> float: ...

    def getrandbits(self, count: int) -> int:
        """From 1 to 63 of them."""

    def has_spare(self) -> bool:
        """Is the second of a pair of normal variates waiting?"""

    def take_spare(self) -> float: ...

    def keep_spare(self, normal: float) -> None: ...


def below(twister: Twister, limit: int) -> int:
    """An integer from 0 to `limit - 1`, for a positive limit."""
    count, drawn = limit.bit_length(), limit
    while drawn >= limit:
        drawn = twister.getrandbits(count)
    return drawn


def uniform(twister: Twister, a: Any, b: Any) -> Any:
    return a + (b - a) * twister.random()


def expovariate(twister: Twister, lambd: Any = 1.0) -> Any:
    return -libm.log(1.0 - twister.random()) / lambd


def gauss(twister: Twister, mu: Any = 0.0, sigma: Any = 1.0) -> Any:
    """Box and Muller's transform."""
    if twister.has_spare():
        z = twister.take_spare()
    else:
        angle = twister.random() * math.tau
        radius = math.sqrt(-2.0 * libm.log(1.0 - twister.random()))
        z = libm.cos(angle) * radius
        twister.keep_spare(libm.sin(angle) * radius)
    return mu + z * sigma


def normalvariate(twister: Twister, mu: Any = 0.0, sigma: Any = 1.0) -> Any:
    """Kinderman and Monahan's ratio of uniforms."""
    z, is_accepted = 0.0, False
    while not is_accepted:
        u, v = twister.random(), 1.0 - twister.random()
        z = _RATIO_BOUND * (u - 0.5) / v
        is_accepted = z * z / 4.0 <= -libm.log(v)
    return mu + z * sigma


def gammavariate(twister: Twister, alpha: float, beta: float) -> float:
    if (alpha <= 0.0) | (beta <= 0.0):
        raise ValueError("gammavariate: alpha and beta must be > 0.0")
    if alpha > 1.0:
        return _gamma_of_large_shape(twister, alpha) * beta
    if alpha == 1.0:
        return -libm.log(1.0 - twister.random()) * beta
    return _gamma_of_small_shape(twister, alpha) * beta


def _gamma_of_large_shape(twister: Twister, alpha: float) -> float:
    """Cheng's rejection from a log-logistic distribution."""
    root = math.sqrt(2.0 * alpha - 1.0)
    x, is_accepted = 0.0, False
    while not is_accepted:
        u = twister.random()
        if (u > 1e-7) & (u < 0.9999999):
            level = u * u * (1.0 - twister.random())
            logistic = libm.log(u / (1.0 - u)) / root
            x = alpha * libm.exp(logistic)
            ratio = alpha - _LOG_4 + (alpha + root) * logistic - x
            is_accepted = ratio + _SQUEEZE - 4.5 * level >= 0.0 or ratio >= libm.log(level)
    return x


def _gamma_of_small_shape(twister: Twister, alpha: float) -> float:
    """Ahrens and Dieter's method GS."""
    area = (math.e + alpha) / math.e
    x, is_accepted = 0.0, False
    while not is_accepted:
        place = area * twister.random()
        if place <= 1.0:
            x = libm.pow(place, 1.0 / alpha)
            limit = libm.exp(-x)
        else:
            x = -libm.log((area - place) / alpha)
            limit = libm.pow(x, alpha - 1.0)
        is_accepted = twister.random() <= limit
    return x


def betavariate(twister: Twister, alpha: float, beta: float) -> float:
    first = gammavariate(twister, alpha, 1.0)
    return first / (first + gammavariate(twister, beta, 1.0)) if first else 0.0
