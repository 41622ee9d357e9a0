"""The oracle rejects each kind of difference, and whatever it cannot compare."""

import collections
import dataclasses
import datetime
import decimal
import enum
import fractions
import functools
import io
import itertools
import math
import mmap
import pathlib
import random
import re
import threading
import types

import ml_dtypes
import numpy as np
import pytest
from oracle import assert_same


class Plain:
    def __init__(self, **attributes):
        for name, value in attributes.items():
            setattr(self, name, value)

    def method(self):
        pass

    def other(self):
        pass


class Slotted:
    __slots__ = ("__private", "a")
    __init__ = Plain.__init__


class Mixed(Slotted):
    pass


class Items(list):
    pass


class Counter(itertools.count):
    """It has attributes, but its state is not among them."""


@dataclasses.dataclass(slots=True)
class Record:
    a: object


Colour = enum.Enum("Colour", "RED GREEN")


def noted(value, note):
    value.note = note
    return value


def caused(cause):
    error = ValueError()
    error.__cause__ = cause
    return error


def cycle(item):
    items = [item]
    items.append(Plain(owner=items))
    return items


def mapped(contents):
    memory = mmap.mmap(-1, len(contents))
    memory[:] = contents
    return memory


def after_one_normal(generator):
    generator.standard_normal()
    return generator


# How to make a value of something, and two such things that give different values.
DIFFERENCES = {
    "type": (lambda v: v, 1, True),
    "int": (int, "1000", "1001"),
    "str": (str, 10, 11),
    "float": (float, "1", "1.0000000000000002"),
    "zero": (float, "0", "-0"),
    "nan": (float, "nan", "1"),
    "complex": (complex, "1+1j", "1+2j"),
    "bytes": (bytes, [1, 2], [1, 3]),
    "bytearray": (bytearray, b"a", b"b"),
    "memoryview": (memoryview, b"a", b"b"),
    "mmap": (mapped, b"a", b"b"),
    "length": (list, (1,), (1, 2)),
    "set": (set, [1], [2]),
    "set size": (set, [1], [1, 2]),
    "set item type": (set, [1], [1.0]),
    "frozenset nested type": (frozenset, [(1, 2)], [(True, 2)]),
    "dict value": (lambda v: {"a": v}, 1, 2),
    "dict key": (dict.fromkeys, "a", "b"),
    "dict key type": (dict.fromkeys, [1], [np.int64(1)]),
    "dict order": (dict.fromkeys, "ab", "ba"),
    "dict view": (lambda v: {"a": v}.values(), 1, 2),
    "mapping proxy": (lambda v: types.MappingProxyType({"a": v}), 1, 2),
    "default factory": (collections.defaultdict, int, list),
    "deque": (collections.deque, [1], [2]),
    "deque limit": (lambda v: collections.deque([1], v), 2, 3),
    "range": (range, 2, 3),
    "empty range": (lambda v: range(v, 0), 2, 3),
    "slice": (slice, 1, 2),
    "slice bound type": (slice, 1, np.int64(1)),
    "dtype": (np.dtype, "<f8", ">f8"),
    "class": (lambda v: v, int, float),
    "function": (lambda v: v, lambda: 0, lambda: 0),
    "builtin": (lambda v: v, math.sin, math.cos),
    "ufunc": (lambda v: v, np.sin, np.cos),
    "numpy function": (lambda v: v, np.sum, np.prod),
    "module": (lambda v: v, math, np),
    "enum": (Colour, 1, 2),
    "method": (lambda v: getattr(Plain(), v), "method", "other"),
    "method owner": (lambda v: Plain(a=v).method, 1, 2),
    "builtin method owner": (lambda v: [v].append, 1, 2),
    "partial function": (functools.partial, min, max),
    "partial argument": (lambda v: functools.partial(min, v), 1, 2),
    "partial keyword": (lambda v: functools.partial(min, default=v), 1, 2),
    "attribute": (lambda v: Plain(a=np.full(2, v)), 1, 2),
    "attribute name": (lambda v: Plain(**{v: 1}), "a", "b"),
    "slot": (lambda v: Slotted(a=v), 1, 2),
    "empty slot": (lambda v: Slotted(**v), {}, {"a": None}),
    "private slot": (lambda v: Slotted(_Slotted__private=v), 1, 2),
    "inherited slot": (lambda v: Mixed(a=v, b=0), 1, 2),
    "attribute beside slots": (lambda v: Mixed(a=0, b=v), 1, 2),
    "attribute of a list": (lambda v: noted(Items(), v), 1, 2),
    "dataclass": (Record, 1, 2),
    "namespace": (lambda v: types.SimpleNamespace(a=v), 1, 2),
    "cycle": (cycle, 1, 2),
    "exception": (ValueError, "a", "b"),
    "exception attribute": (lambda v: noted(ValueError(), v), 1, 2),
    "exception field": (lambda v: OSError(2, "absent", v), "a", "b"),
    "exception cause": (lambda v: caused(KeyError(v)), 1, 2),
    "generator": (np.random.default_rng, 1, 2),
    "generator that drew": (lambda v: v(np.random.default_rng(1)), lambda g: g, after_one_normal),
    "bit generator": (np.random.MT19937, 1, 2),
    "random state": (np.random.RandomState, 1, 2),
    "random": (random.Random, 1, 2),
    "fraction": (fractions.Fraction, "1/2", "1/3"),
    "decimal": (decimal.Decimal, "1.0", "1.00"),
    "date": (lambda v: datetime.date(2000, 1, v), 1, 2),
    "path": (pathlib.Path, "a", "b"),
    "pattern": (re.compile, "a", "b"),
    "array dtype": (lambda v: np.ones(2, v), "f4", "f8"),
    "array shape": (np.ones, (2,), (1, 2)),
    "array order": (lambda v: np.ones((2, 2), order=v), "C", "F"),
    "bfloat16": (lambda v: np.full(2, v, ml_dtypes.bfloat16), 1, 1 + 2**-7),
    "long double": (lambda v: np.longdouble(1) + v * np.finfo(np.longdouble).eps, 0, 1),
    "object array": (lambda v: np.array([{v}, None]), 1, 2),
    "object array item type": (lambda v: np.array([v], object), 1, 1.0),
    "str array": (np.array, ["a"], ["b"]),
    "bytes array": (np.array, [b"a"], [b"b"]),
    "string array": (lambda v: np.array([v], "T"), "a", "b"),
    "datetime array": (lambda v: np.array([v], "M8[D]"), "NaT", "2000-01-01"),
    "timedelta": (lambda v: np.timedelta64(v, "s"), 1, 2),
    "record array": (lambda v: np.array([(1, v)], "i4,f8"), np.nan, 2),
    "void array": (lambda v: np.array([v], "V1"), b"a", b"b"),
    "mask": (lambda v: np.ma.array([1, 2], mask=v), [0, 1], [0, 0]),
    "fill value": (lambda v: np.ma.array([1, 2], fill_value=v), 1, 2),
}


