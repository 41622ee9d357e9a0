"""Reduce a picture to a few colours with k-means."""

import argparse
import time
from pathlib import Path

import numpy as np
from PIL import Image
from tqdm import trange

from ngjit import ngjit


@ngjit
def lloyd_step(points, centres):
    """Each point's nearest centre, and the centres moved to the means of their points."""
    labels = ((points[:, None, :] - centres[None, :, :]) ** 2).sum(axis=2).argmin(axis=1)
    counts = np.bincount(labels, minlength=len(centres))[:, None]
    sums = np.stack([np.bincount(labels, column, len(centres)) for column in points.T], axis=1)
    return labels, np.where(counts > 0, sums / np.maximum(counts, 1), centres)


def cluster(step, points, centres, iterations, label):
    """The labels, the centres and the seconds that it took."""
    start = time.perf_counter()
    for _ in trange(iterations, desc=label, leave=False, disable=None):
        labels, centres = step(points, centres)
    return labels, centres, time.perf_counter() - start


def painted_picture(height=320, width=480):
    y, x = np.mgrid[:height, :width] / 80
    swirl = np.sin(x + 1.5 * np.sin(y)) + np.cos(1.3 * y + np.sin(0.8 * x))
    return 127.5 * (1 + np.dstack([np.sin(swirl), np.sin(swirl + 0.3 * x), np.cos(swirl + y / 4)]))


def load_picture(path):
    with Image.open(path) as image:
        return np.asarray(image.convert("RGB"), dtype=np.float64)


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photo", nargs="?", type=Path, help="without one, a picture is painted")
    parser.add_argument("--colours", type=int, default=12)
    parser.add_argument("--iterations", type=int, default=30)
    parser.add_argument("--picture", type=Path, default="build/kmeans.png", help="before and after")
    options = parser.parse_args(argv)
    if min(options.colours, options.iterations) < 1:
        parser.error("--colours and --iterations must be positive")
    try:
        before = load_picture(options.photo) if options.photo else painted_picture()
    except OSError as error:
        parser.error(str(error))

    points = before.reshape(-1, 3)
    initial = np.random.default_rng(0).choice(points, options.colours)
    print(f"{len(points)} pixels, {options.colours} colours, {options.iterations} iterations")
    print(f"First call  {cluster(lloyd_step, points, initial, 1, 'compiling')[-1]:.2f} s")
    problem = points, initial, options.iterations
    _, expected, numpy_seconds = cluster(lloyd_step.py_func, *problem, "NumPy")
    print(f"NumPy       {numpy_seconds:.2f} s")
    labels, centres, seconds = cluster(lloyd_step, *problem, "ngjit")
    np.testing.assert_allclose(centres, expected, rtol=1e-9)
    print(f"ngjit       {seconds:.2f} s")
    print(f"Speed-up    {numpy_seconds / seconds:.1f}x, with NumPy's colours")

    after = centres[labels].reshape(before.shape)
    options.picture.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.hstack([before, after]).round().astype(np.uint8)).save(options.picture)
    print(f"Picture     {options.picture}")


if __name__ == "__main__":
    main()
