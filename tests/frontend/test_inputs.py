"""Arguments: which are run-time values, which are guarded, and which are refused."""

import collections
import dataclasses
import functools
import types

import numpy as np
import pytest
from oracle import assert_same, check, check_fresh

from ngjit import UnsupportedError, ngjit

X = np.arange(5.0)
Point = collections.namedtuple("Point", "x y")


@dataclasses.dataclass(frozen=True)
class Layer:
    weights: np.ndarray
    gain: float


def agrees(compiled, *args, **kwargs):
    assert_same(compiled(*args, **kwargs), compiled.py_func(*args, **kwargs))


def test_new_numbers_compile_nothing():
    f = ngjit(lambda x, a, n, z, *, s: (x * a + n, z, s * x))
    agrees(f, X, 0.5, 3, 1 + 2j, s=np.float32(2))
    agrees(f, X, -0.0, -7, 3j, s=np.float32(0.1))
    assert f.cache_info().misses == 1


def test_a_number_that_is_needed_as_a_constant_is_specialised_alone():
    f = ngjit(lambda x, axis, scale: x.sum(axis) * scale)
    for axis, scale in [(0, 1.0), (1, 2.0), (0, 3.0), (1, 4.0)]:
        agrees(f, np.arange(6.0).reshape(2, 3), axis, scale)
    assert f.cache_info().misses == 2


def test_constant_arguments_are_guarded():
    def f(x, mode, dtype, flag, extra=None):
        y = x.astype(dtype) if mode == "cast" else x
        return (-y if flag else y), extra

    f = ngjit(f)
    agrees(f, X, "cast", np.float32, True)
    agrees(f, X, "keep", np.float32, True)
    agrees(f, X, "cast", np.dtype("i2"), True)
    agrees(f, X, "cast", np.float32, False, 2**70)


def test_nested_containers():
    def f(tree, layer):
        point, rest = tree["point"], tree["rest"]
        return point.x * rest[0] + rest[1][0] * layer.weights * layer.gain, type(point)(1, point.y)

    f = ngjit(f)
    for k in (1.0, 2.0):
        agrees(f, {"point": Point(X * k, k), "rest": [k, (X + k,)]}, Layer(X - k, k))
    assert f.cache_info().misses == 1


def test_a_long_list_of_numbers_is_one_guarded_constant():
    f = ngjit(lambda numbers: np.array(numbers) + 1)
    numbers = [0.5 * at for at in range(20_000)]
    agrees(f, numbers)
    numbers[-1] = -1.0
    agrees(f, numbers)


def test_fresh_closures_share_a_program():
    def scaler(k):
        return lambda v: v * k

    f = ngjit(lambda x, g: g(x) + 1)
    for k in (2.0, 3.0):
        agrees(f, X, scaler(k))
    assert f.cache_info().misses == 1
    agrees(f, X, np.sqrt)
    agrees(f, X, functools.partial(np.multiply, 4.0))


def test_instances_share_a_program():
    class Model:
        def __init__(self, weights):
            self.weights, self.unused = weights, np.array(["never read"])

        @ngjit
        def predict(self, x):
            return x * self.weights

    assert_same([Model(X + k).predict(X) for k in (1, 2)], [X * (X + 1), X * (X + 2)])
    assert Model.predict.cache_info().misses == 1


def test_overlap_is_part_of_the_signature():
    def f(a, b):
        a += 100.0
        return b * a

    compiled = ngjit(f)
    for first, second in [(0, 20), (5, 0), (0, 5), (3, 3), (20, 0)]:
        ours, theirs = np.arange(40.0), np.arange(40.0)
        results = [
            run(base[first : first + 20], base[second : second + 20])
            for run, base in ((compiled, ours), (f, theirs))
        ]
        assert_same([results[0], ours], [results[1], theirs])


def test_overlap_between_dtypes_and_with_a_captured_array():
    def make():
        data = np.arange(8.0)
        return data[1:], data.view(np.uint8)[3:], types.SimpleNamespace(all=data)

    def f(a, raw, holder):
        a[:] = -a
        return raw + 0, holder.all + 0

    check_fresh(f, make)


