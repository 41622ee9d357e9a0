"""The vector axis, the register block, and the code for each kind of stride and tail."""

import dataclasses

import numpy as np
import pytest
from oracle import check
from passes.structure import TARGET, compiled, names, schedules
from samples import numbered, whole

from ngjit import ngjit
from ngjit.passes.vector.schedule import streaming
from ngjit.target import Target, named_target


def vector_extent(program, *arguments):
    ((sizes, schedule),) = schedules(program, *arguments, parallel=False, tile=False)
    return sizes[schedule.block.vector_axis]


def test_vectors_run_along_memory_in_either_order():
    for x in (whole((30, 70)), whole((70, 30)).T):
        assert vector_extent(lambda x: x.max(axis=0), x) == (70 if x.flags.c_contiguous else 30)


def test_vectors_run_across_a_short_inner_axis():
    def unit(x):
        return x / np.sqrt((x * x).sum(axis=1, keepdims=True) + 1)

    x = whole((203, 3), "f4")
    assert vector_extent(unit, x) == 203
    assert "vector.shuffle" in names("affine", unit, x)
    check(unit, x)


@pytest.mark.parametrize(
    ("cpu", "rows", "width"), [("sse", 6, 8), ("avx2", 6, 16), ("avx512", 6, 64)]
)
def test_a_product_fills_the_registers(cpu, rows, width):
    target = dataclasses.replace(named_target(cpu), l1_bytes=32 << 10, l2_bytes=1 << 20)
    a = whole((512, 512), "f4")
    ((_, schedule),) = schedules(lambda a: a @ a, a, target=target)
    assert (schedule.block.rows, schedule.block.width) == (rows, width)


def test_a_sum_has_several_accumulators():
    ((_, schedule),) = schedules(lambda x: x.sum(), whole(1000))
    assert schedule.block.width == 4 * TARGET.lanes(8)


def test_only_a_reduction_is_contracted_to_fma():
    a = whole(100)
    assert "math.fma" in names("affine", lambda a: a @ a, a)
    assert "math.fma" not in names("affine", lambda a: a * a + a, a)


def test_math_is_expanded_inline():
    a = whole(100)
    assert "math.exp" in names("affine", np.exp, a)
    assert "math.exp" not in names("math", np.exp, a)


def test_equal_kernels_and_tasks_are_emitted_once():
    def layers(x, w):
        return np.tanh(np.tanh(np.tanh(x @ w) @ w) @ w)

    def layer(x, w):
        return np.tanh(x @ w)

    x = whole((300, 300))
    counts = [names("tasks", f, x, x.copy()).count("func.func") for f in (layers, layer)]
    assert counts[0] == counts[1]


def test_only_large_arrays_are_prefetched():
    assert "memref.prefetch" in names("affine", lambda x: x + 1, whole(1 << 20))
    assert "memref.prefetch" not in names("affine", lambda x: x + 1, whole(1 << 12))


def test_only_a_long_loop_polls():
    def repeat(x, steps):
        for _ in range(steps):
            x[0] = x[0] * 0.5 + 1

    def briefly(x):
        repeat(x, 100)

    assert "ng.poll" in compiled(repeat, whole(4), 5).stages["polls"]
    assert "ng.poll" not in compiled(briefly, whole(4)).stages["polls"]


def every_stride(source, target):
    for row, step in enumerate((1, -1, 2, -2, 3, 4, 7)):
        count = len(source[::step])
        target[2 * row, :count] = source[::step]
        target[2 * row + 1, ::step] = source[:count]
    return source[::-3].max(), source.argmin()


@pytest.mark.parametrize("cpu", ["host", "sse"])
@pytest.mark.parametrize(("length", "dtype"), [(17, "f8"), (131, "f4"), (201, "u1")])
def test_strides_and_tails_touch_nothing_else(length, dtype, cpu, monkeypatch):
    is_x86 = named_target("host").triple.startswith("x86")
    monkeypatch.setenv("NGJIT_CPU", cpu if is_x86 else "host")
    check(every_stride, numbered(length, dtype=dtype), np.zeros((14, length), dtype))


def test_a_narrowing_store_of_one_lane_stores_one_item():
    def narrow(a, out):
        out[:81] = a.astype("u1")

    check(narrow, np.full(81, 3), np.full(100, 165, "u1"))


def test_a_column_of_bytes_gets_few_lanes():
    def column(x, out):
        out[:, 0] = (x[:, 0] + x[:, 1]) * (x[:, 2] ^ x[:, 5]) - (x[:, 3] & x[:, 4])

    x = np.ones((256, 256), "u1")
    ((_, schedule),) = schedules(column, x, x.copy())
    assert schedule.block.width <= 8


def test_only_large_results_that_are_not_read_go_past_the_caches():
    def is_streamed(function, items):
        target = dataclasses.replace(named_target("avx2"), l3_bytes=32 << 20)
        return "llvm.fence" in names("affine", function, whole(items), target=target)

    assert is_streamed(lambda x: x + 1, 1 << 21)
    assert not is_streamed(lambda x: x + 1, 1 << 18)
    assert not is_streamed(lambda x: x.__iadd__(1), 1 << 21)


@pytest.mark.parametrize("dynamic", [False, True])
def test_streamed_results_at_any_alignment(dynamic, monkeypatch):
    monkeypatch.setattr(streaming, "_least_bytes", lambda target: 1 << 16)

    @ngjit(dynamic=dynamic, cache=False)
    def shifted(x, out):
        out[:] = x[::-1]
        return np.roll(x, 3), np.pad(x, 1), (x + 1).astype("f2"), x * 2, x > 4

    for rows, columns in [(99, 4101), (3, 5), (1 << 15, 5)][: 3 if dynamic else 1]:
        x = np.arange(rows * columns, dtype="i2").reshape(rows, columns) % 11
        ours, theirs = (np.zeros(x.size + 1, "i2")[1:].reshape(x.shape) for _ in range(2))
        expected = (*shifted.__wrapped__(x, theirs), theirs)
        for found, each in zip((*shifted(x, ours), ours), expected, strict=True):
            assert np.array_equal(found, each)


def test_an_update_of_a_large_array_skips_what_the_mask_leaves_out():
    def mend(x, mask):
        x[mask] = 0.5

    x = whole((1 << 20) + 3)
    assert "vector.reduction" in names("affine", mend, x, x > 0)
    assert "vector.reduction" not in names("affine", lambda x: mend(x, x > 0), x)
    mask = np.arange(len(x))[::-1] % 1001 == 0
    expected = np.where(mask, 0.5, x)
    ngjit(mend)(x, mask)
    assert np.array_equal(x, expected)


@pytest.mark.parametrize("dtype", ["u1", "i2", "f4", "f8"])
def test_a_store_with_a_short_stride_leaves_its_gaps_alone(dtype):
    def spread(x, a, b, c):
        a[1::2], b[2::3], c[3::4] = x, x + 1, x[::-1]

    x = np.arange(200).astype(dtype)
    check(spread, x, *(np.full(200 * step, 7, dtype) for step in (2, 3, 4)))


@pytest.mark.parametrize("is_slow", [False, True])
def test_a_cpu_with_slow_gathers_loads_items_singly(is_slow, monkeypatch):
    def pick(x, ids):
        return x[ids] + x[::7][: len(ids)]

    monkeypatch.setattr(Target, "has_slow_gathers", is_slow)
    x, ids = whole(1000), np.arange(131) * 37 % 1000 - 500
    assert ("vector.from_elements" in names("affine", pick, x, ids)) == is_slow
    check(pick, x, ids, cache=False)
