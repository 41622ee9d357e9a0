"""Calls from a compiled program to NumPy, SciPy and Python."""

import gc
import logging
import math
import random
import sys
import time
import weakref
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest
import scipy.interpolate
import scipy.linalg
import scipy.signal
import scipy.sparse.linalg
import scipy.special
import scipy.stats
from oracle import assert_same, check, check_fresh

from ngjit import UnsupportedError, ngjit, ops

RNG = np.random.default_rng(0)
MATRIX, VECTOR = RNG.normal(size=(5, 5)), RNG.normal(size=12)
SYMMETRIC = MATRIX @ MATRIX.T + np.eye(5)
INTEGERS = RNG.integers(0, 6, 12)


def test_linear_algebra():
    def f(a, b):
        la = np.linalg
        (slope, offset), *rest = la.lstsq(a[:, :2], b)
        factors = la.cholesky(a), la.qr(a.T), la.svd(a[:3]), la.eigh(a), la.eig(a)
        numbers = la.det(a), la.slogdet(a), la.matrix_rank(a), la.cond(a), slope + offset
        return la.solve(a, b), la.inv(a), la.pinv(a[::2]), factors, numbers, rest

    large = np.kron(SYMMETRIC, np.diag([1, 2, 3, 4]))  # too large for generated code
    check(f, large, np.resize(VECTOR, 20))


def test_sorting_statistics_and_transforms():
    def f(x, m, q, bins):
        order = np.sort(m.T, axis=0), x.argsort(), np.partition(x + 0j, 3), np.lexsort((x, -x))
        summary = np.median(m + 0j, axis=1), np.histogramdd(m[:, :2], bins)[0], np.i0(q)
        spectra = np.fft.rfft(x), np.fft.ifft2(m), np.fft.fft(x, n=bins), np.fft.fftshift(x)
        return order, summary, spectra, np.kron(m, x), np.polyfit(x, x[::-1], 2), x[:3].tolist()

    compiled = check(f, VECTOR, MATRIX, 30.0, 4)
    assert_same(compiled(VECTOR, MATRIX, 75.0, 4), f(VECTOR, MATRIX, 75.0, 4))
    assert compiled.cache_info().misses == 1
    assert_same(compiled(VECTOR, MATRIX, 75.0, 7), f(VECTOR, MATRIX, 75.0, 7))


def test_scipy():
    def f(a, x, order):
        solution = scipy.linalg.lu_solve(scipy.linalg.lu_factor(a), x[:5])
        special = scipy.special.jv(order, x), scipy.special.gamma(x[0]), scipy.stats.norm.cdf(x)
        solution += scipy.linalg.cho_factor(a)[0][0]
        return solution, special, scipy.signal.find_peaks(x), scipy.signal.lfilter([1], [2, 1], x)

    check(f, SYMMETRIC, VECTOR, 2)


def test_library_objects_are_made_at_every_call():
    def f(x, y):
        fit = np.poly1d(np.polyfit(x, y, 2))
        spline = scipy.interpolate.CubicSpline(np.arange(12), y)
        slope, *_ = line = scipy.stats.linregress(x, y)
        matrix = scipy.sparse.diags([x[1:], y + 9], [-1, 0], format="csr")
        solved = scipy.sparse.linalg.spsolve(matrix + matrix.T, y)
        return (2 * fit).deriv()(x), fit.coeffs[0], spline(x), slope, line.rvalue, matrix @ solved

    compiled = check(f, VECTOR, VECTOR**2)
    assert_same(compiled(VECTOR + 1, VECTOR**3), f(VECTOR + 1, VECTOR**3))


def test_an_object_that_may_share_a_written_array_is_refused():
    def f(x):
        polynomial = np.poly1d(x)
        x[0] = 0
        return polynomial(2.0)

    with pytest.raises(UnsupportedError, match="share that array's memory"):
        ngjit(f)(VECTOR.copy())


def test_scalars_keep_their_types():
    def f(x, z, flag):
        echo = ops.host_call(lambda *given: given, x[0], z, flag, like=(x[0], z, flag))
        return echo, np.linalg.det(np.eye(20) * z), np.median(x)

    check(f, VECTOR.astype(np.float16), 1 - 2j, True)


def test_math_functions_without_a_rule():
    def f(x, n, k):
        return math.fsum(x), math.comb(9, n[0]), math.factorial(k), np.zeros(math.comb(k, 2))

    check(f, VECTOR, INTEGERS, 25)


