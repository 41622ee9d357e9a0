"""What general code costs beside exact code, and how often 1,000 shapes compile."""

import argparse
import resource
from statistics import geometric_mean

import numpy as np
from tqdm import tqdm

from bench import programs
from bench.report import Row
from bench.tables import cell, table, times
from bench.worker import cold_caches, measure, workers_for
from bench.workloads import WORKLOADS

ENGINES = ["ngjit", "ngjit-dynamic"]
SHAPES, LONGEST = 1000, 1500


def many_shapes():
    from ngjit import ngjit

    random, compiled, peaks = np.random.default_rng(0), ngjit(programs.sobel, cache=False), []
    pixels = random.random(LONGEST * LONGEST, np.float32)
    for height, width in random.integers(3, LONGEST, (SHAPES, 2)):
        image = pixels[: height * width].reshape(height, width)
        np.testing.assert_array_equal(compiled(image), programs.sobel(image))
        peaks.append(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
    return (
        f"{SHAPES} shapes compiled {compiled.cache_info().misses} times. Over the second half, "
        f"peak memory grew by {peaks[-1] / peaks[SHAPES // 2] - 1:.1%}."
    )


def main(argv=None):
    parser = argparse.ArgumentParser("python -m bench.dynamic", description=__doc__)
    parser.add_argument("--workloads", nargs="+", choices=WORKLOADS, default=WORKLOADS)
    names = parser.parse_args(argv).workloads
    shapes = many_shapes()  # first, since the workloads would set the peak
    with cold_caches(), workers_for(ENGINES) as workers:
        pending = tqdm(names, leave=False, disable=None)
        rows = [Row(name, measure(WORKLOADS[name](), workers)) for name in pending]
    kept = [row.seconds("ngjit") / row.seconds("ngjit-dynamic") for row in rows]
    lines = [
        [row.name, *map(cell, row.results.values()), times(share)]
        for row, share in zip(rows, kept, strict=True)
    ]
    lines.append(["geometric mean", "", "", times(geometric_mean(kept))])
    print(table(["workload", "exact", "dynamic=True", "speed kept"], lines), shapes, sep="\n\n")


if __name__ == "__main__":
    main()
