"""Plain NumPy is the oracle: run a function with and without the decorator, and compare."""

import copy
import dataclasses
import warnings

import numpy as np

import ngjit


def assert_same(actual, expected, ulps=0, rtol=0.0, atol=0.0, path="result"):
    """The same type, dtype, shape, memory order and values: bit for bit, unless told otherwise."""
    assert type(actual) is type(expected), f"{path}: {type(actual)} is not {type(expected)}"
    if dataclasses.is_dataclass(expected):
        actual, expected = vars(actual), vars(expected)
    if isinstance(expected, dict):
        assert list(actual) == list(expected), path
        actual, expected = list(actual.values()), list(expected.values())
    if isinstance(expected, tuple | list):
        assert len(actual) == len(expected), path
        for position, pair in enumerate(zip(actual, expected, strict=True)):
            assert_same(*pair, ulps, rtol, atol, f"{path}[{position}]")
    elif isinstance(expected, np.ndarray | np.generic | float | complex):
        _assert_same_array(np.asarray(actual), np.asarray(expected), ulps, rtol, atol, path)
    elif isinstance(expected, int | str | None):
        assert actual == expected, f"{path}: {actual!r} != {expected!r}"


def _assert_same_array(actual, expected, ulps, rtol, atol, path):
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape), (
        f"{path}: {actual.dtype}{actual.shape} is not {expected.dtype}{expected.shape}"
    )
    assert _axis_order(actual) == _axis_order(expected), f"{path}: memory order"
    if expected.dtype.kind in "biu":
        np.testing.assert_array_equal(actual, expected, err_msg=path)
        return
    is_bfloat16 = expected.dtype.name == "bfloat16"
    epsilon = 2.0**-7 if is_bfloat16 else float(np.finfo(expected.dtype).eps)
    wide = np.complex128 if expected.dtype.kind == "c" else np.float64
    actual, expected = actual.astype(wide), expected.astype(wide)
    np.testing.assert_allclose(actual, expected, rtol + ulps * epsilon, atol, err_msg=path)
    if not (ulps or rtol or atol) and wide is np.float64:
        zeros = expected == 0
        assert (np.signbit(actual[zeros]) == np.signbit(expected[zeros])).all(), f"{path}: -0.0"


def _axis_order(array):
    axes = [axis for axis in range(array.ndim) if array.shape[axis] > 1 and array.size]
    return sorted(axes, key=lambda axis: -abs(array.strides[axis]))


def outcome(function, arguments):
    """(result, None) or (None, exception). NumPy's floating-point warnings are not compared."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)
        try:
            return function(*arguments), None
        except (ngjit.UnsupportedError, ngjit.CompilerError):
            raise
        except Exception as error:
            return None, error


def check_fresh(function, make_arguments, raises=None, ulps=0, rtol=0.0, atol=0.0, **options):
    """Compare the results and the arguments after each of two calls; give the compiled function.

    `make_arguments` is called once per side, which keeps strides, overlap and flags. Both sides
    must raise `raises`, if it is given, and nothing otherwise.
    """
    compiled = ngjit.ngjit(function, **options)
    ours, theirs = make_arguments(), make_arguments()
    for _ in range(2):
        expected, expected_error = outcome(function, theirs)
        actual, actual_error = outcome(compiled, ours)
        for error in (expected_error, actual_error):
            if error is not None and not isinstance(error, raises or ()):
                raise error
            assert raises is None or error is not None, f"{raises.__name__} was not raised"
        assert_same(actual, expected, ulps, rtol, atol)
        assert_same(list(ours), list(theirs), ulps, rtol, atol, "arguments")
    return compiled


def check(function, *arguments, **settings):
    """`check_fresh` on copies of the arguments."""
    return check_fresh(function, lambda: copy.deepcopy(arguments), **settings)
