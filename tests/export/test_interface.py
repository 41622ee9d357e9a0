"""Names, headers, refusals, state, and what an export may link against."""

import concurrent.futures
import ctypes
import functools
import importlib.metadata
import re
import subprocess

import ml_dtypes
import numpy as np
import pytest
from export.building import KINDS, STRICT, Built, cc, check_exports, compare, export

from ngjit import UnsupportedError, ngjit
from ngjit.export.header import header
from ngjit.export.interface import Interface
from ngjit.export.names import Scope

X = np.arange(4.0)


@pytest.mark.parametrize(
    ("python", "c"),
    [
        ("step", "step"),
        ("_helper", "_helper"),
        ("<lambda>", "lambda"),
        ("double", "double_"),
        ("main", "main_"),
        ("expf", "expf_"),
        ("int8_t", "int8_t_"),
        ("INT8_MAX", "INT8_MAX_"),
        ("größe", "gru00f6u00dfe"),
        ("__call__", "py___call__"),
        ("ngjit_main", "py_ngjit_main"),
        ('2 */ "\n', "py_2"),
        ("", "py_"),
    ],
)
def test_names(python, c):
    assert Scope(is_global=True).add(python) == c


def test_names_are_distinct():
    assert list(map(Scope().add, ["int", "int_", "a.b", "a_b", "exp"])) == (
        ["int_", "int__", "a_b", "a_b_", "exp"]
    )


GNU = ["-std=gnu2x", "-D_GNU_SOURCE", "-Wall", "-Werror"]


@pytest.mark.parametrize("name", ["fadd", "iszero", "strsep", "stpcpy"])
def test_a_name_from_libc_is_kept_and_builds_in_gnu_modes(tmp_path, name):
    def function(x, BYTE_ORDER):
        return x + BYTE_ORDER

    function.__name__ = name
    built = Built(ngjit(function).lower(X, X), "c", tmp_path, GNU)
    compare(built, function, (X, X))
    assert built.name == name
    main = tmp_path / "main.c"
    main.write_text(
        f'#include "{built.path.stem}.h"\n#include <math.h>\n#include <string.h>\n'
        f"int main(void) {{ double x[4] = {{3}}, y[4]; return {name}(x, x, y) + (y[0] != 6); }}\n"
    )
    for flags in (GNU, STRICT):
        cc(*flags, main, built.path, "-o", tmp_path / "main", "-lm")
        subprocess.run([tmp_path / "main"], check=True)


def test_every_name_in_this_systems_headers_can_be_declared(tmp_path):
    source = tmp_path / "names.c"
    includes = "".join(f"#include <{each}.h>\n" for each in ("math", "stdint", "stdlib", "string"))
    source.write_text(includes)
    cc(*GNU, "-E", "-P", "-dD", source, "-o", tmp_path / "names.i")
    names = set(re.findall(r"\b[A-Za-z]\w*", (tmp_path / "names.i").read_text()))
    assert "strsep" in names
    in_c = map(Scope(is_global=True).add, sorted(names))
    source.write_text(includes + "".join(header(Interface(name)) for name in in_c))
    cc(*GNU, "-fsyntax-only", source)


@pytest.mark.parametrize("name", ["exp", "body_0", "größe */"])
def test_no_python_text_breaks_the_c(tmp_path, name):
    def awkward(double, π, NAN, result, restrict, text):
        return np.vectorize(np.exp)(double) + π * NAN + result + restrict['"*/\\\n']

    awkward.__name__ = name
    arguments = X, 1.0, X, 2.0, {'"*/\\\n': X}, "*/ /* ??/\n\\"
    for built in check_exports(tmp_path, awkward, arguments, ulps=4):
        assert built.header.isascii()
        cc(*STRICT, "-fsyntax-only", "-include", "math.h", built.path.with_suffix(".h"))


def test_the_header_declares_arguments_then_results(tmp_path):
    def scale(x, counts, factor, shift):
        counts += 1
        return x * factor + shift, x.sum() > 0

    lowered = ngjit(scale).lower(np.ones(3, "f4"), np.ones(2, "u1"), shift=1, factor=0.5)
    lowered.export_c(str(tmp_path / "a.b.c"))
    header = (tmp_path / "a.b.h").read_text()
    assert " ".join(header.split()).count(
        "int scale( const float *x, uint8_t *counts, double factor, int64_t shift, "
        "float *result_0, bool *result_1);"
    )
    lowered.export_object(tmp_path / "other.o")
    assert (tmp_path / "other.h").read_text() == header


def test_a_specialised_argument_is_checked(tmp_path):
    def total(x, axis, keepdims, size):
        return x.sum(axis, keepdims=keepdims), np.ones(size)

    x = X.reshape(2, 2)
    for built in check_exports(tmp_path, total, (x, 1, True, 3)):
        assert built.meaning(built(x, 0, True, 3)[0]) == "axis is not 1"
        assert built.meaning(built(x, 1, False, 3)[0]) == "keepdims is not True"
        assert built.meaning(built(x, 1, True, 4)[0]) == "size is not 3"


