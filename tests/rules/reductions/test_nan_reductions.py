import numpy as np
import pytest
from oracle import check
from samples import uniform, whole


def with_nans(dtype):
    a = uniform((4, 11), dtype)
    a[0, ::3] = a[2] = np.nan
    return a


@pytest.mark.parametrize("dtype", ["f4", "c16"])
def test_nans_are_skipped(dtype):
    def f(a):
        return (
            (np.nansum(a, 1), np.nanprod(a, 0), np.nanmax(a, 1), np.nanmin(a), np.nanmean(a, 1)),
            (np.nanvar(a, 1), np.nanstd(a, 0, ddof=2), np.nanargmax(a, 0), np.nanargmin(a)),
        )

    check(f, with_nans(dtype), ulps=8)


def test_keywords():
    def f(a):
        return np.nanmax(a, 1, initial=1, where=a < 1.5), np.nanmean(a, 1, "f8", where=a > 1)

    check(f, with_nans("f4"), ulps=4)


def test_integers_have_no_nans():
    check(lambda a: (np.nansum(a), np.nanmin(a), np.nanmean(a), np.nanvar(a)), whole(8, "i1"))


def test_errors():
    check(lambda a: np.nanargmax(a, 1), with_nans("f8"), raises=ValueError)
    check(lambda a: np.nanmean(a, dtype=int), with_nans("f8"), raises=TypeError)
