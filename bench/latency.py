"""What ngjit costs besides its kernels: a small call, compiling, and reading the disk cache."""

import argparse
import importlib
import sys
import tempfile
from pathlib import Path
from statistics import median

from bench import programs
from bench.tables import cell, duration, table, times
from bench.worker import cold_caches, measure, workers_for
from bench.workloads import WORKLOADS, Workload, uniform

SMALL_CALL_TURNS = 10
OPERATION_COUNTS = (100, 1000)
COMPILATIONS = 3  # of each long program, each in a new process; the fastest counts

# Ten operations each. {n} differs from block to block, so that no two kernels are equal.
BLOCKS = {
    "elementwise": "x = np.abs(x * y + {n}) / (y + {n}) - np.minimum(x, y) * 0.5 + y - 0.25",
    "with_reductions": "x = (x - x.max(axis={axis}, keepdims=True)) * y / (y + {n}) + {n}; "
    "x = np.abs(x) * 0.5 + y - 0.25",
}
OPERATIONS_PER_BLOCK = 10


def small_call():
    """The time of a call on arrays of 8 elements."""
    x, y = uniform(8), uniform(8, seed=1)
    cases = {
        "quadratic": Workload(programs.quadratic, (x, y)),
        "moving_average": Workload(programs.moving_average, (x, 0.1)),
        "adam_step": Workload(programs.adam_step, (x, y, x, y, 1e-3), writes=(0, 2, 3)),
    }
    engines, lines = ["ngjit", "ngjit-dynamic", "numba", "numpy"], []
    with cold_caches(), workers_for(engines) as workers:
        for name, workload in cases.items():
            results = measure(workload, workers, SMALL_CALL_TURNS)
            ratio = _ratio(results["ngjit"].seconds, results["numba"].seconds)
            lines.append([name, *map(cell, results.values()), ratio])
    return table(["8 elements", *engines, "ngjit / numba"], lines)


def long_program_source(name, block, operations):
    statements = [
        block.format(n=1 + index / 1000, axis=index % 2)
        for index in range(operations // OPERATIONS_PER_BLOCK)
    ]
    return "\n    ".join([f"def {name}(x, y):", *statements, "return x\n"])


def compile_time():
    """The cold first call of straight-line programs of two lengths."""
    arguments = uniform((64, 64)), uniform((64, 64), seed=1)
    sources = [
        long_program_source(f"{kind}_{count}", block, count)
        for kind, block in BLOCKS.items()
        for count in OPERATION_COUNTS
    ]
    lines = []
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "long_programs.py").write_text("\n".join(["import numpy as np", *sources]))
        sys.path.append(folder)  # workers inherit the path
        module = importlib.import_module("long_programs")
        for engine in ("ngjit", "jax"):
            functions = [getattr(module, f"{k}_{n}") for k in BLOCKS for n in OPERATION_COUNTS]
            workloads = [Workload(function, arguments) for function in functions]
            runs = [_cold_first_calls(engine, workloads) for _ in range(COMPILATIONS)]
            best = iter(map(min, *runs))
            for kind, short, long in zip(BLOCKS, best, best, strict=True):
                lines.append(
                    [f"{kind}, {engine}", duration(short), duration(long), _ratio(long, short)]
                )
    return table(["first call", *(f"{n} operations" for n in OPERATION_COUNTS), "ratio"], lines)


def second_process():
    """The first call in a process that finds the disk cache empty, and in the next."""
    with cold_caches():
        (cold, cold_start), (warm, warm_start) = (
            _first_calls("ngjit", (build() for build in WORKLOADS.values())) for _ in range(2)
        )
    lines = [
        [name, duration(first.first_call), duration(second.first_call), second.facts["disk_hits"]]
        for name, first, second in zip(WORKLOADS, cold, warm, strict=True)
    ]
    medians = [duration(median(each.first_call for each in run)) for run in (cold, warm)]
    lines.append(["median", *medians, ""])
    lines.append(["import and a trivial function", duration(cold_start), duration(warm_start), ""])
    return table(["first call", "first process", "second process", "disk hits"], lines)


def _first_calls(engine, workloads):
    """A measurement of each workload in one new process, and that process's start-up time."""
    with workers_for([engine]) as workers:
        results = [measure(workload, workers, turns=0)[engine] for workload in workloads]
    for result in results:
        if result.failure:
            raise SystemExit(f"{engine} failed: {result.reason}")
    return results, workers[0].start_up_seconds


def _cold_first_calls(engine, workloads):
    with cold_caches():
        return [result.first_call for result in _first_calls(engine, workloads)[0]]


def _ratio(numerator, denominator):
    return times(numerator / denominator) if numerator and denominator else ""


REPORTS = {"call": small_call, "compile": compile_time, "cache": second_process}


def main(argv=None):
    parser = argparse.ArgumentParser("python -m bench.latency", description=__doc__)
    parser.add_argument("report", choices=REPORTS)
    print(REPORTS[parser.parse_args(argv).report]())


if __name__ == "__main__":
    main()