def test_one_array_passed_twice_makes_two_parameters(tmp_path):
    def accumulate(total, x):
        total += 2 * x

    built = Built(ngjit(accumulate).lower(X, X), "c", tmp_path)
    compare(built, accumulate, (X, X + 5))
    ngjit(lambda a, b: a if a is b else -b).lower(X, X).export_c(tmp_path / "same.c")
    assert "Compiled for a being b." in (tmp_path / "same.h").read_text()


class Filter:
    def __init__(self):
        self.gain, self.taps, self.state = 0.5, np.array([1.0, 2.0]), np.array([4.0, 8.0])

    @ngjit
    def feed(self, sample):
        self.state[:] = self.state * self.gain + self.taps * sample
        return self.state.sum()


@pytest.mark.parametrize("kind", KINDS)
def test_a_methods_object_is_embedded_and_what_it_writes_is_a_variable(tmp_path, kind):
    model = Filter()
    built = Built(model.feed.lower(1.0), kind, tmp_path)
    assert "int feed(double sample, double *result);" in built.header
    assert "extern double feed_state[];" in built.header
    for sample in (1.0, -3.0):
        assert built(sample) == (0, [model.feed.py_func(sample)])
    assert list((ctypes.c_double * 2).in_dll(built.library, "feed_state")) == list(model.state)


def test_a_partial_has_the_name_of_its_function(tmp_path):
    def shifted(by, x):
        return x + by

    built, _ = check_exports(tmp_path, functools.partial(shifted, X), (X,))
    assert "int shifted(const double *x, double *result);" in built.header


def test_calls_may_run_at_once(tmp_path):
    def smooth(x, steps):
        for _ in range(steps):
            x = (x + x[::-1] * 0.5) / 1.25
        return x

    inputs = [np.random.default_rng(seed).random(3000) for seed in range(8)]
    for built in check_exports(tmp_path, smooth, (inputs[0], 1)):
        with concurrent.futures.ThreadPoolExecutor(4) as pool:
            found = list(pool.map(functools.partial(_first_result, built), inputs))
        np.testing.assert_array_equal(found, [smooth(x, 1000) for x in inputs])


def _first_result(built, x):
    return built(x, 1000)[1][0]


def test_an_object_defines_one_symbol(tmp_path):
    def norm(x):
        return np.sqrt(np.exp(x) @ x)

    path = export(ngjit(norm).lower(np.ones(1 << 20)), "object", tmp_path)
    listing = subprocess.run(["nm", "-gP", path], capture_output=True, text=True, check=True).stdout
    symbols = [line.split()[:2] for line in listing.splitlines()]
    assert [name.lstrip("_") for name, kind in symbols if kind != "U"] == ["norm"]
    assert "ngjit" not in listing


LOG = []


def sorts(x):
    return np.linalg.svd(x.reshape(2, 2))[1] + 1


def logs(x):
    LOG.append(x.sum())


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("function", "message"),
    [
        (sorts, r"(?s)svd is a host call.*test_interface.py.*np.linalg.svd"),
        (logs, r"changes a Python object \(LOG\)"),
        (lambda x: (x, range(3)), "cannot return this range"),
    ],
)
def test_what_needs_python_is_refused_and_writes_nothing(tmp_path, kind, function, message):
    with pytest.raises(UnsupportedError, match=message):
        export(ngjit(function).lower(X), kind, tmp_path)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("function", "argument", "name"),
    [
        (lambda x: x.copy(), X.astype(ml_dtypes.bfloat16), "bfloat16"),
        (lambda x: x.astype(np.float16).astype(float), X, "float16"),
    ],
)
def test_c_has_no_16_bit_floats(tmp_path, function, argument, name):
    with pytest.raises(UnsupportedError, match=rf"(?s)no type for {name}\..*export_object"):
        ngjit(function).lower(argument).export_c(tmp_path / "half.c")


def test_only_c_needs_the_extra(tmp_path, monkeypatch):
    def missing(name):
        raise importlib.metadata.PackageNotFoundError(name)

    lowered = ngjit(np.negative).lower(X)
    monkeypatch.setattr(importlib.metadata, "distribution", missing)
    with pytest.raises(ImportError, match=r"ngjit\[emitc\]"):
        lowered.export_c(tmp_path / "f.c")
    compare(Built(lowered, "object", tmp_path), np.negative, (X,))


def test_the_header_never_replaces_the_export(tmp_path):
    with pytest.raises(ValueError, match="its own header"):
        ngjit(lambda x: -x).lower(X).export_c(tmp_path / "f.h")
