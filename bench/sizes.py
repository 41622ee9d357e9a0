"""Does time grow with the work, and is ngjit still ahead of NumPy on small inputs?"""

import argparse

from tqdm import tqdm

from bench.report import Row
from bench.tables import cell, table, times
from bench.worker import cold_caches, measure, workers_for
from bench.workloads import ARRAY, WORKLOADS

SMALL, LARGE = 0.01, 10


def line_of(name, workers):
    small, usual, large = rows = [
        Row(name, measure(WORKLOADS[name](scale), workers)) for scale in (SMALL, 1, LARGE)
    ]

    def growth(engine):
        before, after = usual.seconds(engine), large.seconds(engine)
        return times(after / before) if before and after else ""

    ours = [cell(row.results["ngjit"]) for row in rows]
    speed_ups = [times(row.speed_up("numpy")) for row in (small, usual, large)]
    return [name, *ours, growth("ngjit"), growth("numpy"), *speed_ups]


def main(argv=None):
    parser = argparse.ArgumentParser("python -m bench.sizes", description=__doc__)
    parser.add_argument("--workloads", nargs="+", choices=WORKLOADS, default=ARRAY, metavar="NAME")
    names = parser.parse_args(argv).workloads
    with cold_caches(), workers_for(["ngjit", "numpy"]) as workers:
        lines = [line_of(name, workers) for name in tqdm(names, leave=False, disable=None)]
    sizes = [f"x{scale}" for scale in (SMALL, 1, LARGE)]
    growths = [f"x{LARGE} / x1", "NumPy's"]
    print(table(["work", *sizes, *growths, *(f"vs NumPy {each}" for each in sizes)], lines))


if __name__ == "__main__":
    main()
