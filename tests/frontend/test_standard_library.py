"""Calls of Python's own modules that are pure, or that only look something up."""

import csv
import ctypes
import decimal
import hmac
import ipaddress
import os
import sys
import tomllib

import numpy as np
import pytest
from oracle import check

from ngjit import UnsupportedError, ngjit

X = np.arange(3.0)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x + ctypes.c_uint8(300).value + ctypes.c_float(0.1).value,
        lambda x: x * tomllib.loads("rate = 0.5")["rate"],
        lambda x: x + len(next(csv.reader(["a,b"]))) + len(os.fsencode("name")),
        lambda x: x + int(ipaddress.ip_address("0.0.1.2")) + hmac.digest(b"a", b"b", "sha256")[0],
    ],
)
def test_pure_functions(function):
    check(function, X)


def test_a_setting_is_looked_up_at_every_call():
    compiled, before = (
        check(lambda x: x * sys.get_int_max_str_digits(), X),
        sys.get_int_max_str_digits(),
    )
    sys.set_int_max_str_digits(5000)
    try:
        assert compiled(X)[1] == 5000
    finally:
        sys.set_int_max_str_digits(before)


def test_a_function_finds_its_own_name_and_line():
    def located(x):
        if x.ndim:
            frame = sys._getframe()
            return x + len(frame.f_code.co_filename), frame.f_code.co_name

    def line(x):
        return x + sys._getframe().f_lineno

    check(located, X)
    check(line, X)
    for function in (lambda x: sys._getframe(1), lambda x: sys._getframe().f_locals):
        with pytest.raises(UnsupportedError, match="frame"):
            ngjit(function)(X)


def test_decimals_follow_the_context():
    third = ngjit(lambda x: x * float(decimal.Decimal(1) / 3))
    for digits, expected in ((2, 0.33), (4, 0.3333), (2, 0.33)):
        with decimal.localcontext(prec=digits):
            assert third(np.ones(1)) == expected
