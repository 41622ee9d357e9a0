"""Where versions of Python or NumPy differ, ngjit does what the installed one does.

`make check-versions` runs these on both sides of each difference.
"""

import dataclasses
import functools
import heapq
import math
import runpy
import sys

import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided
from oracle import assert_same, check, outcome

from ngjit import ngjit

X = np.arange(6.0)
BYTES = np.array([1, 60, 200], np.uint8)
CANCELLING = np.array([0.1] * 10 + [1e100, 1.0, -1e100, 0.1])

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")


def agrees(function, *calls):
    """One compiled function gives each call's result, or its kind of error."""
    compiled = ngjit(function)
    for arguments in calls:
        (actual, ours), (expected, theirs) = (outcome(f, arguments) for f in (compiled, function))
        assert type(ours) is type(theirs), f"{arguments}: {ours!r}, not {theirs!r}"
        assert_same(actual, expected, path=str(arguments))


@pytest.mark.parametrize(
    "function",
    [
        lambda x: sum(x.tolist()),
        lambda x: sum(x[:10].tolist(), 0.5),
        lambda x: sum(x.tolist(), True),
        lambda x: sum(float(item) for item in x),
        lambda x: sum([float(item) for item in x if item != 1]),
        lambda x: sum(item for item in x),
        lambda x: sum(1 if item == 1 else float(item) for item in x),
        lambda x: sum(item if item == 1 else float(item) for item in x),
        lambda x: sum([*x[:10].tolist(), x[0], *x[:10].tolist()]),
        lambda x: sum([*x[:10].tolist(), np.float32(0)]),
        lambda x: sum(complex(item, -item) for item in x),
        lambda x: sum([1j, *x.tolist(), x[0]]),
        lambda x: sum(0.1 for _ in range(10)) * x,
    ],
)
def test_the_sum_of_python_floats(function):
    others = np.full(14, -0.0), np.full(14, 1e308), np.append(CANCELLING[1:], np.inf)
    agrees(function, (CANCELLING,), (CANCELLING[::-1].copy(),), *zip(others))


def test_arithmetic_between_a_python_complex_and_a_real():
    def mixed(z, x):
        results = z + x, x + z, z - x, x - z, z * x, x * z, z / x, z * 2
        return [(each.real, each.imag) for each in results]

    agrees(mixed, (complex(np.inf, 1), 2.0), (complex(1, -0.0), -4.0), (3 + 0j, 2.0), (1j, 0.0))


@dataclasses.dataclass
class Point:
    x: float
    y: float


def test_a_dataclass_is_made_in_a_loop_on_data():
    def walk(steps):
        point = Point(steps[0], steps[0])
        while point.x < 4:
            point = Point(point.x + steps[1], point.y + point.x)
        return point.y

    check(walk, X)


def test_annotations_are_the_functions():
    def scale(x: np.ndarray) -> float: ...

    assert ngjit(scale).__annotations__ == {"x": np.ndarray, "return": float}


@pytest.mark.skipif(sys.version_info < (3, 14), reason="needs functools.Placeholder")
def test_a_placeholder_is_filled():
    def scaled(x, factor, shift):
        return x * factor + shift

    doubled = functools.partial(scaled, functools.Placeholder, 2)
    check(lambda x: doubled(x, 1), X)
    check(lambda x: functools.partial(np.subtract, functools.Placeholder, x)(3), X)
    check(functools.partial(np.percentile, functools.Placeholder, 50), X)


@pytest.mark.skipif(sys.version_info < (3, 12), reason="needs the syntax of type parameters")
def test_type_statements_and_type_parameters(tmp_path):
    source = """
T = 3
def total[Item](x: Item):
    type Number = float
    type Pair[T] = tuple[T, T]
    def twice[T](value: T) -> T:
        return value + value
    class Box[T]:
        def name(self):
            return T.__name__
    found: Number = 0.0
    for item in x:
        type Row = list[Number]
        found += twice(item) * T
    names = Box().name(), Pair.__value__.__args__[0].__name__, Number.__name__
    return found, names, Number.__value__(x[1])
"""
    (tmp_path / "typed.py").write_text(source)
    check(runpy.run_path(str(tmp_path / "typed.py"))["total"], X)


def copied(u, n):
    result = u.copy()
    np.copyto(result, n, casting="unsafe")
    return result


