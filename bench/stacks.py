"""Many small problems in one call, and sorts of several lengths, beside NumPy's own routines."""

import numpy as np

from bench import programs
from bench.tables import cell, table, times
from bench.worker import cold_caches, measure, workers_for
from bench.workloads import Workload, uniform

TURNS = 5
ENGINES = ["ngjit", "numpy"]


def workloads():
    systems = uniform((50_000, 3, 3)) + 2 * np.eye(3), uniform((50_000, 3, 1))
    yield "50,000 solves of 3 x 3", Workload(programs.solve_stack, systems)
    yield "medians of 100,000 rows of 9", Workload(programs.row_medians, (uniform((100_000, 9)),))
    for length in (8, 50, 1000, 1_000_000):
        rows = uniform((1_000_000 // length, length))
        yield f"sorting rows of {length:,}", Workload(programs.sort_along, (rows, 1))
    yield "sorting columns of 500", Workload(programs.sort_along, (uniform((500, 2000)), 0))


def main():
    lines = []
    with cold_caches(), workers_for(ENGINES) as workers:
        for name, workload in workloads():
            results = measure(workload, workers, TURNS)
            gain = results["numpy"].seconds / results["ngjit"].seconds
            lines.append([name, *map(cell, results.values()), times(gain)])
    print(table(["", *ENGINES, "numpy / ngjit"], lines))


if __name__ == "__main__":
    main()
