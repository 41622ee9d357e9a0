"""The passes that save work against NumPy, on programs that they apply to or must leave."""

import signal
import threading

import numpy as np
import pytest
from oracle import assert_same, check, check_fresh
from passes.stages import integers, uniform
from passes.structure import compiled, kernels, names, temporaries

from ngjit import ngjit


def searches(x, grid):
    return (
        *((x > 0).any(), (x <= 0).all(), (x > 0).argmax(), (x <= 0).argmin()),
        *((grid[:, ::2] > 0).any(), (grid.T > 0).argmax()),
    )


@pytest.mark.parametrize("dynamic", [False, True])
def test_a_search_finds_the_first_wherever_it_is(dynamic):
    search = ngjit(searches, dynamic=dynamic)
    for place in (None, 0, 4095, 4096, 20_480, 77_777, 119_999):
        x = np.zeros(120_000)
        x[slice(0) if place is None else slice(place, None, 1001)] = 1
        assert_same(search(x, x.reshape(300, 400)), searches(x, x.reshape(300, 400)))


@pytest.mark.parametrize("function", [np.any, np.all, np.argmax, np.argmin])
def test_a_search_of_a_mask_can_stop(function):
    assert "scf.while" in names("exit_early", function, np.zeros(120_000, bool))


@pytest.mark.parametrize("shape", [(70, 130), (300, 97), (3, 80, 101)])
def test_a_product_with_its_own_transpose_is_exactly_symmetric(shape):
    def gram(x):
        return x.mT @ x

    x = uniform(shape)
    result = check(gram, x, rtol=1e-13, dynamic=len(shape) > 2)(x)
    assert np.array_equal(result, result.mT)
    assert "mirror" in [each.role for each in kernels("halve_symmetric", gram, x)]


def test_zeros_that_are_hardly_written_are_fresh_at_every_call():
    def corner(x, row):
        out = np.zeros((600, 600))
        out[row, :3] = (x * 2).cumsum()
        return out

    assert compiled(corner, np.ones(3), 0).needs.zeroed_results
    placed = ngjit(corner)
    for row in (0, 5, 599):
        result = placed(np.ones(3), row)
        assert_same(result, corner(np.ones(3), row))
        result[:] = 7  # its memory may be kept for a later result


def ragged(weights, columns, starts, x):
    total, marks = 0.0, np.zeros(len(x))
    for i in range(len(starts) - 1):
        row = slice(starts[i], starts[i + 1])
        total += (weights[row] * x[columns[row]]).sum()
        marks[columns[row]] = i
    return total, marks


def test_rows_of_any_length():
    starts = np.cumsum(np.r_[0, integers(1500, 12), 64, 65, 3000])
    arguments = [
        integers(starts[-1], 9) * 1.0,
        integers(starts[-1], 100) - 50,
        starts,
        np.arange(50.0),
    ]
    check(ragged, *arguments)
    arguments[1][700] = -51
    check(ragged, *arguments, raises=IndexError)


def back_substitution(upper, b):
    for i in range(len(upper) - 1, -1, -1):
        for j in range(b.shape[1]):
            b[i, j] = (b[i, j] - upper[i, i + 1 :] @ b[i + 1 :, j]) / upper[i, i]


def scaled_columns(_, b):
    for j in range(1, b.shape[1], 1):
        first = b[0, j]
        b[:, j] = b[:, j] / b[:, j].sum() + j
        b[-1, j] = first


def centred_columns(upper, b):
    for j in range(b.shape[1]):
        b[:, j] -= b[:, j].mean() * upper[0, 0] + j


@pytest.mark.parametrize("function", [back_substitution, scaled_columns, centred_columns])
@pytest.mark.parametrize("dynamic", [False, True])
def test_a_loop_over_columns(function, dynamic):
    check(
        function,
        uniform((30, 30)) + 30 * np.eye(30),
        uniform((30, 41)),
        atol=1e-12,
        dynamic=dynamic,
    )


def test_counting_gets_threads_and_leaves_other_items_alone(threads):
    def count(x, table):
        for v in x:
            table[v] += v

    def counts(x):
        peaks = np.zeros(50, np.int32)
        np.maximum.at(peaks, x % 50, x)
        return np.bincount(x, minlength=256), peaks

    threads(3)
    x = integers(200_000, 256).astype("u1")
    check_fresh(count, lambda: (x, np.arange(512, dtype="i2")[::2]))
    check(counts, x)
    assert compiled(count, x, np.zeros(256, "i2")).needs.is_parallel


def heat(u, _, steps):
    for _ in range(steps):
        u[1:-1, 1:-1] += 0.2 * (u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] - 3 * u[1:-1, 1:-1])


