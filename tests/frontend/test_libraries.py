"""A library's code is constant only if it is known to be pure. Its objects never go stale."""

import array
import collections
import copy
import decimal
import enum
import functools
import importlib
import itertools
import json
import logging
import mmap
import operator
import os
import random
import sys
import time
import webbrowser
import zoneinfo
from datetime import datetime

import numpy as np
import pytest
from oracle import assert_same, check
from scipy import fft, integrate, interpolate, optimize, signal, sparse, special, stats
from scipy.cluster.vq import kmeans2
from scipy.sparse.linalg import splu
from scipy.spatial.transform import Rotation
from scipy.stats import qmc

from ngjit import UnsupportedError, ngjit, ops
from ngjit.frontend.outside import provenance

X = np.linspace(1.0, 2.0, 6)


def agree(scenario):
    """The scenario takes a decorator, and must see the same with ngjit as with none."""
    assert_same(scenario(ngjit), scenario(lambda f: f), rtol=1e-13)


def test_samplers_draw_at_every_call():
    def scenario(jit):
        @jit
        def f(x, rng, engine):
            turned = x[:3] @ Rotation.random(rng=rng).as_matrix()
            return turned, engine.num_generated, engine.random(4), engine.num_generated

        rng, engine = np.random.default_rng(0), qmc.Sobol(2, seed=1)
        return [f(X, rng, engine) for _ in range(3)]

    agree(scenario)


def test_compiling_leaves_the_global_generator_alone():
    def scenario(jit):
        def f(x):
            known = kmeans2(np.arange(6.0), 2, minit="points")[1]
            return kmeans2(x, 2, minit="points"), known[0], Rotation.random().as_quat()

        np.random.seed(0)
        return jit(f)(X), np.random.rand()

    agree(scenario)


def test_a_copy_of_an_outside_generator_is_made_at_every_call():
    def scenario(jit):
        rng = np.random.default_rng(0)
        f = jit(lambda: copy.deepcopy(rng).random())
        return f(), f(), rng.random(), f()

    agree(scenario)


def test_pure_functions_of_constants_are_constants():
    def f(x):
        taps, _ = signal.butter(2, 0.2)
        padded = np.zeros(fft.next_fast_len(13)) + stats.norm.ppf(0.975)
        stamp = datetime(2020, 1, 1, tzinfo=zone).timestamp()
        return x[:3] * taps, padded, stamp, sparse.eye(3).toarray()

    zone = zoneinfo.ZoneInfo("UTC")
    assert not check(f, X).explain(X).host_calls


def test_a_guard_repeats_a_call_whose_result_must_be_a_constant():
    def scenario(jit):
        a = sparse.csr_array(np.eye(3))
        f = jit(lambda x: x.reshape(2, 3).sum(axis=int(a.count_nonzero()) % 2))
        before = f(X)
        a.data[0] = 0
        return before, f(X)

    agree(scenario)


def test_look_ups_see_the_world_as_it_is(tmp_path):
    def scenario(jit):
        path, logger = tmp_path / jit.__name__, logging.getLogger("ngjit_test_levels")
        f = jit(lambda: (os.path.exists(path), logging.getLogger("ngjit_test_levels").level))
        logger.setLevel(10)
        before = f()
        path.touch()
        logger.setLevel(20)
        return before, f()

    agree(scenario)


def test_changes_to_an_outside_object_are_seen():
    def scenario(jit):
        a, spline = sparse.csr_array(np.eye(6)), interpolate.CubicSpline(X, X**2)
        f = jit(lambda x: (x / a.diagonal() + a @ x + x @ a.T + (2 * a).sum(), spline(1.5)))
        seen = [f(X)]
        a.data *= 2
        spline.c *= 3
        seen.append(f(X))
        spline.c = np.stack([spline.c, spline.c], axis=-1)  # which changes the result's shape
        return seen, f(X)

    agree(scenario)


def test_a_function_changes_an_outside_object_in_order():
    def scenario(jit):
        a, spline = sparse.csr_array(np.eye(6)), interpolate.CubicSpline(X, X**2)

        @jit
        def f(x):
            before = a @ x
            a.data *= 2
            spline.extrapolate = False
            inside = spline(x * 1.5)
            spline.extrapolate = True
            return before, a @ x, inside, spline(x * 1.5)

        return f(X), f(X), a.toarray()

    agree(scenario)


