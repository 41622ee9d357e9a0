"""Python's threads, the pool's threads and forks, with compiled functions."""

import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from runtime.processes import in_child, needs_proc, run_script, thread_count

from ngjit import get_num_threads, ngjit, ops


def cubed(a):
    return (a @ a) @ a  # the square lives in scratch


@ngjit
def halved(x):
    return x * 0.5


LARGE = np.arange(1_000_003.0)


def test_sixteen_threads_compile_each_signature_once_and_share_no_scratch():
    f, barrier = ngjit(cubed), threading.Barrier(16)

    def call(number):
        a = np.random.default_rng(number).integers(-9, 9, (60 + number % 2,) * 2).astype(float)
        expected = cubed(a)
        barrier.wait()
        return all((f(a) == expected).all() for _ in range(50))

    with ThreadPoolExecutor(16) as executor:
        assert all(executor.map(call, range(16)))
    assert f.cache_info()[:2] == (16 * 50 - 2, 2)


def test_calls_go_on_while_another_thread_clears_the_cache():
    f, a = ngjit(cubed), np.eye(61)[::-1].copy()
    with ThreadPoolExecutor(3) as executor:
        callers = [executor.submit(lambda: [f(a) for _ in range(100)]) for _ in range(3)]
        while not all(caller.done() for caller in callers):
            f.cache_clear()
            time.sleep(0.005)
    assert all((np.array(caller.result()) == a).all() for caller in callers)


def test_a_host_call_may_compile_and_run_another_function_or_its_own():
    inner = ngjit(cubed)

    def on_host(a, depth):
        return outer(a, depth - 1) if depth else inner(a)

    @ngjit
    def outer(a, depth):
        kept = a @ a
        return ops.host_call(on_host, a + 1, depth, like=a) + kept

    a = np.eye(4)
    expected = cubed(a + 2) + (a + 1) @ (a + 1) + a @ a
    np.testing.assert_array_equal([outer(a, 1), outer(a, 1)], [expected] * 2)
    assert inner.cache_info()[:2] == (1, 1)


def sums_and_products(x, v):
    return x.sum(), x.sum(axis=0), x.std(axis=1), v @ v, v.cumsum(), np.tanh(x), x.T @ x, x @ x[0]


def stepping(u, steps):
    total = np.float32(0)
    for _ in range(steps):
        u = u - 0.01 * (u - u.mean())
        total += (u * u).sum()
    return u, total


def test_results_have_the_same_bits_on_any_number_of_threads(threads):
    rng = np.random.default_rng(0)
    x, v = rng.standard_normal((1201, 173), "f4"), rng.standard_normal(300_007, "f4")
    f, g, results = ngjit(sums_and_products), ngjit(stepping), []
    for count in (1, 2, 7):
        threads(count)
        results.append([each.tobytes() for each in (*f(x, v), *g(x, 5))])
    assert results[0] == results[1] == results[2]
    assert any(kernel.is_parallel for kernel in g.explain(x, 5).kernels)


def workers_after_a_large_call(expected):
    """In a child, which has none at first. Workers start each other, which takes a moment."""
    others = thread_count()  # an emulator has threads of its own
    assert (halved(LARGE) == LARGE / 2).all()
    while thread_count() - others < expected:
        time.sleep(0.001)
    time.sleep(0.02)
    return thread_count() - others


@needs_proc
@pytest.mark.parametrize("count", [1, 2, 7])
def test_set_num_threads_is_honoured_and_a_forked_child_has_its_own_pool(threads, count):
    threads(3)
    halved(LARGE)
    threads(count)
    assert get_num_threads() == count
    assert in_child(workers_after_a_large_call, count - 1) == count - 1


@needs_proc
def test_the_default_is_the_variable_or_else_the_affinity(threads):
    def with_settings(variable, expected):
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
        os.environ["NGJIT_NUM_THREADS"] = variable
        halved.cache_clear()
        return workers_after_a_large_call(expected), get_num_threads()

    assert get_num_threads() == len(os.sched_getaffinity(0))
    assert in_child(with_settings, "", 0) == (0, 1)
    assert in_child(with_settings, "3", 2) == (2, 3)


@needs_proc
def test_small_work_and_parallel_false_start_no_thread(threads):
    def count_threads():
        others = thread_count()
        halved(LARGE[:100])
        ngjit(halved, parallel=False)(LARGE)
        return thread_count() - others

    threads(4)
    assert in_child(count_threads) == 0


@pytest.mark.parametrize(
    ("count", "error"),
    [(0, ValueError), (257, ValueError), (2.0, TypeError), (True, TypeError), ("2", TypeError)],
)
def test_a_bad_thread_count_changes_nothing(threads, count, error):
    threads(np.int8(3))
    with pytest.raises(error, match="set_num_threads takes an integer from 1 to 256"):
        threads(count)
    assert get_num_threads() == 3


def test_a_child_forked_while_other_threads_compile_and_run_works(threads):
    threads(3)
    halved(LARGE)
    has_started, must_stop = threading.Event(), threading.Event()

    def keep_compiling():
        while not must_stop.is_set():
            has_started.set()
            ngjit(cubed, cache=False)(np.eye(3))

    def keep_running():
        while not must_stop.is_set():
            halved(LARGE)

    def compile_and_run():
        with ThreadPoolExecutor(1) as executor:  # a lock left held by the forking thread shows here
            return executor.submit(ngjit(lambda x: halved(x).max(), cache=False), LARGE).result()

    busy = [threading.Thread(target=each) for each in (keep_compiling, keep_running)]
    for thread in busy:
        thread.start()
    try:
        has_started.wait()
        assert [in_child(compile_and_run) for _ in range(3)] == [LARGE.max() / 2] * 3
    finally:
        must_stop.set()
        for thread in busy:
            thread.join()


def test_the_interpreter_exits_cleanly_while_daemon_threads_run_and_compile(tmp_path):
    script = """
        import atexit, threading, time
        import numpy as np

        @atexit.register
        def compile_on_another_thread():
            is_leaving.set()
            last.join()

        from ngjit import ngjit

        @ngjit
        def forever(x):
            while x[0] >= 0:
                x += 1

        def keep_compiling():
            while True:
                ngjit(lambda x: np.exp(x) @ x, cache=False)(np.eye(9))

        f, x = ngjit(lambda x: x * 2), np.zeros(500_000)
        result = f(x)
        threading.Thread(target=forever, args=(x,), daemon=True).start()
        while not x[0]:
            time.sleep(0.01)
        threading.Thread(target=keep_compiling, daemon=True).start()
        time.sleep(0.1)
        is_leaving = threading.Event()
        last = threading.Thread(target=lambda: is_leaving.wait() and print(f(x[:0])), daemon=True)
        last.start()
    """
    assert run_script(tmp_path, script, NGJIT_NUM_THREADS="3") == "[]\n"
