"""The benchmarks' checks. No test here depends on a time."""

import os

import numpy as np
import pytest

from bench.algorithms import LIBRARY
from bench.checking import difference, outputs_under
from bench.report import Row, suite_report
from bench.worker import Measurement, cold_caches, measure, workers_for
from bench.workloads import WORKLOADS, Workload
from ngjit import ngjit

TINY = 0.002


@pytest.mark.parametrize("name", WORKLOADS)
def test_each_workload_compiles_to_numpys_result(name):
    workload = WORKLOADS[name](TINY)
    expected = outputs_under(workload.function, workload)
    assert expected
    assert difference(outputs_under(ngjit(workload.function), workload), expected) is None


@pytest.mark.parametrize("name", ["ising_sweeps", "generator_walk", "stdlib_pi"])
def test_each_run_of_a_workload_draws_the_same_numbers(name):
    workload = LIBRARY[name](TINY)
    expected = outputs_under(workload.function, workload)
    assert difference(outputs_under(ngjit(workload.function), workload), expected) is None


def test_the_check_refuses_what_is_nearly_right():
    x = np.array([1.0, 2.0])
    for wrong in ([x + 1e-7], [x * [1, np.nan]], [x.astype("f4")], [x[:1]], [x, x], []):
        assert difference(wrong, [x])
    assert difference([np.array(10**6 + 1)], [np.array(10**6)])


def test_a_worker_reports_wrong_results_errors_and_crashes_and_carries_on():
    """The reference runs in this process, so a process id tells it from the worker."""

    def only_here(otherwise):
        return Workload(
            eval, (f"1 if __import__('os').getpid() == {os.getpid()} else {otherwise}",)
        )

    with cold_caches(), workers_for(["numpy"]) as workers:
        wrong, error, crash, right = (
            measure(only_here(source), workers, turns=1)["numpy"]
            for source in ("2", "1 / 0", "__import__('os')._exit(1)", "1")
        )
    assert [each.failure for each in (wrong, error, crash)] == ["wrong", "error", "error"]
    assert wrong.seconds is error.seconds is crash.seconds is None
    assert (right.failure, len(right.turns)) == (None, 1)


def test_the_report_compares_with_the_fastest_peer_that_is_right():
    def row(name, **seconds):
        facts = {"kernels": 1, "host_calls": 0, "scratch_bytes": 2048}
        results = {
            engine: Measurement(1, [2 * value, value], facts=facts)
            for engine, value in seconds.items()
        }
        return Row(name, results | {"numba": Measurement(1, failure="wrong", reason="off by 1")})

    rows = [row("a", ngjit=1, numpy=9, jax=8), row("b", ngjit=2, numpy=1, jax=3)]
    text = suite_report("ARRAY", rows)
    assert "8.00x jax" in text
    assert "over the best peer: 2.00x on 2 of 2; the median is 4.25x" in text
    assert "the lowest is b, 0.50x" in text
    assert "numba on a: off by 1" in text
