"""Scientific kernels in the manner of the usual suites: sizes as arguments, and NumPy in loops."""

import numpy as np
import pytest
from oracle import check


def uniform(*shape):
    return np.random.default_rng(shape).uniform(size=shape)


def seidel_2d(a, n, steps):
    for _ in range(steps - 1):
        for i in range(1, n - 1):
            a[i, 1:-1] += a[i - 1, :-2] + a[i, 2:] + a[i + 1, 1:-1]
            for j in range(1, n - 1):
                a[i, j] += a[i, j - 1]
                a[i, j] /= 5.0


def durbin(r):
    y, alpha, beta = np.empty_like(r), -r[0], 1.0
    y[0] = alpha
    for k in range(1, len(r)):
        beta *= 1.0 - alpha * alpha
        alpha = -(r[k] + np.dot(np.flip(r[:k]), y[:k])) / beta
        y[:k] += alpha * np.flip(y[:k])
        y[k] = alpha
    return y


def pairs(first, second):
    if first + second == 3:
        return 1
    return 0


def nussinov(sequence, n):
    table = np.zeros((n, n), np.int32)
    for i in range(n - 1, -1, -1):
        for j in range(i + 1, n):
            table[i, j] = max(table[i, j - 1], table[i + 1, j])
            if i < j - 1:
                table[i, j] = max(
                    table[i, j], table[i + 1, j - 1] + pairs(sequence[i], sequence[j])
                )
            for k in range(i + 1, j):
                table[i, j] = max(table[i, j], table[i, k] + table[k + 1, j])
    return table


def householder(a):
    for k in range(a.shape[1]):
        v = a[k:, k].copy()
        v[0] += np.copysign(np.linalg.norm(v), v[0])
        v /= np.linalg.norm(v)
        a[k:, k:] -= 2 * np.outer(v, v @ a[k:, k:])


def decode(queries, keys, values):
    out = np.empty_like(queries)
    for position, query in enumerate(queries):
        scores = keys[: position + 1] @ query
        weights = np.exp(scores - scores.max())
        out[position] = weights / weights.sum() @ values[: position + 1]
    return out


def lorenz(y):
    return np.array([10 * (y[1] - y[0]), y[0] * (28 - y[2]) - y[1], y[0] * y[1] - 8 / 3 * y[2]])


def midpoint(slope, y, h, steps):
    path = np.empty((steps, len(y)))
    for i in range(steps):
        path[i] = y = y + h * slope(y + h / 2 * slope(y))
    return path


def viterbi(seen, moves, emissions):
    best, back = emissions[:, seen[0]], np.zeros((len(seen), len(moves)), int)
    for t in range(1, len(seen)):
        scores = best[:, None] * moves
        back[t], best = scores.argmax(0), scores.max(0) * emissions[:, seen[t]]
    path = np.full(len(seen), best.argmax())
    for t in reversed(range(len(seen) - 1)):
        path[t] = back[t + 1, path[t + 1]]
    return path


def escape_time(c, limit):
    z = 0.0j
    for i in range(limit):
        z = z * z + c
        if z.real * z.real + z.imag * z.imag >= 4:
            return i
    return 255


def fractal(image, limit):
    for y, x in np.ndindex(image.shape):
        image[y, x] = escape_time(complex(x / 3 - 2, y / 3 - 1), limit)


def quicksort(a):
    stack, top = np.empty((len(a), 2), np.int64), 0
    stack[0] = 0, len(a) - 1
    while top >= 0:
        low, high = stack[top]
        top -= 1
        if low >= high:
            continue
        pivot, i, j = a[(low + high) // 2], low, high
        while i <= j:
            while a[i] < pivot:
                i += 1
            while a[j] > pivot:
                j -= 1
            if i <= j:
                a[i], a[j] = a[j], a[i]
                i, j = i + 1, j - 1
        stack[top + 1], stack[top + 2] = (low, j), (i, high)
        top += 2


def keep_large(a):
    kept, count = np.empty(a.size), 0
    for item in a.flat:
        if item > 0.5:
            kept[count] = item
            count += 1
    return kept[:count]


CASES = [
    (seidel_2d, uniform(9, 9), 9, 3),
    (durbin, uniform(9) / 5),
    (nussinov, (uniform(12) * 4).astype(np.int32), 12),
    (householder, uniform(6, 4)),
    (decode, uniform(6, 4), uniform(8, 4), uniform(9, 4)),
    (midpoint, lorenz, uniform(3), 0.01, 20),
    (viterbi, (uniform(12) * 3).astype(int), uniform(4, 4), uniform(4, 3)),
    (fractal, np.zeros((6, 9), np.uint8), 20),
    (quicksort, uniform(30)),
    (keep_large, uniform(5, 7).T),
]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case[0].__name__)
def test_kernel(case):
    check(*case, rtol=1e-10, atol=1e-14)
