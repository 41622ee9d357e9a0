"""A value whose type depends on the path, in containers, patterns, libraries and long lists."""

import bisect
import collections
import copy
import dataclasses
import heapq
import io
import itertools
import math
import operator
import types

import numpy as np
import pytest
from oracle import assert_same
from scipy import linalg, special

from ngjit import UnsupportedError, ngjit

FLOATS = [np.array(each) for each in ([0.5, 3.0, -1.5, 7.0], [-5.0, -2.5, -4.0, -9.0])]
BYTES = [np.array(each, "u1") for each in ([200, 3, 150, 7], [5, 50, 1, 99], [101] * 4)]
Eight = collections.namedtuple("Eight", "a b c d e f g h")


@dataclasses.dataclass(frozen=True)
class Outcome:
    value: object
    where: object = None
    notes: list = dataclasses.field(default_factory=list)


def agree(function, data=FLOATS, **tolerance):
    compiled = ngjit(function)
    for x in data:
        assert_same(compiled(x), function(x), **tolerance)


def floored(x):
    return [max(x[i % 4] + i, 0.0) for i in range(8)]


def changed_by_libraries(x):
    heap = [(0, max(x[0], 0))]
    heapq.heappush(heap, (2, max(x[1], 0)))
    bisect.insort(heap, (1, 3.0))
    first = heapq.heappop(heap)
    items = [max(x[2], 0), 1]
    operator.setitem(items, 1, 5)
    return first, heap, items


def stored_in_containers(x):
    v, found = max(x[0], 0), x[1] if x[1] > 0 else None
    items, queue, table = [1], collections.deque([1]), {"a": 1}
    items.insert(0, v)
    queue.insert(0, v)
    queue.append(found)
    table.setdefault("b", v)
    table.update(c=found)
    sums = list(itertools.accumulate([1, 2], initial=v))
    return items, list(queue), table.pop("a", v), table, sums, next(iter([4]), found)


def stored_in_records(x):
    outcome = Outcome(max(x[0], 0), x[1] if x[1] > 0 else None)
    row = Eight(*floored(x))._replace(a=outcome.where)
    space = types.SimpleNamespace(**row._asdict())
    return outcome.value, outcome.where, tuple(row), space.h, copy.deepcopy(floored(x))


@pytest.mark.parametrize(
    "function", [changed_by_libraries, stored_in_containers, stored_in_records]
)
def test_containers_hold_variants_as_they_are(function):
    agree(function)


def test_a_function_without_source_stores_a_number():
    scope = {}
    exec("def keep(items, v):\n    items.append(v)", scope)
    keep = scope["keep"]

    def f(x):
        items = []
        keep(items, max(x[0], 0))
        return items

    agree(f)


def given_to_math(x):
    items = floored(x)
    return math.fsum(v for v in items), math.prod(items), math.hypot(*items)


def given_to_numpy(x):
    items, ones = floored(x), np.ones(8)
    operators = ones * items, ones.dot(items), np.r_[tuple(items)]
    return operators, np.stack(items), np.concatenate([x, items]), special.logsumexp(items)


@pytest.mark.parametrize("function", [given_to_math, given_to_numpy])
def test_many_variants_in_one_call(function):
    agree(function, rtol=1e-14)


def test_a_long_list_has_the_dtype_of_its_real_arms():
    def f(x):
        items, out = [min(x[i % 4], 100) for i in range(8)], np.zeros(8, "u1")
        out[:] = items
        return np.sum(tuple(items)), np.full(8, 3, "u1") * items, out

    agree(f, BYTES)


def test_many_variants_are_printed():
    def printed(jit):
        stream = io.StringIO()

        @jit
        def f(x):
            items, status = floored(x), "up" if x[0] > 0 else None
            print(*items, items, file=stream)
            print(f"{status} {items[0]:.2f} {items[1]!r}", file=stream)

        for x in FLOATS:
            f(x)
        return stream.getvalue()

    assert printed(ngjit) == printed(lambda f: f)


def none_in_a_pair(x):
    match (x[0] if x[0] > 0 else None, 1):
        case (None, k):
            return k
    return 0


def none_in_an_attribute(x):
    match Outcome(x[0] if x[0] > 0 else None):
        case Outcome(value=None):
            return 1
    return 0


def bool_in_a_pair(x):
    match (bool(x[0] > 0), 1):
        case (True, k):
            return k
    return 0


@pytest.mark.parametrize("function", [none_in_a_pair, none_in_an_attribute, bool_in_a_pair])
def test_a_pattern_does_not_miss_what_the_data_decides(function):
    with pytest.raises(UnsupportedError, match="data"):
        ngjit(function)(FLOATS[0])


def test_a_pattern_captures_a_variant():
    def f(x):
        match (max(x[0], 0), None):
            case (value, None):
                return value

    agree(f)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: linalg.sqrtm(np.diag(x)),
        lambda x: linalg.logm(np.diag(x)),
        lambda x: linalg.eig(np.array([[x[0], 1.0], [x[1], x[0]]])),
        lambda x: np.poly(x[:2] * 1j),
    ],
)
def test_matrix_functions_are_real_or_complex_as_the_data_falls(function):
    compiled = ngjit(function)
    for x in ([1.0, 2.0, 3.0], [1.0, -1.0, 3.0]):
        assert_same(compiled(np.array(x)), function(np.array(x)), rtol=1e-13)
