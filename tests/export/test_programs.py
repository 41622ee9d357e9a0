"""Both exports of many kinds of program give NumPy's answers."""

import collections
import dataclasses
import math
import platform
import warnings

import ml_dtypes
import numpy as np
import pytest
from export.building import Built, check_exports, compare

import ngjit
from ngjit import ops

rng = np.random.default_rng(0)
TRAPS_UNDEFINED = ["-O1", "-fsanitize=undefined", "-fsanitize-undefined-trap-on-error"]


def integer_pairs(dtype):
    info = np.iinfo(dtype)
    edges = [info.min, info.min + 1, -1, 0, 1, 3, info.bits, info.max - 1, info.max]
    values = np.array([each for each in edges if each >= info.min], dtype)
    return np.repeat(values, len(values)), np.tile(values, len(values))


def test_integers_wrap_and_keep_their_sign_without_undefined_behaviour(tmp_path):
    def arithmetic(pairs):
        return [
            (a * b + a - b, a // b, a % b, a << b, a >> b, a < b, np.maximum(-a, b), a / 1)
            for a, b in pairs
        ] + [np.bitwise_count(a) for a, _ in pairs]

    pairs = [integer_pairs(dtype) for dtype in ("i1", "u2", "i4", "i8", "u8")]
    check_exports(tmp_path, arithmetic, (pairs,))
    lowered = ngjit.ngjit(arithmetic).lower(pairs)
    compare(Built(lowered, "c", tmp_path, TRAPS_UNDEFINED), arithmetic, (pairs,))


def test_special_floats_compare_convert_and_round_as_in_numpy(tmp_path):
    def special(a, b):
        flags = a < b, a >= b, a != b, ~(a > b), np.isnan(a) ^ np.signbit(b), a.astype(bool)
        narrow = a.astype(np.float32) * np.float32(0.1)
        exact = np.maximum(a, b + 1), np.rint(a), np.floor(a), np.copysign(a, b), a % b, -a
        return flags, narrow, exact, np.where(a > 0, np.inf, np.nan), np.sqrt(a) / b

    values = np.array([0.0, -0.0, 1.5, -2.5, 5e-324, 1e300, np.inf, -np.inf, np.nan])
    check_exports(tmp_path, special, (np.repeat(values, 9), np.tile(values, 9)))


@pytest.mark.skipif(platform.machine() != "x86_64", reason="-march=native is spelled otherwise")
def test_c_never_contracts_a_product_and_a_sum(tmp_path):
    def residue(a, b, c):
        return a * b - c

    a, b = rng.random((2, 64))
    built = Built(ngjit.ngjit(residue).lower(a, b, a), "c", tmp_path, ["-O2", "-march=native"])
    compare(built, residue, (a, b, a * b))


def test_math_functions(tmp_path):
    def functions(x, y):
        single = np.exp(y), np.tanh(y), np.sin(y), y**y
        return np.log1p(x), np.cos(1e6 * x), np.arctan2(x, 0.5), np.cbrt(x), single

    check_exports(tmp_path, functions, (rng.random(40), rng.random(40, np.float32)), ulps=6)


def test_array_operations(tmp_path):
    def layer(x, w, ids):
        scores = x @ w
        weights = np.exp(scores - scores.max(axis=1, keepdims=True))
        weights /= weights.sum(axis=1, keepdims=True)
        joined = np.concatenate([weights[ids], scores[:2]])
        return joined, scores.argmin(axis=0), np.cumsum(x, axis=1), x.var(), np.pad(x[:2, :3], 1)

    x, w = rng.random((37, 50)), rng.random((50, 29))
    calls = (x, w, np.array([3, -1, 0])), (x, w, np.array([3, 37, 0]))
    check_exports(tmp_path, layer, *calls, rtol=1e-12)


def test_sorting_and_solving_need_neither_numpy_nor_lapack(tmp_path):
    def analyse(x, a):
        ordered = np.sort(x, 0), np.argsort(x.ravel(), stable=True), np.median(x, 1)
        return *ordered, np.histogram(x, 3, (0, 1))[0], np.linalg.solve(a, x[:, 0] > 0.5)

    x = rng.choice([0.1, 0.4, 0.7, 0.9, np.nan], (20, 3))
    calls = (x, rng.random((20, 20))), (x, np.zeros((20, 20)))
    check_exports(tmp_path, analyse, *calls, rtol=1e-9)


def test_large_programs_need_no_threads(tmp_path):
    def blur(image, w):
        smooth = (image[2:] + image[:-2] + image[1:-1]) / 3
        return smooth @ w, smooth.sum()

    image, w = rng.random((402, 300), np.float32), rng.random((300, 200), np.float32)
    check_exports(tmp_path, blur, (image, w), rtol=1e-5)


def test_a_long_float32_sum_is_as_accurate_as_a_pairwise_one(tmp_path):
    x = np.full(1 << 21, 0.1, np.float32)
    for built in check_exports(tmp_path, lambda x: x.sum(), (np.ones_like(x),)):
        compare(built, lambda x: x.sum(dtype="f8").astype("f4"), (x,), rtol=2e-6)


def test_user_defined_bodies_are_c_functions(tmp_path):
    def bodies(x, k):
        def larger(a, b):
            return b if b[0] > a[0] else a

        best = ops.reduce(larger, (x, np.arange(len(x))), (-np.inf, 0))
        return ops.map(lambda a: a * k + 12.25, x), best, ops.map(lambda a: a if a > k else 0.0, x)

    _, c = check_exports(tmp_path, bodies, (rng.random(20), 0.5), (rng.random(20), 0.25))
    functions = c.path.read_text().split("\nstatic ")
    (mapped,) = [text for text in functions if "12.25" in text]
    assert mapped.startswith("double ngjit_body_")
    assert "for (" not in mapped


def test_bodies_that_loop_read_arrays_or_raise_are_c_functions_too(tmp_path):
    def bodies(x, ids):
        table = x * 2

        def halvings(a):
            count = np.int8(0)
            while a > 0.03125:
                a, count = a / 2, count + 1
            return count

        def looked_up(i):
            if i == 77:
                raise ValueError("reserved")
            return table[i] > 1.375

        def last_large(a, b):
            while b > 1234.5:
                b = b / 2
            return b if b > 0.5 else a

        found = ops.map(looked_up, ids)
        for i in range(3):
            table[ids[0]] += i
            found ^= ops.map(looked_up, ids)
        narrow = x.astype(np.float32)
        return ops.map(halvings, x), found, ops.reduce(last_large, narrow, 0), table

    calls = [(rng.random(20), np.array([3, -1, last])) for last in (5, 77, 20)]
    _, c = check_exports(tmp_path, bodies, *calls)
    functions = c.path.read_text().split("\nstatic ")
    for constant in ("0.03125", "1.375", "1234.5"):
        holders = [text.partition("(")[0] for text in functions if constant in text]
        assert holders and all("ngjit_body_" in each for each in holders)


def test_carried_and_swapped_arrays(tmp_path):
    def relax(u, tolerance, limit):
        old, new, steps = u.copy(), np.zeros_like(u), 0
        while np.abs(old - new).max() > tolerance:
            new[1:-1] = (old[2:] + old[:-2]) / 2
            old, new = new, old
            steps += 1
            if steps == limit:
                break
        a, b = u, u * 2
        for _ in range(limit):
            a, b = b, a + b
        return old, steps, a if steps % 2 else b

    u = rng.random(30)
    check_exports(tmp_path, relax, (u, 0.1, 7), (u, 0.01, 500), (u, 9.0, 0))


def test_failures_are_statuses_and_earlier_writes_stay(tmp_path):
    def fragile(x, i, n):
        x[0] += 1
        if n == 13:
            raise ValueError(f"unlucky {n}")
        return x[i], 100 // n, n * n * i, math.sqrt(n + 5)

    x = np.arange(4.0)
    cases = [(1, 2), (-4, -3), (4, 2), (-5, 2), (1, 0), (1, 13), (1, -6), (-2, 1 << 31)]
    builds = check_exports(tmp_path, fragile, *((x, *case) for case in cases))
    for built in builds:
        for i, n in [(2, 1 << 31), (1, 1 << 40), (-3, 1 << 31)]:
            assert built.meaning(built(x, i, n)[0]).startswith("OverflowError")
        line = fragile.__code__.co_firstlineno + 4
        assert built.meaning(built(x, 9, 1)[0]) == f"IndexError at test_programs.py, line {line}"


def test_an_exception_that_ends_every_path(tmp_path):
    def doomed(x):
        x += 1
        raise KeyError("always")

    check_exports(tmp_path, doomed, (np.zeros(3),))


def test_run_time_shapes(tmp_path):
    def pieces(x, n, counts):
        total = 0.0
        for count in counts:
            total += np.cumsum(np.ones(count))[-1]
        return x[x > 0.5], x[:n, 1:n] * 2, total, np.arange(counts[0])

    x = rng.random((5, 6))
    calls = (x, 3, np.array([4, 900, 2])), (1 - x, 0, np.array([1, 1, 1])), (x, 9, np.full(3, 0))
    for built in check_exports(tmp_path, pieces, *calls):
        assert "needs more room" in built.meaning(built(*calls[0], capacity=3)[0])
        assert built(*calls[0], capacity=4)[0] == 0
        assert built.meaning(built(x, 1, np.array([1, 1 << 50, 1]))[0]) == "out of memory"


def test_complex_numbers_and_views_as_other_types(tmp_path):
    def mixed(z, k, w, x):
        x.view(np.int64)[0] += 1
        return z * k + w, z.conj().sum(), z.real[::-1], x.view(np.uint8)[3::8], abs(k), x[0]

    z = (rng.random(9) + 1j * rng.random(9)).astype(np.complex64)
    check_exports(tmp_path, mixed, (z, 3 - 4j, np.complex64(1j), rng.random(4)), ulps=4)


def test_any_layout_becomes_c_order(tmp_path):
    def update(target, fortran, backwards, swapped, repeated):
        target += fortran * backwards
        return fortran + swapped, target, target.T, repeated[1:], target[1, ::-2]

    base = rng.random((6, 8))
    arguments = base[::2, ::2], base[:4, :3].T, base[2::-1, :4], base[:3, :4].astype(">f8")
    check_exports(tmp_path, update, (*arguments, np.broadcast_to(np.arange(2), (3, 2))))


TABLE = np.asfortranarray(rng.random((3, 4)))
ODD = np.array([np.nan, -np.inf, -0.0, 5e-324, 0.1])
SETTINGS = {"limits": np.array([np.iinfo(np.int64).min, -1]), "mask": ODD > 0, "rate": 0.3}


def test_captured_arrays_and_numbers_are_embedded(tmp_path):
    payload = np.array([0x7FF8_0000_0000_1234], np.uint64).view(np.float64)
    column, single = TABLE[::-1, 1], np.array([0.1, 1e-45, 3e38 + 1j], np.complex64)

    def captured(x, scale=2.0):
        constants = ODD + 0 * x[0], SETTINGS["limits"], ~SETTINGS["mask"], single, np.eye(2)
        return TABLE * x * SETTINGS["rate"], column * scale, payload.view(np.uint64), constants

    for built in check_exports(tmp_path, captured, (rng.random(4),)):
        assert [each.name for each in built.declared if each.role != "result"] == ["x"]


Pair = collections.namedtuple("Pair", "low high")


@dataclasses.dataclass
class State:
    position: np.ndarray
    speed: float


def test_containers_are_flattened_and_scalars_go_by_value(tmp_path):
    def advance(layers, state, tiny, single, mode, nothing):
        state.position[:] += state.speed * layers["w"][0] + layers["w"][1] + layers["b"]
        ends = Pair(state.position.min(), tiny * tiny)
        return {"ends": ends, "next": State(state.position * 2, single / 3)}, 7, True, None, mode

    layers = {"w": [rng.random(3), rng.random(3)], "b": 0.5}
    arguments = layers, State(rng.random(3), 2.0), np.int8(-100), np.float32(0.1), "fast", None
    built, _ = check_exports(tmp_path, advance, arguments)
    assert " ".join(each.name for each in built.declared) == (
        "layers_w_0 layers_w_1 layers_b state_position state_speed tiny single result_0_ends_low "
        "result_0_ends_high result_0_next_position result_0_next_speed result_1 result_2"
    )
    assert "mode = 'fast', nothing = None" in built.header


def test_empty_and_zero_dimensional_arrays(tmp_path):
    def degenerate(empty, single):
        single[()] += 1
        return empty * 2, empty.sum(axis=0), single, np.zeros(0)

    check_exports(tmp_path, degenerate, (np.zeros((0, 3)), np.array(2.5)))
    check_exports(tmp_path, lambda: None, ())


def test_objects_take_16_bit_floats_as_bits(tmp_path):
    def halves(x, k, b, wide):
        return x * k, b + b, wide.astype(np.float16), k

    wide = rng.random(20)
    arguments = wide.astype(np.float16), np.float16(1.5), wide.astype(ml_dtypes.bfloat16), wide
    check_exports(tmp_path, halves, arguments, kinds=["object"])


def test_settings_for_warnings_leave_no_trace(tmp_path):
    def plain():
        def ratio(a, b):
            return a / b

        return ratio

    def ratio(a, b):
        with warnings.catch_warnings(), np.errstate(all="ignore"):
            warnings.simplefilter("ignore", RuntimeWarning)
            return a / b

    a, b, filters = np.ones(3), np.arange(3.0), warnings.filters[:]
    check_exports(tmp_path, ratio, (a, b))
    headers = []
    for function in (ratio, plain()):
        ngjit.ngjit(function).lower(a, b).export_c(tmp_path / "ratio.c")
        headers.append((tmp_path / "ratio.h").read_text())
    assert headers[0] == headers[1]
    assert warnings.filters == filters


def test_recursion_and_handlers(tmp_path):
    def left(x, depth):
        sums = np.cumsum(x[x > depth / 10])
        return sums[:0] if len(sums) < 3 else right(x[1:] / 1.0, depth + 1) + sums[-1]

    def right(x, depth):
        return x[:4] if x[0] > 0.9 else (left if x[1] > 0.5 else right)(x[1:], depth)

    def f(x):
        try:
            return left(x, 0).sum()
        except IndexError:
            return x[0]

    check_exports(tmp_path, f, (np.abs(np.sin(np.arange(40.0))),), (np.full(40, 0.1),), rtol=1e-13)
