"""Lanes and threads run items that Python never reaches, if an earlier item raises."""

import numpy as np
import pytest
from oracle import check


def halved(x):
    out = np.zeros(len(x))
    for i in range(len(x)):
        v = x[i]
        while v > 1.0:
            v *= 0.5
        if v != v:
            raise ValueError("nan")
        out[i] = v
    return out


def halved_in_rounds(x):
    out = np.zeros(len(x))
    for i in range(len(x)):
        v = x[i]
        for _ in range(20):
            if v != v:
                raise ValueError("nan")
            v *= 3.0
            while v > 1.0:
                v *= 0.5
        out[i] = v
    return out


def halved_in_two_loops(x):
    out = np.zeros(len(x))
    for i in range(len(x)):
        v = x[i]
        while v > 1.0:
            w = v
            while w > 2.0:
                w *= 0.25
            v = v * 0.5 - w * 0.01
        if v != v:
            raise ValueError("nan")
        out[i] = v
    return out


def halved_on_one_side(x):
    out = np.zeros(len(x))
    for i in range(len(x)):
        v = x[i]
        if v > 1e300:
            for _ in range(2**60):
                v = v * 0.5 + 1.0
        if v != v:
            raise ValueError("nan")
        out[i] = v
    return out


def running_total(x):
    total = 0.0
    for i in range(len(x)):
        v = x[i]
        while v > 1.0:
            v *= 0.5
        if v != v:
            raise ValueError("nan")
        total = total * 0.5 + v
    return total


@pytest.mark.parametrize(
    "function", [halved, halved_in_rounds, halved_in_two_loops, halved_on_one_side, running_total]
)
def test_an_earlier_item_raises_before_a_later_one_spins(function, threads):
    threads(4)
    x = np.arange(1.0, 100_000)
    compiled = check(function, x)
    for first in (0, 5, 24_990, 60_001):
        spoiled = x.copy()
        spoiled[first], spoiled[first + 1 :] = np.nan, np.inf
        with pytest.raises(ValueError, match="nan"):
            compiled(spoiled)


def test_an_item_that_takes_long_is_finished(monkeypatch):
    def countdown(x):
        out = np.zeros(len(x))
        for i in range(len(x)):
            v = x[i]
            while v > 1.0:
                v -= 1.0
            if v != v:
                raise ValueError("nan")
            out[i] = v
        return out

    x = np.arange(100) + 0.25
    x[17] += 1_100_000
    compiled = check(countdown, x)
    monkeypatch.setenv("NGJIT_CPU", "avx2")  # two lanes do not pay
    assert "ng.lanes" in compiled.lower(x).ir("choose_lanes")


def test_an_earlier_item_raises_before_a_later_one_traps(threads):
    def divided(a, b):
        out = np.zeros(len(a), np.int64)
        for i in range(len(a)):
            q = int(a[i]) // int(b[i])
            if q == 7:
                raise ValueError("seven")
            out[i] = a[q]
        return out

    threads(4)
    a, b = np.ones(100_000, np.int64), np.ones(100_000, np.int64)
    a[5], a[6::3], b[6::3], b[7::3], a[8::3] = 7, -(2**63), -1, 0, 2**50
    check(divided, a, b, raises=ValueError)


def test_an_earlier_item_raises_before_a_later_one_runs_out_of_memory(threads):
    def totals(sizes):
        out = np.zeros(len(sizes))
        for i in range(len(sizes)):
            if sizes[i] == 7:
                raise ValueError("seven")
            out[i] = np.cumsum(np.ones(sizes[i]))[-1]
        return out

    threads(4)
    sizes = np.full(4000, 10_000)
    sizes[990], sizes[1000:] = 7, 2**59
    check(totals, sizes, raises=ValueError)
