"""Seeded arrays for tests of the rules."""

import numpy as np


def whole(shape, dtype="f8", seed=0):
    """Small whole numbers, whose sums and products are exact in any order."""
    dtype, rng = np.dtype(dtype), np.random.default_rng(seed)
    values = rng.integers(0 if dtype.kind in "bu" else -3, 2 if dtype.kind == "b" else 4, shape)
    if dtype.kind == "c":
        values = values + 1j * rng.integers(-3, 4, shape)
    return np.asarray(values).astype(dtype)


def uniform(shape, dtype="f8", seed=0):
    """Positive parts, so that no sum cancels and a relative tolerance means something."""
    real, imaginary = np.random.default_rng(seed).uniform(0.5, 2.0, (2, *np.atleast_1d(shape)))
    return (real + 1j * imaginary if np.dtype(dtype).kind == "c" else real).astype(dtype)


def numbered(*shape, dtype="f8"):
    """No two items are equal, so one that is out of place shows."""
    return np.arange(1, np.prod(shape, dtype=int) + 1).reshape(shape).astype(dtype)


LAYOUTS = {
    "C": lambda a: a,
    "Fortran": np.asfortranarray,
    "backwards with gaps": lambda a: np.repeat(a[::-1], 2, axis=-1)[::-1, ..., ::2],
    "byte-swapped": lambda a: a.astype(a.dtype.newbyteorder()),
}
"""Ways to store the same items."""