def test_an_object_made_of_constants_changes_at_run_time():
    def assemble(x):
        k = sparse.lil_array((1, 1))
        for _ in range(len(x)):
            k[0, 0] += 1.0
        if x[0] > 100:
            k[0, 0] += 10.0
        return k.toarray()

    def fill(x):
        k = sparse.csr_array((6, 6)) + sparse.eye_array(6)
        before = k.dot(x)
        k.setdiag(x)
        return before, k @ x

    for f in (assemble, fill):
        assert_same(check(f, X)(X + 100), f(X + 100))


def test_an_object_made_by_a_host_call_can_be_returned():
    check(lambda seed: np.random.default_rng(seed), 3)


@pytest.fixture
def package(tmp_path, monkeypatch):
    """A package that counts as installed, and that nobody has listed."""
    (tmp_path / "ngjit_test_package.py").write_text(
        "import logging, random, statistics\n"
        "count = 0\n"
        "def ticket():\n"
        "    global count\n"
        "    count += 1\n"
        "    return count\n"
        "def scaled(x):\n"
        "    return x * ticket()\n"
        "def opaque(x):\n"
        "    print('printed')\n"
        "    logging.getLogger('package').warning('logged')\n"
        "    return eval('float(x.sum())') + random.random()\n"
        "class Progress:\n"
        "    def __init__(self, items):\n"
        "        self.items = eval('items')\n"
        "    def __iter__(self):\n"
        "        for item in self.items:\n"
        "            print('at', item)\n"
        "            yield item\n"
        "        print('done')\n"
        "def tridiagonal(x):\n"
        "    from scipy.linalg import lapack\n"
        "    return lapack.dgtsv(x[1:], 4 * x, x[1:], x + 1)[3] * 2\n"
        "def checked(x):\n"
        "    return eval('x + 1')\n"
        "log = []\n"
        "def logged(x):\n"
        "    log.append(ticket())\n"
        "    return eval('x + count')\n"
        "def halved(x):\n"
        "    return x / 2\n"
        "def clear_if_writeable(x):\n"
        "    eval('x.fill(0) if x.flags.writeable else None')\n"
        "def grow(items):\n"
        "    eval('items.append(1)')\n"
    )
    prefixes = (*provenance.installed_prefixes(), str(tmp_path))
    monkeypatch.setattr(provenance, "installed_prefixes", lambda: prefixes)
    monkeypatch.syspath_prepend(tmp_path)
    yield importlib.import_module("ngjit_test_package")
    del sys.modules["ngjit_test_package"]


def test_another_packages_code_is_followed(package):
    f = ngjit(lambda x: package.scaled(x) + package.ticket())
    assert_same([f(X), f(X), package.count], [X + 2, X * 3 + 4, 4])
    assert not f.explain(X).host_calls


def test_what_cannot_be_followed_is_a_host_call_whose_trials_are_not_seen(package, capsys, caplog):
    def scenario(jit):
        package.random.seed(0)
        caplog.clear()
        f = jit(lambda x: package.opaque(x * 2))
        return f(X), f(-X), capsys.readouterr().out, caplog.messages

    agree(scenario)


def test_a_loop_draws_on_a_packages_iterable_at_every_call(package, capsys):
    def scenario(jit):
        @jit
        def f(x, n):
            for step in package.Progress(range(n)):
                x = x + (1, 2, 3)[step]
                print(x[0])
            return x

        return f(X, 3), f(-X, 3), f(X, 2), capsys.readouterr().out

    agree(scenario)


def test_what_can_be_neither_is_refused_by_name(package):
    memory, log, matrix = bytearray(6), [], sparse.csr_array(np.eye(3))

    def write_through_view(x):
        np.frombuffer(memory, np.uint8)[:] = x

    def write_under_view(x):
        view = np.frombuffer(memory, np.uint8)
        memory[0] = 1
        return view + x

    def count_after_write(x):
        matrix.data[0] = 0
        return x.reshape(2, 3).sum(axis=int(matrix.count_nonzero()) % 2)

    for function, name in [
        (count_after_write, "count_nonzero"),
        (lambda x: webbrowser.get(), "webbrowser.get"),
        (lambda x: package.grow(log), "grow changes a list"),
        (write_through_view, "frombuffer"),
        (write_under_view, "frombuffer"),
    ]:
        with pytest.raises(UnsupportedError, match=name):
            ngjit(function)(X)
    assert not any(memory) and not log


def test_a_host_call_of_a_bound_method_keeps_its_effect():
    log = []
    f = ngjit(lambda x: ops.host_call(log.append, x[0]))
    f(X), f(-X)
    assert log == [1.0, -1.0]


