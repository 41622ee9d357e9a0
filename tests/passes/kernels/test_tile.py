"""Tiles, bands, blocks of a reduction and packed operands."""

import numpy as np
import pytest
from oracle import check
from passes.structure import compiled, kernels, names, scratch, temporaries
from samples import uniform, whole

from bench import programs


def test_rows_are_finished_tile_by_tile_across_reductions():
    x = uniform((503, 101))
    (band,) = compiled(programs.softmax, x).kernels
    assert len(band.shapes) == 3 and band.is_parallel
    assert max(temporaries("tile", programs.softmax, x)) < 503
    assert "arith.minsi" in names("tile", programs.softmax, x)  # 503 is prime
    check(programs.softmax, x, rtol=1e-14)


def test_a_temporary_shrinks_to_one_tile():
    points, centroids = whole((3001, 16)), whole((32, 16), seed=1)
    assert max(temporaries("in_place", programs.nearest_centroid, points, centroids)) == 3001 * 32
    assert max(temporaries("tile", programs.nearest_centroid, points, centroids)) < 300 * 32
    check(programs.nearest_centroid, points, centroids)


def test_kernels_that_read_other_rows_do_not_share_tiles():
    def shifted(x):
        totals = x.sum(axis=1, keepdims=True)
        return x - totals[::-1]

    x = whole((700, 300))
    assert len(compiled(shifted, x).kernels) == 2
    check(shifted, x)


def test_small_work_gets_no_tiles_and_no_threads():
    result = compiled(programs.softmax, uniform((5, 20)))
    assert not result.needs.is_parallel and result.needs.is_brief
    assert "scf.for" not in result.stages["tile"]


@pytest.mark.parametrize("shape", [(400_003,), (40_001, 7)])
def test_a_long_reduction_is_cut_into_blocks(shape):
    def extremes(x):
        return x.sum(axis=0), x.argmax(axis=0)

    x = whole(shape)
    assert [each.role for each in kernels("tile", extremes, x)] == ["", "combine"]
    check(extremes, x)


def test_a_run_time_range_is_tiled():
    def head(x, n):
        x[:n] = x[:n] * 2 + 1

    x = whole(300_000)
    assert compiled(head, x, 5).needs.is_parallel
    for n in (0, 1, 299_993):
        check(head, x, n)


PRODUCTS = {
    "primes": (lambda a, b: a @ b, (131, 67), (67, 149)),
    "transposed right": (lambda a, b: a @ b.T, (130, 70), (141, 70)),
    "transposed left": (lambda a, b: a.T @ b, (300, 301), (300, 260)),
    "deep": (lambda a, b: a @ b, (9, 20_011), (20_011, 21)),
    "skinny": (lambda a, b: a @ b, (2003, 130), (130, 3)),
    "batched": (lambda a, b: a @ b, (5, 53, 31), (5, 31, 70)),
    "matrix and vector": (lambda a, b: a @ b, (403, 501), (501,)),
    "vector and matrix": (lambda a, b: a @ b, (501,), (501, 403)),
}


@pytest.mark.parametrize("cache", [None, 4096])
@pytest.mark.parametrize(("program", "left", "right"), PRODUCTS.values(), ids=PRODUCTS)
def test_products(program, left, right, cache):
    check(program, whole(left, "f4"), whole(right, "f4", seed=1), tile_cache_size=cache)


def test_a_large_operand_is_packed_a_panel_at_a_time_and_a_small_one_once():
    def depth_of_pack(rows, side):
        found = kernels("pack", programs.matmul, whole((rows, side)), whole((side, side)))
        (pack,) = [each for each in found if each.role == "pack"]
        return pack.depth

    assert depth_of_pack(400, 400) > 0
    assert depth_of_pack(4000, 64) == 0


def test_a_pack_stays_in_a_loop_that_changes_its_source():
    def iterate(x, w, steps):
        for _ in range(steps):
            x[:] = x @ w.T % 5
            w += 1

    check(iterate, whole((64, 48)), whole((48, 48), seed=1), 3)


def test_a_broadcast_operand_that_lies_the_wrong_way_is_transposed():
    a = whole((400, 400))
    assert len(kernels("orient_operands", lambda a, b: a.T @ b, a, a + 1)) == 2
    assert len(kernels("orient_operands", lambda a: a @ a, a)) == 1


def test_a_transpose_is_tiled_at_two_levels():
    a = whole((601, 601))
    (kernel,) = compiled(programs.symmetrize, a).kernels
    assert len(kernel.tiles) == 4 and max(kernel.tiles[2:]) < min(kernel.tiles[:2])
    check(programs.symmetrize, a)
    check(lambda a: np.ascontiguousarray(a.T), whole((203, 517), "i2"))


def test_long_attention_never_holds_all_its_scores():
    q = np.zeros((2, 4096, 64), "f4")
    assert scratch(programs.attention, q, q.copy(), q.copy()) < 4096 * 4096
