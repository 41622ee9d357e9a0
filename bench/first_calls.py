"""First calls beside those of an earlier commit, and the import beside Numba's."""

import argparse
import compileall
import contextlib
import importlib
import multiprocessing
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import geometric_mean

from bench.job_programs import SIZES
from bench.tables import duration, table, times
from bench.worker import cold_caches
from bench.workloads import WORKLOADS

ROOT = Path(__file__).parent.parent
RELEASE = "50740f2"
ROUNDS = 3  # the fastest counts


class _CalledOnceError(Exception):
    pass


def _seconds(function, *arguments):
    started = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - started


def first_calls(folder):
    """After a trivial function, which pays for the imports and the runtime, and is listed too."""
    sys.path.insert(0, folder)
    from ngjit import ngjit

    found = {"start-up": _seconds(lambda: ngjit(lambda x: x + 1)(1.0))}
    for name, build in WORKLOADS.items():
        workload = build()
        found[name] = _seconds(ngjit(workload.function), *workload.arguments)
    for job in SIZES:

        def timed(function, name=job.__name__):
            def call(*arguments):
                found[name] = _seconds(ngjit(function), *arguments)
                raise _CalledOnceError

            return call

        with contextlib.suppress(_CalledOnceError):
            job(timed)
    return found


def import_time(module, name):
    return _seconds(lambda: getattr(importlib.import_module(module), name))


def in_new_process(function, *arguments):
    with cold_caches(), multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(function, arguments)


def main():
    parser = argparse.ArgumentParser("python -m bench.first_calls", description=__doc__)
    parser.add_argument("--commit", default=RELEASE)
    commit = parser.parse_args().commit
    with tempfile.TemporaryDirectory() as earlier:
        archive = subprocess.check_output(["git", "archive", commit, "ngjit"], cwd=ROOT)
        subprocess.run(["tar", "-x", "-C", earlier], input=archive, check=True)
        folders = [earlier, str(ROOT)]
        for folder in folders:
            compileall.compile_dir(Path(folder, "ngjit"), quiet=1)
        runs = [[in_new_process(first_calls, each) for each in folders] for _ in range(ROUNDS)]
    best = {name: [min(run[at][name] for run in runs) for at in (0, 1)] for name in runs[0][0]}
    lines = [[name, *map(duration, pair), times(pair[1] / pair[0])] for name, pair in best.items()]
    for label, names in (("workloads", WORKLOADS), ("jobs", [job.__name__ for job in SIZES])):
        mean = geometric_mean(best[name][1] / best[name][0] for name in names)
        lines.append([f"geometric mean of the {label}", "", "", times(mean)])
    print(table(["first call", commit, "now", "ratio"], lines), end="\n\n")
    for decorator in (("ngjit", "ngjit"), ("numba", "njit")):
        seconds = min(in_new_process(import_time, *decorator) for _ in range(ROUNDS))
        print(f"Importing {'.'.join(decorator)} takes {duration(seconds)}.")


if __name__ == "__main__":
    main()
