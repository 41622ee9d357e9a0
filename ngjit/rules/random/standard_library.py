"""The methods of `random.Random`, which the module's functions are too."""

from __future__ import annotations

import functools
from collections import deque
from collections.abc import Callable
from random import Random
from typing import Any

import numpy as np

from ngjit.frontend.calls.dispatch import call
from ngjit.frontend.calls.tables import MAX_CHOICES, is_table, item_of
from ngjit.frontend.control.sequences import TracedRange
from ngjit.frontend.recording.graph import user_location
from ngjit.frontend.values.array import TracedArray
from ngjit.frontend.values.container import Container
from ngjit.frontend.values.operands import contains_traced
from ngjit.frontend.values.scalar import as_index, as_python_int
from ngjit.ir.index import greatest, index_of, index_val, least
from ngjit.ir.linear import Index
from ngjit.ir.types import INT64
from ngjit.library.random import sampling, standard
from ngjit.rules.common.algorithms import call_algorithm
from ngjit.rules.random.arguments import draws, is_run_time_list, numbers, require, require_usual
from ngjit.rules.random.streams import Twister, real_number
from ngjit.trees import leaves

_MAX_WIDTH = 1 << 62


def _followed(algorithm: Callable[..., Any], kinds: Any) -> None:
    """Its arguments are numbers of these types, with which the algorithm computes as they are."""

    @draws(algorithm.__name__, of=Random)
    @functools.wraps(algorithm)
    def apply(twister: Twister, *args: Any, **kwargs: Any) -> Any:
        for each in (*args, *kwargs.values()):
            require_usual(isinstance(each, kinds) and numbers(each) is not None)
        return call_algorithm(algorithm, twister, *args, **kwargs)


for _algorithm in (standard.uniform, standard.expovariate, standard.gauss, standard.normalvariate):
    _followed(_algorithm, int | float | np.integer | np.floating)
_followed(standard.gammavariate, int | float)
_followed(standard.betavariate, int | float)


@draws("random", of=Random)
def random(twister: Twister) -> Any:
    return twister.random()


def _below(twister: Twister, limit: Index) -> Index:
    drawn = as_index(call_algorithm(standard.below, twister, as_python_int(limit)))
    return least(greatest(drawn, 0), limit - 1)  # which proves a subscript right


def _integer(value: Any) -> Any:
    require_usual(isinstance(value, int | np.integer))
    require_usual(type(value) is not int or abs(value) < _MAX_WIDTH)
    return as_python_int(index_of(real_number(numbers(value, "iu"), INT64).value))


def _from_range(twister: Twister, start: Any, width: Any, step: int) -> Any:
    """Python's ints, which raise if they overflow. The range is not empty."""
    count = width if abs(step) == 1 else (width - 1) // abs(step) + 1
    return start + as_python_int(_below(twister, greatest(as_index(count), 1))) * step


@draws("randrange", of=Random)
def randrange(twister: Twister, start: Any, stop: Any = None, step: Any = 1) -> Any:
    require_usual(
        type(step) is int and 0 < abs(step) < _MAX_WIDTH and (stop is not None or step == 1)
    )
    with user_location():
        given = [_integer(each) for each in (start, stop) if each is not None]
        low, high = (0, *given)[-2:]
        width, steps = high - low if step > 0 else low - high, [step] * (step != 1)
        ends = [real_number(each, INT64) for each in given]
        require(real_number(width, INT64) > 0, lambda *n: Random(0).randrange(*n, *steps), *ends)
        return _from_range(twister, low, width, step)


@draws("randint", of=Random)
def randint(twister: Twister, a: Any, b: Any) -> Any:
    require_usual(not isinstance(b, np.integer) or b.dtype == INT64)  # or `b + 1` might wrap
    with user_location():
        low, high = _integer(a), _integer(b)
        ends = [real_number(each, INT64) for each in (low, high)]
        require(ends[0] <= ends[1], Random(0).randint, *ends)
        return _from_range(twister, low, high - low + 1, 1)


@draws("getrandbits", of=Random)
def getrandbits(twister: Twister, k: Any, /) -> Any:
    require_usual(type(k) is int and 0 < k < 64)
    return twister.getrandbits(k)


@draws("choice", of=Random)
def choice(twister: Twister, seq: Any) -> Any:
    if isinstance(seq, range):
        bounds = seq.start, seq.stop, seq.step
        seq = TracedRange(*(as_index(_integer(each)) for each in bounds))
        length = as_index(seq.size_())
    elif isinstance(seq, Container) and seq.real_type in (list, deque):
        length = as_index(seq.size_())
    elif isinstance(seq, TracedArray) and seq.ndim:
        length = seq.extents[0]
    elif isinstance(seq, str):
        length = as_index(call(len, seq))
    else:
        require_usual(type(seq) in (list, tuple))
        is_named = any(type(each) is str or callable(each) for each in leaves(seq))
        is_few = len(seq) <= MAX_CHOICES and not contains_traced(seq)
        require_usual(is_table(seq) or (is_named and is_few))
        length = len(seq)
    with user_location():
        require(index_val(length) > 0, lambda: Random(0).choice(()))
    return item_of(seq, as_python_int(_below(twister, length)))


class _UpTo:
    def __init__(self, twister: Twister) -> None:
        self._twister = twister

    def draw(self, most: Any) -> Any:
        return as_python_int(_below(self._twister, as_index(most) + 1))


@draws("shuffle", of=Random)
def shuffle(twister: Twister, x: Any) -> None:
    is_vector = isinstance(x, TracedArray) and x.ndim == 1 and x.writeable
    require_usual(is_vector or is_run_time_list(x))
    call_algorithm(sampling.shuffle, x, _UpTo(twister).draw)
