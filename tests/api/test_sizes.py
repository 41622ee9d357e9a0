"""One program for many sizes: what varies, what stays exact, and that the answers stay NumPy's."""

import logging
import math
import threading

import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided, sliding_window_view
from oracle import assert_same, outcome

from ngjit import ngjit
from ngjit.trees import leaves

LENGTHS = [40, 50, 60, 33, 100, 17, 61, 2, 3, 1, 0, 5000, 40]


def data(*shape, dtype="f8"):
    """Small whole numbers, whose sums are exact in any order."""
    return np.random.default_rng(shape).integers(-9, 10, shape).astype(dtype)


def agree(function, make, sizes=LENGTHS, ulps=0, **options):
    """`make(size)` gives the arguments. Gives how many programs the calls took."""
    compiled = ngjit(function, **options)
    for size in sizes:
        ours, theirs = make(size), make(size)
        with np.errstate(all="ignore"):
            expected, expected_error = outcome(function, theirs)
        actual, error = outcome(compiled, ours)
        assert type(error) is type(expected_error), (size, error)
        assert_same([actual, *ours], [expected, *theirs], ulps, path=f"at {size}: ")
    return compiled.cache_info().misses


def one(n):
    return (data(n),)


def two(n):
    return data(n), data(n)[::-1].copy()


def smoothed(x):
    return x[:-4] + x[1:-3] + 2 * x[2:-2] + x[3:-1] + x[4:]


def in_place(x, y):
    x[1:] += y[:-1]
    x *= 2


def running(x):
    out, total = np.empty_like(x), 0.0
    for i in range(len(x)):
        total = max(total + x[i], 0)
        out[i] = total
    return out, total


def iterated(x):
    for _ in range(20):
        x = np.minimum(np.roll(x, 1), x + 1)
    return x


