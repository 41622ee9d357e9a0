"""Find the quickest walking routes over hilly ground, with Dijkstra's algorithm."""

import argparse
import heapq
import math
import time
from pathlib import Path

import numpy as np
from PIL import Image

from ngjit import ngjit

CELL_METRES = 30.0
STEPS = ((-1, -1), (-1, 0), (-1, 1), (0, -1), (0, 1), (1, -1), (1, 0), (1, 1))


def walking_hours(metres, climb):
    """Tobler's hiking function: 6 km/h on a gentle way down, and slower on any other slope."""
    return metres / 6000 * math.exp(3.5 * abs(climb / metres + 0.05))


@ngjit
def quickest_routes(heights, start, goals):
    """The hours from the start to every cell, and the list of cells on the way to each goal."""
    rows, columns = heights.shape
    hours = np.full((rows, columns), np.inf)
    came_from = np.zeros((rows, columns, 2), np.int64)
    hours[start] = 0.0
    frontier = [(0.0, start)]
    while frontier:
        so_far, (i, j) = heapq.heappop(frontier)
        if so_far > hours[i, j]:
            continue
        for down, across in STEPS:
            r, c = i + down, j + across
            if 0 <= r < rows and 0 <= c < columns:
                metres = CELL_METRES * math.sqrt(down * down + across * across)
                total = so_far + walking_hours(metres, heights[r, c] - heights[i, j])
                if total < hours[r, c]:
                    hours[r, c] = total
                    came_from[r, c] = i, j
                    heapq.heappush(frontier, (total, (r, c)))
    routes = []
    for r, c in goals:
        route = [(r, c)]
        while (r, c) != start:
            r, c = came_from[r, c]
            route.append((r, c))
        routes.append(route[::-1])
    return hours, routes


def hills(size):
    """Noise whose long waves are the strongest, as in real ground, in metres."""
    frequency = np.hypot(*np.meshgrid(np.fft.rfftfreq(size), np.fft.fftfreq(size)))
    noise = np.fft.rfft2(np.random.default_rng(0).normal(size=(size, size)))
    heights = np.fft.irfft2(noise / (frequency + 2 / size) ** 2.5, (size, size))
    return (heights - heights.min()) / np.ptp(heights) * 2 * size


def timed(function, *arguments):
    start = time.perf_counter()
    return function(*arguments), time.perf_counter() - start


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=700, help="cells along each side of the map")
    parser.add_argument("--goals", type=int, default=40)
    parser.add_argument("--picture", type=Path, default="build/shortest_paths.png")
    options = parser.parse_args(argv)
    if options.size < 2 or options.goals < 1:
        parser.error("--size must be at least 2, and --goals at least 1")

    heights = hills(options.size)
    goals = np.random.default_rng(1).integers(0, options.size, (options.goals, 2))
    problem = heights, (options.size // 2, options.size // 2), goals
    print(f"{heights.size:,} cells, {options.goals} goals")
    print(f"First call  {timed(quickest_routes, *problem)[1]:.2f} s")
    (hours, routes), seconds = timed(quickest_routes, *problem)
    print(f"ngjit       {seconds:.2f} s")
    (expected, _), python_seconds = timed(quickest_routes.py_func, *problem)
    np.testing.assert_allclose(hours, expected, rtol=1e-9)
    print(f"Python      {python_seconds:.2f} s")
    print(f"Speed-up    {python_seconds / seconds:.1f}x, with Python's times")

    picture = np.dstack([60 + 190 * heights / heights.max()] * 3).astype(np.uint8)
    for route in routes:
        picture[tuple(np.array(route).T)] = 220, 30, 30
    options.picture.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(picture).save(options.picture)
    print(f"Picture     {options.picture}")


if __name__ == "__main__":
    main()
