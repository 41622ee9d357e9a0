"""Every kind of item goes through lanes, kernels and threads with Python's bits."""

import numpy as np
import pytest
from oracle import check
from passes.stages import lanes, uniform


def iterate(x, gain):
    out, peak = np.zeros_like(x), x[0, 0]
    turns = np.zeros(x.shape, np.uint8)
    for i in range(len(x)):
        for j in range(x.shape[1]):
            value = x[i, j]
            while turns[i, j] < 9 and value != x[0, j]:
                value = value * gain[j] + x[i, j - 1]
                turns[i, j] += 1
            out[i, j] = value
    for i in range(len(x)):
        for j in range(x.shape[1]):
            if abs(x[i, j]) > abs(peak):
                peak = x[i, j]
    return out, turns, peak


@pytest.mark.parametrize("dtype", ["?", "i1", "u2", "i4", "u8", "f2", "f4", "c16"])
def test_items_of_every_kind(dtype, monkeypatch):
    monkeypatch.setattr("ngjit.passes.vector.choose_lanes.MIN_GAIN", 0)
    monkeypatch.setattr("ngjit.passes.threads.decision.MIN_PARALLEL_CYCLES", 40)
    # Whole numbers, whose complex products are exact with or without FMA.
    x, gain = ((uniform(shape) * 3).astype(int).astype(dtype) for shape in ((19, 35), 35))
    assert max(lanes(iterate, x, gain)) > 1
    check(iterate, x, gain)
    check(iterate, x[::-1, ::2].T[:, 1:], gain)