def swapping(old, new, steps):
    for _ in range(steps):
        new[2:-2, 1:] = 0.5 * old[4:, 1:] + 0.25 * (old[:-4, 1:] + old[2:-2, :-1])
        new[:, 0] = 1
        old, new = new, old
    return old


def insulated(u, v, steps):
    for _ in range(steps):
        v[1:-1] = 0.5 * (u[2:] + u[:-2])
        v[0] = v[1]
        v[-1] = v[-2]
        u[:] = v


def periodic(u, v, steps):
    for _ in range(steps):
        v[1:-1] = 0.5 * (u[2:] + u[:-2])
        v[0] = v[-2]
        u[:] = v


@pytest.mark.parametrize("function", [heat, swapping, insulated, periodic])
@pytest.mark.parametrize("dynamic", [False, True])
def test_steps_that_share_tiles_give_the_same_bits(function, dynamic, threads):
    threads(3)
    small_cache = {"tile_cache_size": 1 << 16}
    stepper = ngjit(function, dynamic=dynamic, **small_cache)
    for rows, steps in [(2001, 11), (2001, 0), (2001, 8), *[(9, 5), (300, 17)] * dynamic]:
        ours, theirs = ([uniform((rows, 30), seed) for seed in (0, 1)] for _ in range(2))
        assert_same([stepper(*ours, steps), *ours], [function(*theirs, steps), *theirs])
    text = stepper.lower(uniform((2001, 30)), uniform((2001, 30)), 5).ir("skew_steps")
    assert ("ng.indivisible" in text) == (function is not periodic)


def test_ctrl_c_leaves_whole_steps(threads):
    def count_up(u, v, steps):
        for _ in range(steps):
            v[1:-1] = np.maximum(u[2:], u[:-2]) + 1
            u[1:-1] = v[1:-1]

    threads(2)
    stepper, u = ngjit(count_up, tile_cache_size=1 << 16), np.zeros((2000, 30))
    stepper(u, u.copy(), 2)
    assert "ng.indivisible" in stepper.lower(u, u.copy(), 2).ir("skew_steps")
    before = signal.signal(signal.SIGUSR1, signal.default_int_handler)
    threading.Timer(0.1, signal.raise_signal, [signal.SIGUSR1]).start()
    with pytest.raises(KeyboardInterrupt):
        stepper(u, u.copy(), 10**12)
    signal.signal(signal.SIGUSR1, before)
    assert np.ptp(u[1:-1]) == 0


@pytest.mark.parametrize("share", [0, 0.01, 0.6, 1])
def test_long_masks(share):
    def select(x, mask, grid):
        x[mask] = x[mask] * 2 + 1
        chosen = grid[grid < x[0]]
        grid.T[mask[:4200].reshape(60, 70)] -= 1
        return np.flatnonzero(mask), mask.nonzero(), x[::-1][mask], chosen

    check(select, uniform(5001), uniform(5001, 1) < share, uniform((70, 60)), dynamic=share < 0.5)


def test_a_search_keeps_its_flag_beside_an_initial_value():
    def status(x):
        return np.bitwise_or.reduce((x > 0).astype(np.uint8), initial=2)

    x = np.r_[1.0, np.zeros(100_000)]
    assert "scf.while" in names("exit_early", status, x)
    check(status, x)


@pytest.mark.parametrize("dynamic", [False, True])
def test_a_deep_product_is_the_sum_of_its_slices(dynamic):
    def products(x, y):
        return x.T @ x, np.maximum(x.T @ y, 1250)

    x = uniform((5003, 140))
    assert "total" in [each.role for each in kernels("slice_products", products, x, x)]
    compiled = ngjit(products, dynamic=dynamic, tile_cache_size=1 << 19)
    for rows in (5003, 300, 2)[: 1 + 2 * dynamic]:
        arguments = x[:rows], x[::-1][:rows].copy()
        gram, _ = results = compiled(*arguments)
        assert_same(results, products(*arguments), rtol=1e-13)
        assert np.array_equal(gram, gram.T)


def test_reports_show_a_sliced_product_whole():
    product, x = ngjit(lambda x, y: x.T @ y, tile_cache_size=1 << 19), uniform((5003, 140))
    report = str(product.explain(x, x + 1))
    assert "1 kernel " in report and "loops over 140x140x5003" in report
    assert "operations/s" in str(product.profile(x, x + 1))


def test_a_large_result_is_written_once_and_its_draft_stays_in_a_tile():
    def normalised(x):
        e = np.exp(x - x.max(axis=1, keepdims=True))
        return e / e.sum(axis=1, keepdims=True)

    def partly_overwritten(x):
        out = x * 2
        out[:, ::2] /= out.sum(axis=1, keepdims=True)
        return out

    x = uniform((3001, 200))
    assert 200 <= max(temporaries("tile", normalised, x)) < 2000
    for function in (normalised, partly_overwritten):
        check(function, x, rtol=1e-14)
