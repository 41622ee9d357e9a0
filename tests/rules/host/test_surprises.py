"""A host call may give what no trial showed. The call then starts again, unless that would show."""

import numpy as np
import pytest
from oracle import assert_same, check
from scipy import interpolate, linalg, signal, stats

from ngjit import UnsupportedError, ngjit

X = np.linspace(1.0, 2.0, 6)
CONJUGATES, OTHERS = np.array([1j, -1j]), np.array([1j, 2j])


def denominator(poles):
    return signal.zpk2tf([1j], poles + 0, 1.0)[1] * 2


def test_another_type_starts_the_call_again():
    calls = []

    def f(poles):
        calls.append(len(poles))
        return denominator(poles)

    compiled = ngjit(f)
    for poles in (OTHERS, CONJUGATES, OTHERS, CONJUGATES):
        assert_same(compiled(poles), denominator(poles))
    assert calls == [2] * 4 and compiled.cache_info().misses <= 2


def test_another_length_starts_the_call_again_but_never_repeats_an_effect(capsys):
    def peaks(x):
        return signal.argrelmax(np.abs(x), mode="wrap")[0] + 1, stats.trimboth(x, 0.2)

    compiled = check(peaks, X)
    assert_same(compiled(np.sin(9 * X)), peaks(np.sin(9 * X)))

    def counted(x, count):
        count[0] += 1
        return np.ma.masked_invalid(x).sum() is np.ma.masked

    count, missing = np.zeros(1), np.full(6, np.nan)
    compiled = ngjit(counted)
    assert not compiled(X, count)
    with pytest.raises(UnsupportedError, match="sum returned"):
        compiled(missing, count)
    assert count[0] == 2
    assert compiled(missing, count) and count[0] == 3


def test_a_truth_value_is_no_surprise():
    def f(x):
        x += 1
        return linalg.issymmetric(x), np.ma.array(x - 2).all()

    compiled = check(f, np.ones((2, 2)))
    assert_same(compiled(np.eye(2, k=1)), f(np.eye(2, k=1)))
    assert_same(compiled(np.eye(2) + 3), f(np.eye(2) + 3))


def test_a_function_that_rejects_stand_ins_is_tried_on_the_programs_own_data():
    def f(observed, expected):
        result = stats.chisquare(observed * 2, expected[::-1] * 2 + [0, 1, -1])
        return result, result.pvalue * 2, signal.sosfilt(sections * 1.0, observed)

    sections = signal.butter(4, 0.2, output="sos")
    observed = np.array([10.0, 20.0, 30.0])
    compiled = check(f, observed, observed)
    with pytest.raises(ValueError, match="sum of the observed"):
        compiled(observed, observed + 1)


@pytest.mark.filterwarnings("ignore:nperseg")
def test_a_call_without_a_shape_rule_serves_many_sizes():
    spline = interpolate.CubicSpline(X, X**2)

    def pure(x):
        made = interpolate.CubicSpline(x, x * x)
        for _ in range(2):
            x = x - 0.01 * spline(x)
        return made(x), made.c

    def in_place(x):
        for _ in range(2):
            x -= 0.01 * spline(x)
        return signal.welch(x, nperseg=None)[1]  # whose length stops growing at 256 items

    for f in (pure, in_place):
        compiled = ngjit(f)
        for size in (5, 6, 7, 8, 20, 300):
            ours, theirs = np.linspace(1, 2, size), np.linspace(1, 2, size)
            assert_same((compiled(ours), ours), (f(theirs), theirs), atol=1e-12)
        assert compiled.cache_info().misses == 3
