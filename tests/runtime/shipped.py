"""Compiled functions that another process can import."""

import numpy as np

from ngjit import ngjit


@ngjit(fastmath=True)
def smoothed(block):
    out = np.empty_like(block)
    level = block[0] * 0
    for row in range(len(block)):
        level = 0.5 * level + block[row]
        out[row] = level
    return out


class Scaler:
    def __init__(self, factor):
        self.factor = factor

    @ngjit
    def apply(self, x):
        return x * self.factor


def cache_counts():
    return smoothed.cache_info()._asdict()
