"""datetime64 and timedelta64 keep NumPy's units and NaT, and are never taken for integers."""

import datetime

import numpy as np
import pytest
from oracle import assert_same, check, outcome

from ngjit import UnsupportedError, ngjit

NAT = -(2**63)
DAYS = np.array([5, -700, NAT, 18321, 59, 3]).view("M8[D]")
SECONDS = np.array([7, -86401, 5, NAT, 10**9, 0]).view("M8[s]")
SPANS = np.array([3, -7, NAT, 0, 5, 100]).view("m8[D]")
HOURS = np.array([36, -5, 2, 0, NAT, 7]).view("m8[h]")
COUNTS = np.array([2, -3, 0, 1, 5, -1])


def check_compiled(function, *arguments, **settings):
    compiled = check(function, *arguments, **settings)
    assert "ng.host_call" not in compiled.lower(*arguments).ir("traced")


def test_ufuncs():
    def f(t, s, d, h, n, x):
        sums = t + d, t - s, t + n, d - h, -d, abs(d)
        products = n * d, d * x, d / n, d // x, d / h, divmod(d, h)
        orders = t < s, t != t, d >= h, np.maximum(t, s), np.fmin(d, h), np.clip(t, t[5], t[4])
        return sums, products, orders, np.isnat(t), np.where(n > 0, t, np.datetime64("NaT", "h"))

    factors = np.array([0.5, -2.5, 0, np.nan, np.inf, 3])
    check_compiled(f, DAYS, SECONDS, SPANS, HOURS, COUNTS, factors)


def test_units_follow_the_calendar():
    def f(t, x):
        months, spans = t.astype("M8[M]"), t - t[-1]
        coarse = t.astype("M8[Y]"), t.astype("M8[W]"), months.astype("M8[7M]")
        return coarse, months.astype("M8[s]"), spans.astype("m8[M]"), x.astype("m8[s]")

    days = np.append(NAT, np.arange(-300_000, 300_000, 29)).view("M8[D]")
    check_compiled(f, days, np.array([np.nan, -1.5, 2.5]))


def test_reductions_with_and_without_nat():
    def f(t, d):
        extremes = t.max(1), t.min(1), np.nanmin(t, 1), t.argmax(1), t.argmin(1)
        return extremes, d.sum(1), d.mean(1), np.diff(t), np.searchsorted(t[0, 1:], t)

    check_compiled(f, DAYS.reshape(2, 3), SPANS.reshape(2, 3))


def test_scalars_are_run_time_values_with_a_guard_on_their_unit():
    @ngjit
    def last_before(t, end, step):
        found, now = None, t[0]
        while now + step < end:
            now += step
        for each in t:
            if each < end:
                found = each
        return now, found

    for end, unit in ("1970-01-20", "D"), ("1970-04-01", "D"), ("1970-04-01T05", "h"):
        arguments = DAYS, np.datetime64(end, unit), np.timedelta64(2, "D")
        assert_same(last_before(*arguments), last_before.py_func(*arguments))
    assert last_before.cache_info().misses == 2


def test_other_functions_and_pythons_dates_are_left_to_numpy():
    def f(t, start):
        days = np.arange(start, start + np.timedelta64(3, "D"))
        text = f"{start}", start.item().year
        return np.sort(t), t[:2] > datetime.date(1970, 1, 5), t == 5, np.is_busday(days), text

    check(f, DAYS, np.datetime64("2024-03-01"))
    for wrong in (lambda t: t + t), (lambda t: t.sum()), (lambda t: t * 2), np.sqrt:
        check(wrong, DAYS, raises=TypeError)


def test_overflow_is_that_of_the_installed_numpy():
    far = np.array([2**62, 3]).view("m8[D]")
    for function in (lambda d: d.astype("m8[s]")), (lambda d: d * 3):
        (ours, our_error), (theirs, error) = (
            outcome(f, [far]) for f in (ngjit(function), function)
        )
        assert_same((ours, type(our_error)), (theirs, type(error)))


def test_a_list_with_nat_is_not_sorted():
    later = ngjit(
        lambda t, n: sorted([each for each, count in zip(t, n, strict=True) if count >= 0])
    )
    assert_same(later(DAYS, -COUNTS - 1), later.py_func(DAYS, -COUNTS - 1))
    with pytest.raises(UnsupportedError, match="NaN"):
        later(DAYS, COUNTS)


def test_an_export_refuses_dates(tmp_path):
    with pytest.raises(UnsupportedError, match="cannot take or return datetime64"):
        ngjit(lambda t: t + 1).lower(DAYS).export_object(tmp_path / "f.o")


def test_dates_are_keys():
    def per_month(days):
        counts = {np.datetime64("1970-01"): 10}
        for month in days.astype("M8[M]"):
            counts[month] = counts.get(month, 0) + 1
        return list(counts.items())

    compiled = check(per_month, DAYS[~np.isnat(DAYS)])
    with pytest.raises(UnsupportedError, match="NaT was put"):
        compiled(DAYS[:5])
