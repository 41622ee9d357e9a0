"""Each program with its inputs. `ARRAY` is whole-array code, `LOOPS` has Python control flow."""

import copy
import math
import random
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from bench import programs

MILLION = 1_000_000


@dataclass(frozen=True)
class Workload:
    function: Callable
    arguments: tuple
    writes: tuple[int, ...] = ()  # the positions of the arguments that are updated in place
    flops: int = 0  # in contractions, which the FMA units bound
    has_independent_loop: bool = False  # a Numba user would write prange for its outermost range
    has_global_draws: bool = False  # for which Numba has generators of its own

    def fresh_arguments(self):
        if self.has_global_draws:
            np.random.seed(0)
            random.seed(0)
        return [_fresh(each) for each in self.arguments]


def _fresh(argument):
    if isinstance(argument, np.random.Generator):
        return copy.deepcopy(argument)
    return argument.copy() if isinstance(argument, np.ndarray) else argument


def uniform(shape, dtype="f8", low=0.0, high=1.0, seed=0):
    return np.random.default_rng(seed).uniform(low, high, shape).astype(dtype)


def normal(shape, dtype="f4", deviation=1.0, seed=0):
    return (deviation * np.random.default_rng(seed).standard_normal(shape)).astype(dtype)


def integers(shape, high, seed=0):
    return np.random.default_rng(seed).integers(0, high, shape)


def scaled(extent, scale, axes=1):
    """One of `axes` extents that together multiply the work by `scale`."""
    return max(1, round(extent * scale ** (1 / axes)))


def case(function, size, arguments, **details):
    """`arguments(n)` are those for `n` turns, which are `size` at a scale of 1."""
    return {
        function.__name__: lambda scale=1: Workload(
            function, arguments(scaled(size, scale)), **details
        )
    }


# Name -> builder. A builder takes the factor by which to multiply the work.
ARRAY: dict[str, Callable[..., Workload]] = {}
LOOPS: dict[str, Callable[..., Workload]] = {}


def member_of(suite):
    def register(builder):
        suite[builder.__name__] = builder
        return builder

    return register


@member_of(ARRAY)
def quadratic(scale=1):
    n = scaled(4 * MILLION, scale)
    return Workload(programs.quadratic, (uniform(n), uniform(n, seed=1)))


@member_of(ARRAY)
def black_scholes(scale=1):
    n = scaled(MILLION, scale)
    spot, strike = uniform(n, low=5, high=30), uniform(n, low=1, high=99, seed=1)
    years = uniform(n, low=0.25, high=9, seed=2)
    return Workload(programs.black_scholes, (spot, strike, years, 0.02, 0.3))


@member_of(ARRAY)
def haversine(scale=1):
    angles = (uniform(scaled(MILLION, scale), low=-1.5, high=1.5, seed=seed) for seed in range(4))
    return Workload(programs.haversine, tuple(angles))


@member_of(ARRAY)
def gelu(scale=1):
    return Workload(programs.gelu, (normal((scaled(1024, scale), 3072)),))


@member_of(ARRAY)
def softmax(scale=1):
    return Workload(programs.softmax, (normal((scaled(4096, scale), 1000)),))


@member_of(ARRAY)
def layer_norm(scale=1):
    x = normal((scaled(4096, scale), 768))
    return Workload(programs.layer_norm, (x, normal(768, seed=1), normal(768, seed=2)))


@member_of(ARRAY)
def standardize_columns(scale=1):
    return Workload(programs.standardize_columns, (uniform((scaled(40_000, scale), 50)),))


@member_of(ARRAY)
def nearest_centroid(scale=1):
    points = uniform((scaled(20_000, scale), 16))
    return Workload(programs.nearest_centroid, (points, uniform((32, 16), seed=1)))


@member_of(ARRAY)
def nbody_acceleration(scale=1):
    n = scaled(1200, scale, axes=2)
    return Workload(programs.nbody_acceleration, (uniform((n, 3)), uniform(n, seed=1)))


@member_of(ARRAY)
def symmetrize(scale=1):
    n = scaled(2000, scale, axes=2)
    return Workload(programs.symmetrize, (uniform((n, n)),))


@member_of(ARRAY)
def sobel(scale=1):
    shape = scaled(2160, scale, axes=2), scaled(1920, scale, axes=2)
    return Workload(programs.sobel, (uniform(shape, "f4"),))


