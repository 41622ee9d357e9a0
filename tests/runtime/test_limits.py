"""What cannot be done is refused clearly, and the next call works."""

import contextlib
import resource
import signal
import sys
import time

import numpy as np
import pytest
from mlir import ir
from runtime.processes import in_child, interrupted_after, mapped_bytes, needs_proc

from ngjit import UnsupportedError, ngjit
from ngjit.frontend.recording.graph import is_tracing
from ngjit.ir.context import compile_lock

X = np.arange(4.0)
HUGE = 1 << 46  # items; 64-bit systems have fewer addresses than that for a process


def assert_compiler_is_idle():
    assert not is_tracing() and not compile_lock._is_owned() and ir.Context.current is None


def assert_compiler_works():
    assert_compiler_is_idle()
    assert ngjit(lambda x: x.sum(), cache=False)(X) == 6


def huge_result(x, size):
    return np.ones(size) * x[0]


def huge_temporary(x, size):
    table = np.zeros(size)
    table[x.astype(np.int64)] = 1
    return table[x.argmax()]


def huge_at_run_time(x, size):
    table = np.zeros(int(x[1] * size))
    table[x.astype(np.int64)] = 1
    return table[x.argmax()]


@pytest.mark.parametrize("function", [huge_result, huge_temporary, huge_at_run_time])
def test_an_impossible_allocation_raises_memory_error(function):
    f = ngjit(function)
    for size in (HUGE, HUGE, 1 << 59):
        with pytest.raises(MemoryError):
            f(X, size)
    np.testing.assert_array_equal(f(X, 5), function(X, 5))


@pytest.mark.parametrize("function", [huge_result, huge_temporary, huge_at_run_time])
def test_a_size_whose_bytes_overflow_is_refused(function):
    with pytest.raises((MemoryError, ValueError)):
        ngjit(function)(X, (1 << 61) + 8)


def unrolled_for_long(x):
    history = []
    for step in range(10**5):
        history.append(x + step)
    return history


def recursing(x, then=abs):
    return recursing(x + 1, lambda y: then(y))


def branching(x, depth=25, then=abs):
    def again():
        return branching(x, depth - 1, lambda y: then(y))

    return again() + again() if depth else 1


def nested(depth):
    return [nested(depth - 1)] if depth else X


def first(items):
    return items[0]


@needs_proc
@pytest.mark.parametrize(
    ("function", "argument", "words"),
    [
        (unrolled_for_long, X, "20,000"),
        (recursing, X, "too deep to inline"),
        (branching, X, "too large to compile"),
        (first, nested(200), "nested more than 32 deep"),
        (first, (X,) * 100_000, "more than 10,000 objects"),
    ],
    ids=["operations", "call depth", "calls", "data depth", "inputs"],
)
@pytest.mark.usefixtures("python_lists")
def test_a_trace_past_a_limit_is_refused_within_a_gigabyte_and_a_minute(function, argument, words):
    def attempt():
        resource.setrlimit(resource.RLIMIT_AS, [mapped_bytes() + (1 << 30)] * 2)
        resource.setrlimit(resource.RLIMIT_CPU, [60, 60])
        with pytest.raises(UnsupportedError, match=words):
            ngjit(function)(argument)
        assert_compiler_works()

    in_child(attempt)


def test_a_traced_value_that_escapes_is_refused_wherever_it_is_used():
    def leak(x):
        return x + 1

    def watch(frame, event, argument):  # as a debugger would: the tracer follows the tidy ways out
        if frame.f_code.co_name == "leak" and "x" in frame.f_locals:
            stolen.append(frame.f_locals["x"])

    stolen = []
    sys.setprofile(watch)
    try:
        ngjit(leak)(X)
    finally:
        sys.setprofile(None)
    uses = [np.sum, np.asarray, lambda x: x + 1, lambda x: x[0], ngjit(first), ngjit(np.negative)]
    for use in [*uses, ngjit(lambda x: stolen[0] + X)]:
        with pytest.raises(UnsupportedError, match="means nothing outside that trace"):
            use(stolen[0])
    assert repr(stolen[0])
    assert_compiler_works()


def count_scalars(x, steps):
    for _ in range(steps):
        x[0] += 1


def count_while(x, steps):
    while x[0] < steps:
        x[0] += 1


def count_arrays(x, steps):
    for _ in range(steps):
        x += 1


def count_in_each_item(x, steps):
    for i in range(len(x)):
        while x[i] < steps:
            x[i] += 1


def count_by_recursion(x, steps):
    def split(n):
        if n + x[1] > 1:
            split(n // 2)
            split(n - n // 2)
        else:
            x[0] += n

    split(steps)


def count_with_host_calls(x, steps):
    for _ in range(steps):
        x[0] += time.time() > 0


@pytest.mark.parametrize(
    "function",
    [
        *(count_scalars, count_while, count_arrays, count_in_each_item),
        *(count_by_recursion, count_with_host_calls),
    ],
)
def test_ctrl_c_stops_a_loop_and_leaves_its_writes(function, threads):
    threads(3)
    f, x = ngjit(function), np.zeros(200_000)
    f(x, 0)
    with interrupted_after(0.05):
        f(x, 1 << 52)
    assert x[0] > 0
    x[:] = 0
    f(x, 3)
    assert x[0] == 3 and f.cache_info().misses == 1


def looping(x):
    total = 0.0
    for item in x:
        if item > 1:
            total += np.exp(x).sum()
    return np.sin(x) + total


class Interrupter:
    """A profiler that sends Ctrl-C at the nth call of a Python function, of any given name."""

    def __init__(self, names, nth):
        self.names, self.nth, self.calls = names, nth, 0

    def __call__(self, frame, event, argument):
        if event == "call" and (not self.names or frame.f_code.co_name in self.names):
            self.calls += 1
            if self.calls == self.nth:
                signal.getsignal(signal.SIGINT)(signal.SIGINT, frame)

    @contextlib.contextmanager
    def installed(self):
        usual = signal.signal(signal.SIGINT, signal.default_int_handler)
        sys.setprofile(self)
        try:
            yield self
        finally:
            sys.setprofile(None)
            assert signal.signal(signal.SIGINT, usual) is signal.default_int_handler


@pytest.mark.parametrize(
    "names",
    [(), ("__exit__",), ("_push_cm_exit",)],
    ids=["anywhere", "leaving a with block", "entering an ExitStack"],
)
def test_ctrl_c_at_any_point_of_a_compilation_leaves_the_compiler_whole(names):
    x = np.linspace(0, 1.0001, 100_000)  # enough for tiles

    def interrupt_often():
        ngjit(looping, cache=False)(x)  # later compilations find the same memos
        with Interrupter(names, 0).installed() as counted:
            ngjit(looping, cache=False)(x)
        for share in np.geomspace(0.02, 0.9, 10):
            f, interrupter = (
                ngjit(looping, cache=False),
                Interrupter(names, int(share * counted.calls) + 1),
            )
            with pytest.raises(KeyboardInterrupt), interrupter.installed():
                f(x)
            assert_compiler_is_idle()
        np.testing.assert_allclose(f(x), looping(x))

    in_child(interrupt_often)
