"""The decorator as its user meets it: options, the memory cache, the logger, errors, fallback."""

import functools
import gc
import inspect
import logging
import traceback
import warnings
import weakref

import numpy as np
import pytest
from runtime.processes import mapped_bytes, needs_proc, run_python

from ngjit import UnsupportedError, ngjit
from ngjit.api import notices, specialisations
from ngjit.errors import is_library_file
from ngjit.rules import trace_call
from ngjit.runtime import disk_cache

X = np.arange(6.0)


def scaled(x, by=2.0):
    """Multiply."""
    return x * by


def test_the_decorator_keeps_the_function_recognisable():
    f = ngjit(parallel=False)(scaled)
    assert (f.py_func, f.__name__, f.__doc__) == (scaled, "scaled", "Multiply.")
    assert inspect.signature(f) == inspect.signature(scaled)
    assert ngjit(f).py_func is scaled and repr(f) == "<ngjit function scaled>"


class Model:
    def __init__(self, weights):
        self.weights = weights

    @ngjit
    def apply(self, x):
        """Weigh."""
        return x * self.weights

    @ngjit
    @staticmethod
    def negated(x):
        return -x

    @ngjit
    @classmethod
    def doubled(cls, x):
        return cls.negated(x) * -2


def test_methods():
    first, second = Model(X), Model(-X)
    np.testing.assert_array_equal([first.apply(X), second.apply(X)], [X * X, -X * X])
    np.testing.assert_array_equal([first.negated(X), Model.doubled(X)], [-X, 2 * X])
    assert first.apply.cache_info().misses == 1
    assert first.apply == first.apply != second.apply
    assert (str(inspect.signature(first.apply)), first.apply.__doc__) == ("(x)", "Weigh.")


@pytest.mark.parametrize(
    ("arguments", "options", "error", "words"),
    [
        ((), {"nopython": True}, TypeError, "nopython= is an option of Numba"),
        (("f8(f8)",), {}, TypeError, "write @ngjit alone"),
        ((["f8(f8)"],), {}, TypeError, "write @ngjit alone"),
        ((), {"paralel": True}, TypeError, "no option 'paralel'"),
        ((), {"parallel": 1}, TypeError, "parallel must be True or False"),
        ((), {"opt_level": 4}, ValueError, "opt_level must be an integer from 0 to 3"),
        ((), {"tile_cache_size": "1M"}, TypeError, "tile_cache_size must be"),
        ((Model,), {}, TypeError, "compiles functions"),
        ((scaled, True), {}, TypeError, "options by keyword"),
    ],
)
def test_a_bad_option_is_named(arguments, options, error, words):
    with pytest.raises(error, match=words):
        ngjit(*arguments, **options)


@pytest.mark.parametrize("name", ["DISABLE", "NUM_THREADS", "OPT_LEVEL", "PRINT_IR", "CPU"])
def test_a_bad_environment_variable_is_named(name, threads, monkeypatch):
    monkeypatch.setenv(f"NGJIT_{name}", "yes")
    with pytest.raises(ValueError, match=f"NGJIT_{name} must be"):
        ngjit(scaled)(X)


def test_ngjit_disable_runs_the_function_itself(monkeypatch):
    monkeypatch.setenv("NGJIT_DISABLE", "1")
    f = ngjit(lambda x: type(x).__mro__)
    assert f(np.ma.array(X))[0] is np.ma.MaskedArray and f.cache_info().misses == 0


def test_cache_info_and_cache_clear(cache_folder):
    f = ngjit(scaled)
    for arguments in [(X, 1.0), (X + 1, 3.0), (X[:5], 1.0), (X, 0.5)]:
        np.testing.assert_array_equal(f(*arguments), scaled(*arguments))
    assert f.cache_info()._asdict() == {"hits": 2, "misses": 2, "disk_hits": 0, "currsize": 2}
    f.cache_clear()
    assert f.cache_info() == (0, 0, 0, 0)
    f(X, 1.0)
    assert f.cache_info() == (0, 1, 1, 1)


def test_a_call_that_fits_no_parameters_raises_pythons_error():
    f = ngjit(scaled)
    np.testing.assert_array_equal(f(by=3.0, x=X), 3 * X)
    with pytest.raises(TypeError, match=r"scaled\(\) got an unexpected keyword argument 'self'"):
        f(X, self=1)


