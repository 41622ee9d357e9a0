"""A call frees its heap however it ends, and a loop frees what it no longer needs."""

import ctypes
import sys

import numpy as np
import pytest
from export.building import KINDS, Built

from ngjit import ngjit, ops

MEGABYTE = 1 << 20


class _Usage(ctypes.Structure):
    _fields_ = (("counts", ctypes.c_size_t * 10),)


def allocated():
    """What glibc's malloc has handed out, in mappings and in its arena."""
    mallinfo = ctypes.CDLL(None).mallinfo2
    mallinfo.restype = _Usage
    counts = mallinfo().counts
    return counts[4] + counts[7]


def interrupt():
    raise KeyboardInterrupt


on_glibc = pytest.mark.skipif(sys.platform != "linux", reason="it asks glibc")


@on_glibc
def test_a_long_loop_frees_what_it_drops_and_keeps_what_it_carries():
    @ngjit
    def generations(x, turns):
        first = rows = [[x * 0]]
        for turn in range(turns):
            rows = [[x + turn], [rows[-1][0] + 1]]
            if turn % 1000 == 0:
                first.append(rows[0])
        return rows[1][0][0], [row[0][1] for row in first], ops.host_call(allocated, like=0)

    x = np.zeros(1000)
    before = generations(x, 1)[-1]
    count, kept, after = generations(x, 10_000)  # 160 MB of arrays
    assert count == 10_000 and kept == [0, *range(0, 10_000, 1000)]
    assert after - before < 8 * MEGABYTE


@on_glibc
def test_every_way_out_frees_the_heap():
    @ngjit
    def fill(x, ending):
        rows = [[0.0] * len(x) for _ in range(ending[0])]
        rows.append([0.0] * ending[1])
        if ending[2]:
            ops.host_call(interrupt)
        return len(rows) / x.tolist()[ending[3]]

    x = np.ones(10_000)
    assert fill(x, np.array([50, 1, 0, 0])) == 51
    before = allocated()
    for ending, error in [
        ([50, 1 << 60, 0, 0], MemoryError),
        ([50, 1, 1, 0], KeyboardInterrupt),
        ([50, 1, 0, 10**6], IndexError),
    ]:
        with pytest.raises(error):
            fill(x, np.array(ending))
    assert allocated() - before < MEGABYTE


@on_glibc
def test_a_returned_list_frees_the_heap_and_its_arrays_outlive_it():
    @ngjit
    def windows(x, n):
        out = []
        for i in range(n):
            wide = x + i
            out += [wide[:2], wide[1:3]]
        return out

    x = np.zeros(10_000)
    windows(x, 1)
    before, views = allocated(), windows(x, 50)
    views[-2][1] = -1
    assert views[-1].tolist() == [-1, 49]
    del views
    assert allocated() - before < MEGABYTE


@pytest.mark.parametrize("kind", KINDS)
def test_an_export_has_a_heap_of_its_own(kind, tmp_path):
    def records(x):
        best, steps = [], []
        for i in range(len(x)):
            if not best or x[i] > best[-1][0]:
                best.append(x[i : i + 1] * 1)
                steps.append(i)
        return steps, np.concatenate(best)

    x = np.array([1.0, 0.0, 3.0, 2.0, 5.0] * 8)
    status, results = Built(ngjit(records).lower(x), kind, tmp_path)(x)
    assert status == 0 and [each.tolist() for each in results] == [[0, 2, 4], [1, 3, 5]]
