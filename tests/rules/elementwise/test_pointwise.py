"""Selection, conversion, and the elementwise functions that are not ufuncs."""

import numpy as np
import pytest
from edge_values import BFLOAT16, edge_arrays
from oracle import assert_same, check, check_fresh

from ngjit import ngjit
from ngjit.ir import casts
from ngjit.rules.elementwise.formulas import reals

GRID = np.arange(12.0).reshape(3, 4) - 4.5
BYTES = np.arange(200, 267).astype(np.uint8)


def test_where():
    def choose(x, a, k):
        by_type = np.where(a > 9, a, k), np.where(a, 1, 2.5), np.where(a > 9, a, np.int8(-1))
        return by_type, np.where(x.T > 0, x.T, 1j), np.where(k > 0, k, 2), np.where(x > 0)

    check(choose, GRID.astype("f4"), BYTES, 7)


def test_select_takes_the_first_true_condition():
    check(lambda x: np.select([x.T > 3, x.T > 0], [x.T, 2], -1), GRID.astype("f4"))


@pytest.mark.parametrize("dtype", ["f4", "i1"])
def test_clip_by_arrays(dtype):
    check(lambda x, low, high: np.clip(x, low, high), *edge_arrays(dtype, dtype, dtype))


def test_clip_by_scalars():
    def clip(x, a, low, high):
        bytes_ = np.clip(a, low, high), a.clip(max=9), np.clip(a, 0.5, 9)
        floats = np.clip(x, 0, 1), np.clip(x, None, high), np.clip(x, np.nan, 1), x.clip(2, 1)
        return bytes_, floats, np.clip(low, 0, 1), np.clip(x, -1, 1, out=x)

    check(clip, *edge_arrays("f8"), BYTES, 3, 210)


def test_nan_to_num():
    def clean(x, z):
        results = np.nan_to_num(x), np.nan_to_num(z, nan=-1, posinf=9), np.nan_to_num(x[-1])
        return results, np.nan_to_num(x, copy=False, neginf=0) is x

    check(clean, *edge_arrays("f4"), *edge_arrays("c16"))


@pytest.mark.filterwarnings("ignore::numpy.exceptions.ComplexWarning")
@pytest.mark.parametrize("source", ["?", "i1", "u4", "i8", "u8", "f2", "f8", "c8"])
def test_astype(source):
    def convert(a):
        return [a.astype(each) for each in ("?", "i1", "u2", "i8", "f2", BFLOAT16, "f4", "c16")]

    values = np.linspace(0, 120, 67) if np.dtype(source).kind in "fc" else edge_arrays(source)[0]
    check(convert, values.astype(source))


WILD = [np.nan, np.inf, -np.inf, -0.5, -1.5, -300, 300, 7e4, 2**31, -(2**31), 3e9, -3e9, 5e9, 1e30]
WILD += [2.0**63, -(2.0**63), 1e19, -1e19, 2.0**64]
INTEGERS = [np.dtype(f"{kind}{size}") for kind in "iu" for size in (1, 2, 4, 8)]


def as_every_integer(x):
    return [x.astype(each) for each in INTEGERS]


@pytest.mark.parametrize("source", ["f4", "f8"])
def test_a_float_that_is_out_of_range_becomes_what_numpy_makes_of_it_here(source):
    """NumPy's vector loops give other values than its scalar ones, which are what ngjit follows."""
    x = np.array(WILD, source)
    with np.errstate(invalid="ignore"):
        expected = list(map(list, zip(*map(as_every_integer, x), strict=True)))
    assert list(map(list, ngjit(as_every_integer)(x))) == expected


@pytest.mark.parametrize("source", ["f4", "f8"])
def test_casts_saturate_where_numpys_do(monkeypatch, source):
    def saturated(number, dtype):
        limits = np.iinfo(f"{dtype.kind}{max(dtype.itemsize, 4)}")
        nearest = 0 if np.isnan(number) else int(min(max(number, limits.min), limits.max))
        return np.array(nearest, limits.dtype).astype(dtype)

    monkeypatch.setattr(casts, "_numpy_saturates", lambda: True)
    x = np.array(WILD, source)
    for dtype, result in zip(INTEGERS, ngjit(as_every_integer)(x), strict=True):
        assert result.tolist() == [saturated(number, dtype) for number in x.tolist()]