def code_of(f):
    """A weak reference to what keeps the machine code of the last program used."""
    return weakref.ref(f._specialisations.programs[0].keeper)


def test_the_least_recently_used_program_is_evicted_and_freed(monkeypatch):
    monkeypatch.setattr(specialisations, "MAX_PROGRAMS", 2)
    f, codes = ngjit(scaled), {}
    for size in (1, 2, 1, 3):
        f(X[:size])
        codes[size] = code_of(f)
    assert f.cache_info().currsize == 2
    assert [size for size, code in codes.items() if code()] == [1, 3]


@needs_proc
@pytest.mark.parametrize("drop", ["the function", "the cache"])
def test_dropping_frees_code_and_scratch(drop):
    @ngjit
    def f(positions):
        table = np.empty(1 << 25)  # 256 MiB, of which a few pages are touched
        table[positions] = 1
        return table[positions].sum()

    assert f(np.arange(3)) == 3
    code, before = code_of(f), mapped_bytes()
    if drop == "the cache":
        f.cache_clear()
    else:
        del f
    assert code() is None and before - mapped_bytes() > 250 << 20


def test_no_argument_outlives_the_call_that_compiled():
    f, x, model = ngjit(lambda x, model: x * model.weights), X.copy(), Model(X.copy())
    held = [weakref.ref(each) for each in (x, model, model.weights)]
    gc.disable()
    try:
        f(x, model)
        del x, model
        assert [each() for each in held] == [None] * 3
    finally:
        gc.enable()


def test_recompiling_warns_once_and_names_the_argument(monkeypatch):
    monkeypatch.setattr(notices, "SECONDS_BEFORE_WARNING", 0)
    f = ngjit(lambda fixed, growing: fixed[0] * growing, dynamic=False)
    with pytest.warns(RuntimeWarning, match=r"because growing keeps changing.*shape") as warned:
        for size in range(1, 6):
            f(X, X[:size])
    assert [each.filename for each in warned] == [__file__]


def test_the_logger_says_why_each_compilation_happens(caplog):
    def add(x):
        return helper(x)

    f, helper = ngjit(add, dynamic=False), np.negative
    with caplog.at_level(logging.INFO, "ngjit"):
        for x in (X, X, X[:3], X[::2], X[:3].astype("f4")):
            f(x)
        helper = np.square
        f(x)
    assert [message.partition("add")[2] for message in caplog.messages] == [
        "",
        " again: x has shape (3,), not (6,)",
        " again: x has strides (16,), not (8,)",
        " again: x has dtype float32, not float64",
        " again: helper is another object",
    ]


def mismatched(x):
    return x + x[:4]


def misspelt(x):
    return x.sumn()


def undefined(x):
    return x + nowhere  # noqa: F821


def unsupported(x):
    return x.astype(object)


def out_of_range(x):
    return x[x.argmax() + 1]


@pytest.mark.parametrize(
    ("helper", "error", "ours"),
    [
        (mismatched, ValueError, 1),
        (undefined, NameError, 1),
        (unsupported, UnsupportedError, 1),
        (misspelt, AttributeError, 4),
    ],
)
@pytest.mark.parametrize("method", ["__call__", "lower"])
def test_a_traceback_shows_the_users_frames_and_few_of_ours(helper, error, ours, method):
    def outer(x):
        return helper(x)

    with pytest.raises(error) as caught:
        getattr(ngjit(outer), method)(X)
    frames = traceback.extract_tb(caught.tb)[1:]
    users = [frame.name for frame in frames if not is_library_file(frame.filename)]
    assert users == ["outer", helper.__name__] and len(frames) <= len(users) + ours


def test_the_debug_level_shows_every_frame(caplog):
    with caplog.at_level(logging.DEBUG, "ngjit"), pytest.raises(ValueError) as caught:
        ngjit(mismatched)(X)
    assert "trace_call" in [frame.name for frame in traceback.extract_tb(caught.tb)]


