"""Plain NumPy is the oracle: run a function with and without the decorator, and compare."""

import collections
import contextlib
import copy
import datetime
import decimal
import enum
import functools
import mmap
import pathlib
import random
import re
import struct
import types
import warnings

import numpy as np

import ngjit
from ngjit.frontend.recording.history import History
from ngjit.ir.context import ir_session
from ngjit.rules import trace_call

_BY_IDENTITY = (type, types.FunctionType, types.ModuleType, np.ufunc, type(np.sum), enum.Enum)
_BY_EQUALITY = (int, str, bytes, bytearray)
# Their `==` overlooks an exponent or a time zone, and their attributes are only caches.
_BY_REPR = (
    np.dtype,
    decimal.Decimal,
    datetime.date,
    datetime.time,
    datetime.timedelta,
    datetime.timezone,
    pathlib.PurePath,
    re.Pattern,
)
_BY_ATTRIBUTES = (range, slice, functools.partial, types.MethodType)
_MAPPINGS = (dict, types.MappingProxyType)
_SEQUENCES = (tuple, list, type({}.keys()), type({}.values()), type({}.items()))
_EXACT = (0, 0.0, 0.0)

# Types that are written in C, and what they hold besides their attributes.
_STATES = {
    collections.deque: lambda queue: (list(queue), queue.maxlen),
    memoryview: np.asarray,
    mmap.mmap: lambda mapped: (mapped[:], mapped.tell()),
    types.BuiltinMethodType: lambda method: (method.__name__, method.__self__),
    BaseException: lambda error: (error.args, error.__cause__),
    np.random.Generator: lambda generator: generator.bit_generator,
    np.random.BitGenerator: lambda bits: bits.state,
    np.random.RandomState: lambda generator: generator.get_state(legacy=False),
    random.Random: lambda generator: generator.getstate(),
}


def assert_same(actual, expected, ulps=0, rtol=0.0, atol=0.0, path="result"):
    """The same type, dtype, shape, memory order and values: bit for bit, unless told otherwise.

    Containers and instances are compared by what they hold. An object whose state cannot be read
    is the same only as itself.
    """
    _compare(actual, expected, (ulps, rtol, atol), path, ())


def _compare(actual, expected, tolerance, path, parents):
    assert type(actual) is type(expected), f"{path}: {type(actual)} is not {type(expected)}"
    pair = id(actual), id(expected)
    if actual is expected or pair in parents:  # a cycle is being compared further up
        return
    parents = (*parents, pair)

    def compare(ours, theirs, suffix, tolerance=tolerance):
        _compare(ours, theirs, tolerance, path + suffix, parents)

    if isinstance(expected, _BY_IDENTITY):
        raise AssertionError(f"{path}: {actual!r} is not {expected!r}")
    if isinstance(expected, _BY_REPR):
        assert repr(actual) == repr(expected), f"{path}: {actual!r} != {expected!r}"
        assert actual == expected, f"{path}: {actual!r} != {expected!r}"
        return
    if isinstance(expected, np.ma.MaskedArray):  # its attributes also say how it was made
        compare(actual.data, expected.data, ".data")
        compare(np.ma.getmaskarray(actual), np.ma.getmaskarray(expected), ".mask")
        compare(np.asarray(actual.fill_value), np.asarray(expected.fill_value), ".fill_value")
        return

    if isinstance(expected, np.ndarray | np.generic | float | complex):
        _compare_arrays(np.asarray(actual), np.asarray(expected), tolerance, path, parents)
    elif isinstance(expected, _BY_EQUALITY):
        assert actual == expected, f"{path}: {actual!r} != {expected!r}"
    elif isinstance(expected, _MAPPINGS):
        assert list(actual) == list(expected), f"{path}: keys {list(actual)} != {list(expected)}"
        compare(list(actual), list(expected), ".keys()", _EXACT)
        for key, ours, theirs in zip(expected, actual.values(), expected.values(), strict=True):
            compare(ours, theirs, f"[{key!r}]")
    elif isinstance(expected, _SEQUENCES):
        assert len(actual) == len(expected), f"{path}: length {len(actual)} != {len(expected)}"
        for position, items in enumerate(zip(actual, expected, strict=True)):
            compare(*items, f"[{position}]")
    elif isinstance(expected, set | frozenset):
        assert actual == expected, f"{path}: {actual!r} != {expected!r}"
        equal_to = {item: item for item in actual}  # 1, 1.0 and True are equal
        for item in expected:
            compare(equal_to[item], item, f"{{{item!r}}}", _EXACT)
    elif state := next((get for kind, get in _STATES.items() if isinstance(expected, kind)), None):
        compare(state(actual), state(expected), ".<state>")
    elif not isinstance(expected, _BY_ATTRIBUTES) and not _is_plain(type(expected)):
        raise AssertionError(f"{path}: cannot compare two objects of {type(expected)}")

    # A subclass of any type above may add attributes.
    ours, theirs = _attributes(actual), _attributes(expected)
    assert list(ours) == list(theirs), f"{path}: attributes {list(ours)} != {list(theirs)}"
    for name in theirs:
        compare(ours[name], theirs[name], f".{name}")


