import numpy as np
import pytest
from mathlib.harness import FUSED, HOST, UNFUSED, math_kernel
from mathlib.references import (
    CASES,
    FUNCTIONS,
    MAX_ULP,
    by_mpmath,
    by_wider_type,
    errors_of,
    has_wider_type,
    operation_of,
    samples,
)

from ngjit.mathlib import EXPANSIONS
from ngjit.target import named_target

DENSE_POINTS = 40_000
MPMATH_POINTS = 400
each_dtype = pytest.mark.parametrize("dtype", [np.float32, np.float64])


def assert_accurate(name, kernel, arguments, exact):
    errors = errors_of(name, arguments, kernel(*arguments), exact)
    worst = errors.argmax()
    assert errors[worst] <= MAX_ULP, f"at {[x[worst] for x in arguments]}"


def bits(array):
    return np.where(np.isnan(array), np.nan, array).view(f"u{array.itemsize}")


def test_every_expansion_has_a_reference():
    assert set(EXPANSIONS) == set(map(operation_of, FUNCTIONS))


@pytest.mark.parametrize(("name", "dtype"), CASES)
def test_is_accurate_and_the_same_in_any_lane(name, dtype):
    few, many = samples(name, dtype, MPMATH_POINTS), samples(name, dtype, DENSE_POINTS)
    checks = [(few, by_mpmath(name, few))]
    if has_wider_type(name, dtype):
        checks.append((many, by_wider_type(name, many)))
    kernels = {t: math_kernel(name, len(few), dtype, 8, t) for t in (FUSED, UNFUSED)}
    for kernel in kernels.values():
        for check in checks:
            assert_accurate(name, kernel, *check)

    # Shuffled, so that lanes on a slow path sit beside lanes that are not.
    order = np.random.default_rng(0).permutation(len(many[0]))
    mixed = [x[order] for x in many]
    scalar = math_kernel(name, len(few), dtype, 0, optimise=True)
    np.testing.assert_array_equal(bits(kernels[HOST](*mixed)), bits(scalar(*mixed)))


@pytest.mark.parametrize("lanes", [1, 2, 64])
@pytest.mark.parametrize("name", ["sin", "log"])
def test_slow_paths_work_at_any_width(name, lanes):
    arguments = samples(name, np.float32, 1000)
    kernel = math_kernel(name, 1, np.float32, lanes, optimise=True)
    assert_accurate(name, kernel, arguments, by_wider_type(name, arguments))


def test_a_scalar_loop_keeps_libm_behind_its_branch():
    kernel = math_kernel("sin", 1, np.float64, 0, named_target("avx2"), optimise=True)
    assert "llvm.sin.f64" in str(kernel.module)
    assert "llvm.sin.v" not in str(kernel.module)


@each_dtype
@pytest.mark.parametrize("target", [FUSED, UNFUSED], ids=["fma", "no_fma"])
def test_results_that_programs_take_to_be_exact(target, dtype):
    def run(name, *arguments):
        kernel = math_kernel(name, len(arguments), dtype, 4, target)
        return kernel(*(np.array(x, dtype) for x in arguments)).tolist()

    info = np.finfo(dtype)
    twos = list(range(info.minexp - info.nmant, info.maxexp))
    assert run("exp2", twos) == [2.0**n for n in twos]
    assert run("log2", [2.0**n for n in twos]) == twos
    tens = list(range(-30, 31))
    assert run("log10", [float(f"1e{n}") for n in tens]) == tens
    assert run("cbrt", [n**3 for n in range(-200, 200)]) == list(range(-200, 200))
    pairs = [(x, y) for x in range(-99, 99) for y in range(24) if abs(x**y) < 2**info.nmant]
    assert run("powf", *zip(*pairs, strict=True)) == [x**y for x, y in pairs]
    assert run("exp", [0]) + run("cosh", [0]) + run("erfc", [0]) + run("log", [np.e]) == [1] * 4
    assert run("cos", [0, np.pi, 2 * np.pi]) + run("sin", [np.pi / 2]) == [1, -1, 1, 1]
    assert run("tanh", [50, -np.inf]) + run("erf", [7, -np.inf]) == [1, -1, 1, -1]
    assert run("asin", [1]) + run("acos", [-1]) == [dtype(np.pi / 2), dtype(np.pi)]


@each_dtype
@pytest.mark.parametrize(("name", "peak"), [("sin", np.pi / 2), ("tanh", 10), ("erf", 4)])
def test_bounded_functions_never_pass_one(name, peak, dtype):
    spread = np.geomspace(1e-10, 1, 20_000)
    x = (peak * (1 + np.concatenate([spread, -spread]))).astype(dtype)
    assert math_kernel(name, 1, dtype, 8)(x).max() == 1


@each_dtype
def test_vanishing_exponentials_do_no_subnormal_arithmetic(dtype):
    """A product that underflows sets the flag that NumPy reports after a ufunc."""
    kernel = math_kernel("exp", 1, dtype, 8)
    as_ufunc = np.frompyfunc(lambda x: kernel(np.array([x], dtype))[0], 1, 1)
    gives_subnormal = np.log(float(np.finfo(dtype).smallest_normal)) - 5.5
    with np.errstate(all="ignore", under="raise"):
        assert [as_ufunc(x) for x in (-800.0, -1e9, -np.inf)] == [0, 0, 0]
        with pytest.raises(FloatingPointError):
            as_ufunc(gives_subnormal)


@pytest.mark.parametrize("cpu", ["sse", "avx2", "avx512", "neon"])
def test_every_target_stays_in_registers(cpu):
    target = named_target(cpu)
    for name in ("exp", "log", "powf"):
        arity = FUNCTIONS[name].ufunc.nin
        assembly = math_kernel(name, arity, np.float64, target.lanes(8), target).assembly()
        mnemonics = {line.split()[0] for line in assembly.splitlines() if line.strip()}
        assert not mnemonics & {"callq", "bl", "mulsd", "vmulsd"}


@each_dtype
@pytest.mark.parametrize("lanes", [0, 8])
def test_a_remainder_is_exact(dtype, lanes):
    x, y = samples("remf", dtype, 200_000)
    with np.errstate(all="ignore"):
        expected = np.fmod(x, y)
    np.testing.assert_array_equal(bits(math_kernel("remf", 2, dtype, lanes)(x, y)), bits(expected))
