"""Generators that threads share."""

import random
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from ngjit import UnsupportedError, ngjit

PATIENCE = 60  # seconds, after which threads count as deadlocked


@ngjit
def from_both(first, second, n):
    out = np.empty((2, n))
    for i in range(n):
        out[0, i], out[1, i] = first.random(), second.random()
    return out


@pytest.mark.parametrize("make", [np.random.default_rng, random.Random])
def test_threads_that_take_two_generators_in_either_order_get_each_number_once(make):
    a, b, n = make(1), make(2), 30_000
    from_both(make(0), make(0), n)

    def in_python():
        return np.array([[rng.random() for _ in range(n)] for rng in (a, b)])

    with ThreadPoolExecutor(3) as pool:
        jobs = [pool.submit(in_python)]
        for _ in range(3):
            jobs.append(pool.submit(from_both, a, b, n))
            jobs.append(pool.submit(lambda: from_both(b, a, n)[::-1]))
        drawn = np.hstack([job.result(PATIENCE) for job in jobs])
    expected = from_both.py_func(make(1), make(2), 7 * n)
    assert np.array_equal(np.sort(drawn), np.sort(expected))


def test_two_generators_may_share_a_bit_generator():
    def pair():
        bits = np.random.PCG64(5)
        return np.random.Generator(bits), np.random.Generator(bits)

    assert np.array_equal(from_both(*pair(), 9), from_both.py_func(*pair(), 9))


def test_a_long_loop_lets_another_thread_draw():
    @ngjit
    def until_reseeded(rng, mark):
        while rng.random() != mark:
            pass

    rng, restart = np.random.default_rng(0), np.random.PCG64(1)
    first, mark = rng.bit_generator.state, np.random.default_rng(1).random()
    with ThreadPoolExecutor(1) as pool:
        job = pool.submit(until_reseeded, rng, mark)
        while rng.bit_generator.state == first and not job.done():
            time.sleep(0.01)
        with rng.bit_generator.lock:
            rng.bit_generator.state = restart.state
        job.result(PATIENCE)


def test_an_error_frees_the_lock():
    rng = np.random.default_rng(0)
    with pytest.raises(IndexError):
        ngjit(lambda rng, table: table[rng.integers(5, 9)])(rng, np.zeros(3))
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(rng.bit_generator.lock.acquire, False).result()


def test_an_export_refuses_to_draw(tmp_path):
    with pytest.raises(UnsupportedError, match="which an export does not have"):
        ngjit(lambda x: x + np.random.rand()).lower(np.ones(3)).export_c(tmp_path / "f.c")
