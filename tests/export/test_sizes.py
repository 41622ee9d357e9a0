"""With `dynamic=True`, one export takes its extents as arguments and serves every size."""

import numpy as np
import pytest
from export.building import Built, check_exports

from ngjit import ngjit

DYNAMIC = {"dynamic": True}


def data(*shape):
    return np.random.default_rng(shape).integers(-9, 10, shape).astype(float)


def test_any_size_from_zero_on(tmp_path):
    def summary(x, weights):
        x[1:] += 1
        rows = x[1:-1, ::2] * 2
        return x @ weights, rows.T, x.sum(), x[x > 0], len(x) / 2 if len(x) > 5 else -1.0

    shapes = [(9, 8), (30, 21), (1, 5), (0, 6), (4, 1), (3, 0), (2, 2)]
    calls = [(data(*shape), data(shape[1], 3)) for shape in shapes]
    builds = check_exports(tmp_path, summary, *calls, options=DYNAMIC)
    names = [each.name for each in builds[0].declared]
    assert names[:5] == ["x", "x_shape_0", "x_shape_1", "weights", "weights_shape_0"]
    assert "float64[x_shape_0][3], result" in builds[0].header


def test_errors_that_sizes_cause_are_statuses(tmp_path):
    calls = [(data(n), data(m)) for n, m in [(6, 6), (40, 40), (1, 1), (5, 7), (0, 0)]]
    check_exports(tmp_path, lambda x, y: (x + y).max(), *calls, options=DYNAMIC)


def test_an_integer_that_gives_a_shape(tmp_path):
    calls = [(data(5), n) for n in (7, 100, 1, 0)]
    check_exports(tmp_path, lambda x, n: np.arange(n)[:, None] * x, *calls, options=DYNAMIC)


@pytest.mark.parametrize(
    ("function", "length", "message"),
    [(np.negative, -1, "negative or too large"), (lambda x: x * np.hanning(len(x)), 8, "is not 9")],
)
def test_an_extent_that_cannot_be_served_is_refused(tmp_path, function, length, message):
    built = Built(ngjit(function, dynamic=True).lower(data(9)), "object", tmp_path)
    memory = np.zeros(20)
    address, extent = memory.ctypes, np.ctypeslib.as_ctypes_type(np.int64)(length)
    assert message in built.meaning(getattr(built.library, built.name)(address, extent, address))


def test_no_rows_leave_the_length_of_a_row_open(tmp_path):
    calls = (data(5, 6),), (data(0, 6),)
    check_exports(tmp_path, lambda x: x.reshape(len(x), -1) * 2, *calls, options=DYNAMIC)
