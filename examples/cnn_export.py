"""Classify drawings of shapes with a small convolutional network, then run it without Python.

The network is exported as an object file and as C source. A C program is built with each.
"""

import argparse
import os
import subprocess
import timeit
from pathlib import Path

import numpy as np

from ngjit import ngjit, ops

SHAPES = ("ring", "square", "cross", "triangle")
SIDE, BATCH, FILTERS, TAPS, POOL = 28, 16, 16, 5, 8

# Reads batches of images from standard input, and prints the class of each.
DRIVER = f"""\
#include <stdio.h>
#include "classify.h"

int main(void) {{
  static float images[{BATCH}][1][{SIDE}][{SIDE}];
  int64_t classes[{BATCH}];
  while (fread(images, sizeof images, 1, stdin) == 1) {{
    if (classify(&images[0][0][0][0], classes) != 0) return 1;
    for (int i = 0; i < {BATCH}; i++) printf("%d\\n", (int)classes[i]);
  }}
  return 0;
}}
"""


def drawings(count, rng):
    """Noisy outlines of varying size and place, as (count, 1, SIDE, SIDE), and their classes."""
    classes = rng.integers(len(SHAPES), size=count)
    y, x = np.mgrid[:SIDE, :SIDE][:, None] - rng.uniform(11, 16, (2, count, 1, 1))
    size, box = rng.uniform(6, 10, (count, 1, 1)), np.maximum(abs(x), abs(y))
    distances = [
        np.hypot(x, y) - size,
        box - size,
        np.maximum(np.minimum(abs(x), abs(y)), box - size),
        np.maximum(y, 0.87 * abs(x) - y / 2) - size / 2,
    ]
    ink = np.exp(-(np.choose(classes[:, None, None], distances) ** 2))
    return (ink + rng.normal(0, 0.1, ink.shape))[:, None].astype(np.float32), classes


def features(images, filters):
    maps = ops.relu(ops.conv(images, filters))
    window = (1, 1, POOL, POOL)
    return ops.reduce_window(np.maximum, maps, -np.inf, window, window).reshape(len(images), -1)


def train(images, classes, rng):
    """Keep random filters, and fit the last layer by least squares."""
    filters = rng.normal(0, 1 / TAPS, (FILTERS, 1, TAPS, TAPS)).astype(np.float32)
    found = ngjit(features)(images, filters).astype(np.float64)
    targets = np.eye(len(SHAPES))[classes]
    fit = np.linalg.lstsq(np.column_stack([found, np.ones(len(found))]), targets)[0]
    weights, bias = fit[:-1].astype(np.float32), fit[-1].astype(np.float32)

    @ngjit
    def classify(images):
        return (np.dot(features(images, filters), weights) + bias).argmax(axis=1)

    return classify


def run_in_c(export, images):
    """Build the driver with an export, and give the classes that it prints."""
    driver = export.with_name("driver.c")
    program = export.with_name(f"classify_from_{export.suffix[1:]}").resolve()
    driver.write_text(DRIVER)
    flags = ["-std=c99", "-pedantic", "-Wall", "-Werror", "-O2"]
    compiler = os.environ.get("CC", "cc")
    subprocess.run([compiler, *flags, driver, export, "-lm", "-o", program], check=True)
    printed = subprocess.run([program], input=images.tobytes(), capture_output=True, check=True)
    return np.array(printed.stdout.split(), dtype=np.int64)


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, default="build/cnn", help="for the exports")
    folder = parser.parse_args(argv).folder
    rng = np.random.default_rng(0)
    classify = train(*drawings(1000, rng), rng)
    images, truth = drawings(BATCH, rng)

    expected = classify.py_func(images)
    np.testing.assert_array_equal(classify(images), expected)
    print(f"{(expected == truth).sum()} of {BATCH} new drawings are classified correctly")
    seconds = min(timeit.repeat(lambda: classify(images), number=1, repeat=5))
    print(f"The compiled network takes {seconds / BATCH * 1e6:.1f} µs for each")

    folder.mkdir(parents=True, exist_ok=True)
    lowered = classify.lower(images)
    lowered.export_object(folder / "classify.o")
    lowered.export_c(folder / "classify.c")
    for export in (folder / "classify.o", folder / "classify.c"):
        np.testing.assert_array_equal(run_in_c(export, images), expected)
        print(f"{export} ({export.stat().st_size >> 10} KiB) gives the same classes from C")


if __name__ == "__main__":
    main()