def test_odd_layouts_are_passed_as_they_are():
    def arguments():
        unaligned = np.zeros(97, np.uint8)[1:].view(float)
        unaligned[:] = VECTOR
        return VECTOR.astype(">f8"), unaligned, np.broadcast_to(VECTOR, (2, 12)), VECTOR[:0]

    check_fresh(lambda *arrays: [np.sort(array[..., ::-1]) for array in arrays], arguments)


def test_a_length_that_differs_on_rare_data_is_left_to_run_time_unless_it_is_needed():
    polyadd = np.polynomial.polynomial.polyadd
    compiled = check(lambda a, b: polyadd(a, b), VECTOR, VECTOR)
    assert_same(compiled(VECTOR, -VECTOR), np.zeros(1))
    check(lambda a: [*polyadd(a, a)], VECTOR)


def test_lengths_in_a_made_object_follow_its_data():
    def f(x):
        matrix = scipy.sparse.csr_array(x.reshape(3, 4))
        return matrix.data, matrix.nonzero(), scipy.interpolate.CubicSpline(range(12), x).roots()

    assert_same(check(f, VECTOR)(VECTOR.clip(0)), f(VECTOR.clip(0)))


def test_shapes_that_depend_on_data():
    def f(n):
        values, counts = np.unique(n, return_counts=True)
        sets = (
            np.setdiff1d(n, n[:2]),
            np.intersect1d(n, [5, 100]),
            np.unique(n.reshape(6, 2), axis=0),
        )
        return values * counts, (n[:, None] == values).sum(axis=0), sets, np.histogram(n, "auto")

    compiled = check(f, INTEGERS)
    for other in (np.zeros(12, int), np.arange(12) ** 2):
        assert_same(compiled(other), f(other))
    assert compiled.cache_info().misses == 1


def test_run_time_extents_and_offsets_in_a_loop():
    def f(a, x):
        out = np.zeros(a.shape)
        for i in range(1, len(a)):
            out[i, :i] = np.linalg.solve(a[:i, :i], np.sort(x[i : 2 * i]))
            out[i, -1] = np.linalg.svdvals(a[:i, :3]).sum() + np.unique(x[:i] > 0).size
            out[0, i] = np.median(x[i:]) + np.fft.fft(x, i)[-1].real
        return out

    compiled = check(f, SYMMETRIC, VECTOR, rtol=1e-14)
    assert compiled.explain(SYMMETRIC, VECTOR).host_calls.count("np.fft.fft") == 1


def test_large_arrays_are_tried_out_in_small(monkeypatch):
    shapes, real = [], np.linalg._linalg._assert_stacked_square
    spy = lambda a: shapes.append(a.shape) or real(a)  # noqa: E731
    monkeypatch.setattr(np.linalg._linalg, "_assert_stacked_square", spy)
    ngjit(lambda a: np.linalg.eigvals(a)).lower(np.eye(300))
    assert 0 < max(max(shape) for shape in shapes) < 30

    def f(a):
        return (
            np.linalg.svd(a, full_matrices=False),
            np.fft.rfft(a),
            np.unique(a, axis=0),
            np.linalg.pinv(a.T),
        )

    check(f, RNG.normal(size=(100, 70)))


def test_writes_land_in_the_callers_arrays():
    def f(x, m, out):
        before = x + 1
        x[::2].sort()
        np.put(m.T, 2, 5.0)
        same = scipy.special.rgamma(m[0], out=out)
        same += 1
        scipy.special.rgamma(m[1], m[2])
        return before, same is out, np.median(m[3], overwrite_input=True)

    check(f, VECTOR, MATRIX, np.zeros(5))
    frozen = np.broadcast_to(VECTOR, 12)
    check_fresh(lambda x: x.sort(), lambda: (frozen,), raises=ValueError)


def test_an_integer_that_decides_on_a_copy_is_specialised():
    def f(a, k):
        return np.linalg.matrix_power(a, k) is a, [np.linalg.matrix_power(a, i) for i in range(3)]

    assert check(f, np.arange(9).reshape(3, 3), 3)(np.eye(3, dtype=int), 1)[0]


def test_a_result_that_is_a_view_stays_one():
    def f(x):
        inner = np.trim_zeros(x)
        inner *= 2
        return inner.sum()

    compiled = check(f, np.array([0, 0, 1.0, 2, 0]))
    assert compiled(np.zeros(5)) == 0


