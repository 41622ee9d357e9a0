"""The programs that are timed: plain NumPy, written as a user would write it."""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view


def quadratic(a, b):
    return a * a + b * b - 2.5 * a * b + 1.0


def black_scholes(spot, strike, years, rate, vol):
    def cdf(d):
        k = 1.0 / (1.0 + 0.2316419 * np.abs(d))
        inner = 1.781477937 + k * (-1.821255978 + k * 1.330274429)
        poly = k * (0.31938153 + k * (-0.356563782 + k * inner))
        tail = 0.3989422804014327 * np.exp(-0.5 * d * d) * poly
        return np.where(d > 0, 1.0 - tail, tail)

    spread = vol * np.sqrt(years)
    d1 = (np.log(spot / strike) + (rate + 0.5 * vol * vol) * years) / spread
    discounted = strike * np.exp(-rate * years)
    call = spot * cdf(d1) - discounted * cdf(d1 - spread)
    return call, call - spot + discounted


def haversine(lat1, lon1, lat2, lon2):
    h = (
        np.sin((lat2 - lat1) / 2) ** 2
        + np.cos(lat1) * np.cos(lat2) * np.sin((lon2 - lon1) / 2) ** 2
    )
    return 12742.0 * np.arcsin(np.sqrt(h))


def gelu(x):
    return 0.5 * x * (1 + np.tanh(0.7978845608 * (x + 0.044715 * x**3)))


def softmax(x):
    e = np.exp(x - x.max(axis=-1, keepdims=True))
    return e / e.sum(axis=-1, keepdims=True)


def layer_norm(x, gain, bias):
    centred = x - x.mean(axis=-1, keepdims=True)
    return centred / np.sqrt((centred**2).mean(axis=-1, keepdims=True) + 1e-5) * gain + bias


def standardize_columns(x):
    return (x - x.mean(axis=0)) / x.std(axis=0)


def nearest_centroid(points, centroids):
    return ((points[:, None, :] - centroids[None, :, :]) ** 2).sum(axis=2).argmin(axis=1)


def nbody_acceleration(position, mass):
    delta = position[None, :, :] - position[:, None, :]
    r2 = (delta * delta).sum(axis=2) + 1e-3
    return (delta * (mass / (r2 * np.sqrt(r2)))[:, :, None]).sum(axis=1)


def symmetrize(a):
    return 0.5 * (a + a.T)


def sobel(image):
    columns = image[:-2] + 2 * image[1:-1] + image[2:]
    rows = image[:, :-2] + 2 * image[:, 1:-1] + image[:, 2:]
    gx = columns[:, 2:] - columns[:, :-2]
    gy = rows[2:] - rows[:-2]
    return np.sqrt(gx * gx + gy * gy)


def max_pool(x):
    n, h, w, c = x.shape
    return x.reshape(n, h // 2, 2, w // 2, 2, c).max(axis=(2, 4))


def embedding_bag(table, ids):
    return table[ids].mean(axis=1)


def solve_stack(a, b):
    return np.linalg.solve(a, b)


def row_medians(x):
    return np.median(x, axis=1)


def sort_along(x, axis):
    return np.sort(x, axis)


def adam_step(weights, grad, m, v, rate):
    m *= 0.9
    m += 0.1 * grad
    v *= 0.999
    v += 0.001 * grad * grad
    weights -= rate * m / (np.sqrt(v) + 1e-8)


def matmul(a, b):
    return a @ b


def mlp(x, w1, b1, w2, b2):
    return np.maximum(x @ w1 + b1, 0) @ w2 + b2


def attention(q, k, v):
    scores = q @ np.swapaxes(k, -1, -2) / math.sqrt(q.shape[-1])
    e = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return (e / e.sum(axis=-1, keepdims=True)) @ v


def conv2d(x, w):
    padded = np.pad(x, ((0, 0), (1, 1), (1, 1), (0, 0)))
    windows = sliding_window_view(padded, (3, 3), axis=(1, 2))
    return np.maximum(np.tensordot(windows, w, axes=((4, 5, 3), (0, 1, 2))), 0)


def heat(u, steps):
    for _ in range(steps):
        u[1:-1, 1:-1] += 0.2 * (
            u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2] - 4 * u[1:-1, 1:-1]
        )


def tridiagonal(lower, diagonal, upper, rhs):
    n = rhs.shape[0]
    c = np.empty_like(rhs)
    x = np.empty_like(rhs)
    c[0] = upper[0] / diagonal[0]
    x[0] = rhs[0] / diagonal[0]
    for i in range(1, n):
        pivot = diagonal[i] - lower[i] * c[i - 1]
        c[i] = upper[i] / pivot
        x[i] = (rhs[i] - lower[i] * x[i - 1]) / pivot
    for i in range(n - 2, -1, -1):
        x[i] -= c[i] * x[i + 1]
    return x


def forward_substitution(lower, b):
    x = np.zeros_like(b)
    for i in range(b.shape[0]):
        x[i] = (b[i] - lower[i, :i] @ x[:i]) / lower[i, i]
    return x


def conjugate_gradient(a, b, tolerance):
    x = np.zeros_like(b)
    r = b.copy()
    p = b.copy()
    rr = r @ r
    while rr > tolerance:
        ap = a @ p
        step = rr / (p @ ap)
        x += step * p
        r -= step * ap
        previous, rr = rr, r @ r
        p = r + rr / previous * p
    return x


def moving_average(x, alpha):
    out = np.empty_like(x)
    level = x[0]
    for i in range(len(x)):
        level = alpha * x[i] + (1 - alpha) * level
        out[i] = level
    return out


def mandelbrot(xs, ys, limit):
    counts = np.zeros((len(ys), len(xs)), np.int32)
    for row in range(len(ys)):
        for column in range(len(xs)):
            re = im = 0.0
            n = 0
            while n < limit and re * re + im * im <= 4.0:
                re, im = re * re - im * im + xs[column], 2.0 * re * im + ys[row]
                n += 1
            counts[row, column] = n
    return counts


def edit_distance(a, b):
    cost = np.zeros((len(a) + 1, len(b) + 1), np.int64)
    cost[0] = np.arange(len(b) + 1)
    cost[:, 0] = np.arange(len(a) + 1)
    for i in range(1, len(a) + 1):
        for j in range(1, len(b) + 1):
            if a[i - 1] == b[j - 1]:
                cost[i, j] = cost[i - 1, j - 1]
            else:
                cost[i, j] = 1 + min(cost[i - 1, j], cost[i, j - 1], cost[i - 1, j - 1])
    return cost[-1, -1]
