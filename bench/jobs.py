"""Whole jobs, each in a new process with an empty cache, from before the import to the result."""

import argparse
import importlib
import itertools
import math
import multiprocessing
import time
from statistics import geometric_mean

import numpy as np

from bench.checking import difference
from bench.job_programs import JOBS
from bench.tables import duration, table, times
from bench.worker import cold_caches

DECORATORS = {"numpy": None, "ngjit": "ngjit.ngjit", "numba": "numba.njit"}
MAX_SECONDS = 60


def run_cold(job, engine):
    started = time.perf_counter()
    module, _, name = (DECORATORS[engine] or "").partition(".")
    decorator = getattr(importlib.import_module(module), name) if module else lambda f: f
    try:
        results = job(decorator)
    except Exception:
        return "refused", None
    return time.perf_counter() - started, np.array(results, float)


def measure(job, engine):
    """The seconds, or a word for why there are none, and the results."""
    with cold_caches(), multiprocessing.get_context("spawn").Pool(1) as pool:
        try:
            return pool.apply_async(run_cold, (job, engine)).get(MAX_SECONDS)
        except multiprocessing.TimeoutError:
            return f"over {MAX_SECONDS} s", None


def race(job, engines, rounds):
    runs = {engine: measure(job, engine) for engine in engines}
    for _, engine in itertools.product(range(rounds - 1), engines):
        if runs[engine][1] is not None and (again := measure(job, engine))[1] is not None:
            runs[engine] = min(runs[engine], again, key=lambda run: run[0])
    expected = [runs["numpy"][1]]
    return {
        engine: "wrong" if results is not None and difference([results], expected) else seconds
        for engine, (seconds, results) in runs.items()
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--groups", nargs="+", choices=JOBS, default=list(JOBS))
    parser.add_argument("--peers", nargs="*", choices=["numba"], default=["numba"])
    parser.add_argument("--rounds", type=int, default=2, help="the fastest counts")
    options = parser.parse_args()
    engines = ["numpy", "ngjit", *options.peers]
    for group in options.groups:
        lines, gains = [], []
        for job in JOBS[group]:
            row = race(job, engines, options.rounds)
            is_timed = not isinstance(row["ngjit"], str) and not isinstance(row["numpy"], str)
            gains.append(row["numpy"] / row["ngjit"] if is_timed else math.nan)
            cells = (each if isinstance(each, str) else duration(each) for each in row.values())
            lines.append([job.__name__, *cells, times(gains[-1] if is_timed else None)])
        if not any(map(math.isnan, gains)):
            lines.append(["geometric mean", *[""] * len(engines), times(geometric_mean(gains))])
        print(table([group, *engines, "numpy / ngjit"], lines), end="\n\n")


if __name__ == "__main__":
    main()