def test_exceptions_come_through_after_earlier_writes():
    def f(a, log):
        log[0] += 1
        inverse = np.linalg.inv(a)
        log[1] += 1
        return inverse

    check(f, np.zeros((2, 2)), np.zeros(2), raises=np.linalg.LinAlgError)
    check(f, np.ones((2, 3)), np.zeros(2), raises=np.linalg.LinAlgError)


def test_a_traceback_holds_no_view_of_the_programs_memory():
    with pytest.raises(np.linalg.LinAlgError) as caught:
        ngjit(lambda a: np.linalg.inv(a * 0))(MATRIX)
    held = [value for entry in caught.traceback for value in entry.locals.values()]
    assert not any(isinstance(getattr(value, "base", None), memoryview) for value in held)


def test_explain_lists_host_calls_between_fused_kernels():
    report = ngjit(lambda x: np.i0(x * 2 + 1) * 3 - x).explain(VECTOR)
    assert (report.host_calls, len(report.kernels)) == (["np.i0"], 2)


@pytest.mark.parametrize(
    ("function", "reason"),
    [
        (lambda x: np.savetxt("never", x), "files"),
        (lambda x: np.array2string(x), "text"),
        (lambda x: str(np.poly1d(x)), "not converted"),
        (lambda x: x.resize(3), "size"),
        (lambda x: random.shuffle(bytearray(2)), "Python object"),
        (lambda x: np.nditer(x), "nditer"),
        (lambda x: scipy.linalg.funm(np.outer(x, x), lambda v: v * random.random()), "call back"),
        (lambda x: print(SimpleNamespace(x=x)), "holds an array"),
        (lambda x: np.poly1d(x[1:]), "sharing memory"),
    ],
)
def test_refusals_say_why(function, reason):
    with pytest.raises(UnsupportedError, match=reason):
        ngjit(function)(VECTOR)


# Random numbers, clocks and printing.


def test_a_generator_argument_gives_the_same_stream():
    def f(x, rng, n):
        rng.shuffle(x)
        arrays = rng.normal(x, 2.0), rng.integers(0, n, (2, n)), rng.choice(x, 3, replace=False)
        weighted = rng.choice(12, p=np.ones(12) / 12)
        return arrays, weighted, rng.random(), rng.normal(), rng.integers(n), rng.permutation(n)

    compiled = check(f, VECTOR, np.random.default_rng(1), 4)
    ours, theirs = (np.random.Generator(np.random.MT19937(5)) for _ in range(2))
    assert_same(compiled(VECTOR.copy(), ours, 4), f(VECTOR.copy(), theirs, 4))
    assert compiled.cache_info().misses == 1


def test_the_global_generators_give_the_same_stream():
    def f(n):
        python = random.random(), random.gauss(0, 1), random.randint(n, 99), random.choice([1, 2])
        legacy = np.random.rand(), np.random.randn(2, 3), np.random.sample(2), np.random.randint(n)
        return python, legacy, scipy.stats.norm.rvs(size=2)

    results = []
    for function in (ngjit(f), f):
        random.seed(1)
        np.random.seed(1)
        results.append([function(5), function(50)])
    assert_same(*results)


def test_generators_are_made_and_seeded_at_every_call():
    def f(seed):
        random.seed(seed)
        np.random.seed(seed)
        rng, own = np.random.default_rng(seed), random.Random(3)
        total = 0.0
        for i in range(100):
            total += rng.random() + np.random.Generator(np.random.PCG64(i)).random()
        return total, rng.normal(size=2), own.random(), random.random(), np.random.rand()

    compiled = check(f, 1)
    assert_same(compiled(2), f(2))
    assert compiled.cache_info().misses == 1


def test_a_generator_is_found_anew_in_an_attribute():
    model = SimpleNamespace(rng=np.random.default_rng(1))
    compiled = ngjit(lambda: (model.rng.random(), model.rng.normal(), model.rng.random(2)))
    compiled()
    model.rng, twin = np.random.default_rng(2), np.random.default_rng(2)
    assert_same(compiled(), (twin.random(), twin.normal(), twin.random(2)))


def test_monte_carlo_loops_run_no_python_frames():
    def pi(draw, n):
        inside = 0
        for _ in range(n):
            inside += draw.random() ** 2 + draw.random() ** 2 < 1
        return 4 * inside / n

    for generator in (np.random.default_rng(0), random.Random(0)):
        compiled, frames = check(pi, generator, 1000), []
        sys.setprofile(lambda frame, event, _, frames=frames: frames.append(event))
        compiled(generator, 1000)
        sys.setprofile(None)
        assert frames.count("call") < 10