@pytest.mark.parametrize(
    ("function", "arguments"),
    [
        (lambda r: r.stop, [range(0, 3, 2), range(0, 4, 2)]),
        (lambda d: d["new"], [collections.defaultdict(int), collections.defaultdict(float)]),
        (lambda d: d[0], [collections.deque([0.0]), collections.deque([-0.0])]),
        (lambda a: a.typecode, [array.array("i"), array.array("d")]),
        (lambda d: str(d), [decimal.Decimal("1.0"), decimal.Decimal("1.00")]),
        (lambda s: list(s), [frozenset([1]), frozenset([1.0])]),
    ],
)
def test_equal_values_that_differ_are_told_apart(function, arguments):
    compiled = ngjit(function)
    for argument in arguments:
        assert_same(compiled(copy.copy(argument)), function(copy.copy(argument)))


def test_a_deque_keeps_its_limit():
    def scenario(jit):
        @jit
        def push(window, value):
            window.append(value)
            return sum(window) / len(window)

        windows = [collections.deque(maxlen=1), collections.deque(maxlen=2)]
        return [push(window, value) for window in windows for value in (1.0, 2.0)]

    agree(scenario)


def test_attributes_of_values_stay_fresh():
    def scenario(jit):
        class Length(float):
            pass

        class Pair(collections.namedtuple("Pair", "a b")):
            unit = 1

        class Items(list):
            unit = 1

        colour = enum.Enum("Colour", "red").red
        f, seen = jit(lambda x, owner: x * owner.unit), []
        for owner in (Length(2.0), colour, Pair(1, 2)):
            seen.append(f(X, owner) if hasattr(owner, "unit") else None)
            for owner.unit in (2, 3):
                seen.append(f(X, owner))
        return seen, f(X, Items())

    agree(scenario)


def test_an_instance_may_come_to_hide_its_classs_attribute():
    def scenario(jit):
        class Model:
            rate = 1.0

        @jit
        def f(model):
            Model.rate = 2.0
            return model.rate

        model = Model()
        before = f(model)
        model.rate = 5.0
        return before, f(model)

    agree(scenario)


def test_an_array_of_a_class_is_updated_in_place():
    class Totals:
        sums = np.zeros(6)

    @ngjit
    def add(x):
        Totals.sums += x

    add(X), add(X)
    assert_same(Totals.sums, 2 * X)


def test_a_record_is_a_view_of_its_array():
    def scenario(jit):
        table = np.zeros(2, [("mass", "f8"), ("count", "i4")])
        record, weigh = table[0], jit(lambda r, x: x * r["mass"])

        @jit
        def add(r, x):
            r["mass"] += x[1]

        seen = [weigh(record, X)]
        table["mass"] = 3
        add(record, X)
        return seen, weigh(record, X), table

    agree(scenario)


def test_a_view_of_mapped_memory_is_an_outside_array():
    def scenario(jit):
        memory = mmap.mmap(-1, 6)

        @jit
        def f(x):
            view = np.frombuffer(memory, np.uint8)
            view += 1
            return view * x

        first = f(X)
        memory[0] = 9
        return first, f(X), memory[:]

    agree(scenario)


def test_an_iterator_keeps_its_position_between_loops():
    def f(a, b):
        signs, total = itertools.cycle([1.0, -1.0]), 0.0
        for value in a:
            total += value * next(signs)
        for value in b:
            total += value * next(signs)
        return total

    check(f, X, X[:5])


def test_python_code_inside_a_ufunc_or_a_container_is_not_frozen():
    def scenario(jit):
        settings = {"gain": 1.0}
        scaled = np.frompyfunc(lambda v: v * settings["gain"], 1, 1)
        pieces = [lambda v: v * settings["gain"], 0.0]
        compiled = [
            jit(lambda x: x * float(scaled(2.0))),
            jit(lambda x: x * np.piecewise(2.0, [True], pieces)),
        ]
        before = [f(X) for f in compiled]
        settings["gain"] = 3.0
        return before, [f(X) for f in compiled]

    agree(scenario)


def test_a_constraint_of_a_solver_does_not_go_stale():
    limits = {"least": 1.0}
    constraint = {"type": "ineq", "fun": lambda v: v[0] - limits["least"]}

    @ngjit
    def f(x):
        return x * optimize.minimize(lambda v: v[0] ** 2, [5.0], constraints=constraint).x[0]

    assert_same(f(X), X, rtol=1e-6)
    limits["least"] = 2.0
    assert_same(f(X), 2 * X, rtol=1e-6)


def test_the_time_zone_is_looked_up(monkeypatch):
    f = ngjit(lambda x: x * datetime.fromtimestamp(0).hour)
    with monkeypatch.context() as patch:
        for hours in (2, 3):
            patch.setenv("TZ", f"EAST-{hours}")
            time.tzset()
            assert_same(f(X), X * hours)
    time.tzset()


