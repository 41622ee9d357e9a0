"""A `with` on an outside object is entered and left at every call, around the right work."""

import contextlib
import io
import signal
import sqlite3
import sys
import threading
import warnings
from types import SimpleNamespace

import numpy as np
import pytest
from oracle import assert_same, check

from ngjit import UnsupportedError, ngjit, ops

X = np.arange(1.0, 4.0)


def in_threads(work, calls):
    threads = [threading.Thread(target=lambda: [work() for _ in range(calls)]) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


class Recorder(io.StringIO):
    """Its base is written in C, so it is not followed. It notes what it sees of an array."""

    def __init__(self, watched, events, suppresses=False):
        super().__init__()
        self.watched, self.events, self.suppresses = watched, events, suppresses

    def __enter__(self):
        self.events.append(("in", self.watched.sum()))

    def __exit__(self, kind, error, traceback):
        self.events.append((kind, self.watched.sum()))
        return self.suppresses


def test_threads_lose_no_update_to_an_array():
    lock, total, ones = threading.Lock(), np.zeros(300_000), np.ones(300_000)

    @ngjit
    def add():
        with lock:
            total[:] += ones

    in_threads(add, 50)
    assert total.min() == total.max() == 200


def test_threads_lose_no_update_to_a_python_object():
    state = SimpleNamespace(lock=threading.Lock(), calls=0.0, counts={"all": 0.0})

    @ngjit
    def count(state, x):
        with state.lock:
            state.calls += np.cos(x).max()
            state.counts["all"] += 1

    zeros = np.zeros(100_000)
    in_threads(lambda: count(state, zeros), 50)
    assert (state.calls, state.counts, state.lock.locked()) == (200, {"all": 200}, False)


@pytest.mark.parametrize("failure", ["none", "check", "host call", "certain"])
def test_writes_stay_on_their_side_and_managers_see_the_exception(failure):
    def f(a, outer, inner, index):
        a += 1
        for _ in range(3):
            with outer:
                a *= 2
                with inner:
                    a[0] += a[index]
                    np.linalg.inv(np.diag(a) * (failure != "host call"))
                    if failure == "certain":
                        raise KeyError("always")
                a -= 1
            a[1] = 0.5

    seen = []
    for function in (ngjit(f), f):
        a, events = X.copy(), []
        try:
            function(a, Recorder(a, events), Recorder(a, events), 9 if failure == "check" else 1)
        except (IndexError, KeyError, np.linalg.LinAlgError) as error:
            events.append(type(error))
        seen.append((a, events))
    assert_same(*seen)


@pytest.mark.parametrize("changes_objects", [False, True])
def test_ctrl_c_leaves_the_lock(changes_objects):
    lock, state = threading.Lock(), SimpleNamespace(total=0.0)

    @ngjit
    def spin(x, turns):
        with lock:
            for _ in range(turns):
                x[0] = np.sin(x[0]) + 1
            if changes_objects:
                state.total = x[0]

    spin(X.copy(), 1)
    previous = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_VIRTUAL, 0.05)
            spin(X.copy(), 10**12)
    finally:
        signal.signal(signal.SIGVTALRM, previous)
    assert not lock.locked()


def test_a_transaction_commits_or_rolls_back():
    with contextlib.closing(sqlite3.connect(":memory:")) as database:
        database.execute("create table log(value)")

        def insert(value):
            database.execute("insert into log values (?)", (float(value),))

        @ngjit
        def f(x, index):
            with database:
                ops.host_call(insert, x[0])
                return x[index]

        f(X, 1)
        with pytest.raises(IndexError):
            f(-X, 9)
        assert not database.in_transaction
        assert database.execute("select * from log").fetchall() == [(1.0,)]


class Scope:
    def __init__(self, settings):
        self.depth, self.events, self.settings = 0, [], settings

    def __enter__(self):
        self.depth += 1
        self.settings.scale = 2.0

    def __exit__(self, kind, *details):
        self.depth -= 1
        self.events.append(kind)


def test_the_users_own_manager_is_left_after_a_failure():
    @ngjit
    def f(scope, x, index):
        with scope:
            return x[index] * scope.depth

    scope = Scope(SimpleNamespace(scale=1.0))
    assert f(scope, X, 1) == 2.0
    with pytest.raises(IndexError):
        f(scope, X, 9)
    assert (scope.depth, scope.events) == (0, [None, IndexError])


def test_output_is_redirected():
    sink = io.StringIO()

    @ngjit
    def f(x):
        with contextlib.redirect_stdout(sink), np.printoptions(precision=2):
            print(x / 3)

    f(X), f(2 * X)
    assert sink.getvalue() == "[0.33 0.67 1.  ]\n[0.67 1.33 2.  ]\n"


def test_host_calls_see_the_functions_filters_for_warnings():
    def f(x):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            median = np.nanmedian(x * np.nan)
        with np.errstate(all="ignore"):
            return median, np.corrcoef(x * 0, x)

    with warnings.catch_warnings(action="error"):
        assert_same(ngjit(f)(X), f(X))
        assert warnings.filters[0][0] == "error"


def test_a_generator_or_an_exit_stack_may_enter_the_manager():
    @contextlib.contextmanager
    def quietly(manager):
        with warnings.catch_warnings(action="ignore"), manager:
            yield

    def f(a, manager, axis):
        with quietly(manager):
            a += a.sum(axis)
        with contextlib.ExitStack() as stack:
            stack.enter_context(lock)
            a += 1

    a, events, lock = X.copy(), [], threading.Lock()
    ngjit(f)(a, Recorder(a, events), 0)
    assert (events, a.sum(), lock.locked()) == ([("in", 6), (None, 24)], 27, False)


def test_a_handler_may_surround_a_manager_that_cannot_raise():
    lock = threading.Lock()

    def f(x):
        try:
            with lock, warnings.catch_warnings():
                return x * {}["missing"]
        except KeyError:
            return x + 1

    check(f, X)
    assert not lock.locked()


def test_a_manager_that_is_not_followed_may_suppress_an_exception():
    events = []
    forgiving = Recorder(X, events, suppresses=True)

    def f(x, index):
        with forgiving:
            return x[index]

    assert (ngjit(f)(X, 9), ngjit(f)(X, 1)) == (None, X[1])
    assert [event for event, _ in events] == ["in", IndexError, "in", None]


def test_refusals_say_why():
    first, second, state = threading.Lock(), threading.Lock(), SimpleNamespace(scale=1.0)
    scope, sink = Scope(state), io.StringIO()

    def two_locks(x, index):
        with first, second:
            state.scale += 1

    def reads_what_is_set(x, index):
        with scope:
            return x[index] * state.scale

    def reads_the_stream(x, index):
        with contextlib.redirect_stdout(sink):
            sys.stdout.write("lost")

    def uses_the_target(x, index):
        with sink as file:
            file.write("lost")

    for function, reason in [
        (two_locks, "second lock"),
        (reads_what_is_set, "what a context manager changes"),
        (reads_the_stream, "redirected"),
        (uses_the_target, "What `with` gives"),
    ]:
        with pytest.raises(UnsupportedError, match=reason):
            ngjit(function)(X, 9)