VECTOR_FUNCTIONS = [
    lambda x: (x * 2 + 1, x.sum(), len(x), x.shape),
    lambda x: np.concatenate([x[:1], np.diff(x), [0.0]]),
    lambda x: (x[x > 0], np.cumsum(x), np.arange(len(x)) * x),
    lambda x: (x[::2], x[::-1], (x * 2)[1:], x[len(x) // 2 :] + 1),
    lambda x: np.sort(x)[-1] + x[0] + x.argmax(),
    lambda x: x[:, None] * x[:7],
    lambda x: x * 2 if len(x) > 10 else x.astype("f4"),
    *(smoothed, running, iterated),
]


@pytest.mark.parametrize("function", VECTOR_FUNCTIONS)
def test_a_length_varies(function):
    assert agree(function, one, LENGTHS[:7]) == 3
    agree(function, one)


def test_equal_lengths_and_writes():
    assert agree(in_place, two, LENGTHS[:7]) == 3
    agree(in_place, two)


def test_lengths_that_stop_agreeing_broadcast_or_raise():
    pairs = [(5, 5), (6, 6), (7, 7), (8, 1), (1, 8), (8, 9), (3, 2), (9, 9), (2, 3)]
    agree(lambda x, y: x + y, lambda p: (data(p[0]), data(p[1])), pairs)
    agree(lambda x, y: x[1:] + y, lambda p: (data(p[0] + 1), data(p[1])), pairs)


def test_arguments_that_come_to_overlap():
    def make(case):
        memory = data(300)
        n, start = case
        return memory[start : start + n], memory[:n]

    agree(in_place, make, [(20, 100), (30, 100), (40, 100), (100, 100), (101, 100), (40, 1)])


def softmax_of_rows(x):
    e = np.square(x - x.max(axis=1, keepdims=True)) + 1
    return e / e.sum(axis=1, keepdims=True)


def laplacian(x):
    return x[2:, 1:-1] + x[:-2, 1:-1] + x[1:-1, 2:] + x[1:-1, :-2] - 4 * x[1:-1, 1:-1]


def bordered(x):
    x[0], x[:, -1] = 0, 1
    x += x[::-1]


MATRIX_FUNCTIONS = [
    *(softmax_of_rows, laplacian, bordered),
    lambda x: (x.T * 2, x.sum(0), x.sum(1), x.max(), x[1:, ::2]),
    lambda x: (x @ x.T, x.T @ x),
    lambda x: (x * 2).ravel()[::3].sum() + x.flatten()[-1],
]
SHAPES = [(20, 30), (25, 40), (60, 50), (33, 21), (17, 60), (70, 70), (2, 2), (1, 9), (300, 200)]
LAYOUTS = {
    "C": lambda h, w: data(h, w),
    "F": lambda h, w: data(w, h).T,
    "rows": lambda h, w: data(h, 12),
    "window": lambda h, w: data(400, 400)[3 : 3 + h, :w],
    "cropped": lambda h, w: data(h + 2, w + 3)[1:-1, 1:-2],
    "channel": lambda h, w: data(h, w, 3)[..., 1],
    "backward": lambda h, w: data(h, 2 * w - 1)[::-1, ::-2],
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("function", MATRIX_FUNCTIONS)
def test_several_axes_and_strides_vary(function, layout):
    def make(shape):
        return (LAYOUTS[layout](*shape),)

    assert agree(function, make, SHAPES[2:], dynamic=True) < len(SHAPES[2:])


def test_windows_and_reversed_channels_vary():
    def windows(n):
        return (sliding_window_view(data(n), 4),)

    def reversed_channels(n):
        return (data(n, n + 3, 3)[..., ::-1],)

    for make in (windows, reversed_channels):
        assert agree(lambda x: (x * 2, x.sum(-1), x[1:]), make, [20, 30, 40, 9, 77]) == 3


def test_a_column_of_tables_of_any_width():
    shapes = [(30, 3), (40, 4), (50, 7), (60, 5), (20, 9), (70, 6)]
    assert agree(lambda c: c * 2 + c.sum(), lambda s: (data(*s)[:, 1],), shapes) == 3


def test_many_shapes_take_few_programs():
    shapes = np.random.default_rng(0).integers(2, 300, (300, 2)).tolist()
    assert agree(laplacian, lambda shape: (data(*shape),), shapes) <= 8


def test_a_table_of_two_varying_lengths():
    def warp(a, b):
        cost = np.full((len(a) + 1, len(b) + 1), np.inf)
        cost[0, 0] = 0
        for i in range(len(a)):
            for j in range(len(b)):
                best = min(cost[i, j], cost[i + 1, j], cost[i, j + 1])
                cost[i + 1, j + 1] = abs(a[i] - b[j]) + best
        return cost[-1, -1], cost

    assert agree(warp, lambda s: (data(s[0]), data(s[1])), SHAPES[:6]) == 3


def test_an_integer_that_gives_a_shape_varies():
    def padded(x, n):
        out = np.zeros(n)
        out[: len(x)] = x
        return out

    assert agree(padded, lambda n: (data(5), n), [10, 20, 30, 40, 17, 500]) == 3
    agree(padded, lambda n: (data(5), n), [10, 20, 30, 4, -1, 5])


@pytest.mark.parametrize(
    "function",
    [
        lambda x: f"{len(x)} items",
        lambda x: len(x) ** 9 % 1000 + math.comb(len(x), 20) % 7,
        lambda x: x * np.hanning(len(x)),
        lambda x: [*x[:3], x.strides, x.flags.c_contiguous],
        lambda x: np.interp(x, np.sort(x), x),
    ],
)
def test_what_needs_a_constant_gets_exact_code(function):
    agree(function, one, [40, 50, 60, 200, 3])


@pytest.mark.parametrize(
    "function",
    [
        lambda x: int(len(x) ** (1 / 3)),
        lambda x: math.log(len(x), 3),
        lambda x: np.exp(np.log(len(x))),
        lambda x: int(float(len(x)) ** 12) % 7,
    ],
)
def test_a_function_of_a_size_has_pythons_bits(function):
    agree(function, one, [14, 27, 64, 125, 243], dynamic=True)


def halved_to_fit(x):
    n = len(x)
    while n > 100:
        n //= 2
    return 3**n


@pytest.mark.parametrize(
    "function",
    [
        lambda x: int(len(x) * 1e18),
        lambda x: math.ceil(1e21 / len(x)),
        lambda x: int(np.uint64(len(x)) * np.uint64(2**58)),
        lambda x: -(len(x) % 7 + 1) % 2**64,
        lambda x: 2 ** (70 if len(x) % 2 else 80),
        lambda x: math.log(243 if len(x) % 2 else 59049, 3),
        lambda x: math.lcm(len(x), 2**62 - 1),
        lambda x: int(np.prod(x.shape)) ** 20,
        lambda x: int((np.array(x.shape) * 2)[0]) ** 20,
        halved_to_fit,
    ],
)
def test_a_number_that_comes_from_sizes_alone_is_pythons(function):
    agree(function, one, [33, 40], dynamic=True)


def test_a_rounded_size_varies():
    def rounded(x):
        n = len(x)
        return int(0.15 * n), math.ceil(n / 8), round(100 / n), int(math.sqrt(n))

    assert agree(rounded, one, [14, 27, 64], dynamic=True) == 1


def test_a_square_root_of_a_size_varies():
    def scaled(x):
        return x / np.sqrt(len(x)) + math.sqrt(len(x))

    assert agree(scaled, one, [14, 27, 64], dynamic=True) == 1


def test_a_computed_length_of_one_broadcasts():
    agree(lambda x: x[: int(0.15 * len(x))] * np.ones(2), one, [14, 9, 30], dynamic=True)


def test_a_range_over_a_size_is_returned():
    assert agree(lambda x: range(1, len(x)), one, [14, 9], dynamic=True) == 1


def writes_through_ravel(x):
    y = x * 2
    y[:3, :5].ravel()[0] = 77
    return y.sum()


def writes_through_astype(x):
    y = x * 2
    y.astype("f8", order="C", copy=False)[0] = 1
    return y


def is_kept_if_contiguous(x):
    y = x * 2
    return np.ascontiguousarray(y) is y


def with_its_flat_view(x):
    y = x * 2
    return y, y.reshape(-1)


def flat_view_of_either(x):
    return (x * 2 if x[0, 0] > 100 else x).reshape(-1)


def strides_of_either(x):
    y = x * 3 if x[0, 0] > 0 else x * 4
    return y[:2, :2].strides


def strides_and_sharing(result, argument):
    found = [each for each in leaves(result) if isinstance(each, np.ndarray)]
    return [(a.strides, [np.shares_memory(a, b) for b in (argument, *found)]) for a in found]


@pytest.mark.parametrize(
    "function",
    [
        *(writes_through_ravel, writes_through_astype, is_kept_if_contiguous),
        *(with_its_flat_view, flat_view_of_either, strides_of_either),
        lambda x: (x * 2)[:3, :4],
        lambda x: (x * 2)[::-1, 1:],
        lambda x: (x[0] * 2)[len(x) % 2 :: 2],
        lambda x: (x * 2)[:3, 0].strides,
        lambda x: as_strided((x * 2)[:2, :2], (3,), (24,)) + 0,
        lambda x: np.add((x * 2).T, 1, order="A"),
        lambda x: np.stack([x, x]).transpose(1, 2, 0).reshape(-1, 2) * 2,
    ],
)
def test_strides_and_sharing_are_numpys(function):
    compiled = ngjit(function, dynamic=True)
    for x in (data(9, 10), data(7, 5)):
        actual, expected = compiled(x), function(x)
        assert_same(actual, expected)
        assert strides_and_sharing(actual, x) == strides_and_sharing(expected, x)


def relaxed(x):
    y = x * 2
    for _ in range(20):
        y = y * 0.5 + 1
    return y


@pytest.mark.parametrize("function", [relaxed, lambda x: (x * 2)[1:].T, lambda x: (x * 2).ravel()])
def test_a_gapless_result_keeps_its_inner_axis_varying(function):
    assert agree(function, lambda shape: (data(*shape),), [(9, 10), (7, 5)], dynamic=True) == 1


def test_many_short_rows_do_not_get_the_room_of_long_ones():
    shapes = [(5, 200_000), (200_000, 5)]
    agree(lambda x: x - x.max(0), lambda shape: (data(*shape),), shapes, dynamic=True)


def transposed_sum(x):
    return 0.5 * (x[:20, :20] + x[:20, :20].T), x.T.reshape(-1), (x * 2)[1:, ::2].ravel()


def neighbours(x):
    return sum(np.roll(x, shift, axis) for shift in (1, -1) for axis in (0, 1))


def scalar_stencil(x):
    out = np.zeros_like(x)
    for i in range(1, x.shape[0] - 1):
        for j in range(1, x.shape[1] - 1):
            out[i, j] = x[i - 1, j] + x[i + 1, j] - x[i, j - 1] * x[i, j + 1]
    for i in range(1, len(x)):
        for j in range(1, x.shape[1]):
            out[i, j] = max(out[i, j], out[i - 1, j - 1])
    return out


@pytest.mark.parametrize(
    "function",
    [
        *(transposed_sum, neighbours, scalar_stencil),
        lambda x: np.pad(x, 1)[2:, 1:-1] - x[np.abs(x[:, 0]).astype(int)],
        lambda x: (softmax_of_rows(x @ x.T) > 2) @ x + x.argmax(0),
    ],
)
def test_one_program_serves_rows_of_any_length(function):
    shapes = [(24, 30), (301, 170), (21, 2500), (700, 23)]
    assert agree(function, lambda shape: (data(*shape),), shapes, dynamic=True) == 1


def test_code_planned_for_a_small_array_has_threads_for_a_large_one():
    compiled = ngjit(softmax_of_rows, dynamic=True)
    assert compiled.explain(data(8, 9)).kernels[0].is_parallel


def test_scratch_follows_the_true_size():
    def cubed(x):
        return (x[:, :, None] * x[:, None, :]).cumsum(2)[:, -1, -1]

    assert agree(cubed, lambda s: (data(*s),), [(600, 100), (50_000, 5)], dynamic=True) == 1


def test_an_integer_that_gives_a_row_length_varies():
    def pooled(x, k):
        return x[: len(x) - len(x) % k].reshape(-1, k).max(axis=1)

    cases = [(100, 5), (90, 7), (1000, 33), (64, 8)]
    assert agree(pooled, lambda case: (data(case[0]), case[1]), cases, dynamic=True) == 1


@pytest.mark.parametrize("dtype", ["f8", "f4"])
def test_a_long_sum_has_the_same_bits_on_every_path(dtype):
    x = np.random.default_rng(0).normal(size=400_000).astype(dtype)
    general, sliced = ngjit(lambda x: x.sum(), dynamic=True), ngjit(lambda x, n: x[:n].sum())
    general(x[:20])
    for n in (5000, 50_001, 399_999):
        assert ngjit(lambda x: x.sum())(x[:n]) == general(x[:n]) == sliced(x, n)


def test_rows_as_long_as_a_difference_of_sizes():
    def totals(x, start, stop):
        return x.reshape(-1, stop - start).sum(1)

    cases = [(25, 3, 8), (36, 4, 10), (49, 5, 12), (60, 9, 11)]
    agree(totals, lambda case: (data(case[0]), *case[1:]), cases, dynamic=True)


def eliminated(a):
    a = a + 50 * np.eye(len(a))
    for k in range(len(a) - 1):
        a[k + 1 :, k:] -= np.outer(a[k + 1 :, k] / a[k, k], a[k, k:])
    return a


@pytest.mark.parametrize(
    ("function", "make"),
    [
        (lambda x, k: x[k:] - x[:-k], lambda n: (data(n), n // 5)),
        (lambda x, k: x[k:] * 2, lambda n: (data(n), -n // 5)),
        (lambda x: x[: int(0.8 * len(x))] * 2, one),
        (lambda x: x * 1000 // len(x) ** 0.5, one),
        (lambda n: (np.zeros(n), n + 1), lambda n: (np.int64(n),)),
        (eliminated, lambda n: (data(n, n),)),
    ],
)
def test_common_uses_of_sizes_compile_once(function, make):
    assert agree(function, make, [20, 49, 31, 70], dynamic=True) == 1


def test_the_log_names_the_line_that_needs_a_constant(caplog):
    with caplog.at_level(logging.INFO, "ngjit"):
        ngjit(lambda x: x * np.hanning(len(x)), dynamic=True)(data(9))
    assert f"A size is needed as a constant at {__file__}" in caplog.text


def test_a_handler_keeps_the_function_compiling():
    def guarded(x):
        try:
            return x[45]
        except IndexError:
            return -1.0

    agree(guarded, one, LENGTHS[:7])


def test_the_option():
    sizes = [10, 20, 30, 40]
    counts = [agree(np.negative, one, sizes, dynamic=each) for each in (True, None, False)]
    assert counts == [1, 3, 4]
    with pytest.raises(TypeError, match="dynamic must be True, False or None"):
        ngjit(np.negative, dynamic=1)


def test_a_result_owns_exactly_its_items():
    compiled = ngjit(lambda x: x + 1, dynamic=True)
    for shape in ((30,), (7,), (30, 40), (9, 11)):
        result = compiled(data(*shape))
        assert result.flags.owndata and result.flags.c_contiguous


def test_a_call_keeps_its_bits_after_the_function_is_generalised(threads):
    total = ngjit(lambda x: x.sum())
    arrays = [np.random.default_rng(n).normal(size=n) for n in (300_001, 200_003, 250_007, 99_991)]
    first = [total(x) for x in arrays]
    for count in (1, 3):
        threads(count)
        assert [total(x) for x in arrays[::-1]] == first[::-1]


def test_a_long_float32_sum_stays_accurate_in_code_planned_for_a_short_one():
    compiled = ngjit(lambda x: (x.sum(), x @ x), dynamic=True)
    compiled(np.ones(4096, "f4"))
    x = np.full(4_000_000, 0.1, "f4")
    wide = x.astype("f8")
    np.testing.assert_allclose(compiled(x), [wide.sum(), wide @ wide], rtol=1e-6)
    assert compiled.cache_info().misses == 1


def test_a_float32_sum_stays_accurate_in_code_planned_for_one_vector():
    compiled = ngjit(lambda x: x.sum(), dynamic=True)
    compiled(np.ones(4, "f4"))
    x = np.full(1024, 0.1, "f4")
    np.testing.assert_allclose(compiled(x), x.sum(dtype="f8"), rtol=4e-7)
    assert compiled.cache_info().misses == 1


def test_threads_may_call_with_different_sizes():
    compiled, results = ngjit(lambda x: (x * 2)[1:].cumsum(), dynamic=True), {}

    def work(n):
        results[n] = [compiled(data(n)) for _ in range(50)][-1]

    workers = [threading.Thread(target=work, args=(n,)) for n in (100, 2000, 3000, 50)]
    for each in workers:
        each.start()
    for each in workers:
        each.join()
    assert_same(results, {n: (data(n) * 2)[1:].cumsum() for n in results})
    assert len(results) == 4


def test_explain_and_the_log_say_what_varies(caplog):
    compiled = ngjit(lambda points: points * 2)
    with caplog.at_level(logging.INFO, "ngjit"):
        for n in (10, 20, 30):
            compiled(data(n, 3))
    assert "points.shape[0] may now vary" in caplog.text
    assert "float64[varying, 3]" in str(compiled.explain(data(99, 3)))
    assert "float64[10, 3]" in str(compiled.explain(data(10, 3)))


def test_general_code_is_fused_and_has_threads():
    report = ngjit(softmax_of_rows, dynamic=True).explain(data(5000, 4))
    assert len(report.kernels) == 1 and report.kernels[0].is_parallel


def test_many_short_float32_sums_have_a_program_apart_from_long_ones():
    compiled = ngjit(lambda x: x.sum(axis=0), dynamic=True)
    for rows, columns, misses in [(20, 70_000, 1), (32, 90, 1), (50_000, 9, 2), (12, 9, 2)]:
        x = np.full((rows, columns), 0.1, "f4")
        np.testing.assert_allclose(compiled(x), x.sum(axis=0, dtype="f8"), rtol=5e-7)
        assert compiled.cache_info().misses == misses