@member_of(ARRAY)
def max_pool(scale=1):
    side = 2 * scaled(56, scale, axes=2)
    return Workload(programs.max_pool, (normal((16, side, side, 32)),))


@member_of(ARRAY)
def embedding_bag(scale=1):
    rows = scaled(50_000, scale)
    ids = integers((scaled(4096, scale), 32), rows)
    return Workload(programs.embedding_bag, (normal((rows, 64)), ids))


@member_of(ARRAY)
def adam_step(scale=1):
    n = scaled(2 * MILLION, scale)
    arguments = normal(n), normal(n, seed=1), normal(n, seed=2), uniform(n, "f4"), 1e-3
    return Workload(programs.adam_step, arguments, writes=(0, 2, 3))


@member_of(ARRAY)
def matmul_f32(scale=1):
    n = scaled(1024, scale, axes=3)
    return Workload(programs.matmul, (normal((n, n)), normal((n, n), seed=1)), flops=2 * n**3)


@member_of(ARRAY)
def matmul_f64_odd(scale=1):
    m, k, n = (scaled(extent, scale, axes=3) for extent in (701, 533, 907))
    arguments = uniform((m, k)), uniform((k, n), seed=1)
    return Workload(programs.matmul, arguments, flops=2 * m * k * n)


@member_of(ARRAY)
def mlp(scale=1):
    x = normal((scaled(4096, scale), 64))
    w1, w2 = normal((64, 512), deviation=0.1, seed=1), normal((512, 10), deviation=0.1, seed=3)
    arguments = x, w1, normal(512, seed=2), w2, normal(10, seed=4)
    return Workload(programs.mlp, arguments, flops=2 * len(x) * (w1.size + w2.size))


@member_of(ARRAY)
def attention(scale=1):
    length = scaled(512, scale, axes=2)
    q, k, v = (normal((12, length, 64), seed=seed) for seed in range(3))
    return Workload(programs.attention, (q, k, v), flops=4 * q.size * length)


@member_of(ARRAY)
def conv2d(scale=1):
    side = scaled(56, scale, axes=2)
    x, w = normal((8, side, side, 32)), normal((3, 3, 32, 64), deviation=0.1, seed=1)
    return Workload(programs.conv2d, (x, w), flops=2 * math.prod(x.shape[:3]) * w.size)


@member_of(LOOPS)
def heat(scale=1):
    n = scaled(400, scale, axes=2)
    return Workload(programs.heat, (uniform((n, n)), 200), writes=(0,))


@member_of(LOOPS)
def tridiagonal(scale=1):
    shape = scaled(5000, scale), 64
    diagonal = uniform(shape, low=3, high=4, seed=1)
    arguments = uniform(shape), diagonal, uniform(shape, seed=2), uniform(shape, seed=3)
    return Workload(programs.tridiagonal, arguments)


@member_of(LOOPS)
def forward_substitution(scale=1):
    n = scaled(2000, scale, axes=2)
    lower = np.tril(uniform((n, n))) + n * np.eye(n)
    return Workload(programs.forward_substitution, (lower, uniform(n, seed=1)))


@member_of(LOOPS)
def conjugate_gradient(scale=1):
    n = scaled(300, scale, axes=2)
    root = normal((n, n), "f8")
    positive_definite = root @ root.T / n + 0.05 * np.eye(n)
    return Workload(programs.conjugate_gradient, (positive_definite, uniform(n, seed=1), 1e-22))


@member_of(LOOPS)
def moving_average(scale=1):
    return Workload(programs.moving_average, (uniform(scaled(MILLION, scale)), 0.1))


@member_of(LOOPS)
def mandelbrot(scale=1):
    xs = np.linspace(-2, 0.6, scaled(240, scale, axes=2))
    ys = np.linspace(-1.2, 1.2, scaled(200, scale, axes=2))
    return Workload(programs.mandelbrot, (xs, ys, 100), has_independent_loop=True)


@member_of(LOOPS)
def edit_distance(scale=1):
    a = integers(scaled(800, scale, axes=2), 4)
    b = integers(scaled(900, scale, axes=2), 4, seed=1)
    return Workload(programs.edit_distance, (a, b))


WORKLOADS = ARRAY | LOOPS
