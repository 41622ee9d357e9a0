"""Grow a Gray-Scott pattern: two chemicals that react and diffuse on a torus."""

import argparse
import time
from pathlib import Path

import numpy as np
from PIL import Image
from tqdm import tqdm

from ngjit import ngjit

STEPS_PER_UPDATE = 100  # of the progress bar
PALETTE = [(13, 8, 60), (40, 110, 160), (250, 230, 140), (255, 255, 255)]


def laplacian(a):
    return np.roll(a, 1, 0) + np.roll(a, -1, 0) + np.roll(a, 1, 1) + np.roll(a, -1, 1) - 4 * a


@ngjit
def advance(u, v, feed, kill, steps):
    for _ in range(steps):
        reaction = u * v * v
        u += 0.16 * laplacian(u) - reaction + feed * (1 - u)
        v += 0.08 * laplacian(v) + reaction - (feed + kill) * v


def seeded_grid(size):
    u, v = np.ones((size, size)), np.zeros((size, size))
    for row, column in np.random.default_rng(0).integers(0, size, (size // 4, 2)):
        u[row : row + 8, column : column + 8] = 0.5
        v[row : row + 8, column : column + 8] = 0.25
    return u, v


def simulate(advance, label, options):
    """The two concentrations at the end, and the seconds that it took."""
    u, v = seeded_grid(options.size)
    start = time.perf_counter()
    with tqdm(total=options.steps, desc=label, unit="step", leave=False, disable=None) as progress:
        for done in range(0, options.steps, STEPS_PER_UPDATE):
            steps = min(STEPS_PER_UPDATE, options.steps - done)
            advance(u, v, options.feed, options.kill, steps)
            progress.update(steps)
    return (u, v), time.perf_counter() - start


def save_picture(v, path):
    levels = np.linspace(0, 0.4, len(PALETTE))
    channels = [np.interp(v, levels, channel) for channel in zip(*PALETTE, strict=True)]
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.dstack(channels).astype(np.uint8)).save(path)


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=256, help="cells along each side")
    parser.add_argument("--steps", type=int, default=4000)
    parser.add_argument("--feed", type=float, default=0.037)
    parser.add_argument("--kill", type=float, default=0.06)
    parser.add_argument("--picture", type=Path, default="build/reaction_diffusion.png")
    options = parser.parse_args(argv)
    if min(options.size, options.steps) < 1:
        parser.error("--size and --steps must be positive")

    print(f"Gray-Scott on {options.size} x {options.size} cells, {options.steps} steps")
    start = time.perf_counter()
    advance(*seeded_grid(options.size), options.feed, options.kill, 1)
    print(f"First call  {time.perf_counter() - start:.2f} s")
    expected, numpy_seconds = simulate(advance.py_func, "NumPy", options)
    print(f"NumPy       {numpy_seconds:.2f} s")
    actual, seconds = simulate(advance, "ngjit", options)
    np.testing.assert_array_equal(actual, expected)
    print(f"ngjit       {seconds:.2f} s")
    print(f"Speed-up    {numpy_seconds / seconds:.1f}x, with NumPy's result to the last bit")
    save_picture(actual[1], options.picture)
    print(f"Picture     {options.picture}")


if __name__ == "__main__":
    main()