def test_identity_of_arrays():
    f = ngjit(lambda a, b: a + 1 if a is b else a - b)
    for other in (X, X.copy(), X[:], X):
        agrees(f, X, other)


def test_only_written_arrays_must_be_writeable():
    frozen = X.copy()
    frozen.flags.writeable = False

    def f(a, b):
        a += b

    f = ngjit(f)
    f(X.copy(), X)
    f(X.copy(), frozen)
    assert f.cache_info().misses == 1
    with pytest.raises(ValueError, match="read-only"):
        f(frozen, X)


def test_memmap(tmp_path):
    def f(a):
        a *= 2
        return a[1:], a + 1

    def make():
        mapped = np.memmap(tmp_path / str(len(list(tmp_path.iterdir()))), float, "w+", shape=5)
        mapped[:] = X
        return (mapped,)

    check_fresh(f, make)


def test_stand_ins_answer_as_the_real_things():
    def f(x, k, layer):
        s = x[0]
        return (
            [type(x) is np.ndarray, type(k) is float, type(s) is np.float64, type(layer) is Layer],
            [isinstance(x, np.ndarray), isinstance(k, int), isinstance(layer, Layer), len(x)],
            [np.isscalar(k), np.isscalar(x), np.iterable(k), np.iterable(x), (k > 0) is True],
            [hasattr(k, "shape"), hasattr(s, "shape"), getattr(k, "dtype", None)],
        )

    check(f, X, 2.0, Layer(X, 1.0))


def nested(depth):
    return [nested(depth - 1)] if depth else 1.0


@pytest.mark.parametrize(
    ("argument", "reason"),
    [
        (np.array([1, None]), "object"),
        (np.array([None]), "dtype object"),
        (iter([1.0]), "list_iterator"),
        (collections.deque([object()]), "deque"),
        (nested(100), "nested"),
        ([["a"] * 200] * 1 + [[None] * 200 for _ in range(60)], "10,000 objects"),
    ],
)
def test_refused_arguments(argument, reason):
    with pytest.raises(UnsupportedError, match=reason):
        ngjit(lambda a: a)(argument)


def test_a_written_array_may_not_overlap_itself():
    def f(a):
        a += 1

    with pytest.raises(UnsupportedError, match="overlap each other"):
        ngjit(f)(np.lib.stride_tricks.as_strided(X.copy(), (3, 3), (8, 8)))


def test_errstate():
    def divide(a, mode):
        with np.errstate(divide=mode):
            return 1 / a

    f = check(divide, X, "ignore")
    with pytest.raises(UnsupportedError, match="errstate"):
        f(X, "raise")
    with np.errstate(all="raise"), pytest.raises(UnsupportedError, match="errstate"):
        ngjit(lambda a: a + 1)(X)


def test_errstate_around_a_function_that_is_already_compiled():
    f = check(lambda a: a + 1, X)
    for _ in range(2):
        with np.errstate(over="raise"):
            with pytest.raises(UnsupportedError, match="errstate"):
                f(X)
            with np.errstate(over="ignore"):
                agrees(f, X)
        agrees(f, X)
    usual = np.seterr(invalid="raise")
    try:
        with pytest.raises(UnsupportedError, match="errstate"):
            f(X)
    finally:
        np.seterr(**usual)
    assert f.cache_info().misses == 1


def test_fallback_honours_errstate_for_that_call_only():
    f = ngjit(lambda a: 1 / a, fallback=True)
    warning = pytest.warns(RuntimeWarning, match="errstate")
    with warning, np.errstate(all="raise"), pytest.raises(FloatingPointError):
        f(np.zeros(2))
    assert np.isinf(f(np.zeros(2))).all() and f.cache_info().misses == 1


def test_identity_of_numbers():
    f = ngjit(lambda fill: (fill is np.nan, fill in [np.nan], (fill > 0) is not False))
    for fill in (np.nan, 1.0, float("nan"), np.nan):
        agrees(f, fill)
