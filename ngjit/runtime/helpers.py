"""Sharing the compiler's own work with threads that end when it is done.

An executor would keep its threads, and would refuse to work in an exit handler.
"""

from __future__ import annotations

import contextlib
import threading
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any

from ngjit.runtime.threads import get_num_threads

STACK_BYTES = 16 << 20  # LLVM recurses deeply, and the user may have asked for small stacks


def run_together(jobs: Sequence[Callable[[], Any]]) -> list[Any]:
    """Their results. The caller runs the first job, and then any that no helper has taken."""
    work = _Work(jobs)
    helpers = [_Helper(work) for _ in range(min(len(jobs), get_num_threads()) - 1)]
    try:
        _start(helpers)
        work.results[0] = jobs[0]()
        work.finish()
    finally:
        work.waiting.clear()
        _wait_for(helpers)
    if work.errors:
        raise work.errors[0]
    return work.results


class _Work:
    def __init__(self, jobs: Sequence[Callable[[], Any]]) -> None:
        self.jobs, self.waiting = jobs, deque(range(1, len(jobs)))
        self.results: list[Any] = [None] * len(jobs)
        self.errors: list[Exception] = []

    def finish(self) -> None:
        while True:
            try:
                number = self.waiting.popleft()
            except IndexError:
                return
            try:
                self.results[number] = self.jobs[number]()
            except Exception as error:
                self.errors.append(error)


class _Helper(threading.Thread):
    def __init__(self, work: _Work) -> None:
        super().__init__(name="ngjit compiler")
        self.work, self.busy = work, threading.Lock()

    def run(self) -> None:
        with self.busy:
            self.work.finish()


def _start(helpers: list[_Helper]) -> None:
    usual = threading.stack_size(STACK_BYTES)
    try:
        with contextlib.suppress(RuntimeError):  # there is no thread to be had
            for helper in helpers:
                helper.start()
    finally:
        threading.stack_size(usual)


def _wait_for(helpers: list[_Helper]) -> None:
    """Even Ctrl-C waits, since nobody may be inside LLVM once the compile lock is released."""
    try:
        for helper in helpers:
            with helper.busy:  # an interrupted `join` may take a running thread to have ended
                pass
            if helper.is_alive():
                helper.join()
    except BaseException:
        _wait_for(helpers)
        raise
