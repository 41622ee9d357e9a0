"""The C library's own functions, for results that must have its last bits. Each is an intrinsic.

Compiled, they never raise: an argument outside the domain gives what it gives in C.
"""

from __future__ import annotations

import math


def log(x: float) -> float:
    return math.log(x)


def exp(x: float) -> float:
    return math.exp(x)


def sin(x: float) -> float:
    return math.sin(x)


def cos(x: float) -> float:
    return math.cos(x)


def pow(x: float, y: float) -> float:
    return math.pow(x, y)