@pytest.mark.parametrize(
    "function",
    [
        lambda u, n: np.where(u > 50, u, n),
        lambda u, n: np.where(u > 50, u, 1000),
        lambda u, n: np.select([u > 50], [u], n),
        lambda u, n: np.clip(u, 5, n),
        lambda u, n: (np.clip(u, n, 255), u.clip(-5, 300)),
        lambda u, n: np.full_like(u, n),
        lambda u, n: np.full(3, 300, u.dtype),
        copied,
    ],
)
def test_a_python_int_that_the_dtype_cannot_hold(function):
    agrees(function, (BYTES, 7), (BYTES, 1000), (BYTES, -1))


@pytest.mark.parametrize("source", ["i8", "u8", "f8", "c16"])
@pytest.mark.parametrize("target", ["?", "u1", "i8", "u8", "f4", "f8", "c8"])
def test_a_cast_that_must_keep_the_value(source, target):
    whole = [0, 2, 255, 256, -1, 2**24 + 1, 2**53 + 1, 2**63 - 1, -(2**63)]
    real = [-0.0, 0.5, 0.1, 2.0**63, 2.0**64, 1e300, np.nan, np.inf, -np.inf]
    values = {"i": whole, "u": whole, "f": whole + real, "c": [*whole, *real, 1j, 0.1j]}[source[0]]
    calls = [(np.array([1, value]).astype(source),) for value in values]
    agrees(lambda x: x.astype(target, casting="same_value"), *calls)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: as_strided(x, (5, 2), (8, 8), check_bounds=True) + 1,
        lambda x: as_strided((x + 1)[:2], (6,), (8,), check_bounds=True) + 1,
        lambda x: as_strided(x + 1, (7,), (8,), check_bounds=True),
        lambda x: as_strided(x, (7,), (8,), check_bounds=True),
        lambda x: x.astype("u1").take([4, 1], out=np.zeros(2, "i8")),
        lambda x: np.take(x, [4, 1], out=np.zeros(2, "c16")),
        lambda x: np.take(x, [4, 1], out=np.zeros(2, "f4")),
        lambda x: np.reshape(x, newshape=(2, 3)),
        lambda x: np.reshape(x, shape=(2, 3), order="F"),
        lambda x: np.nextafter(x.astype("f2") * 0, -x.astype("f2") * 0),
    ],
)
def test_arguments_that_only_some_versions_take(function):
    agrees(function, (X,))


@pytest.mark.parametrize("dtype", ["?", "u1", "f4"])
def test_the_dtype_of_a_power(dtype):
    x = np.array([0, 1, 4], dtype)
    agrees(lambda x: (x ** np.float64(2), x ** np.int64(1), x**2.0, x ** np.array(0.5)), (x,))
    agrees(lambda x, n: x**n, *((x, np.float64(n)) for n in (2, 3, 0)))
    agrees(lambda x, n: x ** n[0], *((x, np.array([n])) for n in (2, 3, 1)))


def stored(x, bound):
    y = np.zeros(3)
    y[0] = x[x > bound]
    y[1] = x[None, :1]
    return y


def rounded_then_changed(x, n):
    whole = x.astype(int)
    np.round(whole)[0] = n
    return whole


@pytest.mark.parametrize(
    "function",
    [
        stored,
        rounded_then_changed,
        lambda x, n: bool(x[x > n]),
        lambda x, n: 1 if x[:0] else 2,
        lambda x, n: len(range(x[4] > n)),
        lambda x, n: np.nonzero(x[4, ...] > n),
        lambda x, n: np.bincount(x > n, minlength=None),
    ],
)
def test_what_only_older_numpy_allows(function):
    agrees(function, (X, 4), (X, 3), (X, 5))


def test_max_heaps():
    def for_max(name):
        """Before Python 3.14 some are private, and a min-heap's stand in for the others."""
        spellings = f"{name}_max", f"_{name}_max", name
        return next(getattr(heapq, each) for each in spellings if hasattr(heapq, each))

    names = "heapify", "heappop", "heapreplace", "heappush", "heappushpop"
    heapify, pop, replace, push, push_and_pop = map(for_max, names)

    def largest(x):
        heap = [float(item) if item % 2 else int(item // 4) for item in x if item]
        heapify(heap)
        push(heap, 1.0)
        return pop(heap), replace(heap, 0.0), push_and_pop(heap, 2), heap

    check(largest, np.arange(12) * 5 % 12)


def test_the_message_of_a_domain_error():
    def root(x):
        return math.sqrt(x[0] - 2.5)

    assert str(outcome(ngjit(root), (X,))[1]) == str(outcome(root, (X,))[1])
