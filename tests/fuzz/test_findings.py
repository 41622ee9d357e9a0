"""Faults that generated programs found, each in its smallest form."""

import platform

import numpy as np
import pytest
from oracle import check
from samples import whole

only_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="runs x86 code")


@only_x86
def test_integers_become_float16_without_conversion_instructions(monkeypatch):
    monkeypatch.setenv("NGJIT_CPU", "sse")
    check(lambda x, y: (x + y, x[0] + y[0]), whole(37, "i1"), whole(37, "f2"))


def test_arange_of_a_complex_dtype():
    check(lambda: np.arange(2, 5, 0.3, dtype=np.complex64))