@functools.cache
def _slots(kind):
    """The `__slots__` of a type and its bases, and the fields that those written in C show."""
    bases = [base for base in kind.__mro__ if base is not complex]  # its parts share a tolerance
    members = [member for base in bases for member in vars(base).values()]
    slots = [member for member in members if isinstance(member, types.MemberDescriptorType)]
    return [slot for slot in slots if slot.__name__ not in ("__dict__", "__weakref__")]


def _attributes(value):
    found = dict(vars(value)) if type(value).__dictoffset__ else {}
    if isinstance(value, np.memmap):  # each side needs a file of its own to write to
        found["filename"] = value.filename is not None
    for slot in _slots(type(value)):
        with contextlib.suppress(AttributeError):  # the slot is empty
            found[slot.__qualname__] = slot.__get__(value)
    return found


def _is_plain(kind):
    """Whether attributes are all that an instance has room for. A bare `object` is a sentinel."""
    pointers = len(_slots(kind)) + (kind.__dictoffset__ > 0) + (kind.__weakrefoffset__ > 0)
    size = object.__basicsize__ + pointers * struct.calcsize("P")
    return kind is not object and (kind.__basicsize__, kind.__itemsize__) == (size, 0)


def _compare_arrays(actual, expected, tolerance, path, parents):
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape), (
        f"{path}: {actual.dtype}{actual.shape} is not {expected.dtype}{expected.shape}"
    )
    assert _axis_order(actual) == _axis_order(expected), f"{path}: memory order"
    if expected.dtype.names is not None:
        for name in expected.dtype.names:
            _compare_arrays(actual[name], expected[name], tolerance, f"{path}[{name!r}]", parents)
    elif expected.dtype.kind in "OT":
        _compare(list(actual.flat), list(expected.flat), tolerance, f"{path}.flat", parents)
    elif expected.dtype.kind in "biuSUMm" or expected.dtype.type is np.void:
        np.testing.assert_array_equal(actual, expected, err_msg=path)
    elif expected.dtype.kind in "fc" or expected.dtype.name == "bfloat16":
        _compare_floats(actual, expected, *tolerance, path)
    else:
        raise AssertionError(f"{path}: cannot compare arrays of {expected.dtype}")


def _compare_floats(actual, expected, ulps, rtol, atol, path):
    is_bfloat16 = expected.dtype.name == "bfloat16"
    epsilon = 2.0**-7 if is_bfloat16 else float(np.finfo(expected.dtype).eps)
    wide = np.float64 if is_bfloat16 else np.promote_types(expected.dtype, np.float64)
    actual, expected = actual.astype(wide), expected.astype(wide)
    np.testing.assert_allclose(actual, expected, rtol + ulps * epsilon, atol, err_msg=path)
    if not (ulps or rtol or atol) and expected.dtype.kind == "f":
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


def check_without_host(function, *arguments, **settings):
    """`check`, of a function that must make no host call. `explain` would compile it again."""
    with ir_session():
        assert not trace_call(function, arguments, {}, History()).signature.host_calls
    return check(function, *arguments, **settings)


def host_calls_of(compiled):
    """Those of its latest program. `explain` would compile that again."""
    return [each.description for each in compiled._specialisations.programs[0].signature.host_calls]