def test_zeros_are_ordered_where_numpy_orders_them(monkeypatch):
    monkeypatch.setattr(reals, "_numpy_orders_zeros", lambda: True)
    a, b = np.array([[0.0, -0.0, -0.0, 2, np.nan, 1], [-0.0, 0.0, -0.0, 2, 1, -3]])
    expected = [[0.0, 0.0, -0.0, 2, np.nan, 1], [-0.0, -0.0, -0.0, 2, np.nan, -3]]
    extremes = ngjit(lambda a, b: np.stack([np.maximum(a, b), np.minimum(a, b)]))
    assert_same(extremes(a, b), np.array(expected))


def test_astype_copies_only_when_it_should():
    def convert(f):
        same = f.astype(float, copy=False) is f, f.astype(float) is f
        return same, f.astype("f4"), f.astype(float, "C", copy=False), np.astype(f, int)

    check_fresh(convert, lambda: [GRID.T])


def test_scalar_constructors_and_item():
    def convert(a, k, r):
        made = np.float32(r), np.int8(a[2, 3] * 50), np.uint8(k), np.int64(r), np.float32(a)
        items = a[0, 0].item(), a.item(5), a.item(1, 2), np.int8(k).item(), a[:1, :1].item()
        plain = int(a[0, 0]), float(k), bool(a[0, 0]), complex(r, k), a[0].tolist()
        return made, items, plain, BFLOAT16.type(r), np.bool_(k), np.complex64(r)

    check(convert, GRID, 7, -2.7)


def test_complex_parts_are_views():
    def edit(z, x):
        z.real[0] = 5
        np.imag(z)[1:] *= 2
        return z.conj(), z[0].imag, x.imag, x.real is x, np.iscomplex(z), np.isreal(z), z.real

    check(edit, np.array([1 + 2j, 3, -1j], "c8"), GRID)


def test_rounding():
    def rounded(x, n, z):
        floats = np.round(x), x.round(1), np.around(x, -1), np.fix(x), round(x[3], 1), round(x[3])
        return floats, n.round(), np.round(n, -1), np.round(z, 1), np.round(x, 2, out=x)

    x = np.linspace(-30, 30, 67)
    check(rounded, x.astype("f4"), np.arange(-30, 37, dtype="i2"), x + 0.37j)


def test_closeness_and_equality():
    def compare(x, y, n):
        close = np.isclose(x, y), np.isclose(x, y, 0.5, 0, equal_nan=True), np.isclose(n, 3)
        equal = np.array_equal(x, x), np.array_equal(x, x, equal_nan=True), np.array_equal(x, n)
        selected = np.array_equal(n[n > 1], n[2:]), np.array_equal(n[n > 2], n[3:4])
        return close, equal, selected, np.allclose(n, n + 1e-9), np.isposinf(x), np.isneginf(x)

    check(compare, *edge_arrays("f8", "f8"), np.arange(5))


def test_polyval_sinc_and_angle():
    check(lambda p, x: (np.polyval(p, x), np.polyval([1, 2], x[0, 0])), np.arange(4), GRID)
    check(lambda x: (np.sinc(x), np.angle(x), np.angle(x + 1j, deg=True)), GRID + 0.5, atol=1e-13)


def test_dtype_queries():
    def ask(x, k):
        types = str(np.result_type(x, k, np.int8)), np.can_cast(x.dtype, "f8")
        return types, np.iscomplexobj(x), np.isrealobj(k), np.finfo(x[0, 0]).eps, np.iinfo(k).max

    check(ask, GRID.astype("f4"), 3)


@pytest.mark.parametrize(
    ("function", "error"),
    [
        (lambda x: np.where(x > 0, x), ValueError),
        (lambda x: np.select([x], [x]), TypeError),
        (lambda x: np.clip(x.astype("u1"), 300, 400), OverflowError),
        (lambda x: x.astype("f4", casting="safe"), TypeError),
        (lambda x: np.int8(x.item(11) * 50), OverflowError),
        (lambda x: sum(x[0, 0]), TypeError),
        (lambda x: x.item(), ValueError),
        (lambda x: float(x), TypeError),
        (lambda x: bool(x), ValueError),
        (lambda x: x.imag.fill(1), ValueError),
    ],
)
def test_numpy_errors(function, error):
    check(function, GRID, raises=error)
