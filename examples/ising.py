"""Sample the Ising model below, at and above its critical temperature, by Metropolis's method."""

import argparse
import math
import time
from pathlib import Path

import numpy as np
from PIL import Image
from tqdm import tqdm

from ngjit import ngjit

CRITICAL_TEMPERATURE = 2 / math.log(1 + math.sqrt(2))
TEMPERATURES = (1.6, CRITICAL_TEMPERATURE, 3.5)
COLOURS = np.array([(25, 40, 90), (255, 255, 255), (245, 190, 80)], np.uint8)  # down, gap, up
PIXELS_PER_SPIN, GAP = 4, 2


@ngjit
def sweep(spins, temperature, rng):
    """Offer as many flips as there are spins, and give the magnetisation."""
    n = len(spins)
    for _ in range(n * n):
        i, j = rng.integers(n), rng.integers(n)
        around = spins[i - 1, j] + spins[(i + 1) % n, j] + spins[i, j - 1] + spins[i, (j + 1) % n]
        cost = 2 * spins[i, j] * around
        if cost <= 0 or rng.exponential(temperature) > cost:
            spins[i, j] = -spins[i, j]
    return spins.sum() / spins.size


def sample(sweep, label, size, sweeps, seed):
    """Each temperature's last lattice and chain, the generator's last state, and the seconds."""
    rng = np.random.default_rng(seed)
    lattices = [rng.choice([-1, 1], (size, size)) for _ in TEMPERATURES]
    chains = np.empty((len(TEMPERATURES), sweeps))
    start = time.perf_counter()
    for step in tqdm(range(sweeps), desc=label, unit="sweep", leave=False, disable=None):
        for spins, temperature, chain in zip(lattices, TEMPERATURES, chains, strict=True):
            chain[step] = sweep(spins, temperature, rng)
    return (lattices, chains, rng.bit_generator.state), time.perf_counter() - start


def save_picture(lattices, path):
    panels = np.hstack([np.pad(spins, GAP) for spins in lattices])
    pixels = COLOURS[panels + 1].repeat(PIXELS_PER_SPIN, 0).repeat(PIXELS_PER_SPIN, 1)
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path)


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=64, help="spins along each side")
    parser.add_argument("--sweeps", type=int, default=40)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--picture", type=Path, default="build/ising.png")
    options = parser.parse_args(argv)
    if min(options.size, options.sweeps) < 1 or options.seed < 0:
        parser.error("--size and --sweeps must be positive, and --seed must not be negative")
    size, sweeps, seed = options.size, options.sweeps, options.seed

    temperatures = ", ".join(f"{each:.3f}" for each in TEMPERATURES)
    print(f"{size} x {size} spins, {sweeps} sweeps at each of the temperatures {temperatures}")
    print(f"First call  {sample(sweep, 'compiling', size, 1, seed)[1]:.2f} s")
    expected, numpy_seconds = sample(sweep.py_func, "NumPy", size, sweeps, seed)
    print(f"NumPy       {numpy_seconds:.2f} s")
    actual, seconds = sample(sweep, "ngjit", size, sweeps, seed)
    np.testing.assert_equal(actual, expected)
    print(f"ngjit       {seconds:.2f} s")
    print(f"Speed-up    {numpy_seconds / seconds:.0f}x, with NumPy's very chain and final state")
    save_picture(actual[0], options.picture)
    print(f"Picture     {options.picture}")


if __name__ == "__main__":
    main()
