"""Host calls that the runtime makes with no Python frame of ours."""

import sys

import numpy as np
from oracle import check
from scipy.interpolate import CubicSpline

from ngjit import ops

SPLINE = CubicSpline([0, 1, 2, 5], [1, 0, 3, 2])


def test_a_loop_of_small_host_calls_runs_none_of_our_python():
    def spectra(x, z, n):
        total = 0j
        for row in x:
            total += np.fft.rfft(row[::-1], n=8, norm="ortho")[1] + np.polyval(row, z)
            sign, rest = np.divmod(np.i0(row), np.float32(2))
            total += np.setxor1d(row, row[:2]).sum() + np.array_equiv(row, n) + sign[0] + rest[0]
            total += np.lexsort((row, -row))[0] + SPLINE(row)[0]
            total += np.fft.fft(row, out=np.empty(6, complex))[1]
            total += np.trim_zeros(row)[0] + np.poly1d([1, n])(2)
        return total

    x = np.arange(24.0).reshape(4, 6) % 5
    compiled, files = check(spectra, x, 1j, 3, rtol=1e-13), set()
    assert "np.fft.rfft" in compiled.explain(x, 1j, 3).host_calls
    sys.setprofile(lambda frame, *_: files.add(frame.f_code.co_filename))
    try:
        compiled(x, 1j, 3)
    finally:
        sys.setprofile(None)
    assert any("fft" in each for each in files)
    assert not [each for each in files if "/ngjit/rules/" in each]


def test_a_view_is_found_wherever_it_lies_in_the_argument():
    def doubled(x):
        np.trim_zeros(x[::-1])[:2] *= 2
        np.trim_zeros(x[1:])[:1] += 1
        return np.trim_zeros(x * 0).size

    check(doubled, np.array([0, 0, 1.0, 2, 3, 0]))


def test_a_dict_of_run_time_values_is_an_argument():
    def scaled(x, k):
        return ops.host_call(lambda given: given["x"] * given["k"][0], {"x": x, "k": [k]}, like=x)

    check(scaled, np.arange(3.0), 2.5)


def test_narrow_and_unsigned_integers_are_arguments():
    def windows(small, unsigned):
        return np.hamming(small[0]), np.i0(small[1]), np.hamming(unsigned[0])

    check(windows, np.array([3, 4], "i4"), np.array([5], "u8"))
