"""Each control keeps the result and has its effect."""

import dataclasses
import re

import numpy as np
import pytest
from oracle import check

from ngjit import ngjit
from ngjit.ir.attributes import TILES
from ngjit.options import Options
from ngjit.runtime.codegen import require_runnable
from ngjit.target import current_target

rng = np.random.default_rng(0)
ROWS, WEIGHTS = rng.random((300, 700), np.float32), rng.random((700, 500), np.float32)
SUMMED = {"rtol": 2e-5}  # float32 sums of 700 terms, in another order than NumPy's


def chain(x):
    return np.sqrt(x * 3 + 1) / (x + 2) - x * x


def layer(x, w):
    return x @ w, x[:, :300].T + x[:, 400:]


def tiled(**options):
    return check(layer, ROWS, WEIGHTS, **SUMMED, **options).lower(ROWS, WEIGHTS)


def tiles_of(lowered):
    return [kernel.tiles for kernel in lowered.explain().kernels]


@pytest.fixture(autouse=True)
def defaults(monkeypatch):
    for name in ("NGJIT_OPT_LEVEL", "NGJIT_CPU", "NGJIT_PRINT_IR"):
        monkeypatch.delenv(name, raising=False)


def test_without_fuse_there_are_more_kernels():
    fused, apart = (check(chain, ROWS, fuse=fuse).explain(ROWS) for fuse in (True, False))
    assert (len(fused.kernels), fused.scratch_bytes) == (1, 0)
    assert len(apart.kernels) == 7 and apart.scratch_bytes >= ROWS.nbytes


def test_without_inplace_there_is_more_scratch():
    def smooth(x):
        for _ in (1, 2, 3, 4):
            x = np.cumsum(x, axis=0) / 512
        return x

    reused, fresh = (check(smooth, ROWS, **SUMMED, inplace=flag) for flag in (True, False))
    assert fresh.explain(ROWS).scratch_bytes >= 2 * reused.explain(ROWS).scratch_bytes > 0


def test_without_tile_there_are_no_tile_loops():
    x = ROWS[:96, :96].copy()  # too small to be cut into shares for threads
    with_tiles, without = (
        check(lambda x: x.T + x, x, tile=flag, tile_cache_size=8 << 10).lower(x)
        for flag in (True, False)
    )
    assert all(tiles_of(with_tiles)) and not any(tiles_of(without))
    tile_loop = rf"affine.for .* to min |{TILES.name}"
    assert re.search(tile_loop, with_tiles.ir("affine"))
    assert not re.search(tile_loop, without.ir("affine"))
    assert not any(tiles_of(tiled(tile=False)))


def test_tiles_follow_the_cache():
    assert tiles_of(tiled(tile_cache_size=16 << 10)) != tiles_of(tiled(tile_cache_size=1 << 20))
    as_large_as_l1 = tiles_of(tiled(tile_cache_size=current_target().l1_bytes))
    assert tiles_of(tiled(tile_cache_level=1)) == as_large_as_l1 != tiles_of(tiled())


def test_parallel_changes_the_threads_and_no_bit():
    def total(x):
        return np.sqrt(x).sum()

    x = rng.random(1 << 20)
    threaded, single = (check(total, x, rtol=1e-13, parallel=flag) for flag in (True, False))
    assert any(kernel.is_parallel for kernel in threaded.explain(x).kernels)
    assert not any(kernel.is_parallel for kernel in single.explain(x).kernels)
    assert "ngjit_parallel" not in single.lower(x).llvm_ir()
    assert threaded(x) == single(x)


def test_only_fastmath_contracts(monkeypatch):
    def affine(x):
        return x * x + 1

    exact, fast = check(affine, ROWS), check(affine, ROWS, ulps=1, fastmath=True)
    monkeypatch.setenv("NGJIT_CPU", "avx2")
    assert "vfmadd" not in exact.lower(ROWS).assembly()
    assert "vfmadd" in fast.lower(ROWS).assembly()


def test_every_opt_level_gives_the_same_bits():
    codes = [check(chain, ROWS, opt_level=level).lower(ROWS).object_code() for level in range(4)]
    assert codes[0] not in codes[1:]


def test_the_variable_sets_the_default_opt_level(monkeypatch):
    def code(**options):
        return ngjit(chain, **options).lower(ROWS[0]).object_code()

    lowest, highest = code(opt_level=0), code()
    monkeypatch.setenv("NGJIT_OPT_LEVEL", "0")
    assert (code(), code(opt_level=3)) == (lowest, highest)


def test_print_ir_shows_every_pass_with_its_time(monkeypatch, capsys):
    stages = check(chain, ROWS[0]).lower(ROWS[0]).stages  # which also fills the disk cache
    assert capsys.readouterr().err == ""
    monkeypatch.setenv("NGJIT_PRINT_IR", "1")
    check(chain, ROWS[0])
    printed = capsys.readouterr()
    assert re.findall(r"^// stage (\S+): [\d.]+ ms\n(?:#.*\n)*module", printed.err, re.M) == stages
    assert printed.out == ""


@pytest.mark.parametrize(
    ("cpu", "lanes", "instruction"),
    [
        ("sse", 4, r"\smulps\s.*xmm"),
        ("avx2", 8, r"vfmadd\w+ps\s.*ymm"),
        ("avx512", 16, r"vfmadd\w+ps\s.*zmm"),
        ("neon", 4, r"fmla\s+v\d+\.4s"),
    ],
)
def test_code_for_each_cpu(monkeypatch, cpu, lanes, instruction):
    def dense(x, w):
        e = np.exp(x @ w / 64)
        return e / e.sum(axis=1, keepdims=True), e.argmax(axis=1), x.astype(np.float16)

    monkeypatch.setenv("NGJIT_CPU", cpu)
    arguments = ROWS[:50, :90].copy(), WEIGHTS[:90, :70].copy()
    lowered = ngjit(dense).lower(*arguments)
    assert re.search(instruction, lowered.assembly())
    assert lanes in [kernel.vector_width for kernel in lowered.explain().kernels]
    try:
        require_runnable(current_target())
    except RuntimeError:
        with pytest.raises(RuntimeError, match="NGJIT_CPU"):
            ngjit(dense)(*arguments)
    else:
        check(dense, *arguments, **SUMMED)


@pytest.mark.parametrize("name", [field.name for field in dataclasses.fields(Options)])
@pytest.mark.parametrize("value", ["1", 1.0, -1, 1 << 40])
def test_a_bad_value_gets_an_error_that_names_the_option(name, value):
    with pytest.raises((TypeError, ValueError), match=f"^{name} must be "):
        ngjit(**{name: value})
