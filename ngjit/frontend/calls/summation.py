"""The steps of Python's `sum`. From Python 3.12 it keeps what adding Python floats rounds away.

That error is added to the total at the end, or before an item of any other type.
"""

from __future__ import annotations

import functools
import math
from typing import Any

import numpy as np

from ngjit.frontend.calls.dispatch import call
from ngjit.frontend.values.scalar import TracedScalar
from ngjit.frontend.values.traced import Traced
from ngjit.frontend.values.variant import either, on_each_outer_arm, possible_values
from ngjit.ir.casts import parts

_HUGE = 1e100  # adding 1 to it changes nothing


def _exact_type(value: Any) -> type:
    return value.real_type if isinstance(value, Traced) else type(value)


@functools.cache
def _keeps_error(total: type, item: type) -> bool:
    """Does this Python's `sum` keep the error of adding such an item to such a total?"""
    if total not in (float, complex) or item not in (bool, int, float, complex, np.float64):
        return False
    return bool(sum([total(_HUGE), item(1), total(-_HUGE)]) == 1)


def add_to_sum(total: Any, error: Any, item: Any) -> tuple[Any, Any]:
    """The next total, and the next error. A sum starts with an error of 0.0."""
    if not any(_keeps_error(kind, kind) for kind in map(_exact_type, possible_values(total))):
        return total + item, error
    added: tuple[Any, Any] = on_each_outer_arm(_add, total, error, item)
    return added


def _add(total: Any, error: Any, item: Any) -> tuple[Any, Any]:
    total_type, item_type = _exact_type(total), _exact_type(item)
    if total_type is float and item_type in (int, bool) and not _keeps_error(float, int):
        return total + item, error  # Python 3.12 drops this addition's error, but no earlier one
    if not _keeps_error(total_type, item_type):
        return finish_sum(total, error) + item, 0.0
    item = item if item_type in (float, complex) else call(float, item)
    added = total + item
    taken = added - total  # Knuth's two-sum, which is exact and needs no comparison
    return added, error + ((total - (added - taken)) + (item - taken))


def finish_sum(total: Any, error: Any) -> Any:
    return total if type(error) is float and not error else on_each_outer_arm(_finish, total, error)


def _finish(total: Any, error: Any) -> Any:
    if _exact_type(total) is complex:
        return call(complex, _finish(total.real, error.real), _finish(total.imag, error.imag))
    if _exact_type(total) is not float or _exact_type(error) is not float:
        return total
    # Any other error would lose the sign of a zero, or turn an infinite total into NaN.
    counts = (error != 0) & (abs(error) < math.inf)
    if isinstance(counts, TracedScalar) and (flag := parts(counts.number)[0]).known is None:
        return either(flag, total + error, total)
    return total + error if counts else total
