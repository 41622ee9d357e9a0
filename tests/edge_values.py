"""Numbers at which arithmetic goes wrong, and every pairing of them."""

import itertools

import ml_dtypes
import numpy as np

BFLOAT16 = np.dtype(ml_dtypes.bfloat16)
INTEGERS = [np.dtype(f"{kind}{size}") for kind in "iu" for size in (1, 2, 4, 8)]
FLOATS = [np.dtype("f2"), BFLOAT16, np.dtype("f4"), np.dtype("f8")]
COMPLEXES = [np.dtype("c8"), np.dtype("c16")]


def edge_values(dtype):
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        return np.array([False, True])
    if dtype.kind in "iu":
        info = np.iinfo(dtype)
        small = [0, 1, 2, 3, 7, 12, info.bits - 1, info.bits, 100]
        negative = [-1, -2, -7, -12, info.min + 1] if info.min else [info.max // 2 + 1]
        return np.array([*small, *negative, info.min, info.max - 1, info.max], dtype)
    if dtype.kind == "c":
        parts = [0.0, -0.0, 1.0, -1.0, 0.3, -2.5, 7.0, np.inf, -np.inf, np.nan]
        return np.array([complex(*pair) for pair in itertools.product(parts, parts)], dtype)
    info = ml_dtypes.finfo(dtype)
    extremes = [info.smallest_subnormal, info.smallest_normal, info.max, np.inf]
    magnitudes = np.array([0, 0.1, 0.5, 1, 1.5, 2, 2.5, 7, 100.3, *map(float, extremes)], dtype)
    return np.concatenate([magnitudes, -magnitudes, np.array([np.nan], dtype)])


def edge_arrays(*dtypes):
    """One array per dtype, together holding every combination, with a vector body and a tail."""
    grids = np.meshgrid(*map(edge_values, dtypes), indexing="ij")
    return [np.resize(grid, max(grid.size | 1, 67)) for grid in grids]
