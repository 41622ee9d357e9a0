"""Many kinds of kernel, as functions of two matrices of one shape, and the layouts to try."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ngjit import ops


def elementwise(a, b):
    return a * b + 1, np.where(a > b, np.exp(a), b[0]), a[:, :1] - b, a < b


def mixed_widths(a, b):
    small = (a * 100).astype(np.uint8)
    return small + 1, small * b.astype("f8"), a.astype("f2"), a + 1j * b


def reductions(a, b):
    return a.sum(), (a * b).sum(axis=0), b.max(axis=1), a.argmin(axis=0), b.argmax(axis=1)


def rows_and_columns(a, b):
    e = np.exp(a - a.max(axis=1, keepdims=True))
    return e / e.sum(axis=1, keepdims=True), b - b.mean(axis=0)


def scans(a, b):
    return a.cumsum(axis=0), b.cumsum(axis=1), np.diff(a)


def transposes(a, b):
    return a.T.copy(), np.ascontiguousarray(a.T + b.T[::-1]), a[::-1, ::-1] + b


def stencils(a, b):
    padded = np.pad(a, 1)
    smooth = padded[2:, 1:-1] + padded[:-2, 1:-1] + padded[1:-1, 2:] + padded[1:-1, :-2]
    return smooth, sliding_window_view(np.pad(b, 1), (3, 2))[::2, ::2].max(axis=(2, 3))


def joins(a, b):
    return np.concatenate([a, b * 2], axis=1), np.stack([a, b], axis=-1), np.roll(a, 3, axis=1)


def indexing(a, b):
    rows = (b[:, 0] * (len(a) - 1)).astype(np.int64)
    counts = np.zeros_like(a)
    np.add.at(counts, rows, b)
    return a[rows], a[-1, (b * (a.shape[1] - 1)).astype(np.int32)], counts, a[a > b]


def products(a, b):
    return a @ b.T, np.maximum(a.T @ b + a[0], 0)


def thin_products(a, b):
    return a @ b[0], b[:, 0] @ a, a[0] @ b[-1], a[:3] @ b.T, a[:, None, :] @ b[:, :, None]


def convolutions(a, b):
    image, weights = np.stack([a, b, a])[None], np.ones((5, 3, 3, 2), a.dtype)
    return ops.conv(image, weights, padding=[(1, 1), (2, 0)]), np.convolve(a[0], b[:, 0])


def writes(a, b):
    a[1:] += a[:-1]
    b[:, ::2] *= a[:, ::2]
    b[a > 1] = 0


def run_time_extents(a, b):
    total = 0.0
    for i in range(min(a.shape)):
        total += a[i, :i] @ b[i, :i] + b[i:, i:].max()
        a[i:, i:] -= 0.001 * b[i:, i:]
    return total


def scalar_loops(a, b):
    out = np.empty_like(a)
    for i in range(a.shape[0]):
        for j in range(a.shape[1]):
            out[i, j] = a[i, j] * 2 if a[i, j] > b[i, j] else b[i, j - 1]
    return out


KERNELS = [
    *(elementwise, mixed_widths, reductions, rows_and_columns, scans, transposes, stencils, joins),
    *(indexing, products, thin_products, convolutions, writes, run_time_extents, scalar_loops),
]
LAYOUTS = {
    "C": lambda make, rows, columns: make((rows, columns)),
    "Fortran": lambda make, rows, columns: make((columns, rows)).T,
    "strided": lambda make, rows, columns: make((rows, 2 * columns))[::-1, ::2],
}


def matrices(shape, dtype, layout):
    rng = np.random.default_rng(0)
    return [LAYOUTS[layout](lambda size: rng.random(size, dtype), *shape) for _ in "ab"]
