"""Faults that generated programs found, each in its smallest form."""

import itertools
import math
import platform

import ml_dtypes
import numpy as np
import pytest
from oracle import check, check_fresh
from samples import whole

from ngjit import ngjit, ops

only_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="runs x86 code")


@only_x86
def test_integers_become_float16_without_conversion_instructions(monkeypatch):
    monkeypatch.setenv("NGJIT_CPU", "sse")
    check(lambda x, y: (x + y, x[0] + y[0]), whole(37, "i1"), whole(37, "f2"))


def test_arange_of_a_complex_dtype():
    check(lambda: np.arange(2, 5, 0.3, dtype=np.complex64))


def test_a_float16_scalar_reaches_the_threads():
    check(lambda x, scale: x * scale + x, whole((2, 24002), "f2"), 2.0)


@pytest.mark.parametrize("shift", [2, 3])
def test_an_empty_slice_past_the_end_is_not_read(shift):
    def rolled(x, shift):
        totals = x.sum(0, keepdims=True)
        return np.roll(totals, shift)[0, 0], totals[0, shift : shift + 1].sum()

    check(rolled, whole((2, 2), "?"), shift)


def test_iscomplex_of_real_numbers_is_in_c_order():
    check(lambda x: (np.iscomplex(x), np.iscomplex(x * 1j)), whole((3, 4)).T)


def test_a_broadcast_constant_has_no_say_in_memory_order():
    check(lambda x: x + np.broadcast_to(2.0, (3, 4)), whole((4, 3)).T)
    check(lambda: (np.broadcast_to(2.0, (3, 4)), np.broadcast_to([1, 2], (3, 2))[1:]))


def test_an_empty_temporary_has_no_memory_order():
    check(lambda x: (x[:0] > 0).sum(0), whole((2, 3, 4)).T)


@only_x86
def test_a_tail_of_one_selected_item(monkeypatch):
    def add_reversed(table, keys, x, y):
        found = table.searchsorted(keys)
        x += ops.relu(y)[::-1]
        return found

    monkeypatch.setenv("NGJIT_CPU", "sse")
    check(add_reversed, np.arange(9), whole(9), whole(9), whole(9))


def test_a_reused_buffer_that_begins_its_block():
    def add_first_row(x):
        y = x.copy()
        for j in itertools.count():
            if j >= len(x):
                break
            y[j] += x[0]

    def misaligned():
        return [np.zeros(361, np.uint8)[1:].view(np.float32).reshape(2, 45)]

    check_fresh(add_first_row, misaligned, fuse=False)


def test_a_host_result_of_several_unknown_extents_gets_only_its_own_room():
    check(lambda x: np.delete(x, [0, -1], -1) + 1, whole((2, 2, 2, 60)))


def test_bincount_of_nothing_ignores_its_weights():
    check(lambda bins, weights: np.bincount(bins, weights, 3), whole(0, "i8"), whole(0))


def test_the_angle_of_constant_zeros():
    def angles():
        zeros = np.zeros(5)
        pairs = itertools.product((zeros, -zeros), repeat=2)
        return [np.arctan2(*pair) for pair in pairs], np.angle(zeros), math.atan2(zeros[0], 0.0)

    check(angles)


def test_a_flat_scan_of_a_run_time_shape_leaves_its_operand_writable():
    def scans(x, count):
        for i in range(1, count):
            x[i, 0] = x[:i, :i].cumsum()[-1]

    check(scans, whole((5, 5)), 5)


def test_a_kernel_whose_extents_have_no_useful_bound():
    def products(x, count):
        for i in range(1, count, 2):
            k = 3 - i
            left, right = x[3 - k :, k:0:-1, 4 - k :], x[3 - k :, i : i + k, 4 - k :]
            x[:k, 4 - k :, k:0:-1] = left.mT @ right

    check(products, whole((3, 4, 4), "u8"), 3)


def test_a_general_product_of_halves_whose_rows_are_one():
    x, rows = whole(3, "f2"), np.broadcast_to(whole(3, ">f2"), (15, 3))
    compiled = ngjit(lambda x, rows: np.tensordot(x, rows, ((0,), (1,))), dynamic=True)
    compiled(x, rows[:10])
    np.testing.assert_array_equal(compiled(x, rows), rows @ x)


@pytest.mark.parametrize(("index", "error"), [(2**63 - 1, IndexError), (2**63, OverflowError)])
def test_an_unsigned_index_past_the_signed_ones_overflows(index, error):
    def look_up(x, table):
        best = 0
        for item in x:
            if item > best:
                best = item
        return table[best]

    check(look_up, np.array([0, index], np.uint64), np.arange(8.0), raises=error)


@pytest.mark.parametrize("dtype", [ml_dtypes.bfloat16, np.float16])
@pytest.mark.parametrize("cpu", ["host", pytest.param("sse", marks=only_x86)])
def test_a_16_bit_scalar_reaches_a_threaded_kernel(dtype, cpu, monkeypatch):
    monkeypatch.setenv("NGJIT_CPU", cpu)
    x = whole(140_000).astype(dtype)
    check(lambda x, by_int, by_half: (x / by_int, x * by_half, x - x[3]), x, 100, dtype(0.5))


@only_x86
def test_a_16_bit_scalar_is_passed_to_a_kernel_beside_a_loop(monkeypatch):
    def scaled(x, n):
        best = x[0]
        for i in range(n):
            if x[i] > best:
                best = x[i]
        return np.where(x > best, x, best) / 3.0

    monkeypatch.setenv("NGJIT_CPU", "sse")
    check(scaled, whole(140_000).astype(ml_dtypes.bfloat16), 3, dynamic=True)


@pytest.mark.parametrize("exponent", [2, 3])
def test_a_power_of_bools_has_the_dtype_of_its_short_cut(exponent):
    check(lambda x, n: x**n, whole(9) > 0, exponent)
