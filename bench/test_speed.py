"""The pytest-benchmark suite: ngjit beside NumPy, and what each optimisation gains."""

import pytest

from bench.checking import difference, outputs_under
from bench.tables import size
from bench.workloads import WORKLOADS, Workload, normal
from ngjit import ngjit


def matmul_chain(x, w):
    return x @ w @ w @ w @ w @ w @ w @ w @ w


def rescale(u):
    """Reductions across rows and columns in turn, so each step needs all of the last one."""
    u = u - u.mean(axis=0)
    u = u * u.std(axis=1, keepdims=True)
    u = u - u.max(axis=0)
    u = u / u.min(axis=1, keepdims=True)
    return u - u.mean(axis=0)


CASES = WORKLOADS | {
    "matmul_chain": lambda: Workload(
        matmul_chain, (normal((512, 512)), normal((512, 512), deviation=0.05, seed=1))
    ),
    "rescale": lambda: Workload(rescale, (normal((2000, 2000), "f8"),)),
}
# Option -> the cases that show it.
GAINS = {
    "fuse": ["quadratic", "gelu", "softmax", "nearest_centroid", "sobel"],
    "tile": ["matmul_f32", "matmul_f64_odd", "symmetrize"],
    "inplace": ["matmul_chain", "rescale"],
}


def check_and_time(benchmark, function, workload):
    expected = outputs_under(workload.function, workload)
    assert difference(outputs_under(function, workload), expected) is None
    benchmark(function, *workload.fresh_arguments())


@pytest.mark.parametrize("engine", ["numpy", "ngjit"])
@pytest.mark.parametrize("name", WORKLOADS)
def test_workload(benchmark, name, engine):
    benchmark.group = name
    workload = WORKLOADS[name]()
    function = ngjit(workload.function) if engine == "ngjit" else workload.function
    check_and_time(benchmark, function, workload)


@pytest.mark.parametrize("is_on", [True, False], ids=["on", "off"])
@pytest.mark.parametrize(("option", "name"), [(key, name) for key in GAINS for name in GAINS[key]])
def test_gain(benchmark, option, name, is_on):
    benchmark.group = f"{option}: {name}"
    workload = CASES[name]()
    compiled = ngjit(workload.function, **{option: is_on})
    report = compiled.explain(*workload.arguments)
    # pytest-benchmark prints the name, and saves extra_info only as JSON.
    benchmark.name += f" {len(report.kernels)} kernels, {size(report.scratch_bytes)} scratch"
    benchmark.extra_info.update(kernels=len(report.kernels), scratch_bytes=report.scratch_bytes)
    check_and_time(benchmark, compiled, workload)
