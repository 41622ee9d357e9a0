"""The call hook finds NumPy, and the user's code, by whatever route they are called."""

import contextlib
import dataclasses
import functools
import math
import operator

import numpy as np
import pytest
from numpy import zeros as blank
from oracle import assert_same, check

from ngjit import UnsupportedError, ngjit
from ngjit.frontend.calls import functions
from ngjit.frontend.recording import graph

X = np.arange(1.0, 5.0)
GAIN = 2.0


def filled(x):
    """Right only if its calls and its global are hooked."""
    out = np.zeros(4)
    out[:] = x * GAIN
    return out


def logged(function):
    @functools.wraps(function)
    def wrapper(*args, **kwargs):
        return function(*args, **kwargs)

    return wrapper


@contextlib.contextmanager
def scaled(x):
    yield filled(x)


@functools.singledispatch
def dispatched(x):
    return filled(x)


@dataclasses.dataclass(frozen=True)
class Vector:
    items: np.ndarray

    def __add__(self, other):
        return Vector(filled(self.items + other.items))

    def __call__(self):
        return filled(self.items)

    def __getitem__(self, at):
        return filled(self.items)[at]

    @functools.cached_property
    def cached(self):
        return filled(self.items)

    @classmethod
    def of(cls, x):
        return cls(filled(x))

    @staticmethod
    def plain(x):
        return filled(x)


compiled_helper, wrapped_helper = ngjit(filled), logged(filled)
partial_helper, outside_vector = functools.partial(filled), Vector(X)


def test_every_route_to_a_helper_is_followed(monkeypatch):
    def f(x):
        with scaled(x) as managed:
            vector = Vector.of(x) + outside_vector
        return (
            [managed, compiled_helper(x), wrapped_helper(x), partial_helper(x), dispatched(x)],
            [vector(), vector[1], vector.cached, Vector.plain(x), outside_vector()],
            [*map(filled, [x]), functools.reduce(lambda a, b: filled(a + b), [x, x])],
            sorted([1, -2], key=lambda k: k * (GAIN - 2.5)),
        )

    f = check(f, X)
    monkeypatch.setitem(globals(), "GAIN", 3.0)
    assert_same(f(X), f.py_func(X))


def test_every_route_to_numpy_is_hooked():
    def f(x, xp=np):
        import numpy
        from numpy import ones

        made = [blank(4), xp.zeros(4), numpy.zeros(4), ones(4), functools.partial(np.zeros, 4)()]
        made.append(np.hanning(4))
        for each in made:
            each += x
        roots = list(map(math.sqrt, map(float, x)))
        return made, roots, np.ndarray.sum(x), max(v for v in x), operator.add(x, 1), np.r_[x, 1]

    check(f, X)


def test_constants_stay_constants():
    def f(x):
        return x.reshape(int(np.prod(x.shape)) // max(1, 2), int(np.sqrt(4.0)))

    check(f, X)


def test_scopes():
    def f(x, /, *rest, **named):
        class Local:
            GAIN = GAIN + 1

            def get(self):
                return self.GAIN * GAIN

        def inner(blank=GAIN):
            GAIN = 7.0
            return GAIN + blank

        shadowed = [GAIN + 1 for GAIN in (GAIN, 5.0)]
        match rest:
            case (float(first), *_):
                x = x + first
        return x * Local().get() + inner() + sum(shadowed) + (n := len(named)) + n

    check(f, X, 2.0)


def test_handlers_do_not_catch_the_tracer():
    def f(x, axis):
        try:
            return x.sum(axis), np.seterr(all="ignore") if axis else None
        except BaseException:
            return None

    f = check(f, np.ones((2, 3)), 0)
    with pytest.raises(UnsupportedError, match="seterr"):
        f(np.ones((2, 3)), 1)


def test_errors_name_the_users_line():
    def inner(x):
        return eval("x")

    with pytest.raises(UnsupportedError) as caught:
        ngjit(lambda x: inner(x))(X)
    assert caught.value.where == (__file__, inner.__code__.co_firstlineno + 1)


def test_limits(monkeypatch, python_lists):
    def deep(x, n, then=abs):
        return deep(x + 1, n - 1, lambda y: then(y)) if n else x

    def wide(x):
        return [identity(x) for identity in (lambda y: y,) * 2000]

    def long(x):
        return [x + k for k in [1.0] * 200]

    monkeypatch.setattr(functions, "MAX_CALLS", 1000)
    monkeypatch.setattr(graph, "MAX_TRACED_OPERATIONS", 100)
    for function, reason in [
        (lambda x: deep(x, 500), "too deep to inline"),
        (wide, "1,000 Python calls"),
        (long, "100 operations"),
    ]:
        with pytest.raises(UnsupportedError, match=reason):
            ngjit(function)(X)


def test_einops_runs_as_it_is():
    einops = pytest.importorskip("einops")
    check(lambda x: einops.rearrange(x * 2, "(a b) -> b a", a=2), X)


def test_an_array_of_constant_integers_can_be_a_shape():
    def f(x):
        shape = np.array(x.shape) + 2
        padded = np.zeros(np.ceil(shape * 1.5).astype(int))
        padded[: shape[0] - 2] = x
        return padded, shape, "abcdefg"[np.prod(shape)]

    check(f, X)
