"""What `help`, editors and type checkers see of a decorated function."""

import doctest
import inspect
import pydoc
import sys
import typing
from pathlib import Path

import numpy as np
from mypy import api as mypy

import ngjit as package
from ngjit import ngjit


@ngjit
def scale(x: np.ndarray, /, factor: float = 2.0, *, shift: int = 0) -> np.ndarray:
    """Stretch, then shift.

    >>> scale(np.arange(2.0))
    array([0., 2.])
    """
    return factor * x + shift


class Spring:
    def __init__(self, stiffness):
        self.stiffness = stiffness

    @ngjit
    def force(self, x, rest=0.0):
        """Hooke's law."""
        return -self.stiffness * (x - rest)


def test_keeps_the_name_signature_annotations_docstring_and_source():
    plain = scale.py_func
    for read in (inspect.signature, typing.get_type_hints, inspect.getdoc, inspect.getsource):
        assert read(scale) == read(plain)
    assert (scale.__name__, scale.__qualname__, scale.__module__) == ("scale", "scale", __name__)


def test_help_and_doctest_find_it():
    text = pydoc.render_doc(scale, renderer=pydoc.plaintext)
    assert "Stretch, then shift." in text
    assert "factor: float = 2.0" in text
    results = doctest.testmod(sys.modules[__name__])
    assert (results.attempted, results.failed) == (1, 0)


def test_methods_of_all_instances_share_one_compilation():
    soft, stiff, x = Spring(2.0), Spring(5.0), np.arange(3.0)
    assert str(inspect.signature(soft.force)) == "(x, rest=0.0)"
    assert inspect.getdoc(soft.force) == "Hooke's law."
    np.testing.assert_array_equal(soft.force(x), -2 * x)
    np.testing.assert_array_equal(stiff.force(x), -5 * x)
    stiff.stiffness = 7.0
    np.testing.assert_array_equal(Spring.force(stiff, x), -7 * x)
    assert Spring.force.cache_info().misses == 1


# Under --strict an ignore that is not needed is an error, so each one demands its error.
TYPED_CLIENT = """
from typing import assert_type
from ngjit import ngjit

@ngjit
def plain(x: float, *, n: int = 1) -> float:
    return x * n

@ngjit(fastmath=True)
def with_options(x: float) -> tuple[float, int]:
    return x, 1

class Spring:
    @ngjit
    def force(self, x: float) -> float:
        return x

assert_type(plain(1.0, n=2), float)
assert_type(plain.py_func(1.0), float)
assert_type(with_options(1.0), tuple[float, int])
assert_type(Spring().force(1.0), float)
assert_type(plain.cache_info().hits, int)
assert_type(plain.lower(1.0).assembly(), str)
assert_type(plain.explain(1.0).scratch_bytes, int)
plain("text")  # type: ignore[arg-type]
plain(1.0, m=2)  # type: ignore[call-arg]
with_options()  # type: ignore[call-arg]
Spring().force("text")  # type: ignore[arg-type]
"""


def test_a_type_checker_sees_the_parameters_and_the_result(tmp_path, monkeypatch):
    monkeypatch.setenv("MYPYPATH", str(Path(package.__file__).parent.parent))
    monkeypatch.chdir(tmp_path)
    report, errors, status = mypy.run(["--strict", "--follow-imports=silent", "-c", TYPED_CLIENT])
    assert status == 0, report + errors