def test_concurrent_calls_keep_their_own_generators_and_results():
    def f(seed):
        rng, total = np.random.default_rng(seed), 0
        for _ in range(50):
            total += np.unique(rng.integers(0, 2000, 2000)).sum()
        return total

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(ngjit(f), range(8))) == list(map(f, range(8)))


def test_clocks_are_read_at_every_call():
    @ngjit
    def f(seconds):
        start = time.perf_counter()
        time.sleep(seconds)
        return start, time.perf_counter() - start, time.time_ns()

    f.lower(1000.0)  # must not sleep
    first, second = f(0.01), f(0.01)
    assert first[1] >= 0.01
    assert second[0] > first[0]
    assert second[2] > first[2]


def test_print_shows_run_time_values(capsys, caplog):
    def f(x, k):
        for i in range(40):
            if i % 20 == 0:
                print(f"{{step}} {i:3d}: {x[i % 12]:.2f} {x[0]!r}", "%d%%" % k, end=";")  # noqa: UP031
        print("all", x * k, [k, {"sum": x[1]}], "{} {}".format(k, "text"))
        logging.getLogger("demo").warning("k is %s in %s", k, x[:2] * 0)

    f(VECTOR, 3)
    expected, compiled = capsys.readouterr().out, ngjit(f)
    compiled(VECTOR, 3)
    assert capsys.readouterr().out == expected
    compiled(VECTOR, 4)
    assert compiled.cache_info().misses == 1
    assert caplog.messages[0] == caplog.messages[1] != caplog.messages[2]


# ops.host_call


def test_host_call_runs_at_every_call_on_copies_that_it_may_keep():
    kept = []

    def keep(array):
        kept.append(array)
        return len(kept)

    compiled = ngjit(lambda x: ops.host_call(keep, x * 2, like=0) + 10)
    assert [compiled(VECTOR), compiled(-VECTOR)] == [11, 12]
    assert_same(kept, [VECTOR * 2, VECTOR * -2])


def test_host_call_with_closures_containers_and_run_time_shapes():
    inner = ngjit(lambda x: x + 1)

    def f(x, log):
        scaled = [ops.host_call(lambda: inner(x) * k, like=x) for k in (2, 3)]  # noqa: B023
        ops.host_call(log.append, x[0])
        total = 0.0
        for i in range(12):
            total += ops.host_call(lambda d: d["a"][::-1], {"a": x[:i]}, like=x[:i])[:1].sum()
        return scaled, total

    check(f, VECTOR, [1.0])


def test_host_call_finds_the_owner_of_a_method_anew():
    class Counter:
        def __init__(self, count):
            self.count = count

        def next(self):
            self.count += 1
            return self.count

    compiled = ngjit(lambda counter: ops.host_call(counter.next, like=0))
    first = Counter(0)
    assert [compiled(first), compiled(Counter(10)), compiled(first)] == [1, 11, 2]


@pytest.mark.parametrize(
    ("call", "error"),
    [
        (lambda x: ops.host_call(np.diff, x, like=x), ValueError),
        (lambda x: ops.host_call(np.fft.fft, x, like=x), TypeError),
        (lambda x: ops.host_call(np.sum, x), TypeError),
        (lambda x: ops.host_call(np.sum, x, like=(0.0, 0.0)), ValueError),
        (lambda x: ops.host_call(np.sum, x, like="float"), TypeError),
        (lambda x: ops.host_call(np.ndarray.sort, x), ValueError),
        (lambda x: ops.host_call({}.__getitem__, 1), KeyError),
    ],
)
def test_host_call_raises_the_same_in_both_worlds(call, error):
    check(call, VECTOR, raises=error)


def test_host_call_refuses_to_drop_a_change():
    def appends(x):
        seen = []
        ops.host_call(seen.append, x[0])
        return len(seen)

    def assigns(x):
        count = 0

        def bump():
            nonlocal count
            count += 1

        ops.host_call(bump)
        return count

    for f, cause in ((appends, "changed a list"), (assigns, "assigned to 'count'")):
        with pytest.raises(UnsupportedError, match=cause):
            ngjit(f)(VECTOR)


def test_a_generator_made_by_a_call_is_released_when_it_ends():
    seen = []

    def watch(generator):
        seen.append(weakref.ref(generator))

    ngjit(lambda: ops.host_call(watch, random.Random(0)))()
    gc.collect()
    assert [reference() for reference in seen] == [None]