def test_numpys_clock_is_looked_up():
    f = ngjit(lambda x: np.datetime64("now"))
    first = f(X)
    while np.datetime64("now") == first:
        time.sleep(0.05)
    assert f(X) > first


def test_a_calendar_is_constant_and_a_polynomial_is_returned():
    week = np.busdaycalendar("1111100")
    check(lambda x: x * np.busday_count("2020-01-01", "2020-02-01", busdaycal=week), X)
    assert ngjit(lambda x: np.poly1d([1.0, 2.0]))(X) == np.poly1d([1.0, 2.0])


def test_the_standard_library_reaches_outside_state_afresh():
    def scenario(jit):
        rng, draw, settings = random.Random(0), operator.methodcaller("random"), {"n": 1}
        weight = functools.singledispatch(lambda v: 1)
        f = jit(lambda x: x * draw(rng) * weight(1) + len(json.dumps(settings)))
        results = [f(X), f(X)]
        weight.register(int, lambda v: 2)
        results.append(f(X))
        settings["n"] = 100
        return [*results, f(X)]

    agree(scenario)


def test_short_functions_of_scipy_and_numpy_polynomial_are_fused():
    def f(x):
        series = np.polynomial.chebyshev.chebval(x, [1.0, 2.0, 3.0])
        return special.softmax(series * 2), integrate.trapezoid(series, x)

    compiled = check(f, X, rtol=1e-13)
    assert not compiled.explain(X).host_calls
    importlib.import_module("tabnanny")  # which changes `sys.modules`
    compiled(X)
    assert compiled.cache_info().misses == 1
    assert not ngjit(optimize.rosen).explain(X).host_calls
    assert ngjit(signal.detrend).explain(X).host_calls == ["scipy.signal.detrend"]


def test_one_function_of_a_package_is_given_up_and_the_rest_followed(package):
    def f(x):
        return package.tridiagonal(x) + package.checked(x * 2) + package.halved(x)

    calls = check(f, X, rtol=1e-14).explain(X).host_calls
    assert [name.rpartition(".")[2] for name in calls] == ["function dgtsv", "checked"]
    check(package.checked, X)


def test_trials_leave_a_packages_counter_and_log_as_they_were(package):
    f = ngjit(lambda x: package.logged(x * 2))
    assert_same([f(X), f(X), package.log], [2 * X + 1, 2 * X + 2, [1, 2]])


def test_a_package_that_works_in_place_only_if_it_can_still_does(package):
    check(lambda x: package.clear_if_writeable(x[1:]), X)


def test_what_packages_commonly_ask_of_an_array():
    def f(x):
        old = np.seterr(divide="ignore")
        try:
            x.unit = "m"
        except AttributeError:
            same = np.array(x, copy=np._CopyMode.IF_NEEDED) is x
        finally:
            np.seterr(**old)
        shape = (2, 3) if sparse.issparse(x) or np.ma.isMaskedArray(x) else (3, 2)
        grid = x.reshape(shape).T
        return same, np.dot(grid.flat, x), x + grid.flat, grid.flat > 1.5

    assert not check(f, X, rtol=1e-14).explain(X).host_calls
    before = np.geterr()
    with pytest.raises(UnsupportedError, match="Restore"):
        ngjit(lambda: np.seterr(all="ignore"))()
    assert np.geterr() == before


def test_a_factorisation_solves_at_every_call():
    matrix = sparse.csc_array(np.eye(6) + np.eye(6, k=1))
    outside = splu(matrix)

    def f(x):
        return outside.solve(x), splu(sparse.csc_array(np.diag(x))).solve(x + 1)

    assert_same(check(f, X)(2 * X), f(2 * X))


def test_a_solver_calls_back_with_the_values_of_this_call():
    def scenario(jit):
        settings = {"power": 2}

        def model(t, a, b):
            return a * t ** settings["power"] + b

        @jit
        def f(x, level):
            y = x * level
            roots = optimize.fsolve(lambda v: v * v - y, np.ones(6))
            root = optimize.fsolve(lambda v: v * v - level, 1.0)
            return roots, root, optimize.curve_fit(model, x, y)[0].round(5)

        first = f(X, 2.0), f(X + 1, 3.0)
        settings["power"] = 3
        return first, f(X, 2.0)

    agree(scenario)


def test_a_callback_with_an_effect_is_refused_and_the_effect_not_had():
    log = []

    def f(x):
        return optimize.fsolve(lambda v: log.append(1) or v - x, x)

    with pytest.raises(UnsupportedError, match="changes a variable or a container"):
        ngjit(f)(X)
    assert not log