def test_fallback_warns_once_and_still_compiles_what_it_can():
    class Tagged(np.ndarray):
        pass

    f, tagged = ngjit(scaled, fallback=True), X.view(Tagged)
    with pytest.warns(RuntimeWarning, match="scaled runs as plain NumPy: .*Tagged") as warned:
        for argument in (tagged, tagged, tagged[:2], X.astype(object), X, X):
            result = f(argument)
            assert type(result) is type(argument) and (result == 2 * argument).all()
    assert len(warned) == 1 and f.cache_info()[:2] == (1, 1)


def test_fallback_makes_each_write_once():
    @ngjit(fallback=True)
    def f(x, log):
        x += 1
        log.append("called")
        return x.astype(object)

    x, log = np.zeros(3), []
    with pytest.warns(RuntimeWarning, match="test_dispatcher.py, line"):
        f(x, log)
    assert (list(x), log) == ([1, 1, 1], ["called"])


def test_fallback_is_not_for_the_users_own_errors():
    with warnings.catch_warnings(action="error"):
        with pytest.raises(ValueError, match="broadcast"):
            ngjit(mismatched, fallback=True)(X)
        with pytest.raises(IndexError):
            ngjit(out_of_range, fallback=True)(X)


@pytest.mark.parametrize("changes", [1, 3])
def test_a_variable_that_changes_between_tracing_and_running(monkeypatch, changes):
    def trace_then_change(*arguments):
        nonlocal step
        traced = trace_call(*arguments)
        step = next(steps, step)
        return traced

    step, steps = np.sign, iter([np.negative, np.square, np.floor][:changes])
    monkeypatch.setattr("ngjit.rules.trace_call", trace_then_change)
    f = ngjit(lambda x: step(x))
    if changes == specialisations.MAX_ATTEMPTS:
        with pytest.raises(UnsupportedError, match="changes each time it is read: step is another"):
            f(X)
    np.testing.assert_array_equal(f(X), np.floor(X) if changes > 1 else -X)


def test_a_partial_compiles():
    np.testing.assert_array_equal(ngjit(functools.partial(scaled, by=3))(X), 3 * X)


def test_importing_the_package_loads_no_compiler():
    code = "import sys, ngjit; print({'mlir', 'llvmlite'} & set(sys.modules))"
    assert run_python("-c", code).stdout == "set()\n"


def test_the_command_describes_the_machine_and_clears_only_our_files(cache_folder):
    ngjit(scaled)(X)
    (cache_folder / "notes.txt").write_text("mine")
    shown = run_python("-m", "ngjit", NGJIT_NUM_THREADS="5").stdout
    assert np.__version__ in shown and f"{cache_folder} (1 entries" in shown
    assert ["threads", "5"] in [line.split() for line in shown.splitlines()]
    assert "(0 entries" in run_python("-m", "ngjit", "--clear-cache").stdout
    assert not disk_cache.entries() and (cache_folder / "notes.txt").exists()
    refused = run_python("-m", "ngjit", NGJIT_CPU="z80")
    assert refused.returncode == 1 and refused.stderr.startswith("NGJIT_CPU must be")


def test_decorating_loads_neither_the_rules_nor_the_passes():
    script = "import sys, ngjit; ngjit.ngjit(lambda x: x + 1); print(*sys.modules)"
    loaded = run_python("-c", script).stdout.split()
    assert "ngjit.api.dispatcher" in loaded
    assert "ngjit.rules" not in loaded and "ngjit.passes" not in loaded


@pytest.mark.parametrize("is_enabled", [True, False])
def test_compiling_leaves_the_collector_as_it_was(is_enabled):
    (gc.enable if is_enabled else gc.disable)()
    try:
        with pytest.raises(ValueError, match="broadcast"):
            ngjit(lambda x: x + np.ones(len(x) + 1))(X)
        assert gc.isenabled() == is_enabled
    finally:
        gc.enable()


def test_the_log_names_the_two_arrays_that_now_overlap(caplog):
    @ngjit
    def update(weights, gradients):
        for weight, gradient in zip(weights, gradients, strict=True):
            weight -= gradient

    weights, gradients = list(np.ones((3, 4))), list(np.ones((3, 4)))
    update(weights, gradients)
    with caplog.at_level(logging.INFO, "ngjit"):
        update(weights, [*gradients[:2], weights[1][:]])
    assert "weights[1] overlaps gradients[2]" in caplog.text
    np.testing.assert_array_equal(np.array(weights)[:, 0], [-1, -1, 1])