@pytest.mark.parametrize(("make", "one", "other"), DIFFERENCES.values(), ids=DIFFERENCES)
def test_a_twin_passes_and_a_difference_fails(make, one, other):
    for each in (one, other):
        assert_same(make(each), make(each))
    for actual, expected in itertools.permutations([make(one), make(other)]):
        with pytest.raises(AssertionError) as caught:
            assert_same([actual], [expected])
        assert "result[0]" in str(caught.value) and "cannot compare" not in str(caught.value)


@pytest.mark.parametrize(
    "make",
    [object, threading.Lock, io.StringIO, Counter, lambda: iter([1]), lambda: (i for i in [1])],
)
def test_what_cannot_be_compared_is_the_same_only_as_itself(make):
    value = make()
    assert_same(value, value)
    with pytest.raises(AssertionError, match=r"result\['key'\]\.a: cannot compare"):
        assert_same({"key": Plain(a=make())}, {"key": Plain(a=value)})


def test_tolerances_reach_nested_floats_but_not_keys_or_integers():
    near = np.nextafter(1.0, 2).item()
    for make in (lambda v: Plain(a=collections.deque([v])), lambda v: np.array([v], object)):
        assert_same(make(near), make(1.0), ulps=1)
    for make in (lambda v: {v}, lambda v: {v: 0}, math.ceil):
        with pytest.raises(AssertionError):
            assert_same(make(near), make(1.0), atol=2)
