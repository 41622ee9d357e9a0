"""Race ngjit against NumPy, Numba, JAX and torch.compile, all on the same source.

`error` marks source that an engine rejects, and `wrong` a result that is not NumPy's.
numba-prange is parallel Numba with `prange` written in, for loops that allow it.
"""

import argparse
import dataclasses
import json
import platform
from importlib.metadata import version
from pathlib import Path

import numpy as np
from tqdm import tqdm

from bench import chart, machine
from bench.algorithms import CONTAINERS, LIBRARY
from bench.checking import outputs_under
from bench.engines import ENGINES
from bench.report import Row, suite_report
from bench.scalar_kernels import SCALAR
from bench.tables import duration
from bench.weak_spots import WEAK_SPOTS
from bench.worker import TURNS, cold_caches, measure, workers_for
from bench.workloads import ARRAY, LOOPS
from ngjit import get_num_threads
from ngjit.target import named_target

SUITES = {
    "ARRAY": ARRAY,
    "LOOPS": LOOPS,
    "LIBRARY": LIBRARY,
    "CONTAINERS": CONTAINERS,
    "SCALAR": SCALAR,
    "WEAK_SPOTS": WEAK_SPOTS,
}
WORKLOADS = {name: build for suite in SUITES.values() for name, build in suite.items()}


def competes(engine, name, workload):
    """JAX and torch.compile would need loops rewritten, or would unroll them."""
    if name not in ARRAY | LOOPS and engine.startswith("numba-"):
        return False  # libraries compile such code with Numba's default options
    if engine == "numba-prange":
        return workload.has_independent_loop
    return name in ARRAY or engine not in ("jax", "torch")


def limit_of(workload):
    """The least time that memory or the FMA units allow, and which it is."""
    arrays = [each for each in workload.arguments if isinstance(each, np.ndarray)]
    results = [] if workload.writes else outputs_under(workload.function, workload)
    footprint = sum(each.nbytes for each in (*arrays, *results))
    limits = {"memory": footprint / machine.bandwidth(footprint)}
    if workload.flops:
        limits["FMA"] = workload.flops / machine.fma_peak(arrays[0].dtype.name)
    return max(limits.items(), key=lambda limit: limit[1])


def race(name, workers, scale, turns):
    workload = WORKLOADS[name](scale)
    runners = [worker for worker in workers if competes(worker.engine, name, workload)]
    row = Row(name, measure(workload, runners, turns))
    if name in ARRAY:  # a loop passes over its data many times, or waits on its own results
        row.limit, row.limit_seconds = limit_of(workload)
    return row


def conditions(workers):
    packages = dict.fromkeys(worker.engine.partition("-")[0] for worker in workers)
    started = [worker for worker in workers if worker.start_up_seconds]
    peaks = [
        f"{machine.fma_peak(dtype) / 1e9:.0f} GFLOP/s in {dtype}"
        for dtype in ("float32", "float64")
    ]
    streams = [
        f"{machine.bandwidth(mebibytes << 20) / 1e9:.0f} GB/s over {mebibytes} MiB"
        for mebibytes in (16, 1024)
    ]
    return "\n".join(
        [
            f"- {get_num_threads()} cores of {named_target('host').cpu}; "
            f"Python {platform.python_version()}, "
            + ", ".join(f"{package} {version(package)}" for package in packages),
            f"- Limits: {', '.join(peaks + streams)}",
            "- Import and one trivial compilation, which no first call includes: "
            + ", ".join(f"{each.engine} {duration(each.start_up_seconds)}" for each in started),
        ]
    )


def parse_options(argv):
    parser = argparse.ArgumentParser("python -m bench.race", description=__doc__)
    parser.add_argument(
        "--workloads",
        nargs="+",
        choices=[*SUITES, *WORKLOADS],
        default=[*SUITES],
        metavar="NAME",
        help="any of %(choices)s",
    )
    parser.add_argument("--engines", nargs="+", choices=ENGINES, default=[*ENGINES])
    parser.add_argument("--scale", type=float, default=1, help="multiplies the work")
    parser.add_argument("--turns", type=int, default=TURNS, help="more withstand more noise")
    parser.add_argument(
        "--out", type=Path, default="build/bench", help="folder for race.md, .json and .png"
    )
    options = parser.parse_args(argv)
    if options.turns < 1 or not options.scale > 0:
        parser.error("--turns and --scale must be positive")
    return options


def main(argv=None):
    options = parse_options(argv)
    options.out.mkdir(parents=True, exist_ok=True)
    names = dict.fromkeys(name for each in options.workloads for name in SUITES.get(each, [each]))
    with cold_caches(), workers_for(dict.fromkeys(options.engines)) as workers:
        rows = []
        for name in (progress := tqdm(names, leave=False, disable=None)):
            progress.set_description(name)
            rows.append(race(name, workers, options.scale, options.turns))
        preamble = conditions(workers)
    suites = {title: [row for row in rows if row.name in SUITES[title]] for title in SUITES}
    reports = [suite_report(title, rows) for title, rows in suites.items() if rows]
    text = "\n\n".join([preamble, *reports])
    print(text)
    (options.out / "race.md").write_text(text + "\n", encoding="utf-8")
    (options.out / "race.json").write_text(json.dumps([*map(dataclasses.asdict, rows)], indent=1))
    chart.draw(suites, options.out / "race.png")
    return int(any(row.results["ngjit"].failure for row in rows if "ngjit" in row.results))


if __name__ == "__main__":
    raise SystemExit(main())
