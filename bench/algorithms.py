"""Loops that call a library or use a container at every turn. They are raced against Numba."""

import math
import random

import numpy as np

from bench.workloads import case, integers, uniform


def ising_sweeps(spin, beta, sweeps):
    n = len(spin)
    for _ in range(sweeps * n * n):
        r, c = np.random.randint(0, n), np.random.randint(0, n)
        around = spin[(r + 1) % n, c] + spin[r - 1, c] + spin[r, (c + 1) % n] + spin[r, c - 1]
        gain = 2 * spin[r, c] * around
        if gain < 0 or np.random.rand() < np.exp(-beta * gain):
            spin[r, c] = -spin[r, c]
    return spin


def generator_walk(rng, steps):
    x = 0.0
    for _ in range(steps):
        x += -0.01 * x + rng.normal(0.0, 0.1)
    return x


def stdlib_pi(n):
    hits = 0
    for _ in range(n):
        hits += random.random() ** 2 + random.random() ** 2 < 1
    return hits


def rolling_median(x, width):
    out = np.empty(len(x) - width + 1)
    for i in range(len(out)):
        out[i] = np.median(x[i : i + width])
    return out


def sort_short_columns(t):
    out = np.empty_like(t)
    for j in range(t.shape[1]):
        out[:, j] = np.sort(t[:, j])
    return out


def distinct_per_row(a):
    out = np.empty(len(a), np.int64)
    for i in range(len(a)):
        out[i] = len(np.unique(a[i]))
    return out


def gamma_terms(k, lam):
    total = 0.0
    for i in range(len(k)):
        total += k[i] * math.log(lam) - lam - math.lgamma(k[i] + 1)
    return total


def kalman(z, f, h, q, r):
    x, p = np.zeros(4), np.eye(4)
    track = np.empty((len(z), 4))
    for t in range(len(z)):
        x = f @ x
        p = f @ p @ f.T + q
        gain = p @ h.T @ np.linalg.inv(h @ p @ h.T + r)
        x = x + gain @ (z[t] - h @ x)
        p = p - gain @ h @ p
        track[t] = x
    return track


def solve_each(a, b):
    out = np.empty_like(b)
    for i in range(len(a)):
        out[i] = np.linalg.solve(a[i], b[i])
    return out


def peaks(x):
    found = []
    for i in range(1, len(x) - 1):
        if x[i - 1] < x[i] > x[i + 1]:
            found.append(i)
    return np.array(found)


def most_common(keys):
    counts = {}
    for k in keys:
        if k in counts:
            counts[k] += 1
        else:
            counts[k] = 1
    return max(counts.values())


def flood_fill(free):
    seen, todo = np.zeros_like(free), [(0, 0)]
    while todo:
        i, j = todo.pop()
        if 0 <= i < free.shape[0] and 0 <= j < free.shape[1] and not seen[i, j]:
            seen[i, j] = True
            if free[i, j] or i + j < 9:
                todo.append((i + 1, j))
                todo.append((i - 1, j))
                todo.append((i, j + 1))
                todo.append((i, j - 1))
    return seen


_SPINS = 2 * integers((64, 64), 2).astype("i1") - 1
_MODEL = np.eye(4) + 0.1 * np.eye(4, k=2), np.eye(2, 4), 0.01 * np.eye(4), np.eye(2)
LIBRARY = {
    **case(ising_sweeps, 5, lambda n: (_SPINS, 0.4, n), has_global_draws=True),
    **case(generator_walk, 30_000, lambda n: (np.random.default_rng(0), n)),
    **case(stdlib_pi, 50_000, lambda n: (n,), has_global_draws=True),
    **case(rolling_median, 4980, lambda n: (uniform(n + 20), 21)),
    **case(sort_short_columns, 20_000, lambda n: (uniform((5, n)),)),
    **case(distinct_per_row, 5000, lambda n: (integers((n, 20), 10),)),
    **case(gamma_terms, 50_000, lambda n: (integers(n, 30), 4.0)),
    **case(kalman, 3000, lambda n: (uniform((n, 2)), *_MODEL)),
    **case(solve_each, 5000, lambda n: (uniform((n, 3, 3)) + np.eye(3), uniform((n, 3), seed=1))),
}
CONTAINERS = {
    **case(peaks, 1_000_000, lambda n: (uniform(n + 20),)),
    **case(most_common, 300_000, lambda n: (integers(n, 20_000),)),
    **case(flood_fill, 400, lambda n: (uniform((n, 400)) < 0.8,)),
}
