"""pandas and xarray objects and masked arrays keep their own meaning in a compiled function."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from oracle import assert_same

from ngjit import UnsupportedError, ngjit


def table(rows=12, seed=0):
    rng = np.random.default_rng(seed)
    columns = {"key": np.arange(rows) % 5, "price": rng.random(rows), "size": np.arange(rows)}
    frame = pd.DataFrame(columns, index=np.arange(rows)[::-1])
    frame.loc[1, "price"] = np.nan
    return frame


def assert_equal(actual, expected):
    assert type(actual) is type(expected)
    if isinstance(expected, tuple):
        for pair in zip(actual, expected, strict=True):
            assert_equal(*pair)
    elif isinstance(expected, pd.DataFrame):
        pd.testing.assert_frame_equal(actual, expected)
    elif isinstance(expected, pd.Series):
        pd.testing.assert_series_equal(actual, expected)
    elif isinstance(expected, xr.DataArray):
        xr.testing.assert_identical(actual, expected)
    else:
        assert_same(actual, expected, rtol=1e-14)


def agree(function, *makers):
    """Each maker gives the arguments of one call, which must also be the same afterwards."""
    compiled = ngjit(function)
    for make in makers:
        ours, theirs = make(), make()
        assert_equal(compiled(*ours), function(*theirs))
        assert_equal(ours, theirs)
    return compiled


def test_arrays_come_out_of_a_frame_of_any_length():
    def f(frame):
        price = frame["price"].dropna().to_numpy()
        level = 0.0
        for value in price:
            level = 0.5 * level + value
        worth = np.nansum(frame.price.values * frame["size"].to_numpy())
        means = [np.mean(frame[name]) for name in frame.columns]
        if "cost" in frame:
            worth = frame["cost"].sum()
        return level * len(frame), worth, means, isinstance(frame, pd.DataFrame), frame.ndim

    compiled = agree(f, lambda: (table(),), lambda: (table(30, 1),), lambda: (table(7, 2),))
    assert compiled.cache_info().misses == 1
    narrow = table().astype({"price": "f4"})
    assert_equal(compiled(narrow), f(narrow))


def test_operators_align_and_objects_are_returned():
    def f(s, x):
        made = pd.Series(np.cumsum(x), index=s.index, name="total")
        return (x * 2) * s + s.sort_index(), np.log(made + 1), 1 - s[s > x[0]], x[s > 0.5]

    agree(f, lambda: (table()["price"], np.linspace(0.2, 1, 12)))


def test_a_frame_is_changed_in_order():
    def f(frame):
        price = frame["price"].to_numpy()
        frame["root"] = np.sqrt(price)
        frame.loc[0, "price"] = 7.0
        frame.loc[:, "twice"] = 2 * frame["root"]
        return price + frame["twice"].to_numpy(), frame

    agree(f, lambda: (table(),), lambda: (table(9),))


def test_objects_pass_through_loops_and_branches():
    def f(frame):
        s = before = frame["price"]
        while s.max() > 0.1:
            s, before = s * 0.5, s
        if s.iloc[0] > 0.05:
            s = s - before
        return s, before

    agree(f, lambda: (table(),), lambda: (table(9, 3),), lambda: (table() / 100,))


def test_a_loop_takes_a_column_out_once():
    def f(frame):
        total = 0
        for i in range(len(frame)):
            total += frame["size"].values[i] * frame.key.to_numpy()[i]
        return total

    compiled = agree(f, lambda: (table(),))
    before, _, inside = compiled.lower(table()).ir("traced").partition("scf.for")
    assert "ng.host_call" in before and "ng.host_call" not in inside

    def running(m):
        for i in range(1, len(m)):
            m[i] = m.data[i] + m.data[i - 1]

    agree(running, lambda: (np.ma.masked_less(np.arange(5.0), 1),))


def test_pandas_applies_compiled_functions():
    frame = table(40).dropna()

    def weighted(group):
        return (group["price"].to_numpy() * group["size"].to_numpy()).sum() / len(group)

    def spread(window):
        return window.max() - window.min()

    def worth(row):
        return row["price"] * row["size"] if row["key"] > 1 else 0.0

    for function, apply, programs in [
        (weighted, lambda f: frame.groupby("key").apply(f), 1),
        (spread, lambda f: frame["price"].rolling(4).apply(f, raw=True), 1),
        (spread, lambda f: frame["price"].rolling(4).apply(f), 1),
        (spread, lambda f: frame.apply(f), 2),
        (worth, lambda f: frame.apply(f, axis=1), 1),
    ]:
        compiled = ngjit(function)
        assert_equal(apply(compiled), apply(function))
        assert compiled.cache_info().misses == programs


def test_a_compiled_function_hands_pandas_its_own_functions():
    def f(frame, scale):
        sums = frame.groupby("key")["size"].apply(lambda group: (group * scale).sum())
        rolled = frame["price"].rolling(3).apply(lambda w: w[-1] - scale * w[0], raw=True)
        return sums.to_numpy() + 1, rolled, frame.apply(np.max)

    agree(f, lambda: (table(), 2.0), lambda: (table(20), 3.0))


def test_a_masked_array_keeps_its_mask():
    def f(m, x):
        hidden = np.ma.masked_less(x, 1.5)
        first = m[0] is np.ma.masked
        return np.mean(m), first, m.filled(0) * x, x + m, hidden.compressed() * 2, np.ma.array(x)

    x = np.array([1.0, 2.0, 3.0])
    agree(
        f,
        lambda: (np.ma.masked_equal([1.0, 2.0, -9999.0], -9999), x),
        lambda: (np.ma.array([1.0, 2.0, 4.0]), x - 1),
        lambda: (np.ma.masked_equal([0.0, 0.0, 0.0], 0), x + 1),
    )
    assert np.shares_memory(ngjit(lambda x: np.ma.array(x))(x), x)


def test_a_data_array_keeps_its_dimensions():
    def f(field):
        anomaly = field - field.mean("time")
        if anomaly.max() > 0.1:
            field[0] = 0
        return field.copy(data=np.tanh(anomaly.values)), float(field.sum())

    def field(scale):
        return (xr.DataArray(scale * np.arange(6.0).reshape(3, 2), dims=("time", "x")),)

    agree(f, lambda: field(1), lambda: field(0.001))


def test_what_would_lose_an_effect_is_refused(tmp_path):
    def write_through(field):
        field.values[0] = 1

    def change_shared(x):
        np.ma.array(x)[0] = 5

    class Tagged(np.ndarray):
        pass

    for function, argument, reason in [
        (write_through, xr.DataArray(np.zeros(3)), "shares its memory"),
        (change_shared, np.zeros(3), "shares memory"),
        (lambda frame: frame.to_csv(tmp_path / "t.csv", mode="a"), table(), "writes a file"),
        (lambda x: x + 1, np.zeros(3).view(Tagged), "meaning of its own"),
    ]:
        with pytest.raises(UnsupportedError, match=reason) as caught:
            ngjit(function)(argument)
        assert "asarray" not in str(caught.value)
    assert not list(tmp_path.iterdir())


def test_a_series_is_looped_over_and_given_to_an_arrays_methods():
    def f(frame, x):
        total = 0
        for price, size in zip(frame["price"].dropna(), frame["size"], strict=False):
            total += price * size
        x *= frame["size"]
        frame.index = frame["key"].to_numpy() + 1
        return total, x, np.ones(len(frame)).dot(frame["size"])

    agree(f, lambda: (table(), np.ones(12)), lambda: (table(20), np.ones(20)))


def test_what_a_copy_of_the_items_would_get_wrong_is_refused():
    def change_in_loop(series):
        for size in series:
            series.iloc[-1] = size

    def backward(series):
        return list(reversed(series))  # by label

    def write_then_read(series):
        held = np.ma.array(series.to_numpy(), copy=True)
        held.data[0] = 7
        return held.sum()

    for function in change_in_loop, backward, write_then_read:
        with pytest.raises(UnsupportedError):
            ngjit(function)(table()["size"])
