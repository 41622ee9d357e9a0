"""Kinds of program in which NumPy or Numba has an edge that a compiler can easily lose."""

import numpy as np

from bench.workloads import MILLION, case, integers, normal, uniform


def sparse_row_sums(w, col, ptr, x):
    t = 0.0
    for i in range(len(x)):
        lo, hi = ptr[i], ptr[i + 1]
        t += (w[lo:hi] * (x[i] - x[col[lo:hi]]) ** 2).sum()
    return t


def segment_mark(w, col, ptr, x):
    y = np.zeros(len(x))
    for i in range(len(x)):
        y[col[ptr[i] : ptr[i + 1]]] = x[i]
    return y


def column_wave(u, c):
    for t in range(u.shape[1] - 1):
        for i in range(u.shape[0] - 1):
            u[i, t + 1] = (
                u[i, t]
                - c / 2 * (u[i + 1, t] - u[i - 1, t])
                + c * c / 2 * (u[i + 1, t] - 2 * u[i, t] + u[i - 1, t])
            )
    return u


def first_true(mask):
    return np.argmax(mask)


def any_early(mask):
    return mask.any()


def gram(x):
    return x.T @ x


def few_positions(mask):
    return np.flatnonzero(mask)


def repeat_by_counts(x, counts):
    return np.repeat(x, counts)


def mostly_zeros(x):
    out = np.zeros((3000, 3000))
    out[0, :3] = x
    return out


def binned(x):
    return np.histogram(x * x, 100, (0.0, 9.0))[0]


def ring_means(values, radius, rings):
    out = np.zeros(rings)
    for k in range(rings):
        out[k] = values[(k <= radius) & (radius < k + 1)].mean()
    return out


def mend_few(x, bad):
    x = x.copy()
    for power in range(1, 9):
        x[bad] = np.sin(x[bad]) ** 2 + np.arctan(x[bad] / power)
    return x


def back_substitute_columns(u, b):
    b = b.copy()
    for i in range(len(u) - 1, -1, -1):
        for j in range(b.shape[1]):
            b[i, j] = (b[i, j] - u[i, i + 1 :] @ b[i + 1 :, j]) / u[i, i]
    return b


def jacobi_sweeps(a, b, steps):
    for _ in range(steps):
        b[1:-1, 1:-1] = 0.25 * (a[2:, 1:-1] + a[:-2, 1:-1] + a[1:-1, 2:] + a[1:-1, :-2])
        a[1:-1, 1:-1] = 0.25 * (b[2:, 1:-1] + b[:-2, 1:-1] + b[1:-1, 2:] + b[1:-1, :-2])


def _sparse_rows(n):
    starts = np.r_[0, np.cumsum(integers(n, 20))]
    return uniform(starts[-1]), integers(starts[-1], n), starts, uniform(n)


def _flags(n, share):
    return uniform(n, seed=1) < share


WEAK_SPOTS = {
    **case(sparse_row_sums, 200_000, _sparse_rows),
    **case(segment_mark, 200_000, _sparse_rows),
    **case(column_wave, 1000, lambda n: (uniform((1000, n)), 0.4), writes=(0,)),
    **case(first_true, 4 * MILLION, lambda n: (uniform(n) > 0.999,)),
    **case(any_early, 4 * MILLION, lambda n: (uniform(n) > 0.999,)),
    **case(gram, 4000, lambda n: (normal((n, 400), "f8"),)),
    **case(few_positions, 4 * MILLION, lambda n: (_flags(n, 0.01),)),
    **case(repeat_by_counts, 250_000, lambda n: (uniform(n), integers(n, 6))),
    **case(mostly_zeros, 1, lambda n: (uniform(3),)),
    **case(binned, MILLION, lambda n: (normal(n, "f8"),)),
    **case(ring_means, 400_000, lambda n: (uniform(n), uniform(n, high=50, seed=1), 50)),
    **case(mend_few, 500_000, lambda n: (uniform(n), _flags(n, 0.001))),
    **case(
        back_substitute_columns,
        250,
        lambda n: (uniform((250, 250)) + 250 * np.eye(250), uniform((250, n), seed=1)),
    ),
    **case(
        jacobi_sweeps, 4000, lambda n: (uniform((n, 4000)), uniform((n, 4000)), 10), writes=(0, 1)
    ),
}
