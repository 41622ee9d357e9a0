"""The seeded buffers that a program's setup makes, and the arguments that lie in them."""

import numpy as np
from edge_values import edge_values

FLAVOURS = ("whole", "smooth", "wide", "edges")


def numbers(count, dtype, flavour, seed, misaligned=False):
    """A flat buffer. Sums and products of "whole" numbers are exact in any order."""
    dtype, rng = np.dtype(dtype), np.random.default_rng(seed)
    native = dtype.newbyteorder("=") if not dtype.isnative else dtype
    memory = np.zeros(count * dtype.itemsize + 1, np.uint8)
    buffer = (memory[1:] if misaligned else memory[:-1]).view(dtype)
    with np.errstate(all="ignore"):
        buffer[:] = _values(count, native, flavour, rng)
        if dtype.kind == "c":
            buffer.imag = _values(count, native, flavour, rng).real
    if flavour == "edges":
        chosen = rng.random(count) < rng.choice([0.05, 0.3, 1.0])
        buffer[chosen] = rng.choice(edge_values(native), chosen.sum())
    return buffer


def _values(count, dtype, flavour, rng):
    if dtype.kind == "b":
        return rng.random(count) < rng.choice([0.1, 0.5, 0.5, 0.9])
    if flavour == "whole":
        return rng.integers(0 if dtype.kind == "u" else -4, 5, count)
    if dtype.kind in "iu":
        limits = np.iinfo(dtype)
        if flavour == "wide":
            return rng.integers(limits.min, limits.max, count, dtype, endpoint=True)
        return rng.integers(max(limits.min, -100), 100, count)
    if flavour == "wide":
        return rng.normal(size=count) * 10 ** rng.uniform(-dtype.itemsize, dtype.itemsize, count)
    return rng.normal(size=count) * 2


def positions(shape, low, high, dtype, seed):
    return np.random.default_rng(seed).integers(low, high, shape).astype(dtype)


def increasing(count, dtype, seed):
    steps = np.random.default_rng(seed).integers(1, 4, count)
    return (np.cumsum(steps) - count).astype(dtype)


def view(buffer, offset, shape, strides, writeable=True):
    """The offset and the strides count items. NumPy checks that they stay inside the buffer."""
    size = buffer.itemsize
    memory = buffer.view(np.uint8)
    array = np.ndarray(shape, buffer.dtype, memory, offset * size, [s * size for s in strides])
    array.flags.writeable = writeable
    return array
