"""Threads, polling, host calls and reserved memory, as a program asks for them."""

import ctypes
import gc
import math
import signal
import sys
import threading
import time
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from runtime.by_hand import X, Y, function, host, new_words, parallel, poll, reserve
from runtime.processes import in_child, interrupted_after

from ngjit.contract import abi
from ngjit.contract import signature as sig
from ngjit.runtime.native.builder import (
    CFunction,
    count_up,
    leave,
    leave_if,
    native,
    repeat,
    stack,
    when,
)

usleep = CFunction("usleep")
thread_self = CFunction("pthread_self")


def loop_over(task):
    """A function of (rows, int) that gives the task's indices a row each."""

    def body(frame, scratch, words):
        return parallel(frame, task, words, words[2])

    def call(rows, argument=0, **needs):
        scalars = [sig.ScalarValue(each, int) for each in (Y, sig.Argument(2, "count"))]
        f = function(
            body,
            arity=3,
            parameters=[sig.ArrayData(X, 0), *scalars],
            failures=[lambda words: IndexError(words[0])],
            is_parallel=True,
            **needs,
        )
        return f(rows, argument, len(rows))

    return call


@loop_over
@native
def visit(frame, scratch, words, begin, end):
    """Count visits, and fail at each multiple of the argument but 0."""
    for index in count_up(end, begin):
        with when((words[1] != 0) & (index != 0)), when(index % words[1] == 0):
            frame[0] = index
            leave(1)
        words[0].at(index).update_atomic("add", 1)


@native
def count_visits(frame, scratch, words, begin, end):
    for index in count_up(end, begin):
        words[0][index] += 1


@loop_over
@native
def identify(frame, scratch, words, begin, end):
    for index in count_up(end, begin):
        usleep(words[1])
        row = words[0] + index * 24
        row[0], row[1], row[2] = thread_self(), frame, scratch


@loop_over
@native
def poll_forever(frame, scratch, words, begin, end):
    with repeat():
        status = poll(frame)
        leave_if(status != 0, status)


def threads_used(count=64, **needs):
    rows = np.zeros((count, 3), np.int64)
    identify(rows, 1000, **needs)
    return np.unique(rows, axis=0)


@pytest.mark.parametrize("count", [1, 2, 7])
def test_every_index_runs_once(threads, count):
    threads(count)
    for size in (0, 1, 2, 6, 7, 8, 101, 100_003):
        visits = np.zeros(size, np.int64)
        visit(visits)
        assert (visits == 1).all()


@pytest.mark.parametrize("count", [1, 2, 7])
def test_the_lowest_failure_wins_and_all_before_it_runs(threads, count):
    threads(count)
    for step in (1, 997, 30_000, 99_999):
        visits = np.zeros(100_000, np.int64)
        with pytest.raises(IndexError, match=f"^{step}$"):
            visit(visits, step)
        assert (visits[:step] == 1).all()


@loop_over
@native
def fail_or_poll_forever(frame, scratch, words, begin, end):
    with when(begin == 0):
        usleep(5000)  # so that the other threads are in their loops
        frame[0] = 0
        leave(1)
    with repeat():
        status = poll(frame)
        leave_if(status != 0, status)


def test_a_failure_ends_later_iterations_that_would_never_end(threads):
    threads(3)
    with pytest.raises(IndexError, match=r"^0$"):
        fail_or_poll_forever(np.zeros(3))


def test_the_thread_count_is_honoured_and_each_has_its_own_scratch(threads):
    for count in (7, 2, 1, 3):
        threads(count)
        used = threads_used(thread_bytes=1000)
        assert 1 + (count > 1) <= len(used) == len(set(used[:, 0])) <= count
        assert (used[:, 2] % abi.SCRATCH_ALIGNMENT == 0).all()
        assert (np.diff(np.sort(used[:, 2])) >= 1000).all()


def test_an_idle_pool_uses_no_cpu(threads):
    threads(7)
    threads_used()
    time.sleep(0.2)  # which lets BLAS's threads settle too
    before = time.process_time()
    time.sleep(0.2)
    assert time.process_time() - before < 0.02


def test_callers_share_the_pool_without_mixing_their_loops(threads):
    threads(3)

    def run(size):
        visits = np.zeros(size, np.int64)
        for _ in range(10):
            visit(visits)
        return (visits == 10).all()

    with ThreadPoolExecutor(8) as executor:
        assert all(executor.map(run, range(20_000, 20_008)))


def test_a_forked_child_starts_its_own_workers(threads):
    threads(3)
    threads_used()
    assert in_child(lambda: len(threads_used())) > 1


