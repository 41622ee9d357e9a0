"""Host calls that the runtime makes with no Python frame of ours."""

import sys

import numpy as np
from oracle import check
from scipy.interpolate import CubicSpline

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
