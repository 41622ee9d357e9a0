"""Arithmetic between a Python complex and a real number, which Python 3.14 does not convert.

With no imaginary zero in the way, an infinite part gives no NaN, and a zero keeps its sign.
"""

from __future__ import annotations

import math
import operator
from typing import Any

from ngjit.ir.casts import Complex

HAS_MIXED_MODE = (complex(math.inf, 1) * 1.0).imag == 1


def mixed_mode(function: Any, z: Complex, w: Complex, is_left_real: bool) -> Complex | None:
    """Of z and w, one is a converted real. None if the usual formula serves."""
    if function is operator.mul:
        factor, other = (z.real, w) if is_left_real else (w.real, z)
        return Complex(other.real * factor, other.imag * factor)
    if function is operator.truediv and not is_left_real:
        return Complex(z.real / w.real, z.imag / w.real)
    if function is operator.add:
        return Complex(z.real + w.real, w.imag if is_left_real else z.imag)
    if function is operator.sub:
        return Complex(z.real - w.real, -w.imag if is_left_real else z.imag)
    return None