@native
def note_thread(frame, scratch, words, begin, end):
    for index in count_up(end, begin):
        words[0][index] = thread_self()


def test_a_worker_that_cannot_run_holds_nobody_up(threads):
    def with_worker_frozen():
        rows, pause = np.zeros(64, np.int64), ctypes.CDLL(None).pause
        (worker,) = set(threads_used()[:, 0]) - {threading.get_ident()}
        time.sleep(0.01)  # so that it holds no ticket
        ctypes.CDLL(None).signal(signal.SIGFPE, pause)  # workers block all but faults
        signal.pthread_kill(int(worker), signal.SIGFPE)
        for _ in range(10):
            loop_over(note_thread)(rows)
        return set(rows) == {threading.get_ident()}

    threads(2)
    assert in_child(with_worker_frozen)


def test_loops_of_changing_size_and_thread_count_follow_each_other(threads):
    def many_loops(frame, scratch, words):
        for turn in count_up(20_000):
            parallel(frame, count_visits, words, turn % 10 + 1)

    f = function(many_loops, parameters=[sig.ArrayData(X, 0)], is_parallel=True)
    for count in (7, 2, 3):
        threads(count)
        visits = np.zeros(10, np.int64)
        f(visits)
        assert list(visits) == [2000 * (10 - index) for index in range(10)]


@pytest.mark.parametrize("count", [1, 3])
def test_a_signal_stops_every_thread_and_the_next_call_works(threads, count):
    threads(count)
    with interrupted_after(0.05):
        poll_forever(np.zeros(8))
    visits = np.zeros(100, np.int64)
    visit(visits)
    assert (visits == 1).all()


def wait_for_flag(frame, scratch, words):
    flags = words[0]
    flags[0] = 1
    with repeat(lambda: flags.at(1).load_atomic() == 0):
        poll(frame)
        usleep(100)
    scratch[0] = 1


@pytest.mark.parametrize("host_calls", [(), (sig.HostCall("unused", print),)])
def test_other_threads_run_during_a_call_and_may_evict_its_program(host_calls):
    flags = np.zeros(2, np.int64)
    f = function(
        wait_for_flag, parameters=[sig.ArrayData(X, 0)], shared_bytes=1 << 26, host_calls=host_calls
    )
    cache = f.__self__
    code = weakref.ref(cache.programs[0].keeper)
    caller = threading.Thread(target=f, args=(flags,))
    caller.start()
    while not flags[0]:
        time.sleep(0.001)
    cache.programs.clear()
    gc.collect()
    assert code() is not None
    flags[1] = 1
    caller.join()
    assert code() is None


def call_host(frame, scratch, words):
    """Keep the argument in scratch across a host call, and give both."""
    operands = stack(2)
    operands[0] = scratch[0] = words[0]
    status = host(frame, 0, operands)
    words[1][0], words[1][1] = scratch[0], operands[1]
    return status


def calling(run):
    parameters = [sig.ScalarValue(X, int), new_words(2)]
    calls = [sig.HostCall("test", lambda at: run((ctypes.c_int64 * 2).from_address(at)))]
    result = sig.ParameterObject(1)
    return function(call_host, 1, [], parameters, result, host_calls=calls, shared_bytes=8)


def test_a_host_call_may_call_the_same_function():
    def factorial(words):
        words[1] = math.prod(f(words[0] - 1)) if words[0] > 1 else 1

    f = calling(factorial)
    assert list(f(5)) == list(f(5)) == [5, 24]


def test_a_host_call_raises_through():
    f = calling(lambda words: 1 // words[0])
    with pytest.raises(ZeroDivisionError):
        f(0)
    assert f(1)[0] == 1


def reserve_three_times(frame, scratch, words):
    addresses = words[1]
    for turn, (site, size) in enumerate([(0, words[0]), (1, 1 << 20), (0, 8)]):
        addresses[turn] = reserve(frame, site, size)
        leave_if(addresses[turn] == 0, abi.OUT_OF_MEMORY)
        addresses[turn][0] = 1


def test_reserved_memory():
    parameters = [sig.ScalarValue(X, int), new_words(3)]
    f = function(reserve_three_times, 1, [], parameters, sig.ParameterObject(1), reserve_sites=2)
    for size in (1 << 50, sys.maxsize, -1):
        with pytest.raises(MemoryError):
            f(size)
    first, other, again = f(100)
    assert first == again != other and first % 64 == other % 64 == 0
    assert f(0)[1] == other  # it was given back, and kept
