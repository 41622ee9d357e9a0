"""datetime64 and timedelta64 in registers: an int64 that counts units, or NaT, which is its least.

Such a `Val` has no arithmetic of its own, so that nothing takes it for an integer by accident.
"""

from __future__ import annotations

from fractions import Fraction

import numpy as np

from ngjit.ir.scalar import Val, select
from ngjit.ir.types import INT64, DType

NAT = -(1 << 63)
_DAYS_IN_ERA = 146_097  # 400 years, after which the calendar repeats
_DAY = 86_400
_SECONDS: dict[str, Fraction | int] = {
    **{"Y": Fraction(_DAYS_IN_ERA * _DAY, 400), "M": Fraction(_DAYS_IN_ERA * _DAY, 4800)},
    **{"W": 7 * _DAY, "D": _DAY, "h": 3600, "m": 60, "s": 1},
    **{f"{prefix}s": Fraction(1, 1000**power) for power, prefix in enumerate("munpfa", 1)},
}
_MONTHS, _DAYS = np.dtype("M8[M]"), np.dtype("M8[D]")
# The formulas start a year in March, so that the leap day is its last. These reach from March of
# the year 0 to the epoch.
_EPOCH_MONTHS, _EPOCH_DAYS = 1970 * 12 - 2, 719_468


def ticks(date: Val) -> Val:
    return Val(date.value, INT64)


def is_nat(date: Val) -> Val:
    return ticks(date).equals(NAT)


def sort_key(date: Val) -> Val:
    """An int64 in the order of the dates, with NaT last."""
    return ticks(date) - 1


def has_unit(dtype: DType) -> bool:
    return np.datetime_data(dtype)[0] != "generic"


def _is_rescaled(source: DType, target: DType) -> bool:
    """Between a datetime and a timedelta, NumPy keeps the count as it is."""
    return source.kind == target.kind and source != target and has_unit(source)


def in_unit(date: Val, dtype: DType) -> Val:
    """What `astype` does to it. A coarser unit rounds down."""
    if not _is_rescaled(date.dtype, dtype):
        return Val(date.value, dtype)
    np.zeros(1, date.dtype).astype(dtype)  # for NumPy's error, if the units are too far apart
    count, source = ticks(date), date.dtype
    if _by_calendar(source) and not _by_calendar(dtype):
        count, source = _first_day(_scaled(count, source, _MONTHS)), _DAYS
    elif _by_calendar(dtype) and not _by_calendar(source):
        count, source = _month_of(_scaled(count, source, _DAYS)), _MONTHS
    return Val(select(is_nat(date), NAT, _scaled(count, source, dtype)).value, dtype)


def greatest_convertible(source: DType, target: DType) -> int | None:
    """The greatest count that a conversion does not overflow on, if any does."""
    if not _is_rescaled(source, target) or _by_calendar(source) or _by_calendar(target):
        return None
    factor = _ratio(source, target).numerator
    return (-NAT - 1) // factor if factor > 1 else None


def _by_calendar(dtype: DType) -> bool:
    """A date's months differ in length. Those of a timedelta are all of the average length."""
    return dtype.kind == "M" and np.datetime_data(dtype)[0] in ("Y", "M")


def _ratio(source: DType, target: DType) -> Fraction:
    first, second = (_SECONDS[unit] * n for unit, n in map(np.datetime_data, (source, target)))
    return Fraction(first) / second


def _scaled(count: Val, source: DType, target: DType) -> Val:
    ratio = _ratio(source, target)
    return _floored(count if ratio.numerator == 1 else count * ratio.numerator, ratio.denominator)


def _floored(count: Val, divisor: int) -> Val:
    return count if divisor == 1 else select(count < 0, count - (divisor - 1), count) / divisor


def _first_day(month: Val) -> Val:
    months = month + _EPOCH_MONTHS
    year = _floored(months, 12)
    leap_days = _floored(year, 4) - _floored(year, 100) + _floored(year, 400)
    return year * 365 + leap_days + ((months - year * 12) * 153 + 2) / 5 - _EPOCH_DAYS


def _month_of(day: Val) -> Val:
    era = _floored(day + _EPOCH_DAYS, _DAYS_IN_ERA)
    in_era = day + _EPOCH_DAYS - era * _DAYS_IN_ERA
    year = (in_era - in_era / 1460 + in_era / 36_524 - in_era / (_DAYS_IN_ERA - 1)) / 365
    in_year = in_era - (year * 365 + year / 4 - year / 100)
    return (era * 400 + year) * 12 + (in_year * 5 + 2) / 153 - _EPOCH_MONTHS
