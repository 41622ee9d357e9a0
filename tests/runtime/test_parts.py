"""A program that LLVM compiles in parts is the program that it would compile whole."""

import threading
import time

import numpy as np
import pytest
from runtime.processes import interrupted_after, run_script

from ngjit import ngjit
from ngjit.runtime import codegen, parts
from ngjit.runtime.helpers import run_together


def mixed(x, n):
    def depth(k):
        return 1 if k < 2 else depth(k - 1) + depth(k - 2)

    seen = []
    for i in range(n):
        if x[i, 0] > 0.5:
            seen.append(np.exp(x[i]).sum())
    return np.exp(x @ x.T).sum(0), x.std(1), seen, depth(n % 9)


def test_the_parts_are_the_same_with_any_number_of_threads(monkeypatch, threads):
    monkeypatch.setattr(parts, "COST_OF_FOUR_PARTS", 0)
    x, made, generate = np.random.default_rng(0).random((200, 7)), [], codegen.object_files

    def recording(*arguments):
        made.append(generate(*arguments))
        return made[-1]

    monkeypatch.setattr(codegen, "object_files", recording)
    for count in (1, 3):
        threads(count)
        for ours, theirs in zip(ngjit(mixed, cache=False)(x, 50), mixed(x, 50), strict=True):
            np.testing.assert_allclose(ours, theirs, rtol=1e-12)
    assert len(made[0]) == 4 and made[0] == made[1]


def test_helpers_end_with_the_call_and_pass_their_errors_on(threads):
    threads(3)
    before, meeting = threading.active_count(), threading.Barrier(3, timeout=60)
    assert sorted(run_together([meeting.wait] * 3)) == [0, 1, 2]
    with pytest.raises(ZeroDivisionError):
        run_together([int, lambda: 1 / 0, int])
    assert threading.active_count() == before


def test_the_caller_does_every_job_if_no_thread_can_start(monkeypatch, threads):
    def refuse(self):
        raise RuntimeError("can't start new thread")

    threads(3)
    monkeypatch.setattr(threading.Thread, "start", refuse)
    assert run_together([int, float, str]) == [0, 0.0, ""]


def test_an_interrupt_waits_for_the_helpers(threads):
    begun, ended = threading.Event(), threading.Event()

    def slow():
        begun.set()
        time.sleep(0.4)
        ended.set()

    threads(2)
    with interrupted_after(0.2):
        run_together([begun.wait, slow])
    assert ended.is_set() == begun.is_set()


def test_helpers_have_a_stack_of_their_own_size(tmp_path):
    script = """
        import contextlib, threading
        import numpy as np
        for size in range(1 << 15, 1 << 20, 1 << 12):  # to the least that this Python allows
            with contextlib.suppress(ValueError):
                threading.stack_size(size)
                break
        from ngjit import ngjit
        print(ngjit(lambda x: np.exp(x @ x).std(0).sum(), cache=False)(np.zeros((99, 99))))
        print(threading.stack_size() == size)
    """
    assert run_script(tmp_path, script, NGJIT_NUM_THREADS="2").split() == ["0.0", "True"]
